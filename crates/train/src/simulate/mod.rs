//! Composes labelled scenes: real sounds in simulated rooms, heard through an imperfect microphone.

mod microphone;
pub mod mixtures;
mod noise;
pub mod random;
mod room;
mod signal;
mod stage;
mod voice;
pub mod voices;
mod walk;

use anyhow::Result;
use glam::{Vec3, Vec4};
use rand::rngs::SmallRng;

use self::{
    random::Draw,
    signal::{add_scaled, power},
    stage::{Motion, Stage},
};
use crate::{
    scene::{Event, Label, Presence, STEPS_PER_SECOND, Scene, Scenes, TAIL_STEPS},
    sounds::Sounds,
};

/// High enough for every band that the models hear.
pub const RATE_HZ: usize = 24_000;
/// Samples in a label's step.
const STEP: usize = RATE_HZ / STEPS_PER_SECOND;
const SCENE_STEPS: usize = 10 * STEPS_PER_SECOND;
const LEAVING_SCENE_STEPS: usize = 15 * STEPS_PER_SECOND;
const LONG_SCENE_STEPS: usize = 25 * STEPS_PER_SECOND;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Style {
    /// Every kind of room, noise, microphone and motion, with up to six sources at once.
    Varied,
    /// Like TAU 2019: small rooms, one still source at a time on a 10° grid within ±40° of elevation, noise 30 dB down.
    Mild,
    /// One talker at a time, walking through a room.
    Walking,
    /// Two talkers who walk through a room, and often meet.
    Passing,
    /// As `walking`, under wind from 6 dB weaker to 12 dB louder.
    Windy,
    /// One or two talkers who stay for some seconds and then set off, in any noise.
    Leaving,
}

pub struct Simulator<'a> {
    pub sounds: &'a Sounds,
    pub style: Style,
}

/// A scene as it is put together, relative to sources at unit power.
struct Composition {
    mix: Vec<Vec4>,
    noise_power: Vec<f32>,
    scene: Scene,
}

impl Composition {
    fn add(
        &mut self,
        rng: &mut SmallRng,
        stage: &Stage,
        (dry, motion): (&[f32], Motion),
        (first_step, level): (usize, f32),
    ) {
        // A walker may meet anybody later on.
        let steps = (dry.len() / STEP).min(if motion == Motion::Still { usize::MAX } else { 300 });
        let present = (first_step..first_step + steps).flat_map(|step| self.scene.present(step));
        let (wet, path) = stage.perform(rng, (dry, motion), &Vec::from_iter(present.map(|(_, label)| label.direction)));
        let (labels, gain) = label(dry, &wet, &path, level, &self.noise_power[first_step..]);
        add_scaled(&mut self.mix[first_step * STEP..], &wet, gain);
        self.scene.events.push(Event { first_step, labels });
    }
}

impl Scenes for Simulator<'_> {
    fn draw(&self, rng: &mut SmallRng) -> Result<Scene> {
        let (stage, is_varied) = (Stage::draw(rng, self.style), self.style == Style::Varied);
        let steps = if is_varied && rng.chance(0.12) { LONG_SCENE_STEPS } else { SCENE_STEPS };
        let steps = if self.style == Style::Leaving { LEAVING_SCENE_STEPS } else { steps };
        let mut mix = self.background(rng, &stage, steps * STEP);
        if is_varied && rng.chance(if stage.room.is_some() { 0.05 } else { 0.3 }) {
            // Narration and music are often laid into W alone.
            let (is_talk, gain) = (rng.chance(0.7), rng.gain_db(-10.0, 6.0));
            let narration = voice::performance(rng, self.sounds, mix.len(), is_talk);
            mix.iter_mut().zip(narration).for_each(|(mix, sample)| mix.w += gain * sample);
        }
        let noise_power = mix.chunks(STEP).map(power).collect();
        if is_varied && rng.chance(0.16) {
            add_scaled(&mut mix, &noise::rumble(rng, steps * STEP), rng.gain_db(-15.0, 12.0));
        }
        if self.style == Style::Windy {
            add_scaled(&mut mix, &noise::rumble(rng, steps * STEP), rng.gain_db(-6.0, 12.0));
        }
        let scene = Scene { sample_rate_hz: RATE_HZ as u32, audio: Vec::new(), events: Vec::new() };
        let mut composition = Composition { mix, noise_power, scene };
        let has_fans = is_varied && rng.chance(if stage.room.is_some() { 0.03 } else { 0.25 });
        let voices = self.add_voices(rng, &stage, &mut composition, has_fans);
        for _ in 0..if has_fans { 1 + usize::from(rng.chance(if voices == 0 { 0.8 } else { 0.2 })) } else { 0 } {
            let (bed, level) =
                (self.sounds.bed(rng), if voices == 0 { rng.gain_db(-2.0, 2.0) } else { rng.gain_db(-12.0, -2.0) });
            let fan = noise::steady(rng, bed, steps * STEP);
            composition.add(rng, &stage, (&fan, Motion::Still), (0, level));
        }
        let Composition { mut mix, mut scene, .. } = composition;
        if self.style == Style::Varied && !stage.tumbled && stage.room.is_some() && rng.chance(0.25) {
            // Some recorders have no height channel.
            mix.iter_mut().for_each(|sample| sample.z = 0.0);
            for label in scene.events.iter_mut().flat_map(|event| &mut event.labels) {
                label.direction = label.direction.with_z(0.0).normalize_or(Vec3::X);
            }
        }
        let peak = mix.iter().fold(1e-9f32, |peak, sample| peak.max(sample.abs().max_element()));
        let gain = rng.gain_db(if stage.room.is_some() { -45.0 } else { -62.0 }, 0.0) / peak;
        // The analyser takes the faintest values as zero too.
        let flush = |sample: f32| if sample.abs() > 1e-9 { sample } else { 0.0 };
        scene.audio =
            mix.iter().map(|&sample| [sample.w, sample.y, sample.z, sample.x].map(|s| flush(s * gain))).collect();
        Ok(scene)
    }
}

impl Simulator<'_> {
    /// Gives their number.
    fn add_voices(&self, rng: &mut SmallRng, stage: &Stage, composition: &mut Composition, has_fans: bool) -> usize {
        let (is_varied, steps) = (self.style == Style::Varied, composition.noise_power.len());
        // A panned mix is more often crowded than a room is.
        let voices = match rng.between(0.0, 1.0).powf(if stage.room.is_some() { 1.0 } else { 0.6 }) {
            _ if self.style == Style::Passing => 2,
            0.75.. if self.style == Style::Leaving => 2,
            _ if !is_varied => 1,
            _ if has_fans => usize::from(rng.chance(0.5)),
            0.0..0.03 => 0,
            0.03..0.38 => 1,
            0.38..0.75 => 2,
            0.75..0.92 => 3,
            0.92..0.985 => 4,
            _ => 6,
        };
        let (is_talk, spread_db) = (!is_varied || rng.chance(0.4), rng.between(1.5, 7.0));
        // People stay in a scene through their pauses. Otherwise each sound comes from a new place.
        let are_lasting =
            stage.motion == Motion::Walking || self.style == Style::Leaving || (is_varied && rng.chance(0.3));
        for _ in 0..voices {
            if are_lasting {
                let is_talk = is_talk || (stage.motion == Motion::Walking && rng.chance(0.6));
                let (dry, motion) =
                    (voice::performance(rng, self.sounds, steps * STEP, is_talk), stage.draw_motion(rng));
                let level = rng.gain_db(-spread_db, spread_db);
                composition.add(rng, stage, (&dry, motion), (0, level));
                continue;
            }
            let mut first_step = rng.between(-30.0, 150.0).max(0.0) as usize;
            while first_step < steps - 50 {
                let mut dry = vec![0.0; rng.between(0.0, STEP as f32) as usize];
                // Test tones are mostly panned dry.
                let steady = if stage.room.is_some() { 0.04 } else { 0.3 };
                match self.sounds.talker(rng).filter(|_| is_varied && is_talk) {
                    Some(talker) => dry.extend(voice::phrase(rng, talker)),
                    None => dry.extend(voice::draw(rng, self.sounds, !is_varied, steady)),
                }
                dry.truncate((steps - first_step) * STEP);
                // A bang must not deafen the models to what follows it.
                let bang = if is_varied && voices == 1 && rng.chance(0.1) { rng.gain_db(10.0, 40.0) } else { 1.0 };
                let (motion, level) = (stage.draw_motion(rng), bang * rng.gain_db(-spread_db, spread_db));
                composition.add(rng, stage, (&dry, motion), (first_step, level));
                first_step +=
                    dry.len() / STEP + rng.between(-10.0, if voices == 1 { 250.0 } else { 150.0 }).max(1.0) as usize;
            }
        }
        voices
    }

    /// Noise, relative to sources at unit power.
    fn background(&self, rng: &mut SmallRng, stage: &Stage, length: usize) -> Vec<Vec4> {
        let mut mix = vec![Vec4::ZERO; length];
        if self.style == Style::Varied && rng.chance(if stage.room.is_some() { 0.04 } else { 0.5 }) {
            return mix;
        }
        let bed = self.sounds.bed(rng);
        let gain = match self.style {
            Style::Varied if rng.chance(0.32) => rng.gain_db(-15.0, 2.0),
            Style::Varied => rng.gain_db(-45.0, -12.0),
            Style::Leaving => rng.gain_db(-30.0, 0.0),
            _ => rng.gain_db(-30.0, -30.0),
        };
        add_scaled(&mut mix, &noise::diffuse(rng, bed, length), gain);
        if rng.chance(0.5) {
            stage.microphone.record(rng, &mut mix);
        }
        if rng.chance(0.4) {
            add_scaled(&mut mix, &noise::hiss(rng, length), gain.min(0.05) * rng.gain_db(-40.0, -5.0));
        }
        if let Some(filter) = stage.low_pass.filter(|_| rng.chance(0.5)) {
            filter.apply::<6>(&mut mix);
        }
        mix
    }
}

/// Says when a source must be located, and gives the gain that brings it to `level` while it sounds.
fn label(dry: &[f32], wet: &[Vec4], path: &[Vec3], level: f32, noise_power: &[f32]) -> (Vec<Label>, f32) {
    let over_100_ms = |powers: &[f32]| -> Vec<f32> {
        (0..path.len())
            .map(|step| powers.iter().take(step + 1).skip(step.saturating_sub(9)).sum::<f32>() / 10.0)
            .collect()
    };
    let dry_steps: Vec<f32> = dry.chunks(STEP).map(|block| block.iter().map(|s| s * s).sum()).collect();
    let (dry_power, noise_power) = (over_100_ms(&dry_steps), over_100_ms(noise_power));
    let wet_power = over_100_ms(&wet.chunks(STEP).map(power).collect::<Vec<_>>());
    let loudest = dry_power.iter().fold(1e-20, |peak, &power| power.max(peak));
    let is_loud = |step: usize| dry_power[step] > 0.01 * loudest;
    let (count, sum) = (0..path.len())
        .filter(|&step| is_loud(step))
        .fold((0.0, 1e-20), |(n, sum), step| (n + 1.0, sum + wet_power[step]));
    let gain = level * (count / sum).sqrt();

    let mut since_audible = TAIL_STEPS;
    let label = |(step, &direction): (usize, &Vec3)| {
        since_audible =
            if dry_steps.get(step).is_some_and(|&power| power > 1e-4 * loudest) { 0 } else { since_audible + 1 };
        let presence = if is_loud(step) && wet_power[step] * gain * gain > 0.3 * noise_power[step] {
            Presence::Sounding
        } else if since_audible < TAIL_STEPS {
            Presence::Pausing
        } else {
            Presence::Absent
        };
        Label { direction, presence }
    };
    (path.iter().enumerate().map(label).collect(), gain)
}
