//! The built plugin in hosts that keep time. These need a machine that keeps time too: `--skip paced::` leaves them out.

#[path = "../support/mod.rs"]
mod support;

#[path = "."]
mod paced {
    mod osc;
    mod timing;

    use ormia_core::Direction;

    use crate::support::{self, MIDI, SECOND, scenes::*};
}
