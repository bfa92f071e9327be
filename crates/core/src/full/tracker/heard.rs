//! Each candidate's share of the votes in one step.

use glam::Vec3;

use super::{PerCandidate, Places, REACH, bell};
use crate::{
    full::{BANDS, FRAMES_PER_STEP, Votes, turning::Turn},
    lanes::Lanes,
};

/// The wide view reaches to 66°, so that it finds a source that has moved on in a pause.
pub const WIDE_REACH: f32 = 0.6;
/// A candidate's claim to a vote out of its reach, which it wins if no other is near.
const DISTANT_CLAIM: f32 = 0.02;

/// A weighted sum of vectors for each candidate.
#[derive(Clone, Copy, Default)]
pub struct View {
    pub weight: PerCandidate,
    pub sum: Places,
}

impl View {
    #[inline(always)]
    fn add(&mut self, direction: Vec3, weight: PerCandidate) {
        self.weight += weight;
        self.sum = self.sum + Places::splat(direction) * weight;
    }

    #[inline(always)]
    pub fn mean(&self) -> Places {
        self.sum * (1.0 / (self.weight + 1e-9))
    }
}

#[derive(Default)]
pub struct Heard {
    /// The votes near each candidate, and in a wide view.
    pub views: [View; 2],
    /// The near votes' weights, times the loudness and the number of their bands.
    pub voted_loudness: PerCandidate,
    pub voted_band: PerCandidate,
    /// The power from each candidate's direction: of sound, and of wind that seems to come from there.
    pub power: PerCandidate,
    pub wind: PerCandidate,
    /// Of the latest frame.
    pub turn: Turn,
    pub total_weight: f32,
    pub total_power: f32,
    /// As in [`Votes`], but from 0 for silence.
    pub loudness: Lanes<BANDS>,
    pub prominence: Lanes<BANDS>,
    frames: u32,
}

impl Heard {
    /// Adds a frame, here and to each band of `profiles`. A candidate's claim to a vote is its closeness times its
    /// `say`, and `contest` is the sum of the claims.
    #[inline(always)]
    pub fn add(
        &mut self,
        votes: &Votes,
        directions: &Places,
        (say, contest): (PerCandidate, Lanes<BANDS>),
        profiles: &mut [PerCandidate; BANDS],
    ) {
        let (weights, loudness) = (votes.trusted(), votes.loudness + 64.0);
        let ([mut near, mut wide], mut voted_loudness, mut voted_band) =
            (self.views, self.voted_loudness, self.voted_band);
        let distant = say * DISTANT_CLAIM;
        for (band, profile) in profiles.iter_mut().enumerate() {
            let direction = votes.direction.get(band);
            let alignment = directions.along(direction);
            let closeness = bell(alignment, REACH);
            let won = (closeness * say + distant) * weights[band] / (distant + contest[band]);
            let share = won * closeness;
            near.add(direction, share);
            wide.add(direction, won * bell(alignment, WIDE_REACH));
            *profile += share;
            voted_loudness += share * loudness[band];
            voted_band += share * band as f32;
        }
        (self.views, self.voted_loudness, self.voted_band) = ([near, wide], voted_loudness, voted_band);

        let power = votes.power / FRAMES_PER_STEP as f32;
        let (sound, gusts) = (power * votes.calm, power * (1.0 - votes.calm));
        let (mut facing_sound, mut facing_gusts) = (self.power, self.wind);
        for band in 0..BANDS {
            // Fades out by 41°.
            let facing = (directions.along(votes.bearing.get(band)) - 0.75).max(0.0) * 4.0;
            facing_sound += facing * sound[band];
            facing_gusts += facing * gusts[band];
        }
        (self.power, self.wind) = (facing_sound, facing_gusts);
        self.turn = votes.turn;
        self.frames += 1;
        self.total_weight += weights.sum();
        self.total_power += power.sum();
        (self.loudness, self.prominence) = (self.loudness.max(loudness), votes.prominence);
    }

    /// How the field turns in all bands, and in those of each candidate's profile.
    #[inline(always)]
    pub fn turns(&self, profiles: &[PerCandidate; BANDS]) -> [View; 2] {
        let (Turn { turn, weight }, mut own, mut total) = (&self.turn, View::default(), Lanes::splat(1e-9));
        for (band, profile) in profiles.iter().enumerate().take(weight.len()) {
            let share = profile.sqrt();
            own = View {
                weight: own.weight + share * weight[band],
                sum: own.sum + Places::splat(turn.get(band)) * share,
            };
            total += share;
        }
        let (even, per_total) = (Lanes::splat(1.0 / weight.len() as f32), 1.0 / total);
        [
            View { weight: (*weight * even).sum().into(), sum: Places::splat(turn.weighted_sum(&even)) },
            View { weight: own.weight * per_total, sum: own.sum * per_total },
        ]
    }

    pub fn is_silent(&self) -> bool {
        self.frames == 0
    }

    pub fn remove(&mut self, slot: usize) {
        for view in &mut self.views {
            view.weight[slot] = 0.0;
            view.sum.set(slot, Vec3::ZERO);
        }
        for sum in [&mut self.voted_loudness, &mut self.voted_band, &mut self.power, &mut self.wind] {
            sum[slot] = 0.0;
        }
    }
}
