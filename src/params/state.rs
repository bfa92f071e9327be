//! Loads a saved state, whatever release saved it and whatever damage it has.

use nice_plug::{params::InternalParamMut, plugin::ParamValue, prelude::*};

pub trait Saved: Params + Default {
    /// The field that checks itself, and is too large to be read twice.
    const BULK: &str;

    /// Gives its default to every setting that `state` lacks, or holds with a wrong type or outside its range.
    fn repair(state: &mut PluginState) {
        migrate(state);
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
        let bulk = state.fields.remove(Self::BULK).filter(|bulk| bulk != "null");
        // A field that cannot be read leaves the default in place.
        defaults.deserialize_fields(&state.fields);
        state.fields = defaults.serialize_fields();
        // Whatever it has become, it is passed on as text, so that its damage is reported.
        let as_text = |bulk: String| {
            if serde_json::from_str::<String>(&bulk).is_ok() { bulk } else { serde_json::Value::from(bulk).to_string() }
        };
        state.fields.extend(bulk.map(|bulk| (Self::BULK.into(), as_text(bulk))));
    }

    fn load(&self, mut state: PluginState) {
        Self::repair(&mut state);
        for (id, pointer, _) in self.param_map() {
            // SAFETY: the pointers lead into `self`, and the values behind them are atomic.
            unsafe {
                match (pointer, &state.params[&id]) {
                    (ParamPtr::FloatParam(param), ParamValue::F32(value)) => (*param)._internal_set_plain_value(*value),
                    (ParamPtr::IntParam(param), ParamValue::I32(value)) => (*param)._internal_set_plain_value(*value),
                    (ParamPtr::BoolParam(param), ParamValue::Bool(value)) => (*param)._internal_set_plain_value(*value),
                    (ParamPtr::EnumParam(param), ParamValue::String(choice)) => (*param).set_from_id(choice),
                    _ => pointer._internal_set_normalized_value(pointer.default_normalized_value()),
                };
            }
        }
        self.deserialize_fields(&state.fields);
    }
}

/// 0.1.0 saved a REAPER target that nobody had chosen. Unless it was in use, it becomes unchosen.
fn migrate(state: &mut PluginState) {
    let old_defaults = [("reaper_fx", 1), ("reaper_azimuth", 1), ("reaper_elevation", 2)];
    let is_untouched =
        |(id, default): &(&str, i32)| matches!(state.params.get(*id), Some(ParamValue::I32(value)) if value == default);
    let is_in_use = matches!(state.params.get("osc_preset"), Some(ParamValue::String(preset)) if preset == "reaper");
    if state.version == "0.1.0" && !is_in_use && old_defaults.iter().all(is_untouched) {
        old_defaults.iter().for_each(|(id, _)| drop(state.params.remove(*id)));
    }
}
