use std::f32::consts::SQRT_2;

use glam::{Mat4, Vec4};

/// One sample of each of the four first-order channels.
pub type Frame = [f32; 4];

/// The channel order and scaling of the input.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Format {
    /// W Y Z X, SN3D.
    #[default]
    AmbiX,
    /// W Y Z X, N3D.
    N3d,
    /// W X Y Z, with W 3 dB down.
    FuMa,
}

/// Samples outside this range count as zero: their squares would be denormal or overflow.
const USABLE_MAGNITUDE: (f32, f32) = (1e-9, 1e6);

impl Format {
    /// Takes a frame in this format to AmbiX.
    pub fn matrix(self) -> Mat4 {
        match self {
            Self::AmbiX => Mat4::IDENTITY,
            Self::N3d => Mat4::from_diagonal(Vec4::splat(3f32.sqrt().recip()).with_x(1.0)),
            Self::FuMa => Mat4::from_cols(Vec4::X * SQRT_2, Vec4::W, Vec4::Y, Vec4::Z),
        }
    }

    /// Writes `input` as AmbiX, free of NaN, infinity and denormals.
    #[inline(always)]
    pub(crate) fn convert(self, input: &[Frame], ambix: &mut [Frame]) {
        for (clean, &sample) in ambix.as_flattened_mut().iter_mut().zip(input.as_flattened()) {
            let usable = (sample.abs() > USABLE_MAGNITUDE.0) & (sample.abs() < USABLE_MAGNITUDE.1);
            *clean = if usable { sample } else { 0.0 };
        }
        if self != Self::AmbiX {
            let matrix = self.matrix();
            for frame in ambix {
                *frame = (matrix * Vec4::from_array(*frame)).to_array();
            }
        }
    }
}
