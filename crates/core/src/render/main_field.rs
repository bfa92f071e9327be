//! The main audio as AmbiX, turned from the microphone's coordinates to the scene's.

use std::ops::Range;

use glam::Quat;

use super::ramp::{CHUNK, Chunk, Glide, Ramp};
use crate::{
    Format, Frame, Settings,
    dsp::harmonics::{Rotation, order_of},
    input::FormatConverter,
};

/// For each FuMa channel up to third order, its ACN channel and the square of its gain relative to SN3D.
#[rustfmt::skip]
const FUMA: [(usize, f32); 16] = [
    (0, 0.5), (3, 1.0), (1, 1.0), (2, 1.0),
    (6, 1.0), (7, 4.0 / 3.0), (5, 4.0 / 3.0), (8, 4.0 / 3.0), (4, 4.0 / 3.0),
    (12, 1.0), (13, 45.0 / 32.0), (11, 45.0 / 32.0), (14, 1.8), (10, 1.8), (15, 1.6), (9, 1.6),
];

pub struct MainField {
    sample_rate_hz: u32,
    settings: Settings,
    converter: FormatConverter,
    /// At the start and at the end of the chunk.
    turns: [Quat; 2],
    rotations: Box<[Rotation; 2]>,
    /// Each ACN channel, not yet turned.
    ambix: Vec<Chunk>,
}

impl MainField {
    pub fn new(sample_rate_hz: u32, channels: usize, settings: &Settings) -> Self {
        let turn = settings.orientation.rotation();
        Self {
            sample_rate_hz,
            settings: *settings,
            converter: FormatConverter::new(sample_rate_hz, settings.format, settings.capsule_radius_mm),
            turns: [turn; 2],
            rotations: Box::new([(); 2].map(|()| Rotation::new(turn, channels))),
            ambix: vec![[0.0; CHUNK]; channels],
        }
    }

    pub fn reset(&mut self) {
        let Settings { format, capsule_radius_mm, .. } = self.settings;
        self.converter = FormatConverter::new(self.sample_rate_hz, format, capsule_radius_mm);
    }

    pub fn set_settings(&mut self, settings: &Settings) {
        let before = std::mem::replace(&mut self.settings, *settings);
        if (settings.format, settings.capsule_radius_mm) != (before.format, before.capsule_radius_mm) {
            self.reset();
        }
    }

    /// Plans the next chunk's rotation.
    pub fn turn(&mut self, glide: Glide) {
        let turn = self.settings.orientation.rotation();
        if self.turns == [turn; 2] {
            return;
        }
        let is_there = glide.is_instant || self.turns[1].abs_diff_eq(turn, 1e-4);
        let next = if is_there { turn } else { self.turns[1].slerp(turn, glide.share) };
        let rotation = Rotation::new(next, self.ambix.len());
        self.turns = [if glide.is_instant { next } else { self.turns[1] }, next];
        *self.rotations = [if glide.is_instant { rotation.clone() } else { self.rotations[1].clone() }, rotation];
    }

    /// The ACN channel that `channel` of the B-format bus holds, and its gain relative to SN3D. `None` past the last
    /// whole order.
    pub fn place_of(&self, channel: usize) -> Option<(usize, f32)> {
        match self.settings.format {
            _ if channel >= self.ambix.len() => None,
            Format::AmbiX | Format::AFormat => Some((channel, 1.0)),
            Format::N3d => Some((channel, ((2 * order_of(channel) + 1) as f32).sqrt())),
            Format::FuMa => FUMA.get(channel).map(|&(acn, square)| (acn, square.sqrt())),
        }
    }

    /// Takes `part` of `bus`, which is at most a chunk.
    pub fn read(&mut self, bus: &[&mut [f32]], part: Range<usize>) {
        let mut frames = [[Frame::default(); CHUNK]; 2];
        let [first_order, converted] = frames.each_mut().map(|frames| &mut frames[..part.len()]);
        for (frame, n) in first_order.iter_mut().zip(part.clone()) {
            *frame = [0, 1, 2, 3].map(|channel| bus[channel][n]);
        }
        self.converter.convert(first_order, converted);
        for (channel, samples) in bus.iter().enumerate() {
            let Some((acn, gain)) = self.place_of(channel) else { break };
            let ambix = self.ambix[acn].iter_mut();
            match acn {
                0..4 => ambix.zip(&*converted).for_each(|(sample, frame)| *sample = frame[acn]),
                _ => ambix.zip(&samples[part.clone()]).for_each(|(sample, input)| *sample = input / gain),
            }
        }
    }

    /// The signals, each with its gain, whose sum is the turned channel `acn`.
    pub fn terms(&self, acn: usize) -> impl Iterator<Item = (&Chunk, Ramp)> {
        let (is_turned, first) = (self.turns != [Quat::IDENTITY; 2], order_of(acn).pow(2));
        let sources = if is_turned { first..(order_of(acn) + 1).pow(2) } else { acn..acn + 1 };
        sources.map(move |source| {
            let share = |end: usize| if is_turned { self.rotations[end].rows[acn][source - first] } else { 1.0 };
            (&self.ambix[source], Ramp([0, 1].map(share)))
        })
    }
}
