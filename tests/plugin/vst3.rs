//! The VST3 adapter, through a host just large enough to ask what real ones ask.
#![allow(non_snake_case, clippy::unnecessary_cast, clippy::undocumented_unsafe_blocks)] // All of it is COM calls.

use std::{
    ffi::c_void,
    mem, ptr,
    sync::{LazyLock, Mutex},
};

use ::vst3::{
    Class, ComPtr, ComRef, ComWrapper,
    Steinberg::{Linux::*, Vst::*, *},
};

use super::{
    Direction,
    support::{Sent, library, planar},
    *,
};

static LIBRARY: LazyLock<libloading::Library> =
    LazyLock::new(|| unsafe { libloading::Library::new(library()) }.unwrap());
const INPUT: BusDirection = BusDirections_::kInput as BusDirection;
const OUTPUT: BusDirection = BusDirections_::kOutput as BusDirection;

#[derive(Default)]
struct Listener {
    edits: Mutex<Vec<Sent>>,
    controllers: Mutex<Vec<(u8, u8)>>,
    timer: Mutex<Option<ComPtr<ITimerHandler>>>,
}

impl Listener {
    fn note(&self, edit: Sent) -> tresult {
        self.edits.lock().unwrap().push(edit);
        kResultOk
    }
}

impl Class for Listener {
    type Interfaces = (IComponentHandler, IEventList, IRunLoop);
}

impl IComponentHandlerTrait for Listener {
    unsafe fn beginEdit(&self, id: ParamID) -> tresult {
        self.note(Sent::Begin(id))
    }

    unsafe fn performEdit(&self, id: ParamID, value: ParamValue) -> tresult {
        self.note(Sent::Value(id, value))
    }

    unsafe fn endEdit(&self, id: ParamID) -> tresult {
        self.note(Sent::End(id))
    }

    unsafe fn restartComponent(&self, _: int32) -> tresult {
        kResultOk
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
        let change = unsafe { (*event).__field0.midiCCOut };
        self.controllers.lock().unwrap().push((change.controlNumber, change.value as u8));
        kResultOk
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
        *self.timer.lock().unwrap() = unsafe { ComRef::from_raw(timer) }.map(|timer| timer.to_com_ptr());
        kResultOk
    }

    unsafe fn unregisterTimer(&self, _: *mut ITimerHandler) -> tresult {
        self.timer.lock().unwrap().take().map_or(kInvalidArgument, |_| kResultOk)
    }
}

struct Host {
    component: ComPtr<IComponent>,
    processor: ComPtr<IAudioProcessor>,
    controller: ComPtr<IEditController>,
    listener: ComWrapper<Listener>,
}

impl Host {
    fn load() -> Self {
        unsafe {
            let get_factory = LIBRARY.get::<extern "system" fn() -> *mut IPluginFactory>(b"GetPluginFactory").unwrap();
            let (factory, mut class, mut object) =
                (ComPtr::from_raw(get_factory()).unwrap(), mem::zeroed(), ptr::null_mut::<c_void>());
            assert_eq!(factory.getClassInfo(0, &mut class), kResultOk);
            assert_eq!(factory.createInstance(class.cid.as_ptr(), IComponent_iid.as_ptr(), &mut object), kResultOk);
            let component = ComPtr::from_raw(object.cast::<IComponent>()).unwrap();
            let host = Self {
                processor: component.cast().unwrap(),
                controller: component.cast().unwrap(),
                component,
                listener: ComWrapper::new(Listener::default()),
            };
            host.component.initialize(ptr::null_mut());
            host.controller.setComponentHandler(host.listener.as_com_ref().unwrap().as_ptr());
            host
        }
    }

    fn id(&self, name: &str) -> ParamID {
        let mut info: ParameterInfo = unsafe { mem::zeroed() };
        let is_it = |info: &ParameterInfo| {
            info.title.iter().map(|&unit| unit as u16).take_while(|&unit| unit != 0).eq(name.encode_utf16())
        };
        (0..)
            .map_while(|index| {
                (unsafe { self.controller.getParameterInfo(index, &mut info) } == kResultOk).then_some(info)
            })
            .find(is_it)
            .expect(name)
            .id
    }

    fn arrange(&self, mut inputs: Vec<SpeakerArrangement>, mut output: SpeakerArrangement) -> bool {
        unsafe {
            self.processor.setBusArrangements(inputs.as_mut_ptr(), inputs.len() as int32, &mut output, 1) == kResultOk
        }
    }

    fn arrangements(&self) -> [SpeakerArrangement; 3] {
        [(INPUT, 0), (INPUT, 1), (OUTPUT, 0)].map(|(direction, bus)| {
            let (mut arrangement, mut info) = (0, unsafe { mem::zeroed() });
            assert_eq!(unsafe { self.processor.getBusArrangement(direction, bus, &mut arrangement) }, kResultOk);
            assert_eq!(
                unsafe { self.component.getBusInfo(MediaTypes_::kAudio as MediaType, direction, bus, &mut info) },
                kResultOk
            );
            assert_eq!(info.channelCount, arrangement.count_ones() as int32);
            arrangement
        })
    }

    /// Set up for real time, but told in each block that it is offline, as Ardour does in an export. In place.
    fn render(&self, switches: &[&str], ports: &mut [Vec<Vec<f32>>]) {
        let (realtime, offline) = (ProcessModes_::kRealtime as int32, ProcessModes_::kOffline as int32);
        let mut setup = ProcessSetup {
            processMode: realtime,
            symbolicSampleSize: 0,
            maxSamplesPerBlock: 480,
            sampleRate: RATE.into(),
        };
        unsafe {
            switches
                .iter()
                .for_each(|name| assert_eq!(self.controller.setParamNormalized(self.id(name), 1.0), kResultOk));
            assert_eq!(
                [
                    self.processor.setupProcessing(&mut setup),
                    self.component.setActive(1),
                    self.processor.setProcessing(1)
                ],
                [kResultOk; 3]
            );
            for start in (0..ports[0][0].len()).step_by(480) {
                let mut pointers: Vec<Vec<*mut f32>> = ports
                    .iter_mut()
                    .map(|port| port.iter_mut().map(|channel| channel[start..].as_mut_ptr()).collect())
                    .collect();
                let bus = |channels: &mut Vec<*mut f32>| AudioBusBuffers {
                    numChannels: channels.len() as int32,
                    silenceFlags: 0,
                    __field0: AudioBusBuffers__type0 { channelBuffers32: channels.as_mut_ptr() },
                };
                let mut inputs: Vec<_> = pointers.iter_mut().map(bus).collect();
                let (mut output, mut data) = (inputs[0], mem::zeroed::<ProcessData>());
                (data.processMode, data.numSamples, data.outputEvents) =
                    (offline, 480, self.listener.as_com_ref().unwrap().as_ptr());
                (data.numInputs, data.inputs, data.numOutputs, data.outputs) =
                    (inputs.len() as int32, inputs.as_mut_ptr(), 1, &mut output);
                assert_eq!(self.processor.process(&mut data), kResultOk);
                self.listener.timer.lock().unwrap().as_ref().unwrap().onTimer();
            }
            self.processor.setProcessing(0);
            self.component.setActive(0);
        }
    }

    /// The last coarse azimuth controller, in degrees.
    fn azimuth_deg(&self) -> Option<f32> {
        self.listener
            .controllers
            .lock()
            .unwrap()
            .iter()
            .rfind(|change| change.0 == 20)
            .map(|change| (f32::from(change.1) + 0.5) / 128.0 * 360.0 - 180.0)
    }
}

#[test]
fn buses_are_ambisonic_and_answer_with_what_the_host_set() {
    use SpeakerArr::*;
    let host = Host::load();
    assert_eq!(host.arrangements(), [kAmbi1stOrderACN, k40Music, kAmbi1stOrderACN]);
    for (main, spots) in [
        (kAmbi3rdOrderACN, k40Music),
        (kAmbi7thOrderACN, kMono),
        (k40Music, kEmpty),
        (0x3ff, kStereo),
        (kStereo, kStereo),
    ] {
        assert!(host.arrange(vec![main, spots], main));
        assert_eq!(host.arrangements(), [main, spots, main]);
    }
    assert!(
        !host.arrange(vec![kAmbi1stOrderACN, k51], kAmbi1stOrderACN) && !host.arrange(vec![kStereo], kAmbi1stOrderACN)
    );
    assert_eq!(host.arrangements(), [kStereo; 3]);
}

#[test]
fn any_width_passes_and_is_located_with_or_without_a_side_chain() {
    for (arrangement, channels, spots) in [
        (SpeakerArr::kAmbi1stOrderACN, 4, 0),
        (SpeakerArr::kAmbi7thOrderACN, 64, 0),
        (SpeakerArr::kAmbi3rdOrderACN, 16, 1),
    ] {
        let (host, sound) = (Host::load(), voice(0, RATE, 2.0));
        assert!(host.arrange(vec![arrangement, SpeakerArr::k40Music], arrangement));
        let mut main = planar(&panned(&sound, RATE, |_| Direction::from_degrees(100.0, 0.0)));
        main.resize(channels, noise(0, 2 * SECOND));
        let mut ports = [main.clone(), vec![sound; spots]];
        host.render(&["MIDI Send"], &mut ports[..1 + spots]);
        assert!(ports[0] == main && (host.azimuth_deg().unwrap() - 100.0).abs() < 1.5);
    }
}

#[test]
fn more_channels_than_were_arranged_do_no_harm() {
    let (host, audio) = (Host::load(), planar(&hiss_from(Direction::LEFT, SECOND / 10)));
    assert!(host.arrange(vec![SpeakerArr::kStereo, SpeakerArr::kEmpty], SpeakerArr::kStereo));
    let mut ports = [audio.clone(), audio.clone()];
    host.render(&["MIDI Send"], &mut ports);
    assert!(ports[0] == audio && host.azimuth_deg().is_none());
}

#[test]
fn edits_reach_the_host_as_gestures_with_the_editor_closed() {
    let host = Host::load();
    host.render(&["Write Automation"], &mut [planar(&hiss_from(Direction::LEFT, SECOND / 2))]);
    let id = host.id("Slot 1 Azimuth");
    let edits: Vec<Sent> = host
        .listener
        .edits
        .lock()
        .unwrap()
        .iter()
        .copied()
        .filter(|sent| matches!(*sent, Sent::Begin(of) | Sent::Value(of, _) | Sent::End(of) if of == id))
        .collect();
    assert!(
        matches!(edits[..], [Sent::Begin(_), .., Sent::Value(_, value), Sent::End(_)] if (value - 0.75).abs() < 1e-3),
        "{edits:?}"
    );
    unsafe { host.component.terminate() };
    assert!(host.listener.timer.lock().unwrap().is_none());
}
