use glam::{Quat, Vec3};

use crate::Direction;

/// The most sources that are tracked at once.
pub const MAX_SOURCES: usize = 4;
/// The most spot microphones. It must be even.
pub const SPOTS: usize = 16;
pub const ESTIMATES_PER_SECOND: u32 = 100;
/// The time from one estimate to the next.
pub const STEP_S: f32 = 1.0 / ESTIMATES_PER_SECOND as f32;

/// One sounding source.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Source {
    /// Counts up from 0. It stays with a source through crossings, and with its seat through any pause.
    pub track: u32,
    pub direction: Direction,
    /// The chance that a source sounds within 20° of `direction`.
    pub confidence: f32,
    /// The RMS level of the sound from that direction, in dBFS.
    pub level_db: f32,
    /// The share of the last 15 ms of sound that came from that direction.
    pub share: f32,
    /// How `direction` changes, in radians a second. It is zero for a source that is held still.
    pub velocity: Vec3,
    /// Near 1 for a source that goes on sounding in the scene's quietest moments, such as a fan, and 0 for speech.
    pub steadiness: f32,
}

impl Source {
    /// How much a second of it matters. A doubtful source must be much louder to count as much.
    pub(crate) fn salience(&self) -> f32 {
        self.confidence * self.confidence * (self.level_db * (std::f32::consts::LN_10 / 20.0)).exp()
    }
}

/// Where a spot belongs in the scene.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Placement {
    pub direction: Direction,
    /// How much later the main microphone hears the source than the spot does.
    pub delay_ms: f32,
    /// Whether the spot's polarity is opposite to the main microphone's.
    pub inverted: bool,
}

pub type Placements = [Option<Placement>; SPOTS];

impl Placement {
    pub fn rotated(self, rotation: Quat) -> Self {
        Self { direction: self.direction.rotated(rotation), ..self }
    }
}

/// What is known of one spot.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Spot {
    /// Whether its channel has carried any signal in the last second, or the last ten once the spot has been found.
    pub connected: bool,
    /// Whether its own source sounds now.
    pub sounding: bool,
    /// `None` until it has been found in the main audio. It holds through pauses.
    pub placement: Option<Placement>,
    pub confidence: f32,
    /// The spot's own RMS level, in dBFS.
    pub level_db: f32,
}

/// The share of its confidence that a direction keeps when the input is doubtful.
pub(crate) const DOUBTFUL_CONFIDENCE: f32 = 0.1;

/// What sounds at one moment. An analyser gives one every 10 ms, also when nothing sounds.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Estimate {
    /// Counts from 1: this estimate has heard `step` × 10 ms of audio.
    pub step: u64,
    /// The number of samples heard since the analyser was built or reset.
    pub position: u64,
    pub spots: [Spot; SPOTS],
    /// The input looks faulty, or in another format. Confidences are then low, and slots hold.
    pub is_doubtful: bool,
    sources: [Source; MAX_SOURCES],
    count: usize,
}

impl Estimate {
    /// Keeps the first [`MAX_SOURCES`] of `sources`.
    pub fn new(step: u64, position: u64, sources: impl IntoIterator<Item = Source>) -> Self {
        let mut estimate = Self { step, position, ..Self::default() };
        for (place, source) in estimate.sources.iter_mut().zip(sources) {
            *place = source;
            estimate.count += 1;
        }
        estimate
    }

    pub(crate) fn doubt(&mut self) {
        self.is_doubtful = true;
        self.sources.iter_mut().for_each(|source| source.confidence *= DOUBTFUL_CONFIDENCE);
        self.spots.iter_mut().for_each(|spot| spot.confidence *= DOUBTFUL_CONFIDENCE);
    }

    /// The most confident first.
    pub fn sources(&self) -> &[Source] {
        &self.sources[..self.count]
    }

    /// The spot with the number of `slot`, if there is one and it is connected.
    pub fn owner_of(&self, slot: usize) -> Option<&Spot> {
        self.spots.get(slot).filter(|spot| spot.connected)
    }

    /// The spots that sound and have been found, as sources with their own numbers as tracks.
    pub fn sounding_spots(&self) -> impl Iterator<Item = Source> + Clone {
        (0..).zip(self.spots).filter(|(_, spot)| spot.sounding).filter_map(
            |(track, Spot { placement, confidence, level_db, .. })| {
                Some(Source { track, direction: placement?.direction, confidence, level_db, ..Source::default() })
            },
        )
    }

    /// What a table lists: the spots where there are any, and otherwise the tracked sources.
    pub fn reported(&self) -> impl Iterator<Item = Source> {
        let has_spots = self.spots.iter().any(|spot| spot.connected);
        self.sources().iter().copied().filter(move |_| !has_spots).chain(self.sounding_spots())
    }

    pub fn time_s(&self) -> f64 {
        self.step as f64 / f64::from(ESTIMATES_PER_SECOND)
    }
}
