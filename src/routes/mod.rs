//! The ways that control data leaves the plugin.

mod automation;
mod midi;
mod osc;
mod osc_message;
mod recorder;

pub use automation::AutomationRoute;
pub use midi::MidiRoute;
pub use osc::{OscQueue, OscSender};
pub use osc_message::OscTarget;
pub use recorder::{Recorder, RecorderState};
