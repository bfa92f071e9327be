//! The routes that have no place in the audio stream: OSC, and VST3's edits. The worker sends them by the clock, each
//! estimate at the time that belongs to its audio.

use std::{collections::VecDeque, sync::atomic::Ordering::Relaxed};

use ormia_core::control::Controls;

use super::{automation::output_values, osc::OscSender};
use crate::shared::Shared;

/// Every second estimate is sent: 50 a second, as ADM-OSC suggests.
pub const CLOCK_STRIDE: u64 = 2;
/// Enough for the longest OSC delay behind the longest burst.
const CAPACITY: usize = 256;

#[derive(Default)]
pub struct ClockRoutes {
    edits: Schedule,
    messages: Schedule,
    osc: OscSender,
}

/// Controls by the time at which they are due.
#[derive(Default)]
struct Schedule(VecDeque<(f64, Controls)>);

impl Schedule {
    fn take_newest(&mut self, until_s: f64) -> Option<Controls> {
        let due = self.0.iter().take_while(|(due_s, _)| *due_s <= until_s).count();
        self.0.drain(..due).next_back().map(|(_, controls)| controls)
    }
}

impl ClockRoutes {
    pub fn schedule(&mut self, due_s: f64, controls: Controls) {
        for Schedule(queue) in [&mut self.edits, &mut self.messages] {
            // The clock is set anew at each seek, which overtakes what was still waiting.
            queue.truncate(queue.partition_point(|(other_s, _)| *other_s < due_s).min(CAPACITY));
            queue.push_back((due_s, controls));
        }
    }

    pub fn next_due_s(&self, shared: &Shared) -> Option<f64> {
        self.messages.0.front().map(|(due_s, _)| due_s + osc_delay_s(shared))
    }

    pub fn send_due(&mut self, shared: &Shared) {
        let (params, now_s) = (&shared.params, shared.now_s());
        if shared.is_racing.load(Relaxed) || params.bypass.value() {
            self.edits.0.clear();
            self.messages.0.clear();
        }
        if let Some((controls, relay)) = self.edits.take_newest(now_s).zip(shared.relay.as_ref()) {
            output_values(&controls, params.mapping.scaling.value().into())
                .for_each(|(output, value)| relay.move_output(output, value));
        }
        if let Some(controls) =
            self.messages.take_newest(now_s - osc_delay_s(shared)).filter(|_| params.osc.send.value())
        {
            self.osc.send(&controls, shared);
        }
    }
}

fn osc_delay_s(shared: &Shared) -> f64 {
    f64::from(shared.params.osc.delay_ms.value()) / 1e3
}
