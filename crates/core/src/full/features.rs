//! Describes each band in ways that do not change when the scene is rotated or its level changes.

use glam::Vec3;

use super::{
    BANDS,
    pulses::Pulses,
    spectrum::{BAND_CENTRES_HZ, Flow, Spectrum},
};
use crate::lanes::{Lanes, Vectors};

pub const FEATURES: usize = 56;
pub const HINTS: usize = 15;
/// About −130 dBFS in a bin: what an empty band is taken to hold.
const EMPTY: f32 = 1e-13;
/// Keeps decaying sums away from denormals.
const TRICKLE: f32 = 1e-20;

type Bands = Lanes<BANDS>;

/// What the judge is shown of one frame.
#[derive(Clone)]
pub struct Evidence {
    pub features: [Bands; FEATURES],
    /// Vectors that turn with the scene, from which the judge mixes each vote. The first is the band's own intensity.
    pub hints: [Vectors<BANDS>; HINTS],
    /// The direction of each band's intensity.
    pub bearing: Vectors<BANDS>,
    /// Onset² × coherence⁸: a fair weight that needs no network.
    pub plain_weight: Bands,
    /// log₂ of the energy, and how far that lies above the noise floor.
    pub loudness: Bands,
    pub prominence: Bands,
}

impl Default for Evidence {
    fn default() -> Self {
        let (hints, bearing, plain_weight, loudness, prominence) = Default::default();
        Self { features: [Lanes::ZERO; _], hints, bearing, plain_weight, loudness, prominence }
    }
}

/// What features need from earlier frames.
#[derive(Clone)]
pub struct Past {
    previous: Flow,
    /// Means over about 20 ms and 150 ms.
    recent: Flow,
    lasting: Flow,
    /// log₂ of the energy one and two frames ago.
    loudness: [Bands; 2],
    floor: Bands,
    peak: Bands,
    frames: u32,
    /// Plainly weighted votes of all bands, over about 30 ms and 300 ms.
    consensus: [Consensus; 2],
    /// Means over about 50 ms and 250 ms of the intensity around each band, where that rose, and of how much it rose.
    districts: [Flow; 2],
    /// The pulses over about 30 ms.
    pulses: Flow,
}

#[derive(Clone, Copy, Default)]
struct Consensus {
    vector: Vec3,
    weight: f32,
}

impl Consensus {
    #[inline(always)]
    fn mean(&self) -> Vec3 {
        self.vector / (self.weight + 1e-6)
    }

    #[inline(always)]
    fn strength(&self) -> Bands {
        Lanes::splat(Lanes::<16>::splat(self.weight + 1e-4).log2()[0] * 0.25 + 0.5)
    }
}

impl Default for Past {
    fn default() -> Self {
        let empty = Flow { energy: EMPTY.into(), intensity: Vectors::default() };
        let quiet = empty.energy.log2();
        Self {
            previous: empty,
            recent: empty,
            lasting: empty,
            loudness: [quiet; 2],
            floor: quiet,
            peak: quiet,
            frames: 0,
            consensus: Default::default(),
            districts: [empty; 2],
            pulses: empty,
        }
    }
}

impl Past {
    /// Describes `spectrum` against the past, then adds it to the past.
    #[inline(always)]
    pub fn describe(&mut self, spectrum: &Spectrum, pulses: &Pulses, evidence: &mut Evidence) {
        let Evidence { features, hints, bearing, plain_weight, loudness, prominence } = evidence;
        let energy = spectrum.flow.energy + EMPTY;
        let per_energy = 1.0 / energy;
        *loudness = energy.log2();
        *prominence = *loudness - self.floor;

        // The band alone: how nearly it is one plane wave.
        hints[0] = spectrum.flow.intensity * per_energy;
        hints[1] = spectrum.reactive * per_energy;
        let coherence = hints[0].length();
        *bearing = hints[0] * (1.0 / coherence);
        features[0] = coherence * 4.0 - 3.0;
        features[1] = smallness(1.0 - coherence);
        features[2] = (1.0 - spectrum.pressure * per_energy) * 3.0;
        features[3] = smallness(hints[1].dot(&hints[1]));
        features[4] = bearing.dot(&hints[1]) * 3.0;
        features[5] = BAND_CENTRES_HZ.log2() * 0.6 - 6.4;

        // Its rise, since the direct sound comes first.
        features[6] = rise(*loudness - self.loudness[0]);
        features[7] = rise(*loudness - self.loudness[1]);
        features[8] = rise(*loudness - self.recent.energy.log2());
        features[9] = rise(*loudness - self.lasting.energy.log2());
        features[10] = rise(*prominence * 0.5) - 0.5;
        features[11] = rise(*loudness - self.peak) + 0.7;

        // Its agreement with the end of its window, the previous frame and its neighbours.
        let neighbours = Flow {
            energy: beside(&energy),
            intensity: spectrum.flow.intensity.map(
                #[inline(always)]
                |axis| beside(axis),
            ),
        };
        for (index, other) in [&spectrum.late, &self.previous, &neighbours].into_iter().enumerate() {
            let flow = other.intensity * (1.0 / (other.energy + EMPTY));
            let coherence = flow.length();
            features[12 + 2 * index] = smallness(1.0 - coherence);
            features[13 + 2 * index] = smallness(1.0 - bearing.dot(&flow) / coherence);
            hints[2 + index] = other.intensity * (1.0 / (other.energy + energy));
        }
        features[18] = rise(((spectrum.late.energy + EMPTY).log2() - *loudness) * 4.0);
        features[19] = rise((*loudness - neighbours.energy.log2() + 1.0) * 2.0);

        // Its agreement with its own past.
        for (index, other) in [&self.recent, &self.lasting].into_iter().enumerate() {
            let flow = other.intensity * (1.0 / other.energy);
            features[20 + 2 * index] = smallness(1.0 - flow.length()) - 0.5;
            features[21 + 2 * index] = bearing.dot(&flow) * 1.5;
            hints[5 + index] = other.intensity * (1.0 / (other.energy + energy));
        }

        // Its agreement with the other bands, now and just before.
        let onset = (1.0 - self.recent.energy * per_energy).max(0.0);
        let squared = (coherence * coherence).max(1e-3);
        let root_weight = onset * squared * squared;
        *plain_weight = root_weight * root_weight;
        let now = Consensus { vector: bearing.weighted_sum(plain_weight), weight: plain_weight.sum() };
        for (index, consensus) in [now, self.consensus[0], self.consensus[1]].iter().enumerate() {
            features[24 + 2 * index] = smallness(1.0 - bearing.along(consensus.mean())) * 2.0 - 1.5;
            features[25 + 2 * index] = consensus.strength();
        }
        features[30] = rise(*loudness - Lanes::splat(loudness.sum() / BANDS as f32));
        features[31] = Lanes::splat(self.consensus[0].mean().length() * 2.0 - 1.0);

        hints[7] = Vectors::splat(now.mean());
        hints[8] = Vectors::splat(self.consensus[0].mean());

        // Over a wide band an early reflection's comb cancels, and over time reverberation does.
        let rising = onset * onset + 0.02;
        let wide = Flow {
            energy: around(&rising),
            intensity: (hints[0] * rising).map(
                #[inline(always)]
                |axis| around(axis),
            ),
        };
        self.districts[0].follow(&wide, 0.1);
        self.districts[1].follow(&wide, 0.02);
        for (index, flow) in [&wide, &self.districts[0], &self.districts[1]].into_iter().enumerate() {
            let mean = flow.intensity * (1.0 / flow.energy);
            let length = mean.length();
            hints[9 + index] = mean;
            features[32 + 3 * index] = smallness(1.0 - length) * 2.0 - 1.2;
            features[33 + 3 * index] = smallness(1.0 - bearing.dot(&mean) / length);
            features[34 + 3 * index] = flow.energy.log2() * 0.7 - 0.3;
        }
        features[41] = hints[1].dot(&hints[9]) * 4.0;
        features[42] = hints[9].dot(&hints[10]) * 3.0 - 0.5;
        features[43] = hints[10].dot(&hints[11]) * 3.0 - 0.5;

        // The pulses around it, and its agreement with them.
        self.pulses.follow(&pulses.flows[0], 0.15);
        for (index, flow) in [&pulses.flows[0], &pulses.flows[1], &self.pulses].into_iter().enumerate() {
            let mean = flow.intensity * (1.0 / flow.energy);
            let length = mean.length();
            hints[12 + index] = mean;
            features[44 + 3 * index] = smallness(1.0 - length) * 1.5 - 0.3;
            features[45 + 3 * index] = smallness(1.0 - bearing.dot(&mean) / length);
            features[46 + 3 * index] = (flow.energy + 1e-3).log2() * 0.35 + 0.8;
        }
        features[53] = smallness(1.0 - hints[12].normalize().dot(&hints[9].normalize())) + 0.5;
        features[54] = smallness(1.0 - hints[12].dot(&hints[14])) * 2.0 - 1.0;
        features[55] = pulses.novelty * 5.0 - 2.0;

        self.remember(Flow { energy, intensity: spectrum.flow.intensity }, *loudness, now);
    }

    #[inline(always)]
    fn remember(&mut self, flow: Flow, loudness: Bands, now: Consensus) {
        // A stream may start in the middle of a sound, so the first means settle quickly.
        self.frames = self.frames.saturating_add(1);
        let settling = 1.0 / self.frames as f32;
        self.recent.follow(&flow, 0.22);
        self.lasting.follow(&flow, settling.clamp(0.033, 0.22));
        let smoothed = self.recent.energy.log2();
        // The floor drops with the sound, and takes seconds to climb back.
        self.floor = (self.floor + (smoothed - self.floor) * (2.0 * settling).clamp(0.002, 1.0)).min(smoothed);
        self.peak = (self.peak - 0.04).max(loudness);
        self.loudness = [loudness, self.loudness[0]];
        self.previous = flow;
        for (mean, rate) in self.consensus.iter_mut().zip([0.15, 0.017]) {
            mean.vector += (now.vector - mean.vector) * rate + 1e-15;
            mean.weight += (now.weight - mean.weight) * rate + 1e-12;
        }
    }
}

impl Flow {
    #[inline(always)]
    fn follow(&mut self, target: &Self, rate: f32) {
        self.energy += (target.energy - self.energy) * rate;
        self.intensity = self.intensity * (1.0 - rate) + target.intensity * rate + Vectors::splat(Vec3::splat(TRICKLE));
    }
}

/// A difference of log₂ energies, at a scale that suits a network.
#[inline(always)]
fn rise(octaves: Bands) -> Bands {
    octaves.clamp(-10.0, 10.0) * 0.3
}

/// Spreads out values near zero, which is where a clean plane wave differs from a lucky mixture.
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

/// The sum of the bands on either side.
#[inline(always)]
fn beside(bands: &Bands) -> Bands {
    let mut padded = [0.0; BANDS + 2];
    padded[1..=BANDS].copy_from_slice(&bands.0);
    (padded[0], padded[BANDS + 1]) = (bands[1], bands[BANDS - 2]);
    Lanes::load(&padded) + Lanes::load(&padded[2..])
}
