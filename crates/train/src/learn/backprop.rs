//! Gradients through dense layers, on the same vectorised kernel that inference uses.

use ormia_core::{
    dsp::simd::{Lanes, in_turn, vectorized},
    dsp::{multiply, transpose},
    nn::Dense,
};

/// One minibatch: a hop's bands, or as many samples.
pub type Batch = Lanes<64>;
/// No layer is wider.
const MAX_UNITS: usize = 64;

/// The gradient of a three-layer network.
#[derive(Clone)]
pub struct Gradient(pub [Dense; 3]);

impl Gradient {
    pub fn zeros(layers: &[Dense; 3]) -> Self {
        Self(layers.each_ref().map(|layer| Dense::zeros(layer.inputs(), layer.biases.len())))
    }

    pub fn values(&self) -> impl Iterator<Item = &f32> {
        self.0.iter().flat_map(|layer| layer.weights.iter().chain(&layer.biases))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut f32> {
        self.0.iter_mut().flat_map(|layer| layer.weights.iter_mut().chain(&mut layer.biases))
    }

    pub fn norm(&self) -> f32 {
        self.values().map(|value| value * value).sum::<f32>().sqrt()
    }

    pub fn add_scaled(&mut self, other: &Self, scale: f32) {
        self.values_mut().zip(other.values()).for_each(|(sum, value)| *sum += value * scale);
    }

    /// Adds one batch to the gradient of layer `index`, from its input and the loss's gradient at its output.
    pub fn accumulate(&mut self, index: usize, input: &[Batch], grad: &[Batch]) {
        let layer = &mut self.0[index];
        let mut products = [Lanes::<16>::ZERO; MAX_UNITS];
        let mut transposed = [Lanes::<16>::ZERO; 64];
        for (block, units) in input.chunks(16).enumerate() {
            for (index, columns) in transposed.as_chunks_mut().0.iter_mut().enumerate() {
                transpose(units, 16 * index, columns);
            }
            multiply(|output| (&grad[output].0, 0.0), &transposed, &mut products[..grad.len()], f32::NEG_INFINITY);
            for (row, products) in layer.weights.chunks_exact_mut(input.len()).zip(&products) {
                match row[16 * block..].first_chunk_mut() {
                    Some(sums) => *sums = (Lanes(*sums) + *products).0,
                    None => {
                        row[16 * block..].iter_mut().zip(products.iter()).for_each(|(sum, product)| *sum += product)
                    }
                }
            }
        }
        layer.biases.iter_mut().zip(grad).for_each(|(sum, grad)| *sum += grad.sum());
    }
}

/// The layer that carries gradients from the outputs of `layer` back to its inputs.
pub fn reversed(layer: &Dense) -> Dense {
    let (inputs, outputs) = (layer.inputs(), layer.biases.len());
    let weights = (0..inputs * outputs).map(|index| layer.weights[index % outputs * inputs + index / outputs]);
    Dense { weights: weights.collect(), biases: vec![0.0; inputs] }
}

pub fn through_relu<const N: usize>(grads: &mut [Lanes<N>], outputs: &[Lanes<N>]) {
    vectorized(
        #[inline(always)]
        || {
            for (grad, output) in in_turn(grads).zip(outputs) {
                *grad = grad.zip(*output, |grad, output| if output > 0.0 { grad } else { 0.0 });
            }
        },
    );
}

#[inline(always)]
pub fn through_logistic<const N: usize>(grads: &mut [Lanes<N>], outputs: &[Lanes<N>]) {
    for (grad, &output) in in_turn(grads).zip(outputs) {
        *grad = flushed(*grad * output * (1.0 - output));
    }
}

/// Denormals would slow every product that follows.
#[inline(always)]
pub fn flushed<const N: usize>(grad: Lanes<N>) -> Lanes<N> {
    grad.map(|grad| if grad.abs() > 1e-14 { grad } else { 0.0 })
}

/// The gradient of a plain MLP, from each layer's input and the loss's gradient at the last one's output.
pub struct Backward {
    reversed: [Dense; 2],
    through: fn(&mut [Batch], &[Batch]),
    pub gradient: Gradient,
}

impl Backward {
    pub fn new(layers: &[Dense; 3], through: fn(&mut [Batch], &[Batch])) -> Self {
        Self { reversed: [reversed(&layers[1]), reversed(&layers[2])], through, gradient: Gradient::zeros(layers) }
    }

    pub fn add(&mut self, inputs: [&[Batch]; 3], grad: &[Batch]) {
        self.add_adjusted(inputs, grad, |_| {});
    }

    /// As [`Self::add`], where `adjust` folds the gradients of the second layer's inputs back onto the first's outputs.
    pub fn add_adjusted(&mut self, inputs: [&[Batch]; 3], grad: &[Batch], adjust: impl FnOnce(&mut [Batch])) {
        let mut buffers = [[Batch::ZERO; MAX_UNITS]; 2];
        let [first, second] = &mut buffers;
        let (first, second) = (&mut first[..inputs[1].len()], &mut second[..inputs[2].len()]);
        self.gradient.accumulate(2, inputs[2], grad);
        self.reversed[1].linear(grad, second);
        (self.through)(second, inputs[2]);
        self.gradient.accumulate(1, inputs[1], second);
        self.reversed[0].linear(second, first);
        adjust(first);
        let first = &mut first[..self.gradient.0[0].biases.len()];
        (self.through)(first, inputs[1]);
        self.gradient.accumulate(0, inputs[0], first);
    }
}

/// Checks `gradient` against the change in `loss` over a short step along it, layer by layer.
#[cfg(test)]
pub fn assert_is_gradient(layers: &[Dense; 3], gradient: &Gradient, loss: impl Fn(&[Dense; 3]) -> f32) {
    for index in 0..3 {
        let mut along = Gradient::zeros(layers);
        along.0[index] = gradient.0[index].clone();
        let loss_at = |distance: f32| {
            let mut moved = Gradient(layers.clone());
            moved.add_scaled(&along, distance / along.norm());
            loss(&moved.0)
        };
        let measured = (loss_at(0.005) - loss_at(-0.005)) / 0.01;
        assert!((measured / along.norm() - 1.0).abs() < 0.1, "layer {index}: {measured} against {}", along.norm());
    }
}
