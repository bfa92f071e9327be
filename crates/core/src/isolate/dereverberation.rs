//! Weighted prediction error: what past frames predict of this one is the late sound of the room.

use fearless_simd::{dispatch, prelude::*};

use super::{Field, Mode, Real, TILE, TINY, Tile, power};
use crate::dsp::simd::{in_turn, level, vectorized};

/// Frames are summed this many at a time, which stay in the first-level cache.
const BLOCK: usize = 32;
/// A frame counts as having at least this share of the mean power, or the quietest would decide the filter.
const FLOOR: f32 = 0.03;
/// The filter is held towards nothing as by this many frames without a room, and less once it has heard the second many.
const PRIOR_FRAMES: f32 = 2.0;
const SETTLED_FRAMES: f32 = 200.0;
const LEAST_LOADING: f32 = 1e-4;
/// A room's sound decays, so each older tap is held this much more firmly.
const LOADING_GROWTH: f32 = 1.15;

/// The lower triangle of the covariance of a frame and its past, oldest first. Each four rows lie together, with a
/// [`Field`] for each column.
#[derive(Clone)]
pub struct Covariance(Vec<Field>);

#[derive(Clone)]
pub struct Dereverberator {
    sums: Covariance,
    /// The conjugate weight of each past channel, in each present one.
    filter: Vec<Field>,
    power: Real,
    frames: f32,
}

/// The sum of each of `fields` times the conjugate of its own one of `tiles`.
fn dot(tiles: &[Tile], fields: &[Field]) -> Field {
    dispatch!(level(), simd => dot_by_vectors(simd, tiles, fields))
}

#[inline(always)]
fn dot_by_vectors<S: Simd>(simd: S, tiles: &[Tile], fields: &[Field]) -> Field {
    let mut result = Field::default();
    for first in (0..TILE).step_by(S::f32s::LEN) {
        let (lanes, mut sums) = (first..first + S::f32s::LEN, [[S::f32s::splat(simd, 0.0); 2]; 4]);
        for (tile, field) in tiles.iter().zip(fields) {
            let re = S::f32s::from_slice(simd, &tile.re[lanes.clone()]);
            let im = S::f32s::from_slice(simd, &tile.im[lanes.clone()]);
            for (sum, other) in sums.iter_mut().zip(field) {
                let other_re = S::f32s::from_slice(simd, &other.re[lanes.clone()]);
                let other_im = S::f32s::from_slice(simd, &other.im[lanes.clone()]);
                sum[0] = im.mul_add(other_im, re.mul_add(other_re, sum[0]));
                sum[1] = (-im).mul_add(other_re, re.mul_add(other_im, sum[1]));
            }
        }
        for (result, [re, im]) in result.iter_mut().zip(sums) {
            re.store_slice(&mut result.re[lanes.clone()]);
            im.store_slice(&mut result.im[lanes.clone()]);
        }
    }
    result
}

/// Where the four rows of frame `index` start.
const fn start(index: usize) -> usize {
    2 * index * (index + 1)
}

impl Covariance {
    pub fn new(taps: usize) -> Self {
        Self(vec![Field::default(); start(taps + 1)])
    }

    #[inline(always)]
    fn at(&mut self, row: usize, column: usize) -> &mut Tile {
        &mut self.0[start(row / 4) + column][row % 4]
    }

    /// `frames` has `taps` frames before the first that has a weight.
    fn add(&mut self, frames: &[Field], weights: &[Real], taps: usize) {
        vectorized(
            #[inline(always)]
            || {
                let mut weighted = [Tile::default(); BLOCK];
                for column in 0..4 * (taps + 1) {
                    for ((weighted, frame), weight) in in_turn(&mut weighted).zip(&frames[column / 4..]).zip(weights) {
                        *weighted = frame[column % 4] * *weight;
                    }
                    for frame in column / 4..=taps {
                        let part = dot(&weighted[..weights.len()], &frames[frame..]);
                        for (sum, part) in in_turn(&mut self.0[start(frame) + column]).zip(part) {
                            *sum = *sum + part;
                        }
                    }
                }
            },
        )
    }

    /// Cholesky's factor of the past's columns, in place. Its diagonal holds the reciprocals.
    #[inline(always)]
    fn factorize(&mut self, taps: usize, least_pivot: Real, row: &mut [Tile]) {
        for column in 0..4 * taps {
            for (earlier, value) in in_turn(row[..column].iter_mut().enumerate()) {
                *value = *self.at(column, earlier);
            }
            let mut scale = Real::ZERO;
            for frame in column / 4..=taps {
                let rows = &mut self.0[start(frame)..];
                let known = dot(&row[..column], rows);
                if frame == column / 4 {
                    scale = 1.0 / (rows[column][column % 4].re - known[column % 4].re).max(least_pivot).sqrt();
                }
                for (value, known) in in_turn(&mut rows[column]).zip(known) {
                    *value = (*value - known) * scale;
                }
            }
            self.at(column, column).re = scale;
        }
    }
}

impl Dereverberator {
    pub fn new(taps: usize) -> Self {
        Self { sums: Covariance::new(taps), filter: vec![Field::default(); 4 * taps], power: Real::ZERO, frames: 0.0 }
    }

    /// It takes no time: the sums are cleared when they are next used.
    pub fn forget(&mut self) {
        (self.power, self.frames) = Default::default();
    }

    pub fn taps(&self) -> usize {
        self.filter.len() / 4
    }

    /// The last of `frames` without its late sound.
    #[inline(always)]
    pub fn apply(&self, frames: &[Field]) -> Field {
        let (present, past) = frames.split_last().expect("there is a frame");
        let (mut early, filter) = (*present, if self.frames > 0.0 { &self.filter[..] } else { &[] });
        for (early, late) in in_turn(&mut early).zip(dot(past[past.len() - self.taps()..].as_flattened(), filter)) {
            *early = *early - late.conjugate();
        }
        early
    }

    /// Learns from `runs` of frames, each with the number that are only there as the past of the others. `kept` is the
    /// weight left to what was learnt before. The frames are heard `rounds` times, each with the last round's filter.
    pub fn adapt<'a>(
        &mut self,
        runs: impl Iterator<Item = (&'a [Field], usize)> + Clone,
        (kept, rounds): (f32, usize),
        [sums, factor]: &mut [Covariance; 2],
    ) {
        vectorized(
            #[inline(always)]
            || {
                let (taps, size, kept) = (self.taps(), self.sums.0.len(), if self.frames > 0.0 { kept } else { 0.0 });
                let (mut total, mut count) = (self.power * kept, self.frames * kept);
                for (frames, past) in runs.clone() {
                    for frame in in_turn(&frames[past..]) {
                        (total, count) = (total + power(frame), count + 1.0);
                    }
                }
                let floor = total * (FLOOR / count) + TINY;
                for _ in 0..rounds {
                    for (sum, old) in in_turn(sums.0.as_flattened_mut()).zip(self.sums.0.as_flattened()) {
                        *sum = *old * kept;
                    }
                    for (frames, past) in runs.clone() {
                        for first in (past..frames.len()).step_by(BLOCK) {
                            let (mut weights, count) = ([Real::ZERO; BLOCK], BLOCK.min(frames.len() - first));
                            for (offset, weight) in weights[..count].iter_mut().enumerate() {
                                *weight = 1.0 / (power(&self.apply(&frames[..=first + offset])) + floor);
                            }
                            sums.add(&frames[first - taps..], &weights[..count], taps);
                        }
                    }
                    factor.0[..size].copy_from_slice(&sums.0[..size]);
                    (self.power, self.frames) = (total, count);
                    self.solve(factor);
                }
                self.sums.0.copy_from_slice(&sums.0[..size]);
            },
        );
    }

    fn solve(&mut self, factor: &mut Covariance) {
        vectorized(
            #[inline(always)]
            || {
                let (taps, mut mean) = (self.taps(), Real::splat(1e-3));
                for row in in_turn(0..4 * taps) {
                    mean += factor.at(row, row).re * (0.25 / taps as f32);
                }
                let mut loading =
                    mean * (LEAST_LOADING + PRIOR_FRAMES / (self.frames * (1.0 + self.frames / SETTLED_FRAMES)));
                let least_pivot = loading;
                for row in in_turn(0..4 * taps).map(|row| 4 * taps - 1 - row) {
                    factor.at(row, row).re += loading;
                    loading = loading * if row % 4 == 0 { LOADING_GROWTH } else { 1.0 };
                }
                let mut line = [Tile::default(); 4 * Mode::MOST_TAPS];
                factor.factorize(taps, least_pivot, &mut line);
                for column in (0..4 * taps).rev() {
                    for (value, row) in in_turn(&mut line).zip(column + 1..4 * taps) {
                        *value = *factor.at(row, column);
                    }
                    let (known, scale) = (dot(&line, &self.filter[column + 1..]), factor.at(column, column).re);
                    for (channel, weight) in in_turn(self.filter[column].iter_mut().enumerate()) {
                        *weight = (factor.at(4 * taps + channel, column).conjugate() - known[channel]) * scale;
                    }
                }
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn an_echo_that_feeds_back_between_channels_is_removed() {
        let mut rng = StdRng::seed_from_u64(0);
        let mut tile = || {
            let [re, im] = [(); 2].map(|()| Real::from_fn(|_| rng.random_range(-0.6..0.6)));
            Tile { re, im }
        };
        let (dry, feedback) = (Vec::from_iter((0..3_000).map(|_| [(); 4].map(|()| tile()))), tile());
        let mut wet = dry.clone();
        for (frame, channel) in (3..wet.len()).flat_map(|frame| [0, 1, 2, 3].map(|channel| (frame, channel))) {
            wet[frame][channel] = wet[frame][channel] + wet[frame - 2][(channel + 1) % 4].times(feedback);
        }
        let mut dereverberator = Dereverberator::new(3);
        dereverberator.adapt([(&wet[..], 3)].into_iter(), (1.0, 3), &mut [Covariance::new(5), Covariance::new(5)]);
        let error = |heard: &dyn Fn(usize) -> Field| -> f32 {
            (3..wet.len()).map(|frame| (heard(frame)[1] - dry[frame][1]).power().sum()).sum()
        };
        assert!(error(&|frame| dereverberator.apply(&wet[..=frame])) < 0.03 * error(&|frame| wet[frame]));
    }
}
