//! What is known once a whole recording has been heard: a few sources, each with the times that it sounds and a path.
//!
//! ```
//! use ormia_core::{Direction, Settings, take::Capture};
//!
//! let talker = Direction::from_degrees(40.0, 10.0);
//! let audio: Vec<_> = (0..24_000).map(|n| talker.encode(0.1 * (0.13 * n as f32).sin())).collect();
//!
//! let mut capture = Capture::new(48_000, Settings::default())?;
//! capture.push(&audio, &[], |_| {});
//! let take = capture.take(&[]);
//! assert!(take.sources[0].path.direction_at(0).angle_deg(talker) < 0.5);
//! # Ok::<(), ormia_core::Error>(())
//! ```
//!
//! Unlike the rest of this crate, it allocates as it goes.
//!
//! 1. `capture` runs the analyser, and keeps `evidence` of each 30 ms stride: clusters of votes, the tracker's
//!    candidates, each source's `voice`, and each spot's bearings.
//! 2. `tracklets`: the stretches in which the tracker surely followed one source.
//! 3. `linking`: which of them are one source, by place, motion and voice.
//! 4. `smoothing` and `seating`: each source's path, flat where it stays. `activity`: when it sounds.
//! 5. `scene` and `spots` put those together, and `importance` ranks the sources.
//! 6. `playback`: the take as estimates and control data again.
//!
//! A recording may be heard in `part`s, and `splice` puts a new take into an older one. `edit` holds the user's
//! corrections, and `fingerprint` tells whether the audio is still the take's own.

mod activity;
mod capture;
mod edit;
mod evidence;
mod fingerprint;
mod importance;
mod linking;
mod motion;
mod part;
mod path;
mod playback;
mod player;
mod scene;
mod seating;
mod smoothing;
mod sound;
mod spans;
mod speaker;
mod splice;
mod spots;
mod tracklets;
#[doc(hidden)]
pub mod voice;

use std::{ops::Range, sync::Arc};

pub use capture::Capture;
pub use edit::{Edit, EditedTake, MAX_NAME_CHARS};
pub use fingerprint::{BLOCK_S, Print, Verifier};
use glam::{Quat, Vec3};
pub use part::Part;
pub use path::{Key, Path};
pub use playback::Playback;
pub use player::Player;
use serde::{Deserialize, Serialize};
pub use sound::Sound;
pub use spans::Spans;
pub use spots::SpotPlace;

use crate::{
    Direction, ESTIMATES_PER_SECOND, Format, Orientation, Source, control::SLOTS, dsp::stft::STEPS_PER_STRIDE,
};

/// Parts start and end with a block of this many steps.
pub const BLOCK_STEPS: u64 = 3 * STEPS_PER_STRIDE;
/// A day: the longest take that can be stored or spliced.
pub const MAX_STEPS: u64 = 86_400 * ESTIMATES_PER_SECOND as u64;

#[derive(Debug, Clone, PartialEq, Default)]
pub struct Take {
    /// Where step 0 lies on the timeline.
    pub start_s: f64,
    /// Its length, in steps of 10 ms.
    pub steps: u64,
    /// The steps that were heard.
    pub covered: Spans,
    /// Where the input could not be trusted. Confidences are low there, and slots hold.
    pub doubtful: Spans,
    /// By number. A new analysis numbers them from 0, in the order of their first sounds.
    pub sources: Vec<TakeSource>,
    /// One for each spot, which is `None` if it was not found.
    pub spots: Vec<Option<TakeSource>>,
    /// The number of the source that the user has given to each slot.
    pub slots: [Option<u32>; SLOTS],
    /// The most sources to report at once.
    pub max_sources: usize,
    /// With the `phase` model, its direction and confidence for the whole recording.
    pub whole_input: Option<(Direction, f32)>,
    /// As the audio was read.
    pub format: Format,
    pub orientation: Orientation,
    /// Whether the orientation changed as it went, so that no other can be put in its place.
    pub is_turning: bool,
    /// One for each block.
    pub fingerprint: Arc<[Print]>,
}

/// A source by its number, or a spot by its index.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Identity {
    Source(u32),
    Spot(usize),
}

impl Identity {
    /// What it is called until the user names it.
    pub fn name(self) -> String {
        match self {
            Self::Source(number) => format!("Source {number}"),
            Self::Spot(index) => format!("Spot {}", index + 1),
        }
    }
}

/// A person, an instrument or a noise.
#[derive(Debug, Clone, PartialEq)]
pub struct TakeSource {
    pub number: u32,
    pub path: Path,
    /// In order. There may be none if the user has placed or named it.
    pub sounds: Vec<Sound>,
    pub kind: Kind,
    pub corrections: Corrections,
}

/// The marks that edits have left on a source.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Corrections {
    pub name: Option<Arc<str>>,
    pub is_pinned: bool,
    /// The steps of its key points, in order.
    pub key_steps: Vec<u64>,
    /// Its path before the first of those, and before any pin too.
    plain_path: Option<Path>,
    analysed_path: Option<Path>,
}

impl Corrections {
    pub fn has_changed_path(&self) -> bool {
        self.analysed_path.is_some()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Speech,
    /// It goes on in the scene's quietest moments, like a fan or a bed of music.
    Steady,
    Other,
}

/// A sound, summed up.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Event {
    pub start_step: u64,
    pub end_step: u64,
    pub source: Source,
}

impl TakeSource {
    /// With a confidence of 0 where it does not sound.
    pub fn at(&self, step: u64) -> Source {
        let sound = self.sounds_in(step..step + 1).first();
        sound.map_or_else(|| self.silent_at(step), |sound| self.in_sound(sound, step))
    }

    /// Those that have any of `steps`.
    pub fn sounds_in(&self, steps: Range<u64>) -> &[Sound] {
        let later = &self.sounds[self.sounds.partition_point(|sound| sound.steps().end <= steps.start)..];
        &later[..later.partition_point(|sound| sound.steps().start < steps.end)]
    }

    /// At `step`, which lies in `sound`.
    fn in_sound(&self, sound: &Sound, step: u64) -> Source {
        let moment = sound.moments[((step - sound.steps().start) / STEPS_PER_STRIDE) as usize];
        Source { confidence: moment.confidence(), level_db: moment.level_db(), ..self.silent_at(step) }
    }

    fn silent_at(&self, step: u64) -> Source {
        let (direction, steadiness) = (self.path.direction_at(step), f32::from(self.kind == Kind::Steady));
        Source { track: self.number, direction, level_db: -120.0, steadiness, ..Source::default() }
    }

    /// Each stride of `sounds`.
    fn strides<'a>(&'a self, sounds: &'a [Sound]) -> impl Iterator<Item = Source> + 'a {
        let middles = |sound: &Sound| sound.steps().skip(1).step_by(STEPS_PER_STRIDE as usize);
        sounds.iter().flat_map(move |sound| middles(sound).map(move |step| self.in_sound(sound, step)))
    }

    /// The mean of `sounds`, in which sure strides count most.
    fn mean(&self, sounds: &[Sound]) -> Option<Source> {
        let (mut direction, mut sums) = (Vec3::ZERO.as_dvec3(), [0.0f64; 3]);
        for source in self.strides(sounds) {
            let weight = f64::from(source.confidence * source.confidence) + 1e-6;
            direction += source.direction.vector().as_dvec3() * weight;
            let values = [1.0, source.confidence, 10f32.powf(source.level_db / 10.0)];
            sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * f64::from(value));
        }
        let first = self.strides(sounds).next()?;
        Some(Source {
            direction: Direction::new(direction.as_vec3()).unwrap_or(first.direction),
            confidence: (sums[1] / sums[0]) as f32,
            level_db: 10.0 * (sums[2] / sums[0]).log10() as f32,
            ..first
        })
    }
}

impl Take {
    /// The step that `time_s` on the timeline lies in. It may lie outside the take.
    pub fn step_at(&self, time_s: f64) -> i64 {
        ((time_s - self.start_s) * f64::from(ESTIMATES_PER_SECOND) + 1e-4).floor() as i64
    }

    pub fn time_s(&self, step: u64) -> f64 {
        self.start_s + step as f64 / f64::from(ESTIMATES_PER_SECOND)
    }

    /// Whether it speaks for `step`. That reaches a block past what was heard, since a part ends with a whole one.
    pub fn covers(&self, step: i64) -> bool {
        let [from, to] = [step - BLOCK_STEPS as i64, step + BLOCK_STEPS as i64].map(|step| step.max(0) as u64);
        to > 0 && self.covered.within(from..to).next().is_some()
    }

    /// Takes its directions to the scene of a microphone that stands in `orientation`.
    pub fn turn_to(&self, orientation: &Orientation) -> Quat {
        match self.is_turning || *orientation == self.orientation {
            true => Quat::IDENTITY,
            false => orientation.rotation() * self.orientation.rotation().inverse(),
        }
    }

    /// The spots, then the sources.
    pub fn all(&self) -> impl Iterator<Item = (Identity, &TakeSource)> {
        let spots = self.spots.iter().flatten().map(|spot| (Identity::Spot(spot.number as usize), spot));
        spots.chain(self.sources.iter().map(|source| (Identity::Source(source.number), source)))
    }

    pub fn get(&self, identity: Identity) -> Option<&TakeSource> {
        match identity {
            Identity::Source(number) => self.index_of(number).map(|index| &self.sources[index]),
            Identity::Spot(index) => self.spots.get(index)?.as_ref(),
        }
    }

    fn index_of(&self, number: u32) -> Option<usize> {
        self.sources.binary_search_by_key(&number, |source| source.number).ok()
    }

    fn all_mut(&mut self) -> impl Iterator<Item = &mut TakeSource> {
        self.sources.iter_mut().chain(self.spots.iter_mut().flatten())
    }

    pub fn name(&self, identity: Identity) -> String {
        self.get(identity)
            .and_then(|source| source.corrections.name.as_deref())
            .map_or_else(|| identity.name(), Into::into)
    }

    /// What a table's number stands for.
    pub fn reported_identity(&self, number: u32) -> Identity {
        if self.spots.is_empty() { Identity::Source(number) } else { Identity::Spot(number as usize) }
    }

    /// What tables list: the spots where there are any, and otherwise the sources.
    pub fn reported(&self) -> impl Iterator<Item = &TakeSource> {
        self.sources.iter().filter(|_| self.spots.is_empty()).chain(self.spots.iter().flatten())
    }

    /// The mean of the source that matters most, or of each spot.
    pub fn summary(&self) -> Vec<Source> {
        let chosen = match self.spots.is_empty() {
            true => Vec::from_iter(self.ranked(1.0).first().map(|rank| &self.sources[rank.index])),
            false => Vec::from_iter(self.reported()),
        };
        let whole = self.whole_input.filter(|_| self.spots.is_empty());
        let placed = |mean| whole.map_or(mean, |(direction, confidence)| Source { direction, confidence, ..mean });
        chosen.into_iter().filter_map(|source| source.mean(&source.sounds)).map(placed).collect()
    }

    /// Every sound, by its start.
    pub fn events(&self) -> Vec<Event> {
        let mut events = Vec::new();
        for source in self.reported() {
            events.extend(source.sounds.chunks(1).filter_map(|sound| {
                let (start_step, end_step) = (sound[0].steps().start - 1, sound[0].last_step().min(self.steps));
                Some(Event { start_step, end_step, source: source.mean(sound)? })
            }));
        }
        events.sort_by_key(|event| event.start_step);
        events
    }
}
