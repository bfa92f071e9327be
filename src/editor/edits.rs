//! The editor sets each parameter itself, and then tells the host.
//!
//! The framework would wait for the host to hand the value back. A host does not, if it leaves the parameter off its
//! list, as Ardour does with all that cannot be automated, or if it has stopped processing the plugin.

use std::sync::Mutex;

use nice_plug::{
    context::gui::{GuiContext, GuiContextInner},
    prelude::*,
};

use crate::{
    adapter::{AnyShared, Edit},
    shared::lock,
};

pub struct Edits {
    shared: AnyShared,
    framework: GuiContext,
    held: Mutex<Vec<ParamPtr>>,
}

impl Edits {
    pub fn new(shared: AnyShared, framework: GuiContext) -> Self {
        Self { shared, framework, held: Mutex::default() }
    }

    /// For a window that closes in the middle of a drag.
    pub fn release_all(&self) {
        for param in std::mem::take(&mut *lock(&self.held)) {
            // SAFETY: `shared` keeps the parameter alive.
            unsafe { self.tell_host(param, Edit::End) };
        }
    }

    /// # Safety
    ///
    /// `param` is one of this plugin's.
    unsafe fn tell_host(&self, param: ParamPtr, edit: Edit) {
        // SAFETY: as the caller vouches.
        unsafe {
            match (&self.shared.relay, edit) {
                (Some(relay), _) => relay.edit(param, edit),
                (None, Edit::Begin) => self.framework.raw_begin_set_parameter(param),
                (None, Edit::Set(value)) => self.framework.raw_set_parameter_normalized(param, value),
                (None, Edit::End) => self.framework.raw_end_set_parameter(param),
            }
        }
    }
}

impl GuiContextInner for Edits {
    fn plugin_api(&self) -> PluginApi {
        self.framework.plugin_api()
    }

    unsafe fn raw_begin_set_parameter(&self, param: ParamPtr) {
        lock(&self.held).push(param);
        // SAFETY: the editor passes only the plugin's own parameters.
        unsafe { self.tell_host(param, Edit::Begin) };
    }

    unsafe fn raw_set_parameter_normalized(&self, param: ParamPtr, normalized: f32) {
        // SAFETY: as above, and their values are atomic.
        unsafe {
            param._internal_set_normalized_value(normalized);
            self.tell_host(param, Edit::Set(normalized));
            if param.flags().contains(ParamFlags::NON_AUTOMATABLE) {
                self.shared.mark_changed();
            }
        }
    }

    unsafe fn raw_end_set_parameter(&self, param: ParamPtr) {
        lock(&self.held).retain(|held| *held != param);
        // SAFETY: as above.
        unsafe { self.tell_host(param, Edit::End) };
    }

    fn get_state(&self) -> PluginState {
        self.framework.get_state()
    }

    fn set_state(&self, state: PluginState) {
        self.framework.set_state(state);
    }

    fn request_restart(&self) {
        self.framework.request_restart();
    }
}
