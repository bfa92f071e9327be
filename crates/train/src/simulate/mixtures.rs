//! Scenes with each source's own sound, for the post-filter.

use glam::{Mat3A, Quat, Vec3, Vec3A, Vec4};
use rand::rngs::SmallRng;

use super::{
    RATE_HZ, STEP, Simulator, Stage, Style, label,
    random::Draw,
    signal::{add_scaled, convolve, power},
    stage::Motion,
    voice,
};
use crate::{scene::Label, sounds::Sounds};

/// A still source's own sound has the reflections of this long.
const EARLY: usize = 26 * RATE_HZ / 1000;

pub struct Mixture {
    pub mix: Vec<Vec4>,
    pub parts: Vec<Part>,
}

pub struct Part {
    /// All that the microphone hears of it.
    pub wet: Vec<Vec4>,
    /// What is to be isolated. A walker's reflections change all the time, so it has none.
    pub early: Vec<Vec4>,
    pub labels: Vec<Label>,
}

pub fn draw(rng: &mut SmallRng, sounds: &Sounds) -> Mixture {
    let steps = rng.between(600.0, 1_500.0) as usize;
    let (length, stage) = (steps * STEP, Stage { low_pass: None, ..Stage::draw(rng, Style::Varied) });
    // Scenes that would turn are taken as still ones or as walks.
    let walks = stage.motion == Motion::Walking || (stage.motion == Motion::Turning && rng.chance(0.5));
    let (mut mix, gain) = (
        Simulator { sounds, style: Style::Varied }.background(rng, &stage, length),
        if rng.chance(0.5) { 0.3 } else { 1.0 },
    );
    mix.iter_mut().for_each(|sample| *sample *= gain);
    let noise_power = Vec::from_iter(mix.chunks(STEP).map(power));
    let (is_talk, spread_db) = (rng.chance(0.65), rng.between(1.0, 7.0));
    let part = |_| {
        let dry = voice::performance(rng, sounds, length, is_talk);
        let walks = walks && rng.chance(0.9);
        let (mut wet, mut early, path) = perform(rng, &stage, &dry, walks);
        let (labels, gain) = label(&dry, &wet, &path, rng.gain_db(-spread_db, spread_db), &noise_power);
        for signal in [&mut wet, &mut early] {
            signal.resize(length, Vec4::ZERO);
            signal.iter_mut().for_each(|sample| *sample *= gain);
        }
        add_scaled(&mut mix, &wet, 1.0);
        Part { wet, early, labels }
    };
    let mut parts = Vec::from_iter((0..[1, 1, 2, 2, 2, 2, 3, 3, 4, 5][steps % 10]).map(part));
    if rng.chance(0.07) {
        let signals = parts.iter_mut().flat_map(|part| [&mut part.wet, &mut part.early]).chain([&mut mix]);
        signals.flatten().for_each(|sample| sample.z = 0.0);
        for label in parts.iter_mut().flat_map(|part| &mut part.labels) {
            label.direction = label.direction.with_z(0.0).normalize_or(Vec3::X);
        }
    }
    Mixture { mix, parts }
}

/// All that is heard of `dry`, its early part, and its direction in each step.
fn perform(rng: &mut SmallRng, stage: &Stage, dry: &[f32], walks: bool) -> (Vec<Vec4>, Vec<Vec4>, Vec<Vec3>) {
    let steps = dry.len() / STEP;
    let (mut wet, mut early, path) = match stage.room.as_ref().map(|room| (room, room.draw_emitter(rng, false))) {
        Some((room, emitter)) if walks => {
            let walk = room.walk(rng, &emitter, dry, 0..steps);
            (walk.wet, walk.direct, walk.directions)
        }
        placed => {
            let (response, direction) =
                placed.map_or((vec![Vec3::X.extend(1.0)], Vec3::X), |(room, emitter)| room.play(rng, &emitter, &[1.0]));
            let fade = |(n, tap): (usize, &Vec4)| *tap * (4.0 - 3.5 * n as f32 / EARLY as f32).clamp(0.0, 1.0);
            let first = Vec::from_iter(response.iter().take(2 * EARLY).enumerate().map(fade));
            (convolve(dry, &response), convolve(dry, &first), vec![direction; steps])
        }
    };
    let pose = if walks && stage.room.is_some() { Quat::IDENTITY } else { stage.pose(rng, path[0], stage.tumbled) };
    let (matrix, faults) = (Mat3A::from_quat(pose), rng.clone());
    for signal in [&mut wet, &mut early] {
        signal.iter_mut().for_each(|sample| *sample = (matrix * Vec3A::from_vec4(*sample)).extend(sample.w));
        *rng = faults.clone();
        stage.microphone.record(rng, signal);
    }
    (wet, early, path.into_iter().map(|direction| pose * direction).collect())
}
