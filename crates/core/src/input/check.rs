//! Notices when the signal does not fit the format that was set.
//!
//! In any sound field X, Y and Z together carry about as much power as W, so a wrong format shows as an imbalance:
//! 3 dB for FuMa and 4.8 dB for N3D. Only cells where one wave dominates count, so that hiss and wind do not.

use glam::{Mat4, Vec4};

use crate::{
    Format,
    full::transform::Bins,
    lanes::{Lanes, vectorized},
};

/// From 375 Hz to 2.3 kHz: above the proximity effect, and below the errors of capsule spacing.
const FIRST_BIN: usize = 6;
const BINS: usize = 32;
/// Frames that are looked at, and how many of those make a cell.
const STRIDE: u64 = 4;
const CELL_FRAMES: u32 = 6;
/// A cell counts when its squared covariance reaches this share of one plane wave's.
const PURITY: f32 = 0.6;
/// The weight of cells that a verdict needs: about a second of speech. Older cells fade beyond `MEMORY`.
const EVIDENCE: f32 = 100.0;
const MEMORY: f32 = 4_000.0;
/// The set format is doubted beyond the first imbalance, and another fits within the second.
const DOUBT_DB: f32 = 2.4;
const FIT_DB: f32 = 1.2;
/// Z counts as empty below this share of X and Y's power.
const EMPTY_SHARE: f32 = 1e-5;

/// What the user should know about the input.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Notices {
    /// The format that the signal fits, where it clearly does not fit the one that is set.
    pub better_format: Option<Format>,
    /// The Z channel is empty, so every elevation reads 0°.
    pub no_height: bool,
}

#[derive(Debug, Clone)]
pub struct FormatCheck {
    /// The format that the spectra were converted from.
    set: Format,
    /// The upper triangle of each bin's covariance in the cell so far, row by row.
    cell: [Lanes<BINS>; 10],
    cell_frames: u32,
    /// The sum of the counted cells, each scaled to a trace of 1.
    covariance: Mat4,
    weight: f32,
    /// For each of [`Format::ALL`], the sum of how far each counted cell alone is from balance.
    misfits: [f32; 4],
}

const PAIRS: [(usize, usize); 10] = [(0, 0), (0, 1), (0, 2), (0, 3), (1, 1), (1, 2), (1, 3), (2, 2), (2, 3), (3, 3)];

impl FormatCheck {
    pub fn new(set: Format) -> Self {
        Self { set, cell: Default::default(), cell_frames: 0, covariance: Mat4::ZERO, weight: 0.0, misfits: [0.0; 4] }
    }

    /// Takes what was read as the set format to AmbiX, supposing that it is really in `format`.
    fn correction(&self, format: Format) -> Mat4 {
        format.matrix() * self.set.matrix().inverse()
    }

    /// Takes the spectra of each frame that is not silent.
    pub fn add(&mut self, frame: u64, channels: &[Bins; 4]) {
        if !frame.is_multiple_of(STRIDE) {
            return;
        }
        vectorized(
            #[inline(always)]
            || {
                for (sum, (a, b)) in self.cell.iter_mut().zip(PAIRS) {
                    *sum += channels[a].load::<BINS>(FIRST_BIN).in_phase(channels[b].load(FIRST_BIN));
                }
                self.cell_frames += 1;
                if self.cell_frames == CELL_FRAMES {
                    self.count_cell();
                }
            },
        );
    }

    #[inline(always)]
    fn count_cell(&mut self) {
        let (cell, _) = (std::mem::take(&mut self.cell), std::mem::take(&mut self.cell_frames));
        let trace = cell[0] + cell[4] + cell[7] + cell[9];
        let (per_trace, mut purity) = (1.0 / (trace + 1e-12), Lanes::ZERO);
        for (sum, (a, b)) in cell.iter().zip(PAIRS) {
            let share = (*sum * per_trace).map(f32::abs).max(1e-6);
            purity += share * share * if a == b { 1.0 } else { 2.0 };
        }
        // Bins far below the strongest hold only its leakage, and would count the same wave again.
        let floor = trace.largest() * 1e-4;
        let counts = purity.zip(trace, |purity, trace| f32::from(purity > PURITY && trace > floor));
        let keep = 1.0 - counts.sum() / MEMORY;
        self.weight = self.weight * keep + counts.sum();
        self.covariance *= keep;
        for (sum, (a, b)) in cell.iter().zip(PAIRS) {
            self.covariance.col_mut(a)[b] += (*sum * per_trace * counts).sum();
            self.covariance.col_mut(b)[a] = self.covariance.col(a)[b];
        }
        for (index, format) in Format::ALL.into_iter().enumerate() {
            let (correction, mut pressure, mut total) = (self.correction(format), Lanes::ZERO, Lanes::splat(1e-12));
            for (sum, (a, b)) in cell.iter().zip(PAIRS) {
                let products = correction.col(a) * correction.col(b) * if a == b { 1.0 } else { 2.0 };
                pressure += *sum * products.x;
                total += *sum * products.element_sum();
            }
            self.misfits[index] =
                self.misfits[index] * keep + ((2.0 * pressure / total - 1.0).map(f32::abs) * counts).sum();
        }
    }

    pub fn notices(&self) -> Notices {
        if self.weight < EVIDENCE {
            return Notices::default();
        }
        let read_as = |matrix: Mat4| matrix * self.covariance * matrix.transpose();

        let imbalance_db = |format: Format| {
            let powers = read_as(self.correction(format)).diagonal();
            (10.0 * (powers.dot(Vec4::ONE.with_x(0.0)) / powers.x).log10()).abs()
        };
        // Capsules never differ in sign, which tells A-format from a B-format that balances by chance.
        let are_capsules =
            read_as(self.correction(Format::AmbiX)).to_cols_array().iter().all(|&product| product >= 0.0);
        let fits = |format: &Format| imbalance_db(*format) < FIT_DB && (*format != Format::AFormat || are_capsules);
        // Two formats can both balance on average. The right one also balances cell by cell.
        let fitting = Format::ALL.into_iter().zip(self.misfits).filter(|(format, _)| fits(format));
        let best = fitting.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(format, _)| format);
        let better_format = best.filter(|_| imbalance_db(self.set) > DOUBT_DB);
        let [_, y, z, x] = self.covariance.diagonal().to_array();
        Notices { better_format, no_height: better_format.is_none() && z < EMPTY_SHARE * (x + y) }
    }
}
