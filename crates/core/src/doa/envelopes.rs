//! Sub-band envelopes: what is new in the window, cut finely in time and coarsely in frequency.
//!
//! A voice is a train of pulses, and so are many noises. A room smears them, so at each pulse the direct sound stands
//! out, even in a held vowel whose every bin is reverberant.

use std::{f32::consts::TAU, ops::Range};

use super::{BANDS, cross_spectra::EnergyIntensity, novelty::BINS};
use crate::dsp::{
    field::{Field, energy_and_intensity},
    matrix::multiply,
    simd::{Complex, Lanes, Vectors, in_turn},
};

/// The bins are transformed in these parts, which end at 2.1, 3.1 and 5.1 kHz.
const PARTS: [Range<usize>; 3] = [0..32, 32..48, 48..BINS];
/// Each block of 16 bands has a sub-band of these parts. A wider one has sharper pulses, and a narrower one fewer sources.
const SUB_BANDS: [Range<usize>; BANDS / 16] = [0..1, 0..2, 1..3, 0..3];
/// The middle half of the window, in steps of 0.25 ms.
const MOMENTS: usize = 32;
const HALF: usize = MOMENTS / 2;

type Moments = Lanes<MOMENTS>;

pub struct Envelopes {
    /// Each bin's cosine at the later moments, then its sine. The earlier moments mirror those.
    basis: [Moments; BINS],
    parts: [Field<MOMENTS>; PARTS.len()],
    /// Sums over the step's hops, of which [`Pulses`] are made.
    peaks: [[(Moments, Vectors<MOMENTS>); 2]; SUB_BANDS.len()],
}

/// For each band, the strength of a step's pulses in its sub-band, and that times their mean direction.
/// The second counts only their leading edges.
pub type Pulses = [EnergyIntensity; 2];

impl Default for Envelopes {
    fn default() -> Self {
        let term = |bin: usize, lane: usize| {
            let time = 0.5 + ((lane % HALF) as f32 + 0.5) / (2 * MOMENTS) as f32;
            (TAU * (bin as f32 * time - (lane / HALF) as f32 / 4.0)).cos()
        };
        let basis = std::array::from_fn(|bin| Lanes::from_fn(|lane| term(bin, lane)));
        Self { basis, parts: Default::default(), peaks: Default::default() }
    }
}

impl Envelopes {
    #[inline(always)]
    pub fn forget(&mut self) {
        self.peaks = Default::default();
    }

    /// Takes each hop in turn.
    #[inline(always)]
    pub fn add(&mut self, spectra: &Field<BINS>) {
        for (moments, bins) in in_turn(&mut self.parts).zip(PARTS) {
            inverse(spectra, bins.start, &self.basis[bins], moments);
        }
        for (peaks, sub_band) in in_turn(&mut self.peaks).zip(SUB_BANDS) {
            let width = PARTS[sub_band.end - 1].end - PARTS[sub_band.start].start;
            let mut moments = self.parts[sub_band.start];
            for part in in_turn(&self.parts[sub_band][1..]) {
                for (sum, channel) in moments.iter_mut().zip(part) {
                    *sum = *sum + *channel;
                }
            }
            pool(moments, 0.5 / width as f32, peaks);
        }
    }

    #[inline(always)]
    pub fn end_step(&mut self, pulses: &mut Pulses) {
        for (block, peaks) in in_turn(&self.peaks).enumerate() {
            for (EnergyIntensity { energy, intensity }, (strength, sum)) in pulses.iter_mut().zip(peaks) {
                let rows = [&mut intensity.x, &mut intensity.y, &mut intensity.z, energy];
                for (row, sums) in rows.into_iter().zip([&sum.x, &sum.y, &sum.z, strength]) {
                    row[16 * block..][..16].fill(sums.sum());
                }
            }
        }
        self.forget();
    }
}

/// The inverse transform of the bins of `basis`, which start at `first`.
#[inline(always)]
fn inverse(spectra: &Field<BINS>, first: usize, basis: &[Moments], moments: &mut Field<MOMENTS>) {
    let mut sums = [[Moments::ZERO; 2]; 4];
    let row = |row: usize| (&[&spectra[row / 2].re, &spectra[row / 2].im][row % 2][first..], 0.0);
    multiply(row, basis, sums.as_flattened_mut(), f32::NEG_INFINITY);
    for (channel, [re, im]) in in_turn(moments).zip(&sums) {
        let (re_cos, re_sin) = (Lanes::<HALF>::load(&re[..]), Lanes::<HALF>::load(&re[HALF..]));
        let (im_cos, im_sin) = (Lanes::<HALF>::load(&im[..]), Lanes::<HALF>::load(&im[HALF..]));
        *channel =
            Complex { re: joined(re_cos + im_sin, re_cos - im_sin), im: joined(im_cos - re_sin, im_cos + re_sin) };
    }
}

/// A moment counts the more, the louder it is and the nearer to a plane wave.
#[inline(always)]
fn pool(moments: Field<MOMENTS>, scale: f32, peaks: &mut [(Moments, Vectors<MOMENTS>); 2]) {
    let [energy, x, y, z] = energy_and_intensity(moments);
    let energy = energy + 1e-3;
    let direction = Vectors { x, y, z } * (1.0 / energy);
    let coherence = direction.dot(&direction) + 1e-2;
    let clear = energy * scale * coherence * coherence * coherence;
    let edge = energy / (energy + lately(&energy) * 0.3) + 0.03;
    for ((strength, sum), weight) in peaks.iter_mut().zip([clear, clear * edge * edge]) {
        (*strength, *sum) = (*strength + weight, *sum + direction * weight);
    }
}

/// Both halves run outwards from the middle of the window.
#[inline(always)]
fn joined(earlier: Lanes<HALF>, later: Lanes<HALF>) -> Moments {
    let mut moments = Moments::ZERO;
    moments[..HALF].copy_from_slice(&Lanes::<HALF>::from_fn(|moment| earlier[HALF - 1 - moment]).0);
    moments[HALF..].copy_from_slice(&later.0);
    moments
}

/// A sum from 1 to 3 ms before each moment.
#[inline(always)]
fn lately(energy: &Moments) -> Moments {
    let mut padded = [energy[0]; HALF + MOMENTS];
    padded[HALF..].copy_from_slice(&energy.0);
    let mut sum = Lanes::ZERO;
    for delay in 2..7 {
        sum += Lanes::load(&padded[HALF - 2 * delay..]);
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Direction, Frame, doa::novelty::Novelty, dsp::stft::Stft};

    #[test]
    fn a_click_is_told_from_an_echo_in_the_same_window() {
        let mut audio = [Frame::default(); 960];
        (audio[480], audio[672]) = (Direction::LEFT.encode(1.0), Direction::UP.encode(0.6));
        let (mut stft, mut envelopes) = (Stft::new(48_000), Envelopes::default());
        audio.chunks(240).for_each(|hop| _ = stft.push(hop));
        let mut novelty = Novelty::default();
        novelty.measure(stft.transform().unwrap());
        envelopes.add(&novelty.spectra);
        let mut pulses = Pulses::default();
        envelopes.end_step(&mut pulses);
        for (peak, band) in pulses.iter().flat_map(|peak| [0, 63].map(|band| (peak, band))) {
            assert!(Direction::new(peak.intensity.get(band)).unwrap().angle_deg(Direction::LEFT) < 12.0);
        }
    }
}
