//! Pans one mono or stereo track, to AmbiX or to stereo.

use std::f32::consts::FRAC_PI_4;

use super::ramp::CHUNK;
use crate::{
    Direction, MAX_CHANNELS,
    dsp::{harmonics, simd::vectorized},
};

/// No gain changes faster than by 1 in this many seconds.
const SWING_S: f32 = 0.015;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Aim {
    /// The input passes as it is.
    Bypassed,
    /// In W alone, or in the middle.
    Nowhere,
    At(Direction),
}

/// Each channel's, and then that of the untouched input.
type Gains = [f32; MAX_CHANNELS + 1];

/// Its gains lie on a grid of the timeline, so its output does not depend on the blocks or on where playback began.
pub struct TrackPanner {
    inputs: usize,
    most_change: f32,
    /// The chunk at whose start and end the gains are.
    chunk: Option<i64>,
    gains: [Gains; 2],
    /// The last aim, with its gains.
    target: Option<(Aim, Gains)>,
}

impl TrackPanner {
    /// Of more than two `inputs`, only the first two are heard.
    pub fn new(sample_rate_hz: u32, inputs: usize) -> Self {
        let most_change = CHUNK as f32 / (SWING_S * sample_rate_hz as f32);
        Self { inputs: inputs.clamp(1, 2), most_change, chunk: None, gains: [[0.0; _]; 2], target: None }
    }

    /// The next block starts at its aim, without gliding there.
    pub fn reset(&mut self) {
        self.chunk = None;
    }

    /// Works in place. Four channels or more get the highest whole order, and two or three get stereo. The block starts at
    /// the sample `position`, and `aim` is asked about samples.
    pub fn process(&mut self, bus: &mut [&mut [f32]], position: i64, aim: impl Fn(i64) -> Aim) {
        let (samples, mut start) = (bus.first().filter(|_| bus.len() > 1).map_or(0, |channel| channel.len()), 0);
        while start < samples {
            let now = position + start as i64;
            let (chunk, offset) = (now.div_euclid(CHUNK as i64), now.rem_euclid(CHUNK as i64) as usize);
            if self.chunk != Some(chunk) {
                let from = if self.chunk == Some(chunk - 1) {
                    self.gains[1]
                } else {
                    self.gains_for(aim(chunk * CHUNK as i64), bus.len())
                };
                let mut to = self.gains_for(aim((chunk + 1) * CHUNK as i64), bus.len());
                let change = from.iter().zip(&to).map(|(from, to)| (to - from).abs()).fold(0.0, f32::max);
                if change > self.most_change {
                    to = std::array::from_fn(|index| {
                        from[index] + (to[index] - from[index]) * self.most_change / change
                    });
                }
                (self.chunk, self.gains) = (Some(chunk), [from, to]);
            }
            let end = samples.min(start + CHUNK - offset);
            if self.gains.iter().any(|gains| gains[MAX_CHANNELS] != 1.0) {
                vectorized(
                    #[inline(always)]
                    || self.mix(bus, start..end, offset),
                );
            }
            start = end;
        }
    }

    fn gains_for(&mut self, aim: Aim, channels: usize) -> Gains {
        if let Some((_, gains)) = self.target.filter(|(last, _)| *last == aim) {
            return gains;
        }
        let mut gains: Gains = [0.0; _];
        match (aim, channels) {
            (Aim::Bypassed, _) => gains[MAX_CHANNELS] = 1.0,
            (Aim::At(direction), 4..) => {
                harmonics::encode(direction.vector(), &mut gains[..channels.min(MAX_CHANNELS).isqrt().pow(2)])
            }
            (Aim::Nowhere, 4..) => gains[0] = 1.0,
            (Aim::At(direction), _) => (gains[0], gains[1]) = ((1.0 + direction.vector().y) * FRAC_PI_4).sin_cos(),
            (Aim::Nowhere, _) => (gains[0], gains[1]) = FRAC_PI_4.sin_cos(),
        }
        self.target.insert((aim, gains)).1
    }

    #[inline(always)]
    fn mix(&self, bus: &mut [&mut [f32]], part: std::ops::Range<usize>, offset: usize) {
        let mut mono = [0.0; CHUNK];
        for (mono, (left, right)) in
            mono.iter_mut().zip(bus[0][part.clone()].iter().zip(&bus[self.inputs - 1][part.clone()]))
        {
            *mono = 0.5 * (left + right);
        }
        let ramp = |[from, to]: [f32; 2], n: i32| from + (to - from) * (n as f32 / CHUNK as f32);
        let dry = self.gains.each_ref().map(|gains| gains[MAX_CHANNELS]);
        for (index, channel) in bus.iter_mut().enumerate() {
            let wet = self.gains.each_ref().map(|gains| gains[..MAX_CHANNELS].get(index).copied().unwrap_or(0.0));
            for ((sample, mono), n) in channel[part.clone()].iter_mut().zip(&mono).zip(offset as i32..CHUNK as i32) {
                *sample = mono * ramp(wet, n) + if dry == [0.0; 2] { 0.0 } else { *sample * ramp(dry, n) };
            }
        }
    }
}
