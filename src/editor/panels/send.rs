use ormia_core::control::{Follow, SLOTS};

use crate::{
    editor::{
        Model,
        controls::{Form, set},
        route_status::osc_problem,
    },
    params::{ADM_PORT, OrmiaParams, OscPreset},
    routes::OscTarget,
};

const ICST_PORT: i32 = 50_001;
const CUSTOM_HINT: &str = "An address, then its values. Separate messages with ;\n\
    In the address, {n} is the slot's OSC index, and {n0} counts from 0.\n\
    Values: azimuth, elevation, confidence, azimuth01, elevation01, front, left, right, up, n, n0, or a number.";

pub fn show(form: &mut Form, Model { shared, history, .. }: Model) {
    let (midi, osc) = (&shared.params.midi, &shared.params.osc);
    form.heading("OSC");
    form.switch("OSC Send", &osc.send, "Works with the editor closed, and is silent in a render");
    let was_spread = osc.preset.value() == OscPreset::StereoEncoder;
    let preset = form.menu("Preset", &osc.preset, "The messages that the receiver expects");
    if preset.is_some_and(|preset| preset != OscPreset::StereoEncoder) && was_spread {
        shared.params.slot_ports.iter().skip(1).for_each(|slot| set(form.setter, &slot.port, 0));
    }
    // A port that the user has typed is left alone.
    if let Some(port) = preset.filter(|_| [ADM_PORT, ICST_PORT].contains(&osc.port.value())) {
        set(form.setter, &osc.port, if port == OscPreset::Icst { ICST_PORT } else { ADM_PORT });
    }
    if preset == Some(OscPreset::StereoEncoder) {
        spread_ports(form, &shared.params);
    }
    form.text("IP address", &osc.host, "127.0.0.1 is this computer");
    form.number("Port", &osc.port, "The UDP port that the receiver listens on");
    match osc.preset.value() {
        OscPreset::Custom => form.text("Message", &osc.custom, CUSTOM_HINT),
        OscPreset::Reaper => {
            form.number(
                "Effect",
                &osc.reaper_fx,
                "The panner's place in its track's chain, from 1. The slot's OSC index is the track.",
            );
            form.number("Azimuth param.", &osc.reaper_azimuth, "The number of the panner's azimuth parameter, from 1");
            form.number(
                "Elevation param.",
                &osc.reaper_elevation,
                "The number of the panner's elevation parameter, from 1",
            );
        }
        OscPreset::StereoEncoder => {
            let is_used = |index: usize| {
                index < 4
                    || history.latest.controls[index].is_some()
                    || shared.params.slots[index].follow() != Follow::Off
            };
            for (number, slot) in (1..).zip(&shared.params.slot_ports).skip(1).filter(|(number, _)| is_used(number - 1))
            {
                form.number(
                    &format!("Slot {number} port"),
                    &slot.port,
                    "StereoEncoder has one source, so each slot needs its own encoder and port",
                );
            }
        }
        _ => {}
    }
    if form.edits > 0 {
        shared.mark_changed();
    }
    let unserved =
        |target: OscTarget| (0..SLOTS).find(|&slot| history.latest.controls[slot].is_some() && !target.serves(slot));
    if let Some(slot) = OscTarget::read(&shared.params).ok().and_then(unserved) {
        form.warning(format!(
            "These messages have no index, so slot {} is not sent until it has a port of its own.",
            slot + 1
        ));
    }
    if let Some(problem) = osc_problem(shared) {
        form.warning(problem);
    }
    form.slider(
        "Delay",
        &osc.delay_ms,
        "For a receiver outside a host that processes ahead of playback, where OSC would be early",
    );

    form.heading("MIDI");
    form.switch(
        "MIDI Send",
        &midi.send,
        "Control changes on the plugin's MIDI output. Works with the editor closed, and in renders.",
    );
    form.switch(
        "14-bit",
        &midi.fourteen_bit,
        "Adds a fine controller, 32 above each one below 32. Seven bits step by 2.8°.",
    );
    form.number("Azimuth CC", &midi.azimuth, "The controller for azimuth");
    form.number("Elevation CC", &midi.elevation, "The controller for elevation");
    form.number("Confidence CC", &midi.confidence, "The controller for confidence, which is 0 while a slot holds");
    let layout = shared.params.midi_layout();
    if layout.fourteen_bit && layout.controllers.iter().any(|&controller| controller >= 32) {
        form.warning("Controllers above 31 have no fine partner, and send 7 bits.");
    }
    if layout.has_clash() {
        form.warning("Two values share a controller, and would overwrite each other.");
    }

    form.heading("Host automation");
    form.switch(
        "Write",
        &shared.params.write_automation,
        "Moves each slot's Azimuth and Elevation parameters, for the host to record or link",
    );
    form.note(match &shared.relay {
        None => "The host is sent every move with its gesture, also with this window closed and in renders.",
        Some(relay) if relay.works_while_closed() => "The host can record in playback, also with this window closed. Renders are not recorded.",
        Some(_) => "Keep this window open to record: with it closed, this host only displays the values. Renders are not recorded.",
    });
    form.note("Ormia stops writing a slot while the host plays its automation back.");
}

/// Gives the next ports to those slots after the first that have none of their own.
fn spread_ports(form: &Form, params: &OrmiaParams) {
    let slots = (params.osc.port.value()..=u16::MAX.into()).zip(&params.slot_ports).skip(1);
    slots.filter(|(_, slot)| slot.port.value() == 0).for_each(|(next, slot)| set(form.setter, &slot.port, next));
}
