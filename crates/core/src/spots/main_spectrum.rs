//! The main microphone's cells, as spots are compared with them.
//!
//! Loud cells hold more of the other sources, so each counts in inverse proportion to its power. A quiet talker is then
//! heard in the others' gaps, where the spot has none of their bleed either.

use super::{BINS, Cells, FIRST_BIN};
use crate::{
    Direction,
    dsp::{
        field::{self, Whitening},
        simd::Lanes,
        stft::Bins,
    },
};

/// Below this share of its usual energy, a cell gains no more weight.
const QUIET: f32 = 0.3;
/// The usual level is a mean over this many hops: a second.
const USUAL_HOPS: f32 = 200.0;

/// The mean log₂ of each bin's energy.
#[derive(Default)]
pub struct UsualLevel {
    loudness: Lanes<BINS>,
    hops: f32,
}

#[derive(Clone, Copy, Default)]
pub struct MainSpectrum {
    /// W, X, Y and Z over the root of their energy.
    pub channels: [Cells; 4],
    /// W at its full weight.
    pub pressure: Cells,
    /// The energy over the usual one.
    level: Lanes<BINS>,
}

impl MainSpectrum {
    #[inline(always)]
    pub fn new(channels: &[Bins; 4], usual: &mut UsualLevel) -> Self {
        let field = field::load::<BINS>(channels, FIRST_BIN);
        let energy = field::energy(field) * 2.0 + 1e-14;
        usual.hops = (usual.hops + 1.0).min(USUAL_HOPS);
        let loudness = energy.log2();
        usual.loudness += (loudness - usual.loudness) / usual.hops;
        let level = (loudness - usual.loudness).exp2();
        let whitening = Whitening::new(energy, 1.0);
        let pressure = whitening.and_by(level + QUIET).apply(field[0]);
        Self { channels: whitening.apply_to_field(field), pressure, level }
    }

    /// The weights of [`Self::channels`], leaving out the sound from `direction`. A weight that depends on the spot's
    /// own sound pushes its direction away from a louder source's.
    #[inline(always)]
    pub fn weights_against(&self, direction: Option<Direction>) -> Lanes<BINS> {
        let ([w, velocity @ ..], mut rest) = (&self.channels, Lanes::splat(0.03));
        for (axis, gain) in velocity.iter().zip(direction.map_or([0.0; 3], |direction| direction.vector().to_array())) {
            let residue = *axis + *w * -gain;
            rest += residue.in_phase(residue);
        }
        1.0 / (rest * (rest * self.level + QUIET)).sqrt()
    }
}
