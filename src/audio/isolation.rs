//! Delays the audio, and runs the source mixer while it is wanted. It comes and goes with the delay's cross-fade.

use std::ops::Range;

use ormia_core::{
    MAX_LOOKAHEAD_MS, SPOTS, Settings,
    control::{Controls, SLOTS},
    isolate::{Blend, Faders, Guide, SourceMixer},
    take::Identity,
};

use super::delay_line::{DelayLine, FADE_MS};
use crate::{
    params::{IsolationChoice, gain_of, samples_in},
    shared::Shared,
};

pub struct Isolation {
    pub delay_line: DelayLine,
    /// It is large, so the worker builds it when it is first wanted.
    pub mixer: Option<Box<SourceMixer>>,
    /// The latency that the mixer should have, and that it has, unless it is off.
    wanted: Option<usize>,
    running: Option<usize>,
    faders: Faders,
    /// How far the mixer is faded in. It counts up from below zero while the delay fills.
    level: isize,
    fade: isize,
    /// Whether nothing has been put out since the last reset.
    is_fresh: bool,
}

impl Isolation {
    pub fn new(sample_rate_hz: u32, channels: usize) -> Self {
        let [longest, fade] = [MAX_LOOKAHEAD_MS, FADE_MS].map(|ms| samples_in(ms, sample_rate_hz));
        Self {
            delay_line: DelayLine::new(channels, longest, fade),
            mixer: None,
            wanted: None,
            running: None,
            faders: Faders { blend: Blend::Scene, sources: [None; SLOTS], gains: [1.0; SLOTS] },
            level: 0,
            fade: fade as isize,
            is_fresh: true,
        }
    }

    pub fn reset(&mut self) {
        self.delay_line.reset(self.delay_line.delay());
        self.is_fresh = true;
    }

    pub fn set_latency(&mut self, latency: usize) {
        if self.is_fresh { self.delay_line.reset(latency) } else { self.delay_line.set_delay(latency) }
    }

    /// Whether spots and corrections would spoil what is on the bus.
    pub fn replaces_scene(&self) -> bool {
        self.wanted.is_some() && self.faders.blend != Blend::Scene
    }

    /// Playback that `starts` owes nothing to what was heard before, so that renders repeat. A seek or a loop within it
    /// keeps what has been learnt of the room.
    pub fn begin_block(&mut self, shared: &Shared, settings: &Settings, (is_wanted, starts): (bool, bool)) {
        let (params, latency) = (&shared.params, self.delay_line.delay());
        self.wanted = Some(latency).filter(|_| is_wanted && self.mixer.is_some());
        let Some(mixer) = self.mixer.as_mut().filter(|_| self.wanted.or(self.running).is_some()) else { return };
        mixer.set_settings(settings);
        if starts || self.is_fresh {
            self.wanted.inspect(|&latency| mixer.reset(latency));
            (self.running, self.level, self.faders.sources) = (self.wanted, self.fade, [None; SLOTS]);
        }
        if self.wanted.is_some() {
            let is_bypassed = params.bypass.value();
            self.faders.blend = match (shared.soloed(), params.isolation.value()) {
                _ if is_bypassed => Blend::Scene,
                (Some(source), _) => Blend::Solo(source),
                (None, IsolationChoice::Channels) => Blend::Channels,
                (None, _) => Blend::Scene,
            };
            self.faders.gains = params.faders.each_ref().map(|fader| match fader.mute.value() {
                _ if is_bypassed || params.isolation.value() == IsolationChoice::Off => 1.0,
                true => 0.0,
                false => gain_of(&fader.gain_db),
            });
        }
    }

    /// A slot keeps its source through pauses, so that a muted one does not start its next word unmuted.
    pub fn follow(&mut self, controls: &Controls, has_spot: &[bool; SPOTS], guides: impl Iterator<Item = Guide>) {
        let Some(mixer) = self.mixer.as_mut().filter(|_| self.running.is_some()) else { return };
        guides.for_each(|guide| mixer.report(guide));
        for (slot, source) in self.faders.sources.iter_mut().enumerate() {
            *source = match controls[slot] {
                _ if has_spot.get(slot) == Some(&true) => Some(Identity::Spot(slot)),
                Some(control) => control.track.map(Identity::Source).or(*source),
                None => None,
            };
        }
    }

    pub fn process(&mut self, bus: &mut [&mut [f32]], mut part: Range<usize>) {
        self.is_fresh &= part.is_empty();
        while !part.is_empty() {
            let Some(mixer) = self.mixer.as_mut().filter(|_| self.wanted.or(self.running).is_some()) else {
                return self.delay_line.process(bus, part);
            };
            if self.wanted != self.running && (self.level <= 0 || self.running.is_none()) {
                self.wanted.inspect(|&latency| mixer.reset(latency));
                (self.running, self.level) = (self.wanted, -(self.wanted.unwrap_or(0) as isize));
                continue;
            }
            let (slope, most) = if self.wanted == self.running { (1, usize::MAX) } else { (-1, self.level as usize) };
            let piece = part.start..part.start + part.len().min(mixer.samples_to_next_frame()).min(most);
            let (level, fade) = (self.level, self.fade);
            mixer.process(
                (bus, piece.clone()),
                &self.faders,
                |bus| self.delay_line.process(bus, piece.clone()),
                |n| (level + slope * n as isize).clamp(0, fade) as f32 / fade as f32,
            );
            (self.level, part.start) = (fade.min(level + slope * piece.len() as isize), piece.end);
        }
    }
}
