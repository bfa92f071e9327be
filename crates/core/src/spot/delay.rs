//! Finds the delay from a spot to the main microphone.
//!
//! A cross-spectrum is kept for each whole-frame lag. Its inverse transform is the cross-correlation within half a
//! hop of that lag, so together they span ±150 ms.

use std::{f32::consts::TAU, sync::Arc};

use rustfft::{Fft, FftPlanner, num_complex::Complex32};

use super::{BINS, Cells, FIRST_BIN};
use crate::{
    full::FRAMES_PER_SECOND,
    lanes::{Complex, Lanes},
};

pub const MAX_LAG: isize = 30;
const LAGS: usize = 2 * MAX_LAG as usize + 1;
const HOP_S: f32 = 1.0 / FRAMES_PER_SECOND as f32;
/// Points of the correlation in each window's length, and the number on each side of a lag that it covers.
const POINTS: usize = 128;
const REACH: usize = 21;
const SPAN: usize = 2 * REACH + 1;
/// A search follows each time that the gate has been open this much: a few times a second in speech.
const SEARCH_ACTIVITY: f32 = 2.0;
/// The share of the correlation that survives a search: in the whole range, and in the quick memory near the delay.
const KEEP: f32 = 0.95;
const QUICK_KEEP: f32 = 0.6;
/// How many times the mean power a peak needs to be believed. Unrelated speech stays below it.
const BELIEVED: f32 = 30.0;
/// An earlier peak with this share of the strongest one's power, at most this long before it, is the direct sound.
const DIRECT_SHARE: f32 = 0.3;
const PRECEDENCE_S: f32 = 0.04;
/// A performer's delay moves less than this between searches.
const DRIFT_S: f32 = 0.0012;

#[derive(Clone)]
pub struct DelayFinder {
    bin_hz: f32,
    fft: Arc<dyn Fft<f32>>,
    buffer: Vec<Complex32>,
    scratch: Vec<Complex32>,
    /// By lag, from `-MAX_LAG` on.
    spectra: Vec<Cells>,
    quick: Vec<Cells>,
    /// The correlation's power around each lag.
    power: Vec<[f32; SPAN]>,
    activity: f32,
    searches: u32,
    lock: Option<Lock>,
    /// Searches in a row that have favoured another delay.
    doubts: u32,
}

#[derive(Clone)]
struct Lock {
    delay_s: f32,
    lag: isize,
    /// Delays a spot's cells by what is left over after whole frames.
    steering: Cells,
    /// The correlation's sign at the delay, averaged.
    polarity: f32,
}

impl DelayFinder {
    pub fn new(bin_hz: f32) -> Self {
        let fft = FftPlanner::new().plan_fft_inverse(POINTS);
        Self {
            bin_hz,
            buffer: vec![Complex32::ZERO; POINTS],
            scratch: vec![Complex32::ZERO; fft.get_inplace_scratch_len()],
            fft,
            spectra: vec![Cells::default(); LAGS],
            quick: vec![Cells::default(); LAGS],
            power: vec![[0.0; SPAN]; LAGS],
            activity: 0.0,
            searches: 0,
            lock: None,
            doubts: 0,
        }
    }

    pub fn reset(&mut self) {
        self.spectra.fill(Cells::default());
        self.quick.fill(Cells::default());
        (self.activity, self.searches, self.lock, self.doubts) = (0.0, 0, None, 0);
    }

    /// The delay, and whether the spot is inverted.
    pub fn found(&self) -> Option<(f32, bool)> {
        self.lock.as_ref().map(|lock| (lock.delay_s, lock.polarity < 0.0))
    }

    pub fn steering(&self) -> Option<(isize, &Cells)> {
        self.lock.as_ref().map(|lock| (lock.lag, &lock.steering))
    }

    #[inline(always)]
    pub fn correlate(&mut self, lag: isize, spot: &Cells, main: &Cells) {
        let (index, product) = ((lag + MAX_LAG) as usize, spot.cross(*main));
        self.spectra[index] = self.spectra[index] + product;
        if self.lock.as_ref().is_some_and(|lock| lock.lag.abs_diff(lag) <= 1) {
            self.quick[index] = self.quick[index] + product;
        }
    }

    /// `keep` scales all that was heard before. Returns whether the delay has jumped to another sound.
    #[inline(always)]
    pub fn end_frame(&mut self, activity: f32, keep: f32) -> bool {
        if keep < 0.99 {
            self.fade(keep, keep);
            self.searches = (self.searches as f32 * keep) as u32;
        }
        self.activity += activity;
        if self.activity < SEARCH_ACTIVITY {
            return false;
        }
        (self.activity, self.searches) = (0.0, self.searches.saturating_add(1));
        let jumped = self.search();
        self.fade(KEEP, QUICK_KEEP);
        jumped
    }

    #[inline(always)]
    fn fade(&mut self, keep: f32, quick_keep: f32) {
        for (spectra, keep) in [(&mut self.spectra, keep), (&mut self.quick, quick_keep)] {
            for spectrum in spectra {
                // The offset keeps an idle lag from turning denormal.
                *spectrum = *spectrum * keep + Complex { re: 1e-9.into(), im: 1e-9.into() };
            }
        }
    }

    #[inline(always)]
    fn search(&mut self) -> bool {
        for index in 0..LAGS {
            self.power[index] = self.correlation(self.spectra[index]);
        }
        let all = self.power.as_flattened();
        let mean = all.iter().sum::<f32>() / all.len() as f32;
        let strongest = self.peak(f32::NEG_INFINITY, f32::INFINITY, 0.0);
        let direct =
            self.peak(strongest.0 - PRECEDENCE_S, strongest.0, (DIRECT_SHARE * strongest.1).max(BELIEVED * mean));
        let is_believed = strongest.1 > (BELIEVED + 200.0 / (self.searches as f32).powi(2)) * mean;
        let Some(locked_s) = self.lock.as_ref().map(|lock| lock.delay_s) else {
            if is_believed {
                self.steer(direct.0);
            }
            return false;
        };
        let lasting = self.peak(locked_s - DRIFT_S / 2.0, locked_s + DRIFT_S / 2.0, 0.0);
        let quick = self.quick_peak(locked_s, lasting.0);
        // A walking performer smears the lasting correlation, and only the quick one shows where the delay is now.
        let is_walking = quick.2 > 2.0 && quick.1 > 0.08 * lasting.1;
        let is_outdone = is_believed
            && (direct.0 - locked_s).abs() > DRIFT_S / 2.0
            && (direct.0 < locked_s || direct.1 > 3.0 * lasting.1);
        self.doubts = if is_outdone && quick.1 < 0.1 * direct.1
            || is_outdone && !is_walking && direct.1 > DIRECT_SHARE * lasting.1
        {
            self.doubts + 1
        } else {
            0
        };
        if self.doubts >= 3 {
            self.doubts = 0;
            self.steer(direct.0);
            return (direct.0 - locked_s).abs() > 3.0 * DRIFT_S;
        }
        self.steer(if is_walking { quick.0 } else { lasting.0 });
        false
    }

    /// The power of the cross-correlation's envelope around one lag.
    #[inline(always)]
    fn correlation(&mut self, spectrum: Cells) -> [f32; SPAN] {
        // Evening out the bins sharpens the peak.
        let even = spectrum * (1.0 / (spectrum.in_phase(spectrum) + 1e-12).log2().map(|x| x * 0.125).exp2());
        self.buffer.fill(Complex32::ZERO);
        for bin in 0..BINS {
            self.buffer[bin] = Complex32::new(even.re[bin], even.im[bin]);
        }
        self.fft.process_with_scratch(&mut self.buffer, &mut self.scratch);
        std::array::from_fn(|point| self.buffer[(point + POINTS - REACH) % POINTS].norm_sqr())
    }

    fn delay_at(&self, index: usize, point: f32) -> f32 {
        (index as isize - MAX_LAG) as f32 * HOP_S + (point - REACH as f32) / (POINTS as f32 * self.bin_hz)
    }

    /// The delay and power of the first peak in a range that exceeds `enough`, or else of its highest point.
    fn peak(&self, from_s: f32, to_s: f32, enough: f32) -> (f32, f32) {
        let mut best = (to_s.min(1.0), 0.0);
        for (index, power) in self.power.iter().enumerate() {
            if self.delay_at(index, SPAN as f32) < from_s || self.delay_at(index, 0.0) > to_s {
                continue;
            }
            for (point, around) in
                power.windows(3).enumerate().filter(|(_, around)| around[1] >= around[0].max(around[2]))
            {
                let delay_s = self.delay_at(index, point as f32 + 1.0 + vertex(around));
                if around[1] > best.1 && (from_s..=to_s).contains(&delay_s) {
                    best = (delay_s, around[1]);
                    if enough > 0.0 && around[1] > enough {
                        return best;
                    }
                }
            }
        }
        if best.1 == 0.0 && from_s.is_finite() { (from_s.midpoint(to_s), 0.0) } else { best }
    }

    /// The quick correlation's peak near `locked_s`: its delay, its power, and that over the power at `lasting_s`.
    #[inline(always)]
    fn quick_peak(&mut self, locked_s: f32, lasting_s: f32) -> (f32, f32, f32) {
        let index = ((locked_s / HOP_S).round() as isize + MAX_LAG).clamp(0, LAGS as isize - 1) as usize;
        let rest = locked_s - self.delay_at(index, REACH as f32);
        let power = self.correlation(self.steering_for(rest).cross(self.quick[index]));
        let point_of =
            |delay_s: f32| ((delay_s - locked_s) * POINTS as f32 * self.bin_hz + REACH as f32).round() as usize;
        let near = point_of(locked_s - DRIFT_S)..=point_of(locked_s + DRIFT_S);
        let best = near.max_by(|&a, &b| power[a].total_cmp(&power[b])).unwrap_or(REACH);
        let delay_s = self.delay_at(index, best as f32 + vertex(&power[best - 1..])) + rest;
        (delay_s, power[best], power[best] / (power[point_of(lasting_s)] + 1e-12))
    }

    fn steering_for(&self, delay_s: f32) -> Cells {
        let phases = Lanes::<BINS>::from_fn(|bin| -TAU * (FIRST_BIN + bin) as f32 * self.bin_hz * delay_s);
        Complex { re: phases.map(f32::cos), im: phases.map(f32::sin) }
    }

    fn steer(&mut self, delay_s: f32) {
        let lag = ((delay_s / HOP_S).round() as isize).clamp(-MAX_LAG, MAX_LAG);
        let delay_s = delay_s.clamp((lag as f32 - 0.5) * HOP_S, (lag as f32 + 0.5) * HOP_S);
        let steering = self.steering_for(delay_s - lag as f32 * HOP_S);
        // Low frequencies decide the polarity, since a small error in the delay turns them least.
        let agreement = steering.in_phase(self.spectra[(lag + MAX_LAG) as usize])[2..24].iter().sum::<f32>();
        let polarity = 0.9 * self.lock.as_ref().map_or(0.0, |lock| lock.polarity) + agreement;
        self.lock = Some(Lock { delay_s, lag, steering, polarity });
    }
}

/// Where a parabola through three points peaks, from the middle one.
fn vertex(around: &[f32]) -> f32 {
    (0.5 * (around[2] - around[0]) / (2.0 * around[1] - around[0] - around[2] + 1e-20)).clamp(-0.5, 0.5)
}
