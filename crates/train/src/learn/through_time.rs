//! The track network's gradient, back through its filters and its state.
//!
//! What a candidate saw, and its features, count as given, though they depend on where it was steered. The full
//! gradient trains no better.

use ormia_core::{
    STEP_S,
    dsp::simd::{Lanes, in_turn, vectorized},
    nn::Dense,
    track::{
        PerCandidate, TrackNetwork,
        features::FEATURES,
        filters::{
            ALPHA, Axis, BETA, DAMPING, FAST_MIX, GAINS, Gains, MAX_BETA_HZ, MAX_MEASUREMENT_GAIN, MAX_ROTATION_GAIN,
            MEASUREMENT_GAIN, ROTATION_GAIN, WIDE_MIX,
        },
        network::{CONFIDENCE, HIDDEN, OUTPUTS, STATE, TrackActivations},
    },
};

use super::backprop::{Batch, Gradient, flushed, reversed, through_logistic, through_relu};

/// One step of the tracker.
#[derive(Clone, Default)]
pub struct TapeEntry {
    pub activations: TrackActivations,
    pub axes: [Axis; 2],
    /// The loss's gradient at each candidate's place along each axis, and at the logit of its confidence.
    pub place_grad: [PerCandidate; 2],
    pub confidence_grad: PerCandidate,
    /// 1 for each candidate that was there in the step before.
    pub continues: PerCandidate,
}

pub fn gradient(network: &TrackNetwork, tape: &[TapeEntry]) -> Gradient {
    let [mut to_state, to_layer, to_hidden] = network.layers.each_ref().map(reversed);
    to_state = Dense { weights: to_state.weights.split_off(FEATURES * HIDDEN), biases: vec![0.0; STATE] };
    let mut gradient = Gradient::zeros(&network.layers);
    // The gradients that later steps send back.
    let (mut filters, mut state) = ([Axis::default(); 2], [Lanes::ZERO; STATE]);
    let (mut outputs, mut gates) = ([Lanes::ZERO; OUTPUTS], [Lanes::ZERO; 2 * STATE]);
    let (mut hidden, mut layer, mut before) =
        ([Lanes::ZERO; HIDDEN + STATE], [Lanes::ZERO; HIDDEN], [Lanes::ZERO; STATE]);
    let mut batches: [[Vec<Batch>; 2]; 3] = Default::default();
    for (step, entry @ TapeEntry { activations, .. }) in tape.iter().enumerate().rev() {
        vectorized(
            #[inline(always)]
            || {
                for (index, grads) in outputs.as_chunks_mut().0.iter_mut().enumerate() {
                    *grads = through_axis(entry, index, &mut filters[index]);
                }
                through_logistic(&mut outputs, &activations.outputs);
                outputs[CONFIDENCE] = flushed(entry.confidence_grad);
                to_hidden.linear(&outputs, &mut hidden);
                for (unit, state) in in_turn(&mut state).enumerate() {
                    let (grad, rate) = (*state + hidden[HIDDEN + unit], activations.gates[unit]);
                    gates[unit] =
                        grad * (activations.gates[STATE + unit] * 2.0 - 1.0 - activations.inputs[FEATURES + unit]);
                    (gates[STATE + unit], *state) = (grad * rate * 2.0, grad * (1.0 - rate));
                }
                through_logistic(&mut gates, &activations.gates);
                to_layer.linear(&gates, &mut layer);
                for (grad, direct) in in_turn(&mut layer).zip(&hidden) {
                    *grad += *direct;
                }
                through_relu(&mut layer, &activations.hidden);
                to_state.linear(&layer, &mut before);
                for (state, before) in in_turn(&mut state).zip(&before) {
                    *state = flushed((*state + *before) * entry.continues).clamp(-100.0, 100.0);
                }
            },
        );
        let layers: [[&[PerCandidate]; 2]; 3] =
            [[&activations.inputs, &layer], [&activations.hidden[..HIDDEN], &gates], [&activations.hidden, &outputs]];
        // Four steps make a batch. The last one's empty quarters are still zero.
        for (index, (sides, batch)) in layers.into_iter().zip(&mut batches).enumerate() {
            for (units, batch) in sides.into_iter().zip(&mut *batch) {
                batch.resize(units.len(), Batch::ZERO);
                in_turn(units)
                    .zip(batch)
                    .for_each(|(unit, batch)| batch[16 * (step % 4)..][..16].copy_from_slice(&unit.0));
            }
            if step % 4 == 0 {
                gradient.accumulate(index, &batch[0], &batch[1]);
            }
        }
    }
    gradient
}

/// The gradients at one axis's gains. `later` holds those at its filters, and is taken back by one step.
#[inline(always)]
fn through_axis(entry: &TapeEntry, index: usize, later: &mut Axis) -> Gains {
    let (axis, gains, place_grad) = (&entry.axes[index], &entry.activations.gains()[index], entry.place_grad[index]);
    let (target, now) = (axis.target(gains), axis.corrected(gains));
    let (mut grads, mut target_grad) = ([Lanes::ZERO; GAINS], Lanes::ZERO);
    grads[FAST_MIX] = place_grad * (now.offsets[0] - now.offsets[1]);
    for (filter, share) in [gains[FAST_MIX], 1.0 - gains[FAST_MIX]].into_iter().enumerate() {
        grads[DAMPING] += later.speeds[filter] * (axis.rotation_speed(gains) - now.speeds[filter]);
        for (grad, rotation) in grads[ROTATION_GAIN..].iter_mut().zip(&axis.rotation) {
            *grad += later.speeds[filter] * gains[DAMPING] * *rotation * MAX_ROTATION_GAIN;
        }
        let speed_grad = later.speeds[filter] * (1.0 - gains[DAMPING]) + later.offsets[filter] * STEP_S;
        let offset_grad = later.offsets[filter] + place_grad * share;
        let correction_grad = offset_grad + speed_grad * gains[BETA + filter] * MAX_BETA_HZ;
        let (innovation, alpha) = (target - axis.offsets[filter], gains[ALPHA + filter]);
        grads[ALPHA + filter] = correction_grad * innovation;
        grads[BETA + filter] = speed_grad * innovation * alpha * MAX_BETA_HZ;
        target_grad += correction_grad * alpha;
        later.offsets[filter] = flushed((offset_grad - correction_grad * alpha) * entry.continues);
        later.speeds[filter] = flushed(speed_grad * entry.continues);
    }
    let measurement_gain = gains[MEASUREMENT_GAIN] * (MAX_MEASUREMENT_GAIN - 1.0) + 1.0;
    grads[WIDE_MIX] = target_grad * (axis.measured[1] - axis.measured[0]) * measurement_gain;
    grads[MEASUREMENT_GAIN] = target_grad * target / measurement_gain * (MAX_MEASUREMENT_GAIN - 1.0);
    grads
}

#[cfg(test)]
mod tests {
    use ormia_core::track::filters::{blend, logit_bias};

    use super::*;
    use crate::{
        learn::{backprop::assert_is_gradient, track_network::untrained},
        scene::rng_for,
        simulate::random::Draw,
    };

    /// Follows random sights, at a cost of the squares of the place and of the confidence.
    fn follow(network: &TrackNetwork) -> (f32, Vec<TapeEntry>) {
        let (mut rng, mut entry, mut loss) = (rng_for(0, 0, 0), TapeEntry::default(), 0.0);
        let mut normal = |scale: f32| Lanes::from_fn(|_| scale * rng.normal());
        let mut step = |_| {
            entry.activations.inputs[..FEATURES].fill_with(|| normal(1.0));
            network.run(&mut entry.activations, &logit_bias(1.0.into(), 0.5));
            let mut next = entry.axes;
            for (index, gains) in entry.activations.gains().iter().enumerate() {
                entry.axes[index].measured = [normal(1.0) + 0.5, normal(1.0)];
                entry.axes[index].rotation = [normal(3.0), normal(3.0) + 2.0];
                let now = entry.axes[index].corrected(gains);
                (entry.place_grad[index], next[index]) = (blend(now.offsets, gains), now.predicted(gains));
                loss += (entry.place_grad[index] * entry.place_grad[index]).sum() / 2.0;
            }
            let confidence = entry.activations.outputs[CONFIDENCE];
            loss += (confidence * confidence).sum() / 2.0;
            (entry.confidence_grad, entry.continues) = (confidence * confidence * (1.0 - confidence), 1.0.into());
            let taken = entry.clone();
            entry.axes = next;
            taken
        };
        let tape = (0..40).map(&mut step).collect();
        (loss, tape)
    }

    #[test]
    fn the_gradient_matches_the_change_in_the_loss() {
        let mut network = untrained(&mut rng_for(0, 0, 1));
        network.layers[2].weights.iter_mut().for_each(|weight| *weight *= 20.0);
        let loss = |layers: &[_; 3]| follow(&TrackNetwork { layers: layers.clone() }).0;
        assert_is_gradient(&network.layers, &gradient(&network, &follow(&network).1), loss);
    }
}
