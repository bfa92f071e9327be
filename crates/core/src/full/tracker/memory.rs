//! Fading sums of each candidate's votes.

use super::{PerCandidate, Places};
use crate::ESTIMATES_PER_SECOND;

pub const STEP_S: f32 = 1.0 / ESTIMATES_PER_SECOND as f32;

#[derive(Clone, Copy, Default)]
pub struct Memory {
    pub weight: PerCandidate,
    sum: Places,
    /// The sum of each step's squared weight.
    squares: PerCandidate,
}

/// What the votes in a [`Memory`] come to.
#[derive(Clone, Copy, Default)]
pub struct Fit {
    pub direction: Places,
    /// 0 where all votes agree.
    pub scatter: PerCandidate,
    /// How many steps, in effect, the weight is spread over.
    pub steps: PerCandidate,
}

impl Memory {
    /// Ages the votes by `steps`, and adds new ones. Returns the share of the old ones that is kept.
    #[inline(always)]
    pub fn advance(&mut self, span_s: f32, steps: PerCandidate, weight: PerCandidate, sum: &Places) -> PerCandidate {
        let keep = 1.0 - steps * (STEP_S / span_s);
        self.weight = self.weight * keep + weight;
        self.sum = self.sum * keep + *sum;
        self.squares = self.squares * (keep * keep) + weight * weight;
        keep
    }

    #[inline(always)]
    pub fn fit(&self) -> Fit {
        let mean = self.sum * (1.0 / self.weight);
        let length = mean.length();
        Fit { direction: mean * (1.0 / length), scatter: 1.0 - length, steps: self.weight * self.weight / self.squares }
    }

    /// Every sum, for clearing and merging candidates.
    pub fn sums(&mut self) -> [&mut PerCandidate; 5] {
        [&mut self.weight, &mut self.squares, &mut self.sum.x, &mut self.sum.y, &mut self.sum.z]
    }
}
