//! The audio thread's end of the rings.

use std::{
    sync::{
        Arc,
        atomic::Ordering::{Relaxed, SeqCst},
    },
    thread,
};

use ormia_core::{ESTIMATES_PER_SECOND, Pipeline, PipelineSettings, control::Controls, isolate::SourceMixer};
use ringbuf::{HeapCons, HeapProd, traits::*};
use try_lock::TryLock;

use super::{
    Config, Cue, Update,
    engine::Engine,
    outbox::{Outbox, touched_ring},
    worker::{Handover, Worker},
};
use crate::{shared::Shared, take::Capturer};

/// How long the worker may stall in real time before audio goes unanalysed.
const SLACK_S: usize = 1;
/// Enough for all the audio that a host can hand over before it counts as rendering.
const CUES: usize = 128;
/// How far the host's position may stray from a captured part's.
const DRIFT_S: f64 = 0.01;

pub struct Feed {
    shared: Arc<Shared>,
    live: Outbox,
    captured: Outbox,
    /// If the last block was captured, where the next must lie to follow on from it.
    next_captured_s: Option<f64>,
    updates: HeapCons<Update>,
    take_cues: HeapProd<Cue>,
    sample_rate_hz: f64,
    handover: Arc<Handover>,
    has_asked_for_mixer: bool,
    _worker: Worker,
}

impl Feed {
    /// `None` if the analyser does not take this sample rate, or no thread can be had.
    pub fn start(
        shared: &Arc<Shared>,
        sample_rate_hz: u32,
        max_block: usize,
        call_main_thread: impl Fn() + Send + 'static,
    ) -> Option<Self> {
        // Ardour activates plugins on an audio thread, whose stack is too small to build this on.
        let build = move || Pipeline::new(sample_rate_hz, PipelineSettings::default());
        let pipeline = std::thread::Builder::new().spawn(build).ok()?.join().ok()?.ok()?;
        let capacity = SLACK_S * sample_rate_hz as usize + max_block;
        let ((live, inbox), (captured, capture_inbox)) = (Outbox::with_inbox(capacity), Outbox::with_inbox(capacity));
        let (updates_in, updates) =
            touched_ring(2 * capacity * ESTIMATES_PER_SECOND as usize / sample_rate_hz as usize);
        let ((live_cues, live_cues_out), (take_cues, take_cues_out)) = (touched_ring(CUES), touched_ring(CUES));
        let handover = Arc::new(Handover {
            engine: TryLock::new(Engine::new(shared.clone(), pipeline, inbox, updates_in, live_cues)),
            worker_may_analyse: true.into(),
            origin_us: 0.into(),
            stop: false.into(),
            wants_mixer: false.into(),
            mixer: TryLock::new(None),
        });
        let capturer = Capturer::new(shared.clone(), capture_inbox, sample_rate_hz);
        let work = (capturer, [live_cues_out, take_cues_out]);
        let worker = Worker::start(shared.clone(), handover.clone(), work, sample_rate_hz, call_main_thread).ok()?;
        Some(Self {
            shared: shared.clone(),
            live,
            captured,
            next_captured_s: None,
            updates,
            take_cues,
            sample_rate_hz: sample_rate_hz.into(),
            handover,
            has_asked_for_mixer: false,
            _worker: worker,
        })
    }

    /// From the next sample on, the analysis starts afresh. Results from before are dropped.
    pub fn restart(&mut self) {
        self.live.restart(None);
        self.next_captured_s = None;
    }

    /// Copies a block to the ring, and returns the position of its first sample. That sample is due at `due_s`
    /// for the routes that go by the clock.
    pub fn write(&mut self, bus: &[&mut [f32]], spots: &[&[f32]], config: &Config, due_s: f64) -> u64 {
        let start = self.live.written;
        if self.live.has_room(bus[0].len()) {
            self.handover.origin_us.store((1e6 * (due_s - start as f64 / self.sample_rate_hz)) as i64, Relaxed);
            self.live.write(bus, spots, config);
        } else {
            // Waiting would break the audio. A gap makes the tracks stale, so they start again after it.
            self.live.restart(None);
        }
        start
    }

    /// Takes every block, with its place on the timeline if it is to be captured. One that finds no room is left out of
    /// the take, unless this `may_wait`.
    pub fn capture(
        &mut self,
        bus: &[&mut [f32]],
        spots: &[&[f32]],
        config: &Config,
        timeline_s: Option<f64>,
        may_wait: bool,
    ) {
        let has_room = |ring: &Outbox| ring.has_room(bus[0].len()) && ring.has_room_for_settings();
        while may_wait && timeline_s.is_some() && !has_room(&self.captured) {
            thread::yield_now();
        }
        let is_captured = timeline_s.is_some() && has_room(&self.captured);
        // At another speed of play, samples are no measure of the timeline.
        let start_s =
            self.next_captured_s.filter(|next_s| timeline_s.is_some_and(|time_s| (time_s - next_s).abs() < DRIFT_S));
        if start_s.is_none() {
            self.captured.restart(timeline_s);
        }
        self.next_captured_s = start_s
            .or(timeline_s)
            .filter(|_| is_captured)
            .map(|start_s| start_s + bus[0].len() as f64 / self.sample_rate_hz);
        if is_captured {
            self.captured.write(bus, spots, config);
            self.shared.params.take.backlog.written.store(self.captured.written, SeqCst);
        }
    }

    pub fn is_capturing(&self) -> bool {
        self.next_captured_s.is_some()
    }

    /// Has the worker send a take's `controls` when the sample `position` is due.
    pub fn cue(&mut self, position: u64, controls: Controls) {
        // One that finds no room would be late.
        let _ = self.take_cues.try_push(Cue { position, controls });
    }

    /// Has the worker build one, and gives it when it is ready. Unless this `may_wait`, that takes a few blocks.
    pub fn take_mixer(&mut self, may_wait: bool) -> Option<Box<SourceMixer>> {
        if !std::mem::replace(&mut self.has_asked_for_mixer, true) {
            self.handover.wants_mixer.store(true, SeqCst);
        }
        while may_wait && (self.handover.wants_mixer.load(SeqCst) || self.handover.mixer.try_lock().is_none()) {
            thread::yield_now();
        }
        self.handover.mixer.try_lock()?.take()
    }

    pub fn set_worker_free(&self, may_analyse: bool) {
        self.handover.worker_may_analyse.store(may_analyse, Relaxed);
    }

    /// Analyses in the worker's place, unless the worker is at it. Tells whether all that was written has been analysed.
    pub fn try_analyse(&mut self) -> bool {
        self.handover.engine.try_lock().is_some_and(|mut engine| {
            engine.run();
            engine.has_caught_up()
        })
    }

    /// Analyses all that has been written. This may wait for the worker, so it is only for a render.
    pub fn analyse(&mut self) {
        while !self.try_analyse() {
            thread::yield_now();
        }
    }

    /// The oldest update that, `delay` samples later, falls within the audio written so far.
    pub fn take_update(&mut self, delay: usize) -> Option<Update> {
        while self.updates.first()?.epoch != self.live.wanted.epoch {
            self.updates.skip(1);
        }
        self.updates.first().filter(|update| update.position + (delay as u64) < self.live.written)?;
        self.updates.try_pop()
    }
}

#[cfg(test)]
mod tests {
    use ormia_core::Direction;

    use super::*;
    use crate::analysis::Situation;

    fn write_tone(feed: &mut Feed, shared: &Shared, samples: usize) {
        let gains = Direction::LEFT.encode(0.1);
        let mut bus = gains.map(|gain| (0..samples).map(|n| gain * (0.2 * n as f32).sin()).collect::<Vec<_>>());
        let config = Config::read(shared, Situation::default());
        feed.write(&bus.each_mut().map(Vec::as_mut_slice), &[], &config, 0.0);
    }

    fn take_engine(handover: &Handover) -> try_lock::Locked<'_, Engine> {
        std::iter::repeat_with(|| handover.engine.try_lock()).flatten().next().unwrap()
    }

    fn last_direction(feed: &mut Feed) -> Option<Direction> {
        let updates = std::iter::from_fn(|| feed.take_update(0));
        Some(updates.last()?.controls[0]?.direction)
    }

    #[test]
    fn the_analysis_carries_on_after_a_panic() {
        let shared = Arc::new(Shared::default());
        let mut feed = Feed::start(&shared, 48_000, 24_000, || {}).unwrap();
        take_engine(&feed.handover).sabotaged = true;
        write_tone(&mut feed, &shared, 24_000);
        feed.analyse();
        assert_eq!(shared.faults.load(Relaxed), 1);
        assert!(last_direction(&mut feed).unwrap().angle_deg(Direction::LEFT) < 0.5);
    }

    #[test]
    fn a_stalled_worker_never_blocks_the_audio_thread_and_the_analysis_recovers() {
        let shared = Arc::new(Shared::default());
        let mut feed = Feed::start(&shared, 48_000, 24_000, || {}).unwrap();
        let handover = feed.handover.clone();
        let stall = take_engine(&handover);
        for _ in 0..10 {
            write_tone(&mut feed, &shared, 24_000);
            assert!(!feed.try_analyse());
        }
        drop(stall);
        feed.analyse();
        assert_eq!(last_direction(&mut feed), None);
        write_tone(&mut feed, &shared, 24_000);
        feed.analyse();
        assert!(last_direction(&mut feed).unwrap().angle_deg(Direction::LEFT) < 0.5);
    }
}
