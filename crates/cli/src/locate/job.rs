//! One input's results, with the progress, messages, plot and render that go with them.

use std::path::Path;

use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use ormia_io::{Automation, DEFAULT_ROW_INTERVAL_S, FileKind, PendingFile, Row, Rows, audio::Input};
use ormia_offline::{Locator, Options, Report};

use super::{Locate, messages};
use crate::plot::Plot;

/// What each input adds to the progress bar.
pub const PROGRESS_UNITS: u64 = 1000;

pub struct Job<'a> {
    pub command: &'a Locate,
    pub input: &'a Input,
    pub progress: &'a ProgressBar,
}

impl Job<'_> {
    pub fn write_file(&self, output: &Path, kind: FileKind) -> Result<()> {
        match kind {
            FileKind::Rows(style) => {
                let mut rows = Rows::new(PendingFile::create(output)?, style, false);
                self.find_rows(|row| rows.write(row))?;
                rows.finish()?.commit()
            }
            FileKind::Automation(kind) => self.write_automation(output, kind),
        }
    }

    pub fn find_rows(&self, on_row: impl FnMut(Row) -> Result<()>) -> Result<()> {
        if self.command.summary {
            return self.run(|locator| locator.summary())?.into_iter().try_for_each(on_row);
        }
        let interval_s = self.command.interval.unwrap_or(DEFAULT_ROW_INTERVAL_S);
        self.run(|locator| Ok(((), locator.stream_rows(interval_s, on_row)?)))
    }

    fn write_automation(&self, output: &Path, kind: Automation) -> Result<()> {
        let log = self.run(|locator| locator.controls(self.command.lookahead.is_none()))?;
        ensure!(log.slots().next().is_some(), "no source was found, so there is no automation to write");
        let written = kind.save(&log, output, &self.command.automation.save_options()?)?;
        for path in written.iter().filter(|path| *path != output) {
            self.progress.suspend(|| eprintln!("wrote {}", path.display()));
        }
        Ok(())
    }

    fn run<T>(&self, work: impl FnOnce(Locator) -> Result<(T, Report)>) -> Result<T> {
        let Self { command, input, progress } = *self;
        let options = Options {
            format: command.analysis.format,
            analysis: command.analysis.settings()?,
            lookahead_ms: command.lookahead.unwrap_or(0),
            mapping: command.automation.mapping()?,
            start: command.start.unwrap_or_default(),
            spot_files: command.spots.spots.clone(),
        };
        let mut plot = command.plot.as_deref().map(Plot::create).transpose()?;
        let locator = Locator::open(input, &options)?;
        let (mix, duration_s, mut shown) = (command.spots.mix(locator.spot_count())?, locator.stated_duration_s(), 0);
        let (result, report) = work(locator.observed_by(|step| {
            plot.iter_mut().for_each(|plot| plot.push(step.estimate.step, step.estimate.reported()));
            let share = duration_s.map_or(0.0, |duration_s| (step.estimate.time_s() / duration_s).min(1.0));
            let done = (share * PROGRESS_UNITS as f64) as u64;
            if done > shown {
                progress.inc(done - std::mem::replace(&mut shown, done));
            }
        }))?;
        for (kind, message) in messages::about(&report) {
            progress.suspend(|| eprintln!("{kind}: {input}: {message}"));
        }
        report.check_spots()?;
        let start_s = report.start_s;
        if let Some(path) = &command.spots.render {
            report.render(mix, path)?;
        }
        plot.map(|plot| plot.finish(&input.stem().to_string_lossy(), start_s)).transpose()?;
        Ok(result)
    }
}
