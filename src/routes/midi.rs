use nice_plug::prelude::*;
use ormia_core::control::{Controls, MidiEncoder, MidiLayout, Scaling};

use crate::{Ormia, params::OrmiaParams};

/// Control changes, on the audio thread.
#[derive(Default)]
pub struct MidiRoute {
    /// `None` while nothing is to be sent.
    layout: Option<MidiLayout>,
    encoder: MidiEncoder,
}

impl MidiRoute {
    pub fn begin_block(&mut self, params: &OrmiaParams, restarts: bool) {
        let layout = (params.midi.send.value() && !params.bypass.value()).then(|| params.midi_layout());
        // The panner may have been moved meanwhile, so even unchanged values are sent again.
        if std::mem::replace(&mut self.layout, layout) != layout || restarts {
            self.encoder = MidiEncoder::default();
        }
    }

    pub fn send(
        &mut self,
        controls: &Controls,
        scaling: Scaling,
        offset: usize,
        context: &mut impl ProcessContext<Ormia>,
    ) {
        let Some(layout) = &self.layout else { return };
        for (slot, control) in controls.iter().enumerate() {
            for (quantity, value) in control.iter().flat_map(|control| scaling.normalize(control)).enumerate() {
                for change in self.encoder.encode(layout, slot, quantity, value) {
                    let (channel, cc, value) = (change.channel, change.controller, f32::from(change.value) / 127.0);
                    if context.try_send_event(NoteEvent::MidiCC { timing: offset as u32, channel, cc, value }).is_err()
                    {
                        // The host's queue is full or absent, so everything is sent again with the next estimate.
                        self.encoder = MidiEncoder::default();
                        return;
                    }
                }
            }
        }
    }
}
