use std::{f32::consts::TAU, sync::Arc};

use realfft::{
    RealFftPlanner, RealToComplex,
    num_complex::{Complex32, Complex64},
};

use super::RATE_HZ;
use crate::Frame;

const SEGMENT: usize = 1024;
const BINS: usize = SEGMENT / 2 + 1;
/// Where X, Y and Z sit in an AmbiX frame.
const XYZ: [usize; 3] = [3, 1, 2];

/// The one-sided cross-spectral density of W with X, Y and Z, scaled as `scipy.signal.csd` scales it.
pub type Csd = [[Complex32; BINS]; 3];

/// Welch's method on a stream: Hann, 1024 samples, half overlap, each segment's mean removed.
pub struct Welch {
    fft: Arc<dyn RealToComplex<f32>>,
    window: Vec<f32>,
    audio: Vec<Frame>,
    windowed: Vec<f32>,
    scratch: Vec<Complex32>,
    spectra: Vec<[Complex32; BINS]>,
    /// The latest segments, as a ring.
    history: Vec<Csd>,
    /// In double precision, because hours of segments add up here.
    total: Vec<Complex64>,
    segments: u64,
}

impl Welch {
    /// Remembers `history` segments for [`Self::recent`].
    pub fn new(history: usize) -> Self {
        let fft = RealFftPlanner::new().plan_fft_forward(SEGMENT);
        Self {
            window: (0..SEGMENT).map(|n| 0.5 - 0.5 * (TAU * n as f32 / SEGMENT as f32).cos()).collect(),
            audio: Vec::with_capacity(SEGMENT),
            windowed: fft.make_input_vec(),
            scratch: fft.make_scratch_vec(),
            spectra: vec![[Complex32::ZERO; BINS]; 4],
            history: vec![[[Complex32::ZERO; BINS]; 3]; history],
            total: vec![Complex64::ZERO; 3 * BINS],
            segments: 0,
            fft,
        }
    }

    pub fn reset(&mut self) {
        self.audio.clear();
        self.total.fill(Complex64::ZERO);
        self.segments = 0;
    }

    pub fn segments(&self) -> u64 {
        self.segments
    }

    pub fn push(&mut self, frame: Frame) {
        self.audio.push(frame);
        if self.audio.len() == SEGMENT {
            self.transform_segment();
            self.audio.drain(..SEGMENT / 2);
        }
    }

    fn transform_segment(&mut self) {
        for (channel, spectrum) in self.spectra.iter_mut().enumerate() {
            let mean = self.audio.iter().map(|frame| frame[channel]).sum::<f32>() / SEGMENT as f32;
            for ((windowed, frame), window) in self.windowed.iter_mut().zip(&self.audio).zip(&self.window) {
                *windowed = (frame[channel] - mean) * window;
            }
            self.fft.process_with_scratch(&mut self.windowed, spectrum, &mut self.scratch).expect("sized by the plan");
        }
        // A Hann window's squares sum to 3/8 of its length.
        let density = 1.0 / (RATE_HZ as f32 * 0.375 * SEGMENT as f32);
        let place = self.segments as usize % self.history.len();
        for (pair, channel) in self.history[place].iter_mut().zip(XYZ) {
            for (bin, cross) in pair.iter_mut().enumerate() {
                let sides = if bin == 0 || bin == BINS - 1 { 1.0 } else { 2.0 };
                *cross = self.spectra[0][bin].conj() * self.spectra[channel][bin] * (sides * density);
            }
        }
        for (total, cross) in self.total.iter_mut().zip(self.history[place].as_flattened()) {
            *total += Complex64::new(cross.re.into(), cross.im.into());
        }
        self.segments += 1;
    }

    /// The mean of the last `count` segments, or of as many as there are.
    pub fn recent(&self, count: usize) -> Option<Csd> {
        let count = count.min(self.history.len()).min(self.segments as usize);
        let mut mean = [[Complex32::ZERO; BINS]; 3];
        for age in 1..=count {
            let segment = &self.history[(self.segments as usize - age) % self.history.len()];
            for (mean, cross) in mean.as_flattened_mut().iter_mut().zip(segment.as_flattened()) {
                *mean += cross * (count as f32).recip();
            }
        }
        (count > 0).then_some(mean)
    }

    /// The mean of every segment.
    pub fn whole(&self) -> Option<Csd> {
        let mut mean = [[Complex32::ZERO; BINS]; 3];
        for (mean, total) in mean.as_flattened_mut().iter_mut().zip(&self.total) {
            let exact = total / self.segments as f64;
            *mean = Complex32::new(exact.re as f32, exact.im as f32);
        }
        (self.segments > 0).then_some(mean)
    }
}
