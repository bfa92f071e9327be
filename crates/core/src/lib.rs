//! Finds where sound comes from in first-order ambisonics, as it streams in.
//!
//! ```
//! use ormia_core::{Analyzer, Direction, Settings};
//!
//! let talker = Direction::from_degrees(40.0, 10.0);
//! let audio: Vec<_> = (0..24_000).map(|n| talker.encode(0.1 * (0.13 * n as f32).sin())).collect();
//!
//! let mut analyzer = Analyzer::new(48_000, Settings::default())?;
//! let mut found = None;
//! analyzer.push(&audio, |estimate| found = estimate.sources().first().copied());
//! assert!(found.unwrap().direction.angle_deg(talker) < 0.5);
//! # Ok::<(), ormia_core::Error>(())
//! ```
//!
//! Inside, audio is AmbiX (W Y Z X, SN3D) and vectors have x front, y left and z up.

// A closure around a function carries the `#[inline(always)]` that vectorised code needs.
#![allow(clippy::redundant_closure)]

mod analyzer;
pub mod control;
#[doc(hidden)]
pub mod dense;
mod direction;
mod error;
mod estimate;
#[doc(hidden)]
pub mod full;
mod harmonics;
mod input;
#[doc(hidden)]
pub mod lanes;
mod lookahead;
mod model_file;
#[doc(hidden)]
pub mod phase;
mod settings;
mod spot;
mod summary;

pub use analyzer::{Analyzer, Models, SAMPLE_RATES_HZ};
pub use direction::Direction;
pub use error::Error;
pub use estimate::{ESTIMATES_PER_SECOND, Estimate, MAX_SOURCES, Source};
pub use glam::Vec3;
pub use harmonics::{MAX_CHANNELS, encode as encode_plane_wave};
pub use input::{DEFAULT_CAPSULE_RADIUS_MM, Format, Frame, Mounting, Notices, Orientation};
pub use lookahead::{Lookahead, MAX_LOOKAHEAD_MS};
pub use model_file::Weights;
pub use settings::{BAND_HZ, Model, Settings};
pub use spot::{MAX_SPOT_DELAY_MS, Output, Panner, PannerSettings, Placement, SPOTS, Spot};
pub use summary::Summary;
