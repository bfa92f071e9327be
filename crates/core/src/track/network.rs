//! The recurrent network that steers each candidate and rates it. It sees no direction, and only sets gains.

use super::{
    PerCandidate,
    features::FEATURES,
    filters::{GAINS, Gains},
};
use crate::{
    dsp::simd::{Lanes, in_turn},
    nn::{Dense, debug_assert_finite},
};

pub const HIDDEN: usize = 48;
/// The units that carry on from step to step.
pub const STATE: usize = 24;
/// The outputs are the gains of each axis, and then the confidence.
pub const CONFIDENCE: usize = 2 * GAINS;
pub const OUTPUTS: usize = CONFIDENCE + 1;

#[derive(Debug, Clone, PartialEq)]
pub struct TrackNetwork {
    pub layers: [Dense; 3],
}

/// Every unit's value in the latest step.
#[derive(Clone)]
pub struct TrackActivations {
    /// The features, then the state before the step.
    pub inputs: [PerCandidate; FEATURES + STATE],
    /// The hidden layer, then the state after the step.
    pub hidden: [PerCandidate; HIDDEN + STATE],
    /// From 0 to 1: how far each unit of the state moves, then where to.
    pub gates: [PerCandidate; 2 * STATE],
    /// From 0 to 1.
    pub outputs: [PerCandidate; OUTPUTS],
}

impl TrackNetwork {
    /// Takes `activations` on by one step, from the features in it. `logit_bias` is added to the
    /// logits of each axis's gains.
    #[inline(always)]
    pub fn run(&self, activations: &mut TrackActivations, logit_bias: &Gains) {
        let TrackActivations { inputs, hidden, gates, outputs } = activations;
        let (layer, state) = hidden.split_at_mut(HIDDEN);
        debug_assert_finite(&inputs[..FEATURES]);
        inputs[FEATURES..].copy_from_slice(state);
        self.layers[0].relu(inputs, layer);
        self.layers[1].logistic(layer, gates);
        for (unit, value) in in_turn(state).enumerate() {
            *value += (gates[STATE + unit] * 2.0 - 1.0 - *value) * gates[unit] + 1e-12;
        }
        self.layers[2].linear(hidden, outputs);
        for (index, output) in in_turn(outputs).enumerate() {
            *output = (*output + if index < CONFIDENCE { logit_bias[index % GAINS] } else { Lanes::ZERO }).sigmoid();
        }
    }
}

/// The chance that a source is right, from the network's confidence. The network is too sure of echoes and wind around
/// a lone talker, since second sources are common in its training. This tempers it to hold there too.
pub fn calibrated(confidence: f32) -> f32 {
    const TEMPERING: f32 = 0.6;
    if confidence > 0.5 { 1.0 / (1.0 + (1.0 / confidence - 1.0).powf(TEMPERING)) } else { confidence }
}

impl TrackActivations {
    /// Around the listener, then up and down.
    #[inline(always)]
    pub fn gains(&self) -> &[Gains] {
        self.outputs.as_chunks().0
    }

    pub(super) fn remove(&mut self, lane: usize) {
        self.hidden[HIDDEN..].iter_mut().for_each(|state| state[lane] = 0.0);
    }
}

impl Default for TrackActivations {
    fn default() -> Self {
        Self { inputs: [Lanes::ZERO; _], hidden: [Lanes::ZERO; _], gates: [Lanes::ZERO; _], outputs: [Lanes::ZERO; _] }
    }
}

impl Default for TrackNetwork {
    fn default() -> Self {
        let sizes = [(FEATURES + STATE, HIDDEN), (HIDDEN, 2 * STATE), (HIDDEN + STATE, OUTPUTS)];
        Self { layers: sizes.map(|(inputs, outputs)| Dense::zeros(inputs, outputs)) }
    }
}
