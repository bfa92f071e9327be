//! Wind on the capsules. A gust on one of them would pass for a steady source on its axis.

use super::{Bands, Votes, cross_spectra::EMPTY_ENERGY};
use crate::dsp::simd::Lanes;

/// The pressure's share of the energy is 1 for sound of any kind and 0.2 for wind. These lie between.
const WINDY: f32 = 0.3;
const CALM: f32 = 0.45;

#[derive(Clone)]
pub struct WindDetector {
    pressure_share: Bands,
    /// Falls from 1 where a band holds wind.
    pub mask: Bands,
    /// Wind's share of the energy, over a second.
    wind_share: f32,
}

impl Default for WindDetector {
    fn default() -> Self {
        Self { pressure_share: Lanes::splat(WINDY), mask: Lanes::ZERO, wind_share: 0.0 }
    }
}

impl WindDetector {
    /// Takes each step's energy, and the power of W.
    #[inline(always)]
    pub fn measure(&mut self, energy: Bands, pressure: Bands) {
        let share = (pressure + EMPTY_ENERGY) / energy;
        self.pressure_share += (share - self.pressure_share) * 0.19;
        // A sound's onset counts at once.
        self.mask = ((self.pressure_share.max(share * 0.5) - WINDY) / (CALM - WINDY)).clamp(1e-6, 1.0);
        self.wind_share += (1.001 - (energy * self.mask).sum() / energy.sum() - self.wind_share) * 0.01;
    }

    /// Takes the wind out of the votes.
    #[inline(always)]
    pub fn suppress(&self, votes: &mut Votes) {
        votes.weight = votes.network_weight * self.mask;
        (votes.sound_power, votes.wind_power) = (votes.power * self.mask, votes.power * (1.0 - self.mask));
        // Gusts change the field as a rotation would, also in bands that they do not fill.
        votes.rotation.sum = votes.rotation.sum * (1.3 - 3.0 * self.wind_share).clamp(0.0, 1.0);
    }
}

/// The wind's power from each of `N` directions, as a peak that falls slowly.
#[derive(Default)]
pub struct WindExposure<const N: usize>(pub Lanes<N>);

impl<const N: usize> WindExposure<N> {
    /// Takes each step in turn.
    #[inline(always)]
    pub fn update(&mut self, wind_power: Lanes<N>) {
        self.0 = (self.0 * 0.98).max(wind_power + 1e-18);
    }

    /// Falls from 1 where a sound is so far under the wind from its direction that it is likely part of that wind.
    #[inline(always)]
    pub fn confidence_factor(&self, sound_power: Lanes<N>) -> Lanes<N> {
        (sound_power / (self.0 * 0.03)).min(1.0)
    }
}
