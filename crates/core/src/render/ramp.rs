//! Gains that glide to their targets.

use std::ops::Range;

/// Gains are worked out this often, on a grid of their own, and ramp in between.
pub const CHUNK: usize = 64;
/// The time constant of every gain and direction.
const GLIDE_S: f32 = 0.015;

pub type Chunk = [f32; CHUNK];

/// How values move to their targets in one chunk.
#[derive(Clone, Copy)]
pub struct Glide {
    pub is_instant: bool,
    /// The share of the way that they go.
    pub share: f32,
}

impl Glide {
    pub fn new(sample_rate_hz: u32, is_instant: bool) -> Self {
        Self { is_instant, share: if is_instant { 1.0 } else { CHUNK as f32 / (GLIDE_S * sample_rate_hz as f32) } }
    }
}

/// A gain at the start and at the end of the chunk.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Ramp(pub [f32; 2]);

impl Ramp {
    /// Moves on to the next chunk.
    pub fn approach(&mut self, target: f32, glide: Glide) {
        let from = self.0[1];
        let to = if (target - from).abs() < 1e-4 { target } else { from + (target - from) * glide.share };
        self.0 = [if glide.is_instant { target } else { from }, to];
    }

    pub fn zip(self, other: Self, function: impl Fn(f32, f32) -> f32) -> Self {
        Self([0, 1].map(|end| function(self.0[end], other.0[end])))
    }

    /// The gain at each of these samples of the chunk.
    #[inline(always)]
    pub fn gains(self, samples: Range<usize>) -> impl Iterator<Item = f32> {
        let [from, to] = self.0;
        samples.map(move |n| from + (to - from) * (n as i32 + 1) as f32 / CHUNK as f32)
    }
}
