//! Decides which candidates are reported, and under which track numbers.

use glam::Vec3;

use super::{CANDIDATES, PerCandidate};
use crate::{MAX_SOURCES, Settings};

/// A reported source stays until its confidence falls to this share of what it takes to appear.
const HOLD_SHARE: f32 = 0.6;
/// A new source takes the number of one that was lost this few steps ago, within the cosine of 35°.
const RESUME_STEPS: u32 = 100;
const RESUME_DISTANCE: f32 = 0.82;
/// For this many steps, a paused source does not give its place to a newcomer.
const PROTECTED_STEPS: u32 = 500;
/// Two sources may share a direction for this many steps before they count as one.
const CROSSING_STEPS: u32 = 80;
/// Steps of being reported after which a source is no passing mistake.
const ESTABLISHED_STEPS: u32 = 30;

#[derive(Debug, Clone, Copy)]
struct Entry {
    track: u32,
    /// Where it was last reported, and how many steps ago.
    direction: Vec3,
    absent_steps: u32,
    reported_steps: u32,
    crowded_steps: u32,
}

#[derive(Default)]
pub struct Roster {
    entries: [Option<Entry>; CANDIDATES],
    next_track: u32,
}

impl Roster {
    /// From each candidate's direction and confidence, gives the slots and track numbers to report, best first.
    pub fn call(
        &mut self,
        seen: &[Option<(Vec3, f32)>; CANDIDATES],
        settings: &Settings,
    ) -> impl Iterator<Item = (usize, u32)> + use<> {
        let needed = confidence_needed(settings.sensitivity);
        let mut merit = PerCandidate::from_fn(|slot| {
            let is_present = self.entries[slot].is_some_and(|entry| entry.absent_steps == 0);
            seen[slot].map_or(0.0, |(_, confidence)| if is_present { confidence / HOLD_SHARE } else { confidence })
        });
        let mut chosen = [None; MAX_SOURCES];
        for place in chosen.iter_mut().take(settings.sources) {
            let best = merit.largest();
            let Some(slot) = merit.iter().position(|&merit| merit == best && best >= needed) else { break };
            merit[slot] = 0.0;
            *place = seen[slot].map(|(direction, confidence)| (slot, direction, confidence));
        }
        chosen.sort_unstable_by(|a, b| b.map_or(0.0, |b| b.2).total_cmp(&a.map_or(0.0, |a| a.2)));

        for (slot, entry) in self.entries.iter_mut().enumerate() {
            if let Some(entry) = entry {
                let is_chosen = chosen.iter().flatten().any(|choice| choice.0 == slot);
                entry.absent_steps = if is_chosen { 0 } else { entry.absent_steps.saturating_add(1) };
            }
        }
        chosen
            .map(|choice| choice.map(|(slot, direction, _)| (slot, self.report(slot, direction))))
            .into_iter()
            .flatten()
    }

    fn report(&mut self, slot: usize, direction: Vec3) -> u32 {
        let entry = self.entries[slot].or_else(|| self.resume(direction)).unwrap_or_else(|| {
            self.next_track += 1;
            Entry { track: self.next_track - 1, direction, absent_steps: 0, reported_steps: 0, crowded_steps: 0 }
        });
        let reported_steps = entry.reported_steps.saturating_add(1);
        self.entries[slot] = Some(Entry { direction, absent_steps: 0, reported_steps, ..entry });
        entry.track
    }

    /// Takes the entry of a source that may have moved to `direction` during a pause.
    fn resume(&mut self, direction: Vec3) -> Option<Entry> {
        let alignment = |entry: &Option<Entry>| {
            entry
                .filter(|entry| (1..RESUME_STEPS).contains(&entry.absent_steps))
                .map_or(0.0, |entry| entry.direction.dot(direction))
        };
        let nearest = self.entries.iter_mut().max_by(|a, b| alignment(a).total_cmp(&alignment(b)))?;
        if alignment(nearest) > RESUME_DISTANCE { nearest.take() } else { None }
    }

    /// Extra worth for the candidates that were reported lately.
    #[inline(always)]
    pub fn protection(&self) -> PerCandidate {
        PerCandidate::from_fn(|slot| {
            f32::from(self.entries[slot].is_some_and(|entry| entry.absent_steps < PROTECTED_STEPS))
        })
    }

    /// Whether two candidates in one place are sources passing each other. Each call counts a step against them.
    pub fn are_crossing(&mut self, slot: usize, other: usize) -> bool {
        let is_established =
            |entry: &Entry| entry.reported_steps >= ESTABLISHED_STEPS && entry.absent_steps < CROSSING_STEPS;
        match (self.entries[other].filter(is_established), &mut self.entries[slot]) {
            (Some(_), Some(entry)) if is_established(entry) => {
                entry.crowded_steps += 1;
                entry.crowded_steps < CROSSING_STEPS
            }
            _ => false,
        }
    }

    pub fn stands_alone(&mut self, slot: usize) {
        if let Some(entry) = &mut self.entries[slot] {
            entry.crowded_steps = 0;
        }
    }

    /// Merged candidates keep the number that users have seen for longer, unless that one was lost long ago.
    pub fn absorb(&mut self, into: usize, from: usize) {
        let standing = |entry: &Entry| (entry.absent_steps < RESUME_STEPS, entry.reported_steps);
        self.entries[into] = [self.entries[from], self.entries[into]].into_iter().flatten().max_by_key(standing);
    }

    pub fn remove(&mut self, slot: usize) {
        self.entries[slot] = None;
    }
}

/// The confidence at which a source appears: about 0.9, 0.4 and 0.05 at the ends and the middle of the setting.
fn confidence_needed(sensitivity: f32) -> f32 {
    1.0 / (1.0 + (5.2 * sensitivity - 2.2).exp())
}
