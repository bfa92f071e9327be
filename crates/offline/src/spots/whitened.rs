//! A recording made ready for correlating with another's: its sound below 2 kHz, evened out in time and frequency.
//!
//! Plain speech is a few loud harmonics, which match by chance, and which hide a quiet talker.

use std::{f32::consts::PI, sync::Arc};

use anyhow::Result;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex, num_complex::Complex32};
use rubato::{Fft, FixedSync};

use super::stream::StreamResampler;

pub const RATE_HZ: usize = 4_000;
const WINDOW: usize = 128;
const HOP: usize = WINDOW / 2;
const BINS: usize = HOP + 1;
/// From 125 Hz to 1.7 kHz. Outside there is only rumble and leakage.
const BAND: std::ops::Range<usize> = 4..55;
/// Each bin's usual level is a mean over this many hops: five seconds.
const USUAL_HOPS: f32 = 300.0;
/// Cells count fully from this many times their bin's usual power. A spot's weak cells hold only bleed.
pub const MAIN_KNEE: f32 = 0.3;
pub const SPOT_KNEE: f32 = 10.0;

/// Built as the full-rate audio comes.
pub struct WhitenedSignal {
    converter: StreamResampler,
    waiting: Vec<f32>,
    transforms: (Arc<dyn RealToComplex<f32>>, Arc<dyn ComplexToReal<f32>>),
    scratch: Vec<Complex32>,
    window: [f32; WINDOW],
    knee: f32,
    /// The mean logarithm of each bin's power.
    usual: [f32; BINS],
    hops: f32,
    overlap: [f32; HOP],
    /// A byte is enough for an even signal.
    samples: Vec<i8>,
}

impl WhitenedSignal {
    pub fn new(sample_rate_hz: u32, knee: f32) -> Result<Self> {
        let mut planner = RealFftPlanner::new();
        let transforms = (planner.plan_fft_forward(WINDOW), planner.plan_fft_inverse(WINDOW));
        Ok(Self {
            converter: StreamResampler::new(Fft::new(sample_rate_hz as usize, RATE_HZ, 4096, 1, FixedSync::Input)?),
            waiting: Vec::new(),
            scratch: vec![Complex32::ZERO; transforms.0.get_scratch_len().max(transforms.1.get_scratch_len())],
            transforms,
            window: std::array::from_fn(|n| (PI * (n as f32 + 0.5) / WINDOW as f32).sin()),
            knee,
            usual: [0.0; BINS],
            hops: 0.0,
            overlap: [0.0; HOP],
            samples: Vec::new(),
        })
    }

    pub fn push(&mut self, samples: impl Iterator<Item = f32>) -> Result<()> {
        self.converter.push(samples, &mut self.waiting)?;
        while self.waiting.len() >= WINDOW {
            let mut windowed: [f32; WINDOW] = std::array::from_fn(|n| self.waiting[n] * self.window[n]);
            let mut bins = [Complex32::ZERO; BINS];
            self.transforms.0.process_with_scratch(&mut windowed, &mut bins, &mut self.scratch)?;
            self.even_out(&mut bins);
            self.transforms.1.process_with_scratch(&mut bins, &mut windowed, &mut self.scratch)?;
            for (n, overlap) in self.overlap.iter_mut().enumerate() {
                self.samples.push((4.0 * (*overlap + windowed[n] * self.window[n])).round() as i8);
                *overlap = windowed[HOP + n] * self.window[HOP + n];
            }
            self.waiting.drain(..HOP);
        }
        Ok(())
    }

    fn even_out(&mut self, bins: &mut [Complex32; BINS]) {
        // Digital silence says nothing about the usual level.
        let sounds = bins.iter().map(Complex32::norm_sqr).sum::<f32>() > 1e-12;
        self.hops = (self.hops + f32::from(sounds)).min(USUAL_HOPS);
        for (index, (bin, usual)) in bins.iter_mut().zip(&mut self.usual).enumerate() {
            let power = bin.norm_sqr() + 1e-20;
            if sounds && BAND.contains(&index) && power.is_finite() {
                *usual += (power.ln() - *usual) / self.hops;
                *bin /= (power + self.knee * usual.exp()).sqrt();
            } else {
                *bin = Complex32::ZERO;
            }
        }
    }

    pub fn finish(mut self) -> Vec<i8> {
        self.samples.drain(..self.converter.delay().min(self.samples.len()));
        self.samples
    }
}
