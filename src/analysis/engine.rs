//! Takes the ring's audio through the pipeline.

use std::{
    iter,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, atomic::Ordering::Relaxed},
};

use ormia_core::Pipeline;

use super::{Segment, inbox::Inbox, outbox::Outbox, snapshot::SnapshotWriter};
use crate::{params::SpotLink, shared::Shared};

/// The worker runs it in real time, and the audio thread while the host gains on the clock. So it never allocates,
/// locks or does I/O.
pub struct Engine {
    shared: Arc<Shared>,
    inbox: Inbox,
    sample_rate_hz: f64,
    segment: Segment,
    /// The first sample that the pipeline has heard.
    epoch_start: u64,
    pipeline: Pipeline,
    outbox: Outbox,
    snapshots: SnapshotWriter,
    saved_spots: SpotLink,
    #[cfg(test)]
    pub sabotaged: bool,
}

impl Engine {
    pub fn new(shared: Arc<Shared>, sample_rate_hz: u32, pipeline: Pipeline, inbox: Inbox, outbox: Outbox) -> Self {
        Self {
            snapshots: SnapshotWriter::new(&shared),
            saved_spots: shared.params.learnt.link(),
            shared,
            inbox,
            sample_rate_hz: sample_rate_hz.into(),
            segment: Segment::default(),
            epoch_start: 0,
            pipeline,
            outbox,
            #[cfg(test)]
            sabotaged: false,
        }
    }

    /// Analyses what is in the ring, as far as the worker has room for the results, and tells whether there was any.
    /// After a panic it starts afresh.
    pub fn run(&mut self) -> bool {
        let start = self.inbox.position();
        if catch_unwind(AssertUnwindSafe(|| while self.outbox.has_room() && self.advance() {})).is_err() {
            self.shared.faults.fetch_add(1, Relaxed);
            self.outbox.end_pass(iter::empty());
            let heard_s = (self.inbox.position() - self.epoch_start) as f64 / self.sample_rate_hz;
            self.start_afresh(self.segment.timeline_s.map(|from_s| from_s + heard_s));
        }
        self.inbox.position() > start
    }

    pub fn has_caught_up(&self) -> bool {
        self.inbox.is_empty()
    }

    #[cfg(test)]
    pub fn has_left_tasks(&self) -> bool {
        self.outbox.has_left_tasks()
    }

    pub fn end_pass(&mut self) {
        self.outbox.end_pass(self.pipeline.tail());
    }

    fn start_afresh(&mut self, timeline_s: Option<f64>) {
        self.pipeline.reset();
        self.snapshots.clear();
        (self.segment.timeline_s, self.epoch_start) = (timeline_s, self.inbox.position());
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
            self.snapshots.add_audio(audio, spots, (count == to_next_hop).then_some(analyzer));
        }
        if let Some(step) = &step {
            self.outbox.send(step, self.inbox.position(), &self.segment);
            self.saved_spots.save(&step.found_spots, &self.segment.config.pipeline.analysis.orientation);
            if is_shown {
                self.snapshots.publish(&step.latest, &step.controls, analyzer);
            }
        }
        count > 0
    }

    fn begin(&mut self, next: Segment) {
        let restarts = next.epoch != self.segment.epoch;
        if !next.config.is_recorded {
            self.outbox.end_pass(iter::empty());
        } else if restarts || !next.config.is_playing {
            self.end_pass();
        }
        self.segment = Segment { timeline_s: self.segment.timeline_s, ..next };
        self.pipeline.set_settings(next.config.pipeline);
        if let Some(loaded) = self.saved_spots.take_loaded(next.config.loads) {
            self.pipeline.set_held_spots(loaded);
        }
        if restarts {
            self.start_afresh(next.timeline_s);
        }
    }
}
