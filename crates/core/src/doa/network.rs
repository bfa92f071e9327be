//! The per-band direction network, an MLP. It sees no direction and only weighs vectors, so its votes turn with the
//! scene.

use super::{
    BANDS,
    features::{BandFeatures, FEATURES, VECTORS},
};
use crate::{
    dsp::simd::{Lanes, Vectors},
    nn::{Dense, debug_assert_finite, rows},
};

pub const FIRST: usize = 48;
/// This many first-layer units are also averaged over time, and as many others over the bands.
pub const CONTEXT: usize = 8;
pub const SECOND: usize = 40;
/// A share for each vector, then the weight.
pub const OUTPUTS: usize = VECTORS + 1;
/// How much of the context over time each step replaces.
pub const CONTEXT_RATE: f32 = 0.36;

#[derive(Debug, Clone, PartialEq)]
pub struct DoaNetwork {
    pub layers: [Dense; 3],
}

/// Every unit's value in the latest step.
#[derive(Clone)]
pub struct DoaActivations {
    /// The first layer, its context over time, and its context over the bands.
    pub first: [Lanes<BANDS>; FIRST + 2 * CONTEXT],
    pub second: [Lanes<BANDS>; SECOND],
    pub outputs: [Lanes<BANDS>; OUTPUTS],
}

impl DoaNetwork {
    /// Takes `activations` on by one step.
    #[inline(always)]
    pub fn run(&self, features: &BandFeatures, activations: &mut DoaActivations) {
        let (first, context) = activations.first.split_at_mut(FIRST);
        let inputs = rows(&features.invariants);
        debug_assert_finite(inputs);
        self.layers[0].relu(inputs, first);
        for unit in 0..CONTEXT {
            // The small constant keeps an idle unit's mean from turning denormal.
            context[unit] = context[unit] * (1.0 - CONTEXT_RATE) + first[unit] * CONTEXT_RATE + 1e-12;
            context[CONTEXT + unit] = Lanes::splat(first[CONTEXT + unit].sum() / BANDS as f32);
        }
        self.layers[1].relu(&activations.first, &mut activations.second);
        self.layers[2].linear(&activations.second, &mut activations.outputs);
    }
}

impl DoaActivations {
    /// The equivariant vectors in the shares that the network chose.
    #[inline(always)]
    pub fn mix(&self, features: &BandFeatures) -> Vectors<BANDS> {
        let mut mix = features.vectors[0];
        for (vector, share) in features.vectors.iter().zip(&self.outputs) {
            mix = mix + *vector * *share;
        }
        mix
    }

    #[inline(always)]
    pub fn weight(&self) -> Lanes<BANDS> {
        self.outputs[VECTORS].max(-16.0).sigmoid()
    }
}

impl Default for DoaActivations {
    fn default() -> Self {
        Self { first: [Lanes::ZERO; _], second: [Lanes::ZERO; _], outputs: [Lanes::ZERO; _] }
    }
}

impl Default for DoaNetwork {
    fn default() -> Self {
        let sizes = [(FEATURES, FIRST), (FIRST + 2 * CONTEXT, SECOND), (SECOND, OUTPUTS)];
        Self { layers: sizes.map(|(inputs, outputs)| Dense::zeros(inputs, outputs)) }
    }
}
