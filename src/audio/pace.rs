//! Tells a render from playback by the wall clock, since hosts do not always say.

use std::time::Instant;

/// Only audio that comes more than this many times faster than real time builds up a lead.
const FAST: f32 = 2.0;
/// More than any sound card's buffer, which a host may hand over as a burst of small blocks.
const RENDER_LEAD_S: f32 = 0.1;
/// More than hosts process ahead of playback.
const RACING_LEAD_S: f32 = 0.4;
const MAX_LEAD_S: f32 = 0.5;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Speed {
    RealTime,
    /// This block came early, but not enough of them have to tell why.
    Early,
    /// Far enough ahead that the audio thread can afford to analyse.
    Rendering,
    /// So far ahead that nobody is listening.
    Racing,
}

#[derive(Default)]
pub struct Pace {
    /// When the last block arrived, and its length.
    last: Option<(Instant, f32)>,
    lead_s: f32,
}

impl Pace {
    pub fn next(&mut self, now: Instant, block_s: f32) -> Speed {
        let last = self.last.replace((now, block_s));
        let gain_s = last.map_or(0.0, |(then, length_s)| length_s - FAST * now.duration_since(then).as_secs_f32());
        self.lead_s = (self.lead_s + gain_s).clamp(0.0, MAX_LEAD_S);
        match self.lead_s {
            RACING_LEAD_S.. => Speed::Racing,
            RENDER_LEAD_S.. => Speed::Rendering,
            _ if gain_s > 0.0 => Speed::Early,
            _ => Speed::RealTime,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// The speeds seen for blocks of 5 ms that arrive at these times.
    fn speeds(arrivals_ms: impl Iterator<Item = f32>) -> Vec<Speed> {
        let (start, mut pace) = (Instant::now(), Pace::default());
        arrivals_ms.map(|ms| pace.next(start + Duration::from_secs_f64(f64::from(ms) / 1e3), 0.005)).collect()
    }

    #[test]
    fn playback_is_never_a_render_even_in_bursts_or_with_a_fast_clock() {
        assert!(speeds((0..100_000).map(|block| block as f32 * 4.99)).iter().all(|&speed| speed == Speed::RealTime));
        assert!(speeds((0..10_000).map(|block| (block / 18 * 90) as f32)).iter().all(|&speed| speed <= Speed::Early));
    }

    #[test]
    fn a_host_that_works_200_ms_ahead_is_not_racing_and_settles() {
        let speeds = speeds((0..200).map(|block| (block as f32 * 5.0 - 200.0).max(0.0)));
        assert!(!speeds.contains(&Speed::Racing));
        assert!(speeds[80..].iter().all(|&speed| speed == Speed::RealTime));
    }

    #[test]
    fn a_fast_render_is_recognised_within_its_first_tenth_of_a_second() {
        let speeds = speeds((0..200).map(|block| block as f32 * 0.05));
        assert_eq!([speeds[1], speeds[21], speeds[199]], [Speed::Early, Speed::Rendering, Speed::Racing]);
    }
}
