//! Cross-spectra in 64 bands: single bins up to 3 kHz, where microphones are best, and ever wider groups above.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

use super::BANDS;
use crate::dsp::{
    field::{self, energy_and_intensity},
    matrix::multiply,
    simd::{Complex, Lanes, Vectors},
    stft::{BIN_HZ, Bins},
};

/// The bins below hold DC offsets and rumble.
pub const FIRST_BIN: usize = 2;
pub const SINGLE_BINS: usize = 48;
const GROUP_WIDTHS: [usize; BANDS - SINGLE_BINS] = [2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 9, 11, 13, 15, 17, 19];
const GROUPED_BINS: usize = 128;
const PRODUCTS: usize = 12;
/// About −130 dBFS in a bin: what an empty band is taken to hold.
pub const EMPTY_ENERGY: f32 = 1e-13;
/// Keeps decaying sums away from denormals.
const TRICKLE: f32 = 1e-20;

/// The number of bins in each band.
pub const BAND_WIDTHS: Lanes<BANDS> = {
    let mut widths = Lanes::splat(1.0);
    let mut group = 0;
    while group < GROUP_WIDTHS.len() {
        widths.0[SINGLE_BINS + group] = GROUP_WIDTHS[group] as f32;
        group += 1;
    }
    widths
};

/// The middle of each band.
pub const BAND_CENTRES_HZ: Lanes<BANDS> = {
    let (mut centres, mut bin, mut band) = (Lanes::ZERO, FIRST_BIN as f32, 0);
    while band < BANDS {
        centres.0[band] = (bin + (BAND_WIDTHS.0[band] - 1.0) / 2.0) * BIN_HZ;
        bin += BAND_WIDTHS.0[band];
        band += 1;
    }
    centres
};

/// For each grouped bin, its share in the mean of each group.
static GROUPING: [Lanes<16>; GROUPED_BINS] = {
    let (mut grouping, mut bin, mut group, mut end) = ([Lanes::ZERO; GROUPED_BINS], 0, 0, GROUP_WIDTHS[0]);
    while bin < GROUPED_BINS {
        if bin == end {
            group += 1;
            end += GROUP_WIDTHS[group];
        }
        grouping[bin].0[group] = 1.0 / GROUP_WIDTHS[group] as f32;
        bin += 1;
    }
    grouping
};

/// The energy in each band, and the real part of its cross-spectra, which points to where it comes from.
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct EnergyIntensity {
    pub energy: Lanes<BANDS>,
    pub intensity: Vectors<BANDS>,
}

impl EnergyIntensity {
    pub const EMPTY: Self = Self {
        energy: Lanes::splat(EMPTY_ENERGY),
        intensity: Vectors { x: Lanes::ZERO, y: Lanes::ZERO, z: Lanes::ZERO },
    };

    #[inline(always)]
    pub fn mean(&self) -> Vectors<BANDS> {
        self.intensity * (1.0 / self.energy)
    }

    #[inline(always)]
    pub fn smooth(&mut self, target: &Self, rate: f32) {
        self.energy += (target.energy - self.energy) * rate;
        self.intensity = self.intensity * (1.0 - rate) + target.intensity * rate + Vectors::splat(Vec3::splat(TRICKLE));
    }
}

/// One hop's cross-spectra, as a mean over each band's bins.
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct CrossSpectra {
    pub whole: EnergyIntensity,
    /// The same for the later half of the window, which times an onset more finely.
    pub late: EnergyIntensity,
    /// The power of W.
    pub pressure: Lanes<BANDS>,
    /// The imaginary part of the cross-spectra, which only interfering waves have.
    pub reactive: Vectors<BANDS>,
}

impl CrossSpectra {
    #[inline(always)]
    pub fn measure(&mut self, channels: &[Bins; 4]) {
        let mut wide = [[0.0; GROUPED_BINS]; PRODUCTS];
        for start in (0..GROUPED_BINS).step_by(16) {
            for (row, product) in wide.iter_mut().zip(&products(channels, FIRST_BIN + SINGLE_BINS + start)) {
                row[start..start + 16].copy_from_slice(&product.0);
            }
        }
        let mut groups = [Lanes::ZERO; PRODUCTS];
        multiply(|product| (&wide[product], 0.0), &GROUPING, &mut groups, f32::NEG_INFINITY);
        for start in (0..BANDS).step_by(16) {
            let block = if start < SINGLE_BINS { products(channels, FIRST_BIN + start) } else { groups };
            for (row, product) in self.rows().into_iter().zip(&block) {
                row[start..start + 16].copy_from_slice(&product.0);
            }
        }
    }

    #[inline(always)]
    pub fn scale(&mut self, gains: &Lanes<BANDS>) {
        for row in self.rows() {
            *row = *row * *gains;
        }
    }

    /// In the order of [`products`].
    #[inline(always)]
    fn rows(&mut self) -> [&mut Lanes<BANDS>; PRODUCTS] {
        let Self { whole, late, pressure, reactive: Vectors { x, y, z } } = self;
        let (now, then) = (&mut whole.intensity, &mut late.intensity);
        [
            pressure,
            x,
            y,
            z,
            &mut whole.energy,
            &mut now.x,
            &mut now.y,
            &mut now.z,
            &mut late.energy,
            &mut then.x,
            &mut then.y,
            &mut then.z,
        ]
    }
}

/// The cross-spectra of 16 bins from `first` on.
#[inline(always)]
fn products(channels: &[Bins; 4], first: usize) -> [Lanes<16>; PRODUCTS] {
    let [w, y, z, x] = channels;
    let [late_energy, late_x, late_y, late_z] =
        energy_and_intensity([late(w, first), late(x, first), late(y, first), late(z, first)]);
    let [w, x, y, z] = field::load(channels, first);
    let [energy, active_x, active_y, active_z] = energy_and_intensity([w, x, y, z]);
    let [reactive_x, reactive_y, reactive_z] = [w.cross(x).im, w.cross(y).im, w.cross(z).im];
    [
        w.in_phase(w),
        reactive_x,
        reactive_y,
        reactive_z,
        energy,
        active_x,
        active_y,
        active_z,
        late_energy,
        late_x,
        late_y,
        late_z,
    ]
}

/// Mixing in the neighbouring bins multiplies the window by one minus a sine.
#[inline(always)]
fn late(bins: &Bins, first: usize) -> Complex<16> {
    let (below, own, above) = (bins.load(first - 1), bins.load(first), bins.load(first + 1));
    Complex { re: own.re - (below.im - above.im) * 0.5, im: own.im + (below.re - above.re) * 0.5 }
}
