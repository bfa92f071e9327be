//! The project's take: how it is captured or opened, kept with its edits, and exported.
//!
//! `capturer` hears the ring's audio on the worker, `builder` makes a take of what it has heard, and `store` holds it.
//! `files` opens and exports. Whatever takes long is one of the `jobs`.

mod builder;
mod capturer;
pub mod files;
mod jobs;
mod store;

pub use builder::Builder;
pub use capturer::Capturer;
pub use jobs::Jobs;
pub use store::{Lineage, TakeReader, TakeStore, Version};
