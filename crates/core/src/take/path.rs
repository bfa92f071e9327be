//! Where a source is at every moment, as great circles between few keys.

use std::{ops::Range, sync::Arc};

use glam::Quat;

use crate::{Direction, ESTIMATES_PER_SECOND, Placement};

/// Thinning strays no further than this, in radians (0.1°) and in milliseconds.
const TOLERANCE: (f32, f32) = (0.0017, 0.05);
/// It looks no further ahead than this many keys, so that its time stays linear.
const LONGEST_LINE: usize = 32;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Key {
    pub step: u64,
    /// Only a spot has a delay and a polarity.
    pub placement: Placement,
}

/// It stays at its first key before that, and at its last key after.
#[derive(Debug, Clone, PartialEq)]
pub struct Path {
    /// At least one, in order.
    keys: Arc<Vec<Key>>,
}

fn between(from: &Key, to: &Key, step: u64) -> Placement {
    let is_still = from.placement.direction == to.placement.direction;
    let ([from_place, to_place], part) =
        ([from.placement, to.placement], (step - from.step) as f32 / (to.step - from.step) as f32);
    Placement {
        direction: if is_still { from_place.direction } else { from_place.direction.towards(to_place.direction, part) },
        delay_ms: from_place.delay_ms + (to_place.delay_ms - from_place.delay_ms) * part,
        ..from_place
    }
}

impl Path {
    pub fn fixed(placement: Placement) -> Self {
        Self { keys: vec![Key { step: 0, placement }].into() }
    }

    /// `None` unless there are keys, and they rise in time.
    pub fn new(keys: Vec<Key>) -> Option<Self> {
        (!keys.is_empty() && keys.is_sorted_by(|a, b| a.step < b.step)).then(|| Self { keys: keys.into() })
    }

    /// Each path in its steps, which come in order, and great circles across the gaps. `None` if there are none.
    pub(super) fn joined<'a>(pieces: impl Iterator<Item = (Range<u64>, &'a Self)>) -> Option<Self> {
        let mut keys: Vec<Key> = Vec::new();
        for (steps, path) in pieces.filter(|(steps, _)| !steps.is_empty()) {
            let ends = [steps.start, steps.end - 1].map(|step| Key { step, placement: path.at(step) });
            for &key in ends[..1].iter().chain(&path.keys[path.indices(steps)]).chain(&ends[1..]) {
                match &mut keys[..] {
                    [.., last] if last.step >= key.step => {}
                    [.., before, last] if before.placement == key.placement && last.placement == key.placement => {
                        *last = key
                    }
                    _ => keys.push(key),
                }
            }
        }
        Self::new(keys)
    }

    fn indices(&self, steps: Range<u64>) -> Range<usize> {
        let [start, end] = [steps.start, steps.end].map(|step| self.keys.partition_point(|key| key.step < step));
        start..end
    }

    pub(super) fn change(&mut self, change: impl FnMut(&mut Key)) {
        Arc::make_mut(&mut self.keys).iter_mut().for_each(change);
    }

    /// Makes it pass through `direction` at the middle step. Between the other two it becomes `plain`, turned by what
    /// leads from its own place at one step to that at the next.
    pub(super) fn bend(&mut self, plain: &Self, [from, step, to]: [u64; 3], direction: Direction) {
        let turn = |step: u64, direction: Direction| {
            Quat::from_rotation_arc(plain.direction_at(step).vector(), direction.vector())
        };
        let ([first, last], middle) = ([from, to].map(|end| turn(end, self.direction_at(end))), turn(step, direction));
        let mut steps =
            Vec::from_iter(plain.keys[plain.indices(from..to)].iter().map(|key| key.step).chain([from, step, to]));
        steps.sort_unstable();
        steps.dedup();
        let bent = Vec::from_iter(steps.into_iter().map(|own| {
            let (end, reach) = if own < step { (first, step - from) } else { (last, to - step) };
            let away = own.abs_diff(step) as f32 / reach.max(1) as f32;
            Key {
                step: own,
                placement: if away < 1.0 { plain.at(own).rotated(middle.slerp(end, away)) } else { self.at(own) },
            }
        }));
        let indices = self.indices(from..to + 1);
        Arc::make_mut(&mut self.keys).splice(indices, bent);
    }

    /// Where it is, if it never moves.
    pub fn still(&self) -> Option<Placement> {
        let first = self.keys[0].placement;
        self.keys.iter().all(|key| key.placement.direction == first.direction).then_some(first)
    }

    /// Whether one is a clone of the other. It takes no time.
    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.keys, &other.keys)
    }

    /// Leaves out the keys that a line passes anyway. They must rise in time. `None` if there are none.
    pub fn through(keys: impl IntoIterator<Item = Key>) -> Option<Self> {
        let mut keys = keys.into_iter();
        let (mut kept, mut passed) = (vec![keys.next()?], Vec::<Key>::new());
        for key in keys {
            let from = kept[kept.len() - 1];
            let is_on_line = |passed: &Key| {
                let [start, end] = [from, key].map(|key| key.placement);
                let part = (passed.step - from.step) as f32 / (key.step - from.step) as f32;
                // A chord is as good as the arc over the short distances that can pass.
                let direction = start.direction.vector().lerp(end.direction.vector(), part).normalize_or_zero();
                direction.distance(passed.placement.direction.vector()) < TOLERANCE.0
                    && start.direction.vector().distance(end.direction.vector()) < 0.3
                    && (start.delay_ms + (end.delay_ms - start.delay_ms) * part - passed.placement.delay_ms).abs()
                        < TOLERANCE.1
            };
            let is_flat = |key: &Key| key.placement == from.placement;
            if passed.last().is_some_and(is_flat) && is_flat(&key) {
                passed.clear();
            } else if passed.last().is_some_and(is_flat)
                || passed.len() == LONGEST_LINE
                || !passed.iter().all(is_on_line)
            {
                kept.extend(passed.pop());
                passed.clear();
            }
            passed.push(key);
        }
        kept.extend(passed.pop());
        kept.shrink_to_fit();
        Some(Self { keys: kept.into() })
    }

    pub fn keys(&self) -> &[Key] {
        &self.keys
    }

    pub fn at(&self, step: u64) -> Placement {
        let next = self.keys.partition_point(|key| key.step <= step);
        match (next.checked_sub(1).map(|index| &self.keys[index]), self.keys.get(next)) {
            (Some(from), Some(to)) => between(from, to, step),
            (from, to) => from.or(to).expect("a path has a key").placement,
        }
    }

    pub fn direction_at(&self, step: u64) -> Direction {
        self.at(step).direction
    }

    /// This long after step 0, also between steps.
    pub fn direction_after(&self, time_s: f64) -> Direction {
        let steps = (time_s * f64::from(ESTIMATES_PER_SECOND)).max(0.0);
        let [from, to] = [0, 1].map(|later| self.direction_at(steps as u64 + later));
        if from == to { from } else { from.towards(to, steps.fract() as f32) }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn a_thinned_path_stays_near_every_key_and_is_exactly_flat_where_they_are() {
        for seed in 0..20 {
            let (mut rng, mut angles, mut speeds) = (StdRng::seed_from_u64(seed), [170.0f32, 60.0], [0.0; 2]);
            let keys = Vec::from_iter((0..3_000).map(|index| {
                if rng.random_bool(0.02) {
                    speeds = if rng.random() {
                        [0.0; 2]
                    } else {
                        [rng.random_range(-3.0..3.0), rng.random_range(-1.0..1.0)]
                    };
                }
                angles = [0, 1].map(|axis| angles[axis] + speeds[axis]);
                let direction = Direction::from_degrees(angles[0], angles[1]);
                Key { step: 3 * index, placement: Placement { direction, delay_ms: angles[1] / 10.0, inverted: false } }
            }));
            let path = Path::through(keys.iter().copied()).unwrap();
            assert!(path.keys().len() < keys.len() / 4, "{}", path.keys().len());
            for around in keys.windows(3) {
                let (found, truth) = (path.at(around[1].step), around[1].placement);
                assert!(
                    found.direction.angle_deg(truth.direction) < 0.15 && (found.delay_ms - truth.delay_ms).abs() < 0.06
                );
                let is_flat = around.iter().all(|key| key.placement == truth);
                assert!(!is_flat || found.direction.angle_deg(path.direction_at(around[1].step + 1)) < 0.05);
            }
        }
    }
}
