//! Gains, mutes and separate channels for the slots' sources.

use ormia_core::{Format, encode_plane_wave};
use ormia_synth::written_as;

use super::{
    state::{pack, state_of},
    support::{Host, Pacing, planar},
    *,
};

const LATENCY: usize = 3_072;
const SCENE: (&str, &str) = ("Isolation Output", "Scene");
const CHANNELS: (&str, &str) = ("Isolation Output", "Separate Channels");
const SLOTS: [(&str, &str); 2] = [("Slot 1 Follows", "Next free"), ("Slot 2 Follows", "Next free")];
const PLACES_DEG: [f32; 2] = [60.0, -70.0];

/// The second talker starts later, so it gets the second slot.
fn voices() -> [Vec<f32>; 2] {
    [voice(0, RATE, 4.0), [vec![0.0; SECOND / 2], voice(3, RATE, 3.5)].concat()]
}

fn scene(gains: [f32; 2]) -> Vec<Frame> {
    let mut audio = vec![Frame::default(); 4 * SECOND];
    for (talker, voice) in voices().iter().enumerate() {
        let voice = Vec::from_iter(voice.iter().map(|sample| sample * gains[talker]));
        add(&mut audio, 0, &in_room(talker as u64, &voice, RATE, |_| Direction::from_degrees(PLACES_DEG[talker], 0.0)));
    }
    audio
}

fn host(settings: &[(&str, &str)]) -> Host {
    Host::offline(&[&SLOTS, settings].concat())
}

/// Of `output` from its second second on, against what came in `latency` earlier.
fn error_db(output: &[Vec<f32>], truth: &[Vec<f32>], latency: usize) -> f32 {
    let pairs =
        output.iter().zip(truth).flat_map(|(output, truth)| output[SECOND + latency..].iter().zip(&truth[SECOND..]));
    let (error, total) = pairs.fold((0.0, 0.0), |sums, (a, b)| (sums.0 + (a - b) * (a - b), sums.1 + b * b));
    10.0 * f32::log10(error / total)
}

#[test]
fn at_0_db_and_in_bypass_the_scene_is_only_delayed_by_the_reported_latency() {
    let input = planar(&scene([1.0; 2]));
    for (settings, latency) in [
        (&[SCENE, ("Format", "A-format"), ("Yaw", "40")][..], LATENCY),
        (&[CHANNELS, ("Slot 1 Mute", "On"), ("Bypass", "On")], LATENCY),
        (&[SCENE, ("Look-ahead", "100")], 4_800),
        (&[("Slot 1 Mute", "On")], 0),
    ] {
        let mut host = host(settings);
        let output = host.play_ports(input.clone(), Vec::new()).audio;
        assert_eq!(host.latency() as usize, latency);
        assert!(output.iter().zip(&input).all(|(output, input)| output[latency..] == input[..input.len() - latency]));
    }
}

#[test]
fn a_talker_is_muted_or_raised_within_the_scene_in_any_format_and_orientation() {
    for (setting, gains, least_db) in
        [(("Slot 2 Mute", "On"), [1.0, 0.0], 7.0), (("Slot 1 Gain", "9.54"), [3.0, 1.0], 7.0)]
    {
        for (format, more, latency) in [
            (Format::AmbiX, ("Look-ahead", "200"), 9_600),
            (Format::FuMa, ("Mounting", "End-fire"), LATENCY),
            (Format::AFormat, ("Capsule Radius", "0"), LATENCY),
        ] {
            let [input, wanted] = [[1.0; 2], gains].map(|gains| planar(&written_as(format, &scene(gains))));
            let output =
                host(&[SCENE, setting, ("Format", format.name()), more]).play_ports(input.clone(), Vec::new()).audio;
            let gain_db = error_db(&input, &wanted, 0) - error_db(&output, &wanted, latency);
            assert!(gain_db > least_db, "{setting:?} in {format:?}: {gain_db} dB");
        }
    }
}

#[test]
fn a_mute_reaches_the_higher_orders_and_leaves_empty_ones_empty() {
    let bus = |talkers: usize| {
        let mut bus = vec![vec![0.0; 4 * SECOND]; 16];
        for (voice, azimuth_deg) in voices().iter().zip(PLACES_DEG).take(talkers) {
            let mut gains = [0.0; 9];
            encode_plane_wave(Direction::from_degrees(azimuth_deg, 20.0).vector(), &mut gains);
            for (channel, gain) in bus.iter_mut().zip(gains) {
                channel.iter_mut().zip(voice).for_each(|(sum, sample)| *sum += gain * sample);
            }
        }
        bus
    };
    let mut host = host(&[SCENE, ("Slot 2 Mute", "On")]);
    host.select_ports("Order 3 ambisonics, 0 spots");
    let (output, wanted) = (host.play_ports(bus(2), Vec::new()).audio, bus(1));
    for (channels, least_db) in [(0..4, 15.0), (4..9, 6.0)] {
        let [before, after] = [(&bus(2), 0), (&output, LATENCY)]
            .map(|(bus, latency)| error_db(&bus[channels.clone()], &wanted[channels.clone()], latency));
        assert!(before - after > least_db, "{channels:?}: {before} to {after} dB");
    }
    assert_eq!(output[9..], wanted[9..]);
}

#[test]
fn each_slots_source_has_its_own_channel_and_renders_repeat_in_any_blocks_with_and_without_a_take() {
    let (input, mut capturing) = (scene([1.0; 2]), host(&[CHANNELS]));
    let live = state_of(&mut capturing);
    capturing.set("Capture", "On");
    capturing.play(&input);
    for state in [live, state_of(&mut capturing)] {
        let mut host = Host::offline(&[]);
        assert!(host.restore(&pack(&state)));
        let [first, second] = [vec![4_096], vec![1, 735, 64]].map(|blocks| {
            (host.pacing, host.position) = (Pacing { blocks, ..Pacing::default() }, Some(0));
            host.activate(RATE);
            host.play(&input).audio
        });
        assert!(first == second && first[2..].iter().flatten().all(|&sample| sample == 0.0));
        for (slot, voice) in voices().into_iter().enumerate() {
            let error_db = error_db(&first[slot..=slot], &[voice], LATENCY);
            assert!(error_db < -7.0, "slot {slot}: {error_db} dB");
        }
    }
}

#[test]
fn no_switch_clicks() {
    let tone = Vec::from_iter((0..5 * SECOND).map(|n| 0.5 * (0.031 * n as f32).sin()));
    let (audio, mut host, mut output) = (panned(&tone, RATE, |_| Direction::FRONT), host(&[]), Vec::new());
    let switches = [
        ("Slot 1 Gain", "0"),
        SCENE,
        ("Slot 1 Mute", "On"),
        ("Isolation Output", "Off"),
        CHANNELS,
        ("Slot 1 Mute", "Off"),
        ("Look-ahead", "150"),
        SCENE,
        ("Slot 1 Gain", "-12"),
        ("Bypass", "On"),
    ];
    for ((name, value), part) in switches.into_iter().zip(audio.chunks(SECOND / 2)) {
        host.set(name, value);
        output.extend(host.play(part).audio.swap_remove(3));
    }
    let steps = output.windows(2).map(|pair| (pair[1] - pair[0]).abs()).enumerate();
    let (sample, largest) = steps.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
    assert!(largest < 1.3 * 0.5 * 0.031, "{largest} at {sample}");
    assert!(output[5 * SECOND / 4..3 * SECOND / 2].iter().all(|sample| sample.abs() < 0.01));
}

#[test]
fn broken_samples_give_finite_output_that_recovers() {
    let mut input = planar(&scene([1.0; 2]));
    input[1][SECOND / 4..][..4].copy_from_slice(&[f32::NAN, f32::INFINITY, 1e-41, 1e30]);
    let output = host(&[CHANNELS]).play_ports(input, Vec::new()).audio;
    assert!(output.iter().flatten().all(|sample| sample.abs() < 1.0));
    assert!(error_db(&output[..1], &voices()[..1], LATENCY) < -7.0);
}
