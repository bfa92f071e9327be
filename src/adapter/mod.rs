//! Entry points that wrap nice-plug 0.4.2's own, to add what it lacks:
//!
//! - buses declared as ambisonic, at any width;
//! - a side chain that may be narrow or absent, which the framework never sees;
//! - the render mode of each block;
//! - parameter output while the editor is closed.
//!
//! Each call is passed on to the framework unless it concerns one of these.

mod clap;
mod clap_ports;
mod edit_relay;
mod vst3;
mod vst3_factory;

use std::{cell::Cell, ptr};

pub use edit_relay::EditRelay;
use ormia_core::{SPOTS, control::SLOTS};

/// The parameters that the plugin writes: azimuth and elevation for each slot in turn.
pub const OUTPUTS: usize = 2 * SLOTS;
const SIDE_CHAIN_NAME: &str = "Spots";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Edit {
    Begin,
    Set(f32),
    End,
}

/// What the host's current `process` call carries beyond what the framework passes on.
struct Call<'a> {
    is_offline: bool,
    spots: [&'a [f32]; SPOTS],
    spot_count: usize,
    /// Takes an output's index, an edit and its sample.
    edit: &'a dyn Fn(usize, Edit, usize),
    /// The framework may split a call into blocks. This counts their samples.
    done: Cell<usize>,
}

thread_local! {
    static CALL: Cell<*const Call<'static>> = const { Cell::new(ptr::null()) };
}

impl<'a> Call<'a> {
    /// # Safety
    ///
    /// `channels` is null or holds `channel_count` pointers, each null or to `samples` values that last for `'a`.
    unsafe fn new(
        is_offline: bool,
        (channels, channel_count): (*const *mut f32, usize),
        samples: usize,
        edit: &'a dyn Fn(usize, Edit, usize),
    ) -> Self {
        let mut call = Self { is_offline, spots: [&[]; SPOTS], spot_count: 0, edit, done: Cell::new(0) };
        while !channels.is_null() && call.spot_count < channel_count.min(SPOTS) {
            // SAFETY: the index is below `channel_count`.
            let channel = unsafe { *channels.add(call.spot_count) };
            if channel.is_null() {
                break;
            }
            // SAFETY: the caller vouches for `samples` values.
            call.spots[call.spot_count] = unsafe { std::slice::from_raw_parts(channel, samples) };
            call.spot_count += 1;
        }
        call
    }

    /// Makes this call visible to [`with_host_block`] while `process` runs.
    fn around<T>(&self, process: impl FnOnce() -> T) -> T {
        CALL.set(ptr::from_ref(self).cast());
        let result = process();
        CALL.set(ptr::null());
        result
    }
}

/// The host's extras for one block.
pub struct HostBlock<'a> {
    pub is_offline: bool,
    call: &'a Call<'a>,
    spots: [&'a [f32]; SPOTS],
    start: usize,
}

impl HostBlock<'_> {
    /// As many channels as the side chain has, each as long as the block.
    pub fn spots(&self) -> &[&[f32]] {
        &self.spots[..self.call.spot_count]
    }

    /// Edits must come in order of `offset`, as must MIDI.
    pub fn edit(&self, output: usize, edit: Edit, offset: usize) {
        (self.call.edit)(output, edit, self.start + offset);
    }
}

/// Runs `process` for the next `samples` of the host's current call.
pub fn with_host_block(samples: usize, process: impl FnOnce(&HostBlock)) {
    // The standalone build has no host, and so no extras.
    let bare = Call { is_offline: false, spots: [&[]; SPOTS], spot_count: 0, edit: &|_, _, _| {}, done: Cell::new(0) };
    // SAFETY: the pointer is set only while `Call::around` borrows its target, further up this thread's stack.
    let call = unsafe { CALL.get().as_ref() }.unwrap_or(&bare);
    let start = call.done.replace(call.done.get() + samples);
    let spots = call.spots.map(|spot| spot.get(start..start + samples).unwrap_or_default());
    process(&HostBlock { is_offline: call.is_offline, call, spots, start });
}

/// The number by which hosts know an output: the framework's hash of `azimuth_1`, `elevation_1` and so on.
fn output_id(output: usize) -> u32 {
    let name = ["azimuth_", "elevation_"][output % 2].bytes().chain([b'1' + (output / 2) as u8]);
    name.fold(0u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into())) & (u32::MAX >> 1)
}
