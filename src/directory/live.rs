//! Where the live analysis has each source and spot, for any thread to read without waiting.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use ormia_core::{Direction, Estimate, SPOTS, Vec3, take::Identity};

/// A source's entry is kept until one whose number is this much higher takes it.
const SOURCES: usize = 32;
const SOUNDING: u64 = 1 << 63;
const SCALE: f32 = i16::MAX as f32;

pub struct LiveSources {
    /// Three parts of a direction and a number, in 16 bits each. 0 is empty.
    entries: [AtomicU64; SOURCES + SPOTS],
    /// Whether other audio than its own lies under the take.
    pub take_is_stale: AtomicBool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LiveSource {
    pub identity: Identity,
    pub direction: Direction,
    pub is_sounding: bool,
}

impl Default for LiveSources {
    fn default() -> Self {
        Self { entries: std::array::from_fn(|_| 0.into()), take_is_stale: false.into() }
    }
}

impl LiveSources {
    pub fn publish(&self, estimate: &Estimate) {
        let pack = |number: u32, direction: Direction| {
            let parts = (direction.vector() * SCALE).to_array();
            parts.iter().fold(u64::from(number), |packed, &part| packed << 16 | u64::from(part as i16 as u16))
                | SOUNDING
        };
        let mut entries = self.entries.each_ref().map(|entry| entry.load(Relaxed) & !SOUNDING);
        for source in estimate.sources().iter().filter(|_| !estimate.is_doubtful) {
            entries[source.track as usize % SOURCES] = pack(source.track, source.direction);
        }
        for (entry, spot) in entries[SOURCES..].iter_mut().zip(&estimate.spots) {
            *entry = spot.placement.map_or(0, |placement| pack(0, placement.direction));
        }
        self.entries.iter().zip(entries).for_each(|(entry, packed)| entry.store(packed, Relaxed));
    }

    pub fn iter(&self) -> impl Iterator<Item = LiveSource> {
        self.entries.iter().map(|entry| entry.load(Relaxed)).enumerate().filter_map(|(index, packed)| {
            let direction = Direction::new(Vec3::from([32, 16, 0].map(|shift| f32::from((packed >> shift) as i16))))?;
            let source = Identity::Source(((packed & !SOUNDING) >> 48) as u32);
            let identity = index.checked_sub(SOURCES).map_or(source, Identity::Spot);
            Some(LiveSource { identity, direction, is_sounding: packed & SOUNDING != 0 })
        })
    }
}
