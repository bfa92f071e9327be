//! Fading sums of each candidate's votes, from which a position and a velocity follow by least squares.

use super::{CANDIDATES, PerCandidate};
use crate::{ESTIMATES_PER_SECOND, lanes::Vectors};

pub const STEP_S: f32 = 1.0 / ESTIMATES_PER_SECOND as f32;
/// Motion is continued through a pause for this long at most.
const COAST_S: f32 = 0.6;

#[derive(Clone, Copy, Default)]
pub struct Memory {
    /// Sums of the weights, times 1, the age of each vote, and its square.
    pub weight: PerCandidate,
    aged: PerCandidate,
    aged_twice: PerCandidate,
    /// Sums of the weighted votes, times 1 and their age.
    sum: Vectors<CANDIDATES>,
    aged_sum: Vectors<CANDIDATES>,
    /// The sum of the lengths of each step's sum.
    lengths: PerCandidate,
    /// The sum of each step's squared weight.
    squares: PerCandidate,
}

/// The best still position, and the best steady motion, for the votes in a [`Memory`].
#[derive(Clone, Copy, Default)]
pub struct Fit {
    pub still: Vectors<CANDIDATES>,
    pub moving: Vectors<CANDIDATES>,
    /// The mean of the steps' directions, which is shorter than 1 if they differ.
    pub centroid: Vectors<CANDIDATES>,
    /// In radians a second.
    pub velocity: Vectors<CANDIDATES>,
    /// 0 where all votes agree.
    pub scatter: PerCandidate,
    pub mean_age_s: PerCandidate,
    /// How many steps, in effect, the weight is spread over.
    pub steps: PerCandidate,
}

impl Memory {
    /// Ages the votes by `steps`, and adds new ones. Returns the share of the old ones that is kept.
    #[inline(always)]
    pub fn advance(
        &mut self,
        span_s: f32,
        steps: PerCandidate,
        weight: PerCandidate,
        sum: &Vectors<CANDIDATES>,
    ) -> PerCandidate {
        let step_s = steps * STEP_S;
        let keep = 1.0 - step_s * span_s.recip();
        self.aged_twice = (self.aged_twice + self.aged * step_s * 2.0 + self.weight * (step_s * step_s)) * keep;
        self.aged = (self.aged + self.weight * step_s) * keep;
        self.aged_sum = (self.aged_sum + self.sum * step_s) * keep;
        self.weight = self.weight * keep + weight;
        self.sum = self.sum * keep + *sum;
        self.lengths = self.lengths * keep + sum.length();
        self.squares = self.squares * (keep * keep) + weight * weight;
        keep
    }

    #[inline(always)]
    pub fn fit(&self, span_s: f32) -> Fit {
        let per_weight = 1.0 / self.weight;
        let (mean, mean_age_s) = (self.sum * per_weight, self.aged * per_weight);
        // Votes from a single moment say nothing about speed, so the fit leans towards standing still.
        let spread = (self.aged_twice * per_weight - mean_age_s * mean_age_s).max(0.0) + 0.03 * span_s * span_s;
        let velocity = (mean * mean_age_s - self.aged_sum * per_weight) * (1.0 / spread);
        let length = mean.length();
        Fit {
            still: mean * (1.0 / length),
            moving: (mean + velocity * mean_age_s.min(COAST_S)).normalize(),
            centroid: self.sum * (1.0 / self.lengths),
            velocity,
            scatter: 1.0 - length,
            mean_age_s,
            steps: self.weight * self.weight / self.squares,
        }
    }

    /// Every sum, for clearing and merging candidates.
    pub fn sums(&mut self) -> [&mut PerCandidate; 11] {
        let Self { weight, aged, aged_twice, sum, aged_sum, lengths, squares } = self;
        let [Vectors { x, y, z }, Vectors { x: aged_x, y: aged_y, z: aged_z }] = [sum, aged_sum];
        [weight, aged, aged_twice, lengths, squares, x, y, z, aged_x, aged_y, aged_z]
    }
}
