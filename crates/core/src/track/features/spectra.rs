//! Whether the bands that voted for a candidate still sound: all that a held note in a hall goes on showing.

use bytemuck::{Pod, Zeroable};

use super::{INERTIA, log};
use crate::{
    doa::BANDS,
    track::{PerCandidate, association::Association},
};

/// How much of its profile a candidate keeps in each step.
const PROFILE_KEEP: f32 = 0.99;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct SpectralFeatures {
    loudness_change: PerCandidate,
    persistence: PerCandidate,
    prominence: PerCandidate,
    /// A reflection sounds in the same bands as its source, and another source seldom does.
    distance_from_strongest: PerCandidate,
}

pub struct Spectra {
    /// Each band's weight in the votes for each candidate.
    pub profiles: [PerCandidate; BANDS],
    /// How loud those bands were when they voted.
    voted_loudness: PerCandidate,
    /// How they compare with that, as a peak that falls slowly.
    persistence: PerCandidate,
}

impl Default for Spectra {
    fn default() -> Self {
        let zero = PerCandidate::ZERO;
        Self { profiles: [zero; _], voted_loudness: zero, persistence: zero }
    }
}

impl Spectra {
    #[inline(always)]
    pub fn update(&mut self, association: &Association, strongest: usize) -> SpectralFeatures {
        let [mut weight, mut now, mut prominence, mut likeness, mut norm] = [PerCandidate::ZERO; 5];
        for (band, kept) in self.profiles.iter_mut().enumerate() {
            let profile = *kept + INERTIA / BANDS as f32;
            weight += profile;
            now += profile * association.loudness[band];
            prominence += profile * association.prominence[band];
            likeness += profile * (kept[strongest] + INERTIA / BANDS as f32);
            norm += profile * profile;
            *kept = profile * PROFILE_KEEP;
        }
        self.voted_loudness = self.voted_loudness * PROFILE_KEEP + association.voted_loudness;
        let per_weight = 1.0 / weight;
        let change = ((now - self.voted_loudness) * per_weight).clamp(-12.0, 6.0);
        self.persistence = (self.persistence - 0.15).max(change);
        SpectralFeatures {
            loudness_change: change * 0.25 + 0.5,
            persistence: self.persistence * 0.3,
            prominence: (prominence * per_weight).clamp(-4.0, 16.0) * 0.2 - 0.5,
            distance_from_strongest: log(1.02 - likeness / (norm.sqrt() * norm[strongest].sqrt()), 0.6, 1.2),
        }
    }

    pub fn merge(&mut self, into: usize, from: usize) {
        self.profiles.iter_mut().chain([&mut self.voted_loudness]).for_each(|sum| sum[into] += sum[from]);
        self.persistence[into] = self.persistence[into].max(self.persistence[from]);
    }

    pub fn remove(&mut self, lane: usize) {
        let others = [&mut self.voted_loudness, &mut self.persistence];
        self.profiles.iter_mut().chain(others).for_each(|value| value[lane] = 0.0);
    }
}
