use std::io::{self, Seek, SeekFrom, Write};

use midly::{Format, Header, MetaMessage, MidiMessage, Timing, TrackEvent, TrackEventKind, num::u28};
use ormia_core::control::{MidiEncoder, Quantity};

use crate::{ControlLog, SaveOptions};

const TICKS_PER_BEAT: u16 = 960;
const HEADER_BYTES: usize = 14;
const TRACK_HEADER_BYTES: usize = 8;

/// A type 1 file: a tempo track, then a track for each slot that had a source.
pub fn write(log: &ControlLog, options: &SaveOptions, out: &mut (impl Write + Seek)) -> io::Result<()> {
    let beat_us = (60e6 / options.tempo_bpm).round();
    let ticks = move |time_s: f64| (time_s * 1e6 / beat_us * f64::from(TICKS_PER_BEAT)).round() as u64;
    let tracks: Vec<_> = [None].into_iter().chain(log.slots().map(Some)).collect();
    out.write_all(&encoded(&vec![Vec::new(); tracks.len()])?[..HEADER_BYTES])?;
    for slot in tracks {
        let name = slot.map(|slot| format!("Ormia slot {}", slot + 1));
        let tempo = MetaMessage::Tempo((beat_us as u32).into());
        let first = name.as_ref().map_or(tempo, |name| MetaMessage::TrackName(name.as_bytes()));
        let changes = slot
            .into_iter()
            .flat_map(|slot| changes(log, slot, options))
            .map(|(time_s, kind)| -> (u64, TrackEventKind) { (ticks(time_s), kind) });
        let last = (ticks(log.end_s()), TrackEventKind::Meta(MetaMessage::EndOfTrack));
        write_track(with_deltas([(0, TrackEventKind::Meta(first))].into_iter().chain(changes).chain([last])), out)?;
    }
    Ok(())
}

/// midly needs all of a file's events in memory, at ten times their size, so it is given a few at a time.
fn write_track<'a>(mut events: impl Iterator<Item = TrackEvent<'a>>, out: &mut (impl Write + Seek)) -> io::Result<()> {
    out.write_all(b"MTrk\0\0\0\0")?;
    let start = out.stream_position()?;
    while let Some(first) = events.next() {
        let piece = [first].into_iter().chain(events.by_ref().take(4096)).collect();
        out.write_all(&encoded(&[piece])?[HEADER_BYTES + TRACK_HEADER_BYTES..])?;
    }
    let length = u32::try_from(out.stream_position()? - start).map_err(io::Error::other)?;
    out.seek(SeekFrom::Start(start - 4))?;
    out.write_all(&length.to_be_bytes())?;
    out.seek(SeekFrom::End(0)).map(drop)
}

fn encoded(tracks: &[Vec<TrackEvent>]) -> io::Result<Vec<u8>> {
    let (header, mut bytes) = (Header::new(Format::Parallel, Timing::Metrical(TICKS_PER_BEAT.into())), Vec::new());
    midly::write_std(&header, tracks, &mut bytes).map(|()| bytes)
}

fn changes(
    log: &ControlLog,
    slot: usize,
    options: &SaveOptions,
) -> impl Iterator<Item = (f64, TrackEventKind<'static>)> {
    let (mut encoder, mut sent) = (MidiEncoder::default(), [f32::INFINITY; 3]);
    let values =
        log.entries(slot).flat_map(|entry| Quantity::ALL.map(|quantity| (entry.step, quantity, entry.value(quantity))));
    values.flat_map(move |(step, quantity, value)| {
        let sent = &mut sent[quantity as usize];
        if (value - *sent).abs() > log.tolerance(quantity) {
            *sent = value;
        }
        encoder.encode(&options.midi, slot, quantity as usize, *sent).map(move |change| {
            let message = MidiMessage::Controller { controller: change.controller.into(), value: change.value.into() };
            (log.time_s(step), TrackEventKind::Midi { channel: change.channel.into(), message })
        })
    })
}

fn with_deltas<'a>(events: impl Iterator<Item = (u64, TrackEventKind<'a>)>) -> impl Iterator<Item = TrackEvent<'a>> {
    // A wait too long for one event, as from midnight to an evening's timecode, is bridged with empty text.
    let bridge = TrackEvent { delta: u28::max_value(), kind: TrackEventKind::Meta(MetaMessage::Text(b"")) };
    let (longest, mut now) = (u64::from(bridge.delta.as_int()), 0);
    events.flat_map(move |(tick, kind)| {
        let wait = tick - std::mem::replace(&mut now, tick);
        let event = TrackEvent { delta: ((wait % longest) as u32).into(), kind };
        std::iter::repeat_n(bridge, (wait / longest) as usize).chain([event])
    })
}

#[cfg(test)]
mod tests {
    use ormia_core::{Direction, control::MidiLayout};

    use super::*;
    use crate::automation::control_log::tests::log_of;

    #[test]
    fn a_long_track_reads_back_whole() {
        let log = log_of((0..20_000).map(|step| Some(Direction::from_degrees(step as f32, 0.0))));
        let (options, mut file) =
            (SaveOptions { tempo_bpm: 120.0, midi: MidiLayout::default() }, io::Cursor::default());
        write(&log, &options, &mut file).unwrap();
        let bytes: Vec<u8> = file.into_inner();
        let [_, track] = &midly::Smf::parse(&bytes).unwrap().tracks[..] else { panic!("not two tracks") };
        assert!(track[1..track.len() - 1].iter().map(|event| event.kind).eq(changes(&log, 0, &options).map(|c| c.1)));
        assert_eq!(track.iter().map(|event| event.delta.as_int()).sum::<u32>(), 200 * 2 * 960);
    }
}
