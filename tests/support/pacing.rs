//! When a host hands over each block.

use std::{
    ops::Range,
    thread,
    time::{Duration, Instant},
};

#[derive(Debug, Clone)]
pub struct Pacing {
    /// Block sizes, used in turn.
    pub blocks: Vec<usize>,
    /// How many times real time to run at. `None` is as fast as possible.
    pub speed: Option<f64>,
    /// The seconds that the host fills at once, and then at a time, as REAPER and Nuendo do.
    pub ahead_s: Option<(f64, f64)>,
    /// Whether to spin between blocks, as a busy DAW's core does. A sleeping core wakes with cold caches.
    pub stays_awake: bool,
}

impl Default for Pacing {
    fn default() -> Self {
        Self { blocks: vec![256], speed: None, ahead_s: None, stays_awake: false }
    }
}

impl Pacing {
    /// The blocks of `length` samples, each when its time has come.
    pub fn run(self, length: usize, rate: u32) -> impl Iterator<Item = Range<usize>> {
        let (began, mut start) = (Instant::now(), 0);
        self.blocks.clone().into_iter().cycle().map_while(move |size| {
            let block = (start < length).then(|| start..length.min(start + size))?;
            start = block.end;
            let seconds = |sample: usize| sample as f64 / f64::from(rate);
            let due_s = match self.ahead_s {
                Some((fill_s, burst_s)) => {
                    (((seconds(block.start) - fill_s) / burst_s).floor() + 1.0).max(0.0) * burst_s
                }
                // A sound card hands a block over once its last sample has arrived.
                None => seconds(block.end),
            };
            let due = Duration::from_secs_f64(self.speed.map_or(0.0, |speed| due_s / speed));
            while self.stays_awake && began.elapsed() < due {
                std::hint::spin_loop();
            }
            thread::sleep(due.saturating_sub(began.elapsed()));
            Some(block)
        })
    }
}
