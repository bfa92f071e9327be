//! One input's results, with the progress, messages, plot and render that go with them.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use indicatif::ProgressBar;
use ormia_core::{Estimate, take::SpotPlace};
use ormia_io::{Automation, DEFAULT_ROW_INTERVAL_S, FileKind, FileSet, PendingFile, Row, RowStyle, Rows, audio::Input};
use ormia_offline::{Locator, Options, Report, SpotMix, WholeTake};
use ormia_options::say;

use super::{Locate, Lookahead, messages};
use crate::plot::Plot;

/// What each input adds to the progress bar.
pub const PROGRESS_UNITS: u64 = 1000;

pub struct Job<'a> {
    pub command: &'a Locate,
    pub input: &'a Input,
    pub plot: Option<&'a Path>,
    pub progress: &'a ProgressBar,
}

impl Job<'_> {
    /// The result, the plot and the render replace earlier ones together.
    pub fn write_file(&self, output: &Path, kind: FileKind) -> Result<()> {
        let mut set = FileSet::default();
        let names = match kind {
            FileKind::Rows(style) => {
                let mut rows = Rows::new(PendingFile::create(output)?, style, false);
                self.find_rows(style, &mut set, |row| rows.write(row))?;
                set.files.push(rows.finish()?);
                Vec::new()
            }
            FileKind::Automation(kind) => self.write_automation(output, kind, &mut set)?,
        };
        set.commit()?;
        for path in names.iter().filter(|path| *path != output) {
            self.progress.suspend(|| say(format_args!("wrote {}", path.display())));
        }
        Ok(())
    }

    /// The plot and the render are added to `set`.
    pub fn find_rows(&self, style: RowStyle, set: &mut FileSet, on_row: impl FnMut(Row) -> Result<()>) -> Result<()> {
        let (command, interval_s) = (self.command, self.command.interval.unwrap_or(DEFAULT_ROW_INTERVAL_S));
        let has_fixed_spot = command.spots.spot_place.contains(&SpotPlace::Fixed);
        // These have no column for a confidence.
        let is_export = matches!(style, RowStyle::Markers | RowStyle::Labels);
        if command.summary {
            self.whole(set, is_export)?.summary().into_iter().try_for_each(on_row)
        } else if style.lists_events() {
            self.whole(set, is_export)?.events().into_iter().try_for_each(on_row)
        } else if command.lookahead == Some(Lookahead::All) || has_fixed_spot {
            self.whole(set, is_export)?.rows(interval_s).try_for_each(on_row)
        } else {
            self.live(set, is_export, |locator| Ok(((), locator.stream_rows(interval_s, on_row)?)))
        }
    }

    fn write_automation(&self, output: &Path, kind: Automation, set: &mut FileSet) -> Result<Vec<PathBuf>> {
        let log = match self.command.lookahead_ms() {
            Some(_) => self.live(set, true, |locator| locator.controls(false))?,
            None => self.whole(set, true)?.controls(&self.command.automation.mapping()?),
        };
        ensure!(log.slots().next().is_some(), "no source was found, so there is no automation to write");
        let (FileSet { files, stale }, names) = kind.write(&log, output, &self.command.automation.save_options()?)?;
        set.files.extend(files);
        set.stale.extend(stale);
        Ok(names)
    }

    /// Analyses as the plugin does on a first pass.
    fn live<T>(
        &self,
        set: &mut FileSet,
        is_export: bool,
        work: impl FnOnce(Locator) -> Result<(T, Report)>,
    ) -> Result<T> {
        let mut plot = self.plot.map(Plot::create).transpose()?;
        let (locator, mix) =
            self.open(|estimate| plot.iter_mut().for_each(|plot| plot.push(estimate.step, estimate.reported())))?;
        let (result, report) = work(locator)?;
        set.files.extend(self.finish(&report, is_export, plot, |path| report.render(mix, path))?);
        Ok(result)
    }

    fn whole(&self, set: &mut FileSet, is_export: bool) -> Result<WholeTake> {
        let mut plot = self.plot.map(Plot::create).transpose()?;
        let (locator, mix) = self.open(|_| {})?;
        let whole = locator.take()?;
        if let Some(plot) = &mut plot {
            whole.take.estimates().for_each(|estimate| plot.push(estimate.step, estimate.reported()));
        }
        set.files.extend(self.finish(&whole.report, is_export, plot, |path| whole.render(mix, path))?);
        Ok(whole)
    }

    fn open<'b>(&'b self, mut observe: impl FnMut(&Estimate) + 'b) -> Result<(Locator<'b>, SpotMix)> {
        let Self { command, input, progress, .. } = *self;
        let options = Options {
            format: command.analysis.format,
            analysis: command.analysis.settings()?,
            keeps_mounting: command.analysis.mounting.is_some(),
            lookahead_ms: command.lookahead_ms().unwrap_or(0),
            mapping: command.automation.mapping()?,
            start: command.start.unwrap_or_default(),
            spot_files: command.spots.spots.clone(),
            spot_places: command.spots.spot_place.clone(),
        };
        let locator = Locator::open(input, &options)?;
        let (mix, duration_s, mut shown) = (command.spots.mix(locator.spot_count())?, locator.stated_duration_s(), 0);
        mix.check(locator.format())?;
        let locator = locator.observed_by(move |step| {
            observe(&step.estimate);
            let share = duration_s.map_or(0.0, |duration_s| (step.estimate.time_s() / duration_s).min(1.0));
            let done = (share * PROGRESS_UNITS as f64) as u64;
            if done > shown {
                progress.inc(done - std::mem::replace(&mut shown, done));
            }
        });
        Ok((locator, mix))
    }

    /// Tells the user about the recording, and gives the render and the plot.
    fn finish(
        &self,
        report: &Report,
        is_export: bool,
        plot: Option<Plot>,
        render: impl FnOnce(&Path) -> Result<PendingFile>,
    ) -> Result<Vec<PendingFile>> {
        let render_path = self.command.spots.render.as_deref();
        if report.is_all_doubtful() && (is_export || render_path.is_some()) {
            let doubts = messages::doubts(report).join("; ");
            bail!("{doubts}. Its directions would be wrong, so nothing was written; --trust-input overrules this");
        }
        if let Some(cause) = messages::why_unlocated(report).filter(|_| is_export) {
            bail!("no source was found, so nothing was written ({cause})");
        }
        let joined = (self.input.parts() > 1).then(|| ("note", "these files join, and were read as one take".into()));
        for (kind, message) in joined.into_iter().chain(messages::about(report)) {
            self.progress.suspend(|| say(format_args!("{kind}: {}: {message}", self.input)));
        }
        report.check_spots()?;
        let plot = plot.map(|plot| plot.finish(&self.input.stem().to_string_lossy(), report.start_s));
        plot.into_iter().chain(render_path.map(render)).collect()
    }
}
