//! Between cross-spectra and delays.

use std::{f32::consts::TAU, sync::Arc};

use rustfft::{Fft, FftPlanner, num_complex::Complex32};

use super::{BINS, Cells, FIRST_BIN};
use crate::dsp::simd::{Complex, Lanes};

/// Points of the correlation in a window's length, and the number on each side of zero that are kept: half a hop.
const POINTS: usize = 128;
pub const REACH: usize = 21;
pub const SPAN: usize = 2 * REACH + 1;

#[derive(Clone)]
pub struct Correlator {
    bin_hz: f32,
    fft: Arc<dyn Fft<f32>>,
    buffer: Vec<Complex32>,
    scratch: Vec<Complex32>,
}

impl Correlator {
    pub fn new(bin_hz: f32) -> Self {
        let fft = FftPlanner::new().plan_fft_inverse(POINTS);
        let [buffer, scratch] = [POINTS, fft.get_inplace_scratch_len()].map(|length| vec![Complex32::ZERO; length]);
        Self { bin_hz, fft, buffer, scratch }
    }

    /// The power of the cross-correlation's envelope around zero, and its mean over the whole window.
    #[inline(always)]
    pub fn envelope(&mut self, spectrum: Cells) -> ([f32; SPAN], f32) {
        // Evening out the bins sharpens the peak.
        let even = spectrum * ((spectrum.in_phase(spectrum) + 1e-12).log2() * -0.08).exp2();
        self.buffer.fill(Complex32::ZERO);
        for bin in 0..BINS {
            self.buffer[bin] = Complex32::new(even.re[bin], even.im[bin]);
        }
        self.fft.process_with_scratch(&mut self.buffer, &mut self.scratch);
        let power = std::array::from_fn(|point| self.buffer[(point + POINTS - REACH) % POINTS].norm_sqr());
        (power, even.in_phase(even).sum() + 1e-12)
    }

    /// The delay at a point of an envelope.
    pub fn delay_s(&self, point: f32) -> f32 {
        (point - REACH as f32) / (POINTS as f32 * self.bin_hz)
    }

    /// The factors that delay cells by a fraction of a window.
    pub fn steering(&self, delay_s: f32) -> Cells {
        let phases = Lanes::<BINS>::from_fn(|bin| -TAU * (FIRST_BIN + bin) as f32 * self.bin_hz * delay_s);
        Complex { re: phases.map(f32::cos), im: phases.map(f32::sin) }
    }
}

/// Where a parabola through three points peaks, from the middle one.
pub fn vertex(around: &[f32]) -> f32 {
    (0.5 * (around[2] - around[0]) / (2.0 * around[1] - around[0] - around[2] + 1e-20)).clamp(-0.5, 0.5)
}
