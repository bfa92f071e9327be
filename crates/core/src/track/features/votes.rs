//! This step's votes alone.

use bytemuck::{Pod, Zeroable};

use super::log;
use crate::track::{PerCandidate, association::Association};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct VoteFeatures {
    wide_weight: PerCandidate,
    wide_share: PerCandidate,
    wide_scatter: PerCandidate,
    near_against_wide: PerCandidate,
    mean_band: PerCandidate,
}

#[inline(always)]
pub fn describe(association: &Association) -> VoteFeatures {
    let [near, wide] = &association.views;
    let disagreement = near.mean() - wide.mean();
    VoteFeatures {
        wide_weight: log(wide.weight + 1e-4, 0.25, 1.0),
        wide_share: log((wide.weight + 1e-6) / (association.total_weight + 1e-6) + 1e-2, 0.5, 1.2),
        wide_scatter: log((1.0 - wide.mean().length()).max(0.0) + 1e-4, 0.4, 2.5),
        near_against_wide: log(disagreement.dot(&disagreement) + 1e-5, 0.3, 2.4),
        mean_band: association.voted_band / (near.weight + 1e-9) * 0.05 - 1.4,
    }
}
