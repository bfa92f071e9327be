//! Trains the post-filter to bring each source's beams near to its early sound.
//!
//! Its inputs include its own last outputs, so scenes are heard in rounds, each with the weights so far.

use glam::{Vec3, Vec4};
use ormia_core::{
    dsp::simd::{Complex, Lanes, in_turn, vectorized},
    isolate::{
        Activations, BATCH, BEAMS, FEATURES, Field, Guide, Guides, Mode, OUTPUTS, PostFilter, Real, Roster, Run,
        Separator, TILE, Tile, Transform, Workspace, beam, power, steering,
    },
    nn::rows,
    take::Identity,
};
use rand::{RngExt, rngs::SmallRng, seq::IndexedRandom};
use rayon::prelude::*;

use super::{
    Plan,
    backprop::{Backward, Batch, Gradient, flushed, through_relu},
    optimizer::{Optimizer, initialize},
    progress::Progress,
};
use crate::{
    scene::{Presence, STEPS_PER_SECOND, rng_for},
    simulate::{
        RATE_HZ,
        mixtures::{self, Mixture, Part},
        random::Draw,
    },
    sounds::Sounds,
};

const ROUNDS: usize = 12;
const ROUND_SCENES: usize = 120;
const ROUND_STEPS: usize = 2_500;
/// Examples are kept from this many rounds.
const REPLAY_ROUNDS: usize = 6;
/// About this many tiles are kept of each source in each mode.
const SOURCE_EXAMPLES: f32 = 450.0;
const STEP_BATCHES: usize = 64;
const RATE: f32 = 0.004;
/// The weight of a source's share of the rest, against that of its own sound.
const SHARE_WEIGHT: f32 = 0.15;
/// Frames of silence before the first.
const PAST: usize = Mode::MOST_TAPS;

/// One tile of one source in one frame, scaled so that its squared error is its loss.
#[derive(Clone)]
struct Example {
    features: [Real; FEATURES],
    beams: [Tile; BEAMS],
    target: Tile,
    /// The power of what the sources leave, and the part of it that is in phase with this source's reverberation.
    rest: [Real; 2],
}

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

/// By tile, then by frame, after [`PAST`] silent ones.
fn spectra(transform: &mut Transform, signal: &[Vec4]) -> Vec<Vec<Field>> {
    let (hop, mut fields) = (transform.hop(), vec![Field::default(); transform.tiles()]);
    let silence = std::iter::repeat_n([0.0; 4], hop);
    let audio = Vec::from_iter(silence.chain(signal.iter().map(|sample| [sample.w, sample.y, sample.z, sample.x])));
    let mut tiles = vec![vec![Field::default(); PAST]; fields.len()];
    for window in audio.windows(2 * hop).step_by(hop) {
        transform.analyse_field(window, &mut fields);
        tiles.iter_mut().zip(&fields).for_each(|(frames, field)| frames.push(*field));
    }
    tiles
}

/// What a tracker might say: directions that are off and waver, sounds that it misses, and now and then a ghost.
fn guides(rng: &mut SmallRng, parts: &[Part], (frames, hop): (usize, usize), mode: Mode) -> Vec<Guides> {
    let mut reports = vec![Vec::new(); frames];
    for (source, part) in (0..).zip(parts) {
        let (bias, spread) = (rng.direction() * rng.between(0.0, 0.3).powi(2), rng.log_between(0.003, 0.09));
        let period = if mode == Mode::Live { 10.0 } else { 25.0 };
        let [x, y, z, attention] = [(); 4].map(|()| rng.wander(frames, period));
        let is_still = part.labels[0].direction == part.labels[part.labels.len() - 1].direction;
        let spread = spread * if is_still { f32::from(mode == Mode::Live) * 0.5 } else { 1.0 };
        // One that is never found must still be kept out of the others.
        let (least_attention, lead) = (
            if source > 0 && rng.chance(0.08) { 9.0 } else { rng.between(-3.0, -1.0) },
            if mode == Mode::Live { 1 } else { 10 },
        );
        for frame in (0..frames).filter(|&frame| attention[frame] > least_attention) {
            let step = (frame * hop * STEPS_PER_SECOND / RATE_HZ).min(part.labels.len() - 1);
            let near = &part.labels[step.saturating_sub(3)..part.labels.len().min(step + lead)];
            let direction = part.labels[step].direction + bias + Vec3::new(x[frame], y[frame], z[frame]) * spread;
            if near.iter().any(|label| label.presence == Presence::Sounding) {
                reports[frame].push(Guide { source: Identity::Source(source), direction: direction.normalize() });
            }
        }
    }
    let (ghost, first) = (
        Guide { source: Identity::Source(parts.len() as u32), direction: rng.direction() },
        rng.random_range(0..4 * frames),
    );
    reports.iter_mut().skip(first).take(rng.random_range(1..40)).for_each(|reports| reports.push(ghost));
    let mut roster = Roster::default();
    let end_frame = |reports: Vec<Guide>| {
        reports.into_iter().for_each(|guide| roster.report(guide));
        roster.end_frame()
    };
    reports.into_iter().map(end_frame).collect()
}

/// Hears one scene in both modes.
fn examples(sounds: &Sounds, model: &PostFilter, rng: &mut SmallRng) -> Vec<Example> {
    let (Mixture { mix, parts }, mut transform) = (mixtures::draw(rng, sounds), Transform::new(RATE_HZ as u32));
    let mix = spectra(&mut transform, &mix);
    let truths =
        Vec::from_iter(parts.iter().map(|part| [&part.early, &part.wet].map(|signal| spectra(&mut transform, signal))));
    let scene = Spectra { mix, truths };
    let frames = scene.mix[0].len() - PAST;
    let mut hear = |mode| {
        let guides = guides(rng, &parts, (frames, transform.hop()), mode);
        scene.hear((&transform, mode), model, &guides, rng)
    };
    [Mode::Live, Mode::Whole].map(&mut hear).concat()
}

struct Spectra {
    mix: Vec<Vec<Field>>,
    /// Each source's early and whole sound.
    truths: Vec<[Vec<Vec<Field>>; 2]>,
}

impl Spectra {
    /// Each source counts by its error in decibels, whatever its level and however hard it is.
    fn hear(
        &self,
        (transform, mode): (&Transform, Mode),
        model: &PostFilter,
        guides: &[Guides],
        rng: &mut SmallRng,
    ) -> Vec<Example> {
        let (mut models, mut workspace) = (mode.models(transform), Workspace::new(mode, guides.len()));
        let mut separator = Separator::new(transform.tiles(), &models);
        let mean_power =
            |frames: &Vec<Field>| frames.iter().fold(Real::ZERO, |sum, frame| sum + power(frame)) / guides.len() as f32;
        let usual = Vec::from_iter(self.mix.iter().map(|frames| mean_power(frames).sum() / TILE as f32));
        // Between the error's energy and its share in each band, which intelligibility needs.
        let emphasis = Vec::from_iter(usual.iter().enumerate().map(|(tile, power)| {
            (power + 1e-5 * usual.iter().sum::<f32>()).powf(-0.55) * ((tile + 1) as f32).powf(-0.55)
        }));
        let importance =
            Vec::from_iter(usual.iter().zip(&emphasis).map(|(power, emphasis)| (power * emphasis).powf(0.7)));
        let per_frame = SOURCE_EXAMPLES / guides.len() as f32 / importance.iter().sum::<f32>();
        let (mut kept, mut errors) = (Vec::<(usize, Example)>::new(), vec![1e-20; self.truths.len() + 1]);
        for (frame, own_guides) in guides.iter().enumerate() {
            for (tile, (model, frames)) in models.iter_mut().zip(&self.mix).enumerate() {
                let heard = match mode {
                    Mode::Live => {
                        (frame > 0 && (frame - 1) % BATCH == tile % BATCH).then_some(frame.saturating_sub(BATCH)..frame)
                    }
                    Mode::Whole => (frame == 0).then_some(0..guides.len()),
                };
                if let Some(heard) = heard {
                    model.adapt(&[Run { frames: &frames[..PAST + heard.end], guides: &guides[heard] }], &mut workspace);
                }
            }
            let (now, mut seen) = (PAST + frame, Vec::new());
            separator.separate(
                (&models, model),
                (&|tile| &self.mix[tile][..=now], own_guides),
                &mut |guide, tile, features, beams| {
                    let chance = (per_frame * importance[tile]).min(1.0);
                    if rng.chance(chance) {
                        seen.push((guide, tile, chance, *features, beams.all()));
                    }
                },
            );
            for (guide, tile, chance, features, beams) in seen {
                let Identity::Source(source) = guide.source else { continue };
                let (input, source) = (self.mix[tile][now], source as usize);
                let [early, wet] = self
                    .truths
                    .get(source)
                    .map_or_else(Default::default, |truth| truth.each_ref().map(|truth| truth[tile][now]));
                let (target, mut left, mut own_left) = (beam(steering(guide.direction), &early), input, wet);
                let weight =
                    (power(&input) / usual[tile] + 0.05).map(|level| level.powf(-0.2)) * (emphasis[tile] / chance);
                for (other, isolated) in separator.sources() {
                    let gains = steering(other.direction);
                    left = std::array::from_fn(|channel| left[channel] - isolated.sound[tile] * gains[channel]);
                    if other == guide {
                        own_left = std::array::from_fn(|channel| wet[channel] - isolated.sound[tile] * gains[channel]);
                        errors[source] +=
                            (((isolated.sound[tile] - target).power() + target.power() * 0.01 + power(&input) * 0.002)
                                * weight)
                                .sum();
                    }
                }
                let in_phase = (0..4).fold(Real::ZERO, |sum, channel| sum + left[channel].in_phase(own_left[channel]));
                let (features, scale) = (rows(&features).try_into().expect("as many rows"), weight.sqrt());
                let rest = [power(&left) * weight, in_phase * weight];
                kept.push((
                    source,
                    Example { features, beams: beams.map(|beam| beam * scale), target: target * scale, rest },
                ));
            }
        }
        let mut counts = vec![0.0; errors.len()];
        kept.iter().for_each(|(source, _)| counts[*source] += 1.0);
        // A ghost has no sound to measure its error by.
        let ghost = errors.len() - 1;
        (errors[ghost], counts[ghost]) = (errors.iter().sum(), counts.iter().sum());
        let all_rest = kept.iter().fold(1e-20, |sum, (_, example)| sum + example.rest[0].sum());
        let rest_scale = SHARE_WEIGHT * kept.len() as f32 / all_rest * 4.0;
        let scale = |(source, Example { features, beams, target, rest }): (usize, Example)| {
            let scale = (counts[source] / errors[source]).sqrt();
            Example {
                features,
                beams: beams.map(|beam| beam * scale),
                target: target * scale,
                rest: rest.map(|sum| sum * rest_scale),
            }
        };
        kept.into_iter().map(scale).collect()
    }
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
    use crate::learn::backprop::assert_is_gradient;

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
