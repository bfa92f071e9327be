//! Gathers votes into sources.
//!
//! Sixteen candidates compete for the votes, one in each SIMD lane. A candidate is born where votes go unclaimed.
//! Every 10 ms the follower, a small recurrent network, steers each candidate and says how likely it is to be a source.
//! The roster numbers and reports the likely ones.

pub mod course;
pub mod follower;
mod heard;
mod history;
pub(crate) mod memory;
mod roster;
mod traits;

pub use follower::Follower;
use glam::Vec3;
pub use memory::STEP_S;
pub use traits::TRAITS;

use self::{
    course::Course,
    follower::{CONFIDENCE, Thought},
    heard::Heard,
    history::History,
    roster::{Roster, Sighting},
};
use super::{BANDS, Votes};
use crate::{
    Direction, Settings, Source,
    lanes::{Lanes, Vectors, vectorized},
};

pub const CANDIDATES: usize = 16;
pub type PerCandidate = Lanes<CANDIDATES>;
pub type Places = Vectors<CANDIDATES>;

/// One minus the cosine of the angle, about 39°, at which a vote stops counting towards a candidate.
pub const REACH: f32 = 0.22;
/// Cosines of 18° and 12°.
const BIRTH_DISTANCE: f32 = 0.951;
const MERGE_DISTANCE: f32 = 0.978;
/// Less than this weight starts no candidate and keeps none alive.
const FAINTEST: f32 = 2e-3;
/// Digital silence ends every source after this many steps: just enough for a row at 10 Hz to show a click.
const SILENT_STEPS: u32 = 10;

/// How much a vote counts at the cosine `alignment`: a bell with a standard deviation of about 13°.
#[inline(always)]
pub fn closeness<const N: usize>(alignment: Lanes<N>) -> Lanes<N> {
    bell(alignment, REACH)
}

#[inline(always)]
fn bell<const N: usize>(alignment: Lanes<N>, reach: f32) -> Lanes<N> {
    // The floor keeps later products from being denormal.
    let root = (alignment * reach.recip() + (1.0 - reach.recip())).max(1e-2);
    root * root * (root * root)
}

/// A view of one living candidate.
#[derive(Debug, Clone, Copy)]
pub struct Candidate {
    pub slot: usize,
    pub direction: Vec3,
    pub confidence: f32,
    pub strength: f32,
    pub is_newborn: bool,
}

#[derive(Default)]
pub struct Tracker {
    alive: [bool; CANDIDATES],
    course: Course,
    confidence: PerCandidate,
    heard: Heard,
    history: History,
    thought: Thought,
    roster: Roster,
    silent_steps: u32,
}

impl Tracker {
    /// Drops every candidate. Track numbers go on counting.
    pub fn forget(&mut self) {
        (0..CANDIDATES).for_each(|slot| self.remove(slot));
        self.roster.forget();
        self.history = History::default();
    }

    /// Shares one frame's votes among the candidates.
    pub fn gather(&mut self, votes: &Votes) {
        vectorized(
            #[inline(always)]
            || {
                // A doubtful candidate must not pull a source's votes apart.
                let mut say = self.history.strength().sqrt() * (self.confidence + 0.01);
                let (mut contest, mut best_claim) = (Lanes::splat(1e-12), Lanes::ZERO);
                for slot in living(self.alive) {
                    let claim = closeness(votes.direction.along(self.course.directions.get(slot)));
                    (contest, best_claim) = (contest + claim * say[slot], best_claim.max(claim));
                }
                if let Some((slot, weight)) = self.bear_candidate(votes, best_claim) {
                    // The candidate that it replaces is the weakest, so its claims may stay in the contest.
                    (say[slot], self.confidence[slot]) = (weight.sqrt() * 0.1, 0.1);
                    contest += closeness(votes.direction.along(self.course.directions.get(slot))) * say[slot];
                }
                self.heard.add(votes, &self.course.directions, (say, contest), &mut self.history.profiles.0);
            },
        );
    }

    /// Starts a candidate at the peak of the unclaimed votes, if they outweigh the weakest one.
    #[inline(always)]
    fn bear_candidate(&mut self, votes: &Votes, claimed: Lanes<BANDS>) -> Option<(usize, f32)> {
        let weights = votes.trusted();
        let unclaimed = (1.0 - claimed) * weights;
        let strongest = unclaimed.largest();
        if strongest < FAINTEST / 4.0 {
            return None;
        }
        let seed = votes.direction.get(unclaimed.iter().position(|&weight| weight == strongest)?);
        let support = closeness(votes.direction.along(seed)) * weights;
        let (centre, weight) = (votes.direction.weighted_sum(&support).try_normalize()?, support.sum());
        let worth = self.history.strength() + self.roster.protection();
        let slot = (0..CANDIDATES).min_by(|&a, &b| worth[a].total_cmp(&worth[b]))?;
        let is_taken = self.course.directions.along(centre).largest() > BIRTH_DISTANCE;
        if is_taken || weight < FAINTEST.max(worth[slot]) {
            return None;
        }
        self.remove(slot);
        self.alive[slot] = true;
        self.course.place(slot, centre);
        Some((slot, weight))
    }

    /// Ends a 10 ms step, and gives the sources to report, the most confident first. `up` is the scene's.
    pub fn step(&mut self, follower: &Follower, settings: &Settings, up: Vec3) -> impl Iterator<Item = Source> + use<> {
        self.silent_steps = if self.heard.is_silent() { self.silent_steps.saturating_add(1) } else { 0 };
        if self.alive.contains(&true) {
            vectorized(
                #[inline(always)]
                || {
                    let turns = self.heard.turns(&self.history.profiles.0);
                    self.course.look(&self.heard.views, &turns, up);
                    self.history.advance(
                        (&self.heard, &turns),
                        &self.course,
                        &self.confidence,
                        up,
                        &mut self.thought.inputs,
                    );
                    follower.run(&mut self.thought, &course::leaning(self.heard.views[1].weight, settings.response));
                    self.course.advance(self.thought.gains());
                    self.confidence = self.thought.outputs[CONFIDENCE] * self.history.shelter();
                },
            );
            self.prune();
        }
        self.heard = Heard::default();
        let audible = self.silent_steps <= SILENT_STEPS;
        let seen = std::array::from_fn(|slot| {
            (audible && self.alive[slot]).then(|| Sighting {
                slot,
                direction: self.course.directions.get(slot),
                confidence: self.confidence[slot],
            })
        });
        let (directions, confidence, power) = (self.course.directions, self.confidence, self.history.power());
        let (velocities, share) = (self.course.velocities, self.history.share());
        let reports = self.roster.call(&seen, settings);
        if let Some(slot) = self.roster.retired.take() {
            self.remove(slot);
        }
        reports.map(move |(slot, track)| Source {
            track,
            direction: Direction::new(directions.get(slot)).unwrap_or_default(),
            confidence: confidence[slot],
            level_db: 10.0 * power[slot].max(1e-12).log10(),
            share: share[slot],
            velocity: velocities.get(slot),
        })
    }

    /// Drops the candidates that have faded, and merges those that have met.
    fn prune(&mut self) {
        let strength = self.history.strength();
        for slot in 0..CANDIDATES {
            if !self.alive[slot] {
                self.course.place(slot, Vec3::ZERO);
            } else if self.history.has_faded(slot, FAINTEST) {
                self.remove(slot);
            }
        }
        for slot in living(self.alive) {
            let mut alignment = self.course.directions.along(self.course.directions.get(slot));
            alignment[slot] = 0.0;
            let nearest = alignment.largest();
            let other = (nearest > MERGE_DISTANCE).then(|| alignment.iter().position(|&a| a == nearest)).flatten();
            if let Some(other) =
                other.filter(|&other| strength[other] >= strength[slot] && !self.roster.are_crossing(slot, other))
            {
                self.history.absorb(other, slot);
                self.roster.absorb(other, slot);
                self.confidence[other] = self.confidence[other].max(self.confidence[slot]);
                self.remove(slot);
            }
        }
    }

    fn remove(&mut self, slot: usize) {
        self.alive[slot] = false;
        self.course.place(slot, Vec3::ZERO);
        self.confidence[slot] = 0.0;
        self.heard.remove(slot);
        self.thought.remove(slot);
        self.history.remove(slot);
        self.roster.remove(slot);
    }

    /// What led to the latest step's result.
    pub fn workings(&self) -> (&Course, &Thought) {
        (&self.course, &self.thought)
    }

    pub fn candidates(&self) -> impl Iterator<Item = Candidate> {
        let strength = self.history.strength();
        living(self.alive).map(move |slot| Candidate {
            slot,
            direction: self.course.directions.get(slot),
            confidence: self.confidence[slot],
            strength: strength[slot],
            is_newborn: self.history.is_newborn(slot),
        })
    }
}

#[inline(always)]
fn living(alive: [bool; CANDIDATES]) -> impl Iterator<Item = usize> {
    (0..CANDIDATES).filter(move |&slot| alive[slot])
}
