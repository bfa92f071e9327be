//! A source that walks through a still room.

use std::{
    f32::consts::{PI, TAU},
    ops::Range,
};

use glam::{IVec3, Vec3, Vec4};
use rand::rngs::SmallRng;

use super::{
    RATE_HZ, STEP,
    random::Draw,
    room::{Emitter, Room, images, sample_at},
    signal::{add_scaled, convolve},
};

/// The least distance from the microphone.
const CLEARANCE_M: f32 = 0.7;
/// The later sound is made anew for the places that a walker has reached this many steps apart.
const RENEWAL_STEPS: usize = 120;

pub struct Walk {
    pub wet: Vec<Vec4>,
    pub direct: Vec<Vec4>,
    /// At the end of each step.
    pub directions: Vec<Vec3>,
}

impl Room {
    /// The direct sound and the first reflections move, each with its own Doppler shift. It sets off at the first of `steps`.
    pub fn walk(&self, rng: &mut SmallRng, emitter: &Emitter, dry: &[f32], steps: Range<usize>) -> Walk {
        let (route, moving_order) = (self.route(rng, emitter, steps), if rng.chance(0.3) { 3 } else { 2 });
        let mut wet = self.later_sound(rng, emitter, (dry, &route), moving_order + 1);
        let mut direct = vec![Vec4::ZERO; wet.len()];
        for image in images().filter(|image| image.abs().element_sum() <= moving_order) {
            let tap = |position: &Vec3| {
                let (delay, direction, gain) = self.arrival(emitter, *position, image);
                (delay, direction.extend(1.0) * gain.y)
            };
            let (taps, sum) =
                (Vec::from_iter(route.iter().map(tap)), if image == IVec3::ZERO { &mut direct } else { &mut wet });
            for (step, (block, ends)) in sum.chunks_mut(STEP).zip(taps.windows(2)).enumerate() {
                let (from, to) = (ends[0], ends[1]);
                for (offset, sample) in block.iter_mut().enumerate() {
                    let part = offset as f32 / STEP as f32;
                    let place = f64::from(-from.0 - (to.0 - from.0) * part) + (step * STEP + offset) as f64;
                    *sample += from.1.lerp(to.1, part) * sample_at(dry, place);
                }
            }
        }
        add_scaled(&mut wet, &direct, 1.0);
        let directions = route[1..].iter().map(|&position| (position - self.microphone).normalize()).collect();
        Walk { wet, direct, directions }
    }

    /// The place at the start of each step: straight legs around the microphone, with stops between them.
    fn route(&self, rng: &mut SmallRng, emitter: &Emitter, steps: Range<usize>) -> Vec<Vec3> {
        let reach_m = (emitter.position.distance(self.microphone) * 1.5).clamp(2.0, 8.0);
        let (mut lead, mut leads) = (emitter.position, vec![emitter.position; steps.start]);
        while leads.len() <= steps.end {
            let offset = Vec3::X.rotate_z(rng.between(0.0, TAU)) * reach_m * rng.between(0.1, 1.0).sqrt();
            let (from, goal) = (lead, self.inside(self.microphone + offset).with_z(lead.z));
            let leg = (from.distance(goal) / rng.between(0.3, 1.5) * (RATE_HZ / STEP) as f32) as usize + 1;
            leads.extend(
                (0..leg + rng.between(0.0, 250.0) as usize)
                    .map(|step| from.lerp(goal, (step as f32 / leg as f32).min(1.0))),
            );
            lead = goal;
        }
        let mut eased = Vec3::ZERO;
        let ease = |(step, &lead): (usize, &Vec3)| {
            let clear = (lead - self.microphone).clamp_length_min(CLEARANCE_M);
            eased = eased.lerp(clear, if step == 0 { 1.0 } else { 0.05 });
            self.microphone + eased.clamp_length_min(CLEARANCE_M / 2.0)
        };
        leads[..=steps.end].iter().enumerate().map(ease).collect()
    }

    /// The tail, and the images from `lowest_order` on.
    fn later_sound(
        &self,
        rng: &mut SmallRng,
        emitter: &Emitter,
        (dry, route): (&[f32], &[Vec3]),
        lowest_order: i32,
    ) -> Vec<Vec4> {
        if rng.chance(0.4) {
            return convolve(dry, &self.reflections(rng, emitter, lowest_order));
        }
        let (span, mut sum) = (RENEWAL_STEPS * STEP, Vec::new());
        for middle in (0..dry.len() + span).step_by(span) {
            let first = middle.saturating_sub(span);
            let fade = |n: usize| dry[n] * (0.5 * PI * (n as f32 - middle as f32) / span as f32).cos();
            let piece = Vec::from_iter((first..dry.len().min(middle + span)).map(fade));
            let moved = Emitter { position: route[(middle / STEP).min(route.len() - 1)], ..*emitter };
            let wet = convolve(&piece, &self.reflections(rng, &moved, lowest_order));
            sum.resize(sum.len().max(first + wet.len()), Vec4::ZERO);
            // Responses are relative to their own direct sound.
            add_scaled(&mut sum[first..], &wet, self.arrival(emitter, moved.position, IVec3::ZERO).2.y);
        }
        sum
    }
}
