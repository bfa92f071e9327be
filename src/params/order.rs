//! Hosts know a parameter by its place in the list too, so those of a later release come after all earlier ones.

use std::{collections::BTreeMap, ops::Deref};

use nice_plug::prelude::*;

use super::{OrmiaParams, ParamTree};
use crate::directory;

/// The slots and spots that the list began with.
pub const FIRST_BANK: usize = 4;

impl Deref for OrmiaParams {
    type Target = ParamTree;

    fn deref(&self) -> &ParamTree {
        &self.0
    }
}

// SAFETY: these are the tree's own pointers, which live as long as it does.
unsafe impl Params for OrmiaParams {
    fn param_map(&self) -> Vec<(String, ParamPtr, String)> {
        let mut map = self.0.param_map();
        let number = |id: &str| id.rsplit('_').next()?.parse::<usize>().ok();
        map.sort_by_key(|(id, _, _)| {
            let is_second = id.starts_with("excluded")
                || ["trust_input", "capture"].contains(&&**id)
                || number(id).is_some_and(|number| number > FIRST_BANK);
            if id == "isolation" || id.starts_with("slot_") { 2 } else { u8::from(is_second) }
        });
        map
    }

    fn serialize_fields(&self) -> BTreeMap<String, String> {
        self.0.serialize_fields()
    }

    fn deserialize_fields(&self, serialized: &BTreeMap<String, String>) {
        self.0.deserialize_fields(serialized);
        directory::refresh();
    }
}
