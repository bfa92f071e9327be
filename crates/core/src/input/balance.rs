//! Measures how well the signal balances, as it was read and under each suspicion.
//!
//! In any sound field X, Y and Z together carry about as much power as W, at each time and frequency. A wrong format or
//! a faulty channel breaks that, and the right correction mends it.

use glam::{Mat4, Vec4};

use super::{
    capsule_levels::CapsuleLevels,
    narration::Narration,
    suspicion::{SUSPICIONS, Suspicion},
};
use crate::{
    Format,
    dsp::{
        simd::{Lanes, in_turn, vectorized},
        stft::Bins,
    },
};

const FIRST_BIN: usize = 3;
pub const BINS: usize = 64;
/// The bands' edges among those bins: 190 Hz, 500 Hz, 1.2 kHz, 2.5 kHz and 4.2 kHz.
const EDGES: [usize; 5] = [0, 5, 17, 37, BINS];
/// Faults are judged in the first two, below the errors of capsule spacing.
const LOW_BINS: usize = EDGES[2];
const MIN_BAND_TILES: f32 = 15.0;
/// Hops that are looked at, and how many of those make a tile.
const STRIDE: u64 = 4;
const TILE_HOPS: u32 = 6;
/// Hiss has no balance. So a tile counts only if its squared covariance has this share of one plane wave's,
const PURITY: f32 = 0.6;
/// or if it has this many times the power of its bin's floor, which rises by this factor in each tile.
const OVER_FLOOR: f32 = 10.0;
const FLOOR_RISE: f32 = 1.03;
/// Tiles fade beyond these counts: about half a minute of speech, and a second and a half.
pub const MEMORY: f32 = 2_000.0;
const RECENT_MEMORY: f32 = 40.0;

pub const PAIRS: [(usize, usize); 10] =
    [(0, 0), (0, 1), (0, 2), (0, 3), (1, 1), (1, 2), (1, 3), (2, 2), (2, 3), (3, 3)];

/// The upper triangle of each bin's covariance, row by row.
pub type Tile = [Lanes<BINS>; 10];

/// What each entry of a tile counts in the sum of the whole covariance, weighted by `weight`.
pub fn weights(weight: impl Fn(usize, usize) -> f32) -> [f32; 10] {
    PAIRS.map(|(a, b)| if a == b { weight(a, a) } else { weight(a, b) + weight(b, a) })
}

/// The mean of tiles that are each scaled to a trace of 1.
#[derive(Debug, Clone, Copy)]
pub struct Covariance {
    pub mean: Mat4,
    pub tiles: f32,
}

impl Covariance {
    const EMPTY: Self = Self { mean: Mat4::ZERO, tiles: 0.0 };

    /// Gives the share of the mean that the new tiles have.
    #[inline(always)]
    fn add(&mut self, tile: &Tile, counts: Lanes<BINS>, memory: f32) -> f32 {
        let count = counts.sum();
        self.tiles = (self.tiles + count).min(memory);
        let per_tile = 1.0 / self.tiles.max(1.0);
        for (share, (a, b)) in tile.iter().zip(PAIRS) {
            let mean = self.mean.col(a)[b] * (1.0 - count * per_tile) + ((*share * counts).sum() + 1e-12) * per_tile;
            (self.mean.col_mut(a)[b], self.mean.col_mut(b)[a]) = (mean, mean);
        }
        count * per_tile
    }
}

#[derive(Debug, Clone)]
pub struct Balance {
    tile: Tile,
    tile_hops: u32,
    /// The tile's power at 62 Hz.
    rumble: f32,
    floor: Lanes<BINS>,
    narration: Narration,
    /// For each suspicion, the weights that give the power of W and of all channels from a tile.
    forms: [[[f32; 10]; 2]; SUSPICIONS.len()],
    /// Of the tiles' imbalance, which runs from −1 for W alone to 1 for no W.
    pub mean_squares: [f32; SUSPICIONS.len()],
    /// Each bin's count of tiles, and the sum of their imbalances in each of [`Format::ALL`].
    counts: Lanes<BINS>,
    sums: [Lanes<BINS>; 4],
    pub all: Covariance,
    pub capsules: CapsuleLevels,
    pub recent: Covariance,
    /// As the signal was read, over the same time.
    pub recent_mean_square: f32,
}

impl Balance {
    /// `set` is the format that the spectra were converted from.
    pub fn new(set: Format) -> Self {
        let form = |matrix: Mat4| weights(|a, b| matrix.col(a)[b]);
        let forms = SUSPICIONS.map(|suspicion| {
            let correction = suspicion.correction(set);
            [Vec4::X, Vec4::ONE].map(|kept| form(correction.transpose() * Mat4::from_diagonal(kept) * correction))
        });
        let (tile, tile_hops, rumble, recent_mean_square) = Default::default();
        let ([all, recent], floor) = ([Covariance::EMPTY; 2], Lanes::splat(1e20));
        let (mean_squares, counts, sums, capsules) = Default::default();
        Self {
            tile,
            tile_hops,
            rumble,
            floor,
            narration: Narration::default(),
            forms,
            mean_squares,
            counts,
            sums,
            all,
            capsules,
            recent,
            recent_mean_square,
        }
    }

    pub fn mean_square(&self, suspicion: Suspicion) -> f32 {
        self.mean_squares[SUSPICIONS.iter().position(|&other| other == suspicion).expect("all are listed")]
    }

    /// The power of X, Y and Z over that of W, midway between the bands' mean and their least. A microphone's own
    /// errors raise some bands, and a wrong format all.
    pub fn excess_db(&self, format: Format) -> f32 {
        let band = |edges: &[usize]| {
            let [count, sum] =
                [self.counts, self.sums[format as usize]].map(|lanes| lanes[edges[0]..edges[1]].iter().sum::<f32>());
            // The tiles' scatter draws their mean in by about a twentieth.
            let db = 20.0 / std::f32::consts::LN_10 * (1.05 * sum / count).clamp(-0.99, 0.99).atanh();
            (count > MIN_BAND_TILES).then_some(db)
        };
        let bands = EDGES.windows(2).filter_map(band);
        let mean = bands.clone().sum::<f32>() / bands.clone().count().max(1) as f32;
        mean.midpoint(bands.fold(mean, f32::min))
    }

    /// Keeps only the recent covariance.
    pub fn forget(&mut self) {
        self.all = Covariance::EMPTY;
        (self.counts, self.sums, self.capsules) = Default::default();
    }

    /// Takes the spectra of each hop that is not silent, and tells whether they ended a tile.
    pub fn add(&mut self, hop: u64, channels: &[Bins; 4]) -> bool {
        hop.is_multiple_of(STRIDE)
            && vectorized(
                #[inline(always)]
                || {
                    for (sum, (a, b)) in self.tile.iter_mut().zip(PAIRS) {
                        *sum += channels[a].load::<BINS>(FIRST_BIN).in_phase(channels[b].load(FIRST_BIN));
                    }
                    self.rumble += channels.iter().map(|bins| bins.re[1].powi(2) + bins.im[1].powi(2)).sum::<f32>();
                    self.tile_hops = (self.tile_hops + 1) % TILE_HOPS;
                    if self.tile_hops == 0 {
                        self.count_tile();
                    }
                    self.tile_hops == 0
                },
            )
    }

    #[inline(always)]
    fn count_tile(&mut self) {
        let mut tile = std::mem::take(&mut self.tile);
        let (trace, mut purity) = (tile[0] + tile[4] + tile[7] + tile[9] + 1e-14, Lanes::ZERO);
        for (share, (a, b)) in in_turn(tile.iter_mut().zip(PAIRS)) {
            *share = *share / trace;
            let size = share.map(f32::abs).max(1e-6);
            purity += size * size * if a == b { 1.0 } else { 2.0 };
        }
        self.floor = (self.floor * FLOOR_RISE).min(trace);
        // Bins far below the strongest hold only its leakage, and would count the same wave again.
        // Those on the rumble's slope may be wind, which has no balance.
        let wind = Lanes::from_fn(|bin| 2.0 / ((FIRST_BIN + bin) as f32).powi(2)) * std::mem::take(&mut self.rumble);
        let least = wind.max((trace.largest() * 1e-4).max(1e-11));
        let is_pure = purity.map(|purity| f32::from(purity > PURITY));
        let is_loud = trace.zip(self.floor, |trace, floor| f32::from(trace > OVER_FLOOR * floor));
        let counts = is_pure.max(is_loud) * trace.zip(least, |trace, least| f32::from(trace > least));
        let counts = counts * self.narration.mask(&tile, counts);
        let low_counts = counts * Lanes::from_fn(|bin| f32::from(bin < LOW_BINS));
        let [share, recent_share] = [(&mut self.all, MEMORY), (&mut self.recent, RECENT_MEMORY)].map(
            #[inline(always)]
            |(covariance, memory)| covariance.add(&tile, low_counts, memory),
        );
        self.capsules.add(&tile, counts * is_loud);
        let keep = 1.0 - low_counts.sum() / MEMORY;
        self.counts = self.counts * keep + counts + 1e-9;
        for ((forms, mean_square), suspicion) in in_turn(self.forms.iter().zip(&mut self.mean_squares).zip(SUSPICIONS))
        {
            let (mut pressure, mut total) = (Lanes::ZERO, Lanes::splat(1e-9));
            for (pair, entry) in in_turn(tile.iter().enumerate()) {
                (pressure, total) = (pressure + *entry * forms[0][pair], total + *entry * forms[1][pair]);
            }
            let imbalance = (1.0 - pressure / total * 2.0).clamp(-1.0, 1.0);
            let found = (imbalance * imbalance * low_counts).sum() / low_counts.sum().max(1.0) + 1e-12;
            *mean_square += (found - *mean_square) * share;
            match suspicion {
                Suspicion::None => self.recent_mean_square += (found - self.recent_mean_square) * recent_share,
                Suspicion::Format(format) => {
                    self.sums[format as usize] = self.sums[format as usize] * keep + imbalance * counts + 1e-12
                }
                Suspicion::Fault(_) => {}
            }
        }
    }
}
