//! `ormia demo`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::{Result, ensure};
use clap::Args;
use ormia_core::{Analyzer, Direction, Frame, Settings, Source};

use ormia_io::audio::WavOutput;
use ormia_synth as synth;

use crate::plot::Plot;

const RATE_HZ: u32 = 48_000;
const SECONDS: usize = 9;
const ROW_STEPS: u64 = 50;

struct Talker {
    name: &'static str,
    from_s: f32,
    to_s: f32,
    /// Takes the seconds since it started.
    path: fn(f32) -> Direction,
}

const TALKERS: [Talker; 3] = [
    Talker { name: "left", from_s: 0.2, to_s: 3.6, path: |_| Direction::from_degrees(60.0, 10.0) },
    Talker { name: "overhead", from_s: 2.2, to_s: 5.1, path: |_| Direction::from_degrees(-40.0, 55.0) },
    Talker {
        name: "walking",
        from_s: 5.2,
        to_s: 8.6,
        path: |time_s| Direction::from_degrees(-130.0 - 30.0 * time_s, -10.0),
    },
];

#[derive(Args, Debug)]
pub struct Demo {
    /// Also save the scene as an AmbiX WAV file, to try in a DAW
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Draw the tracks to a .png or .svg file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
}

impl Demo {
    pub fn run(&self) -> Result<()> {
        let (mut plot, audio) = (self.plot.as_deref().map(Plot::create).transpose()?, scene());
        if let Some(path) = &self.out {
            ensure!(!path.exists(), "{} exists, and will not be overwritten", path.display());
            WavOutput::save(path, RATE_HZ, &audio)?;
        }
        let (mut table, mut errors) = (Vec::new(), Vec::new());
        let angles =
            |direction: Direction| format!("{:7.1} {:6.1}", direction.azimuth_deg(), direction.elevation_deg());
        Analyzer::new(RATE_HZ, Settings::default())?.push(&audio, |estimate| {
            plot.iter_mut().for_each(|plot| plot.push(estimate.step, estimate.reported()));
            let time_s = estimate.time_s() as f32;
            for talker in TALKERS.iter().filter(|talker| {
                estimate.step.is_multiple_of(ROW_STEPS) && (talker.from_s..talker.to_s).contains(&time_s)
            }) {
                let truth = (talker.path)(time_s - talker.from_s);
                let error = |source: &Source| source.direction.angle_deg(truth);
                let nearest = estimate.sources().iter().min_by(|a, b| error(a).total_cmp(&error(b)));
                let found = nearest.map_or("   not found".into(), |source| {
                    format!("{} {:6.1} {:6}", angles(source.direction), error(source), source.track)
                });
                errors.push(nearest.map_or(90.0, error));
                table.push(format!("{time_s:6.1}  {:9} {}  {found}", talker.name, angles(truth)));
            }
        });
        let mut out = io::stdout().lock();
        writeln!(out, "Three synthetic talkers in a small room. Angles are azimuth and elevation, in degrees.\n")?;
        writeln!(out, "time_s  talker             truth           found  error  track\n{}", table.join("\n"))?;
        writeln!(out, "\nMean error: {:.1}°", errors.iter().sum::<f32>() / errors.len() as f32)?;
        plot.map_or(Ok(()), |plot| plot.finish("ormia demo", 0.0)?.commit())
    }
}

fn scene() -> Vec<Frame> {
    let mut mix = synth::diffuse(0, SECONDS * RATE_HZ as usize, 0.02);
    for (seed, talker) in (1..).zip(&TALKERS) {
        let voice = synth::voice(seed, RATE_HZ, talker.to_s - talker.from_s);
        synth::add(
            &mut mix,
            (talker.from_s * RATE_HZ as f32) as usize,
            &synth::in_room(seed, &voice, RATE_HZ, talker.path),
        );
    }
    mix
}
