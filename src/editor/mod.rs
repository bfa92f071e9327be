//! The editor.

mod controls;
mod corrections;
mod edits;
mod file_chooser;
mod header;
mod history;
mod keyboard;
mod pan;
mod panels;
mod picture;
mod projection;
mod recent;
mod route_status;
mod scene;
mod stage;
mod take_view;
#[cfg(test)]
mod tests;
mod theme;
mod threads;
mod timeline;
mod toolbar;
mod turning;
mod view;
mod window;

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use egui::{CentralPanel, Panel, Ui, vec2};
use nice_plug::prelude::ParamSetter;

use self::{
    history::History,
    panels::Panels,
    picture::Backdrop,
    stage::Stage,
    take_view::TakeView,
    timeline::Timeline,
    window::{Content, Sizes},
};
pub use self::{pan::PanEditor, picture::Picture, view::View, window::PluginEditor};
use crate::shared::{Shared, lock};

const SIZES: Sizes = Sizes { smallest: vec2(860.0, 580.0), usual: vec2(1080.0, 720.0), largest: vec2(2560.0, 1600.0) };
/// The time between frames while a picture plays, while audio flows, and otherwise.
const VIDEO_FRAME: Duration = Duration::from_millis(10);
const LIVE_FRAME: Duration = Duration::from_millis(20);
const IDLE_FRAME: Duration = Duration::from_millis(100);

/// What every part of the editor draws from.
#[derive(Clone, Copy)]
struct Model<'a> {
    shared: &'a Arc<Shared>,
    history: &'a History,
    take: &'a TakeView,
    backdrop: &'a Backdrop,
    setter: &'a ParamSetter<'a>,
}

pub struct Editor {
    shared: Arc<Shared>,
    history: History,
    take: TakeView,
    backdrop: Backdrop,
    stage: Stage,
    timeline: Timeline,
    panels: Panels,
    has_failed: bool,
}

/// A panic in `lay_out` must not reach the host.
fn contained(ui: &mut Ui, has_failed: bool, lay_out: impl FnOnce(&mut Ui)) -> bool {
    if has_failed {
        ui.centered_and_justified(|ui| {
            ui.label("The editor has hit a fault. Audio and control routes carry on. Close and reopen it.")
        });
    }
    has_failed || catch_unwind(AssertUnwindSafe(|| lay_out(ui))).is_err()
}

impl Content for Editor {
    fn open(&mut self, context: &egui::Context) {
        theme::apply(context);
        self.shared.solo.end();
        (self.history, self.backdrop, self.has_failed) = Default::default();
    }

    fn show(&mut self, ui: &mut Ui, setter: &ParamSetter) {
        self.has_failed = contained(ui, self.has_failed, |ui| self.lay_out(ui, setter));
        ui.request_repaint_after(match self.history.is_live {
            true if self.take.is_playing && self.backdrop.is_showing() => VIDEO_FRAME,
            true => LIVE_FRAME,
            false => IDLE_FRAME,
        });
    }
}

impl Editor {
    fn new(shared: Arc<Shared>) -> Self {
        let (history, take, backdrop, stage, timeline, panels) = Default::default();
        Self { shared, history, take, backdrop, stage, timeline, panels, has_failed: false }
    }

    pub fn window(shared: &Arc<Shared>) -> Option<PluginEditor> {
        PluginEditor::new(shared.clone(), Self::new(shared.clone()), SIZES, shared.params.editor_size.clone())
    }

    fn lay_out(&mut self, ui: &mut Ui, setter: &ParamSetter) {
        // Set in every frame, since an earlier window may finish closing late.
        self.shared.editor_is_open.store(true, Relaxed);
        self.history.update(&self.shared, ui.input(|input| input.time));
        self.take.update(&self.shared, &self.history);
        let shown = *lock(&self.shared.params.editor_view);
        let mut view = shown.or_default();
        self.backdrop.update(
            ui.ctx(),
            &self.shared,
            view.camera.is_none().then(|| self.take.cursor_s.get()),
            self.take.is_playing,
        );
        let Self { shared, history, take, backdrop, .. } = self;
        let model = Model { shared, history, take, backdrop, setter };
        let bar = egui::Frame::new().fill(theme::PANEL).inner_margin(egui::Margin::symmetric(14, 8));
        let well = egui::Frame::new().fill(theme::BACKGROUND).inner_margin(egui::Margin::symmetric(14, 10));
        let timeline_height =
            (if take.playback.is_some() { 0.32 } else { 0.24 } * ui.available_height() + 28.0).round();
        Panel::top("header").frame(bar).resizable(false).exact_size(46.0).show(ui, |ui| header::show(ui, model));
        Panel::bottom("routes")
            .frame(bar)
            .resizable(false)
            .exact_size(38.0)
            .show(ui, |ui| route_status::show(ui, model));
        Panel::right("settings")
            .frame(bar)
            .resizable(false)
            .exact_size(330.0)
            .show(ui, |ui| self.panels.show(ui, model, &mut view));
        Panel::bottom("timeline").frame(well).resizable(false).exact_size(timeline_height).show(ui, |ui| {
            ui.horizontal(|ui| {
                toolbar::show(ui, model);
                take.playback.iter().for_each(|take| self.timeline.zoom_buttons(ui, model, take));
            });
            match &take.playback {
                Some(take) => self.timeline.show(ui, model, take),
                None => recent::show(ui, history),
            }
        });
        CentralPanel::default().frame(well).show(ui, |ui| self.stage.show(ui, model, &mut view.camera));
        if view != shown {
            *lock(&shared.params.editor_view) = view;
        }
    }
}
