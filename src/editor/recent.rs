//! Azimuth and elevation over the last seconds, scrolling to the left.

use egui::{Align2, Mesh, Rect, Sense, Stroke, Ui, Vec2, pos2, vec2};
use ormia_core::Direction;

use super::{
    history::{History, SPAN_S},
    theme::{self, CONTROL, DIM, LINE, SURFACE},
};

pub fn show(ui: &mut Ui, history: &History) {
    let (rect, _) = ui.allocate_exact_size(ui.available_size(), Sense::hover());
    let (upper, lower) = rect.with_min_x(rect.left() + 38.0).split_top_bottom_at_fraction(0.58);
    let azimuth_ticks = [(180.0, "180°"), (90.0, "L"), (0.0, "0°"), (-90.0, "R"), (-180.0, "")];
    lane(ui, upper.with_max_y(upper.bottom() - 8.0), "Azimuth", &azimuth_ticks, history, Direction::azimuth_deg);
    lane(ui, lower, "Elevation", &[(90.0, "90°"), (0.0, "0°"), (-90.0, "−90°")], history, Direction::elevation_deg);
    ui.painter().text(
        lower.left_bottom() + vec2(5.0, -2.0),
        Align2::LEFT_BOTTOM,
        format!("{SPAN_S} s ago"),
        theme::font(10.5),
        DIM,
    );
}

/// `ticks` run from the top of the range to the bottom.
fn lane(ui: &Ui, rect: Rect, title: &str, ticks: &[(f32, &str)], history: &History, angle_of: fn(Direction) -> f32) {
    let painter = ui.painter();
    let y = |angle: f32| rect.center().y - angle / ticks[0].0 * (rect.height() / 2.0 - 2.0);
    let x = |age_s: f32| rect.right() - 2.0 - age_s / SPAN_S * (rect.width() - 4.0);
    painter.rect_filled(rect, 3.0, SURFACE);
    for age_s in (2..SPAN_S as u32).step_by(2) {
        painter.vline(x(age_s as f32), rect.y_range(), Stroke::new(1.0, CONTROL));
    }
    for &(angle, name) in ticks {
        painter.hline(rect.x_range(), y(angle), Stroke::new(1.0, if angle == 0.0 { LINE } else { CONTROL }));
        painter.text(pos2(rect.left() - 6.0, y(angle)), Align2::RIGHT_CENTER, name, theme::font(10.5), DIM);
    }
    let mut dots = Mesh::default();
    for (age_s, mark) in history.past() {
        let dot = Rect::from_center_size(
            pos2(x(age_s), y(angle_of(mark.direction))),
            Vec2::splat(3.0).max(vec2(rect.width() / 220.0, 0.0)),
        );
        dots.add_colored_rect(dot, theme::colour(mark.identity).gamma_multiply(0.3 + 0.7 * mark.confidence));
    }
    painter.add(dots);
    // Each line is numbered where it ends, so that colour is not the only cue.
    let mut named = Vec::new();
    for (age_s, mark) in history.past().rev() {
        if !named.contains(&mark.identity) {
            named.push(mark.identity);
            let place =
                pos2(x(age_s).max(rect.left() + 12.0), (y(angle_of(mark.direction)) - 2.0).max(rect.top() + 12.0));
            painter.text(
                place,
                Align2::RIGHT_BOTTOM,
                theme::badge_text(mark.identity),
                theme::font(10.5),
                theme::colour(mark.identity),
            );
        }
    }
    painter.text(rect.left_top() + vec2(5.0, 3.0), Align2::LEFT_TOP, title, theme::font(10.5), DIM);
}
