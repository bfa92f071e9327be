//! One bad input must not stop the others.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, anyhow};
use indicatif::ProgressBar;
use ormia_io::audio::Input;
use ormia_options::report_error;

/// The decoders are other people's, and may panic on a damaged file.
pub fn contained(work: impl FnOnce() -> Result<()>) -> Result<()> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow!("the file could not be read to its end")))
}

/// Reports a failure, and counts it.
pub fn failed(input: &Input, outcome: Result<()>, progress: &ProgressBar) -> usize {
    let report = |error: anyhow::Error| progress.suspend(|| report_error(&error.context(input.to_string())));
    outcome.err().map(report).into_iter().count()
}
