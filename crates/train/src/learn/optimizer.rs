//! Momentum with orthogonalised steps (Muon) for the weights, and Adam for the biases.

use nalgebra::DMatrix;
use ormia_core::nn::Dense;
use rand::rngs::SmallRng;

use super::backprop::Gradient;
use crate::simulate::random::Draw;

const MOMENTUM: f32 = 0.9;

pub struct Optimizer {
    momentum: Gradient,
    bias_variance: [Vec<f32>; 3],
    peak_rate: f32,
    step: usize,
    steps: usize,
}

/// Random weights for the hidden layers, and nearly none for the last.
pub fn initialize(layers: &mut [Dense; 3], rng: &mut SmallRng) {
    for (layer, gain) in layers.iter_mut().zip([1.0, 1.0, 0.05]) {
        let spread = gain / (layer.inputs() as f32).sqrt();
        layer.weights.fill_with(|| spread * rng.normal());
    }
}

impl Optimizer {
    /// The rate, about the change of a weight in one step, warms up to `peak_rate` and falls to nothing over `steps`.
    pub fn new(layers: &[Dense; 3], peak_rate: f32, steps: usize) -> Self {
        let bias_variance = layers.each_ref().map(|layer| vec![0.0; layer.biases.len()]);
        Self { momentum: Gradient::zeros(layers), bias_variance, peak_rate, step: 0, steps }
    }

    /// All that it has learnt.
    pub fn state(&mut self) -> impl Iterator<Item = &mut f32> {
        self.momentum.values_mut().chain(self.bias_variance.iter_mut().flatten())
    }

    pub fn resume(&mut self, step: usize, state: &[f32]) {
        self.step = step;
        self.state().zip(state).for_each(|(own, saved)| *own = *saved);
    }

    pub fn step(&mut self, layers: &mut [Dense; 3], gradient: &Gradient) {
        self.step += 1;
        let rate = self.peak_rate * (self.step as f32 / 20.0).min(1.0 - (self.step - 1) as f32 / self.steps as f32);
        let averaging = (1.0 / self.step as f32).max(0.02);
        for (index, layer) in layers.iter_mut().enumerate() {
            let (momentum, gradient) = (&mut self.momentum.0[index], &gradient.0[index]);
            let push = |(mean, grad): (&mut f32, &f32)| {
                *mean += (grad - *mean) * (1.0 - MOMENTUM);
                *mean * MOMENTUM + grad * (1.0 - MOMENTUM)
            };
            let ahead = momentum.weights.iter_mut().zip(&gradient.weights).map(push);
            let change = orthogonalized(DMatrix::from_iterator(layer.inputs(), layer.biases.len(), ahead));
            let scale = 0.3 * (change.nrows().max(change.ncols()) as f32).sqrt();
            for (weight, change) in layer.weights.iter_mut().zip(change.iter()) {
                *weight -= rate * (scale * change + 0.01 * *weight);
            }
            let ahead = momentum.biases.iter_mut().zip(&gradient.biases).map(push);
            for (((bias, variance), grad), ahead) in
                layer.biases.iter_mut().zip(&mut self.bias_variance[index]).zip(&gradient.biases).zip(ahead)
            {
                *variance += (grad * grad - *variance) * averaging;
                *bias -= rate * ahead / (variance.sqrt() + 1e-12);
            }
        }
    }
}

/// Brings every singular value near 1, by Newton-Schulz steps.
fn orthogonalized(mut matrix: DMatrix<f32>) -> DMatrix<f32> {
    matrix /= matrix.norm() + 1e-20;
    for _ in 0..5 {
        let gram = matrix.transpose() * &matrix;
        matrix = &matrix * 3.4445 + &matrix * (&gram * -4.775 + &gram * &gram * 2.0315);
    }
    matrix
}
