//! What a run found out about the recording itself.

use std::path::Path;

use anyhow::{Result, ensure};
use ormia_core::{Direction, Format, Notices, Settings};
use ormia_io::audio::Input;

use crate::spots::{PlacementLog, SpotMix, Spots, render};

pub struct Report {
    pub start_s: f64,
    pub duration_s: f64,
    /// Set if the file was cut short.
    pub length_warning: Option<String>,
    /// With the format that the recording was read as.
    pub settings: Settings,
    pub notices: Notices,
    pub(crate) whole_input: Option<(Direction, f32)>,
    pub(crate) input: Input,
    pub(crate) format_override: Option<Format>,
    pub(crate) spots: Spots,
    pub(crate) placements: PlacementLog,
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
    pub fn spots(&self) -> impl Iterator<Item = SpotReport<'_>> {
        self.spots.each().enumerate().map(|(spot, (file, moved_s))| SpotReport {
            file,
            timing: self.placements.typical(spot).map(|(delay_ms, inverted)| SpotTiming {
                moved_s,
                delay_ms,
                inverted,
            }),
        })
    }

    /// Fails if there are spots and none was found.
    pub fn check_spots(&self) -> Result<()> {
        let belongs = self.spots().next().is_none() || self.spots().any(|spot| spot.timing.is_some());
        ensure!(belongs, "no spot belongs to this recording");
        Ok(())
    }

    /// Reads the recording again, and writes it with its spots aligned and panned, as float WAV.
    pub fn render(self, mix: SpotMix, path: &Path) -> Result<()> {
        self.check_spots()?;
        render(self.input.open(self.format_override)?, &self.spots, self.placements, (&self.settings, mix), path)
    }
}
