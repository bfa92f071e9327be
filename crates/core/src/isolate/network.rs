//! The post-filter: an MLP, shared by all bins and sources.

use super::{BEAMS, FEATURES};
use crate::{Weights, dsp::simd::Lanes, nn::Dense};

const HIDDEN: [usize; 2] = [48, 32];
/// A gain for each beam, then the logit of the source's share of what the sources leave.
pub const OUTPUTS: usize = BEAMS + 1;

#[derive(Debug, Clone, PartialEq)]
pub struct PostFilter {
    pub layers: [Dense; 3],
}

pub struct Activations<const N: usize> {
    pub first: [Lanes<N>; HIDDEN[0]],
    pub second: [Lanes<N>; HIDDEN[1]],
    pub outputs: [Lanes<N>; OUTPUTS],
}

impl<const N: usize> Default for Activations<N> {
    fn default() -> Self {
        Self { first: [Lanes::ZERO; _], second: [Lanes::ZERO; _], outputs: [Lanes::ZERO; _] }
    }
}

impl Default for PostFilter {
    fn default() -> Self {
        let [first, second] = HIDDEN;
        Self { layers: [Dense::zeros(FEATURES, first), Dense::zeros(first, second), Dense::zeros(second, OUTPUTS)] }
    }
}

impl PostFilter {
    pub fn run<const N: usize>(
        &self,
        inputs: &[Lanes<N>],
        Activations { first, second, outputs }: &mut Activations<N>,
    ) {
        self.layers[0].relu(inputs, first);
        self.layers[1].relu(first, second);
        self.layers[2].linear(second, outputs);
    }
}

impl Weights for PostFilter {
    const NAME: &'static str = "isolation";
    const FEATURE_VERSION: u32 = 1;

    fn layers(&self) -> impl Iterator<Item = &Dense> {
        self.layers.iter()
    }

    fn arrays(&mut self) -> Vec<&mut Vec<f32>> {
        self.layers.iter_mut().flat_map(Dense::arrays).collect()
    }
}
