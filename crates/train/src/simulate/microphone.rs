//! What a real microphone gets wrong: gains, phases and directions, more so at high frequencies.

use glam::{Mat4, Vec4};
use rand::rngs::SmallRng;

use super::{
    random::Draw,
    signal::{BUTTERWORTH_Q, Filter, FilterKind},
};

pub struct Microphone {
    /// 0 for an ideal encoder, 1 for a typical microphone.
    severity: f32,
    calibration: Mat4,
    /// Frequency regions, each with its error in the gain of velocity and the spread of its other errors.
    faults: [(Filter, f32, f32); 4],
}

impl Microphone {
    pub fn draw(rng: &mut SmallRng, severity: f32) -> Self {
        let regions = [
            (FilterKind::Low, rng.log_between(50.0, 250.0), 0.35, 0.1),
            (FilterKind::Band, rng.log_between(200.0, 1_500.0), 0.12, 0.03),
            (FilterKind::Band, rng.log_between(1_500.0, 6_000.0), 0.2, 0.05),
            (FilterKind::High, rng.log_between(3_500.0, 9_000.0), 0.4, 0.27),
        ];
        let faults = regions.map(|(pass, frequency_hz, gain_error, spread)| {
            (Filter::new(pass, frequency_hz, BUTTERWORTH_Q), gain_error * rng.normal(), spread)
        });
        let gain_error = 0.18 * rng.normal().clamp(-2.0, 2.5);
        Self { severity, calibration: Mat4::IDENTITY + error(rng, gain_error, 0.01) * severity, faults }
    }

    /// Errors depend on where a sound comes from, so each call draws their details anew.
    pub fn record(&self, rng: &mut SmallRng, signal: &mut [Vec4]) {
        if self.severity == 0.0 {
            return;
        }
        let mut faults = self.faults.map(|(filter, gain, spread)| (filter, error(rng, gain, spread) * self.severity));
        for sample in signal {
            let error: Vec4 = faults.iter_mut().map(|(filter, error)| *error * filter.next(*sample)).sum();
            *sample = self.calibration * *sample + error;
        }
    }
}

fn error(rng: &mut SmallRng, velocity_gain: f32, spread: f32) -> Mat4 {
    let leaks = Mat4::from_cols(rng.normal4(), rng.normal4(), rng.normal4(), rng.normal4());
    Mat4::from_diagonal(Vec4::splat(velocity_gain).with_w(0.0)) + leaks * (spread * std::f32::consts::FRAC_1_SQRT_2)
}
