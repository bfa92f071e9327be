//! Takes the ring's audio through the analyser and the mapping stage, and hands the results to each route.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, atomic::Ordering::Relaxed},
};

use ormia_core::{Analyzer, Estimate, Frame, Lookahead, Placement, SPOTS, control::Mapper};
use ringbuf::{HeapCons, HeapProd, traits::*};

use super::{Stretch, Update, snapshot::Camera};
use crate::{
    params::LearntSpot,
    routes::OscQueue,
    shared::{Shared, lock},
};

/// More than a hop at the highest rate.
const PIECE: usize = 1024;

pub struct Inbox {
    pub audio: HeapCons<Frame>,
    pub spots: HeapCons<Frame>,
    pub stretches: HeapCons<(u64, Stretch)>,
}

/// The worker runs it in real time, and the audio thread in a render.
pub struct Engine {
    shared: Arc<Shared>,
    inbox: Inbox,
    updates: HeapProd<Update>,
    /// Samples taken from the ring since activation.
    read: u64,
    stretch: Stretch,
    pieces: Box<[[Frame; PIECE]; 2]>,
    analyzer: Analyzer,
    lookahead: Lookahead,
    mapper: Mapper,
    camera: Camera,
    pub osc: OscQueue,
    #[cfg(test)]
    pub sabotaged: bool,
}

impl Engine {
    pub fn new(shared: Arc<Shared>, analyzer: Analyzer, inbox: Inbox, updates: HeapProd<Update>) -> Self {
        Self {
            camera: Camera::new(&shared),
            shared,
            inbox,
            updates,
            read: 0,
            stretch: Stretch::default(),
            pieces: Box::new([[Frame::default(); PIECE]; 2]),
            analyzer,
            lookahead: Lookahead::default(),
            mapper: Mapper::default(),
            osc: OscQueue::default(),
            #[cfg(test)]
            sabotaged: false,
        }
    }

    /// Analyses all that is in the ring, and tells whether there was any. After a panic it starts afresh.
    pub fn run(&mut self) -> bool {
        let start = self.read;
        if catch_unwind(AssertUnwindSafe(|| while self.take_piece() {})).is_err() {
            self.shared.faults.fetch_add(1, Relaxed);
            self.start_afresh(None);
        }
        self.read > start
    }

    fn start_afresh(&mut self, timeline_s: Option<f64>) {
        self.analyzer.reset();
        (self.lookahead, self.mapper, self.stretch.timeline_s) = (Lookahead::default(), Mapper::default(), timeline_s);
        self.camera.clear();
        self.shared.recorder.end_pass();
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
        let Stretch { config, epoch, timeline_s, .. } = self.stretch;
        let placements = self.place_spots(&mut latest);
        self.lookahead.push(&latest);
        let lead = Lookahead::steps(config.lookahead_ms);
        let estimate = self.lookahead.look_back(lead);
        let controls = self.mapper.next(&estimate, &config.mapping);
        // The ring holds more updates than the audio ring can cause.
        let _ = self.updates.try_push(Update { epoch, position: self.read, controls, placements });
        if config.sends_osc && !config.is_bypassed && !self.shared.is_racing.load(Relaxed) {
            self.osc.push(latest.step, controls, config.is_ahead);
        }
        match timeline_s.filter(|_| config.is_playing) {
            Some(timeline_s) => {
                self.shared.recorder.push(timeline_s, lead, &estimate, &controls, config.mapping.scaling)
            }
            None => self.shared.recorder.end_pass(),
        }
        if self.shared.editor_is_open.load(Relaxed) {
            self.camera.publish(&latest, &controls, placements, &self.analyzer);
        }
    }

    /// Applies each spot's mode to `estimate`, and returns where to pan each: a spot not found yet stays where it was.
    fn place_spots(&self, estimate: &mut Estimate) -> [Option<Placement>; SPOTS] {
        let (config, mut learnt) = (&self.stretch.config, lock(&self.shared.params.learnt));
        let orientation = &config.settings.orientation;
        std::array::from_fn(|index| {
            let (spot, learnt) = (&mut estimate.spots[index], &mut learnt[index]);
            let recalled = learnt.and_then(|learnt| learnt.placement(orientation));
            if config.frozen[index] || config.manual[index].is_some() {
                spot.placement = config.manual[index].or(recalled);
                (spot.connected, spot.confidence) = (spot.connected || spot.placement.is_some(), 1.0);
            } else if let Some(placement) = spot.placement {
                *learnt = Some(LearntSpot::new(placement, orientation));
            }
            spot.placement.or(recalled.filter(|_| spot.connected))
        })
    }
}
