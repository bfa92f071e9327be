//! Applies each spot's mode, and keeps a spot where it was last found.

use glam::Quat;

use crate::{Placement, Placements, SPOTS, Spot};

#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct SpotSettings {
    pub input: SpotInput,
    pub mode: SpotMode,
}

/// When a spot counts as connected.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum SpotInput {
    #[default]
    Absent,
    /// While its channel carries a signal, as on a side chain, which may have nothing routed to it.
    Detected,
    /// Also in silence, as for a file that the user named.
    Present,
}

#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub enum SpotMode {
    #[default]
    Follow,
    /// Where `Follow` last found it.
    Freeze,
    Manual(Placement),
}

impl SpotMode {
    pub fn manual(self) -> Option<Placement> {
        if let Self::Manual(placement) = self { Some(placement) } else { None }
    }
}

/// In the microphone's coordinates, so that a spot stays with its source when the orientation is corrected later.
#[derive(Default)]
pub struct SpotHold(pub Placements);

impl SpotHold {
    /// Changes `spots` to what their settings make of them. Returns those that are followed and found now, then
    /// where each was last found. `rotation` leads from the microphone to the scene.
    pub fn apply(
        &mut self,
        spots: &mut [Spot; SPOTS],
        settings: &[SpotSettings; SPOTS],
        rotation: Quat,
    ) -> (Placements, Placements) {
        let (mut found, mut held) = (Placements::default(), Placements::default());
        for (index, (spot, &SpotSettings { input, mode })) in spots.iter_mut().zip(settings).enumerate() {
            match input {
                SpotInput::Present => spot.connected = true,
                SpotInput::Detected if spot.connected => {}
                _ => *spot = Spot::default(),
            }
            found[index] = spot.placement.filter(|_| mode == SpotMode::Follow);
            self.0[index] = found[index].map(|found| found.rotated(rotation.inverse())).or(self.0[index]);
            held[index] = found[index].or_else(|| Some(self.0[index]?.rotated(rotation)));
            if mode != SpotMode::Follow {
                spot.placement = mode.manual().or(held[index]);
                (spot.connected, spot.confidence) = (spot.connected || spot.placement.is_some(), 1.0);
            } else if spot.connected && spot.placement.is_none() {
                (spot.placement, spot.sounding) = (held[index], false);
            }
        }
        (found, held)
    }
}
