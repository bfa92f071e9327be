//! Makes a saved state safe to load.

use nice_plug::{plugin::ParamValue, prelude::*};

use super::OrmiaParams;

impl OrmiaParams {
    /// Gives its default to every setting that `state` lacks, or holds with a wrong type or outside its range.
    pub fn repair(state: &mut PluginState) {
        let defaults = Self::default();
        for (id, pointer, _) in defaults.param_map() {
            let saved = state.params.remove(&id);
            // SAFETY: the pointers lead into `defaults`, which outlives this loop.
            let value = unsafe {
                let is_in_range = |value: f32| {
                    (pointer.preview_plain(0.0) - 1e-3..=pointer.preview_plain(1.0) + 1e-3).contains(&value)
                };
                match (pointer, saved) {
                    (ParamPtr::FloatParam(_), Some(ParamValue::F32(value))) if is_in_range(value) => {
                        ParamValue::F32(value)
                    }
                    (ParamPtr::IntParam(_), Some(ParamValue::I32(value))) if is_in_range(value as f32) => {
                        ParamValue::I32(value)
                    }
                    (ParamPtr::BoolParam(_), Some(ParamValue::Bool(value))) => ParamValue::Bool(value),
                    (ParamPtr::EnumParam(menu), Some(ParamValue::String(choice))) if (*menu).set_from_id(&choice) => {
                        ParamValue::String(choice)
                    }
                    (ParamPtr::FloatParam(_), _) => ParamValue::F32(pointer.default_plain_value()),
                    (ParamPtr::BoolParam(_), _) => ParamValue::Bool(pointer.default_plain_value() > 0.5),
                    _ => ParamValue::I32(pointer.default_plain_value() as i32),
                }
            };
            state.params.insert(id, value);
        }
        // A field that cannot be read leaves the default in place.
        defaults.deserialize_fields(&state.fields);
        state.fields = defaults.serialize_fields();
    }
}
