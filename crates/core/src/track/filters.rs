//! Each candidate's motion: a fast and a steady α-β filter, whose gains the network sets in every step.
//!
//! Sources move around a listener far more than up and down, so each of those axes has its own gains.

use glam::Vec3;

use super::{Directions, PerCandidate, association::WeightedSum};
use crate::{
    STEP_S,
    dsp::simd::{Lanes, Vectors},
};

/// The share of the wide view in the measurement, and the gain on that.
pub const WIDE_MIX: usize = 0;
pub const MEASUREMENT_GAIN: usize = 1;
/// For each filter: how far it moves to the measurement, and how much of that becomes speed.
pub const ALPHA: usize = 2;
pub const BETA: usize = 4;
/// The fast filter's share in the result.
pub const FAST_MIX: usize = 6;
/// How far both speeds move to that of the field, and how much each measure of it counts. With none, they brake.
pub const DAMPING: usize = 7;
pub const ROTATION_GAIN: usize = 8;
pub const GAINS: usize = 10;
pub type Gains = [PerCandidate; GAINS];

/// Votes count for less the further off they are, so scattered ones understate an offset, by up to this many times.
pub const MAX_MEASUREMENT_GAIN: f32 = 3.0;
/// Sound that does not turn dilutes the speed of the field.
pub const MAX_ROTATION_GAIN: f32 = 3.0;
/// The most speed that a correction gives, for each radian of it.
pub const MAX_BETA_HZ: f32 = 15.0;
/// Neither filter strays further from the result, in radians.
const MAX_OFFSET: f32 = 0.6;
/// How far the ends of the Response setting shift the gains' logits.
const RESPONSE_TILT: f32 = 2.5;

/// One axis of every candidate, in radians from its direction.
#[derive(Clone, Copy, Default)]
pub struct Axis {
    /// The mean of this step's votes, in the near and the wide view.
    pub measured: [PerCandidate; 2],
    /// The speed of the field here, in all bands and in its own.
    pub rotation: [PerCandidate; 2],
    /// Of the fast and the steady filter.
    pub offsets: [PerCandidate; 2],
    pub speeds: [PerCandidate; 2],
}

impl Axis {
    #[inline(always)]
    pub fn target(&self, gains: &Gains) -> PerCandidate {
        (self.measured[0] + (self.measured[1] - self.measured[0]) * gains[WIDE_MIX])
            * (gains[MEASUREMENT_GAIN] * (MAX_MEASUREMENT_GAIN - 1.0) + 1.0)
    }

    #[inline(always)]
    pub fn rotation_speed(&self, gains: &Gains) -> PerCandidate {
        (self.rotation[0] * gains[ROTATION_GAIN] + self.rotation[1] * gains[ROTATION_GAIN + 1]) * MAX_ROTATION_GAIN
    }

    /// The filters once they have taken in the measurement.
    #[inline(always)]
    pub fn corrected(mut self, gains: &Gains) -> Self {
        let target = self.target(gains);
        for filter in 0..2 {
            let correction = (target - self.offsets[filter]) * gains[ALPHA + filter];
            self.offsets[filter] += correction;
            self.speeds[filter] += correction * gains[BETA + filter] * MAX_BETA_HZ;
        }
        self
    }

    /// The filters one step later.
    #[inline(always)]
    pub fn predicted(mut self, gains: &Gains) -> Self {
        for filter in 0..2 {
            self.offsets[filter] += self.speeds[filter] * STEP_S;
            self.speeds[filter] += (self.rotation_speed(gains) - self.speeds[filter]) * gains[DAMPING];
        }
        self
    }
}

/// The fast and the steady filter's values, in the shares that the network chose.
#[inline(always)]
pub fn blend([fast, steady]: [PerCandidate; 2], gains: &Gains) -> PerCandidate {
    steady + (fast - steady) * gains[FAST_MIX]
}

/// What is added to the gains' logits. Without votes α is 0.
#[inline(always)]
pub fn logit_bias(weight: PerCandidate, response: f32) -> Gains {
    let mut logit_bias = [Lanes::ZERO; GAINS];
    logit_bias[ALPHA..=FAST_MIX].fill(Lanes::splat((1.0 - 2.0 * response) * RESPONSE_TILT));
    for alpha in &mut logit_bias[ALPHA..BETA] {
        *alpha += (weight + 1e-9).log2() * 0.5;
    }
    logit_bias
}

#[derive(Clone, Default)]
pub struct AlphaBetaFilters {
    pub directions: Directions,
    /// In radians a second.
    pub velocities: Directions,
    /// The unit vectors around the listener and upwards at each direction, as it was when the step began.
    pub basis: [Directions; 2],
    pub axes: [Axis; 2],
    /// The filters between steps, as vectors, so that they pass over a pole unharmed.
    offsets: [Directions; 2],
    speeds: [Directions; 2],
}

impl AlphaBetaFilters {
    /// Resolves the filters, the votes and the rotation of the field along the axes.
    #[inline(always)]
    pub(super) fn resolve(&mut self, votes: &[WeightedSum; 2], rotations: &[WeightedSum; 2], up: Vec3) {
        // At a pole any axes will do.
        let around = Vectors::splat(up).cross(&self.directions) + Vectors::splat(up.any_orthonormal_vector() * 1e-5);
        self.basis[0] = around.normalize();
        self.basis[1] = self.directions.cross(&self.basis[0]);
        for (axis, along) in self.axes.iter_mut().zip(&self.basis) {
            for index in 0..2 {
                axis.measured[index] = votes[index].mean().dot(along);
                axis.rotation[index] = rotations[index].mean().cross(&self.directions).dot(along).clamp(-3.0, 3.0);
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
        for ((axis, along), gains) in self.axes.iter().zip(&self.basis).zip(gains) {
            let now = axis.corrected(gains);
            let (shift, next) = (blend(now.offsets, gains), now.predicted(gains));
            self.directions = self.directions + *along * shift;
            self.velocities = self.velocities + *along * blend(now.speeds, gains);
            for filter in 0..2 {
                let offset = (next.offsets[filter] - shift).clamp(-MAX_OFFSET, MAX_OFFSET);
                self.offsets[filter] = self.offsets[filter] + *along * offset;
                self.speeds[filter] = self.speeds[filter] + *along * next.speeds[filter];
            }
        }
        self.directions = self.directions.normalize();
    }

    /// Puts a candidate at rest at `direction`.
    pub(super) fn place(&mut self, lane: usize, direction: Vec3) {
        self.directions.set(lane, direction);
        self.offsets.iter_mut().chain(&mut self.speeds).for_each(|vectors| vectors.set(lane, Vec3::ZERO));
    }
}
