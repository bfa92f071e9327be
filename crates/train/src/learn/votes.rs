//! Runs the product's front end over a scene's audio.

use ormia_core::{
    Frame,
    doa::{DoaNetwork, FrontEnd},
    dsp::stft::{HOPS_PER_STEP, Stft},
};

/// Shows the front end to `on_step` after each whole step of `audio`.
pub fn each_step(mut audio: &[Frame], sample_rate_hz: u32, network: &DoaNetwork, mut on_step: impl FnMut(&FrontEnd)) {
    let (mut stft, mut front_end) = (Stft::new(sample_rate_hz), Box::<FrontEnd>::default());
    while let Some((hop, rest)) = audio.split_at_checked(stft.samples_to_next_hop()) {
        audio = rest;
        stft.push(hop);
        front_end.push(stft.transform());
        if stft.hops().is_multiple_of(HOPS_PER_STEP) {
            front_end.step(network);
            on_step(&front_end);
        }
    }
}
