use std::ops::RangeInclusive;

use glam::Vec3;

use crate::{DEFAULT_CAPSULE_RADIUS_MM, Direction, Format, MAX_SOURCES, Orientation, Region};

/// The frequencies that the `full` model can listen to.
pub const BAND_HZ: RangeInclusive<f32> = 100.0..=11_000.0;
/// The most regions that can be excluded.
pub const EXCLUDED_REGIONS: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Model {
    /// Finds a direction in each band, and tracks those votes.
    #[default]
    Full,
    /// The published phase-only method: a coarse reference, for one source.
    Phase,
}

/// Everything that can change while audio streams.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Settings {
    pub format: Format,
    /// For A-format: the distance of each capsule from the microphone's centre.
    pub capsule_radius_mm: f32,
    pub orientation: Orientation,
    pub model: Model,
    /// From 0, which follows movement soonest, to 1, which is steadiest.
    pub response: f32,
    /// From 0, which reports only certain sources, to 1, which reports faint ones too.
    pub sensitivity: f32,
    /// The most sources to report at once, up to [`MAX_SOURCES`].
    pub sources: usize,
    /// Sound below this frequency is ignored.
    pub low_hz: f32,
    /// Sound above this frequency is ignored.
    pub high_hz: f32,
    /// No source is reported in these. Spots are not affected.
    pub excluded: [Option<Region>; 4],
    /// Whether to go on as usual where the input looks faulty, or in another format.
    pub trusts_input: bool,
}

impl Settings {
    /// `direction` is a unit vector in the scene.
    pub(crate) fn excludes(&self, direction: Vec3) -> bool {
        self.excluded.iter().flatten().any(|region| Direction::new(direction).is_some_and(|at| region.contains(at)))
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            format: Format::default(),
            capsule_radius_mm: DEFAULT_CAPSULE_RADIUS_MM,
            orientation: Orientation::default(),
            model: Model::default(),
            response: 0.5,
            sensitivity: 0.5,
            sources: MAX_SOURCES,
            low_hz: *BAND_HZ.start(),
            high_hz: *BAND_HZ.end(),
            excluded: Default::default(),
            trusts_input: false,
        }
    }
}
