//! Of a step's two hops, each band keeps the one that is likelier to hold direct sound.
//!
//! The hops overlap, and nearly all that a band tells lies in its onsets. So little is lost, and all later work is halved.

use bytemuck::{Pod, Zeroable};

use super::{
    BANDS, Bands,
    cross_spectra::{CrossSpectra, EnergyIntensity},
};
use crate::{
    dsp::{simd::in_turn, stft::HOPS_PER_STEP},
    nn::rows,
};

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
    /// A step's first hop is measured in the first place. The better one is left there.
    hops: [Hop; HOPS_PER_STEP as usize],
    has_first: bool,
    /// How likely the first is to hold direct sound.
    merit: Bands,
    /// What lies before the next hop.
    pub past: Past,
    /// Over both hops.
    pub mean: EnergyIntensity,
    pub mean_pressure: Bands,
}

impl Default for HopSelection {
    fn default() -> Self {
        let empty = EnergyIntensity::EMPTY;
        let past = Past { previous: empty, earlier_energy: empty.energy, mean: empty };
        let (hops, merit, mean_pressure) = Zeroable::zeroed();
        Self { hops, has_first: false, merit, past, mean: empty, mean_pressure }
    }
}

impl HopSelection {
    /// Where to measure the next hop, before [`Self::add`].
    #[inline(always)]
    pub fn next_spectra(&mut self) -> &mut CrossSpectra {
        &mut self.hops[usize::from(self.has_first)].spectra
    }

    #[inline(always)]
    pub fn add(&mut self) {
        let Hop { spectra, neighbours, past } = &mut self.hops[usize::from(self.has_first)];
        let now = spectra.whole;
        *past = self.past;
        neighbours.energy = beside(&now.energy);
        neighbours.intensity = now.intensity.map(
            #[inline(always)]
            |axis| beside(axis),
        );
        // The square of its coherence, times how far it has risen.
        let mean = now.mean();
        let merit = mean.dot(&mean) * now.energy / (now.energy + past.mean.energy * 2.0) + 1e-9;
        if std::mem::replace(&mut self.has_first, true) {
            self.mean.smooth(&now, 0.5);
            self.mean_pressure += (spectra.pressure - self.mean_pressure) * 0.5;
            let is_better = merit.zip(self.merit, |now, before| f32::from(now >= before));
            let [first, second] = &mut self.hops;
            let first: &mut [Bands] = bytemuck::cast_slice_mut(std::slice::from_mut(first));
            for (first, second) in in_turn(first).zip(rows::<BANDS>(second)) {
                // A condition would compile to masked stores, which are slow on AMD's processors.
                *first = *first * (1.0 - is_better) + *second * is_better;
            }
        } else {
            (self.mean, self.mean_pressure, self.merit) = (now, spectra.pressure, merit);
        }
        (self.past.earlier_energy, self.past.previous) = (self.past.previous.energy, now);
        self.past.mean.smooth(&now, 0.22);
    }

    pub fn chosen(&self) -> &Hop {
        &self.hops[0]
    }

    /// The next hop starts a step.
    pub fn end_step(&mut self) {
        self.has_first = false;
    }
}

#[inline(always)]
fn beside(bands: &Bands) -> Bands {
    let mut padded = [0.0; BANDS + 2];
    padded[1..=BANDS].copy_from_slice(&bands.0);
    (padded[0], padded[BANDS + 1]) = (bands[1], bands[BANDS - 2]);
    Bands::load(&padded) + Bands::load(&padded[2..])
}
