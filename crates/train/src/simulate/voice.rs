//! Picks a dry sound and varies it, so that a few hundred recordings stand for many more.

use std::f64::consts::TAU;

use glam::Vec4;
use rand::rngs::SmallRng;

use super::{
    RATE_HZ,
    random::Draw,
    room::sample_at,
    signal::{BUTTERWORTH_Q, Filter, FilterKind},
};
use crate::sounds::Sounds;

/// `steady` is the chance of a held note. A `plain` sound is not varied at all.
pub fn draw(rng: &mut SmallRng, sounds: &Sounds, plain: bool, steady: f32) -> Vec<f32> {
    let length = (rng.between(1.0, 4.5) * RATE_HZ as f32) as usize;
    let kind = if plain { 1.0 } else { rng.between(0.0, 1.0) };
    let sound = if kind < 0.05 { sounds.bed(rng) } else { sounds.foreground(rng) };
    let speed = if !plain && rng.chance(0.4) { rng.log_between(0.6, 1.4) } else { 1.0 };
    let spare = (sound.len() as f32 - length as f32 * speed).max(0.0);
    let start = if rng.chance(0.5) { f64::from(rng.between(0.0, spare).floor()) } else { 0.0 };
    let length = length.min((sound.len() as f32 / speed) as usize + 1);
    let mut voice: Vec<Vec4> =
        (0..length).map(|n| Vec4::splat(sample_at(sound, start + n as f64 * f64::from(speed)))).collect();
    if (0.05..0.05 + steady).contains(&kind) {
        voice = sustain(rng, &voice);
    } else if !plain && rng.chance(0.25) {
        let (pass, frequency_hz) = match rng.between(0.0, 1.0) {
            0.0..0.4 => (FilterKind::Low, rng.log_between(300.0, 5_000.0)),
            0.4..0.7 => (FilterKind::High, rng.log_between(150.0, 6_000.0)),
            _ => (FilterKind::Band, rng.log_between(200.0, 6_000.0)),
        };
        Filter::new(pass, frequency_hz, BUTTERWORTH_Q).apply::<2>(&mut voice);
    }
    Filter::new(FilterKind::High, rng.log_between(20.0, 90.0), BUTTERWORTH_Q).apply::<1>(&mut voice);
    let fade = rng.log_between(1.0, 0.03 * RATE_HZ as f32);
    let edge = |n: usize| ((n + 1).min(voice.len() - n) as f32 / fade).min(1.0);
    voice.iter().enumerate().map(|(n, sample)| sample.w * edge(n)).collect()
}

/// A pure tone, or one short period of `voice` looped into a steady note.
fn sustain(rng: &mut SmallRng, voice: &[Vec4]) -> Vec<Vec4> {
    let loudest = (0..voice.len()).max_by(|&a, &b| voice[a].w.abs().total_cmp(&voice[b].w.abs())).unwrap_or(0);

    let length = (rng.between(1.0, 5.0) * RATE_HZ as f32) as usize;
    if rng.chance(0.5) {
        let turn = f64::from(rng.log_between(70.0, 11_000.0)) * TAU / RATE_HZ as f64;
        return (0..length).map(|n| Vec4::splat((turn * n as f64).sin() as f32)).collect();
    }
    let period = (RATE_HZ as f32 / rng.log_between(70.0, 1_000.0)) as usize;
    let cycle = voice.iter().cycle().skip(loudest).take(period);
    cycle.cycle().take(length).copied().collect()
}

/// A stretch of a talker's speech, a little faster or slower.
pub fn phrase(rng: &mut SmallRng, talker: &[f32]) -> Vec<f32> {
    let (speed, count) = (rng.log_between(0.88, 1.13), (rng.between(0.2, 0.85) * talker.len() as f32) as usize);
    let start = f64::from(rng.between(0.0, talker.len() as f32 - count as f32 * speed));
    let fade = |n: usize| (n.min(count - n) as f32 / 300.0).min(1.0);
    (0..count).map(|n| fade(n) * sample_at(talker, start + n as f64 * f64::from(speed))).collect()
}

/// Phrases of one talker, or any sounds, each at unit power and after a pause.
pub fn performance(rng: &mut SmallRng, sounds: &Sounds, length: usize, is_talk: bool) -> Vec<f32> {
    let talker = sounds.talker(rng).filter(|_| is_talk || rng.chance(0.3));
    let (mut dry, longest_pause_s) = (Vec::new(), rng.log_between(0.3, 4.0));
    while dry.len() < length {
        dry.resize(dry.len() + (rng.between(0.1, longest_pause_s) * RATE_HZ as f32) as usize, 0.0);
        let sound = match talker {
            Some(talker) => phrase(rng, talker),
            None => draw(rng, sounds, false, 0.05),
        };
        let gain = (sound.len() as f32 / sound.iter().fold(1e-12, |sum, sample| sum + sample * sample)).sqrt();
        dry.extend(sound.iter().map(|sample| sample * gain));
    }
    dry.truncate(length);
    dry
}
