//! The model files that ship with Ormia. They are a crate so that a packaged `ormia-core` can reach them.

pub const FULL: &[u8] = include_bytes!("full.ormia");
pub const VOICE: &[u8] = include_bytes!("voice.ormia");
pub const PHASE: &[u8] = include_bytes!("phase.ormia");
pub const ISOLATION: &[u8] = include_bytes!("isolation.ormia");
