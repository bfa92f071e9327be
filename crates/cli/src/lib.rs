//! What the `ormia` command is made of: reading recordings, locating their sources and writing the results.

pub mod audio_file;
pub mod locate;
pub mod options;

use std::process::ExitCode;

/// Prints `error` and its causes on one line.
pub fn report_error(error: &anyhow::Error) -> ExitCode {
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}
