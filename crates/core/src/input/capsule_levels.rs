//! Each capsule's level in diffuse sound, which all four should hear alike.

use glam::Vec4;

use super::balance::{BINS, MEMORY, PAIRS, Tile, weights};
use crate::{Format, dsp::simd::Lanes};

/// A tile is diffuse if no two capsules have this squared correlation. No capsule's gain changes that.
const COHERENT: f32 = 0.65;

#[derive(Debug, Clone)]
pub struct CapsuleLevels {
    /// They give the capsules' covariance from a tile.
    weights: [[f32; 10]; 10],
    /// Each tile's, against the mean of the four.
    pub mean_db: Vec4,
    pub tiles: f32,
}

impl Default for CapsuleLevels {
    fn default() -> Self {
        let capsules = Format::AFormat.matrix().inverse();
        let weights = PAIRS.map(|(a, b)| weights(|from, to| capsules.row(a)[from] * capsules.row(b)[to]));
        Self { weights, mean_db: Vec4::ZERO, tiles: 0.0 }
    }
}

impl CapsuleLevels {
    /// Takes the bins in which `counts` is 1.
    #[inline(always)]
    pub fn add(&mut self, tile: &Tile, mut counts: Lanes<BINS>) {
        let mut covariance: Tile = Default::default();
        for (entry, weights) in covariance.iter_mut().zip(&self.weights) {
            for (share, &weight) in tile.iter().zip(weights) {
                *entry += *share * weight;
            }
        }
        let powers = [0, 4, 7, 9].map(|pair| covariance[pair].max(1e-9));
        for (entry, (a, b)) in covariance.into_iter().zip(PAIRS).filter(|(_, (a, b))| a != b) {
            counts =
                counts * (entry * entry).zip(powers[a] * powers[b], |cross, own| f32::from(cross < COHERENT * own));
        }
        for bin in (0..BINS).filter(|&bin| counts[bin] > 0.0) {
            let levels_db = Vec4::from(powers.each_ref().map(|power| 10.0 * power[bin].log10()));
            self.tiles = (self.tiles + 1.0).min(MEMORY);
            self.mean_db += (levels_db - levels_db.element_sum() / 4.0 - self.mean_db) / self.tiles;
        }
    }
}
