//! Finds where each spot microphone's source is in the ambisonic scene.
//!
//! 1. `gate`: which of a spot's time-frequency cells hold its own source, and not bleed or noise.
//!    `main_spectrum`: which of the main microphone's are quiet enough to show it.
//! 2. `delay`: where the spot's cross-correlation with W peaks. That is the direct sound. `delay_rate` keeps up
//!    with it while the performer moves.
//! 3. `direction`: the same cross-spectrum with X, Y and Z at that delay, pooled over time.
//! 4. `hold`: each spot's mode, and its place while it is not found.

mod correlator;
mod delay;
mod delay_rate;
mod direction;
mod gate;
mod hold;
mod main_spectrum;

pub(crate) use hold::SpotHold;
pub use hold::{SpotInput, SpotMode, SpotSettings};

use self::{
    delay::{DelayFinder, MAX_LAG, SAME_S},
    direction::{PhaseReference, SpotDirections},
    gate::Gate,
    main_spectrum::{MainSpectrum, UsualLevel},
};
use crate::{
    ESTIMATES_PER_SECOND, Placement, SPOTS, Spot,
    dsp::{
        field::Whitening,
        simd::{Complex, Lanes, vectorized},
        stft::{Bins, Stft},
    },
};

/// One sample of each spot.
pub type SpotFrame = [f32; SPOTS];

pub const MAX_SPOT_DELAY_MS: f32 = 150.0;
/// Spots are compared with the main microphone from 190 Hz to 4.1 kHz, where microphones are right.
const FIRST_BIN: usize = 3;
const BINS: usize = 64;
/// Hops kept of each signal.
const RING_HOPS: usize = 32;
/// A silent channel stays connected for this many steps: long enough for a gated microphone's pauses if its source
/// has been found, and briefly if it may only have carried a stray sound.
const FOUND_HOLD_STEPS: u32 = 10 * ESTIMATES_PER_SECOND;
const STRAY_HOLD_STEPS: u32 = ESTIMATES_PER_SECOND;

type Cells = Complex<BINS>;

#[derive(Clone)]
struct SpotState {
    gate: Gate,
    /// Its gated cells at unit magnitude, and the gate's mean, as rings by hop.
    cells: [Cells; RING_HOPS],
    activity: [f32; RING_HOPS],
    delay: DelayFinder,
    phase: PhaseReference,
    has_had_signal: bool,
    /// `None` while it is not connected.
    silent_steps: Option<u32>,
    was_found: bool,
}

pub(crate) struct SpotFinder {
    stft: Stft<SPOTS>,
    /// A ring by hop.
    main: Vec<MainSpectrum>,
    usual: UsualLevel,
    spots: Vec<SpotState>,
    directions: SpotDirections,
    /// Whether any spot has been pushed since the last reset. Until then, spots cost nothing.
    in_use: bool,
}

impl SpotFinder {
    pub fn new(sample_rate_hz: u32) -> Self {
        let stft = Stft::new(sample_rate_hz);
        let spot = SpotState {
            gate: Gate::default(),
            cells: [Cells::default(); RING_HOPS],
            activity: [0.0; RING_HOPS],
            delay: DelayFinder::new(stft.bin_hz()),
            phase: PhaseReference::default(),
            has_had_signal: false,
            silent_steps: None,
            was_found: false,
        };
        Self {
            stft,
            main: vec![Default::default(); RING_HOPS],
            spots: vec![spot; SPOTS],
            usual: UsualLevel::default(),
            directions: SpotDirections::default(),
            in_use: false,
        }
    }

    /// Forgets what was learnt, but not which spots are connected.
    pub fn reset(&mut self) {
        if std::mem::take(&mut self.in_use) {
            self.main.fill(Default::default());
            (self.usual, self.directions) = Default::default();
            for spot in &mut self.spots {
                (spot.gate, spot.phase, spot.activity) = Default::default();
                spot.cells.fill(Cells::default());
                spot.delay.reset();
            }
        }
    }

    /// Takes the spots' samples from `position` on, within one hop.
    pub fn push(&mut self, audio: &[SpotFrame], position: u64) {
        if !self.in_use {
            if audio.as_flattened().iter().all(|&sample| sample == 0.0) {
                return;
            }
            self.in_use = true;
            self.stft.restart_at(position);
        }
        self.stft.push(audio);
    }

    pub fn in_use(&self) -> bool {
        self.in_use
    }

    /// Compares the hop that has just ended with the main microphone's, which is `None` in silence.
    pub fn compare(&mut self, main: Option<&[Bins; 4]>) {
        let hop = self.stft.hops() as usize;
        let spectra = self.stft.transform();
        vectorized(
            #[inline(always)]
            || {
                self.main[hop % RING_HOPS] = main.map_or_else(
                    Default::default,
                    #[inline(always)]
                    |channels| MainSpectrum::new(channels, &mut self.usual),
                );
                let mut cells = [Cells::default(); SPOTS];
                let mut powers = [Lanes::ZERO; SPOTS];
                for (index, spectrum) in spectra.into_iter().flatten().enumerate() {
                    cells[index] = spectrum.load(FIRST_BIN);
                    powers[index] = cells[index].in_phase(cells[index]);
                }
                let scales = std::array::from_fn(|index| self.spots[index].gate.scale());
                for (index, spot) in self.spots.iter_mut().enumerate() {
                    if powers[index].sum() > gate::SILENCE {
                        (spot.has_had_signal, spot.silent_steps) = (true, Some(0));
                    }
                    if spot.has_had_signal {
                        let gate = spot.gate.open(index, &powers, &scales);
                        spot.activity[hop % RING_HOPS] = gate.sum() / BINS as f32;
                        spot.cells[hop % RING_HOPS] = Whitening::new(powers[index] + 1e-20, gate).apply(cells[index]);
                        spot.compare(index, hop, &self.main, &mut self.directions);
                    }
                }
            },
        );
    }

    /// Ends a 10 ms step.
    pub fn step(&mut self, response: f32) -> [Spot; SPOTS] {
        if self.in_use {
            self.directions.step(response);
        }
        std::array::from_fn(|index| {
            let spot = &mut self.spots[index];
            let placement = spot.delay.found().zip(self.directions.direction(index));
            spot.was_found = spot.silent_steps.is_some() && (spot.was_found || placement.is_some());
            let hold_steps = if spot.was_found { FOUND_HOLD_STEPS } else { STRAY_HOLD_STEPS };
            spot.silent_steps = spot.silent_steps.map(|steps| steps + 1).filter(|&steps| steps <= hold_steps);
            Spot {
                connected: spot.silent_steps.is_some(),
                sounding: spot.gate.is_sounding(),
                placement: placement.map(|((delay_s, inverted), direction)| Placement {
                    direction,
                    delay_ms: delay_s * 1e3,
                    inverted,
                }),
                confidence: placement.map_or(0.0, |_| self.directions.confidence(index)),
                level_db: spot.gate.level_db(),
            }
        })
    }
}

impl SpotState {
    #[inline(always)]
    fn compare(&mut self, index: usize, hop: usize, main: &[MainSpectrum], directions: &mut SpotDirections) {
        // For a lag of either sign, the later signal's newest hop meets an older one of the earlier signal.
        let hops = |lag: isize| [lag.max(0), (-lag).max(0)].map(|age| (hop + RING_HOPS - age as usize) % RING_HOPS);
        for lag in -MAX_LAG..=MAX_LAG {
            let [own, other] = hops(lag);
            if self.activity[own] > gate::CLOSED {
                self.delay.correlate(lag, &self.cells[own], &main[other].pressure);
            }
        }
        let before_s = self.delay.in_use_s();
        let is_lost = self.delay.end_hop(hop, self.activity[hop % RING_HOPS], self.gate.take_rise());
        // An early reflection comes from nearly the same place as the direct sound, but in another phase.
        if is_lost || (self.delay.in_use_s() - before_s).abs() > SAME_S {
            self.phase = PhaseReference::new(&self.delay.cross_spectrum());
        }
        if is_lost {
            directions.forget(index);
        }
        if let Some((lag, steering)) = self.delay.steering() {
            let [own, other] = hops(lag);
            if self.activity[own] > gate::CLOSED {
                let cells = self.cells[own].times(*steering) * main[other].weights_against(directions.direction(index));
                let vote = self.phase.vote(&cells, &main[other].channels, self.activity[own]);
                directions.add(index, vote, self.activity[own]);
            }
        }
    }
}
