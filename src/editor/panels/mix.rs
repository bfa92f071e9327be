use std::sync::atomic::Ordering::Relaxed;

use ormia_core::control::SLOTS;

use crate::{
    editor::{
        Model,
        controls::{Form, set},
    },
    params::{FollowChoice, IsolationChoice},
};

pub fn show(form: &mut Form, Model { shared, take, setter, .. }: Model) {
    let (params, channels) = (&shared.params, shared.channels.load(Relaxed));
    form.heading("Isolation");
    form.menu(
        "Output",
        &params.isolation,
        "Scene applies the gains below within the scene. Separate Channels puts each slot's source on the channel with its number. Both add up to 64 ms of latency.",
    );
    let is_used =
        |&slot: &usize| params.slots[slot].follow.value() != FollowChoice::Off || take.followed[slot].is_some();
    let (used, edits) = (Vec::from_iter((0..SLOTS).filter(is_used)), form.edits);
    for &slot in &used {
        let source = take.followed[slot].map(|source| format!(": {}", take.name(source))).unwrap_or_default();
        let title = format!("Slot {}{source}", slot + 1);
        form.title_with_button(&title, "Mute", &params.faders[slot].mute, "Takes this slot's source out");
        form.slider(
            "Gain",
            &params.faders[slot].gain_db,
            "Raises or lowers this slot's source, with its reverberation",
        );
        if params.isolation.value() == IsolationChoice::Channels && (1..=slot).contains(&channels) {
            form.warning(format!("The track has {channels} channels, so there is none for this slot."));
        }
    }
    if params.isolation.value() == IsolationChoice::Off {
        if form.edits != edits {
            set(setter, &params.isolation, IsolationChoice::Scene);
        } else if used
            .iter()
            .any(|&slot| params.faders[slot].mute.value() || params.faders[slot].gain_db.value().abs() > 0.05)
        {
            form.warning("Gains and mutes do nothing while Output is Off.");
        }
    }
    form.note("To give another source a gain, click it and choose a slot.");
}
