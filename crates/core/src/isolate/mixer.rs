//! Raises, lowers and solos sources within a bus, or puts them on channels of their own.
//!
//! It adds only the difference to the delayed input, so whatever is left at 0 dB is not touched.

use std::ops::Range;

use glam::Quat;

use super::{Field, Guide, Isolator, Real, Tile, Transform, power, steering, transform::SCALES};
use crate::{
    Error, Frame, MAX_CHANNELS, MAX_LOOKAHEAD_MS, Settings,
    control::SLOTS,
    dsp::simd::vectorized,
    input::{FormatConverter, usable},
    take::Identity,
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Blend {
    /// The scene, with each slot's source and its reverberation at that slot's gain.
    Scene,
    /// Each slot's source at its gain, on the channel with the slot's number.
    Channels,
    /// One source, at its place in the first order.
    Solo(Identity),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Faders {
    pub blend: Blend,
    pub sources: [Option<Identity>; SLOTS],
    pub gains: [f32; SLOTS],
}

impl Faders {
    fn gain_of(&self, source: Identity) -> f32 {
        self.sources.iter().zip(self.gains).filter(|(own, _)| **own == Some(source)).map(|(_, gain)| gain).product()
    }
}

/// What is to be added to one channel, from the start of this hop on.
#[derive(Clone)]
struct Pending {
    samples: Vec<f32>,
    /// The rest are zeros.
    length: usize,
}

impl Pending {
    fn window(&mut self, samples: Range<usize>) -> &mut [f32] {
        self.length = self.length.max(samples.end);
        &mut self.samples[samples]
    }

    fn advance(&mut self, count: usize) {
        let count = count.min(self.length);
        self.samples.copy_within(count..self.length, 0);
        self.samples[self.length - count..self.length].fill(0.0);
        self.length -= count;
    }
}

/// It allocates when built and never after.
pub struct SourceMixer {
    sample_rate_hz: u32,
    settings: Settings,
    to_microphone: Quat,
    /// To AmbiX, and back.
    converters: [FormatConverter; 2],
    isolator: Isolator,
    transform: Transform,
    latency: usize,
    /// The latest samples as they came, and as AmbiX.
    frames: [Vec<Frame>; 2],
    /// The window that is being filled, of each channel above the first order.
    higher: Vec<Vec<f32>>,
    /// The first order, in AmbiX; each channel as it is; and the share of the input to take away.
    field: [Pending; 4],
    channels: Vec<Pending>,
    dimming: Pending,
    /// The latest frame's first order, and the gain of its higher ones, less 1.
    change: [Vec<Tile>; 4],
    mask: Vec<Real>,
    spectrum: Vec<Tile>,
}

impl SourceMixer {
    /// In samples: the least that it can have.
    pub fn latency_at(sample_rate_hz: u32) -> usize {
        2 * Transform::hop_at(sample_rate_hz)
    }

    /// For four `channels` or more.
    pub fn new(sample_rate_hz: u32, channels: usize) -> Result<Self, Error> {
        let (transform, settings) = (Transform::new(sample_rate_hz), Settings::default());
        let (hop, tiles, orders) = (transform.hop(), transform.tiles(), channels.min(MAX_CHANNELS).isqrt().pow(2));
        let longest = (MAX_LOOKAHEAD_MS * sample_rate_hz).div_ceil(1000) as usize;
        let pending = Pending { samples: vec![0.0; longest], length: longest };
        let mut mixer = Self {
            sample_rate_hz,
            settings,
            to_microphone: Quat::IDENTITY,
            converters: Self::converters(sample_rate_hz, &settings),
            isolator: Isolator::new(sample_rate_hz)?,
            transform,
            latency: 0,
            frames: [(); 2].map(|()| vec![Frame::default(); hop]),
            higher: vec![vec![0.0; 2 * hop]; orders - 4],
            field: [(); 4].map(|()| pending.clone()),
            channels: vec![pending.clone(); channels.min(orders.max(SLOTS))],
            dimming: pending,
            change: [(); 4].map(|()| vec![Tile::default(); tiles]),
            mask: vec![Real::ZERO; tiles],
            spectrum: vec![Tile::default(); tiles],
        };
        mixer.reset(2 * hop);
        Ok(mixer)
    }

    fn converters(sample_rate_hz: u32, settings: &Settings) -> [FormatConverter; 2] {
        let converter = FormatConverter::new(sample_rate_hz, settings.format, settings.capsule_radius_mm);
        [converter.clone(), converter.inverse()]
    }

    /// Forgets everything heard. `latency` is from [`Self::latency_at`] to the longest look-ahead.
    pub fn reset(&mut self, latency: usize) {
        self.isolator.reset();
        (self.latency, self.converters) = (latency, Self::converters(self.sample_rate_hz, &self.settings));
        self.higher.iter_mut().for_each(|window| window.fill(0.0));
        self.pending().for_each(|pending| pending.advance(usize::MAX));
    }

    fn pending(&mut self) -> impl Iterator<Item = &mut Pending> {
        self.field.iter_mut().chain(&mut self.channels).chain([&mut self.dimming])
    }

    pub fn set_settings(&mut self, settings: &Settings) {
        let before = std::mem::replace(&mut self.settings, *settings);
        if (settings.format, settings.capsule_radius_mm) != (before.format, before.capsule_radius_mm) {
            self.converters = Self::converters(self.sample_rate_hz, settings);
        }
        self.to_microphone = settings.orientation.rotation().inverse();
    }

    /// For a source that sounds at the input now. Its direction is in the scene.
    pub fn report(&mut self, guide: Guide) {
        self.isolator.report(Guide { direction: self.to_microphone * guide.direction, ..guide });
    }

    pub fn samples_to_next_frame(&self) -> usize {
        self.isolator.samples_to_next_frame()
    }

    /// Works on `part` of `bus`, which ends with the next frame at the latest. `delay` must delay that part by the
    /// latency. `level` gives the share of the change to apply at each of its samples.
    pub fn process(
        &mut self,
        (bus, part): (&mut [&mut [f32]], Range<usize>),
        faders: &Faders,
        delay: impl FnOnce(&mut [&mut [f32]]),
        level: impl Fn(usize) -> f32,
    ) {
        let (hop, count) = (self.isolator.hop(), part.len());
        let first = hop - self.samples_to_next_frame();
        let [recorded, ambix] = self.frames.each_mut().map(|frames| &mut frames[..count]);
        recorded
            .iter_mut()
            .zip(part.clone())
            .for_each(|(frame, n)| *frame = [0, 1, 2, 3].map(|channel| bus[channel][n]));
        self.converters[0].convert(recorded, ambix);
        let ends_frame = self.isolator.push(ambix);
        for (window, channel) in self.higher.iter_mut().zip(&bus[4..]) {
            window[hop + first..]
                .iter_mut()
                .zip(&channel[part.clone()])
                .for_each(|(kept, sample)| *kept = usable(*sample));
        }
        delay(bus);
        ambix
            .iter_mut()
            .zip(first..)
            .for_each(|(frame, n)| *frame = self.field.each_ref().map(|channel| channel.samples[n]));
        self.converters[1].convert(ambix, recorded);
        for (index, channel) in bus.iter_mut().enumerate() {
            let own = self.channels.get(index).map_or(&[][..], |own| &own.samples[first..]);
            for (n, (sample, dimming)) in
                channel[part.clone()].iter_mut().zip(&self.dimming.samples[first..]).enumerate()
            {
                let (input, field) =
                    (if sample.is_finite() { *sample } else { 0.0 }, recorded[n].get(index).unwrap_or(&0.0));
                // Two windows add up to 1 only within rounding, and silence must be exact.
                let kept = if *dimming > 0.999_999 { 1.0 - level(n) } else { 1.0 - level(n) * dimming };
                *sample = input * kept + level(n) * (field + own.get(n).unwrap_or(&0.0));
            }
        }
        if ends_frame {
            self.pending().for_each(|pending| pending.advance(hop));
            self.mix_frame(faders);
            self.higher.iter_mut().for_each(|window| window.copy_within(hop.., 0));
        }
    }

    fn mix_frame(&mut self, faders: &Faders) {
        let size = 2 * self.isolator.hop();
        let window = self.latency - size..self.latency;
        if faders.blend != Blend::Scene {
            let dimming = self.dimming.window(window.clone()).iter_mut().zip(self.transform.window());
            dimming.for_each(|(dimming, sine)| *dimming += sine * sine);
        }
        let sound_of = |source| self.isolator.sources().find(|(guide, _)| Some(guide.source) == source);
        match faders.blend {
            Blend::Scene if self.isolator.sources().all(|(guide, _)| faders.gain_of(guide.source) == 1.0) => return,
            Blend::Scene => {
                self.rebalance(faders);
                self.mask_higher_orders(window.clone());
            }
            Blend::Solo(source) => {
                let Some((guide, isolated)) = sound_of(Some(source)) else { return };
                for (change, gain) in self.change.iter_mut().zip((steering(guide.direction) / SCALES).to_array()) {
                    change.iter_mut().zip(&isolated.sound).for_each(|(change, sound)| *change = *sound * gain);
                }
            }
            Blend::Channels => {
                for ((channel, source), gain) in self.channels.iter_mut().zip(faders.sources).zip(faders.gains) {
                    let Some((_, isolated)) = sound_of(source) else { continue };
                    self.spectrum.iter_mut().zip(&isolated.sound).for_each(|(tile, sound)| *tile = *sound * gain);
                    self.transform.synthesise(&self.spectrum, channel.window(window.clone()));
                }
                return;
            }
        }
        for (change, channel) in self.change.iter().zip(&mut self.field) {
            self.transform.synthesise(change, channel.window(window.clone()));
        }
    }

    /// Each source's own sound changes by its gain, and what the sources leave by their shares of it.
    fn rebalance(&mut self, faders: &Faders) {
        let Self { isolator, change, mask, .. } = self;
        vectorized(
            #[inline(always)]
            || {
                for (tile, input) in isolator.field().iter().enumerate() {
                    let (mut left, mut sum, mut shares, mut weighted) =
                        (*input, Field::default(), Real::ZERO, Real::ZERO);
                    for (guide, isolated) in isolator.sources() {
                        let (gains, excess) = (steering(guide.direction), faders.gain_of(guide.source) - 1.0);
                        for channel in 0..4 {
                            let own = isolated.sound[tile] * gains[channel];
                            (left[channel], sum[channel]) = (left[channel] - own, sum[channel] + own * excess);
                        }
                        (shares, weighted) = (shares + isolated.share[tile], weighted + isolated.share[tile] * excess);
                    }
                    let (excess, mut in_phase) = (weighted / shares.max(1.0), Real::ZERO);
                    for channel in 0..4 {
                        let total = sum[channel] + left[channel] * excess;
                        in_phase += total.in_phase(input[channel]);
                        change[channel][tile] = total * (1.0 / SCALES[channel]);
                    }
                    mask[tile] = (in_phase / power(input)).max(-1.0);
                }
            },
        );
    }

    /// They may be empty or sharper than the first, so each bin only gets the gain that it has there.
    fn mask_higher_orders(&mut self, window: Range<usize>) {
        for (input, channel) in self.higher.iter().zip(self.channels.iter_mut().skip(4)) {
            if input.iter().any(|&sample| sample != 0.0) {
                let tiles = self.transform.analyse(input.iter().copied()).zip(&self.mask);
                self.spectrum.iter_mut().zip(tiles).for_each(|(change, (tile, mask))| *change = tile * *mask);
                self.transform.synthesise(&self.spectrum, channel.window(window.clone()));
            }
        }
    }
}
