//! Parameters of each unit, with their text in both directions.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use nice_plug::prelude::*;
use ormia_core::{
    BAND_HZ,
    control::{Quantity, Scaling},
};

use super::ScalingChoice;

/// The number that `text` starts with, whatever unit follows it.
fn leading_number(text: &str) -> Option<f32> {
    let text = text.replace(',', ".").replace('−', "-");
    text.trim_start().split(|c: char| !c.is_ascii_digit() && !"+-.".contains(c)).next()?.parse().ok()
}

fn with_text(param: FloatParam, decimals: usize, unit: &'static str) -> FloatParam {
    param
        .with_unit(unit)
        .with_value_to_string(formatters::v2s_f32_rounded(decimals))
        .with_string_to_value(Arc::new(leading_number))
}

pub fn linear(
    name: impl Into<String>,
    default: f32,
    [min, max]: [f32; 2],
    decimals: usize,
    unit: &'static str,
) -> FloatParam {
    with_text(FloatParam::new(name, default, FloatRange::Linear { min, max }), decimals, unit)
}

pub fn percent(name: &str) -> FloatParam {
    linear(name, 50.0, [0.0, 100.0], 0, " %")
}

pub fn angle(name: impl Into<String>, limit_deg: f32) -> FloatParam {
    linear(name, 0.0, [-limit_deg, limit_deg], 1, "°")
}

/// Finer towards its low end.
pub fn skewed(name: &str, default: f32, [min, max]: [f32; 2], unit: &'static str) -> FloatParam {
    with_text(FloatParam::new(name, default, FloatRange::Skewed { min, max, factor: 0.35 }), 0, unit)
}

pub fn frequency(name: &str, default_hz: f32) -> FloatParam {
    skewed(name, default_hz, [*BAND_HZ.start(), *BAND_HZ.end()], " Hz")
}

/// Part of a routing, so not for automation.
pub fn whole(name: impl Into<String>, default: i32, [min, max]: [i32; 2]) -> IntParam {
    IntParam::new(name, default, IntRange::Linear { min, max }).non_automatable()
}

/// As [`whole`], from 1. It starts at 0, which reads as `unset`.
pub fn optional(name: impl Into<String>, max: i32, unset: &'static str) -> IntParam {
    whole(name, 0, [0, max])
        .with_value_to_string(Arc::new(move |value| if value == 0 { unset.into() } else { value.to_string() }))
        .with_string_to_value(Arc::new(move |text| match text.trim() {
            word if word.is_empty() || word.eq_ignore_ascii_case(unset) => Some(0),
            number => number.parse().ok(),
        }))
}

/// An angle that the plugin writes. Its position follows the Scaling menu, whose index is in `scaling`, so that it
/// links straight to a panner. Its text is the true angle.
pub fn output(name: String, quantity: Quantity, scaling: &Arc<AtomicUsize>) -> FloatParam {
    let limit_deg = Scaling::Sparta.span_deg(quantity) / 2.0;
    let scaling = scaling.clone();
    let stretch = move || match (Scaling::from(ScalingChoice::from_index(scaling.load(Relaxed))), quantity) {
        (Scaling::Stereo, Quantity::Azimuth) => (100.0 / limit_deg, " % right"),
        (Scaling::Ambix, Quantity::Azimuth) => (-1.0, "°"),
        (scaling, _) => (scaling.span_deg(quantity) / 2.0 / limit_deg, "°"),
    };
    let (rounded, stretch_back) = (formatters::v2s_f32_rounded(1), stretch.clone());
    linear(name, 0.0, [-limit_deg, limit_deg], 1, "")
        .with_value_to_string(Arc::new(move |value| rounded(value * stretch().0) + stretch().1))
        .with_string_to_value(Arc::new(move |text| Some(leading_number(text)? / stretch_back().0)))
}
