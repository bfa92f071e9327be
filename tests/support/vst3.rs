//! A VST3 host, just large enough to ask what real ones ask.
#![allow(non_snake_case, clippy::unnecessary_cast, clippy::undocumented_unsafe_blocks)] // All of it is COM calls.

use std::{
    ffi::c_void,
    mem, ptr,
    sync::{LazyLock, Mutex, MutexGuard},
    thread::{self, ThreadId},
    time::Instant,
};

use vst3::{
    Class, ComPtr, ComRef, ComWrapper,
    Steinberg::{Linux::*, Vst::*, *},
};

use super::{Pacing, Played, RATE, Sent, library};

static LIBRARY: LazyLock<libloading::Library> =
    LazyLock::new(|| unsafe { libloading::Library::new(library()) }.unwrap());
pub const AUDIO: MediaType = MediaTypes_::kAudio as MediaType;
pub const INPUT: BusDirection = BusDirections_::kInput as BusDirection;
pub const OUTPUT: BusDirection = BusDirections_::kOutput as BusDirection;
pub const REAL_TIME: int32 = ProcessModes_::kRealtime as int32;
pub const PREFETCH: int32 = ProcessModes_::kPrefetch as int32;
pub const OFFLINE: int32 = ProcessModes_::kOffline as int32;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    /// Lists every parameter, hands each edit back with the next block, and has a timer.
    Plain,
    NoTimer,
    /// Leaves out the parameters that cannot be automated, and drops their edits. It has a timer only once an editor
    /// has been asked for.
    Ardour,
}

/// What the plugin has told the host.
#[derive(Default)]
pub struct Heard {
    pub edits: Vec<(Instant, Sent)>,
    pub latency_notices: usize,
    pub is_dirty: bool,
    pub timer: Option<ComPtr<ITimerHandler>>,
    has_run_loop: bool,
    listed: Vec<ParamID>,
    changes: Vec<ComWrapper<Change>>,
    controllers: Vec<(usize, Sent)>,
}

struct Listener {
    kind: Kind,
    main_thread: ThreadId,
    heard: Mutex<Heard>,
}

impl Listener {
    fn heard(&self) -> MutexGuard<'_, Heard> {
        self.heard.lock().unwrap()
    }

    fn note(&self, edit: Sent) -> tresult {
        assert_eq!(thread::current().id(), self.main_thread, "an edit off the main thread");
        self.heard().edits.push((Instant::now(), edit));
        kResultOk
    }
}

impl Class for Listener {
    type Interfaces =
        (IHostApplication, IComponentHandler, IComponentHandler2, IEventList, IParameterChanges, IRunLoop);
}

impl IHostApplicationTrait for Listener {
    unsafe fn getName(&self, name: *mut String128) -> tresult {
        let text = format!("{:?}", self.kind);
        unsafe { &mut *name }.iter_mut().zip(text.encode_utf16().chain([0])).for_each(|(unit, own)| *unit = own);
        kResultOk
    }

    unsafe fn createInstance(&self, _: *mut TUID, _: *mut TUID, _: *mut *mut c_void) -> tresult {
        kNotImplemented
    }
}

impl IComponentHandlerTrait for Listener {
    unsafe fn beginEdit(&self, id: ParamID) -> tresult {
        self.note(Sent::Begin(id))
    }

    unsafe fn performEdit(&self, id: ParamID, value: ParamValue) -> tresult {
        if self.heard().listed.contains(&id) {
            self.heard().changes.push(ComWrapper::new(Change(id, value)));
        }
        self.note(Sent::Value(id, value))
    }

    unsafe fn endEdit(&self, id: ParamID) -> tresult {
        self.note(Sent::End(id))
    }

    unsafe fn restartComponent(&self, flags: int32) -> tresult {
        self.heard().latency_notices += usize::from(flags & RestartFlags_::kLatencyChanged != 0);
        kResultOk
    }
}

impl IComponentHandler2Trait for Listener {
    unsafe fn setDirty(&self, state: TBool) -> tresult {
        self.heard().is_dirty = state != 0;
        kResultOk
    }

    unsafe fn requestOpenEditor(&self, _: FIDString) -> tresult {
        kNotImplemented
    }

    unsafe fn startGroupEdit(&self) -> tresult {
        kNotImplemented
    }

    unsafe fn finishGroupEdit(&self) -> tresult {
        kNotImplemented
    }
}

impl IEventListTrait for Listener {
    unsafe fn getEventCount(&self) -> int32 {
        0
    }

    unsafe fn getEvent(&self, _: int32, _: *mut Event) -> tresult {
        kInvalidArgument
    }

    unsafe fn addEvent(&self, event: *mut Event) -> tresult {
        let (offset, change) = unsafe { ((*event).sampleOffset, (*event).__field0.midiCCOut) };
        let bytes = [0xb0 + change.channel as u8, change.controlNumber, change.value as u8];
        self.heard().controllers.push((offset as usize, Sent::Midi(bytes)));
        kResultOk
    }
}

impl IParameterChangesTrait for Listener {
    unsafe fn getParameterCount(&self) -> int32 {
        self.heard().changes.len() as int32
    }

    unsafe fn getParameterData(&self, index: int32) -> *mut IParamValueQueue {
        self.heard().changes[index as usize].as_com_ref().unwrap().as_ptr()
    }

    unsafe fn addParameterData(&self, _: *const ParamID, _: *mut int32) -> *mut IParamValueQueue {
        ptr::null_mut()
    }
}

impl IRunLoopTrait for Listener {
    unsafe fn registerEventHandler(&self, _: *mut IEventHandler, _: FileDescriptor) -> tresult {
        kNotImplemented
    }

    unsafe fn unregisterEventHandler(&self, _: *mut IEventHandler) -> tresult {
        kNotImplemented
    }

    unsafe fn registerTimer(&self, timer: *mut ITimerHandler, _: TimerInterval) -> tresult {
        if !self.heard().has_run_loop {
            return kNotImplemented;
        }
        self.heard().timer = unsafe { ComRef::from_raw(timer) }.map(|timer| timer.to_com_ptr());
        kResultOk
    }

    unsafe fn unregisterTimer(&self, _: *mut ITimerHandler) -> tresult {
        self.heard().timer.take().map_or(kInvalidArgument, |_| kResultOk)
    }
}

struct Change(ParamID, ParamValue);

impl Class for Change {
    type Interfaces = (IParamValueQueue,);
}

impl IParamValueQueueTrait for Change {
    unsafe fn getParameterId(&self) -> ParamID {
        self.0
    }

    unsafe fn getPointCount(&self) -> int32 {
        1
    }

    unsafe fn getPoint(&self, _: int32, offset: *mut int32, value: *mut ParamValue) -> tresult {
        unsafe { (*offset, *value) = (0, self.1) };
        kResultOk
    }

    unsafe fn addPoint(&self, _: int32, _: ParamValue, _: *mut int32) -> tresult {
        kNotImplemented
    }
}

/// Reading takes from the front.
#[derive(Default)]
struct Stream(Mutex<Vec<u8>>);

impl Class for Stream {
    type Interfaces = (IBStream,);
}

impl IBStreamTrait for Stream {
    unsafe fn read(&self, buffer: *mut c_void, wanted: int32, count: *mut int32) -> tresult {
        let mut bytes = self.0.lock().unwrap();
        let length = bytes.len().min(wanted as usize);
        unsafe {
            buffer.copy_from(bytes.drain(..length).as_slice().as_ptr().cast(), length);
            *count = length as int32;
        }
        kResultOk
    }

    unsafe fn write(&self, buffer: *mut c_void, length: int32, count: *mut int32) -> tresult {
        unsafe {
            self.0.lock().unwrap().extend(std::slice::from_raw_parts(buffer.cast::<u8>(), length as usize));
            *count = length;
        }
        kResultOk
    }

    unsafe fn seek(&self, _: int64, _: int32, _: *mut int64) -> tresult {
        kNotImplemented
    }

    unsafe fn tell(&self, _: *mut int64) -> tresult {
        kNotImplemented
    }
}

pub struct Host {
    pub component: ComPtr<IComponent>,
    pub processor: ComPtr<IAudioProcessor>,
    pub controller: ComPtr<IEditController>,
    listener: ComWrapper<Listener>,
    pub pacing: Pacing,
    /// Each block's mode. The set-up always says real time, as Ardour's does in an export.
    pub mode: int32,
    /// The transport, in samples. `None` is stopped.
    pub position: Option<u64>,
}

fn serve(timer: Option<&ComPtr<ITimerHandler>>) {
    #[cfg(any(target_os = "linux", windows))]
    super::window::serve_messages();
    timer.inspect(|timer| unsafe { timer.onTimer() });
}

fn factory() -> ComPtr<IPluginFactory> {
    unsafe {
        ComPtr::from_raw(LIBRARY.get::<extern "system" fn() -> *mut IPluginFactory>(b"GetPluginFactory").unwrap()())
    }
    .unwrap()
}

/// Each class's name and ID.
pub fn classes() -> Vec<(String, TUID)> {
    let describe = |index| unsafe {
        let mut class = mem::zeroed();
        assert_eq!(factory().getClassInfo(index, &mut class), kResultOk);
        (std::ffi::CStr::from_ptr(class.name.as_ptr()).to_str().unwrap().into(), class.cid)
    };
    (0..unsafe { factory().countClasses() }).map(describe).collect()
}

impl Host {
    pub fn load(kind: Kind) -> Self {
        Self::load_class(kind, "Ormia")
    }

    pub fn load_class(kind: Kind, name: &str) -> Self {
        let (class, mut object) = (classes().into_iter().find(|class| class.0 == name).expect(name).1, ptr::null_mut());
        assert_eq!(
            unsafe { factory().createInstance(class.as_ptr(), IComponent_iid.as_ptr(), &mut object) },
            kResultOk
        );
        Self::around(kind, unsafe { ComPtr::from_raw(object.cast()) }.unwrap())
    }

    pub fn around(kind: Kind, component: ComPtr<IComponent>) -> Self {
        // Room in advance, for a plugin that shares this allocator and forbids its use.
        let heard =
            Heard { has_run_loop: kind == Kind::Plain, controllers: Vec::with_capacity(4_096), ..Heard::default() };
        let host = Self {
            processor: component.cast().unwrap(),
            controller: component.cast().unwrap(),
            component,
            listener: ComWrapper::new(Listener { kind, main_thread: thread::current().id(), heard: heard.into() }),
            pacing: Pacing::default(),
            mode: REAL_TIME,
            position: Some(0),
        };
        unsafe {
            host.component.initialize(host.listener.as_com_ref().unwrap().as_ptr());
            host.controller.setComponentHandler(host.listener.as_com_ref().unwrap().as_ptr());
        }
        let is_listed = |info: &ParameterInfo| {
            kind != Kind::Ardour || info.flags & ParameterInfo_::ParameterFlags_::kCanAutomate != 0
        };
        host.heard().listed = host.params().filter(is_listed).map(|info| info.id).collect();
        host
    }

    /// Active, with each named parameter set from its text.
    pub fn with(settings: &[(&str, &str)]) -> Self {
        let host = Self::load(Kind::Plain);
        settings.iter().for_each(|(name, text)| host.set(name, text));
        host.activate();
        host
    }

    pub fn heard(&self) -> MutexGuard<'_, Heard> {
        self.listener.heard()
    }

    pub fn params(&self) -> impl Iterator<Item = ParameterInfo> {
        (0..).map_while(|index| unsafe {
            let mut info = mem::zeroed();
            (self.controller.getParameterInfo(index, &mut info) == kResultOk).then_some(info)
        })
    }

    pub fn id(&self, name: &str) -> ParamID {
        let is_it = |info: &ParameterInfo| info.title.into_iter().take_while(|&unit| unit != 0).eq(name.encode_utf16());
        self.params().find(is_it).expect(name).id
    }

    /// Shows the value to the controller at once, and to the processor with the next block.
    pub fn set(&self, name: &str, text: &str) {
        let (id, mut text, mut value) = (self.id(name), Vec::from_iter(text.encode_utf16().chain([0])), 0.0);
        unsafe {
            assert_eq!(self.controller.getParamValueByString(id, text.as_mut_ptr(), &mut value), kResultOk);
            assert_eq!(self.controller.setParamNormalized(id, value), kResultOk);
        }
        self.automate(id, value);
    }

    /// Gives the value to the processor alone, with the next block.
    pub fn automate(&self, id: ParamID, value: ParamValue) {
        self.heard().changes.push(ComWrapper::new(Change(id, value)));
    }

    pub fn arrange(&self, mut inputs: Vec<SpeakerArrangement>, mut output: SpeakerArrangement) -> bool {
        unsafe {
            self.processor.setBusArrangements(inputs.as_mut_ptr(), inputs.len() as int32, &mut output, 1) == kResultOk
        }
    }

    /// Of the main input, the side chain and the output.
    pub fn arrangements(&self) -> [SpeakerArrangement; 3] {
        [(INPUT, 0), (INPUT, 1), (OUTPUT, 0)].map(|(direction, bus)| {
            let (mut arrangement, mut info) = (0, unsafe { mem::zeroed() });
            assert_eq!(unsafe { self.processor.getBusArrangement(direction, bus, &mut arrangement) }, kResultOk);
            assert_eq!(unsafe { self.component.getBusInfo(AUDIO, direction, bus, &mut info) }, kResultOk);
            assert_eq!(info.channelCount, arrangement.count_ones() as int32);
            arrangement
        })
    }

    pub fn activate(&self) {
        let mut setup = ProcessSetup {
            processMode: REAL_TIME,
            symbolicSampleSize: 0,
            maxSamplesPerBlock: 8_192,
            sampleRate: RATE.into(),
        };
        unsafe {
            assert_eq!(self.processor.setupProcessing(&mut setup), kResultOk);
            assert_eq!([self.component.setActive(1), self.processor.setProcessing(1)], [kResultOk; 2]);
        }
    }

    pub fn deactivate(&self) {
        unsafe {
            self.processor.setProcessing(0);
            self.component.setActive(0);
        }
    }

    pub fn ask_for_editor(&self) {
        self.heard().has_run_loop = self.listener.kind != Kind::NoTimer;
        drop(unsafe { ComPtr::from_raw(self.controller.createView(c"editor".as_ptr())) });
    }

    pub fn save(&self) -> Vec<u8> {
        let stream = ComWrapper::new(Stream::default());
        assert_eq!(unsafe { self.component.getState(stream.as_com_ref().unwrap().as_ptr()) }, kResultOk);
        mem::take(&mut stream.0.lock().unwrap())
    }

    pub fn restore(&self, bytes: &[u8]) -> bool {
        let stream = ComWrapper::new(Stream(Mutex::new(bytes.into())));
        unsafe { self.component.setState(stream.as_com_ref().unwrap().as_ptr()) == kResultOk }
    }

    pub fn serve_main_thread(&self) {
        let timer = self.heard().timer.clone();
        serve(timer.as_ref());
    }

    /// In place. With no `spots`, the side chain's bus is left out.
    pub fn play_ports(&mut self, mut main: Vec<Vec<f32>>, mut spots: Vec<Vec<f32>>) -> Played {
        let mut played = Played::default();
        for block in self.pacing.clone().run(main[0].len(), RATE) {
            let [main, spots] = [&mut main, &mut spots]
                .map(|port| Vec::from_iter(port.iter_mut().map(|channel| channel[block.start..].as_mut_ptr())));
            let events = self.process([&main, &spots, &main], block.len());
            played.events.extend(events.into_iter().map(|(offset, sent)| (block.start + offset, sent)));
            if thread::current().id() == self.listener.main_thread {
                self.serve_main_thread();
            }
        }
        Played { audio: main, ..played }
    }

    /// One block, from the channels of the main input, the side chain and the output. Returns its controllers.
    pub fn process(&mut self, channels: [&[*mut f32]; 3], samples: usize) -> Vec<(usize, Sent)> {
        let [input, side_chain, mut output] = channels.map(|channels| AudioBusBuffers {
            numChannels: channels.len() as int32,
            silenceFlags: 0,
            __field0: AudioBusBuffers__type0 { channelBuffers32: channels.as_ptr().cast_mut() },
        });
        let (mut inputs, mut context) = ([input, side_chain], unsafe { mem::zeroed::<ProcessContext>() });
        if let Some(position) = &mut self.position {
            (context.state, context.projectTimeSamples) =
                (ProcessContext_::StatesAndFlags_::kPlaying as u32, *position as i64);
            *position += samples as u64;
        }
        let mut data = ProcessData {
            processMode: self.mode,
            numSamples: samples as int32,
            numInputs: 1 + int32::from(side_chain.numChannels > 0),
            inputs: inputs.as_mut_ptr(),
            numOutputs: 1,
            outputs: &mut output,
            inputParameterChanges: self.listener.as_com_ref().unwrap().as_ptr(),
            outputEvents: self.listener.as_com_ref().unwrap().as_ptr(),
            processContext: &mut context,
            ..unsafe { mem::zeroed() }
        };
        let delivered = self.heard().changes.len();
        assert_eq!(unsafe { self.processor.process(&mut data) }, kResultOk);
        let mut heard = self.heard();
        heard.changes.drain(..delivered);
        heard.controllers.drain(..).collect()
    }

    /// Runs `audio` on a thread of its own, while this one serves the timer.
    pub fn beside_main_thread<T: Send>(&mut self, audio: impl FnOnce(&mut Self) -> T + Send) -> T {
        let timer = self.heard().timer.clone();
        thread::scope(|scope| {
            let thread = scope.spawn(|| audio(self));
            while !thread.is_finished() {
                thread::sleep(std::time::Duration::from_millis(10));
                serve(timer.as_ref());
            }
            thread.join().unwrap()
        })
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.deactivate();
        unsafe { self.component.terminate() };
    }
}
