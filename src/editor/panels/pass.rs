//! The two ways to keep a pass: the host's automation, and files.

use std::{
    path::Path,
    sync::{Mutex, atomic::Ordering::Relaxed},
};

use ormia_io::{Automation, FileKind, RowStyle, SaveOptions};

use crate::{
    editor::{Model, controls::Form, route_status::clock},
    routes::{Recorder, RecorderState},
    shared::lock,
};

const KINDS: [(&str, FileKind, &str); 4] = [
    ("MIDI", FileKind::Automation(Automation::Midi), "A MIDI file with the controllers set under Send"),
    (
        "REAPER",
        FileKind::Automation(Automation::ReaperItem),
        "An automation item for each slot and value, at the host's tempo",
    ),
    ("Envelope", FileKind::Automation(Automation::Envelope), "Seconds and values as text, for each slot and value"),
    ("CSV", FileKind::Rows(RowStyle::Csv), "Every source, ten times a second"),
];

pub struct PassPanel {
    folder: Mutex<String>,
    /// What the last save did.
    outcome: Option<Result<String, String>>,
    is_asking: bool,
    anticipates: bool,
}

impl Default for PassPanel {
    fn default() -> Self {
        let folder = dirs::document_dir().or_else(dirs::home_dir).unwrap_or_default().join("Ormia");
        Self { folder: Mutex::new(folder.to_string_lossy().into()), outcome: None, is_asking: false, anticipates: true }
    }
}

impl PassPanel {
    /// A pass ends by itself when the transport stops, so a click that was meant for Stop must not start another.
    fn record_button(&mut self, form: &mut Form, recorder: &Recorder, state: RecorderState) {
        let is_armed = matches!(state, RecorderState::Armed | RecorderState::Recording { .. });
        let is_unsaved = matches!(state, RecorderState::Holding { is_saved: false, .. });
        let button = egui::Button::new(if is_armed { "Stop recording" } else { "Record a pass" }).selected(is_armed);
        let hint = "Records from the start of playback or a render, until it stops, jumps or loops";
        let early = egui::Checkbox::new(&mut self.anticipates, "Move early");
        let early_hint = "In the files, a slot moves to its next source in the gap before that starts. Off, it moves as it does live.";
        let row = form.ui.horizontal(|ui| {
            let response = ui.add(button).on_hover_text(hint);
            ui.add_enabled(!is_armed, early).on_hover_text(early_hint);
            response
        });
        if row.inner.clicked() {
            match (is_armed, is_unsaved) {
                (true, _) => recorder.stop(),
                (false, true) => self.is_asking = true,
                (false, false) => recorder.arm(self.anticipates),
            }
            self.outcome = None;
        }
        self.is_asking &= is_unsaved;
        if self.is_asking {
            form.warning("The last pass is not saved. A new one replaces it.");
            form.ui.horizontal(|ui| {
                self.is_asking &= !ui.button("Keep it").clicked();
                if ui.button("Replace it").clicked() {
                    recorder.arm(self.anticipates);
                }
            });
        }
    }

    pub fn show(&mut self, form: &mut Form, Model { shared, .. }: Model) {
        form.heading("Host automation");
        form.switch(
            "Write",
            &shared.params.write_automation,
            "Moves each slot's Azimuth and Elevation parameters, for the host to record or link",
        );
        form.note(match &shared.relay {
            None => "The host is sent every move with its gesture, also with this window closed and in renders.",
            Some(relay) if relay.works_while_closed() => "The host can record in playback, also with this window closed. Renders are not recorded.",
            Some(_) => "Keep this window open to record: with it closed, this host only displays the values. Renders are not recorded.",
        });
        form.note("Ormia stops writing a slot while the host plays its automation back.");

        form.heading("Files");
        let state = shared.recorder.state();
        self.record_button(form, &shared.recorder, state);
        form.note(match state {
            RecorderState::Empty => "Nothing is recorded yet.".into(),
            RecorderState::Armed => "Waiting for playback.".into(),
            RecorderState::Recording { seconds } => format!("Recording: {}", clock(seconds)),
            RecorderState::Holding { from_s, to_s, .. } => {
                format!("A pass from {} to {}. It is not saved with the project.", clock(from_s), clock(to_s))
            }
        });
        form.text("Folder", &self.folder, "Files are numbered here, and never replace others");
        form.ui.add_enabled_ui(matches!(state, RecorderState::Holding { .. }), |ui| {
            ui.horizontal(|ui| {
                ui.label("Save");
                for (name, kind, hint) in KINDS {
                    if ui.button(name).on_hover_text(hint).clicked() {
                        let options = SaveOptions {
                            tempo_bpm: shared.tempo_bpm.load(Relaxed).clamp(10.0, 960.0).into(),
                            midi: shared.params.midi_layout(),
                        };
                        let saved = shared.recorder.save(Path::new(&*lock(&self.folder)), kind, &options);
                        let names = |files: Vec<std::path::PathBuf>| {
                            files.iter().filter_map(|file| file.file_name()?.to_str()).collect::<Vec<_>>().join(", ")
                        };
                        self.outcome = Some(saved.map(names).map_err(|error| format!("Not saved: {error:#}")));
                    }
                }
            })
        });
        match &self.outcome {
            Some(Ok(names)) => form.note(format!("Saved {names}. Place files at the start of the project.")),
            Some(Err(problem)) => form.warning(problem),
            None => {}
        }
    }
}
