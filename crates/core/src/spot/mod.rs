//! Finds where each spot microphone's source is in the ambisonic scene.
//!
//! 1. `gate`: which of a spot's time-frequency cells hold its own source, and not bleed or noise.
//!    `main_frame`: which of the main microphone's are quiet enough to show it.
//! 2. `delay`: where the spot's cross-correlation with W peaks. That is the direct sound. `walk` keeps up
//!    with it while the performer moves.
//! 3. `bearing`: the same cross-spectrum with X, Y and Z at that delay, pooled in the tracker's memories.
//! 4. `panner`: encodes the spots at those directions.

mod bearing;
mod correlator;
mod delay;
mod gate;
mod main_frame;
mod panner;
mod walk;

pub use panner::{Output, Panner, PannerSettings};

use self::{
    bearing::{Bearing, Bearings},
    delay::{DelayFinder, MAX_LAG, SAME_S},
    gate::Gate,
    main_frame::{MainFrame, UsualLevel},
};
use crate::{
    Direction, ESTIMATES_PER_SECOND, Frame,
    full::transform::{Bins, Transform},
    lanes::{Complex, Lanes, vectorized},
};

pub const SPOTS: usize = 4;
pub const MAX_SPOT_DELAY_MS: f32 = 150.0;
/// Spots are compared with the main microphone from 190 Hz to 4.1 kHz, where microphones are right.
const FIRST_BIN: usize = 3;
const BINS: usize = 64;
/// Frames kept of each signal.
const HISTORY: usize = 32;
/// A silent channel stays connected for this many steps: long enough for a gated microphone's pauses if its source
/// has been found, and briefly if it may only have carried a stray sound.
const FOUND_HOLD_STEPS: u32 = 10 * ESTIMATES_PER_SECOND;
const STRAY_HOLD_STEPS: u32 = ESTIMATES_PER_SECOND;

type Cells = Complex<BINS>;

/// Where a spot belongs in the scene.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Placement {
    pub direction: Direction,
    /// How much later the main microphone hears the source than the spot does.
    pub delay_ms: f32,
    /// Whether the spot's polarity is opposite to the main microphone's.
    pub inverted: bool,
}

/// What is known of one spot.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Spot {
    /// Whether its channel has carried any signal in the last second, or the last ten once the spot has been found.
    pub connected: bool,
    /// Whether its own source sounds now.
    pub sounding: bool,
    /// `None` until it has been found in the main audio. It holds through pauses.
    pub placement: Option<Placement>,
    pub confidence: f32,
    /// The spot's own RMS level, in dBFS.
    pub level_db: f32,
}

#[derive(Clone)]
struct SpotState {
    gate: Gate,
    /// Its gated cells at unit magnitude, and the gate's mean, as rings by frame.
    cells: [Cells; HISTORY],
    activity: [f32; HISTORY],
    delay: DelayFinder,
    bearing: Bearing,
    has_had_signal: bool,
    /// `None` while it is not connected.
    silent_steps: Option<u32>,
    was_found: bool,
}

pub(crate) struct SpotFinder {
    transform: Transform,
    /// A ring by frame.
    main: Vec<MainFrame>,
    usual: UsualLevel,
    spots: Vec<SpotState>,
    bearings: Bearings,
    /// Whether any spot has been pushed since the last reset. Until then, spots cost nothing.
    in_use: bool,
}

impl SpotFinder {
    pub fn new(sample_rate_hz: u32) -> Self {
        let transform = Transform::new(sample_rate_hz);
        let spot = SpotState {
            gate: Gate::default(),
            cells: [Cells::default(); HISTORY],
            activity: [0.0; HISTORY],
            delay: DelayFinder::new(transform.bin_hz()),
            bearing: Bearing::default(),
            has_had_signal: false,
            silent_steps: None,
            was_found: false,
        };
        Self {
            transform,
            main: vec![Default::default(); HISTORY],
            spots: vec![spot; SPOTS],
            usual: UsualLevel::default(),
            bearings: Bearings::default(),
            in_use: false,
        }
    }

    /// Forgets what was learnt, but not which spots are connected.
    pub fn reset(&mut self) {
        if std::mem::take(&mut self.in_use) {
            self.main.fill(Default::default());
            (self.usual, self.bearings) = Default::default();
            for spot in &mut self.spots {
                (spot.gate, spot.bearing, spot.activity) = Default::default();
                spot.cells.fill(Cells::default());
                spot.delay.reset();
            }
        }
    }

    /// Takes the spots' samples for a stretch that `main` is about to take, within one hop.
    pub fn push(&mut self, audio: &[Frame], main: &Transform) {
        if !self.in_use {
            if audio.as_flattened().iter().all(|&sample| sample == 0.0) {
                return;
            }
            self.in_use = true;
            self.transform.restart_beside(main);
        }
        self.transform.push(audio);
    }

    pub fn in_use(&self) -> bool {
        self.in_use
    }

    /// Compares the frame that has just ended with the main microphone's, which is `None` in silence.
    pub fn compare(&mut self, main: Option<&[Bins; 4]>) {
        let frame = self.transform.frames() as usize;
        let has_sound = !self.transform.is_silent();
        if has_sound {
            self.transform.run();
        }
        vectorized(
            #[inline(always)]
            || {
                self.main[frame % HISTORY] = main.map_or_else(
                    Default::default,
                    #[inline(always)]
                    |channels| MainFrame::new(channels, &mut self.usual),
                );
                let mut cells = [Cells::default(); SPOTS];
                let mut powers = [Lanes::ZERO; SPOTS];
                for index in (0..SPOTS).filter(|_| has_sound) {
                    cells[index] = self.transform.channels[index].load(FIRST_BIN);
                    powers[index] = cells[index].in_phase(cells[index]);
                }
                let scales = std::array::from_fn(|index| self.spots[index].gate.scale());
                for (index, spot) in self.spots.iter_mut().enumerate() {
                    if powers[index].sum() > gate::SILENCE {
                        (spot.has_had_signal, spot.silent_steps) = (true, Some(0));
                    }
                    if spot.has_had_signal {
                        let gate = spot.gate.open(index, &powers, &scales);
                        spot.activity[frame % HISTORY] = gate.sum() / BINS as f32;
                        spot.cells[frame % HISTORY] = cells[index] * (gate / (powers[index] + 1e-20).sqrt());
                        spot.compare(index, frame, &self.main, &mut self.bearings);
                    }
                }
            },
        );
    }

    /// Ends a 10 ms step.
    pub fn step(&mut self, response: f32) -> [Spot; SPOTS] {
        if self.in_use {
            self.bearings.step(response);
        }
        std::array::from_fn(|index| {
            let spot = &mut self.spots[index];
            let placement = spot.delay.found().zip(self.bearings.direction(index));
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
                confidence: placement.map_or(0.0, |_| self.bearings.confidence(index)),
                level_db: spot.gate.level_db(),
            }
        })
    }
}

impl SpotState {
    #[inline(always)]
    fn compare(&mut self, index: usize, frame: usize, main: &[MainFrame], bearings: &mut Bearings) {
        // For a lag of either sign, the later signal's newest frame meets an older one of the earlier signal.
        let frames = |lag: isize| [lag.max(0), (-lag).max(0)].map(|age| (frame + HISTORY - age as usize) % HISTORY);
        for lag in -MAX_LAG..=MAX_LAG {
            let [own, other] = frames(lag);
            if self.activity[own] > gate::CLOSED {
                self.delay.correlate(lag, &self.cells[own], &main[other].pressure);
            }
        }
        let before_s = self.delay.in_use_s();
        let is_lost = self.delay.end_frame(frame, self.activity[frame % HISTORY], self.gate.take_rise());
        // An early reflection comes from nearly the same place as the direct sound, but in another phase.
        if is_lost || (self.delay.in_use_s() - before_s).abs() > SAME_S {
            self.bearing = Bearing::new(&self.delay.cross_spectrum());
        }
        if is_lost {
            bearings.forget(index);
        }
        if let Some((lag, steering)) = self.delay.steering() {
            let [own, other] = frames(lag);
            if self.activity[own] > gate::CLOSED {
                let cells = self.cells[own].times(*steering) * main[other].weights_against(bearings.direction(index));
                let vote = self.bearing.vote(&cells, &main[other].channels, self.activity[own]);
                bearings.add(index, vote, self.activity[own]);
            }
        }
    }
}
