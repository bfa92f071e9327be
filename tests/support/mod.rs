//! A CLAP host for tests, examples and benchmarks. It loads the built library, as a DAW would.
#![allow(dead_code)] // Each user takes a part.

mod pacing;
pub mod scenes;
pub mod vst3;
#[cfg(any(target_os = "linux", windows))]
pub mod window;

use std::{
    env,
    ffi::CString,
    path::PathBuf,
    sync::{
        LazyLock, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use clack_extensions::{
    audio_ports_config::{AudioPortsConfigBuffer, PluginAudioPortsConfig},
    gui::{GuiSize, HostGui, HostGuiImpl},
    latency::{HostLatency, HostLatencyImpl, PluginLatency},
    params::{
        HostParams, HostParamsImplMainThread, HostParamsImplShared, ParamClearFlags, ParamInfoBuffer, ParamRescanFlags,
        PluginParams,
    },
    render::{PluginRender, RenderMode},
    state::PluginState,
};
use clack_host::{
    events::{
        EventFlags, EventHeader,
        event_types::{ParamValueEvent, TransportEvent, TransportFlags},
        spaces::CoreEventSpace,
    },
    extensions::{Extension, PluginExtensionSide},
    prelude::*,
    process::StartedPluginAudioProcessor,
    utils::SecondsTime,
};
use ormia_core::Frame;
pub use pacing::Pacing;

pub const RATE: u32 = 48_000;
pub const SECOND: usize = RATE as usize;
pub const MIDI: (&str, &str) = ("MIDI Send", "On");
const MAX_BLOCK: usize = 8_192;

/// A bundle if `ORMIA_CLAP` names one. Otherwise the library that Cargo has just built, which in a test aborts if
/// the audio thread allocates.
pub fn library() -> PathBuf {
    let built = || {
        let name = format!("{}ormia_plugin{}", env::consts::DLL_PREFIX, env::consts::DLL_SUFFIX);
        env::current_exe().unwrap().ancestors().nth(2).unwrap().join("deps").join(name)
    };
    env::var_os("ORMIA_CLAP").map_or_else(built, PathBuf::from)
}

// SAFETY: this is Ormia's own library.
pub static ENTRY: LazyLock<PluginEntry> = LazyLock::new(|| unsafe { PluginEntry::load(library()) }.unwrap());

#[derive(Default)]
pub struct Requests {
    callback: AtomicBool,
    flush: AtomicBool,
}

impl SharedHandler<'_> for Requests {
    fn request_restart(&self) {}

    fn request_process(&self) {}

    fn request_callback(&self) {
        self.callback.store(true, Relaxed);
    }
}

impl HostGuiImpl for Requests {
    fn resize_hints_changed(&self) {}

    fn request_resize(&self, _: GuiSize) -> Result<(), HostError> {
        Ok(())
    }

    fn request_show(&self) -> Result<(), HostError> {
        Ok(())
    }

    fn request_hide(&self) -> Result<(), HostError> {
        Ok(())
    }

    fn closed(&self, _: bool) {}
}

impl HostParamsImplShared for Requests {
    fn request_flush(&self) {
        self.flush.store(true, Relaxed);
    }
}

pub struct MainThread;

impl MainThreadHandler<'_> for MainThread {}

impl HostParamsImplMainThread for MainThread {
    fn rescan(&self, _: ParamRescanFlags) {}

    fn clear(&self, _: ClapId, _: ParamClearFlags) {}
}

impl HostLatencyImpl for MainThread {
    fn changed(&self) {}
}

pub struct Handlers;

impl HostHandlers for Handlers {
    type Shared<'a> = Requests;
    type MainThread<'a> = MainThread;
    type AudioProcessor<'a> = ();

    fn declare_extensions(builder: &mut HostExtensions<Self>, _: &Requests) {
        builder.register::<HostGui>().register::<HostParams>().register::<HostLatency>();
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Sent {
    Midi([u8; 3]),
    Begin(u32),
    Value(u32, f64),
    End(u32),
}

impl Sent {
    fn of(event: &UnknownEvent) -> Self {
        match event.as_core_event() {
            Some(CoreEventSpace::Midi(midi)) => Self::Midi(midi.data()),
            Some(CoreEventSpace::ParamGestureBegin(gesture)) => Self::Begin(gesture.param_id().unwrap().get()),
            Some(CoreEventSpace::ParamValue(change)) => Self::Value(change.param_id().unwrap().get(), change.value()),
            Some(CoreEventSpace::ParamGestureEnd(gesture)) => Self::End(gesture.param_id().unwrap().get()),
            other => panic!("unexpected event {other:?}"),
        }
    }

    pub fn param(&self) -> Option<u32> {
        match *self {
            Self::Midi(_) => None,
            Self::Begin(id) | Self::Value(id, _) | Self::End(id) => Some(id),
        }
    }
}

#[derive(Default)]
pub struct Played {
    pub audio: Vec<Vec<f32>>,
    /// With the sample that each landed on.
    pub events: Vec<(usize, Sent)>,
    /// How long each block took.
    pub durations: Vec<Duration>,
}

pub struct Host {
    processor: Option<StartedPluginAudioProcessor<Handlers>>,
    pub instance: PluginInstance<Handlers>,
    pending: EventBuffer,
    rate: u32,
    /// The transport, in samples. `None` is stopped.
    pub position: Option<u64>,
    pub pacing: Pacing,
    /// The output's width, where that is not the input's.
    pub outputs: Option<usize>,
}

pub fn planar(frames: &[Frame]) -> Vec<Vec<f32>> {
    (0..4).map(|channel| frames.iter().map(|frame| frame[channel]).collect()).collect()
}

impl Host {
    pub fn load() -> Self {
        Self::load_id(c"org.ormia.ormia")
    }

    pub fn load_id(id: &std::ffi::CStr) -> Self {
        let info = HostInfo::new("Test host", "Ormia", "", "1").unwrap();
        let instance = PluginInstance::new(|_| Requests::default(), |_| MainThread, &ENTRY, id, &info).unwrap();
        Self {
            processor: None,
            instance,
            pending: EventBuffer::new(),
            rate: RATE,
            position: Some(0),
            pacing: Pacing::default(),
            outputs: None,
        }
    }

    /// Active at 48 kHz, with each named parameter set from its text.
    pub fn with(settings: &[(&str, &str)]) -> Self {
        let mut host = Self::load();
        settings.iter().for_each(|(name, text)| host.set(name, text));
        host.activate(RATE);
        host
    }

    /// The same, for an announced render.
    pub fn offline(settings: &[(&str, &str)]) -> Self {
        let mut host = Self::with(settings);
        host.announce_render(true);
        host
    }

    pub fn announce_render(&mut self, is_render: bool) {
        let mode = if is_render { RenderMode::Offline } else { RenderMode::Realtime };
        self.extension::<PluginRender>().set(&self.instance.plugin_handle(), mode).unwrap();
    }

    /// An Ormia Pan in the port configuration with this name, with the source that 0.4.0's fixture has picked.
    pub fn pan(ports: &str, outputs: usize) -> Self {
        let (mut host, state) = (Self::load_id(c"org.ormia.pan"), include_str!("../fixtures/pan-state-0.4.0.json"));
        assert!(host.restore(&[&(state.len() as u64).to_le_bytes(), state.as_bytes()].concat()));
        host.select_ports(ports);
        host.outputs = Some(outputs);
        host
    }

    pub fn in_real_time(settings: &[(&str, &str)]) -> Self {
        let mut host = Self::with(settings);
        host.pacing.speed = Some(1.0);
        host
    }

    pub fn extension<E: Extension<ExtensionSide = PluginExtensionSide>>(&self) -> E {
        self.instance.plugin_shared_handle().get_extension().unwrap()
    }

    pub fn activate(&mut self, rate: u32) {
        self.deactivate();
        let configuration = PluginAudioConfiguration {
            sample_rate: rate.into(),
            min_frames_count: 1,
            max_frames_count: MAX_BLOCK as u32,
        };
        self.processor =
            Some(self.instance.activate(|_, _| (), configuration).unwrap().start_processing().ok().unwrap());
        self.rate = rate;
    }

    pub fn deactivate(&mut self) {
        if let Some(processor) = self.processor.take() {
            self.instance.deactivate(processor.stop_processing());
        }
    }

    /// Chooses the port configuration with this name, and activates again.
    pub fn select_ports(&mut self, name: &str) {
        self.deactivate();
        let (configs, mut buffer) = (self.extension::<PluginAudioPortsConfig>(), AudioPortsConfigBuffer::new());
        let handle = self.instance.plugin_handle();
        let id = (0..configs.count(&handle)).find_map(|index| {
            configs
                .get(&handle, index, &mut buffer)
                .filter(|config| config.name == name.as_bytes())
                .map(|config| config.id)
        });
        configs.select(&handle, id.expect(name)).unwrap();
        self.activate(self.rate);
    }

    /// Each parameter's name, ID and highest value.
    pub fn params(&mut self) -> Vec<(String, ClapId, f64)> {
        let (params, mut buffer) = (self.extension::<PluginParams>(), ParamInfoBuffer::new());
        let handle = self.instance.plugin_handle();
        let describe = |index| {
            params
                .get_info(&handle, index, &mut buffer)
                .map(|info| (String::from_utf8_lossy(info.name).into(), info.id, info.max_value))
        };
        (0..params.count(&handle)).filter_map(describe).collect()
    }

    pub fn id(&mut self, name: &str) -> ClapId {
        self.params().into_iter().find(|param| param.0 == name).expect(name).1
    }

    pub fn text(&mut self, name: &str) -> String {
        let (id, params) = (self.id(name), self.extension::<PluginParams>());
        let handle = self.instance.plugin_handle();
        String::from_utf8_lossy(
            params.value_to_text(&handle, id, params.get_value(&handle, id).unwrap(), &mut [0; 64]).unwrap(),
        )
        .into()
    }

    pub fn set(&mut self, name: &str, text: &str) {
        let (id, params) = (self.id(name), self.extension::<PluginParams>());
        let value = params.text_to_value(&self.instance.plugin_handle(), id, &CString::new(text).unwrap());
        self.set_value(id, value.expect(text));
    }

    /// At once while inactive, and otherwise with the next block.
    pub fn set_value(&mut self, id: ClapId, value: f64) {
        self.pending.push(&ParamValueEvent::new(0, id, Pckn::match_all(), value));
        let params = self.extension::<PluginParams>();
        if let Some(mut handle) = self.instance.inactive_plugin_handle() {
            params.flush(&mut handle, &self.pending.as_input(), &mut OutputEvents::void());
            self.pending.clear();
        }
    }

    pub fn latency(&mut self) -> u32 {
        self.extension::<PluginLatency>().get(&self.instance.plugin_handle())
    }

    pub fn save(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.extension::<PluginState>().save(&self.instance.plugin_handle(), &mut bytes).unwrap();
        bytes
    }

    pub fn restore(&mut self, mut bytes: &[u8]) -> bool {
        self.extension::<PluginState>().load(&self.instance.plugin_handle(), &mut bytes).is_ok()
    }

    pub fn serve_main_thread(&mut self) {
        #[cfg(any(target_os = "linux", windows))]
        window::serve_messages();
        if self.instance.access_shared_handler(|requests| requests.callback.swap(false, Relaxed)) {
            self.instance.call_on_main_thread_callback();
        }
    }

    /// What the inactive plugin has to say, if it has asked to be heard.
    pub fn serve_flush(&mut self) -> Vec<Sent> {
        let (params, mut events) = (self.extension::<PluginParams>(), EventBuffer::new());
        if self.instance.access_shared_handler(|requests| requests.flush.swap(false, Relaxed)) {
            params.flush(
                &mut self.instance.inactive_plugin_handle().unwrap(),
                &InputEvents::empty(),
                &mut events.as_output(),
            );
        }
        events.iter().map(Sent::of).collect()
    }

    pub fn play(&mut self, frames: &[Frame]) -> Played {
        self.play_ports(planar(frames), Vec::new())
    }

    /// With no `spots`, the side chain's port is left out.
    pub fn play_ports(&mut self, mut main: Vec<Vec<f32>>, mut spots: Vec<Vec<f32>>) -> Played {
        let length = main[0].len();
        // Not fresh zeros, whose page faults would be timed as the plugin's.
        let mut played =
            Played { audio: vec![vec![f32::NAN; length]; self.outputs.unwrap_or(main.len())], ..Played::default() };
        let (mut inputs, mut outputs) = (AudioPorts::with_capacity(256, 2), AudioPorts::with_capacity(128, 1));
        let mut events = EventBuffer::with_capacity(4_096);
        for block in self.pacing.clone().run(length, self.rate) {
            let port_count = 1 + usize::from(!spots.is_empty());
            let ports = [&mut main, &mut spots].into_iter().take(port_count).map(|port| {
                let channels = port.iter_mut().map(|channel| InputChannel::variable(&mut channel[block.clone()]));
                AudioPortBuffer { latency: 0, channels: AudioPortBufferType::f32_input_only(channels) }
            });
            let input = inputs.with_input_buffers(ports);
            let channels = AudioPortBufferType::f32_output_only(
                played.audio.iter_mut().map(|channel| &mut channel[block.clone()]),
            );
            let mut output = outputs.with_output_buffers([AudioPortBuffer { latency: 0, channels }]);
            let (transport, processor, timer) = (self.transport(), self.processor.as_mut().unwrap(), Instant::now());
            processor
                .process(&input, &mut output, &self.pending.as_input(), &mut events.as_output(), None, Some(&transport))
                .unwrap();
            played.durations.push(timer.elapsed());
            for event in &events {
                let sent = Sent::of(event);
                let sample = block.start + event.header().time() as usize;
                assert!(
                    block.contains(&sample) && played.events.last().is_none_or(|last| last.0 <= sample),
                    "events out of order"
                );
                played.events.push((sample, sent));
            }
            events.clear();
            self.pending.clear();
            self.serve_main_thread();
            self.position = self.position.map(|position| position + block.len() as u64);
        }
        played
    }

    fn transport(&self) -> TransportEvent {
        let playing = if self.position.is_some() { TransportFlags::IS_PLAYING } else { TransportFlags::empty() };
        TransportEvent {
            header: EventHeader::new_core(0, EventFlags::empty()),
            flags: TransportFlags::HAS_SECONDS_TIMELINE | playing,
            song_pos_beats: Default::default(),
            song_pos_seconds: SecondsTime::from_float(self.position.unwrap_or(0) as f64 / f64::from(self.rate)),
            tempo: 120.0,
            tempo_inc: 0.0,
            loop_start_beats: Default::default(),
            loop_end_beats: Default::default(),
            loop_start_seconds: Default::default(),
            loop_end_seconds: Default::default(),
            bar_start: Default::default(),
            bar_number: 0,
            time_signature_numerator: 4,
            time_signature_denominator: 4,
        }
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.deactivate();
    }
}

impl Played {
    /// The direction that a receiver of the default 14-bit controllers on `channel`, from 0, has after each sample.
    pub fn directions(&self, channel: u8) -> Vec<(usize, ormia_core::Direction)> {
        let (mut values, mut directions) = ([0u8; 128], Vec::new());
        for at_once in self.events.chunk_by(|a, b| a.0 == b.0) {
            let before = values;
            for (_, sent) in at_once {
                if let Sent::Midi([status, controller, value]) = *sent
                    && status == 0xb0 + channel
                {
                    values[usize::from(controller)] = value;
                }
            }
            let [azimuth, elevation] = [20, 21]
                .map(|coarse| (f32::from(values[coarse]) * 128.0 + f32::from(values[coarse + 32])) / 16_383.0 - 0.5);
            if values != before {
                directions
                    .push((at_once[0].0, ormia_core::Direction::from_degrees(360.0 * azimuth, 180.0 * elevation)));
            }
        }
        directions
    }

    pub fn direction_at(&self, channel: u8, sample: usize) -> Option<ormia_core::Direction> {
        self.directions(channel).into_iter().rfind(|(at, _)| *at <= sample).map(|(_, direction)| direction)
    }
}

pub fn resident_mb() -> f64 {
    memory_stats::memory_stats().unwrap().physical_mem as f64 / 1e6
}

/// Tests that go by the clock take turns.
pub fn quiet_machine() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}
