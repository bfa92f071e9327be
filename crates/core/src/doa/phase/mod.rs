//! The `phase` model: Pedro Lucas's regression from the phase of three cross-spectra to a direction.

mod network;
mod welch;

pub use network::{COMPONENTS, FEATURES, HIDDEN, PhaseModel, features};
use rubato::{Fft, FixedSync, Resampler, audioadapter_buffers::direct::InterleavedSlice};
pub use welch::{Csd, Welch};

use crate::{Direction, Frame, dsp::simd::Lanes};

pub const RATE_HZ: u32 = 22_050;

/// Welch segments in the sliding window at the fastest and the steadiest response: 0.25 s and 1 s.
const WINDOW_SEGMENTS: (usize, usize) = (10, 40);

/// Resamples and normalises streaming AmbiX, and keeps its cross-spectra.
pub struct PhaseEstimator {
    resampler: Fft<f32>,
    pending: Vec<Frame>,
    resampled: Vec<Frame>,
    welch: Welch,
    /// The sliding window's result, until another segment ends.
    cached: Option<(u64, Option<(Direction, f32)>)>,
    inputs: Vec<Lanes<16>>,
}

impl PhaseEstimator {
    pub fn new(sample_rate_hz: u32) -> Self {
        let chunk = sample_rate_hz as usize / 100;
        let resampler = Fft::new(sample_rate_hz as usize, RATE_HZ as usize, chunk, 4, FixedSync::Input)
            .expect("the rates are not zero");
        Self {
            pending: Vec::with_capacity(resampler.input_frames_max()),
            resampled: vec![Frame::default(); resampler.output_frames_max()],
            resampler,
            welch: Welch::new(WINDOW_SEGMENTS.1),
            cached: None,
            inputs: vec![Lanes::ZERO; FEATURES],
        }
    }

    pub fn reset(&mut self) {
        self.resampler.reset();
        self.pending.clear();
        self.welch.reset();
        self.cached = None;
    }

    pub fn push(&mut self, ambix: &[Frame]) {
        for &frame in ambix {
            self.pending.push(frame);
            if self.pending.len() == self.resampler.input_frames_next() {
                self.resample_pending();
            }
        }
    }

    fn resample_pending(&mut self) {
        let capacity = self.resampled.len();
        let input = InterleavedSlice::new(self.pending.as_flattened(), 4, self.pending.len()).expect("whole frames");
        let mut output =
            InterleavedSlice::new_mut(self.resampled.as_flattened_mut(), 4, capacity).expect("whole frames");
        let (_, written) =
            self.resampler.process_into_buffer(&input, &mut output, None).expect("sized by the resampler");
        self.pending.clear();
        for frame in &self.resampled[..written] {
            // As published, each instant is scaled by its own largest channel.
            let peak = frame.iter().fold(1e-7f32, |peak, sample| peak.max(sample.abs()));
            self.welch.push(frame.map(|sample| sample / peak));
        }
    }

    pub fn welch(&self) -> &Welch {
        &self.welch
    }

    /// The direction and confidence over the sliding window.
    pub(crate) fn recent(&mut self, model: &PhaseModel, response: f32) -> Option<(Direction, f32)> {
        let segments = self.welch.segments();
        if self.cached.is_none_or(|(cached_at, _)| cached_at != segments) {
            let (shortest, longest) = (WINDOW_SEGMENTS.0 as f32, WINDOW_SEGMENTS.1 as f32);
            let window = (shortest * (longest / shortest).powf(response)).round() as usize;
            let found = self.welch.recent(window).and_then(|csd| model.locate(&csd, &mut self.inputs));
            self.cached = Some((segments, found));
        }
        self.cached?.1
    }

    /// The direction and confidence over everything heard.
    pub(crate) fn whole(&mut self, model: &PhaseModel) -> Option<(Direction, f32)> {
        model.locate(&self.welch.whole()?, &mut self.inputs)
    }
}
