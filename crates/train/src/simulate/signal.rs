//! Filters and convolution on four channels at once. A `Vec4` holds x, y, z and w, so W comes last.

use std::{cell::RefCell, f32::consts::TAU};

use glam::Vec4;
use realfft::{RealFftPlanner, num_complex::Complex32};

use super::RATE_HZ;

pub const BUTTERWORTH_Q: f32 = std::f32::consts::FRAC_1_SQRT_2;

#[derive(Clone, Copy)]
pub enum FilterKind {
    Low,
    Band,
    High,
}

/// A second-order state-variable filter, which stays precise at low frequencies.
#[derive(Clone, Copy)]
pub struct Filter {
    pass: FilterKind,
    gain: f32,
    damping: f32,
    scale: f32,
    state: [Vec4; 2],
}

impl Filter {
    pub fn new(pass: FilterKind, frequency_hz: f32, q: f32) -> Self {
        let (gain, damping) = ((TAU / 2.0 * frequency_hz / RATE_HZ as f32).tan(), q.recip());
        Self { pass, gain, damping, scale: 1.0 / (1.0 + gain * (gain + damping)), state: [Vec4::ZERO; 2] }
    }

    #[inline]
    pub fn next(&mut self, input: Vec4) -> Vec4 {
        // The offset keeps silence from turning denormal.
        let high = (input + 1e-18 - self.state[0] * (self.gain + self.damping) - self.state[1]) * self.scale;
        let band = high * self.gain + self.state[0];
        let low = band * self.gain + self.state[1];
        self.state = [high * self.gain + band + 1e-18, band * self.gain + low];
        match self.pass {
            FilterKind::Low => low,
            FilterKind::Band => band * self.damping,
            FilterKind::High => high,
        }
    }

    /// Runs `COUNT` of these filters in a row over `signal`.
    pub fn apply<const COUNT: usize>(self, signal: &mut [Vec4]) {
        let mut stages = [self; COUNT];
        signal
            .iter_mut()
            .for_each(|sample| *sample = stages.iter_mut().fold(*sample, |sample, stage| stage.next(sample)));
    }
}

thread_local! {
    static PLANNER: RefCell<RealFftPlanner<f32>> = RefCell::new(RealFftPlanner::new());
}

/// One of a few sizes, so that plans are reused.
pub fn transform_size(length: usize) -> usize {
    let power = length.next_power_of_two();
    if length <= power / 4 * 3 { power / 4 * 3 } else { power }
}

pub fn spectrum(signal: impl Iterator<Item = f32>, size: usize) -> Vec<Complex32> {
    let fft = PLANNER.with_borrow_mut(|planner| planner.plan_fft_forward(size));
    let (mut input, mut output) = (fft.make_input_vec(), fft.make_output_vec());
    input.iter_mut().zip(signal).for_each(|(input, sample)| *input = sample);
    fft.process(&mut input, &mut output).expect("sized by the plan");
    output
}

/// The first `length` samples of four channels, from each one's spectrum.
pub fn from_spectra(length: usize, mut spectrum_of: impl FnMut(usize) -> Vec<Complex32>) -> Vec<Vec4> {
    let channels: [Vec<f32>; 4] = std::array::from_fn(|channel| {
        let mut spectrum = spectrum_of(channel);
        let last = spectrum.len() - 1;
        (spectrum[0].im, spectrum[last].im) = (0.0, 0.0);
        let fft = PLANNER.with_borrow_mut(|planner| planner.plan_fft_inverse(2 * last));
        let mut output = fft.make_output_vec();
        fft.process(&mut spectrum, &mut output).expect("sized by the plan");
        output
    });
    let scale = 1.0 / channels[0].len() as f32;
    (0..length).map(|n| Vec4::new(channels[0][n], channels[1][n], channels[2][n], channels[3][n]) * scale).collect()
}

pub fn convolve(dry: &[f32], response: &[Vec4]) -> Vec<Vec4> {
    let length = dry.len() + response.len();
    let size = transform_size(length);
    let dry = spectrum(dry.iter().copied(), size);
    from_spectra(length, |channel| {
        let mut product = spectrum(response.iter().map(|tap| tap[channel]), size);
        product.iter_mut().zip(&dry).for_each(|(product, dry)| *product *= dry);
        product
    })
}

/// The mean square of W.
pub fn power(signal: &[Vec4]) -> f32 {
    signal.iter().map(|sample| sample.w * sample.w).sum::<f32>() / signal.len().max(1) as f32
}

pub fn add_scaled(mix: &mut [Vec4], signal: &[Vec4], gain: f32) {
    mix.iter_mut().zip(signal).for_each(|(mix, sample)| *mix += *sample * gain);
}
