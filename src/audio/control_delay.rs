//! How long after its audio an estimate is applied in playback.
//!
//! The worker sees a block only once it has been handed over, so its estimates can land in a later block at the
//! soonest, and after a burst only in the next burst. One delay for all of them keeps their steps even.

/// The worker's turnaround.
pub const LEAST_S: f64 = 0.005;
/// A longer burst was a render.
const LONGEST_BURST_S: f64 = 0.5;
/// A burst counts once it has come in this many windows in a row. Catching up after a stall does not.
const WINDOW_S: f64 = 0.15;
const REPEATS: usize = 3;
/// The delay falls only when this many windows have all needed much less.
const MEMORY: usize = 32;

/// Lengths are in samples.
pub struct ControlDelay {
    sample_rate_hz: f64,
    delay: usize,
    last: Option<(f64, usize)>,
    burst: usize,
    window: Window,
    bursts: [usize; REPEATS],
    needs: [usize; MEMORY],
    windows: usize,
}

#[derive(Default)]
struct Window {
    length: usize,
    longest_block: usize,
    longest_burst: usize,
}

impl ControlDelay {
    pub fn new(sample_rate_hz: u32) -> Self {
        Self {
            sample_rate_hz: sample_rate_hz.into(),
            delay: 0,
            last: None,
            burst: 0,
            window: Window::default(),
            bursts: [0; _],
            needs: [0; _],
            windows: 0,
        }
    }

    /// The delay for a block of `samples` that has come at `now_s`.
    pub fn next(&mut self, now_s: f64, samples: usize) -> usize {
        let last = self.last.replace((now_s, samples));
        if last.is_some_and(|(then_s, length)| now_s - then_s > 0.5 * self.seconds(length)) {
            self.end_burst();
        }
        self.burst += samples;
        self.window.longest_block = self.window.longest_block.max(samples);
        self.delay = self.delay.max(samples).max((LEAST_S * self.sample_rate_hz) as usize);
        self.delay
    }

    fn end_burst(&mut self) {
        let burst = std::mem::take(&mut self.burst);
        self.window.length += burst;
        if self.seconds(burst) <= LONGEST_BURST_S {
            self.window.longest_burst = self.window.longest_burst.max(burst);
        }
        if self.seconds(self.window.length) < WINDOW_S {
            return;
        }
        let Window { longest_block, longest_burst, .. } = std::mem::take(&mut self.window);
        self.windows += 1;
        self.bursts[self.windows % REPEATS] = longest_burst;
        let usual = self.bursts.into_iter().min().unwrap_or(0);
        // Bursts vary in length, and blocks do not.
        self.needs[self.windows % MEMORY] = if usual > longest_block { usual + usual / 8 } else { longest_block };
        let need = self.needs.into_iter().max().unwrap_or(0);
        if usual > self.delay || 3 * need < 2 * self.delay {
            self.delay = need;
        }
    }

    fn seconds(&self, samples: usize) -> f64 {
        samples as f64 / self.sample_rate_hz
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    /// The delay at each block, over 20 s at 48 kHz. `arrival` maps a block's first sample to its time, in samples.
    fn delays(block: usize, mut arrival: impl FnMut(usize) -> usize) -> Vec<usize> {
        let mut delay = ControlDelay::new(48_000);
        (0..960_000).step_by(block).map(|start| delay.next(arrival(start) as f64 / 48e3, block)).collect()
    }

    #[test]
    fn regular_blocks_wait_one_block_and_no_less_than_5_ms() {
        for (block, expected) in [(16, 240), (256, 256), (8_192, 8_192)] {
            let mut rng = StdRng::seed_from_u64(0);
            assert!(
                delays(block, |start| start + rng.random_range(0..block / 3)).iter().all(|&delay| delay == expected)
            );
        }
    }

    #[test]
    fn bursts_of_any_length_soon_get_a_steady_delay_that_covers_them() {
        let mut rng = StdRng::seed_from_u64(0);
        for _ in 0..50 {
            let (block, period) = (rng.random_range(32..512), rng.random_range(4_200..12_000));
            let delays = delays(block, |start| start / period * period);
            let settled = &delays[48_000 / block..];
            assert!(settled.iter().all(|&delay| delay == settled[0]), "{block} {period}");
            assert!((period.next_multiple_of(block)..period * 3 / 2).contains(&settled[0]), "{block} {period}");
        }
    }

    #[test]
    fn a_stall_changes_nothing_and_the_delay_falls_when_bursts_have_ceased() {
        let stalled = delays(256, |start| if start % 48_000 < 4_800 { start / 48_000 * 48_000 + 4_800 } else { start });
        assert!(stalled.iter().all(|&delay| delay == 256));
        let calmed = delays(256, |start| if start < 96_000 { start / 4_800 * 4_800 } else { start });
        assert!(calmed[370] > 4_800 && calmed.last() == Some(&256));
    }
}
