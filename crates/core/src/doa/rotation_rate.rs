//! How fast the sound field in each band is turning.
//!
//! A held note in a room gives no true direction, only a pattern of standing waves. When the microphone turns or the
//! source is panned, that pattern turns too, which tells the source's speed until its next attack tells its place.

use super::cross_spectra::{FIRST_BIN, SINGLE_BINS};
use crate::STEP_S;
use crate::dsp::{
    field::{self, Whitening},
    simd::{Complex, Lanes, Vectors, in_turn},
    stft::Bins,
};

/// How much of the pattern each hop replaces, and each step of the older one that it is compared with: 100 ms each.
const RATES: (f32, f32) = (0.05, 0.1);

type Pattern = [Vectors<SINGLE_BINS>; 6];

/// Summed over bands, `sum` over `weight` is about half of the angular velocity in radians a second.
/// Only the bands of one bin have a steady pattern.
#[derive(Clone, Copy, Default)]
pub struct RotationRate {
    pub sum: Vectors<SINGLE_BINS>,
    pub weight: Lanes<SINGLE_BINS>,
}

#[derive(Default)]
pub struct RotationEstimator {
    recent: Pattern,
    older: Pattern,
    /// How much the pattern has been changing in any way.
    mean_change: Lanes<SINGLE_BINS>,
}

impl RotationEstimator {
    /// Takes each hop in turn.
    #[inline(always)]
    pub fn add(&mut self, channels: &[Bins; 4]) {
        for (now, recent) in in_turn(&pattern(channels)).zip(&mut self.recent) {
            *recent = *recent + (*now - *recent) * RATES.0;
        }
    }

    /// Ends a step. `in_use` weighs its bands.
    #[inline(always)]
    pub fn measure(&mut self, in_use: Lanes<SINGLE_BINS>) -> RotationRate {
        let (mut turn, mut likeness, mut change) = (Vectors::default(), Lanes::ZERO, Lanes::ZERO);
        for (recent, older) in in_turn(&self.recent).zip(&mut self.older) {
            let step = *recent - *older;
            turn = turn + older.cross(recent);
            (likeness, change) = (likeness + older.dot(older), change + step.dot(&step));
            *older = *older + step * RATES.1;
        }
        self.mean_change += (change - self.mean_change) * 0.19 + 1e-9;
        let trust = in_use / (self.mean_change + change + 1e-3);
        RotationRate { sum: turn * (trust * (RATES.1 / STEP_S)), weight: likeness * trust }
    }
}

/// All of the channels' covariance that turns with the scene, as vectors, whatever its level.
#[inline(always)]
fn pattern(channels: &[Bins; 4]) -> Pattern {
    let field = field::load::<SINGLE_BINS, _>(channels, FIRST_BIN);
    let [w, x, y, z] = Whitening::new(field::energy(field) + 1e-13, 1.0).apply_to_field(field);
    // The offset keeps an empty channel's products from turning denormal.
    let offset = Complex { re: 1e-6.into(), im: 1e-6.into() };
    let (w, x, y, z) = (w + offset, x + offset, y + offset, z + offset);
    let (wx, wy, wz, xy, yz, zx) = (w.cross(x), w.cross(y), w.cross(z), x.cross(y), y.cross(z), z.cross(x));
    let (xx, yy, zz) = (x.in_phase(x), y.in_phase(y), z.in_phase(z));
    let mean = (xx + yy + zz) * (1.0 / 3.0);
    [
        Vectors { x: wx.re, y: wy.re, z: wz.re },
        Vectors { x: wx.im, y: wy.im, z: wz.im },
        Vectors { x: yz.im, y: zx.im, z: xy.im },
        Vectors { x: xx - mean, y: xy.re, z: zx.re },
        Vectors { x: xy.re, y: yy - mean, z: yz.re },
        Vectors { x: zx.re, y: yz.re, z: zz - mean },
    ]
}

#[cfg(test)]
mod tests {
    use glam::{Quat, Vec3};
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;
    use crate::dsp::stft::{END_BIN, HOPS_PER_SECOND};

    #[test]
    fn standing_waves_that_turn_give_their_angular_velocity_at_any_phase() {
        for seed in 0..10 {
            let mut rng = StdRng::seed_from_u64(seed);
            let mut vector = || Vec3::from_array(rng.random()) * 2.0 - 1.0;
            let (spin, waves) = (vector(), [(); END_BIN].map(|()| (vector(), vector())));
            let (mut estimator, mut found) = (RotationEstimator::default(), RotationRate::default());
            for hop in 0..300 {
                let pose = Quat::from_scaled_axis(spin * hop as f32 / HOPS_PER_SECOND as f32);
                let (sin, cos) = rng.random_range(0f32..6.3).sin_cos();
                let field = waves.map(|(re, im)| ((pose * re).extend(1.0), (pose * im).extend(0.0)));
                let channel = |axis: usize| Bins {
                    re: field.map(|(re, im)| re[axis] * cos - im[axis] * sin),
                    im: field.map(|(re, im)| re[axis] * sin + im[axis] * cos),
                };
                estimator.add(&[3, 1, 2, 0].map(channel));
                if hop % 2 == 1 {
                    found = estimator.measure(1.0.into());
                }
            }
            let measured = found.sum.weighted_sum(&1.0.into()) / found.weight.sum();
            assert!(measured.distance(0.55 * spin) < 0.25 * spin.length(), "{measured} for {spin}");
        }
    }
}
