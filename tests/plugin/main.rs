//! The built plugin, as hosts see it.

mod audio;
mod automation;
mod midi;
mod osc;
mod spots;
mod state;
#[path = "../support/mod.rs"]
mod support;
mod vst3;

use ormia::demo::synth::{add, diffuse, in_room, noise, panned, voice};
use ormia_core::{Direction, Frame};
use support::{RATE, SECOND};

const MIDI: (&str, &str) = ("MIDI Send", "On");

/// Half a second of noise, then a talker who walks behind the listener.
fn walk() -> Vec<Frame> {
    let mut audio = diffuse(0, 4 * SECOND, 0.02);
    add(
        &mut audio,
        SECOND / 2,
        &in_room(1, &voice(1, RATE, 3.5), RATE, |time_s| Direction::from_degrees(130.0 + 30.0 * time_s, 15.0)),
    );
    audio
}

fn hiss_from(direction: Direction, samples: usize) -> Vec<Frame> {
    panned(&noise(0, samples), RATE, |_| direction)
}
