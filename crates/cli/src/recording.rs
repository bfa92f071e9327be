//! What the subcommands share: the options that say how a recording is read, and its analysis with progress.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use indicatif::ProgressBar;
use ormia_core::{
    DEFAULT_CAPSULE_RADIUS_MM, MAX_SPOT_DELAY_MS, Placement, Settings,
    take::{EditedTake, SpotPlace},
};
use ormia_io::{audio::Input, take_file};
use ormia_offline::{MAX_START_S, Options, Report, Start};
use ormia_options::{AnalysisOptions, direction, number_in, say};

use crate::messages;

#[derive(Args, Debug)]
pub struct RecordingOptions {
    /// Where the recording starts on the timeline: seconds, H:M:S, or `bwf` for its Broadcast WAV time [default: 0]
    #[arg(long, value_name = "TIME", value_parser = start)]
    pub start: Option<Start>,
    /// Use this take file, with its corrections, in place of an analysis of the recording
    #[arg(long, value_name = "FILE")]
    pub take: Option<PathBuf>,
    /// A spot microphone to follow in place of the scene's sources; repeat it, or give a multichannel file, for up to 16
    #[arg(long = "spot", value_name = "FILE", help_heading = "Spot microphones")]
    pub spots: Vec<PathBuf>,
    /// For each spot: follow, fixed for one place throughout, or AZIMUTH:ELEVATION[:DELAY_MS[:inverted]] [default: follow]
    #[arg(long, value_name = "LIST", value_delimiter = ',', allow_hyphen_values = true, requires = "spots", value_parser = place, help_heading = "Spot microphones")]
    pub spot_place: Vec<SpotPlace>,
    #[command(flatten)]
    pub analysis: AnalysisOptions,
}

impl RecordingOptions {
    /// The files that they name.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.spots.iter().chain(&self.take)
    }

    /// Refuses what would be silently ignored.
    pub fn check(&self, inputs: &[Input]) -> Result<()> {
        ensure!(inputs.len() == 1 || self.spots.is_empty(), "--spot takes one recording at a time");
        ensure!(inputs.len() == 1 || self.take.is_none(), "--take goes with one recording at a time");
        let has_take = self.take.is_some() || inputs.iter().any(|input| take_file::is_take(input.path()));
        // A take does not note the capsule radius.
        let settings = Settings { capsule_radius_mm: DEFAULT_CAPSULE_RADIUS_MM, ..self.analysis.settings()? };
        let is_analysed = settings != Settings::default() || !self.spot_place.is_empty();
        ensure!(!(is_analysed && has_take), "a take is not analysed again: leave out the analysis options");
        Ok(())
    }

    pub fn read_take(&self) -> Result<Option<EditedTake>> {
        self.take.as_ref().map(|path| take_file::read(path).with_context(|| path.display().to_string())).transpose()
    }

    pub fn options(&self, take: Option<&EditedTake>) -> Result<Options> {
        Ok(Options {
            format: self.analysis.format,
            analysis: self.analysis.settings()?,
            keeps_mounting: self.analysis.mounting.is_some(),
            start: self.start.or(take.map(|take| Start::Seconds(take.analysis.start_s))).unwrap_or_default(),
            spot_files: self.spots.clone(),
            spot_places: self.spot_place.clone(),
            ..Options::default()
        })
    }
}

/// Tells the user about the recording. Fails if its result `must_be_trusted` and cannot be, or `needs_source` in vain.
pub fn announce(
    input: &Input,
    report: &Report,
    [must_be_trusted, needs_source]: [bool; 2],
    progress: &ProgressBar,
) -> Result<()> {
    if must_be_trusted && report.is_all_doubtful() {
        let doubts = messages::doubts(report).join("; ");
        bail!("{doubts}. Its directions would be wrong, so nothing was written; --trust-input overrules this");
    }
    if let Some(cause) = messages::why_unlocated(report).filter(|_| needs_source) {
        bail!("no source was found, so nothing was written ({cause})");
    }
    let joined = (input.parts() > 1).then(|| ("note", "these files join, and were read as one take".into()));
    for (kind, message) in joined.into_iter().chain(messages::about(report)) {
        progress.suspend(|| say(format_args!("{kind}: {input}: {message}")));
    }
    report.check_spots()
}

fn start(text: &str) -> Result<Start, String> {
    if text.eq_ignore_ascii_case("bwf") {
        return Ok(Start::Broadcast);
    }
    let parts: Vec<f64> = text.split(':').map(number_in(0.0, MAX_START_S)).collect::<Result<_, _>>()?;
    let seconds = parts.iter().fold(0.0, |total, part| total * 60.0 + part);
    if parts.len() <= 3 && seconds <= MAX_START_S {
        Ok(Start::Seconds(seconds))
    } else {
        Err("expected seconds or H:M:S within a day, or `bwf`".into())
    }
}

fn place(text: &str) -> Result<SpotPlace, String> {
    match text.split(':').collect::<Vec<_>>()[..] {
        ["follow"] => Ok(SpotPlace::Follow),
        ["fixed"] => Ok(SpotPlace::Fixed),
        [azimuth, elevation] => Ok(SpotPlace::Aimed(direction(azimuth, elevation)?)),
        [azimuth, elevation, delay, ref polarity @ ..] if matches!(polarity, [] | ["inverted"]) => {
            Ok(SpotPlace::Manual(Placement {
                direction: direction(azimuth, elevation)?,
                delay_ms: number_in(-MAX_SPOT_DELAY_MS, MAX_SPOT_DELAY_MS)(delay)?,
                inverted: !polarity.is_empty(),
            }))
        }
        _ => Err("expected follow, fixed or AZIMUTH:ELEVATION[:DELAY_MS[:inverted]]".into()),
    }
}
