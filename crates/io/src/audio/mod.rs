//! Reading and writing audio files.
//!
//! `formats` decodes a file and notes what it declares, `layout` makes one description of its channels from that, and
//! `recording` streams them. `input` and `sources` find the files that belong together.

mod file;
mod formats;
mod input;
mod layout;
mod metadata;
mod recording;
mod sources;
mod track_names;
mod wav_output;

pub use file::AudioFile;
pub use input::Input;
pub use layout::Position;
pub use recording::Recording;
pub use sources::{has_audio_name, is_audio, is_own_render, is_signed};
pub use wav_output::WavOutput;

/// What a file says about itself.
#[derive(Debug, Clone, Default)]
pub struct Header {
    pub sample_rate_hz: u32,
    pub channels: usize,
    pub frames: Option<u64>,
    /// The Broadcast WAV time of its first sample, in samples after midnight.
    pub time_reference: Option<u64>,
    /// The program or recorder that wrote it.
    originator: Option<String>,
    /// Its scene and take, as its recorder gives them.
    slate: String,
    declared: layout::Declared,
    /// Whether the file was never finished, as after a power loss.
    is_unfinished: bool,
    /// Whether `frames` is only near the truth.
    is_length_rough: bool,
}
