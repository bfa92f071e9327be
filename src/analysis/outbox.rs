//! The audio thread's end of one set of rings: audio, spots, and the settings that go with them.

use ormia_core::{Frame, SpotFrame};
use ringbuf::{HeapCons, HeapProd, HeapRb, traits::*};

use super::{Config, Segment, inbox::Inbox};

/// Changes of settings that can wait in the ring. Past that, a change applies a little later.
const SEGMENTS: usize = 256;

pub struct Outbox {
    audio: HeapProd<Frame>,
    spots: HeapProd<SpotFrame>,
    segments: HeapProd<(u64, Segment)>,
    /// Samples since activation.
    pub written: u64,
    pub wanted: Segment,
    sent: Option<Segment>,
}

/// Written through once, so that the audio thread meets no page fault.
pub fn touched_ring<T: Default>(capacity: usize) -> (HeapProd<T>, HeapCons<T>) {
    let (mut producer, mut consumer) = HeapRb::new(capacity).split();
    producer.push_iter(std::iter::repeat_with(|| std::hint::black_box(T::default())));
    consumer.clear();
    (producer, consumer)
}

impl Outbox {
    pub fn with_inbox(capacity: usize) -> (Self, Inbox) {
        let ((audio, audio_out), (spots, spots_out)) = (touched_ring(capacity), touched_ring(capacity));
        let (segments, segments_out) = touched_ring(SEGMENTS);
        (
            Self { audio, spots, segments, written: 0, wanted: Segment::default(), sent: None },
            Inbox::new(audio_out, spots_out, segments_out),
        )
    }

    /// The next audio does not follow on from the last.
    pub fn restart(&mut self, timeline_s: Option<f64>) {
        (self.wanted.epoch, self.wanted.timeline_s) = (self.wanted.epoch.wrapping_add(1), timeline_s);
    }

    pub fn has_room(&self, samples: usize) -> bool {
        self.audio.vacant_len().min(self.spots.vacant_len()) >= samples
    }

    pub fn has_room_for_settings(&self) -> bool {
        !self.segments.is_full()
    }

    /// There must be room.
    pub fn write(&mut self, bus: &[&mut [f32]], spots: &[&[f32]], config: &Config) {
        self.wanted.config = *config;
        self.wanted.has_spots =
            self.wanted.has_spots || spots.iter().any(|spot| spot.iter().any(|&sample| sample != 0.0));
        if self.sent != Some(self.wanted) && self.segments.try_push((self.written, self.wanted)).is_ok() {
            self.sent = Some(self.wanted);
        }
        // The reader goes by the main ring, so the spots must be there first.
        if self.sent.is_some_and(|sent| sent.has_spots) {
            self.spots.push_iter(
                (0..bus[0].len()).map(|n| std::array::from_fn(|spot| spots.get(spot).map_or(0.0, |spot| spot[n]))),
            );
        }
        self.written += self.audio.push_iter(first_order(bus)) as u64;
    }
}

/// `bus` has four channels or more.
pub fn first_order<'a>(bus: &'a [&mut [f32]]) -> impl ExactSizeIterator<Item = Frame> + 'a {
    bus[0].iter().zip(&*bus[1]).zip(&*bus[2]).zip(&*bus[3]).map(|(((&w, &y), &z), &x)| [w, y, z, x])
}
