//! The editor on a live input, without a DAW.

use std::process::ExitCode;

fn main() -> ExitCode {
    if ormia_plugin::run_standalone() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
