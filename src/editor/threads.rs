//! Between the window's thread and the host's. Under X11 they are two.
//!
//! nice-plug-egui 0.6 never says that its window has closed. And baseview 0.4 may return from closing while the
//! window's thread is still releasing OpenGL, when the host is free to destroy the parent window and unload the plugin.

use std::{
    cell::{Cell, RefCell},
    error::Error,
    rc::Rc,
    sync::{
        Arc, Mutex,
        atomic::Ordering::Relaxed,
        mpsc::{Receiver, Sender, channel},
    },
    thread::{self, ThreadId},
    time::Duration,
};

use nice_plug::editor::{
    EditorHandle, HostCallbacks, HostMainThreadCaller, HostMethods, ParentWindowHandle,
    dpi::{NativeSize, Size},
};
use nice_plug_egui::{EguiEditorHandle, baseview};

use super::edits::Edits;
use crate::{adapter::AnyShared, shared::lock};

pub const WINDOW_HAS_A_THREAD: bool = cfg!(target_os = "linux");
/// A stuck graphics driver must not hang the host.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

thread_local! {
    static UNTIL_THREAD_ENDS: Cell<Option<Sender<()>>> = const { Cell::new(None) };
}

/// Has the host's main thread pass on a VST3 relay's news and a wish for another size, while a window is open.
#[derive(Clone, Default)]
pub struct MainThread {
    host: Arc<Mutex<Option<Box<dyn HostMainThreadCaller>>>>,
    wanted_size: Arc<Mutex<Option<Size>>>,
}

impl MainThread {
    pub fn call(&self) {
        lock(&self.host).iter_mut().for_each(|host| host.call_main_thread());
    }

    /// baseview asks the host only after the window has resized itself, which a GTK socket, as in Ardour, prevents.
    pub fn request_size(&self, size: Size) {
        *lock(&self.wanted_size) = Some(size);
        self.call();
    }
}

type Callbacks = Rc<RefCell<Box<dyn HostCallbacks>>>;

/// Returns the methods to give the framework, and those to keep with the window.
pub fn wrap_host(
    host: HostMethods,
    shared: &AnyShared,
    main_thread: &MainThread,
    edits: &Arc<Edits>,
) -> (HostMethods, Callbacks) {
    let ((alive, ended), callbacks) = (channel(), Rc::new(RefCell::new(host.callbacks)));
    *lock(&main_thread.host) = Some(host.main_thread_caller);
    let methods = HostMethods {
        callbacks: Box::new(OnMainThread {
            host: callbacks.clone(),
            ended,
            shared: shared.clone(),
            edits: edits.clone(),
        }),
        main_thread_caller: Box::new(OnWindowThread {
            host: main_thread.clone(),
            alive: WINDOW_HAS_A_THREAD.then_some(alive),
            main_thread: thread::current().id(),
        }),
    };
    (methods, callbacks)
}

pub struct Handle {
    pub inner: EguiEditorHandle,
    pub shared: AnyShared,
    pub main_thread: MainThread,
}

impl EditorHandle for Handle {
    type Window = (baseview::Window, Option<Callbacks>);
    type Error = baseview::Error;

    fn host_main_thread_callback(&self, (window, host): &Self::Window) {
        self.inner.host_main_thread_callback(window);
        self.shared.relay.iter().for_each(|relay| relay.flush());
        let wanted_size = lock(&self.main_thread.wanted_size).take();
        if let Some((size, host)) = wanted_size.zip(host.as_ref()) {
            // A host that refuses leaves the window as it is.
            let _ = request_resize(host, size, window.size().scale_factor);
        }
    }

    fn run_until_closed((window, _): Self::Window) -> Result<(), Self::Error> {
        EguiEditorHandle::run_until_closed(window)
    }

    fn set_parent(&self, parent: ParentWindowHandle, (window, _): &Self::Window) -> Result<(), Self::Error> {
        self.inner.set_parent(parent, window)
    }

    fn show(&self, (window, _): &Self::Window) -> Result<(), Self::Error> {
        self.inner.show(window)
    }

    fn hide(&self, (window, _): &Self::Window) -> Result<(), Self::Error> {
        self.inner.hide(window)
    }

    fn set_size(&self, size: NativeSize<u32>, (window, _): &Self::Window) -> Result<(), Self::Error> {
        self.inner.set_size(size, window)
    }

    fn adjust_size(&self, size: NativeSize<u32>, (window, _): &Self::Window) -> Option<NativeSize<u32>> {
        self.inner.adjust_size(size, window)
    }

    fn set_fallback_scale_factor(&self, scale_factor: f64, (window, _): &Self::Window) -> Result<(), Self::Error> {
        self.inner.set_fallback_scale_factor(scale_factor, window)
    }

    fn state_changed(&self) {
        self.inner.state_changed();
    }

    fn param_value_changed(&self, id: &str, normalized: f32) {
        self.inner.param_value_changed(id, normalized);
    }

    fn param_modulation_changed(&self, id: &str, offset: f32) {
        self.inner.param_modulation_changed(id, offset);
    }
}

/// Fails if the host is still answering an earlier request.
fn request_resize(host: &Callbacks, size: Size, scale_factor: f64) -> Result<(), Box<dyn Error>> {
    host.try_borrow_mut()?.request_resize(size, scale_factor)
}

/// The last thing that closing drops on the host's thread.
struct OnMainThread {
    host: Callbacks,
    ended: Receiver<()>,
    shared: AnyShared,
    edits: Arc<Edits>,
}

impl HostCallbacks for OnMainThread {
    fn request_resize(&mut self, size: Size, scale_factor: f64) -> Result<(), Box<dyn Error>> {
        request_resize(&self.host, size, scale_factor)
    }

    fn destroyed(&mut self) {
        self.host.borrow_mut().destroyed();
    }
}

impl Drop for OnMainThread {
    fn drop(&mut self) {
        // Nothing is ever sent: the wait ends when the sender is dropped.
        let _ = self.ended.recv_timeout(LONGEST_WAIT);
        self.shared.editor_is_open.store(false, Relaxed);
        self.edits.release_all();
        self.shared.relay.iter().for_each(|relay| relay.flush());
    }
}

/// Among the first things that the window's thread drops.
struct OnWindowThread {
    host: MainThread,
    alive: Option<Sender<()>>,
    main_thread: ThreadId,
}

impl HostMainThreadCaller for OnWindowThread {
    fn call_main_thread(&mut self) {
        self.host.call();
    }
}

impl Drop for OnWindowThread {
    fn drop(&mut self) {
        if thread::current().id() != self.main_thread {
            UNTIL_THREAD_ENDS.set(self.alive.take());
        }
    }
}
