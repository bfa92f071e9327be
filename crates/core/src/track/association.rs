//! Soft association: each candidate's share of the votes in one step.

use glam::Vec3;

use super::{Directions, PerCandidate};
use crate::{
    doa::{BANDS, RotationRate, Votes},
    dsp::simd::Lanes,
};

/// One minus the cosine of the angle, about 39°, at which a vote stops counting towards a candidate.
pub const REACH: f32 = 0.22;
/// The wide view reaches to 66°, so that it finds a source that has moved on in a pause.
pub const WIDE_REACH: f32 = 0.6;
/// A candidate's claim to a vote out of its reach, which it wins if no other is near.
const DISTANT_CLAIM: f32 = 0.02;

/// How much a vote counts at the cosine `alignment`: a bell with a standard deviation of about 13°.
#[inline(always)]
pub fn closeness<const N: usize>(alignment: Lanes<N>) -> Lanes<N> {
    bell(alignment, REACH)
}

#[inline(always)]
pub fn bell<const N: usize>(alignment: Lanes<N>, reach: f32) -> Lanes<N> {
    // The floor keeps later products from being denormal.
    let root = (alignment * reach.recip() + (1.0 - reach.recip())).max(1e-2);
    root * root * (root * root)
}

/// A weighted sum of vectors for each candidate.
#[derive(Clone, Copy, Default)]
pub struct WeightedSum {
    pub weight: PerCandidate,
    pub sum: Directions,
}

impl WeightedSum {
    #[inline(always)]
    fn add(&mut self, direction: Vec3, weight: PerCandidate) {
        self.weight += weight;
        self.sum = self.sum + Directions::splat(direction) * weight;
    }

    #[inline(always)]
    pub fn mean(&self) -> Directions {
        self.sum * (1.0 / (self.weight + 1e-9))
    }
}

#[derive(Default)]
pub struct Association {
    /// The votes near each candidate, and in a wide view.
    pub views: [WeightedSum; 2],
    /// The near votes' weights, times the loudness and the number of their bands.
    pub voted_loudness: PerCandidate,
    pub voted_band: PerCandidate,
    /// The power from each candidate's direction: of sound, and of wind that seems to come from there.
    pub power: PerCandidate,
    pub wind_power: PerCandidate,
    rotation: RotationRate,
    pub total_weight: f32,
    pub total_power: f32,
    /// As in [`Votes`], but from 0 for silence.
    pub loudness: Lanes<BANDS>,
    pub prominence: Lanes<BANDS>,
}

impl Association {
    /// Also adds the shares to each band of `profiles`. A candidate's claim to a vote is its closeness times its
    /// `prior`, and `total_claim` is the sum of the claims.
    #[inline(always)]
    pub fn of(
        votes: &Votes,
        directions: &Directions,
        (prior, total_claim): (PerCandidate, Lanes<BANDS>),
        profiles: &mut [PerCandidate; BANDS],
    ) -> Self {
        let (weights, loudness) = (votes.weight, votes.loudness + 64.0);
        let [mut near, mut wide] = [WeightedSum::default(); 2];
        let [mut voted_loudness, mut voted_band, mut power, mut wind_power] = [PerCandidate::ZERO; 4];
        let distant = prior * DISTANT_CLAIM;
        for (band, profile) in profiles.iter_mut().enumerate() {
            let direction = votes.direction.get(band);
            let alignment = directions.along(direction);
            let closeness = bell(alignment, REACH);
            let won = (closeness * prior + distant) * weights[band] / (distant + total_claim[band]);
            let share = won * closeness;
            near.add(direction, share);
            wide.add(direction, won * bell(alignment, WIDE_REACH));
            *profile += share;
            voted_loudness += share * loudness[band];
            voted_band += share * band as f32;
        }
        for band in 0..BANDS {
            // Fades out by 41°.
            let facing = (directions.along(votes.intensity_direction.get(band)) - 0.75).max(0.0) * 4.0;
            power += facing * votes.sound_power[band];
            wind_power += facing * votes.wind_power[band];
        }
        Self {
            views: [near, wide],
            voted_loudness,
            voted_band,
            power,
            wind_power,
            rotation: votes.rotation,
            total_weight: weights.sum(),
            total_power: votes.power.sum(),
            loudness,
            prominence: votes.prominence,
        }
    }

    /// How the field turns in all bands, and in those of each candidate's profile.
    #[inline(always)]
    pub fn rotations(&self, profiles: &[PerCandidate; BANDS]) -> [WeightedSum; 2] {
        let (RotationRate { sum: turn, weight }, mut own, mut total) =
            (&self.rotation, WeightedSum::default(), Lanes::splat(1e-9));
        for (band, profile) in profiles.iter().enumerate().take(weight.len()) {
            let share = profile.sqrt();
            own = WeightedSum {
                weight: own.weight + share * weight[band],
                sum: own.sum + Directions::splat(turn.get(band)) * share,
            };
            total += share;
        }
        let (even, per_total) = (Lanes::splat(1.0 / weight.len() as f32), 1.0 / total);
        [
            WeightedSum { weight: (*weight * even).sum().into(), sum: Directions::splat(turn.weighted_sum(&even)) },
            WeightedSum { weight: own.weight * per_total, sum: own.sum * per_total },
        ]
    }
}
