//! Labelled audio, simulated or recorded.

use anyhow::Result;
use glam::Vec3;
use ormia_core::{ESTIMATES_PER_SECOND, Frame};
use rand::{RngExt, SeedableRng, rngs::SmallRng, seq::IndexedRandom};

/// Labels come in steps of 10 ms, as estimates do.
pub const STEPS_PER_SECOND: usize = ESTIMATES_PER_SECOND as usize;
/// For this many steps after a sound, reporting it is neither right nor wrong.
pub const TAIL_STEPS: usize = 50;

pub struct Scene {
    pub sample_rate_hz: u32,
    /// AmbiX.
    pub audio: Vec<Frame>,
    pub events: Vec<Event>,
}

/// One source, from when it starts to [`TAIL_STEPS`] after it ends.
#[derive(Debug, Clone)]
pub struct Event {
    pub first_step: usize,
    pub labels: Vec<Label>,
}

/// A source at the end of one step.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Label {
    pub direction: Vec3,
    pub presence: Presence,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    /// It sounded in the last 100 ms, and must be located.
    Sounding,
    /// It is faint, or has just stopped.
    Pausing,
    /// It has been silent for long, and must not be reported.
    Absent,
}

impl Scene {
    pub fn steps(&self) -> usize {
        self.audio.len() * STEPS_PER_SECOND / self.sample_rate_hz as usize
    }

    /// The audio of these steps, as far as there is any.
    pub fn excerpt(&self, steps: std::ops::Range<usize>) -> &[Frame] {
        let sample = |step: usize| (step * self.sample_rate_hz as usize / STEPS_PER_SECOND).min(self.audio.len());
        &self.audio[sample(steps.start)..sample(steps.end)]
    }

    /// The index and label of each event that is not absent in `step`.
    pub fn present(&self, step: usize) -> impl Iterator<Item = (usize, Label)> {
        let label = move |event: &Event| event.labels.get(step.checked_sub(event.first_step)?).copied();
        let labels = self.events.iter().enumerate().filter_map(move |(index, event)| Some((index, label(event)?)));
        labels.filter(|(_, label)| label.presence != Presence::Absent)
    }
}

impl Event {
    /// A source that sounds throughout `path`, with its tail added.
    pub fn sounding(first_step: usize, path: impl IntoIterator<Item = Vec3>) -> Self {
        let mut labels: Vec<_> =
            path.into_iter().map(|direction| Label { direction, presence: Presence::Sounding }).collect();
        let tail = labels.last().map(|&last| [Label { presence: Presence::Pausing, ..last }; TAIL_STEPS]);
        labels.extend(tail.into_iter().flatten());
        Self { first_step, labels }
    }

    /// The steps from its first sound to its last, and its mean direction in them.
    pub fn extent(&self) -> Option<(std::ops::Range<usize>, Vec3)> {
        let sounds = |label: &Label| label.presence == Presence::Sounding;
        let (first, last) = (self.labels.iter().position(sounds)?, self.labels.iter().rposition(sounds)?);
        let mean = self.labels[first..=last].iter().map(|label| label.direction).sum::<Vec3>().try_normalize()?;
        Some((self.first_step + first..self.first_step + last + 1, mean))
    }
}

/// An endless supply of scenes to train on.
pub trait Scenes: Sync {
    fn draw(&self, rng: &mut SmallRng) -> Result<Scene>;
}

/// Several supplies, each with its share of the scenes.
pub struct Blend<'a>(pub &'a [(&'a dyn Scenes, f32)]);

impl Scenes for Blend<'_> {
    fn draw(&self, rng: &mut SmallRng) -> Result<Scene> {
        self.0.choose_weighted(rng, |(_, share)| *share)?.0.draw(rng)
    }
}

/// An independent generator for each piece of work, so that results do not depend on threads.
pub fn rng_for(seed: u64, purpose: u64, index: usize) -> SmallRng {
    let mixed = |key: u64, part: u64| SmallRng::seed_from_u64(key ^ part).random();
    SmallRng::seed_from_u64([seed, purpose, index as u64].into_iter().fold(0, mixed))
}
