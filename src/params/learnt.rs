//! Where Follow last found each spot. The project saves it, and Freeze uses it.

use std::sync::{
    Mutex,
    atomic::{
        AtomicU32,
        Ordering::{Acquire, Release},
    },
};

use nice_plug::params::persist::PersistentField;
use ormia_core::{Direction, MAX_SPOT_DELAY_MS, Orientation, Placement, SPOTS};
use serde::{Deserialize, Serialize};
use triple_buffer::{Input, Output, triple_buffer};

use crate::shared::lock;

type Spots = [Option<LearntSpot>; SPOTS];

/// In the microphone's frame, so that it stays with its source when the orientation is corrected later.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct LearntSpot {
    azimuth_deg: f32,
    elevation_deg: f32,
    delay_ms: f32,
    inverted: bool,
}

impl LearntSpot {
    fn new(Placement { direction, delay_ms, inverted }: Placement, orientation: &Orientation) -> Self {
        let direction = direction.rotated(orientation.rotation().inverse());
        Self { azimuth_deg: direction.azimuth_deg(), elevation_deg: direction.elevation_deg(), delay_ms, inverted }
    }

    /// `None` if a damaged project has left it without a direction.
    fn placement(&self, orientation: &Orientation) -> Option<Placement> {
        let direction = Direction::new(Direction::from_degrees(self.azimuth_deg, self.elevation_deg).vector())?;
        let delay_ms = self.delay_ms.clamp(-2.0 * MAX_SPOT_DELAY_MS, 2.0 * MAX_SPOT_DELAY_MS);
        Some(Placement { direction: direction.rotated(orientation.rotation()), delay_ms, inverted: self.inverted })
    }
}

/// The spots, and how many states had been loaded before they were learnt.
#[derive(Clone, Copy, Default)]
struct Version {
    loads: u32,
    spots: Spots,
}

/// A wait-free channel each way.
struct Link {
    outgoing: Input<Version>,
    incoming: Output<Version>,
}

/// The project's side.
#[derive(Default)]
pub struct LearntSpots {
    loads: AtomicU32,
    current: Mutex<(Version, Option<Link>)>,
}

/// The engine's side.
pub struct SpotLearner {
    current: Version,
    link: Link,
}

impl LearntSpots {
    pub fn loads(&self) -> u32 {
        self.loads.load(Acquire)
    }

    pub fn placements(&self, orientation: &Orientation) -> [Option<Placement>; SPOTS] {
        self.latest().spots.map(|spot| spot?.placement(orientation))
    }

    /// Takes the place of any earlier learner.
    pub fn learner(&self) -> SpotLearner {
        self.latest();
        let (current, link) = &mut *lock(&self.current);
        let ((outgoing, loaded), (learnt, incoming)) = (triple_buffer(current), triple_buffer(current));
        *link = Some(Link { outgoing, incoming });
        SpotLearner { current: *current, link: Link { outgoing: learnt, incoming: loaded } }
    }

    fn latest(&self) -> Version {
        let (current, link) = &mut *lock(&self.current);
        let learnt = link.as_mut().map(|link| *link.incoming.read());
        *current = learnt.filter(|learnt| learnt.loads == current.loads).unwrap_or(*current);
        *current
    }
}

impl PersistentField<'_, Spots> for LearntSpots {
    fn set(&self, spots: Spots) {
        let (current, link) = &mut *lock(&self.current);
        *current = Version { loads: current.loads.wrapping_add(1), spots };
        link.iter_mut().for_each(|link| link.outgoing.write(*current));
        self.loads.store(current.loads, Release);
    }

    fn map<F: Fn(&Spots) -> R, R>(&self, read: F) -> R {
        read(&self.latest().spots)
    }
}

impl SpotLearner {
    /// Returns where each spot is known to be, after taking in those that have been `found` in audio that came
    /// after `loads` states. Audio from before the last load teaches nothing.
    pub fn learn(
        &mut self,
        loads: u32,
        found: [Option<Placement>; SPOTS],
        orientation: &Orientation,
    ) -> [Option<Placement>; SPOTS] {
        if loads != self.current.loads {
            self.current = *self.link.incoming.read();
        }
        if loads == self.current.loads && found.iter().any(Option::is_some) {
            for (spot, found) in self.current.spots.iter_mut().zip(found) {
                *spot = found.map(|placement| LearntSpot::new(placement, orientation)).or(*spot);
            }
            self.link.outgoing.write(self.current);
        }
        std::array::from_fn(|spot| found[spot].or_else(|| self.current.spots[spot]?.placement(orientation)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loaded_state_wins_over_audio_that_was_already_queued() {
        let (spots, level) = (LearntSpots::default(), Orientation::default());
        let [queued, loaded] = [5.0, 9.0].map(|delay_ms| Placement { delay_ms, ..Placement::default() });
        let (mut learner, before) = (spots.learner(), spots.loads());
        learner.learn(before, [Some(queued), None, None, None], &level);
        assert_eq!(spots.placements(&level)[0], Some(queued));

        spots.set([Some(LearntSpot::new(loaded, &level)), None, None, None]);
        learner.learn(before, [Some(queued), None, None, None], &level);
        assert_eq!(spots.placements(&level)[0], Some(loaded));
        assert_eq!(learner.learn(spots.loads(), [None, Some(queued), None, None], &level)[0], Some(loaded));
        assert_eq!(spots.placements(&level)[..2], [Some(loaded), Some(queued)]);
    }
}
