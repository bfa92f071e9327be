//! Builds and installs the plugin. Other tasks go to their own crates, so that this one builds in seconds.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

use anyhow::{Context, Result, ensure};

const USAGE: &str = "\
Usage: cargo xtask TASK

  install                          Build the plugin and put it in your plugin folders
  bundle ormia-plugin --release    Build it into target/bundled (bundle-universal on macOS)
  train --sounds DIR               Train a model
  eval DIR                         Score a model on labelled recordings, or with --sounds in simulated rooms
  simulate --sounds DIR --out DIR  Write simulated recordings
  bench                            Measure speed and memory

The last four take --help.";

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run() -> Result<ExitCode> {
    let args: Vec<String> = env::args().skip(1).collect();
    match args.first().map(String::as_str) {
        Some("install") if args.len() == 1 => install()?,
        Some("bundle" | "bundle-universal") => nice_plug_xtask::main()?,
        Some("train" | "eval" | "simulate") => {
            return cargo(&["run", "--release", "--package", "ormia-train", "--"], &args);
        }
        Some("bench") => {
            let outcome = cargo(&["bench", "--package", "ormia-plugin", "--bench", "speed", "--"], &args[1..])?;
            if outcome != ExitCode::SUCCESS || args.iter().any(|arg| arg == "--analysis-only" || arg == "--help") {
                return Ok(outcome);
            }
            return cargo(&["test", "--release", "--lib", "--", "--ignored", "--nocapture", "frame_time"], &[]);
        }
        _ => {
            eprintln!("{USAGE}");
            return Ok(ExitCode::from(2));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn cargo(command: &[&str], args: &[String]) -> Result<ExitCode> {
    let status = Command::new(env!("CARGO")).args(command).args(args).status()?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn install() -> Result<()> {
    nice_plug_xtask::main_with_args("cargo xtask", ["bundle", "ormia-plugin", "--release"].map(String::from))?;
    let bundled = cargo_metadata::MetadataCommand::new().no_deps().exec()?.target_directory.join("bundled");
    for (name, folder) in ["Ormia.clap", "Ormia.vst3"].into_iter().zip(plugin_folders()?) {
        replace(bundled.join(name).as_std_path(), &folder.join(name))
            .with_context(|| format!("cannot install to {}", folder.display()))?;
        eprintln!("Installed {}", folder.join(name).display());
    }
    Ok(())
}

/// The user's own CLAP and VST3 folders, as each standard names them.
fn plugin_folders() -> Result<[PathBuf; 2]> {
    let (base, names) = match env::consts::OS {
        "windows" => (dirs::data_local_dir(), [r"Programs\Common\CLAP", r"Programs\Common\VST3"]),
        "macos" => (dirs::home_dir(), ["Library/Audio/Plug-Ins/CLAP", "Library/Audio/Plug-Ins/VST3"]),
        _ => (dirs::home_dir(), [".clap", ".vst3"]),
    };
    let base = base.context("cannot find your home folder")?;
    Ok(names.map(|name| base.join(name)))
}

/// Copies beside the old bundle and then renames, since writing over a loaded library crashes its host.
fn replace(bundle: &Path, installed: &Path) -> Result<()> {
    let folder = installed.parent().context("no folder")?;
    fs::create_dir_all(folder)?;
    let staging = tempfile::tempdir_in(folder)?;
    let (new, old) = (staging.path().join("new"), staging.path().join("old"));
    if bundle.is_dir() {
        dircpy::copy_dir(bundle, &new)?
    } else {
        fs::copy(bundle, &new).map(drop)?
    }
    ensure!(
        installed.symlink_metadata().is_err() || fs::rename(installed, &old).is_ok(),
        "close the host that is using it"
    );
    Ok(fs::rename(&new, installed)?)
}
