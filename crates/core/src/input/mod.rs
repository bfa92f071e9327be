//! What arrives from a microphone or a file: its format, whether that looks right, and its orientation.

mod balance;
mod capsule_levels;
mod check;
mod format;
mod narration;
mod notices;
mod orientation;
mod suspicion;

pub use check::InputCheck;
pub use format::{DEFAULT_CAPSULE_RADIUS_MM, Format, FormatConverter, Frame, keep_usable, usable};
pub use notices::{Fault, NoticeLog, Notices, Part};
pub use orientation::{Mounting, Orientation};
