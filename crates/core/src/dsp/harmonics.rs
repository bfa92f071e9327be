//! Real spherical harmonics up to seventh order, in ACN order and SN3D scaling, and their rotation.

use std::sync::LazyLock;

use glam::{Quat, Vec3};

pub const MAX_ORDER: usize = 7;
pub const MAX_CHANNELS: usize = (MAX_ORDER + 1) * (MAX_ORDER + 1);

/// The gain of each channel for a plane wave from the unit vector `direction`, for as many channels as `gains` has.
pub fn encode(direction: Vec3, gains: &mut [f32]) {
    let top = order_of(gains.len().saturating_sub(1));
    // The real and imaginary parts of (x + jy)^m, and the Legendre function at l = m without its cos^m factor.
    let (mut cosine, mut sine, mut diagonal) = (1.0, 0.0, 1.0);
    for m in 0..=top {
        let (mut below, mut legendre) = (0.0, diagonal);
        for l in m..=top {
            let scale = if m == 0 { 1.0 } else { std::f32::consts::SQRT_2 };
            for (channel, part) in [(l * l + l - m, sine), (l * l + l + m, cosine)] {
                if let Some(gain) = gains.get_mut(channel) {
                    *gain = scale * legendre * part;
                }
            }
            let [from, to] = [l, l + 1].map(|l| ((l * l - m * m) as f32).sqrt());
            (below, legendre) = (legendre, ((2 * l + 1) as f32 * direction.z * legendre - from * below) / to);
        }
        (cosine, sine) = (cosine * direction.x - sine * direction.y, cosine * direction.y + sine * direction.x);
        diagonal *= ((2 * m + 1) as f32 / (2 * m + 2) as f32).sqrt();
    }
}

pub fn order_of(channel: usize) -> usize {
    channel.isqrt()
}

/// Points, weights and harmonics of a rule that integrates products of two harmonics exactly:
/// Gauss-Legendre in height, and even steps in azimuth.
static RULE: LazyLock<Vec<(Vec3, f32, [f32; MAX_CHANNELS])>> = LazyLock::new(|| {
    const HEIGHTS: [(f32, f32); 4] = [
        (0.183_434_64, 0.362_683_77),
        (0.525_532_4, 0.313_706_64),
        (0.796_666_5, 0.222_381_03),
        (0.960_289_84, 0.101_228_54),
    ];
    const AROUND: usize = 2 * MAX_ORDER + 1;
    let ring = |(z, weight): (f32, f32)| {
        (0..AROUND).map(move |step| {
            let point =
                Vec3::new((1.0 - z * z).sqrt(), 0.0, z).rotate_z(std::f32::consts::TAU * step as f32 / AROUND as f32);
            let mut gains = [0.0; MAX_CHANNELS];
            encode(point, &mut gains);
            (point, weight / (2 * AROUND) as f32, gains)
        })
    };
    HEIGHTS.into_iter().flat_map(|(z, weight)| [(z, weight), (-z, weight)]).flat_map(ring).collect()
});

/// Turns a sound field. Each channel draws only on those of its own order.
#[derive(Debug, Clone)]
pub struct Rotation {
    /// For each output channel, its share of each channel of that order.
    pub rows: [[f32; 2 * MAX_ORDER + 1]; MAX_CHANNELS],
}

impl Rotation {
    /// Fills the rows of the first `channels`. Only the first call in a process allocates.
    pub fn new(turn: Quat, channels: usize) -> Self {
        let (mut rows, mut turned) = ([[0.0; 2 * MAX_ORDER + 1]; MAX_CHANNELS], [0.0; MAX_CHANNELS]);
        for (point, weight, gains) in RULE.iter() {
            encode(turn * *point, &mut turned[..channels]);
            for (channel, row) in rows[..channels].iter_mut().enumerate() {
                let order = order_of(channel);
                let scale = turned[channel] * weight * (2 * order + 1) as f32;
                row.iter_mut()
                    .zip(&gains[order * order..][..2 * order + 1])
                    .for_each(|(share, gain)| *share += scale * gain);
            }
        }
        Self { rows }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;
    use crate::Direction;

    fn gains(direction: Vec3) -> [f32; MAX_CHANNELS] {
        let mut gains = [0.0; MAX_CHANNELS];
        encode(direction, &mut gains);
        gains
    }

    #[test]
    fn the_first_orders_match_their_closed_forms() {
        let Vec3 { x, y, z } = Direction::from_degrees(50.0, 20.0).vector();
        let root3 = 3f32.sqrt();
        let expected = [
            1.0,
            y,
            z,
            x,
            root3 * x * y,
            root3 * y * z,
            1.5 * z * z - 0.5,
            root3 * x * z,
            root3 / 2.0 * (x * x - y * y),
        ];
        assert!(gains(Vec3::new(x, y, z)).iter().zip(expected).all(|(gain, expected)| (gain - expected).abs() < 1e-6));
    }

    #[test]
    fn rotating_a_plane_wave_gives_the_plane_wave_from_the_rotated_direction() {
        let mut rng = StdRng::seed_from_u64(0);
        for _ in 0..20 {
            let mut draw = || Vec3::from_array([(); 3].map(|()| rng.random_range(-2.0..2.0)));
            let (turn, direction) = (Quat::from_scaled_axis(draw()), draw().normalize());
            let (rotation, before, after) =
                (Rotation::new(turn, MAX_CHANNELS), gains(direction), gains(turn * direction));
            for (channel, row) in rotation.rows.iter().enumerate() {
                let turned: f32 =
                    row.iter().zip(&before[order_of(channel).pow(2)..]).map(|(share, gain)| share * gain).sum();
                assert!((turned - after[channel]).abs() < 1e-4, "channel {channel}");
            }
        }
    }
}
