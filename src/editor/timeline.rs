//! The whole take against the host's timeline, with a lane for each source.

use std::ops::Range;

use egui::{
    Align, Align2, Layout, Mesh, Painter, Rect, Response, Role, ScrollArea, Sense, Shape, Stroke, Ui, Vec2, WidgetInfo,
    pos2, vec2,
};
use ormia_core::take::{Identity, Take, TakeSource};

use super::{
    Model, scene,
    theme::{self, ACCENT, BACKGROUND, CONTROL, DIM, LINE, SURFACE, TEXT, WARNING},
};
use crate::shared::lock;

const HEADER_WIDTH: f32 = 128.0;
const LANE_HEIGHT: f32 = 30.0;
const RULER_HEIGHT: f32 = 18.0;
/// The azimuth is drawn through a point every this many points of the screen.
const CURVE_PITCH: f32 = 4.0;
const SHORTEST_S: f64 = 0.5;
const TICKS_S: [f64; 14] = [0.1, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 600.0, 1_800.0, 3_600.0, 14_400.0];

#[derive(Default)]
pub struct Timeline {
    /// `None` fits everything.
    window_s: Option<Range<f64>>,
    /// The selection that the lanes were last scrolled to.
    revealed: Option<Identity>,
}

/// Between the timeline and the screen.
#[derive(Clone, Copy)]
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

    pub fn show(&mut self, ui: &mut Ui, model: Model, take: &ormia_core::take::Playback) {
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
                for &(identity, source) in &lanes[shown] {
                    let response = lane(ui, model, axis, (identity, source), take);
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

fn lane(
    ui: &mut Ui,
    Model { take: view, .. }: Model,
    axis: Axis,
    (identity, source): (Identity, &TakeSource),
    take: &Take,
) -> Response {
    let (rect, _) = ui.allocate_exact_size(vec2(ui.available_width(), LANE_HEIGHT), Sense::hover());
    let response = ui.interact(rect, ui.scope_id().with(identity), Sense::click_and_drag());
    let (name, is_selected) = (take.name(identity), view.selected.get() == Some(identity));
    let slots = if view.is_shown { view.slots_of(identity) } else { String::new() };
    let detail = Vec::from_iter(
        [&*slots, if source.corrections.is_pinned { "Pinned" } else { "" }].into_iter().filter(|part| !part.is_empty()),
    )
    .join(" · ");
    response.widget_info(|| {
        WidgetInfo::selected(Role::Button, true, is_selected, format!("Lane of {name} {detail}").trim())
    });
    let (header, body) = rect.shrink2(vec2(0.0, 1.0)).split_left_right_at_x(axis.left);
    if let Some(pointer) = response.interact_pointer_pos().filter(|_| response.clicked()) {
        view.selected.set(Some(identity));
        view.cursor_s.set(if body.contains(pointer) { axis.time_s(pointer.x) } else { view.cursor_s.get() });
    }
    ui.painter().rect_filled(
        if is_selected { header.union(body) } else { body },
        2.0,
        if is_selected { CONTROL } else { SURFACE },
    );
    let (painter, colour, step) = (ui.painter_at(header.shrink2(vec2(2.0, 0.0))), theme::colour(identity), view.step());
    scene::badge(
        &painter,
        header.left_center() + vec2(15.0, 0.0),
        9.0,
        identity,
        !source.sounds_in(step..step + 1).is_empty(),
    );
    let name_top = if detail.is_empty() { 6.0 } else { 0.0 };
    painter.text(header.left_top() + vec2(31.0, name_top), Align2::LEFT_TOP, name, theme::font(13.0), TEXT);
    painter.text(header.left_bottom() + vec2(31.0, 0.0), Align2::LEFT_BOTTOM, detail, theme::font(10.5), DIM);

    let (painter, mut bars) = (ui.painter_at(body), Mesh::default());
    let mut sounds = source.sounds_in(axis.step(take, body.left())..axis.step(take, body.right()) + 1);
    while let Some(sound) = sounds.first() {
        let [left, right] = [sound.steps().start, sound.steps().end].map(|step| axis.x(take.time_s(step - 1)));
        bars.add_colored_rect(
            Rect::from_x_y_ranges(left..=right.max(left + 1.0), body.y_range()),
            colour.gamma_multiply(0.35),
        );
        // Sounds that lie within the same point are drawn once.
        let next = axis.step(take, right.max(left + 1.0));
        sounds = &sounds[sounds.partition_point(|sound| sound.steps().end <= next).max(1)..];
    }
    painter.add(bars);
    let point = |x: f32, step: u64| {
        pos2(x, body.center().y - view.direction(source, step).azimuth_deg() / 360.0 * (body.height() - 4.0))
    };
    let columns =
        (0..=(body.width() / CURVE_PITCH).ceil() as usize).map(|column| body.left() + CURVE_PITCH * column as f32);
    let mut curve = Vec::from_iter(columns.map(|x| point(x, axis.step(take, x))));
    let ends = curve.clone();
    let mut index = 0;
    // A flat stretch needs only its ends.
    curve.retain(|point| {
        index += 1;
        index == 1 || ends.get(index).is_none_or(|next| next.y != point.y || ends[index - 2].y != point.y)
    });
    for run in curve.chunk_by(|a, b| (a.y - b.y).abs() < body.height() / 2.0) {
        painter.line(run.into(), Stroke::new(1.5, colour));
    }
    for &step in &source.corrections.key_steps {
        let centre = point(axis.x(take.time_s(step)), step);
        painter.add(Shape::convex_polygon(
            [Vec2::X, Vec2::Y, -Vec2::X, -Vec2::Y].map(|to| centre + to * 4.5).into(),
            TEXT,
            Stroke::new(1.0, BACKGROUND),
        ));
    }
    response
}
