//! Ormia Pan, which pans a mono or stereo track to one of an Ormia's sources.

mod follower;
pub mod pick;

use std::{
    ops::Deref,
    sync::{Arc, Mutex, atomic::Ordering::Relaxed},
};

use nice_plug::prelude::*;

use self::{follower::Follower, pick::PickStore};
use crate::{
    LAYOUTS, MAX_CHANNELS, Ormia,
    adapter::{self, HostLink, Hosted, ORDERS, Widths},
    directory, editor,
    params::{Saved, angle},
    shared::Shared,
};

/// Stereo and mono in, with any width out, and then as many in as out. Stereo to first order is the default.
static PAN_LAYOUTS: [AudioIOLayout; 3 * MAX_CHANNELS] = {
    let (mut layouts, mut index) = ([AudioIOLayout::const_default(); _], 0);
    while index < 3 * MAX_CHANNELS {
        layouts[index] = LAYOUTS[index % MAX_CHANNELS];
        if index < 2 * MAX_CHANNELS {
            layouts[index].main_input_channels = NonZeroU32::new(2 - (index / MAX_CHANNELS) as u32);
        }
        index += 1;
    }
    layouts
};

#[derive(Params)]
pub struct PanParams {
    #[id = "bypass"]
    pub bypass: BoolParam,
    #[id = "offset"]
    pub offset_deg: FloatParam,
    #[persist = "pick"]
    pub pick: PickStore,
    /// In points.
    #[persist = "editor_size"]
    pub editor_size: Arc<Mutex<Option<[u16; 2]>>>,
}

impl Default for PanParams {
    fn default() -> Self {
        Self {
            bypass: BoolParam::new("Bypass", false).make_bypass(),
            offset_deg: angle("Azimuth Offset", 180.0),
            pick: PickStore::default(),
            editor_size: Arc::default(),
        }
    }
}

impl Saved for PanParams {
    const BULK: &str = "pick";
}

pub struct PanShared {
    link: HostLink,
    pub params: Arc<PanParams>,
    /// Where it pans now, while the editor is open.
    pub direction: [AtomicF32; 3],
}

impl Deref for PanShared {
    type Target = HostLink;

    fn deref(&self) -> &HostLink {
        &self.link
    }
}

impl PanShared {
    pub fn refresh(&self, ormias: &[Arc<Shared>]) {
        if self.params.pick.refresh(ormias) {
            self.mark_changed();
        }
    }
}

pub struct Pan {
    shared: Arc<PanShared>,
    /// Present while the plugin is active.
    follower: Option<Box<Follower>>,
}

impl Default for Pan {
    fn default() -> Self {
        Self { shared: adapter::take_new_instance::<Self>(), follower: None }
    }
}

impl Hosted for Pan {
    type Params = PanParams;
    type Shared = PanShared;
    const HAS_SIDE_CHAIN: bool = false;

    fn share(link: HostLink, params: Arc<PanParams>) -> Arc<PanShared> {
        let shared = Arc::new(PanShared { link, params, direction: Default::default() });
        directory::add_pan(&shared);
        shared
    }

    fn widths() -> Vec<Widths> {
        let orders = || (1..=ORDERS).map(|order| (order + 1).pow(2));
        let narrow = orders().chain([2]).flat_map(|output| [(2, output), (1, output)]);
        narrow
            .chain(orders().map(|both| (both, both)))
            .map(|(input, output)| Widths { input, output, spots: 0 })
            .collect()
    }
}

impl Plugin for Pan {
    const NAME: &'static str = "Ormia Pan";
    const VENDOR: &'static str = Ormia::VENDOR;
    const URL: &'static str = Ormia::URL;
    const EMAIL: &'static str = Ormia::EMAIL;
    const VERSION: &'static str = Ormia::VERSION;
    const AUDIO_IO_LAYOUTS: &'static [AudioIOLayout] = &PAN_LAYOUTS;

    type Editor = editor::PluginEditor;
    type SysExMessage = ();
    type BackgroundTask = ();

    fn params(&self) -> Arc<dyn Params> {
        self.shared.params.clone()
    }

    fn filter_state(state: &mut PluginState) {
        PanParams::repair(state);
    }

    fn editor(&mut self, _: AsyncExecutor<Self>) -> Option<Self::Editor> {
        editor::PanEditor::window(&self.shared)
    }

    fn activate(&mut self, layout: &AudioIOLayout, config: &BufferConfig, _: &mut impl ActivateContext<Self>) -> bool {
        let [inputs, outputs] = [layout.main_input_channels, layout.main_output_channels]
            .map(|width| width.map_or(0, NonZeroU32::get) as usize);
        self.shared.channels.store(outputs, Relaxed);
        self.follower = Some(Box::new(Follower::new(&self.shared, config.sample_rate.round() as u32, inputs)));
        true
    }

    fn reset(&mut self) {
        self.follower.iter_mut().for_each(|follower| follower.reset());
    }

    fn process(
        &mut self,
        buffer: &mut Buffer,
        _: &mut AuxiliaryBuffers,
        context: &mut impl ProcessContext<Self>,
    ) -> ProcessStatus {
        self.follower
            .iter_mut()
            .for_each(|follower| follower.process(&self.shared, buffer.as_slice(), context.transport()));
        ProcessStatus::Normal
    }

    fn deactivate(&mut self) {
        self.follower = None;
        self.shared.channels.store(0, Relaxed);
    }
}

impl ClapPlugin for Pan {
    const CLAP_ID: &'static str = "org.ormia.pan";
    const CLAP_DESCRIPTION: Option<&'static str> = Some("Pans a track to a source that Ormia has found");
    const CLAP_MANUAL_URL: Option<&'static str> = None;
    const CLAP_SUPPORT_URL: Option<&'static str> = None;
    const CLAP_FEATURES: &'static [ClapFeature] = &[ClapFeature::AudioEffect, ClapFeature::Ambisonic];
}

impl Vst3Plugin for Pan {
    const VST3_CLASS_ID: [u8; 16] = *b"OrmiaPanPlugin00";
    const VST3_SUBCATEGORIES: &'static [Vst3SubCategory] = &[Vst3SubCategory::Fx, Vst3SubCategory::Spatial];
}
