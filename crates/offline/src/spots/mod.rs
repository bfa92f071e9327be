//! Spot microphones in files, which may come from another recorder.

mod render;
mod stream;
mod sync;
mod whitened;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use ormia_core::{SPOTS, SpotFrame};
use rayon::prelude::*;
pub use render::{PlacementLog, SpotMix, render};

use self::{
    stream::{Clock, Stream},
    sync::find_clock,
};
use ormia_io::audio::{AudioFile, Input};

/// The spot files of one recording, each with its place on that recording's timeline.
#[derive(Default)]
pub struct Spots {
    files: Vec<(PathBuf, usize, Clock)>,
}

impl Spots {
    /// Reads every file once, to find where it starts and how its clock drifts.
    pub fn align(paths: &[PathBuf], main: &Input) -> Result<Self> {
        if paths.is_empty() {
            return Ok(Self::default());
        }
        let width = |path: &PathBuf| {
            Ok(AudioFile::open(path).with_context(|| format!("spot {}", path.display()))?.header.channels)
        };
        let widths: Vec<usize> = paths.iter().map(width).collect::<Result<_>>()?;
        let total: usize = widths.iter().sum();
        ensure!(total <= SPOTS, "the spot files have {total} channels, and Ormia follows up to {SPOTS} spots");
        let reference = sync::whiten_main(main.open(None)?)?;
        let align = |(path, width): (&PathBuf, usize)| {
            Ok((path.clone(), width, find_clock(path, &reference).with_context(|| format!("spot {}", path.display()))?))
        };
        Ok(Self { files: paths.par_iter().zip(widths).map(align).collect::<Result<_>>()? })
    }

    /// For each spot in turn: its file, and how many seconds its audio was moved later.
    pub fn each(&self) -> impl Iterator<Item = (&PathBuf, f64)> {
        self.files.iter().flat_map(|(path, width, clock)| std::iter::repeat_n((path, clock.start_s), *width))
    }

    /// The spots on the main recording's clock.
    pub fn stream(&self, sample_rate_hz: u32) -> Result<SpotStreams> {
        let open = |(path, _, clock): &(PathBuf, usize, Clock)| {
            Ok((path.clone(), Stream::open(path, sample_rate_hz, *clock)?))
        };
        Ok(SpotStreams { streams: self.files.iter().map(open).collect::<Result<_>>()?, frames: Vec::new() })
    }
}

pub struct SpotStreams {
    streams: Vec<(PathBuf, Stream)>,
    frames: Vec<SpotFrame>,
}

impl SpotStreams {
    /// The next `count` samples with a spot in each channel, or nothing if there are no spots.
    pub fn read(&mut self, count: usize) -> Result<&[SpotFrame]> {
        self.frames.clear();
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
