//! Long work, each on a thread of its own, with progress and a way to cancel it.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread::{self, JoinHandle},
};

use anyhow::{Result, anyhow, ensure};
use nice_plug::prelude::AtomicF32;

use crate::shared::{Shared, lock};

pub struct Progress {
    pub title: &'static str,
    /// From 0 to 1, or NaN while that is not known.
    pub share: AtomicF32,
    is_cancelled: AtomicBool,
}

impl Progress {
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Relaxed)
    }

    pub fn check(&self) -> Result<()> {
        ensure!(!self.is_cancelled(), "it was cancelled");
        Ok(())
    }
}

#[derive(Default)]
pub struct Jobs {
    running: Mutex<Vec<(Arc<Progress>, JoinHandle<()>)>>,
    /// What the last one had to say, or why it failed.
    pub outcome: Mutex<Option<Result<String, String>>>,
}

impl Jobs {
    pub fn start(
        shared: &Arc<Shared>,
        title: &'static str,
        work: impl FnOnce(&Shared, &Progress) -> Result<Option<String>> + Send + 'static,
    ) {
        let progress = Arc::new(Progress { title, share: f32::NAN.into(), is_cancelled: false.into() });
        let (own_shared, own_progress) = (shared.clone(), progress.clone());
        let run = move || {
            let outcome = catch_unwind(AssertUnwindSafe(|| work(&own_shared, &own_progress)))
                .unwrap_or_else(|_| Err(anyhow!("it hit a fault")));
            let outcome = outcome.map_err(|error| format!("{title} failed: {error:#}.")).transpose();
            *lock(&own_shared.jobs.outcome) = outcome.filter(|outcome| outcome.is_ok() || !own_progress.is_cancelled());
        };
        *lock(&shared.jobs.outcome) = None;
        match thread::Builder::new().name("ormia-job".into()).spawn(run) {
            Ok(thread) => shared.jobs.unfinished().push((progress, thread)),
            Err(error) => *lock(&shared.jobs.outcome) = Some(Err(format!("{title} failed: {error}."))),
        }
    }

    fn unfinished(&self) -> std::sync::MutexGuard<'_, Vec<(Arc<Progress>, JoinHandle<()>)>> {
        let mut running = lock(&self.running);
        running.extract_if(.., |(_, thread)| thread.is_finished()).for_each(|(_, thread)| _ = thread.join());
        running
    }

    /// The oldest that still runs.
    pub fn current(&self) -> Option<Arc<Progress>> {
        self.unfinished().first().map(|(progress, _)| progress.clone())
    }

    /// Cancels them all, and waits for them.
    pub fn shut_down(&self) {
        let running = std::mem::take(&mut *lock(&self.running));
        running.iter().for_each(|(progress, _)| progress.cancel());
        running.into_iter().for_each(|(_, thread)| _ = thread.join());
    }
}
