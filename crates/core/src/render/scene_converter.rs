//! Takes a bus to AmbiX in the scene's coordinates.

use super::{main_field::MainField, ramp::CHUNK};
use crate::{Format, MAX_CHANNELS, Quat, Settings, input::usable};

pub struct SceneConverter {
    channels: usize,
    field: MainField,
}

impl SceneConverter {
    /// It takes the whole orders among `channels`.
    pub fn new(sample_rate_hz: u32, channels: usize, settings: &Settings) -> Self {
        let channels = channels.min(if settings.format == Format::FuMa { 16 } else { MAX_CHANNELS }).isqrt().pow(2);
        Self { channels, field: MainField::new(sample_rate_hz, channels, settings) }
    }

    pub fn channels(&self) -> usize {
        self.channels
    }

    /// Works in place, with the settings that it was built for. NaN and infinity become zeros.
    pub fn convert(&mut self, bus: &mut [&mut [f32]], settings: &Settings) {
        bus.iter_mut().for_each(|channel| channel.iter_mut().for_each(|sample| *sample = usable(*sample)));
        if settings.format == Format::AmbiX && settings.orientation.rotation() == Quat::IDENTITY {
            return;
        }
        for first in (0..bus[0].len()).step_by(CHUNK) {
            let part = first..bus[0].len().min(first + CHUNK);
            self.field.read(bus, part.clone());
            for (acn, channel) in bus.iter_mut().enumerate() {
                channel[part.clone()].fill(0.0);
                for (signal, gain) in self.field.terms(acn) {
                    channel[part.clone()].iter_mut().zip(signal).for_each(|(sum, sample)| *sum += sample * gain.0[0]);
                }
            }
        }
    }
}
