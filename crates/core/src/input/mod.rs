//! What arrives from a microphone or a file: its format, whether that looks right, and its orientation.

mod check;
mod format;
mod orientation;

pub use check::{FormatCheck, Notices};
pub use format::{DEFAULT_CAPSULE_RADIUS_MM, Format, FormatConverter, Frame, keep_usable};
pub use orientation::{Mounting, Orientation};
