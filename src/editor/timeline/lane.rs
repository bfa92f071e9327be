//! One source's lane: its name, when it sounds, and its azimuth.

use egui::{Align2, Mesh, Rect, Response, Role, Sense, Shape, Stroke, Ui, Vec2, WidgetInfo, pos2, vec2};
use ormia_core::{
    Quat,
    take::{Identity, Path, Take, TakeSource},
};

use super::{Axis, LANE_HEIGHT};
use crate::editor::{
    Model, scene,
    take_view::TakeView,
    theme::{self, BACKGROUND, CONTROL, DIM, SURFACE, TEXT},
};

/// The azimuth is drawn through this many points.
const COLUMNS: usize = 200;
/// A shorter pause than this many points of the screen is not drawn.
const LEAST_GAP: f32 = 1.5;

/// Kept from frame to frame, since each point is a search through a long path.
pub struct Curve {
    /// The axis, its width, the take's start and its turn.
    made_for: (Axis, f32, f64, Quat),
    path: Path,
    /// Places on the screen, and azimuths.
    points: Vec<(f32, f32)>,
}

impl Curve {
    pub(super) fn reusing(
        earlier: Option<Self>,
        (axis, width): (Axis, f32),
        view: &TakeView,
        take: &Take,
        source: &TakeSource,
    ) -> Self {
        let made_for = (axis, width, take.start_s, view.turn);
        earlier.filter(|earlier| earlier.made_for == made_for && earlier.path.is_same(&source.path)).unwrap_or_else(
            || {
                let columns = (0..=COLUMNS).map(|column| axis.left + width * column as f32 / COLUMNS as f32);
                let all =
                    Vec::from_iter(columns.map(|x| (x, view.direction(source, axis.step(take, x)).azimuth_deg())));
                // A flat stretch needs only its ends.
                let points =
                    all.chunk_by(|a, b| a.1 == b.1).flat_map(|flat| flat.iter().step_by((flat.len() - 1).max(1)));
                Self { made_for, path: source.path.clone(), points: points.copied().collect() }
            },
        )
    }
}

pub fn show(
    ui: &mut Ui,
    Model { take: view, .. }: Model,
    curve: &Curve,
    (identity, source): (Identity, &TakeSource),
    take: &Take,
) -> Response {
    let axis = curve.made_for.0;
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

    let (painter, mut bars, mut spans) = (ui.painter_at(body), Mesh::default(), Vec::<[f32; 2]>::new());
    for sound in source.sounds_in(axis.step(take, body.left())..axis.step(take, body.right()) + 1) {
        let [left, right] = [sound.steps().start, sound.steps().end].map(|step| axis.x(take.time_s(step - 1)));
        match spans.last_mut().filter(|last| left - last[1] < LEAST_GAP) {
            Some(last) => last[1] = last[1].max(right),
            None => spans.push([left, right.max(left + 1.0)]),
        }
    }
    spans.into_iter().for_each(|[left, right]| {
        bars.add_colored_rect(Rect::from_x_y_ranges(left..=right, body.y_range()), colour.gamma_multiply(0.35))
    });
    painter.add(bars);
    let point = |&(x, azimuth_deg): &(f32, f32)| pos2(x, body.center().y - azimuth_deg / 360.0 * (body.height() - 4.0));
    for run in curve.points.chunk_by(|a, b| (a.1 - b.1).abs() < 180.0) {
        painter.line(run.iter().map(point).collect(), Stroke::new(1.5, colour));
    }
    for &step in &source.corrections.key_steps {
        let centre = point(&(axis.x(take.time_s(step)), view.direction(source, step).azimuth_deg()));
        painter.add(Shape::convex_polygon(
            [Vec2::X, Vec2::Y, -Vec2::X, -Vec2::Y].map(|to| centre + to * 4.5).into(),
            TEXT,
            Stroke::new(1.0, BACKGROUND),
        ));
    }
    response
}
