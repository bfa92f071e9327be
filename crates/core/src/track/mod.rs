//! Gathers votes into sources.
//!
//! Sixteen candidates compete for the votes, one in each SIMD lane. A candidate is born where votes go unclaimed.
//!
//! 1. `association`: each step's votes, shared among the candidates.
//! 2. `features`: every 10 ms, what each candidate looks like, whatever its direction.
//! 3. `network`: a recurrent network that sets each candidate's filter gains and gives its confidence.
//! 4. `filters`: α-β filters that move it.
//! 5. `management`: which candidates are reported, and which of them continue each other.
//! 6. `seats`: a lasting number and a steady direction for each. `steadiness`: which are backgrounds.

mod association;
pub mod features;
pub mod filters;
mod management;
pub mod network;
mod seats;
mod steadiness;

pub use association::{REACH, closeness};
use glam::{Quat, Vec3};
pub(crate) use management::confidence_needed;
pub use network::TrackNetwork;
pub(crate) use seats::Seats;

use self::{
    association::Association,
    features::{FEATURES, TrackStatistics},
    filters::AlphaBetaFilters,
    management::{Detection, TrackManager},
    network::{CONFIDENCE, TrackActivations},
};
use crate::{
    Direction, Settings, Source,
    doa::{Bands, Votes, WindExposure},
    dsp::simd::{Lanes, Vectors, vectorized},
};

pub const CANDIDATES: usize = 16;
pub type PerCandidate = Lanes<CANDIDATES>;
pub type Directions = Vectors<CANDIDATES>;

/// Cosines of 18° and 12°.
const BIRTH_DISTANCE: f32 = 0.951;
const MERGE_DISTANCE: f32 = 0.978;
/// Less than this weight starts no candidate and keeps none alive.
const FAINTEST: f32 = 2e-3;
/// Digital silence ends every source after this many steps: just enough for a row at 10 Hz to show a click.
const SILENT_STEPS: u32 = 10;

/// A view of one living candidate.
#[derive(Debug, Clone, Copy)]
pub struct Candidate {
    pub lane: usize,
    pub direction: Vec3,
    pub confidence: f32,
    pub strength: f32,
    pub is_newborn: bool,
    pub power: f32,
}

#[derive(Default)]
pub struct Tracker {
    alive: [bool; CANDIDATES],
    filters: AlphaBetaFilters,
    confidence: PerCandidate,
    statistics: TrackStatistics,
    wind: WindExposure<CANDIDATES>,
    activations: TrackActivations,
    tracks: TrackManager,
    silent_steps: u32,
}

impl Tracker {
    /// Drops every candidate. Track numbers go on counting.
    pub fn forget(&mut self) {
        (0..CANDIDATES).for_each(|lane| self.remove(lane));
        self.tracks.forget();
        self.statistics = TrackStatistics::default();
    }

    /// Shares the votes among the candidates.
    fn associate(&mut self, votes: &Votes) -> Association {
        vectorized(
            #[inline(always)]
            || {
                // A doubtful candidate must not pull a source's votes apart.
                let mut prior = self.statistics.support.strength().sqrt() * (self.confidence + 0.01);
                let (mut total_claim, mut best_claim) = (Lanes::splat(1e-12), Lanes::ZERO);
                for lane in living(self.alive) {
                    let claim = closeness(votes.direction.along(self.filters.directions.get(lane)));
                    (total_claim, best_claim) = (total_claim + claim * prior[lane], best_claim.max(claim));
                }
                if let Some((lane, weight)) = self.start_candidate(votes, best_claim) {
                    // The candidate that it replaces is the weakest, so its claims may stay in the total.
                    (prior[lane], self.confidence[lane]) = (weight.sqrt() * 0.1, 0.1);
                    total_claim += closeness(votes.direction.along(self.filters.directions.get(lane))) * prior[lane];
                }
                Association::of(
                    votes,
                    &self.filters.directions,
                    (prior, total_claim),
                    &mut self.statistics.spectra.profiles,
                )
            },
        )
    }

    /// Starts a candidate at the peak of the unclaimed votes, if they outweigh the weakest one.
    #[inline(always)]
    fn start_candidate(&mut self, votes: &Votes, claimed: Bands) -> Option<(usize, f32)> {
        let weights = votes.weight;
        let unclaimed = (1.0 - claimed) * weights;
        let strongest = unclaimed.largest();
        if strongest < FAINTEST / 4.0 {
            return None;
        }
        let seed = votes.direction.get(unclaimed.iter().position(|&weight| weight == strongest)?);
        let support = closeness(votes.direction.along(seed)) * weights;
        let (centre, weight) = (votes.direction.weighted_sum(&support).try_normalize()?, support.sum());
        let worth = self.statistics.support.strength() + self.tracks.protection();
        let lane = (0..CANDIDATES).min_by(|&a, &b| worth[a].total_cmp(&worth[b]))?;
        let is_taken = self.filters.directions.along(centre).largest() > BIRTH_DISTANCE;
        if is_taken || weight < FAINTEST.max(worth[lane]) {
            return None;
        }
        self.remove(lane);
        self.alive[lane] = true;
        self.filters.place(lane, centre);
        Some((lane, weight))
    }

    /// Takes a 10 ms step's votes, which are `None` in silence, and gives the sources to report, the most confident first.
    pub fn step(
        &mut self,
        votes: Option<&Votes>,
        network: &TrackNetwork,
        settings: &Settings,
        to_scene: Quat,
    ) -> impl Iterator<Item = Source> + use<> {
        let up = to_scene.inverse() * Vec3::Z;
        self.silent_steps = if votes.is_none() { self.silent_steps.saturating_add(1) } else { 0 };
        let association = &votes.map_or_else(Association::default, |votes| self.associate(votes));
        if self.alive.contains(&true) {
            vectorized(
                #[inline(always)]
                || {
                    let Self { filters, statistics, confidence, .. } = self;
                    let rotations = association.rotations(&statistics.spectra.profiles);
                    filters.resolve(&association.views, &rotations, up);
                    let features = &mut self.activations.inputs[..FEATURES];
                    statistics.update(association, &rotations, filters, confidence, up, features);
                    self.wind.update(association.wind_power);
                    let logit_bias = filters::logit_bias(association.views[1].weight, settings.response);
                    network.run(&mut self.activations, &logit_bias);
                    filters.advance(self.activations.gains());
                    *confidence =
                        self.activations.outputs[CONFIDENCE] * self.wind.confidence_factor(statistics.power.recent());
                },
            );
            vectorized(
                #[inline(always)]
                || self.prune(),
            );
        }
        let audible = self.silent_steps <= SILENT_STEPS;
        let detections = std::array::from_fn(|lane| {
            let (direction, confidence) = (self.filters.directions.get(lane), self.confidence[lane]);
            let is_heard = audible && self.alive[lane] && !settings.excludes(to_scene * direction);
            is_heard.then_some(Detection { lane, direction, confidence })
        });
        let (directions, confidence, power) =
            (self.filters.directions, self.confidence, self.statistics.power.recent());
        let (velocities, share) = (self.filters.velocities, self.statistics.power.share());
        let (reports, abandoned) = self.tracks.step(&detections, settings);
        if let Some(lane) = abandoned {
            self.remove(lane);
        }
        reports.into_iter().flatten().map(move |(lane, track)| Source {
            track,
            direction: Direction::new(directions.get(lane)).unwrap_or_default(),
            confidence: confidence[lane],
            level_db: 10.0 * power[lane].max(1e-12).log10(),
            share: share[lane],
            velocity: velocities.get(lane),
            steadiness: 0.0,
        })
    }

    /// Drops the candidates that have faded, and merges those that have met.
    #[inline(always)]
    fn prune(&mut self) {
        let strength = self.statistics.support.strength();
        for lane in 0..CANDIDATES {
            if !self.alive[lane] {
                self.filters.place(lane, Vec3::ZERO);
            } else if self.statistics.support.has_faded(lane, FAINTEST) {
                self.remove(lane);
            }
        }
        for lane in living(self.alive) {
            let mut alignment = self.filters.directions.along(self.filters.directions.get(lane));
            alignment[lane] = 0.0;
            let nearest = alignment.largest();
            let other = (nearest > MERGE_DISTANCE).then(|| alignment.iter().position(|&a| a == nearest)).flatten();
            if let Some(other) =
                other.filter(|&other| strength[other] >= strength[lane] && !self.tracks.are_crossing(lane, other))
            {
                self.statistics.merge(other, lane);
                self.wind.0[other] = self.wind.0[other].max(self.wind.0[lane]);
                self.tracks.merge(other, lane);
                self.confidence[other] = self.confidence[other].max(self.confidence[lane]);
                self.remove(lane);
            }
        }
    }

    fn remove(&mut self, lane: usize) {
        self.alive[lane] = false;
        self.filters.place(lane, Vec3::ZERO);
        self.confidence[lane] = 0.0;
        self.activations.remove(lane);
        self.statistics.remove(lane);
        self.wind.0[lane] = 0.0;
        self.tracks.remove(lane);
    }

    /// The recent power from all directions, or 0 once digital silence has ended every source.
    pub fn total_power(&self) -> f32 {
        if self.silent_steps > SILENT_STEPS { 0.0 } else { self.statistics.power.recent_total() }
    }

    /// What led to the latest step's result, for training.
    pub fn intermediates(&self) -> (&AlphaBetaFilters, &TrackActivations) {
        (&self.filters, &self.activations)
    }

    pub fn candidates(&self) -> impl Iterator<Item = Candidate> {
        let (strength, power) = (self.statistics.support.strength(), self.statistics.power.recent());
        living(self.alive).map(move |lane| Candidate {
            lane,
            direction: self.filters.directions.get(lane),
            confidence: self.confidence[lane],
            strength: strength[lane],
            is_newborn: self.statistics.support.is_newborn(lane),
            power: power[lane],
        })
    }
}

#[inline(always)]
fn living(alive: [bool; CANDIDATES]) -> impl Iterator<Item = usize> {
    (0..CANDIDATES).filter(move |&lane| alive[lane])
}
