//! PreSonus's `ISlaveControllerHandler`, through which Ardour names the replicas that it makes of a plugin.

use std::ffi::c_void;

use vst3::{
    Class, ComRef, Interface,
    Steinberg::{
        FUnknown, FUnknownVtbl, IPluginBase, IPluginBaseTrait,
        Vst::{IEditController, IEditControllerTrait, ParamID},
        int32, kResultOk, tresult,
    },
    com_scrape_types::{Construct, Guid, Header, Inherits, Unknown, Wrapper},
};

/// Setting this on a controller tells it that it is a replica. Parameters' own IDs are below 2³¹.
pub const REPLICA_MARK: ParamID = u32::MAX - 1;
/// The other mode is for a copy that only measures the plugin.
const PROCESSES_AUDIO: int32 = 1;

pub trait Replicated {
    /// Whether the host's replicas hear other channels than the original does.
    fn replicas_hear_other_channels(&self) -> bool;
    fn add_replica(&self);
    fn remove_replica(&self);
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct IReplicaHandler {
    vtbl: *const Vtbl,
}

#[repr(C)]
pub struct Vtbl {
    base: FUnknownVtbl,
    add: unsafe extern "system" fn(*mut c_void, *mut IEditController, int32) -> tresult,
    remove: unsafe extern "system" fn(*mut c_void, *mut IEditController) -> tresult,
}

// SAFETY: it points to a constant table, which starts as `FUnknown`'s does.
unsafe impl Send for IReplicaHandler {}
// SAFETY: as above.
unsafe impl Sync for IReplicaHandler {}
// SAFETY: as above.
unsafe impl Inherits<FUnknown> for IReplicaHandler {}

impl Unknown for IReplicaHandler {
    unsafe fn query_interface(this: *mut Self, iid: &Guid) -> Option<*mut c_void> {
        // SAFETY: every interface starts as an `FUnknown`.
        unsafe { FUnknown::query_interface(this.cast(), iid) }
    }

    unsafe fn add_ref(this: *mut Self) -> usize {
        // SAFETY: as above.
        unsafe { FUnknown::add_ref(this.cast()) }
    }

    unsafe fn release(this: *mut Self) -> usize {
        // SAFETY: as above.
        unsafe { FUnknown::release(this.cast()) }
    }
}

// SAFETY: the layout and the ID are those that PreSonus publishes.
unsafe impl Interface for IReplicaHandler {
    type Vtbl = Vtbl;
    const IID: Guid = {
        let id = vst3::uid(0xd938_94bd, 0x6745_4c29, 0x977a_e2f5, 0xdb38_0434);
        // SAFETY: both are 16 bytes.
        unsafe { *id.as_ptr().cast() }
    };

    fn inherits(iid: &Guid) -> bool {
        *iid == Self::IID || FUnknown::inherits(iid)
    }
}

// SAFETY: each function finds its object `OFFSET` bytes before the interface, as the library's own do.
unsafe impl<C: Class + IPluginBaseTrait + Replicated, W: Wrapper<C>, const OFFSET: isize> Construct<C, W, OFFSET>
    for IReplicaHandler
{
    const OBJ: Self = Self {
        vtbl: &Vtbl {
            // SAFETY: the library builds `FUnknown`'s table only as part of another, which is constant.
            base: unsafe { (*<IPluginBase as Construct<C, W, OFFSET>>::OBJ.vtbl).base },
            add: add::<C, W, OFFSET>,
            remove: remove::<C, W, OFFSET>,
        },
    };
}

/// # Safety
///
/// `this` is the interface at `OFFSET` in a live object.
unsafe fn object<'a, C: Class, W: Wrapper<C>, const OFFSET: isize>(this: *mut c_void) -> &'a C {
    // SAFETY: as the caller vouches.
    unsafe { &*W::data_from_header(this.byte_offset(-OFFSET).cast::<Header<C>>()) }
}

unsafe extern "system" fn add<C: Class + Replicated, W: Wrapper<C>, const OFFSET: isize>(
    this: *mut c_void,
    replica: *mut IEditController,
    mode: int32,
) -> tresult {
    // SAFETY: hosts pass this interface, and a live controller or null.
    unsafe {
        let original = object::<C, W, OFFSET>(this);
        if let Some(replica) =
            ComRef::from_raw(replica).filter(|_| mode == PROCESSES_AUDIO && original.replicas_hear_other_channels())
        {
            replica.setParamNormalized(REPLICA_MARK, 1.0);
            original.add_replica();
        }
    }
    kResultOk
}

unsafe extern "system" fn remove<C: Class + Replicated, W: Wrapper<C>, const OFFSET: isize>(
    this: *mut c_void,
    replica: *mut IEditController,
) -> tresult {
    // SAFETY: hosts pass this interface, and a live controller or null.
    unsafe {
        if ComRef::from_raw(replica).is_some_and(|replica| replica.getParamNormalized(REPLICA_MARK) == 1.0) {
            object::<C, W, OFFSET>(this).remove_replica();
        }
    }
    kResultOk
}
