//! VST3 hosts take edits and notices only on their main thread. This carries them there.

use std::{
    collections::VecDeque,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicU32, Ordering::*},
    },
    thread::{self, ThreadId},
};

use nice_plug::prelude::{AtomicF32, ParamPtr};
use vst3::{
    Class, ComPtr, ComRef, ComWrapper,
    Steinberg::{
        FUnknown,
        Linux::{IRunLoop, IRunLoopTrait, ITimerHandler, ITimerHandlerTrait},
        Vst::{
            IComponentHandler, IComponentHandler2, IComponentHandler2Trait, IComponentHandlerTrait, ParamID,
            RestartFlags_,
        },
        kResultOk,
    },
};

use super::{ECHOES, Edit, OUTPUTS, output_id, vst3_params::ParamTable};
use crate::{params::Saved, shared::lock};

const TIMER_MS: u64 = 10;

pub struct EditRelay {
    pub(super) table: ParamTable,
    main_thread: ThreadId,
    /// From the audio thread. A gesture's number is odd while it lasts.
    gestures: [AtomicU32; OUTPUTS],
    values: [AtomicF32; OUTPUTS],
    /// The latest values that the host was given, as rings.
    given: [[AtomicF32; ECHOES]; OUTPUTS],
    /// The audio's latency, and what the host knows of it.
    latency: AtomicU32,
    told_latency: AtomicU32,
    is_dirty: AtomicBool,
    has_news: AtomicBool,
    has_timer: AtomicBool,
    /// Never locked across a call to the host, which may call back.
    host: Mutex<Host>,
}

#[derive(Default)]
struct Host {
    handler: Option<ComPtr<IComponentHandler>>,
    timer: Option<(ComPtr<IRunLoop>, ComPtr<ITimerHandler>)>,
    /// The gesture and the value that the host was last told of.
    told: [(u32, f32); OUTPUTS],
    given: [usize; OUTPUTS],
    /// From the editor, which under X11 has a thread of its own.
    edits: VecDeque<(ParamID, Edit)>,
}

impl EditRelay {
    /// On the main thread.
    pub(super) fn new(params: Arc<impl Saved>) -> Self {
        Self {
            table: ParamTable::new(params),
            main_thread: thread::current().id(),
            gestures: Default::default(),
            values: Default::default(),
            given: std::array::from_fn(|_| std::array::from_fn(|_| f32::NAN.into())),
            latency: AtomicU32::new(0),
            told_latency: AtomicU32::new(0),
            is_dirty: AtomicBool::new(false),
            has_news: AtomicBool::new(false),
            has_timer: AtomicBool::new(false),
            host: Mutex::default(),
        }
    }

    /// Whether edits reach the host while the editor is closed. On Linux that takes a timer from the host.
    pub fn works_while_closed(&self) -> bool {
        !cfg!(target_os = "linux") || self.has_timer.load(Relaxed)
    }

    /// This and the next four are wait-free, for the audio thread.
    pub fn begin_output(&self, output: usize, value: f32) {
        self.values[output].store(value, Relaxed);
        self.gestures[output].fetch_or(1, Release);
        self.has_news.store(true, Release);
    }

    pub fn move_output(&self, output: usize, value: f32) {
        self.values[output].store(value, Relaxed);
        self.has_news.fetch_or(self.gestures[output].load(Relaxed) % 2 == 1, Release);
    }

    pub fn end_output(&self, output: usize) {
        let gesture = self.gestures[output].load(Relaxed);
        self.gestures[output].store(gesture.wrapping_add(gesture % 2), Release);
        self.has_news.fetch_or(gesture % 2 == 1, Release);
    }

    /// These go by the clock, so the audio thread may not have come to them yet when the host hands them back.
    pub fn given_values(&self, output: usize) -> impl Iterator<Item = f32> {
        self.given[output].iter().map(|value| value.load(Acquire))
    }

    pub fn set_latency(&self, samples: u32) {
        self.latency.store(samples, Relaxed);
        self.has_news.store(true, Release);
    }

    /// For a host that has asked before activating, and so needs no notice.
    pub(super) fn set_known_latency(&self, samples: u32) {
        [&self.latency, &self.told_latency].iter().for_each(|latency| latency.store(samples, Relaxed));
    }

    pub fn edit(&self, param: ParamPtr, edit: Edit) {
        lock(&self.host).edits.extend(self.table.edited(param).map(|id| (id, edit)));
        self.has_news.store(true, Release);
    }

    pub(super) fn mark_dirty(&self) {
        self.is_dirty.store(true, Relaxed);
        self.has_news.store(true, Release);
    }

    pub fn has_news(&self) -> bool {
        self.has_news.load(Acquire)
    }

    /// For the worker. `call` asks the framework for a [`Self::flush`] on the main thread, which it can give
    /// everywhere but on Linux.
    pub fn wake_main_thread(&self, call: impl Fn()) {
        if !cfg!(target_os = "linux") {
            if self.has_news.swap(false, Acquire) {
                call();
            }
        } else if !self.has_timer.load(Relaxed) {
            // Edits can wait for the editor. Tracks that play out of step cannot.
            self.tell_latency();
        }
    }

    /// Does nothing off the main thread.
    pub fn flush(&self) {
        let Some(handler) = self.handler().filter(|_| thread::current().id() == self.main_thread) else { return };
        self.has_news.swap(false, Acquire);
        let send = |id: ParamID, edit: Edit| {
            // SAFETY: the handler is alive while it is referenced, and this is the main thread.
            unsafe {
                match edit {
                    Edit::Begin => handler.beginEdit(id),
                    Edit::Set(value) => handler.performEdit(id, value.into()),
                    Edit::End => handler.endEdit(id),
                };
            }
        };
        std::iter::from_fn(|| lock(&self.host).edits.pop_front()).for_each(|(id, edit)| send(id, edit));
        for output in 0..OUTPUTS {
            let (gesture, value) = (self.gestures[output].load(Acquire), self.values[output].load(Relaxed));
            let (told_gesture, told_value) = std::mem::replace(&mut lock(&self.host).told[output], (gesture, value));
            let [was_held, is_held] = [told_gesture, gesture].map(|gesture| gesture % 2 == 1);
            let is_new = gesture != told_gesture;
            let is_moved = is_held && (is_new || value != told_value);
            if is_moved {
                let newest = &mut lock(&self.host).given[output];
                *newest = (*newest + 1) % ECHOES;
                self.given[output][*newest].store(value, Release);
            }
            let edits =
                [(was_held && is_new, Edit::End), (is_held && is_new, Edit::Begin), (is_moved, Edit::Set(value))];
            edits.into_iter().filter(|(is_due, _)| *is_due).for_each(|(_, edit)| send(output_id(output), edit));
        }
        if self.is_dirty.swap(false, Relaxed) {
            // SAFETY: as above.
            handler.cast::<IComponentHandler2>().map(|handler| unsafe { handler.setDirty(1) });
        }
        self.tell_latency();
    }

    fn tell_latency(&self) {
        let latency = self.latency.load(Relaxed);
        if self.told_latency.swap(latency, Relaxed) != latency {
            // SAFETY: the handler is alive while it is referenced.
            self.handler().map(|handler| unsafe { handler.restartComponent(RestartFlags_::kLatencyChanged) });
        }
    }

    pub(super) fn handler(&self) -> Option<ComPtr<IComponentHandler>> {
        lock(&self.host).handler.clone()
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
        if self.0.has_news() {
            self.0.flush();
        }
    }
}
