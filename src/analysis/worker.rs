use std::{
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        atomic::{
            AtomicBool, AtomicI64,
            Ordering::{Relaxed, SeqCst},
        },
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use ormia_core::{Orientation, isolate::SourceMixer};
use ringbuf::{HeapCons, traits::*};
use try_lock::TryLock;

use super::{Cue, engine::Engine};
use crate::{directory, routes::ClockRoutes, shared::Shared, take::Capturer};

/// The worker polls, because waking it would be a system call on the audio thread.
const BUSY_NAP_S: f64 = 0.002;
const IDLE_NAP: Duration = Duration::from_millis(10);
const IDLE_AFTER_S: f64 = 1.5;

/// What the audio thread and the worker both hold.
pub struct Handover {
    /// Whoever finds it taken goes on without it.
    pub engine: TryLock<Engine>,
    /// Unset while the audio thread runs the engine, so that it never finds it taken.
    pub worker_may_analyse: AtomicBool,
    /// When the ring's first sample would have been due, in microseconds of [`Shared::now_s`].
    pub origin_us: AtomicI64,
    pub stop: AtomicBool,
    /// Set by the audio thread, once. The worker then leaves a mixer for it.
    pub wants_mixer: AtomicBool,
    pub mixer: TryLock<Option<Box<SourceMixer>>>,
}

/// The analysis thread. Dropping this ends it.
pub struct Worker {
    handover: Arc<Handover>,
    thread: Option<JoinHandle<()>>,
}

struct Work<F> {
    shared: Arc<Shared>,
    handover: Arc<Handover>,
    capturer: Capturer,
    /// From the engine, and from the take.
    cues: [HeapCons<Cue>; 2],
    /// As Ormia Pan was last told.
    orientation: Orientation,
    sample_rate_hz: f64,
    clock_routes: ClockRoutes,
    call_main_thread: F,
}

impl Worker {
    pub(super) fn start(
        shared: Arc<Shared>,
        handover: Arc<Handover>,
        (capturer, cues): (Capturer, [HeapCons<Cue>; 2]),
        sample_rate_hz: u32,
        call_main_thread: impl Fn() + Send + 'static,
    ) -> io::Result<Self> {
        let work = Work {
            orientation: shared.params.orientation(),
            shared,
            handover: handover.clone(),
            capturer,
            cues,
            sample_rate_hz: sample_rate_hz.into(),
            clock_routes: ClockRoutes::default(),
            call_main_thread,
        };
        Ok(Self { handover, thread: Some(thread::Builder::new().name("ormia-analysis".into()).spawn(|| work.run())?) })
    }
}

impl<F: Fn()> Work<F> {
    fn run(mut self) {
        let mut busy_s = self.shared.now_s();
        while !self.handover.stop.load(Relaxed) {
            match catch_unwind(AssertUnwindSafe(|| self.turn())) {
                Ok(true) => busy_s = self.shared.now_s(),
                Ok(false) => {}
                Err(_) => drop(self.shared.faults.fetch_add(1, Relaxed)),
            }
            let now_s = self.shared.now_s();
            if now_s - busy_s < IDLE_AFTER_S {
                let due_s = self.clock_routes.next_due_s(&self.shared).map_or(BUSY_NAP_S, |due_s| due_s - now_s);
                // On Windows only `sleep` is finer than the 16 ms system tick.
                thread::sleep(Duration::from_secs_f64(due_s.clamp(0.0, BUSY_NAP_S)));
            } else {
                thread::park_timeout(IDLE_NAP);
            }
        }
        // What has been captured is kept when the host stops processing.
        let _ = catch_unwind(AssertUnwindSafe(|| {
            self.capturer.run();
            self.capturer.end_part();
        }));
    }

    /// Tells whether there was anything to do.
    fn turn(&mut self) -> bool {
        self.build_mixer();
        let was_busy = self.analyse() | self.schedule_cues();
        self.clock_routes.send_due(&self.shared);
        let (was_busy, orientation) = (was_busy | self.capturer.run(), self.shared.params.orientation());
        if std::mem::replace(&mut self.orientation, orientation) != orientation {
            directory::refresh();
        }
        if let Some(relay) = &self.shared.relay {
            relay.wake_main_thread(&self.call_main_thread);
        }
        was_busy
    }

    fn build_mixer(&self) {
        if self.handover.wants_mixer.load(SeqCst)
            && let Some(mut place) = self.handover.mixer.try_lock()
        {
            let mixer = SourceMixer::new(self.sample_rate_hz as u32, self.shared.channels.load(Relaxed).max(4));
            *place = mixer.ok().map(Box::new);
            self.handover.wants_mixer.store(false, SeqCst);
        }
    }

    fn analyse(&self) -> bool {
        self.handover.worker_may_analyse.load(Relaxed)
            && self.handover.engine.try_lock().is_some_and(|mut engine| engine.run())
    }

    fn schedule_cues(&mut self) -> bool {
        let (origin_s, mut was_busy) = (self.handover.origin_us.load(Relaxed) as f64 / 1e6, false);
        for Cue { position, controls } in self.cues.iter_mut().flat_map(|ring| ring.pop_iter()) {
            self.clock_routes.schedule(origin_s + position as f64 / self.sample_rate_hz, controls);
            was_busy = true;
        }
        was_busy
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.handover.stop.store(true, Relaxed);
        // A host may deactivate the plugin from within the worker's own notice of a new latency.
        if let Some(thread) = self.thread.take().filter(|thread| thread.thread().id() != thread::current().id()) {
            thread.thread().unpark();
            // The thread catches its own panics.
            let _ = thread.join();
        }
    }
}
