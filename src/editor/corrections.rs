//! What can be done with one of the take's sources.

use egui::{Button, Role, ScrollArea, TextEdit, Ui, WidgetInfo};
use ormia_core::{
    control::SLOTS,
    take::{Edit, Identity, MAX_NAME_CHARS, Take, TakeSource},
};

use super::{Model, controls::drafted, take_view::edit, theme::CONTROL};

/// The menu offers the nearest this many.
const MERGE_CHOICES: usize = 40;

pub fn show(ui: &mut Ui, model: Model, identity: Identity, source: &TakeSource) {
    let (Model { shared, take: view, .. }, Some(take)) = (model, model.take.shown()) else { return };
    ui.spacing_mut().item_spacing.x = 4.0;
    ui.spacing_mut().button_padding.x = 6.0;
    let stored = source.corrections.name.as_deref().unwrap_or_default();
    let id = ui.make_persistent_id(identity);
    let (response, name) = drafted(ui, id, stored, |field: TextEdit| {
        field.hint_text(identity.name()).char_limit(MAX_NAME_CHARS).desired_width(104.0).background_color(CONTROL)
    });
    response.widget_info(|| WidgetInfo::labeled(Role::TextInput, true, "Name"));
    response.on_hover_text("Its name, here, in Ormia Pan and in exports");
    if let Some(name) = name {
        edit(shared, |_| Edit::Name { of: identity, name });
    }
    if let Identity::Source(number) = identity {
        ui.menu_button("Slot", |ui| slots(ui, model, take, number))
            .response
            .on_hover_text("Give it to a slot for the whole take");
        ui.menu_button("Merge", |ui| merge(ui, model, take, source))
            .response
            .on_hover_text("Make it part of another source");
        let step = view.step();
        let can_split = [0..step, step + 3..u64::MAX].into_iter().all(|side| !source.sounds_in(side).is_empty());
        let split = ui
            .add_enabled(can_split, Button::new("Split"))
            .on_disabled_hover_text("Put the cursor between two of its sounds.");
        if split.on_hover_text("Make a new source of what it sounds after the cursor").clicked() {
            edit(shared, |new_source| Edit::Split { source: number, step, new_source });
        }
        if ui.button("Delete").on_hover_text("Take it out of the take").clicked() {
            edit(shared, |_| Edit::Delete { source: number });
        }
    }
    let is_pinned = source.corrections.is_pinned;
    let hint = "Hold it where it is at the cursor, for the whole take. Dragging then moves the pin.";
    let pin = ui.add_enabled(!is_pinned, Button::new("Pin").selected(is_pinned)).on_hover_text(hint);
    if pin.on_disabled_hover_text("It is pinned. Reset lets it go.").clicked() {
        view.place(shared, identity, view.direction(source, view.step()), true);
    }
    let reset = ui.add_enabled(source.corrections.has_changed_path(), Button::new("Reset"));
    if reset.on_hover_text("Remove its pin and its key points").clicked() {
        edit(shared, |_| Edit::Reset { of: identity });
    }
}

fn slots(ui: &mut Ui, Model { shared, .. }: Model, take: &Take, number: u32) {
    egui::Grid::new("slots").show(ui, |ui| {
        for slot in 0..SLOTS {
            let is_own = take.slots[slot] == Some(number);
            let button =
                ui.add_enabled(slot >= take.spots.len(), Button::selectable(is_own, format!("Slot {}", slot + 1)));
            if button.on_disabled_hover_text("A spot owns this slot.").clicked() {
                edit(shared, |_| Edit::Assign { slot, source: (!is_own).then_some(number) });
            }
            if slot % 4 == 3 {
                ui.end_row();
            }
        }
    });
}

fn merge(ui: &mut Ui, Model { shared, take: view, .. }: Model, take: &Take, source: &TakeSource) {
    let (step, others) = (view.step(), take.sources.iter().filter(|other| other.number != source.number));
    let mut others = Vec::from_iter(
        others.map(|other| (other.path.direction_at(step).angle_deg(source.path.direction_at(step)), other)),
    );
    others
        .sort_by(|a, b| b.1.corrections.name.is_some().cmp(&a.1.corrections.name.is_some()).then(a.0.total_cmp(&b.0)));
    if others.is_empty() {
        ui.weak("There is no other source.");
    }
    ScrollArea::vertical().max_height(240.0).show(ui, |ui| {
        for (angle_deg, other) in others.into_iter().take(MERGE_CHOICES) {
            if ui.button(format!("Into {}, {angle_deg:.0}° away", take.name(Identity::Source(other.number)))).clicked()
            {
                edit(shared, |_| Edit::Merge { source: source.number, into: other.number });
                view.selected.set(Some(Identity::Source(other.number)));
            }
        }
    });
}
