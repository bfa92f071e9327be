//! Reading and writing audio files.

mod caf;
mod input;
mod packets;
mod pcm;
mod track_names;
mod vorbis;
mod wav;
mod wav_output;

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use anyhow::{Context, Result, ensure};
pub use input::{Input, Recording};
use ormia_core::{Format, MAX_CHANNELS};
pub use wav_output::WavOutput;

/// What a file says about itself.
#[derive(Debug, Clone, Default)]
pub struct Header {
    pub sample_rate_hz: u32,
    pub channels: usize,
    pub frames: Option<u64>,
    /// From its name or its kind of WAV. Track names are weighed later.
    format: Option<Format>,
    /// One for each channel, if the file names them.
    track_names: Vec<String>,
    /// The Broadcast WAV time of its first sample, in samples after midnight.
    pub time_reference: Option<u64>,
    /// Whether the file was never finished, as after a power loss.
    is_unfinished: bool,
}

trait Decoder: Send {
    /// Replaces `samples` with the next block, interleaved, and tells whether there was one.
    fn decode(&mut self, samples: &mut Vec<f32>) -> Result<bool>;
}

/// Streams one file.
pub struct AudioFile {
    pub header: Header,
    pub frames_read: u64,
    decoder: Box<dyn Decoder>,
    samples: Vec<f32>,
}

impl AudioFile {
    pub fn open(path: &Path) -> Result<Self> {
        ensure!(!path.is_dir(), "this is a folder, not an audio file");
        let mut marker = [0; 4];
        File::open(path).context("cannot open the file")?.read_exact(&mut marker).ok().context("the file is empty")?;
        let open = match &marker {
            caf::MARKER => caf::open,
            vorbis::MARKER => vorbis::open,
            marker if wav::MARKERS.contains(&marker) => wav::open,
            _ => packets::open,
        };
        let (mut header, decoder) = open(File::open(path)?)?;
        let channels = header.channels;
        ensure!(
            (1..=MAX_CHANNELS).contains(&channels),
            "the file has {channels} channels, and Ormia reads up to {MAX_CHANNELS}"
        );
        ensure!(
            (1_000..=768_000).contains(&header.sample_rate_hz),
            ormia_core::Error::SampleRate(header.sample_rate_hz)
        );
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("amb")) {
            header.format = Some(Format::FuMa);
        }
        Ok(Self { header, frames_read: 0, decoder, samples: Vec::new() })
    }

    pub fn seconds_read(&self) -> f64 {
        self.frames_read as f64 / f64::from(self.header.sample_rate_hz)
    }

    /// The next block of audio, interleaved, or `None` at the end.
    pub fn read(&mut self) -> Result<Option<&[f32]>> {
        let has_more = match self.decoder.decode(&mut self.samples) {
            Err(error) if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::UnexpectedEof) => {
                self.header.is_unfinished = true;
                false
            }
            outcome => outcome.with_context(|| format!("the file is damaged at {:.1} s", self.seconds_read()))?,
        };
        self.frames_read += if has_more { (self.samples.len() / self.header.channels) as u64 } else { 0 };
        Ok(has_more.then_some(&self.samples))
    }

    pub fn read_to_end(&mut self) -> Result<Vec<f32>> {
        let mut audio = Vec::new();
        while let Some(samples) = self.read()? {
            audio.extend_from_slice(samples);
        }
        Ok(audio)
    }

    /// Once the file has been read, what its user should know about its length.
    pub fn length_warning(&self) -> Option<String> {
        let stated_s = self
            .header
            .frames
            .filter(|&stated| stated > self.frames_read)
            .map(|stated| stated as f64 / f64::from(self.header.sample_rate_hz));
        match stated_s {
            Some(stated_s) => {
                Some(format!("the file is cut short: it holds {:.1} s of {stated_s:.1} s", self.seconds_read()))
            }
            None => self
                .header
                .is_unfinished
                .then(|| format!("the recording was cut short; read {:.1} s", self.seconds_read())),
        }
    }
}
