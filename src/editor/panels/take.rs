//! Where the take comes from, where it lies, and its exports.

use std::{
    path::Path,
    sync::{Arc, Mutex},
};

use egui::DragValue;
use ormia_core::{Direction, take::Take};
use ormia_io::{Automation, FileKind, RowStyle, audio::has_audio_name, take_file::is_take};

use crate::{
    editor::{
        Model,
        controls::{Form, set},
        file_chooser::FileChooser,
        take_view::change,
        timeline::clock,
    },
    shared::lock,
    take::files,
};

/// A day each way.
pub const MAX_START_S: f64 = 86_400.0;
const KINDS: [(&str, FileKind, &str); 8] = [
    ("Take file", FileKind::Take, "The take and its corrections, for the command, another project or Ormia Pan"),
    ("MIDI", FileKind::Automation(Automation::Midi), "A MIDI file with the controllers set under Send"),
    (
        "REAPER",
        FileKind::Automation(Automation::ReaperItem),
        "An automation item for each slot and value, at the host's tempo",
    ),
    ("Envelope", FileKind::Automation(Automation::Envelope), "Seconds and values as text, for each slot and value"),
    ("CSV", FileKind::Rows(RowStyle::Csv), "Every source, ten times a second"),
    ("Events", FileKind::Rows(RowStyle::Events), "A CSV row for each sound"),
    ("Markers", FileKind::Rows(RowStyle::Markers), "Each sound as a region, for REAPER"),
    ("Labels", FileKind::Rows(RowStyle::Labels), "Each sound as a label, for Audacity"),
];

pub struct TakePanel {
    folder: Mutex<String>,
    chooser: FileChooser,
    /// While it is dragged.
    start_s: Option<f64>,
}

impl Default for TakePanel {
    fn default() -> Self {
        let folder = dirs::document_dir().or_else(dirs::home_dir).unwrap_or_default().join("Ormia");
        let chooser = FileChooser::new("Open a recording or a take file", |path| has_audio_name(path) || is_take(path));
        Self { folder: Mutex::new(folder.to_string_lossy().into()), chooser, start_s: None }
    }
}

pub fn seconds(field: DragValue) -> DragValue {
    field.speed(0.01).range(-MAX_START_S..=MAX_START_S).custom_formatter(|seconds, _| clock(seconds, 3)).custom_parser(
        |text| {
            let (sign, text) = text.trim().strip_prefix(['-', '−']).map_or((1.0, text), |rest| (-1.0, rest));
            text.split(':').try_fold(0.0, |total, part| {
                Some(60.0 * total + sign * part.trim().replace(',', ".").parse::<f64>().ok()?)
            })
        },
    )
}

impl TakePanel {
    pub fn show(&mut self, form: &mut Form, model: Model) {
        let (shared, take) = (model.shared, model.take.playback.as_deref());
        form.heading("Take");
        if let Some(damage) = shared.params.take.damage() {
            form.warning(format!("The project's take was not loaded: {damage}. It stays in the project until you capture or open another."));
        }
        form.note(take.map_or("Turn on Capture, and play or render the recording. Or open its file.".into(), |take| {
            describe(take)
        }));
        form.ui.horizontal(|ui| {
            if ui.button("Open…").on_hover_text("Analyse a recording's file, or load a take file").clicked() {
                self.chooser.open();
            }
            ui.add_enabled_ui(take.is_some(), |ui| {
                capture_again_button(ui, model);
                if ui.button("Clear").on_hover_text("Remove the take and its corrections").clicked() {
                    change(shared, |_| None);
                }
            });
        });
        if let Some(path) = self.chooser.show(form.ui.ctx()) {
            files::open(shared, path);
        }
        match &*lock(&shared.jobs.outcome) {
            Some(Ok(news)) => form.note(news),
            Some(Err(problem)) => form.warning(problem),
            None => {}
        }
        let Some(take) = take else { return };
        let typed = form.value(
            "Starts at",
            "Where the take starts on the timeline. Change it when you move the recording.",
            self.start_s.unwrap_or(take.start_s),
            seconds,
        );
        let is_clicked = form.ui.button("Start at the playhead").clicked();
        if let Some((start_s, is_final)) = typed.or(is_clicked.then_some((model.take.playhead_s, true))) {
            self.start_s = (!is_final).then_some(start_s);
            if is_final && start_s != take.start_s {
                change(shared, |mut edited| {
                    Arc::make_mut(&mut edited.analysis).start_s = start_s.clamp(-MAX_START_S, MAX_START_S);
                    Some(edited)
                });
            }
        }
        form.heading("Export");
        form.text("Folder", &self.folder, "Files are numbered here, and never replace others");
        form.ui.horizontal_wrapped(|ui| {
            for (name, kind, hint) in KINDS {
                if ui
                    .add_enabled(shared.jobs.current().is_none(), egui::Button::new(name))
                    .on_hover_text(hint)
                    .clicked()
                {
                    files::export(shared, Path::new(&*lock(&self.folder)).into(), kind);
                }
            }
        });
        selected_angles(form, model);
    }
}

pub fn capture_again_button(ui: &mut egui::Ui, Model { shared, setter, .. }: Model) {
    if ui
        .button("Capture again")
        .on_hover_text("Hear it all anew. Sources that are found again keep their names and corrections.")
        .clicked()
    {
        change(shared, |edited| Some(files::uncovered(edited)));
        set(setter, &shared.params.capture, true);
    }
}

fn describe(take: &Take) -> String {
    let (Some(first), Some(last)) = (take.covered.iter().next(), take.covered.iter().next_back()) else {
        return "It is waiting to be captured again.".into();
    };
    let [from, to] = [first.start, last.end].map(|step| clock(take.time_s(step), 0));
    let (count, gaps) = (take.sources.len(), if first == last { "" } else { ", with gaps" });
    format!(
        "{count} source{} from {from} to {to}{gaps}. It is saved with the project.",
        if count == 1 { "" } else { "s" }
    )
}

fn selected_angles(form: &mut Form, Model { shared, take: view, .. }: Model) {
    let Some((identity, source)) = view.selected_source() else { return };
    form.heading(&view.name(identity));
    let direction = view.dragged.get().map_or_else(|| view.direction(source, view.step()), |(_, direction)| direction);
    let mut angles = [direction.azimuth_deg(), direction.elevation_deg()];
    let hint = "Its place at the cursor. A change adds a key point there, or moves its pin.";
    for (index, (label, limit)) in [("Azimuth", 180.0), ("Elevation", 90.0)].into_iter().enumerate() {
        let typed = form.value(label, hint, angles[index].into(), |field| {
            field.speed(0.2).range(-limit..=limit).fixed_decimals(1).suffix("°")
        });
        let Some((angle, is_final)) = typed else { continue };
        angles[index] = angle as f32;
        let direction = Direction::from_degrees(angles[0], angles[1]);
        view.dragged.set((!is_final).then_some((identity, direction)));
        if is_final {
            view.place(shared, identity, direction, false);
        }
    }
}
