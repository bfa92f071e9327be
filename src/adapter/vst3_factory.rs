//! The VST3 entry points, and a factory with a class for each order.
//!
//! The classes differ only in the width that their buses start with, which is all that some hosts look at.
#![allow(non_snake_case)]

use std::{ffi::c_void, ptr, sync::Mutex};

use nice_plug::{
    prelude::Vst3Plugin,
    wrapper::{setup_logger, vst3::PluginInfo},
};
use vst3::{Class, ComPtr, ComRef, ComWrapper, Steinberg::*};

use super::{ORDERS, vst3::Component};
use crate::{Ormia, shared::lock};

const NAMES: [&str; ORDERS as usize] = [
    "Ormia",
    "Ormia 2nd Order",
    "Ormia 3rd Order",
    "Ormia 4th Order",
    "Ormia 5th Order",
    "Ormia 6th Order",
    "Ormia 7th Order",
];
/// Each ends in the digit of its order.
static CLASS_IDS: [[u8; 16]; ORDERS as usize] = {
    let (mut ids, mut index) = ([Ormia::PLATFORM_VST3_CLASS_ID; ORDERS as usize], 0);
    while index < ids.len() {
        ids[index][15] += index as u8;
        index += 1;
    }
    ids
};

fn class(index: int32) -> Option<PluginInfo> {
    let index = usize::try_from(index).ok()?;
    Some(PluginInfo { cid: CLASS_IDS.get(index)?, name: NAMES[index], ..PluginInfo::for_plugin::<Ormia>() })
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
        ORDERS as int32
    }

    unsafe fn getClassInfo(&self, index: int32, info: *mut PClassInfo) -> tresult {
        // SAFETY: hosts pass room for the answer.
        unsafe { answer(index, info, PluginInfo::create_class_info) }
    }

    unsafe fn createInstance(&self, class: FIDString, interface: FIDString, object: *mut *mut c_void) -> tresult {
        // SAFETY: a class ID is 16 bytes.
        let class = unsafe { class.cast::<[u8; 16]>().as_ref() }.filter(|_| !interface.is_null() && !object.is_null());
        let Some((order, _)) = (1..).zip(&CLASS_IDS).find(|(_, id)| Some(*id) == class) else {
            return kInvalidArgument;
        };
        let component =
            ComWrapper::new(Component::new(order, lock(&self.host_context).as_ref().map(ComPtr::as_com_ref)));
        component.as_com_ref::<FUnknown>().map_or(kInternalError, |unknown| {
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
