//! The VST3 adapter.
#![allow(clippy::undocumented_unsafe_blocks)] // All of it is COM calls.

use std::{ffi::c_void, ptr, thread};

use ::vst3::Steinberg::{Vst::*, *};
use serde_json::Value;

use super::{
    Direction,
    support::{
        Sent, planar,
        vst3::{AUDIO, Host, INPUT, Kind, OFFLINE, classes},
    },
    *,
};

fn rendering(mut host: Host, settings: &[(&str, &str)]) -> Host {
    settings.iter().for_each(|(name, text)| host.set(name, text));
    host.mode = OFFLINE;
    host.activate();
    host
}

fn saved(host: &Host) -> Value {
    serde_json::from_slice(&host.save()).unwrap()
}

/// A talker at 100°, over noise in the channels above the first order.
fn talker_on(channels: usize) -> (Vec<Vec<f32>>, Vec<f32>) {
    let sound = voice(0, RATE, 2.0);
    let mut main = planar(&panned(&sound, RATE, |_| Direction::from_degrees(100.0, 0.0)));
    main.extend((4..channels).map(|channel| noise(channel as u64, 2 * SECOND)));
    (main, sound)
}

#[test]
fn buses_are_ambisonic_and_answer_with_what_the_host_set() {
    use SpeakerArr::*;
    let host = Host::load(Kind::Plain);
    assert_eq!(host.arrangements(), [kAmbi1stOrderACN, k40Music, kAmbi1stOrderACN]);
    for (main, spots) in [
        (kAmbi3rdOrderACN, k40Music),
        (kAmbi7thOrderACN, kMono),
        (k40Music, kEmpty),
        (0x3ff, kStereo),
        (kAmbi1stOrderACN, k51),
        (kAmbi3rdOrderACN, kAmbi3rdOrderACN),
        (kStereo, kStereo),
    ] {
        assert!(host.arrange(vec![main, spots], main));
        assert_eq!(host.arrangements(), [main, spots, main]);
    }
    assert!(!host.arrange(vec![kStereo], kAmbi1stOrderACN));
    assert_eq!(host.arrangements(), [kStereo; 3]);
}

#[test]
fn any_width_passes_and_is_located_with_or_without_a_side_chain() {
    for (channels, spots) in [(4, 0), (64, 0), (16, 1), (10, 10), (26, 0), (50, 4)] {
        let (host, (main, sound), arrangement) =
            (Host::load(Kind::Plain), talker_on(channels), u64::MAX >> (64 - channels));
        assert!(host.arrange(vec![arrangement, (1 << spots.max(4)) - 1], arrangement));
        let played = rendering(host, &[MIDI]).play_ports(main.clone(), vec![sound; spots]);
        assert!(
            played.audio == main && (played.direction_at(0, usize::MAX).unwrap().azimuth_deg() - 100.0).abs() < 1.5
        );
    }
}

#[test]
fn each_order_has_a_class_that_starts_at_its_width() {
    let mut classes = classes();
    let pans = classes.split_off(7);
    assert_eq!(pans.len(), 8);
    for (order, (name, id)) in (0u32..).zip(pans) {
        assert!(id[8..].iter().map(|&byte| byte as u8).eq(format!("Plugin0{order}").bytes()));
        let (host, mut output) = (Host::load_class(Kind::Ardour, &name), 0);
        assert_eq!(unsafe { host.processor.getBusArrangement(1 - INPUT, 0, &mut output) }, kResultOk);
        assert_eq!(output.count_ones(), (order + 1).pow(2).max(2));
        assert!(host.arrange(vec![SpeakerArr::kMono], output) && host.arrange(vec![output], output));
    }
    for (order, (name, id)) in (1usize..).zip(classes) {
        // Windows swaps the first eight bytes about.
        assert!(id[8..].iter().map(|&byte| byte as u8).eq(format!("aliser0{order}").bytes()));
        let (host, channels) = (Host::load_class(Kind::Ardour, &name), (order + 1).pow(2));
        assert_eq!(host.arrangements().map(u64::count_ones), [channels as u32, 4, channels as u32]);
        let (main, _) = talker_on(channels);
        let played = rendering(host, &[MIDI]).play_ports(main.clone(), Vec::new());
        assert!(
            played.audio == main && (played.direction_at(0, usize::MAX).unwrap().azimuth_deg() - 100.0).abs() < 1.5
        );
    }
}

#[test]
fn the_replicas_that_ardour_puts_on_higher_channels_send_nothing() {
    #[repr(C)]
    struct ReplicaHandler(FUnknownVtbl, unsafe extern "system" fn(*mut c_void, *mut IEditController, int32) -> tresult);

    for (kind, sends) in [(Kind::Ardour, false), (Kind::Plain, true)] {
        let (original, replica, mut handler) = (Host::load(kind), Host::load(kind), ptr::null_mut());
        unsafe {
            let (unknown, id) = (
                original.controller.as_ptr().cast::<FUnknown>(),
                ::vst3::uid(0xd93894bd, 0x67454c29, 0x977ae2f5, 0xdb380434),
            );
            assert_eq!(((*(*unknown).vtbl).queryInterface)(unknown, &id, &mut handler), kResultOk);
            let ReplicaHandler(unknown, add) = &**handler.cast::<*const ReplicaHandler>();
            assert_eq!(add(handler, replica.controller.as_ptr(), 1), kResultOk);
            (unknown.release)(handler.cast());
        }
        let (main, _) = talker_on(4);
        let played = rendering(replica, &[MIDI]).play_ports(main.clone(), Vec::new());
        assert!(played.audio == main && played.events.is_empty() != sends);
    }
}

#[test]
fn more_channels_than_were_arranged_do_no_harm() {
    let (host, audio) = (Host::load(Kind::Plain), planar(&hiss_from(Direction::LEFT, SECOND / 10)));
    assert!(host.arrange(vec![SpeakerArr::kStereo, SpeakerArr::kEmpty], SpeakerArr::kStereo));
    let played = rendering(host, &[MIDI]).play_ports(audio.clone(), audio.clone());
    assert!(played.audio == audio && played.events.is_empty());
}

#[test]
fn a_side_chain_may_share_its_memory_with_the_outputs() {
    let settings = [("Output", "Spots Only"), ("Spot 1 Mode", "Manual"), ("Spot 1 Azimuth", "90")];
    let (mut host, spot) = (rendering(Host::load(Kind::Plain), &settings), noise(7, 512));
    let (mut input, mut output) = (planar(&diffuse(0, 512, 1.0)), vec![vec![0.0; 512]; 4]);
    output[0].clone_from(&spot);
    let [inputs, outputs] = [&mut input, &mut output].map(|port| Vec::from_iter(port.iter_mut().map(Vec::as_mut_ptr)));
    host.process([&inputs, &outputs, &outputs], 512);
    for (channel, gain) in output.iter().zip(Direction::LEFT.encode(1.0)) {
        assert!(channel.iter().zip(&spot).all(|(sample, spot)| (sample - gain * spot).abs() < 1e-5));
    }
}

#[test]
fn a_slot_returns_at_once_when_the_side_chain_is_switched_off() {
    let (mut host, (main, sound)) = (rendering(Host::load(Kind::Plain), &[MIDI]), talker_on(4));
    host.play_ports(main, vec![sound]);
    assert_eq!(unsafe { host.component.activateBus(AUDIO, INPUT, 1, 0) }, kResultOk);
    // The buffers of an inactive bus may hold anything.
    let played = host.play_ports(planar(&hiss_from(Direction::UP, SECOND / 2)), vec![noise(1, SECOND / 2)]);
    assert!(played.direction_at(0, SECOND).unwrap().angle_deg(Direction::UP) < 3.0);
}

#[test]
fn a_spot_on_a_later_pin_is_heard_when_only_that_pin_is_arranged() {
    let (host, (main, sound)) = (Host::load(Kind::Ardour), talker_on(4));
    assert!(host.arrange(vec![0b1111, 0b100], 0b1111));
    let silence = vec![0.0; sound.len()];
    let played = rendering(host, &[MIDI]).play_ports(main, vec![silence.clone(), silence.clone(), sound, silence]);
    assert!((played.direction_at(2, usize::MAX).unwrap().azimuth_deg() - 100.0).abs() < 1.5);
}

#[test]
fn edits_reach_the_host_as_gestures_with_the_editor_closed() {
    let mut host = rendering(Host::load(Kind::Plain), &[("Write Automation", "On")]);
    host.play_ports(planar(&hiss_from(Direction::LEFT, SECOND / 2)), Vec::new());
    host.deactivate();
    let id = host.id("Slot 1 Azimuth");
    let edits = Vec::from_iter(host.heard().edits.iter().map(|edit| edit.1).filter(|sent| sent.param() == Some(id)));
    assert!(
        matches!(edits[..], [Sent::Begin(_), .., Sent::Value(_, value), Sent::End(_)] if (value - 0.75).abs() < 1e-3),
        "{edits:?}"
    );
    unsafe { host.component.terminate() };
    assert!(host.heard().timer.is_none());
}

#[test]
fn a_value_with_no_block_after_it_is_saved_but_does_not_undo_automation() {
    let mut host = rendering(Host::load(Kind::Plain), &[]);
    [("Format", "FuMa"), ("Yaw", "90"), ("OSC Port", "9000")].iter().for_each(|(name, text)| host.set(name, text));
    let params = &saved(&host)["params"];
    assert!(params["format"]["string"] == "fuma" && params["yaw"]["f32"] == 90.0 && params["osc_port"]["i32"] == 9000);

    // A host that works ahead shows the controller a value that the processor has left behind.
    let (yaw, silence) = (host.id("Yaw"), vec![vec![0.0; 64]; 4]);
    host.automate(yaw, 1.0);
    host.play_ports(silence.clone(), Vec::new());
    unsafe { host.controller.setParamNormalized(yaw, 0.9) };
    host.play_ports(silence, Vec::new());
    assert_eq!(saved(&host)["params"]["yaw"]["f32"], 180.0);
}

#[test]
fn each_released_state_loads_as_it_does_in_clap_and_a_damaged_one_changes_nothing() {
    for (state, _) in super::state::RELEASES {
        let (host, mut clap) = (Host::with(&[]), support::Host::load());
        assert!(
            host.restore(state.as_bytes()) && clap.restore(&super::state::pack(&serde_json::from_str(state).unwrap()))
        );
        assert!(!host.restore(&state.as_bytes()[..state.len() / 2]) && !host.restore(&[]));
        assert_eq!(host.save(), clap.save()[8..]);
    }
}

#[test]
fn a_new_latency_is_announced_once_with_or_without_a_timer() {
    for kind in [Kind::Plain, Kind::NoTimer].into_iter().take(if cfg!(target_os = "linux") { 2 } else { 1 }) {
        let mut host = rendering(Host::load(kind), &[]);
        host.set("Look-ahead", "50");
        host.play_ports(vec![vec![0.0; SECOND]; 4], Vec::new());
        let is_told = |_| {
            thread::sleep(std::time::Duration::from_millis(10));
            host.heard().latency_notices > 0
        };
        assert!((0..1_000).any(is_told) && unsafe { host.processor.getLatencySamples() } == 2_400);
        host.deactivate();
        assert_eq!(host.heard().latency_notices, 1);
    }
}

#[test]
fn instances_come_and_go_beside_another_in_a_host_with_no_timer() {
    let (_resident, audio) = (Host::load(Kind::NoTimer), planar(&hiss_from(Direction::LEFT, 2_048)));
    for round in 0..40 {
        let mut host = rendering(Host::load(Kind::NoTimer), &[("Write Automation", "On")]);
        let state = host.save();
        host.deactivate();
        host.activate();
        host.set("Yaw", &round.to_string());
        host.set("Look-ahead", "10");
        // What another thread does here is what the framework would queue for later.
        let work = |host: &mut Host| host.play_ports(audio.clone(), Vec::new()).audio != audio && host.restore(&state);
        assert!(thread::scope(|scope| scope.spawn(|| work(&mut host)).join().unwrap()));
    }
}

#[test]
fn a_host_can_widen_the_side_chain_to_16_spots() {
    let (host, (main, sound)) = (Host::load(Kind::Plain), talker_on(4));
    assert!(host.arrange(vec![0b1111, 0xffff], 0b1111));
    let mut spots = vec![vec![0.0; sound.len()]; 15];
    spots.push(sound);
    let played = rendering(host, &[MIDI]).play_ports(main, spots);
    assert!((played.direction_at(15, usize::MAX).unwrap().azimuth_deg() - 100.0).abs() < 1.5);
}
