//! What a run found out about the recording itself.

use std::path::Path;

use anyhow::{Result, ensure};
use ormia_core::{NoticeLog, Settings, take::Take};
use ormia_io::{
    PendingFile,
    audio::{Position, Recording},
};

use crate::{
    job::Job,
    spots::{SpotMix, render},
};

const NO_SPOT_BELONGS: &str = "no spot belongs to this recording";

pub struct Report {
    pub start_s: f64,
    pub duration_s: f64,
    /// About the file itself: that it was cut short, say.
    pub file_warnings: Vec<String>,
    /// As the recorder noted it.
    pub position: Option<Position>,
    /// Whether the recording has any sound, and whether any source was found in it.
    pub has_sound: bool,
    pub has_source: bool,
    /// With the format that the recording was read as.
    pub settings: Settings,
    pub notices: NoticeLog,
    pub(crate) frames: u64,
    pub(crate) job: Job,
    /// For each spot that was found, its median delay and its polarity.
    timings: Vec<Option<(f32, bool)>>,
}

pub struct SpotReport<'a> {
    pub file: &'a Path,
    /// `None` if it was never found in the recording.
    pub timing: Option<SpotTiming>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SpotTiming {
    /// How much later its file was moved to align it, or 0 if that was in step.
    pub moved_s: f64,
    /// The median, after that move.
    pub delay_ms: f32,
    pub inverted: bool,
}

impl Report {
    /// `recording` has been read to its end.
    pub(crate) fn new(
        job: Job,
        recording: &Recording,
        (start_s, settings): (f64, Settings),
        (notices, has_source): (NoticeLog, bool),
        timings: Vec<Option<(f32, bool)>>,
    ) -> Result<Self> {
        let file = recording.file();
        ensure!(file.frames_read > 0, "the file holds no audio");
        Ok(Self {
            start_s,
            duration_s: file.seconds_read(),
            file_warnings: file.warnings().collect(),
            position: recording.position(),
            has_sound: recording.has_sound(),
            has_source,
            settings,
            notices,
            frames: file.frames_read,
            job,
            timings,
        })
    }

    pub fn spots(&self) -> impl Iterator<Item = SpotReport<'_>> {
        self.job.spots.each().enumerate().map(|(spot, (file, moved_s))| SpotReport {
            file,
            timing: self.timings[spot].map(|(delay_ms, inverted)| SpotTiming { moved_s, delay_ms, inverted }),
        })
    }

    /// Fails if there are spots and none was found.
    pub fn check_spots(&self) -> Result<()> {
        let belongs = self.spots().next().is_none() || self.spots().any(|spot| spot.timing.is_some());
        ensure!(belongs, NO_SPOT_BELONGS);
        Ok(())
    }

    /// Whether no direction in the recording can be trusted.
    pub fn is_all_doubtful(&self) -> bool {
        !self.settings.trusts_input && self.notices.is_all_doubtful()
    }

    /// Analyses the whole take, and writes it with its spots aligned and panned, as float WAV. The file takes its name
    /// once it is committed.
    pub fn render(&self, mix: SpotMix, path: &Path) -> Result<PendingFile> {
        let (take, _) = self.job.capture(&mut self.job.open()?, (self.start_s, self.settings), |_| Ok(()))?;
        self.render_take(&take, mix, path)
    }

    pub(crate) fn render_take(&self, take: &Take, mix: SpotMix, path: &Path) -> Result<PendingFile> {
        ensure!(take.spots.iter().any(Option::is_some), NO_SPOT_BELONGS);
        render(self.job.open()?, &self.job.spots, (take, self.start_s), (&self.settings, mix), path)
    }
}
