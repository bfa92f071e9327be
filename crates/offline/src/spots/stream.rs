use std::path::Path;

use anyhow::Result;
use rubato::{
    Async, FixedAsync, Resampler, SincInterpolationParameters, WindowFunction,
    audioadapter_buffers::direct::InterleavedSlice,
};

use ormia_io::audio::AudioFile;

/// Where a file lies on another recording's timeline.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Clock {
    /// Of its first sample.
    pub start_s: f64,
    /// How much longer each of its seconds lasts there.
    pub drift: f64,
}

/// Resamples interleaved audio as it comes.
pub struct StreamResampler {
    resampler: Box<dyn Resampler<f32>>,
    pending: Vec<f32>,
}

impl StreamResampler {
    pub fn new(resampler: impl Resampler<f32> + 'static) -> Self {
        Self { resampler: Box::new(resampler), pending: Vec::new() }
    }

    /// In output frames.
    pub fn delay(&self) -> usize {
        self.resampler.output_delay()
    }

    /// Appends to `output`. One NaN would otherwise spread over a whole chunk.
    pub fn push(&mut self, samples: impl Iterator<Item = f32>, output: &mut Vec<f32>) -> Result<()> {
        self.pending.extend(samples.map(|sample| if sample.is_finite() { sample } else { 0.0 }));
        let (channels, mut used) = (self.resampler.nbr_channels(), 0);
        while self.pending.len() - used >= channels * self.resampler.input_frames_next() {
            let (start, room) = (output.len(), self.resampler.output_frames_max());
            output.resize(start + channels * room, 0.0);
            let input = InterleavedSlice::new(&self.pending[used..], channels, self.resampler.input_frames_next())?;
            let (read, written) = self.resampler.process_into_buffer(
                &input,
                &mut InterleavedSlice::new_mut(&mut output[start..], channels, room)?,
                None,
            )?;
            output.truncate(start + channels * written);
            used += channels * read;
        }
        self.pending.drain(..used);
        Ok(())
    }
}

/// A file on another recording's clock, silent before its start and after its end.
pub struct Stream {
    file: AudioFile,
    converter: Option<StreamResampler>,
    /// Frames of silence still to come before the audio or, if negative, frames of audio still to drop.
    lead: i64,
    ready: Vec<f32>,
    /// How much of `ready` the last read handed out.
    handed_out: usize,
}

impl Stream {
    pub fn open(path: &Path, sample_rate_hz: u32, clock: Clock) -> Result<Self> {
        let file = AudioFile::open(path)?;
        let ratio = f64::from(sample_rate_hz) / f64::from(file.header.sample_rate_hz) * (1.0 + clock.drift);
        let sinc = SincInterpolationParameters::new(128, WindowFunction::BlackmanHarris2);
        let resampler =
            (ratio != 1.0).then(|| Async::new_sinc(ratio, 1.0, &sinc, 1024, file.header.channels, FixedAsync::Input));
        let converter = resampler.transpose()?.map(StreamResampler::new);
        let lead = (clock.start_s * f64::from(sample_rate_hz)).round() as i64
            - converter.as_ref().map_or(0, StreamResampler::delay) as i64;
        Ok(Self { file, converter, lead, ready: Vec::new(), handed_out: 0 })
    }

    pub fn channels(&self) -> usize {
        self.file.header.channels
    }

    /// The next `count` frames, interleaved.
    pub fn read(&mut self, count: usize) -> Result<&[f32]> {
        let channels = self.channels();
        self.ready.drain(..std::mem::replace(&mut self.handed_out, count * channels));
        while self.ready.len() < self.handed_out {
            if self.lead > 0 {
                let silence = count.min(self.lead as usize);
                self.ready.resize(self.ready.len() + silence * channels, 0.0);
                self.lead -= silence as i64;
                continue;
            }
            let samples = self.file.read()?.unwrap_or(&[0.0; 1200]);
            match &mut self.converter {
                Some(converter) => converter.push(samples.iter().copied(), &mut self.ready)?,
                None => self.ready.extend_from_slice(samples),
            }
            let dropped = (self.ready.len() / channels).min(-self.lead as usize);
            self.ready.drain(..dropped * channels);
            self.lead += dropped as i64;
        }
        Ok(&self.ready[..self.handed_out])
    }
}
