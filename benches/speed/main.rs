//! `cargo xtask bench`: speed, memory and reaction time.

mod analysis;
mod plugin;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Parser;
use ormia_core::{Direction, Frame, SpotFrame};
use ormia_io::audio::Input;
use ormia_synth::{add, diffuse, in_room, voice};
use support::RATE;

const SECONDS: usize = 20;

#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
struct Options {
    /// A 48 kHz AmbiX recording to time [default: two synthetic talkers in a room]
    scene: Option<PathBuf>,
    /// Another analyser to time in turn with Ormia. It is given a WAV file, and prints its CPU seconds per second
    #[arg(long, value_name = "NAME=COMMAND")]
    peer: Vec<String>,
    /// A folder of dry mono speech at one sample rate, for the reaction time [default: synthetic talkers]
    #[arg(long, value_name = "DIR")]
    speech: Option<PathBuf>,
    /// Leave out the plugin's figures, which take a minute of real time
    #[arg(long)]
    analysis_only: bool,
    /// Leave AVX-512 unused. The plugin is a library of its own, so its figures are left out
    #[arg(long)]
    avx2: bool,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

/// Talkers who never stop, with a spot each.
fn talkers(count: usize, rate: u32) -> (Vec<Frame>, Vec<SpotFrame>) {
    let mut main = diffuse(0, SECONDS * rate as usize, 0.05);
    let mut spots = vec![SpotFrame::default(); main.len()];
    for talker in 0..count {
        let sound = voice(talker as u64, rate, SECONDS as f32);
        let path = |time_s| Direction::from_degrees(95.0 * talker as f32 + 5.0 * time_s, 10.0);
        add(&mut main, rate as usize / 50, &in_room(talker as u64, &sound, rate, path));
        spots.iter_mut().zip(sound).for_each(|(frame, sample)| frame[talker] = sample);
    }
    (main, spots)
}

fn main() -> Result<()> {
    let options = Options::parse();
    let scene = match &options.scene {
        Some(path) => {
            let mut recording = Input::file(path).open(None).with_context(|| path.display().to_string())?;
            anyhow::ensure!(recording.header.sample_rate_hz == RATE, "{} is not at 48 kHz", path.display());
            recording.read_to_end()?
        }
        None => talkers(2, RATE).0,
    };
    if options.avx2 {
        ormia_core::dsp::simd::limit_to_avx2();
    } else if !options.analysis_only {
        // First, while the process has no freed memory to reuse.
        plugin::memory(&scene);
        plugin::callback(&scene);
        plugin::pan();
        plugin::isolation(&talkers(4, RATE).0);
        plugin::reaction(options.speech.as_deref())?;
    }
    analysis::stages_and_peers(&scene, &options.peer)?;
    analysis::conditions();
    analysis::isolation(&talkers(4, RATE).0);
    Ok(())
}
