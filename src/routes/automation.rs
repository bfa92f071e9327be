//! Writes each slot's Azimuth and Elevation parameters, on the audio thread.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use nice_plug::prelude::*;
use ormia_core::control::{Controls, SLOTS, Scaling};

use crate::{
    adapter::{ECHOES, Edit, HostBlock, OUTPUTS},
    shared::Shared,
};

const SAME: f32 = 2e-5;
/// One value from the host is where its output starts. More mean that it is playing automation back.
const PLAYBACK_VALUES: u32 = 2;
/// Tracks outlive the sound for a moment. For this many estimates after a stop, they open no new gesture.
const AFTER_STOP: u32 = 30;

pub struct AutomationRoute {
    shared: Arc<Shared>,
    outputs: [OutputParam; OUTPUTS],
    is_on: bool,
    was_playing: bool,
    is_clocked: bool,
    estimates_to_skip: u32,
}

struct OutputParam {
    in_gesture: bool,
    /// The latest values sent, as a ring.
    sent: [f32; ECHOES],
    newest: usize,
    /// The parameter's value when it was last looked at or set.
    seen: f32,
    values_from_host: u32,
}

impl AutomationRoute {
    pub fn new(shared: Arc<Shared>) -> Self {
        let output = |index| OutputParam {
            in_gesture: false,
            sent: [f32::NAN; ECHOES],
            newest: 0,
            seen: param(&shared, index).unmodulated_normalized_value(),
            values_from_host: 0,
        };
        Self {
            outputs: std::array::from_fn(output),
            shared,
            is_on: false,
            was_playing: false,
            is_clocked: false,
            estimates_to_skip: 0,
        }
    }

    /// A gesture lasts through pauses, so that Touch mode records the hold too. It ends with the pass, or while
    /// the transport stands still, with the sound. While `is_clocked`, the worker passes VST3's values on.
    pub fn begin_block(&mut self, host: &HostBlock, restarts: bool, is_playing: bool, is_clocked: bool) {
        self.is_clocked = is_clocked;
        let is_on = self.shared.params.write_automation.value() && !self.shared.params.bypass.value();
        if !is_on && !self.is_on {
            return;
        }
        if self.was_playing || is_playing {
            self.estimates_to_skip = if is_playing { 0 } else { AFTER_STOP };
        }
        let is_new_pass = restarts
            | (std::mem::replace(&mut self.is_on, is_on) != is_on)
            | (std::mem::replace(&mut self.was_playing, is_playing) != is_playing);
        for (index, output) in self.outputs.iter_mut().enumerate() {
            let value = param(&self.shared, index).unmodulated_normalized_value();
            let given = self.shared.relay.iter().flat_map(|relay| relay.given_values(index));
            let is_foreign = std::mem::replace(&mut output.seen, value) != value
                && !output.sent.into_iter().chain(given).any(|sent| (sent - value).abs() < SAME);
            output.values_from_host =
                if is_new_pass { 0 } else { output.values_from_host.saturating_add(is_foreign.into()) };
        }
        let host_driven = (0..SLOTS).filter(|slot| {
            self.outputs[2 * slot..][..2].iter().any(|output| output.values_from_host >= PLAYBACK_VALUES)
        });
        let host_driven = host_driven.map(|slot| 1 << slot).sum::<u32>();
        self.shared.host_driven_slots.store(host_driven, Relaxed);
        for (index, output) in self.outputs.iter_mut().enumerate() {
            if (is_new_pass || host_driven & (1 << (index / 2)) != 0) && std::mem::take(&mut output.in_gesture) {
                end_gesture(&self.shared, host, index, 0);
            }
        }
    }

    pub fn send(&mut self, controls: &Controls, scaling: Scaling, offset: usize, host: &HostBlock) {
        if let Some(left) = self.estimates_to_skip.checked_sub(1) {
            self.estimates_to_skip = left;
            return;
        }
        let host_driven = self.shared.host_driven_slots.load(Relaxed);
        for (index, output) in
            self.outputs.iter_mut().enumerate().filter(|(index, _)| self.is_on && host_driven & (1 << (index / 2)) == 0)
        {
            let holds = output.in_gesture && self.was_playing;
            let Some(control) = controls[index / 2].filter(|control| holds || control.track.is_some()) else {
                if std::mem::take(&mut output.in_gesture) {
                    end_gesture(&self.shared, host, index, offset);
                }
                continue;
            };
            let value = scaling.normalize(&control)[index % 2];
            if !std::mem::replace(&mut output.in_gesture, true) {
                host.edit(index, Edit::Begin, offset);
                self.shared.relay.iter().for_each(|relay| relay.begin_output(index, value));
            } else if (value - output.sent[output.newest]).abs() < SAME {
                continue;
            }
            host.edit(index, Edit::Set(value), offset);
            self.shared.relay.iter().filter(|_| !self.is_clocked).for_each(|relay| relay.move_output(index, value));
            let param = param(&self.shared, index);
            // SAFETY: the parameter lives in `shared`, and its value is atomic. The host has just been told.
            unsafe { param.as_ptr()._internal_set_normalized_value(value) };
            output.newest = (output.newest + 1) % ECHOES;
            (output.sent[output.newest], output.seen) = (value, param.unmodulated_normalized_value());
        }
    }
}

impl Drop for AutomationRoute {
    fn drop(&mut self) {
        if let Some(relay) = &self.shared.relay {
            (0..OUTPUTS).for_each(|index| relay.end_output(index));
        }
    }
}

/// The index and the value of each output that has one.
pub(super) fn output_values(controls: &Controls, scaling: Scaling) -> impl Iterator<Item = (usize, f32)> {
    (0..OUTPUTS).filter_map(move |index| Some((index, scaling.normalize(controls[index / 2].as_ref()?)[index % 2])))
}

fn end_gesture(shared: &Shared, host: &HostBlock, index: usize, offset: usize) {
    host.edit(index, Edit::End, offset);
    shared.relay.iter().for_each(|relay| relay.end_output(index));
}

fn param(shared: &Shared, index: usize) -> &FloatParam {
    let slot = &shared.params.slots[index / 2];
    [&slot.azimuth, &slot.elevation][index % 2]
}
