//! The slots' values from a take. Apart from smoothing, they depend on the step alone, and not on what was played before.

use glam::Quat;

use super::{Identity, Playback, playback::Entry};
use crate::{
    Direction, Estimate, Orientation, Placements, Source,
    control::{Controls, Follow, Mapper, Mapping, SLOTS},
};

/// A slot moves to its next sound this many steps early, or halfway through a shorter gap.
const LEAD_STEPS: u64 = 50;
/// It passes over a background if anything else sounds within this many steps.
const PATIENCE_STEPS: u64 = 6_000;
/// It looks this many segments each way, which bounds its time.
const REACH: usize = 512;

type Kept = [Option<Identity>; SLOTS];

/// It never allocates. Start a new one after a seek, and for another take.
#[derive(Debug, Clone, Default)]
pub struct Player {
    mapper: Mapper,
    kept: Option<([Follow; SLOTS], Quat, Kept)>,
    is_placed: [bool; SLOTS],
}

impl Player {
    /// Gives the slots and the spots' places for a microphone that stands in `orientation`. The spots that are `placed`
    /// are there, whatever the take has.
    pub fn next(
        &mut self,
        take: &Playback,
        step: u64,
        mapping: &Mapping,
        (orientation, placed): (&Orientation, &Placements),
    ) -> (Controls, Placements) {
        let turn = take.turn_to(orientation);
        self.kept = self.kept.filter(|(follow, own_turn, _)| *follow == mapping.follow && *own_turn == turn);
        let (_, _, kept) = self.kept.get_or_insert_with(|| (mapping.follow, turn, take.kept(&mapping.follow, turn)));
        let given = std::array::from_fn(|slot| {
            if let Some(placement) = placed.get(slot).copied().flatten() {
                return Some(Source {
                    track: slot as u32,
                    direction: placement.direction,
                    confidence: 1.0,
                    ..Source::default()
                });
            }
            let source = match (kept[slot], mapping.follow[slot]) {
                (Some(identity), _) => take.get(identity)?.at(step),
                (None, Follow::Off | Follow::NextFree) => return None,
                (None, follow) => {
                    let (source, is_held) = take.foremost(step, |direction| follow.covers(direction.rotated(turn)))?;
                    Some(source).filter(|_| !(is_held && self.is_placed[slot]))?
                }
            };
            Some(Source { direction: source.direction.rotated(turn), ..source })
        });
        let mut estimate = Estimate::new(step, 0, []);
        estimate.is_doubtful = take.doubtful.contains(step);
        let controls = self.mapper.next_with(&estimate, mapping, &given);
        self.is_placed = controls.map(|control| control.is_some());
        let found = take.placements(step);
        (controls, std::array::from_fn(|spot| placed[spot].or(found[spot].map(|found| found.rotated(turn)))))
    }
}

impl Playback {
    /// What each slot keeps throughout: its spot, the source that it was given, or for a free slot one of those that
    /// matter most. A slot that goes by loudness leaves them the sources after its own foremost one.
    pub fn kept(&self, follow: &[Follow; SLOTS], turn: Quat) -> Kept {
        let mut kept: Kept = std::array::from_fn(|slot| match slot < self.spots.len() {
            true => Some(Identity::Spot(slot)),
            false => self.slots[slot].map(Identity::Source).filter(|&given| self.get(given).is_some()),
        });
        let mut taken = kept;
        let best_left = |taken: &Kept, is_wanted: &dyn Fn(Direction) -> bool| {
            let wanted = self.ranked.iter().filter(|(_, usual)| is_wanted(usual.rotated(turn)));
            wanted
                .map(|(rank, _)| Identity::Source(self.sources[rank.index].number))
                .find(|&own| !taken.contains(&Some(own)))
        };
        let is_free =
            std::array::from_fn::<_, SLOTS, _>(|slot| kept[slot].is_none() && follow[slot] == Follow::NextFree);
        for slot in (0..SLOTS).filter(|&slot| kept[slot].is_none() && !is_free[slot] && follow[slot] != Follow::Off) {
            taken[slot] = best_left(&taken, &|direction| follow[slot].covers(direction));
        }
        let (free, mut numbers) = ((0..SLOTS).filter(|&slot| is_free[slot]), [u32::MAX; SLOTS]);
        for slot in free.clone() {
            taken[slot] = best_left(&taken, &|_| true);
            if let Some(Identity::Source(number)) = taken[slot] {
                numbers[slot] = number;
            }
        }
        numbers.sort_unstable();
        free.zip(numbers)
            .for_each(|(slot, number)| kept[slot] = (number != u32::MAX).then_some(Identity::Source(number)));
        kept
    }

    /// The sound that stands out most among those that are wanted. In a gap it is silent: at the start of the next
    /// one, or else, with `true`, held at the end of the last.
    fn foremost(&self, step: u64, is_wanted: impl Fn(Direction) -> bool) -> Option<(Source, bool)> {
        let (now, last) = (self.segment_at(step), self.changes.len().checked_sub(1)?);
        let choose = |is_background: bool| {
            let first_in = |segment: usize| {
                let is_eligible = |entry: &&Entry| entry.is_background == is_background && is_wanted(entry.middle);
                self.entries_in(segment).find(is_eligible).map(|entry| self.source_of(entry))
            };
            if let Some((source, sound)) = first_in(now) {
                return Some((0, source.in_sound(sound, step), false));
            }
            let before = (now.saturating_sub(REACH)..now)
                .rev()
                .find_map(first_in)
                .map(|(source, sound)| (source, sound.steps().end - 1));
            let after = (now + 1..=last.min(now + REACH))
                .find_map(first_in)
                .map(|(source, sound)| (source, sound.steps().start));
            let distance = before.iter().chain(&after).map(|(_, edge)| edge.abs_diff(step)).min()?;
            let is_due = |&(_, start): &(_, u64)| {
                before.is_none_or(|(_, end)| start - step <= LEAD_STEPS.min((start - end) / 2))
            };
            let (source, edge) = after.filter(is_due).or(before)?;
            Some((distance, source.silent_at(edge), edge < step))
        };
        let foreground = choose(false);
        let is_recent = foreground.is_some_and(|(distance, ..)| distance <= PATIENCE_STEPS);
        let background = (!is_recent).then(|| choose(true)).flatten();
        let chosen = foreground.into_iter().chain(background).min_by_key(|(distance, ..)| *distance);
        chosen.map(|(_, source, is_held)| (source, is_held))
    }
}
