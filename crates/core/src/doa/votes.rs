use super::{BANDS, Bands, RotationRate, cross_spectra::BAND_CENTRES_HZ};
use crate::dsp::simd::Vectors;

/// Above this, the spacing of real capsules bends directions further than the simulator's do.
const TRUSTED_HZ: f32 = 3_500.0;

/// One hop's votes: a direction for each band, and how far to trust it.
#[derive(Clone, Default)]
pub struct Votes {
    pub direction: Vectors<BANDS>,
    /// From 0 to 1, as the network gave it.
    pub network_weight: Bands,
    /// As the tracker counts it: less in wind and in high bands.
    pub weight: Bands,
    /// Where each band's sound came from, direct or not.
    pub intensity_direction: Vectors<BANDS>,
    /// The mean square of W in each band, then its parts that are sound and that are wind.
    pub power: Bands,
    pub sound_power: Bands,
    pub wind_power: Bands,
    /// log₂ of the energy, and how far that lies above the noise floor.
    pub loudness: Bands,
    pub prominence: Bands,
    pub rotation: RotationRate,
}

/// How far real microphones can be trusted in each band.
#[inline(always)]
pub fn band_trust() -> Bands {
    let lowness = (TRUSTED_HZ * TRUSTED_HZ) / (BAND_CENTRES_HZ * BAND_CENTRES_HZ);
    (lowness * lowness).clamp(0.12, 1.0)
}
