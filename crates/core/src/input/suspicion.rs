//! What may be wrong with an input, and the correction that would mend each.
//!
//! An inverted B-format channel, two swapped velocity channels and two swapped capsules are not among these. Each gives
//! the mirror image of a scene, which is a scene too.

use glam::{Mat4, Vec4};

use super::notices::{Fault, Part};
use crate::Format;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Suspicion {
    None,
    Format(Format),
    Fault(Fault),
}

pub const SUSPICIONS: [Suspicion; 25] = {
    let mut all = [Suspicion::None; 25];
    let mut index = 0;
    while index < 4 {
        let (capsule, channel) = (Part::Capsule(index as u8), Part::Channel(index as u8));
        all[1 + index] = Suspicion::Format(Format::ALL[index]);
        all[5 + index] = Suspicion::Fault(Fault::Inverted(capsule));
        all[9 + index] = Suspicion::Fault(Fault::Loud(capsule));
        all[13 + index] = Suspicion::Fault(Fault::Weak(capsule));
        if index > 0 {
            all[16 + index] = Suspicion::Fault(Fault::SwappedWithW(channel));
            all[19 + index] = Suspicion::Fault(Fault::Loud(channel));
        }
        index += 1;
    }
    // Real scenes can be weak in Z.
    (all[23], all[24]) = (Suspicion::Fault(Fault::Weak(Part::Y)), Suspicion::Fault(Fault::Weak(Part::X)));
    all
};

/// The mismatch that is tried, as a gain: 3 dB for a capsule, and 10 dB for a channel.
const MISMATCH: (f32, f32) = (1.4, 3.2);

impl Suspicion {
    /// Takes what was read as the format `set` to AmbiX, supposing that this is so.
    pub fn correction(self, set: Format) -> Mat4 {
        let mismatch = |part| if matches!(part, Part::Capsule(_)) { MISMATCH.0 } else { MISMATCH.1 };
        let scaled = |part: Part, gain: f32| {
            let (mut gains, (basis, index)) = (Vec4::ONE, part.basis());
            gains[index] = gain;
            basis * Mat4::from_diagonal(gains) * basis.inverse()
        };
        match self {
            Self::Format(format) => format.matrix() * set.matrix().inverse(),
            Self::Fault(Fault::Inverted(part)) => scaled(part, -1.0),
            Self::Fault(Fault::Loud(part)) => scaled(part, 1.0 / mismatch(part)),
            Self::Fault(Fault::Weak(part)) => scaled(part, mismatch(part)),
            Self::Fault(Fault::SwappedWithW(part)) => {
                // They were swapped before the format's gains were applied.
                let mut columns = Mat4::IDENTITY.to_cols_array_2d();
                columns.swap(0, part.place(set));
                set.matrix() * Mat4::from_cols_array_2d(&columns) * set.matrix().inverse()
            }
            _ => Mat4::IDENTITY,
        }
    }
}
