//! The ways that control data leaves the plugin.

mod automation;
mod clock;
mod midi;
mod osc;
mod osc_message;

pub use automation::AutomationRoute;
pub use clock::{CLOCK_STRIDE, ClockRoutes};
pub use midi::MidiRoute;
pub use osc_message::OscTarget;
