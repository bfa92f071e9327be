use crate::{Direction, ESTIMATES_PER_SECOND, Estimate, Source};

pub const MAX_LOOKAHEAD_MS: u32 = 200;
const STEP_MS: u32 = 1000 / ESTIMATES_PER_SECOND;
const KEPT: usize = (MAX_LOOKAHEAD_MS / STEP_MS) as usize + 1;

/// Describes a moment in the recent past, with the benefit of what has been heard since.
#[derive(Debug, Clone, Default)]
pub struct Lookahead {
    /// A ring, indexed by step.
    recent: [Estimate; KEPT],
    latest: usize,
}

impl Lookahead {
    /// The whole steps in a look-ahead.
    pub fn steps(lookahead_ms: u32) -> u64 {
        u64::from(lookahead_ms.min(MAX_LOOKAHEAD_MS) / STEP_MS)
    }

    pub fn push(&mut self, estimate: &Estimate) {
        self.latest = estimate.step as usize % KEPT;
        self.recent[self.latest] = *estimate;
    }

    /// The sources as they were `steps` before the latest estimate, with that earlier step, or 0 before the start.
    ///
    /// Sources that were about to start are included, so that a panner is in place for them. Those that
    /// have ended since are kept as far as `max_sources` allows.
    pub fn look_back(&self, steps: u64, max_sources: usize) -> Estimate {
        let latest = self.recent[self.latest];
        let mut known = latest;
        let at_age = |age: u64| &self.recent[(self.latest + KEPT - age as usize) % KEPT];
        let wound_back = |source: &Source, steps: u64| {
            let earlier = source.direction.vector() - source.velocity * (steps as f32 / ESTIMATES_PER_SECOND as f32);
            Source { direction: Direction::new(earlier).unwrap_or(source.direction), ..*source }
        };
        if steps > 0 {
            known = Estimate::new(
                latest.step,
                latest.position,
                latest.sources().iter().map(|source| wound_back(source, steps)),
            );
        }
        // Sources that have ended since take their last known place.
        for age in 1..=steps {
            let is_new = |source: &&Source| known.sources().iter().all(|other| other.track != source.track);
            let sounded_then =
                |source: &&Source| at_age(steps).sources().iter().any(|other| other.track == source.track);
            let ended = at_age(age).sources().iter().filter(is_new).filter(sounded_then);
            let sources = known.sources().iter().copied().chain(ended.map(|source| wound_back(source, steps - age)));
            known = Estimate::new(latest.step, latest.position, sources.take(max_sources));
        }
        (known.step, known.spots) = (latest.step.saturating_sub(steps), latest.spots);
        known.is_doubtful = latest.is_doubtful;
        known
    }
}

#[cfg(test)]
mod tests {
    use glam::Vec3;

    use super::*;

    #[test]
    fn looking_back_keeps_ended_sources_and_winds_motion_back() {
        let mut lookahead = Lookahead::default();
        let ended = Source { track: 0, direction: Direction::UP, ..Source::default() };
        let moving = Source { track: 1, velocity: Vec3::Y * 30f32.to_radians(), ..Source::default() };
        for step in 1..=50 {
            lookahead.push(&Estimate::new(step, step * 480, [if step < 45 { ended } else { moving }]));
        }
        assert_eq!(lookahead.look_back(0, 2).sources(), [moving]);
        assert_eq!(lookahead.look_back(10, 1).sources().len(), 1);
        let then = lookahead.look_back(10, 2);
        assert!((then.sources()[0].direction.azimuth_deg() + 3.0).abs() < 0.01);
        assert_eq!(then.sources()[1..], [ended]);
    }
}
