//! The reader's end of the rings: audio, in pieces that each have one set of settings.

use ormia_core::{Frame, SpotFrame};
use ringbuf::{HeapCons, traits::*};

use super::Segment;

/// More than a hop at the highest rate.
const PIECE: usize = 1024;

pub struct Inbox {
    audio: HeapCons<Frame>,
    spots: HeapCons<SpotFrame>,
    /// Each with its first sample.
    segments: HeapCons<(u64, Segment)>,
    piece: Box<([Frame; PIECE], [SpotFrame; PIECE])>,
    /// Samples taken since activation.
    position: u64,
}

impl Inbox {
    pub(super) fn new(audio: HeapCons<Frame>, spots: HeapCons<SpotFrame>, segments: HeapCons<(u64, Segment)>) -> Self {
        let piece = Box::new(([Frame::default(); PIECE], [SpotFrame::default(); PIECE]));
        Self { audio, spots, segments, piece, position: 0 }
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn is_empty(&self) -> bool {
        self.audio.is_empty()
    }

    /// The segment that starts at the next sample, if one does.
    pub fn take_segment(&mut self) -> Option<Segment> {
        self.segments.first().filter(|(from, _)| *from <= self.position)?;
        self.segments.try_pop().map(|(_, segment)| segment)
    }

    /// Up to `most` samples, and none of the next segment.
    pub fn take_piece(&mut self, most: usize, has_spots: bool) -> (&[Frame], &[SpotFrame]) {
        // Counted first: a segment is sent before its audio, so none within this count can be missed.
        let waiting = self.audio.occupied_len().min(most).min(PIECE);
        let count = self.segments.first().map_or(waiting, |(from, _)| waiting.min((from - self.position) as usize));
        let (audio, spots) = (&mut self.piece.0[..count], &mut self.piece.1[..if has_spots { count } else { 0 }]);
        self.spots.pop_slice(spots);
        self.position += self.audio.pop_slice(audio) as u64;
        (audio, spots)
    }
}
