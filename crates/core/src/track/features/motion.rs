//! Signs that a candidate's source is moving.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

use super::{log, size_and_sign, soft_sign};
use crate::{
    dsp::simd::in_turn,
    track::{
        Directions, PerCandidate,
        association::{Association, WeightedSum},
        filters::AlphaBetaFilters,
    },
};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct MotionFeatures {
    innovations: [InnovationFeatures; 2],
    /// In all bands, and in the candidate's own.
    rotation_weights: [PerCandidate; 2],
    rotations: [RotationFeatures; 2],
}

/// Along one axis. The votes for a moving source keep to one side of a candidate that lags, where scattered ones
/// only waver.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct InnovationFeatures {
    now: PerCandidate,
    short_mean: PerCandidate,
    long_mean: PerCandidate,
    speed: PerCandidate,
    gap_between_filters: PerCandidate,
    sign_products: [PerCandidate; 7],
}

/// Along one axis. A field that really turns keeps on turning, towards where the votes are.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct RotationFeatures {
    all_bands: PerCandidate,
    own_bands: PerCandidate,
    mean: PerCandidate,
    sign_products: [PerCandidate; 5],
}

#[derive(Default)]
pub struct Motion {
    /// How far the votes have been from each candidate, over a few strong steps and over many.
    innovations: [Directions; 2],
    /// How fast the field in its bands has moved there, over 0.4 s.
    pub rotation: Directions,
}

impl Motion {
    #[inline(always)]
    pub fn update(
        &mut self,
        association: &Association,
        rotations: &[WeightedSum; 2],
        filters: &AlphaBetaFilters,
        features: &mut MotionFeatures,
    ) {
        self.update_innovations(&association.views[1], filters, &mut features.innovations);
        for (feature, rotation) in features.rotation_weights.iter_mut().zip(rotations) {
            *feature = log(rotation.weight + 0.1, 0.6, -1.0);
        }
        self.update_rotation(filters, &mut features.rotations);
    }

    #[inline(always)]
    fn update_innovations(
        &mut self,
        votes: &WeightedSum,
        filters: &AlphaBetaFilters,
        axes: &mut [InnovationFeatures; 2],
    ) {
        for ((features, axis), along) in axes.iter_mut().zip(&filters.axes).zip(&filters.basis) {
            let (now, short, long, speed, gap);
            (features.now, now) = size_and_sign(axis.measured[1], 0.1);
            (features.short_mean, short) = size_and_sign(self.innovations[0].dot(along), 0.05);
            (features.long_mean, long) = size_and_sign(self.innovations[1].dot(along), 0.03);
            (features.speed, speed) = size_and_sign(axis.speeds[0], 0.2);
            (features.gap_between_filters, gap) = size_and_sign(axis.offsets[0] - axis.offsets[1], 0.03);
            features.sign_products =
                doubled([now * short, now * speed, now * gap, short * speed, long * speed, short * gap, speed * gap]);
        }
        let innovation = votes.mean() - filters.directions;
        for (mean, (enough, rate)) in self.innovations.iter_mut().zip([(1.0, 0.6), (6.0, 0.3)]) {
            let rate = votes.weight / (votes.weight + enough) * rate;
            *mean = *mean * (0.99 - rate) + innovation * rate + Directions::splat(Vec3::splat(1e-9));
        }
    }

    #[inline(always)]
    fn update_rotation(&mut self, filters: &AlphaBetaFilters, axes: &mut [RotationFeatures; 2]) {
        self.rotation = self.rotation * 0.975 + Directions::splat(Vec3::splat(1e-9));
        for ((features, axis), along) in in_turn(axes).zip(&filters.axes).zip(&filters.basis) {
            let (all, own, mean);
            (features.all_bands, all) = size_and_sign(axis.rotation[0], 0.15);
            (features.own_bands, own) = size_and_sign(axis.rotation[1], 0.2);
            (features.mean, mean) = size_and_sign(self.rotation.dot(along), 0.15);
            let (speed, votes) = (soft_sign(axis.speeds[0], 0.2), soft_sign(self.innovations[0].dot(along), 0.05));
            features.sign_products = doubled([own * all, own * mean, own * speed, own * votes, mean * speed]);
            self.rotation = self.rotation + *along * (axis.rotation[1] * 0.025);
        }
    }

    pub fn remove(&mut self, lane: usize) {
        self.innovations.iter_mut().chain([&mut self.rotation]).for_each(|mean| mean.set(lane, Vec3::ZERO));
    }
}

#[inline(always)]
fn doubled<const N: usize>(mut values: [PerCandidate; N]) -> [PerCandidate; N] {
    for value in in_turn(&mut values) {
        *value = *value * 2.0;
    }
    values
}
