//! The analyser's cost on one core. Runs take turns, and each figure is the best of its runs.

use std::{hint::black_box, path::Path, process::Command, time::Instant};

use anyhow::{Context, Result};
use ormia_core::{
    Analyzer, Format, Frame, Model, Models, SPOTS, Settings, SpotFrame,
    doa::FrontEnd,
    dsp::stft::{HOPS_PER_STEP, Stft},
    isolate::Isolator,
    take::{Capture, SpotPlace},
};
use ormia_io::{
    DEFAULT_ROW_INTERVAL_S, PendingFile, RowStyle, Rows,
    audio::{Input, WavOutput},
};
use ormia_offline::{Locator, Options};

use crate::{SECONDS, support::RATE, talkers};

const TURNS: usize = 9;

/// CPU seconds per second of `audio`.
fn cost(audio: &[Frame], rate: u32, work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * f64::from(rate) / audio.len() as f64
}

fn whole(audio: &[Frame], spots: &[SpotFrame], rate: u32, settings: Settings) -> f64 {
    let mut analyzer = Analyzer::new(rate, settings).expect("a usual rate");
    cost(audio, rate, || analyzer.push_with_spots(audio, spots, |estimate| _ = black_box(estimate)))
}

fn take(audio: &[Frame], spots: &[SpotFrame], places: &[SpotPlace]) -> f64 {
    let mut capture = Capture::new(RATE, Settings::default()).expect("a usual rate");
    cost(audio, RATE, || {
        capture.push(audio, spots, |_| {});
        black_box(capture.take(places));
    })
}

fn best_of_turns(runs: &[&dyn Fn() -> f64]) -> Vec<f64> {
    let turn = |best: Vec<f64>, _| runs.iter().zip(best).map(|(run, best)| run().min(best)).collect();
    (0..TURNS).fold(vec![f64::INFINITY; runs.len()], turn)
}

fn peer_cost(command: &str, wav: &Path) -> Result<f64> {
    let mut words = command.split_whitespace();
    let output = Command::new(words.next().context("no command")?).args(words).arg(wav).output()?;
    String::from_utf8(output.stdout)?.trim().parse().context("it printed no number")
}

pub fn stages_and_peers(scene: &[Frame], peers: &[String]) -> Result<()> {
    let (models, folder) = (Models::embedded()?, tempfile::tempdir()?);
    let [wav, csv] = ["scene.wav", "scene.csv"].map(|name| folder.path().join(name));
    WavOutput::save(&wav, RATE, scene)?;
    let locate = || {
        let mut rows = Rows::new(PendingFile::create(&csv)?, RowStyle::Csv, false);
        Locator::open(&Input::file(&wav), &Options::default())?
            .stream_rows(DEFAULT_ROW_INTERVAL_S, |row| rows.write(row))?;
        rows.finish()?.commit()
    };
    let first_stages = |stages: usize| {
        let (mut stft, mut front_end) = (Stft::new(RATE), Box::<FrontEnd>::default());
        cost(scene, RATE, || {
            for hop in scene.chunks_exact(stft.samples_to_next_hop()) {
                stft.push(hop);
                let (ends_step, spectra) = (stft.hops().is_multiple_of(HOPS_PER_STEP), black_box(stft.transform()));
                if stages > 1 {
                    front_end.push(spectra);
                }
                match stages {
                    2 if ends_step => front_end.extract_features(),
                    3 if ends_step => _ = front_end.step(&models.full.doa),
                    _ => {}
                }
            }
        })
    };
    let peers: Vec<_> =
        peers.iter().map(|peer| peer.split_once('=').context("give NAME=COMMAND")).collect::<Result<_>>()?;
    peers.iter().try_for_each(|(name, command)| peer_cost(command, &wav).map(drop).context(name.to_string()))?;
    let peer_runs: Vec<_> =
        peers.iter().map(|(_, command)| || peer_cost(command, &wav).expect("it ran before")).collect();
    let own: [&dyn Fn() -> f64; 5] = [
        &|| first_stages(1),
        &|| first_stages(2),
        &|| first_stages(3),
        &|| whole(scene, &[], RATE, Settings::default()),
        &|| cost(scene, RATE, || locate().expect("its own file")),
    ];
    let costs = best_of_turns(&own.into_iter().chain(peer_runs.iter().map(|run| run as _)).collect::<Vec<_>>());
    let (total, mut before) = (costs[3], 0.0);
    println!("Analysis at 48 kHz: {total:.5} CPU seconds per second");
    for (stage, &so_far) in
        ["STFT", "cross-spectra and features", "direction network", "tracker and input"].iter().zip(&costs)
    {
        println!("  {stage:28} {:.5}  {:3.0}%", so_far - before, 100.0 * (so_far - before) / total);
        before = so_far;
    }
    println!("A whole file, float WAV to CSV: {:.0} times real time", 1.0 / costs[4]);
    for ((name, _), cost) in peers.iter().zip(&costs[own.len()..]) {
        println!("{name}: {cost:.5}, {:.2} times Ormia's", cost / total);
    }
    Ok(())
}

pub fn conditions() {
    let [(two, _), (two_at_96, _), (two_at_192, _), (two_at_44, _), (four, spots)] =
        [(2, RATE), (2, 96_000), (2, 192_000), (2, 44_100), (4, RATE)].map(|(count, rate)| talkers(count, rate));
    let (many, many_spots) = talkers(SPOTS, RATE);
    let (silence, usual) = (vec![Frame::default(); SECONDS * RATE as usize], Settings::default());
    let cases: [(&str, &dyn Fn() -> f64); 13] = [
        ("48 kHz", &|| whole(&two, &[], RATE, usual)),
        ("44.1 kHz", &|| whole(&two_at_44, &[], 44_100, usual)),
        ("96 kHz", &|| whole(&two_at_96, &[], 96_000, usual)),
        ("192 kHz", &|| whole(&two_at_192, &[], 192_000, usual)),
        ("silence", &|| whole(black_box(&silence), &[], RATE, usual)),
        ("A-format", &|| whole(&two, &[], RATE, Settings { format: Format::AFormat, ..usual })),
        ("phase model", &|| whole(&two, &[], RATE, Settings { model: Model::Phase, ..usual })),
        ("four talkers", &|| whole(&four, &[], RATE, usual)),
        ("four talkers, four spots", &|| whole(&four, &spots, RATE, usual)),
        ("16 talkers", &|| whole(&many, &[], RATE, usual)),
        ("16 talkers, 16 spots", &|| whole(&many, &many_spots, RATE, usual)),
        ("a take", &|| take(&two, &[], &[])),
        ("a take with 16 spots", &|| take(&many, &many_spots, &[SpotPlace::Follow; SPOTS])),
    ];
    let costs = best_of_turns(&cases.map(|(_, run)| run));
    println!("Two synthetic talkers, unless stated:");
    for ((name, _), cost) in cases.iter().zip(&costs) {
        println!("  {name:28} {cost:.5}  {:.2} times the first", cost / costs[0]);
    }
}

pub fn isolation(scene: &[Frame]) {
    let (mut analyzer, mut estimates) = (Analyzer::new(RATE, Settings::default()).expect("a usual rate"), Vec::new());
    analyzer.push(scene, |estimate| estimates.push(*estimate));
    let run = || {
        let mut isolator = Isolator::new(RATE).expect("a usual rate");
        cost(scene, RATE, || {
            for (frame, hop) in scene.chunks_exact(isolator.hop()).enumerate() {
                estimates[frame * hop.len() * 100 / RATE as usize].guides().for_each(|guide| isolator.report(guide));
                black_box(isolator.push(hop));
            }
        })
    };
    println!("Isolating four talkers live: {:.4} CPU seconds per second", best_of_turns(&[&run])[0]);
}
