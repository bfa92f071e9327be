//! What the audio thread, the worker and the editor share.

use std::sync::{
    Arc, Mutex, MutexGuard, PoisonError,
    atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicUsize},
};

use nice_plug::prelude::AtomicF32;

use crate::{adapter::EditRelay, analysis::Snapshot, params::OrmiaParams, routes::Recorder};

/// The audio thread touches only the atomics, unless it is rendering offline.
pub struct Shared {
    pub params: Arc<OrmiaParams>,
    /// Only under VST3.
    pub relay: Option<Arc<EditRelay>>,
    /// The bus width, or 0 while the plugin is not active.
    pub channels: AtomicUsize,
    pub sample_rate_hz: AtomicU32,
    pub tempo_bpm: AtomicF32,
    /// Whether the audio runs so far ahead of the wall clock that OSC would mean nothing.
    pub is_racing: AtomicBool,
    /// A bit for each slot whose parameters the host is playing back.
    pub host_driven_slots: AtomicU8,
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
    pub fn new(relay: Option<Arc<EditRelay>>) -> Self {
        Self {
            params: Arc::default(),
            relay,
            channels: AtomicUsize::new(0),
            sample_rate_hz: AtomicU32::new(0),
            tempo_bpm: AtomicF32::new(120.0),
            is_racing: AtomicBool::new(false),
            host_driven_slots: AtomicU8::new(0),
            faults: AtomicU32::new(0),
            editor_is_open: AtomicBool::new(false),
            snapshots: Mutex::default(),
            recorder: Recorder::default(),
            osc_failure: Mutex::default(),
        }
    }
}

/// A panic elsewhere is survived, so it must not spread through a poisoned lock.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
