//! What a real microphone gets wrong: gains, phases and directions, more so at high frequencies.

use glam::{Mat3, Mat4, Vec3, Vec4};
use ormia_core::{Format, SceneConverter, Settings};
use rand::rngs::SmallRng;

use super::{
    RATE_HZ, STEP,
    random::Draw,
    room::SOUND_M_S,
    signal::{BUTTERWORTH_Q, Filter, FilterKind},
};

pub struct Microphone {
    /// 0 for an ideal encoder, 1 for a typical microphone.
    severity: f32,
    calibration: Mat4,
    /// Of a tetrahedron's capsules. A sphere of many has none: it is right up to where it aliases, and then far off.
    radius_mm: Option<f32>,
    /// Above this, diffraction turns a sound as a whole, which leaves it looking like a plane wave.
    bend_hz: f32,
    /// Frequency regions, each with its error in the gain of velocity and the spread of its other errors.
    faults: [(Filter, f32, f32); 4],
}

impl Microphone {
    pub fn draw(rng: &mut SmallRng, severity: f32) -> Self {
        let radius_mm = (severity > 0.0 && rng.chance(0.5)).then(|| rng.between(9.0, 15.0));
        let (corners_hz, spread) =
            if radius_mm.is_some() { ([5_000.0, 9_000.0], 0.2) } else { ([6_000.0, 10_000.0], 0.4) };
        let regions = [
            (FilterKind::Low, rng.log_between(50.0, 250.0), 0.35, 0.1),
            (FilterKind::Band, rng.log_between(200.0, 1_500.0), 0.12, 0.04),
            (FilterKind::Band, rng.log_between(1_500.0, 6_000.0), 0.2, 0.035),
            (FilterKind::High, rng.log_between(corners_hz[0], corners_hz[1]), 0.4, spread),
        ];
        let faults = regions.map(|(pass, frequency_hz, gain_error, spread)| {
            (Filter::new(pass, frequency_hz, BUTTERWORTH_Q), gain_error * rng.normal(), spread)
        });
        let bend_hz = rng.log_between(3_500.0, 6_000.0);
        let gain_error = 0.18 * rng.normal().clamp(-2.0, 2.5);
        Self {
            severity,
            calibration: Mat4::IDENTITY + error(rng, gain_error, 0.01) * severity,
            radius_mm,
            bend_hz,
            faults,
        }
    }

    /// Adds what spaced capsules make of the `direct` sound from `path`, beyond an ideal plane wave.
    pub fn add_aliasing(&self, direct: &[f32], path: &[Vec3], wet: &mut [Vec4]) {
        let Some(radius_mm) = self.radius_mm else { return };
        let axes =
            [[1., 1., 1.], [1., -1., -1.], [-1., 1., -1.], [-1., -1., 1.]].map(|axis| Vec3::from(axis).normalize());
        let (padded, direction) =
            ([&[0.0; 2], direct, &[0.0; 2]].concat(), |n: usize| path[(n / STEP).min(path.len() - 1)]);
        let mut capsules = axes.map(|axis| {
            let mut capsule = Vec::with_capacity(direct.len());
            for first in (0..direct.len()).step_by(STEP) {
                let cosine = axis.dot(direction(first));
                let taps = interpolator(cosine * radius_mm * 1e-3 / SOUND_M_S * RATE_HZ as f32)
                    .map(|tap| tap * 0.5 * (1.0 + cosine));
                let windows = padded[first..].windows(taps.len()).take(STEP);
                capsule.extend(
                    windows.map(|window| window.iter().zip(taps).map(|(sample, tap)| sample * tap).sum::<f32>()),
                );
            }
            capsule
        });
        let settings = Settings { format: Format::AFormat, capsule_radius_mm: radius_mm, ..Settings::default() };
        SceneConverter::new(RATE_HZ as u32, 4, &settings)
            .convert(&mut capsules.each_mut().map(Vec::as_mut_slice), &settings);
        let [w, y, z, x] = capsules;
        for (n, (sample, ideal)) in wet.iter_mut().zip(direct).enumerate() {
            *sample += Vec4::new(x[n], y[n], z[n], w[n]) - direction(n).extend(1.0) * *ideal;
        }
    }

    /// Errors depend on where a sound comes from, so each call draws their details anew.
    pub fn record(&self, rng: &mut SmallRng, signal: &mut [Vec4]) {
        if self.severity == 0.0 {
            return;
        }
        let mut faults = self.faults.map(|(filter, gain, spread)| (filter, error(rng, gain, spread) * self.severity));
        let bend = Mat4::from_mat3(Mat3::from_axis_angle(rng.direction(), 0.3 * self.severity * rng.normal()));
        let mut crossover =
            [FilterKind::Low, FilterKind::High].map(|pass| [Filter::new(pass, self.bend_hz, BUTTERWORTH_Q); 2]);
        for sample in signal {
            let error: Vec4 = faults.iter_mut().map(|(filter, error)| *error * filter.next(*sample)).sum();
            let heard = self.calibration * *sample + error;
            let [low, high] = crossover.each_mut().map(|[first, second]| second.next(first.next(heard)));
            *sample = low + bend * high;
        }
    }
}

/// Lagrange's, for a point `lead` samples after the middle of five.
fn interpolator(lead: f32) -> [f32; 5] {
    let places = [-2.0, -1.0, 0.0, 1.0, 2.0];
    places.map(|own| places.iter().filter(|&&other| other != own).map(|other| (lead - other) / (own - other)).product())
}

fn error(rng: &mut SmallRng, velocity_gain: f32, spread: f32) -> Mat4 {
    let leaks = Mat4::from_cols(rng.normal4(), rng.normal4(), rng.normal4(), rng.normal4());
    Mat4::from_diagonal(Vec4::splat(velocity_gain).with_w(0.0)) + leaks * (spread * std::f32::consts::FRAC_1_SQRT_2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tetrahedron_is_nearly_ideal_at_low_frequencies_and_not_at_high_ones() {
        let microphone =
            Microphone { radius_mm: Some(15.0), ..Microphone::draw(&mut crate::scene::rng_for(0, 0, 0), 0.0) };
        let error_deg = |hz: f32| {
            let tone =
                Vec::from_iter((0..2_400).map(|n| (std::f32::consts::TAU * hz * n as f32 / RATE_HZ as f32).sin()));
            let truth = Vec3::new(0.6, 0.8, 0.0);
            let mut heard = Vec::from_iter(tone.iter().map(|&sample| truth.extend(1.0) * sample));
            microphone.add_aliasing(&tone, &[truth], &mut heard);
            heard.iter().map(|sample| sample.truncate() * sample.w).sum::<Vec3>().angle_between(truth).to_degrees()
        };
        assert!(error_deg(500.0) < 1.0 && error_deg(8_000.0) > 5.0, "{} {}", error_deg(500.0), error_deg(8_000.0));
    }
}
