//! The short-time Fourier transform. Its window lasts 16 ms and its hop 5 ms at any rate, so nothing is resampled.
//!
//! The long one resolves a voice's harmonics. Its window lasts 60 ms, and it is taken once in each 30 ms stride.

use std::{f32::consts::PI, sync::Arc};

use rustfft::{Fft, FftPlanner, num_complex::Complex32};

use super::simd::{Complex, Lanes, vectorized};
use crate::ESTIMATES_PER_SECOND;

pub const HOPS_PER_STEP: u64 = 2;
pub const HOPS_PER_SECOND: u64 = HOPS_PER_STEP * ESTIMATES_PER_SECOND as u64;
pub const STEPS_PER_STRIDE: u64 = 3;
pub const HOPS_PER_STRIDE: u64 = STEPS_PER_STRIDE * HOPS_PER_STEP;
pub const STRIDE_S: f32 = HOPS_PER_STRIDE as f32 / HOPS_PER_SECOND as f32;
pub const BIN_HZ: f32 = 62.5;
pub const LONG_BIN_HZ: f32 = 0.5 / STRIDE_S;
/// Bins are kept from 1 up to this one, exclusive.
pub const END_BIN: usize = 179;
pub const LONG_END_BIN: usize = 448;
/// A bin with less than this share of the loudest one's energy, −80 dB, holds little but what the window leaks.
pub const LEAKAGE: f32 = 1e-8;
/// A window that stays under −100 dBFS is not analysed.
const SILENCE: f32 = 1e-5;
/// Audio is moved back once it fills this many windows.
const KEPT_WINDOWS: usize = 3;

/// One channel's complex spectrum, indexed by bin.
#[derive(Clone, Copy)]
pub struct Bins<const END: usize = END_BIN> {
    pub re: [f32; END],
    pub im: [f32; END],
}

pub type LongBins = Bins<LONG_END_BIN>;
pub type LongStft<const CHANNELS: usize> = Stft<CHANNELS, LONG_END_BIN>;

impl<const END: usize> Bins<END> {
    /// `N` bins from `first` on.
    #[inline(always)]
    pub fn load<const N: usize>(&self, first: usize) -> Complex<N> {
        Complex { re: Lanes::load(&self.re[first..]), im: Lanes::load(&self.im[first..]) }
    }
}

pub struct Stft<const CHANNELS: usize, const END: usize = END_BIN> {
    sample_rate_hz: u64,
    fft: Arc<dyn Fft<f32>>,
    /// Doubled, for the two parts of a complex sample, and scaled so that the bins' powers sum to the mean square.
    window: Vec<Complex32>,
    /// The recent audio of each pair of channels, as real and imaginary part: one complex transform serves both.
    pairs: Vec<Vec<Complex32>>,
    /// The later pairs have been all zeros, and cost nothing.
    pairs_in_use: usize,
    filled: usize,
    windowed: Vec<Complex32>,
    scratch: Vec<Complex32>,
    position: u64,
    hops: u64,
    /// The position just after the last hop that was not silent.
    last_sound: Option<u64>,
    hop_has_sound: bool,
    channels: [Bins<END>; CHANNELS],
}

impl<const CHANNELS: usize> Stft<CHANNELS> {
    pub fn new(sample_rate_hz: u32) -> Self {
        Self::with_window(sample_rate_hz, quick_size_near(sample_rate_hz as f32 / BIN_HZ), |sine| sine * sine)
    }
}

impl<const CHANNELS: usize> LongStft<CHANNELS> {
    /// Its window is a sine, so that the product of two signals' windows overlaps evenly.
    pub fn long(sample_rate_hz: u32) -> Self {
        Self::with_window(sample_rate_hz, (sample_rate_hz as f32 / LONG_BIN_HZ).round() as usize, |sine| sine)
    }
}

impl<const CHANNELS: usize, const END: usize> Stft<CHANNELS, END> {
    /// `shape` makes the window from half a period of a sine.
    fn with_window(sample_rate_hz: u32, size: usize, shape: fn(f32) -> f32) -> Self {
        const { assert!(CHANNELS.is_multiple_of(2), "channels are transformed in pairs") };
        let fft = FftPlanner::new().plan_fft_forward(size);
        // Unpacking two channels doubles each, and one side of the spectrum holds half the power.
        let window = (0..size).map(|n| shape((PI * (n as f32 + 0.5) / size as f32).sin()));
        let scale = 0.5 * (2.0 / (size as f32 * window.clone().map(|value| value * value).sum::<f32>())).sqrt();
        Self {
            sample_rate_hz: sample_rate_hz.into(),
            window: window.map(|value| Complex32::new(value, value) * scale).collect(),
            pairs: vec![vec![Complex32::ZERO; KEPT_WINDOWS * size]; CHANNELS / 2],
            pairs_in_use: CHANNELS.min(4) / 2,
            filled: size,
            windowed: vec![Complex32::ZERO; size],
            scratch: vec![Complex32::ZERO; fft.get_inplace_scratch_len()],
            fft,
            position: 0,
            hops: 0,
            last_sound: None,
            hop_has_sound: false,
            channels: [Bins { re: [0.0; END], im: [0.0; END] }; CHANNELS],
        }
    }

    pub fn reset(&mut self) {
        self.pairs[..self.pairs_in_use].iter_mut().for_each(|pair| pair.fill(Complex32::ZERO));
        (self.filled, self.position, self.hops) = (self.window.len(), 0, 0);
        (self.last_sound, self.hop_has_sound) = (None, false);
    }

    /// Starts from silence, as though `position` samples had been pushed.
    pub fn restart_at(&mut self, position: u64) {
        self.reset();
        (self.position, self.hops) = (position, ((position + 1) * HOPS_PER_SECOND - 1) / self.sample_rate_hz);
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn hops(&self) -> u64 {
        self.hops
    }

    /// Hops end on a grid in time, so they differ by a sample where the rate does not divide.
    pub fn samples_to_next_hop(&self) -> usize {
        ((self.hops + 1) * self.sample_rate_hz / HOPS_PER_SECOND - self.position) as usize
    }

    /// Takes up to [`Self::samples_to_next_hop`] samples, and tells whether they end a hop.
    pub fn push(&mut self, audio: &[[f32; CHANNELS]]) -> bool {
        let ends_hop = audio.len() == self.samples_to_next_hop();
        let size = self.window.len();
        let first_unused = 2 * self.pairs_in_use;
        for frame in audio.iter().filter(|frame| frame[first_unused..].iter().fold(false, |any, &x| any | (x != 0.0))) {
            let last = frame.iter().rposition(|&sample| sample != 0.0).unwrap_or(0);
            self.pairs_in_use = self.pairs_in_use.max(last / 2 + 1);
        }
        if self.filled + audio.len() > KEPT_WINDOWS * size {
            self.pairs[..self.pairs_in_use]
                .iter_mut()
                .for_each(|pair| pair.copy_within(self.filled - size..self.filled, 0));
            self.filled = size;
        }
        self.hop_has_sound = self.hop_has_sound || audio.as_flattened().iter().any(|sample| sample.abs() > SILENCE);
        for index in 0..self.pairs_in_use {
            for (sample, frame) in self.pairs[index][self.filled..][..audio.len()].iter_mut().zip(audio) {
                *sample = Complex32::new(frame[2 * index], frame[2 * index + 1]);
            }
        }
        self.filled += audio.len();
        self.position += audio.len() as u64;
        if ends_hop {
            self.hops += 1;
            if std::mem::take(&mut self.hop_has_sound) {
                self.last_sound = Some(self.position);
            }
        }
        ends_hop
    }

    /// Each channel's spectrum over the latest window, or `None` if that is silent.
    pub fn transform(&mut self) -> Option<&[Bins<END>; CHANNELS]> {
        let size = self.window.len();
        self.last_sound.filter(|end| self.position - end < size as u64)?;
        for (pair, channels) in self.pairs[..self.pairs_in_use].iter().zip(self.channels.as_chunks_mut::<2>().0) {
            let (audio, windowed, window) = (&pair[self.filled - size..self.filled], &mut self.windowed, &self.window);
            vectorized(
                #[inline(always)]
                || {
                    for ((windowed, sample), window) in windowed.iter_mut().zip(audio).zip(window) {
                        *windowed = Complex32::new(sample.re * window.re, sample.im * window.im);
                    }
                },
            );
            self.fft.process_with_scratch(&mut self.windowed, &mut self.scratch);
            vectorized(
                #[inline(always)]
                || unpack(&self.windowed, channels),
            );
        }
        Some(&self.channels)
    }
}

/// Separates the spectra of the real and the imaginary part by their symmetry.
#[inline(always)]
fn unpack<const END: usize>(packed: &[Complex32], [first, second]: &mut [Bins<END>; 2]) {
    let count = END.min(packed.len() / 2) - 1;
    let (rising, falling) = (&packed[1..=count], &packed[packed.len() - count..]);
    for index in 0..count {
        let (up, down) = (rising[index], falling[count - 1 - index]);
        (first.re[index + 1], first.im[index + 1]) = (up.re + down.re, up.im - down.im);
        (second.re[index + 1], second.im[index + 1]) = (up.im + down.im, down.re - up.re);
    }
}

/// Whether the FFT has vectorised steps for this multiple of 16.
pub(crate) fn is_quick(size: usize) -> bool {
    let without = |rest: usize, factor: usize| {
        std::iter::successors(Some(rest), move |n| n.is_multiple_of(factor).then(|| n / factor)).last()
    };
    [2, 3, 5, 7, 11].into_iter().try_fold(size, without) == Some(1)
}

fn quick_size_near(length: f32) -> usize {
    let distance = |size: &usize| ((*size as f32 - length).abs() * 16.0) as usize;
    (16..2 * length as usize).step_by(16).filter(|&size| is_quick(size)).min_by_key(distance).expect("16 is quick")
}

#[cfg(test)]
mod tests {
    use std::f32::consts::TAU;

    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn a_restart_keeps_to_the_grid_of_hops_at_any_rate_and_position() {
        let mut rng = StdRng::seed_from_u64(0);
        for rate in [16_000, 22_050, 44_100, 47_952] {
            let (mut running, mut restarted) = (Stft::<2>::new(rate), Stft::<2>::new(rate));
            for _ in 0..2_000 {
                running.push(&vec![[0.0; 2]; rng.random_range(1..=running.samples_to_next_hop())]);
                restarted.restart_at(running.position());
                assert_eq!(restarted.hops(), running.hops());
            }
        }
    }

    #[test]
    fn each_of_six_channels_shows_its_own_tone_at_its_mean_square() {
        let tone = |n: usize, channel: usize| (TAU * (10 + 7 * channel) as f32 * BIN_HZ * n as f32 / 48e3).sin();
        let audio: Vec<[f32; 6]> = (0..960).map(|n| std::array::from_fn(|channel| tone(n, channel))).collect();
        let mut stft = Stft::new(48_000);
        audio.chunks(240).for_each(|hop| assert!(stft.push(hop)));
        for (channel, bins) in stft.transform().unwrap().iter().enumerate() {
            let power = |bin: usize| bins.re[bin].powi(2) + bins.im[bin].powi(2);
            let (near, all) = ((9..=11).map(|bin| power(bin + 7 * channel)), (0..END_BIN).map(power));
            assert!((near.sum::<f32>() - 0.5).abs() < 1e-3 && (all.sum::<f32>() - 0.5).abs() < 1e-3);
        }
    }
}
