//! The VST3 entry points, and a factory with a class for each plugin and order.
//!
//! A plugin's classes differ only in the width that their buses start with, which is all that some hosts look at.
#![allow(non_snake_case)]

use std::{ffi::c_void, ptr, sync::Mutex};

use nice_plug::{
    prelude::Vst3Plugin,
    wrapper::{setup_logger, vst3::PluginInfo},
};
use vst3::{Class, ComPtr, ComRef, ComWrapper, Steinberg::*};

use super::{
    Hosted, ORDERS,
    vst3::{AMBISONICS, Component},
};
use crate::{Ormia, pan::Pan, shared::lock};

/// Ormia at each order, then Ormia Pan to stereo and to each order.
const CLASSES: usize = 2 * ORDERS as usize + 1;
const FIRST_PAN: usize = ORDERS as usize;
const NAMES: [&str; CLASSES] = [
    "Ormia",
    "Ormia 2nd Order",
    "Ormia 3rd Order",
    "Ormia 4th Order",
    "Ormia 5th Order",
    "Ormia 6th Order",
    "Ormia 7th Order",
    "Ormia Pan Stereo",
    "Ormia Pan",
    "Ormia Pan 2nd Order",
    "Ormia Pan 3rd Order",
    "Ormia Pan 4th Order",
    "Ormia Pan 5th Order",
    "Ormia Pan 6th Order",
    "Ormia Pan 7th Order",
];
/// Each ends in the digit of its order, or in 0 for stereo.
static CLASS_IDS: [[u8; 16]; CLASSES] = {
    let (mut ids, mut index) = ([Ormia::PLATFORM_VST3_CLASS_ID; CLASSES], 0);
    while index < CLASSES {
        if index >= FIRST_PAN {
            ids[index] = Pan::PLATFORM_VST3_CLASS_ID;
        }
        ids[index][15] += if index < FIRST_PAN { index } else { index - FIRST_PAN } as u8;
        index += 1;
    }
    ids
};

fn class(index: int32) -> Option<PluginInfo> {
    let index = usize::try_from(index).ok()?;
    let plugin = if index < FIRST_PAN { PluginInfo::for_plugin::<Ormia>() } else { PluginInfo::for_plugin::<Pan>() };
    Some(PluginInfo { cid: CLASS_IDS.get(index)?, name: NAMES[index], ..plugin })
}

fn create<P: Hosted>(
    buses: [Vst::SpeakerArrangement; 2],
    context: Option<ComRef<FUnknown>>,
) -> Option<ComPtr<FUnknown>> {
    ComWrapper::new(Component::<P>::new(buses, context)).to_com_ptr()
}

struct Factory {
    /// On Linux, hosts may offer their run loop here.
    host_context: Mutex<Option<ComPtr<FUnknown>>>,
}

impl Class for Factory {
    type Interfaces = (IPluginFactory, IPluginFactory2, IPluginFactory3);
}

/// # Safety
///
/// `place` is null or has room for a `T`.
unsafe fn answer<T>(index: int32, place: *mut T, describe: fn(&PluginInfo) -> T) -> tresult {
    let Some(class) = class(index).filter(|_| !place.is_null()) else { return kInvalidArgument };
    // SAFETY: as the caller vouches.
    unsafe { place.write(describe(&class)) };
    kResultOk
}

impl IPluginFactoryTrait for Factory {
    unsafe fn getFactoryInfo(&self, info: *mut PFactoryInfo) -> tresult {
        // SAFETY: hosts pass room for the answer.
        unsafe { answer(0, info, PluginInfo::create_factory_info) }
    }

    unsafe fn countClasses(&self) -> int32 {
        CLASSES as int32
    }

    unsafe fn getClassInfo(&self, index: int32, info: *mut PClassInfo) -> tresult {
        // SAFETY: hosts pass room for the answer.
        unsafe { answer(index, info, PluginInfo::create_class_info) }
    }

    unsafe fn createInstance(&self, class: FIDString, interface: FIDString, object: *mut *mut c_void) -> tresult {
        // SAFETY: a class ID is 16 bytes.
        let class = unsafe { class.cast::<[u8; 16]>().as_ref() }.filter(|_| !interface.is_null() && !object.is_null());
        let Some(index) = CLASS_IDS.iter().position(|id| Some(id) == class) else { return kInvalidArgument };
        let (host, stereo) = (lock(&self.host_context), Vst::SpeakerArr::kStereo);
        let context = host.as_ref().map(ComPtr::as_com_ref);
        let component = match index {
            ..FIRST_PAN => create::<Ormia>([AMBISONICS[index]; 2], context),
            FIRST_PAN => create::<Pan>([stereo; 2], context),
            _ => create::<Pan>([stereo, AMBISONICS[index - FIRST_PAN - 1]], context),
        };
        component.map_or(kInternalError, |unknown| {
            // SAFETY: the component is alive, and a successful query takes a reference of its own.
            unsafe { ((*(*unknown.as_ptr()).vtbl).queryInterface)(unknown.as_ptr(), interface.cast(), object) }
        })
    }
}

impl IPluginFactory2Trait for Factory {
    unsafe fn getClassInfo2(&self, index: int32, info: *mut PClassInfo2) -> tresult {
        // SAFETY: hosts pass room for the answer.
        unsafe { answer(index, info, PluginInfo::create_class_info_2) }
    }
}

impl IPluginFactory3Trait for Factory {
    unsafe fn getClassInfoUnicode(&self, index: int32, info: *mut PClassInfoW) -> tresult {
        // SAFETY: hosts pass room for the answer.
        unsafe { answer(index, info, PluginInfo::create_class_info_unicode) }
    }

    unsafe fn setHostContext(&self, context: *mut FUnknown) -> tresult {
        // SAFETY: the context is null or the host's.
        *lock(&self.host_context) = unsafe { ComRef::from_raw(context) }.map(|context| context.to_com_ptr());
        kResultOk
    }
}

#[unsafe(no_mangle)]
extern "system" fn GetPluginFactory() -> *mut c_void {
    setup_logger::<Ormia>();
    let factory = ComWrapper::new(Factory { host_context: Mutex::default() });
    factory.to_com_ptr::<IPluginFactory>().map_or(ptr::null_mut(), |factory| factory.into_raw().cast())
}

/// Hosts require a pair of these on each platform. Nothing needs doing in them.
macro_rules! module_hooks {
    ($($system:literal: $enter:ident($($handle:ty)?), $leave:ident;)*) => {$(
        #[cfg(target_os = $system)]
        #[unsafe(no_mangle)]
        extern "system" fn $enter($(_: $handle)?) -> bool {
            true
        }

        #[cfg(target_os = $system)]
        #[unsafe(no_mangle)]
        extern "system" fn $leave() -> bool {
            true
        }
    )*};
}

module_hooks! {
    "linux": ModuleEntry(*mut c_void), ModuleExit;
    "macos": bundleEntry(*mut c_void), bundleExit;
    "windows": InitDll(), ExitDll;
}
