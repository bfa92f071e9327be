use egui::{Color32, Context, CornerRadius, FontId, Stroke, TextStyle, Theme, vec2};
use ormia_core::{Direction, take::Identity};

pub const BACKGROUND: Color32 = Color32::from_rgb(0x0e, 0x11, 0x17);
pub const PANEL: Color32 = Color32::from_rgb(0x18, 0x1d, 0x26);
pub const CONTROL: Color32 = Color32::from_rgb(0x27, 0x2f, 0x3d);
pub const SURFACE: Color32 = Color32::from_rgb(0x15, 0x1c, 0x29);
pub const LINE: Color32 = Color32::from_rgb(0x48, 0x56, 0x6d);
pub const DIM: Color32 = Color32::from_rgb(0x97, 0xa3, 0xb6);
pub const TEXT: Color32 = Color32::from_rgb(0xe6, 0xeb, 0xf2);
pub const ACCENT: Color32 = SOURCES[1];
pub const WARNING: Color32 = SOURCES[0];

/// From Okabe and Ito's palette, which stays distinct with colour blindness. Sources carry numbers as well.
const SOURCES: [Color32; 6] = [
    Color32::from_rgb(0xe6, 0x9f, 0x00),
    Color32::from_rgb(0x56, 0xb4, 0xe9),
    Color32::from_rgb(0xf0, 0xe4, 0x42),
    Color32::from_rgb(0xcc, 0x79, 0xa7),
    Color32::from_rgb(0x00, 0x9e, 0x73),
    Color32::from_rgb(0xd5, 0x5e, 0x00),
];

pub fn colour(identity: Identity) -> Color32 {
    match identity {
        Identity::Source(number) => SOURCES[number as usize % SOURCES.len()],
        Identity::Spot(spot) => SOURCES[(spot + 2) % SOURCES.len()].lerp_to_gamma(Color32::WHITE, 0.35),
    }
}

pub fn badge_text(identity: Identity) -> String {
    match identity {
        Identity::Source(number) => number.to_string(),
        Identity::Spot(spot) => format!("S{}", spot + 1),
    }
}

pub fn angles(direction: Direction) -> String {
    format!("{:.0}°  {:.0}°", direction.azimuth_deg().round() + 0.0, direction.elevation_deg().round() + 0.0)
}

pub fn font(size: f32) -> FontId {
    FontId::proportional(size)
}

pub fn apply(context: &Context) {
    context.set_theme(Theme::Dark);
    context.all_styles_mut(|style| {
        style.text_styles.extend([
            (TextStyle::Body, font(13.0)),
            (TextStyle::Button, font(13.0)),
            (TextStyle::Small, font(11.5)),
        ]);
        (style.spacing.item_spacing, style.spacing.button_padding) = (vec2(6.0, 6.0), vec2(8.0, 3.0));
        style.spacing.scroll = egui::style::ScrollStyle::thin();
        style.interaction.selectable_labels = false;
        let visuals = &mut style.visuals;
        (visuals.panel_fill, visuals.window_fill, visuals.extreme_bg_color) = (BACKGROUND, PANEL, BACKGROUND);
        (visuals.selection.bg_fill, visuals.selection.stroke) =
            (Color32::from_rgb(0x24, 0x55, 0x78), Stroke::new(1.0, TEXT));
        (visuals.weak_text_color, visuals.slider_trailing_fill) = (Some(DIM), true);
        let widgets = &mut visuals.widgets;
        (widgets.noninteractive.bg_stroke, widgets.noninteractive.fg_stroke.color) = (Stroke::new(1.0, CONTROL), TEXT);
        for (widget, fill) in [
            (&mut widgets.inactive, CONTROL),
            (&mut widgets.hovered, LINE),
            (&mut widgets.active, LINE),
            (&mut widgets.open, LINE),
        ] {
            (widget.bg_fill, widget.weak_bg_fill, widget.corner_radius) = (fill, fill, CornerRadius::same(4));
            (widget.fg_stroke.color, widget.bg_stroke, widget.expansion) = (TEXT, Stroke::NONE, 0.0);
        }
    });
}
