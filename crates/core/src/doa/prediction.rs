//! Delayed linear prediction in each bin. What the last few windows predict is mostly a room or a note ringing on,
//! so the residual holds what has just arrived.
//!
//! All four channels share one filter, which therefore changes no direction.

use super::cross_spectra::EMPTY_ENERGY;
use crate::dsp::{
    field::Field,
    simd::{Complex, Lanes, in_turn},
};

/// In hops. A nearer window overlaps the latest so much that it would predict the direct sound too.
const DELAY: usize = 2;
const TAPS: usize = 4;
const KEPT: usize = DELAY + TAPS;
/// The share of the correlations that each hop replaces. A voice's pitch holds no longer than that.
const RATE: f32 = 0.3;
/// So few hops give a filter that predicts too little.
const OVERSUBTRACTION: f32 = 1.4;
const DIAGONAL_LOADING: f32 = 2e-3;

/// One hop's spectra, and their correlations with themselves and with each hop before.
#[derive(Clone, Copy, Default)]
struct Hop {
    field: Field<16>,
    correlations: [Complex<16>; KEPT],
}

/// The upper triangle of the normal equations, with their right side as a last column.
type Equations = [[Complex<16>; TAPS + 1]; TAPS];

/// For 16 bins, which keeps its work in the nearest cache.
#[derive(Default)]
pub struct Predictor {
    hops: [Hop; KEPT],
    latest: usize,
    equations: Equations,
    eliminated: Equations,
}

impl Predictor {
    /// Takes each hop in turn, and gives its residual.
    #[inline(always)]
    pub fn residual(&mut self, mut field: Field<16>) -> Field<16> {
        self.latest = (self.latest + KEPT - 1) % KEPT;
        self.hops[self.latest].field = field;
        for age in in_turn(0..KEPT) {
            self.hops[self.latest].correlations[age] = correlation(&field, &self.hop(age).field);
        }
        for (tap, gain) in in_turn(&solve(&self.equations, &mut self.eliminated)).enumerate() {
            let gain = *gain * OVERSUBTRACTION;
            for (channel, past) in field.iter_mut().zip(&self.hop(DELAY + tap).field) {
                *channel = *channel - gain.times(*past);
            }
        }
        self.learn();
        field
    }

    #[inline(always)]
    fn hop(&self, age: usize) -> &Hop {
        &self.hops[(self.latest + age) % KEPT]
    }

    /// Every hop counts alike, whatever its level.
    #[inline(always)]
    fn learn(&mut self) {
        let mut power = self.hop(0).correlations[0].re * 0.1 + EMPTY_ENERGY;
        for tap in 0..TAPS {
            power += self.hop(DELAY + tap).correlations[0].re;
        }
        let (weight, now) = (RATE / power, &self.hops[self.latest]);
        // The constant keeps them from turning denormal.
        let trickle = Complex { re: 1e-9.into(), im: 1e-9.into() };
        for (row, sums) in self.equations.iter_mut().enumerate() {
            let past = &self.hops[(self.latest + DELAY + row) % KEPT];
            for (sum, term) in in_turn(&mut sums[row..TAPS]).zip(&past.correlations) {
                *sum = *sum * (1.0 - RATE) + *term * weight + trickle;
            }
            sums[TAPS] = sums[TAPS] * (1.0 - RATE) + now.correlations[DELAY + row].conjugate() * weight + trickle;
        }
    }
}

/// In a diffuse field W has three times the power of each other channel.
#[inline(always)]
fn correlation([w, x, y, z]: &Field<16>, other: &Field<16>) -> Complex<16> {
    w.cross(other[0]) * (1.0 / 3.0) + x.cross(other[1]) + y.cross(other[2]) + z.cross(other[3])
}

/// By Gaussian elimination, which leaves its `rows` behind.
#[inline(always)]
fn solve(equations: &Equations, rows: &mut Equations) -> [Complex<16>; TAPS] {
    let (mut per_pivot, mut loading) = ([Lanes::ZERO; TAPS], Lanes::splat(1e-5));
    for (tap, row) in equations.iter().enumerate() {
        loading += row[tap].re * DIAGONAL_LOADING;
    }
    for row in 0..TAPS {
        for column in row..TAPS + 1 {
            let mut entry = equations[row][column];
            for pivot in 0..row {
                entry = entry - (rows[pivot][row] * per_pivot[pivot]).cross(rows[pivot][column]);
            }
            rows[row][column] = entry;
        }
        per_pivot[row] = 1.0 / (rows[row][row].re + loading);
    }
    let mut gains = [Complex::default(); TAPS];
    for row in (0..TAPS).rev() {
        let mut rest = rows[row][TAPS];
        for column in row + 1..TAPS {
            rest = rest - rows[row][column].times(gains[column]);
        }
        gains[row] = rest * per_pivot[row];
    }
    gains
}

#[cfg(test)]
mod tests {
    use glam::Vec3;
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;
    use crate::dsp::field::energy;

    #[test]
    fn a_plane_wave_keeps_its_direction_and_ringing_is_weakened() {
        let mut rng = StdRng::seed_from_u64(0);
        let (direction, level) = (Vec3::new(0.6, 0.0, -0.8), Lanes::from_fn(|_| 10f32.powi(rng.random_range(-4..4))));
        let (turn, mut predictor) = (Lanes::<16>::from_fn(|_| rng.random_range(-3.0..3.0)), Predictor::default());
        for hop in 0..60 {
            let angle = turn * hop as f32;
            let wave = Complex { re: angle.map(f32::cos), im: angle.map(f32::sin) } * level;
            let field = [1.0, direction.x, direction.y, direction.z].map(|gain| wave * gain);
            let residual = predictor.residual(field);
            assert!(((residual[1] - residual[0] * direction.x).power() / energy(field)).largest() < 1e-8);
            assert!(hop < 30 || (energy(residual) / energy(field)).largest() < 0.2);
        }
    }
}
