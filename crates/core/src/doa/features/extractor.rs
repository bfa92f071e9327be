//! Works out each step's features, from its chosen hops and the steps before it.

use glam::Vec3;

use super::{
    BandFeatures,
    vector::{ADJACENT, BROADBAND, ENVELOPE, OWN, PAST, REACTIVE, WIDE},
};
use crate::{
    doa::{
        BANDS, Bands,
        cross_spectra::{BAND_CENTRES_HZ, CrossSpectra, EMPTY_ENERGY, EnergyIntensity},
        envelopes::Pulses,
        selection::{Hop, HopSelection},
    },
    dsp::simd::{Lanes, Vectors},
};

#[derive(Clone)]
pub struct FeatureExtractor {
    /// Over about 150 ms.
    mean: EnergyIntensity,
    /// As log₂ of the energy.
    floor: Bands,
    peak: Bands,
    steps: u32,
    /// Over about 30 ms and 300 ms.
    broadband: [Broadband; 2],
    /// Means over about 50 ms and 250 ms of the intensity around each band, where that rose, and of how much it rose.
    wide: [EnergyIntensity; 2],
    /// The envelopes' peaks over about 30 ms.
    envelope: EnergyIntensity,
}

/// The sum of all bands' directions, each weighted by onset² × coherence⁸.
#[derive(Clone, Copy, Default)]
struct Broadband {
    vector: Vec3,
    weight: f32,
}

impl Broadband {
    #[inline(always)]
    fn mean(&self) -> Vec3 {
        self.vector / (self.weight + 1e-6)
    }
}

impl Default for FeatureExtractor {
    fn default() -> Self {
        let (empty, broadband) = (EnergyIntensity::EMPTY, Default::default());
        let quiet = empty.energy.log2();
        Self { mean: empty, floor: quiet, peak: quiet, steps: 0, broadband, wide: [empty; 2], envelope: empty }
    }
}

impl FeatureExtractor {
    /// Takes each step in turn.
    #[inline(always)]
    pub fn extract(&mut self, selection: &HopSelection, pulses: &Pulses, features: &mut BandFeatures) {
        let hop = selection.chosen();
        let per_energy = 1.0 / hop.spectra.whole.energy;
        features.loudness = hop.spectra.whole.energy.log2();
        features.prominence = features.loudness - self.floor;
        let coherence = describe_band(&hop.spectra, &per_energy, features);
        self.describe_rise(hop, features);
        compare_with_adjacent(hop, features);
        self.compare_with_past(hop, features);
        let onset = (1.0 - hop.past.mean.energy * per_energy).max(0.0);
        self.compare_with_broadband(&onset, &coherence, features);
        self.compare_with_wide_bands(&onset, features);
        self.compare_with_envelopes(pulses, features);
        self.remember(selection, features.loudness);
    }

    #[inline(always)]
    fn describe_rise(&self, hop: &Hop, BandFeatures { invariants, loudness, prominence, .. }: &mut BandFeatures) {
        invariants.rise_over_hops[0] = rise(*loudness - hop.past.previous.energy.log2());
        invariants.rise_over_hops[1] = rise(*loudness - hop.past.earlier_energy.log2());
        invariants.rise_over_means[0] = rise(*loudness - hop.past.mean.energy.log2());
        invariants.rise_over_means[1] = rise(*loudness - self.mean.energy.log2());
        invariants.rise_over_floor = rise(*prominence * 0.5) - 0.5;
        invariants.rise_over_peak = rise(*loudness - self.peak) + 0.7;
        invariants.rise_over_other_bands = rise(*loudness - Lanes::splat(loudness.sum() / BANDS as f32));
    }

    #[inline(always)]
    fn compare_with_past(&self, hop: &Hop, features: &mut BandFeatures) {
        let BandFeatures { invariants, vectors, intensity_direction: direction, .. } = features;
        for (index, other) in [&hop.past.mean, &self.mean].into_iter().enumerate() {
            let mean = other.mean();
            invariants.past[index].diffuseness = smallness(1.0 - mean.length()) - 0.5;
            invariants.past[index].alignment = direction.dot(&mean) * 1.5;
            vectors[PAST + index] = other.intensity * (1.0 / (other.energy + hop.spectra.whole.energy));
        }
    }

    #[inline(always)]
    fn compare_with_broadband(&mut self, onset: &Bands, coherence: &Bands, features: &mut BandFeatures) {
        let BandFeatures { invariants, vectors, intensity_direction: direction, .. } = features;
        let squared = (*coherence * *coherence).max(1e-3);
        let root_weight = *onset * squared * squared;
        let weight = root_weight * root_weight;
        let now = Broadband { vector: direction.weighted_sum(&weight), weight: weight.sum() };
        for (feature, sum) in invariants.broadband.iter_mut().zip([now, self.broadband[0], self.broadband[1]]) {
            feature.alignment = smallness(1.0 - direction.along(sum.mean())) * 2.0 - 1.5;
            feature.weight = Lanes::splat(Lanes::<16>::splat(sum.weight + 1e-4).log2()[0] * 0.25 + 0.5);
        }
        invariants.broadband_coherence = Lanes::splat(self.broadband[0].mean().length() * 2.0 - 1.0);
        vectors[BROADBAND] = Vectors::splat(now.mean());
        vectors[BROADBAND + 1] = Vectors::splat(self.broadband[0].mean());
        for (mean, rate) in self.broadband.iter_mut().zip([0.28, 0.034]) {
            mean.vector += (now.vector - mean.vector) * rate + 1e-15;
            mean.weight += (now.weight - mean.weight) * rate + 1e-12;
        }
    }

    /// Over a wide band an early reflection's comb cancels, and over time reverberation does.
    #[inline(always)]
    fn compare_with_wide_bands(&mut self, onset: &Bands, features: &mut BandFeatures) {
        let BandFeatures { invariants, vectors, intensity_direction: direction, .. } = features;
        let rising = *onset * *onset + 0.02;
        let now = EnergyIntensity {
            energy: around(&rising),
            intensity: (vectors[OWN] * rising).map(
                #[inline(always)]
                |axis| around(axis),
            ),
        };
        self.wide[0].smooth(&now, 0.19);
        self.wide[1].smooth(&now, 0.04);
        for (index, other) in [&now, &self.wide[0], &self.wide[1]].into_iter().enumerate() {
            let (feature, mean) = (&mut invariants.wide[index], other.mean());
            let length = mean.length();
            vectors[WIDE + index] = mean;
            feature.agreement.diffuseness = smallness(1.0 - length) * 2.0 - 1.2;
            feature.agreement.alignment = smallness(1.0 - direction.dot(&mean) / length);
            feature.weight = other.energy.log2() * 0.7 - 0.3;
        }
        invariants.reactive_along_wide = vectors[REACTIVE].dot(&vectors[WIDE]) * 4.0;
        for (index, feature) in invariants.wide_steadiness.iter_mut().enumerate() {
            *feature = vectors[WIDE + index].dot(&vectors[WIDE + index + 1]) * 3.0 - 0.5;
        }
    }

    #[inline(always)]
    fn compare_with_envelopes(&mut self, pulses: &Pulses, features: &mut BandFeatures) {
        let BandFeatures { invariants, vectors, intensity_direction: direction, .. } = features;
        self.envelope.smooth(&pulses.peaks[0], 0.28);
        for (index, other) in [&pulses.peaks[0], &pulses.peaks[1], &self.envelope].into_iter().enumerate() {
            let (feature, mean) = (&mut invariants.envelope[index], other.mean());
            let length = mean.length();
            vectors[ENVELOPE + index] = mean;
            feature.agreement.diffuseness = smallness(1.0 - length) * 1.5 - 0.3;
            feature.agreement.alignment = smallness(1.0 - direction.dot(&mean) / length);
            feature.weight = (other.energy + 1e-3).log2() * 0.35 + 0.8;
        }
        let (now, lately) = (&vectors[ENVELOPE], &vectors[ENVELOPE + 2]);
        invariants.envelope_against_wide = smallness(1.0 - now.normalize().dot(&vectors[WIDE].normalize())) + 0.5;
        invariants.envelope_unsteadiness = smallness(1.0 - now.dot(lately)) * 2.0 - 1.0;
        invariants.envelope_novelty = pulses.novelty * 5.0 - 2.0;
    }

    #[inline(always)]
    fn remember(&mut self, selection: &HopSelection, loudness: Bands) {
        // A stream may start in the middle of a sound, so the first means settle quickly.
        self.steps = self.steps.saturating_add(1);
        let settling = 1.0 / self.steps as f32;
        self.mean.smooth(&selection.mean, settling.clamp(0.065, 0.39));
        let smoothed = selection.past.mean.energy.log2();
        // The floor drops with the sound, and takes seconds to climb back.
        self.floor = (self.floor + (smoothed - self.floor) * (2.0 * settling).clamp(0.004, 1.0)).min(smoothed);
        self.peak = (self.peak - 0.08).max(loudness);
    }
}

#[inline(always)]
fn compare_with_adjacent(Hop { spectra, neighbours, past, .. }: &Hop, features: &mut BandFeatures) {
    let BandFeatures { invariants, vectors, intensity_direction: direction, loudness, .. } = features;
    for (index, other) in [&spectra.late, &past.previous, neighbours].into_iter().enumerate() {
        let mean = other.intensity * (1.0 / (other.energy + EMPTY_ENERGY));
        let coherence = mean.length();
        invariants.adjacent[index].diffuseness = smallness(1.0 - coherence);
        invariants.adjacent[index].alignment = smallness(1.0 - direction.dot(&mean) / coherence);
        vectors[ADJACENT + index] = other.intensity * (1.0 / (other.energy + spectra.whole.energy));
    }
    invariants.rise_within_window = rise(((spectra.late.energy + EMPTY_ENERGY).log2() - *loudness) * 4.0);
    invariants.rise_over_neighbours = rise((*loudness - neighbours.energy.log2() + 1.0) * 2.0);
}

/// Returns the band's coherence.
#[inline(always)]
fn describe_band(spectra: &CrossSpectra, per_energy: &Bands, features: &mut BandFeatures) -> Bands {
    let BandFeatures { invariants, vectors, intensity_direction: direction, .. } = features;
    vectors[OWN] = spectra.whole.intensity * *per_energy;
    vectors[REACTIVE] = spectra.reactive * *per_energy;
    let coherence = vectors[OWN].length();
    *direction = vectors[OWN] * (1.0 / coherence);
    invariants.coherence = coherence * 4.0 - 3.0;
    invariants.diffuseness = smallness(1.0 - coherence);
    invariants.velocity_excess = (1.0 - spectra.pressure * *per_energy) * 3.0;
    invariants.reactivity = smallness(vectors[REACTIVE].dot(&vectors[REACTIVE]));
    invariants.reactive_along_active = direction.dot(&vectors[REACTIVE]) * 3.0;
    invariants.frequency = BAND_CENTRES_HZ.log2() * 0.6 - 6.4;
    coherence
}

/// A difference of log₂ energies, at a scale that suits a network.
#[inline(always)]
fn rise(octaves: Bands) -> Bands {
    octaves.clamp(-10.0, 10.0) * 0.3
}

/// Spreads out values near zero, which is where a clean plane wave differs from a mixture that is coherent by chance.
#[inline(always)]
fn smallness(value: Bands) -> Bands {
    (value.max(0.0) + 1e-4).log2() * 0.35 + 1.0
}

/// The sum of every second band within six on either side. Those between overlap them.
#[inline(always)]
fn around(bands: &Bands) -> Bands {
    let mut padded = [0.0; BANDS + 12];
    padded[6..][..BANDS].copy_from_slice(&bands.0);
    let mut sum = Lanes::ZERO;
    for offset in 0..7 {
        sum += Lanes::load(&padded[2 * offset..]);
    }
    sum
}
