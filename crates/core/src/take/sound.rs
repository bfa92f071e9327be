//! One unbroken stretch of a source's sound: a phrase, say, or a door.

use std::{ops::Range, sync::LazyLock};

use super::evidence::Moment;
use crate::dsp::stft::STEPS_PER_STRIDE;

/// A level that falls for good, and in this many strides by this many decibels, is no longer a sound's own decay.
const STOPPED: (usize, f32) = (4, 5.0);

#[derive(Debug, Clone, PartialEq)]
pub struct Sound {
    pub(super) first_stride: usize,
    /// At least one.
    pub(super) moments: Vec<Moment>,
}

impl Sound {
    /// From the confidence and the level in decibels of each stride of 30 ms. `None` if there are none.
    pub fn new(first_stride: usize, strides: impl IntoIterator<Item = (f32, f32)>) -> Option<Self> {
        let moments =
            Vec::from_iter(strides.into_iter().map(|(confidence, level_db)| Moment::new(confidence, level_db)));
        (!moments.is_empty()).then_some(Self { first_stride, moments })
    }

    pub fn strides(&self) -> Range<usize> {
        self.first_stride..self.first_stride + self.moments.len()
    }

    /// As [`Self::new`] takes them.
    pub fn values(&self) -> impl Iterator<Item = (f32, f32)> {
        self.moments.iter().map(|moment| (moment.confidence(), moment.level_db()))
    }

    /// A step stands for the 10 ms that end with it.
    pub fn steps(&self) -> Range<u64> {
        let Range { start, end } = self.strides();
        start as u64 * STEPS_PER_STRIDE + 1..end as u64 * STEPS_PER_STRIDE + 1
    }

    /// The step at which it stopped. Its level takes a while to fall after that, and it is reported until then.
    pub(super) fn last_step(&self) -> u64 {
        let level_db = |index: usize| self.moments[index].level_db();
        let peak = (1..self.moments.len()).rfind(|&index| level_db(index) > level_db(index - 1)).unwrap_or(0);
        let has_stopped = |&index: &usize| level_db(index) - level_db(index + STOPPED.0) > STOPPED.1;
        let stop = (peak + 1..self.moments.len().saturating_sub(STOPPED.0)).find(has_stopped);
        (self.first_stride + stop.map_or(self.moments.len(), |index| index + 2)) as u64 * STEPS_PER_STRIDE
    }

    /// Its strides, each by the square of its confidence, and the sum of their amplitudes by the same weights.
    pub(super) fn weights(&self) -> [f32; 2] {
        static AMPLITUDES: LazyLock<[f32; 256]> = LazyLock::new(Moment::amplitudes);
        let amplitudes = &*AMPLITUDES;
        self.moments.iter().fold([0.0; 2], |sums, moment| {
            let weight = moment.confidence() * moment.confidence();
            [sums[0] + weight, sums[1] + weight * amplitudes[moment.level_index()]]
        })
    }

    /// The strides that start in `steps`.
    pub(super) fn part(&self, steps: Range<u64>) -> Option<Self> {
        let own = self.strides();
        let [start, end] = [steps.start, steps.end]
            .map(|step| step.div_ceil(STEPS_PER_STRIDE).clamp(own.start as u64, own.end as u64) as usize);
        (start < end)
            .then(|| Self { first_stride: start, moments: self.moments[start - own.start..end - own.start].into() })
    }

    /// In order. Those that meet become one, with the surer of each stride.
    pub(super) fn united(sounds: impl Iterator<Item = Self>) -> Vec<Self> {
        let mut sounds = Vec::from_iter(sounds);
        sounds.sort_by_key(|sound| sound.first_stride);
        sounds.dedup_by(|next, last| {
            let meets = next.first_stride <= last.strides().end;
            for (index, &moment) in (next.first_stride - last.first_stride..).zip(&next.moments).filter(|_| meets) {
                match last.moments.get_mut(index) {
                    Some(own) if own.confidence() < moment.confidence() => *own = moment,
                    Some(_) => {}
                    None => last.moments.push(moment),
                }
            }
            meets
        });
        sounds
    }
}
