//! The CLAP entry point. Its functions are called by hosts, with the pointers that the CLAP headers promise.

use std::{
    ffi::{CStr, c_char, c_void},
    ptr,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    },
};

use clap_sys::{
    entry::clap_plugin_entry,
    events::*,
    ext::gui::CLAP_EXT_GUI,
    ext::render::{CLAP_EXT_RENDER, CLAP_RENDER_OFFLINE, clap_plugin_render, clap_plugin_render_mode},
    factory::plugin_factory::{CLAP_PLUGIN_FACTORY_ID, clap_plugin_factory},
    host::clap_host,
    plugin::{clap_plugin, clap_plugin_descriptor},
    process::{clap_process, clap_process_status},
    version::CLAP_VERSION,
};
use nice_plug::wrapper::{
    clap::{PluginDescriptor, Wrapper},
    setup_logger,
};
use ormia_core::SPOTS;

use super::{Call, Edit, clap_ports, output_id};
use crate::Ormia;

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
static DESCRIPTOR: LazyLock<PluginDescriptor> = LazyLock::new(PluginDescriptor::for_plugin::<Ormia>);
static RENDER: clap_plugin_render =
    clap_plugin_render { has_hard_realtime_requirement: Some(needs_real_time), set: Some(set_render_mode) };

/// Hosts hold a pointer to `outer`. It shares its `plugin_data` with `inner`, so the framework's functions take it too.
#[repr(C)]
pub struct Instance {
    outer: clap_plugin,
    inner: clap_plugin,
    host: *const clap_host,
    is_offline: AtomicBool,
    /// The width of the side chain, or 0 for none.
    pub spots: AtomicU32,
}

impl Instance {
    /// # Safety
    ///
    /// `plugin` came from [`create`], and has not been destroyed.
    pub unsafe fn of<'a>(plugin: *const clap_plugin) -> &'a Self {
        // SAFETY: `outer` is the first field.
        unsafe { &*plugin.cast() }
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
unsafe fn c_text<'a>(text: *const c_char) -> &'a CStr {
    // SAFETY: as the caller vouches.
    if text.is_null() { c"" } else { unsafe { CStr::from_ptr(text) } }
}

unsafe extern "C" fn get_factory(id: *const c_char) -> *const c_void {
    // SAFETY: hosts pass C strings.
    if unsafe { c_text(id) } == CLAP_PLUGIN_FACTORY_ID { ptr::from_ref(&FACTORY).cast() } else { ptr::null() }
}

extern "C" fn plugin_count(_: *const clap_plugin_factory) -> u32 {
    1
}

extern "C" fn descriptor(_: *const clap_plugin_factory, index: u32) -> *const clap_plugin_descriptor {
    if index == 0 { DESCRIPTOR.clap_plugin_descriptor() } else { ptr::null() }
}

unsafe extern "C" fn create(
    _: *const clap_plugin_factory,
    host: *const clap_host,
    id: *const c_char,
) -> *const clap_plugin {
    // SAFETY: hosts pass C strings.
    if unsafe { c_text(id) } != DESCRIPTOR.clap_id() {
        return ptr::null();
    }
    // SAFETY: `host` outlives the plugin. The framework's `destroy` takes back the reference that is leaked here.
    let inner = unsafe { *(*Arc::into_raw(Wrapper::<Ormia>::new(host))).clap_plugin.as_ptr() };
    let outer = clap_plugin {
        destroy: Some(destroy),
        deactivate: Some(deactivate),
        process: Some(process),
        get_extension: Some(get_extension),
        ..inner
    };
    Box::into_raw(Box::new(Instance { outer, inner, host, is_offline: false.into(), spots: (SPOTS as u32).into() }))
        .cast()
}

unsafe extern "C" fn destroy(plugin: *const clap_plugin) {
    // SAFETY: `create` boxed it, and the host's last call is this one.
    unsafe {
        let instance = Box::from_raw(plugin.cast::<Instance>().cast_mut());
        instance.inner.destroy.inspect(|destroy| destroy(&instance.inner));
    }
}

/// A change of latency that is still queued afterwards would be announced at a time when CLAP forbids that.
unsafe extern "C" fn deactivate(plugin: *const clap_plugin) {
    // SAFETY: hosts pass their plugin, on the main thread, where both of these belong.
    unsafe {
        let inner = &Instance::of(plugin).inner;
        [inner.on_main_thread, inner.deactivate].into_iter().flatten().for_each(|call| call(inner));
    }
}

unsafe extern "C" fn get_extension(plugin: *const clap_plugin, id: *const c_char) -> *const c_void {
    // SAFETY: hosts pass their plugin and a C string.
    let (instance, id) = unsafe { (Instance::of(plugin), c_text(id)) };
    // SAFETY: the host outlives the plugin.
    let host_has = |id: &CStr| unsafe {
        (*instance.host).get_extension.is_some_and(|get| !get(instance.host, id.as_ptr()).is_null())
    };
    // The framework panics if a host opens the editor without offering its own side of this extension.
    if id == CLAP_EXT_GUI && !host_has(id) {
        return ptr::null();
    }
    let render = (id == CLAP_EXT_RENDER).then(|| ptr::from_ref(&RENDER).cast());
    render.or_else(|| clap_ports::extension(id)).unwrap_or_else(|| instance.inner_extension(id))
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
        let side_chain =
            (data.audio_inputs_count > 1 && !data.audio_inputs.is_null()).then(|| &*data.audio_inputs.add(1));
        let channels =
            side_chain.map_or((ptr::null(), 0), |port| (port.data32.cast_const(), port.channel_count as usize));
        let edit = |output, edit, sample| push_edit(data.out_events, output_id(output), edit, sample as u32);
        let call = Call::new(instance.is_offline.load(Relaxed), channels, data.frames_count as usize, &edit);
        call.around(|| instance.inner.process.map_or(0, |inner| inner(&instance.inner, process)))
    }
}

/// # Safety
///
/// `queue` is null or the host's output queue for the current call.
unsafe fn push_edit(queue: *const clap_output_events, param_id: u32, edit: Edit, time: u32) {
    // SAFETY: as the caller vouches.
    let Some(push) = (unsafe { queue.as_ref() }).and_then(|queue| queue.try_push) else { return };
    let header = |size: usize, type_| clap_event_header {
        size: size as u32,
        time,
        space_id: CLAP_CORE_EVENT_SPACE_ID,
        type_,
        flags: CLAP_EVENT_IS_LIVE,
    };
    let gesture =
        |type_| clap_event_param_gesture { header: header(size_of::<clap_event_param_gesture>(), type_), param_id };
    let value = |value: f32| clap_event_param_value {
        header: header(size_of::<clap_event_param_value>(), CLAP_EVENT_PARAM_VALUE),
        param_id,
        cookie: ptr::null_mut(),
        note_id: -1,
        port_index: -1,
        channel: -1,
        key: -1,
        value: value.into(),
    };
    // SAFETY: each event starts with its header, and the host copies it.
    unsafe {
        match edit {
            Edit::Begin => push(queue, ptr::from_ref(&gesture(CLAP_EVENT_PARAM_GESTURE_BEGIN)).cast()),
            Edit::Set(to) => push(queue, ptr::from_ref(&value(to)).cast()),
            Edit::End => push(queue, ptr::from_ref(&gesture(CLAP_EVENT_PARAM_GESTURE_END)).cast()),
        };
    }
}
