//! Short scenes of given sounds, for the voice network.

use glam::Vec4;
use rand::rngs::SmallRng;

use super::{
    Motion, RATE_HZ, STEP, Stage, Style, label, noise,
    random::Draw,
    room::sample_at,
    signal::{Filter, FilterKind, add_scaled, power},
};
use crate::scene::{Event, Scene};

const LENGTH: usize = 300 * STEP;

/// Plays an excerpt of each sound at its speed, all at once. Each is an event of the scene.
pub fn play(rng: &mut SmallRng, sounds: &[(&[f32], f32)]) -> Scene {
    let stage = Stage { motion: Motion::Still, tumbled: false, low_pass: None, ..Stage::draw(rng, Style::Varied) };
    let (mut mix, mut events, mut taken) = (vec![Vec4::ZERO; LENGTH], Vec::new(), Vec::new());
    add_scaled(&mut mix, &noise::diffuse(rng, sounds[0].0, LENGTH), rng.gain_db(-45.0, -10.0));
    let noise_power = Vec::from_iter(mix.chunks(STEP).map(power));
    for &(sound, speed) in sounds {
        let start = f64::from(rng.between(0.0, (sound.len() as f32 - LENGTH as f32 * speed).max(0.0)).floor());
        let excerpt = (0..LENGTH.min((sound.len() as f32 / speed) as usize + 1))
            .map(|n| sample_at(sound, start + n as f64 * f64::from(speed)));
        // A voice must not be known by the microphone that first recorded it.
        let mut bells = [(); 3].map(|()| {
            (Filter::new(FilterKind::Band, rng.log_between(100.0, 7_000.0), 0.7), rng.gain_db(-4.0, 4.0) - 1.0)
        });
        let colour = |sample: f32| {
            bells.iter_mut().fold(sample, |sample, (bell, gain)| sample + *gain * bell.next(Vec4::splat(sample)).w)
        };
        let dry = Vec::from_iter(excerpt.map(colour));
        let (wet, path) = stage.perform(rng, (&dry, Motion::Still), &taken);
        let (labels, gain) = label(&dry, &wet, &path, rng.gain_db(-4.0, 4.0), &noise_power);
        add_scaled(&mut mix, &wet, gain);
        taken.push(path[0]);
        events.push(Event { first_step: 0, labels });
    }
    let audio = mix.iter().map(|sample| [sample.w, sample.y, sample.z, sample.x].map(|sample| 0.05 * sample)).collect();
    Scene { sample_rate_hz: RATE_HZ as u32, audio, events }
}
