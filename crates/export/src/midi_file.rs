use std::io::{self, Write};

use midly::{Format, Header, MetaMessage, MidiMessage, Timing, TrackEvent, TrackEventKind, num::u28};
use ormia_core::control::{MidiEncoder, Quantity, SLOTS};

use crate::{SaveOptions, Take};

const TICKS_PER_BEAT: u16 = 960;
const TRACK_NAMES: [&str; SLOTS] = ["Ormia slot 1", "Ormia slot 2", "Ormia slot 3", "Ormia slot 4"];

/// A type 1 file: a tempo track, then a track for each slot that had a source.
pub fn write(take: &Take, options: &SaveOptions, out: &mut impl Write) -> io::Result<()> {
    let beat_us = (60e6 / options.tempo_bpm).round();
    let ticks = move |time_s: f64| (time_s * 1e6 / beat_us * f64::from(TICKS_PER_BEAT)).round() as u64;
    let tracks = [None].into_iter().chain(take.slots().map(Some)).collect::<Vec<_>>().into_iter().map(|slot| {
        let first = slot.map_or(MetaMessage::Tempo((beat_us as u32).into()), |slot| {
            MetaMessage::TrackName(TRACK_NAMES[slot].as_bytes())
        });
        let changes =
            slot.into_iter().flat_map(|slot| changes(take, slot, options)).map(|(time_s, kind)| (ticks(time_s), kind));
        let last = (ticks(take.end_s()), TrackEventKind::Meta(MetaMessage::EndOfTrack));
        with_deltas([(0, TrackEventKind::Meta(first))].into_iter().chain(changes).chain([last]))
    });
    let header = Header::new(Format::Parallel, Timing::Metrical(TICKS_PER_BEAT.into()));
    midly::write_std(&header, &tracks.collect::<Vec<Vec<_>>>(), out)
}

fn changes(take: &Take, slot: usize, options: &SaveOptions) -> impl Iterator<Item = (f64, TrackEventKind<'static>)> {
    let (mut encoder, mut sent) = (MidiEncoder::default(), [f32::INFINITY; 3]);
    let values = take
        .entries(slot)
        .iter()
        .flat_map(|entry| Quantity::ALL.map(|quantity| (entry.step, quantity, entry.value(quantity))));
    values.flat_map(move |(step, quantity, value)| {
        let sent = &mut sent[quantity as usize];
        if (value - *sent).abs() > take.tolerance(quantity) {
            *sent = value;
        }
        encoder.encode(&options.midi, slot, quantity as usize, *sent).map(move |change| {
            let message = MidiMessage::Controller { controller: change.controller.into(), value: change.value.into() };
            (take.time_s(step), TrackEventKind::Midi { channel: change.channel.into(), message })
        })
    })
}

fn with_deltas<'a>(events: impl Iterator<Item = (u64, TrackEventKind<'a>)>) -> Vec<TrackEvent<'a>> {
    let (mut track, mut now) = (Vec::new(), 0);
    for (tick, kind) in events {
        // A wait too long for one event, as from midnight to an evening's timecode, is bridged with empty text.
        while tick - now > u64::from(u28::max_value().as_int()) {
            track.push(TrackEvent { delta: u28::max_value(), kind: TrackEventKind::Meta(MetaMessage::Text(b"")) });
            now += u64::from(u28::max_value().as_int());
        }
        track.push(TrackEvent { delta: ((tick - now) as u32).into(), kind });
        now = tick;
    }
    track
}
