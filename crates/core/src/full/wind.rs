//! Wind on the capsules. A gust on one of them would pass for a steady source on its axis.

use super::{BANDS, spectrum::Spectrum};
use crate::lanes::Lanes;

/// The pressure's share of the energy is 1 for sound of any kind and 0.2 for wind. These lie between.
const WINDY: f32 = 0.3;
const CALM: f32 = 0.45;

#[derive(Clone)]
pub struct Wind {
    pressure_share: Lanes<BANDS>,
    /// Wind's share of the energy, over a second.
    gustiness: f32,
}

impl Default for Wind {
    fn default() -> Self {
        Self { pressure_share: Lanes::splat(WINDY), gustiness: 0.0 }
    }
}

impl Wind {
    /// Takes each frame in turn, and gives 1 for each band that is free of wind.
    #[inline(always)]
    pub fn calm(&mut self, spectrum: &Spectrum) -> Lanes<BANDS> {
        let share = (spectrum.pressure + 1e-15) / (spectrum.flow.energy + 1e-15);
        self.pressure_share += (share - self.pressure_share) * 0.1;
        // A sound's onset counts at once.
        let calm = ((self.pressure_share.max(share * 0.5) - WINDY) / (CALM - WINDY)).clamp(1e-6, 1.0);
        let energy = spectrum.flow.energy + 1e-15;
        self.gustiness += (1.001 - (energy * calm).sum() / energy.sum() - self.gustiness) * 0.005;
        calm
    }

    /// From 1 to 0, as the whole scene gets windy.
    pub fn stillness(&self) -> f32 {
        (1.3 - 3.0 * self.gustiness).clamp(0.0, 1.0)
    }
}
