//! The direction network's loss. It is taken after pooling, so the direction network learns what helps the pooled direction.
//!
//! Over a short and a long memory, each sounding source costs the error of its pooled votes, and the log of how
//! little they stand out from the clutter: the votes that point at no source. Without sources, clutter alone costs.

use glam::Vec3;
use ormia_core::{
    STEP_S,
    doa::BANDS,
    dsp::simd::{Lanes, Vectors},
    track::{REACH, closeness},
};

use crate::scene::{Label, Presence};

const SPANS_S: [f32; 2] = [0.15, 1.0];
/// An error of this many radians (6°) costs 1. Well below `FINE_ERROR` (0.5°) the cost flattens out.
const UNIT_ERROR: f32 = 0.105;
const FINE_ERROR: f32 = 0.009;
const CLUTTER_COST: f32 = 0.9;
/// Clutter is spread out, so it competes with a source at less than its full weight.
const CLUTTER_SHARE: f32 = 0.3;
/// The weight that a source needs to be noticed at all. It sets the scale of the votes.
const NOTICEABLE: f32 = 0.1;
const NEARLY_NONE: f32 = 1e-4;

/// One step's votes, summed around each source. In the backward pass, the loss's gradient at each sum.
#[derive(Default, Clone)]
pub struct Pool {
    pub clutter: f32,
    pub sources: Vec<Pooled>,
}

#[derive(Clone, Copy)]
pub struct Pooled {
    pub event: usize,
    pub label: Label,
    pub weight: f32,
    /// The weighted sum of the votes' offsets from the true direction.
    pub offset: Vec3,
}

impl Pool {
    #[inline(always)]
    pub fn gather(
        direction: &Vectors<BANDS>,
        weight: &Lanes<BANDS>,
        labels: impl Iterator<Item = (usize, Label)>,
    ) -> Self {
        let (mut unclaimed, mut sources) = (Lanes::splat(1.0), Vec::new());
        for (event, label) in labels {
            let claim = closeness(direction.along(label.direction));
            unclaimed = unclaimed - claim;
            let offset = direction.weighted_sum(&(claim * *weight)).reject_from_normalized(label.direction);
            sources.push(Pooled { event, label, weight: (claim * *weight).sum(), offset });
        }
        Self { clutter: (unclaimed.max(0.0) * *weight).sum(), sources }
    }

    /// From the gradients in `self`, the gradients at each vote's direction and at the logarithm of its weight.
    #[inline(always)]
    pub fn spread(&self, direction: &Vectors<BANDS>, weight: &Lanes<BANDS>) -> (Vectors<BANDS>, Lanes<BANDS>) {
        let mut unclaimed = Lanes::splat(1.0);
        for source in &self.sources {
            unclaimed = unclaimed - closeness(direction.along(source.label.direction));
        }
        let clutter = unclaimed.map(|unclaimed| if unclaimed > 0.0 { self.clutter } else { 0.0 });
        let (mut direction_grad, mut weight_grad) = (Vectors::default(), clutter * unclaimed);
        for source in &self.sources {
            let truth = source.label.direction;
            let (claim, pull) = (closeness(direction.along(truth)), source.offset.reject_from_normalized(truth));
            let worth = direction.along(pull) + source.weight;
            let steepness = claim / claim.sqrt().sqrt() * (4.0 / REACH);
            weight_grad += claim * worth;
            direction_grad =
                direction_grad + Vectors::splat(truth) * (steepness * (worth - clutter)) + Vectors::splat(pull) * claim;
        }
        (direction_grad * *weight, weight_grad * *weight)
    }
}

/// The loss summed over `pools`, and its gradients in the same shape. Events are numbered below `events`.
pub fn loss_and_grads(pools: &[Pool], events: usize) -> (f32, Vec<Pool>) {
    let cleared = |pool: &Pool| Pool {
        clutter: 0.0,
        sources: pool.sources.iter().map(|&source| Pooled { weight: 0.0, offset: Vec3::ZERO, ..source }).collect(),
    };
    let (mut loss, mut total) = (0.0, pools.iter().map(cleared).collect::<Vec<_>>());
    for span_s in SPANS_S {
        let keep = 1.0 - STEP_S / span_s;
        let mut sums = pools.to_vec();
        accumulate(sums.iter_mut(), keep, events);
        loss += sums.iter_mut().map(replace_with_grads).sum::<f32>();
        accumulate(sums.iter_mut().rev(), keep, events);
        for (total, grads) in total.iter_mut().zip(sums) {
            total.clutter += grads.clutter;
            for (total, grad) in total.sources.iter_mut().zip(grads.sources) {
                (total.weight, total.offset) = (total.weight + grad.weight, total.offset + grad.offset);
            }
        }
    }
    (loss, total)
}

/// Replaces each pool with the fading sum of those up to it. Run in reverse, this carries gradients back.
fn accumulate<'a>(pools: impl Iterator<Item = &'a mut Pool>, keep: f32, events: usize) {
    let (mut clutter, mut sums) = (0.0, vec![(0.0, Vec3::ZERO); events]);
    for pool in pools {
        clutter = clutter * keep + pool.clutter;
        pool.clutter = clutter;
        sums.iter_mut().for_each(|(weight, offset)| (*weight, *offset) = (*weight * keep, *offset * keep));
        for source in &mut pool.sources {
            let (weight, offset) = &mut sums[source.event];
            (*weight, *offset) = (*weight + source.weight, *offset + source.offset);
            (source.weight, source.offset) = (*weight, *offset);
        }
    }
}

/// Returns the loss of one step's sums.
fn replace_with_grads(sums: &mut Pool) -> f32 {
    let rival = CLUTTER_SHARE * std::mem::take(&mut sums.clutter) + NOTICEABLE;
    if sums.sources.is_empty() {
        sums.clutter = CLUTTER_COST * CLUTTER_SHARE / rival;
        return CLUTTER_COST * (rival / NOTICEABLE).ln();
    }
    let mut loss = 0.0;
    for source in &mut sums.sources {
        let weight = std::mem::take(&mut source.weight) + NEARLY_NONE;
        let miss = std::mem::take(&mut source.offset) / weight;
        if source.label.presence == Presence::Sounding {
            let error = miss.length().hypot(FINE_ERROR);
            loss += error / UNIT_ERROR + CLUTTER_COST * (1.0 + rival / weight).ln();
            source.offset = miss / (error * UNIT_ERROR * weight);
            source.weight = -source.offset.dot(miss) - CLUTTER_COST * rival / (weight * (weight + rival));
            sums.clutter += CLUTTER_COST * CLUTTER_SHARE / (weight + rival);
        }
    }
    loss
}
