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

mod activity;
mod capture;
mod evidence;
mod importance;
mod linking;
mod motion;
mod path;
mod playback;
mod scene;
mod seating;
mod smoothing;
mod speaker;
mod spots;
mod tracklets;
#[doc(hidden)]
pub mod voice;

use std::ops::Range;

pub use capture::Capture;
use glam::Vec3;
pub use path::{Key, Path};
pub use spots::SpotPlace;

use self::evidence::Moment;
use crate::{Direction, NoticeLog, Source, dsp::stft::STEPS_PER_STRIDE};

/// A level that falls for good, and in this many strides by this many decibels, is no longer a sound's own decay.
const STOPPED: (usize, f32) = (4, 5.0);

#[derive(Debug, Clone, PartialEq, Default)]
pub struct Take {
    /// Its length, in steps of 10 ms.
    pub steps: u64,
    /// In the order of their first sounds. Each one's number is its index.
    pub sources: Vec<TakeSource>,
    /// One for each spot, which is `None` if it was not found.
    pub spots: Vec<Option<TakeSource>>,
    /// The most sources to report at once.
    pub max_sources: usize,
    /// With the `phase` model, its direction and confidence for the whole recording.
    pub whole_input: Option<(Direction, f32)>,
    /// Where the input is doubtful, confidences are low and slots hold.
    pub notices: NoticeLog,
    /// Whether the user has overruled those.
    pub trusts_input: bool,
}

/// A person, an instrument or a noise.
#[derive(Debug, Clone, PartialEq)]
pub struct TakeSource {
    pub number: u32,
    pub path: Path,
    /// In order, and at least one unless the user placed it.
    pub sounds: Vec<Sound>,
    pub kind: Kind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Speech,
    /// It goes on in the scene's quietest moments, like a fan or a bed of music.
    Steady,
    Other,
}

/// One unbroken stretch of a source's sound: a phrase, say, or a door.
#[derive(Debug, Clone, PartialEq)]
pub struct Sound {
    first_stride: usize,
    moments: Vec<Moment>,
}

impl Sound {
    /// A step stands for the 10 ms that end with it.
    pub fn steps(&self) -> Range<u64> {
        let [start, end] =
            [0, self.moments.len()].map(|offset| (self.first_stride + offset) as u64 * STEPS_PER_STRIDE + 1);
        start..end
    }

    /// The step at which it stopped. Its level takes a while to fall after that, and it is reported until then.
    fn last_step(&self) -> u64 {
        let level_db = |index: usize| self.moments[index].level_db();
        let peak = (1..self.moments.len()).rfind(|&index| level_db(index) > level_db(index - 1)).unwrap_or(0);
        let has_stopped = |&index: &usize| level_db(index) - level_db(index + STOPPED.0) > STOPPED.1;
        let stop = (peak + 1..self.moments.len().saturating_sub(STOPPED.0)).find(has_stopped);
        (self.first_stride + stop.map_or(self.moments.len(), |index| index + 2)) as u64 * STEPS_PER_STRIDE
    }
}

/// A sound, summed up.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Event {
    pub start_step: u64,
    pub end_step: u64,
    pub source: Source,
}

impl TakeSource {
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
    pub fn is_doubtful(&self, step: u64) -> bool {
        !self.trusts_input && self.notices.is_doubtful(step)
    }

    /// What tables list: the spots where there are any, and otherwise the sources.
    pub fn reported(&self) -> impl Iterator<Item = &TakeSource> {
        self.sources.iter().filter(|_| self.spots.is_empty()).chain(self.spots.iter().flatten())
    }

    /// The mean of the source that matters most, or of each spot.
    pub fn summary(&self) -> Vec<Source> {
        let chosen = match self.spots.is_empty() {
            true => Vec::from_iter(self.ranked(1.0).into_iter().take(1)),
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
