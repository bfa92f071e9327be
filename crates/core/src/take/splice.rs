//! Puts a new analysis into an older take. A source that is found again keeps its number, and so its edits.

use std::sync::Arc;

use super::{BLOCK_S, BLOCK_STEPS, Edit, EditedTake, Key, Kind, MAX_STEPS, Path, Sound, Spans, Take, TakeSource};
use crate::{Placement, dsp::stft::STEPS_PER_STRIDE};

/// A source is an older one if their paths lie within this many degrees.
const SAME_DEG: f32 = 15.0;
/// These many are added where the two are not of a kind, where they meet only at one end, and where the older one
/// was not heard then.
const PENALTIES_DEG: (f32, f32, f32) = (5.0, 4.0, 2.0);
/// Pieces that stay within these degrees and milliseconds are one seat.
const SEAT: (f32, f32) = (4.0, 0.2);
/// Paths are compared at this many sounds at most.
const SAMPLES: usize = 16;
/// Two takes' blocks may lie this far apart, in seconds.
const GRID_SLACK_S: f64 = 0.002;

impl EditedTake {
    /// `new` replaces whatever lies where it was heard. New sources get `least_number` or more. `None` if their blocks do not line up, or if together they
    /// would be longer than [`MAX_STEPS`].
    pub fn spliced(&self, mut new: Take, least_number: u32) -> Option<Self> {
        let (mut whole, blocks) = (self.clone(), ((new.start_s - self.analysis.start_s) / BLOCK_S).round());
        let is_in_line = (new.start_s - self.analysis.start_s - blocks * BLOCK_S).abs() < GRID_SLACK_S;
        let [own_delay, new_delay] = [-blocks, blocks].map(|blocks| (blocks as u64).saturating_mul(BLOCK_STEPS));
        if !is_in_line
            || own_delay.saturating_add(self.analysis.steps).max(new_delay.saturating_add(new.steps)) > MAX_STEPS
        {
            return None;
        }
        if !new.is_turning {
            whole.turn_to(&new.orientation);
        }
        let (mut next_number, edited) =
            (whole.next_number().max(least_number), Vec::from_iter(self.edits.iter().flat_map(Edit::numbers)));
        let mut old = Arc::unwrap_or_clone(whole.analysis);
        old.delay(own_delay);
        new.delay(new_delay);
        for edit in &mut whole.edits {
            if let Edit::Split { step, .. } | Edit::Key { step, .. } = edit {
                *step = step.saturating_add(own_delay);
            }
        }

        // Directions from another format are wrong.
        let unheard = new.covered.complement();
        let kept = Spans::from_iter(
            old.covered.iter().filter(|_| old.format == new.format).flat_map(|span| unheard.within(span)),
        );
        let (mut sources, mut partners) = (Vec::new(), vec![None; old.sources.len()]);
        for (source, partner) in new.sources.iter().zip(pair(&old, &new)) {
            match partner {
                Some(index) => partners[index] = Some(source),
                None => {
                    sources.push(TakeSource { number: next_number, ..source.clone() });
                    next_number = next_number.saturating_add(1);
                }
            }
        }
        for (own, partner) in old.sources.iter().zip(partners) {
            // A person who has not been heard again yet may still come.
            let was_heard_again =
                !own.sounds.is_empty() && own.sounds.iter().all(|sound| new.covered.contains(sound.steps().start));
            let is_awaited = edited.contains(&own.number) || (own.kind == Kind::Speech && !was_heard_again);
            sources.extend(
                Some(own.continued(&kept, partner, &new.covered))
                    .filter(|source| is_awaited || !source.sounds.is_empty()),
            );
        }
        sources.sort_by_key(|source| source.number);
        let spot = |index: usize| match [&old, &new].map(|take| take.spots.get(index).and_then(Option::as_ref)) {
            [Some(own), partner] => Some(own.continued(&kept, partner, &new.covered)),
            [None, partner] => partner.cloned(),
        };
        let print = |block: usize| {
            let take = if new.covered.contains(block as u64 * BLOCK_STEPS) { &new } else { &old };
            take.fingerprint.get(block).copied().unwrap_or_default()
        };
        let covered = Spans::from_iter(kept.iter().chain(new.covered.iter()));
        let steps = covered.iter().next_back().map_or(0, |span| span.end);
        let analysis = Take {
            steps,
            doubtful: old.doubtful.iter().flat_map(|span| kept.within(span)).chain(new.doubtful.iter()).collect(),
            spots: (0..old.spots.len().max(new.spots.len())).map(spot).collect(),
            fingerprint: (0..steps.div_ceil(BLOCK_STEPS) as usize).map(print).collect(),
            is_turning: new.is_turning || (old.is_turning && !kept.is_empty()),
            start_s: old.start_s,
            covered,
            sources,
            ..new
        };
        Some(Self { analysis: analysis.into(), edits: whole.edits })
    }
}

impl Take {
    /// Counts from this many steps earlier, which are whole blocks.
    fn delay(&mut self, steps: u64) {
        for source in self.all_mut() {
            source.path.change(|key| key.step += steps);
            source.sounds.iter_mut().for_each(|sound| sound.first_stride += (steps / STEPS_PER_STRIDE) as usize);
        }
        let blocks = (steps / BLOCK_STEPS) as usize;
        self.fingerprint = std::iter::repeat_n([0; 4], blocks).chain(self.fingerprint.iter().copied()).collect();
        (self.covered, self.doubtful) = (self.covered.delayed(steps), self.doubtful.delayed(steps));
        (self.start_s, self.steps) = (self.start_s - blocks as f64 * BLOCK_S, self.steps + steps);
    }
}

/// For each new source, the index of the old one that it is. Those that matter most choose first.
fn pair(old: &Take, new: &Take) -> Vec<Option<usize>> {
    let (mut partners, mut left) = (vec![None; new.sources.len()], old.ranked(1.0));
    for rank in new.ranked(1.0) {
        // A cup on the table must not take the place of the person behind it.
        let costs = left.iter().map(|other| {
            let imbalance = ((rank.importance + 1.0) / (other.importance + 1.0)).ln().max(0.0);
            new.sources[rank.index].distance_deg(&old.sources[other.index]) + imbalance
        });
        let best = costs.enumerate().filter(|(_, cost)| *cost < SAME_DEG).min_by(|a, b| a.1.total_cmp(&b.1));
        partners[rank.index] = best.map(|(place, _)| left.remove(place).index);
    }
    partners
}

impl TakeSource {
    fn distance_deg(&self, old: &Self) -> f32 {
        let Some((first, last)) = self.sounds.first().zip(self.sounds.last()) else { return f32::MAX };
        let angle = |step: u64| self.path.direction_at(step).angle_deg(old.path.direction_at(step));
        let middles = self
            .sounds
            .iter()
            .step_by(self.sounds.len().div_ceil(SAMPLES))
            .map(|sound| sound.steps().start.midpoint(sound.steps().end));
        let cost = |step: u64| angle(step) + PENALTIES_DEG.2 * f32::from(old.sounds_in(step..step + 1).is_empty());
        let along = middles.clone().map(cost).sum::<f32>() / middles.count() as f32;
        // A walker goes on from where the old path ends, or comes to where it starts.
        let is_after = old.sounds.first().is_some_and(|sound| sound.steps().end <= first.steps().start + BLOCK_STEPS);
        let is_before = old.sounds.last().is_some_and(|sound| sound.steps().start + BLOCK_STEPS >= last.steps().end);
        let ends =
            [is_after.then_some(first.steps().start), is_before.then_some(last.steps().end)].into_iter().flatten();
        ends.map(|step| angle(step) + PENALTIES_DEG.1).fold(along, f32::min)
            + PENALTIES_DEG.0 * f32::from(self.kind != old.kind)
    }

    /// Itself in the `kept` steps, and `new` in those that were `heard` again.
    fn continued(&self, kept: &Spans, new: Option<&Self>, heard: &Spans) -> Self {
        let parts = self.sounds.iter().flat_map(|sound| {
            kept.within(sound.steps().start - 1..sound.steps().end).flat_map(|steps| sound.part(steps))
        });
        let own = Self { sounds: parts.collect(), ..self.clone() };
        let Some(new) = new else { return own };
        let [own_weight, weight] =
            [&own, new].map(|source| source.sounds.iter().map(|sound| sound.weights()[0]).sum::<f32>());
        let mut pieces = Vec::new();
        for (source, spans) in [(&own, kept), (new, heard)] {
            // From the first sound of each span to its last, so that any change of place falls in a pause.
            pieces.extend(spans.iter().filter_map(|span| {
                let sounds = source.sounds_in(span.start + 1..span.end);
                Some((
                    sounds.first()?.steps().start.max(span.start)..sounds.last()?.steps().end.min(span.end),
                    &source.path,
                ))
            }));
        }
        pieces.sort_by_key(|(steps, _)| steps.start);
        let flattened = |path: Path| {
            let usual = |source: &Self| {
                source.path.at(source.sounds.get(source.sounds.len() / 2).map_or(0, |sound| sound.steps().start))
            };
            let seat = Placement {
                direction: usual(&own).direction.towards(usual(new).direction, weight / (own_weight + weight + 1e-6)),
                ..usual(new)
            };
            let is_seated = |key: &Key| {
                key.placement.direction.angle_deg(seat.direction) < SEAT.0
                    && (key.placement.delay_ms - seat.delay_ms).abs() < SEAT.1
            };
            if path.keys().iter().all(is_seated) { Path::fixed(seat) } else { path }
        };
        let path = Path::joined(pieces.into_iter()).filter(|_| !own.sounds.is_empty());
        Self {
            path: path.map_or_else(|| new.path.clone(), flattened),
            kind: if own_weight > weight { own.kind } else { new.kind },
            sounds: Sound::united(own.sounds.into_iter().chain(new.sounds.iter().cloned())),
            ..own
        }
    }
}
