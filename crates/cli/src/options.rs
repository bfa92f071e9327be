//! The analyser's settings as command-line options.

use anyhow::{Result, ensure};
use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
};
use ormia_core::{BAND_HZ, Format, MAX_SOURCES, Model, Settings};

#[derive(Args, Debug, Clone)]
#[command(next_help_heading = "Analysis")]
pub struct AnalysisOptions {
    /// The channel order and scaling [default: what the file declares, or ambix]
    #[arg(long, ignore_case = true, value_parser = choice(&[("ambix", Format::AmbiX), ("n3d", Format::N3d), ("fuma", Format::FuMa)]))]
    pub format: Option<Format>,
    /// `phase` is the coarse reference method
    #[arg(long, default_value = "full", value_parser = model_parser())]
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
    /// Ignore sound above this frequency
    #[arg(long, value_name = "HZ", default_value_t = *BAND_HZ.end(), value_parser = number_in(*BAND_HZ.start(), 96_000.0))]
    high: f32,
}

impl AnalysisOptions {
    pub fn settings(&self) -> Result<Settings> {
        ensure!(self.low <= self.high, "--low {} is above --high {}", self.low, self.high);
        Ok(Settings {
            format: self.format.unwrap_or_default(),
            model: self.model,
            response: self.response / 100.0,
            sensitivity: self.sensitivity / 100.0,
            sources: self.sources.into(),
            low_hz: self.low,
            high_hz: self.high,
        })
    }
}

pub fn model_parser() -> impl TypedValueParser<Value = Model> {
    choice(&[("full", Model::Full), ("phase", Model::Phase)])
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
