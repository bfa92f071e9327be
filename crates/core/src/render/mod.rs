//! The built-in panner, which lays the spots over the main audio, each at its place in the scene.

mod main_field;
mod panner;
mod ramp;
mod scene_converter;
mod spot_encoder;
mod track_panner;

pub use panner::{Output, Panner, PannerSettings};
pub use scene_converter::SceneConverter;
pub use track_panner::{Aim, TrackPanner};
