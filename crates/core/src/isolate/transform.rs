//! A short-time Fourier transform that can be inverted: sine windows that overlap by half.

use std::{f32::consts::PI, sync::Arc};

use glam::Vec4;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex, num_complex::Complex32};

use super::{Field, Real, TILE, Tile};
use crate::{Frame, dsp::stft::is_quick};

const LONGEST_HOP_MS: usize = 32;
/// From AmbiX to a [`Field`].
pub const SCALES: Vec4 = Vec4::new(0.5, 0.866_025_4, 0.866_025_4, 0.866_025_4);

#[derive(Clone)]
pub struct Transform {
    forward: Arc<dyn RealToComplex<f32>>,
    inverse: Arc<dyn ComplexToReal<f32>>,
    window: Arc<[f32]>,
    samples: Vec<f32>,
    bins: Vec<Complex32>,
    scratch: Vec<Complex32>,
}

impl Transform {
    /// In samples: half a window, and a whole number of tiles.
    pub fn hop_at(sample_rate_hz: u32) -> usize {
        let longest = sample_rate_hz as usize * LONGEST_HOP_MS / 1000;
        (1..=longest / TILE).rev().map(|tiles| tiles * TILE).find(|&hop| is_quick(hop)).unwrap_or(TILE)
    }

    pub fn new(sample_rate_hz: u32) -> Self {
        let (size, mut planner) = (2 * Self::hop_at(sample_rate_hz), RealFftPlanner::new());
        let (forward, inverse) = (planner.plan_fft_forward(size), planner.plan_fft_inverse(size));
        Self {
            window: (0..size).map(|n| (PI * (n as f32 + 0.5) / size as f32).sin()).collect(),
            samples: forward.make_input_vec(),
            bins: forward.make_output_vec(),
            scratch: vec![Complex32::ZERO; forward.get_scratch_len().max(inverse.get_scratch_len())],
            forward,
            inverse,
        }
    }

    pub fn hop(&self) -> usize {
        self.window.len() / 2
    }

    pub fn window(&self) -> &[f32] {
        &self.window
    }

    pub fn tiles(&self) -> usize {
        self.hop() / TILE
    }

    /// The tiles of one window of samples, without the bin at half the sample rate.
    pub fn analyse(&mut self, samples: impl Iterator<Item = f32>) -> impl Iterator<Item = Tile> {
        let scale = 1.0 / self.window.len() as f32;
        for ((windowed, window), sample) in self.samples.iter_mut().zip(&*self.window).zip(samples) {
            *windowed = sample * window * scale;
        }
        self.forward.process_with_scratch(&mut self.samples, &mut self.bins, &mut self.scratch).expect("planned sizes");
        let tiles = self.bins.as_chunks::<TILE>().0.iter();
        tiles.map(|bins| Tile { re: Real::from_fn(|bin| bins[bin].re), im: Real::from_fn(|bin| bins[bin].im) })
    }

    /// Fills `fields`, a tile each, from one window of AmbiX.
    pub fn analyse_field(&mut self, audio: &[Frame], fields: &mut [Field]) {
        for channel in 0..4 {
            let tiles = self.analyse(audio.iter().map(|frame| frame[channel] * SCALES[channel]));
            fields.iter_mut().zip(tiles).for_each(|(field, tile)| field[channel] = tile);
        }
    }

    /// Adds the window of samples that `tiles` stand for to `sum`. Any bins above them are zeros.
    pub fn synthesise(&mut self, tiles: &[Tile], sum: &mut [f32]) {
        for (bins, tile) in self.bins.as_chunks_mut::<TILE>().0.iter_mut().zip(tiles) {
            *bins = std::array::from_fn(|bin| Complex32::new(tile.re[bin], tile.im[bin]));
        }
        self.bins[0].im = 0.0;
        self.bins[tiles.len() * TILE..].fill(Complex32::ZERO);
        self.inverse.process_with_scratch(&mut self.bins, &mut self.samples, &mut self.scratch).expect("planned sizes");
        sum.iter_mut()
            .zip(&self.samples)
            .zip(&*self.window)
            .for_each(|((sum, sample), window)| *sum += sample * window);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signal_comes_back_one_hop_later_at_any_rate_with_a_window_of_64_ms_at_most() {
        for rate in [16_000, 22_050, 44_100, 47_952, 48_000, 192_000] {
            let mut transform = Transform::new(rate);
            let (hop, mut sum) = (transform.hop(), vec![0.0; 3 * transform.hop()]);
            assert!((58..=64).contains(&(2_000 * hop).div_ceil(rate as usize)), "{rate} Hz: {hop}");
            let signal = Vec::from_iter((0..3 * hop).map(|n| (1e-5 * (n * n) as f32).sin()));
            for first in [0, hop] {
                let tiles = Vec::from_iter(transform.analyse(signal[first..].iter().copied()));
                transform.synthesise(&tiles, &mut sum[first..]);
            }
            assert!(sum[hop..2 * hop].iter().zip(&signal[hop..]).all(|(back, sent)| (back - sent).abs() < 1e-4));
        }
    }
}
