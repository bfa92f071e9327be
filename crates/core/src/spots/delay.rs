//! Finds the delay from a spot to the main microphone.
//!
//! A cross-spectrum is kept for each whole-hop lag. Its inverse transform is the cross-correlation within half a
//! hop of that lag, so together they span ±150 ms.

use super::{
    Cells,
    correlator::{Correlator, SPAN, vertex},
    delay_rate::{DelayRateBank, STRIDE_HOPS},
};
use crate::dsp::{simd::Complex, stft::HOPS_PER_SECOND};

pub const MAX_LAG: isize = 30;
const LAGS: usize = 2 * MAX_LAG as usize + 1;
const HOP_S: f32 = 1.0 / HOPS_PER_SECOND as f32;
/// A search follows each time that the gate has been open this much: a few times a second in speech.
const SEARCH_ACTIVITY: f32 = 2.0;
/// The share of the correlation that survives a search, and a look at a performer who is walking.
const KEEP: f32 = 0.975;
const WALKING_KEEP: f32 = 0.8;
/// How many times the mean power a peak needs to be believed. Unrelated speech stays below it.
const BELIEVED: f32 = 25.0;
/// A delay is given up when its support sinks to this.
const UNSUPPORTED: f32 = 10.0;
/// An earlier peak with this share of the strongest one's power, at most this long before it, is the direct sound.
/// A weaker one is as likely to be bleed.
const DIRECT_SHARE: f32 = 0.35;
/// It must also stand this far above the mean.
const AUDIBLE: f32 = 14.0;
const PRECEDENCE_S: f32 = 0.04;
/// Peaks this near to the delay in use are the same sound.
pub const SAME_S: f32 = 0.0006;
/// Walking is looked for every 100 ms. These are the clarity that starts a walk, and that keeps one up.
const LOOK_HOPS: usize = 20;
const WALK_CLARITY: (f32, f32) = (12.0, 7.0);
/// A walk is continued through this many looks that show nothing.
const COASTING_LOOKS: u32 = 5;

#[derive(Clone)]
pub struct DelayFinder {
    correlator: Correlator,
    /// By lag, from `-MAX_LAG` on.
    spectra: Vec<Cells>,
    /// The correlation's power around each lag.
    power: Vec<[f32; SPAN]>,
    activity: f32,
    searches: u32,
    lock: Option<Lock>,
    rates: DelayRateBank,
}

#[derive(Clone, Default)]
struct Lock {
    /// Until then it is the best guess, at which the direction can already be learnt.
    is_believed: bool,
    delay_s: f32,
    lag: isize,
    /// Delays a spot's cells by what is left over after whole hops.
    steering: Cells,
    /// The correlation's sign at the delay, averaged.
    polarity: f32,
    /// The correlation at the delay over its mean power, averaged.
    support: f32,
    /// Searches in a row that have favoured another delay.
    doubts: u32,
    /// Counts down from the last look that showed a walk.
    walking_looks: u32,
    /// How much the gate has been open since the last look.
    activity: f32,
}

impl Lock {
    fn steer(&mut self, delay_s: f32, correlator: &Correlator) {
        self.lag = ((delay_s / HOP_S).round() as isize).clamp(-MAX_LAG, MAX_LAG);
        self.delay_s = delay_s.clamp((self.lag as f32 - 0.5) * HOP_S, (self.lag as f32 + 0.5) * HOP_S);
        self.steering = correlator.steering(self.delay_s - self.lag as f32 * HOP_S);
    }
}

impl DelayFinder {
    pub fn new(bin_hz: f32) -> Self {
        let correlator = Correlator::new(bin_hz);
        Self {
            rates: DelayRateBank::new(&correlator),
            correlator,
            spectra: vec![Cells::default(); LAGS],
            power: vec![[0.0; SPAN]; LAGS],
            activity: 0.0,
            searches: 0,
            lock: None,
        }
    }

    pub fn reset(&mut self) {
        self.spectra.fill(Cells::default());
        (self.activity, self.searches, self.lock) = (0.0, 0, None);
    }

    /// The delay, and whether the spot is inverted.
    pub fn found(&self) -> Option<(f32, bool)> {
        self.lock.as_ref().filter(|lock| lock.is_believed).map(|lock| (lock.delay_s, lock.polarity < 0.0))
    }

    pub fn in_use_s(&self) -> f32 {
        self.lock.as_ref().map_or(0.0, |lock| lock.delay_s)
    }

    /// All that has been heard of the cross-spectrum at the delay in use.
    pub fn cross_spectrum(&self) -> Cells {
        self.lock
            .as_ref()
            .map_or_else(Cells::default, |lock| lock.steering.cross(self.spectra[(lock.lag + MAX_LAG) as usize]))
    }

    pub fn steering(&self) -> Option<(isize, &Cells)> {
        self.lock.as_ref().map(|lock| (lock.lag, &lock.steering))
    }

    #[inline(always)]
    pub fn correlate(&mut self, lag: isize, spot: &Cells, main: &Cells) {
        let (sum, product) = (&mut self.spectra[(lag + MAX_LAG) as usize], spot.cross(*main));
        *sum = *sum + product;
        if let Some(lock) = self.lock.as_ref().filter(|lock| lock.is_believed && lock.lag == lag) {
            self.rates.add(lock.steering.cross(product));
        }
    }

    /// `keep` scales all that was heard before. Returns whether the delay has been lost, or has left for another sound.
    #[inline(always)]
    pub fn end_hop(&mut self, hop: usize, activity: f32, keep: f32) -> bool {
        if keep < 0.99 {
            self.fade(keep);
            self.searches = (self.searches as f32 * keep) as u32;
            self.lock.iter_mut().for_each(|lock| lock.support *= keep.sqrt());
        }
        if self.lock.take_if(|lock| lock.support < UNSUPPORTED).is_some() {
            return true;
        }
        self.follow_walk(hop, activity);
        self.activity += activity;
        if self.activity < SEARCH_ACTIVITY {
            return false;
        }
        (self.activity, self.searches) = (0.0, self.searches.saturating_add(1));
        let jumped = self.search();
        self.fade(KEEP);
        jumped
    }

    #[inline(always)]
    fn fade(&mut self, keep: f32) {
        for spectrum in &mut self.spectra {
            // The offset keeps an idle lag from turning denormal.
            *spectrum = *spectrum * keep + Complex { re: 1e-9.into(), im: 1e-9.into() };
        }
    }

    #[inline(always)]
    fn follow_walk(&mut self, hop: usize, activity: f32) {
        let Some(lock) = self.lock.as_mut().filter(|lock| lock.is_believed) else { return };
        lock.activity += activity;
        if hop.is_multiple_of(STRIDE_HOPS) {
            let moved_s = self.rates.stride();
            if self.rates.is_moving() {
                lock.steer(lock.delay_s + moved_s, &self.correlator);
            }
        }
        if !hop.is_multiple_of(LOOK_HOPS) {
            return;
        }
        lock.walking_looks = lock.walking_looks.saturating_sub(1);
        let needed = if self.rates.is_moving() { WALK_CLARITY.1 } else { WALK_CLARITY.0 };
        let has_sounded = std::mem::take(&mut lock.activity) > 0.1 * SEARCH_ACTIVITY;
        let fit = if has_sounded { Some(self.rates.search(&mut self.correlator)) } else { None };
        match fit.filter(|fit| fit.clarity > needed) {
            Some(fit) if fit.advantage > 2.0 => {
                self.rates.shift(fit.shift_s, &self.correlator);
                self.rates.set_rate(Some(&fit));
                lock.steer(lock.delay_s + fit.shift_s, &self.correlator);
                (lock.walking_looks, lock.support) = (COASTING_LOOKS, lock.support.max(BELIEVED));
                // Where the performer stood must not draw the delay back.
                self.fade(WALKING_KEEP);
            }
            None if lock.walking_looks > 0 => {}
            _ => self.rates.set_rate(None),
        }
    }

    #[inline(always)]
    fn search(&mut self) -> bool {
        for index in 0..LAGS {
            self.power[index] = self.correlator.envelope(self.spectra[index]).0;
        }
        // The room's response fills some lags, and the others show what chance gives.
        let mut means: [f32; LAGS] = std::array::from_fn(|index| self.power[index].iter().sum::<f32>() / SPAN as f32);
        let mean = *means.select_nth_unstable_by(LAGS / 2, f32::total_cmp).1;
        let strongest = self.peak(f32::NEG_INFINITY, f32::INFINITY, 0.0);
        // Until a voice has been heard at many pitches, it also matches a period or two early.
        let direct_share = (DIRECT_SHARE + (7.0 / self.searches.max(1) as f32).powi(2)).min(0.99);
        let enough = (direct_share * strongest.1).max(AUDIBLE * mean);
        let direct = self.peak(strongest.0 - PRECEDENCE_S, strongest.0, enough);
        // A short stretch can match by chance, as where two files start together.
        let is_believed = self.searches > 1 && strongest.1 > (BELIEVED + 200.0 / (self.searches as f32).powi(2)) * mean;
        let Some((locked_s, _)) = self.found() else {
            let is_new = self.lock.as_ref().is_none_or(|guess| (direct.0 - guess.delay_s).abs() > SAME_S);
            self.lock_onto(direct.0, is_believed);
            return is_new;
        };
        let own = self.peak(locked_s - SAME_S, locked_s + SAME_S, 0.0);
        let Some(lock) = self.lock.as_mut().filter(|lock| lock.walking_looks == 0) else { return false };
        lock.support += (own.1 / mean - lock.support) * 0.07;
        let is_outdone = is_believed
            && (direct.0 - locked_s).abs() > SAME_S
            && direct.1 > own.1 * if direct.0 < locked_s { direct_share } else { 2.5 };
        lock.doubts = if is_outdone { lock.doubts + 1 } else { 0 };
        if lock.doubts >= 3 {
            self.lock_onto(direct.0, true);
            return (direct.0 - locked_s).abs() > 6.0 * SAME_S;
        }
        if own.1 > UNSUPPORTED * mean {
            self.rates.shift(own.0 - locked_s, &self.correlator);
            self.settle_at(own.0);
        }
        false
    }

    /// The delay and power of the first peak in a range that exceeds `enough`, or else of its highest point.
    fn peak(&self, from_s: f32, to_s: f32, enough: f32) -> (f32, f32) {
        let mut best = (to_s.min(1.0), 0.0);
        for (lag, power) in (-MAX_LAG..).zip(&self.power) {
            let delay_at = |point: f32| lag as f32 * HOP_S + self.correlator.delay_s(point);
            if delay_at(SPAN as f32) < from_s || delay_at(0.0) > to_s {
                continue;
            }
            let summits = power.windows(3).enumerate().filter(|(_, around)| around[1] >= around[0].max(around[2]));
            for (point, around) in summits {
                let delay_s = delay_at(point as f32 + 1.0 + vertex(around));
                if around[1] > best.1 && (from_s..=to_s).contains(&delay_s) {
                    best = (delay_s, around[1]);
                    if enough > 0.0 && around[1] > enough {
                        return best;
                    }
                }
            }
        }
        best
    }

    fn lock_onto(&mut self, delay_s: f32, is_believed: bool) {
        self.lock = Some(Lock { is_believed, support: 2.0 * BELIEVED, ..Lock::default() });
        self.rates.reset();
        self.settle_at(delay_s);
    }

    fn settle_at(&mut self, delay_s: f32) {
        self.lock.iter_mut().for_each(|lock| lock.steer(delay_s, &self.correlator));
        // Low frequencies decide the polarity, since a small error in the delay turns them least.
        let agreement: f32 = self.cross_spectrum().re[2..24].iter().sum();
        self.lock.iter_mut().for_each(|lock| lock.polarity = 0.9 * lock.polarity + agreement);
    }
}
