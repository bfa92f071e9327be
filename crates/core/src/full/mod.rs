//! The `full` model. In the order that sound passes through it:
//!
//! 1. `transform`: a short spectrum of each channel every 5 ms.
//! 2. `spectrum`: the cross-spectra of W with X, Y and Z, in 64 bands. `pulses`: the same in steps of 0.5 ms.
//! 3. `features`: what each band looks like, whatever its direction and level.
//! 4. `judge`: an MLP that turns each band into a weighted vote on the sphere. `wind` mutes some.
//!    `turning` adds how fast the whole field turns.
//! 5. `tracker`: gathers the votes into sources, with a second network for their motion and confidence.

pub mod features;
pub mod judge;
mod listener;
mod pulses;
pub mod spectrum;
pub mod tracker;
pub mod transform;
mod turning;
mod wind;

pub use judge::{Judge, Votes};
pub use listener::Listener;
pub use tracker::{Follower, Tracker};

use crate::{ESTIMATES_PER_SECOND, Weights, dense::Dense};

pub const FRAMES_PER_STEP: u64 = 2;
pub const FRAMES_PER_SECOND: u64 = FRAMES_PER_STEP * ESTIMATES_PER_SECOND as u64;
pub const BANDS: usize = 64;

#[derive(Debug, Clone, PartialEq, Default)]
pub struct FullModel {
    pub judge: Judge,
    pub follower: Follower,
}

impl Weights for FullModel {
    const NAME: &'static str = "full";

    fn arrays(&mut self) -> Vec<&mut Vec<f32>> {
        self.judge.layers.iter_mut().chain(&mut self.follower.layers).flat_map(Dense::arrays).collect()
    }
}
