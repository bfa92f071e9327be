//! The CLAP entry point. Its functions are called by hosts, with the pointers that the CLAP headers promise.

use std::{
    ffi::{CStr, c_char, c_void},
    ptr,
    sync::{
        Arc, LazyLock, Mutex,
        atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering::Relaxed},
    },
};

use clap_sys::{
    entry::clap_plugin_entry,
    events::{clap_input_events, clap_output_events},
    ext::gui::{CLAP_EXT_GUI, clap_host_gui, clap_plugin_gui},
    ext::params::{CLAP_EXT_PARAMS, clap_host_params, clap_plugin_params},
    ext::render::{CLAP_EXT_RENDER, CLAP_RENDER_OFFLINE, clap_plugin_render, clap_plugin_render_mode},
    ext::state::{CLAP_EXT_STATE, clap_host_state},
    factory::plugin_factory::{CLAP_PLUGIN_FACTORY_ID, clap_plugin_factory},
    host::clap_host,
    plugin::{clap_plugin, clap_plugin_descriptor},
    process::{clap_process, clap_process_status},
    version::CLAP_VERSION,
};
use nice_plug::{
    prelude::AudioIOLayout,
    wrapper::{
        clap::{PluginDescriptor, Wrapper},
        setup_logger,
    },
};

use super::{
    Call, HostLink, Hosted, Widths, clap_gestures::Gestures, clap_ports, side_chain::SideChain, with_new_instance,
};
use crate::{Ormia, audio::Announced, pan::Pan, shared::lock};

#[unsafe(no_mangle)]
#[allow(non_upper_case_globals)]
static clap_entry: clap_plugin_entry = clap_plugin_entry {
    clap_version: CLAP_VERSION,
    init: Some(init),
    deinit: Some(deinit),
    get_factory: Some(get_factory),
};

static FACTORY: clap_plugin_factory = clap_plugin_factory {
    get_plugin_count: Some(plugin_count),
    get_plugin_descriptor: Some(descriptor),
    create_plugin: Some(create),
};
static DESCRIPTORS: LazyLock<[PluginDescriptor; 2]> =
    LazyLock::new(|| [PluginDescriptor::for_plugin::<Ormia>(), PluginDescriptor::for_plugin::<Pan>()]);
static RENDER: clap_plugin_render =
    clap_plugin_render { has_hard_realtime_requirement: Some(needs_real_time), set: Some(set_render_mode) };

/// Hosts hold a pointer to `outer`. It shares its `plugin_data` with `inner`, so the framework's functions take it too.
#[repr(C)]
pub struct Instance {
    outer: clap_plugin,
    inner: clap_plugin,
    host: *const clap_host,
    gui: clap_plugin_gui,
    params: clap_plugin_params,
    inner_flush: Option<unsafe extern "C" fn(*const clap_plugin, *const clap_input_events, *const clap_output_events)>,
    /// Whether the host is yet to hear that the project has changed.
    has_changed: Arc<AtomicBool>,
    /// Another instance may still hold this one's shared part after it is destroyed.
    living_host: Arc<Mutex<AtomicPtr<clap_host>>>,
    is_offline: AtomicBool,
    side_chain: SideChain,
    gestures: Gestures,
    /// The width of the side chain, or 0 for none.
    pub spots: AtomicU32,
    pub has_side_chain: bool,
    pub configs: Vec<Widths>,
    pub layouts: &'static [AudioIOLayout],
}

impl Instance {
    /// # Safety
    ///
    /// `plugin` came from [`create`], and has not been destroyed.
    pub unsafe fn of<'a>(plugin: *const clap_plugin) -> &'a Self {
        // SAFETY: `outer` is the first field.
        unsafe { &*plugin.cast() }
    }

    /// # Safety
    ///
    /// The host's side of the extension `id` has the type `T`.
    unsafe fn host_extension<T>(&self, id: &CStr) -> Option<&T> {
        // SAFETY: the host outlives the plugin.
        unsafe { (*self.host).get_extension?(self.host, id.as_ptr()).cast::<T>().as_ref() }
    }

    /// The framework's own extension, or null.
    pub fn inner_extension(&self, id: &CStr) -> *const c_void {
        // SAFETY: `inner` is a live plugin.
        self.inner.get_extension.map_or(ptr::null(), |get| unsafe { get(&self.inner, id.as_ptr()) })
    }
}

extern "C" fn init(_path: *const c_char) -> bool {
    setup_logger::<Ormia>();
    true
}

extern "C" fn deinit() {}

/// # Safety
///
/// `text` is null or a C string that lasts for `'a`.
pub unsafe fn c_text<'a>(text: *const c_char) -> &'a CStr {
    // SAFETY: as the caller vouches.
    if text.is_null() { c"" } else { unsafe { CStr::from_ptr(text) } }
}

unsafe extern "C" fn get_factory(id: *const c_char) -> *const c_void {
    // SAFETY: hosts pass C strings.
    if unsafe { c_text(id) } == CLAP_PLUGIN_FACTORY_ID { ptr::from_ref(&FACTORY).cast() } else { ptr::null() }
}

extern "C" fn plugin_count(_: *const clap_plugin_factory) -> u32 {
    DESCRIPTORS.len() as u32
}

extern "C" fn descriptor(_: *const clap_plugin_factory, index: u32) -> *const clap_plugin_descriptor {
    DESCRIPTORS.get(index as usize).map_or(ptr::null(), |descriptor| descriptor.clap_plugin_descriptor())
}

unsafe extern "C" fn create(
    _: *const clap_plugin_factory,
    host: *const clap_host,
    id: *const c_char,
) -> *const clap_plugin {
    // SAFETY: hosts pass C strings, and themselves.
    unsafe {
        match DESCRIPTORS.iter().position(|descriptor| descriptor.clap_id() == c_text(id)) {
            Some(0) => instantiate::<Ormia>(host),
            Some(_) => instantiate::<Pan>(host),
            None => ptr::null(),
        }
    }
}

/// # Safety
///
/// `host` outlives the plugin.
unsafe fn instantiate<P: Hosted>(host: *const clap_host) -> *const clap_plugin {
    let (shared, has_changed) = (P::share(HostLink::default(), Arc::default()), Arc::<AtomicBool>::default());
    let living_host = Arc::new(Mutex::new(AtomicPtr::new(host.cast_mut())));
    let (changed, any_thread_host) = (has_changed.clone(), living_host.clone());
    shared.on_change.get_or_init(|| {
        Box::new(move || {
            changed.store(true, Relaxed);
            let host = lock(&any_thread_host);
            // SAFETY: it is null once the plugin is destroyed. The host takes this request from any thread.
            unsafe { host.load(Relaxed).as_ref().and_then(|host| host.request_callback.map(|request| request(host))) };
        })
    });
    // SAFETY: `host` outlives the plugin. The framework's `destroy` takes back the reference that is leaked here.
    let inner =
        unsafe { *(*Arc::into_raw(with_new_instance(&shared, || Wrapper::<P>::new(host)))).clap_plugin.as_ptr() };
    let Some(get) = inner.get_extension else { return ptr::null() };
    // SAFETY: the framework always has these extensions.
    let (params, gui) = unsafe {
        (
            *get(&inner, CLAP_EXT_PARAMS.as_ptr()).cast::<clap_plugin_params>(),
            *get(&inner, CLAP_EXT_GUI.as_ptr()).cast::<clap_plugin_gui>(),
        )
    };
    let outer = clap_plugin {
        destroy: Some(destroy),
        activate: Some(activate),
        deactivate: Some(deactivate),
        process: Some(process),
        get_extension: Some(get_extension),
        on_main_thread: Some(on_main_thread),
        ..inner
    };
    let instance = Instance {
        outer,
        inner,
        host,
        gui: clap_plugin_gui { create: Some(create_gui), ..gui },
        params: clap_plugin_params { flush: Some(flush), ..params },
        inner_flush: params.flush,
        has_changed,
        living_host,
        is_offline: false.into(),
        spots: P::widths()[0].spots.into(),
        has_side_chain: P::HAS_SIDE_CHAIN,
        configs: P::widths(),
        layouts: P::AUDIO_IO_LAYOUTS,
        side_chain: SideChain::default(),
        gestures: Gestures::default(),
    };
    Box::into_raw(Box::new(instance)).cast()
}

unsafe extern "C" fn destroy(plugin: *const clap_plugin) {
    // SAFETY: `create` boxed it, and the host's last call is this one.
    unsafe {
        let instance = Box::from_raw(plugin.cast::<Instance>().cast_mut());
        lock(&instance.living_host).store(ptr::null_mut(), Relaxed);
        instance.inner.destroy.inspect(|destroy| destroy(&instance.inner));
    }
}

unsafe extern "C" fn activate(plugin: *const clap_plugin, sample_rate: f64, min_block: u32, max_block: u32) -> bool {
    // SAFETY: hosts pass their plugin.
    unsafe {
        let Instance { inner, side_chain, has_side_chain, .. } = Instance::of(plugin);
        side_chain.reserve(usize::from(*has_side_chain) * max_block as usize);
        inner.activate.is_some_and(|activate| activate(inner, sample_rate, min_block, max_block))
    }
}

unsafe extern "C" fn deactivate(plugin: *const clap_plugin) {
    // SAFETY: hosts pass their plugin, on the main thread, where all of these belong.
    unsafe {
        let instance = Instance::of(plugin);
        // A change of latency that is still queued afterwards would be announced at a time when CLAP forbids that.
        on_main_thread(plugin);
        instance.inner.deactivate.inspect(|deactivate| deactivate(&instance.inner));
        if instance.gestures.abandon() {
            let request_flush =
                instance.host_extension::<clap_host_params>(CLAP_EXT_PARAMS).and_then(|params| params.request_flush);
            request_flush.inspect(|request| request(instance.host));
        }
    }
}

unsafe extern "C" fn on_main_thread(plugin: *const clap_plugin) {
    // SAFETY: hosts pass their plugin, on the main thread.
    unsafe {
        let instance = Instance::of(plugin);
        instance.inner.on_main_thread.inspect(|call| call(&instance.inner));
        if instance.has_changed.swap(false, Relaxed) {
            let mark_dirty =
                instance.host_extension::<clap_host_state>(CLAP_EXT_STATE).and_then(|state| state.mark_dirty);
            mark_dirty.inspect(|mark| mark(instance.host));
        }
    }
}

unsafe extern "C" fn get_extension(plugin: *const clap_plugin, id: *const c_char) -> *const c_void {
    // SAFETY: hosts pass their plugin and a C string.
    let (instance, id) = unsafe { (Instance::of(plugin), c_text(id)) };
    let own: [(&CStr, *const c_void); 3] = [
        (CLAP_EXT_GUI, ptr::from_ref(&instance.gui).cast()),
        (CLAP_EXT_PARAMS, ptr::from_ref(&instance.params).cast()),
        (CLAP_EXT_RENDER, ptr::from_ref(&RENDER).cast()),
    ];
    let found = own.into_iter().chain(clap_ports::extensions()).find(|(name, _)| *name == id);
    found.map_or_else(|| instance.inner_extension(id), |(_, extension)| extension)
}

/// The framework panics if a host opens the editor without offering its own side of the extension. The extension
/// is offered all the same, since Qtractor looks for it with a host that offers nothing.
unsafe extern "C" fn create_gui(plugin: *const clap_plugin, api: *const c_char, is_floating: bool) -> bool {
    // SAFETY: hosts pass their plugin, and both sides of the extension have these types.
    unsafe {
        let instance = Instance::of(plugin);
        let inner = &*instance.inner_extension(CLAP_EXT_GUI).cast::<clap_plugin_gui>();
        instance.host_extension::<clap_host_gui>(CLAP_EXT_GUI).is_some()
            && inner.create.is_some_and(|create| create(plugin, api, is_floating))
    }
}

extern "C" fn needs_real_time(_: *const clap_plugin) -> bool {
    false
}

/// Takes effect with the next block, where the framework would ask for a restart.
unsafe extern "C" fn set_render_mode(plugin: *const clap_plugin, mode: clap_plugin_render_mode) -> bool {
    // SAFETY: hosts pass their plugin.
    unsafe { Instance::of(plugin) }.is_offline.store(mode == CLAP_RENDER_OFFLINE, Relaxed);
    true
}

unsafe extern "C" fn process(plugin: *const clap_plugin, process: *const clap_process) -> clap_process_status {
    // SAFETY: hosts pass their plugin, and buffers and queues that are valid during the call. Ports are counted first.
    unsafe {
        let (instance, data) = (Instance::of(plugin), &*process);
        // The editor's edits come at the start of the block, so they go out before anything later.
        flush(plugin, ptr::null(), data.out_events);
        let side_chain =
            (data.audio_inputs_count > 1 && !data.audio_inputs.is_null()).then(|| &*data.audio_inputs.add(1));
        let channels =
            side_chain.map_or((ptr::null(), 0), |port| (port.data32.cast_const(), port.channel_count as usize));
        let edit = |output, edit, sample| instance.gestures.push(data.out_events, output, edit, sample as u32);
        let announced = if instance.is_offline.load(Relaxed) { Announced::Render } else { Announced::Nothing };
        instance.side_chain.with_copy(channels, data.frames_count as usize, |spots| {
            Call::new(announced, spots, &edit)
                .around(|| instance.inner.process.map_or(0, |inner| inner(&instance.inner, process)))
        })
    }
}

unsafe extern "C" fn flush(
    plugin: *const clap_plugin,
    input: *const clap_input_events,
    output: *const clap_output_events,
) {
    // SAFETY: hosts pass their plugin, and queues that are null or valid during the call.
    unsafe {
        let instance = Instance::of(plugin);
        instance.gestures.end_abandoned(output);
        instance.inner_flush.inspect(|flush| flush(plugin, input, output));
    }
}
