use super::Control;

/// What a slot sends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quantity {
    Azimuth,
    Elevation,
    Confidence,
}

impl Quantity {
    pub const ALL: [Self; 3] = [Self::Azimuth, Self::Elevation, Self::Confidence];

    pub fn name(self) -> &'static str {
        match self {
            Self::Azimuth => "azimuth",
            Self::Elevation => "elevation",
            Self::Confidence => "confidence",
        }
    }
}

/// How angles map to the 0 to 1 of a panner's parameters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Scaling {
    /// Azimuth ±180° and elevation ±90°.
    #[default]
    Sparta,
    /// Both ±180°, as in the IEM suite.
    Iem,
    /// In place of azimuth, a pan from hard left to hard right. Elevation ±90°.
    Stereo,
    /// Both ±180°, with the azimuth clockwise, as in ambix_encoder.
    Ambix,
}

impl Scaling {
    /// Each [`Quantity`], from 0 to 1.
    pub fn normalize(self, control: &Control) -> [f32; 3] {
        let azimuth = match self {
            Self::Stereo => 0.5 - 0.5 * control.direction.vector().y,
            Self::Ambix => 0.5 - control.direction.azimuth_deg() / 360.0,
            _ => 0.5 + control.direction.azimuth_deg() / 360.0,
        };
        let elevation = 0.5 + control.direction.elevation_deg() / self.span_deg(Quantity::Elevation);
        [azimuth, elevation, control.confidence].map(|value| value.clamp(0.0, 1.0))
    }

    /// The angle between 0 and 1.
    pub fn span_deg(self, quantity: Quantity) -> f32 {
        match (self, quantity) {
            (Self::Iem | Self::Ambix, _) | (Self::Sparta, Quantity::Azimuth) => 360.0,
            _ => 180.0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Direction;

    #[test]
    fn presets_follow_their_panners() {
        let scaled =
            |scaling: Scaling, direction| scaling.normalize(&Control { direction, confidence: 1.0, track: None });
        assert_eq!(scaled(Scaling::Sparta, Direction::LEFT), [0.75, 0.5, 1.0]);
        assert_eq!(scaled(Scaling::Sparta, Direction::UP), [0.5, 1.0, 1.0]);
        assert_eq!(scaled(Scaling::Iem, Direction::UP), [0.5, 0.75, 1.0]);
        assert_eq!(scaled(Scaling::Ambix, Direction::LEFT), [0.25, 0.5, 1.0]);
        assert_eq!(scaled(Scaling::Ambix, Direction::UP), [0.5, 0.75, 1.0]);
        assert_eq!(scaled(Scaling::Stereo, Direction::LEFT), [0.0, 0.5, 1.0]);
        assert_eq!(scaled(Scaling::Stereo, Direction::FRONT), [0.5, 0.5, 1.0]);
    }
}
