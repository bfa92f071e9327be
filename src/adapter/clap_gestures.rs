//! The outputs' gestures and values as CLAP events.

use std::{
    ptr,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

use clap_sys::events::*;

use super::{Edit, OUTPUTS, output_id};

/// Each has a bit for each output.
#[derive(Default)]
pub struct Gestures {
    open: AtomicU32,
    /// Open at a deactivation, which has no queue to end them in.
    abandoned: AtomicU32,
}

impl Gestures {
    /// Tells whether any gesture now waits for [`Self::end_abandoned`].
    pub fn abandon(&self) -> bool {
        let open = self.open.swap(0, Relaxed);
        self.abandoned.fetch_or(open, Relaxed) | open != 0
    }

    /// # Safety
    ///
    /// `queue` is null or the host's output queue for the current call.
    pub unsafe fn end_abandoned(&self, queue: *const clap_output_events) {
        let abandoned = if queue.is_null() { 0 } else { self.abandoned.swap(0, Relaxed) };
        for output in (0..OUTPUTS).filter(|output| abandoned & 1 << output != 0) {
            // SAFETY: as the caller vouches.
            unsafe { self.push(queue, output, Edit::End, 0) };
        }
    }

    /// # Safety
    ///
    /// `queue` is null or the host's output queue for the current call.
    pub unsafe fn push(&self, queue: *const clap_output_events, output: usize, edit: Edit, time: u32) {
        let param_id = output_id(output);
        match edit {
            Edit::Begin => drop(self.open.fetch_or(1 << output, Relaxed)),
            Edit::Set(_) => {}
            Edit::End => drop(self.open.fetch_and(!(1 << output), Relaxed)),
        }
        // SAFETY: as the caller vouches.
        let Some(push) = (unsafe { queue.as_ref() }).and_then(|queue| queue.try_push) else { return };
        let header = |size: usize, type_| clap_event_header {
            size: size as u32,
            time,
            space_id: CLAP_CORE_EVENT_SPACE_ID,
            type_,
            flags: CLAP_EVENT_IS_LIVE,
        };
        let gesture =
            |type_| clap_event_param_gesture { header: header(size_of::<clap_event_param_gesture>(), type_), param_id };
        let value = |value: f32| clap_event_param_value {
            header: header(size_of::<clap_event_param_value>(), CLAP_EVENT_PARAM_VALUE),
            param_id,
            cookie: ptr::null_mut(),
            note_id: -1,
            port_index: -1,
            channel: -1,
            key: -1,
            value: value.into(),
        };
        // SAFETY: each event starts with its header, and the host copies it.
        unsafe {
            match edit {
                Edit::Begin => push(queue, ptr::from_ref(&gesture(CLAP_EVENT_PARAM_GESTURE_BEGIN)).cast()),
                Edit::Set(to) => push(queue, ptr::from_ref(&value(to)).cast()),
                Edit::End => push(queue, ptr::from_ref(&gesture(CLAP_EVENT_PARAM_GESTURE_END)).cast()),
            };
        }
    }
}
