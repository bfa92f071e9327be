//! Chooses the source that each slot follows.

use super::SLOTS;
use crate::{Direction, Estimate, MAX_SOURCES, Source};

/// A rival takes over once it has been louder by more than the margin for this many decibel-steps:
/// 10 dB for 0.4 s, or 5 dB for 1.4 s.
const MARGIN_DB: f32 = 3.0;
const TAKEOVER_DB_STEPS: f32 = 280.0;
/// Loudness falls this much in a step, slowly enough to bridge the gaps between syllables.
const RELEASE_DB: f32 = 0.2;
/// A source this many steps old or less takes over at once if the sound has clearly moved to it.
const NEWCOMER_STEPS: u32 = 30;
/// A source that was away for longer than this is a newcomer again.
const MEMORY_STEPS: u32 = 50;
/// A slot waits this long for its paused source before it takes another.
const WAIT_STEPS: u32 = 150;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Follow {
    Off,
    /// The source that stands out most.
    Dominant,
    /// A source that no other slot follows, until it ends.
    NextFree,
    /// The source that stands out most within this region.
    Region {
        centre: Direction,
        radius_deg: f32,
    },
}

#[derive(Debug, Clone, Copy)]
struct Known {
    track: u32,
    loudness_db: f32,
    age_steps: u32,
    absent_steps: u32,
}

#[derive(Debug, Clone, Copy, Default)]
struct Slot {
    track: Option<u32>,
    absent_steps: u32,
    challenge: f32,
}

#[derive(Debug, Clone, Default)]
pub struct Slots {
    slots: [Slot; SLOTS],
    known: [Option<Known>; 2 * MAX_SOURCES],
}

impl Slots {
    /// Takes each estimate in turn.
    pub fn assign(&mut self, estimate: &Estimate, follow: &[Follow; SLOTS]) -> [Option<Source>; SLOTS] {
        self.remember(estimate.sources());
        let mut chosen = [None; SLOTS];
        for (index, (slot, follow)) in self.slots.iter_mut().zip(follow).enumerate() {
            let is_inside = |source: &&Source| match *follow {
                Follow::Region { centre, radius_deg } => centre.angle_deg(source.direction) <= radius_deg,
                other => other == Follow::Dominant,
            };
            let known = |source: &Source| {
                Some((*source, self.known.into_iter().flatten().find(|known| known.track == source.track)?))
            };
            if *follow != Follow::NextFree {
                chosen[index] = slot.follow_dominant(estimate.sources().iter().filter(is_inside).filter_map(known));
            }
        }
        for index in (0..SLOTS).filter(|&index| follow[index] == Follow::NextFree) {
            let is_free = |source: &&Source| {
                (0..SLOTS).all(|other| other == index || self.slots[other].track != Some(source.track))
            };
            let mut free = estimate.sources().iter().filter(is_free);
            let Slot { track, absent_steps, .. } = self.slots[index];
            let own = free.clone().find(|source| Some(source.track) == track);
            let was_taken = estimate.sources().iter().any(|source| Some(source.track) == track);
            let may_move = track.is_none() || was_taken || absent_steps > WAIT_STEPS;
            chosen[index] = own.or_else(|| free.next().filter(|_| may_move)).copied();
            self.slots[index] = match chosen[index] {
                Some(source) => Slot { track: Some(source.track), ..Slot::default() },
                None => Slot {
                    track: track.filter(|_| !was_taken),
                    absent_steps: absent_steps.saturating_add(1),
                    challenge: 0.0,
                },
            };
        }
        chosen
    }

    fn remember(&mut self, sources: &[Source]) {
        for known in &mut self.known {
            *known = known.filter(|known| known.absent_steps < MEMORY_STEPS).map(|known| Known {
                loudness_db: known.loudness_db - RELEASE_DB,
                age_steps: known.age_steps.saturating_add(1),
                absent_steps: known.absent_steps + 1,
                ..known
            });
        }
        for source in sources {
            // Its own entry, or else an empty one, or else the one away longest.
            let fitness = |known: &&mut Option<Known>| {
                known.map_or((false, u32::MAX), |known| (known.track == source.track, known.absent_steps))
            };
            let place = self.known.iter_mut().max_by_key(fitness).expect("not empty");
            // A doubtful source must be much louder to count as much.
            let loudness_db = source.level_db + 20.0 * source.confidence.max(1e-3).log10();
            let fresh = Known { track: source.track, loudness_db, age_steps: 0, absent_steps: 0 };
            *place = Some(place.filter(|known| known.track == source.track).map_or(fresh, |known| Known {
                loudness_db: known.loudness_db.max(loudness_db),
                age_steps: known.age_steps,
                ..fresh
            }));
        }
    }
}

impl Slot {
    fn follow_dominant(&mut self, sources: impl Iterator<Item = (Source, Known)> + Clone) -> Option<Source> {
        let holder = sources.clone().find(|(source, _)| Some(source.track) == self.track);
        let rivals = sources.filter(|(source, _)| Some(source.track) != self.track);
        let loudest = rivals.clone().max_by(|a, b| a.1.loudness_db.total_cmp(&b.1.loudness_db));
        let winner = match (holder, loudest) {
            (Some(holder), Some(loudest)) => {
                self.challenge = (self.challenge + loudest.1.loudness_db - holder.1.loudness_db - MARGIN_DB).max(0.0);
                let has_the_sound = |(source, known): &(Source, Known)| {
                    let is_new = known.age_steps <= NEWCOMER_STEPS && known.age_steps < holder.1.age_steps;
                    let is_clear = source.confidence > 0.7 && source.share > 0.3 && source.share > 3.0 * holder.0.share;
                    is_new && is_clear && known.loudness_db > holder.1.loudness_db - 20.0
                };
                { rivals }
                    .find(has_the_sound)
                    .or((self.challenge > TAKEOVER_DB_STEPS).then_some(loudest))
                    .or(Some(holder))
            }
            (holder, loudest) => {
                self.challenge = 0.0;
                holder.or(loudest)
            }
        };
        let track = winner.map(|(source, _)| source.track);
        if std::mem::replace(&mut self.track, track) != track {
            self.challenge = 0.0;
        }
        winner.map(|(source, _)| source)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source(track: u32, level_db: f32, share: f32) -> Source {
        let direction = Direction::from_degrees(90.0 * track as f32, 0.0);
        Source { track, direction, confidence: 0.95, level_db, share, ..Source::default() }
    }

    fn run(slots: &mut Slots, follow: [Follow; SLOTS], steps: usize, sources: &[Source]) -> [Option<u32>; SLOTS] {
        let estimate = Estimate::new(0, 0, sources.iter().copied());
        (0..steps)
            .map(|_| slots.assign(&estimate, &follow))
            .last()
            .unwrap()
            .map(|source| source.map(|source| source.track))
    }

    const DOMINANT: [Follow; SLOTS] = [Follow::Dominant, Follow::Off, Follow::Off, Follow::Off];

    #[test]
    fn the_dominant_slot_ignores_syllables_but_yields_to_a_lasting_lead() {
        let mut slots = Slots::default();
        run(&mut slots, DOMINANT, 50, &[source(0, -20.0, 0.6), source(1, -22.0, 0.4)]);
        for _ in 0..20 {
            assert_eq!(run(&mut slots, DOMINANT, 20, &[source(0, -40.0, 0.0), source(1, -20.0, 1.0)])[0], Some(0));
            assert_eq!(run(&mut slots, DOMINANT, 20, &[source(0, -20.0, 1.0), source(1, -40.0, 0.0)])[0], Some(0));
        }
        assert_eq!(run(&mut slots, DOMINANT, 100, &[source(0, -35.0, 0.1), source(1, -20.0, 0.9)])[0], Some(1));
    }

    #[test]
    fn the_dominant_slot_follows_a_jump_at_once() {
        let mut slots = Slots::default();
        run(&mut slots, DOMINANT, 100, &[source(0, -20.0, 1.0)]);
        assert_eq!(run(&mut slots, DOMINANT, 1, &[source(0, -21.0, 0.1), source(1, -28.0, 0.9)])[0], Some(1));
    }

    #[test]
    fn free_slots_keep_their_sources_through_pauses() {
        let (mut slots, follow) = (Slots::default(), [Follow::NextFree; SLOTS]);
        let [a, b, c] = [0, 1, 2].map(|track| source(track, -20.0, 0.5));
        assert_eq!(run(&mut slots, follow, 5, &[a, b]), [Some(0), Some(1), None, None]);
        assert_eq!(run(&mut slots, follow, 50, &[c, b]), [None, Some(1), Some(2), None]);
        assert_eq!(run(&mut slots, follow, 1, &[c, b, a]), [Some(0), Some(1), Some(2), None]);
    }

    #[test]
    fn a_region_hears_only_what_is_inside_and_leaves_the_rest_free() {
        let region = Follow::Region { centre: Direction::LEFT, radius_deg: 30.0 };
        let (mut slots, follow) = (Slots::default(), [Follow::NextFree, region, Follow::Off, Follow::Off]);
        assert_eq!(
            run(&mut slots, follow, 5, &[source(1, -50.0, 0.1), source(0, -10.0, 0.9)]),
            [Some(0), Some(1), None, None]
        );
        assert_eq!(run(&mut slots, follow, 5, &[source(0, -10.0, 0.9)]), [Some(0), None, None, None]);
    }
}
