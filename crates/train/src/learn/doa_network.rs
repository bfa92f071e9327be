//! Trains the direction network, through the pooling of its votes.

use anyhow::Result;
use ormia_core::{
    doa::{
        BANDS, DoaNetwork,
        features::{BandFeatures, VECTORS},
        network::{CONTEXT, CONTEXT_RATE, DoaActivations, FIRST, OUTPUTS},
    },
    dsp::simd::{Lanes, vectorized},
    nn::rows,
};
use rand::{RngExt, rngs::SmallRng};

use super::{
    Plan,
    backprop::{Backward, Batch, Gradient, flushed, through_relu},
    optimizer::initialize,
    pooling::{Pool, loss_and_grads},
    schedule::Schedule,
    votes::each_step,
};
use crate::scene::{Scene, Scenes, rng_for};

pub(super) const NAME: &str = "direction network";
const SCHEDULE: Schedule =
    Schedule { name: NAME, purpose: 1, steps: 20_000, rate: 0.014, scenes_in_a_step: 6, scenes_restocked: 14 };
const EXCERPT_STEPS: usize = 300;

pub fn train(scenes: &dyn Scenes, plan: &Plan) -> Result<DoaNetwork> {
    let mut network = DoaNetwork::default();
    initialize(&mut network.layers, &mut rng_for(plan.seed, 0, 0));
    network.layers[2].biases[VECTORS] = -4.0;
    let learn = |tape: &mut Tape, layers: &[_; 3], scene: &Scene, rng: &mut SmallRng| {
        let first_step = rng.random_range(0..=scene.steps().saturating_sub(EXCERPT_STEPS / 2) + 60).saturating_sub(60);
        tape.learn(&DoaNetwork { layers: layers.clone() }, scene, first_step)
    };
    SCHEDULE.run(&mut network.layers, plan, |rng| scenes.draw(rng), learn)?;
    Ok(network)
}

/// What the forward pass keeps for the backward pass. It is reused, since it is large.
#[derive(Default)]
struct Tape {
    steps: Vec<(BandFeatures, DoaActivations)>,
}

impl Tape {
    /// The mean loss over an excerpt from `first_step` on, and its gradient.
    fn learn(&mut self, network: &DoaNetwork, scene: &Scene, first_step: usize) -> (f32, Gradient) {
        let audio = scene.excerpt(first_step..first_step + EXCERPT_STEPS);
        let (mut pools, mut sounding) = (Vec::new(), Vec::new());
        self.steps.resize_with(EXCERPT_STEPS + 1, Default::default);
        each_step(audio, scene.sample_rate_hz, network, |front_end| {
            let labels = scene.present(first_step + pools.len());
            let (features, activations) = &mut self.steps[pools.len()];
            sounding.push(front_end.votes().is_some());
            pools.push(match front_end.votes() {
                Some(votes) => {
                    features.clone_from(front_end.intermediates().0);
                    activations.clone_from(front_end.intermediates().1);
                    vectorized(
                        #[inline(always)]
                        || Pool::gather(&votes.direction, &votes.network_weight, labels),
                    )
                }
                None => Pool::gather(&Default::default(), &Lanes::ZERO, labels),
            });
        });
        let (loss, grads) = loss_and_grads(&pools, scene.events.len());
        let scale = 1.0 / EXCERPT_STEPS as f32;
        let mut backward = Backward::new(&network.layers, through_relu);
        let mut context = [Batch::ZERO; CONTEXT];
        for (((features, activations), grads), &is_sounding) in self.steps.iter().zip(&grads).zip(&sounding).rev() {
            if is_sounding {
                let grad = vectorized(
                    #[inline(always)]
                    || output_grads(features, activations, grads, scale),
                );
                let inputs = [rows(&features.invariants), &activations.first, &activations.second];
                backward.add_adjusted(inputs, &grad, |first| through_context(first, &mut context));
            } else {
                context = [Batch::ZERO; CONTEXT];
            }
        }
        (loss * scale, backward.gradient)
    }
}

#[inline(always)]
fn output_grads(features: &BandFeatures, activations: &DoaActivations, grads: &Pool, scale: f32) -> [Batch; OUTPUTS] {
    let (mix, weight) = (activations.mix(features), activations.weight());
    let direction = mix.normalize();
    let (direction_grad, log_weight_grad) = grads.spread(&direction, &weight);
    let mix_grad = (direction_grad - direction * direction.dot(&direction_grad)) * (1.0 / mix.length().max(0.02));
    let mut outputs = [flushed(log_weight_grad * (1.0 - weight) * scale); OUTPUTS];
    for (output, vector) in outputs.iter_mut().zip(&features.vectors) {
        *output = flushed(mix_grad.dot(vector) * scale);
    }
    outputs
}

/// Moves the gradients of the context units onto the units that they average. `later` carries them back in time.
fn through_context(grads: &mut [Batch], later: &mut [Batch; CONTEXT]) {
    let (first, context) = grads.split_at_mut(FIRST);
    for unit in 0..CONTEXT {
        later[unit] = later[unit] * (1.0 - CONTEXT_RATE) + context[unit] + 1e-20;
        first[unit] += later[unit] * CONTEXT_RATE;
        first[CONTEXT + unit] += Lanes::splat(context[CONTEXT + unit].sum() / BANDS as f32);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::{backprop::assert_is_gradient, tests::scene};

    #[test]
    fn the_gradient_matches_the_change_in_the_loss() {
        let (scene, mut network) = (scene(3), DoaNetwork::default());
        initialize(&mut network.layers, &mut rng_for(0, 0, 0));
        let learn = |network: &DoaNetwork| Tape::default().learn(network, &scene, 100);
        assert_is_gradient(&network.layers, &learn(&network).1, |layers| {
            learn(&DoaNetwork { layers: layers.clone() }).0
        });
    }
}
