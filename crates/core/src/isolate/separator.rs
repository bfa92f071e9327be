//! Takes one frame after another through the beams and the post-filter.

use super::{
    Activations, BEAMS, Beams, CLASSES, Features, Field, Guide, Guides, Mode, PostFilter, Real, TINY, Tile, TileModel,
    beam,
    beams::{Beamformer, SharedTile, SourceTile, Steering},
    features::{Evidence, Memory, Situation, Spectrum},
    power,
};
use crate::{
    dsp::simd::{in_turn, vectorized},
    nn::rows,
};

/// What is left of a source's decaying power a frame later.
const DECAY: f32 = 0.8;
/// A frame with less than the first share of its power outside one source's beam is that source, and stays untouched.
/// From the second on, it is filtered in full.
const DRY: (f32, f32) = (0.003, 0.015);
/// No bin of a source has more than this many times the input's power. Some can have more, where others cancel it.
const MOST_POWER: f32 = 2.0;

/// Gets the post-filter's inputs for each source and tile.
type Observer<'a> = dyn FnMut(Guide, usize, &Features, &Beams) + 'a;

/// One source in one frame.
#[derive(Clone)]
pub struct Isolated {
    /// `None` while its class is silent.
    pub guide: Option<Guide>,
    /// Its direct sound, with the first reflections that come from its side.
    pub sound: Vec<Tile>,
    /// Its share of what is left of the field without every source's sound: its reverberation, mostly.
    pub share: Vec<Real>,
    memories: Vec<Memory>,
    speed: f32,
}

/// It allocates when built and never after.
pub struct Separator {
    /// By class.
    sources: Vec<Isolated>,
    beamformer: Box<Beamformer>,
    shared: Vec<SharedTile>,
    tiles: Vec<[SourceTile; CLASSES]>,
    all_decaying: Vec<Real>,
    spectrum: Spectrum,
    activations: Box<Activations<{ super::TILE }>>,
}

impl Separator {
    pub fn new(tiles: usize, models: &[TileModel]) -> Self {
        let source = Isolated {
            guide: None,
            sound: vec![Tile::default(); tiles],
            share: vec![Real::ZERO; tiles],
            memories: vec![Memory::default(); models.len()],
            speed: 0.0,
        };
        Self {
            sources: vec![source; CLASSES],
            beamformer: Box::default(),
            shared: vec![SharedTile::default(); models.len()],
            tiles: vec![Default::default(); models.len()],
            all_decaying: vec![Real::ZERO; models.len()],
            spectrum: Spectrum::new(models.len()),
            activations: Box::default(),
        }
    }

    pub fn forget(&mut self) {
        self.sources.iter_mut().for_each(|source| source.guide = None);
        self.all_decaying.fill(Real::ZERO);
    }

    /// Those that sound in the latest frame.
    pub fn sources(&self) -> impl Iterator<Item = (Guide, &Isolated)> + Clone {
        self.sources.iter().filter_map(|source| Some((source.guide?, source)))
    }

    /// `frames` gives a tile's frames up to the present one.
    pub fn separate<'a>(
        &mut self,
        (models, network): (&[TileModel], &PostFilter),
        (frames, guides): (&dyn Fn(usize) -> &'a [Field], &Guides),
        observe: &mut Observer,
    ) {
        self.follow(guides);
        let classes = || guides.iter().enumerate().filter_map(|(class, guide)| Some((class, (*guide)?)));
        let mut steerings = [Steering::default(); CLASSES];
        classes().for_each(|(class, _)| steerings[class] = Steering::new(guides, class));
        let present = |tile: usize| frames(tile).last().expect("there is a frame");
        for (tile, model) in models.iter().enumerate().filter(|_| classes().next().is_some()) {
            self.shared[tile] = self.beamformer.run((model, frames(tile)), (guides, &steerings), &mut self.tiles[tile]);
        }
        for (class, guide) in classes() {
            let rivals = classes().filter(|(other, _)| *other != class);
            let cosines = rivals.map(|(_, rival)| rival.direction.dot(guide.direction));
            let situation = Situation {
                is_whole: models[0].mode == Mode::Whole,
                rivals: classes().count() - 1,
                nearest_rival: cosines.fold(-1.0, f32::max),
                experience: models[0].mixture.experience(class, guide),
                speed: self.sources[class].speed,
            };
            self.filter((class, guide), (network, &situation), observe);
            self.extend_upwards(class, steerings[class], &present);
        }
        self.keep_dry_sound(&steerings, &present);
        self.remember();
    }

    fn follow(&mut self, guides: &Guides) {
        for (source, &guide) in self.sources.iter_mut().zip(guides) {
            match (std::mem::replace(&mut source.guide, guide), guide) {
                (Some(last), Some(now)) if last.source == now.source => {
                    source.speed += (last.direction.distance(now.direction) - source.speed) * 0.3;
                    source.speed = source.speed.max(1e-9);
                }
                (_, Some(_)) => {
                    source.memories.fill(Memory::default());
                    source.speed = 0.0;
                }
                _ => {}
            }
        }
    }

    fn filter(
        &mut self,
        (class, guide): (usize, Guide),
        (network, situation): (&PostFilter, &Situation),
        observe: &mut Observer,
    ) {
        vectorized(
            #[inline(always)]
            || {
                let Self { sources, shared, tiles, all_decaying, spectrum, activations, .. } = self;
                let Isolated { sound, share, memories, .. } = &mut sources[class];
                for (tile, shared) in shared.iter().enumerate() {
                    spectrum.set(tile, Evidence::new(shared, &tiles[tile][class], guide.direction));
                }
                spectrum.finish();
                for (tile, shared) in shared.iter().enumerate() {
                    let own = &tiles[tile][class];
                    let features =
                        spectrum.features((tile, shared, own), (&mut memories[tile], all_decaying[tile]), situation);
                    observe(guide, tile, &features, &own.beams);
                    network.run(rows(&features), activations);
                    let mut sum = Tile::default();
                    for (beam, gain) in in_turn(own.beams.all()).zip(&activations.outputs) {
                        sum = sum + beam * *gain;
                    }
                    sound[tile] = sum * (shared.power * MOST_POWER / (sum.power() + TINY)).min(1.0).sqrt();
                    share[tile] = activations.outputs[BEAMS].sigmoid();
                }
            },
        )
    }

    /// Above the models, the plain beam gets the gain that it has just below.
    fn extend_upwards<'a>(&mut self, class: usize, steering: Steering, present: &impl Fn(usize) -> &'a Field) {
        vectorized(
            #[inline(always)]
            || {
                let (Isolated { sound, share, .. }, last) = (&mut self.sources[class], self.shared.len() - 1);
                let plain = self.tiles[last][class].beams.plain;
                let gain = (plain.in_phase(sound[last]).sum() / (plain.power().sum() + TINY)).clamp(0.0, 1.0);
                for tile in in_turn(last + 1..sound.len()) {
                    (sound[tile], share[tile]) = (beam(steering.plain, present(tile)) * gain, share[last]);
                }
            },
        )
    }

    /// Dereverberation takes a held note for its own echo, and a network is never exact.
    fn keep_dry_sound<'a>(&mut self, steerings: &[Steering; CLASSES], present: &impl Fn(usize) -> &'a Field) {
        vectorized(
            #[inline(always)]
            || {
                let (mut total, mut beams) = (Real::ZERO, [Real::ZERO; CLASSES]);
                for (shared, sources) in self.shared.iter().zip(&self.tiles) {
                    total += shared.power;
                    for class in in_turn(0..CLASSES).filter(|&class| self.sources[class].guide.is_some()) {
                        beams[class] += sources[class].beams.plain.power();
                    }
                }
                let best = (0..CLASSES).rev().max_by(|&a, &b| beams[a].sum().total_cmp(&beams[b].sum())).unwrap_or(0);
                let dryness = ((DRY.1 - (1.0 - beams[best].sum() / total.sum())) / (DRY.1 - DRY.0)).min(1.0);
                for (class, source) in
                    self.sources.iter_mut().enumerate().filter(|(_, source)| source.guide.is_some() && dryness > 0.0)
                {
                    for (tile, sound) in source.sound.iter_mut().enumerate() {
                        let plain = beam(steerings[best].plain, present(tile));
                        // A weaker sound in other bins is still filtered.
                        let outside = 1.0 - plain.power().sum() / power(present(tile)).sum();
                        let part = dryness * (2.0 - 10.0 * outside).clamp(0.0, 1.0);
                        *sound = *sound * (1.0 - part) + plain * if class == best { part } else { 0.0 };
                    }
                }
            },
        )
    }

    fn remember(&mut self) {
        vectorized(
            #[inline(always)]
            || {
                for decaying in in_turn(&mut self.all_decaying) {
                    *decaying = *decaying * DECAY + TINY;
                }
                for source in self.sources.iter_mut().filter(|source| source.guide.is_some()) {
                    for ((memory, sound), all) in
                        in_turn(&mut source.memories).zip(&source.sound).zip(&mut self.all_decaying)
                    {
                        memory.last_power = sound.power() + TINY;
                        memory.decaying_power = memory.decaying_power * DECAY + memory.last_power * (1.0 - DECAY);
                        *all += memory.last_power * (1.0 - DECAY);
                    }
                }
            },
        )
    }
}
