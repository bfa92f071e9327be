use std::{
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use super::engine::Engine;
use crate::{
    routes::OscSender,
    shared::{Shared, lock},
};

/// The worker polls, because waking it would be a system call on the audio thread.
const BUSY_NAP: Duration = Duration::from_millis(4);
const IDLE_NAP: Duration = Duration::from_millis(25);
/// Longer than the longest OSC delay.
const IDLE_AFTER: Duration = Duration::from_millis(1500);

/// The analysis thread. Dropping this ends it.
pub struct Worker {
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Worker {
    pub fn start(
        shared: Arc<Shared>,
        engine: Arc<Mutex<Engine>>,
        call_main_thread: impl Fn() + Send + 'static,
    ) -> io::Result<Self> {
        let stop = Arc::new(AtomicBool::new(false));
        let stopped = stop.clone();
        let work = move || {
            let (mut osc, mut last_audio) = (OscSender::default(), Instant::now());
            while !stopped.load(Relaxed) {
                let turn = AssertUnwindSafe(|| {
                    let mut engine = lock(&engine);
                    if engine.run() || !engine.osc.is_empty() {
                        last_audio = Instant::now();
                    }
                    let due = engine.osc.take_due(&shared);
                    drop(engine);
                    due.inspect(|controls| osc.send(controls, &shared));
                    if shared.relay.as_ref().is_some_and(|relay| relay.take_call_request()) {
                        call_main_thread();
                    }
                });
                if catch_unwind(turn).is_err() {
                    shared.faults.fetch_add(1, Relaxed);
                }
                thread::park_timeout(if last_audio.elapsed() < IDLE_AFTER { BUSY_NAP } else { IDLE_NAP });
            }
        };
        Ok(Self { stop, thread: Some(thread::Builder::new().name("ormia-analysis".into()).spawn(work)?) })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop.store(true, Relaxed);
        if let Some(thread) = self.thread.take() {
            thread.thread().unpark();
            // The thread catches its own panics.
            let _ = thread.join();
        }
    }
}
