//! The Ormia plugin. In the order that sound passes through it:
//!
//! 1. `adapter`: the CLAP and VST3 entry points.
//! 2. `audio`: the audio thread, which passes audio on or isolates its sources, and copies it to a ring.
//! 3. `analysis`: the worker thread, which turns the ring's audio into control data.
//! 4. `take`: the take that is captured from that audio, its edits, and its files.
//! 5. `routes`: MIDI, OSC and host parameters.
//! 6. `editor`.
//!
//! `pan` is the second plugin, Ormia Pan, which finds the first through `directory`.
//!
//! `docs/architecture.md` follows it file by file.

mod adapter;
mod analysis;
mod audio;
mod directory;
mod editor;
mod pan;
mod params;
mod routes;
mod shared;
mod solo;
#[cfg(test)]
#[path = "../tests/support/mod.rs"]
mod support;
mod take;

use std::sync::{Arc, atomic::Ordering::Relaxed};

use nice_plug::prelude::*;

use ormia_core::SPOTS;

use crate::{
    adapter::{HostLink, Hosted, ORDERS, Widths},
    audio::AudioThread,
    params::{OrmiaParams, Saved},
    shared::Shared,
};

/// The widest track that REAPER has. Channels beyond the seventh order only pass through.
const MAX_CHANNELS: usize = 128;

/// Every bus width, with first order as the default. The adapter adds the side chain.
const LAYOUTS: [AudioIOLayout; MAX_CHANNELS] = {
    let mut layouts = [AudioIOLayout::const_default(); MAX_CHANNELS];
    let mut index = 0;
    while index < MAX_CHANNELS {
        let channels = NonZeroU32::new(((index + 3) % MAX_CHANNELS + 1) as u32);
        (layouts[index].main_input_channels, layouts[index].main_output_channels) = (channels, channels);
        index += 1;
    }
    layouts
};

/// Runs the plugin as an application, with options from the command line. Tells whether that went well.
#[cfg(feature = "standalone")]
pub fn run_standalone() -> bool {
    nice_export_standalone::<Ormia>()
}

struct Ormia {
    shared: Arc<Shared>,
    /// Present while the plugin is active.
    audio: Option<AudioThread>,
    executor: Option<AsyncExecutor<Self>>,
}

impl Default for Ormia {
    fn default() -> Self {
        Self { shared: adapter::take_new_instance::<Self>(), audio: None, executor: None }
    }
}

impl Drop for Ormia {
    /// No thread may outlast the plugin's code.
    fn drop(&mut self) {
        self.audio = None;
        self.shared.jobs.shut_down();
        directory::remove_ormia(&self.shared);
    }
}

impl Hosted for Ormia {
    type Params = OrmiaParams;
    type Shared = Shared;
    const HAS_SIDE_CHAIN: bool = true;

    fn share(link: HostLink, params: Arc<OrmiaParams>) -> Arc<Shared> {
        let shared = Arc::new(Shared::new(link, params));
        directory::add_ormia(&shared);
        shared
    }

    fn latency(shared: &Shared) -> usize {
        shared.latency(shared.is_isolating())
    }

    /// Stereo and mono are among them so that a narrow track gets a message and not a failure to load.
    fn widths() -> Vec<Widths> {
        let mains = || (1..=ORDERS).map(|order| (order + 1).pow(2));
        let usual = mains().flat_map(|main| (0..=4).rev().map(move |spots| (main, spots)));
        let all = usual.chain([(2, 0), (1, 0)]).chain(mains().flat_map(|main| [(main, 8), (main, SPOTS as u32)]));
        all.map(|(main, spots)| Widths { input: main, output: main, spots }).collect()
    }
}

impl Plugin for Ormia {
    const NAME: &'static str = "Ormia";
    const VENDOR: &'static str = "Ormia";
    const URL: &'static str = "";
    const EMAIL: &'static str = "";
    const VERSION: &'static str = env!("CARGO_PKG_VERSION");
    const AUDIO_IO_LAYOUTS: &'static [AudioIOLayout] = &LAYOUTS;
    const MIDI_OUTPUT: MidiConfig = MidiConfig::MidiCCs;

    type Editor = editor::PluginEditor;
    type SysExMessage = ();
    /// The only task: to pass parameter edits to a VST3 host on its main thread, on Windows and macOS.
    type BackgroundTask = ();

    fn params(&self) -> Arc<dyn Params> {
        self.shared.params.clone()
    }

    fn filter_state(state: &mut PluginState) {
        OrmiaParams::repair(state);
    }

    fn task_executor(&mut self) -> TaskExecutor<Self> {
        let relay = self.shared.relay.clone();
        Box::new(move |()| relay.iter().for_each(|relay| relay.flush()))
    }

    fn editor(&mut self, executor: AsyncExecutor<Self>) -> Option<Self::Editor> {
        self.executor = Some(executor);
        editor::Editor::window(&self.shared)
    }

    fn activate(
        &mut self,
        layout: &AudioIOLayout,
        config: &BufferConfig,
        context: &mut impl ActivateContext<Self>,
    ) -> bool {
        self.audio = None;
        let channels = layout.main_input_channels.map_or(0, NonZeroU32::get) as usize;
        let executor = self.executor.clone();
        let call_main_thread = move || executor.iter().for_each(|executor| executor.execute_gui(()));
        let audio = AudioThread::new(self.shared.clone(), config, channels, call_main_thread);
        self.shared.announce_latency(audio.latency(), |samples| context.set_latency_samples(samples));
        self.audio = Some(audio);
        true
    }

    fn reset(&mut self) {
        self.audio.iter_mut().for_each(AudioThread::reset);
    }

    fn process(
        &mut self,
        buffer: &mut Buffer,
        _: &mut AuxiliaryBuffers,
        context: &mut impl ProcessContext<Self>,
    ) -> ProcessStatus {
        let Some(audio) = &mut self.audio else { return ProcessStatus::Normal };
        adapter::with_host_block(buffer.samples(), |host| audio.process(buffer.as_slice(), host, context));
        ProcessStatus::Tail(audio.tail() as u32)
    }

    fn deactivate(&mut self) {
        self.audio = None;
        self.shared.channels.store(0, Relaxed);
        self.shared.live.take_is_stale.store(false, Relaxed);
    }
}

impl ClapPlugin for Ormia {
    const CLAP_ID: &'static str = "org.ormia.ormia";
    const CLAP_DESCRIPTION: Option<&'static str> = Some("Hears where sound comes from, and drives panners with it");
    const CLAP_MANUAL_URL: Option<&'static str> = None;
    const CLAP_SUPPORT_URL: Option<&'static str> = None;
    const CLAP_FEATURES: &'static [ClapFeature] =
        &[ClapFeature::AudioEffect, ClapFeature::Analyzer, ClapFeature::Ambisonic];
}

impl Vst3Plugin for Ormia {
    const VST3_CLASS_ID: [u8; 16] = *b"OrmiaLocaliser01";
    const VST3_SUBCATEGORIES: &'static [Vst3SubCategory] =
        &[Vst3SubCategory::Fx, Vst3SubCategory::Analyzer, Vst3SubCategory::Spatial];
}
