//! A recording as AmbiX in the scene's coordinates, any number of samples at a time.

use anyhow::Result;
use ormia_core::{Frame, MAX_CHANNELS, SceneConverter, Settings};
use ormia_io::audio::{Header, Recording};

use crate::Report;

pub struct SceneReader {
    recording: Recording,
    settings: Settings,
    converter: SceneConverter,
    /// Interleaved: what was last read, and then what has been decoded beyond it.
    recorded: Vec<f32>,
    handed: usize,
    bus: Vec<Vec<f32>>,
}

impl SceneReader {
    pub fn first_order(report: &Report) -> Result<Self> {
        Self::open(report, 4)
    }

    pub fn all_orders(report: &Report) -> Result<Self> {
        Self::open(report, MAX_CHANNELS)
    }

    fn open(report: &Report, most_channels: usize) -> Result<Self> {
        let (recording, settings) = (report.job.open()?, report.settings);
        let converter = SceneConverter::new(
            recording.header.sample_rate_hz,
            recording.header.channels.min(most_channels),
            &settings,
        );
        Ok(Self {
            bus: vec![Vec::new(); converter.channels()],
            recording,
            settings,
            converter,
            recorded: Vec::new(),
            handed: 0,
        })
    }

    pub fn header(&self) -> &Header {
        &self.recording.header
    }

    pub fn channels(&self) -> usize {
        self.bus.len()
    }

    /// A list of samples for each channel. After the recording's end they are zeros.
    pub fn read(&mut self, count: usize) -> Result<&mut [Vec<f32>]> {
        let (width, is_first_order) = (self.recording.header.channels, self.bus.len() == 4);
        let width = if is_first_order { 4 } else { width };
        self.recorded.drain(..std::mem::replace(&mut self.handed, count * width));
        while self.recorded.len() < self.handed {
            let block = match is_first_order {
                true => self.recording.read()?.map(<[Frame]>::as_flattened),
                false => self.recording.read_all_orders()?,
            };
            match block {
                Some(block) => self.recorded.extend_from_slice(block),
                None => self.recorded.resize(self.handed, 0.0),
            }
        }
        crate::split(&self.recorded[..self.handed], width, &mut self.bus);
        self.converter.convert(&mut Vec::from_iter(self.bus.iter_mut().map(Vec::as_mut_slice)), &self.settings);
        Ok(&mut self.bus)
    }

    /// Adds the first order to `frames`.
    pub fn read_frames(&mut self, count: usize, frames: &mut Vec<Frame>) -> Result<()> {
        let bus = self.read(count)?;
        frames.extend((0..count).map(|n| [0, 1, 2, 3].map(|channel| bus[channel][n])));
        Ok(())
    }

    /// Of the first order alone: what was last read, as it was recorded.
    pub fn as_recorded(&self) -> &[Frame] {
        self.recorded[..self.handed].as_chunks().0
    }
}
