//! Streams one file, or the parts of one that a recorder has split.

use std::{
    collections::VecDeque,
    io,
    ops::Range,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use ormia_core::MAX_CHANNELS;

use super::{
    Header,
    formats::{self, Block, Decoder},
};

/// Lost audio is handed over in blocks of this many frames.
const SILENCE_FRAMES: u64 = 4_096;

pub struct AudioFile {
    pub header: Header,
    pub frames_read: u64,
    decoder: Box<dyn Decoder>,
    later_parts: VecDeque<PathBuf>,
    samples: Vec<f32>,
    /// The frames that were lost to damage: the first stretch, how many there are in all, and where the last ends.
    first_gap: Option<Range<u64>>,
    lost_frames: u64,
    gap_end: u64,
}

fn open_part(path: &Path) -> Result<(Header, Box<dyn Decoder>)> {
    let (mut header, decoder) = formats::open(path)?;
    let channels = header.channels;
    ensure!(
        (1..=MAX_CHANNELS).contains(&channels),
        "the file has {channels} channels, and Ormia reads up to {MAX_CHANNELS}"
    );
    ensure!((1_000..=768_000).contains(&header.sample_rate_hz), ormia_core::Error::SampleRate(header.sample_rate_hz));
    header.declared.is_b_format |= crate::has_extension(path, &["amb"]);
    Ok((header, decoder))
}

impl AudioFile {
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_parts(&[path.to_owned()])
    }

    /// The parts have one shape, and follow each other.
    pub(super) fn open_parts(parts: &[PathBuf]) -> Result<Self> {
        let (mut header, decoder) = open_part(&parts[0])?;
        for part in &parts[1..] {
            let later = open_part(part).with_context(|| part.display().to_string())?.0;
            header.frames = header.frames.zip(later.frames).map(|(frames, more)| frames.saturating_add(more));
            header.is_unfinished |= later.is_unfinished;
        }
        let later_parts = parts[1..].iter().cloned().collect();
        let (frames_read, samples, first_gap, lost_frames, gap_end) = Default::default();
        Ok(Self { header, frames_read, decoder, later_parts, samples, first_gap, lost_frames, gap_end })
    }

    fn seconds(&self, frames: u64) -> f64 {
        frames as f64 / f64::from(self.header.sample_rate_hz)
    }

    pub fn seconds_read(&self) -> f64 {
        self.seconds(self.frames_read)
    }

    /// The next block of audio, interleaved, or `None` at the end. What is lost in the middle reads as silence.
    pub fn read(&mut self) -> Result<Option<&[f32]>> {
        while self.frames_read >= self.gap_end {
            match self.decode()? {
                Block::Audio => break,
                Block::Lost { frames } => {
                    (self.gap_end, self.lost_frames) = (self.frames_read + frames, self.lost_frames + frames);
                    self.first_gap.get_or_insert(self.frames_read..self.gap_end);
                }
                Block::End => match self.later_parts.pop_front() {
                    Some(part) => self.decoder = open_part(&part)?.1,
                    None => return Ok(None),
                },
            }
        }
        if self.frames_read < self.gap_end {
            self.samples.clear();
            self.samples
                .resize((self.gap_end - self.frames_read).min(SILENCE_FRAMES) as usize * self.header.channels, 0.0);
        }
        self.frames_read += (self.samples.len() / self.header.channels) as u64;
        Ok(Some(&self.samples))
    }

    fn decode(&mut self) -> Result<Block> {
        match self.decoder.decode(&mut self.samples) {
            Err(error) if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::UnexpectedEof) => {
                self.header.is_unfinished = true;
                Ok(Block::End)
            }
            outcome => outcome.with_context(|| format!("the file is damaged at {:.1} s", self.seconds_read())),
        }
    }

    pub fn read_to_end(&mut self) -> Result<Vec<f32>> {
        let mut audio = Vec::new();
        while let Some(samples) = self.read()? {
            audio.extend_from_slice(samples);
        }
        Ok(audio)
    }

    /// Once the file has been read, what its user should know about it.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let (Header { frames, is_length_rough, is_unfinished, .. }, read_s) = (&self.header, self.seconds_read());
        let slack = u64::from(*is_length_rough) * u64::from(self.header.sample_rate_hz);
        let length = match frames.filter(|&stated| stated > self.frames_read + slack) {
            Some(stated) => {
                Some(format!("the file is cut short: it holds {read_s:.1} s of {:.1} s", self.seconds(stated)))
            }
            None => is_unfinished.then(|| format!("the recording was cut short; read {read_s:.1} s")),
        };
        let gap = self.first_gap.as_ref().map(|gap| {
            let [start_s, end_s, lost_s] = [gap.start, gap.end, self.lost_frames].map(|frames| self.seconds(frames));
            format!(
                "the file is damaged from {start_s:.2} s to {end_s:.2} s; {lost_s:.2} s in all were read as silence"
            )
        });
        [length, gap].into_iter().flatten().chain(self.decoder.warnings())
    }
}
