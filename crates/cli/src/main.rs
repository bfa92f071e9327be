use std::process::ExitCode;

use clap::Parser;
use ormia::locate::Locate;

/// Finds where sound comes from in ambisonic recordings
#[derive(Parser)]
#[command(name = "ormia", version)]
enum Command {
    /// Track the sources in recordings, as a table or as automation for a panner
    Locate(Locate),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Locate(locate) => locate.run(),
    };
    outcome.unwrap_or_else(|error| ormia::report_error(&error))
}
