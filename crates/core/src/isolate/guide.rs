//! What isolation is told about the sources.

use glam::Vec3;

use crate::{
    Direction, Estimate,
    take::{Identity, Playback, TakeSource},
};

/// The most sources that are known at once. Each has a class of the mixture.
pub const CLASSES: usize = 16;
/// A source goes on for this many frames after it was last reported, so that it is there when its next word starts.
const HOLD_FRAMES: u32 = 10;
/// A take's source counts from this many steps before it sounds, since a window reaches that far and onsets are soft.
const LEAD_STEPS: u64 = 8;
/// A source this near to a sounding spot is the spot's own.
const SPOT_RADIUS_DEG: f32 = 25.0;

/// A source that may sound in a frame.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Guide {
    pub source: Identity,
    /// A unit vector.
    pub direction: Vec3,
}

/// By class. A source keeps its class from frame to frame.
pub type Guides = [Option<Guide>; CLASSES];

/// The spots, and the sources that are none of theirs.
fn guides(
    spots: impl Iterator<Item = (u32, Direction)> + Clone,
    sources: impl Iterator<Item = (u32, Direction)>,
) -> impl Iterator<Item = Guide> {
    let rivals = spots.clone();
    let sources =
        sources.filter(move |(_, own)| rivals.clone().all(|(_, spot)| spot.angle_deg(*own) > SPOT_RADIUS_DEG));
    let all = spots.map(|(index, direction)| (Identity::Spot(index as usize), direction));
    let all = all.chain(sources.map(|(number, direction)| (Identity::Source(number), direction)));
    all.map(|(source, direction)| Guide { source, direction: direction.vector() })
}

impl Estimate {
    /// None while the input is doubtful.
    pub fn guides(&self) -> impl Iterator<Item = Guide> {
        let place = |source: crate::Source| (source.track, source.direction);
        guides(self.sounding_spots().map(place), self.sources().iter().copied().map(place))
            .filter(|_| !self.is_doubtful)
    }
}

impl Playback {
    /// For a frame with its middle at `step`. A source may come twice.
    pub fn guides(&self, step: i64) -> impl Iterator<Item = Guide> {
        let steps = [step, step + LEAD_STEPS as i64].map(|step| step.max(0) as u64);
        let place = move |source: &TakeSource| (source.number, source.path.direction_at(steps[0]));
        let spots = self.spots.iter().flatten().filter(move |spot| !spot.sounds_in(steps[0]..steps[1] + 1).is_empty());
        let sources = steps.into_iter().flat_map(|step| self.sounding(step));
        guides(spots.map(place), sources.map(place)).filter(move |_| !self.doubtful.contains(steps[0]))
    }
}

/// Gives classes to sources as they come. A new one takes that of the source that has been silent longest.
#[derive(Debug, Clone, Default)]
pub struct Roster {
    guides: Guides,
    silent_frames: [u32; CLASSES],
}

impl Roster {
    /// For a source that sounds in the coming frame.
    pub fn report(&mut self, guide: Guide) {
        let own = self.guides.iter().position(|known| known.is_some_and(|known| known.source == guide.source));
        let stalest = (0..CLASSES).rev().max_by_key(|&class| (self.guides[class].is_none(), self.silent_frames[class]));
        if let Some(class) =
            own.or(stalest.filter(|&class| self.guides[class].is_none() || self.silent_frames[class] > 0))
        {
            (self.guides[class], self.silent_frames[class]) = (Some(guide), 0);
        }
    }

    pub fn end_frame(&mut self) -> Guides {
        self.silent_frames = self.silent_frames.map(|frames| frames.saturating_add(1));
        std::array::from_fn(|class| self.guides[class].filter(|_| self.silent_frames[class] <= HOLD_FRAMES))
    }
}
