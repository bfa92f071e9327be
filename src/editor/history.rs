//! The latest snapshot, and the last seconds of sources for the trails and the timeline.

use std::collections::VecDeque;

use ormia_core::{Direction, ESTIMATES_PER_SECOND, take::Identity};

use crate::{
    analysis::Snapshot,
    shared::{Shared, lock},
};

pub const SPAN_S: f32 = 12.0;
/// Marks are kept this many estimates apart.
const MARK_STRIDE: u64 = 4;
/// Without a new snapshot for this long, the host has stopped sending audio.
const STALE_S: f64 = 0.5;

#[derive(Debug, Clone, Copy)]
pub struct Mark {
    pub identity: Identity,
    pub direction: Direction,
    /// 0 for one that is holding its place.
    pub confidence: f32,
    pub level_db: f32,
}

#[derive(Default)]
pub struct History {
    pub latest: Snapshot,
    pub is_live: bool,
    /// By the serial of their snapshot, oldest first.
    marks: VecDeque<(u64, Mark)>,
    marked_at: u64,
    arrived_s: f64,
}

impl History {
    pub fn update(&mut self, shared: &Shared, now_s: f64) {
        if let Some(channel) = lock(&shared.snapshots).as_mut().filter(|channel| channel.updated()) {
            self.latest.clone_from(channel.read());
            (self.arrived_s, self.is_live) = (now_s, true);
        }
        self.is_live &= now_s - self.arrived_s < STALE_S;
        let serial = self.latest.serial;
        if serial.abs_diff(self.marked_at) >= MARK_STRIDE {
            let sounding: Vec<_> =
                self.current().filter(|mark| mark.confidence > 0.0).map(|mark| (serial, mark)).collect();
            self.marks.extend(sounding);
            self.marks.retain(|(then, _)| {
                serial.checked_sub(*then).is_some_and(|age| age as f32 <= SPAN_S * ESTIMATES_PER_SECOND as f32)
            });
            self.marked_at = serial;
        }
    }

    /// The sources by number, then the spots that have a place.
    pub fn current(&self) -> impl Iterator<Item = Mark> {
        let estimate = &self.latest.estimate;
        let mut sources = if self.is_live { estimate.sources().to_vec() } else { Vec::new() };
        sources.sort_by_key(|source| source.track);
        let sources = sources.into_iter().map(|source| Mark {
            identity: Identity::Source(source.track),
            direction: source.direction,
            confidence: source.confidence,
            level_db: source.level_db,
        });
        sources.chain(estimate.spots.iter().enumerate().filter_map(|(index, spot)| {
            let confidence = if spot.sounding && self.is_live { spot.confidence } else { 0.0 };
            Some(Mark {
                identity: Identity::Spot(index),
                direction: spot.placement?.direction,
                confidence,
                level_db: spot.level_db,
            })
        }))
    }

    /// Each mark with its age in seconds, oldest first.
    pub fn past(&self) -> impl DoubleEndedIterator<Item = (f32, &Mark)> {
        self.marks
            .iter()
            .map(|(then, mark)| (self.latest.serial.saturating_sub(*then) as f32 / ESTIMATES_PER_SECOND as f32, mark))
    }
}
