//! The surfaces around a source on a stage: a shell, an apse or a proscenium.

use glam::{Quat, Vec3, Vec4};
use rand::rngs::SmallRng;

use super::{
    RATE_HZ,
    random::Draw,
    signal::{BUTTERWORTH_Q, Filter, FilterKind, add_scaled, power},
};

const SHELL_SAMPLES: usize = RATE_HZ / 10;

/// Their reflections arrive early and together, from beside the source.
pub fn add_shell(rng: &mut SmallRng, source: Vec3, response: &mut [Vec4]) {
    let centre =
        Quat::from_axis_angle(source.cross(rng.direction()).normalize(), rng.between(6.0, 40.0).to_radians()) * source;
    let (spread, first_s, decay_s) = (rng.between(0.1, 0.7), rng.log_between(0.0015, 0.015), rng.between(0.003, 0.025));
    let mut shell = vec![Vec4::ZERO; SHELL_SAMPLES];
    for _ in 0..rng.log_between(3.0, 80.0) as usize {
        let delay = (first_s + decay_s * rng.between(0.0, 1.8).powi(2)) * RATE_HZ as f32;
        shell[delay as usize] += (centre + rng.direction() * spread).normalize().extend(1.0) * rng.normal();
    }
    let gain = rng.gain_db(-10.0, 4.0) / (power(&shell) * SHELL_SAMPLES as f32).sqrt();
    Filter::new(FilterKind::Low, rng.log_between(2_500.0, 11_000.0), BUTTERWORTH_Q).apply::<1>(&mut shell);
    add_scaled(response, &shell, gain);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scene::rng_for;

    #[test]
    fn a_shell_follows_the_direct_sound_and_pulls_the_intensity_beside_it() {
        let pulls = Vec::from_iter((0..200).map(|index| {
            let mut response = vec![Vec4::ZERO; SHELL_SAMPLES];
            add_shell(&mut rng_for(0, 0, index), Vec3::X, &mut response);
            assert!(power(&response[..RATE_HZ / 1000]) < 1e-20);
            response.iter().map(|tap| tap.truncate() * tap.w).sum::<Vec3>().angle_between(Vec3::X).to_degrees()
        }));
        let mean = pulls.iter().sum::<f32>() / pulls.len() as f32;
        assert!((20.0..30.0).contains(&mean), "{mean}");
    }
}
