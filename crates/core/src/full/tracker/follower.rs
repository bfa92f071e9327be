//! The MLP that places each candidate, by blending fits over short and long memories, and rates it.
//!
//! Sources move around a listener far more than up and down, so height gets a blend of its own.

use glam::Vec3;

pub use super::traits::TRAITS;
use super::{CANDIDATES, PerCandidate};
use crate::{
    dense::Dense,
    lanes::{Lanes, Vectors},
};

/// Still and moving fits in turn, from the shortest memory to the longest, which has only a still one.
pub const FITS: usize = 7;
/// The fits to the votes as they were counted, then to the same votes with their offsets stretched.
pub const PLACES: usize = 2 * FITS;
pub const HIDDEN: [usize; 2] = [64, 32];
/// The outputs are a preference for each place, one for each height, and then the confidence.
pub const CONFIDENCE: usize = 2 * PLACES;
pub const OUTPUTS: usize = CONFIDENCE + 1;
/// How far the ends of the Response setting shift the preference from one memory to the next, in octaves.
const RESPONSE_TILT: f32 = 8.0;

/// What the follower is shown of `N` candidates.
#[derive(Clone)]
pub struct Brief<const N: usize = CANDIDATES> {
    pub traits: [Lanes<N>; TRAITS],
    pub places: [Vectors<N>; PLACES],
    /// The sine of each place's elevation.
    pub heights: [Lanes<N>; PLACES],
    /// How far a direction moves for a unit of height.
    pub lift: Vectors<N>,
    pub up: Vec3,
    /// Of each moving fit.
    pub velocities: [[Vectors<N>; FITS / 2]; 2],
}

/// Every unit's value.
pub struct Verdict<const N: usize> {
    pub first: [Lanes<N>; HIDDEN[0]],
    pub second: [Lanes<N>; HIDDEN[1]],
    pub outputs: [Lanes<N>; OUTPUTS],
}

#[derive(Debug, Clone, PartialEq)]
pub struct Follower {
    pub layers: [Dense; 3],
}

impl Follower {
    #[inline(always)]
    pub fn run<const N: usize>(&self, brief: &Brief<N>) -> Verdict<N> {
        let mut verdict = Verdict { first: [Lanes::ZERO; _], second: [Lanes::ZERO; _], outputs: [Lanes::ZERO; _] };
        self.layers[0].relu(&brief.traits, &mut verdict.first);
        self.layers[1].relu(&verdict.first, &mut verdict.second);
        self.layers[2].linear(&verdict.second, &mut verdict.outputs);
        verdict
    }

    /// Each candidate's direction, velocity and confidence.
    #[inline(always)]
    pub(super) fn follow(
        &self,
        brief: &Brief,
        response: f32,
    ) -> (Vectors<CANDIDATES>, Vectors<CANDIDATES>, PerCandidate) {
        let verdict = self.run(brief);
        let (shares, mut velocity) = (verdict.shares(response), Vectors::default());
        for (velocities, shares) in brief.velocities.iter().zip(shares[0].chunks(FITS)) {
            for (index, fitted) in velocities.iter().enumerate() {
                velocity = velocity + *fitted * shares[2 * index + 1];
            }
        }
        (brief.blend(&shares).normalize(), velocity, verdict.confidence())
    }
}

impl<const N: usize> Verdict<N> {
    /// Of the places, and of the heights.
    #[inline(always)]
    pub fn shares(&self, response: f32) -> [[Lanes<N>; PLACES]; 2] {
        [self.softmax(0, response), self.softmax(PLACES, response)]
    }

    /// In base 2, over the outputs from `first` on.
    #[inline(always)]
    fn softmax(&self, first: usize, response: f32) -> [Lanes<N>; PLACES] {
        let (mut shares, mut top, mut total) = ([Lanes::ZERO; PLACES], Lanes::splat(f32::MIN), Lanes::ZERO);
        for (place, share) in shares.iter_mut().enumerate() {
            *share = self.outputs[first + place] + (response - 0.5) * RESPONSE_TILT * (place % FITS / 2) as f32;
            top = top.max(*share);
        }
        for share in &mut shares {
            *share = (*share - top).exp2();
            total += *share;
        }
        let per_total = 1.0 / total;
        for share in &mut shares {
            *share = *share * per_total;
        }
        shares
    }

    #[inline(always)]
    pub fn confidence(&self) -> Lanes<N> {
        self.outputs[CONFIDENCE].sigmoid()
    }
}

impl<const N: usize> Brief<N> {
    #[inline(always)]
    pub fn blend(&self, shares: &[[Lanes<N>; PLACES]; 2]) -> Vectors<N> {
        let (mut blend, mut height) = (Vectors::default(), Lanes::ZERO);
        for (index, place) in self.places.iter().enumerate() {
            blend = blend + *place * shares[0][index];
            height += self.heights[index] * shares[1][index];
        }
        blend + self.lift * (height - blend.along(self.up))
    }
}

impl<const N: usize> Default for Brief<N> {
    fn default() -> Self {
        let (places, heights, lift, velocities) = Default::default();
        Self { traits: [Lanes::ZERO; _], places, heights, lift, up: Vec3::Z, velocities }
    }
}

impl Default for Follower {
    fn default() -> Self {
        let sizes = [(TRAITS, HIDDEN[0]), (HIDDEN[0], HIDDEN[1]), (HIDDEN[1], OUTPUTS)];
        Self { layers: sizes.map(|(inputs, outputs)| Dense::zeros(inputs, outputs)) }
    }
}
