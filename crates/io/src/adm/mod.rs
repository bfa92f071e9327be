//! BW64 files with the Audio Definition Model (ITU-R BS.2088 and BS.2076): objects over a first-order bed.

mod document;

use std::{
    fs::File,
    io::{BufReader, Read, Seek, Write},
    path::Path,
};

use anyhow::Result;
pub use document::Object;
use waveadapter::{FmtChunk, SampleFormat, WavSpec, WavWriterBuilder};

use crate::{
    PendingFile,
    audio::{Header, WavOutput},
};

pub const BED_CHANNELS: usize = 4;
const FULL_SCALE: f32 = 8_388_607.0;

/// Renderers read only integer samples, so the audio waits as floats until its peak is known.
pub struct AdmOutput {
    file: PendingFile,
    floats: PendingFile,
    header: Header,
    peak: f32,
    samples: u64,
}

impl AdmOutput {
    /// The bed's channels come first, in AmbiX, and then one for each object.
    pub fn create(path: &Path, header: &Header, objects: usize) -> Result<Self> {
        let mut header = header.clone();
        header.channels = BED_CHANNELS + objects;
        Ok(Self { file: PendingFile::create(path)?, floats: PendingFile::create(path)?, header, peak: 1.0, samples: 0 })
    }

    pub fn write(&mut self, interleaved: &[f32]) -> Result<()> {
        self.peak = interleaved.iter().fold(self.peak, |peak, sample| peak.max(sample.abs()));
        self.samples += interleaved.len() as u64;
        Ok(self.floats.write_all(&Vec::from_iter(interleaved.iter().flat_map(|sample| sample.to_le_bytes())))?)
    }

    /// Also gives the decibels by which all was lowered, so that nothing clips.
    pub fn finish(mut self, title: &str, objects: &[Object]) -> Result<(PendingFile, f32)> {
        let Header { sample_rate_hz, channels, .. } = self.header;
        let duration_s = (self.samples / channels as u64) as f64 / f64::from(sample_rate_hz);
        let (chna, axml) = (document::chna(objects.len()), document::axml(title, objects, duration_s)?);
        let spec = FmtChunk::for_spec(&WavSpec::new(channels, sample_rate_hz as usize, SampleFormat::I24_3))?;
        let builder = WavWriterBuilder::new(FmtChunk { format_code: 1, extension: None, ..spec })?;
        let (chunks, is_short) =
            ([WavOutput::bext(&self.header), chna], WavOutput::fits_riff(3 * self.samples + axml.len() as u64));
        let builder = builder.chunks(&chunks);
        let mut writer = if is_short { builder.open(self.file) } else { builder.rf64().open(self.file) }?;
        self.floats.flush()?;
        let (mut floats, mut block) = (BufReader::new(File::open(self.floats.temporary_path())?), Vec::new());
        while (&mut floats).take(channels as u64 * 65_536).read_to_end(&mut block)? > 0 {
            let integer = |bytes: &[u8; 4]| {
                let [low, middle, high, _] =
                    ((f32::from_le_bytes(*bytes) / self.peak * FULL_SCALE).round() as i32).to_le_bytes();
                [low, middle, high]
            };
            writer.write_raw_interleaved(&Vec::from_iter(block.as_chunks().0.iter().flat_map(integer)))?;
            block.clear();
        }
        writer.write_chunk(*b"axml", &axml)?;
        let mut file = writer.finalize()?;
        if !is_short {
            // BW64 is RF64 under another name.
            file.rewind()?;
            file.write_all(b"BW64")?;
        }
        Ok((file, 20.0 * self.peak.log10()))
    }
}
