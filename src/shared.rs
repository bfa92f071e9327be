//! What the audio thread, the worker and the editor share.

use std::{
    sync::{
        Arc, Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicBool, AtomicU32, AtomicUsize},
    },
    time::Instant,
};

use nice_plug::prelude::AtomicF32;

use crate::{adapter::EditRelay, analysis::Snapshot, params::OrmiaParams, routes::Recorder};

/// The audio thread touches only the atomics.
pub struct Shared {
    pub params: Arc<OrmiaParams>,
    /// Only under VST3.
    pub relay: Option<Arc<EditRelay>>,
    /// Tells the host that the project has changed in a way that it could not see. Any thread but the audio thread
    /// may call it.
    pub mark_changed: OnceLock<Box<dyn Fn() + Send + Sync>>,
    pub host_is_ardour: AtomicBool,
    /// Ardour covers a wide track with replicas of a narrow plugin. They hear higher orders, and must stay silent.
    pub is_replica: AtomicBool,
    pub replicas: AtomicUsize,
    created: Instant,
    /// The bus width, or 0 while the plugin is not active.
    pub channels: AtomicUsize,
    pub sample_rate_hz: AtomicU32,
    pub tempo_bpm: AtomicF32,
    /// Whether the audio runs so far ahead of the wall clock that OSC would mean nothing.
    pub is_racing: AtomicBool,
    /// How many samples after its audio an estimate is applied.
    pub control_delay: AtomicUsize,
    /// A bit for each slot whose parameters the host is playing back.
    pub host_driven_slots: AtomicU32,
    /// How often the analysis has had to start again after a fault.
    pub faults: AtomicU32,
    /// Snapshots are made only while this is set.
    pub editor_is_open: AtomicBool,
    /// The editor's end of a wait-free channel. The lock only serves to replace it on activation.
    pub snapshots: Mutex<Option<triple_buffer::Output<Snapshot>>>,
    pub recorder: Recorder,
    /// Why OSC could not be sent, from the worker.
    pub osc_failure: Mutex<Option<String>>,
}

impl Shared {
    pub fn new(params: Arc<OrmiaParams>, relay: Option<Arc<EditRelay>>) -> Self {
        Self {
            params,
            relay,
            mark_changed: OnceLock::new(),
            host_is_ardour: AtomicBool::new(false),
            is_replica: AtomicBool::new(false),
            replicas: AtomicUsize::new(0),
            created: Instant::now(),
            control_delay: AtomicUsize::new(0),
            channels: AtomicUsize::new(0),
            sample_rate_hz: AtomicU32::new(0),
            tempo_bpm: AtomicF32::new(120.0),
            is_racing: AtomicBool::new(false),
            host_driven_slots: AtomicU32::new(0),
            faults: AtomicU32::new(0),
            editor_is_open: AtomicBool::new(false),
            snapshots: Mutex::default(),
            recorder: Recorder::default(),
            osc_failure: Mutex::default(),
        }
    }

    /// The clock that the threads share.
    pub fn now_s(&self) -> f64 {
        self.created.elapsed().as_secs_f64()
    }

    /// Under VST3 the framework would lock to pass this on, so the relay does it.
    pub fn announce_latency(&self, samples: usize, through_framework: impl FnOnce(u32)) {
        match &self.relay {
            Some(relay) => relay.set_latency(samples as u32),
            None => through_framework(samples as u32),
        }
    }

    pub fn mark_changed(&self) {
        self.mark_changed.get().inspect(|mark| mark());
    }
}

impl Default for Shared {
    fn default() -> Self {
        Self::new(Arc::default(), None)
    }
}

/// A panic elsewhere is survived, so it must not spread through a poisoned lock.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
