//! Simulates rooms, trains Ormia's models in them, and scores the result.

pub mod evaluate;
pub mod learn;
pub mod recordings;
pub mod scene;
pub mod simulate;
pub mod sounds;
