use std::f32::consts::SQRT_2;

use glam::{Mat4, Vec4};
use serde::{Deserialize, Serialize};

/// One sample of each of four channels.
pub type Frame = [f32; 4];

/// The distance of each capsule from the centre, in the classic tetrahedral microphone.
pub const DEFAULT_CAPSULE_RADIUS_MM: f32 = 14.7;
const SOUND_MM_S: f32 = 343_000.0;
/// Samples outside this range count as zero: their squares would be denormal or overflow.
const USABLE_MAGNITUDE: (f32, f32) = (1e-9, 1e6);

/// The channel order and scaling of the input.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// W Y Z X, SN3D.
    #[default]
    AmbiX,
    /// W Y Z X, N3D.
    N3d,
    /// W X Y Z, with W 3 dB down.
    FuMa,
    /// A tetrahedron of cardioids: front-left-up, front-right-down, back-left-down, back-right-up.
    AFormat,
}

impl Format {
    pub const ALL: [Self; 4] = [Self::AmbiX, Self::N3d, Self::FuMa, Self::AFormat];

    pub fn name(self) -> &'static str {
        match self {
            Self::AmbiX => "AmbiX",
            Self::N3d => "N3D",
            Self::FuMa => "FuMa",
            Self::AFormat => "A-format",
        }
    }

    /// Takes a frame in this format to AmbiX.
    pub fn matrix(self) -> Mat4 {
        let capsule = |x: f32, y: f32, z: f32| Vec4::new(3f32.sqrt().recip(), y, z, x) * (3f32.sqrt() / 2.0);
        match self {
            Self::AmbiX => Mat4::IDENTITY,
            Self::N3d => Mat4::from_diagonal(Vec4::splat(3f32.sqrt().recip()).with_x(1.0)),
            Self::FuMa => Mat4::from_cols(Vec4::X * SQRT_2, Vec4::W, Vec4::Y, Vec4::Z),
            Self::AFormat => Mat4::from_cols(
                capsule(1., 1., 1.),
                capsule(1., -1., -1.),
                capsule(-1., 1., -1.),
                capsule(-1., -1., 1.),
            ),
        }
    }
}

/// Takes streaming audio to AmbiX that is free of NaN, infinity and denormals.
#[derive(Debug, Clone)]
pub struct FormatConverter {
    format: Format,
    matrix: Mat4,
    /// Then the shelves come before the matrix.
    is_inverse: bool,
    spacing: Option<Shelves>,
}

/// Spaced capsules make X, Y and Z lead W by a phase that grows with frequency, and tilt their spectra apart.
/// With s = jωr/c, W takes (1 + s/√3)/(1 + s/3) and the others (1 + s/√3)/(1 + s). That is right for cardioids to
/// first order in s, and again for diffuse sound at the top of the spectrum.
#[derive(Debug, Clone, PartialEq)]
struct Shelves {
    forward: [Vec4; 2],
    feedback: Vec4,
    state: Vec4,
}

impl FormatConverter {
    /// `capsule_radius_mm` matters only to A-format.
    pub fn new(sample_rate_hz: u32, format: Format, capsule_radius_mm: f32) -> Self {
        let warped = 2.0 * sample_rate_hz as f32 * capsule_radius_mm / SOUND_MM_S;
        let (zero, pole) = (warped / 3f32.sqrt(), Vec4::splat(warped).with_x(warped / 3.0));
        let forward = [1.0 + zero, 1.0 - zero].map(|gain| gain / (1.0 + pole));
        let shelves = Shelves { forward, feedback: (1.0 - pole) / (1.0 + pole), state: Vec4::ZERO };
        Self {
            format,
            matrix: format.matrix(),
            is_inverse: false,
            spacing: (format == Format::AFormat && capsule_radius_mm >= 1.0).then_some(shelves),
        }
    }

    /// One that takes AmbiX back to the format.
    pub fn inverse(&self) -> Self {
        let invert = |&Shelves { forward: [first, second], feedback, .. }: &Shelves| Shelves {
            forward: [1.0 / first, feedback / first],
            feedback: second / first,
            state: Vec4::ZERO,
        };
        let spacing = self.spacing.as_ref().map(invert);
        Self { format: self.format, matrix: self.matrix.inverse(), is_inverse: !self.is_inverse, spacing }
    }

    #[inline(always)]
    pub fn convert(&mut self, input: &[Frame], ambix: &mut [Frame]) {
        keep_usable(input, ambix);
        if self.format == Format::AmbiX {
            return;
        }
        let mut filter = |sample| self.spacing.as_mut().map_or(sample, |shelves| shelves.next(sample));
        for frame in ambix {
            let sample = Vec4::from_array(*frame);
            *frame =
                if self.is_inverse { self.matrix * filter(sample) } else { filter(self.matrix * sample) }.to_array();
        }
    }
}

impl Shelves {
    #[inline(always)]
    fn next(&mut self, sample: Vec4) -> Vec4 {
        let output = self.forward[0] * sample + self.state;
        let next = self.forward[1] * sample - self.feedback * output;
        self.state = Vec4::select(next.abs().cmpgt(Vec4::splat(USABLE_MAGNITUDE.0)), next, Vec4::ZERO);
        output
    }
}

/// Copies `input`, with zeros in place of NaN, infinity and denormals.
#[inline(always)]
pub fn keep_usable<const CHANNELS: usize>(input: &[[f32; CHANNELS]], clean: &mut [[f32; CHANNELS]]) {
    for (clean, &sample) in clean.as_flattened_mut().iter_mut().zip(input.as_flattened()) {
        *clean = usable(sample);
    }
}

#[inline(always)]
pub fn usable(sample: f32) -> f32 {
    if (sample.abs() > USABLE_MAGNITUDE.0) & (sample.abs() < USABLE_MAGNITUDE.1) { sample } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use std::f32::consts::TAU;

    use glam::Vec3;

    use super::*;
    use crate::Direction;

    /// The RMS error of a converted 2 kHz plane wave, relative to what its own W implies.
    fn error_of_spaced_cardioids(corrected_radius_mm: f32) -> f32 {
        let source = Direction::from_degrees(0.0, 0.0);
        let axes =
            [[1., 1., 1.], [1., -1., -1.], [-1., 1., -1.], [-1., -1., 1.]].map(|axis| Vec3::from(axis).normalize());
        let capsule = |n: usize, axis: Vec3| {
            let cosine = axis.dot(source.vector());
            0.5 * (1.0 + cosine)
                * (TAU * 2_000.0 * (n as f32 / 48_000.0 + cosine * DEFAULT_CAPSULE_RADIUS_MM / SOUND_MM_S)).sin()
        };
        let input: Vec<Frame> = (0..480).map(|n| axes.map(|axis| capsule(n, axis))).collect();
        let mut ambix = input.clone();
        FormatConverter::new(48_000, Format::AFormat, corrected_radius_mm).convert(&input, &mut ambix);
        let error = |frame: &Frame| Vec4::from_array(*frame).distance_squared(source.encode(frame[0]).into());
        (ambix[240..].iter().map(error).sum::<f32>() / 120.0).sqrt()
    }

    #[test]
    fn the_inverse_gives_back_every_format() {
        let input = Vec::from_iter((0..200).map(|n| [1.0, 2.0, 3.0, 4.0].map(|pitch| (0.4 * pitch * n as f32).sin())));
        for format in Format::ALL {
            let (mut converter, mut ambix, mut back) =
                (FormatConverter::new(48_000, format, 20.0), input.clone(), input.clone());
            converter.convert(&input, &mut ambix);
            converter.inverse().convert(&ambix, &mut back);
            assert!(
                back.as_flattened().iter().zip(input.as_flattened()).all(|(back, sent)| (back - sent).abs() < 1e-4)
            );
        }
    }

    #[test]
    fn the_spacing_correction_brings_the_channels_into_step() {
        assert!(error_of_spaced_cardioids(0.0) > 0.3);
        assert!(error_of_spaced_cardioids(DEFAULT_CAPSULE_RADIUS_MM) < 0.06);
    }
}
