//! Takes the ring's audio through the analyser and the mapping stage, and hands the results to each route.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, atomic::Ordering::Relaxed},
};

use ormia_core::{Analyzer, Estimate, Frame, Lookahead, Placement, SPOTS, Spot, control::Mapper};
use ringbuf::{HeapCons, HeapProd, traits::*};

use super::{Stretch, Task, Update, snapshot::Camera};
use crate::{
    params::SpotLearner,
    routes::{CLOCK_STRIDE, PassStep},
    shared::Shared,
};

/// More than a hop at the highest rate.
const PIECE: usize = 1024;
/// The most that one piece leaves to the worker.
const TASKS_PER_PIECE: usize = 3;

pub struct Inbox {
    pub audio: HeapCons<Frame>,
    pub spots: HeapCons<Frame>,
    pub stretches: HeapCons<(u64, Stretch)>,
}

pub struct Outbox {
    pub updates: HeapProd<Update>,
    pub(super) tasks: HeapProd<Task>,
}

/// The worker runs it in real time, and the audio thread while the host gains on the clock. So it never allocates,
/// locks or does I/O.
pub struct Engine {
    shared: Arc<Shared>,
    inbox: Inbox,
    outbox: Outbox,
    /// Samples taken from the ring since activation.
    read: u64,
    stretch: Stretch,
    pieces: Box<[[Frame; PIECE]; 2]>,
    analyzer: Analyzer,
    lookahead: Lookahead,
    mapper: Mapper,
    camera: Camera,
    learner: SpotLearner,
    is_in_pass: bool,
    #[cfg(test)]
    pub sabotaged: bool,
}

impl Engine {
    pub fn new(shared: Arc<Shared>, analyzer: Analyzer, inbox: Inbox, outbox: Outbox) -> Self {
        Self {
            camera: Camera::new(&shared),
            learner: shared.params.learnt.learner(),
            shared,
            inbox,
            outbox,
            read: 0,
            stretch: Stretch::default(),
            pieces: Box::new([[Frame::default(); PIECE]; 2]),
            analyzer,
            lookahead: Lookahead::default(),
            mapper: Mapper::default(),
            is_in_pass: false,
            #[cfg(test)]
            sabotaged: false,
        }
    }

    /// Analyses what is in the ring, as far as the worker has room for the results, and tells whether there was any.
    /// After a panic it starts afresh.
    pub fn run(&mut self) -> bool {
        let start = self.read;
        if catch_unwind(AssertUnwindSafe(|| {
            while self.outbox.tasks.vacant_len() >= TASKS_PER_PIECE && self.take_piece() {}
        }))
        .is_err()
        {
            self.shared.faults.fetch_add(1, Relaxed);
            self.start_afresh(None);
        }
        self.read > start
    }

    pub fn has_caught_up(&self) -> bool {
        self.inbox.audio.is_empty()
    }

    #[cfg(test)]
    pub fn has_left_tasks(&self) -> bool {
        !self.outbox.tasks.is_empty()
    }

    fn start_afresh(&mut self, timeline_s: Option<f64>) {
        self.analyzer.reset();
        (self.lookahead, self.mapper, self.stretch.timeline_s) = (Lookahead::default(), Mapper::default(), timeline_s);
        self.camera.clear();
        self.end_pass();
    }

    fn end_pass(&mut self) {
        if std::mem::take(&mut self.is_in_pass) {
            self.leave(Task::EndPass);
        }
    }

    fn leave(&mut self, task: Task) {
        // `run` has made sure of the room.
        let _ = self.outbox.tasks.try_push(task);
    }

    fn take_piece(&mut self) -> bool {
        // Counted first: a stretch is sent before its audio, so none within this count can be missed.
        let mut count = self.inbox.audio.occupied_len().min(self.analyzer.samples_to_next_frame());
        while let Some(&(from, stretch)) = self.inbox.stretches.first() {
            if from > self.read {
                count = count.min((from - self.read) as usize);
                break;
            }
            self.inbox.stretches.skip(1);
            self.analyzer.set_settings(stretch.config.settings);
            let timeline_s = self.stretch.timeline_s;
            if std::mem::replace(&mut self.stretch, Stretch { timeline_s, ..stretch }).epoch != stretch.epoch {
                self.start_afresh(stretch.timeline_s);
            }
            count = count.min(self.analyzer.samples_to_next_frame());
        }
        let [audio, spots] = &mut *self.pieces;
        let (audio, spots) = (&mut audio[..count], &mut spots[..if self.stretch.has_spots { count } else { 0 }]);
        self.inbox.spots.pop_slice(spots);
        self.read += self.inbox.audio.pop_slice(audio) as u64;
        #[cfg(test)]
        assert!(!std::mem::take(&mut self.sabotaged), "sabotaged");

        let (ends_frame, mut estimate) = (count == self.analyzer.samples_to_next_frame(), None);
        self.analyzer.push_with_spots(audio, spots, |new| estimate = Some(*new));
        if self.shared.editor_is_open.load(Relaxed) {
            self.camera.expose(audio, spots, ends_frame.then_some(&self.analyzer));
        }
        if let Some(estimate) = estimate {
            self.distribute(estimate);
        }
        count > 0
    }

    fn distribute(&mut self, mut latest: Estimate) {
        let (Stretch { config, epoch, timeline_s, .. }, position) = (self.stretch, self.read);
        let placements = self.place_spots(&mut latest);
        self.lookahead.push(&latest);
        let lead = Lookahead::steps(config.lookahead_ms);
        let estimate = self.lookahead.look_back(lead);
        let controls = self.mapper.next(&estimate, &config.mapping);
        // The ring holds more updates than the audio ring can cause.
        let _ = self.outbox.updates.try_push(Update { epoch, position, controls, placements });
        if config.is_sent_by_clock && latest.step.is_multiple_of(CLOCK_STRIDE) && controls.iter().any(Option::is_some) {
            self.leave(Task::Send { position, controls });
        }
        match timeline_s.filter(|_| config.is_playing && config.is_recorded) {
            Some(timeline_s) => {
                self.is_in_pass = true;
                self.leave(Task::Record(PassStep {
                    timeline_s,
                    lead,
                    estimate,
                    controls,
                    scaling: config.mapping.scaling,
                }));
            }
            None => self.end_pass(),
        }
        if self.shared.editor_is_open.load(Relaxed) {
            self.camera.publish(&latest, &controls, &self.analyzer);
        }
    }

    /// Applies each spot's mode to `estimate`, and returns where to pan each: a spot not found yet stays where it was.
    fn place_spots(&mut self, estimate: &mut Estimate) -> [Option<Placement>; SPOTS] {
        let config = &self.stretch.config;
        let is_fixed = |index: usize| config.frozen[index] || config.manual[index].is_some();
        for (index, spot) in estimate.spots.iter_mut().enumerate() {
            if !spot.connected || index >= config.spot_channels {
                *spot = Spot::default();
            }
        }
        let found = std::array::from_fn(|index| estimate.spots[index].placement.filter(|_| !is_fixed(index)));
        let known = self.learner.learn(config.loads, found, &config.settings.orientation);
        for (index, spot) in estimate.spots.iter_mut().enumerate() {
            if is_fixed(index) {
                spot.placement = config.manual[index].or(known[index]);
                (spot.connected, spot.confidence) = (spot.connected || spot.placement.is_some(), 1.0);
            } else if spot.connected && spot.placement.is_none() {
                (spot.placement, spot.sounding) = (known[index], false);
            }
        }
        known
    }
}
