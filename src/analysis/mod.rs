//! The analysis, which a worker runs in playback: rings carry audio and settings in, and control data out.
//!
//! `feed` writes them through an `outbox`, `inbox` reads them, and `engine` runs the pipeline.

mod engine;
mod feed;
mod inbox;
mod outbox;
mod snapshot;
mod worker;

pub use feed::Feed;
pub use inbox::Inbox;
pub use outbox::first_order;
use std::sync::atomic::Ordering::Relaxed;

use ormia_core::{
    PipelineSettings, Placements, SPOTS, SpotInput, SpotSettings,
    control::Controls,
    isolate::{Guides, SourceMixer},
};
pub use snapshot::{Heat, Snapshot};

use crate::shared::Shared;

/// What the host is doing.
#[derive(Debug, Clone, Copy, Default)]
pub struct Situation {
    /// Whether the audio runs too fast for routes that go by the clock.
    pub is_racing: bool,
    pub spot_channels: usize,
}

/// The settings that the analysis needs. They travel with the audio, so that a change lands on its sample.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Config {
    /// Tells audio from before a state was loaded from audio after it.
    loads: u32,
    pub pipeline: PipelineSettings,
    pub is_sent_by_clock: bool,
    pub reorientations: u32,
}

impl Config {
    pub fn read(shared: &Shared, Situation { is_racing, spot_channels }: Situation) -> Self {
        let params = &shared.params;
        let has_clock_route = params.osc.send.value() || (params.write_automation.value() && shared.relay.is_some());
        let rate_hz = shared.sample_rate_hz.load(Relaxed);
        let isolation_ms =
            if shared.is_isolating() { 1000 * SourceMixer::latency_at(rate_hz) as u32 / rate_hz.max(1) } else { 0 };
        Self {
            // First, since a state's settings are loaded before its spots.
            loads: params.learnt.loads(),
            reorientations: shared.reorientations.load(Relaxed),
            pipeline: PipelineSettings {
                analysis: params.settings(),
                spots: std::array::from_fn(|spot| SpotSettings {
                    input: if spot < spot_channels { SpotInput::Detected } else { SpotInput::Absent },
                    mode: params.spots[spot].mode(),
                }),
                // Isolation delays the audio too, and the routes must stay with it.
                lookahead_ms: (params.mapping.lookahead_ms.value() as u32).max(isolation_ms),
                mapping: params.mapping(),
            },
            is_sent_by_clock: has_clock_route && !params.bypass.value() && !is_racing,
        }
    }
}

/// What holds from one sample of the ring on.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Segment {
    pub config: Config,
    /// Counts up at each seek or reset, where the analysis starts again.
    pub epoch: u32,
    /// Where the epoch began on the host's timeline.
    pub timeline_s: Option<f64>,
    /// Whether the spots' ring is written too.
    pub has_spots: bool,
}

/// The control data of one estimate, for the audio thread.
#[derive(Debug, Clone, Copy, Default)]
pub struct Update {
    epoch: u32,
    /// The first sample that it has not heard, counted from activation.
    pub position: u64,
    pub controls: Controls,
    pub placements: Placements,
    pub connected_spots: [bool; SPOTS],
    /// What sounds at its position, with no look-ahead.
    pub guides: Guides,
}

/// For the routes that go by the clock, which the worker sends.
#[derive(Debug, Clone, Copy, Default)]
struct Cue {
    /// Counted from activation.
    position: u64,
    controls: Controls,
}
