//! Fully connected layers, applied to every lane at once.

use crate::dsp::{
    matrix::multiply,
    simd::{Lanes, in_turn, vectorized},
};

#[derive(Debug, Clone, PartialEq)]
pub struct Dense {
    /// One row of input weights for each output.
    pub weights: Vec<f32>,
    pub biases: Vec<f32>,
}

impl Dense {
    pub fn zeros(inputs: usize, outputs: usize) -> Self {
        Self { weights: vec![0.0; inputs * outputs], biases: vec![0.0; outputs] }
    }

    pub fn inputs(&self) -> usize {
        self.weights.len() / self.biases.len()
    }

    /// Its numbers of inputs and outputs.
    pub fn size(&self) -> [usize; 2] {
        [self.inputs(), self.biases.len()]
    }

    pub fn linear<const N: usize>(&self, input: &[Lanes<N>], output: &mut [Lanes<N>]) {
        self.floored(input, output, f32::NEG_INFINITY);
    }

    pub fn relu<const N: usize>(&self, input: &[Lanes<N>], output: &mut [Lanes<N>]) {
        self.floored(input, output, 0.0);
    }

    pub fn logistic<const N: usize>(&self, input: &[Lanes<N>], output: &mut [Lanes<N>]) {
        self.linear(input, output);
        vectorized(
            #[inline(always)]
            || {
                for unit in in_turn(output) {
                    *unit = unit.sigmoid();
                }
            },
        );
    }

    fn floored<const N: usize>(&self, input: &[Lanes<N>], output: &mut [Lanes<N>], floor: f32) {
        assert_eq!((input.len(), output.len()), (self.inputs(), self.biases.len()));
        let row = |unit: usize| (&self.weights[unit * input.len()..], self.biases[unit]);
        multiply(row, input, output, floor);
    }

    pub(crate) fn arrays(&mut self) -> [&mut Vec<f32>; 2] {
        [&mut self.weights, &mut self.biases]
    }
}
