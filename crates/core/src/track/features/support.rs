//! How many votes each candidate has had, and how well they agree.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

use super::{INERTIA, log};
use crate::{
    STEP_S,
    dsp::resultant::{Fit, LeakyResultant},
    track::{CANDIDATES, Directions, PerCandidate, association::Association},
};

/// How long each resultant lasts.
const SPANS_S: [f32; 4] = [0.05, 0.16, 0.5, 2.5];
pub const SPANS: usize = SPANS_S.len();
pub const MAX_AGE_S: f32 = 4.0;
/// A candidate with no fresh votes for this long is dropped.
const MAX_IDLE_S: f32 = 10.0;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct SpanFeatures {
    weight: PerCandidate,
    share_of_all_votes: PerCandidate,
    scatter: PerCandidate,
    effective_steps: PerCandidate,
}

/// How a candidate compares with its own best moments, and with its rivals.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct StandingFeatures {
    weight_now: PerCandidate,
    peak_weight: PerCandidate,
    peak_against_strongest: PerCandidate,
    weight_against_strongest: PerCandidate,
    echo: PerCandidate,
    idle_time: PerCandidate,
    age: PerCandidate,
    distance_to_stronger: PerCandidate,
}

#[derive(Default)]
pub struct Support {
    pub resultants: [LeakyResultant<CANDIDATES>; SPANS],
    /// As of the latest step.
    pub fits: [Fit<CANDIDATES>; SPANS],
    /// The weight of all votes, claimed or not, over each span.
    total_weight: [f32; SPANS],
    /// Its weight times the weight that others had just before: high for a reflection.
    echo: PerCandidate,
    peak_weight: PerCandidate,
    idle_s: PerCandidate,
    pub age_s: PerCandidate,
}

impl Support {
    /// Decides who wins contested votes, and who gives way to a newcomer.
    #[inline(always)]
    pub fn strength(&self) -> PerCandidate {
        self.resultants[1].weight + self.resultants[3].weight * 0.05
    }

    pub fn is_newborn(&self, lane: usize) -> bool {
        self.age_s[lane] <= STEP_S
    }

    pub fn has_faded(&self, lane: usize, faintest: f32) -> bool {
        self.resultants[3].weight[lane] < faintest / 2.0 || self.idle_s[lane] > MAX_IDLE_S
    }

    #[inline(always)]
    pub fn update_spans(
        &mut self,
        association: &Association,
        directions: &Directions,
        spans: &mut [SpanFeatures; SPANS],
    ) {
        let weight = association.views[0].weight + INERTIA;
        let others_before = self.total_weight[0] - self.resultants[0].weight;
        self.echo = self.echo * (1.0 - STEP_S / SPANS_S[3]) + weight * (others_before.max(0.0) + INERTIA);
        let sum = association.views[0].sum + *directions * INERTIA + Directions::splat(Vec3::splat(1e-12));
        for (index, span_s) in SPANS_S.into_iter().enumerate() {
            let (resultant, total) = (&mut self.resultants[index], &mut self.total_weight[index]);
            resultant.advance(span_s, 1.0.into(), weight, &sum);
            *total = *total * (1.0 - STEP_S / span_s) + association.total_weight + INERTIA;
            self.fits[index] = resultant.fit();
            spans[index] = SpanFeatures {
                weight: log(resultant.weight + 1e-3, 0.25, 0.0),
                share_of_all_votes: log(resultant.weight / *total + 1e-3, 0.4, 1.2),
                scatter: log(self.fits[index].scatter.max(0.0) + 1e-5, 0.4, 3.2),
                effective_steps: log(self.fits[index].steps, 0.6, -0.6 - 0.3 * index as f32),
            };
        }
    }

    #[inline(always)]
    pub fn update_standing(&mut self, association: &Association, directions: &Directions) -> StandingFeatures {
        let weight = association.views[0].weight + INERTIA;
        self.peak_weight = (self.peak_weight * 0.995).max(self.resultants[0].weight);
        let is_stale = weight.zip(self.peak_weight * 0.04 + 1e-3, |now, threshold| f32::from(now < threshold));
        self.idle_s = (self.idle_s + STEP_S) * is_stale;
        self.age_s = (self.age_s + STEP_S).min(MAX_AGE_S);
        let (strength, mut nearest_stronger) = (self.strength(), PerCandidate::ZERO);
        for lane in 0..CANDIDATES {
            let is_weaker = strength.zip(strength[lane], |own, other| f32::from(own < other));
            nearest_stronger = nearest_stronger.max(directions.along(directions.get(lane)) * is_weaker);
        }
        let recent = self.resultants[1].weight;
        StandingFeatures {
            weight_now: log(weight + 1e-4, 0.25, 1.0),
            peak_weight: log(self.peak_weight + 1e-3, 0.25, 0.0),
            peak_against_strongest: log(self.peak_weight / self.peak_weight.largest() + 1e-3, 0.4, 1.2),
            weight_against_strongest: log(recent / recent.largest() + 1e-3, 0.4, 1.2),
            echo: log(self.echo / self.resultants[3].weight + 1e-3, 0.3, 0.0),
            idle_time: log(self.idle_s + 0.05, 0.6, 1.2),
            age: log(self.age_s, 0.4, 0.4),
            distance_to_stronger: log(1.01 - nearest_stronger, 0.6, 1.0),
        }
    }

    pub fn merge(&mut self, into: usize, from: usize) {
        self.sums().for_each(|sum| sum[into] += sum[from]);
        for peak in [&mut self.peak_weight, &mut self.age_s] {
            peak[into] = peak[into].max(peak[from]);
        }
        self.idle_s[into] = self.idle_s[into].min(self.idle_s[from]);
    }

    pub fn remove(&mut self, lane: usize) {
        self.sums().for_each(|sum| sum[lane] = 0.0);
        (self.peak_weight[lane], self.age_s[lane], self.idle_s[lane]) = (0.0, 0.0, 0.0);
    }

    fn sums(&mut self) -> impl Iterator<Item = &mut PerCandidate> {
        self.resultants.iter_mut().flat_map(LeakyResultant::sums).chain([&mut self.echo])
    }
}
