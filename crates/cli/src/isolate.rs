//! `ormia isolate`.

use std::{
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Result, ensure};
use clap::Args;
use indicatif::ProgressBar;
use ormia_core::take::{EditedTake, Playback, SpotPlace};
use ormia_io::{
    audio::{Input, is_signed},
    has_extension, take_file,
};
use ormia_offline::{Isolation, IsolationPlan, Locator, Method, WholeTake};
use ormia_options::{number_in, say};
use rayon::prelude::*;

use crate::{
    failure::{contained, failed},
    names::Names,
    outputs,
    plot::Plot,
    progress,
    recording::{RecordingOptions, announce},
};

/// Each file is as long as the recording, and a long take has a source for every door and cough.
const MOST_SOURCES: usize = 32;
/// The analysis takes about this share of the time.
const ANALYSIS_SHARE: f64 = 0.1;

#[derive(Args, Debug)]
pub struct Isolate {
    /// Ambisonic recordings or videos, four mono files of one take, folders of those, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The folder for source0.wav and so on, rest.wav and take.json; several inputs get a folder each in it
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    /// The numbers of the sources to take out of the rest [default: all, or the 32 that matter most]
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    only: Vec<u32>,
    /// Also write a BW64 file, with an ADM object for each source and the rest as a first-order bed
    #[arg(long, value_name = "FILE")]
    adm: Option<PathBuf>,
    /// Also write scene.wav, with the sources panned over the rest at this ambisonic order
    #[arg(long, value_name = "N", value_parser = number_in(1usize, 7))]
    order: Option<usize>,
    /// Work as the plugin does, from past audio alone; without --take, the sources are the live tracks
    #[arg(long)]
    live: bool,
    /// Also draw the tracks to a .png or .svg file, or to DIR/; a batch gets a plot for each input
    #[arg(long, value_name = "PATH")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    recording: RecordingOptions,
}

impl Isolate {
    /// A bad input is reported and does not stop the others. Unless they are `--live`, each uses every core in its turn.
    pub fn run(&self) -> Result<ExitCode> {
        let inputs = Input::find(&self.files)?;
        self.check_options(&inputs)?;
        let names = Names::new(&inputs);
        let folders = if inputs.len() > 1 { names.folders(&self.out) } else { vec![self.out.clone()] };
        let plots = self.plot.as_deref().map(|path| names.plots(path)).unwrap_or_default();
        plots.iter().try_for_each(|plot| Plot::is_svg(plot).map(drop))?;
        let sources = Vec::from_iter(inputs.iter().flat_map(Input::paths).chain(self.recording.paths()));
        let takes = folders.iter().filter_map(|folder| self.take_path(folder));
        let waves = folders
            .iter()
            .flat_map(|folder| [folder.join("rest.wav")].into_iter().chain(self.scene(folder).map(|(_, path)| path)));
        let results = Vec::from_iter(takes.chain(waves).chain(plots.iter().chain(&self.adm).cloned()));
        outputs::prepare(sources.iter().copied(), &results, is_signed)?;
        let progress = progress::bar(inputs.len())?;
        let isolate = |(index, (input, folder)): (usize, (&Input, &PathBuf))| {
            failed(input, contained(|| self.isolate(input, (folder, plots.get(index)), &sources, &progress)), &progress)
        };
        let failures: usize = match self.live {
            true => inputs.par_iter().zip(&folders).enumerate().with_max_len(1).map(isolate).sum(),
            false => inputs.iter().zip(&folders).enumerate().map(isolate).sum(),
        };
        progress.finish_and_clear();
        Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn check_options(&self, inputs: &[Input]) -> Result<()> {
        ensure!(
            !inputs.iter().any(|input| take_file::is_take(input.path())),
            "a take holds no audio: name the recording, and give its take with --take"
        );
        ensure!(
            inputs.len() == 1 || (self.adm.is_none() && self.only.is_empty()),
            "--adm and --only go with one recording at a time"
        );
        ensure!(self.only.len() <= MOST_SOURCES, "--only takes up to {MOST_SOURCES} sources");
        ensure!(
            self.adm.as_deref().is_none_or(|path| has_extension(path, &["wav", "bw64"])),
            "--adm writes BW64, so its file must end in .wav"
        );
        ensure!(
            !self.live || self.recording.spot_place.iter().all(|place| *place == SpotPlace::Follow),
            "--live follows every spot: leave out --spot-place, or give a take that was made with it"
        );
        self.recording.check(inputs)
    }

    /// `None` if the take that was given is already there.
    fn take_path(&self, folder: &Path) -> Option<PathBuf> {
        let (path, given) =
            (folder.join("take.json"), self.recording.take.as_ref().and_then(|take| take.canonicalize().ok()));
        (given.is_none() || given != path.canonicalize().ok()).then_some(path)
    }

    fn scene(&self, folder: &Path) -> Option<(usize, PathBuf)> {
        self.order.map(|order| (order, folder.join("scene.wav")))
    }

    fn isolate(
        &self,
        input: &Input,
        (folder, plot): (&Path, Option<&PathBuf>),
        sources: &[&PathBuf],
        progress: &ProgressBar,
    ) -> Result<()> {
        let note = |message: String| progress.suspend(|| say(format_args!("note: {input}: {message}")));
        let given = self.recording.read_take()?;
        let method = match (self.live, &given) {
            (false, _) => Method::Whole,
            (true, Some(_)) => Method::Causal,
            (true, None) => Method::Live,
        };
        let whole = self.analyse(input, given, progress)?;
        announce(input, &whole.report, [true, false], progress)?;
        let (numbers, all) = (self.chosen(&whole.take)?, whole.take.reported().count());
        if self.only.is_empty() && numbers.len() < all {
            note(format!(
                "{} of its {all} sources have files, and the others stay in rest.wav; --only chooses",
                numbers.len()
            ));
        }
        let paths = Vec::from_iter(numbers.iter().map(|number| folder.join(format!("source{number}.wav"))));
        outputs::prepare(sources.iter().copied(), &Vec::from_iter(paths.iter().chain(&self.adm).cloned()), is_signed)?;
        let title = input.stem().to_string_lossy().into_owned();
        let plan = IsolationPlan {
            method,
            sources: numbers.iter().map(|&number| whole.take.reported_identity(number)).zip(paths).collect(),
            rest: folder.join("rest.wav"),
            scene: self.scene(folder),
            adm: self.adm.clone().map(|path| (title.clone(), path)),
        };
        let on_progress = progress::pass(progress, Some(whole.report.duration_s), 1.0 - ANALYSIS_SHARE);
        let Isolation { mut files, adm_lowered_db } = whole.isolate(&plan, on_progress)?;
        files.files.extend(self.take_path(folder).map(|path| take_file::write(&whole.stored, &path)).transpose()?);
        files.files.extend(plot.map(|path| Plot::of_take(path, &whole.take, &title)).transpose()?);
        files.stale = stale_sources(folder, &plan, sources)?;
        files.commit()?;
        if adm_lowered_db > 0.0 {
            note(format!(
                "the ADM file is {adm_lowered_db:.2} dB lower than the recording, since it would have clipped"
            ));
        }
        Ok(())
    }

    fn analyse(&self, input: &Input, given: Option<EditedTake>, progress: &ProgressBar) -> Result<WholeTake> {
        let locator = Locator::open(input, &self.recording.options(given.as_ref())?)?;
        let mut show = progress::pass(progress, locator.stated_duration_s(), ANALYSIS_SHARE);
        let locator = locator.observed_by(move |step| show(step.estimate.time_s()));
        match given {
            Some(take) => locator.with_take(take),
            None if self.live => locator.live_take()?.as_stored(),
            None => locator.take()?.as_stored(),
        }
    }

    /// In order.
    fn chosen(&self, take: &Playback) -> Result<Vec<u32>> {
        let mut numbers = match (&self.only[..], take.spots.is_empty()) {
            ([], true) => take.by_importance().map(|source| source.number).take(MOST_SOURCES).collect(),
            ([], false) => take.reported().map(|spot| spot.number).collect(),
            (only, _) => only.to_vec(),
        };
        numbers.sort_unstable();
        numbers.dedup();
        for &number in &numbers {
            ensure!(take.get(take.reported_identity(number)).is_some(), "its take has no source {number}");
        }
        Ok(numbers)
    }
}

/// An earlier run's sources, which would not add up with the new rest.
fn stale_sources(folder: &Path, plan: &IsolationPlan, inputs: &[&PathBuf]) -> Result<Vec<PathBuf>> {
    let is_source = |path: &PathBuf| {
        let number = || path.file_name()?.to_str()?.strip_prefix("source")?.strip_suffix(".wav")?.parse::<u32>().ok();
        number().is_some() && is_signed(path)
    };
    let kept = plan
        .sources
        .iter()
        .map(|(_, path)| path)
        .chain(inputs.iter().copied())
        .chain(plan.adm.iter().map(|(_, path)| path));
    let kept = Vec::from_iter(kept.filter_map(|path| path.canonicalize().ok()));
    let is_stale = |path: &PathBuf| is_source(path) && path.canonicalize().is_ok_and(|path| !kept.contains(&path));
    Ok(fs::read_dir(folder)?.flatten().map(|entry| entry.path()).filter(is_stale).collect())
}
