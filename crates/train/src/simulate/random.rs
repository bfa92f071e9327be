use glam::{Quat, Vec3, Vec4};
use rand::{RngExt, rngs::SmallRng};
use rand_distr::StandardNormal;

/// The distributions that the simulator draws from.
pub trait Draw {
    fn normal(&mut self) -> f32;
    fn between(&mut self, low: f32, high: f32) -> f32;
    /// Uniform with unit variance: quicker than [`Self::normal4`], and as good once filtered.
    fn white4(&mut self) -> Vec4;

    fn chance(&mut self, probability: f32) -> bool {
        self.between(0.0, 1.0) < probability
    }

    fn log_between(&mut self, low: f32, high: f32) -> f32 {
        self.between(low.ln(), high.ln()).exp()
    }

    /// A gain whose level is uniform between these decibels.
    fn gain_db(&mut self, low: f32, high: f32) -> f32 {
        10f32.powf(self.between(low, high) / 20.0)
    }

    fn normal4(&mut self) -> Vec4 {
        Vec4::new(self.normal(), self.normal(), self.normal(), self.normal())
    }

    fn direction(&mut self) -> Vec3 {
        self.normal4().truncate().normalize()
    }

    fn rotation(&mut self) -> Quat {
        Quat::from_vec4(self.normal4().normalize())
    }

    /// `count` values that wander smoothly with about unit variance, and turn every `period` values.
    fn wander(&mut self, count: usize, period: f32) -> Vec<f32> {
        let knots: Vec<f32> = (0..(count as f32 / period) as usize + 3).map(|_| self.normal()).collect();
        let value = |place: f32| {
            let (knot, part) = (place as usize, place.fract());
            knots[knot] + (knots[knot + 1] - knots[knot]) * part * part * (3.0 - 2.0 * part)
        };
        let start = self.between(0.0, 1.0);
        (0..count).map(|index| value(start + index as f32 / period)).collect()
    }
}

impl Draw for SmallRng {
    fn normal(&mut self) -> f32 {
        self.sample(StandardNormal)
    }

    fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * self.random::<f32>()
    }

    fn white4(&mut self) -> Vec4 {
        let bits: u64 = self.random();
        Vec4::from_array([0, 16, 32, 48].map(|shift| f32::from((bits >> shift) as i16))) * (3f32.sqrt() / 32_768.0)
    }
}
