//! Trains the post-filter to bring each source's beams near to its early sound.
//!
//! Its inputs include its own last outputs, so scenes are heard in rounds, each with the weights so far.

mod examples;
mod guides;

use ormia_core::{
    dsp::simd::{Complex, Lanes, in_turn, vectorized},
    isolate::{Activations, BEAMS, FEATURES, OUTPUTS, PostFilter, Real, TILE, Tile},
};
use rand::seq::IndexedRandom;
use rayon::prelude::*;

use self::examples::{Example, examples};
use super::{
    Plan,
    backprop::{Backward, Batch, Gradient, flushed, through_relu},
    optimizer::{Optimizer, initialize},
    progress::Progress,
};
use crate::{scene::rng_for, sounds::Sounds};

const ROUNDS: usize = 12;
const ROUND_SCENES: usize = 120;
const ROUND_STEPS: usize = 2_500;
/// Examples are kept from this many rounds.
const REPLAY_ROUNDS: usize = 6;
const STEP_BATCHES: usize = 64;
const RATE: f32 = 0.004;

pub fn train(sounds: &Sounds, plan: &Plan) -> PostFilter {
    let (mut model, [scenes, steps]) =
        (PostFilter::default(), [ROUND_SCENES, ROUND_STEPS].map(|count| plan.scaled(count)));
    initialize(&mut model.layers, &mut rng_for(plan.seed, 10, 0));
    model.layers[2].biases[BEAMS - 2..BEAMS].fill(0.3);
    let mut optimizer = Optimizer::new(&model.layers, RATE, ROUNDS * steps);
    let (progress, mut replay) = (Progress::new("isolation", ROUNDS * steps), Vec::<Vec<Example>>::new());
    for round in 0..ROUNDS {
        let listen = |index: usize| examples(sounds, &model, &mut rng_for(plan.seed, 11, round * scenes + index));
        replay.drain(..replay.len().saturating_sub((REPLAY_ROUNDS - 1) * scenes));
        replay.par_extend((0..scenes).into_par_iter().with_max_len(1).map(listen));
        let all = Vec::from_iter(replay.iter().flatten());
        for step in round * steps..(round + 1) * steps {
            let learn = |half: usize| {
                let (mut backward, mut rng) =
                    (Backward::new(&model.layers, through_relu), rng_for(plan.seed, 12, 2 * step + half));
                let mut loss = 0.0;
                for _ in 0..STEP_BATCHES / 2 {
                    loss += learn_batch(
                        &model,
                        [(); 4].map(|()| *all.choose(&mut rng).expect("some source sounded")),
                        &mut backward,
                    );
                }
                progress.note_loss(loss / (STEP_BATCHES / 2) as f32);
                backward.gradient
            };
            let (mut gradient, other): (Gradient, _) = rayon::join(|| learn(0), || learn(1));
            gradient.add_scaled(&other, 1.0);
            optimizer.step(&mut model.layers, &gradient);
            progress.advance();
        }
    }
    model
}

#[inline(always)]
fn joined(examples: [&Example; 4], row: impl Fn(&Example) -> Real) -> Batch {
    let mut batch = Batch::ZERO;
    for (lanes, example) in in_turn(batch.as_chunks_mut::<TILE>().0).zip(examples) {
        *lanes = row(example).0;
    }
    batch
}

/// Adds the gradient of four examples' losses, and gives their mean.
fn learn_batch(model: &PostFilter, examples: [&Example; 4], backward: &mut Backward) -> f32 {
    let (mut inputs, mut activations, mut grad) =
        ([Batch::ZERO; FEATURES], Activations::default(), [Lanes::ZERO; OUTPUTS]);
    vectorized(
        #[inline(always)]
        || {
            for (index, input) in inputs.iter_mut().enumerate() {
                *input = joined(examples, |example| example.features[index]);
            }
            model.run(&inputs, &mut activations);
            let tile = |tile: &dyn Fn(&Example) -> Tile| Complex {
                re: joined(examples, |example| tile(example).re),
                im: joined(examples, |example| tile(example).im),
            };
            let beams: [_; BEAMS] = std::array::from_fn(|beam| tile(&|example| example.beams[beam]));
            let mut error = tile(&|example| example.target) * -1.0;
            for (beam, gain) in in_turn(beams).zip(&activations.outputs) {
                error = error + beam * *gain;
            }
            for (grad, beam) in in_turn(&mut grad).zip(beams) {
                *grad = flushed(error.in_phase(beam) * 2.0);
            }
            let (share, [power, in_phase]) =
                (activations.outputs[BEAMS].sigmoid(), [0, 1].map(|sum| joined(examples, |example| example.rest[sum])));
            grad[BEAMS] = flushed((share * power - in_phase) * share * (1.0 - share) * 2.0);
            backward.add([&inputs, &activations.first, &activations.second], &grad);
            (error.power() + share * (share * power - in_phase * 2.0)).sum() / 4.0
        },
    )
}

#[cfg(test)]
mod tests {
    use ormia_synth::voice;

    use super::*;
    use crate::{learn::backprop::assert_is_gradient, simulate::RATE_HZ};

    #[test]
    fn the_gradient_matches_the_change_in_the_loss() {
        let (mut model, mut rng) = (PostFilter::default(), rng_for(0, 0, 0));
        initialize(&mut model.layers, &mut rng);
        let examples = examples(&Sounds::new(vec![vec![voice(0, RATE_HZ as u32, 4.0)]], Vec::new()), &model, &mut rng);
        let learn = |model: &PostFilter| {
            let mut backward = Backward::new(&model.layers, through_relu);
            let batches = examples.as_chunks::<4>().0.iter().take(40);
            (batches.map(|four| 4.0 * learn_batch(model, four.each_ref(), &mut backward)).sum(), backward.gradient)
        };
        assert_is_gradient(&model.layers, &learn(&model).1, |layers| learn(&PostFilter { layers: layers.clone() }).0);
    }
}
