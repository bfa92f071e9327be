//! Entry points that wrap nice-plug 0.4.2's own, to add what it lacks:
//!
//! - buses declared as ambisonic, at any width;
//! - a side chain of any width or none, which the framework never sees;
//! - the render mode of each block;
//! - parameter output while the editor is closed;
//! - under VST3, parameters, state and latency without the framework's task queue. Posting to it takes locks on the
//!   audio thread, and on Linux a task that outlives its instance ends a thread that all instances share, and then
//!   the host.
//!
//! Each call is passed on to the framework unless it concerns one of these.

mod clap;
mod clap_gestures;
mod clap_ports;
mod edit_relay;
mod link;
mod side_chain;
pub mod vst3;
mod vst3_factory;
mod vst3_params;
mod vst3_replicas;

use std::{any::Any, cell::Cell, ptr, sync::Arc};

pub use edit_relay::EditRelay;
pub use link::{AnyShared, HostLink, Hosted, Widths};
use ormia_core::{SPOTS, control::SLOTS};

use crate::audio::Announced;

/// The parameters that the plugin writes: azimuth and elevation for each slot in turn.
pub const OUTPUTS: usize = 2 * SLOTS;
/// A host may hand an output's value back after this many later ones.
pub const ECHOES: usize = 64;
const SIDE_CHAIN_NAME: &str = "Spots";
pub const ORDERS: u32 = 7;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Edit {
    Begin,
    Set(f32),
    End,
}

/// What the host's current `process` call carries beyond what the framework passes on.
struct Call<'a> {
    announced: Announced,
    spots: &'a [&'a [f32]],
    /// Takes an output's index, an edit and its sample.
    edit: &'a dyn Fn(usize, Edit, usize),
    /// The framework may split a call into blocks. This counts their samples.
    done: Cell<usize>,
}

thread_local! {
    static CALL: Cell<*const Call<'static>> = const { Cell::new(ptr::null()) };
    static NEW_INSTANCE: Cell<Option<Arc<dyn Any + Send + Sync>>> = const { Cell::new(None) };
}

/// Gives `shared` to the plugin that the framework builds in `create`, which takes no arguments.
fn with_new_instance<T>(shared: &Arc<impl Any + Send + Sync>, create: impl FnOnce() -> T) -> T {
    NEW_INSTANCE.set(Some(shared.clone()));
    create()
}

/// The standalone build has no adapter, and gets one with no host.
pub fn take_new_instance<P: Hosted>() -> Arc<P::Shared> {
    NEW_INSTANCE
        .take()
        .and_then(|shared| shared.downcast().ok())
        .unwrap_or_else(|| P::share(HostLink::default(), Arc::default()))
}

impl<'a> Call<'a> {
    fn new(announced: Announced, spots: &'a [&'a [f32]], edit: &'a dyn Fn(usize, Edit, usize)) -> Self {
        Self { announced, spots, edit, done: Cell::new(0) }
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
    pub announced: Announced,
    call: &'a Call<'a>,
    spots: [&'a [f32]; SPOTS],
    start: usize,
}

impl HostBlock<'_> {
    /// As many channels as the side chain has, each as long as the block.
    pub fn spots(&self) -> &[&[f32]] {
        &self.spots[..self.call.spots.len()]
    }

    /// Edits must come in order of `offset`, as must MIDI.
    pub fn edit(&self, output: usize, edit: Edit, offset: usize) {
        (self.call.edit)(output, edit, self.start + offset);
    }
}

/// Runs `process` for the next `samples` of the host's current call.
pub fn with_host_block(samples: usize, process: impl FnOnce(&HostBlock)) {
    // The standalone build has no host, and so no extras.
    let bare = Call::new(Announced::Nothing, &[], &|_, _, _| {});
    // SAFETY: the pointer is set only while `Call::around` borrows its target, further up this thread's stack.
    let call = unsafe { CALL.get().as_ref() }.unwrap_or(&bare);
    let start = call.done.replace(call.done.get() + samples);
    let spots = std::array::from_fn(|spot| call.spots.get(spot).map_or(&[][..], |spot| &spot[start..start + samples]));
    process(&HostBlock { announced: call.announced, call, spots, start });
}

/// The number by which hosts know a parameter: the framework's hash of its ID.
fn host_id(id: impl Iterator<Item = u8>) -> u32 {
    id.fold(0u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into())) & (u32::MAX >> 1)
}

/// The outputs are `azimuth_1`, `elevation_1` and so on.
fn output_id(output: usize) -> u32 {
    let number = (output / 2 + 1) as u8;
    let digits = (number >= 10).then_some(number / 10).into_iter().chain([number % 10]).map(|digit| b'0' + digit);
    host_id(["azimuth_", "elevation_"][output % 2].bytes().chain(digits))
}
