use ormia_core::{
    ESTIMATES_PER_SECOND,
    control::{Controls, Quantity, SLOTS, Scaling},
};

/// A slot moves to a new source this many steps before it starts, or halfway through a shorter gap.
const LEAD_STEPS: u32 = 50;
/// Where the gap is too short to hide in, it moves this much earlier, which is the time that hearing a source takes.
const REACTION_STEPS: u32 = 3;
/// A source's direction has settled after this many steps.
const SETTLING_STEPS: u32 = 8;

/// A slot's values from one step until the next entry.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Entry {
    pub step: u32,
    values: [u16; 3],
}

impl Entry {
    pub fn value(&self, quantity: Quantity) -> f32 {
        f32::from(self.values[quantity as usize]) / f32::from(u16::MAX)
    }
}

/// The control data of one pass, kept as its changes: 12 bytes for each, and at most one in a slot every 10 ms.
#[derive(Debug, Clone, Default)]
pub struct Take {
    /// Where step 0 lies on the timeline.
    start_s: f64,
    scaling: Scaling,
    slots: [Lane; SLOTS],
    steps: u32,
}

#[derive(Debug, Clone, Default)]
struct Lane {
    entries: Vec<Entry>,
    track: Option<u32>,
    /// The first step of each source, and the last step of the one before.
    starts: Vec<(u32, Option<u32>)>,
    last_sounding: Option<u32>,
}

impl Take {
    pub fn new(start_s: f64, scaling: Scaling) -> Self {
        Self { start_s, scaling, ..Self::default() }
    }

    /// Steps must rise from call to call.
    pub fn push(&mut self, step: u32, controls: &Controls) {
        self.steps = step;
        for (lane, control) in self.slots.iter_mut().zip(controls) {
            let Some(control) = control else { continue };
            if control.track.is_some() {
                if control.track != lane.track {
                    lane.starts.push((step, lane.last_sounding));
                }
                lane.last_sounding = Some(step);
            }
            lane.track = control.track;
            let values = self.scaling.normalize(control);
            let has_moved = |last: &Entry| {
                Quantity::ALL
                    .iter()
                    .any(|&q| (values[q as usize] - last.value(q)).abs() > tolerance(self.scaling, q) / 4.0)
            };
            if lane.entries.last().is_none_or(has_moved) {
                lane.entries
                    .push(Entry { step, values: values.map(|value| (value * f32::from(u16::MAX)).round() as u16) });
            }
        }
    }

    /// Moves each slot to its next source in the gap before that source starts.
    pub fn anticipate(&mut self) {
        for lane in &mut self.slots {
            let (heard, starts) = (std::mem::take(&mut lane.entries), std::mem::take(&mut lane.starts));
            let mut rest = heard.as_slice();
            for (index, &(start, previous)) in starts.iter().enumerate() {
                let end = starts.get(index + 1).and_then(|next| next.1).unwrap_or(u32::MAX);
                let settled = (start + SETTLING_STEPS).min(end);
                let lead =
                    previous.map_or(start, |previous| ((start - previous) / 2).clamp(REACTION_STEPS, LEAD_STEPS));
                let moved = start.saturating_sub(lead);
                lane.entries
                    .extend(rest.split_off(..rest.partition_point(|entry| entry.step < start)).unwrap_or_default());
                let early = rest.split_off(..rest.partition_point(|entry| entry.step <= settled)).unwrap_or_default();
                let Some(&Entry { values: [azimuth, elevation, _], .. }) = early.last() else { continue };
                lane.entries.truncate(lane.entries.partition_point(|entry| entry.step < moved));
                let confidence = lane.entries.last().map_or(0, |entry| entry.values[2]);
                if moved < start {
                    lane.entries.push(Entry { step: moved, values: [azimuth, elevation, confidence] });
                }
                lane.entries.extend(
                    early.iter().map(|entry| Entry { values: [azimuth, elevation, entry.values[2]], ..*entry }),
                );
            }
            lane.entries.extend(rest);
        }
    }

    /// The slots that had a source.
    pub fn slots(&self) -> impl Iterator<Item = usize> {
        (0..SLOTS).filter(|&slot| !self.slots[slot].entries.is_empty())
    }

    pub fn end_s(&self) -> f64 {
        self.time_s(self.steps)
    }

    pub(crate) fn entries(&self, slot: usize) -> &[Entry] {
        &self.slots[slot].entries
    }

    /// Pre-roll lands at the start of the timeline.
    pub(crate) fn time_s(&self, step: u32) -> f64 {
        (self.start_s + f64::from(step) / f64::from(ESTIMATES_PER_SECOND)).max(0.0)
    }

    pub(crate) fn tolerance(&self, quantity: Quantity) -> f32 {
        tolerance(self.scaling, quantity)
    }
}

/// How far thinning may stray. With what a take drops, both angles together stay within 0.5°.
fn tolerance(scaling: Scaling, quantity: Quantity) -> f32 {
    if quantity == Quantity::Confidence { 0.04 } else { 0.26 / scaling.span_deg(quantity) }
}

#[cfg(test)]
pub(crate) mod tests {
    use ormia_core::{Direction, control::Control};

    use super::*;

    /// A take of slot 1, with a direction or a pause in each step from 1 on.
    pub fn take_of(path: impl IntoIterator<Item = Option<Direction>>) -> Take {
        let (mut take, mut held) = (Take::new(0.0, Scaling::Sparta), None);
        for (step, direction) in (1..).zip(path) {
            held = direction.or(held);
            let control = held.map(|held| Control {
                direction: held,
                confidence: f32::from(direction.is_some()),
                track: direction.map(|_| 0),
            });
            take.push(step, &[control, None, None, None]);
        }
        take
    }

    #[test]
    fn a_slot_is_in_place_before_each_sound_and_not_before_the_last_has_ended() {
        let [left, right, wrong] = [90.0, -90.0, -70.0].map(|azimuth| Some(Direction::from_degrees(azimuth, 0.0)));
        let mut take =
            take_of([vec![None; 100], vec![left; 100], vec![None; 40], vec![wrong; 2], vec![right; 50]].concat());
        take.anticipate();
        let at = |step| take.entries(0).iter().rfind(|entry| entry.step <= step).unwrap();
        let azimuth_at = |step| (at(step).value(Quantity::Azimuth) * 360.0 - 180.0).round();
        assert_eq!([0, 150, 215, 225, 241, 280].map(azimuth_at), [90.0, 90.0, 90.0, -90.0, -90.0, -90.0]);
        assert_eq!([0, 150, 225, 241].map(|step| at(step).value(Quantity::Confidence)), [0.0, 1.0, 0.0, 1.0]);
        assert!(take.entries(0).is_sorted_by(|a, b| a.step < b.step));
    }
}
