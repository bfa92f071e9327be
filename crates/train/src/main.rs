//! Reached through `cargo xtask`.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
};

use anyhow::{Context, Result};
use clap::{Args, Parser, ValueEnum};
use ormia_core::{
    FullModel, Model, Models, Weights, doa::phase::PhaseModel, isolate::PostFilter, take::voice::VoiceModel,
};
use ormia_options::AnalysisOptions;
use ormia_train::{
    evaluate::Score,
    learn::{Plan, doa_network, isolation, phase, track_network, voice},
    recordings::{self, Recordings},
    scene::{Blend, Scene, Scenes, rng_for},
    simulate::{Simulator, Style},
    sounds::Sounds,
};
use rayon::prelude::*;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Train a model, in simulated rooms or on labelled recordings
    Train(Train),
    /// Score a model on a folder of labelled recordings, or in simulated rooms
    Eval(Eval),
    /// Write simulated scenes as a folder of labelled recordings
    Simulate(Simulate),
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Trained {
    Full,
    Phase,
    Voice,
    Isolation,
}

#[derive(Args)]
struct Train {
    /// Dry sounds to play in simulated rooms; those in a `beds` folder colour the background noise
    #[arg(long, value_name = "DIR", required_unless_present = "recordings", conflicts_with = "recordings")]
    sounds: Option<PathBuf>,
    /// Labelled recordings in the TAU or STARSS layout
    #[arg(long, value_name = "DIR")]
    recordings: Option<PathBuf>,
    #[arg(long, value_enum, default_value = "full")]
    model: Trained,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The share of the full schedule to run
    #[arg(long, default_value_t = 1.0, value_parser = ormia_options::number_in(0.001f32, 10.0))]
    effort: f32,
    /// Keep the direction network of this `full` model, and train its track network further
    #[arg(long, value_name = "FILE")]
    refine: Option<PathBuf>,
    /// Where to write the weights [default: assets/MODEL.ormia, which the next build embeds]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

#[derive(Args)]
struct Eval {
    /// Labelled recordings in the TAU or STARSS layout
    #[arg(required_unless_present = "sounds", conflicts_with = "sounds")]
    folder: Option<PathBuf>,
    /// Dry sounds to play in simulated rooms
    #[arg(long, value_name = "DIR")]
    sounds: Option<PathBuf>,
    #[command(flatten)]
    simulation: Simulation,
    /// Weights to score in place of the embedded ones
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
    #[command(flatten)]
    analysis: AnalysisOptions,
}

#[derive(Args)]
struct Simulate {
    #[arg(long, value_name = "DIR")]
    sounds: PathBuf,
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    simulation: Simulation,
}

#[derive(Args)]
struct Simulation {
    #[arg(long, value_enum, default_value = "varied")]
    style: Style,
    /// Most last 10 s
    #[arg(long, default_value_t = 100)]
    scenes: usize,
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

impl Simulation {
    fn scene(&self, sounds: &Sounds, index: usize) -> Result<Scene> {
        Simulator { sounds, style: self.style }.draw(&mut rng_for(self.seed, 0, index))
    }
}

impl Train {
    fn run(self) -> Result<()> {
        let name = match self.model {
            Trained::Full => FullModel::NAME,
            Trained::Phase => PhaseModel::NAME,
            Trained::Voice => VoiceModel::NAME,
            Trained::Isolation => PostFilter::NAME,
        };
        let out = self
            .out
            .clone()
            .unwrap_or_else(|| Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../assets/{name}.ormia")));
        // Opened first, so that a bad path is reported before the long wait.
        let mut file = ormia_io::PendingFile::create(&out)?;
        let folder = out.with_extension("checkpoints");
        let data = format!("{:?}", (self.sounds.as_ref().or(self.recordings.as_ref()), &self.refine));
        let plan = Plan { seed: self.seed, effort: self.effort, checkpoints: Some((folder, data)) };
        let bytes = match (&self.sounds, &self.recordings) {
            (folder, _) if matches!(self.model, Trained::Voice | Trained::Isolation) => {
                let folder = folder.as_deref().with_context(|| format!("the {name} model is trained on --sounds"))?;
                let sounds = Sounds::load(folder)?;
                match self.model {
                    Trained::Voice => voice::train(&sounds, &plan)?.to_bytes(),
                    _ => isolation::train(&sounds, &plan).to_bytes(),
                }
            }
            (Some(folder), _) => {
                let sounds = Sounds::load(folder)?;
                let simulator = |style| Simulator { sounds: &sounds, style };
                let [varied, mild, walking, passing, windy, leaving] =
                    [Style::Varied, Style::Mild, Style::Walking, Style::Passing, Style::Windy, Style::Leaving]
                        .map(simulator);
                // The tracker has most to learn from walkers. Last it learns not to be too sure of a long stay, or of
                // a lone talker's echoes.
                let tracked = Blend(&[(&varied, 0.86), (&walking, 0.03), (&passing, 0.08), (&windy, 0.03)]);
                let last = Blend(&[(&varied, 0.62), (&mild, 0.08), (&passing, 0.05), (&windy, 0.07), (&leaving, 0.18)]);
                self.train(&[&varied, &mild], [&varied, &tracked, &last], &plan)?
            }
            (None, folder) => {
                let recordings = Recordings::find(folder.as_deref().context("nothing to train on")?)?;
                self.train(&[&recordings], [&recordings; 3], &plan)?
            }
        };
        file.write_all(&bytes)?;
        file.commit()?;
        plan.remove_checkpoints()?;
        eprintln!("wrote {}", out.canonicalize()?.display());
        Ok(())
    }

    /// The `phase` model learns from all `supplies`. Each stage of `full` has its own of `stages`.
    fn train(&self, supplies: &[&dyn Scenes], stages: [&dyn Scenes; 3], plan: &Plan) -> Result<Vec<u8>> {
        if self.model == Trained::Phase {
            return Ok(phase::train(supplies, plan)?.to_bytes());
        }
        let model = match &self.refine {
            Some(path) => read_weights(path)?,
            None => {
                let doa = doa_network::train(stages[0], plan)?;
                FullModel { track: track_network::train(stages[1], &doa, plan)?, doa }
            }
        };
        Ok(FullModel { track: track_network::refine(stages[2], &model, plan)?, ..model }.to_bytes())
    }
}

impl Eval {
    fn run(self) -> Result<()> {
        let settings = self.analysis.settings()?;
        let mut models = Models::embedded()?;
        match (&self.weights, settings.model) {
            (Some(path), Model::Full) => Arc::make_mut(&mut models).full = read_weights(path)?,
            (Some(path), Model::Phase) => Arc::make_mut(&mut models).phase = read_weights(path)?,
            (None, _) => {}
        }
        let score = |scene: Result<Scene>| Score::of(&scene?, &models, settings);
        let scores: Result<Vec<_>> = match (&self.sounds, &self.folder) {
            (Some(folder), _) => {
                let sounds = Sounds::load(folder)?;
                (0..self.simulation.scenes)
                    .into_par_iter()
                    .map(|index| score(self.simulation.scene(&sounds, index)))
                    .collect()
            }
            (None, folder) => {
                let Recordings(recordings) = Recordings::find(folder.as_deref().context("nothing to score")?)?;
                recordings.par_iter().map(|recording| score(recording.load())).collect()
            }
        };
        let scores = scores?;
        let (count, score) = (scores.len(), scores.into_iter().fold(Score::default(), Score::merged));
        Ok(writeln!(std::io::stdout(), "recordings: {count}\n{score}")?)
    }
}

impl Simulate {
    fn run(self) -> Result<()> {
        let (sounds, by_frame) = (Sounds::load(&self.sounds)?, self.simulation.style != Style::Mild);
        (0..self.simulation.scenes).into_par_iter().try_for_each(|index| {
            recordings::save(&self.simulation.scene(&sounds, index)?, &self.out, &format!("scene{index:04}"), by_frame)
        })
    }
}

fn read_weights<W: Weights>(path: &Path) -> Result<W> {
    let read = || -> Result<W> { Ok(W::from_bytes(&fs::read(path)?)?) };
    read().with_context(|| path.display().to_string())
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Train(task) => task.run(),
        Task::Eval(task) => task.run(),
        Task::Simulate(task) => task.run(),
    };
    outcome.map_or_else(|error| ormia_options::report_error(&error), |()| ExitCode::SUCCESS)
}
