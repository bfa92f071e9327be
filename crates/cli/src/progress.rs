//! The progress bar.

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

/// What each input adds to it.
const UNITS: u64 = 1000;

pub fn bar(inputs: usize) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}% {eta:>4}")?;
    Ok(ProgressBar::new(UNITS * inputs as u64).with_style(style))
}

/// For one pass over an input, which is `share` of its work. It takes the seconds that are done.
pub fn pass(bar: &ProgressBar, duration_s: Option<f64>, share: f64) -> impl FnMut(f64) {
    let mut shown = 0;
    move |time_s| {
        let done = (duration_s.map_or(0.0, |duration_s| (time_s / duration_s).min(1.0)) * share * UNITS as f64) as u64;
        if done > shown {
            bar.inc(done - std::mem::replace(&mut shown, done));
        }
    }
}
