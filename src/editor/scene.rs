//! Paints the sphere or the map, from back to front.

use std::f32::consts::TAU;

use egui::{Align2, Color32, Mesh, Painter, Pos2, Shape, Stroke, StrokeKind, Vec2, vec2};
use glam::Vec3;
use ormia_core::{
    Region,
    control::Follow,
    take::{Identity, TakeSource},
};

use super::{
    Model,
    history::Mark,
    projection::Projection,
    theme::{self, BACKGROUND, DIM, LINE, SURFACE, TEXT, WARNING},
};
use crate::analysis::Heat;

pub const MARKER_RADIUS: f32 = 12.0;
const TRAIL_S: f32 = 3.0;
/// The selected source's path shows for this long on each side of the cursor.
const PATH_STEPS: u64 = 300;
/// Heat is shown relative to its peak, or to this if that is less, so that stray votes stay dark.
const LEAST_HEAT: f32 = 0.03;

struct Scene<'a> {
    painter: &'a Painter,
    projection: Projection,
}

pub fn paint(painter: &Painter, projection: Projection, model: Model, marks: &[Mark], selected: Option<Identity>) {
    let (scene, history) = (Scene { painter, projection }, model.history);
    scene.backdrop();
    if let Projection::Map(rect) = projection {
        model.backdrop.paint(painter, rect);
    }
    if history.is_live && !model.backdrop.is_showing() && (model.take.is_playing || !model.take.is_shown) {
        scene.heat(&history.latest.heat);
    }
    scene.grid();
    for (slot, params) in model.shared.params.slots.iter().enumerate() {
        if let Follow::Region { centre, radius_deg } = params.follow() {
            scene.region(Region { centre, radius_deg }, &format!("Slot {}", slot + 1), TEXT);
        }
    }
    for region in model.shared.params.excluded.iter().filter_map(|excluded| excluded.region()) {
        scene.region(region, "Excluded", WARNING);
    }
    for (age_s, mark) in history.past().filter(|(age_s, _)| *age_s < TRAIL_S && history.is_live && !model.take.is_shown)
    {
        let ((position, depth), freshness) = (projection.place(mark.direction.vector()), 1.0 - age_s / TRAIL_S);
        painter.circle_filled(
            position,
            1.0 + 2.5 * freshness,
            faded(theme::colour(mark.identity), depth).gamma_multiply(0.8 * freshness),
        );
    }
    model.take.selected_source().inspect(|(identity, source)| scene.path(model, *identity, source));
    let depth = |mark: &Mark| projection.place(mark.direction.vector()).1;
    let mut marks = marks.to_vec();
    marks.sort_by(|a, b| depth(a).total_cmp(&depth(b)));
    let (far, near) = marks.split_at(marks.partition_point(|mark| depth(mark) < 0.0));
    scene.labels();
    far.iter().for_each(|mark| scene.source(mark, selected));
    scene.head();
    near.iter().for_each(|mark| scene.source(mark, selected));
    marks.iter().for_each(|mark| scene.caption(model, mark));
}

/// What lies on the far side is dimmer.
fn faded(colour: Color32, depth: f32) -> Color32 {
    colour.gamma_multiply(0.7 + 0.3 * (4.0 * depth).clamp(-1.0, 1.0))
}

/// A source's number, on a disc for a track and a diamond for a spot. It is hollow unless `is_solid`.
pub fn badge(painter: &Painter, centre: Pos2, radius: f32, identity: Identity, is_solid: bool) {
    let (colour, text) = (theme::colour(identity), theme::badge_text(identity));
    let (fill, ink, stroke) = if is_solid {
        (colour, BACKGROUND, Stroke::new(1.5, BACKGROUND))
    } else {
        (BACKGROUND, colour, Stroke::new(1.5, colour))
    };
    match identity {
        Identity::Source(_) => painter.circle(centre, radius, fill, stroke),
        Identity::Spot(_) => painter.add(Shape::convex_polygon(
            [Vec2::X, Vec2::Y, -Vec2::X, -Vec2::Y].map(|to| centre + to * radius * 1.3).into(),
            fill,
            stroke,
        )),
    };
    let size = radius * (2.6 / text.len() as f32).min(1.15);
    // Twice, because the font has no bold.
    for nudge in [-0.25, 0.25] {
        painter.text(centre + vec2(nudge, 0.0), Align2::CENTER_CENTER, &text, theme::font(size.round()), ink);
    }
}

/// A ball lit from the upper left.
fn ball(painter: &Painter, centre: Pos2, radius: f32, [dark, light]: [Color32; 2]) {
    const RINGS: usize = 12;
    const SPOKES: usize = 72;
    let shade = |ring: usize, spoke: usize| {
        let (out, towards) = (ring as f32 / RINGS as f32 * TAU / 4.0).sin_cos();
        let offset = Vec2::angled(spoke as f32 / SPOKES as f32 * TAU) * out;
        let lit = Vec3::new(offset.x, offset.y, towards).dot(Vec3::new(-0.45, -0.6, 0.66)).max(0.0);
        (centre + offset * radius, dark.lerp_to_gamma(light, lit * lit))
    };
    painter.add(sheet(RINGS + 1, SPOKES + 1, shade, |_| true));
    painter.circle_stroke(centre, radius, Stroke::new(1.0, dark.lerp_to_gamma(light, 0.7)));
}

/// A mesh over a grid of coloured points, with only those cells whose corners `is_shown` accepts.
fn sheet(
    rows: usize,
    columns: usize,
    point: impl Fn(usize, usize) -> (Pos2, Color32),
    is_shown: impl Fn([Color32; 4]) -> bool,
) -> Mesh {
    let mut mesh = Mesh::default();
    for index in 0..rows * columns {
        let (position, colour) = point(index / columns, index % columns);
        mesh.colored_vertex(position, colour);
    }
    for first in (0..(rows - 1) * columns).filter(|index| index % columns + 1 < columns) {
        let corners = [first, first + 1, first + columns, first + columns + 1];
        if is_shown(corners.map(|corner| mesh.vertices[corner].color)) {
            mesh.indices.extend([0, 1, 2, 1, 3, 2].map(|corner| corners[corner] as u32));
        }
    }
    mesh
}

impl Scene<'_> {
    fn backdrop(&self) {
        match self.projection {
            Projection::Globe { centre, radius, .. } => {
                ball(
                    self.painter,
                    centre,
                    radius,
                    [Color32::from_rgb(0x10, 0x15, 0x1f), Color32::from_rgb(0x26, 0x33, 0x4a)],
                );
                let horizon = (0..72).map(|step| self.projection.place_angles(5.0 * step as f32, 0.0).0).collect();
                self.painter.add(Shape::convex_polygon(horizon, DIM.gamma_multiply(0.06), Stroke::NONE));
            }
            Projection::Map(rect) => {
                self.painter.rect(rect, 0.0, SURFACE, Stroke::new(1.0, LINE), StrokeKind::Outside);
            }
        }
    }

    /// One hue that only grows lighter, so that it reads the same with colour blindness and under the sources.
    fn heat(&self, heat: &Heat) {
        let heat = blurred(heat);
        let peak = heat.0.as_flattened().iter().fold(LEAST_HEAT, |peak, &value| peak.max(value));
        let glow = |row: usize, column: usize| {
            let (azimuth_deg, elevation_deg) = Heat::angles_deg(row, column);
            let (position, depth) = self.projection.place_angles(azimuth_deg, elevation_deg);
            let warmth = (1.1 * (heat.0[row][column % Heat::COLUMNS] / peak).sqrt() - 0.1).max(0.0);
            let colour =
                Color32::from_rgb(0x3a, 0x4f, 0xd8).lerp_to_gamma(Color32::from_rgb(0xc8, 0xdc, 0xff), warmth * warmth);
            (position, faded(colour, depth.max(-0.1)).gamma_multiply(0.85 * warmth))
        };
        self.painter
            .add(sheet(Heat::ROWS, Heat::COLUMNS + 1, glow, |corners| corners.iter().any(|corner| corner.a() > 0)));
    }

    /// A line that is dimmer where it runs behind, and breaks where it leaves the map.
    fn curve(&self, points: impl Iterator<Item = (Pos2, f32)>, width: f32, colour: Color32) {
        let points: Vec<_> = points.collect();
        let side = |pair: &&[(Pos2, f32)]| {
            (!self.projection.wraps(pair[0].0, pair[1].0)).then_some(pair[0].1 + pair[1].1 >= -1e-3)
        };
        for run in points.windows(2).collect::<Vec<_>>().chunk_by(|a, b| side(a) == side(b)) {
            if let Some(is_near) = side(&run[0]) {
                let line = [run[0][0].0].into_iter().chain(run.iter().map(|pair| pair[1].0)).collect();
                self.painter.line(line, Stroke::new(width, colour.gamma_multiply(if is_near { 1.0 } else { 0.35 })));
            }
        }
    }

    fn grid(&self) {
        let place = |azimuth: i32, elevation: i32| self.projection.place_angles(azimuth as f32, elevation as f32);
        let faint = LINE.gamma_multiply(0.55);
        for azimuth in (-150..=180).step_by(30) {
            self.curve(
                (-90..=90).step_by(6).map(|elevation| place(azimuth, elevation)),
                1.0,
                if azimuth % 90 == 0 { LINE } else { faint },
            );
        }
        for elevation in (-60..=60).step_by(30) {
            let (width, colour) = if elevation == 0 { (1.5, DIM.gamma_multiply(0.8)) } else { (1.0, faint) };
            self.curve((-180..=180).step_by(5).map(|azimuth| place(azimuth, elevation)), width, colour);
        }
    }

    fn labels(&self) {
        let text =
            |position, anchor, text: &str, colour| self.painter.text(position, anchor, text, theme::font(11.5), colour);
        let Projection::Globe { centre, radius, .. } = self.projection else {
            for (azimuth, name) in
                [(180.0, "180°"), (90.0, "LEFT 90°"), (0.0, "FRONT"), (-90.0, "RIGHT −90°"), (-180.0, "180°")]
            {
                let anchor = if azimuth == -180.0 { Align2::RIGHT_TOP } else { Align2::CENTER_TOP };
                text(
                    self.projection.place_angles(azimuth, -90.0).0 + vec2(0.0, 6.0),
                    anchor,
                    name,
                    if azimuth == 0.0 { TEXT } else { DIM },
                );
            }
            for (elevation, name) in [(90.0, "UP"), (30.0, "30°"), (0.0, "0°"), (-30.0, "−30°")] {
                text(
                    self.projection.place_angles(180.0, elevation).0 - vec2(6.0, 0.0),
                    Align2::RIGHT_CENTER,
                    name,
                    DIM,
                );
            }
            return;
        };
        for (axis, name) in
            [(Vec3::X, "FRONT"), (Vec3::Y, "LEFT"), (Vec3::Z, "UP"), (Vec3::NEG_X, "BACK"), (Vec3::NEG_Y, "RIGHT")]
        {
            let (position, depth) = self.projection.place(axis);
            // An axis that points at the viewer has no place of its own on the screen.
            if position.distance(centre) > 0.25 * radius {
                let (outwards, colour) =
                    ((position - centre).normalized(), if axis.max_element() > 0.0 { TEXT } else { DIM });
                self.painter.line_segment([centre, position], Stroke::new(1.0, faded(LINE, depth)));
                self.painter.circle_filled(position, 2.5, colour);
                text(position + outwards * vec2(26.0, 13.0), Align2::CENTER_CENTER, name, colour);
            }
        }
    }

    fn head(&self) {
        let Projection::Globe { radius, .. } = self.projection else { return };
        let skin = [Color32::from_rgb(0x39, 0x43, 0x55), Color32::from_rgb(0xc3, 0xcc, 0xda)];
        let parts = [
            (Vec3::ZERO, 0.1),
            (Vec3::X * 0.107, 0.024),
            (Vec3::Y * 0.1, 0.028),
            (Vec3::Y * -0.1, 0.028),
            (Vec3::Z * -0.095, 0.05),
        ];
        let mut parts = parts.map(|(centre, size)| (self.projection.place(centre), size));
        parts.sort_by(|a, b| (a.0.1 + a.1).total_cmp(&(b.0.1 + b.1)));
        parts.into_iter().for_each(|((centre, _), size)| ball(self.painter, centre, size * radius, skin));
    }

    fn region(&self, Region { centre, radius_deg }: Region, name: &str, colour: Color32) {
        let (axis, (sine, cosine)) = (centre.vector(), radius_deg.to_radians().sin_cos());
        let edge = |step: usize| {
            axis * cosine + axis.any_orthonormal_vector().rotate_axis(axis, step as f32 / 60.0 * TAU) * sine
        };
        let outline: Vec<_> = (0..=60).map(|step| self.projection.place(edge(step))).collect();
        if let Some((top, _)) = outline.iter().min_by(|a, b| a.0.y.total_cmp(&b.0.y)) {
            self.painter.text(*top - vec2(0.0, 2.0), Align2::CENTER_BOTTOM, name, theme::font(11.5), colour);
        }
        self.curve(outline.into_iter(), 1.5, colour);
    }

    /// Where it goes around the cursor, and its key points there.
    fn path(&self, Model { take: view, .. }: Model, identity: Identity, source: &TakeSource) {
        let steps = view.step().saturating_sub(PATH_STEPS)..view.step() + PATH_STEPS;
        let place = |step: u64| self.projection.place(view.direction(source, step).vector());
        self.curve(steps.clone().step_by(5).map(place), 2.0, theme::colour(identity));
        for &step in source.corrections.key_steps.iter().filter(|step| steps.contains(step)) {
            self.painter.circle(place(step).0, 3.5, TEXT, Stroke::new(1.0, BACKGROUND));
        }
    }

    /// The name that the user has given it, and the slots that follow it.
    fn caption(&self, Model { take: view, .. }: Model, mark: &Mark) {
        let parts = [view.name(mark.identity), view.slots_of(mark.identity)];
        let text = Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty() && *part != mark.identity.name()))
            .join(" · ");
        if !text.is_empty() {
            let galley = self.painter.layout_no_wrap(text, theme::font(11.5), TEXT);
            let below = self.projection.place(mark.direction.vector()).0 + vec2(0.0, MARKER_RADIUS + 9.0);
            let rect = Align2::CENTER_TOP.anchor_size(below, galley.size());
            self.painter.rect_filled(rect.expand2(vec2(3.0, 1.0)), 3.0, BACKGROUND.gamma_multiply(0.75));
            self.painter.galley(rect.min, galley, TEXT);
        }
    }

    fn source(&self, mark: &Mark, selected: Option<Identity>) {
        let (vector, colour) = (mark.direction.vector(), theme::colour(mark.identity));
        let (position, depth) = self.projection.place(vector);
        let mut radius = MARKER_RADIUS;
        if let Projection::Globe { centre, .. } = self.projection {
            // A ray from the head and a plumb line to the horizon's plane show the depth.
            let foot = self.projection.place(vector.with_z(0.0)).0;
            self.painter.line_segment(
                [self.projection.place(vector * 0.1).0, position],
                Stroke::new(1.5, faded(colour, depth).gamma_multiply(0.7)),
            );
            self.painter.extend(Shape::dashed_line(
                &[centre, foot, position],
                Stroke::new(1.0, colour.gamma_multiply(0.45)),
                3.0,
                3.0,
            ));
            self.painter.circle_filled(foot, 2.0, colour.gamma_multiply(0.6));
            radius *= 1.0 + 0.2 * depth;
        }
        // The ring is closed when the confidence is 1.
        let ring = (0..=32)
            .map(|step| position + Vec2::angled((step as f32 / 32.0 * mark.confidence - 0.25) * TAU) * (radius + 5.0));
        self.painter.line(ring.collect(), Stroke::new(2.0, colour));
        if selected == Some(mark.identity) {
            self.painter.circle_stroke(position, radius + 10.0, Stroke::new(1.0, TEXT));
        }
        badge(self.painter, position, radius, mark.identity, mark.confidence > 0.0);
    }
}

/// Spreads each cell over its neighbours by about the same angle everywhere, so more cells towards the poles.
fn blurred(heat: &Heat) -> Heat {
    let (mut across, mut both) = (Heat::default(), Heat::default());
    for (row, (cells, spread)) in heat.0.iter().zip(&mut across.0).enumerate() {
        let reach = (2.5 / Heat::angles_deg(row, 0).1.to_radians().cos().abs()).min(Heat::COLUMNS as f32 / 2.0);
        for (column, cell) in cells.iter().enumerate().filter(|(_, cell)| **cell > 0.0) {
            for offset in -(reach as isize)..=reach as isize {
                spread[(column as isize + offset).rem_euclid(Heat::COLUMNS as isize) as usize] +=
                    cell * (1.0 - offset.abs() as f32 / reach);
            }
        }
    }
    for (row, cells) in both.0.iter_mut().enumerate() {
        for other in row.saturating_sub(2)..Heat::ROWS.min(row + 3) {
            cells
                .iter_mut()
                .zip(across.0[other])
                .for_each(|(cell, value)| *cell += value * (1.0 - row.abs_diff(other) as f32 / 2.5));
        }
    }
    both
}
