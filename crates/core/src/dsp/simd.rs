//! Arithmetic on many values at once, written so that it compiles to AVX-512, AVX2, SSE or NEON.

use std::{
    ops::{Add, AddAssign, Deref, DerefMut, Div, Mul, Sub},
    sync::OnceLock,
};

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Level, dispatch};
use glam::Vec3;

static LIMIT: OnceLock<Level> = OnceLock::new();

/// For the benchmark: from now on, this process works as a CPU without AVX-512 would.
pub fn limit_to_avx2() {
    #[cfg(target_arch = "x86_64")]
    Level::new().as_avx2().inspect(|&avx2| _ = LIMIT.set(Level::Avx2(avx2)));
}

#[inline(always)]
pub(crate) fn level() -> Level {
    LIMIT.get().copied().unwrap_or_else(Level::new)
}

/// Runs `work` with the widest instructions that this CPU has.
///
/// Only code inlined into `work` gains, so it and its callees are marked `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    dispatch!(level(), _simd => work())
}

/// For a loop over [`Lanes`]. It keeps the compiler from vectorising across the items, with slow gathers, and not along
/// their lanes.
#[inline(always)]
pub fn in_turn<T>(items: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
    items.into_iter().inspect(|_| std::hint::black_box(()))
}

/// One value for each of `N` bands or tracks. `N` is a multiple of 16.
#[derive(Debug, Clone, Copy, PartialEq)]
#[repr(C, align(64))]
pub struct Lanes<const N: usize>(pub [f32; N]);

// SAFETY: zeros are valid floats.
unsafe impl<const N: usize> Zeroable for Lanes<N> {}
// SAFETY: any bits are valid floats, and these lengths fill the alignment, so there is no padding.
unsafe impl Pod for Lanes<16> {}
// SAFETY: as above.
unsafe impl Pod for Lanes<64> {}

impl<const N: usize> Lanes<N> {
    pub const ZERO: Self = Self([0.0; N]);

    #[inline(always)]
    pub const fn splat(value: f32) -> Self {
        Self([value; N])
    }

    #[inline(always)]
    pub fn from_fn(mut value: impl FnMut(usize) -> f32) -> Self {
        let mut lanes = Self::ZERO;
        for lane in 0..N {
            lanes.0[lane] = value(lane);
        }
        lanes
    }

    /// The first `N` of `values`.
    #[inline(always)]
    pub fn load(values: &[f32]) -> Self {
        Self(*values.first_chunk().expect("a value for each lane"))
    }

    #[inline(always)]
    pub fn map(self, function: impl Fn(f32) -> f32) -> Self {
        Self::from_fn(
            #[inline(always)]
            |lane| function(self.0[lane]),
        )
    }

    #[inline(always)]
    pub fn zip(self, other: impl Into<Self>, function: impl Fn(f32, f32) -> f32) -> Self {
        let other = other.into();
        Self::from_fn(
            #[inline(always)]
            |lane| function(self.0[lane], other.0[lane]),
        )
    }

    #[inline(always)]
    pub fn max(self, other: impl Into<Self>) -> Self {
        self.zip(other, larger)
    }

    #[inline(always)]
    pub fn min(self, other: impl Into<Self>) -> Self {
        self.zip(other, |a, b| if a < b { a } else { b })
    }

    #[inline(always)]
    pub fn clamp(self, low: f32, high: f32) -> Self {
        self.max(low).min(high)
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        self.map(f32::sqrt)
    }

    /// Within 0.01, for positive values.
    #[inline(always)]
    pub fn log2(self) -> Self {
        self.map(|value| {
            let bits = value.to_bits() as i32;
            let mantissa = f32::from_bits((bits as u32 & 0x007f_ffff) | 0x3f80_0000) - 1.0;
            ((bits >> 23) - 127) as f32 + mantissa * (1.344 - 0.344 * mantissa)
        })
    }

    /// Within 0.02%. Exponents are held to ±40, so that products of results are never denormal.
    #[inline(always)]
    pub fn exp2(self) -> Self {
        // Adding this leaves the nearest integer in the low bits.
        const ROUNDER: f32 = 12_582_912.0;
        self.clamp(-40.0, 40.0).map(|value| {
            let rounded = value + ROUNDER;
            let rest = value - (rounded - ROUNDER);
            let power = 1.0 + rest * (0.693_28 + rest * (0.242_21 + rest * 0.055_01));
            f32::from_bits(power.to_bits().wrapping_add(rounded.to_bits() << 23))
        })
    }

    #[inline(always)]
    pub fn sigmoid(self) -> Self {
        1.0 / ((self * -std::f32::consts::LOG2_E).exp2() + 1.0)
    }

    #[inline(always)]
    pub fn sum(self) -> f32 {
        self.reduce(|a, b| a + b)
    }

    #[inline(always)]
    pub fn largest(self) -> f32 {
        self.reduce(larger)
    }

    /// Folds halves together, which vectorises, and in the same order on every CPU.
    #[inline(always)]
    fn reduce(self, function: impl Fn(f32, f32) -> f32 + Copy) -> f32 {
        let mut folded = Lanes::<16>::load(&self.0);
        for start in (16..N).step_by(16) {
            folded = folded.zip(Lanes::load(&self.0[start..]), function);
        }
        let [first, second] = halved(&halved::<4>(&halved::<8>(&folded.0, function), function), function);
        function(first, second)
    }
}

#[inline(always)]
fn halved<const HALF: usize>(values: &[f32], function: impl Fn(f32, f32) -> f32) -> [f32; HALF] {
    let mut halved = [0.0; HALF];
    for lane in 0..HALF {
        halved[lane] = function(values[lane], values[lane + HALF]);
    }
    halved
}

/// One instruction, where `f32::max` needs three for the sake of NaN.
#[inline(always)]
fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

impl<const N: usize> Default for Lanes<N> {
    fn default() -> Self {
        Self::ZERO
    }
}

impl<const N: usize> From<f32> for Lanes<N> {
    #[inline(always)]
    fn from(value: f32) -> Self {
        Self::splat(value)
    }
}

impl<const N: usize> Deref for Lanes<N> {
    type Target = [f32; N];

    #[inline(always)]
    fn deref(&self) -> &[f32; N] {
        &self.0
    }
}

impl<const N: usize> DerefMut for Lanes<N> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f32; N] {
        &mut self.0
    }
}

macro_rules! lanewise {
    ($($operator:ident $method:ident),*) => {$(
        impl<const N: usize, T: Into<Self>> $operator<T> for Lanes<N> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: T) -> Self {
                self.zip(other, f32::$method)
            }
        }

        impl<const N: usize> $operator<Lanes<N>> for f32 {
            type Output = Lanes<N>;

            #[inline(always)]
            fn $method(self, other: Lanes<N>) -> Lanes<N> {
                Lanes::splat(self).$method(other)
            }
        }
    )*};
}
lanewise!(Add add, Sub sub, Mul mul, Div div);

impl<const N: usize> AddAssign for Lanes<N> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

/// A three-dimensional vector in each lane.
#[derive(Debug, Clone, Copy, PartialEq, Default, Zeroable)]
#[repr(C)]
pub struct Vectors<const N: usize> {
    pub x: Lanes<N>,
    pub y: Lanes<N>,
    pub z: Lanes<N>,
}

// SAFETY: three fields of one type that is `Pod` leave no padding.
unsafe impl<const N: usize> Pod for Vectors<N> where Lanes<N>: Pod {}

impl<const N: usize> Vectors<N> {
    #[inline(always)]
    pub fn splat(vector: Vec3) -> Self {
        Self { x: vector.x.into(), y: vector.y.into(), z: vector.z.into() }
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> Vec3 {
        Vec3::new(self.x[lane], self.y[lane], self.z[lane])
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, vector: Vec3) {
        [self.x[lane], self.y[lane], self.z[lane]] = vector.to_array();
    }

    #[inline(always)]
    pub fn map<const M: usize>(&self, function: impl Fn(&Lanes<N>) -> Lanes<M>) -> Vectors<M> {
        Vectors { x: function(&self.x), y: function(&self.y), z: function(&self.z) }
    }

    #[inline(always)]
    pub fn dot(&self, other: &Self) -> Lanes<N> {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    #[inline(always)]
    pub fn cross(&self, other: &Self) -> Self {
        let Self { x, y, z } = *self;
        Self { x: y * other.z - z * other.y, y: z * other.x - x * other.z, z: x * other.y - y * other.x }
    }

    /// Each vector's component along `axis`.
    #[inline(always)]
    pub fn along(&self, axis: Vec3) -> Lanes<N> {
        self.x * axis.x + self.y * axis.y + self.z * axis.z
    }

    /// Never quite zero, so that it is safe to divide by.
    #[inline(always)]
    pub fn length(&self) -> Lanes<N> {
        (self.dot(self) + 1e-20).sqrt()
    }

    /// A zero vector stays zero.
    #[inline(always)]
    pub fn normalize(&self) -> Self {
        *self * (1.0 / self.length())
    }

    #[inline(always)]
    pub fn weighted_sum(&self, weights: &Lanes<N>) -> Vec3 {
        Vec3::new((self.x * *weights).sum(), (self.y * *weights).sum(), (self.z * *weights).sum())
    }
}

impl<const N: usize> Add for Vectors<N> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y, z: self.z + other.z }
    }
}

impl<const N: usize> Sub for Vectors<N> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { x: self.x - other.x, y: self.y - other.y, z: self.z - other.z }
    }
}

impl<const N: usize, T: Into<Lanes<N>>> Mul<T> for Vectors<N> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, scale: T) -> Self {
        let scale = scale.into();
        Self { x: self.x * scale, y: self.y * scale, z: self.z * scale }
    }
}

/// A complex number in each lane.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Complex<const N: usize> {
    pub re: Lanes<N>,
    pub im: Lanes<N>,
}

impl<const N: usize> Complex<N> {
    /// The real part of [`Self::cross`].
    #[inline(always)]
    pub fn in_phase(self, other: Self) -> Lanes<N> {
        self.re * other.re + self.im * other.im
    }

    /// The cross-spectrum: this one's conjugate times `other`.
    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        Self { re: self.in_phase(other), im: self.re * other.im - self.im * other.re }
    }

    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        self.conjugate().cross(other)
    }

    #[inline(always)]
    pub fn conjugate(self) -> Self {
        Self { im: 0.0 - self.im, ..self }
    }

    #[inline(always)]
    pub fn power(self) -> Lanes<N> {
        self.in_phase(self)
    }
}

impl<const N: usize> Sub for Complex<N> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { re: self.re - other.re, im: self.im - other.im }
    }
}

impl<const N: usize> Add for Complex<N> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl<const N: usize, T: Into<Lanes<N>>> Mul<T> for Complex<N> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, scale: T) -> Self {
        let scale = scale.into();
        Self { re: self.re * scale, im: self.im * scale }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn approximations_keep_their_stated_precision() {
        let mut rng = StdRng::seed_from_u64(0);
        for _ in 0..200 {
            let exponents = Lanes::<32>::from_fn(|_| rng.random_range(-40.0..40.0));
            let powers = exponents.map(f32::exp2);
            assert!((exponents.exp2() / powers - 1.0).map(f32::abs).largest() < 2e-4);
            assert!((powers.log2() - exponents).map(f32::abs).largest() < 0.01);
            assert!((exponents.sum() - exponents.iter().sum::<f32>()).abs() < 1e-3);
        }
    }
}
