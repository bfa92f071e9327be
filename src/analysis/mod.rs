//! The analysis, off the audio thread: rings carry audio and settings in, and control data out.

mod engine;
mod feed;
mod snapshot;
mod worker;

pub use feed::Feed;
use ormia_core::{
    Placement, SPOTS, Settings,
    control::{Controls, Mapping},
};
pub use snapshot::{Heat, Snapshot};

use crate::params::{OrmiaParams, SpotMode};

/// The settings that the analysis needs. They travel with the audio, so that a change lands on its sample.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Config {
    pub settings: Settings,
    pub mapping: Mapping,
    lookahead_ms: u32,
    frozen: [bool; SPOTS],
    manual: [Option<Placement>; SPOTS],
    sends_osc: bool,
    is_bypassed: bool,
    is_playing: bool,
    is_ahead: bool,
}

impl Config {
    /// `is_ahead` tells that the audio is running ahead of the wall clock.
    pub fn read(params: &OrmiaParams, is_playing: bool, is_ahead: bool) -> Self {
        Self {
            settings: params.settings(),
            mapping: params.mapping(),
            lookahead_ms: params.mapping.lookahead_ms.value() as u32,
            frozen: params.spots.each_ref().map(|spot| spot.mode.value() == SpotMode::Freeze),
            manual: params.spots.each_ref().map(|spot| spot.manual()),
            sends_osc: params.osc.send.value(),
            is_bypassed: params.bypass.value(),
            is_playing,
            is_ahead,
        }
    }
}

/// What holds from one sample of the ring on.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
struct Stretch {
    config: Config,
    /// Counts up at each seek or reset, where the analysis starts again.
    epoch: u32,
    /// Where the epoch began on the host's timeline.
    timeline_s: Option<f64>,
    /// Whether the spots' ring is written too.
    has_spots: bool,
}

/// The control data of one estimate.
#[derive(Debug, Clone, Copy)]
pub struct Update {
    epoch: u32,
    /// The first sample that it has not heard, counted from activation.
    pub position: u64,
    pub controls: Controls,
    pub placements: [Option<Placement>; SPOTS],
}
