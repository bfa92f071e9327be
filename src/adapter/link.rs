//! What the adapter asks of a plugin, and what it tells it of the host.

use std::{
    ops::Deref,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicU32, AtomicUsize},
    },
};

use nice_plug::prelude::*;

use super::EditRelay;
use crate::params::Saved;

pub trait Hosted: ClapPlugin + Vst3Plugin {
    type Params: Saved;
    /// What its threads share. `Default` gets it from [`super::take_new_instance`].
    type Shared: Deref<Target = HostLink> + Send + Sync + 'static;
    const HAS_SIDE_CHAIN: bool;

    fn share(link: HostLink, params: Arc<Self::Params>) -> Arc<Self::Shared>;

    /// In samples.
    fn latency(_: &Self::Shared) -> usize {
        0
    }

    /// CLAP's port configurations. Hosts save a place in this list, so it only grows at its end.
    fn widths() -> Vec<Widths>;
}

/// The channels of the main input, the output and the side chain.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Widths {
    pub input: u32,
    pub output: u32,
    pub spots: u32,
}

/// Either plugin's shared part.
pub type AnyShared = Arc<dyn Deref<Target = HostLink> + Send + Sync>;

#[derive(Default)]
pub struct HostLink {
    /// Only under VST3.
    pub relay: Option<Arc<EditRelay>>,
    pub(super) on_change: OnceLock<Box<dyn Fn() + Send + Sync>>,
    pub host_is_ardour: AtomicBool,
    /// Ardour covers a wide track with replicas of a narrow plugin. They hear higher orders, and must stay silent.
    pub is_replica: AtomicBool,
    pub replicas: AtomicUsize,
    /// The output's width, or 0 while the plugin is not active.
    pub channels: AtomicUsize,
    pub sample_rate_hz: AtomicU32,
    pub editor_is_open: AtomicBool,
}

impl HostLink {
    /// Tells the host that the project has changed in a way that it could not see. Any thread but the audio thread
    /// may call it.
    pub fn mark_changed(&self) {
        self.on_change.get().inspect(|mark| mark());
    }

    /// Under VST3 the framework would lock to pass this on, so the relay does it.
    pub fn announce_latency(&self, samples: usize, through_framework: impl FnOnce(u32)) {
        match &self.relay {
            Some(relay) => relay.set_latency(samples as u32),
            None => through_framework(samples as u32),
        }
    }
}
