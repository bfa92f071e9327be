//! Ormia Pan's editor: the sources to pick from, and where the track is panned.

use std::{
    path::PathBuf,
    sync::{Arc, atomic::Ordering::Relaxed},
    thread::{self, JoinHandle},
};

use egui::{Button, CentralPanel, Frame, Margin, RichText, ScrollArea, Ui, vec2};
use nice_plug::prelude::ParamSetter;
use ormia_core::{
    Direction, Quat, Vec3,
    take::{EditedTake, Identity, Playback},
};
use ormia_io::take_file;

use super::{
    IDLE_FRAME, PluginEditor, contained,
    controls::Form,
    file_chooser::FileChooser,
    theme::{self, ACCENT, WARNING, angles},
    window::{Content, Sizes},
};
use crate::{
    directory,
    pan::{
        PanShared,
        pick::{Origin, Pick},
    },
    shared::Shared,
};

pub const SIZES: Sizes =
    Sizes { smallest: vec2(360.0, 320.0), usual: vec2(400.0, 420.0), largest: vec2(900.0, 1200.0) };
/// Of the sources with no name, this many of those that matter most are offered.
const UNNAMED: usize = 24;

type Loaded = Result<(PathBuf, EditedTake, Playback), String>;

pub struct PanEditor {
    shared: Arc<PanShared>,
    chooser: FileChooser,
    loading: Option<JoinHandle<Loaded>>,
    file: Option<Loaded>,
    pub(super) has_failed: bool,
}

impl Content for PanEditor {
    fn open(&mut self, context: &egui::Context) {
        theme::apply(context);
        self.has_failed = false;
    }

    fn show(&mut self, ui: &mut Ui, setter: &ParamSetter) {
        self.shared.editor_is_open.store(true, Relaxed);
        let well = Frame::new().fill(theme::BACKGROUND).inner_margin(Margin::symmetric(14, 10));
        self.has_failed = contained(ui, self.has_failed, |ui| {
            drop(CentralPanel::default().frame(well).show(ui, |ui| self.lay_out(ui, setter)))
        });
        ui.request_repaint_after(IDLE_FRAME);
    }
}

impl Drop for PanEditor {
    fn drop(&mut self) {
        // No thread may outlast the plugin's code.
        let _ = self.loading.take().map(JoinHandle::join);
    }
}

impl PanEditor {
    pub(super) fn new(shared: Arc<PanShared>) -> Self {
        Self {
            shared,
            chooser: FileChooser::new("Open a take file", take_file::is_take),
            loading: None,
            file: None,
            has_failed: false,
        }
    }

    pub fn window(shared: &Arc<PanShared>) -> Option<PluginEditor> {
        PluginEditor::new(shared.clone(), Self::new(shared.clone()), SIZES, shared.params.editor_size.clone())
    }

    fn choose(&self, pick: Option<Pick>) {
        self.shared.params.pick.choose(pick);
        self.shared.mark_changed();
        directory::refresh();
    }

    fn lay_out(&mut self, ui: &mut Ui, setter: &ParamSetter) {
        let pick = self.shared.params.pick.get();
        ui.horizontal(|ui| {
            ui.label(RichText::new("ORMIA PAN").size(16.0).extra_letter_spacing(2.0));
            match self.shared.channels.load(Relaxed) {
                0 => ui.weak("Not running"),
                1 => ui.colored_label(WARNING, "The output is mono. Widen the track."),
                2 | 3 => ui.weak("To stereo"),
                channels => ui.weak(format!("To AmbiX, order {}", channels.isqrt().min(8) - 1)),
            };
        });
        ui.allocate_ui(vec2(ui.available_width(), 56.0), |ui| {
            ui.set_min_height(56.0);
            self.status(ui, pick.as_ref());
        });
        ui.horizontal(|ui| {
            if ui
                .button("Open take file…")
                .on_hover_text("For a host that keeps plugins apart. Export the file from Ormia, under Take.")
                .clicked()
            {
                self.chooser.open();
            }
            if let Some(Origin::File(path)) = pick.as_ref().map(|pick| &pick.origin)
                && ui.button("Reload").on_hover_text(path.display().to_string()).clicked()
            {
                self.load(path.clone());
            }
            if ui.add_enabled(pick.is_some(), Button::new("None")).on_hover_text("Pan nowhere").clicked() {
                self.choose(None);
            }
        });
        if let Some(path) = self.chooser.show(ui.ctx()) {
            self.load(path);
        }
        self.take_loaded(pick.clone());
        ui.separator();
        ScrollArea::vertical()
            .auto_shrink(false)
            .max_height(ui.available_height() - 30.0)
            .show(ui, |ui| self.choices(ui, pick.as_ref()));
        Form { ui, setter, edits: 0 }.slider("Offset", &self.shared.params.offset_deg, "Added to the source's azimuth");
    }

    fn status(&self, ui: &mut Ui, pick: Option<&Pick>) {
        let Some(pick) = pick else {
            match self.shared.params.pick.is_damaged() {
                true => ui.colored_label(WARNING, "The saved source is damaged. Pick it again."),
                false => ui.label("Pick the source that this track is the sound of."),
            };
            return;
        };
        let now = Direction::new(Vec3::from(self.shared.direction.each_ref().map(|part| part.load(Relaxed))));
        let title = format!("Panning to {}   {}", pick.name, now.map(angles).unwrap_or_default());
        ui.add(egui::Label::new(RichText::new(title).size(15.0).color(theme::colour(pick.identity))).truncate());
        match (&pick.origin, &pick.lane, &pick.live) {
            (Origin::File(_), ..) => ui.weak("From a take file. Its lane is saved with this track."),
            (_, None, Some(_)) => ui.weak("Live. Capture a take to make every render the same."),
            (_, None, None) => ui.colored_label(WARNING, "Its Ormia is not here, so it stays where it was picked."),
            (_, Some(_), Some(live)) if live.take_is_stale.load(Relaxed) => {
                ui.colored_label(WARNING, "Live, since the audio under the take has changed.")
            }
            (_, Some(_), Some(_)) => ui.weak("From the take. Its lane is saved with this track."),
            (_, Some(_), None) => ui.colored_label(
                WARNING,
                "From its own copy. No Ormia here has this lane any more, so corrections do not reach it.",
            ),
        };
    }

    fn load(&mut self, path: PathBuf) {
        let read = move || match take_file::read(&path) {
            Ok(edited) => Ok((path, edited.clone(), Playback::new(edited.result()))),
            Err(error) => Err(format!("{}: {error:#}.", path.display())),
        };
        self.loading = self.loading.take().or_else(|| thread::Builder::new().spawn(read).ok());
    }

    /// A pick from the same file takes its lane anew.
    fn take_loaded(&mut self, pick: Option<Pick>) {
        let Some(loading) = self.loading.take_if(|loading| loading.is_finished()) else { return };
        self.file = loading.join().ok();
        if let Some((Ok((path, edited, take)), mut pick)) = self.file.as_ref().zip(pick)
            && pick.origin == Origin::File(path.clone())
            && pick.copy_from(take, edited.heir_of(pick.identity), Quat::IDENTITY).is_some()
        {
            self.choose(Some(pick));
        }
    }

    fn choices(&self, ui: &mut Ui, pick: Option<&Pick>) {
        let ormias = directory::ormias();
        match &self.file {
            Some(Ok((path, _, take))) => {
                heading(ui, &path.file_name().unwrap_or_default().to_string_lossy());
                let origin = Origin::File(path.clone());
                let picked = pick.filter(|pick| pick.origin == origin).map(|pick| pick.identity);
                if let Some((identity, direction)) = rows(ui, offers(take, Quat::IDENTITY), picked) {
                    let mut pick = Pick::new(origin, identity, direction);
                    pick.copy_from(take, identity, Quat::IDENTITY);
                    self.choose(Some(pick));
                }
            }
            Some(Err(problem)) => drop(ui.colored_label(WARNING, problem)),
            None if ormias.is_empty() => {
                drop(ui.weak("No Ormia was found. Put one on the ambisonic track, or open its take file."))
            }
            None => {}
        }
        for (number, ormia) in (1..).zip(&ormias) {
            ui.push_id(Arc::as_ptr(ormia).addr(), |ui| self.choices_of(ui, number, ormia, pick));
        }
    }

    fn choices_of(&self, ui: &mut Ui, number: usize, ormia: &Arc<Shared>, pick: Option<&Pick>) {
        let take = ormia.params.take.playback();
        heading(ui, &format!("Ormia {number}{}", if take.is_some() { "" } else { ", live" }));
        let offers = match &take {
            Some(take) => offers(take, take.turn_to(&ormia.params.orientation())),
            None => {
                ormia.live.iter().map(|source| (source.identity, source.identity.name(), source.direction)).collect()
            }
        };
        if offers.is_empty() {
            ui.weak("It has heard no source yet.");
        }
        let is_own = |pick: &&Pick| pick.live.as_ref().is_some_and(|live| Arc::ptr_eq(live, &ormia.live));
        if let Some((identity, direction)) = rows(ui, offers, pick.filter(is_own).map(|pick| pick.identity)) {
            self.choose(Some(
                Pick::new(Origin::Instance(directory::claim_instance(ormia)), identity, direction).linked_to(ormia),
            ));
        }
    }
}

fn heading(ui: &mut Ui, title: &str) {
    ui.label(RichText::new(title).small().color(ACCENT));
}

/// Those with names first, then the spots, then the rest. Each is where it first sounds.
fn offers(take: &Playback, turn: Quat) -> Vec<(Identity, String, Direction)> {
    let named = take
        .all()
        .filter(|(identity, source)| source.corrections.name.is_some() || matches!(identity, Identity::Spot(_)));
    let mut named = Vec::from_iter(named);
    named.sort_by_key(|(_, source)| (source.corrections.name.is_none(), source.corrections.name.clone()));
    let others = take.by_importance().filter(|source| source.corrections.name.is_none()).take(UNNAMED);
    let all = named.into_iter().chain(others.map(|source| (Identity::Source(source.number), source)));
    all.map(|(identity, source)| (identity, take.name(identity), source.path.direction_at(0).rotated(turn))).collect()
}

/// Gives the one that is clicked.
fn rows(
    ui: &mut Ui,
    offers: Vec<(Identity, String, Direction)>,
    picked: Option<Identity>,
) -> Option<(Identity, Direction)> {
    let mut clicked = None;
    for (identity, name, direction) in offers {
        let button =
            Button::new(&name).selected(picked == Some(identity)).right_text(RichText::new(angles(direction)).weak());
        let response = ui.add(button.truncate().min_size(vec2(ui.available_width(), 24.0)));
        response.widget_info(|| {
            egui::WidgetInfo::selected(
                egui::Role::Button,
                true,
                picked == Some(identity),
                format!("{name}, at {}", angles(direction)),
            )
        });
        clicked = clicked.or(response.clicked().then_some((identity, direction)));
    }
    clicked
}
