//! The resultant of weighted directions, forgotten exponentially.

use super::simd::{Lanes, Vectors};
use crate::STEP_S;

#[derive(Clone, Copy, Default)]
pub struct LeakyResultant<const N: usize> {
    pub weight: Lanes<N>,
    sum: Vectors<N>,
    /// The sum of each step's squared weight.
    squares: Lanes<N>,
}

/// What the votes in a [`LeakyResultant`] come to.
#[derive(Clone, Copy, Default)]
pub struct Fit<const N: usize> {
    pub direction: Vectors<N>,
    /// 0 where all votes agree.
    pub scatter: Lanes<N>,
    /// How many steps, in effect, the weight is spread over.
    pub steps: Lanes<N>,
}

impl<const N: usize> LeakyResultant<N> {
    /// Ages the votes by `steps`, and adds new ones. Returns the share of the old ones that is kept.
    #[inline(always)]
    pub fn advance(&mut self, span_s: f32, steps: Lanes<N>, weight: Lanes<N>, sum: &Vectors<N>) -> Lanes<N> {
        let keep = 1.0 - steps * (STEP_S / span_s);
        self.weight = self.weight * keep + weight;
        self.sum = self.sum * keep + *sum;
        self.squares = self.squares * (keep * keep) + weight * weight;
        keep
    }

    #[inline(always)]
    pub fn fit(&self) -> Fit<N> {
        let mean = self.sum * (1.0 / self.weight);
        let length = mean.length();
        Fit { direction: mean * (1.0 / length), scatter: 1.0 - length, steps: self.weight * self.weight / self.squares }
    }

    /// Every sum, for clearing and merging lanes.
    pub fn sums(&mut self) -> [&mut Lanes<N>; 5] {
        [&mut self.weight, &mut self.squares, &mut self.sum.x, &mut self.sum.y, &mut self.sum.z]
    }
}
