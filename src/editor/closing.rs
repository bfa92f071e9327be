//! Finishes closing the editor before the host goes on.
//!
//! nice-plug-egui 0.6 never says that its window has closed. And under X11, baseview 0.4 may return while the window's
//! thread is still releasing OpenGL, when the host is free to destroy the parent window and unload the plugin.

use std::{
    cell::Cell,
    error::Error,
    sync::{
        Arc,
        atomic::Ordering::Relaxed,
        mpsc::{Receiver, Sender, channel},
    },
    thread::{self, ThreadId},
    time::Duration,
};

use nice_plug::{
    context::gui::GuiContext,
    editor::{
        Editor, HostCallbacks, HostMainThreadCaller, HostMethods, ParentWindowHandle, ResizeHint, SpawnedEditor,
        dpi::{NativeSize, Size},
    },
};

use crate::shared::Shared;

const WINDOW_HAS_A_THREAD: bool = cfg!(target_os = "linux");
/// A stuck graphics driver must not hang the host.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

thread_local! {
    static UNTIL_THREAD_ENDS: Cell<Option<Sender<()>>> = const { Cell::new(None) };
}

pub struct ClosesFully<E> {
    pub editor: E,
    pub shared: Arc<Shared>,
}

impl<E: Editor> Editor for ClosesFully<E> {
    type Handle = E::Handle;

    fn spawn(
        &self,
        parent: Option<ParentWindowHandle>,
        wait_for_parent: bool,
        fallback_scale_factor: Option<f64>,
        context: GuiContext,
        host: Option<HostMethods>,
    ) -> Result<SpawnedEditor<E::Handle>, Box<dyn Error>> {
        let (alive, ended) = channel();
        let host = host.map(|host| HostMethods {
            callbacks: Box::new(OnMainThread { host: host.callbacks, ended, shared: self.shared.clone() }),
            main_thread_caller: Box::new(OnWindowThread {
                host: host.main_thread_caller,
                alive: WINDOW_HAS_A_THREAD.then_some(alive),
                main_thread: thread::current().id(),
            }),
        });
        self.editor.spawn(parent, wait_for_parent, fallback_scale_factor, context, host)
    }

    fn size(&self) -> NativeSize<u32> {
        self.editor.size()
    }

    fn resize_hint(&self) -> ResizeHint {
        self.editor.resize_hint()
    }

    unsafe fn assume_standalone_in_process(&self) {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.editor.assume_standalone_in_process() }
    }
}

/// The last thing that closing drops on the host's thread.
struct OnMainThread {
    host: Box<dyn HostCallbacks>,
    ended: Receiver<()>,
    shared: Arc<Shared>,
}

impl HostCallbacks for OnMainThread {
    fn request_resize(&mut self, size: Size, scale_factor: f64) -> Result<(), Box<dyn Error>> {
        self.host.request_resize(size, scale_factor)
    }

    fn destroyed(&mut self) {
        self.host.destroyed();
    }
}

impl Drop for OnMainThread {
    fn drop(&mut self) {
        // Nothing is ever sent: the wait ends when the sender is dropped.
        let _ = self.ended.recv_timeout(LONGEST_WAIT);
        self.shared.editor_is_open.store(false, Relaxed);
    }
}

/// Among the first things that the window's thread drops.
struct OnWindowThread {
    host: Box<dyn HostMainThreadCaller>,
    alive: Option<Sender<()>>,
    main_thread: ThreadId,
}

impl HostMainThreadCaller for OnWindowThread {
    fn call_main_thread(&mut self) {
        self.host.call_main_thread();
    }
}

impl Drop for OnWindowThread {
    fn drop(&mut self) {
        if thread::current().id() != self.main_thread {
            UNTIL_THREAD_ENDS.set(self.alive.take());
        }
    }
}
