//! One pass of the analyser over one file.

use std::path::Path;

use anyhow::Result;
use indicatif::ProgressBar;
use ormia_core::{Analyzer, Estimate, Format, Lookahead, Settings};

use crate::audio_file::AudioFile;

/// What each file adds to the progress bar.
pub const PROGRESS_UNITS: u64 = 1000;

pub struct Pass<'a> {
    path: &'a Path,
    file: AudioFile,
    pub analyzer: Analyzer,
    progress: &'a ProgressBar,
}

impl<'a> Pass<'a> {
    /// `format` overrides what the file declares.
    pub fn open(path: &'a Path, settings: Settings, format: Option<Format>, progress: &'a ProgressBar) -> Result<Self> {
        let file = AudioFile::open_ambisonic(path)?;
        let settings = Settings { format: format.or(file.format).unwrap_or_default(), ..settings };
        Ok(Self { path, analyzer: Analyzer::new(file.sample_rate_hz, settings)?, file, progress })
    }

    pub fn duration_s(&self) -> f64 {
        self.file.frames_read as f64 / f64::from(self.file.sample_rate_hz)
    }

    /// Hands over an estimate for each step of the file, which has heard `lookahead_ms` beyond it.
    pub fn run(&mut self, lookahead_ms: u32, mut on_estimate: impl FnMut(&Estimate) -> Result<()>) -> Result<()> {
        let (mut lookahead, lead) = (Lookahead::default(), Lookahead::steps(lookahead_ms));
        let mut look_back = |lookahead: &Lookahead, steps: u64| {
            let mut estimate = lookahead.look_back(steps);
            estimate.step = estimate.step.saturating_sub(steps);
            if estimate.step > 0 { on_estimate(&estimate) } else { Ok(()) }
        };
        let (mut estimates, mut shown) = (Vec::new(), 0);
        while let Some(audio) = self.file.read()? {
            self.analyzer.push(audio, |estimate| estimates.push(*estimate));
            for estimate in estimates.drain(..) {
                lookahead.push(&estimate);
                look_back(&lookahead, lead)?;
            }
            let done = self.file.stated_frames.map_or(0, |total| self.file.frames_read * PROGRESS_UNITS / total.max(1));
            if done > shown {
                self.progress.inc(done - std::mem::replace(&mut shown, done));
            }
        }
        (0..lead).rev().try_for_each(|steps| look_back(&lookahead, steps))?;
        anyhow::ensure!(self.file.frames_read > 0, "the file holds no audio");
        if let Some(stated) = self.file.stated_frames.filter(|&stated| stated > self.file.frames_read) {
            let stated_s = stated as f64 / f64::from(self.file.sample_rate_hz);
            self.warn(&format!("the file is cut short: it holds {:.1} s of {stated_s:.1} s", self.duration_s()));
        }
        Ok(())
    }

    pub fn warn(&self, message: &str) {
        self.progress.suspend(|| eprintln!("warning: {}: {message}", self.path.display()));
    }
}
