//! The editor.

mod controls;
mod edits;
mod header;
mod history;
mod keyboard;
mod panels;
mod projection;
mod route_status;
mod scene;
mod stage;
#[cfg(test)]
mod tests;
mod theme;
mod threads;
mod timeline;
mod turning;
mod view;
mod window;

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use egui::{CentralPanel, Panel, Ui};
use nice_plug::prelude::ParamSetter;

use self::{history::History, panels::Panels, stage::Stage};
pub use self::{view::View, window::PluginEditor};
use crate::shared::{Shared, lock};

/// The time between frames while audio flows, and otherwise.
const LIVE_FRAME: Duration = Duration::from_millis(20);
const IDLE_FRAME: Duration = Duration::from_millis(100);

/// What every part of the editor draws from.
#[derive(Clone, Copy)]
struct Model<'a> {
    shared: &'a Shared,
    history: &'a History,
    setter: &'a ParamSetter<'a>,
}

struct Editor {
    shared: Arc<Shared>,
    history: History,
    stage: Stage,
    panels: Panels,
    has_failed: bool,
}

impl Editor {
    fn new(shared: Arc<Shared>) -> Self {
        Self {
            shared,
            history: History::default(),
            stage: Stage::default(),
            panels: Panels::default(),
            has_failed: false,
        }
    }

    fn open(&mut self, context: &egui::Context) {
        theme::apply(context);
        (self.history, self.has_failed) = (History::default(), false);
    }

    /// A panic here must not reach the host.
    fn show(&mut self, ui: &mut Ui, setter: &ParamSetter) {
        if self.has_failed {
            ui.centered_and_justified(|ui| {
                ui.label("The editor has hit a fault. Audio and control routes carry on. Close and reopen it.")
            });
        } else {
            self.has_failed = catch_unwind(AssertUnwindSafe(|| self.lay_out(ui, setter))).is_err();
        }
        ui.request_repaint_after(if self.history.is_live { LIVE_FRAME } else { IDLE_FRAME });
    }

    fn lay_out(&mut self, ui: &mut Ui, setter: &ParamSetter) {
        // Set in every frame, since an earlier window may finish closing late.
        self.shared.editor_is_open.store(true, Relaxed);
        self.history.update(&self.shared, ui.input(|input| input.time));
        let model = Model { shared: &self.shared, history: &self.history, setter };
        let shown = *lock(&self.shared.params.editor_view);
        let mut view = shown.or_default();
        let bar = egui::Frame::new().fill(theme::PANEL).inner_margin(egui::Margin::symmetric(14, 8));
        let well = egui::Frame::new().fill(theme::BACKGROUND).inner_margin(egui::Margin::symmetric(14, 10));
        let timeline_height = (0.24 * ui.available_height()).round();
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
        Panel::bottom("timeline")
            .frame(well)
            .resizable(false)
            .exact_size(timeline_height)
            .show(ui, |ui| timeline::show(ui, model.history));
        CentralPanel::default().frame(well).show(ui, |ui| self.stage.show(ui, model, &mut view.camera));
        if view != shown {
            *lock(&self.shared.params.editor_view) = view;
        }
    }
}
