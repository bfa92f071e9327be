//! Rows that edit a parameter. Each has a tooltip, and a double click on it restores the default.

use std::sync::Mutex;

use egui::{
    Align, Button, ComboBox, DragValue, Id, Label, Layout, Rect, Response, RichText, Role, Sense, TextEdit, Ui,
    WidgetInfo, pos2, vec2,
};
use nice_plug::prelude::*;

use super::theme::{ACCENT, CONTROL, DIM, LINE, TEXT, WARNING};
use crate::shared::lock;

const LABEL_WIDTH: f32 = 100.0;
const VALUE_WIDTH: f32 = 74.0;
const ROW_HEIGHT: f32 = 21.0;

/// One whole gesture.
pub fn set<P: Param>(setter: &ParamSetter, param: &P, value: P::Plain) {
    setter.begin_set_parameter(param);
    setter.set_parameter(param, value);
    setter.end_set_parameter(param);
}

/// A column of rows.
pub struct Form<'a> {
    pub ui: &'a mut Ui,
    pub setter: &'a ParamSetter<'a>,
    /// Counts the rows that have changed their value.
    pub edits: usize,
}

impl Form<'_> {
    pub fn heading(&mut self, title: &str) {
        self.ui.add_space(8.0);
        self.ui.label(RichText::new(title.to_uppercase()).small().extra_letter_spacing(1.2).color(ACCENT));
    }

    pub fn note(&mut self, text: impl Into<String>) {
        self.ui.label(RichText::new(text).small().color(DIM));
    }

    pub fn warning(&mut self, text: impl Into<String>) {
        self.ui.label(RichText::new(text).small().color(WARNING));
    }

    /// Tabs numbered from 1, in rows of eight.
    pub fn picker(&mut self, noun: &str, count: usize, chosen: &mut usize) {
        const ROW: usize = 8;
        let width = (self.ui.available_width() + self.ui.spacing().item_spacing.x) / ROW as f32;
        for first in (0..count).step_by(ROW) {
            self.ui.horizontal(|ui| {
                ui.spacing_mut().button_padding.x = 0.0;
                for index in first..count.min(first + ROW) {
                    let (name, is_chosen) = (format!("{noun} {}", index + 1), *chosen == index);
                    let size = vec2(width - ui.spacing().item_spacing.x - 0.1, ROW_HEIGHT);
                    let response = ui.add_sized(size, Button::selectable(is_chosen, (index + 1).to_string()));
                    response.widget_info(|| WidgetInfo::selected(Role::Button, true, is_chosen, &name));
                    if response.on_hover_text(name).clicked() {
                        *chosen = index;
                    }
                }
            });
        }
    }

    /// Returns the label's response.
    fn row(&mut self, label: &str, hint: &str, control: impl FnOnce(&mut Ui) -> Response) -> Response {
        let content = |ui: &mut Ui| {
            let name =
                ui.allocate_ui_with_layout(vec2(LABEL_WIDTH, ROW_HEIGHT), Layout::left_to_right(Align::Center), |ui| {
                    ui.set_min_size(vec2(LABEL_WIDTH, ROW_HEIGHT));
                    ui.add(Label::new(label).sense(Sense::CLICK))
                });
            control(ui).on_hover_text(hint);
            name.inner.on_hover_text(hint)
        };
        self.ui.horizontal(content).inner
    }

    fn param_row<P: Param>(&mut self, label: &str, param: &P, hint: &str, control: impl FnOnce(&mut Ui) -> Response) {
        let before = param.unmodulated_normalized_value();
        if self.row(label, hint, |ui| ui.push_id(param.name(), control).inner).double_clicked() {
            set(self.setter, param, param.default_plain_value());
        }
        // Automation may have changed the value meanwhile, too.
        let is_handled = self.ui.input(|input| input.pointer.any_down() || !input.events.is_empty());
        self.edits += usize::from(is_handled && param.unmodulated_normalized_value() != before);
    }

    /// A bar to drag, and a value to drag or type.
    pub fn slider<P: Param>(&mut self, label: &str, param: &P, hint: &str) {
        let setter = self.setter;
        self.param_row(label, param, hint, |ui| {
            let width = ui.available_width() - VALUE_WIDTH - ui.spacing().item_spacing.x;
            let (rect, response) = ui.allocate_exact_size(vec2(width, ROW_HEIGHT), Sense::click_and_drag());
            let (track, value) =
                (Rect::from_center_size(rect.center(), vec2(width - 12.0, 4.0)), param.unmodulated_normalized_value());
            response.widget_info(|| WidgetInfo::slider(true, value.into(), param.name()));
            let dragged_to = response
                .interact_pointer_pos()
                .filter(|_| response.dragged())
                .map(|pointer| (pointer.x - track.left()) / track.width());
            drag(setter, param, &response, dragged_to);
            if response.double_clicked() {
                set(setter, param, param.default_plain_value());
            }
            // The fill starts from zero where the range has one inside it.
            let origin = param.string_to_normalized_value("0").unwrap_or(0.0);
            let [origin, knob] =
                [origin, value].map(|share| pos2(track.left() + share * track.width(), track.center().y));
            ui.painter().rect_filled(track, 2.0, CONTROL);
            ui.painter().rect_filled(Rect::from_two_pos(origin, knob).expand2(vec2(0.0, 2.0)), 2.0, ACCENT);
            ui.painter().circle_filled(knob, if response.hovered() || response.dragged() { 6.5 } else { 5.5 }, TEXT);
            response | value_box(ui, setter, param)
        });
    }

    /// For numbers that name something, where a bar would mean nothing.
    pub fn number(&mut self, label: &str, param: &IntParam, hint: &str) {
        let setter = self.setter;
        self.param_row(label, param, hint, |ui| value_box(ui, setter, param));
    }

    pub fn menu<T: Enum + PartialEq + 'static>(&mut self, label: &str, param: &EnumParam<T>, hint: &str) -> Option<T> {
        let (setter, mut chosen) = (self.setter, None);
        self.param_row(label, param, hint, |ui| {
            let menu = ComboBox::from_id_salt("menu")
                .width(ui.available_width())
                .selected_text(param.to_string())
                .show_ui(ui, |ui| {
                    for (index, name) in T::variants().iter().enumerate() {
                        if ui.selectable_label(param.value().to_index() == index, *name).clicked() {
                            set(setter, param, T::from_index(index));
                            chosen = Some(T::from_index(index));
                        }
                    }
                });
            menu.response.widget_info(|| WidgetInfo::labeled(Role::ComboBox, true, param.name()));
            menu.response
        });
        chosen
    }

    pub fn switch(&mut self, label: &str, param: &BoolParam, hint: &str) {
        let setter = self.setter;
        self.param_row(label, param, hint, |ui| {
            let (rect, response) = ui.allocate_exact_size(vec2(34.0, 18.0), Sense::click());
            response.widget_info(|| WidgetInfo::selected(Role::CheckBox, true, param.value(), param.name()));
            if response.clicked() {
                set(setter, param, !param.value());
            }
            ui.painter().rect_filled(rect, 9.0, if param.value() { ACCENT } else { LINE });
            ui.painter().circle_filled(rect.center() + vec2(if param.value() { 8.0 } else { -8.0 }, 0.0), 7.0, TEXT);
            ui.weak(if param.value() { "On" } else { "Off" });
            response
        });
    }

    /// The button stays down while `param` is on.
    pub fn title_with_button(&mut self, title: &str, text: &str, param: &BoolParam, hint: &str) {
        self.ui.add_space(6.0);
        let row = vec2(self.ui.available_width(), ROW_HEIGHT);
        let content = |ui: &mut Ui| {
            let response = ui.add_sized([VALUE_WIDTH, ROW_HEIGHT], Button::new(text).selected(param.value()));
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                ui.add(Label::new(RichText::new(title).color(ACCENT)).truncate())
            });
            response
        };
        let response = self.ui.allocate_ui_with_layout(row, Layout::right_to_left(Align::Center), content).inner;
        response.widget_info(|| WidgetInfo::selected(Role::CheckBox, true, param.value(), param.name()));
        if response.on_hover_text(hint).clicked() {
            set(self.setter, param, !param.value());
            self.edits += 1;
        }
    }

    /// The text takes effect when the field is left, so that nothing is sent to a half-typed address.
    pub fn text(&mut self, label: &str, stored: &Mutex<String>, hint: &str) {
        let (before, mut entered) = (lock(stored).clone(), None);
        self.row(label, hint, |ui| {
            let (id, width) = (ui.make_persistent_id(label), ui.available_width());
            let response;
            (response, entered) = drafted(ui, id, &before, |field| field.char_limit(500).desired_width(width));
            response.widget_info(|| WidgetInfo::labeled(Role::TextInput, true, label));
            response
        });
        if let Some(text) = entered {
            (*lock(stored), self.edits) = (text, self.edits + 1);
        }
    }

    /// For a number that is no parameter. Gives it while it is dragged or once it is typed, with whether it is final.
    pub fn value(
        &mut self,
        label: &str,
        hint: &str,
        mut value: f64,
        shape: impl FnOnce(DragValue) -> DragValue,
    ) -> Option<(f64, bool)> {
        let mut outcome = None;
        self.row(label, hint, |ui| {
            let field = shape(DragValue::new(&mut value).update_while_editing(false));
            let response = ui.add_sized([VALUE_WIDTH + 20.0, ROW_HEIGHT], field);
            response.widget_info(|| WidgetInfo::labeled(Role::SpinButton, true, label));
            outcome = (response.changed() || response.drag_stopped()).then_some(!response.dragged());
            response
        });
        outcome.filter(|_| value.is_finite()).map(|is_final| (value, is_final))
    }
}

/// A text field that gives its text when it is left, if that is not `stored`.
pub fn drafted(
    ui: &mut Ui,
    id: Id,
    stored: &str,
    shape: impl FnOnce(TextEdit) -> TextEdit,
) -> (Response, Option<String>) {
    let draft = ui.data(|data| data.get_temp::<String>(id));
    let draft = draft.filter(|_| ui.memory(|memory| memory.has_focus(id) || memory.had_focus_last_frame(id)));
    let mut text = draft.unwrap_or_else(|| stored.into());
    let response = ui.add(shape(TextEdit::singleline(&mut text).id(id)));
    let entered = (response.lost_focus() && text.trim() != stored).then(|| text.trim().into());
    ui.data_mut(|data| data.insert_temp(id, text));
    (response, entered)
}

fn value_box<P: Param>(ui: &mut Ui, setter: &ParamSetter, param: &P) -> Response {
    let before = f64::from(param.unmodulated_normalized_value());
    let mut value = before;
    let field = DragValue::new(&mut value)
        .speed(param.step_count().map_or(0.002, |steps| 0.1 / steps as f64))
        .min_decimals(7)
        .update_while_editing(false)
        .custom_formatter(|value, _| param.normalized_value_to_string(value as f32, true))
        .custom_parser(|text| param.string_to_normalized_value(text).map(f64::from));
    let response = ui.add_sized([VALUE_WIDTH, ROW_HEIGHT], field);
    response.widget_info(|| WidgetInfo::labeled(Role::SpinButton, true, param.name()));
    drag(setter, param, &response, (value != before).then_some(value as f32));
    response
}

/// A drag is one gesture from press to release, and any other change is a gesture of its own.
fn drag<P: Param>(setter: &ParamSetter, param: &P, response: &Response, normalized: Option<f32>) {
    if response.drag_started() {
        setter.begin_set_parameter(param);
    }
    match normalized
        .map(|normalized| param.preview_plain(normalized))
        .filter(|value| *value != param.unmodulated_plain_value())
    {
        Some(value) if response.dragged() || response.drag_stopped() => setter.set_parameter(param, value),
        Some(value) => set(setter, param, value),
        None => {}
    }
    if response.drag_stopped() {
        setter.end_set_parameter(param);
    }
}
