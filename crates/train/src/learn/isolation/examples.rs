//! Isolates a simulated scene's sources, and keeps some of the post-filter's inputs with what it should have given.

use glam::Vec4;
use ormia_core::{
    isolate::{
        BATCH, BEAMS, FEATURES, Field, Guides, Mode, PostFilter, Real, Run, Separator, TILE, Tile, Transform,
        Workspace, beam, power, steering,
    },
    nn::rows,
    take::Identity,
};
use rand::rngs::SmallRng;

use super::guides::guides;
use crate::{
    simulate::{
        RATE_HZ,
        mixtures::{self, Mixture},
        random::Draw,
    },
    sounds::Sounds,
};

/// About this many tiles are kept of each source in each mode.
const SOURCE_EXAMPLES: f32 = 450.0;
/// The weight of a source's share of the rest, against that of its own sound.
const SHARE_WEIGHT: f32 = 0.15;
/// Frames of silence before the first.
const PAST: usize = Mode::MOST_TAPS;

/// One tile of one source in one frame, scaled so that its squared error is its loss.
#[derive(Clone)]
pub struct Example {
    pub features: [Real; FEATURES],
    pub beams: [Tile; BEAMS],
    pub target: Tile,
    /// The power of what the sources leave, and the part of it that is in phase with this source's reverberation.
    pub rest: [Real; 2],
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

/// Hears one scene in both modes.
pub fn examples(sounds: &Sounds, model: &PostFilter, rng: &mut SmallRng) -> Vec<Example> {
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
