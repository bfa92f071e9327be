//! What is new in each bin: the residual of a prediction, whitened, and weighted by how likely it is to be direct sound.

use super::{
    cross_spectra::{EMPTY_ENERGY, FIRST_BIN},
    prediction::Predictor,
};
use crate::dsp::{
    field::{self, Field, energy_and_intensity},
    simd::{Lanes, Vectors, in_turn},
    stft::{BIN_HZ, Bins, LEAKAGE},
};

/// The bins in use reach 5.1 kHz. Above that, real microphones point elsewhere.
pub const BINS: usize = 80;

pub struct Novelty {
    predictors: [Predictor; BINS / 16],
    /// It rises gently with frequency, and is 0 outside the user's range.
    emphasis: Lanes<BINS>,
    /// The residual's energy over 30 ms and 250 ms.
    recent: Lanes<BINS>,
    lasting: Lanes<BINS>,
    pub spectra: Field<BINS>,
    /// log₂ of how much weaker the residual has just been than the bin. It is high where the bin only rings.
    pub prediction_gain: Lanes<BINS>,
}

impl Default for Novelty {
    fn default() -> Self {
        let (predictors, recent, lasting, spectra, prediction_gain) = Default::default();
        Self { predictors, emphasis: emphasis(0.0, f32::INFINITY), recent, lasting, spectra, prediction_gain }
    }
}

impl Novelty {
    pub fn forget(&mut self) {
        (self.predictors, self.recent, self.lasting, self.prediction_gain) = Default::default();
    }

    pub fn set_band(&mut self, low_hz: f32, high_hz: f32) {
        self.emphasis = emphasis(low_hz, high_hz);
    }

    /// Takes each hop in turn.
    #[inline(always)]
    pub fn measure(&mut self, channels: &[Bins; 4]) {
        let mut heard = Lanes::ZERO;
        for (block, predictor) in in_turn(&mut self.predictors).enumerate() {
            let field = field::load(channels, FIRST_BIN + 16 * block);
            heard[16 * block..][..16].copy_from_slice(&(field::energy(field) + EMPTY_ENERGY).0);
            let residual = predictor.residual(field);
            for (whole, part) in self.spectra.iter_mut().zip(&residual) {
                whole.re[16 * block..][..16].copy_from_slice(&part.re.0);
                whole.im[16 * block..][..16].copy_from_slice(&part.im.0);
            }
        }
        let gain = self.weigh(heard);
        for channel in in_turn(&mut self.spectra) {
            *channel = *channel * gain;
        }
    }

    /// `heard` is the energy before the prediction.
    #[inline(always)]
    fn weigh(&mut self, heard: Lanes<BINS>) -> Lanes<BINS> {
        let [energy, x, y, z] = energy_and_intensity(self.spectra);
        let (energy, intensity) = (energy + EMPTY_ENERGY, Vectors { x, y, z });
        let per_energy = 1.0 / energy;
        let direction = intensity * per_energy;
        let rise = (1.0 - self.recent * 1.7 * per_energy).max(0.15);
        self.prediction_gain += ((heard * per_energy).log2().clamp(-4.0, 4.0) + 1e-6 - self.prediction_gain) * 0.6;
        self.recent += (energy - self.recent) * 0.15;
        let usual = self.recent * 0.9 + energy * 0.1 + heard.largest() * LEAKAGE;
        // Held near the usual energy, so that a bang does not hide what follows it.
        self.lasting = (self.lasting + (usual - self.lasting) * 0.02).max(usual / 16.0).min(usual * 16.0);
        // Whitening sharpens each pulse, but would lift the noise if it were complete. A bin that has just begun to
        // sound is left louder still.
        let usual = usual.log2();
        let whitening =
            heard.log2() * 0.2 - usual * 0.35 - self.lasting.log2() * 0.25 - usual.sum() * (0.1 / BINS as f32);
        let coherence = (direction.dot(&direction) + 0.05).log2() * 0.7;
        (whitening + coherence).exp2() * rise * self.emphasis
    }
}

fn emphasis(low_hz: f32, high_hz: f32) -> Lanes<BINS> {
    let frequencies = Lanes::from_fn(|bin| (FIRST_BIN + bin) as f32 * BIN_HZ);
    frequencies.map(|hz| if (low_hz..=high_hz).contains(&hz) { (hz / 2_000.0).powf(0.2) } else { 0.0 })
}
