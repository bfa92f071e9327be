//! Trains the follower. Its output steers the candidates that it is then shown, so training goes in rounds:
//! run the tracker, label its candidates, learn from all that has been seen, and run it again.

use std::sync::Arc;

use anyhow::Result;
use glam::Vec3;
use ormia_core::{
    Analyzer, Models, Settings,
    full::{
        Follower, FullModel, Judge,
        tracker::{
            Candidate,
            follower::{Brief, CONFIDENCE, OUTPUTS, PLACES, TRAITS},
        },
    },
    lanes::{Vectors, vectorized},
};
use rand::{rngs::SmallRng, seq::SliceRandom};
use rayon::prelude::*;

use super::{
    Plan,
    backprop::{Backward, Batch, Gradient, through_relu},
    optimizer::{Optimizer, initialize},
    progress::Progress,
};
use crate::{
    evaluate::HIT_DEG,
    scene::{Presence, Scene, Scenes, rng_for},
    simulate::random::Draw,
};

/// Scenes and passes over the samples in each round.
const ROUNDS: [(usize, usize); 4] = [(200, 6), (800, 4), (2500, 2), (5500, 4)];
const RATE: f32 = 0.006;
const STEP_SAMPLES: usize = 4096;
/// Neighbouring steps are alike, so only this share of them is kept.
const KEPT_STEPS: f32 = 0.12;
/// An error of this many radians (7°) costs 1. The cost flattens out below `FINE_ERROR` (0.2°).
const UNIT_ERROR: f32 = 0.12;
const FINE_ERROR: f32 = 0.0035;
/// A candidate this far from a source is still taught to move towards it.
const TAUGHT_DEG: f32 = 28.0;

#[derive(Clone)]
struct Sample {
    traits: [f32; TRAITS],
    places: [Vec3; PLACES],
    heights: [f32; PLACES],
    lift: Vec3,
    truth: Vec3,
    place_weight: f32,
    is_source: bool,
    confidence_weight: f32,
}

pub fn train(scenes: &dyn Scenes, judge: &Judge, plan: &Plan) -> Result<Follower> {
    let (mut follower, mut rng) = (Follower::default(), rng_for(plan.seed, 3, 0));
    initialize(&mut follower.layers, &mut rng);
    follower.layers[2].biases[CONFIDENCE] = -3.0;
    let (mut samples, mut drawn) = (Vec::new(), 0);
    for (round, (count, passes)) in ROUNDS.into_iter().enumerate() {
        let count = plan.scaled(count);
        let full = FullModel { judge: judge.clone(), follower: follower.clone() };
        let models = Arc::new(Models { full, ..Models::default() });
        let progress = Progress::new(&format!("follower {}/{}, listening", round + 1, ROUNDS.len()), count);
        let watch_one = |index| {
            let mut rng = rng_for(plan.seed, 4, index);
            let samples = watch(&scenes.draw(&mut rng)?, &models, &mut rng);
            progress.advance();
            samples
        };
        let fresh: Vec<Vec<Sample>> = (drawn..drawn + count).into_par_iter().map(watch_one).collect::<Result<_>>()?;
        drop(progress);
        drawn += count;
        if round == 1 {
            // An untrained follower's candidates teach little about a trained one's.
            samples.clear();
        }
        samples.extend(fresh.into_iter().flatten());

        let steps = passes * samples.len().div_ceil(STEP_SAMPLES);
        let progress = Progress::new(&format!("follower {}/{}, learning", round + 1, ROUNDS.len()), steps);
        let mut optimizer = Optimizer::new(&follower.layers, RATE, steps);
        for _ in 0..passes {
            samples.shuffle(&mut rng);
            for step in samples.chunks(STEP_SAMPLES) {
                let parts: Vec<_> = step.par_chunks(STEP_SAMPLES / 4).map(|part| learn(&follower, part)).collect();
                let mut sum = Gradient::zeros(&follower.layers);
                parts.iter().for_each(|(_, gradient)| sum.add_scaled(gradient, 1.0));
                progress.note_loss(parts.iter().map(|(loss, _)| loss).sum::<f32>() / step.len() as f32);
                optimizer.step(&mut follower.layers, &sum);
                progress.advance();
            }
        }
    }
    Ok(follower)
}

/// Runs the product on `scene`, and labels its candidates.
fn watch(scene: &Scene, models: &Arc<Models>, rng: &mut SmallRng) -> Result<Vec<Sample>> {
    let mut analyzer = Analyzer::with_models(scene.sample_rate_hz, Settings::default(), models.clone())?;
    let mut samples = Vec::new();
    // Some runs start in the middle of a sound, as after a seek.
    let first_step = if rng.chance(0.15) { rng.between(0.0, scene.steps() as f32 / 3.0) as usize } else { 0 };
    for step in first_step..scene.steps() {
        analyzer.push(scene.excerpt(step..step + 1), |_| {});
        if !rng.chance(KEPT_STEPS) {
            continue;
        }
        let brief = analyzer.tracker().brief();
        let mut candidates: Vec<Candidate> = analyzer.tracker().candidates().collect();
        candidates.sort_by(|a, b| b.strength.total_cmp(&a.strength));
        // Each source goes to the strongest candidate near it. Any other is a duplicate.
        let mut unclaimed: Vec<_> = scene.present(step).map(|(_, label)| label).collect();
        for Candidate { slot, direction, confidence, .. } in candidates {
            let angle_deg = |index: usize| unclaimed[index].direction.angle_between(direction).to_degrees();
            let nearest =
                (0..unclaimed.len()).map(|index| (index, angle_deg(index))).min_by(|a, b| a.1.total_cmp(&b.1));
            let (truth, place_weight, is_source, mut confidence_weight) = match nearest {
                Some((index, angle)) if angle < HIT_DEG => {
                    let label = unclaimed.swap_remove(index);
                    let sounds = label.presence == Presence::Sounding;
                    (label.direction, if sounds { 1.0 } else { 0.3 }, true, if sounds { 1.0 } else { 0.05 })
                }
                Some((index, angle)) if angle < TAUGHT_DEG => (unclaimed[index].direction, confidence, false, 1.0),
                _ => (direction, 0.0, false, 1.0),
            };
            if !is_source && place_weight < 0.05 {
                // Most candidates are plainly nothing, so a few stand for many.
                let kept = (confidence * 5.0).clamp(0.04, 1.0);
                if !rng.chance(kept) {
                    continue;
                }
                confidence_weight /= kept;
            }
            let (traits, places) = (
                brief.traits.each_ref().map(|lanes| lanes[slot]),
                brief.places.each_ref().map(|place| place.get(slot)),
            );
            let (heights, lift) = (brief.heights.each_ref().map(|lanes| lanes[slot]), brief.lift.get(slot));
            samples.push(Sample { traits, places, heights, lift, truth, place_weight, is_source, confidence_weight });
        }
    }
    Ok(samples)
}

/// The summed loss of `samples`, and its gradient.
fn learn(follower: &Follower, samples: &[Sample]) -> (f32, Gradient) {
    let (mut loss, mut backward) = (0.0, Backward::new(&follower.layers, through_relu));
    for batch in samples.chunks(64) {
        let (mut brief, mut truth) = (Brief::<64>::default(), Vectors::default());
        let [mut place_weight, mut is_source, mut confidence_weight] = [Batch::ZERO; 3];
        for (lane, sample) in batch.iter().enumerate() {
            brief.traits.iter_mut().zip(sample.traits).for_each(|(lanes, value)| lanes[lane] = value);
            brief.places.iter_mut().zip(sample.places).for_each(|(lanes, place)| lanes.set(lane, place));
            brief.heights.iter_mut().zip(sample.heights).for_each(|(lanes, height)| lanes[lane] = height);
            brief.lift.set(lane, sample.lift);
            truth.set(lane, sample.truth);
            (place_weight[lane], confidence_weight[lane]) = (sample.place_weight, sample.confidence_weight);
            is_source[lane] = f32::from(sample.is_source);
        }
        let verdict = follower.run(&brief);
        let mut slope = [Batch::ZERO; OUTPUTS];
        loss += vectorized(
            #[inline(always)]
            || {
                let (shares, confidence) = (verdict.shares(0.5), verdict.confidence());
                let blend = brief.blend(&shares);
                let direction = blend.normalize();
                let miss = direction - truth;
                let error = (miss.dot(&miss) + FINE_ERROR * FINE_ERROR).sqrt();
                let at_blend = (miss - direction * direction.dot(&miss))
                    * (place_weight / (error * UNIT_ERROR * blend.length().max(0.1)));
                let at_height = at_blend.dot(&brief.lift);
                let at_place = at_blend - Vectors::splat(brief.up) * at_height;
                for place in 0..PLACES {
                    slope[place] = at_place.dot(&brief.places[place]);
                    slope[PLACES + place] = at_height * brief.heights[place];
                }
                for (slopes, shares) in slope.chunks_exact_mut(PLACES).zip(&shares) {
                    through_softmax(slopes, shares);
                }
                slope[CONFIDENCE] = (confidence - is_source) * confidence_weight;
                let likelihood = (confidence + is_source - 1.0).map(f32::abs).max(1e-7);
                (error * place_weight / UNIT_ERROR - likelihood.map(f32::ln) * confidence_weight).sum()
            },
        );
        backward.add([&brief.traits, &verdict.first, &verdict.second], &slope);
    }
    (loss, backward.gradient)
}

#[inline(always)]
fn through_softmax(slopes: &mut [Batch], shares: &[Batch]) {
    let mut mean = Batch::ZERO;
    for (slope, share) in slopes.iter().zip(shares) {
        mean += *slope * *share;
    }
    for (slope, share) in slopes.iter_mut().zip(shares) {
        *slope = (*slope - mean) * *share * std::f32::consts::LN_2;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::{backprop::assert_is_gradient, tests::scene};

    #[test]
    fn the_gradient_matches_the_change_in_the_loss() {
        let (mut follower, mut rng) = (Follower::default(), rng_for(0, 0, 0));
        let samples = watch(&scene(3), &Models::embedded().unwrap(), &mut rng).unwrap();
        initialize(&mut follower.layers, &mut rng);
        let loss = |layers: &[_; 3]| learn(&Follower { layers: layers.clone() }, &samples).0;
        assert_is_gradient(&follower.layers, &learn(&follower, &samples).1, loss);
    }
}
