//! The editor.

mod closing;
mod controls;
mod header;
mod history;
mod panels;
mod projection;
mod route_status;
mod scene;
mod stage;
#[cfg(test)]
mod tests;
mod theme;
mod timeline;

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use egui::{CentralPanel, Panel, Ui, Vec2, ViewportCommand, vec2};
use nice_plug::{
    context::gui::GuiContext,
    editor::dpi::LogicalSize,
    prelude::{ParamSetter, ResizeHint},
};
use nice_plug_egui::{
    EguiEditor, EguiEditorState, EguiNiceSettings, Frame, NiceEguiApp, RepaintNotifier, baseview, create_egui_editor,
    resizable_window::ResizableWindow,
};

use self::{closing::ClosesFully, history::History, panels::Panels, stage::Stage};
use crate::shared::{Shared, lock};

const SMALLEST: Vec2 = vec2(860.0, 580.0);
const USUAL: Vec2 = vec2(1080.0, 720.0);
const LARGEST: Vec2 = vec2(2560.0, 1600.0);
/// The time between frames while audio flows, and otherwise.
const LIVE_FRAME: Duration = Duration::from_millis(20);
const IDLE_FRAME: Duration = Duration::from_millis(100);

pub type PluginEditor = ClosesFully<EguiEditor<Window>>;

pub fn create(shared: Arc<Shared>) -> Option<PluginEditor> {
    let [smallest, usual, largest] = [SMALLEST, USUAL, LARGEST].map(|size| LogicalSize::new(size.x, size.y));
    let resizable = ResizeHint::resizable().with_min_max_logical_size(Some(smallest), Some(largest));
    let settings = EguiNiceSettings::new().with_tile("Ormia").with_resize_hint(resizable);
    let window = Window { editor: Editor::new(shared.clone()), host: None, size_to_restore: None };
    let editor =
        create_egui_editor(EguiEditorState::from_size(usual, 1.0), RepaintNotifier::default(), settings, window)?;
    Some(ClosesFully { editor, shared })
}

/// The editor in the host's window.
pub struct Window {
    editor: Editor,
    host: Option<GuiContext>,
    size_to_restore: Option<Vec2>,
}

impl NiceEguiApp for Window {
    fn build(&mut self, context: egui::Context, host: GuiContext, _: &mut Frame) -> Result<(), baseview::HandlerError> {
        self.host = Some(host);
        self.size_to_restore = lock(&self.editor.shared.params.editor_size)
            .map(|size| Vec2::from(size.map(f32::from)).clamp(SMALLEST, LARGEST));
        self.editor.open(&context);
        Ok(())
    }

    fn ui(&mut self, ui: &mut Ui, _: &mut Frame) {
        let Some(host) = &self.host else { return };
        let size = ui.max_rect().size();
        match self.size_to_restore.take() {
            Some(saved) if (saved - size).length() > 2.0 => ui.send_viewport_cmd(ViewportCommand::InnerSize(saved)),
            _ => *lock(&self.editor.shared.params.editor_size) = Some([size.x, size.y].map(|side| side.round() as u16)),
        }
        ResizableWindow::new("window")
            .min_size(SMALLEST)
            .max_size(LARGEST)
            .show(ui, |ui| self.editor.show(ui, &host.param_setter()));
    }
}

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
            .show(ui, |ui| self.panels.show(ui, model));
        Panel::bottom("timeline")
            .frame(well)
            .resizable(false)
            .exact_size(timeline_height)
            .show(ui, |ui| timeline::show(ui, model.history));
        CentralPanel::default().frame(well).show(ui, |ui| self.stage.show(ui, model));
    }
}
