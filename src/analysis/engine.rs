//! Takes the ring's audio through the pipeline.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, atomic::Ordering::Relaxed},
};

use ormia_core::{Pipeline, Step};
use ringbuf::{HeapProd, traits::*};

use super::{Cue, Segment, Update, inbox::Inbox, snapshot::SnapshotWriter};
use crate::{params::SpotLink, routes::CLOCK_STRIDE, shared::Shared};

/// The worker runs it in real time, and the audio thread while the host gains on the clock. So it never allocates,
/// locks or does I/O.
pub struct Engine {
    shared: Arc<Shared>,
    inbox: Inbox,
    segment: Segment,
    pipeline: Pipeline,
    updates: HeapProd<Update>,
    cues: HeapProd<Cue>,
    snapshots: SnapshotWriter,
    saved_spots: SpotLink,
    #[cfg(test)]
    pub sabotaged: bool,
}

impl Engine {
    pub(super) fn new(
        shared: Arc<Shared>,
        pipeline: Pipeline,
        inbox: Inbox,
        updates: HeapProd<Update>,
        cues: HeapProd<Cue>,
    ) -> Self {
        Self {
            snapshots: SnapshotWriter::new(&shared),
            saved_spots: shared.params.learnt.link(),
            shared,
            inbox,
            segment: Segment::default(),
            pipeline,
            updates,
            cues,
            #[cfg(test)]
            sabotaged: false,
        }
    }

    /// Analyses what is in the ring, and tells whether there was any. After a panic it starts afresh.
    pub fn run(&mut self) -> bool {
        let start = self.inbox.position();
        if catch_unwind(AssertUnwindSafe(|| while self.advance() {})).is_err() {
            self.shared.faults.fetch_add(1, Relaxed);
            self.start_afresh();
        }
        self.inbox.position() > start
    }

    pub fn has_caught_up(&self) -> bool {
        self.inbox.is_empty()
    }

    fn start_afresh(&mut self) {
        self.pipeline.reset();
        self.snapshots.clear();
    }

    /// Takes one segment or one piece of audio, and tells whether there was any.
    fn advance(&mut self) -> bool {
        if let Some(segment) = self.inbox.take_segment() {
            self.begin(segment);
            return true;
        }
        let to_next_hop = self.pipeline.analyzer().samples_to_next_hop();
        let (audio, spots) = self.inbox.take_piece(to_next_hop, self.segment.has_spots);
        #[cfg(test)]
        assert!(!std::mem::take(&mut self.sabotaged), "sabotaged");
        let (count, mut step) = (audio.len(), None);
        self.pipeline.push(audio, spots, |new| step = Some(*new));

        let (analyzer, is_shown) = (self.pipeline.analyzer(), self.shared.editor_is_open.load(Relaxed));
        if is_shown {
            self.snapshots.add_audio(audio, spots);
        }
        if let Some(step) = &step {
            self.saved_spots.save(&step.found_spots, &self.segment.config.pipeline.analysis.orientation);
            if is_shown {
                self.snapshots.publish(&step.latest, &step.controls, analyzer);
            }
            self.send(step);
        }
        count > 0
    }

    /// To the audio thread, to the routes that go by the clock, and to Ormia Pan.
    fn send(&mut self, step: &Step) {
        let (Step { controls, held_spots: placements, .. }, position) = (*step, self.inbox.position());
        let connected_spots = step.latest.spots.map(|spot| spot.connected);
        let mut guides = step.latest.guides().fuse();
        // The ring holds more updates than the audio ring can cause, and a cue that finds no room would be late.
        let _ = self.updates.try_push(Update {
            epoch: self.segment.epoch,
            position,
            controls,
            placements,
            connected_spots,
            guides: std::array::from_fn(|_| guides.next()),
        });
        if self.segment.config.is_sent_by_clock
            && step.latest.step.is_multiple_of(CLOCK_STRIDE)
            && controls.iter().any(Option::is_some)
        {
            let _ = self.cues.try_push(Cue { position, controls });
        }
        self.shared.live.publish(&step.latest);
    }

    fn begin(&mut self, next: Segment) {
        let restarts = next.epoch != self.segment.epoch;
        self.segment = next;
        self.pipeline.set_settings(next.config.pipeline);
        if let Some(loaded) = self.saved_spots.take_loaded(next.config.loads) {
            self.pipeline.set_held_spots(loaded);
        }
        if restarts {
            self.start_afresh();
        }
    }
}
