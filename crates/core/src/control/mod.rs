//! From estimates to control data: look-ahead, then each slot's source, then its mapping and scaling.

mod lookahead;
mod midi;
mod ranking;
mod scaling;
mod slots;

pub(crate) use lookahead::Lookahead;
pub use lookahead::MAX_LOOKAHEAD_MS;
pub use midi::{ControlChange, MidiEncoder, MidiLayout};
pub use scaling::{Quantity, Scaling};
pub use slots::Follow;
use slots::Slots;

use crate::{Direction, ESTIMATES_PER_SECOND, Estimate, Source};

/// The number of control outputs.
pub const SLOTS: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Mapping {
    pub follow: [Follow; SLOTS],
    /// The time constant of a glide along the sphere. After a longer pause than this, a slot jumps to its next source.
    pub smoothing_ms: f32,
    /// Swaps left and right, before the offset is added.
    pub mirror: bool,
    pub azimuth_offset_deg: f32,
    pub scaling: Scaling,
}

impl Default for Mapping {
    fn default() -> Self {
        Self {
            follow: std::array::from_fn(|slot| if slot == 0 { Follow::Dominant } else { Follow::Off }),
            smoothing_ms: 0.0,
            mirror: false,
            azimuth_offset_deg: 0.0,
            scaling: Scaling::default(),
        }
    }
}

/// What one slot sends.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Control {
    pub direction: Direction,
    /// 0 while the slot holds its last direction.
    pub confidence: f32,
    /// The track that the slot follows, unless it is holding.
    pub track: Option<u32>,
}

/// `None` for a slot that is off, or has had no source yet.
pub type Controls = [Option<Control>; SLOTS];

#[derive(Debug, Clone, Default)]
pub(crate) struct Mapper {
    slots: Slots,
    smoothed: [Option<Direction>; SLOTS],
    /// How long each slot has been without a source.
    held_ms: [f32; SLOTS],
}

impl Mapper {
    /// Slots keep their sources, and send nothing until those sound again.
    pub fn seek(&mut self) {
        self.slots.seek();
        (self.smoothed, self.held_ms) = Default::default();
    }

    /// Takes each estimate in turn. A connected spot owns the slot with its number, whatever that is set to follow.
    pub fn next(&mut self, estimate: &Estimate, mapping: &Mapping) -> Controls {
        self.next_with(estimate, mapping, &[None; SLOTS])
    }

    /// As [`Self::next`], except that the slots that are `given` a source follow that.
    pub fn next_with(&mut self, estimate: &Estimate, mapping: &Mapping, given: &[Option<Source>; SLOTS]) -> Controls {
        let is_owned = |slot: usize| estimate.owner_of(slot).is_some() || given[slot].is_some();
        let follow = std::array::from_fn(|slot| if is_owned(slot) { Follow::Off } else { mapping.follow[slot] });
        let mut sources: [Option<Source>; SLOTS] = self.slots.assign(estimate, &follow);
        for spot in estimate.sounding_spots().filter(|spot| (spot.track as usize) < SLOTS) {
            sources[spot.track as usize] = Some(spot);
        }
        let step_ms = 1000.0 / ESTIMATES_PER_SECOND as f32;
        let glide = 1.0 - (-step_ms / mapping.smoothing_ms).exp();
        std::array::from_fn(|slot| {
            // A spot that the user has placed owes nothing to the input.
            let is_trusted = |source: &Source| !estimate.is_doubtful || source.confidence == 1.0;
            sources[slot] = given[slot].or(sources[slot]).filter(is_trusted);
            let (smoothed, held_ms) = (&mut self.smoothed[slot], self.held_ms[slot]);
            self.held_ms[slot] = if sources[slot].is_some() { 0.0 } else { held_ms + step_ms };
            *smoothed = match (sources[slot], *smoothed) {
                _ if follow[slot] == Follow::Off && !is_owned(slot) => None,
                (Some(source), Some(from)) if held_ms < mapping.smoothing_ms => {
                    Some(from.towards(source.direction, glide))
                }
                (Some(source), _) => Some(source.direction),
                // A spot that has not been found yet must not inherit another source's direction.
                (None, held) => estimate.owner_of(slot).map_or(held, |spot| Some(spot.placement?.direction)),
            };
            Some(Control {
                direction: mapping.turn((*smoothed)?),
                confidence: sources[slot].map_or(0.0, |source| source.confidence),
                track: sources[slot].map(|source| source.track),
            })
        })
    }
}

impl Mapping {
    fn turn(&self, direction: Direction) -> Direction {
        if !self.mirror && self.azimuth_offset_deg == 0.0 {
            return direction;
        }
        let azimuth_deg = if self.mirror { -direction.azimuth_deg() } else { direction.azimuth_deg() };
        Direction::from_degrees(azimuth_deg + self.azimuth_offset_deg, direction.elevation_deg())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_slot(mapper: &mut Mapper, mapping: &Mapping, direction: Option<Direction>) -> Option<Control> {
        let source = direction.map(|direction| Source { direction, confidence: 0.9, ..Source::default() });
        mapper.next(&Estimate::new(1, 0, source), mapping)[0]
    }

    #[test]
    fn nothing_is_sent_before_the_first_source_and_the_last_direction_is_held() {
        let (mut mapper, mapping) =
            (Mapper::default(), Mapping { mirror: true, azimuth_offset_deg: 10.0, ..Mapping::default() });
        assert_eq!(first_slot(&mut mapper, &mapping, None), None);
        first_slot(&mut mapper, &mapping, Some(Direction::from_degrees(40.0, 20.0)));
        let held = first_slot(&mut mapper, &mapping, None).unwrap();
        assert!(held.direction.angle_deg(Direction::from_degrees(-30.0, 20.0)) < 1e-3);
        assert_eq!((held.confidence, held.track), (0.0, None));
    }

    #[test]
    fn smoothing_takes_the_short_way_behind_and_overhead() {
        let mapping = Mapping { smoothing_ms: 100.0, ..Mapping::default() };
        for (from, to) in [((170.0, 0.0), (-170.0, 0.0)), ((90.0, 80.0), (-90.0, 80.0)), ((90.0, 0.0), (-90.0, 0.0))] {
            let ([from, to], mut mapper) =
                ([from, to].map(|(az, el)| Direction::from_degrees(az, el)), Mapper::default());
            first_slot(&mut mapper, &mapping, Some(from));
            for step in 1..=30 {
                let now = first_slot(&mut mapper, &mapping, Some(to)).unwrap().direction;
                assert!((from.angle_deg(now) + now.angle_deg(to) - from.angle_deg(to)).abs() < 0.01);
                assert!((now.angle_deg(to) / from.angle_deg(to) - (-0.1 * step as f32).exp()).abs() < 0.01);
            }
        }
    }
}
