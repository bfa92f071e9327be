use std::path::Path;

use anyhow::Result;
use ormia_core::Frame;
use waveadapter::{Bext, Chunk, SampleFormat, WavSpec, WavWriter};

use super::Header;
use crate::PendingFile;

pub const ORIGINATOR: &str = "Ormia";
/// A little under what a plain WAV file can hold.
const RIFF_BYTES: u64 = 4_000_000_000;

/// A 32-bit float WAV file, which cannot clip.
pub struct WavOutput(WavWriter<PendingFile>);

impl WavOutput {
    /// Takes its rate, width and Broadcast WAV time from `header`, and is RF64 if the length calls for it.
    pub fn create(path: &Path, header: &Header) -> Result<Self> {
        Self::with_chunks(path, header, header.time_reference.map(|_| Self::bext(header)).as_slice())
    }

    /// The same, but it names its maker even without a time.
    pub fn create_signed(path: &Path, header: &Header) -> Result<Self> {
        Self::with_chunks(path, header, &[Self::bext(header)])
    }

    fn with_chunks(path: &Path, header: &Header, chunks: &[Chunk]) -> Result<Self> {
        let spec = WavSpec::new(header.channels, header.sample_rate_hz as usize, SampleFormat::F32);
        let is_short =
            header.frames.is_some_and(|frames| Self::fits_riff(frames.saturating_mul(4 * header.channels as u64)));
        let open = if is_short { WavWriter::new_with_chunks } else { WavWriter::new_rf64_with_chunks };
        Ok(Self(open(PendingFile::create(path)?, spec, chunks)?))
    }

    pub(crate) fn bext(header: &Header) -> Chunk {
        Bext { time_reference: header.time_reference.unwrap_or(0), originator: ORIGINATOR.into(), ..Bext::new() }
            .to_chunk()
    }

    pub(crate) fn fits_riff(bytes: u64) -> bool {
        bytes < RIFF_BYTES
    }

    pub fn write(&mut self, interleaved: impl Iterator<Item = f32>) -> Result<()> {
        // Unlike `collect`, this runs nested iterators as plain loops.
        let mut samples = Vec::new();
        interleaved.for_each(|sample| samples.push(sample.to_le_bytes()));
        Ok(self.0.write_raw_interleaved(samples.as_flattened())?)
    }

    pub fn finish(self) -> Result<PendingFile> {
        Ok(self.0.finalize()?)
    }

    pub fn save(path: &Path, sample_rate_hz: u32, audio: &[Frame]) -> Result<()> {
        let mut output = Self::create(
            path,
            &Header { sample_rate_hz, channels: 4, frames: Some(audio.len() as u64), ..Header::default() },
        )?;
        output.write(audio.iter().flatten().copied())?;
        output.finish()?.commit()
    }
}
