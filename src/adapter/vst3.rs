//! The VST3 component. Its methods are called by hosts, with the pointers that the VST3 interfaces promise.
#![allow(non_snake_case, clippy::unnecessary_cast)] // The constants' types differ between platforms.

use std::{
    ptr,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicI32, AtomicU64, Ordering::Relaxed},
    },
};

use nice_plug::wrapper::vst3::Wrapper;
use vst3::{
    Class, ComPtr, ComRef,
    Steinberg::{Vst::*, *},
};

use super::{
    Call, Edit, EditRelay, HostLink, Hosted, SIDE_CHAIN_NAME, output_id,
    side_chain::SideChain,
    vst3_replicas::{IReplicaHandler, REPLICA_MARK, Replicated},
    with_new_instance,
};
use crate::audio::Announced;

const AUDIO: MediaType = MediaTypes_::kAudio as MediaType;
const INPUT: BusDirection = BusDirections_::kInput as BusDirection;
const SIDE_CHAIN: (MediaType, BusDirection, int32) = (AUDIO, INPUT, 1);
const OFFLINE: int32 = ProcessModes_::kOffline as int32;
const PREFETCH: int32 = ProcessModes_::kPrefetch as int32;
pub const AMBISONICS: [SpeakerArrangement; super::ORDERS as usize] = {
    use SpeakerArr::*;
    [
        kAmbi1stOrderACN,
        kAmbi2cdOrderACN,
        kAmbi3rdOrderACN,
        kAmbi4thOrderACN,
        kAmbi5thOrderACN,
        kAmbi6thOrderACN,
        kAmbi7thOrderACN,
    ]
};

pub struct Component<P: Hosted> {
    inner: Wrapper<P>,
    pub shared: Arc<P::Shared>,
    relay: Arc<EditRelay>,
    /// What the host last set: the main input, the side chain and the output.
    arrangements: [AtomicU64; 3],
    side_chain: SideChain,
    /// Some hosts feed the side chain without activating it, so it counts as on until it is switched off.
    side_chain_is_on: AtomicBool,
    is_active: AtomicBool,
    is_processing: AtomicBool,
    set_up_mode: AtomicI32,
}

impl<P: Hosted> Class for Component<P> {
    type Interfaces =
        (IComponent, IEditController, IAudioProcessor, IProcessContextRequirements, IUnitInfo, IReplicaHandler);
}

impl<P: Hosted> Component<P> {
    /// Its main buses start as `input` and `output`. `factory_context` is the host's, if it gave the factory one.
    pub fn new([mut input, mut output]: [SpeakerArrangement; 2], factory_context: Option<ComRef<FUnknown>>) -> Self {
        let params = Arc::<P::Params>::default();
        let relay = Arc::new(EditRelay::new(params.clone()));
        relay.offer_run_loop(factory_context);
        let (shared, dirty) =
            (P::share(HostLink { relay: Some(relay.clone()), ..HostLink::default() }, params), relay.clone());
        shared.on_change.get_or_init(|| Box::new(move || dirty.mark_dirty()));
        let inner = with_new_instance(&shared, Wrapper::new);
        // SAFETY: there is one arrangement for each direction, which is only read.
        unsafe { inner.setBusArrangements(&raw mut input, 1, &raw mut output, 1) };
        Self {
            inner,
            shared,
            relay,
            // With a wider side chain, Ardour would feed it a wide track's higher orders.
            arrangements: [input, SpeakerArr::k40Music, output].map(AtomicU64::new),
            side_chain: SideChain::default(),
            side_chain_is_on: true.into(),
            is_active: false.into(),
            is_processing: false.into(),
            set_up_mode: 0.into(),
        }
    }

    fn width(&self, bus: usize) -> int32 {
        self.arrangements[bus].load(Relaxed).count_ones() as int32
    }

    /// Ardour's handler has a run loop only once an editor has been asked for.
    fn offer_handlers_run_loop(&self) {
        let handler = self.relay.handler().map(ComPtr::upcast::<FUnknown>);
        self.relay.offer_run_loop(handler.as_ref().map(ComPtr::as_com_ref));
    }
}

impl<P: Hosted> Replicated for Component<P> {
    fn replicas_hear_other_channels(&self) -> bool {
        self.shared.host_is_ardour.load(Relaxed)
    }

    fn add_replica(&self) {
        self.shared.replicas.fetch_add(1, Relaxed);
    }

    fn remove_replica(&self) {
        let _ = self.shared.replicas.fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1));
    }
}

impl<P: Hosted> Drop for Component<P> {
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

impl<P: Hosted> IPluginBaseTrait for Component<P> {
    unsafe fn initialize(&self, context: *mut FUnknown) -> tresult {
        // SAFETY: the context is null or the host's.
        unsafe {
            self.relay.offer_run_loop(ComRef::from_raw(context));
            let mut name: String128 = [0; 128];
            ComRef::from_raw(context)
                .and_then(|host| host.cast::<IHostApplication>())
                .map(|host| host.getName(&mut name));
            let name = String::from_utf16_lossy(&name);
            // Mixbus is built on Ardour.
            self.shared.host_is_ardour.store(["Ardour", "Mixbus"].iter().any(|known| name.contains(known)), Relaxed);
            self.inner.initialize(context)
        }
    }

    unsafe fn terminate(&self) -> tresult {
        self.relay.disconnect();
        // SAFETY: it takes no arguments.
        unsafe { self.inner.terminate() }
    }
}

impl<P: Hosted> IComponentTrait for Component<P> {
    forward! { IComponentTrait:
        getControllerClassId(id: *mut TUID) -> tresult;
        setIoMode(mode: IoMode) -> tresult;
        getRoutingInfo(input: *mut RoutingInfo, output: *mut RoutingInfo) -> tresult;
    }

    unsafe fn getState(&self, state: *mut IBStream) -> tresult {
        self.relay.table.apply_pending();
        // SAFETY: the host's stream is passed on as it is.
        unsafe { IComponentTrait::getState(&self.inner, state) }
    }

    unsafe fn getBusCount(&self, media: MediaType, direction: BusDirection) -> int32 {
        // SAFETY: it takes no pointers.
        int32::from(P::HAS_SIDE_CHAIN && (media, direction) == (AUDIO, INPUT))
            + unsafe { self.inner.getBusCount(media, direction) }
    }

    unsafe fn getBusInfo(
        &self,
        media: MediaType,
        direction: BusDirection,
        index: int32,
        info: *mut BusInfo,
    ) -> tresult {
        let is_side_chain = P::HAS_SIDE_CHAIN && (media, direction, index) == SIDE_CHAIN;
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
        // SAFETY: the stream is null or the host's.
        match unsafe { ComRef::from_raw(state) }.map(|stream| self.relay.table.load(stream)) {
            Some(true) => kResultOk,
            Some(false) => kResultFalse,
            None => kInvalidArgument,
        }
    }

    unsafe fn activateBus(&self, media: MediaType, direction: BusDirection, index: int32, state: TBool) -> tresult {
        if P::HAS_SIDE_CHAIN && (media, direction, index) == SIDE_CHAIN {
            self.side_chain_is_on.store(state != 0, Relaxed);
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

impl<P: Hosted> IAudioProcessorTrait for Component<P> {
    forward! { IAudioProcessorTrait:
        canProcessSampleSize(size: int32) -> tresult;
        getTailSamples() -> uint32;
    }

    unsafe fn getLatencySamples(&self) -> uint32 {
        let latency = P::latency(&self.shared) as u32;
        if !self.is_active.load(Relaxed) {
            self.relay.set_known_latency(latency);
        }
        latency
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
        let is_too_late = self.is_active.load(Relaxed)
            && [0, 2].iter().any(|&bus| wanted[bus].count_ones() as int32 != self.width(bus));
        if is_too_late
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
            (true, 0) => 0,
            (true, 1) if P::HAS_SIDE_CHAIN => 1,
            (false, 0) => 2,
            _ => return kInvalidArgument,
        };
        // SAFETY: hosts pass room for the answer.
        unsafe { *arrangement = self.arrangements[bus].load(Relaxed) };
        kResultOk
    }

    unsafe fn setProcessing(&self, state: TBool) -> tresult {
        self.is_processing.store(state != 0, Relaxed);
        self.relay.table.apply_pending();
        // SAFETY: this takes no pointers.
        unsafe { self.inner.setProcessing(state) }
    }

    unsafe fn setupProcessing(&self, setup: *mut ProcessSetup) -> tresult {
        // SAFETY: the set-up is null or valid.
        unsafe {
            if let Some(setup) = setup.as_ref() {
                self.set_up_mode.store(setup.processMode, Relaxed);
                self.shared.sample_rate_hz.store(setup.sampleRate.round() as u32, Relaxed);
                self.side_chain.reserve(usize::from(P::HAS_SIDE_CHAIN) * setup.maxSamplesPerBlock.max(0) as usize);
            }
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
            // Ardour arranges only the pins that are connected, and still hands over all of them.
            let side_chain = bus(data.inputs, data.numInputs, 1)
                .filter(|_| self.side_chain_is_on.load(Relaxed) && self.width(1) > 0);
            let channels = side_chain.map_or((ptr::null(), 0), |bus| {
                (bus.__field0.channelBuffers32.cast_const(), bus.numChannels.max(0) as usize)
            });
            // Some hosts hand over more channels than they arranged for, which the framework would index past.
            let narrowed =
                |width| move |bus: AudioBusBuffers| AudioBusBuffers { numChannels: bus.numChannels.min(width), ..bus };
            let (mut input, mut output) = (
                bus(data.inputs, data.numInputs, 0).map(narrowed(self.width(0))),
                bus(data.outputs, data.numOutputs, 0).map(narrowed(self.width(2))),
            );
            if let Some(host_output) = data.outputs.as_mut().filter(|_| output.is_some()) {
                host_output.silenceFlags = 0;
            }
            (data.numInputs, data.inputs) = input.as_mut().map_or((0, ptr::null_mut()), |bus| (1, ptr::from_mut(bus)));
            (data.numOutputs, data.outputs) =
                output.as_mut().map_or((0, ptr::null_mut()), |bus| (1, ptr::from_mut(bus)));

            self.relay.table.apply_changes(std::mem::take(&mut data.inputParameterChanges));
            let changes = ComRef::from_raw(data.outputParameterChanges);
            let edit = |output, edit, sample| {
                if let (Edit::Set(value), Some(changes)) = (edit, changes) {
                    let queue = ComRef::from_raw(changes.addParameterData(&output_id(output), &mut 0));
                    queue.map(|queue| queue.addPoint(sample as int32, value.into(), &mut 0));
                }
            };
            // Playback may switch between real time and prefetch from block to block, without a new set-up.
            let announced = match (data.processMode, self.set_up_mode.load(Relaxed)) {
                (OFFLINE, _) | (_, OFFLINE) => Announced::Render,
                (PREFETCH, _) => Announced::Prefetch,
                _ => Announced::Nothing,
            };
            self.side_chain.with_copy(channels, data.numSamples.max(0) as usize, |spots| {
                Call::new(announced, spots, &edit).around(|| self.inner.process(&mut data))
            })
        }
    }
}

impl<P: Hosted> IEditControllerTrait for Component<P> {
    forward! { IEditControllerTrait:
        setComponentState(state: *mut IBStream) -> tresult;
        setState(state: *mut IBStream) -> tresult;
        getState(state: *mut IBStream) -> tresult;
        getParameterCount() -> int32;
        getParamStringByValue(id: ParamID, value: ParamValue, text: *mut String128) -> tresult;
        getParamValueByString(id: ParamID, text: *mut TChar, value: *mut ParamValue) -> tresult;
        normalizedParamToPlain(id: ParamID, value: ParamValue) -> ParamValue;
        plainParamToNormalized(id: ParamID, value: ParamValue) -> ParamValue;
    }

    unsafe fn createView(&self, name: FIDString) -> *mut IPlugView {
        self.offer_handlers_run_loop();
        // SAFETY: the host's name is passed on as it is.
        unsafe { self.inner.createView(name) }
    }

    unsafe fn setParamNormalized(&self, id: ParamID, value: ParamValue) -> tresult {
        if id == REPLICA_MARK {
            self.shared.is_replica.store(true, Relaxed);
        } else if !self.relay.table.set_from_controller(id, value as f32, self.is_processing.load(Relaxed)) {
            return kInvalidArgument;
        }
        kResultOk
    }

    unsafe fn getParamNormalized(&self, id: ParamID) -> ParamValue {
        let mark = || f32::from(id == REPLICA_MARK && self.shared.is_replica.load(Relaxed));
        self.relay.table.get(id).unwrap_or_else(mark).into()
    }

    unsafe fn getParameterInfo(&self, index: int32, info: *mut ParameterInfo) -> tresult {
        // SAFETY: the framework checks `info`, but would let an index one past the end through.
        unsafe {
            if index < self.getParameterCount() { self.inner.getParameterInfo(index, info) } else { kInvalidArgument }
        }
    }

    unsafe fn setComponentHandler(&self, handler: *mut IComponentHandler) -> tresult {
        // SAFETY: the handler is null or the host's.
        unsafe {
            self.relay.set_handler(ComRef::from_raw(handler).map(|handler| handler.to_com_ptr()));
            self.offer_handlers_run_loop();
            self.inner.setComponentHandler(handler)
        }
    }
}

impl<P: Hosted> IProcessContextRequirementsTrait for Component<P> {
    forward! { IProcessContextRequirementsTrait:
        getProcessContextRequirements() -> uint32;
    }
}

impl<P: Hosted> IUnitInfoTrait for Component<P> {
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
