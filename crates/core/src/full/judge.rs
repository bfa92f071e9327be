//! The MLP that judges each band. It sees no direction, only weighs vectors, so its votes turn with the scene.

use super::{
    BANDS,
    features::{Evidence, FEATURES, HINTS},
    spectrum::BAND_CENTRES_HZ,
    turning::Turn,
};
use crate::{
    dense::Dense,
    lanes::{Lanes, Vectors},
};

pub const FIRST: usize = 48;
/// This many first-layer units are also averaged over time, and as many others over the bands.
pub const CONTEXT: usize = 8;
pub const SECOND: usize = 40;
/// A share for each hint, then the weight.
pub const OUTPUTS: usize = HINTS + 1;
/// How much of the context over time each frame replaces.
pub const CONTEXT_RATE: f32 = 0.2;

/// Above this, the spacing of real capsules bends directions further than the simulator's do.
const TRUSTED_HZ: f32 = 3_500.0;

/// One frame's votes: a direction for each band, and how far to trust it.
#[derive(Clone, Default)]
pub struct Votes {
    pub direction: Vectors<BANDS>,
    /// From 0 to 1.
    pub weight: Lanes<BANDS>,
    /// Falls from 1 where the band holds wind.
    pub calm: Lanes<BANDS>,
    /// Where each band's sound came from, direct or not, and the mean square of W that it held.
    pub bearing: Vectors<BANDS>,
    pub power: Lanes<BANDS>,
    /// As in [`Evidence`].
    pub loudness: Lanes<BANDS>,
    pub prominence: Lanes<BANDS>,
    pub turn: Turn,
}

impl Votes {
    /// The weights as the tracker counts them.
    #[inline(always)]
    pub fn trusted(&self) -> Lanes<BANDS> {
        let lowness = (TRUSTED_HZ * TRUSTED_HZ) / (BAND_CENTRES_HZ * BAND_CENTRES_HZ);
        self.weight * self.calm * (lowness * lowness).clamp(0.12, 1.0)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Judge {
    pub layers: [Dense; 3],
}

/// Every unit's value in the latest frame.
#[derive(Clone)]
pub struct Activity {
    /// The first layer, its context over time, and its context over the bands.
    pub first: [Lanes<BANDS>; FIRST + 2 * CONTEXT],
    pub second: [Lanes<BANDS>; SECOND],
    pub outputs: [Lanes<BANDS>; OUTPUTS],
}

impl Judge {
    /// Takes `activity` on by one frame.
    #[inline(always)]
    pub fn run(&self, evidence: &Evidence, activity: &mut Activity) {
        let (first, context) = activity.first.split_at_mut(FIRST);
        self.layers[0].relu(&evidence.features, first);
        for unit in 0..CONTEXT {
            // The small constant keeps an idle unit's mean from turning denormal.
            context[unit] = context[unit] * (1.0 - CONTEXT_RATE) + first[unit] * CONTEXT_RATE + 1e-12;
            context[CONTEXT + unit] = Lanes::splat(first[CONTEXT + unit].sum() / BANDS as f32);
        }
        self.layers[1].relu(&activity.first, &mut activity.second);
        self.layers[2].linear(&activity.second, &mut activity.outputs);
    }
}

impl Activity {
    /// The hints in the shares that the judge chose.
    #[inline(always)]
    pub fn mix(&self, evidence: &Evidence) -> Vectors<BANDS> {
        let mut mix = evidence.hints[0];
        for (hint, share) in evidence.hints.iter().zip(&self.outputs) {
            mix = mix + *hint * *share;
        }
        mix
    }

    #[inline(always)]
    pub fn weight(&self) -> Lanes<BANDS> {
        self.outputs[HINTS].max(-16.0).sigmoid()
    }
}

impl Default for Activity {
    fn default() -> Self {
        Self { first: [Lanes::ZERO; _], second: [Lanes::ZERO; _], outputs: [Lanes::ZERO; _] }
    }
}

impl Default for Judge {
    fn default() -> Self {
        let sizes = [(FEATURES, FIRST), (FIRST + 2 * CONTEXT, SECOND), (SECOND, OUTPUTS)];
        Self { layers: sizes.map(|(inputs, outputs)| Dense::zeros(inputs, outputs)) }
    }
}
