//! Notices when the signal does not fit the format that was set.
//!
//! In any sound field X, Y and Z together carry about as much power as W, so a wrong format shows as an imbalance:
//! 3 dB for FuMa and 4.8 dB for N3D. Only tiles where one wave dominates count, so that hiss and wind do not.

use glam::{Mat4, Vec4};

use crate::{
    Format,
    dsp::{
        simd::{Lanes, vectorized},
        stft::Bins,
    },
};

/// From 375 Hz to 2.3 kHz: above the proximity effect, and below the errors of capsule spacing.
const FIRST_BIN: usize = 6;
const BINS: usize = 32;
/// Hops that are looked at, and how many of those make a tile.
const STRIDE: u64 = 4;
const TILE_HOPS: u32 = 6;
/// A tile counts when its squared covariance reaches this share of one plane wave's.
const PURITY: f32 = 0.6;
/// The weight of tiles that a verdict needs: about a second of speech. Older tiles fade beyond `MEMORY`.
const MIN_WEIGHT: f32 = 100.0;
const MEMORY: f32 = 4_000.0;
/// The set format is doubted beyond the first imbalance, and another fits within the second.
const DOUBT_DB: f32 = 2.4;
const FIT_DB: f32 = 1.5;
/// Purity favours the channels that the set format overstates, which stretches its imbalance by about this share.
const PURITY_BIAS: f32 = 0.11;
/// A-format has at least this share of its tiles in phase, and B-format only when dry and front, left and up.
const CAPSULE_SHARE: f32 = 0.8;
/// Z counts as empty below this share of X and Y's power.
const EMPTY_SHARE: f32 = 1e-5;

/// What the user should know about the input.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Notices {
    /// The format that the signal fits, where it clearly does not fit the one that is set.
    pub better_format: Option<Format>,
    /// A less likely format that the signal fits too.
    pub other_format: Option<Format>,
    /// The Z channel is empty, so every elevation reads 0°.
    pub no_height: bool,
}

#[derive(Debug, Clone)]
pub struct FormatCheck {
    /// The format that the spectra were converted from.
    set: Format,
    /// The upper triangle of each bin's covariance in the tile so far, row by row.
    tile: [Lanes<BINS>; 10],
    tile_hops: u32,
    /// The tile's power at 62 Hz.
    rumble: f32,
    /// The sum of the counted tiles, each scaled to a trace of 1.
    covariance: Mat4,
    weight: f32,
    /// The part of `weight` from tiles whose raw channels agree in sign, as capsules always do.
    in_phase: f32,
}

const PAIRS: [(usize, usize); 10] = [(0, 0), (0, 1), (0, 2), (0, 3), (1, 1), (1, 2), (1, 3), (2, 2), (2, 3), (3, 3)];

impl FormatCheck {
    pub fn new(set: Format) -> Self {
        Self {
            set,
            tile: Default::default(),
            tile_hops: 0,
            rumble: 0.0,
            covariance: Mat4::ZERO,
            weight: 0.0,
            in_phase: 0.0,
        }
    }

    /// Takes what was read as the set format to AmbiX, supposing that it is really in `format`.
    fn correction(&self, format: Format) -> Mat4 {
        format.matrix() * self.set.matrix().inverse()
    }

    /// Takes the spectra of each hop that is not silent.
    pub fn add(&mut self, hop: u64, channels: &[Bins; 4]) {
        if !hop.is_multiple_of(STRIDE) {
            return;
        }
        vectorized(
            #[inline(always)]
            || {
                for (sum, (a, b)) in self.tile.iter_mut().zip(PAIRS) {
                    *sum += channels[a].load::<BINS>(FIRST_BIN).in_phase(channels[b].load(FIRST_BIN));
                }
                self.rumble += channels.iter().map(|bins| bins.re[1].powi(2) + bins.im[1].powi(2)).sum::<f32>();
                self.tile_hops += 1;
                if self.tile_hops == TILE_HOPS {
                    self.count_tile();
                }
            },
        );
    }

    #[inline(always)]
    fn count_tile(&mut self) {
        let (tile, _) = (std::mem::take(&mut self.tile), std::mem::take(&mut self.tile_hops));
        let trace = tile[0] + tile[4] + tile[7] + tile[9];
        let (per_trace, mut purity) = (1.0 / (trace + 1e-12), Lanes::ZERO);
        for (sum, (a, b)) in tile.iter().zip(PAIRS) {
            let share = (*sum * per_trace).map(f32::abs).max(1e-6);
            purity += share * share * if a == b { 1.0 } else { 2.0 };
        }
        // Bins far below the strongest hold only its leakage, and would count the same wave again.
        // Those far below the rumble may be wind, which has no balance.
        let floor = (trace.largest() * 1e-4).max(std::mem::take(&mut self.rumble) * 0.02);
        let counts = purity.zip(trace, |purity, trace| f32::from(purity > PURITY && trace > floor));
        let keep = 1.0 - counts.sum() / MEMORY;
        self.weight = self.weight * keep + counts.sum();
        self.covariance *= keep;
        for (sum, (a, b)) in tile.iter().zip(PAIRS) {
            self.covariance.col_mut(a)[b] += (*sum * per_trace * counts).sum();
            self.covariance.col_mut(b)[a] = self.covariance.col(a)[b];
        }
        let (raw, mut least) = (self.correction(Format::AmbiX).transpose(), Lanes::ZERO);
        for (first, second) in PAIRS.into_iter().filter(|(first, second)| first != second) {
            let (first, second, mut product) = (raw.col(first), raw.col(second), Lanes::ZERO);
            for (sum, (a, b)) in tile.iter().zip(PAIRS) {
                product += *sum * (first[a] * second[b] + if a == b { 0.0 } else { first[b] * second[a] });
            }
            least = least.min(product * per_trace);
        }
        self.in_phase = self.in_phase * keep + counts.zip(least, |count, least| count * f32::from(least > -0.01)).sum();
    }

    pub fn notices(&self) -> Notices {
        if self.weight < MIN_WEIGHT {
            return Notices::default();
        }
        let imbalance_db = |format: Format| {
            let correction = self.correction(format);
            let powers = (correction * self.covariance * correction.transpose()).diagonal();
            10.0 * (powers.dot(Vec4::ONE.with_x(0.0)) / powers.x).log10()
        };
        let as_set_db = imbalance_db(self.set);
        let misfit_db = |format: Format| (imbalance_db(format) - PURITY_BIAS * as_set_db).abs();
        // Read as B-format, A-format mostly balances like N3D, so only its signs tell.
        let are_capsules = self.in_phase > CAPSULE_SHARE * self.weight && imbalance_db(Format::AFormat).abs() < FIT_DB;
        let mut b_formats = [Format::AmbiX, Format::N3d, Format::FuMa];
        b_formats.sort_unstable_by(|&a, &b| misfit_db(a).total_cmp(&misfit_db(b)));
        let b_formats = b_formats.into_iter().filter(|&format| misfit_db(format) < FIT_DB);
        let mut fitting =
            are_capsules.then_some(Format::AFormat).into_iter().chain(b_formats).filter(|_| as_set_db.abs() > DOUBT_DB);
        let (better_format, other_format) = (fitting.next(), fitting.next());
        let [_, y, z, x] = self.covariance.diagonal().to_array();
        Notices { better_format, other_format, no_height: better_format.is_none() && z < EMPTY_SHARE * (x + y) }
    }
}
