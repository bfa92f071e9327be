//! What all the sources of one scene share: a room, a microphone and a way of moving.

use glam::{Mat3A, Quat, Vec3, Vec3A, Vec4};
use ormia_core::Direction;
use rand::rngs::SmallRng;

use super::{
    STEP, Style,
    microphone::Microphone,
    random::Draw,
    room::Room,
    signal::{BUTTERWORTH_Q, Filter, FilterKind},
};
use crate::scene::{STEPS_PER_SECOND, TAIL_STEPS};

/// Sources start at least this far from those already sounding: the cosine of 25°.
const SEPARATION: f32 = 0.906;

#[derive(Clone, Copy, PartialEq)]
pub enum Motion {
    Still,
    /// Each source's room turns with it, as when it is panned or the microphone turns.
    Turning,
    Walking,
}

pub struct Stage {
    pub style: Style,
    /// `None` is anechoic.
    pub room: Option<Room>,
    pub microphone: Microphone,
    pub motion: Motion,
    /// Whether each source's room is turned at random, or all stand upright in the same one.
    pub tumbled: bool,
    /// A steep limit on the sources' bandwidth.
    pub low_pass: Option<Filter>,
}

impl Stage {
    pub fn draw(rng: &mut SmallRng, style: Style) -> Self {
        let is_varied = style == Style::Varied;
        let motion = match (style, rng.between(0.0, 1.0)) {
            (Style::Mild, _) | (Style::Varied, 0.0..0.36) => Motion::Still,
            (Style::Varied, 0.36..0.79) | (Style::Leaving, 0.0..0.5) => Motion::Turning,
            _ => Motion::Walking,
        };
        let room = match motion {
            _ if style == Style::Mild => Some(Room::draw(rng, true)),
            Motion::Walking if rng.chance(0.7) => Some(Room::draw_small(rng)),
            Motion::Still if rng.chance(0.15) => Some(Room::draw_small(rng)),
            _ => (motion == Motion::Walking || rng.chance(0.85)).then(|| Room::draw(rng, false)),
        };
        let severity = if rng.chance(if room.is_some() { 0.1 } else { 0.8 }) { 0.0 } else { rng.between(0.3, 1.4) };
        let low_pass = Filter::new(FilterKind::Low, rng.log_between(2_000.0, 9_000.0), BUTTERWORTH_Q);
        Self {
            style,
            room,
            microphone: Microphone::draw(rng, severity),
            motion,
            tumbled: is_varied && motion != Motion::Walking && rng.chance(0.65),
            low_pass: (is_varied && rng.chance(0.15)).then_some(low_pass),
        }
    }

    /// Most sources move as the scene does.
    pub fn draw_motion(&self, rng: &mut SmallRng) -> Motion {
        if self.style == Style::Varied && rng.chance(0.12) { Motion::Still } else { self.motion }
    }

    /// What is heard of `dry`, and its direction at the end of each step. It starts away from `taken` if it can.
    pub fn perform(
        &self,
        rng: &mut SmallRng,
        (dry, motion): (&[f32], Motion),
        taken: &[Vec3],
    ) -> (Vec<Vec4>, Vec<Vec3>) {
        let (steps, mut direct) = (dry.len().div_ceil(STEP) + TAIL_STEPS, dry.to_vec());
        let stay = if self.style == Style::Leaving { (rng.between(0.2, 0.85) * steps as f32) as usize } else { 0 };
        let (mut wet, mut path) =
            match self.room.as_ref().map(|room| (room, room.draw_emitter(rng, self.style == Style::Mild))) {
                None => (dry.iter().map(|&sample| Vec3::X.extend(1.0) * sample).collect(), vec![Vec3::X; steps]),
                Some((room, emitter)) if motion == Motion::Walking => {
                    let walk = room.walk(rng, &emitter, dry, stay..steps);
                    direct = walk.direct.iter().map(|sample| sample.w).collect();
                    (walk.wet, walk.directions)
                }
                Some((room, emitter)) => {
                    let (wet, direction) = room.play(rng, &emitter, dry);
                    (wet, vec![direction; steps])
                }
            };
        let is_free = |pose: &Quat| taken.iter().all(|other| other.dot(*pose * path[0]) < SEPARATION);
        let mut pose = || self.pose(rng, path[0], self.tumbled);
        let pose = (0..30).map(|_| pose()).find(is_free).unwrap_or_else(pose);
        let turns = if motion == Motion::Turning {
            let turns = turning(rng, steps - stay, if self.room.is_some() { 0.7 } else { 0.3 });
            [vec![Quat::IDENTITY; stay], turns].concat()
        } else {
            vec![Quat::IDENTITY; steps + 1]
        };
        for (step, block) in wet.chunks_mut(STEP).enumerate() {
            let [from, to] = [step, step + 1].map(|step| Mat3A::from_quat(turns[step.min(steps)] * pose));
            for (n, sample) in block.iter_mut().enumerate() {
                let velocity = Vec3A::from_vec4(*sample);
                *sample = (from * velocity).lerp(to * velocity, n as f32 / STEP as f32).extend(sample.w);
            }
        }
        path.iter_mut().zip(&turns[1..]).for_each(|(direction, turn)| *direction = *turn * pose * *direction);
        self.microphone.add_aliasing(&direct, &path, &mut wet);
        self.microphone.record(rng, &mut wet);
        if let Some(filter) = self.low_pass {
            filter.apply::<6>(&mut wet);
        }
        (wet, path)
    }

    /// How to turn a room whose source lies towards `direction`.
    pub fn pose(&self, rng: &mut SmallRng, direction: Vec3, tumbled: bool) -> Quat {
        if self.style == Style::Mild {
            let on_grid =
                Direction::from_degrees(10.0 * rng.between(0.0, 36.0).floor(), 10.0 * rng.between(-4.0, 5.0).floor());
            let azimuth = |vector: Vec3| vector.y.atan2(vector.x);
            let yaw = Quat::from_rotation_z(azimuth(on_grid.vector()) - azimuth(direction));
            Quat::from_rotation_arc(yaw * direction, on_grid.vector()) * yaw
        } else if tumbled || self.room.is_none() {
            rng.rotation()
        } else {
            Quat::from_rotation_z(rng.between(0.0, std::f32::consts::TAU))
        }
    }
}

/// A pan or a turn of the microphone, at a wandering speed: the rotation at the start of each step.
fn turning(rng: &mut SmallRng, steps: usize, level_chance: f32) -> Vec<Quat> {
    // Real sources mostly move around the listener, and panned ones go anywhere.
    let tilt = if rng.chance(level_chance) { rng.between(0.0, 0.3) } else { rng.log_between(0.3, 8.0) };
    let axis = (Vec3::Z * rng.normal().signum() + rng.direction() * tilt).normalize();
    let speed = rng.between(3.5, 8.5).powi(2).to_radians() / STEPS_PER_SECOND as f32;
    let (unsteadiness, period) = (rng.between(0.3, 1.1), rng.log_between(60.0, 250.0));
    let mut angle = 0.0;
    let turn = |swing: f32| {
        angle += speed * (1.0 + unsteadiness * swing);
        Quat::from_axis_angle(axis, angle)
    };
    rng.wander(steps + 1, period).into_iter().map(turn).collect()
}
