//! The sound of each located source, apart from the others and from the room.
//!
//! 1. `transform`: 64 ms spectra of the field, in tiles of 16 bins, and their way back to samples.
//! 2. `guide`: where each source is in a frame, and whether it sounds.
//! 3. `model`: what a tile has learnt. `dereverberation` predicts the late sound of the room from past frames, and
//!    `mixture` holds each source's spatial covariance.
//! 4. `beams`: several linear estimates of a source.
//! 5. `features` and `network`: how much of each estimate to take, bin by bin. `separator` runs these and `beams`.
//!
//! [`Isolator`] learns as it goes, and [`SourceMixer`] puts its results on a bus.
//! Work on a whole recording lets the models hear a stretch first.

mod beams;
mod dereverberation;
mod features;
mod guide;
mod hermitian;
mod live;
mod mixer;
mod mixture;
mod model;
mod network;
mod separator;
mod transform;

pub use beams::{BEAMS, Beams};
pub use features::{FEATURES, Features};
pub use guide::{CLASSES, Guide, Guides, Roster};
pub use live::{BATCH, Isolator};
pub use mixer::{Blend, Faders, SourceMixer};
pub use model::{Mode, Run, TileModel, Workspace};
pub use network::{Activations, OUTPUTS, PostFilter};
pub use separator::{Isolated, Separator};
pub use transform::Transform;

use crate::dsp::simd::{Complex, Lanes};

/// The bins in a tile.
pub const TILE: usize = 16;
/// Added to powers, so that they can be divided by and are never denormal.
const TINY: f32 = 1e-22;

pub type Real = Lanes<TILE>;
pub type Tile = Complex<TILE>;
/// W, Y, Z and X, scaled so that a plane wave's vector is as long as its W, and a diffuse field is white.
pub type Field = [Tile; 4];

/// The field of a plane wave from `direction`, which has unit length.
#[inline(always)]
pub fn steering(direction: glam::Vec3) -> glam::Vec4 {
    glam::Vec4::new(1.0, direction.y, direction.z, direction.x) * transform::SCALES
}

/// The output of a beam with real `weights`.
#[inline(always)]
pub fn beam(weights: glam::Vec4, [w, y, z, x]: &Field) -> Tile {
    *w * weights[0] + *y * weights[1] + *z * weights[2] + *x * weights[3]
}

#[inline(always)]
pub fn power([w, y, z, x]: &Field) -> Real {
    w.power() + y.power() + z.power() + x.power() + TINY
}
