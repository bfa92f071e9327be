//! Sound that is no source: diffuse backgrounds, hiss, wind and handling.

use glam::{Mat4, Vec3, Vec4};
use rand::rngs::SmallRng;
use realfft::num_complex::Complex32;

use super::{
    STEP,
    random::Draw,
    signal::{BUTTERWORTH_Q, Filter, FilterKind, from_spectra, power, spectrum, transform_size},
};

/// Noise is made this long and then repeated, which no memory in the analyser can notice.
const PERIOD: usize = 90_000;

/// Noise from all around with the spectrum of `bed`, at unit power.
pub fn diffuse(rng: &mut SmallRng, bed: &[f32], length: usize) -> Vec<Vec4> {
    let size = transform_size(PERIOD);
    let colour: Vec<f32> =
        spectrum(bed.iter().copied().cycle(), size).iter().map(|bin| bin.norm_sqr().sqrt()).collect();
    let noise = from_spectra(size, |_| {
        colour.iter().map(|&level| Complex32::new(rng.normal(), rng.normal()) * level).collect()
    });
    let (shape, flow) = match rng.between(0.0, 1.0) {
        0.0..0.55 => (Vec3::ONE.normalize(), Vec3::ZERO),
        0.55..0.95 => ((Vec3::ONE + rng.direction() * 0.4).normalize(), rng.direction() * rng.between(0.0, 0.15)),
        // A mono signal in W alone.
        _ => (Vec3::ZERO, Vec3::ZERO),
    };
    let mut noise: Vec<Vec4> =
        noise.iter().cycle().take(length).map(|n| (n.truncate() * shape + flow * n.w).extend(n.w)).collect();
    if rng.chance(0.3) {
        let (period, depth) = (rng.log_between(5.0, 200.0), rng.between(0.2, 1.0));
        swell(rng, &mut noise, period, depth, false);
    }
    normalized(noise)
}

/// One channel of a fan or a hiss: white, or with the spectrum of `bed`.
pub fn steady(rng: &mut SmallRng, bed: &[f32], length: usize) -> Vec<f32> {
    let noise = if rng.chance(0.3) { hiss(rng, length) } else { diffuse(rng, bed, length) };
    noise.iter().map(|sample| sample.w).collect()
}

/// White noise, unrelated between the channels, at unit power.
pub fn hiss(rng: &mut SmallRng, length: usize) -> Vec<Vec4> {
    let noise: Vec<Vec4> = (0..PERIOD.min(length)).map(|_| rng.white4()).collect();
    noise.into_iter().cycle().take(length).collect()
}

/// Gusts on each capsule of a tetrahedral microphone, or knocks that shake all four, at unit power.
pub fn rumble(rng: &mut SmallRng, length: usize) -> Vec<Vec4> {
    let mut noise = hiss(rng, length);
    let is_wind = rng.chance(0.7);
    let filter =
        Filter::new(FilterKind::Low, rng.log_between(30.0, if is_wind { 300.0 } else { 120.0 }), BUTTERWORTH_Q);
    if rng.chance(0.5) {
        filter.apply::<1>(&mut noise)
    } else {
        filter.apply::<2>(&mut noise)
    }
    let (period, depth) = (rng.log_between(8.0, 100.0), rng.between(0.2, 1.5));
    swell(rng, &mut noise, period, depth, is_wind);
    let mixing = if is_wind {
        let gain = rng.between(0.6, 1.8);
        let [a, b, c, d] = [[1., 1., 1.], [1., -1., -1.], [-1., 1., -1.], [-1., -1., 1.]]
            .map(|axis| (Vec3::from(axis) * gain).extend(1.0));
        Mat4::from_cols(a, b, c, d)
    } else {
        Mat4::from_cols(rng.normal4().with_w(1.0), rng.normal4() * 0.3, rng.normal4() * 0.1, rng.normal4() * 0.1)
    };
    normalized(noise.into_iter().map(|sample| mixing * sample).collect())
}

/// Lets the level wander by `depth` nepers every `period` steps.
fn swell(rng: &mut SmallRng, signal: &mut [Vec4], period: f32, depth: f32, by_channel: bool) {
    let steps = signal.len() / STEP + 2;
    let curves = [(); 4].map(|()| rng.wander(steps, period));
    let gain = |step: usize| {
        let levels = Vec4::from_array(curves.each_ref().map(|curve| curve[step]));
        (if by_channel { levels * 0.5 + levels.w * 0.7 } else { Vec4::splat(levels.w) } * depth).exp()
    };
    for (step, block) in signal.chunks_mut(STEP).enumerate() {
        let (from, to) = (gain(step), gain(step + 1));
        block.iter_mut().enumerate().for_each(|(n, sample)| *sample *= from.lerp(to, n as f32 / STEP as f32));
    }
}

fn normalized(mut signal: Vec<Vec4>) -> Vec<Vec4> {
    let gain = (power(&signal) + 1e-30).sqrt().recip();
    signal.iter_mut().for_each(|sample| *sample *= gain);
    signal
}
