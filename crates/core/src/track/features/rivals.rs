//! Whether the votes draw a candidate towards another source, and whether it is heading there anyway.

use bytemuck::{Pod, Zeroable};

use super::{log, size_and_sign, soft_sign};
use crate::{
    dsp::simd::{Lanes, in_turn},
    track::{
        CANDIDATES, Directions, PerCandidate,
        association::{WIDE_REACH, bell},
        filters::AlphaBetaFilters,
    },
};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct RivalFeatures {
    nearness: PerCandidate,
    axes: [RivalAxis; 2],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct RivalAxis {
    offset: PerCandidate,
    votes_towards: PerCandidate,
    speed_towards: PerCandidate,
}

#[inline(always)]
pub fn describe(filters: &AlphaBetaFilters, confidence: &PerCandidate, features: &mut RivalFeatures) {
    let (mut nearness, mut towards) = (PerCandidate::ZERO, Directions::default());
    for lane in in_turn(0..CANDIDATES) {
        let (rival, is_other) = (filters.directions.get(lane), Lanes::from_fn(|other| f32::from(other != lane)));
        let weight = bell(filters.directions.along(rival), WIDE_REACH) * is_other * confidence[lane];
        (nearness, towards) = (nearness + weight, towards + Directions::splat(rival) * weight);
    }
    features.nearness = log(nearness + 0.01, 0.5, 1.8);
    for ((features, axis), along) in features.axes.iter_mut().zip(&filters.axes).zip(&filters.basis) {
        let (offset, side) = size_and_sign(towards.dot(along), 0.05);
        *features = RivalAxis {
            offset,
            votes_towards: side * 2.0 * soft_sign(axis.measured[1], 0.1),
            speed_towards: side * 2.0 * soft_sign(axis.speeds[0], 0.2),
        };
    }
}
