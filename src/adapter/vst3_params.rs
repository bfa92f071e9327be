//! The host's parameter changes and saved states, applied straight to the parameters.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use nice_plug::prelude::{AtomicF32, ParamFlags, ParamPtr, PluginState};
use vst3::{
    ComRef,
    Steinberg::{IBStream, IBStreamTrait, Vst::*, int32, kResultOk},
};

use super::host_id;
use crate::params::Saved;

/// Far more than any state takes.
const MAX_STATE_BYTES: usize = 256 << 20;

pub struct ParamTable {
    load: Box<dyn Fn(PluginState) + Send + Sync>,
    /// By ID. The pointers lead into the parameters that `load` holds.
    entries: Vec<Entry>,
    has_pending: AtomicBool,
}

struct Entry {
    id: ParamID,
    param: ParamPtr,
    /// A value that the host has shown the controller and not yet given to the processor, or NaN.
    pending: AtomicF32,
}

impl Entry {
    fn set(&self, normalized: f32) {
        if normalized.is_finite() {
            // SAFETY: the table keeps the parameter alive, and its value is atomic.
            unsafe { self.param._internal_set_normalized_value(normalized) };
        }
    }
}

impl ParamTable {
    pub fn new(params: Arc<impl Saved>) -> Self {
        let entry = |(id, param, _): (String, ParamPtr, String)| Entry {
            id: host_id(id.bytes()),
            param,
            pending: f32::NAN.into(),
        };
        let mut entries: Vec<_> = params.param_map().into_iter().map(entry).collect();
        entries.sort_by_key(|entry| entry.id);
        Self { load: Box::new(move |state| params.load(state)), entries, has_pending: false.into() }
    }

    fn entry(&self, id: ParamID) -> Option<&Entry> {
        self.entries.binary_search_by_key(&id, |entry| entry.id).ok().map(|index| &self.entries[index])
    }

    /// Notes that the editor has overtaken the host on `param`, and returns its ID.
    pub fn edited(&self, param: ParamPtr) -> Option<ParamID> {
        let entry = self.entries.iter().find(|entry| entry.param == param)?;
        entry.pending.store(f32::NAN, Relaxed);
        Some(entry.id)
    }

    pub fn get(&self, id: ParamID) -> Option<f32> {
        let entry = self.entry(id)?;
        let pending = entry.pending.load(Relaxed);
        // SAFETY: the table keeps the parameter alive.
        Some(if pending.is_nan() { unsafe { entry.param.modulated_normalized_value() } } else { pending })
    }

    /// While automation plays, the controller is shown values that the processor has already gone past. So a value
    /// that could be automation waits: the next block drops it, and saving the state takes it.
    pub fn set_from_controller(&self, id: ParamID, normalized: f32, is_processing: bool) -> bool {
        let Some(entry) = self.entry(id).filter(|_| normalized.is_finite()) else { return false };
        // SAFETY: the table keeps the parameter alive.
        if is_processing && !unsafe { entry.param.flags() }.contains(ParamFlags::NON_AUTOMATABLE) {
            entry.pending.store(normalized, Relaxed);
            self.has_pending.store(true, Relaxed);
        } else {
            entry.set(normalized);
        }
        true
    }

    pub fn apply_pending(&self) {
        self.take_pending().for_each(|(entry, normalized)| entry.set(normalized));
    }

    fn take_pending(&self) -> impl Iterator<Item = (&Entry, f32)> {
        let entries = if self.has_pending.swap(false, Relaxed) { &self.entries[..] } else { &[] };
        entries.iter().map(|entry| (entry, entry.pending.swap(f32::NAN, Relaxed)))
    }

    /// Takes each parameter's last value in a block. Wait-free.
    ///
    /// # Safety
    ///
    /// `changes` is null or the host's, for the current block.
    pub unsafe fn apply_changes(&self, changes: *mut IParameterChanges) {
        self.take_pending().for_each(drop);
        // SAFETY: as the caller vouches. Queues and points are counted before they are read.
        unsafe {
            let Some(changes) = ComRef::from_raw(changes) else { return };
            for queue in
                (0..changes.getParameterCount()).filter_map(|index| ComRef::from_raw(changes.getParameterData(index)))
            {
                let (last, mut value) = (queue.getPointCount() - 1, 0.0);
                if last >= 0 && queue.getPoint(last, &mut 0, &mut value) == kResultOk {
                    self.entry(queue.getParameterId()).inspect(|entry| entry.set(value as f32));
                }
            }
        }
    }

    /// Tells whether `stream` held a state.
    pub fn load(&self, stream: ComRef<IBStream>) -> bool {
        let (mut bytes, mut piece, mut count) = (Vec::new(), [0u8; 4_096], 0);
        while bytes.len() < MAX_STATE_BYTES {
            // SAFETY: `piece` has room for what is asked. Some hosts report a short read as a failure.
            unsafe { stream.read(piece.as_mut_ptr().cast(), piece.len() as int32, &mut count) };
            match std::mem::take(&mut count) {
                ..=0 => break,
                count => bytes.extend(piece.iter().take(count as usize)),
            }
        }
        let Ok(state) = serde_json::from_slice::<PluginState>(&bytes) else { return false };
        self.take_pending().for_each(drop);
        (self.load)(state);
        true
    }
}
