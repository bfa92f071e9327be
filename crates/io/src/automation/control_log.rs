use ormia_core::{
    ESTIMATES_PER_SECOND,
    control::{Controls, Quantity, SLOTS, Scaling},
};

use super::entries::{Entry, Packed};

/// The slots' values over time, kept as their changes.
#[derive(Debug, Clone, Default)]
pub struct ControlLog {
    /// Where step 0 lies on the timeline.
    start_s: f64,
    scaling: Scaling,
    slots: [Packed; SLOTS],
    last_step: Option<u32>,
}

impl ControlLog {
    pub fn new(start_s: f64, scaling: Scaling) -> Self {
        Self { start_s, scaling, ..Self::default() }
    }

    /// Leaves out a step that is not later than the last.
    pub fn push(&mut self, step: u64, controls: &Controls) {
        let step = step as u32;
        if Some(step) <= self.last_step {
            return;
        }
        self.last_step = Some(step);
        for (slot, control) in self.slots.iter_mut().zip(controls) {
            let Some(control) = control else { continue };
            let values = self.scaling.normalize(control).map(|value| (value * f32::from(u16::MAX)).round() as u16);
            let now = Entry { step, values };
            let has_moved = |last: Entry| {
                Quantity::ALL.iter().any(|&q| (now.value(q) - last.value(q)).abs() > tolerance(self.scaling, q) / 4.0)
            };
            if slot.last.is_none_or(has_moved) {
                slot.push(now);
            }
        }
    }

    /// The slots that had a source.
    pub fn slots(&self) -> impl Iterator<Item = usize> {
        (0..SLOTS).filter(|&slot| self.slots[slot].last.is_some())
    }

    pub fn end_s(&self) -> f64 {
        self.time_s(self.last_step.unwrap_or(0))
    }

    pub(crate) fn entries(&self, slot: usize) -> impl Iterator<Item = Entry> {
        self.slots[slot].iter()
    }

    /// Pre-roll lands at the start of the timeline.
    pub(crate) fn time_s(&self, step: u32) -> f64 {
        (self.start_s + f64::from(step) / f64::from(ESTIMATES_PER_SECOND)).max(0.0)
    }

    pub(crate) fn tolerance(&self, quantity: Quantity) -> f32 {
        tolerance(self.scaling, quantity)
    }
}

/// How far thinning may stray. With what a log drops, both angles together stay within 0.5°.
fn tolerance(scaling: Scaling, quantity: Quantity) -> f32 {
    if quantity == Quantity::Confidence { 0.04 } else { 0.26 / scaling.span_deg(quantity) }
}

#[cfg(test)]
pub(crate) mod tests {
    use ormia_core::{Direction, control::Control};
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    pub fn in_first_slot(control: Option<Control>) -> Controls {
        std::array::from_fn(|slot| control.filter(|_| slot == 0))
    }

    /// A log of slot 1, with a direction or a pause in each step from 1 on.
    pub fn log_of(path: impl IntoIterator<Item = Option<Direction>>) -> ControlLog {
        let (mut log, mut held) = (ControlLog::new(0.0, Scaling::Sparta), None);
        for (step, direction) in (1..).zip(path) {
            held = direction.or(held);
            let control = held.map(|held| Control {
                direction: held,
                confidence: f32::from(direction.is_some()),
                track: direction.map(|_| 0),
            });
            log.push(step, &in_first_slot(control));
        }
        log
    }

    #[test]
    fn entries_rise_in_time_whatever_the_order_of_the_steps() {
        for seed in 0..20 {
            let (mut rng, mut log) = (StdRng::seed_from_u64(seed), ControlLog::new(0.0, Scaling::Sparta));
            for step in 0..500 {
                let direction = Direction::from_degrees(rng.random_range(-180.0..180.0), 0.0);
                let control = Control { direction, confidence: 1.0, track: Some(step / 40) };
                log.push(u64::from(step) + rng.random_range(0..20), &in_first_slot(Some(control)));
            }
            assert!(log.entries(0).count() > 50 && log.entries(0).is_sorted_by(|a, b| a.step < b.step));
        }
    }
}
