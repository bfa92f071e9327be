use egui::{Pos2, Rect, Vec2, vec2};
use glam::{Mat3, Vec3};
use ormia_core::Direction;
use serde::{Deserialize, Serialize};

/// Where the sphere is seen from.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Camera {
    pub azimuth_deg: f32,
    pub elevation_deg: f32,
}

impl Camera {
    /// Over the listener's shoulder, so that left is on the left.
    pub const SHOULDER: Self = Self { azimuth_deg: 200.0, elevation_deg: 26.0 };
    pub const TOP: Self = Self { azimuth_deg: 180.0, elevation_deg: 90.0 };
    /// Facing the front, as the listener does.
    pub const FRONT: Self = Self { azimuth_deg: 180.0, elevation_deg: 0.0 };
    pub const SIDE: Self = Self { azimuth_deg: 270.0, elevation_deg: 0.0 };

    pub fn drag(&mut self, by: Vec2) {
        self.azimuth_deg -= 0.4 * by.x;
        self.elevation_deg = (self.elevation_deg + 0.4 * by.y).clamp(-90.0, 90.0);
    }
}

/// From the scene to the screen.
#[derive(Clone, Copy)]
pub enum Projection {
    /// `view` gives right, up, and towards the viewer.
    Globe { centre: Pos2, radius: f32, view: Mat3 },
    /// Equirectangular, as 360° video is: the front in the middle, and left on the left.
    Map(Rect),
}

impl Projection {
    /// The largest that fits in `room` with its labels. Without a camera it is the map.
    pub fn fit(camera: Option<Camera>, room: Rect) -> Self {
        let Some(Camera { azimuth_deg, elevation_deg }) = camera else {
            let width = (room.width() - 44.0).min(2.0 * (room.height() - 44.0));
            return Self::Map(Rect::from_center_size(room.center() + vec2(14.0, -6.0), vec2(width, width / 2.0)));
        };
        let [towards, right] = [(azimuth_deg, elevation_deg), (azimuth_deg + 90.0, 0.0)]
            .map(|(az, el)| Direction::from_degrees(az, el).vector());
        let view = Mat3::from_cols(right, towards.cross(right), towards).transpose();
        Self::Globe { centre: room.center(), radius: (room.size().min_elem() / 2.0 - 24.0).max(10.0), view }
    }

    /// Where `point` appears, and its depth from −1, farthest, to 1. All of the map is near.
    pub fn place(&self, point: Vec3) -> (Pos2, f32) {
        match *self {
            Self::Globe { centre, radius, view } => {
                let seen = view * point;
                (centre + vec2(seen.x, -seen.y) * radius, seen.z)
            }
            Self::Map(_) => {
                let direction = Direction::new(point).unwrap_or_default();
                self.place_angles(direction.azimuth_deg(), direction.elevation_deg())
            }
        }
    }

    /// As [`Self::place`], but on the map it tells apart the edges and the points of a pole.
    pub fn place_angles(&self, azimuth_deg: f32, elevation_deg: f32) -> (Pos2, f32) {
        match self {
            Self::Globe { .. } => self.place(Direction::from_degrees(azimuth_deg, elevation_deg).vector()),
            Self::Map(rect) => (rect.lerp_inside(vec2(0.5 - azimuth_deg / 360.0, 0.5 - elevation_deg / 180.0)), 1.0),
        }
    }

    /// The direction that appears at `position`. On the sphere that is on the near side, unless it `is_far`.
    pub fn direction_at(&self, position: Pos2, is_far: bool) -> Direction {
        match *self {
            Self::Globe { centre, radius, view } => {
                let flat = (position - centre) / radius;
                let depth = (1.0 - flat.length_sq()).max(0.0).sqrt() * if is_far { -1.0 } else { 1.0 };
                Direction::new(view.transpose() * Vec3::new(flat.x, -flat.y, depth)).unwrap_or_default()
            }
            Self::Map(rect) => {
                let share = (position - rect.center()) / rect.size();
                Direction::from_degrees(-360.0 * share.x, (-180.0 * share.y).clamp(-90.0, 90.0))
            }
        }
    }

    /// Whether a line between two neighbouring points would wrongly cross the map.
    pub fn wraps(&self, from: Pos2, to: Pos2) -> bool {
        matches!(self, Self::Map(rect) if (from.x - to.x).abs() > rect.width() / 3.0)
    }
}
