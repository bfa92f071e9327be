//! A bank of delay rates, which follows a performer who walks.
//!
//! A walk turns the cross-spectrum's phase several times a second, so that a plain sum cancels. Here there is a sum
//! for each speed, turned along as that speed would turn it. The one that is right stays in step.

use super::{
    Cells,
    correlator::{Correlator, REACH, vertex},
};
use crate::dsp::{simd::Complex, stft::HOPS_PER_SECOND};

/// Speeds are this many seconds of delay a second apart, up to 1.5 m/s either way.
const SPEED_STEP: f32 = 0.00055;
const FASTEST: usize = 8;
const SPEEDS: usize = 2 * FASTEST + 1;
pub const STRIDE_HOPS: usize = 2;
const STRIDE_S: f32 = STRIDE_HOPS as f32 / HOPS_PER_SECOND as f32;
/// The sums last about 0.35 s.
const KEEP: f32 = 1.0 - STRIDE_S / 0.35;
/// Points on each side of the delay in use that are searched: 2 ms.
const NEAR: usize = 16;

#[derive(Clone)]
pub struct DelayRateBank {
    /// By speed, and relative to the delay in use.
    sums: Vec<Cells>,
    /// One stride's turn, for each difference of speeds.
    turns: Vec<Cells>,
    latest: Cells,
    /// The index of the speed in use.
    speed: usize,
}

/// The best fit to the recent sound.
pub struct RateFit {
    pub shift_s: f32,
    speed: usize,
    /// Its peak over the mean power. Chance gives about 5.
    pub clarity: f32,
    /// Its peak over that of standing still at the delay in use.
    pub advantage: f32,
}

impl DelayRateBank {
    pub fn new(correlator: &Correlator) -> Self {
        let turn = |index: usize| correlator.steering((index as f32 - (SPEEDS - 1) as f32) * SPEED_STEP * STRIDE_S);
        let turns = (0..2 * SPEEDS - 1).map(turn).collect();
        Self { sums: vec![Cells::default(); SPEEDS], turns, latest: Cells::default(), speed: FASTEST }
    }

    pub fn reset(&mut self) {
        self.sums.fill(Cells::default());
        (self.latest, self.speed) = (Cells::default(), FASTEST);
    }

    /// Takes a hop's cross-spectrum at the delay in use.
    #[inline(always)]
    pub fn add(&mut self, cross: Cells) {
        self.latest = self.latest + cross;
    }

    /// Ends a stride, and returns how far the delay in use moves on.
    #[inline(always)]
    pub fn stride(&mut self) -> f32 {
        // The offset keeps a pause from turning denormal.
        let latest = std::mem::take(&mut self.latest) + Complex { re: 1e-9.into(), im: 1e-9.into() };
        for (sum, turn) in self.sums.iter_mut().zip(&self.turns[SPEEDS - 1 - self.speed..]) {
            *sum = (*sum * KEEP + latest).times(*turn);
        }
        (self.speed as f32 - FASTEST as f32) * SPEED_STEP * STRIDE_S
    }

    #[inline(always)]
    pub fn search(&self, correlator: &mut Correlator) -> RateFit {
        let (mut best, mut highest, mut standing) = ((FASTEST, 0.0, 0.0, 0.0), 0.0, 0.0);
        for (speed, sum) in self.sums.iter().enumerate() {
            let (power, mean) = correlator.envelope(*sum);
            for point in REACH - NEAR..=REACH + NEAR {
                // Small changes are likelier, which keeps the delay off a reflection just behind it.
                let change = (point.abs_diff(REACH) + speed.abs_diff(self.speed)) as f32;
                if power[point] > highest * (1.0 + 0.02 * change) {
                    highest = power[point] / (1.0 + 0.02 * change);
                    best = (speed, point as f32 + vertex(&power[point - 1..]), power[point], mean);
                }
            }
            standing = if speed == FASTEST { power[REACH] } else { standing };
        }
        let (speed, point, peak, mean) = best;
        let (clarity, advantage) = (peak / (mean + 1e-12), peak / (standing + 1e-12));
        RateFit { shift_s: correlator.delay_s(point), speed, clarity, advantage }
    }

    /// The delay in use has been moved by `shift_s`, which is small.
    pub fn shift(&mut self, shift_s: f32, correlator: &Correlator) {
        let steering = correlator.steering(shift_s);
        self.sums.iter_mut().for_each(|sum| *sum = steering.cross(*sum));
    }

    /// `None` stands still.
    pub fn set_rate(&mut self, fit: Option<&RateFit>) {
        self.speed = fit.map_or(FASTEST, |fit| fit.speed);
    }

    pub fn is_moving(&self) -> bool {
        self.speed != FASTEST
    }
}
