//! Spot microphones in files, which may come from another recorder.

mod excerpts;
mod render;
mod stream;
mod sync;
mod timing;
mod whitened;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ormia_core::{SPOTS, SpotFrame};
use rayon::prelude::*;
pub use render::{SpotMix, render};
pub use timing::{DelayLog, timing_of};

use self::{
    stream::{Clock, Stream},
    sync::find_clock,
};
use ormia_io::audio::{AudioFile, Recording};

/// The spot files of one recording, each with its place on that recording's timeline.
#[derive(Default)]
pub struct Spots {
    files: Vec<(PathBuf, usize, Clock)>,
}

fn open(path: &Path) -> Result<AudioFile> {
    AudioFile::open(path).with_context(|| format!("spot {}", path.display()))
}

impl Spots {
    /// The channels of all of `paths`.
    pub fn count(paths: &[PathBuf]) -> Result<usize> {
        let total = paths.iter().map(|path| Ok(open(path)?.header.channels)).sum::<Result<usize>>()?;
        ensure!(total <= SPOTS, "the spot files have {total} channels, and Ormia follows up to {SPOTS} spots");
        Ok(total)
    }

    /// Reads every file once, to find where it starts and how its clock drifts.
    pub fn align(paths: &[PathBuf], main: impl FnOnce() -> Result<Recording>) -> Result<Self> {
        if paths.is_empty() {
            return Ok(Self::default());
        }
        let reference = sync::whiten_main(main()?)?;
        let align = |path: &PathBuf| {
            let file = open(path)?;
            let (width, clock) = (file.header.channels, find_clock(file, &reference));
            Ok((path.clone(), width, clock.with_context(|| format!("spot {}", path.display()))?))
        };
        Ok(Self { files: paths.par_iter().map(align).collect::<Result<_>>()? })
    }

    /// For each spot in turn: its file, and how many seconds its audio was moved later.
    pub fn each(&self) -> impl Iterator<Item = (&PathBuf, f64)> {
        self.files.iter().flat_map(|(path, width, clock)| std::iter::repeat_n((path, clock.start_s), *width))
    }

    /// The spots on the main recording's clock.
    pub fn stream(&self, sample_rate_hz: u32) -> Result<SpotStreams> {
        let stream = |(path, _, clock): &(PathBuf, usize, Clock)| {
            Ok((path.clone(), Stream::open(path, sample_rate_hz, *clock)?))
        };
        Ok(SpotStreams { streams: self.files.iter().map(stream).collect::<Result<_>>()?, frames: Vec::new() })
    }
}

pub struct SpotStreams {
    streams: Vec<(PathBuf, Stream)>,
    frames: Vec<SpotFrame>,
}

impl SpotStreams {
    /// The next `count` samples with a spot in each channel, or nothing if there are no spots.
    pub fn read(&mut self, count: usize) -> Result<&[SpotFrame]> {
        self.frames.resize(if self.streams.is_empty() { 0 } else { count }, SpotFrame::default());
        let mut first = 0;
        for (path, stream) in &mut self.streams {
            let channels = stream.channels();
            let samples = stream.read(count).with_context(|| format!("spot {}", path.display()))?;
            for (frame, samples) in self.frames.iter_mut().zip(samples.chunks_exact(channels)) {
                frame[first..].iter_mut().zip(samples).for_each(|(place, sample)| *place = *sample);
            }
            first += channels;
        }
        Ok(&self.frames)
    }
}
