//! What is kept of each stride, packed so that ten hours of a busy scene take about 150 MB.

use std::ops::Range;

use glam::Vec3;

use super::speaker::VoiceFrame;
use crate::dsp::stft::STEPS_PER_STRIDE;

/// The step at the middle of what a stride's votes have heard, which lags their hops by half a window.
pub fn step_of(stride: usize) -> u64 {
    stride as u64 * STEPS_PER_STRIDE + 1
}

/// A unit vector, to within 0.002°.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Packed([i16; 3]);

impl Packed {
    pub fn new(vector: Vec3) -> Self {
        Self((vector * f32::from(i16::MAX)).round().to_array().map(|part| part as i16))
    }

    pub fn get(self) -> Vec3 {
        Vec3::from_array(self.0.map(f32::from)) * (1.0 / f32::from(i16::MAX))
    }
}

/// A source's confidence and level in one stride.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Moment {
    confidence: u8,
    /// In steps of 0.5 dB from −115 dBFS.
    level: u8,
}

impl Moment {
    pub fn new(confidence: f32, level_db: f32) -> Self {
        Self { confidence: (255.0 * confidence).round() as u8, level: (2.0 * (level_db + 115.0)).round() as u8 }
    }

    pub fn confidence(self) -> f32 {
        f32::from(self.confidence) / 255.0
    }

    pub fn level_db(self) -> f32 {
        f32::from(self.level) / 2.0 - 115.0
    }

    /// For each [`Self::level_index`].
    pub fn amplitudes() -> [f32; 256] {
        std::array::from_fn(|level| 10f32.powf(Self { confidence: 0, level: level as u8 }.level_db() / 20.0))
    }

    pub fn level_index(self) -> usize {
        self.level.into()
    }
}

/// Votes that lie close together.
#[derive(Debug, Clone, Copy)]
pub struct Cluster {
    pub direction: Packed,
    weight: u16,
}

impl Cluster {
    const UNIT: f32 = 1.0 / 512.0;
    pub const LIGHTEST: f32 = 2.0 * Self::UNIT;

    pub fn new(direction: Vec3, weight: f32) -> Self {
        Self { direction: Packed::new(direction), weight: (weight / Self::UNIT).round() as u16 }
    }

    pub fn weight(self) -> f32 {
        f32::from(self.weight) * Self::UNIT
    }
}

/// One of the tracker's candidates.
#[derive(Debug, Clone, Copy)]
pub struct Detection {
    pub direction: Packed,
    pub moment: Moment,
    /// The low bits of its number, if it was reported.
    pub track: Option<u8>,
    pub steadiness: u8,
}

/// A few items for each stride.
#[derive(Debug, Clone)]
pub struct ByStride<T> {
    items: Vec<T>,
    ends: Vec<u32>,
}

impl<T> Default for ByStride<T> {
    fn default() -> Self {
        Self { items: Vec::new(), ends: Vec::new() }
    }
}

impl<T> ByStride<T> {
    pub fn push(&mut self, items: impl IntoIterator<Item = T>) {
        self.items.extend(items);
        self.ends.push(self.items.len() as u32);
    }

    pub fn strides(&self) -> usize {
        self.ends.len()
    }

    /// A stride's places among all items.
    pub fn indices(&self, stride: usize) -> Range<usize> {
        stride.checked_sub(1).map_or(0, |before| self.ends[before] as usize)..self.ends[stride] as usize
    }

    pub fn at(&self, stride: usize) -> &[T] {
        &self.items[self.indices(stride)]
    }

    pub fn items(&self) -> &[T] {
        &self.items
    }
}

/// Directions are in the scene's coordinates.
#[derive(Debug, Clone, Default)]
pub struct Evidence {
    pub clusters: ByStride<Cluster>,
    /// The reported ones come first.
    pub detections: ByStride<Detection>,
    /// In every other stride, one for each reported detection.
    pub voices: ByStride<VoiceFrame>,
}

impl Evidence {
    pub fn strides(&self) -> usize {
        self.clusters.strides()
    }

    /// Adds a stride of another's, or an empty one.
    pub fn push_from(&mut self, source: Option<(&Self, usize)>) {
        self.clusters.push(source.iter().flat_map(|(other, stride)| other.clusters.at(*stride)).copied());
        self.detections.push(source.iter().flat_map(|(other, stride)| other.detections.at(*stride)).copied());
        self.voices.push(source.iter().flat_map(|(other, stride)| other.voices.at(*stride)).copied());
    }
}
