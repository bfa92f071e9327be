//! The middle of the editor: the scene, its views, the list of sources, and what can be done with one.

use std::sync::atomic::Ordering::Relaxed;

use egui::{Align, Align2, Button, Layout, Pos2, Rect, RichText, Role, Sense, Ui, UiBuilder, WidgetInfo, vec2};
use ormia_core::{Direction, Placement, SAMPLE_RATES_HZ, control::SLOTS, take::Identity};

use super::{
    Model,
    controls::set,
    corrections,
    history::Mark,
    panels::spots,
    projection::{Camera, Projection},
    scene::{self, MARKER_RADIUS},
    theme::{self, DIM, TEXT},
    turning::follow_orientation,
};
use crate::params::{FollowChoice, SpotModeChoice};

const VIEWS: [(&str, Option<Camera>, &str); 5] = [
    ("3D", Some(Camera::SHOULDER), "Over the listener's shoulder. Drag the sphere to turn it."),
    ("Top", Some(Camera::TOP), "From above, with the front at the top"),
    ("Front", Some(Camera::FRONT), "Facing the front, as the listener does"),
    ("Side", Some(Camera::SIDE), "From the listener's right"),
    ("Map", None, "Equirectangular, to match 360° video"),
];
/// The other slots are in a menu.
const SHOWN_SLOTS: usize = 4;
const CARD: egui::Vec2 = vec2(124.0, 38.0);
/// −100 dBFS, where the analyser stops listening.
const SILENCE: f32 = 1e-5;

#[derive(Default)]
pub struct Stage {
    /// A live source. It stays selected, at its last place, when it pauses.
    selected: Option<Mark>,
    /// What is being dragged, and whether that is on the far side of the sphere.
    held: Option<(Identity, bool)>,
}

impl Stage {
    pub fn show(&mut self, ui: &mut Ui, model: Model, shown: &mut Option<Camera>) {
        let marks = model.take.marks(model.shared, model.history);
        self.selected = self
            .selected
            .filter(|_| !model.take.is_shown)
            .map(|selected| marks.iter().copied().find(|mark| mark.identity == selected.identity).unwrap_or(selected));
        ui.horizontal(|ui| {
            for (name, camera, hint) in VIEWS {
                if ui.selectable_label(*shown == camera, name).on_hover_text(hint).clicked() {
                    *shown = camera;
                }
            }
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| self.solo_button(ui, model));
        });
        let (room, footer) = ui.available_rect_before_wrap().split_top_bottom_at_y(ui.max_rect().bottom() - 24.0);
        // The list takes the side that the view leaves free.
        let (list, view) = match shown {
            // Beside a take's lanes the list would say little, and the picture needs the room.
            None if model.take.playback.is_some() => (Rect::NOTHING, room),
            Some(_) => {
                let most = if model.take.playback.is_some() { 1.0 } else { f32::MAX };
                room.split_left_right_at_x(
                    room.left()
                        + CARD.x * (marks.len() as f32 / (room.height() / CARD.y).floor()).ceil().clamp(1.0, most),
                )
            }
            None => room.split_top_bottom_at_y(
                room.top() + CARD.y * (marks.len() as f32 / (room.width() / CARD.x).floor()).ceil().max(1.0),
            ),
        };
        self.view(ui, view, &marks, model, shown);
        let per_row = (list.width() / CARD.x + 0.01).max(1.0) as usize;
        for (index, mark) in marks.iter().enumerate() {
            let corner = list.min + vec2((index % per_row) as f32, (index / per_row) as f32) * CARD;
            if list.expand(1.0).contains_rect(Rect::from_min_size(corner, CARD)) {
                self.card(ui, Rect::from_min_size(corner, CARD), mark, model);
            }
        }
        let layout = Layout::left_to_right(Align::Center);
        ui.scope_builder(UiBuilder::new().max_rect(footer).layout(layout), |ui| {
            self.footer(ui, model, marks.iter().any(|mark| mark.confidence > 0.0))
        });
    }

    fn view(&mut self, ui: &mut Ui, rect: Rect, marks: &[Mark], model: Model, shown: &mut Option<Camera>) {
        let response = ui.allocate_rect(rect, Sense::click_and_drag());
        response.widget_info(|| WidgetInfo::labeled(Role::Canvas, true, "Scene"));
        let projection = Projection::fit(*shown, rect);
        let mark_at = |pointer: Pos2| {
            let distance = |mark: &Mark| projection.place(mark.direction.vector()).0.distance(pointer);
            let near = marks.iter().copied().filter(|mark| distance(mark) < 2.0 * MARKER_RADIUS);
            // Of two that lie on each other, the selected one can still be had.
            let cost =
                |mark: &Mark| distance(mark) - MARKER_RADIUS * f32::from(self.selection(model) == Some(mark.identity));
            near.min_by(|a, b| cost(a).total_cmp(&cost(b)))
        };
        let (pointer, origin) = (response.interact_pointer_pos(), ui.input(|input| input.pointer.press_origin()));
        let is_movable = |mark: &Mark| model.take.is_shown || matches!(mark.identity, Identity::Spot(_));
        if let Some(mark) = origin.filter(|_| response.drag_started()).and_then(mark_at).filter(is_movable) {
            self.held = Some((mark.identity, projection.place(mark.direction.vector()).1 < 0.0));
            self.select(model, Some(mark));
        } else if let Some(pointer) = pointer.filter(|_| response.clicked()) {
            self.select(model, mark_at(pointer));
        }
        if let Some((identity, is_far)) = self.held {
            pointer
                .inspect(|&pointer| model.take.dragged.set(Some((identity, projection.direction_at(pointer, is_far)))));
            if !response.dragged() {
                model.take.dragged.take().inspect(|&(identity, direction)| drop_at(model, identity, direction));
                self.held = None;
            }
        } else if let Some(camera) = shown {
            camera.drag(response.drag_delta());
            if response.double_clicked() {
                *camera = Camera::SHOULDER;
            }
        }
        scene::paint(ui.painter(), projection, model, marks, self.selection(model));
    }

    fn solo_button(&self, ui: &mut Ui, model: Model) {
        let solo = &model.shared.solo;
        let hint = "While this is on, click a source or its lane to hear it alone. It adds up to 64 ms of latency.";
        if ui.add(Button::new("Solo").selected(solo.is_on())).on_hover_text(hint).clicked() != solo.is_on() {
            solo.start(self.selection(model));
        } else {
            solo.end();
        }
    }

    fn selection(&self, model: Model) -> Option<Identity> {
        if model.take.is_shown { model.take.selected.get() } else { self.selected.map(|mark| mark.identity) }
    }

    fn select(&mut self, model: Model, mark: Option<Mark>) {
        if model.take.is_shown { model.take.selected.set(mark.map(|mark| mark.identity)) } else { self.selected = mark }
    }

    fn card(&mut self, ui: &mut Ui, rect: Rect, mark: &Mark, model: Model) {
        let response = ui.interact(rect, ui.scope_id().with(mark.identity.name()), Sense::click());
        let angles = theme::angles(mark.direction);
        let detail = if mark.confidence > 0.0 {
            format!("{:.0}%   {:.0} dB", 100.0 * mark.confidence, mark.level_db)
        } else {
            if model.take.is_shown { "silent" } else { "holding" }.into()
        };
        response.widget_info(|| {
            WidgetInfo::labeled(Role::Button, true, format!("{}: {angles}", model.take.name(mark.identity)))
        });
        if response.hovered() || self.selection(model) == Some(mark.identity) {
            ui.painter().rect_filled(rect.shrink(1.0), 4.0, theme::CONTROL);
        }
        scene::badge(ui.painter(), rect.left_center() + vec2(17.0, 0.0), 10.0, mark.identity, mark.confidence > 0.0);
        ui.painter().text(rect.left_center() + vec2(36.0, 1.0), Align2::LEFT_BOTTOM, angles, theme::font(14.0), TEXT);
        ui.painter().text(rect.left_center() + vec2(36.0, 2.0), Align2::LEFT_TOP, detail, theme::font(11.0), DIM);
        if response.on_hover_text("Azimuth and elevation, confidence and level. Click to select.").clicked() {
            self.select(model, Some(*mark));
        }
    }

    fn footer(&mut self, ui: &mut Ui, model: Model, has_sources: bool) {
        if model.take.is_shown {
            let Some((identity, source)) = model.take.selected_source() else {
                ui.weak("Click a source to name or correct it. Drag one to add a key point.");
                return;
            };
            corrections::show(ui, model, identity, source);
            return self.front_button(ui, model, "To front", model.take.direction(source, model.take.step()));
        }
        let Some(Mark { identity, direction, .. }) = self.selected else {
            match (!has_sources).then(|| why_nothing_shows(model)) {
                Some((reason, is_fault)) => {
                    ui.label(RichText::new(reason).color(if is_fault { theme::WARNING } else { TEXT }))
                }
                None => ui.weak("Click a source to bind a slot to it."),
            };
            return;
        };
        ui.label(RichText::new(identity.name()).color(theme::colour(identity)));
        if matches!(identity, Identity::Source(_)) {
            (0..SHOWN_SLOTS).for_each(|slot| self.slot_button(ui, model, slot, direction));
            ui.menu_button("More", |ui| {
                (SHOWN_SLOTS..SLOTS).for_each(|slot| self.slot_button(ui, model, slot, direction));
                ui.separator();
                self.exclude_button(ui, model, direction);
            });
        }
        self.front_button(ui, model, "Make it the front", direction);
    }

    fn front_button(&mut self, ui: &mut Ui, model: Model, text: &str, direction: Direction) {
        let params = &model.shared.params;
        if ui
            .button(text)
            .on_hover_text("Set the yaw so that this source is straight ahead, as for a camera.")
            .clicked()
        {
            let before = params.settings().orientation;
            set(model.setter, &params.microphone.yaw_deg, before.yaw_to_face(direction));
            follow_orientation(model.shared, model.setter, before);
            self.selected = None;
        }
    }

    fn slot_button(
        &mut self,
        ui: &mut Ui,
        Model { shared, history, setter, .. }: Model,
        index: usize,
        direction: Direction,
    ) {
        let (slot, is_free) = (&shared.params.slots[index], history.latest.estimate.owner_of(index).is_none());
        let response = ui.add_enabled(is_free, Button::new(format!("Slot {}", index + 1)));
        let hint = "Bind this slot to whatever sounds here. The region is saved with the project.";
        if response.on_disabled_hover_text("A spot owns this slot.").on_hover_text(hint).clicked() {
            set(setter, &slot.region_azimuth_deg, direction.azimuth_deg());
            set(setter, &slot.region_elevation_deg, direction.elevation_deg());
            set(setter, &slot.follow, FollowChoice::Region);
            self.selected = None;
        }
    }

    fn exclude_button(&mut self, ui: &mut Ui, Model { shared, setter, .. }: Model, direction: Direction) {
        let unused = shared.params.excluded.iter().find(|region| !region.is_on.value());
        let response = ui.add_enabled(unused.is_some(), Button::new("Exclude it"));
        let response = response.on_disabled_hover_text("Every region is in use. Turn one off under Input.");
        let hint = "Report nothing from here, as for a fan or a loudspeaker. Undo it under Input.";
        if let Some(region) = unused.filter(|_| response.on_hover_text(hint).clicked()) {
            set(setter, &region.azimuth_deg, direction.azimuth_deg());
            set(setter, &region.elevation_deg, direction.elevation_deg());
            set(setter, &region.is_on, true);
            self.selected = None;
        }
    }
}

/// A spot that does not follow the take becomes Manual there.
fn drop_at(model: Model, identity: Identity, direction: Direction) {
    let Model { shared, setter, take: view, .. } = model;
    match identity {
        Identity::Spot(spot) if !view.is_shown || shared.params.spots[spot].mode.value() != SpotModeChoice::Follow => {
            spots::set_manual(
                model,
                spot,
                Placement { direction, ..spots::placement_of(model, spot).unwrap_or_default() },
            );
            set(setter, &shared.params.spots[spot].mode, SpotModeChoice::Manual);
        }
        _ => view.place(shared, identity, direction, false),
    }
}

/// The reason, and whether the user has to act on it.
fn why_nothing_shows(Model { shared, history, .. }: Model) -> (String, bool) {
    let (channels, rate_hz) = (shared.channels.load(Relaxed), shared.sample_rate_hz.load(Relaxed));
    let heard = history.latest.peaks.map(|peak| peak > SILENCE);
    match channels {
        1..4 => (
            format!(
                "This track has {channels} channel{}. Ormia needs 4 or more.",
                if channels == 1 { "" } else { "s" }
            ),
            true,
        ),
        4.. if !SAMPLE_RATES_HZ.contains(&rate_hz) => {
            (format!("The sample rate is {rate_hz} Hz. Ormia needs 16 to 192 kHz."), true)
        }
        _ if !history.is_live => ("No audio is arriving. Start playback, or monitor the track.".into(), false),
        _ if !heard.contains(&true) => ("The input is silent.".into(), false),
        _ if heard[2..] == [false; 2] => {
            ("Channels 3 and 4 are silent. Ormia needs all 4 channels of ambisonics.".into(), true)
        }
        _ => ("No directional sound. Raise Sensitivity to find fainter sources.".into(), false),
    }
}
