//! Compares the audio with the wall clock, since hosts do not always say that they are rendering.

/// Early in a pass, a lead that grows by this much is a host filling its buffers or starting a render.
const GAIN_S: f64 = 0.01;
/// Before the first estimate is due, less will do.
const FIRST_GAIN_S: f64 = 0.005;
const START_S: f64 = 1.0;
/// Later, only more than any burst counts as a gain.
const LATE_GAIN_S: f64 = 0.5;
/// A render at 1.2 times real time gains at least this often.
const GAIN_INTERVAL_S: f64 = 0.06;
/// More than hosts process ahead of playback.
const RENDER_LEAD_S: f64 = 0.75;
/// Gaining ends after this long without a gain: as long as the lead, within these limits.
const PATIENCE_S: (f64, f64) = (0.12, 0.5);
/// After a longer pause between blocks, the host starts anew.
const PAUSE_S: f64 = 1.0;
/// The lowest lead is measured over this long, and may rise this much each time, which covers any clock's drift.
const WINDOW_S: f64 = 1.0;
const DRIFT_S: f64 = 0.02;

/// What the host says about a block.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Announced {
    #[default]
    Nothing,
    /// Playback, processed ahead.
    Prefetch,
    Render,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Speed {
    /// The host keeps step with the clock, if perhaps ahead of it and in bursts.
    RealTime,
    /// The host is getting further ahead of the clock. Somebody may be listening.
    Gaining,
    /// Nobody can be listening.
    Rendering,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Timing {
    pub speed: Speed,
    /// Whether the audio runs so fast that messages timed by the clock would mean nothing.
    pub is_racing: bool,
    /// How much sooner this block came than it would from a host that has no bursts.
    pub early_s: f64,
}

#[derive(Default)]
pub struct Pace {
    /// When the last block came, and its length.
    last: Option<(f64, f64)>,
    /// The audio handed over in this pass, and how far that is ahead of the clock.
    audio_s: f64,
    lead_s: f64,
    peak_s: f64,
    gain: Option<Gain>,
    /// The lowest lead since the last gain, or in this window and in the two before.
    lows_s: [f64; 3],
    window_s: f64,
}

/// The time since the lead last reached a new peak.
#[derive(Clone, Copy, Default)]
struct Gain {
    age_s: f64,
    /// One stall does not make a render playback, so it is left out of the age.
    longest_gap_s: f64,
}

impl Pace {
    pub fn next(&mut self, now_s: f64, block_s: f64, announced: Announced) -> Timing {
        if announced == Announced::Render {
            *self = Self::default();
            return Timing { speed: Speed::Rendering, is_racing: true, early_s: 0.0 };
        }
        let (gap_s, last_block_s) = match self.last.map(|(then_s, length_s)| (now_s - then_s, length_s)) {
            Some((gap_s, length_s)) if gap_s < PAUSE_S + length_s => (gap_s, length_s),
            _ => {
                *self = Self::default();
                (0.0, 0.0)
            }
        };
        self.last = Some((now_s, block_s));
        self.audio_s += last_block_s;
        self.lead_s += last_block_s - gap_s;
        self.lows_s[0] = self.lows_s[0].min(self.lead_s);
        self.watch_gains(gap_s);
        let Some(Gain { age_s, .. }) = self.gain else {
            self.follow_drift(gap_s);
            return Timing { speed: Speed::RealTime, is_racing: false, early_s: self.lead_s };
        };
        let may_be_render = announced != Announced::Prefetch;
        let (is_recent, is_far) = (age_s < GAIN_INTERVAL_S + block_s, self.lead_s > RENDER_LEAD_S);
        Timing {
            speed: if may_be_render && is_recent && is_far { Speed::Rendering } else { Speed::Gaining },
            is_racing: may_be_render && (is_recent || is_far),
            early_s: self.lead_s - self.lows_s[0],
        }
    }

    fn watch_gains(&mut self, gap_s: f64) {
        let margin_s = match self.audio_s {
            ..=GAIN_S => FIRST_GAIN_S,
            _ if self.gain.is_some() || self.audio_s < START_S => GAIN_S,
            _ => LATE_GAIN_S,
        };
        if self.lead_s > self.peak_s + margin_s {
            (self.peak_s, self.lows_s[0], self.gain) = (self.lead_s, self.lead_s, Some(Gain::default()));
        } else if let Some(gain) = &mut self.gain {
            (gain.age_s, gain.longest_gap_s) = (gain.age_s + gap_s, gain.longest_gap_s.max(gap_s));
            if gain.age_s - gain.longest_gap_s > self.peak_s.clamp(PATIENCE_S.0, PATIENCE_S.1) {
                // From here on, leads count from the lowest.
                self.lead_s -= self.lows_s[0];
                self.peak_s -= self.lows_s[0];
                (self.gain, self.lows_s, self.window_s) = (None, [0.0; 3], 0.0);
            }
        }
    }

    /// Keeps the lowest lead at zero. It takes three windows to lower it, since one stall can reach into two.
    fn follow_drift(&mut self, gap_s: f64) {
        self.window_s += gap_s;
        if self.window_s > WINDOW_S {
            let drift_s = self.lows_s.into_iter().fold(f64::MIN, f64::max).min(DRIFT_S);
            self.lead_s -= drift_s;
            (self.lows_s, self.window_s) = ([f64::INFINITY, self.lows_s[0] - drift_s, self.lows_s[1] - drift_s], 0.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    /// The timings of `count` blocks of 5 ms, which arrive at these milliseconds.
    fn timings(announced: Announced, count: u32, mut arrival_ms: impl FnMut(f64) -> f64) -> Vec<Timing> {
        let mut pace = Pace::default();
        (0..count).map(|block| pace.next(arrival_ms(5.0 * f64::from(block)) / 1e3, 0.005, announced)).collect()
    }

    /// 200 ms at once, then 100 ms at a time.
    fn ahead(audio_ms: f64) -> f64 {
        (100.0 * (audio_ms / 100.0).floor() - 100.0).max(0.0)
    }

    #[test]
    fn playback_is_real_time_with_any_jitter_and_drift() {
        for seed in 0..20 {
            let mut rng = StdRng::seed_from_u64(seed);
            let clock = rng.random_range(0.998..1.002);
            let timings = timings(Announced::Nothing, 50_000, |ms| ms * clock + rng.random_range(0.0..4.0));
            assert!(timings.iter().all(|timing| timing.speed == Speed::RealTime && timing.early_s.abs() < 0.01));
        }
    }

    #[test]
    fn a_host_that_works_ahead_in_bursts_is_never_rendering_and_is_timed_evenly() {
        let timings = timings(Announced::Nothing, 20_000, ahead);
        assert!(timings.iter().all(|timing| timing.speed != Speed::Rendering));
        assert!(timings[40..].iter().all(|timing| !timing.is_racing));
        for (block, timing) in timings.iter().enumerate().skip(120) {
            let audio_ms = 5.0 * block as f64;
            let due_ms = ahead(audio_ms) + 1e3 * timing.early_s;
            assert!(timing.speed == Speed::RealTime && (due_ms - (audio_ms - 100.0)).abs() < 0.01, "{block}");
        }
    }

    #[test]
    fn bursts_with_no_lead_and_a_lead_with_no_bursts_are_playback() {
        let bursts = timings(Announced::Nothing, 10_000, |ms| 90.0 * (ms / 90.0).floor());
        assert!(bursts.iter().all(|timing| timing.speed != Speed::Rendering));
        assert!(bursts[18..].iter().all(|timing| !timing.is_racing));
        // Until it stops gaining, a host that fills its buffers cannot be told from one that starts a render.
        let ahead = timings(Announced::Nothing, 200, |ms| (ms - 200.0).max(0.0));
        assert!(ahead.iter().all(|timing| timing.speed != Speed::Rendering));
        assert!(ahead[54..].iter().all(|timing| !timing.is_racing));
        assert!(ahead[83..].iter().all(|timing| timing.speed == Speed::RealTime));
    }

    #[test]
    fn a_stall_in_playback_moves_nothing() {
        let timings =
            timings(Announced::Nothing, 2_000, |ms| if (3_000.0..3_300.0).contains(&ms) { 3_300.0 } else { ms });
        assert!(timings.iter().all(|timing| timing.speed == Speed::RealTime));
        assert!(timings[670..].iter().all(|timing| timing.early_s.abs() < 1e-6));
    }

    #[test]
    fn a_render_at_any_speed_is_racing_within_70_ms_and_outlasts_a_stall() {
        for speed in [1.2, 2.0, 3.0, 100.0] {
            let timings = timings(Announced::Nothing, 4_000, |ms| ms / speed + if ms > 9_000.0 { 50.0 } else { 0.0 });
            assert!(timings[14..].iter().all(|timing| timing.is_racing && timing.speed != Speed::RealTime), "{speed}");
            assert!(timings[..150].iter().all(|timing| timing.speed != Speed::Rendering), "{speed}");
            assert_eq!(timings[3_999].speed, Speed::Rendering);
        }
    }

    #[test]
    fn playback_that_follows_a_render_without_a_break_is_recognised() {
        let timings = timings(Announced::Nothing, 1_200, |ms| (ms - 5_000.0).max(0.0));
        assert!(timings[1_015..].iter().all(|timing| timing.speed != Speed::Rendering));
        assert!(timings[1_105..].iter().all(|timing| timing.speed == Speed::RealTime && !timing.is_racing));
    }

    #[test]
    fn announced_prefetch_is_never_a_render_however_far_ahead() {
        let timings = timings(Announced::Prefetch, 1_000, |ms| (ms - 3_000.0).max(0.0));
        assert!(timings.iter().all(|timing| timing.speed != Speed::Rendering && !timing.is_racing));
    }
}
