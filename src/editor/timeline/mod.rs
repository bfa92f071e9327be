//! The whole take against the host's timeline, with a lane for each source.

mod lane;

use std::{collections::HashMap, ops::Range};

use egui::{Align, Align2, Layout, Painter, Rect, Role, ScrollArea, Sense, Stroke, Ui, WidgetInfo, pos2, vec2};
use ormia_core::take::{Identity, Playback, Take};

use self::lane::Curve;
use super::{
    Model,
    theme::{self, ACCENT, CONTROL, DIM, LINE, TEXT, WARNING},
};
use crate::shared::lock;

const HEADER_WIDTH: f32 = 128.0;
const LANE_HEIGHT: f32 = 30.0;
const RULER_HEIGHT: f32 = 18.0;
const SHORTEST_S: f64 = 0.5;
const TICKS_S: [f64; 14] = [0.1, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 600.0, 1_800.0, 3_600.0, 14_400.0];

#[derive(Default)]
pub struct Timeline {
    /// `None` fits everything.
    window_s: Option<Range<f64>>,
    /// The selection that the lanes were last scrolled to.
    revealed: Option<Identity>,
    /// Of the lanes that were last shown.
    curves: HashMap<Identity, Curve>,
}

/// Between the timeline and the screen.
#[derive(Clone, Copy, PartialEq)]
struct Axis {
    left: f32,
    start_s: f64,
    points_per_s: f64,
}

impl Axis {
    fn x(self, time_s: f64) -> f32 {
        self.left + ((time_s - self.start_s) * self.points_per_s).clamp(-1e5, 1e5) as f32
    }

    fn time_s(self, x: f32) -> f64 {
        self.start_s + f64::from(x - self.left) / self.points_per_s
    }

    fn step(self, take: &Take, x: f32) -> u64 {
        take.step_at(self.time_s(x)).max(0) as u64
    }
}

pub fn clock(seconds: f64, decimals: usize) -> String {
    let scale = 10f64.powi(decimals as i32);
    let (sign, rounded) = (if seconds * scale < -0.5 { "−" } else { "" }, (seconds.abs() * scale).round() / scale);
    let (minutes, width) = (rounded as u64 / 60, 2 + decimals + usize::from(decimals > 0));
    let front = if minutes < 60 { minutes.to_string() } else { format!("{}:{:02}", minutes / 60, minutes % 60) };
    format!("{sign}{front}:{:0width$.decimals$}", rounded % 60.0)
}

/// All of the take, and of what is being captured.
fn extent_s(Model { shared, .. }: Model, take: &Take) -> Range<f64> {
    let own = take.start_s..take.time_s(take.steps).max(take.start_s + SHORTEST_S);
    lock(&shared.builder.hearing_s)
        .as_ref()
        .map_or(own.clone(), |heard| heard.start.min(own.start)..heard.end.max(own.end))
}

impl Timeline {
    fn window_s(&self, extent_s: &Range<f64>) -> Range<f64> {
        self.window_s.clone().unwrap_or(extent_s.clone())
    }

    /// Magnifies by `factor` around `fixed_s`, and then moves on by `later_s`.
    fn adjust(&mut self, extent_s: &Range<f64>, (factor, fixed_s): (f64, f64), later_s: f64) {
        let Range { start, end } = self.window_s(extent_s);
        let length_s = ((end - start) / factor).max(SHORTEST_S);
        let start = fixed_s - (fixed_s - start) * length_s / (end - start) + later_s;
        let start = start.min(extent_s.end - length_s).max(extent_s.start);
        self.window_s = (length_s < extent_s.end - extent_s.start).then_some(start..start + length_s);
    }

    pub fn zoom_buttons(&mut self, ui: &mut Ui, model: Model, take: &Take) {
        let (extent_s, cursor_s) = (extent_s(model, take), model.take.cursor_s.get());
        let window_s = self.window_s(&extent_s);
        let fixed_s = if window_s.contains(&cursor_s) { cursor_s } else { window_s.start.midpoint(window_s.end) };
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            for (text, name, factor) in [("All", "Show all", 0.0), ("+", "Zoom in", 2.0), ("−", "Zoom out", 0.5)] {
                let response = ui.button(text);
                response.widget_info(|| WidgetInfo::labeled(Role::Button, true, name));
                if response
                    .on_hover_text(format!("{name}. The wheel over the ruler zooms too, and dragging a lane scrolls."))
                    .clicked()
                {
                    self.adjust(&extent_s, (f64::max(factor, 1e-9), fixed_s), 0.0);
                }
            }
        });
    }

    pub fn show(&mut self, ui: &mut Ui, model: Model, take: &Playback) {
        let (view, extent_s, area) = (model.take, extent_s(model, take), ui.available_rect_before_wrap());
        let window_s = self.window_s(&extent_s);
        if view.is_playing && !window_s.contains(&view.playhead_s) {
            self.adjust(&extent_s, (1.0, 0.0), view.playhead_s - window_s.start);
        }
        let (Range { start: start_s, end: end_s }, body) =
            (self.window_s(&extent_s), area.with_min_x(area.left() + HEADER_WIDTH));
        let axis = Axis { left: body.left(), start_s, points_per_s: f64::from(body.width()) / (end_s - start_s) };
        let ruler = ui.allocate_rect(body.with_max_y(body.top() + RULER_HEIGHT), Sense::click_and_drag());
        ruler.widget_info(|| {
            WidgetInfo::labeled(Role::Canvas, true, format!("Ruler from {} to {}", clock(start_s, 1), clock(end_s, 1)))
        });
        ruler.interact_pointer_pos().inspect(|pointer| view.cursor_s.set(axis.time_s(body.x_range().clamp(pointer.x))));
        paint_ruler(&ui.painter_at(ruler.rect), ruler.rect, axis, model, take);
        ui.painter().text(
            area.left_top() + vec2(2.0, 1.0),
            Align2::LEFT_TOP,
            clock(view.cursor_s.get(), 2),
            theme::font(13.0),
            TEXT,
        );
        if let Some(pointer) = ui.pointer_hover_pos().filter(|_| ui.rect_contains_pointer(body)) {
            let (zoom, wheel) = ui.input(|input| (input.zoom_delta(), input.smooth_scroll_delta));
            let factor = f64::from(zoom * if ruler.hovered() { (wheel.y / 200.0).exp() } else { 1.0 });
            self.adjust(&extent_s, (factor, axis.time_s(pointer.x)), -f64::from(wheel.x) / axis.points_per_s);
        }

        let spots = take.all().take_while(|(identity, _)| matches!(identity, Identity::Spot(_)));
        let lanes =
            Vec::from_iter(spots.chain(take.by_importance().map(|source| (Identity::Source(source.number), source))));
        ui.spacing_mut().item_spacing.y = 0.0;
        ui.spacing_mut().scroll.floating_allocated_width = 0.0;
        ScrollArea::vertical().id_salt("lanes").auto_shrink(false).show_rows(
            ui,
            LANE_HEIGHT,
            lanes.len(),
            |ui, shown| {
                if std::mem::replace(&mut self.revealed, view.selected.get()) != self.revealed
                    && let Some(index) = lanes.iter().position(|(identity, _)| Some(*identity) == self.revealed)
                {
                    let top = ui.cursor().top() + (index as f32 - shown.start as f32) * LANE_HEIGHT;
                    ui.scroll_to_rect(Rect::from_x_y_ranges(area.x_range(), top..=top + LANE_HEIGHT), None);
                }
                let mut curves = std::mem::take(&mut self.curves);
                for &(identity, source) in &lanes[shown] {
                    let curve = Curve::reusing(curves.remove(&identity), (axis, body.width()), view, take, source);
                    let response = lane::show(ui, model, &curve, (identity, source), take);
                    self.curves.insert(identity, curve);
                    self.adjust(&extent_s, (1.0, 0.0), -f64::from(response.drag_delta().x) / axis.points_per_s);
                }
                if lanes.is_empty() {
                    ui.weak("The take has no sources.");
                }
            },
        );
        for (time_s, colour) in [(view.playhead_s, ACCENT), (view.cursor_s.get(), TEXT)] {
            ui.painter_at(body).vline(axis.x(time_s), body.y_range(), Stroke::new(1.0, colour));
        }
    }
}

fn paint_ruler(painter: &Painter, rect: Rect, axis: Axis, Model { shared, .. }: Model, take: &Take) {
    let strip = |time_s: Range<f64>, colour| {
        let strip =
            Rect::from_x_y_ranges(axis.x(time_s.start)..=axis.x(time_s.end), rect.bottom() - 3.0..=rect.bottom());
        painter.rect_filled(strip, 0.0, colour);
    };
    for (spans, colour) in [(&take.covered, LINE), (&take.doubtful, WARNING)] {
        spans.iter().for_each(|span| strip(take.time_s(span.start)..take.time_s(span.end), colour));
    }
    lock(&shared.builder.hearing_s).clone().into_iter().for_each(|heard| strip(heard, ACCENT));
    let tick_s = TICKS_S.into_iter().find(|tick_s| tick_s * axis.points_per_s > 56.0).unwrap_or(86_400.0);
    let ticks = ((axis.start_s / tick_s).ceil() as i64..).map(|tick| tick as f64 * tick_s);
    for time_s in ticks.take_while(|&time_s| axis.x(time_s) < rect.right()) {
        painter.vline(axis.x(time_s), rect.y_range(), Stroke::new(1.0, CONTROL));
        painter.text(
            pos2(axis.x(time_s) + 3.0, rect.top()),
            Align2::LEFT_TOP,
            clock(time_s, usize::from(tick_s < 1.0)),
            theme::font(10.5),
            DIM,
        );
    }
}
