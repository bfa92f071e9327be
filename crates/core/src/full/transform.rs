//! Short spectra at the input's own rate: the window lasts 16 ms at any rate, so no resampling is needed.

use std::{f32::consts::TAU, sync::Arc};

use rustfft::{Fft, FftPlanner, num_complex::Complex32};

use super::FRAMES_PER_SECOND;
use crate::{
    Frame,
    lanes::{Complex, Lanes, vectorized},
};

pub const BIN_HZ: f32 = 62.5;
/// Bins are kept from 1 up to this one, exclusive.
pub const END_BIN: usize = 179;
/// A bin with less than this share of the loudest one's energy, −80 dB, holds little but what the window leaks.
pub const LEAKAGE: f32 = 1e-8;
/// A window that stays under −100 dBFS is not analysed.
const SILENCE: f32 = 1e-5;

/// One channel's complex spectrum, indexed by bin.
#[derive(Clone, Copy)]
pub struct Bins {
    pub re: [f32; END_BIN],
    pub im: [f32; END_BIN],
}

impl Bins {
    /// `N` bins from `first` on.
    #[inline(always)]
    pub fn load<const N: usize>(&self, first: usize) -> Complex<N> {
        Complex { re: Lanes::load(&self.re[first..]), im: Lanes::load(&self.im[first..]) }
    }
}

/// `N` bins of each channel from `first` on, in the order W, X, Y, Z.
#[inline(always)]
pub fn wxyz<const N: usize>([w, y, z, x]: &[Bins; 4], first: usize) -> [Complex<N>; 4] {
    [w.load(first), x.load(first), y.load(first), z.load(first)]
}

pub struct Transform {
    sample_rate_hz: u64,
    fft: Arc<dyn Fft<f32>>,
    /// Doubled, for the two parts of a complex sample, and scaled so that the bins' powers sum to the mean square.
    window: Vec<Complex32>,
    /// W + jY and Z + jX: one complex transform serves two real channels.
    history: [Vec<Complex32>; 2],
    filled: usize,
    windowed: Vec<Complex32>,
    scratch: Vec<Complex32>,
    position: u64,
    frames: u64,
    /// The position just after the last hop that was not silent.
    last_sound: Option<u64>,
    hop_has_sound: bool,
    /// W, Y, Z and X.
    pub channels: [Bins; 4],
}

impl Transform {
    pub fn new(sample_rate_hz: u32) -> Self {
        let size = quick_size_near(sample_rate_hz as f32 / BIN_HZ);
        let fft = FftPlanner::new().plan_fft_forward(size);
        // Unpacking two channels doubles each, and one side of the spectrum holds half the power.
        let scale = 0.5 * (2.0 / 0.375f32).sqrt() / size as f32;
        let hann = |n: usize| scale * (0.5 - 0.5 * (TAU * (n as f32 + 0.5) / size as f32).cos());
        Self {
            sample_rate_hz: sample_rate_hz.into(),
            window: (0..size).map(|n| Complex32::new(hann(n), hann(n))).collect(),
            history: [(); 2].map(|()| vec![Complex32::ZERO; 2 * size]),
            filled: size,
            windowed: vec![Complex32::ZERO; size],
            scratch: vec![Complex32::ZERO; fft.get_inplace_scratch_len()],
            fft,
            position: 0,
            frames: 0,
            last_sound: None,
            hop_has_sound: false,
            channels: [Bins { re: [0.0; END_BIN], im: [0.0; END_BIN] }; 4],
        }
    }

    pub fn reset(&mut self) {
        self.history.iter_mut().for_each(|pair| pair.fill(Complex32::ZERO));
        (self.filled, self.position, self.frames) = (self.window.len(), 0, 0);
        (self.last_sound, self.hop_has_sound) = (None, false);
    }

    /// Starts from silence, on the same grid of frames as `other`.
    pub fn restart_beside(&mut self, other: &Self) {
        self.reset();
        (self.position, self.frames) = (other.position, other.frames);
    }

    /// Within 2% of [`BIN_HZ`].
    pub fn bin_hz(&self) -> f32 {
        self.sample_rate_hz as f32 / self.window.len() as f32
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn frames(&self) -> u64 {
        self.frames
    }

    /// Frames end on a grid in time, so that hops differ by a sample where the rate does not divide.
    pub fn samples_to_next_frame(&self) -> usize {
        ((self.frames + 1) * self.sample_rate_hz / FRAMES_PER_SECOND - self.position) as usize
    }

    /// Takes up to [`Self::samples_to_next_frame`] samples, and tells whether they end a frame.
    pub fn push(&mut self, ambix: &[Frame]) -> bool {
        let ends_frame = ambix.len() == self.samples_to_next_frame();
        let size = self.window.len();
        if self.filled + ambix.len() > 2 * size {
            self.history.iter_mut().for_each(|pair| pair.copy_within(self.filled - size..self.filled, 0));
            self.filled = size;
        }
        let [first, second] = self.history.each_mut().map(|pair| &mut pair[self.filled..][..ambix.len()]);
        self.hop_has_sound = self.hop_has_sound || ambix.as_flattened().iter().any(|sample| sample.abs() > SILENCE);
        for ((&[w, y, z, x], first), second) in ambix.iter().zip(first).zip(second) {
            (*first, *second) = (Complex32::new(w, y), Complex32::new(z, x));
        }
        self.filled += ambix.len();
        self.position += ambix.len() as u64;
        if ends_frame {
            self.frames += 1;
            if std::mem::take(&mut self.hop_has_sound) {
                self.last_sound = Some(self.position);
            }
        }
        ends_frame
    }

    pub fn is_silent(&self) -> bool {
        self.last_sound.is_none_or(|end| self.position - end >= self.window.len() as u64)
    }

    /// Fills [`Self::channels`] from the latest window.
    pub fn run(&mut self) {
        let size = self.window.len();
        for (pair, channels) in self.history.iter().zip(self.channels.as_chunks_mut::<2>().0) {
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
    }
}

/// Separates the spectra of the real and the imaginary part by their symmetry.
#[inline(always)]
fn unpack(packed: &[Complex32], [first, second]: &mut [Bins; 2]) {
    let count = END_BIN.min(packed.len() / 2) - 1;
    let (rising, falling) = (&packed[1..=count], &packed[packed.len() - count..]);
    for index in 0..count {
        let (up, down) = (rising[index], falling[count - 1 - index]);
        (first.re[index + 1], first.im[index + 1]) = (up.re + down.re, up.im - down.im);
        (second.re[index + 1], second.im[index + 1]) = (up.im + down.im, down.re - up.re);
    }
}

/// The nearest multiple of 16 that the FFT has vectorised steps for.
fn quick_size_near(length: f32) -> usize {
    let is_quick = |size: &usize| {
        let without = |rest: usize, factor: usize| {
            std::iter::successors(Some(rest), move |n| n.is_multiple_of(factor).then(|| n / factor)).last()
        };
        [2, 3, 5, 7, 11].into_iter().try_fold(*size, without) == Some(1)
    };
    let distance = |size: &usize| ((*size as f32 - length).abs() * 16.0) as usize;
    (16..2 * length as usize).step_by(16).filter(is_quick).min_by_key(distance).expect("16 is quick")
}
