//! The settings, in tabs.

mod mix;
mod picture;
mod send;
pub mod spots;
pub mod take;

use egui::{ScrollArea, Ui};
use ormia_core::{control::SLOTS, take::Identity};
use serde::{Deserialize, Serialize};

use self::{picture::PicturePanel, take::TakePanel};
use super::{Model, View, controls::Form, turning::follow_orientation};
use crate::{
    params::{FollowChoice, FormatChoice, ModelChoice},
    shared::Shared,
};

#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
pub enum Tab {
    #[default]
    Input,
    Slots,
    Send,
    #[serde(rename = "Record")]
    Take,
    Mix,
    Spots,
    Picture,
}

#[derive(Default)]
pub struct Panels {
    take: TakePanel,
    picture: PicturePanel,
}

impl Panels {
    pub fn show(&mut self, ui: &mut Ui, model: Model, view: &mut View) {
        ui.horizontal(|ui| {
            ui.spacing_mut().item_spacing.x = 1.0;
            ui.spacing_mut().button_padding.x = 5.0;
            for tab in [Tab::Input, Tab::Slots, Tab::Send, Tab::Take, Tab::Mix, Tab::Spots, Tab::Picture] {
                ui.selectable_value(&mut view.tab, tab, format!("{tab:?}"));
            }
        });
        ui.separator();
        ScrollArea::vertical().id_salt(view.tab as u8).auto_shrink(false).show(ui, |ui| {
            let form = &mut Form { ui, setter: model.setter, edits: 0 };
            match view.tab {
                Tab::Input => input(form, model.shared, &mut view.region),
                Tab::Slots => slots(form, model, &mut view.slot),
                Tab::Send => send::show(form, model),
                Tab::Take => self.take.show(form, model),
                Tab::Mix => mix::show(form, model),
                Tab::Spots => spots::show(form, model, &mut view.spot),
                Tab::Picture => self.picture.show(form, model, view),
            }
        });
    }
}

fn input(form: &mut Form, shared: &Shared, chosen: &mut usize) {
    let (params, microphone) = (&shared.params, &shared.params.microphone);
    form.heading("Microphone");
    form.menu(
        "Format",
        &params.format,
        "The channel order and scaling of the track. A wrong one gives confident, wrong angles.",
    );
    if params.format.value() == FormatChoice::AFormat {
        form.slider(
            "Capsule radius",
            &microphone.capsule_radius_mm,
            "Each capsule's distance from the centre. Set 0 if the spacing is already corrected.",
        );
        form.note("Channels: front-left-up, front-right-down, back-left-down, back-right-up.");
    }
    let (before, edits) = (params.settings().orientation, form.edits);
    form.menu(
        "Mounting",
        &microphone.mounting,
        "Upside down: hanging, and facing forwards. End-fire: its top points forwards, and its front down. Leave it Upright if the recorder has already corrected its B-format for that.",
    );
    form.slider("Yaw", &microphone.yaw_deg, "How far the microphone was turned to the left");
    form.slider("Pitch", &microphone.pitch_deg, "How far its front was tilted up");
    form.slider("Roll", &microphone.roll_deg, "How far its left side was raised");
    if form.edits != edits {
        follow_orientation(shared, form.setter, before);
    }
    form.heading("Analysis");
    form.menu("Model", &params.model, "Full tracks several sources. Phase is the published reference method.");
    if params.model.value() == ModelChoice::Phase {
        form.warning("Phase finds little more than the octant of one source. Use it only to compare.");
    }
    form.slider("Response", &params.response, "From fast, which follows movement soonest, to steady");
    form.slider("Sensitivity", &params.sensitivity, "Higher finds fainter sources, and more false ones");
    form.slider("Sources", &params.sources, "The most sources to show at once");
    form.slider("Low limit", &params.low_hz, "Sound below this frequency is ignored");
    form.slider("High limit", &params.high_hz, "Sound above this frequency is ignored");
    form.switch(
        "Trust input",
        &params.trusts_input,
        "Go on sending where the input looks faulty, or in another format",
    );
    form.heading("Excluded regions");
    form.picker("Region", params.excluded.len(), chosen);
    let region = &params.excluded[*chosen];
    form.switch("Exclude", &region.is_on, "No source is reported in this circle. Spots are not affected.");
    if region.is_on.value() {
        form.slider("Azimuth", &region.azimuth_deg, "The middle of the region");
        form.slider("Elevation", &region.elevation_deg, "The middle of the region");
        form.slider("Radius", &region.radius_deg, "How far from its middle a source is still left out");
    }
    form.heading("Plugin");
    form.switch("Bypass", &params.bypass, "Pass the audio untouched, and send nothing");
}

fn slots(form: &mut Form, Model { shared, history, take, .. }: Model, chosen: &mut usize) {
    form.heading("What each slot follows");
    form.picker("Slot", SLOTS, chosen);
    let (slot, mapping) = (&shared.params.slots[*chosen], &shared.params.mapping);
    if history.latest.estimate.owner_of(*chosen).is_some() {
        form.note(format!("Spot {} owns this slot.", *chosen + 1));
    } else {
        if let Some((given, take)) = take.playback.as_ref().and_then(|take| Some((take.slots[*chosen]?, take))) {
            form.note(format!("In the take it follows {}.", take.name(Identity::Source(given))));
        }
        form.menu("Follows", &slot.follow, "Dominant: the source that stands out. Next free: one of those that matter most, for good. Region: whatever sounds there.");
        if slot.follow.value() == FollowChoice::Region {
            form.slider("Azimuth", &slot.region_azimuth_deg, "The middle of the region");
            form.slider("Elevation", &slot.region_elevation_deg, "The middle of the region");
            form.slider("Radius", &slot.region_radius_deg, "How far from its middle a source may be");
        }
    }
    form.number("MIDI channel", &slot.midi_channel, "The channel of this slot's control changes");
    form.number("OSC index", &slot.osc_index, "The object, encoder input or REAPER track that this slot moves, from 1");
    form.number(
        "OSC port",
        &shared.params.slot_ports[*chosen].port,
        "A port for this slot alone. With 0 it shares the one under Send.",
    );
    form.note(take.controls[*chosen].map_or("It has no direction to send yet.".into(), |control| {
        let (azimuth, elevation) = (control.direction.azimuth_deg(), control.direction.elevation_deg());
        format!(
            "{} azimuth {azimuth:.1}°, elevation {elevation:.1}°.",
            if control.track.is_some() { "Following at" } else { "Holding" }
        )
    }));
    form.heading("Mapping, for all slots");
    form.slider("Smoothing", &mapping.smoothing_ms, "The time constant of a glide along the sphere");
    form.slider("Offset", &mapping.offset_deg, "Added to every azimuth that is sent");
    form.switch("Mirror", &mapping.mirror, "Swap left and right in what is sent");
    form.menu(
        "Scaling",
        &mapping.scaling,
        "How angles map to a panner's parameters, in MIDI, automation, files and REAPER's OSC",
    );
    form.slider(
        "Look-ahead",
        &mapping.lookahead_ms,
        "Delays the audio, so that a panner is in place when a sound starts. The host is told of the latency.",
    );
}
