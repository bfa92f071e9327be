//! What the audio thread, the worker and the editor share.

use std::{
    ops::Deref,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed},
    },
    time::Instant,
};

use atomic_float::AtomicF64;
use nice_plug::prelude::AtomicF32;
use ormia_core::{isolate::SourceMixer, take::Identity};

use crate::{
    adapter::HostLink,
    analysis::Snapshot,
    directory::{self, LiveSources},
    params::{IsolationChoice, OrmiaParams, samples_in},
    solo::Solo,
    take::{Builder, Jobs},
};

/// The audio thread touches only the atomics.
pub struct Shared {
    link: HostLink,
    pub params: Arc<OrmiaParams>,
    created: Instant,
    pub tempo_bpm: AtomicF32,
    /// The host's playhead, less the plugin's latency.
    pub playhead_s: AtomicF64,
    pub is_playing: AtomicBool,
    /// Whether the audio runs so far ahead of the wall clock that OSC would mean nothing.
    pub is_racing: AtomicBool,
    /// How many samples after its audio an estimate is applied.
    pub control_delay: AtomicUsize,
    /// A bit for each slot whose parameters the host is playing back.
    pub host_driven_slots: AtomicU32,
    /// How often the analysis has had to start again after a fault.
    pub faults: AtomicU32,
    /// How often the user has corrected the orientation, which unlike automation is no turn of the microphone.
    pub reorientations: AtomicU32,
    /// The editor's end of a wait-free channel. The lock only serves to replace it on activation.
    pub snapshots: Mutex<Option<triple_buffer::Output<Snapshot>>>,
    pub live: Arc<LiveSources>,
    pub solo: Solo,
    pub builder: Builder,
    pub jobs: Jobs,
    /// Why OSC could not be sent, from the worker.
    pub osc_failure: Mutex<Option<String>>,
}

impl Deref for Shared {
    type Target = HostLink;

    fn deref(&self) -> &HostLink {
        &self.link
    }
}

impl Shared {
    pub fn new(link: HostLink, params: Arc<OrmiaParams>) -> Self {
        Self {
            link,
            params,
            created: Instant::now(),
            tempo_bpm: AtomicF32::new(120.0),
            playhead_s: AtomicF64::new(0.0),
            is_playing: AtomicBool::new(false),
            is_racing: AtomicBool::new(false),
            control_delay: AtomicUsize::new(0),
            host_driven_slots: AtomicU32::new(0),
            faults: AtomicU32::new(0),
            reorientations: AtomicU32::new(0),
            snapshots: Mutex::default(),
            live: Arc::default(),
            solo: Solo::default(),
            builder: Builder::default(),
            jobs: Jobs::default(),
            osc_failure: Mutex::default(),
        }
    }

    pub fn is_isolating(&self) -> bool {
        self.params.isolation.value() != IsolationChoice::Off
            || (self.solo.is_on() && self.editor_is_open.load(Relaxed))
    }

    /// In samples.
    pub fn latency(&self, is_isolating: bool) -> usize {
        let rate_hz = self.sample_rate_hz.load(Relaxed);
        let lookahead = samples_in(self.params.mapping.lookahead_ms.value() as u32, rate_hz);
        if is_isolating { lookahead.max(SourceMixer::latency_at(rate_hz)) } else { lookahead }
    }

    /// The source that is heard alone.
    pub fn soloed(&self) -> Option<Identity> {
        self.solo.source().filter(|_| self.editor_is_open.load(Relaxed))
    }

    /// The clock that the threads share.
    pub fn now_s(&self) -> f64 {
        self.created.elapsed().as_secs_f64()
    }

    /// After any change to the take: tells the host, and each Ormia Pan.
    pub fn announce_take(&self) {
        self.mark_changed();
        directory::refresh();
    }
}

impl Default for Shared {
    fn default() -> Self {
        Self::new(HostLink::default(), Arc::default())
    }
}

/// A panic elsewhere is survived, so it must not spread through a poisoned lock.
pub fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
