//! What the direction network is shown of each band.
//!
//! The order and the scaling of all this belong to the weights: see `FullModel::FEATURE_VERSION`.

mod extractor;

use bytemuck::{Pod, Zeroable};
pub(super) use extractor::FeatureExtractor;

use super::{BANDS, Bands};
use crate::{dsp::simd::Vectors, nn::row_count};

pub const FEATURES: usize = row_count::<Invariants, BANDS>();
pub const VECTORS: usize = 15;

/// The equivariant vectors, by their places in [`BandFeatures::vectors`]. Most are an intensity over its energy.
mod vector {
    /// The band's own active and reactive intensity.
    pub const OWN: usize = 0;
    pub const REACTIVE: usize = 1;
    /// The later half of the window, the previous hop, and the neighbouring bands.
    pub const ADJACENT: usize = 2;
    /// The band over 20 ms and 150 ms.
    pub const PAST: usize = 5;
    /// All bands, now and over 30 ms.
    pub const BROADBAND: usize = 7;
    /// The bands around it where they rose: now, over 50 ms and over 250 ms.
    pub const WIDE: usize = 9;
    /// The envelope's peaks, their leading edges, and the peaks over 30 ms.
    pub const ENVELOPE: usize = 12;
}

#[derive(Clone)]
pub struct BandFeatures {
    pub invariants: Invariants,
    /// These turn with the scene. The network mixes each vote from them.
    pub vectors: [Vectors<BANDS>; VECTORS],
    pub intensity_direction: Vectors<BANDS>,
    /// log₂ of the energy, and how far that lies above the noise floor.
    pub loudness: Bands,
    pub prominence: Bands,
}

impl Default for BandFeatures {
    fn default() -> Self {
        let (vectors, intensity_direction, loudness, prominence) = Default::default();
        Self { invariants: Invariants::zeroed(), vectors, intensity_direction, loudness, prominence }
    }
}

/// The network's inputs. None changes when the scene is rotated or its level changes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Invariants {
    // How nearly the band is one plane wave.
    coherence: Bands,
    diffuseness: Bands,
    velocity_excess: Bands,
    reactivity: Bands,
    reactive_along_active: Bands,
    frequency: Bands,

    // How far it has risen, since the direct sound comes first.
    rise_over_hops: [Bands; 2],
    rise_over_means: [Bands; 2],
    rise_over_floor: Bands,
    rise_over_peak: Bands,

    /// Against the vectors from [`vector::ADJACENT`] on.
    adjacent: [Agreement; 3],
    rise_within_window: Bands,
    rise_over_neighbours: Bands,
    /// Against those from [`vector::PAST`] on.
    past: [Agreement; 2],

    /// Against all bands: now, over 30 ms and over 300 ms.
    broadband: [BroadbandAgreement; 3],
    rise_over_other_bands: Bands,
    broadband_coherence: Bands,

    /// Against the vectors from [`vector::WIDE`] on.
    wide: [PooledAgreement; 3],
    reactive_along_wide: Bands,
    /// Each of those against the next.
    wide_steadiness: [Bands; 2],

    /// Against the vectors from [`vector::ENVELOPE`] on.
    envelope: [PooledAgreement; 3],
    envelope_against_wide: Bands,
    envelope_unsteadiness: Bands,
    envelope_novelty: Bands,
}

/// How diffuse another measurement is, and how well its direction agrees with the band's.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Agreement {
    diffuseness: Bands,
    alignment: Bands,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct PooledAgreement {
    agreement: Agreement,
    weight: Bands,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct BroadbandAgreement {
    alignment: Bands,
    weight: Bands,
}
