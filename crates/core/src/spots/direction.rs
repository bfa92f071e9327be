//! The direction of a spot's direct sound.

use glam::{Vec3, Vec4};
use rustfft::num_complex::Complex32;

use super::{BINS, Cells};
use crate::{
    Direction, SPOTS,
    dsp::{
        resultant::{Fit, LeakyResultant},
        simd::{Lanes, Vectors, vectorized},
    },
};

/// A spot in each.
const LANES: usize = SPOTS.next_multiple_of(16);
/// The bins are summed in this many groups. Summing keeps what arrives at the delay and cancels the rest, and each
/// group has a phase of its own, which an equalised or inverted spot needs.
const GROUPS: usize = 4;
/// Overlapping hops share their noise, so a hop is compared with a phase from at least this many before it.
const APART: usize = 3;
/// How much of the short and the long mean of the phase each hop replaces.
const PHASE_RATES: [f32; 2] = [0.15, 0.01];
/// Seconds of the spot's sound in each resultant.
const SPANS_S: [f32; 4] = [0.15, 0.5, 1.5, 6.0];
/// A resultant lags a moving source by this share of its lead over the next one. The shortest is too noisy to correct.
const LAG_SHARES: [f32; 4] = [0.0, 0.5, 0.4, 0.0];
/// The gate's mean in quiet speech. Resultants age by how long the gate has been open, so they stand still in a pause.
const USUAL_ACTIVITY: f32 = 0.025;
/// A direction is given once its standard error is under this many radians, about 9°, and then updated up to 11°.
const KNOWN_ERROR: (f32, f32) = (0.15, 0.2);

/// The phase at which one spot's direct sound has been arriving.
#[derive(Clone, Default)]
pub struct PhaseReference {
    /// The latest hops' cross-spectra with W, and their means over a short and a long time.
    waiting: [[Complex32; GROUPS]; APART],
    phases: [[Complex32; GROUPS]; 2],
}

impl PhaseReference {
    /// Starts from the phases of the spot's `cross_spectrum` with W.
    pub fn new(cross_spectrum: &Cells) -> Self {
        let phases = PHASE_RATES.map(|rate| grouped(cross_spectrum).map(|sum| sum * rate));
        Self { phases, ..Self::default() }
    }

    /// The direct sound's x, y, z and w in one hop. `spot` is already delayed to match `main`, which is W X Y Z.
    #[inline(always)]
    pub fn vote(&mut self, spot: &Cells, main: &[Cells; 4], activity: f32) -> Vec4 {
        let mut sums = [[Complex32::ZERO; GROUPS]; 4];
        for (sums, channel) in sums.iter_mut().zip(main) {
            *sums = grouped(&spot.cross(*channel));
        }
        let oldest = std::mem::replace(&mut self.waiting[0], sums[0]);
        self.waiting.rotate_left(1);
        for (phases, rate) in self.phases.iter_mut().zip(PHASE_RATES) {
            phases
                .iter_mut()
                .zip(oldest)
                .for_each(|(phase, cross)| *phase = *phase * (1.0 - rate * activity) + cross * rate);
        }
        let along = |sums: &[Complex32; GROUPS]| -> f32 {
            (0..GROUPS)
                .map(|group| ((self.phases[0][group] * 0.5 + self.phases[1][group]).conj() * sums[group]).re)
                .sum()
        };
        Vec4::new(along(&sums[1]), along(&sums[2]), along(&sums[3]), along(&sums[0]))
    }
}

#[inline(always)]
fn grouped(cells: &Cells) -> [Complex32; GROUPS] {
    let mut sums = [Complex32::ZERO; GROUPS];
    for (group, sum) in sums.iter_mut().enumerate() {
        let first = group * BINS / GROUPS;
        *sum = Complex32::new(Lanes::<16>::load(&cells.re[first..]).sum(), Lanes::<16>::load(&cells.im[first..]).sum());
    }
    sums
}

/// Every spot's votes, pooled over several spans.
#[derive(Default)]
pub struct SpotDirections {
    resultants: [LeakyResultant<LANES>; SPANS_S.len()],
    /// Each resultant's sum of the votes' squared components across the direction, which measures their noise.
    noise: [Lanes<LANES>; SPANS_S.len()],
    /// Each resultant's sum of the votes' W, with its sign. Where it is small, the votes may point backwards.
    pressure: [Lanes<LANES>; SPANS_S.len()],
    /// What this step has brought.
    votes: Vectors<LANES>,
    weight: Lanes<LANES>,
    activity: Lanes<LANES>,
    /// The latest votes, summed, since neighbouring steps share their noise.
    lately: Vectors<LANES>,
    directions: Vectors<LANES>,
    errors: [Option<f32>; SPOTS],
}

impl SpotDirections {
    pub fn add(&mut self, spot: usize, vote: Vec4, activity: f32) {
        self.votes.set(spot, self.votes.get(spot) + vote.truncate());
        self.weight[spot] += vote.w;
        self.activity[spot] += activity / 2.0;
    }

    pub fn forget(&mut self, spot: usize) {
        self.resultants
            .iter_mut()
            .flat_map(LeakyResultant::sums)
            .chain(&mut self.noise)
            .chain(&mut self.pressure)
            .for_each(|sum| sum[spot] = 0.0);
        self.errors[spot] = None;
    }

    pub fn direction(&self, spot: usize) -> Option<Direction> {
        self.errors[spot].and(Direction::new(self.directions.get(spot)))
    }

    /// About the chance that the direction is within 20°.
    pub fn confidence(&self, spot: usize) -> f32 {
        self.errors[spot].map_or(0.0, |error| 1.0 - (-(0.35 / error).powi(2)).exp())
    }

    /// Takes the longest resultant that the shorter ones do not contradict, given their noise.
    pub fn step(&mut self, response: f32) {
        if self.activity.largest() == 0.0 {
            return;
        }
        let (fits, variances) = vectorized(
            #[inline(always)]
            || self.advance(),
        );
        let tolerance = 10.0 * 4f32.powf(2.0 * response - 1.0);
        for spot in (0..SPOTS).filter(|&spot| self.activity[spot] > 0.0) {
            let (mut best, mut variance) = (Vec3::ZERO, f32::MAX);
            for (index, fit) in fits.iter().enumerate() {
                let lead = fits
                    .get(index + 1)
                    .map_or(Vec3::ZERO, |longer| fit.direction.get(spot) - longer.direction.get(spot));
                let place = (fit.direction.get(spot) + lead * LAG_SHARES[index]).normalize_or_zero();
                let disagreement = place.distance_squared(best) / (tolerance * variance);
                let share = 1.0 / (1.0 + disagreement.powi(3));
                (best, variance) =
                    (best.lerp(place, share), variance.min(1e3) * (1.0 - share) + variances[index][spot] * share);
            }
            if variance.sqrt() < if self.errors[spot].is_some() { KNOWN_ERROR.1 } else { KNOWN_ERROR.0 } {
                self.directions.set(spot, best.normalize_or_zero());
                self.errors[spot] = Some(variance.sqrt());
            }
        }
        (self.votes, self.weight, self.activity) = Default::default();
    }

    #[inline(always)]
    fn advance(&mut self) -> ([Fit<LANES>; SPANS_S.len()], [Lanes<LANES>; SPANS_S.len()]) {
        let pace = (self.activity / USUAL_ACTIVITY).min(3.0);
        let (mut fits, mut variances) = ([Fit::default(); SPANS_S.len()], [Lanes::ZERO; SPANS_S.len()]);
        let votes = self.votes + Vectors::splat(Vec3::splat(1e-9));
        self.lately = self.lately * 0.5 + votes * 0.866;
        for (index, span_s) in SPANS_S.into_iter().enumerate() {
            let keep = self.resultants[index].advance(span_s, pace, self.weight.max(1e-9), &votes);
            fits[index] = self.resultants[index].fit();
            let across = self.lately - fits[0].direction * self.lately.dot(&fits[0].direction);
            self.noise[index] = self.noise[index] * keep * keep + across.dot(&across) * pace.min(0.01) * 100.0;
            self.pressure[index] = self.pressure[index] * keep + self.weight;
            let length =
                ((1.0 - fits[index].scatter) * self.resultants[index].weight).min(self.pressure[index] * 2.0).max(1e-9);
            // A few votes can agree by chance.
            variances[index] = self.noise[index] / (length * length) + 0.1 / (fits[index].steps * fits[index].steps);
        }
        (fits, variances)
    }
}
