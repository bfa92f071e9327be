//! A shoebox room: image sources for the early reflections, furniture, and a diffuse tail, in three bands.

use std::f32::consts::PI;

use glam::{IVec3, Vec3, Vec4};
use rand::rngs::SmallRng;

use super::{
    RATE_HZ,
    random::Draw,
    signal::{BUTTERWORTH_Q, Filter, FilterKind, convolve},
};

pub(super) const SOUND_M_S: f32 = 343.0;
const CROSSOVERS_HZ: [f32; 2] = [500.0, 3_000.0];
const MAX_ORDER: i32 = 4;
const MAX_RESPONSE_S: f32 = 2.0;
/// The least distance from a wall.
const MARGIN_M: f32 = 0.4;

/// A value for the low, middle and high band.
type ByBand = Vec3;

pub struct Room {
    size: Vec3,
    pub(super) microphone: Vec3,
    decay_s: ByBand,
    /// The amplitude that each wall reflects as a mirror: the near and the far wall of each axis.
    walls: [[ByBand; 2]; 3],
    /// The share of a reflection's energy that goes to the tail.
    scattering: f32,
    /// Real tails are not quite isotropic: the velocity on each axis, and a net flow.
    tail_shape: Vec3,
    tail_flow: Vec3,
    tail_gain: f32,
    /// How far the microphone stands above one, and what that reflects.
    table: Option<(f32, ByBand)>,
}

/// A source in a room.
#[derive(Clone, Copy)]
pub struct Emitter {
    pub(super) position: Vec3,
    pub(super) facing: Vec3,
    /// From 0, omnidirectional, to 0.5, cardioid.
    pub(super) focus: ByBand,
}

impl Room {
    /// Anything from a booth to a cathedral or a yard. A `mild` room is an office or a lecture room.
    pub fn draw(rng: &mut SmallRng, mild: bool) -> Self {
        let length = if mild { rng.between(6.0, 15.0) } else { rng.log_between(3.5, 45.0) };
        Self::of_length(rng, length, mild)
    }

    /// A room in a house or an office, with hard walls.
    pub fn draw_small(rng: &mut SmallRng) -> Self {
        let length = rng.between(4.0, 12.0);
        let reflected = Vec3::new(rng.between(0.2, 0.8), rng.between(0.6, 0.95), rng.between(0.6, 0.95));
        let table = rng.chance(0.2).then(|| (rng.between(0.15, 0.5), reflected));
        Self { table, ..Self::of_length(rng, length, true) }
    }

    fn of_length(rng: &mut SmallRng, length: f32, mild: bool) -> Self {
        let height = (length * rng.between(0.2, 0.5)).clamp(2.4, 16.0);
        let size = Vec3::new(length, (length * rng.between(0.45, 1.0)).max(2.5), height);
        let volume = size.element_product();
        let middle_s = if mild {
            rng.between(0.3, 0.7)
        } else {
            (0.13 * volume.cbrt() * rng.log_between(0.35, 2.2)).clamp(0.15, 5.0)
        };
        let decay_s = Vec3::new(rng.between(0.85, 1.5), 1.0, rng.between(0.45, 0.95)) * middle_s;
        // Eyring's formula.
        let loss = 0.161 * volume / (surface(size) * decay_s);
        let scattering = rng.log_between(0.04, 0.6);
        let mut wall = || (-0.5 * loss * rng.log_between(0.3, 2.5)).exp() * (1.0 - scattering).sqrt();
        let mut walls = [(); 3].map(|()| [wall(), wall()]);
        if rng.chance(0.5) {
            // A hard floor mirrors nearly everything, however dead the rest of the room is.
            walls[2][0] = Vec3::new(1.0, 1.0, rng.between(0.8, 1.0)) * rng.between(0.8, 0.99);
        }
        let across = Vec3::new(rng.between(0.1, 0.9), rng.between(0.1, 0.9), 0.0);
        let microphone = (size * across).with_z(rng.between(0.9, 1.9));
        let tail_shape = Vec3::new(rng.gain_db(-1.5, 1.5), rng.gain_db(-1.5, 1.5), rng.gain_db(-5.0, 1.0)).normalize();
        // In a long hall the late sound can come mostly from one end.
        let most_flow = if length > 15.0 && rng.chance(0.35) { 0.75 } else { 0.5 };
        let (tail_flow, tail_gain) = (rng.direction() * rng.between(0.0, most_flow).powi(2), rng.gain_db(-3.0, 3.0));
        Self { size, microphone, decay_s, walls, scattering, tail_shape, tail_flow, tail_gain, table: None }
    }

    /// A source somewhere between close by and well past the critical distance.
    pub fn draw_emitter(&self, rng: &mut SmallRng, mild: bool) -> Emitter {
        let critical_m = 0.057 * (self.size.element_product() / self.decay_s.y).sqrt();
        let position = loop {
            let distance = if mild { rng.between(1.0, 2.0) } else { (critical_m * rng.log_between(0.6, 6.0)).max(0.6) };
            let heading = (rng.direction() * Vec3::new(1.0, 1.0, 0.25)).normalize();
            let position = self.inside(self.microphone + heading * distance);
            if position.distance(self.microphone) > 0.5 {
                break position;
            }
        };
        let facing = ((self.microphone - position).normalize() + rng.direction() * rng.between(0.0, 1.3)).normalize();
        Emitter { position, facing, focus: Vec3::new(0.12, 0.28, 0.42) * rng.between(0.0, 1.0) }
    }

    pub(super) fn inside(&self, position: Vec3) -> Vec3 {
        position.clamp(Vec3::splat(MARGIN_M), self.size - MARGIN_M)
    }

    /// What the microphone hears of a source that stands still, and its direction.
    pub fn play(&self, rng: &mut SmallRng, emitter: &Emitter, dry: &[f32]) -> (Vec<Vec4>, Vec3) {
        let direction = (emitter.position - self.microphone).normalize();
        let mut response = self.reflections(rng, emitter, 1);
        response[0] += direction.extend(1.0);
        (convolve(dry, &response), direction)
    }

    /// The delay in samples, direction and gain of one image, relative to the emitter's direct sound.
    pub(super) fn arrival(&self, emitter: &Emitter, position: Vec3, image: IVec3) -> (f32, Vec3, ByBand) {
        let direct = emitter.position - self.microphone;
        let flips = Vec3::from_array(image.to_array().map(|n| if n % 2 == 0 { 1.0 } else { -1.0 }));
        let ray = self.size * (image.as_vec3() + 0.5) + (position - self.size * 0.5) * flips - self.microphone;
        let mut gain = emitter.gain(-ray.normalize() * flips) / emitter.gain(-direct.normalize());
        for (walls, n) in self.walls.iter().zip(image.to_array()) {
            let far_hits = (n.abs() + i32::from(n > 0)) / 2;
            gain *= walls[0].powf((n.abs() - far_hits) as f32) * walls[1].powf(far_hits as f32);
        }
        let delay = (ray.length() - direct.length()) / SOUND_M_S * RATE_HZ as f32;
        (delay, ray.normalize(), gain * direct.length() / ray.length())
    }

    /// The response without its direct sound, from images of `lowest_order` on.
    pub(super) fn reflections(&self, rng: &mut SmallRng, emitter: &Emitter, lowest_order: i32) -> Vec<Vec4> {
        let mut bands = self.tail(rng, emitter);
        let mut add = |(delay, direction, gain): (f32, Vec3, ByBand)| {
            for (band, gain) in bands.iter_mut().zip(gain.to_array()) {
                if let Some(tap) = band.get_mut(delay.round() as usize) {
                    *tap += direction.extend(1.0) * gain;
                }
            }
        };
        for image in images().filter(|image| (lowest_order..=MAX_ORDER).contains(&image.abs().element_sum())) {
            add(self.arrival(emitter, emitter.position, image));
        }
        // A walker's reflections from a table would come and go.
        if let Some((height_m, reflected)) = self.table.filter(|_| lowest_order == 1) {
            let direct = emitter.position - self.microphone;
            let ray = direct.with_z(-direct.z.abs() - 2.0 * height_m);
            add((
                (ray.length() - direct.length()) / SOUND_M_S * RATE_HZ as f32,
                ray.normalize(),
                reflected * direct.length() / ray.length(),
            ));
        }
        let (furniture, loudest_db) = (rng.between(0.0, 10.0) as usize, rng.between(-22.0, -6.0));
        for _ in 0..furniture {
            let colour = Vec3::new(rng.between(0.2, 1.0), rng.between(0.6, 1.0), rng.between(0.4, 1.0));
            let gain = colour * rng.gain_db(loudest_db - 12.0, loudest_db) * rng.normal().signum();
            add((rng.log_between(0.001, 0.03) * RATE_HZ as f32, rng.direction(), gain));
        }
        // A far wall, a dome or a cliff can send back more than a box would.
        for _ in 0..rng.between(if self.size.x > 15.0 { -3.0 } else { -8.0 }, 6.0) as usize {
            let gain = Vec3::new(1.0, rng.between(0.7, 1.0), rng.between(0.3, 1.0)) * rng.gain_db(-14.0, -2.0);
            add((rng.log_between(0.008, 0.4) * RATE_HZ as f32, rng.direction(), gain));
        }
        let [mut low, mut middle, mut high] = bands;
        let filter = |pass, crossover: usize| Filter::new(pass, CROSSOVERS_HZ[crossover], BUTTERWORTH_Q);
        filter(FilterKind::Low, 0).apply::<2>(&mut low);
        filter(FilterKind::High, 0).apply::<2>(&mut middle);
        middle.iter_mut().zip(&low).for_each(|(middle, low)| *middle += *low);
        filter(FilterKind::Low, 1).apply::<2>(&mut middle);
        filter(FilterKind::High, 1).apply::<2>(&mut high);
        middle.iter().zip(&high).map(|(middle, high)| *middle + *high).collect()
    }

    /// The energy that diffuse theory predicts, less what the images already carry.
    fn tail(&self, rng: &mut SmallRng, emitter: &Emitter) -> [Vec<Vec4>; 3] {
        let (volume, direct) = (self.size.element_product(), emitter.position - self.microphone);
        let length = (self.decay_s.max_element().min(MAX_RESPONSE_S) * RATE_HZ as f32) as usize;
        let radiated = (1.0 - emitter.focus).powf(2.0) + emitter.focus.powf(2.0) / 3.0;
        let density = 4.0 * PI * SOUND_M_S * direct.length_squared() / volume / RATE_HZ as f32;
        let fall = (-6.91 / (self.decay_s * RATE_HZ as f32)).exp();
        let flight = direct.length() / SOUND_M_S * RATE_HZ as f32;
        let mut level =
            (radiated * density).sqrt() / emitter.gain(-direct.normalize()) * self.tail_gain * fall.powf(flight);
        let bounces_per_sample = SOUND_M_S * surface(self.size) / (4.0 * volume) / RATE_HZ as f32;
        // Scattered sound starts near the direct path, and spreads out.
        let early_lean = direct.normalize() * rng.between(0.0, 0.5);
        let mut bands = [(); 3].map(|()| Vec::with_capacity(length));
        let (mut scattered, mut flow) = (0.0, Vec3::ZERO);
        for n in 0..length {
            if n % 16 == 0 {
                let bounces = n as f32 * bounces_per_sample;
                let in_images = (1.0 - self.scattering).powf(bounces + bounces.min(0.2) * 3.0)
                    * (MAX_ORDER as f32 - bounces).clamp(0.0, 1.0);
                (scattered, flow) = ((1.0 - in_images).sqrt(), self.tail_flow + early_lean * (-bounces).exp());
            }
            let noise = rng.white4();
            let field = (noise.truncate() * self.tail_shape + flow * noise.w).extend(noise.w) * scattered;
            bands.iter_mut().zip(level.to_array()).for_each(|(band, level)| band.push(field * level));
            level = (level * fall).max(Vec3::splat(1e-12));
        }
        bands
    }
}

impl Emitter {
    fn gain(&self, towards: Vec3) -> ByBand {
        1.0 - self.focus + self.focus * self.facing.dot(towards).max(-0.3)
    }
}

fn surface(size: Vec3) -> f32 {
    2.0 * (size.x * size.y + size.y * size.z + size.z * size.x)
}

/// Each mirrored room, as its count of reflections along each axis.
pub(super) fn images() -> impl Iterator<Item = IVec3> {
    let range = || -MAX_ORDER..=MAX_ORDER;
    range().flat_map(move |x| range().flat_map(move |y| range().map(move |z| IVec3::new(x, y, z))))
}

/// Linear interpolation, with silence outside.
pub fn sample_at(signal: &[f32], place: f64) -> f32 {
    match signal.get(place as usize..place as usize + 2) {
        Some(&[before, after]) if place >= 0.0 => before + (after - before) * (place - place as usize as f64) as f32,
        _ => 0.0,
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;
    use crate::simulate::signal::power;

    #[test]
    fn the_direct_sound_comes_first_and_the_tail_decays_as_stated() {
        for seed in 0..10 {
            let mut rng = SmallRng::seed_from_u64(seed);
            let room = Room::draw(&mut rng, true);
            let emitter = room.draw_emitter(&mut rng, true);
            let (response, direction) = room.play(&mut rng, &emitter, &[1.0]);
            assert!(response[0].distance(direction.extend(1.0)) < 0.02);

            // Far echoes may stand anywhere in the response, so the tail is measured alone.
            let [_, response, _] = room.tail(&mut rng, &emitter);
            let at = |share: f32| (share * room.decay_s.y * RATE_HZ as f32) as usize;
            let fall_db = 10.0 * (power(&response[at(0.3)..at(0.5)]) / power(&response[at(0.6)..at(0.8)])).log10();
            assert!((fall_db - 18.0).abs() < 5.0, "seed {seed}: {fall_db} dB");
        }
    }

    #[test]
    fn the_floor_mirrors_the_source() {
        let mut rng = SmallRng::seed_from_u64(0);
        let room = Room::draw(&mut rng, false);
        let emitter = room.draw_emitter(&mut rng, false);
        let (_, direction, _) = room.arrival(&emitter, emitter.position, IVec3::NEG_Z);
        let mirrored = emitter.position * Vec3::new(1.0, 1.0, -1.0) - room.microphone;
        assert!(direction.distance(mirrored.normalize()) < 1e-5);
    }
}
