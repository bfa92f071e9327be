//! The editor in the host's window: its size, its keyboard, and its way to the host's main thread.

use std::{
    cell::{Cell, Ref, RefCell},
    error::Error,
    sync::{Arc, Mutex, atomic::Ordering::Relaxed},
};

use egui::{Ui, Vec2, ViewportCommand, vec2};
use nice_plug::{
    context::gui::GuiContext,
    editor::{
        self, HostMethods, ParentWindowHandle, SpawnedEditor,
        dpi::{LogicalSize, NativeSize},
    },
    prelude::{ParamSetter, ResizeHint},
};
use nice_plug_egui::{
    EguiEditor, EguiEditorState, EguiNiceSettings, Frame, NiceEguiApp, RepaintNotifier, baseview, create_egui_editor,
    resizable_window::ResizableWindow,
};

use super::{
    edits::Edits,
    keyboard::Keyboard,
    threads::{Handle, MainThread, WINDOW_HAS_A_THREAD, wrap_host},
};
use crate::{adapter::AnyShared, shared::lock};

/// A later change of size is the user's.
const OPENING_S: f64 = 2.0;

/// What a window shows.
pub trait Content: Send + 'static {
    fn open(&mut self, context: &egui::Context);
    fn show(&mut self, ui: &mut Ui, setter: &ParamSetter);
}

#[derive(Clone, Copy)]
pub struct Sizes {
    pub smallest: Vec2,
    pub usual: Vec2,
    pub largest: Vec2,
}

pub struct PluginEditor {
    lasting: Lasting,
    /// Built anew when a state has brought another size, since its own cannot be set.
    framework: RefCell<(EguiEditor<Window>, Arc<EguiEditorState>)>,
    /// Ardour takes the first size that it is told after opening as the least that it allows.
    answers_smallest: Cell<bool>,
}

/// What outlasts each window.
#[derive(Clone)]
struct Lasting {
    shared: AnyShared,
    editor: Arc<Mutex<dyn Content>>,
    sizes: Sizes,
    saved_size: Arc<Mutex<Option<[u16; 2]>>>,
    main_thread: MainThread,
}

struct Window {
    lasting: Lasting,
    host: Option<GuiContext>,
    keyboard: Keyboard,
    /// Ardour takes its own toolbar out of the size that a window opens with, so that size is asked for again.
    size_to_regain: Option<Vec2>,
}

fn logical(size: Vec2) -> LogicalSize<f32> {
    LogicalSize::new(size.x, size.y)
}

impl Lasting {
    fn resize_hint(&self) -> ResizeHint {
        ResizeHint::resizable()
            .with_min_max_logical_size(Some(logical(self.sizes.smallest)), Some(logical(self.sizes.largest)))
    }

    fn is_in_ardour_on_x11(&self) -> bool {
        cfg!(target_os = "linux") && self.shared.host_is_ardour.load(Relaxed)
    }

    fn saved_size(&self) -> Vec2 {
        let Sizes { smallest, usual, largest } = self.sizes;
        lock(&self.saved_size).map_or(usual, |size| Vec2::from(size.map(f32::from)).clamp(smallest, largest))
    }

    fn framework(&self) -> Option<(EguiEditor<Window>, Arc<EguiEditorState>)> {
        let state = EguiEditorState::from_size(logical(self.saved_size()), 1.0);
        let settings = EguiNiceSettings::new().with_tile("Ormia").with_resize_hint(self.resize_hint());
        let window = Window { lasting: self.clone(), host: None, keyboard: Keyboard::default(), size_to_regain: None };
        Some((create_egui_editor(state.clone(), RepaintNotifier::default(), settings, window)?, state))
    }
}

impl PluginEditor {
    pub(super) fn new(
        shared: AnyShared,
        content: impl Content,
        sizes: Sizes,
        saved_size: Arc<Mutex<Option<[u16; 2]>>>,
    ) -> Option<Self> {
        let lasting = Lasting {
            shared,
            editor: Arc::new(Mutex::new(content)),
            sizes,
            saved_size,
            main_thread: MainThread::default(),
        };
        Some(Self { framework: RefCell::new(lasting.framework()?), lasting, answers_smallest: Cell::new(false) })
    }

    fn framework(&self) -> Ref<'_, (EguiEditor<Window>, Arc<EguiEditorState>)> {
        let state = self.framework.borrow().1.clone();
        let LogicalSize { width, height } = state.logical_size();
        if !state.is_open() && (self.lasting.saved_size() - vec2(width, height)).length() > 2.0 {
            self.lasting.framework().map(|rebuilt| self.framework.replace(rebuilt));
        }
        self.framework.borrow()
    }
}

impl editor::Editor for PluginEditor {
    type Handle = Handle;

    fn spawn(
        &self,
        parent: Option<ParentWindowHandle>,
        wait_for_parent: bool,
        fallback_scale_factor: Option<f64>,
        context: GuiContext,
        host: Option<HostMethods>,
    ) -> Result<SpawnedEditor<Handle>, Box<dyn Error>> {
        let Lasting { shared, main_thread, .. } = &self.lasting;
        let edits = Arc::new(Edits::new(shared.clone(), context));
        let (host, callbacks) = host.map(|host| wrap_host(host, shared, main_thread, &edits)).unzip();
        let SpawnedEditor { handle, window } =
            self.framework().0.spawn(parent, wait_for_parent, fallback_scale_factor, GuiContext::new(edits), host)?;
        self.answers_smallest.set(self.lasting.is_in_ardour_on_x11());
        Ok(SpawnedEditor {
            handle: Handle { inner: handle, shared: shared.clone(), main_thread: main_thread.clone() },
            window: (window, callbacks),
        })
    }

    fn size(&self) -> NativeSize<u32> {
        let (editor, state) = &*self.framework();
        let scale = f64::from(state.physical_size().width) / f64::from(state.logical_size().width);
        if self.answers_smallest.take() {
            NativeSize::from_size(logical(self.lasting.sizes.smallest).into(), scale)
        } else {
            editor.size()
        }
    }

    fn resize_hint(&self) -> ResizeHint {
        self.lasting.resize_hint()
    }

    unsafe fn assume_standalone_in_process(&self) {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.framework().0.assume_standalone_in_process() }
    }
}

impl NiceEguiApp for Window {
    fn build(&mut self, context: egui::Context, host: GuiContext, _: &mut Frame) -> Result<(), baseview::HandlerError> {
        (self.host, self.keyboard) = (Some(host), Keyboard::default());
        self.size_to_regain = self.lasting.is_in_ardour_on_x11().then(|| self.lasting.saved_size());
        lock(&self.lasting.editor).open(&context);
        Ok(())
    }

    fn ui(&mut self, ui: &mut Ui, frame: &mut Frame) {
        let (Some(host), Lasting { shared, editor, main_thread, sizes, saved_size }) = (&self.host, &self.lasting)
        else {
            return;
        };
        let size = ui.max_rect().size();
        *lock(saved_size) = Some([size.x, size.y].map(|side| side.round() as u16));
        ResizableWindow::new("window")
            .min_size(sizes.smallest)
            .max_size(sizes.largest)
            .show(ui, |ui| lock(editor).show(ui, &host.param_setter()));
        let dragged_to = ui.ctx().viewport(|viewport| {
            viewport
                .commands
                .iter()
                .find_map(|command| if let ViewportCommand::InnerSize(size) = command { Some(*size) } else { None })
        });
        let lost = self.size_to_regain.filter(|_| ui.input(|input| input.time) < OPENING_S);
        if let Some(wanted) = dragged_to.or(lost).filter(|wanted| WINDOW_HAS_A_THREAD && *wanted != size) {
            main_thread.request_size(logical(wanted).into());
        }
        self.keyboard.place_focus(ui.ctx(), frame.baseview_window());
        match shared.relay.as_ref().filter(|relay| relay.has_news()) {
            Some(_) if WINDOW_HAS_A_THREAD => main_thread.call(),
            Some(relay) => relay.flush(),
            None => {}
        }
    }
}
