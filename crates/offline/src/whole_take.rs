//! Every result that has heard the whole recording.

use std::path::Path;

use anyhow::Result;
use ormia_core::{
    ESTIMATES_PER_SECOND,
    control::Mapping,
    take::{Event, Take},
};
use ormia_io::{ControlLog, PendingFile, Row, RowGrid};

use crate::{Report, SpotMix};

pub struct WholeTake {
    pub take: Take,
    pub report: Report,
}

impl WholeTake {
    /// A row for each sounding source, every `interval_s`.
    pub fn rows(&self, interval_s: f64) -> impl Iterator<Item = Row> {
        let grid = RowGrid { start_s: self.report.start_s, interval_s };
        self.take.estimates().flat_map(move |estimate| Vec::from_iter(grid.rows(&estimate)))
    }

    /// A row for the source that matters most, or for each spot.
    pub fn summary(&self) -> Vec<Row> {
        let time_s = self.report.start_s + self.report.duration_s;
        self.take.summary().into_iter().map(|source| Row { time_s, end_s: time_s, source }).collect()
    }

    /// A row for each sound.
    pub fn events(&self) -> Vec<Row> {
        let time_s = |step: u64| self.report.start_s + step as f64 / f64::from(ESTIMATES_PER_SECOND);
        let row = |Event { start_step, end_step, source }| Row {
            time_s: time_s(start_step),
            end_s: time_s(end_step),
            source,
        };
        self.take.events().into_iter().map(row).collect()
    }

    /// The slots' values. One that goes by loudness moves in the gap before its next source starts.
    pub fn controls(&self, mapping: &Mapping) -> ControlLog {
        let mut log = ControlLog::new(self.report.start_s, mapping.scaling, true);
        for (step, controls) in (1..).zip(self.take.controls(mapping)) {
            log.push(step, &controls);
        }
        log
    }

    /// As [`Report::render`], without analysing again.
    pub fn render(&self, mix: SpotMix, path: &Path) -> Result<PendingFile> {
        self.report.render_take(&self.take, mix, path)
    }
}
