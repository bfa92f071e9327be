//! What the `ormia` command is made of: reading recordings, locating their sources and writing the results.

pub mod audio;
pub mod demo;
pub mod locate;
pub mod options;
mod plot;
mod spots;

use std::process::ExitCode;

/// Prints `error` and its causes on one line.
pub fn report_error(error: &anyhow::Error) -> ExitCode {
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}
