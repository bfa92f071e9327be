//! `ormia locate`.

mod automation_options;
mod batch;
mod destination;
mod job;
mod render_options;

use std::{
    io::{self, IsTerminal},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Result, ensure};
use clap::Args;
use indicatif::ProgressBar;
use ormia_core::{MAX_LOOKAHEAD_MS, control::Mapping, take::SpotPlace};
use ormia_io::{
    FileKind, RowStyle,
    audio::{Input, is_own_render},
    take_file::is_take,
    video::is_own_overlay,
};
use ormia_offline::MAX_START_S;
use ormia_options::{choice, number_in};

use self::{automation_options::AutomationOptions, destination::Destination, job::Job, render_options::RenderOptions};
use crate::{names::Names, outputs, plot::Plot, progress, recording::RecordingOptions};

#[derive(Args, Debug)]
pub struct Locate {
    /// Ambisonic recordings or videos, four mono files of one take, folders of those, take files, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A .csv, .mid, .ReaperAutoItem, .txt or .json file, or DIR/ for a result for each input [default: standard output]
    #[arg(long, short, value_name = "PATH")]
    out: Option<PathBuf>,
    /// The kind of result [default: by the extension of --out, or csv]
    #[arg(long = "as", value_name = "FORMAT", ignore_case = true, value_parser = choice(&FileKind::NAMED))]
    kind: Option<FileKind>,
    /// One row for each input, for the source that matters most
    #[arg(long, conflicts_with_all = ["interval", "lookahead"])]
    summary: bool,
    /// The time between rows [default: 0.1]
    #[arg(long, value_name = "SECONDS", value_parser = number_in(0.01, MAX_START_S))]
    interval: Option<f64>,
    /// How far past each moment to listen: up to 200 ms, or `all` for the whole take [default: 0 for rows, or else all]
    #[arg(long, value_name = "MS", value_parser = lookahead)]
    lookahead: Option<Lookahead>,
    /// Also draw the tracks to a .png or .svg file, or to DIR/; a batch gets a plot for each input
    #[arg(long, value_name = "PATH")]
    plot: Option<PathBuf>,
    /// Also write the input's equirectangular video with its sources drawn on it, as an .mp4 file
    #[arg(long, value_name = "FILE")]
    overlay: Option<PathBuf>,
    #[command(flatten)]
    recording: RecordingOptions,
    #[command(flatten)]
    render: RenderOptions,
    #[command(flatten)]
    automation: AutomationOptions,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Lookahead {
    Ms(u32),
    All,
}

impl Locate {
    /// `None` unless the live analysis was asked for.
    fn lookahead_ms(&self) -> Option<u32> {
        if let Some(Lookahead::Ms(ms)) = self.lookahead { Some(ms) } else { None }
    }

    /// A bad input is reported and does not stop the others.
    pub fn run(&self) -> Result<ExitCode> {
        let inputs = Input::find(&self.files)?;
        let names = Names::new(&inputs);
        let destination = Destination::choose(&names, self.out.as_deref(), self.kind)?;
        let plots = self.plot.as_deref().map(|path| names.plots(path)).unwrap_or_default();
        self.check_options(&inputs, &destination)?;
        plots.iter().try_for_each(|plot| Plot::is_svg(plot).map(drop))?;
        let [render, overlay] = [&self.render.render, &self.overlay].map(Option::as_deref);
        let media = [render, overlay].into_iter().flatten().map(Path::to_owned);
        let results = Vec::from_iter(destination.outputs().into_iter().chain(plots.iter().cloned()).chain(media));
        let is_own = |path: &Path| {
            (Some(path) == render && is_own_render(path)) || (Some(path) == overlay && is_own_overlay(path))
        };
        outputs::prepare(inputs.iter().flat_map(Input::paths).chain(self.recording.paths()), &results, is_own)?;

        let prints_rows = matches!(destination, Destination::Table(_, None)) && io::stdout().is_terminal();
        let progress = if prints_rows { ProgressBar::hidden() } else { progress::bar(inputs.len())? };
        let job = |(index, input)| Job {
            command: self,
            input,
            plot: plots.get::<usize>(index).map(PathBuf::as_path),
            progress: &progress,
        };
        let jobs = Vec::from_iter(inputs.iter().enumerate().map(job));
        let failures = match &destination {
            Destination::Table(style, None) => batch::print_table(&jobs, *style),
            Destination::Table(style, Some(path)) => batch::save_table(&jobs, *style, path),
            Destination::Files(kind, outputs) => Ok(batch::save_each(&jobs, *kind, outputs)),
        };
        progress.finish_and_clear();
        Ok(if failures? == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn check_takes(&self, inputs: &[Input], destination: &Destination) -> Result<()> {
        let (has_take_input, is_paired) =
            (inputs.iter().any(|input| is_take(input.path())), self.recording.take.is_some() || self.overlay.is_some());
        let is_whole = has_take_input || is_paired || matches!(destination, Destination::Files(FileKind::Take, _));
        ensure!(inputs.len() == 1 || self.overlay.is_none(), "--overlay goes with one recording at a time");
        ensure!(!is_whole || self.lookahead_ms().is_none(), "a take has heard everything: leave out --lookahead");
        ensure!(
            !has_take_input || !(is_paired || self.recording.start.is_some() || !self.recording.spots.is_empty()),
            "--take, --overlay, --start and --spot go with a recording: name that, and give its take with --take"
        );
        Ok(())
    }

    /// Refuses options that the result would silently ignore.
    fn check_options(&self, inputs: &[Input], destination: &Destination) -> Result<()> {
        self.recording.check(inputs)?;
        ensure!(
            self.lookahead_ms().is_none() || !self.recording.spot_place.contains(&SpotPlace::Fixed),
            "a fixed spot needs the whole take: leave out --lookahead"
        );
        ensure!(
            self.render.render.as_deref().is_none_or(|path| ormia_io::has_extension(path, &["wav"])),
            "--render writes WAV, so its file must end in .wav"
        );
        ensure!(
            self.overlay.as_deref().is_none_or(|path| ormia_io::has_extension(path, &["mp4"])),
            "--overlay writes MP4, so its file must end in .mp4"
        );
        self.check_takes(inputs, destination)?;
        self.automation.save_options()?;
        let is_mapped = self.automation.mapping()? != Mapping::default();
        let is_take_file = matches!(destination, Destination::Files(FileKind::Take, _));
        let (Destination::Table(style, _) | Destination::Files(FileKind::Rows(style), _)) = destination else {
            ensure!(
                !self.summary && self.interval.is_none(),
                "--summary and --interval apply to CSV, not to automation files or takes"
            );
            ensure!(
                !(is_mapped && is_take_file),
                "a take file holds no slots or mapping: give those when you export it"
            );
            return Ok(());
        };
        ensure!(
            !is_mapped,
            "--slots, --scaling, --smoothing, --mirror and --offset apply to automation files, not to CSV"
        );
        let is_reshaped = self.summary || self.interval.is_some() || self.recording.start.is_some();
        ensure!(
            !style.lists_events() || !(self.summary || self.interval.is_some() || self.lookahead_ms().is_some()),
            "events come from the whole take: leave out --summary, --interval and --lookahead"
        );
        ensure!(
            *style != RowStyle::Dcase || !is_reshaped,
            "DCASE frames are fixed: leave out --summary, --interval and --start"
        );
        Ok(())
    }
}

fn lookahead(text: &str) -> Result<Lookahead, String> {
    match text {
        _ if text.eq_ignore_ascii_case("all") => Ok(Lookahead::All),
        _ => number_in(0, MAX_LOOKAHEAD_MS)(text).map(Lookahead::Ms).map_err(|error| error + ", or `all`"),
    }
}
