//! The `ormia` command: its arguments, progress and messages. The work itself is in `ormia-offline`.

mod demo;
mod failure;
mod interruption;
mod isolate;
mod locate;
mod messages;
mod names;
mod outputs;
mod overlay;
mod plot;
mod progress;
mod recording;

use std::process::ExitCode;

use clap::Parser;
use ormia_options::report_error;

use crate::{demo::Demo, isolate::Isolate, locate::Locate};

/// Finds where sound comes from in ambisonic recordings
#[derive(Parser)]
#[command(name = "ormia", version)]
enum Command {
    /// Track the sources in recordings, as a table or as automation for a panner
    Locate(Box<Locate>),
    /// Write each source's own sound, and the rest of the scene
    Isolate(Box<Isolate>),
    /// Make a scene, locate its talkers, and print the result beside the truth
    Demo(Demo),
}

fn main() -> ExitCode {
    interruption::handle();
    let outcome = match Command::parse() {
        Command::Locate(locate) => locate.run(),
        Command::Isolate(isolate) => isolate.run(),
        Command::Demo(demo) => demo.run().map(|()| ExitCode::SUCCESS),
    };
    outcome.unwrap_or_else(|error| report_error(&error))
}
