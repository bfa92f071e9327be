//! Each candidate's motion: a quick and a steady alpha-beta filter, whose gains the follower sets in every step.
//!
//! Sources move around a listener far more than up and down, so each of those axes has its own gains.

use glam::Vec3;

use super::{PerCandidate, Places, heard::View, memory::STEP_S};
use crate::lanes::{Lanes, Vectors};

/// The share of the wide view in what is seen, and how much that is stretched.
pub const WIDENING: usize = 0;
pub const STRETCH: usize = 1;
/// For each filter: how far it moves to what is seen, and how much of that becomes speed.
pub const PULL: usize = 2;
pub const PUSH: usize = 4;
/// The quick filter's share in the result.
pub const QUICKNESS: usize = 6;
/// How far both speeds move to that of the field, and how much each measure of it counts. With none, they brake.
pub const DRAG: usize = 7;
pub const CARRY: usize = 8;
pub const GAINS: usize = 10;
pub type Gains = [PerCandidate; GAINS];

/// Votes count for less the further off they are, so scattered ones understate an offset, by up to this many times.
pub const MOST_STRETCH: f32 = 3.0;
/// Sound that does not turn dilutes the speed of the field.
pub const MOST_CARRY: f32 = 3.0;
/// The most speed that a correction gives, for each radian of it.
pub const MOST_PUSH_HZ: f32 = 15.0;
/// Neither filter strays further from the result, in radians.
const LEASH: f32 = 0.6;
/// How far the ends of the Response setting shift the gains' logits.
const RESPONSE_TILT: f32 = 2.5;

/// One axis of every candidate, in radians from its direction.
#[derive(Clone, Copy, Default)]
pub struct Axis {
    /// The mean of this step's votes, in the near and the wide view.
    pub seen: [PerCandidate; 2],
    /// The speed of the field here, in all bands and in its own.
    pub field: [PerCandidate; 2],
    /// Of the quick and the steady filter.
    pub offsets: [PerCandidate; 2],
    pub speeds: [PerCandidate; 2],
}

impl Axis {
    #[inline(always)]
    pub fn target(&self, gains: &Gains) -> PerCandidate {
        (self.seen[0] + (self.seen[1] - self.seen[0]) * gains[WIDENING]) * (gains[STRETCH] * (MOST_STRETCH - 1.0) + 1.0)
    }

    #[inline(always)]
    pub fn carried(&self, gains: &Gains) -> PerCandidate {
        (self.field[0] * gains[CARRY] + self.field[1] * gains[CARRY + 1]) * MOST_CARRY
    }

    /// The filters once they have taken in what was seen.
    #[inline(always)]
    pub fn corrected(mut self, gains: &Gains) -> Self {
        let target = self.target(gains);
        for filter in 0..2 {
            let correction = (target - self.offsets[filter]) * gains[PULL + filter];
            self.offsets[filter] += correction;
            self.speeds[filter] += correction * gains[PUSH + filter] * MOST_PUSH_HZ;
        }
        self
    }

    /// The filters one step later.
    #[inline(always)]
    pub fn coasted(mut self, gains: &Gains) -> Self {
        for filter in 0..2 {
            self.offsets[filter] += self.speeds[filter] * STEP_S;
            self.speeds[filter] += (self.carried(gains) - self.speeds[filter]) * gains[DRAG];
        }
        self
    }
}

/// The quick and the steady filter's values, in the shares that the follower chose.
#[inline(always)]
pub fn blend([quick, steady]: [PerCandidate; 2], gains: &Gains) -> PerCandidate {
    steady + (quick - steady) * gains[QUICKNESS]
}

/// What is added to the gains' logits. Without votes there is no pull.
#[inline(always)]
pub fn leaning(weight: PerCandidate, response: f32) -> Gains {
    let mut leaning = [Lanes::ZERO; GAINS];
    leaning[PULL..=QUICKNESS].fill(Lanes::splat((1.0 - 2.0 * response) * RESPONSE_TILT));
    for pull in &mut leaning[PULL..PUSH] {
        *pull += (weight + 1e-9).log2() * 0.5;
    }
    leaning
}

#[derive(Clone, Default)]
pub struct Course {
    pub directions: Places,
    /// In radians a second.
    pub velocities: Places,
    /// The unit vectors around the listener and upwards at each direction, as it was when the step began.
    pub frame: [Places; 2],
    pub axes: [Axis; 2],
    /// The filters between steps, as vectors, so that they pass over a pole unharmed.
    offsets: [Places; 2],
    speeds: [Places; 2],
}

impl Course {
    /// Resolves the filters, the votes and the turning of the field along the axes.
    #[inline(always)]
    pub(super) fn look(&mut self, votes: &[View; 2], turns: &[View; 2], up: Vec3) {
        // At a pole any axes will do.
        let around = Vectors::splat(up).cross(&self.directions) + Vectors::splat(up.any_orthonormal_vector() * 1e-5);
        self.frame[0] = around.normalize();
        self.frame[1] = self.directions.cross(&self.frame[0]);
        for (axis, along) in self.axes.iter_mut().zip(&self.frame) {
            for index in 0..2 {
                axis.seen[index] = votes[index].mean().dot(along);
                axis.field[index] = turns[index].mean().cross(&self.directions).dot(along).clamp(-3.0, 3.0);
                axis.offsets[index] = self.offsets[index].dot(along);
                axis.speeds[index] = self.speeds[index].dot(along);
            }
        }
    }

    #[inline(always)]
    pub(super) fn advance(&mut self, gains: &[Gains]) {
        // The constant keeps a still source's speed from turning denormal.
        let nothing = Vectors::splat(Vec3::splat(1e-12));
        (self.velocities, self.offsets, self.speeds) = (nothing, [nothing; 2], [nothing; 2]);
        for ((axis, along), gains) in self.axes.iter().zip(&self.frame).zip(gains) {
            let now = axis.corrected(gains);
            let (shift, next) = (blend(now.offsets, gains), now.coasted(gains));
            self.directions = self.directions + *along * shift;
            self.velocities = self.velocities + *along * blend(now.speeds, gains);
            for filter in 0..2 {
                let offset = (next.offsets[filter] - shift).clamp(-LEASH, LEASH);
                self.offsets[filter] = self.offsets[filter] + *along * offset;
                self.speeds[filter] = self.speeds[filter] + *along * next.speeds[filter];
            }
        }
        self.directions = self.directions.normalize();
    }

    /// Puts a candidate at rest at `direction`.
    pub(super) fn place(&mut self, slot: usize, direction: Vec3) {
        self.directions.set(slot, direction);
        self.offsets.iter_mut().chain(&mut self.speeds).for_each(|vectors| vectors.set(slot, Vec3::ZERO));
    }
}
