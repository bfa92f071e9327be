//! Sub-band envelopes: the same window, cut finely in time and coarsely in frequency.
//!
//! A voice is a train of pulses, and so are many noises. A room smears them, so at each pulse the direct sound stands
//! out, even in a held vowel whose every bin is reverberant.

use std::f32::consts::{PI, TAU};

use super::{
    BANDS,
    cross_spectra::{EMPTY_ENERGY, EnergyIntensity, FIRST_BIN},
};
use crate::dsp::{
    field::{self, Field, Whitening, energy_and_intensity},
    matrix::multiply,
    simd::{Lanes, Vectors, in_turn},
    stft::{BIN_HZ, Bins, LEAKAGE},
};

/// The bins in use reach 5.1 kHz.
const BINS: usize = 80;
/// Each block of 16 bands has a sub-band of 2 kHz, which starts this many bins up.
const STARTS: [usize; BANDS / 16] = [0, 8, 24, 48];
const WIDTH: usize = 32;
/// The middle half of the window, in steps of 0.5 ms.
const MOMENTS: usize = 16;
const HALF: usize = MOMENTS / 2;

/// A value for each moment of each sub-band.
type Moments = Lanes<{ STARTS.len() * MOMENTS }>;

pub struct Envelopes {
    /// Each bin's cosine at the later moments, then its sine. The earlier moments mirror those.
    basis: [Lanes<MOMENTS>; WIDTH],
    /// 1 for the bins inside the user's range, and 0 outside.
    in_range: Lanes<BINS>,
    /// Each bin's energy over the last 30 ms.
    recent: Lanes<BINS>,
    /// Sums over the step's hops, of which [`Pulses`] are made.
    peaks: [(Moments, Vectors<{ STARTS.len() * MOMENTS }>); 2],
    novelty: Lanes<BINS>,
    hops: f32,
}

/// The means of a step's hops.
#[derive(Default)]
pub struct Pulses {
    /// For each band, the strength of the pulses in its sub-band, and that times their mean direction.
    /// The second counts only their leading edges.
    pub peaks: [EnergyIntensity; 2],
    /// For each band, how much of its sub-band is not dying away.
    pub novelty: Lanes<BANDS>,
}

impl Default for Envelopes {
    fn default() -> Self {
        let term = |bin: usize, lane: usize| {
            let (bin, time) = (bin as f32, 0.5 + ((lane % HALF) as f32 + 0.5) / (2 * MOMENTS) as f32);
            let quarter_turns = (lane / HALF) as f32;
            (PI * (bin + 0.5) / WIDTH as f32).sin() * (TAU * (bin * time - quarter_turns / 4.0)).cos() / 4.0
        };
        let basis = std::array::from_fn(|bin| Lanes::from_fn(|lane| term(bin, lane)));
        let (recent, peaks, novelty, hops) = Default::default();
        Self { basis, in_range: Lanes::splat(1.0), recent, peaks, novelty, hops }
    }
}

impl Envelopes {
    pub fn forget(&mut self) {
        (self.recent, self.peaks, self.novelty, self.hops) = Default::default();
    }

    pub fn set_band(&mut self, low_hz: f32, high_hz: f32) {
        self.in_range =
            Lanes::from_fn(|bin| f32::from((low_hz..=high_hz).contains(&((FIRST_BIN + bin) as f32 * BIN_HZ))));
    }

    /// Takes each hop in turn.
    #[inline(always)]
    pub fn add(&mut self, channels: &[Bins; 4]) {
        let channels = field::load::<BINS, _>(channels, FIRST_BIN);
        let energy = field::energy(channels) + EMPTY_ENERGY;
        let novelty = (1.0 - self.recent * 0.5 / energy).max(0.05);
        self.recent += (energy - self.recent) * 0.15;
        // Whitening sharpens each pulse. It goes mostly by the recent energy, so that a sudden one stays loud.
        let usual = self.recent * 0.9 + energy * 0.1;
        let whitening = Whitening::new(usual + energy.largest() * LEAKAGE, novelty * self.in_range);
        let mut white = channels;
        for channel in in_turn(&mut white) {
            *channel = whitening.apply(*channel);
        }
        self.pool(self.inverse(&white));
        self.novelty += novelty;
        self.hops += 1.0;
    }

    /// Each sub-band's inverse transform.
    #[inline(always)]
    fn inverse(&self, spectra: &Field<BINS>) -> Field<{ STARTS.len() * MOMENTS }> {
        let mut sums = [[[Lanes::ZERO; 2]; STARTS.len()]; 4];
        let row = |row: usize| {
            let (spectrum, start) = (&spectra[row / 2 / STARTS.len()], STARTS[row / 2 % STARTS.len()]);
            (&[&spectrum.re, &spectrum.im][row % 2][start..], 0.0)
        };
        multiply(row, &self.basis, sums.as_flattened_mut().as_flattened_mut(), f32::NEG_INFINITY);
        let mut moments = Field::default();
        for (channel, sums) in moments.iter_mut().zip(&sums) {
            for (block, [re, im]) in in_turn(sums).enumerate() {
                let ((re_cos, re_sin), (im_cos, im_sin)) = (mirrored(re), mirrored(im));
                channel.re[MOMENTS * block..][..MOMENTS].copy_from_slice(&(re_cos - im_sin).0);
                channel.im[MOMENTS * block..][..MOMENTS].copy_from_slice(&(im_cos + re_sin).0);
            }
        }
        moments
    }

    /// A moment counts the more, the louder it is and the nearer to a plane wave.
    #[inline(always)]
    fn pool(&mut self, moments: Field<{ STARTS.len() * MOMENTS }>) {
        let [energy, x, y, z] = energy_and_intensity(moments);
        let energy = energy + 1e-4;
        let direction = Vectors { x, y, z } * (1.0 / energy);
        let coherence = direction.dot(&direction) + 1e-2;
        let mut before = Moments::ZERO;
        for (before, energy) in in_turn(before.as_chunks_mut::<MOMENTS>().0).zip(energy.as_chunks().0) {
            *before = lately(energy).0;
        }
        let (clear, edge) = (energy * coherence * coherence, energy / (energy + before * 0.3) + 0.03);
        for ((strength, sum), root) in self.peaks.iter_mut().zip(&[clear, clear * edge * edge]) {
            let weight = *root * *root;
            (*strength, *sum) = (*strength + weight, *sum + direction * weight);
        }
    }

    #[inline(always)]
    pub fn end_step(&mut self, pulses: &mut Pulses) {
        let per_hop = self.hops.recip();
        for (block, start) in in_turn(STARTS).enumerate() {
            for (EnergyIntensity { energy, intensity }, (strength, sum)) in pulses.peaks.iter_mut().zip(&self.peaks) {
                let rows = [&mut intensity.x, &mut intensity.y, &mut intensity.z, energy];
                for (row, sums) in rows.into_iter().zip([&sum.x, &sum.y, &sum.z, strength]) {
                    row[16 * block..][..16].fill(Lanes::<MOMENTS>::load(&sums[MOMENTS * block..]).sum() * per_hop);
                }
            }
            let novelty = Lanes::<WIDTH>::load(&self.novelty[start..]).sum() / WIDTH as f32;
            pulses.novelty[16 * block..][..16].fill(novelty * per_hop);
        }
        (self.peaks, self.novelty, self.hops) = Default::default();
    }
}

/// The cosines' and the sines' sums at all moments, from those at the later ones.
#[inline(always)]
fn mirrored(sums: &Lanes<MOMENTS>) -> (Lanes<MOMENTS>, Lanes<MOMENTS>) {
    let later = |moment: usize| if moment < HALF { HALF - 1 - moment } else { moment - HALF };
    let signs = Lanes::from_fn(|moment| if moment < HALF { -1.0 } else { 1.0 });
    (Lanes::from_fn(|moment| sums[later(moment)]), Lanes::from_fn(|moment| sums[HALF + later(moment)]) * signs)
}

/// The sum from 1 to 3 ms before each moment.
#[inline(always)]
fn lately(energy: &[f32; MOMENTS]) -> Lanes<MOMENTS> {
    let mut sum = Lanes::ZERO;
    for delay in 2..7 {
        sum += Lanes::from_fn(|moment| energy[moment.saturating_sub(delay)]);
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Direction, Frame, dsp::stft::Stft};

    #[test]
    fn a_click_is_told_from_an_echo_in_the_same_window() {
        let mut audio = [Frame::default(); 960];
        (audio[480], audio[672]) = (Direction::LEFT.encode(1.0), Direction::UP.encode(0.6));
        let (mut stft, mut envelopes) = (Stft::new(48_000), Envelopes::default());
        audio.chunks(240).for_each(|hop| _ = stft.push(hop));
        envelopes.add(stft.transform().unwrap());
        let mut pulses = Pulses::default();
        envelopes.end_step(&mut pulses);
        for (peak, band) in pulses.peaks.iter().flat_map(|peak| [0, 63].map(|band| (peak, band))) {
            assert!(Direction::new(peak.intensity.get(band)).unwrap().angle_deg(Direction::LEFT) < 12.0);
        }
    }
}
