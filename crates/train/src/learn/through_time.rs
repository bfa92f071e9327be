//! The follower's gradient, back through its filters and its state.
//!
//! What a candidate saw, and its traits, count as given, though they depend on where it was steered. In trials the
//! full gradient trained no better.

use ormia_core::{
    dense::Dense,
    full::{
        Follower,
        tracker::{
            PerCandidate, STEP_S, TRAITS,
            course::{
                Axis, CARRY, DRAG, GAINS, Gains, MOST_CARRY, MOST_PUSH_HZ, MOST_STRETCH, PULL, PUSH, QUICKNESS,
                STRETCH, WIDENING,
            },
            follower::{CONFIDENCE, HIDDEN, OUTPUTS, STATE, Thought},
        },
    },
    lanes::{Lanes, in_turn, vectorized},
};

use super::backprop::{Batch, Gradient, flushed, reversed, through_logistic, through_relu};

/// One step of the tracker.
#[derive(Clone, Default)]
pub struct Moment {
    pub thought: Thought,
    pub axes: [Axis; 2],
    /// The loss's slope at each candidate's place along each axis, and at the logit of its confidence.
    pub at_place: [PerCandidate; 2],
    pub at_confidence: PerCandidate,
    /// 1 for each candidate that was there in the step before.
    pub continues: PerCandidate,
}

pub fn gradient(follower: &Follower, tape: &[Moment]) -> Gradient {
    let [mut to_state, to_layer, to_hidden] = follower.layers.each_ref().map(reversed);
    to_state = Dense { weights: to_state.weights.split_off(TRAITS * HIDDEN), biases: vec![0.0; STATE] };
    let mut gradient = Gradient::zeros(&follower.layers);
    // The slopes that later steps send back.
    let (mut filters, mut state) = ([Axis::default(); 2], [Lanes::ZERO; STATE]);
    let (mut outputs, mut gates) = ([Lanes::ZERO; OUTPUTS], [Lanes::ZERO; 2 * STATE]);
    let (mut hidden, mut layer, mut before) =
        ([Lanes::ZERO; HIDDEN + STATE], [Lanes::ZERO; HIDDEN], [Lanes::ZERO; STATE]);
    let mut batches: [[Vec<Batch>; 2]; 3] = Default::default();
    for (step, moment @ Moment { thought, .. }) in tape.iter().enumerate().rev() {
        vectorized(
            #[inline(always)]
            || {
                for (index, slopes) in outputs.as_chunks_mut().0.iter_mut().enumerate() {
                    *slopes = through_axis(moment, index, &mut filters[index]);
                }
                through_logistic(&mut outputs, &thought.outputs);
                outputs[CONFIDENCE] = flushed(moment.at_confidence);
                to_hidden.linear(&outputs, &mut hidden);
                for (unit, state) in in_turn(&mut state).enumerate() {
                    let (slope, rate) = (*state + hidden[HIDDEN + unit], thought.gates[unit]);
                    gates[unit] = slope * (thought.gates[STATE + unit] * 2.0 - 1.0 - thought.inputs[TRAITS + unit]);
                    (gates[STATE + unit], *state) = (slope * rate * 2.0, slope * (1.0 - rate));
                }
                through_logistic(&mut gates, &thought.gates);
                to_layer.linear(&gates, &mut layer);
                for (slope, direct) in in_turn(&mut layer).zip(&hidden) {
                    *slope += *direct;
                }
                through_relu(&mut layer, &thought.hidden);
                to_state.linear(&layer, &mut before);
                for (state, before) in in_turn(&mut state).zip(&before) {
                    *state = flushed((*state + *before) * moment.continues).clamp(-100.0, 100.0);
                }
            },
        );
        let layers: [[&[PerCandidate]; 2]; 3] =
            [[&thought.inputs, &layer], [&thought.hidden[..HIDDEN], &gates], [&thought.hidden, &outputs]];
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

/// The slopes at one axis's gains. `later` holds those at its filters, and is taken back by one step.
#[inline(always)]
fn through_axis(moment: &Moment, index: usize, later: &mut Axis) -> Gains {
    let (axis, gains, at_place) = (&moment.axes[index], &moment.thought.gains()[index], moment.at_place[index]);
    let (target, now) = (axis.target(gains), axis.corrected(gains));
    let (mut slopes, mut at_target) = ([Lanes::ZERO; GAINS], Lanes::ZERO);
    slopes[QUICKNESS] = at_place * (now.offsets[0] - now.offsets[1]);
    for (filter, share) in [gains[QUICKNESS], 1.0 - gains[QUICKNESS]].into_iter().enumerate() {
        slopes[DRAG] += later.speeds[filter] * (axis.carried(gains) - now.speeds[filter]);
        for (slope, field) in slopes[CARRY..].iter_mut().zip(&axis.field) {
            *slope += later.speeds[filter] * gains[DRAG] * *field * MOST_CARRY;
        }
        let at_speed = later.speeds[filter] * (1.0 - gains[DRAG]) + later.offsets[filter] * STEP_S;
        let at_offset = later.offsets[filter] + at_place * share;
        let at_correction = at_offset + at_speed * gains[PUSH + filter] * MOST_PUSH_HZ;
        let (surprise, pull) = (target - axis.offsets[filter], gains[PULL + filter]);
        slopes[PULL + filter] = at_correction * surprise;
        slopes[PUSH + filter] = at_speed * surprise * pull * MOST_PUSH_HZ;
        at_target += at_correction * pull;
        later.offsets[filter] = flushed((at_offset - at_correction * pull) * moment.continues);
        later.speeds[filter] = flushed(at_speed * moment.continues);
    }
    let stretch = gains[STRETCH] * (MOST_STRETCH - 1.0) + 1.0;
    slopes[WIDENING] = at_target * (axis.seen[1] - axis.seen[0]) * stretch;
    slopes[STRETCH] = at_target * target / stretch * (MOST_STRETCH - 1.0);
    slopes
}

#[cfg(test)]
mod tests {
    use ormia_core::full::tracker::course::{blend, leaning};

    use super::*;
    use crate::{
        learn::{backprop::assert_is_gradient, follower::untrained},
        scene::rng_for,
        simulate::random::Draw,
    };

    /// Follows random sights, at a cost of the squares of the place and of the confidence.
    fn follow(follower: &Follower) -> (f32, Vec<Moment>) {
        let (mut rng, mut moment, mut loss) = (rng_for(0, 0, 0), Moment::default(), 0.0);
        let mut normal = |scale: f32| Lanes::from_fn(|_| scale * rng.normal());
        let mut step = |_| {
            moment.thought.inputs[..TRAITS].fill_with(|| normal(1.0));
            follower.run(&mut moment.thought, &leaning(1.0.into(), 0.5));
            let mut next = moment.axes;
            for (index, gains) in moment.thought.gains().iter().enumerate() {
                moment.axes[index].seen = [normal(1.0) + 0.5, normal(1.0)];
                moment.axes[index].field = [normal(3.0), normal(3.0) + 2.0];
                let now = moment.axes[index].corrected(gains);
                (moment.at_place[index], next[index]) = (blend(now.offsets, gains), now.coasted(gains));
                loss += (moment.at_place[index] * moment.at_place[index]).sum() / 2.0;
            }
            let confidence = moment.thought.outputs[CONFIDENCE];
            loss += (confidence * confidence).sum() / 2.0;
            (moment.at_confidence, moment.continues) = (confidence * confidence * (1.0 - confidence), 1.0.into());
            let taken = moment.clone();
            moment.axes = next;
            taken
        };
        let tape = (0..40).map(&mut step).collect();
        (loss, tape)
    }

    #[test]
    fn the_gradient_matches_the_change_in_the_loss() {
        let mut follower = untrained(&mut rng_for(0, 0, 1));
        follower.layers[2].weights.iter_mut().for_each(|weight| *weight *= 20.0);
        let loss = |layers: &[_; 3]| follow(&Follower { layers: layers.clone() }).0;
        assert_is_gradient(&follower.layers, &gradient(&follower, &follow(&follower).1), loss);
    }
}
