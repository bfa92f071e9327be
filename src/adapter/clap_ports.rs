//! CLAP's audio ports: a main port of any width, ambisonic where that is a whole order, and a side chain of any width or none.

use std::{
    ffi::{CStr, c_char, c_void},
    ptr,
    sync::atomic::Ordering::Relaxed,
};

use clap_sys::{
    ext::{ambisonic::*, audio_ports::*, audio_ports_config::*, configurable_audio_ports::*},
    id::{CLAP_INVALID_ID, clap_id},
    plugin::clap_plugin,
};
use nice_plug::prelude::NonZeroU32;

use super::{
    SIDE_CHAIN_NAME, Widths,
    clap::{Instance, c_text},
};
use crate::MAX_CHANNELS;

const SIDE_CHAIN_ID: clap_id = 2;

static PORTS: clap_plugin_audio_ports = clap_plugin_audio_ports { count: Some(port_count), get: Some(get_port) };
static PORTS_CONFIG: clap_plugin_audio_ports_config =
    clap_plugin_audio_ports_config { count: Some(config_count), get: Some(get_config), select: Some(select_config) };
static CONFIGURABLE: clap_plugin_configurable_audio_ports = clap_plugin_configurable_audio_ports {
    can_apply_configuration: Some(can_apply_requests),
    apply_configuration: Some(apply_requests),
};
static AMBISONIC: clap_plugin_ambisonic =
    clap_plugin_ambisonic { is_config_supported: Some(is_ambix), get_config: Some(get_convention) };

pub fn extensions() -> [(&'static CStr, *const c_void); 6] {
    [
        (CLAP_EXT_CONFIGURABLE_AUDIO_PORTS, ptr::from_ref(&CONFIGURABLE).cast()),
        (CLAP_EXT_CONFIGURABLE_AUDIO_PORTS_COMPAT, ptr::from_ref(&CONFIGURABLE).cast()),
        (CLAP_EXT_AUDIO_PORTS, ptr::from_ref(&PORTS).cast()),
        (CLAP_EXT_AUDIO_PORTS_CONFIG, ptr::from_ref(&PORTS_CONFIG).cast()),
        (CLAP_EXT_AMBISONIC, ptr::from_ref(&AMBISONIC).cast()),
        (CLAP_EXT_AMBISONIC_COMPAT, ptr::from_ref(&AMBISONIC).cast()),
    ]
}

fn port_type(channels: u32, is_main: bool) -> *const c_char {
    match channels {
        1 => CLAP_PORT_MONO.as_ptr(),
        2 => CLAP_PORT_STEREO.as_ptr(),
        _ if is_main && channels.isqrt().pow(2) == channels => CLAP_PORT_AMBISONIC.as_ptr(),
        _ => ptr::null(),
    }
}

fn c_name<const N: usize>(name: &str) -> [c_char; N] {
    std::array::from_fn(|index| name.as_bytes().get(index).map_or(0, |&byte| byte as c_char))
}

unsafe extern "C" fn port_count(plugin: *const clap_plugin, is_input: bool) -> u32 {
    // SAFETY: hosts pass their plugin.
    1 + u32::from(is_input && unsafe { Instance::of(plugin) }.spots.load(Relaxed) > 0)
}

unsafe extern "C" fn get_port(
    plugin: *const clap_plugin,
    index: u32,
    is_input: bool,
    info: *mut clap_audio_port_info,
) -> bool {
    // SAFETY: hosts pass their plugin and room for the answer. The framework has this extension.
    unsafe {
        let instance = Instance::of(plugin);
        let inner = &*instance.inner_extension(CLAP_EXT_AUDIO_PORTS).cast::<clap_plugin_audio_ports>();
        if index >= port_count(plugin, is_input) || !inner.get.is_some_and(|get| get(plugin, 0, is_input, info)) {
            return false;
        }
        let info = &mut *info;
        if index == 1 {
            (info.id, info.name, info.flags) = (SIDE_CHAIN_ID, c_name(SIDE_CHAIN_NAME), 0);
            (info.channel_count, info.in_place_pair) = (instance.spots.load(Relaxed), CLAP_INVALID_ID);
        }
        info.port_type = port_type(info.channel_count, index == 0);
    }
    true
}

unsafe extern "C" fn config_count(plugin: *const clap_plugin) -> u32 {
    // SAFETY: hosts pass their plugin.
    unsafe { Instance::of(plugin) }.configs.len() as u32
}

unsafe extern "C" fn get_config(plugin: *const clap_plugin, index: u32, config: *mut clap_audio_ports_config) -> bool {
    // SAFETY: hosts pass their plugin.
    let Instance { configs, has_side_chain, .. } = unsafe { Instance::of(plugin) };
    let Some(&Widths { input, output, spots }) = configs.get(index as usize).filter(|_| !config.is_null()) else {
        return false;
    };
    let name_of = |channels: u32| match channels {
        1 => "Mono".into(),
        2 => "Stereo".into(),
        _ => format!("Order {} ambisonics", channels.isqrt() - 1),
    };
    let name = match input {
        _ if input != output => format!("{} to {}", name_of(input), name_of(output).to_lowercase()),
        4.. if *has_side_chain => format!("{}, {spots} spot{}", name_of(input), if spots == 1 { "" } else { "s" }),
        _ => name_of(input),
    };
    let answer = clap_audio_ports_config {
        id: index,
        name: c_name(&name),
        input_port_count: 1 + u32::from(spots > 0),
        output_port_count: 1,
        has_main_input: true,
        main_input_channel_count: input,
        main_input_port_type: port_type(input, true),
        has_main_output: true,
        main_output_channel_count: output,
        main_output_port_type: port_type(output, true),
    };
    // SAFETY: hosts pass room for the answer.
    unsafe { config.write(answer) };
    true
}

unsafe extern "C" fn select_config(plugin: *const clap_plugin, id: clap_id) -> bool {
    // SAFETY: hosts pass their plugin.
    unsafe { Instance::of(plugin).configs.get(id as usize).is_some_and(|&widths| set_widths(plugin, widths)) }
}

/// The widths after `requests`, if they can be met.
///
/// # Safety
///
/// The arguments are the host's.
unsafe fn requested_widths(
    plugin: *const clap_plugin,
    requests: *const clap_audio_port_configuration_request,
    count: u32,
) -> Option<Widths> {
    // SAFETY: hosts pass their plugin, and `count` requests, each with the details that its type names.
    unsafe {
        let instance = Instance::of(plugin);
        let (mut input, mut output, mut spots) = (None, None, instance.spots.load(Relaxed));
        for request in ptr::slice_from_raw_parts(requests, count as usize).as_ref().unwrap_or_default() {
            let (kind, width) = (c_text(request.port_type), request.channel_count);
            let is_our_kind = kind.is_empty()
                || (kind, width) == (CLAP_PORT_MONO, 1)
                || (kind, width) == (CLAP_PORT_STEREO, 2)
                || (kind == CLAP_PORT_AMBISONIC
                    && request.port_index == 0
                    && (request.port_details.is_null() || is_ambix(plugin, request.port_details.cast())));
            match (request.is_input, request.port_index) {
                _ if !is_our_kind || width as usize > MAX_CHANNELS => return None,
                (true, 0) => input = Some(width),
                (false, 0) => output = Some(width),
                (true, 1) if instance.has_side_chain => spots = width,
                _ => return None,
            }
        }
        let current = |is_input: bool| {
            let mut info: clap_audio_port_info = std::mem::zeroed();
            get_port(plugin, 0, is_input, &mut info).then_some(info.channel_count)
        };
        // A port that is not named stays as it is, or else follows the other.
        let choices = [input.or(current(true)).zip(output.or(current(false))), input.or(output).zip(output.or(input))];
        choices
            .into_iter()
            .flatten()
            .map(|(input, output)| Widths { input, output, spots })
            .find(|&widths| layout_of(instance, widths).is_some())
    }
}

unsafe extern "C" fn can_apply_requests(
    plugin: *const clap_plugin,
    requests: *const clap_audio_port_configuration_request,
    count: u32,
) -> bool {
    // SAFETY: the host's arguments are passed on.
    unsafe { requested_widths(plugin, requests, count) }.is_some()
}

unsafe extern "C" fn apply_requests(
    plugin: *const clap_plugin,
    requests: *const clap_audio_port_configuration_request,
    count: u32,
) -> bool {
    // SAFETY: the host's arguments are passed on.
    unsafe { requested_widths(plugin, requests, count).is_some_and(|widths| set_widths(plugin, widths)) }
}

fn layout_of(instance: &Instance, widths: Widths) -> Option<usize> {
    let wanted = [widths.input, widths.output].map(NonZeroU32::new);
    instance.layouts.iter().position(|layout| [layout.main_input_channels, layout.main_output_channels] == wanted)
}

/// # Safety
///
/// `plugin` is the host's.
unsafe fn set_widths(plugin: *const clap_plugin, widths: Widths) -> bool {
    // SAFETY: as the caller vouches. The framework has this extension, and numbers its layouts in order.
    unsafe {
        let instance = Instance::of(plugin);
        instance.spots.store(widths.spots, Relaxed);
        let inner = &*instance.inner_extension(CLAP_EXT_AUDIO_PORTS_CONFIG).cast::<clap_plugin_audio_ports_config>();
        inner.select.zip(layout_of(instance, widths)).is_some_and(|(select, layout)| select(plugin, layout as clap_id))
    }
}

unsafe extern "C" fn is_ambix(_: *const clap_plugin, config: *const clap_ambisonic_config) -> bool {
    // SAFETY: hosts pass a valid configuration.
    let config = unsafe { config.as_ref() };
    config.is_some_and(|config| {
        config.ordering == CLAP_AMBISONIC_ORDERING_ACN && config.normalization == CLAP_AMBISONIC_NORMALIZATION_SN3D
    })
}

unsafe extern "C" fn get_convention(
    _: *const clap_plugin,
    _is_input: bool,
    port: u32,
    config: *mut clap_ambisonic_config,
) -> bool {
    let is_main = port == 0 && !config.is_null();
    if is_main {
        let ambix = clap_ambisonic_config {
            ordering: CLAP_AMBISONIC_ORDERING_ACN,
            normalization: CLAP_AMBISONIC_NORMALIZATION_SN3D,
        };
        // SAFETY: hosts pass room for the answer.
        unsafe { config.write(ambix) };
    }
    is_main
}
