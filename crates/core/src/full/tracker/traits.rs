//! What the follower is told of each candidate. No trait changes when the scene is turned or mirrored.
//!
//! Those that need the past come from `history`.

use super::{
    CANDIDATES, PerCandidate, Places, bell,
    course::Course,
    heard::{Heard, WIDE_REACH},
};
use crate::lanes::{Lanes, in_turn};

pub const TRAITS: usize = 91;

/// Whether the votes draw a candidate towards another source, and whether it is heading there anyway.
#[inline(always)]
pub fn describe_rivals(course: &Course, confidence: &PerCandidate, traits: &mut Writer) {
    let (mut nearness, mut towards) = (PerCandidate::ZERO, Places::default());
    for slot in in_turn(0..CANDIDATES) {
        let (rival, is_other) = (course.directions.get(slot), Lanes::from_fn(|lane| f32::from(lane != slot)));
        let weight = bell(course.directions.along(rival), WIDE_REACH) * is_other * confidence[slot];
        (nearness, towards) = (nearness + weight, towards + Places::splat(rival) * weight);
    }
    traits.log(nearness + 0.01, 0.5, 1.8);
    for (axis, along) in course.axes.iter().zip(&course.frame) {
        let side = traits.size(towards.dot(along), 0.05) * 2.0;
        traits.plain(side * soft_sign(axis.seen[1], 0.1));
        traits.plain(side * soft_sign(axis.speeds[0], 0.2));
    }
}

#[inline(always)]
pub fn soft_sign(value: PerCandidate, usual: f32) -> PerCandidate {
    value / (value.map(f32::abs) + usual)
}

/// This step's votes alone.
#[inline(always)]
pub fn describe_votes(heard: &Heard, traits: &mut Writer) {
    let [near, wide] = &heard.views;
    let disagreement = near.mean() - wide.mean();
    traits.log(wide.weight + 1e-4, 0.25, 1.0);
    traits.log((wide.weight + 1e-6) / (heard.total_weight + 1e-6) + 1e-2, 0.5, 1.2);
    traits.log((1.0 - wide.mean().length()).max(0.0) + 1e-4, 0.4, 2.5);
    traits.log(disagreement.dot(&disagreement) + 1e-5, 0.3, 2.4);
    traits.plain(heard.voted_band / (near.weight + 1e-9) * 0.05 - 1.4);
}

/// Lists traits, each brought to a range of about ±2.
pub struct Writer<'a> {
    pub traits: &'a mut [PerCandidate],
    pub written: usize,
}

impl Writer<'_> {
    #[inline(always)]
    pub fn plain(&mut self, value: PerCandidate) {
        self.traits[self.written] = value;
        self.written += 1;
    }

    #[inline(always)]
    pub fn log(&mut self, value: PerCandidate, scale: f32, offset: f32) {
        self.plain(value.log2() * scale + offset);
    }

    /// Lists the size of `value`, and returns its sign, softened below `usual`.
    #[inline(always)]
    pub fn size(&mut self, value: PerCandidate, usual: f32) -> PerCandidate {
        self.log(value.map(f32::abs) * usual.recip() + 0.05, 0.5, 0.3);
        soft_sign(value, usual)
    }
}
