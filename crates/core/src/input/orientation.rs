use std::f32::consts::{FRAC_PI_2, PI};

use glam::Quat;
use serde::{Deserialize, Serialize};

use crate::Direction;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mounting {
    #[default]
    Upright,
    /// Hanging, with its front still facing forwards.
    UpsideDown,
    /// Tipped forwards, so that its top points to the front and its front points down.
    EndFire,
}

/// How the microphone stood. The angles turn it from its mounting: first roll, then pitch, then yaw.
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
pub struct Orientation {
    pub mounting: Mounting,
    /// Positive if it was turned to the left.
    pub yaw_deg: f32,
    /// Positive if its front was tilted up.
    pub pitch_deg: f32,
    /// Positive if its left side was raised.
    pub roll_deg: f32,
}

impl Orientation {
    /// Takes directions as the microphone hears them to directions in the scene.
    pub fn rotation(&self) -> Quat {
        let mounting = match self.mounting {
            Mounting::Upright => Quat::IDENTITY,
            Mounting::UpsideDown => Quat::from_rotation_x(PI),
            Mounting::EndFire => Quat::from_rotation_y(FRAC_PI_2),
        };
        let [yaw, pitch, roll] = [self.yaw_deg, -self.pitch_deg, self.roll_deg].map(f32::to_radians);
        Quat::from_rotation_z(yaw) * Quat::from_rotation_y(pitch) * Quat::from_rotation_x(roll) * mounting
    }

    /// The yaw that brings a source, now shown at `direction`, to the front. The horizon stays level.
    pub fn yaw_to_face(&self, direction: Direction) -> f32 {
        (self.yaw_deg - direction.azimuth_deg() + 180.0).rem_euclid(360.0) - 180.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_angle_and_mounting_turns_as_documented() {
        let level = Orientation::default();
        for (orientation, heard, (azimuth, elevation)) in [
            (Orientation { yaw_deg: 30.0, ..level }, Direction::FRONT, (30.0, 0.0)),
            (Orientation { pitch_deg: 30.0, ..level }, Direction::FRONT, (0.0, 30.0)),
            (Orientation { roll_deg: 30.0, ..level }, Direction::LEFT, (90.0, 30.0)),
            (
                Orientation { mounting: Mounting::UpsideDown, ..level },
                Direction::from_degrees(20.0, 10.0),
                (-20.0, -10.0),
            ),
            (Orientation { mounting: Mounting::EndFire, yaw_deg: 45.0, ..level }, Direction::UP, (45.0, 0.0)),
            (Orientation { mounting: Mounting::EndFire, ..level }, Direction::FRONT, (0.0, -90.0)),
        ] {
            let shown = heard.rotated(orientation.rotation());
            assert!(shown.angle_deg(Direction::from_degrees(azimuth, elevation)) < 0.01, "{orientation:?}");
            let facing = Orientation { yaw_deg: orientation.yaw_to_face(shown), ..orientation };
            assert!(heard.rotated(facing.rotation()).angle_deg(Direction::from_degrees(0.0, elevation)) < 0.01);
        }
    }
}
