//! Of a step's two hops, each band keeps the one that is likelier to hold direct sound.
//!
//! The hops overlap, and nearly all that a band tells lies in its onsets. So little is lost, and all later work is halved.

use bytemuck::{Pod, Zeroable};

use super::{
    BANDS, Bands,
    cross_spectra::{CrossSpectra, EnergyIntensity},
};
use crate::{dsp::simd::in_turn, nn::rows};

/// A hop, with what lay around it in time and frequency.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Hop {
    pub spectra: CrossSpectra,
    /// The sum of the bands on either side.
    pub neighbours: EnergyIntensity,
    pub past: Past,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Past {
    pub previous: EnergyIntensity,
    /// Of the hop before that.
    pub earlier_energy: Bands,
    /// Over about 20 ms.
    pub mean: EnergyIntensity,
}

#[derive(Clone)]
pub struct HopSelection {
    /// The caller measures its spectra before each [`Self::add`].
    pub latest: Hop,
    pub chosen: Hop,
    /// How likely the chosen hop is to hold direct sound.
    merit: Bands,
    /// Over the step's hops, chosen or not.
    pub mean: EnergyIntensity,
    pub mean_pressure: Bands,
    hops: u32,
}

impl Default for HopSelection {
    fn default() -> Self {
        let empty = EnergyIntensity::EMPTY;
        let latest = Hop { past: Past { previous: empty, earlier_energy: empty.energy, mean: empty }, ..Hop::zeroed() };
        Self { latest, chosen: latest, merit: Bands::ZERO, mean: empty, mean_pressure: Bands::ZERO, hops: 0 }
    }
}

impl HopSelection {
    #[inline(always)]
    pub fn add(&mut self) {
        let Hop { spectra, neighbours, past } = &mut self.latest;
        let now = spectra.whole;
        neighbours.energy = beside(&now.energy);
        neighbours.intensity = now.intensity.map(
            #[inline(always)]
            |axis| beside(axis),
        );
        // The square of its coherence, times how far it has risen.
        let mean = now.mean();
        let merit = mean.dot(&mean) * now.energy / (now.energy + past.mean.energy * 2.0) + 1e-9;
        self.hops += 1;
        if self.hops == 1 {
            (self.mean, self.mean_pressure) = (now, spectra.pressure);
            (self.chosen, self.merit) = (self.latest, merit);
        } else {
            let share = 1.0 / self.hops as f32;
            self.mean.smooth(&now, share);
            self.mean_pressure += (spectra.pressure - self.mean_pressure) * share;
            let is_better = merit.zip(self.merit, |now, before| f32::from(now >= before));
            let chosen: &mut [Bands] = bytemuck::cast_slice_mut(std::slice::from_mut(&mut self.chosen));
            for (chosen, latest) in in_turn(chosen).zip(rows::<BANDS>(&self.latest)) {
                // A condition would compile to masked stores, which are slow on AMD's processors.
                *chosen = *chosen * (1.0 - is_better) + *latest * is_better;
            }
            self.merit = self.merit.max(merit);
        }
        let past = &mut self.latest.past;
        (past.earlier_energy, past.previous) = (past.previous.energy, now);
        past.mean.smooth(&now, 0.22);
    }

    /// The next hop starts a step.
    pub fn end_step(&mut self) {
        self.hops = 0;
    }
}

#[inline(always)]
fn beside(bands: &Bands) -> Bands {
    let mut padded = [0.0; BANDS + 2];
    padded[1..=BANDS].copy_from_slice(&bands.0);
    (padded[0], padded[BANDS + 1]) = (bands[1], bands[BANDS - 2]);
    Bands::load(&padded) + Bands::load(&padded[2..])
}
