//! What the command and the trainer share: the analyser's settings as options, their parsers, and how errors read.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
};
use ormia_core::{
    BAND_HZ, DEFAULT_CAPSULE_RADIUS_MM, Direction, EXCLUDED_REGIONS, Format, MAX_SOURCES, Model, Mounting, Orientation,
    Region, Settings,
};

const MOUNTINGS: [(&str, Mounting); 3] =
    [("upright", Mounting::Upright), ("upside-down", Mounting::UpsideDown), ("end-fire", Mounting::EndFire)];

#[derive(Args, Debug, Clone)]
#[command(next_help_heading = "Analysis")]
pub struct AnalysisOptions {
    /// The channel order and scaling [default: what the file declares, or ambix]
    #[arg(long, ignore_case = true, value_parser = choice(&[("ambix", Format::AmbiX), ("n3d", Format::N3d), ("fuma", Format::FuMa), ("a-format", Format::AFormat)]))]
    pub format: Option<Format>,
    /// For A-format: each capsule's distance from the centre, or 0 if the spacing is already corrected
    #[arg(long, value_name = "MM", default_value_t = DEFAULT_CAPSULE_RADIUS_MM, value_parser = number_in(0f32, 50.0))]
    capsule_radius: f32,
    /// How the microphone was mounted, unless its recorder has already corrected that [default: what the file notes, or upright]
    #[arg(long, ignore_case = true, value_parser = choice(&MOUNTINGS))]
    pub mounting: Option<Mounting>,
    /// How far the microphone was turned to the left
    #[arg(long, value_name = "DEGREES", default_value_t = 0.0, allow_negative_numbers = true, value_parser = number_in(-180f32, 180.0))]
    yaw: f32,
    /// How far its front was tilted up
    #[arg(long, value_name = "DEGREES", default_value_t = 0.0, allow_negative_numbers = true, value_parser = number_in(-90f32, 90.0))]
    pitch: f32,
    /// How far its left side was raised
    #[arg(long, value_name = "DEGREES", default_value_t = 0.0, allow_negative_numbers = true, value_parser = number_in(-180f32, 180.0))]
    roll: f32,
    /// `phase` is the coarse reference method
    #[arg(long, default_value = "full", value_parser = choice(&[("full", Model::Full), ("phase", Model::Phase)]))]
    model: Model,
    /// The most sources to report at once
    #[arg(long, value_name = "N", default_value_t = MAX_SOURCES as u8, value_parser = clap::value_parser!(u8).range(1..=MAX_SOURCES as i64))]
    sources: u8,
    /// From 0, which follows movement soonest, to 100, which is steadiest
    #[arg(long, value_name = "PERCENT", default_value_t = 50.0, value_parser = number_in(0f32, 100.0))]
    response: f32,
    /// From 0, which reports only certain sources, to 100, which reports faint ones too
    #[arg(long, value_name = "PERCENT", default_value_t = 50.0, value_parser = number_in(0f32, 100.0))]
    sensitivity: f32,
    /// Ignore sound below this frequency
    #[arg(long, value_name = "HZ", default_value_t = *BAND_HZ.start(), value_parser = number_in(0.0, *BAND_HZ.end()))]
    low: f32,
    /// Ignore sound above this frequency; nothing above the default is heard
    #[arg(long, value_name = "HZ", default_value_t = *BAND_HZ.end(), value_parser = number_in(*BAND_HZ.start(), 96_000.0))]
    high: f32,
    /// Report no source in this circle on the sphere; repeat it for up to four
    #[arg(long, value_name = "AZIMUTH:ELEVATION:RADIUS", allow_hyphen_values = true, value_parser = region)]
    exclude: Vec<Region>,
    /// Go on as usual where the input looks faulty, or in another format
    #[arg(long)]
    trust_input: bool,
}

impl AnalysisOptions {
    pub fn settings(&self) -> Result<Settings> {
        ensure!(self.low <= self.high, "--low {} is above --high {}", self.low, self.high);
        ensure!(
            self.exclude.len() <= EXCLUDED_REGIONS,
            "--exclude is given {} times, and takes up to {EXCLUDED_REGIONS} regions",
            self.exclude.len()
        );
        Ok(Settings {
            format: self.format.unwrap_or_default(),
            capsule_radius_mm: self.capsule_radius,
            orientation: Orientation {
                mounting: self.mounting.unwrap_or_default(),
                yaw_deg: self.yaw,
                pitch_deg: self.pitch,
                roll_deg: self.roll,
            },
            model: self.model,
            response: self.response / 100.0,
            sensitivity: self.sensitivity / 100.0,
            sources: self.sources.into(),
            low_hz: self.low,
            high_hz: self.high,
            excluded: std::array::from_fn(|index| self.exclude.get(index).copied()),
            trusts_input: self.trust_input,
        })
    }
}

pub fn direction(azimuth: &str, elevation: &str) -> Result<Direction, String> {
    Ok(Direction::from_degrees(number_in(-180.0, 180.0)(azimuth)?, number_in(-90.0, 90.0)(elevation)?))
}

pub fn region(text: &str) -> Result<Region, String> {
    match text.split(':').collect::<Vec<_>>()[..] {
        [azimuth, elevation, radius] => {
            Ok(Region { centre: direction(azimuth, elevation)?, radius_deg: number_in(1.0, 180.0)(radius)? })
        }
        _ => Err("expected AZIMUTH:ELEVATION:RADIUS, in degrees".into()),
    }
}

/// Parses one of the names in `choices`.
pub fn choice<T: Copy + Send + Sync>(choices: &'static [(&'static str, T)]) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.iter().map(|(name, _)| *name)).map(|given| {
        choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(&given)).expect("clap checked the name").1
    })
}

pub fn number_in<T>(lowest: T, highest: T) -> impl Fn(&str) -> Result<T, String> + Clone
where
    T: std::str::FromStr + std::fmt::Display + PartialOrd + Copy,
{
    move |text| {
        let number = text.parse().ok().filter(|number| (lowest..=highest).contains(number));
        number.ok_or_else(|| format!("expected a number from {lowest} to {highest}"))
    }
}

/// Prints a line on standard error, if anybody is still reading that.
pub fn say(line: std::fmt::Arguments) {
    _ = std::io::Write::write_fmt(&mut std::io::stderr(), format_args!("{line}\n"));
}

/// Prints `error` and its causes on one line.
pub fn report_error(error: &anyhow::Error) -> ExitCode {
    say(format_args!("error: {error:#}"));
    ExitCode::FAILURE
}
