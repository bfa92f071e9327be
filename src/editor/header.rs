//! The top bar: the format and mounting in use, what looks wrong with the input, and its meters.

use std::sync::atomic::Ordering::Relaxed;

use egui::{Align, Button, Layout, Rect, RichText, Sense, Stroke, Ui, vec2};
use nice_plug::prelude::*;
use ormia_core::Format;

use super::{
    Model,
    controls::set,
    panels::take::capture_again_button,
    take_view::Usage,
    theme::{self, ACCENT, TEXT, WARNING},
};
use crate::{params::FormatChoice, shared::lock};

const METER_RANGE_DB: f32 = 72.0;

pub fn show(ui: &mut Ui, model: Model) {
    let (params, latest) = (&model.shared.params, &model.history.latest);
    ui.horizontal_centered(|ui| {
        let (logo, _) = ui.allocate_exact_size(vec2(22.0, 22.0), Sense::hover());
        ui.painter().circle_stroke(logo.center(), 9.0, Stroke::new(2.0, TEXT));
        ui.painter().circle(logo.center() + vec2(6.4, -6.4), 4.5, ACCENT, Stroke::new(2.0, theme::PANEL));
        ui.label(RichText::new("ORMIA").size(18.0).extra_letter_spacing(3.0));
        ui.add_space(14.0);
        let orientation = params.settings().orientation;
        let turned = if [orientation.yaw_deg, orientation.pitch_deg, orientation.roll_deg] == [0.0; 3] {
            ""
        } else {
            " · Turned"
        };
        ui.label(format!("{} · {}{turned}", params.format, params.microphone.mounting)).on_hover_text(
            "The format and mounting in use, set under Input. Mounting cannot be detected, so check it.",
        );
        ui.add_space(14.0);
        solo(ui, model);
        notice(ui, model);
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            let peaks = if model.history.is_live { (latest.peaks, latest.spot_peaks) } else { Default::default() };
            meters(ui, "In", &peaks.0);
            if let Some(last) = latest.estimate.spots.iter().rposition(|spot| spot.connected) {
                meters(ui, "Spots", &peaks.1[..(last + 1).next_multiple_of(4)]);
            }
        });
    });
}

fn solo(ui: &mut Ui, Model { shared, take, .. }: Model) {
    let Some(source) = shared.soloed() else { return };
    let text = RichText::new(format!("{} is soloed", take.name(source))).color(theme::BACKGROUND);
    if ui
        .add(Button::new(text).fill(WARNING).truncate())
        .on_hover_text("Only this source is heard. Click to hear all.")
        .clicked()
    {
        shared.solo.end();
    }
}

fn notice(ui: &mut Ui, model @ Model { shared, history, setter, take, backdrop }: Model) {
    let (notices, format) = (history.latest.notices, &shared.params.format);
    if shared.replicas.load(Relaxed) > 0 {
        ui.colored_label(
            WARNING,
            "This track is wider than this plugin. Use the Ormia of its order, such as Ormia 3rd Order.",
        );
    } else if let Usage::Stale | Usage::OtherFormat = take.usage {
        let cause = if take.usage == Usage::Stale {
            "The audio under the take has changed."
        } else {
            "The take was made in another format."
        };
        ui.colored_label(WARNING, cause)
            .on_hover_text("The take is not played. If the recording was only moved, set where it starts, under Take.");
        capture_again_button(ui, model);
    } else if shared.params.take.damage().is_some() {
        ui.colored_label(WARNING, "The project's take could not be loaded. See Take.");
    } else if let Some(fault) = notices.fault {
        let (first, rest) =
            (fault.describe(format.value().into()), if notices.is_doubtful { " The routes hold." } else { "" });
        ui.colored_label(WARNING, format!("{}{}.{rest}", first[..1].to_uppercase(), &first[1..]));
    } else if let Some(better) = notices.better_format.filter(|&better| better != format.value().into()) {
        ui.colored_label(
            WARNING,
            format!(
                "The signal looks like {}.{}",
                better.name(),
                if notices.is_doubtful { " The routes hold." } else { "" }
            ),
        );
        for (verb, offer) in [("Use", better)].into_iter().chain(notices.other_format.map(|other| ("or", other))) {
            if ui.button(format!("{verb} {}", offer.name())).clicked() {
                let choices = (0..FormatChoice::variants().len()).map(FormatChoice::from_index);
                choices.filter(|&choice| Format::from(choice) == offer).for_each(|choice| set(setter, format, choice));
            }
        }
    } else if lock(&shared.jobs.outcome).as_ref().is_some_and(Result::is_err) {
        ui.colored_label(WARNING, "Something failed. Take says why.");
    } else if backdrop.problem().is_some() {
        ui.colored_label(WARNING, "The picture cannot be shown. Picture says why.");
    } else if notices.no_height {
        ui.colored_label(WARNING, "The Z channel is empty: there is no height.");
    } else if shared.faults.load(Relaxed) > 0 {
        ui.colored_label(WARNING, "The analysis hit a fault and started again.");
    }
}

fn meters(ui: &mut Ui, name: &str, peaks: &[f32]) {
    let (rect, response) = ui.allocate_exact_size(vec2(84.0, 26.0), Sense::hover());
    for (channel, peak) in peaks.iter().enumerate() {
        // Four to a column.
        let width = (rect.width() + 2.0) / peaks.len().div_ceil(4) as f32;
        let bar = Rect::from_min_size(
            rect.min + vec2(width * (channel / 4) as f32, 7.0 * (channel % 4) as f32),
            vec2(width - 2.0, 5.0),
        );
        let filled = (1.0 + util::gain_to_db(*peak) / METER_RANGE_DB).clamp(0.0, 1.0);
        ui.painter().rect_filled(bar, 1.0, theme::BACKGROUND);
        ui.painter().rect_filled(
            bar.with_max_x(bar.left() + filled * bar.width()),
            1.0,
            if *peak >= 1.0 { WARNING } else { ACCENT },
        );
    }
    response.on_hover_text(format!("Peaks of channels 1 to {}, from −{METER_RANGE_DB} to 0 dBFS", peaks.len()));
    ui.label(RichText::new(name).small().weak());
}
