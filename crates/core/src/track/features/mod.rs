//! What the track network is told of each candidate. No feature changes when the scene is turned or mirrored.
//!
//! Each file keeps the statistics for one group of features. Their order and scaling belong to the weights: see
//! `FullModel::FEATURE_VERSION`.

mod motion;
mod power;
mod rivals;
mod scene;
mod spectra;
mod support;
mod votes;

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

use self::{
    motion::{Motion, MotionFeatures},
    power::{Power, PowerFeatures},
    rivals::RivalFeatures,
    scene::{Scene, SceneFeatures},
    spectra::{Spectra, SpectralFeatures},
    support::{SPANS, SpanFeatures, StandingFeatures, Support},
    votes::VoteFeatures,
};
use super::{
    CANDIDATES, PerCandidate,
    association::{Association, WeightedSum},
    filters::AlphaBetaFilters,
};
use crate::nn::row_count;

pub const FEATURES: usize = row_count::<TrackFeatures, CANDIDATES>();
/// A constant vote for where a candidate already is, which keeps every sum well above the denormals.
const INERTIA: f32 = 1e-6;

/// The network's inputs, each brought to a range of about ±2.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct TrackFeatures {
    spans: [SpanFeatures; SPANS],
    distance_from_pole: PerCandidate,
    votes: VoteFeatures,
    motion: MotionFeatures,
    rivals: RivalFeatures,
    power: PowerFeatures,
    standing: StandingFeatures,
    scene: SceneFeatures,
    spectra: SpectralFeatures,
}

#[derive(Default)]
pub(super) struct TrackStatistics {
    pub support: Support,
    motion: Motion,
    pub power: Power,
    scene: Scene,
    pub spectra: Spectra,
}

impl TrackStatistics {
    /// Takes each step in turn, and fills the network's input `rows`.
    #[inline(always)]
    pub fn update(
        &mut self,
        association: &Association,
        rotations: &[WeightedSum; 2],
        filters: &AlphaBetaFilters,
        confidence: &PerCandidate,
        up: Vec3,
        rows: &mut [PerCandidate],
    ) {
        // Written in place, since copying them costs 1% of the whole analysis.
        let features: &mut TrackFeatures = bytemuck::from_bytes_mut(bytemuck::cast_slice_mut(rows));
        let (directions, height) = (&filters.directions, filters.directions.along(up));
        self.support.update_spans(association, directions, &mut features.spans);
        features.distance_from_pole = log(1.02 - height * height, 0.7, 1.0);
        features.votes = votes::describe(association);
        self.motion.update(association, rotations, filters, &mut features.motion);
        rivals::describe(filters, confidence, &mut features.rivals);
        features.power = self.power.update(association);
        features.standing = self.support.update_standing(association, directions);
        let strongest;
        (features.scene, strongest) = self.scene.update(&self.support, &self.motion, directions);
        features.spectra = self.spectra.update(association, strongest);
    }

    /// Adds the votes of `from` to `into`.
    pub fn merge(&mut self, into: usize, from: usize) {
        self.support.merge(into, from);
        self.power.peaks().for_each(|peak| peak[into] = peak[into].max(peak[from]));
        self.spectra.merge(into, from);
    }

    pub fn remove(&mut self, lane: usize) {
        self.support.remove(lane);
        self.motion.remove(lane);
        self.power.peaks().for_each(|peak| peak[lane] = 0.0);
        self.spectra.remove(lane);
    }
}

#[inline(always)]
fn log(value: PerCandidate, scale: f32, offset: f32) -> PerCandidate {
    value.log2() * scale + offset
}

/// The sign of `value`, softened below `usual`.
#[inline(always)]
fn soft_sign(value: PerCandidate, usual: f32) -> PerCandidate {
    value / (value.map(f32::abs) + usual)
}

/// Mirroring flips a signed value, so the network gets only its size, and its sign times those of others.
#[inline(always)]
fn size_and_sign(value: PerCandidate, usual: f32) -> (PerCandidate, PerCandidate) {
    (log(value.map(f32::abs) * usual.recip() + 0.05, 0.5, 0.3), soft_sign(value, usual))
}
