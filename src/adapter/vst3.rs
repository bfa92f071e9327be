//! The VST3 component. Its methods are called by hosts, with the pointers that the VST3 interfaces promise.
#![allow(non_snake_case, clippy::unnecessary_cast)] // The constants' types differ between platforms.

use std::{
    ptr,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
};

use nice_plug::wrapper::vst3::Wrapper;
use ormia_core::SPOTS;
use vst3::{
    Class, ComRef,
    Steinberg::{Vst::*, *},
};

use super::{Call, Edit, EditRelay, SIDE_CHAIN_NAME, output_id};
use crate::Ormia;

const AUDIO: MediaType = MediaTypes_::kAudio as MediaType;
const INPUT: BusDirection = BusDirections_::kInput as BusDirection;
const SIDE_CHAIN: (MediaType, BusDirection, int32) = (AUDIO, INPUT, 1);
const NO_EDIT: u64 = u64::MAX;
const OFFLINE: int32 = ProcessModes_::kOffline as int32;

pub struct Component {
    inner: Wrapper<Ormia>,
    relay: Arc<EditRelay>,
    /// What the host last set: the main input, the side chain and the output.
    arrangements: [AtomicU64; 3],
    is_active: AtomicBool,
    is_processing: AtomicBool,
    is_set_up_offline: AtomicBool,
    /// The ID and the bits of the host's latest edit. While processing, the framework shows an edit only after a block.
    latest_edit: AtomicU64,
}

impl Class for Component {
    type Interfaces = (IComponent, IEditController, IAudioProcessor, IProcessContextRequirements, IUnitInfo);
}

impl Component {
    /// `factory_context` is the host's, if it gave the factory one.
    pub fn new(factory_context: Option<ComRef<FUnknown>>) -> Self {
        let (relay, inner) = EditRelay::around(Wrapper::new);
        relay.offer_run_loop(factory_context);
        let arrangements =
            [SpeakerArr::kAmbi1stOrderACN, SpeakerArr::k40Music, SpeakerArr::kAmbi1stOrderACN].map(AtomicU64::new);
        Self {
            inner,
            relay,
            arrangements,
            is_active: false.into(),
            is_processing: false.into(),
            is_set_up_offline: false.into(),
            latest_edit: NO_EDIT.into(),
        }
    }

    fn width(&self, bus: usize) -> int32 {
        self.arrangements[bus].load(Relaxed).count_ones() as int32
    }
}

impl Drop for Component {
    fn drop(&mut self) {
        self.relay.disconnect();
    }
}

/// Methods of `$interface` that go to the framework unchanged.
macro_rules! forward {
    ($interface:ident: $($method:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        unsafe fn $method(&self, $($argument: $type),*) -> $result {
            // SAFETY: the host's arguments are passed on as they came.
            unsafe { $interface::$method(&self.inner, $($argument),*) }
        }
    )*};
}

impl IPluginBaseTrait for Component {
    unsafe fn initialize(&self, context: *mut FUnknown) -> tresult {
        // SAFETY: the context is null or the host's.
        unsafe {
            self.relay.offer_run_loop(ComRef::from_raw(context));
            self.inner.initialize(context)
        }
    }

    unsafe fn terminate(&self) -> tresult {
        self.relay.disconnect();
        // SAFETY: it takes no arguments.
        unsafe { self.inner.terminate() }
    }
}

impl IComponentTrait for Component {
    forward! { IComponentTrait:
        getControllerClassId(id: *mut TUID) -> tresult;
        setIoMode(mode: IoMode) -> tresult;
        getRoutingInfo(input: *mut RoutingInfo, output: *mut RoutingInfo) -> tresult;
        getState(state: *mut IBStream) -> tresult;
    }

    unsafe fn getBusCount(&self, media: MediaType, direction: BusDirection) -> int32 {
        // SAFETY: it takes no pointers.
        int32::from((media, direction) == (AUDIO, INPUT)) + unsafe { self.inner.getBusCount(media, direction) }
    }

    unsafe fn getBusInfo(
        &self,
        media: MediaType,
        direction: BusDirection,
        index: int32,
        info: *mut BusInfo,
    ) -> tresult {
        let is_side_chain = (media, direction, index) == SIDE_CHAIN;
        // SAFETY: the framework checks `info`, and fills it if it succeeds.
        unsafe {
            let result = self.inner.getBusInfo(media, direction, if is_side_chain { 0 } else { index }, info);
            if is_side_chain && result == kResultOk {
                let (info, mut name) = (&mut *info, SIDE_CHAIN_NAME.encode_utf16());
                (info.busType, info.flags, info.channelCount) = (BusTypes_::kAux as BusType, 0, self.width(1));
                info.name.fill_with(|| name.next().unwrap_or(0) as TChar);
            }
            result
        }
    }

    unsafe fn setState(&self, state: *mut IBStream) -> tresult {
        self.latest_edit.store(NO_EDIT, Relaxed);
        // SAFETY: the host's stream is passed on as it is.
        unsafe { IComponentTrait::setState(&self.inner, state) }
    }

    unsafe fn activateBus(&self, media: MediaType, direction: BusDirection, index: int32, state: TBool) -> tresult {
        if (media, direction, index) == SIDE_CHAIN {
            kResultOk
        } else {
            // SAFETY: it takes no pointers.
            unsafe { self.inner.activateBus(media, direction, index, state) }
        }
    }

    unsafe fn setActive(&self, state: TBool) -> tresult {
        self.is_active.store(state != 0, Relaxed);
        // SAFETY: it takes no pointers.
        let result = unsafe { self.inner.setActive(state) };
        self.relay.flush();
        result
    }
}

impl IAudioProcessorTrait for Component {
    forward! { IAudioProcessorTrait:
        canProcessSampleSize(size: int32) -> tresult;
        getLatencySamples() -> uint32;

        getTailSamples() -> uint32;
    }

    unsafe fn setBusArrangements(
        &self,
        inputs: *mut SpeakerArrangement,
        input_count: int32,
        outputs: *mut SpeakerArrangement,
        output_count: int32,
    ) -> tresult {
        if inputs.is_null() || outputs.is_null() || !(1..=2).contains(&input_count) || output_count != 1 {
            return kResultFalse;
        }
        // SAFETY: the counts have just been checked.
        let wanted = unsafe {
            [*inputs, if input_count == 2 { *inputs.add(1) } else { self.arrangements[1].load(Relaxed) }, *outputs]
        };
        // Buffers are sized on activation.
        let is_too_late = self.is_active.load(Relaxed) && wanted[0].count_ones() as int32 != self.width(0);
        if is_too_late
            || wanted[1].count_ones() as usize > SPOTS
            // SAFETY: the framework is shown the main buses only.
            || unsafe { self.inner.setBusArrangements(inputs, 1, outputs, 1) } != kResultOk
        {
            return kResultFalse;
        }
        self.arrangements.iter().zip(wanted).for_each(|(arrangement, wanted)| arrangement.store(wanted, Relaxed));
        kResultOk
    }

    unsafe fn getBusArrangement(
        &self,
        direction: BusDirection,
        index: int32,
        arrangement: *mut SpeakerArrangement,
    ) -> tresult {
        let bus = match (direction == INPUT, index) {
            _ if arrangement.is_null() => return kInvalidArgument,
            (true, 0 | 1) => index as usize,
            (false, 0) => 2,
            _ => return kInvalidArgument,
        };
        // SAFETY: hosts pass room for the answer.
        unsafe { *arrangement = self.arrangements[bus].load(Relaxed) };
        kResultOk
    }

    unsafe fn setProcessing(&self, state: TBool) -> tresult {
        self.is_processing.store(state != 0, Relaxed);
        self.latest_edit.store(NO_EDIT, Relaxed);
        // SAFETY: this takes no pointers.
        unsafe { self.inner.setProcessing(state) }
    }

    unsafe fn setupProcessing(&self, setup: *mut ProcessSetup) -> tresult {
        // SAFETY: the set-up is null or valid.
        unsafe {
            self.is_set_up_offline.store(setup.as_ref().is_some_and(|setup| setup.processMode == OFFLINE), Relaxed);
            self.inner.setupProcessing(setup)
        }
    }

    unsafe fn process(&self, data: *mut ProcessData) -> tresult {
        // SAFETY: the host's buses and queues are valid during the call, and are counted before they are read.
        unsafe {
            let Some(mut data) = data.as_ref().copied() else { return kInvalidArgument };
            let bus = |buses: *mut AudioBusBuffers, count: int32, index: usize| {
                (!buses.is_null() && count > index as int32).then(|| *buses.add(index))
            };
            let side_chain = bus(data.inputs, data.numInputs, 1);
            let channels = side_chain.map_or((ptr::null(), 0), |bus| {
                (bus.__field0.channelBuffers32.cast_const(), bus.numChannels.min(self.width(1)).max(0) as usize)
            });
            // Some hosts hand over more channels than they arranged for, which the framework would index past.
            let narrowed =
                |bus: AudioBusBuffers| AudioBusBuffers { numChannels: bus.numChannels.min(self.width(0)), ..bus };
            let (mut input, mut output) = (
                bus(data.inputs, data.numInputs, 0).map(narrowed),
                bus(data.outputs, data.numOutputs, 0).map(narrowed),
            );
            if let Some(host_output) = data.outputs.as_mut().filter(|_| output.is_some()) {
                host_output.silenceFlags = 0;
            }
            (data.numInputs, data.inputs) = input.as_mut().map_or((0, ptr::null_mut()), |bus| (1, ptr::from_mut(bus)));
            (data.numOutputs, data.outputs) =
                output.as_mut().map_or((0, ptr::null_mut()), |bus| (1, ptr::from_mut(bus)));

            self.latest_edit.store(NO_EDIT, Relaxed);
            let changes = ComRef::from_raw(data.outputParameterChanges);
            let edit = |output, edit, sample| {
                self.relay.note(output, edit);
                if let (Edit::Set(value), Some(changes)) = (edit, changes) {
                    let queue = ComRef::from_raw(changes.addParameterData(&output_id(output), &mut 0));
                    queue.map(|queue| queue.addPoint(sample as int32, value.into(), &mut 0));
                }
            };
            let is_offline = data.processMode == OFFLINE || self.is_set_up_offline.load(Relaxed);
            Call::new(is_offline, channels, data.numSamples.max(0) as usize, &edit)
                .around(|| self.inner.process(&mut data))
        }
    }
}

impl IEditControllerTrait for Component {
    forward! { IEditControllerTrait:
        setComponentState(state: *mut IBStream) -> tresult;
        setState(state: *mut IBStream) -> tresult;
        getState(state: *mut IBStream) -> tresult;
        getParameterCount() -> int32;
        getParamStringByValue(id: ParamID, value: ParamValue, text: *mut String128) -> tresult;
        getParamValueByString(id: ParamID, text: *mut TChar, value: *mut ParamValue) -> tresult;
        normalizedParamToPlain(id: ParamID, value: ParamValue) -> ParamValue;
        plainParamToNormalized(id: ParamID, value: ParamValue) -> ParamValue;

        createView(name: FIDString) -> *mut IPlugView;
    }

    unsafe fn setParamNormalized(&self, id: ParamID, value: ParamValue) -> tresult {
        let edit = u64::from(id) << 32 | u64::from((value as f32).to_bits());
        self.latest_edit.store(if self.is_processing.load(Relaxed) { edit } else { NO_EDIT }, Relaxed);
        // SAFETY: this takes no pointers.
        unsafe { self.inner.setParamNormalized(id, value) }
    }

    unsafe fn getParamNormalized(&self, id: ParamID) -> ParamValue {
        let edit = self.latest_edit.load(Relaxed);
        if edit >> 32 == u64::from(id) {
            f32::from_bits(edit as u32).into()
        } else {
            // SAFETY: this takes no pointers.
            unsafe { self.inner.getParamNormalized(id) }
        }
    }

    unsafe fn getParameterInfo(&self, index: int32, info: *mut ParameterInfo) -> tresult {
        // SAFETY: the framework checks `info`, but would let an index one past the end through.
        unsafe {
            if index < self.getParameterCount() { self.inner.getParameterInfo(index, info) } else { kInvalidArgument }
        }
    }

    unsafe fn setComponentHandler(&self, handler: *mut IComponentHandler) -> tresult {
        // SAFETY: the handler is null or the host's, and every interface starts as an `FUnknown`.
        unsafe {
            self.relay.set_handler(ComRef::from_raw(handler).map(|handler| handler.to_com_ptr()));
            self.relay.offer_run_loop(ComRef::from_raw(handler.cast()));
            self.inner.setComponentHandler(handler)
        }
    }
}

impl IProcessContextRequirementsTrait for Component {
    forward! { IProcessContextRequirementsTrait:
        getProcessContextRequirements() -> uint32;
    }
}

impl IUnitInfoTrait for Component {
    forward! { IUnitInfoTrait:
        getUnitCount() -> int32;
        getUnitInfo(index: int32, info: *mut UnitInfo) -> tresult;
        getProgramListCount() -> int32;
        getProgramListInfo(index: int32, info: *mut ProgramListInfo) -> tresult;
        getProgramName(list: ProgramListID, index: int32, name: *mut String128) -> tresult;
        getProgramInfo(list: ProgramListID, index: int32, attribute: Vst::CString, value: *mut String128) -> tresult;
        hasProgramPitchNames(list: ProgramListID, index: int32) -> tresult;
        getProgramPitchName(list: ProgramListID, index: int32, pitch: int16, name: *mut String128) -> tresult;
        getSelectedUnit() -> UnitID;
        selectUnit(unit: UnitID) -> tresult;
        getUnitByBus(media: MediaType, direction: BusDirection, bus: int32, channel: int32, unit: *mut UnitID) -> tresult;
        setUnitProgramData(list: int32, index: int32, data: *mut IBStream) -> tresult;
    }
}
