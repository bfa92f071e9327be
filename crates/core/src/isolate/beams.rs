//! Linear estimates of each source in one tile. Which is best depends on the room, and on whether the source stays.

use glam::{Mat4, Vec4};

use super::{
    CLASSES, Field, Guides, Real, TINY, Tile, TileModel, beam,
    hermitian::Hermitian,
    mixture::{Fits, REST, sounding},
    power, steering,
};
use crate::dsp::simd::vectorized;

pub const BEAMS: usize = 6;
/// The diffuse sound that the two kinds of null allow for, against each rival's power.
const NULL_LOADINGS: [f32; 2] = [0.01, 0.3];

#[derive(Debug, Clone, Copy, Default)]
pub struct Beams {
    /// These two are of the input: a hypercardioid, and a beam with deep nulls on the other sources.
    pub plain: Tile,
    pub nulled: Tile,
    /// The others are without the late sound of the room.
    pub early: Tile,
    pub early_nulled: Tile,
    /// From the learnt covariances: the beam of minimum variance, and a Wiener filter for this frame's powers.
    pub minimum_variance: Tile,
    pub wiener: Tile,
}

impl Beams {
    #[inline(always)]
    pub fn all(&self) -> [Tile; BEAMS] {
        [self.plain, self.nulled, self.early, self.early_nulled, self.minimum_variance, self.wiener]
    }
}

/// One source's beams that depend on the directions alone.
#[derive(Debug, Clone, Copy, Default)]
pub struct Steering {
    pub plain: Vec4,
    nulled: [Vec4; 2],
}

impl Steering {
    pub fn new(guides: &Guides, class: usize) -> Self {
        let vectors = guides.map(|guide| guide.map_or(Vec4::ZERO, |guide| steering(guide.direction)));
        let outer = |v: &Vec4| Mat4::from_cols(v * v.x, v * v.y, v * v.z, v * v.w);
        let (plain, all) = (vectors[class], vectors.iter().map(outer).sum::<Mat4>());
        let nulled = NULL_LOADINGS.map(|loading| (all + Mat4::IDENTITY * loading).inverse() * plain * (1.0 + loading));
        Self { plain, nulled }
    }
}

/// One source in one tile.
#[derive(Debug, Clone, Copy, Default)]
pub struct SourceTile {
    pub beams: Beams,
    pub posterior: Real,
    pub distance: Real,
    /// Its mean power's share of the bin's, and its mean ratio to all else at the output of its best beam.
    pub usual_share: Real,
    pub usual_ratio: Real,
}

/// What all sources share in one tile.
#[derive(Debug, Clone, Copy, Default)]
pub struct SharedTile {
    pub early: Field,
    pub power: Real,
    pub early_power: Real,
    pub previous_power: Real,
    pub mean_power: Real,
    pub rest_posterior: Real,
}

#[derive(Default)]
pub struct Beamformer {
    fits: Fits,
    covariances: [Hermitian; CLASSES + 1],
}

impl Beamformer {
    /// For the last of `frames`. `sources` is by class.
    pub fn run(
        &mut self,
        (model, frames): (&TileModel, &[Field]),
        (guides, steerings): (&Guides, &[Steering; CLASSES]),
        sources: &mut [SourceTile; CLASSES],
    ) -> SharedTile {
        vectorized(
            #[inline(always)]
            || {
                let (Self { fits, covariances }, input) = (self, frames[frames.len() - 1]);
                let early = model.dereverberator.apply(frames);
                let early_power = power(&early);
                model.mixture.fit(&Hermitian::outer(&early).scaled(1.0 / early_power), guides, fits);
                let mean_power = model.mixture.mean_power(early_power) + TINY;
                let (mut usual, mut present, mut variances) =
                    (Hermitian::default(), Hermitian::default(), [Real::ZERO; CLASSES + 1]);
                for (class, guide) in sounding(guides) {
                    covariances[class] = model.mixture.covariance((class, guide), mean_power);
                    variances[class] = (fits[class].posterior + 0.1) / (covariances[class].trace() + 1e-12);
                    usual.add_scaled(&covariances[class], 1.0);
                    present.add_scaled(&covariances[class], variances[class]);
                }
                present.add_to_diagonal(1e-4);
                let whitened = present.inverse().0.apply(&early);
                for (class, _) in sounding(guides).filter(|(class, _)| *class != REST) {
                    let (own, Steering { plain, nulled }, mut others) = (&covariances[class], steerings[class], usual);
                    others.add_scaled(own, -1.0);
                    let scale = 1.0 / (others.trace().max(0.0) + usual.trace() * 1e-3 + 1e-12);
                    others = others.scaled(scale);
                    others.add_to_diagonal(3e-4);
                    let inverse = others.inverse().0;
                    let ratio = inverse.inner(own).max(1e-12);
                    let beams = Beams {
                        plain: beam(plain, &input),
                        nulled: beam(nulled[0], &input),
                        early: beam(plain, &early),
                        early_nulled: beam(nulled[1], &early),
                        minimum_variance: beam(plain, &own.apply(&inverse.apply(&early))) * (1.0 / ratio),
                        wiener: beam(plain, &own.apply(&whitened)) * variances[class],
                    };
                    let (posterior, distance) = (fits[class].posterior, fits[class].distance);
                    sources[class] =
                        SourceTile { beams, posterior, distance, usual_share: own.trace(), usual_ratio: ratio * scale };
                }
                let (power, previous_power) = (power(&input), power(&frames[frames.len() - 2]));
                SharedTile {
                    early,
                    power,
                    early_power,
                    previous_power,
                    mean_power,
                    rest_posterior: fits[REST].posterior,
                }
            },
        )
    }
}
