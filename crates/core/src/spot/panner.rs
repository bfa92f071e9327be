//! Lays the spots over the main audio, each at its place in the scene.

use glam::Quat;

use super::{MAX_SPOT_DELAY_MS, Placement, SPOTS};
use crate::{
    Direction, Format, Frame, MAX_LOOKAHEAD_MS, Settings,
    harmonics::{self, MAX_CHANNELS, Rotation, order_of},
    input::Converter,
};

/// Gains are worked out this often, on a grid of their own, and ramp in between.
const CHUNK: usize = 64;
/// The time constant of every gain and direction, and the length of a crossfade between delays.
const GLIDE_S: f32 = 0.015;
const CROSSFADE_S: f32 = 0.04;
/// Smaller changes of the delay are not followed: each crossfade colours the sound for a moment.
const DELAY_SLACK_S: f32 = 0.0002;

/// For each FuMa channel up to third order, its ACN channel and the square of its gain relative to SN3D.
#[rustfmt::skip]
const FUMA: [(usize, f32); 16] = [
    (0, 0.5), (3, 1.0), (1, 1.0), (2, 1.0),
    (6, 1.0), (7, 4.0 / 3.0), (5, 4.0 / 3.0), (8, 4.0 / 3.0), (4, 4.0 / 3.0),
    (12, 1.0), (13, 45.0 / 32.0), (11, 45.0 / 32.0), (14, 1.8), (10, 1.8), (15, 1.6), (9, 1.6),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Output {
    /// The input, bit for bit.
    #[default]
    Thru,
    Mix,
    SpotsOnly,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PannerSettings {
    pub output: Output,
    pub gains: [f32; SPOTS],
    /// Whether each spot takes on the delay and polarity that it has in the main audio.
    pub align: [bool; SPOTS],
    /// How far the main audio has been delayed. Spots are delayed to match.
    pub latency: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Default)]
struct Tap {
    delay: usize,
    inverted: bool,
}

#[derive(Debug, Clone)]
struct Voice {
    line: Vec<f32>,
    direction: Option<Direction>,
    /// Its gain in each ACN channel at the start and at the end of the chunk.
    gains: [[f32; MAX_CHANNELS]; 2],
    taps: [Tap; 2],
    /// From 0, all of the first tap, to 1.
    fade: f32,
}

/// Works in place on a bus of any width. It allocates when built and never after.
///
/// Except in [`Output::Thru`], the result is B-format in the scene's frame, in the format that is set,
/// or AmbiX from A-format. Channels beyond the last whole order pass as they are.
pub struct Panner {
    sample_rate_hz: u32,
    channels: usize,
    analysis: Settings,
    converter: Converter,
    /// At the start and at the end of the chunk.
    turns: [Quat; 2],
    rotations: Box<[Rotation; 2]>,
    /// The gains of the untouched input, and of the corrected input.
    dry: [f32; 2],
    main: [f32; 2],
    voices: [Voice; SPOTS],
    /// The samples processed so far.
    position: usize,
    field: Vec<[f32; CHUNK]>,
}

impl Panner {
    pub fn new(sample_rate_hz: u32, channels: usize, analysis: &Settings) -> Self {
        let longest = (MAX_SPOT_DELAY_MS as usize + MAX_LOOKAHEAD_MS as usize + 10) * sample_rate_hz as usize / 1000;
        let voice = Voice {
            line: vec![0.0; longest.next_power_of_two()],
            direction: None,
            gains: [[0.0; MAX_CHANNELS]; 2],
            taps: Default::default(),
            fade: 1.0,
        };
        let (channels, turn) = (channels.min(MAX_CHANNELS).isqrt().pow(2), analysis.orientation.rotation());
        Self {
            sample_rate_hz,
            channels,
            analysis: *analysis,
            converter: Converter::new(sample_rate_hz, analysis.format, analysis.capsule_radius_mm),
            turns: [turn; 2],
            rotations: Box::new([(); 2].map(|()| Rotation::new(turn, channels))),
            dry: [1.0; 2],
            main: [0.0; 2],
            voices: std::array::from_fn(|_| voice.clone()),
            position: 0,
            field: vec![[0.0; CHUNK]; channels],
        }
    }

    /// Starts afresh: the next block begins at its settings, without gliding to them.
    pub fn reset(&mut self) {
        if std::mem::take(&mut self.position) > 0 {
            self.voices.iter_mut().for_each(|voice| voice.line.fill(0.0));
        }
        self.converter = Converter::new(self.sample_rate_hz, self.analysis.format, self.analysis.capsule_radius_mm);
    }

    /// Mixes `spots` into `range` of `bus`. A spot without a placement sounds in W alone.
    pub fn process(
        &mut self,
        bus: &mut [&mut [f32]],
        spots: &[&[f32]],
        range: std::ops::Range<usize>,
        (analysis, settings): (&Settings, &PannerSettings),
        placements: &[Option<Placement>; SPOTS],
    ) {
        if (analysis.format, analysis.capsule_radius_mm) != (self.analysis.format, self.analysis.capsule_radius_mm) {
            self.converter = Converter::new(self.sample_rate_hz, analysis.format, analysis.capsule_radius_mm);
        }
        self.analysis = *analysis;
        let mut start = range.start;
        while start < range.end && self.channels >= 4 {
            let offset = self.position % CHUNK;
            let part = start..range.end.min(start + CHUNK - offset);
            if offset == 0 {
                self.plan_chunk(settings, placements);
            }
            for (voice, spot) in self.voices.iter_mut().zip(spots) {
                let mask = voice.line.len() - 1;
                for (n, &sample) in spot[part.clone()].iter().enumerate() {
                    voice.line[(self.position + n) & mask] = if sample.is_finite() { sample } else { 0.0 };
                }
            }
            if self.dry != [1.0; 2] {
                self.render(bus, spots.len(), part.clone(), offset);
            }
            (start, self.position) = (part.end, self.position + part.len());
        }
    }

    fn plan_chunk(&mut self, settings: &PannerSettings, placements: &[Option<Placement>; SPOTS]) {
        let rate = self.sample_rate_hz as f32;
        let is_first = self.position == 0 || self.dry == [1.0; 2];
        let glide = |at_once: bool| if at_once { 1.0 } else { CHUNK as f32 / (GLIDE_S * rate) };
        let approach = |ends: [f32; 2], target: f32, at_once: bool| {
            let next =
                if (target - ends[1]).abs() < 1e-4 { target } else { ends[1] + (target - ends[1]) * glide(at_once) };
            [if at_once { target } else { ends[1] }, next]
        };
        self.dry = approach(self.dry, f32::from(settings.output == Output::Thru), self.position == 0);
        self.main = approach(self.main, f32::from(settings.output == Output::Mix), self.position == 0);
        if self.dry == [1.0; 2] {
            return;
        }
        let turn = self.analysis.orientation.rotation();
        if self.turns != [turn; 2] {
            let next = if is_first || self.turns[1].abs_diff_eq(turn, 1e-4) {
                turn
            } else {
                self.turns[1].slerp(turn, glide(false))
            };
            let rotation = Rotation::new(next, self.channels);
            self.turns = [if is_first { next } else { self.turns[1] }, next];
            *self.rotations = [if is_first { rotation.clone() } else { self.rotations[1].clone() }, rotation];
        }
        for (index, (voice, placement)) in self.voices.iter_mut().zip(placements).enumerate() {
            let mut target = [0.0; MAX_CHANNELS];
            target[0] = 1.0;
            voice.direction = placement.map(|placement| {
                voice.direction.map_or(placement.direction, |from| from.towards(placement.direction, glide(is_first)))
            });
            if let Some(direction) = voice.direction {
                harmonics::encode(direction.vector(), &mut target[..self.channels]);
            }
            for (channel, target) in target[..self.channels].iter().enumerate() {
                let ends = approach(
                    [voice.gains[0][channel], voice.gains[1][channel]],
                    target * settings.gains[index],
                    is_first,
                );
                (voice.gains[0][channel], voice.gains[1][channel]) = ends.into();
            }
            let aligned = placement.filter(|_| settings.align[index]).unwrap_or_default();
            let delay = (settings.latency as f32 + aligned.delay_ms * rate / 1e3).round() as usize;
            let tap = Tap { delay: delay.min(voice.line.len() - CHUNK), inverted: aligned.inverted };
            let has_moved = tap.delay.abs_diff(voice.taps[1].delay) as f32 > DELAY_SLACK_S * rate
                || tap.inverted != voice.taps[1].inverted;
            if is_first || (voice.fade >= 1.0 && has_moved) {
                (voice.taps, voice.fade) = ([voice.taps[1], tap], f32::from(is_first));
            }
        }
    }

    fn render(&mut self, bus: &mut [&mut [f32]], spots: usize, part: std::ops::Range<usize>, offset: usize) {
        let (count, format) = (part.len(), self.analysis.format);
        let channels = if format == Format::FuMa { self.channels.min(FUMA.len()) } else { self.channels };
        let ramp = |[from, to]: [f32; 2]| {
            (offset..offset + count).map(move |n| from + (to - from) * (n + 1) as f32 / CHUNK as f32)
        };

        // The input as AmbiX.
        let mut frames = [[Frame::default(); CHUNK]; 2];
        let [first_order, ambix] = frames.each_mut().map(|frames| &mut frames[..count]);
        first_order
            .iter_mut()
            .zip(part.clone())
            .for_each(|(frame, n)| *frame = [0, 1, 2, 3].map(|channel| bus[channel][n]));
        self.converter.convert(first_order, ambix);
        for (channel, samples) in bus[..channels].iter().enumerate() {
            let (acn, gain) = place_in(format, channel);
            match acn {
                0..4 => self.field[acn].iter_mut().zip(&*ambix).for_each(|(sample, frame)| *sample = frame[acn]),
                _ => self.field[acn]
                    .iter_mut()
                    .zip(&samples[part.clone()])
                    .for_each(|(sample, input)| *sample = input / gain),
            }
        }

        let mut delayed = [[0.0; CHUNK]; SPOTS];
        for (voice, delayed) in self.voices.iter_mut().zip(&mut delayed).take(spots) {
            for (n, sample) in delayed[..count].iter_mut().enumerate() {
                let read = |tap: Tap| {
                    voice.line[(self.position + n).wrapping_sub(tap.delay) & (voice.line.len() - 1)]
                        * if tap.inverted { -1.0 } else { 1.0 }
                };
                let share = voice.fade * voice.fade * (3.0 - 2.0 * voice.fade);
                *sample = read(voice.taps[0]) * (1.0 - share) + read(voice.taps[1]) * share;
                voice.fade = (voice.fade + 1.0 / (CROSSFADE_S * self.sample_rate_hz as f32)).min(1.0);
            }
        }

        let is_turned = self.turns != [Quat::IDENTITY; 2];
        for (channel, samples) in bus.iter_mut().enumerate() {
            let samples = &mut samples[part.clone()];
            if channel >= channels {
                let kept = [0, 1].map(|end| self.dry[end] + self.main[end]);
                samples.iter_mut().zip(ramp(kept)).for_each(|(sample, gain)| *sample *= gain);
                continue;
            }
            let (acn, gain) = place_in(format, channel);
            samples
                .iter_mut()
                .zip(ramp(self.dry))
                .for_each(|(sample, dry)| *sample = if dry == 0.0 { 0.0 } else { *sample * dry });
            let mut add = |signal: &[f32; CHUNK], gains: [f32; 2]| {
                samples
                    .iter_mut()
                    .zip(signal)
                    .zip(ramp(gains))
                    .for_each(|((sample, signal), ramp)| *sample += signal * ramp * gain);
            };
            let first = order_of(acn).pow(2);
            for source in if is_turned { first..(order_of(acn) + 1).pow(2) } else { acn..acn + 1 } {
                let share = |end: usize| if is_turned { self.rotations[end].rows[acn][source - first] } else { 1.0 };
                add(&self.field[source], [0, 1].map(|end| share(end) * self.main[end]));
            }
            for (voice, delayed) in self.voices.iter().zip(&delayed).take(spots) {
                add(delayed, [0, 1].map(|end| voice.gains[end][acn] * (1.0 - self.dry[end])));
            }
        }
    }
}

/// The ACN channel that `channel` of a B-format bus holds, and its gain relative to SN3D.
fn place_in(format: Format, channel: usize) -> (usize, f32) {
    match format {
        Format::AmbiX | Format::AFormat => (channel, 1.0),
        Format::N3d => (channel, ((2 * order_of(channel) + 1) as f32).sqrt()),
        Format::FuMa => (FUMA[channel].0, FUMA[channel].1.sqrt()),
    }
}
