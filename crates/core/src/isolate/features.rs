//! The post-filter's inputs for one source. None changes with the scene's level or rotation.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

use super::{
    BEAMS, Real, TILE, TINY,
    beams::{SharedTile, SourceTile},
};
use crate::{
    dsp::simd::{Vectors, in_turn, vectorized},
    nn::row_count,
};

pub const FEATURES: usize = row_count::<Features, TILE>();
/// Evidence is pooled over this many bins to each side, and then over this many tiles.
const NEAR_BINS: usize = 4;
const NEAR_TILES: usize = 3;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Features {
    bin: Summary,
    /// Over 3 bins, 9 bins, 7 tiles and all of them.
    around: [Summary; 4],
    /// Over 3 bins, a frame ago.
    before: Summary,
    beam_levels: [Real; 3],
    /// The cosine of the phase between each beam and the one before it.
    agreements: [Real; BEAMS - 1],
    distance: Real,
    rest_posterior: Real,
    usual_share: Real,
    usual_ratio: Real,
    mean_level: Real,
    /// Of the source's output a frame ago, and of its own and the others' as a room would prolong them.
    last_level: Real,
    own_decay: Real,
    others_decay: Real,
    frequency: Real,
    situation: [Real; 6],
}

/// Sums that can be pooled.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Evidence {
    power: Real,
    early_power: Real,
    previous_power: Real,
    beam_power: Real,
    minimum_variance_power: Real,
    posterior: Real,
    /// The active intensity towards the source, as a share of the energy.
    alignment: Real,
}

const SUMS: usize = row_count::<Evidence, TILE>();

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Summary {
    early_level: Real,
    late_share: Real,
    onset: Real,
    beam_ratio: Real,
    minimum_variance_ratio: Real,
    posterior: Real,
    alignment: Real,
}

/// What a source's earlier frames leave in one tile.
#[derive(Clone, Copy, Default)]
pub struct Memory {
    evidence: Evidence,
    pub last_power: Real,
    pub decaying_power: Real,
}

/// About a source as a whole.
pub struct Situation {
    pub is_whole: bool,
    pub rivals: usize,
    /// The cosine of the angle to the nearest.
    pub nearest_rival: f32,
    /// As `Mixture::experience` gives it.
    pub experience: (f32, f32),
    /// In radians a frame.
    pub speed: f32,
}

/// Of each power against its reference. Inlined among all the other features, this compiles to scalar code.
#[inline(never)]
fn levels<const N: usize>(ratios: [(&Real, &Real); N]) -> [Real; N] {
    vectorized(
        #[inline(always)]
        || {
            let mut levels = [Real::ZERO; N];
            for (level, (power, reference)) in in_turn(&mut levels).zip(&ratios) {
                *level = ((**power + TINY) / (**reference + TINY)).clamp(1e-4, 1e4).log2() * 0.3;
            }
            levels
        },
    )
}

impl Evidence {
    #[inline(always)]
    pub fn new(shared: &SharedTile, source: &SourceTile, direction: Vec3) -> Self {
        let [w, y, z, x] = shared.early;
        let intensity = Vectors { x: w.in_phase(x), y: w.in_phase(y), z: w.in_phase(z) };
        Self {
            power: shared.power,
            early_power: shared.early_power,
            previous_power: shared.previous_power,
            beam_power: source.beams.early.power(),
            minimum_variance_power: source.beams.minimum_variance.power(),
            posterior: source.posterior,
            alignment: intensity.along(direction) * 2.0 / shared.early_power,
        }
    }

    #[inline(always)]
    fn rows(&mut self) -> &mut [Real; SUMS] {
        bytemuck::cast_mut(self)
    }

    #[inline(always)]
    fn summary(&self, reference: &Real) -> Summary {
        let blocked = (self.early_power - self.beam_power).max(self.early_power * 1e-3);
        let [early_level, late_share, onset, beam_ratio, minimum_variance_ratio] = levels([
            (&self.early_power, reference),
            (&self.power, &self.early_power),
            (&self.power, &self.previous_power),
            (&self.beam_power, &blocked),
            (&self.minimum_variance_power, &self.early_power),
        ]);
        Summary {
            early_level,
            late_share,
            onset,
            beam_ratio,
            minimum_variance_ratio: minimum_variance_ratio + 1.0,
            posterior: self.posterior * 3.0 - 1.0,
            alignment: self.alignment * 2.0,
        }
    }
}

/// One source's evidence in every modelled bin of a frame.
pub struct Spectrum {
    /// A row for each sum, with a tile of zeros at each end.
    rows: [Vec<f32>; SUMS],
    tile_means: Vec<[f32; SUMS]>,
    whole: Evidence,
}

impl Spectrum {
    pub fn new(tiles: usize) -> Self {
        let rows = std::array::from_fn(|_| vec![0.0; (tiles + 2) * TILE]);
        Self { rows, tile_means: vec![[0.0; SUMS]; tiles], whole: Evidence::default() }
    }

    #[inline(always)]
    pub fn set(&mut self, tile: usize, mut evidence: Evidence) {
        for ((row, mean), sum) in in_turn(&mut self.rows).zip(&mut self.tile_means[tile]).zip(evidence.rows()) {
            row[(tile + 1) * TILE..][..TILE].copy_from_slice(&sum.0);
            *mean = sum.sum() / TILE as f32;
        }
    }

    /// Once every tile is set. The whole is weighted by power, so that it does not depend on the bandwidth.
    #[inline(always)]
    pub fn finish(&mut self) {
        let total: f32 = self.tile_means.iter().map(|means| means[1].sqrt()).sum();
        self.whole = self.over_tiles(0..self.tile_means.len(), |means| means[1].sqrt() / total);
    }

    #[inline(always)]
    fn over_tiles(&self, tiles: std::ops::Range<usize>, weight: impl Fn(&[f32; SUMS]) -> f32) -> Evidence {
        let (mut sums, mut evidence) = ([0.0; SUMS], Evidence::default());
        for means in &self.tile_means[tiles] {
            let weight = weight(means);
            sums.iter_mut().zip(means).for_each(|(sum, mean)| *sum += mean * weight);
        }
        for (row, sum) in in_turn(evidence.rows()).zip(sums) {
            *row = sum.into();
        }
        evidence
    }

    #[inline(always)]
    fn over_bins<const REACH: usize>(&self, tile: usize) -> Evidence {
        let mut evidence = Evidence::default();
        for (mean, row) in in_turn(evidence.rows()).zip(&self.rows) {
            let (near, mut sum) = (&row[(tile + 1) * TILE - REACH..][..TILE + 2 * REACH], Real::ZERO);
            for offset in in_turn(0..2 * REACH + 1) {
                sum += Real::load(&near[offset..]);
            }
            *mean = sum * (1.0 / (2 * REACH + 1) as f32);
        }
        evidence
    }

    /// `all_decaying` is the sum of every source's decaying power.
    pub fn features(
        &self,
        (tile, shared, source): (usize, &SharedTile, &SourceTile),
        (memory, all_decaying): (&mut Memory, Real),
        situation: &Situation,
    ) -> Features {
        vectorized(
            #[inline(always)]
            || {
                let (reference, beams, mut agreements) =
                    (&shared.early_power, source.beams.all(), [Real::ZERO; BEAMS - 1]);
                for (agreement, pair) in in_turn(&mut agreements).zip(beams.windows(2)) {
                    *agreement =
                        pair[0].in_phase(pair[1]) / ((pair[0].power() + TINY).sqrt() * (pair[1].power() + TINY).sqrt());
                }
                let (close, tiles) = (self.over_bins::<1>(tile), self.tile_means.len());
                let near_tiles = tile.saturating_sub(NEAR_TILES)..tiles.min(tile + NEAR_TILES + 1);
                let share = 1.0 / near_tiles.len() as f32;
                let Situation { is_whole, rivals, nearest_rival, experience: (frames, seated_share), speed } =
                    *situation;
                let [early_level, distance, usual_share, usual_ratio, frequency] = levels([
                    (&beams[0].power(), &shared.power),
                    (&source.distance, &Real::splat(8.0)),
                    (&source.usual_share, &Real::splat(0.3)),
                    (&source.usual_ratio, &Real::splat(10.0)),
                    (&(Real::from_fn(|bin| bin as f32) + (tile * TILE + 1) as f32).min(640.0), &Real::splat(64.0)),
                ]);
                let [mean_level, last_level, own_decay, others_decay] = levels([
                    (&shared.mean_power, reference),
                    (&memory.last_power, reference),
                    (&memory.decaying_power, reference),
                    (&(all_decaying - memory.decaying_power).max(0.0), reference),
                ]);
                Features {
                    bin: Summary { early_level, ..self.over_bins::<0>(tile).summary(reference) },
                    around: [
                        close.summary(reference),
                        self.over_bins::<NEAR_BINS>(tile).summary(reference),
                        self.over_tiles(near_tiles, |_| share).summary(reference),
                        self.whole.summary(reference),
                    ],
                    before: std::mem::replace(&mut memory.evidence, close).summary(reference),
                    beam_levels: levels([
                        (&source.beams.nulled.power(), reference),
                        (&source.beams.early_nulled.power(), reference),
                        (&source.beams.wiener.power(), reference),
                    ]),
                    agreements,
                    distance,
                    rest_posterior: shared.rest_posterior * 3.0 - 1.0,
                    usual_share,
                    usual_ratio,
                    mean_level,
                    last_level,
                    own_decay,
                    others_decay,
                    frequency: frequency * 2.0,
                    situation: [
                        f32::from(is_whole).into(),
                        (rivals.min(4) as f32 * 0.5).into(),
                        nearest_rival.max(-0.3).into(),
                        (frames / (frames + 60.0) * 2.0 - 1.0).into(),
                        seated_share.into(),
                        (speed / (speed + 0.01)).into(),
                    ],
                }
            },
        )
    }
}
