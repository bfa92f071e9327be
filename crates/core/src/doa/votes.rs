use super::{BANDS, Bands, RotationRate};
use crate::dsp::simd::Vectors;

const DRY_WEIGHT: f32 = 12.0;

/// One step's votes: a direction for each band, and how far to trust it.
#[derive(Clone, Default)]
pub struct Votes {
    pub direction: Vectors<BANDS>,
    /// From 0 to 1, as the network gave it.
    pub network_weight: Bands,
    /// As the tracker counts it: less in wind.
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

impl Votes {
    /// Whether Z is empty, in a room. A dry source that is panned level has far more weight.
    pub fn lack_height(&self) -> bool {
        self.intensity_direction.z.iter().all(|z| z.abs() < 1e-4) && self.weight.sum() < DRY_WEIGHT
    }
}
