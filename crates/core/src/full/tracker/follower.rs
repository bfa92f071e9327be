//! The recurrent network that steers each candidate and rates it. It sees no direction, and only sets gains.

use super::{
    PerCandidate,
    course::{GAINS, Gains},
    traits::TRAITS,
};
use crate::{
    dense::Dense,
    lanes::{Lanes, in_turn},
};

pub const HIDDEN: usize = 48;
/// The units that carry on from step to step.
pub const STATE: usize = 24;
/// The outputs are the gains of each axis, and then the confidence.
pub const CONFIDENCE: usize = 2 * GAINS;
pub const OUTPUTS: usize = CONFIDENCE + 1;

#[derive(Debug, Clone, PartialEq)]
pub struct Follower {
    pub layers: [Dense; 3],
}

/// Every unit's value in the latest step.
#[derive(Clone)]
pub struct Thought {
    /// The traits, then the state before the step.
    pub inputs: [PerCandidate; TRAITS + STATE],
    /// The hidden layer, then the state after the step.
    pub hidden: [PerCandidate; HIDDEN + STATE],
    /// From 0 to 1: how far each unit of the state moves, then where to.
    pub gates: [PerCandidate; 2 * STATE],
    /// From 0 to 1.
    pub outputs: [PerCandidate; OUTPUTS],
}

impl Follower {
    /// Takes `thought` on by one step, from the traits in it. Each axis's `leaning` is added to its gains' logits.
    #[inline(always)]
    pub fn run(&self, thought: &mut Thought, leaning: &Gains) {
        let Thought { inputs, hidden, gates, outputs } = thought;
        let (layer, state) = hidden.split_at_mut(HIDDEN);
        inputs[TRAITS..].copy_from_slice(state);
        self.layers[0].relu(inputs, layer);
        self.layers[1].logistic(layer, gates);
        for (unit, value) in in_turn(state).enumerate() {
            *value += (gates[STATE + unit] * 2.0 - 1.0 - *value) * gates[unit] + 1e-12;
        }
        self.layers[2].linear(hidden, outputs);
        for (index, output) in in_turn(outputs).enumerate() {
            *output = (*output + if index < CONFIDENCE { leaning[index % GAINS] } else { Lanes::ZERO }).sigmoid();
        }
    }
}

impl Thought {
    /// Around the listener, then up and down.
    #[inline(always)]
    pub fn gains(&self) -> &[Gains] {
        self.outputs.as_chunks().0
    }

    pub(super) fn remove(&mut self, slot: usize) {
        self.hidden[HIDDEN..].iter_mut().for_each(|state| state[slot] = 0.0);
    }
}

impl Default for Thought {
    fn default() -> Self {
        Self { inputs: [Lanes::ZERO; _], hidden: [Lanes::ZERO; _], gates: [Lanes::ZERO; _], outputs: [Lanes::ZERO; _] }
    }
}

impl Default for Follower {
    fn default() -> Self {
        let sizes = [(TRAITS + STATE, HIDDEN), (HIDDEN, 2 * STATE), (HIDDEN + STATE, OUTPUTS)];
        Self { layers: sizes.map(|(inputs, outputs)| Dense::zeros(inputs, outputs)) }
    }
}
