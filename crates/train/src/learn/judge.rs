//! Trains the judge, through the pooling of its votes.

use anyhow::Result;
use ormia_core::{
    full::{
        BANDS, FRAMES_PER_STEP, Judge, Listener,
        features::{Evidence, HINTS},
        judge::{Activity, CONTEXT, CONTEXT_RATE, FIRST, OUTPUTS},
    },
    lanes::{Lanes, vectorized},
};
use rand::{RngExt, rngs::SmallRng};

use super::{
    Plan,
    backprop::{Backward, Batch, Gradient, flushed, through_relu},
    optimizer::initialize,
    pooling::{Pool, loss_and_slopes},
    schedule::Schedule,
};
use crate::scene::{Scene, Scenes, rng_for};

const SCHEDULE: Schedule =
    Schedule { name: "judge", purpose: 1, steps: 16_000, rate: 0.016, scenes_in_a_step: 6, scenes_restocked: 6 };
const EXCERPT_STEPS: usize = 300;

pub fn train(scenes: &dyn Scenes, plan: &Plan) -> Result<Judge> {
    let mut judge = Judge::default();
    initialize(&mut judge.layers, &mut rng_for(plan.seed, 0, 0));
    judge.layers[2].biases[HINTS] = -4.0;
    let learn = |tape: &mut Tape, layers: &[_; 3], scene: &Scene, rng: &mut SmallRng| {
        let first_step = rng.random_range(0..=scene.steps().saturating_sub(EXCERPT_STEPS / 2) + 60).saturating_sub(60);
        tape.learn(&Judge { layers: layers.clone() }, scene, first_step)
    };
    SCHEDULE.run(&mut judge.layers, plan, |rng| scenes.draw(rng), learn)?;
    Ok(judge)
}

/// What the forward pass keeps for the backward pass. It is reused, since it is large.
#[derive(Default)]
struct Tape {
    frames: Vec<(Evidence, Activity)>,
}

impl Tape {
    /// The mean loss over an excerpt from `first_step` on, and its gradient.
    fn learn(&mut self, judge: &Judge, scene: &Scene, first_step: usize) -> (f32, Gradient) {
        let mut audio = scene.excerpt(first_step..first_step + EXCERPT_STEPS);
        let mut listener = Box::new(Listener::new(scene.sample_rate_hz));
        let (mut pools, mut sounding) = (Vec::new(), Vec::new());
        self.frames.resize_with(EXCERPT_STEPS * FRAMES_PER_STEP as usize + 1, Default::default);
        while let Some((hop, rest)) = audio.split_at_checked(listener.transform().samples_to_next_frame()) {
            audio = rest;
            listener.push(hop, judge);
            let labels = scene.present(first_step + pools.len() / FRAMES_PER_STEP as usize);
            let (evidence, activity) = &mut self.frames[pools.len()];
            sounding.push(listener.votes().is_some());
            pools.push(match listener.votes() {
                Some(votes) => {
                    evidence.clone_from(listener.workings().0);
                    activity.clone_from(listener.workings().1);
                    vectorized(
                        #[inline(always)]
                        || Pool::gather(&votes.direction, &votes.weight, labels),
                    )
                }
                None => Pool::gather(&Default::default(), &Lanes::ZERO, labels),
            });
        }
        let (loss, slopes) = loss_and_slopes(&pools, scene.events.len());
        let scale = 1.0 / (EXCERPT_STEPS * FRAMES_PER_STEP as usize) as f32;
        let mut backward = Backward::new(&judge.layers, through_relu);
        let mut context = [Batch::ZERO; CONTEXT];
        for (((evidence, activity), slopes), &is_sounding) in self.frames.iter().zip(&slopes).zip(&sounding).rev() {
            if is_sounding {
                let slope = vectorized(
                    #[inline(always)]
                    || output_slopes(evidence, activity, slopes, scale),
                );
                let inputs = [&evidence.features[..], &activity.first, &activity.second];
                backward.add_adjusted(inputs, &slope, |first| through_context(first, &mut context));
            } else {
                context = [Batch::ZERO; CONTEXT];
            }
        }
        (loss * scale, backward.gradient)
    }
}

#[inline(always)]
fn output_slopes(evidence: &Evidence, activity: &Activity, slopes: &Pool, scale: f32) -> [Batch; OUTPUTS] {
    let (mix, weight) = (activity.mix(evidence), activity.weight());
    let direction = mix.normalize();
    let (at_direction, at_log_weight) = slopes.spread(&direction, &weight);
    let at_mix = (at_direction - direction * direction.dot(&at_direction)) * (1.0 / mix.length().max(0.02));
    let mut outputs = [flushed(at_log_weight * (1.0 - weight) * scale); OUTPUTS];
    for (output, hint) in outputs.iter_mut().zip(&evidence.hints) {
        *output = flushed(at_mix.dot(hint) * scale);
    }
    outputs
}

/// Moves the slopes of the context units onto the units that they average. `later` carries them back in time.
fn through_context(slopes: &mut [Batch], later: &mut [Batch; CONTEXT]) {
    let (first, context) = slopes.split_at_mut(FIRST);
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
        let (scene, mut judge) = (scene(3), Judge::default());
        initialize(&mut judge.layers, &mut rng_for(0, 0, 0));
        let learn = |judge: &Judge| Tape::default().learn(judge, &scene, 100);
        assert_is_gradient(&judge.layers, &learn(&judge).1, |layers| learn(&Judge { layers: layers.clone() }).0);
    }
}
