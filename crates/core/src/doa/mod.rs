//! Direction of arrival, band by band. [`FrontEnd`] takes each hop's spectra through these, in this order:
//!
//! 1. `cross_spectra`: those of W with X, Y and Z, in 64 bands. `envelopes`: the same in steps of 0.5 ms.
//! 2. `selection`: for each band, the better of a step's two hops.
//! 3. `features`: what each band looks like, whatever its direction and level.
//! 4. `network`: an MLP that turns each band into a weighted vote on the sphere.
//! 5. `wind`: which bands to disregard. `rotation_rate`: how fast the whole field turns.
//! 6. `votes`: the result.
//!
//! `phase` is another model, which gives one direction straight from the audio.

mod cross_spectra;
mod envelopes;
pub mod features;
mod front_end;
pub mod network;
pub mod phase;
mod rotation_rate;
mod selection;
mod votes;
mod wind;

pub use front_end::FrontEnd;
pub use network::DoaNetwork;
pub(crate) use rotation_rate::RotationRate;
pub use votes::Votes;
pub(crate) use wind::WindExposure;

use crate::dsp::simd::Lanes;

pub const BANDS: usize = 64;
pub type Bands = Lanes<BANDS>;
