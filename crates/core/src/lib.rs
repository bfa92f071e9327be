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
//! Inside, audio is AmbiX (W Y Z X, SN3D) and vectors have x front, y left and z up. The modules follow the signal:
//!
//! 1. `input`: formats and orientation.
//! 2. `doa`: a direction of arrival for each band.
//! 3. `track`: those votes gathered into sources.
//! 4. `spots`: where each spot microphone's source is.
//! 5. [`control`]: look-ahead, slots and scaling.
//! 6. `render`: the built-in panner.
//! 7. [`take`]: what is known once a whole recording has been heard.
//! 8. [`isolate`]: each source's own sound.
//!
//! Each uses only `dsp`, `nn` and the results of those before it. [`Analyzer`] runs the first four, and [`Pipeline`]
//! the first five.

// A closure around a function carries the `#[inline(always)]` that vectorised code needs.
#![allow(clippy::redundant_closure)]

mod analyzer;
pub mod control;
mod direction;
mod error;
mod estimate;
mod input;
pub mod isolate;
mod models;
mod pipeline;
mod render;
mod settings;
mod spots;
pub mod take;

// Public for the trainer and the benchmark.
#[doc(hidden)]
pub mod doa;
#[doc(hidden)]
pub mod dsp;
#[doc(hidden)]
pub mod nn;
#[doc(hidden)]
pub mod track;

pub use analyzer::{Analyzer, SAMPLE_RATES_HZ};
pub use control::MAX_LOOKAHEAD_MS;
pub use direction::{Direction, Region};
pub use dsp::harmonics::{MAX_CHANNELS, encode as encode_plane_wave};
pub use error::Error;
pub use estimate::{ESTIMATES_PER_SECOND, Estimate, MAX_SOURCES, Placement, Placements, SPOTS, STEP_S, Source, Spot};
pub use glam::{Quat, Vec3};
pub use input::{DEFAULT_CAPSULE_RADIUS_MM, Fault, Format, Frame, Mounting, NoticeLog, Notices, Orientation, Part};
pub use models::{FullModel, Models};
pub use nn::Weights;
pub use pipeline::{Pipeline, PipelineSettings, Step};
pub use render::{Aim, Output, Panner, PannerSettings, SceneConverter, TrackPanner};
pub use settings::{BAND_HZ, EXCLUDED_REGIONS, Model, Settings};
pub use spots::{MAX_SPOT_DELAY_MS, SpotFrame, SpotInput, SpotMode, SpotSettings};
