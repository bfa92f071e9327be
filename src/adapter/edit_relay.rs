//! VST3 hosts record automation only from edits made on their main thread. This carries them there.

use std::{
    cell::RefCell,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicU32, Ordering::*},
    },
    thread::{self, ThreadId},
};

use nice_plug::prelude::AtomicF32;
use vst3::{
    Class, ComPtr, ComRef, ComWrapper,
    Steinberg::{
        FUnknown,
        Linux::{IRunLoop, IRunLoopTrait, ITimerHandler, ITimerHandlerTrait},
        Vst::{IComponentHandler, IComponentHandlerTrait},
        kResultOk,
    },
};

use super::{Edit, OUTPUTS, output_id};
use crate::shared::lock;

const TIMER_MS: u64 = 15;

thread_local! {
    static FOR_NEW_INSTANCE: RefCell<Option<Arc<EditRelay>>> = const { RefCell::new(None) };
}

pub struct EditRelay {
    main_thread: ThreadId,
    /// From the audio thread. A gesture's number is odd while it lasts.
    gestures: [AtomicU32; OUTPUTS],
    values: [AtomicF32; OUTPUTS],
    has_news: AtomicBool,
    has_timer: AtomicBool,
    /// Used on the main thread only.
    host: Mutex<Host>,
}

#[derive(Default)]
struct Host {
    handler: Option<ComPtr<IComponentHandler>>,
    timer: Option<(ComPtr<IRunLoop>, ComPtr<ITimerHandler>)>,
    /// The gesture and the value that the host was last told of.
    told: [(u32, f32); OUTPUTS],
}

impl EditRelay {
    /// Makes a relay on the main thread, for the plugin that `create` builds.
    pub(super) fn around<T>(create: impl FnOnce() -> T) -> (Arc<Self>, T) {
        let relay = Arc::new(Self {
            main_thread: thread::current().id(),
            gestures: Default::default(),
            values: Default::default(),
            has_news: AtomicBool::new(false),
            has_timer: AtomicBool::new(false),
            host: Mutex::default(),
        });
        FOR_NEW_INSTANCE.set(Some(relay.clone()));
        (relay, create())
    }

    pub fn of_new_instance() -> Option<Arc<Self>> {
        FOR_NEW_INSTANCE.take()
    }

    /// Whether edits reach the host while the editor is closed. On Linux that takes a timer from the host.
    pub fn works_while_closed(&self) -> bool {
        !cfg!(target_os = "linux") || self.has_timer.load(Relaxed)
    }

    /// Wait-free, for the audio thread.
    pub fn note(&self, output: usize, edit: Edit) {
        let gesture = self.gestures[output].load(Relaxed);
        match edit {
            Edit::Begin => {}
            Edit::Set(value) => {
                self.values[output].store(value, Relaxed);
                self.gestures[output].store(gesture | 1, Release);
            }
            Edit::End => self.gestures[output].store(gesture.wrapping_add(gesture & 1), Release),
        }
        self.has_news.store(true, Release);
    }

    /// Whether the worker should have the main thread call [`Self::flush`].
    pub fn take_call_request(&self) -> bool {
        !self.has_timer.load(Relaxed) && self.has_news.swap(false, Acquire)
    }

    /// Does nothing off the main thread, where the framework runs it on Linux while the editor is closed.
    pub fn flush(&self) {
        // A host may call back into the plugin from an edit, so the lock is not held across one.
        let Some(handler) = lock(&self.host).handler.clone().filter(|_| thread::current().id() == self.main_thread)
        else {
            return;
        };
        for output in 0..OUTPUTS {
            let (gesture, value, id) =
                (self.gestures[output].load(Acquire), self.values[output].load(Relaxed), output_id(output));
            let (told_gesture, told_value) = std::mem::replace(&mut lock(&self.host).told[output], (gesture, value));
            let [was_held, is_held] = [told_gesture, gesture].map(|gesture| gesture % 2 == 1);
            let is_new = gesture != told_gesture;
            // SAFETY: the handler is alive while it is referenced, and this is the main thread.
            unsafe {
                if was_held && is_new {
                    handler.endEdit(id);
                }
                if is_held && is_new {
                    handler.beginEdit(id);
                }
                if is_held && (is_new || value != told_value) {
                    handler.performEdit(id, value.into());
                }
            }
        }
    }

    pub(super) fn set_handler(&self, handler: Option<ComPtr<IComponentHandler>>) {
        lock(&self.host).handler = handler;
    }

    /// Starts a timer if `host_object` has a run loop and none is running yet.
    pub(super) fn offer_run_loop(self: &Arc<Self>, host_object: Option<ComRef<FUnknown>>) {
        let run_loop =
            host_object.filter(|_| !self.has_timer.load(Relaxed)).and_then(|object| object.cast::<IRunLoop>());
        let timer = run_loop
            .and_then(|run_loop| Some((run_loop, ComWrapper::new(Timer(self.clone())).to_com_ptr::<ITimerHandler>()?)));
        let Some((run_loop, timer)) = timer else { return };
        // SAFETY: both objects are kept until `disconnect` has unregistered the timer.
        if unsafe { run_loop.registerTimer(timer.as_ptr(), TIMER_MS) } == kResultOk {
            lock(&self.host).timer = Some((run_loop, timer));
            self.has_timer.store(true, Relaxed);
        }
    }

    pub(super) fn disconnect(&self) {
        let Host { timer, .. } = std::mem::take(&mut *lock(&self.host));
        self.has_timer.store(false, Relaxed);
        if let Some((run_loop, timer)) = timer {
            // SAFETY: this timer was registered with this run loop.
            unsafe { run_loop.unregisterTimer(timer.as_ptr()) };
        }
    }
}

struct Timer(Arc<EditRelay>);

impl Class for Timer {
    type Interfaces = (ITimerHandler,);
}

impl ITimerHandlerTrait for Timer {
    unsafe fn onTimer(&self) {
        if self.0.has_news.swap(false, Acquire) {
            self.0.flush();
        }
    }
}
