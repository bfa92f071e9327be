//! A complex angular Gaussian mixture: a class for each source and one for the rest, which compete for each bin.
//!
//! A class starts as a plane wave from its source's direction, and learns how the room spreads that at the source's
//! usual place. Away from there it is the plane wave again.

use glam::Vec3;

use super::{CLASSES, Field, Guide, Guides, Real, TINY, hermitian::Hermitian, power, steering};
use crate::dsp::simd::vectorized;

/// The class of whatever is no source.
pub const REST: usize = CLASSES;
/// In radians: this far from its seat, half of what a class has learnt still holds.
const SEAT_RADIUS: f32 = 0.2;
/// A seat is sought among this many of a batch's directions.
const SEAT_TRIALS: usize = 12;
/// The plane wave counts as this many frames, and has this much diffuse sound in each channel.
const PRIOR_FRAMES: f32 = 4.0;
const SPREAD: f32 = 0.03;

#[derive(Debug, Clone, Copy, Default)]
pub struct Sums {
    /// Of the bins' directions alone.
    shape: Hermitian,
    covariance: Hermitian,
    frames: f32,
}

#[derive(Debug, Clone, Copy, Default)]
struct Class {
    sums: Sums,
    /// Its direction is the mean of those that the sums were heard from.
    seat: Option<Guide>,
    /// At the seat or elsewhere.
    all_frames: f32,
}

#[derive(Debug, Clone, Default)]
pub struct Mixture {
    classes: [Class; CLASSES + 1],
    power: Real,
}

/// How one class explains a frame.
#[derive(Debug, Clone, Copy, Default)]
pub struct Fit {
    pub posterior: Real,
    /// Mahalanobis's, squared, for a vector of unit length.
    pub distance: Real,
}

/// By class. Those that do not sound are left as they were.
pub type Fits = [Fit; CLASSES + 1];
/// What [`Mixture::adapt`] works in.
pub type Tallies = [[Sums; CLASSES + 1]; 2];

/// Each source's class, then [`REST`], which has no guide.
#[inline(always)]
pub fn sounding(guides: &Guides) -> impl Iterator<Item = (usize, Option<Guide>)> {
    guides.iter().copied().enumerate().filter(|(_, guide)| guide.is_some()).chain([(REST, None)])
}

fn closeness(a: Vec3, b: Vec3) -> f32 {
    let ratio = a.distance_squared(b) / (SEAT_RADIUS * SEAT_RADIUS);
    (1.0 / (1.0 + ratio.powi(4)) - 0.01).max(0.0) / 0.99
}

impl Sums {
    #[inline(always)]
    fn scaled(&self, scale: f32) -> Self {
        Self { shape: self.shape.scaled(scale), covariance: self.covariance.scaled(scale), frames: self.frames * scale }
    }
}

/// Adds what a class is before it has learnt anything.
#[inline(always)]
fn with_prior(mut matrix: Hermitian, guide: Option<Guide>, weight: Real) -> Hermitian {
    if let Some(guide) = guide {
        matrix.add_outer(steering(guide.direction), weight);
    }
    matrix.add_to_diagonal(weight * if guide.is_some() { SPREAD } else { 0.25 });
    matrix
}

impl Class {
    /// How much of its sums holds for `guide`.
    fn trust(&self, guide: Option<Guide>) -> f32 {
        match (guide, self.seat) {
            (None, _) => 1.0,
            (Some(guide), Some(seat)) if seat.source == guide.source => closeness(guide.direction, seat.direction),
            _ => 0.0,
        }
    }

    /// Moves the seat to where the source spends most of the coming batch, and gives the weight left to the sums.
    fn take_seat(&mut self, guides: impl Iterator<Item = Guide> + Clone, memory_frames: f32) -> f32 {
        let Some(last) = guides.clone().last() else { return 1.0 };
        let directions = guides.filter(|guide| guide.source == last.source).map(|guide| guide.direction);
        let count = directions.clone().count();
        let pull =
            |seat: Vec3| directions.clone().map(|direction| direction * closeness(direction, seat)).sum::<Vec3>();
        let pulls = directions.clone().step_by(count.div_ceil(SEAT_TRIALS)).map(pull);
        let new = pulls.max_by(|a, b| a.length_squared().total_cmp(&b.length_squared())).unwrap_or(last.direction);
        let decay = (-(count as f32) / memory_frames).exp();
        let kept = decay * self.trust(Some(Guide { direction: new.normalize(), ..last }));
        let old = self.seat.filter(|seat| seat.source == last.source);
        self.all_frames = old.map_or(0.0, |_| self.all_frames * decay) + count as f32;
        let direction = new + old.map_or(Vec3::ZERO, |seat| seat.direction * self.sums.frames * kept);
        self.seat = Some(Guide { direction: direction.normalize(), ..last });
        kept
    }
}

impl Mixture {
    /// It takes little time: a class without a seat is not trusted.
    pub fn forget(&mut self) {
        self.classes.iter_mut().for_each(|class| class.seat = None);
        (self.classes[REST], self.power) = Default::default();
    }

    /// The mean power of each bin, with one more frame of `power`.
    #[inline(always)]
    pub fn mean_power(&self, power: Real) -> Real {
        (self.power + power) * (1.0 / (self.classes[REST].sums.frames + 1.0))
    }

    /// The frames that `class` has learnt from at the place of `guide`, and their share of all its frames.
    pub fn experience(&self, class: usize, guide: Guide) -> (f32, f32) {
        let class = &self.classes[class];
        let frames = class.trust(Some(guide)) * class.sums.frames;
        (frames, if frames > 0.0 { frames / class.all_frames } else { 0.0 })
    }

    /// The mean over the frames in which it sounds, as a share of `mean_power`.
    #[inline(always)]
    pub fn covariance(&self, (class, guide): (usize, Option<Guide>), mean_power: Real) -> Hermitian {
        let (Class { sums, .. }, trust) = (&self.classes[class], self.classes[class].trust(guide));
        let scale = 1.0 / (trust * sums.frames + PRIOR_FRAMES);
        with_prior(sums.covariance.scaled(trust * scale / mean_power), guide, Real::splat(0.4 * PRIOR_FRAMES * scale))
    }

    /// `outer` is the outer product of a frame's field at unit length.
    pub fn fit(&self, outer: &Hermitian, guides: &Guides, fits: &mut Fits) {
        vectorized(
            #[inline(always)]
            || {
                let mut total = Real::splat(1e-30);
                for (index, guide) in sounding(guides) {
                    let class = &self.classes[index];
                    let shape = with_prior(class.sums.shape.scaled(class.trust(guide)), guide, PRIOR_FRAMES.into());
                    let mut shape = shape.scaled(1.0 / shape.trace());
                    shape.add_to_diagonal(1e-4);
                    let (inverse, determinant) = shape.inverse();
                    let distance = inverse.inner(outer).max(1.0);
                    let squared = distance * distance;
                    let likelihood = if guide.is_some() { 1.0 } else { 0.5 } / (determinant * squared * squared);
                    (fits[index], total) = (Fit { posterior: likelihood, distance }, total + likelihood);
                }
                for (index, _) in sounding(guides) {
                    fits[index].posterior = fits[index].posterior / total + 1e-9;
                }
            },
        )
    }

    /// Expectation and maximisation, `rounds` times over `frames`.
    pub fn adapt<'a>(
        &mut self,
        frames: impl Iterator<Item = (&'a Field, &'a Guides)> + Clone,
        (memory_frames, rounds): (f32, usize),
        [old, new]: &mut Tallies,
    ) {
        let is_heard: [bool; CLASSES + 1] =
            std::array::from_fn(|class| class == REST || frames.clone().any(|(_, guides)| guides[class].is_some()));
        let heard = (0..=REST).filter(|&class| is_heard[class]);
        let decay = (-(frames.clone().count() as f32) / memory_frames).exp();
        for index in heard.clone() {
            let class = &mut self.classes[index];
            let guides = frames.clone().filter_map(|(_, guides)| guides[index]);
            let kept = if index == REST { decay } else { class.take_seat(guides, memory_frames) };
            class.sums = class.sums.scaled(kept);
            old[index] = class.sums;
        }
        vectorized(
            #[inline(always)]
            || {
                let (old_power, mut fits) = (self.power * decay, Fits::default());
                for _ in 0..rounds {
                    heard.clone().for_each(|class| new[class] = old[class]);
                    self.power = old_power;
                    for (field, guides) in frames.clone() {
                        let power = power(field);
                        let outer = Hermitian::outer(field).scaled(1.0 / power);
                        self.fit(&outer, guides, &mut fits);
                        self.power += power;
                        for (class, guide) in sounding(guides) {
                            let (sums, trust) = (&mut new[class], self.classes[class].trust(guide));
                            let Fit { posterior, distance } = fits[class];
                            sums.shape.add_scaled(&outer, posterior * (4.0 * trust) / distance);
                            sums.covariance.add_scaled(&outer, posterior * power * trust + TINY);
                            sums.frames += trust;
                        }
                    }
                    heard.clone().for_each(|class| self.classes[class].sums = new[class]);
                }
            },
        );
    }
}
