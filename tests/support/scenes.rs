use ormia_core::{Direction, Frame};
use ormia_synth::{add, diffuse, in_room, noise, panned, voice};

use super::{RATE, SECOND};

/// Half a second of noise, then a talker who walks behind the listener.
pub fn walk() -> Vec<Frame> {
    let mut audio = diffuse(0, 4 * SECOND, 0.02);
    add(
        &mut audio,
        SECOND / 2,
        &in_room(1, &voice(1, RATE, 3.5), RATE, |time_s| Direction::from_degrees(130.0 + 30.0 * time_s, 15.0)),
    );
    audio
}

pub fn hiss_from(direction: Direction, samples: usize) -> Vec<Frame> {
    panned(&noise(0, samples), RATE, |_| direction)
}

/// Noise that circles at 30° a second from the first sample on, so that every estimate differs from the last.
pub fn circling(samples: usize) -> Vec<Frame> {
    panned(&noise(0, samples), RATE, |time_s| Direction::from_degrees(30.0 * time_s - 90.0, 10.0))
}

pub const SEATS_DEG: [f32; 3] = [60.0, -40.0, 150.0];

/// Three seated people take two turns each, of a second and a half every two seconds.
pub fn interview() -> Vec<Frame> {
    let mut audio = diffuse(0, 12 * SECOND, 0.02);
    for turn in 0..6 {
        let (words, seat) = (voice(turn as u64 % 3, RATE, 1.5), Direction::from_degrees(SEATS_DEG[turn % 3], 10.0));
        add(&mut audio, 2 * turn * SECOND + SECOND / 5, &in_room(turn as u64, &words, RATE, |_| seat));
    }
    audio
}
