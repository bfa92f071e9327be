//! The built plugin, as hosts see it.

mod audio;
mod automation;
mod isolation;
mod midi;
mod pan;
mod scan;
mod spots;
mod state;
#[path = "../support/mod.rs"]
mod support;
mod take;
mod vst3;

use ormia_core::{Direction, Frame};
use ormia_synth::{add, diffuse, in_room, noise, panned, voice};
use support::{MIDI, RATE, SECOND, scenes::*};
