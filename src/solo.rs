//! Listening to one source. It lasts only while the editor is open, and is not saved.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ormia_core::take::Identity;

const OFF: u64 = 0;
const WAITING: u64 = 1;
const SOURCE: u64 = 1 << 32;
const SPOT: u64 = 2 << 32;

/// One of the states above, with a number in its low half.
#[derive(Default)]
pub struct Solo(AtomicU64);

impl Solo {
    /// It stays on from one source to the next, so that the latency does not change with every click.
    pub fn is_on(&self) -> bool {
        self.0.load(Relaxed) != OFF
    }

    pub fn source(&self) -> Option<Identity> {
        let state = self.0.load(Relaxed);
        match state >> 32 << 32 {
            SOURCE => Some(Identity::Source(state as u32)),
            SPOT => Some(Identity::Spot(state as u32 as usize)),
            _ => None,
        }
    }

    /// With `None`, all is heard.
    pub fn start(&self, source: Option<Identity>) {
        let state = match source {
            Some(Identity::Source(number)) => SOURCE | u64::from(number),
            Some(Identity::Spot(index)) => SPOT | index as u64,
            None => WAITING,
        };
        self.0.store(state, Relaxed);
    }

    pub fn end(&self) {
        self.0.store(OFF, Relaxed);
    }
}
