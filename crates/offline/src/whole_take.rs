//! Every result that has heard the whole recording.

use std::path::Path;

use anyhow::Result;
use ormia_core::{
    control::Mapping,
    take::{EditedTake, Playback},
};
use ormia_io::{ControlLog, PendingFile, Row, export, take_file};

use crate::{Report, SpotMix};

pub struct WholeTake {
    /// With its edits applied.
    pub take: Playback,
    /// As a take file holds it.
    pub stored: EditedTake,
    pub report: Report,
}

impl WholeTake {
    pub(crate) fn new(stored: EditedTake, report: Report) -> Self {
        Self { take: Playback::new(stored.result()), stored, report }
    }

    /// With its paths rounded as a take file has them.
    pub fn as_stored(self) -> Result<Self> {
        Ok(Self::new(take_file::rounded(&self.stored)?, self.report))
    }

    /// A row for each sounding source, every `interval_s`.
    pub fn rows(&self, interval_s: f64) -> impl Iterator<Item = Row> {
        export::rows(&self.take, interval_s)
    }

    /// A row for the source that matters most, or for each spot.
    pub fn summary(&self) -> Vec<Row> {
        export::summary(&self.take, self.report.start_s + self.report.duration_s)
    }

    /// A row for each sound.
    pub fn events(&self) -> Vec<Row> {
        export::events(&self.take)
    }

    /// The slots' values. One that goes by loudness moves in the gap before its next source starts.
    pub fn controls(&self, mapping: &Mapping) -> ControlLog {
        export::controls(&self.take, mapping)
    }

    /// As [`Report::render`], without analysing again.
    pub fn render(&self, mix: SpotMix, path: &Path) -> Result<PendingFile> {
        self.report.render_take(&self.take, mix, path)
    }
}
