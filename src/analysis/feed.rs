//! The audio thread's end of the rings.

use std::sync::{Arc, Mutex};

use ormia_core::{Analyzer, ESTIMATES_PER_SECOND, Frame};
use ringbuf::{HeapCons, HeapProd, HeapRb, traits::*};

use super::{
    Config, Stretch, Update,
    engine::{Engine, Inbox},
    worker::Worker,
};
use crate::shared::{Shared, lock};

/// How long the worker may stall in real time before audio goes unanalysed.
const SLACK_S: usize = 1;
/// Changes of settings that can wait in the ring. Past that, a change applies a little later.
const STRETCHES: usize = 256;

pub struct Feed {
    audio: HeapProd<Frame>,
    spots: HeapProd<Frame>,
    stretches: HeapProd<(u64, Stretch)>,
    updates: HeapCons<Update>,
    /// Samples written since activation.
    written: u64,
    wanted: Stretch,
    sent: Option<Stretch>,
    engine: Arc<Mutex<Engine>>,
    _worker: Worker,
}

/// Written through once, so that the audio thread meets no page fault.
fn touched_ring<T: Default>(capacity: usize) -> (HeapProd<T>, HeapCons<T>) {
    let (mut producer, mut consumer) = HeapRb::new(capacity).split();
    producer.push_iter(std::iter::repeat_with(|| std::hint::black_box(T::default())));
    consumer.clear();
    (producer, consumer)
}

impl Feed {
    /// `None` if the analyser does not take this sample rate, or no thread can be had.
    pub fn start(
        shared: &Arc<Shared>,
        sample_rate_hz: u32,
        max_block: usize,
        call_main_thread: impl Fn() + Send + 'static,
    ) -> Option<Self> {
        let analyzer = Analyzer::new(sample_rate_hz, shared.params.settings()).ok()?;
        let capacity = SLACK_S * sample_rate_hz as usize + max_block;
        let ((audio, audio_out), (spots, spots_out)) = (touched_ring(capacity), touched_ring(capacity));
        let (stretches, stretches_out) = touched_ring(STRETCHES);
        let (updates_in, updates) =
            HeapRb::new(2 * capacity * ESTIMATES_PER_SECOND as usize / sample_rate_hz as usize).split();
        let inbox = Inbox { audio: audio_out, spots: spots_out, stretches: stretches_out };
        let engine = Arc::new(Mutex::new(Engine::new(shared.clone(), analyzer, inbox, updates_in)));
        let worker = Worker::start(shared.clone(), engine.clone(), call_main_thread).ok()?;
        Some(Self {
            audio,
            spots,
            stretches,
            updates,
            written: 0,
            wanted: Stretch::default(),
            sent: None,
            engine,
            _worker: worker,
        })
    }

    /// From the next sample on, the analysis starts afresh. Results from before are dropped.
    pub fn restart(&mut self, timeline_s: Option<f64>) {
        (self.wanted.epoch, self.wanted.timeline_s) = (self.wanted.epoch.wrapping_add(1), timeline_s);
    }

    /// Copies a block to the ring, and returns the position of its first sample.
    pub fn write(&mut self, bus: &[&mut [f32]], spots: &[&[f32]], config: &Config) -> u64 {
        let (start, [w, y, z, x, ..]) = (self.written, bus) else { return self.written };
        if self.audio.vacant_len().min(self.spots.vacant_len()) < w.len() {
            // Waiting would break the audio. A gap makes the tracks stale, so they start again after it.
            self.restart(None);
            return start;
        }
        self.wanted.config = *config;
        self.wanted.has_spots =
            self.wanted.has_spots || spots.iter().any(|spot| spot.iter().any(|&sample| sample != 0.0));
        if self.sent != Some(self.wanted) && self.stretches.try_push((start, self.wanted)).is_ok() {
            self.sent = Some(self.wanted);
        }
        // The worker goes by the main ring, so the spots must be there first.
        if self.sent.is_some_and(|sent| sent.has_spots) {
            self.spots.push_iter(
                (0..w.len()).map(|n| std::array::from_fn(|spot| spots.get(spot).map_or(0.0, |spot| spot[n]))),
            );
        }
        self.written +=
            self.audio.push_iter(w.iter().zip(&**y).zip(&**z).zip(&**x).map(|(((&w, &y), &z), &x)| [w, y, z, x]))
                as u64;
        start
    }

    /// Analyses all that has been written, in the worker's place. This locks, so it is not for real time.
    pub fn analyse_now(&mut self) {
        lock(&self.engine).run();
    }

    /// The oldest update that falls within the audio written so far.
    pub fn next_update(&mut self) -> Option<Update> {
        while self.updates.first()?.epoch != self.wanted.epoch {
            self.updates.skip(1);
        }
        self.updates.first().copied().filter(|update| update.position < self.written)
    }

    /// Moves past [`Self::next_update`].
    pub fn accept_update(&mut self) {
        self.updates.skip(1);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::Ordering::Relaxed;

    use ormia_core::Direction;

    use super::*;

    fn write_tone(feed: &mut Feed, shared: &Shared, samples: usize) {
        let gains = Direction::LEFT.encode(0.1);
        let mut bus = gains.map(|gain| (0..samples).map(|n| gain * (0.2 * n as f32).sin()).collect::<Vec<_>>());
        feed.write(&bus.each_mut().map(Vec::as_mut_slice), &[], &Config::read(&shared.params, false, true));
    }

    fn last_direction(feed: &mut Feed) -> Option<Direction> {
        let updates = std::iter::from_fn(|| feed.next_update().inspect(|_| feed.accept_update()));
        Some(updates.last()?.controls[0]?.direction)
    }

    #[test]
    fn the_analysis_carries_on_after_a_panic() {
        let shared = Arc::new(Shared::new(None));
        let mut feed = Feed::start(&shared, 48_000, 24_000, || {}).unwrap();
        lock(&feed.engine).sabotaged = true;
        write_tone(&mut feed, &shared, 24_000);
        feed.analyse_now();
        feed.analyse_now();
        assert_eq!(shared.faults.load(Relaxed), 1);
        assert!(last_direction(&mut feed).unwrap().angle_deg(Direction::LEFT) < 0.5);
    }

    #[test]
    fn a_stalled_worker_never_blocks_the_audio_thread_and_the_analysis_recovers() {
        let shared = Arc::new(Shared::new(None));
        let mut feed = Feed::start(&shared, 48_000, 24_000, || {}).unwrap();
        let engine = feed.engine.clone();
        let stall = lock(&engine);
        (0..10).for_each(|_| write_tone(&mut feed, &shared, 24_000));
        drop(stall);
        feed.analyse_now();
        assert_eq!(last_direction(&mut feed), None);
        write_tone(&mut feed, &shared, 24_000);
        feed.analyse_now();
        assert!(last_direction(&mut feed).unwrap().angle_deg(Direction::LEFT) < 0.5);
    }
}
