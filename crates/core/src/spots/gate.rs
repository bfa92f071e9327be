//! Tells a spot's own source from bleed and noise, which are quieter.

use super::BINS;
use crate::{SPOTS, dsp::simd::Lanes};

/// A hop with less power, −100 dBFS, holds nothing.
pub const SILENCE: f32 = 1e-10;
/// A hop whose cells are open less than this, on average, is skipped.
pub const CLOSED: f32 = 0.01;
/// The gate opens between these levels, in octaves of power from the source's usual loud hops: −12 and −6 dB.
const OPENING: (f32, f32) = (-4.0, -2.0);
/// In each open hop the usual level moves this far up or down, in octaves, so it settles where a fifth are louder.
const CLIMB: (f32, f32) = (0.04, 0.01);
/// In a pause it sinks 3 dB a minute, so that one loud accident does not shut the gate for good.
const SINK: f32 = 8e-5;
const SOUNDING_HOPS: u32 = 60;

#[derive(Clone)]
pub struct Gate {
    /// log₂ of the power of the source's loud hops.
    usual: f32,
    /// How far `usual` has leapt since it was last asked.
    rise: f32,
    /// The recent power in each bin, the floor under it, and the power of all bins over 100 ms.
    recent: Lanes<BINS>,
    floor: Lanes<BINS>,
    /// The source's mean power in each bin, as a share of `usual`.
    spectrum: Lanes<BINS>,
    /// The mean power in each bin while the source pauses.
    bleed: Lanes<BINS>,
    power: f32,
    /// The power over 20 ms, so that a click is not taken for the source.
    envelope: f32,
    closed_hops: u32,
}

impl Default for Gate {
    fn default() -> Self {
        Self {
            usual: SILENCE.log2(),
            rise: 0.0,
            recent: Lanes::ZERO,
            floor: Lanes::ZERO,
            spectrum: Lanes::splat(0.3 / BINS as f32),
            bleed: Lanes::ZERO,
            power: 0.0,
            envelope: 0.0,
            closed_hops: u32::MAX,
        }
    }
}

impl Gate {
    /// Brings this spot's power to a scale that all spots share, whatever their gains.
    pub fn scale(&self) -> f32 {
        (-self.usual).exp2()
    }

    /// How far each cell of spot `index` is open, from 0 to 1.
    #[inline(always)]
    pub fn open(&mut self, index: usize, powers: &[Lanes<BINS>; SPOTS], scales: &[f32; SPOTS]) -> Lanes<BINS> {
        let power = powers[index] + 1e-18;
        let total = power.sum();
        self.power += (total - self.power) * 0.05;
        self.envelope += (total - self.envelope) * 0.25;
        let level = self.envelope.log2();
        let leap = (level - self.usual - 2.0).max(0.0) * 0.1;
        (self.usual, self.rise) = (self.usual + leap, self.rise + leap);
        let opening = ((level.max(total.log2()) - self.usual - OPENING.0) / (OPENING.1 - OPENING.0)).clamp(0.0, 1.0)
            * f32::from(total > SILENCE);
        self.usual += opening * if level > self.usual { CLIMB.0 } else { -CLIMB.1 } - SINK * f32::from(total > SILENCE);

        // A cell that is stronger in another spot is that one's source.
        let mut rival = Lanes::splat(0.0);
        for other in (0..SPOTS).filter(|&other| other != index && scales[other] < 0.1 / SILENCE) {
            rival = rival.max(powers[other] * (scales[other] / scales[index]));
        }
        // The direct sound stands out most where the spot rises, before its own reverberation builds up.
        let onset = power / (power + self.recent * 2.0);
        // Bleed and noise fill the cells where the source is weak.
        let typical = self.spectrum / scales[index];
        let own = power / (power + rival * 0.4 + self.floor * 2.0 + typical * 0.1 + self.bleed * 5.0);
        self.bleed += (power - self.bleed) * if opening == 0.0 { 0.01 } else { 0.0 };
        self.spectrum += ((power * scales[index]).min(1.0) - self.spectrum) * (opening * 0.01);
        self.recent += (power - self.recent) * 0.15;
        self.floor = (self.floor * 1.002 + 1e-16).min(self.recent);
        let gate = (onset * own * own * opening).max(1e-6);
        self.closed_hops = if opening > 0.5 && gate.sum() > 2.0 * CLOSED * BINS as f32 {
            0
        } else {
            self.closed_hops.saturating_add(1)
        };
        gate
    }

    /// When the spot turns out to be much louder than thought, what was heard before was bleed.
    /// This is how much of it to keep.
    pub fn take_rise(&mut self) -> f32 {
        (-std::mem::take(&mut self.rise)).exp2()
    }

    pub fn is_sounding(&self) -> bool {
        self.closed_hops < SOUNDING_HOPS
    }

    pub fn level_db(&self) -> f32 {
        10.0 * self.power.max(1e-12).log10()
    }
}
