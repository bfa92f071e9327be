//! What kind of scene this has been: restless or still, reverberant or dry, crowded or not.

use bytemuck::{Pod, Zeroable};

use super::{
    log,
    motion::Motion,
    support::{MAX_AGE_S, Support},
};
use crate::track::{Directions, PerCandidate};

/// The same in every lane.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct SceneFeatures {
    travel: PerCandidate,
    scatter: PerCandidate,
    rivalry: PerCandidate,
    rotation: PerCandidate,
}

/// Weighted means over the last several seconds, of whichever candidate was strongest.
#[derive(Default)]
pub struct Scene {
    weight: f32,
    travel: f32,
    scatter: f32,
    /// The next strongest one's weight over its own.
    rivalry: f32,
    rotation: f32,
}

impl Scene {
    /// Also returns the strongest candidate.
    #[inline(always)]
    pub fn update(&mut self, support: &Support, motion: &Motion, directions: &Directions) -> (SceneFeatures, usize) {
        let mut weights = support.resultants[2].weight;
        let weight = weights.largest();
        let strongest = weights.iter().position(|&other| other == weight).unwrap_or(0);
        weights[strongest] = 0.0;
        let travel = support.fits[2].direction.get(strongest).distance(directions.get(strongest));
        for (mean, now) in [
            (&mut self.weight, 1.0),
            (&mut self.travel, travel.min(0.3)),
            (&mut self.scatter, support.fits[1].scatter[strongest].max(0.0)),
            (&mut self.rivalry, weights.largest() / weight),
            (&mut self.rotation, motion.rotation.get(strongest).length()),
        ] {
            *mean += (now - *mean) * weight.min(1.0) * 0.002;
        }
        // A long stay is no promise, and the network would be slow to believe that it has ended. Its seat steadies it.
        let least_travel = (support.age_s - MAX_AGE_S) * 3.0 + 0.6;
        let features = SceneFeatures {
            travel: self.against_usual(self.travel / 0.04, 1.0).max(least_travel),
            scatter: self.against_usual(self.scatter / 0.012, 0.7),
            rivalry: self.against_usual(self.rivalry / 0.2, 0.7),
            rotation: self.against_usual(self.rotation / 0.15, 1.5),
        };
        (features, strongest)
    }

    /// A scene counts as a usual one until some of it has been heard.
    #[inline(always)]
    fn against_usual(&self, ratio: f32, scale: f32) -> PerCandidate {
        log(PerCandidate::splat((ratio + 0.1) / (self.weight + 0.1) + 0.05), scale, 0.0)
    }
}
