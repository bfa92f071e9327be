//! Runs the product's front end over a scene's audio.

use ormia_core::{
    Frame,
    doa::{DoaNetwork, FrontEnd},
    dsp::stft::Stft,
};

/// Shows the front end to `on_hop` after each whole hop of `audio`.
pub fn each_hop(mut audio: &[Frame], sample_rate_hz: u32, network: &DoaNetwork, mut on_hop: impl FnMut(&FrontEnd)) {
    let (mut stft, mut front_end) = (Stft::new(sample_rate_hz), Box::<FrontEnd>::default());
    while let Some((hop, rest)) = audio.split_at_checked(stft.samples_to_next_hop()) {
        audio = rest;
        stft.push(hop);
        front_end.push(stft.transform(), network);
        on_hop(&front_end);
    }
}
