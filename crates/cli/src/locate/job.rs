//! One input's results, with the progress, messages, plot and render that go with them.

use std::path::{Path, PathBuf};

use anyhow::Result;
use indicatif::ProgressBar;
use ormia_core::{
    Estimate,
    take::{EditedTake, Playback, SpotPlace},
};
use ormia_io::{
    Automation, DEFAULT_ROW_INTERVAL_S, FileKind, FileSet, PendingFile, Row, RowStyle, Rows,
    audio::Input,
    export,
    take_file::{self, is_take},
    video::Video,
};
use ormia_offline::{Locator, Options, Report, SpotMix, WholeTake};
use ormia_options::say;

use super::{Locate, Lookahead};
use crate::{overlay, plot::Plot, progress, recording::announce};

pub struct Job<'a> {
    pub command: &'a Locate,
    pub input: &'a Input,
    pub plot: Option<&'a Path>,
    pub progress: &'a ProgressBar,
}

struct Whole {
    take: Playback,
    stored: EditedTake,
    end_s: f64,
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
            FileKind::Take => {
                let file = take_file::write(&self.whole(&mut set, true)?.stored, output)?;
                set.files.push(file);
                Vec::new()
            }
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
        let has_fixed_spot = command.recording.spot_place.contains(&SpotPlace::Fixed);
        // These have no column for a confidence.
        let is_export = matches!(style, RowStyle::Markers | RowStyle::Labels);
        if command.summary {
            let Whole { take, end_s, .. } = self.whole(set, is_export)?;
            export::summary(&take, end_s).into_iter().try_for_each(on_row)
        } else if style.lists_events() {
            export::events(&self.whole(set, is_export)?.take).into_iter().try_for_each(on_row)
        } else if command.lookahead == Some(Lookahead::All)
            || has_fixed_spot
            || command.overlay.is_some()
            || command.recording.take.is_some()
            || is_take(self.input.path())
        {
            export::rows(&self.whole(set, is_export)?.take, interval_s).try_for_each(on_row)
        } else {
            self.live(set, is_export, |locator| Ok(((), locator.stream_rows(interval_s, on_row)?)))
        }
    }

    fn write_automation(&self, output: &Path, kind: Automation, set: &mut FileSet) -> Result<Vec<PathBuf>> {
        let log = match self.command.lookahead_ms() {
            Some(_) => self.live(set, true, |locator| locator.controls())?,
            None => export::controls(&self.whole(set, true)?.take, &self.command.automation.mapping()?),
        };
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
            self.open(None, |estimate| plot.iter_mut().for_each(|plot| plot.push(estimate.step, estimate.reported())))?;
        let (result, report) = work(locator)?;
        set.files.extend(self.finish(&report, is_export, plot, |path| report.render(mix, path))?);
        Ok(result)
    }

    fn whole(&self, set: &mut FileSet, is_export: bool) -> Result<Whole> {
        let title = self.input.stem();
        let plot =
            |take: &Playback| self.plot.map(|path| Plot::of_take(path, take, &title.to_string_lossy())).transpose();
        if is_take(self.input.path()) {
            let stored = take_file::read(self.input.path())?;
            let take = Playback::new(stored.result());
            set.files.extend(plot(&take)?);
            return Ok(Whole { end_s: take.time_s(take.steps), take, stored });
        }
        let given = self.command.recording.read_take()?;
        let video = self.command.overlay.as_ref().map(|_| Video::open(self.input.path())).transpose()?;
        let (locator, mix) = self.open(given.as_ref(), |_| {})?;
        let whole = match given {
            Some(stored) => locator.with_take(stored),
            None => locator.take(),
        }?;
        set.files.extend(self.finish(&whole.report, is_export, None, |path| whole.render(mix, path))?);
        let WholeTake { take, stored, report } = whole;
        set.files.extend(plot(&take)?);
        if let Some((video, path)) = video.zip(self.command.overlay.as_ref()) {
            set.files.push(overlay::write(&video, &take, report.start_s, path)?);
        }
        Ok(Whole { take, stored, end_s: report.start_s + report.duration_s })
    }

    fn open<'b>(
        &'b self,
        take: Option<&EditedTake>,
        mut observe: impl FnMut(&Estimate) + 'b,
    ) -> Result<(Locator<'b>, SpotMix)> {
        let Self { command, input, progress, .. } = *self;
        let (lookahead_ms, mapping) = (command.lookahead_ms().unwrap_or(0), command.automation.mapping()?);
        let locator = Locator::open(input, &Options { lookahead_ms, mapping, ..command.recording.options(take)? })?;
        let (mix, mut show) =
            (command.render.mix(locator.spot_count())?, progress::pass(progress, locator.stated_duration_s(), 1.0));
        mix.check(locator.format())?;
        let locator = locator.observed_by(move |step| {
            observe(&step.estimate);
            show(step.estimate.time_s());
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
        let render_path = self.command.render.render.as_deref();
        announce(self.input, report, [is_export || render_path.is_some(), is_export], self.progress)?;
        let plot = plot.map(|plot| plot.finish(&self.input.stem().to_string_lossy(), report.start_s));
        plot.into_iter().chain(render_path.map(render)).collect()
    }
}
