//! Wrong formats and faulty microphones, on a talker in a room.

use glam::{Vec3, Vec4};
use ormia_core::{
    Direction, Fault, Format, Frame, Notices, Part, Pipeline, PipelineSettings, Settings, Step,
    take::{Capture, Playback},
};
use ormia_synth::{add, diffuse, in_room, panned, voice, written_as};

const RATE: u32 = 16_000;
const SECOND: usize = RATE as usize;

fn place(seed: u64) -> Direction {
    Direction::from_degrees(25.0 + 47.0 * seed as f32, 10.0)
}

fn scene(seed: u64) -> Vec<Frame> {
    let (mut audio, sound) = (diffuse(seed, 12 * SECOND, 0.02), voice(seed, RATE, 12.0));
    add(&mut audio, 0, &in_room(seed, &sound, RATE, |_| place(seed)));
    audio
}

/// One source cannot show a wrong gain: it may just lie elsewhere.
fn conversation(seed: u64) -> Vec<Frame> {
    let turn = |turn: u64| {
        let seat =
            Direction::from_degrees(25.0 + 47.0 * seed as f32 + 100.0 * turn as f32, [20.0, -20.0][turn as usize % 2]);
        in_room(seed + turn, &voice(seed + turn, RATE, 3.0), RATE, |_| seat)
    };
    let mut audio = diffuse(seed, 21 * SECOND, 0.02);
    add(&mut audio, 0, &Vec::from_iter((0..7).flat_map(turn)));
    audio
}

fn run(audio: &[Frame], format: Format) -> (Vec<Step>, Notices) {
    let analysis = Settings { format, capsule_radius_mm: 0.0, ..Settings::default() };
    let (mut pipeline, mut steps) =
        (Pipeline::new(RATE, PipelineSettings { analysis, ..Default::default() }).unwrap(), Vec::new());
    pipeline.push(audio, &[], |step| steps.push(*step));
    (steps, pipeline.analyzer().notices())
}

fn with_gain(audio: &[Frame], channel: usize, gain: f32) -> Vec<Frame> {
    audio.iter().map(|frame| std::array::from_fn(|own| frame[own] * if own == channel { gain } else { 1.0 })).collect()
}

#[track_caller]
fn assert_named(audio: &[Frame], format: Format, fault: Fault) {
    let (steps, notices) = run(audio, format);
    assert_eq!(notices, Notices { fault: Some(fault), is_doubtful: true, ..Notices::default() }, "{format:?}");
    let last = steps.last().unwrap();
    assert!(last.latest.sources().iter().all(|source| source.confidence <= 0.1));
    assert!(last.controls[0].is_none_or(|control| control.track.is_none() && control.confidence == 0.0));
}

#[test]
fn a_faulty_capsule_is_named_in_a_format_and_after_its_conversion() {
    for capsule in 0..4 {
        let (part, capsules) = (Part::Capsule(capsule), written_as(Format::AFormat, &conversation(capsule.into())));
        for (gain, fault) in [
            (0.0, Fault::Dead(part)),
            (-1.0, Fault::Inverted(part)),
            (2.0, Fault::Loud(part)),
            (0.5, Fault::Weak(part)),
        ] {
            let faulty = with_gain(&capsules, capsule.into(), gain);
            assert_named(&faulty, Format::AFormat, fault);
            let converted = faulty.iter().map(|&frame| (Format::AFormat.matrix() * Vec4::from(frame)).into());
            assert_named(&Vec::from_iter(converted), Format::AmbiX, fault);
        }
    }
}

#[test]
fn a_capsule_that_is_3_db_hot_is_named_within_two_minutes() {
    let capsules = written_as(Format::AFormat, &[0, 1, 2, 3, 4].map(conversation).concat());
    assert_named(&with_gain(&capsules, 0, 1.41), Format::AFormat, Fault::Loud(Part::Capsule(0)));
}

#[test]
fn a_dead_swapped_or_mismatched_channel_is_named_by_its_letter() {
    for (format, [y, x]) in [(Format::AmbiX, [1, 3]), (Format::FuMa, [2, 1])] {
        let audio = written_as(format, &conversation(0));
        for (channel, part) in [(0, Part::W), (y, Part::Y), (x, Part::X)] {
            assert_named(&with_gain(&audio, channel, 0.0), format, Fault::Dead(part));
        }
        assert_named(&with_gain(&audio, y, 4.0), format, Fault::Loud(Part::Y));
        assert_named(&with_gain(&audio, x, 0.25), format, Fault::Weak(Part::X));
    }
    let swapped = Vec::from_iter(conversation(0).into_iter().map(|[w, y, z, x]| [y, w, z, x]));
    assert_named(&swapped, Format::AmbiX, Fault::SwappedWithW(Part::Y));
}

#[test]
fn the_raw_microphones_of_an_array_fit_no_format() {
    let sound = voice(0, RATE, 6.0);
    let axes = [[1., 1., 1.], [1., -1., -1.], [-1., 1., -1.], [-1., -1., 1.]].map(|axis| Vec3::from(axis).normalize());
    // 4 cm is nearly two samples.
    let leads = axes.map(|axis| (2.0 + 1.87 * axis.dot(place(0).vector())).round() as usize);
    let audio = Vec::from_iter(sound.windows(5).map(|window| leads.map(|lead| window[lead])));
    [Format::AmbiX, Format::AFormat].into_iter().for_each(|format| assert_named(&audio, format, Fault::Unfit));
}

#[test]
fn each_format_is_offered_first_when_read_as_ambix_and_none_raises_an_alarm_when_it_is_set() {
    for seed in 0..4 {
        for real in Format::ALL {
            let (_, notices) = run(&written_as(real, &conversation(seed)), Format::AmbiX);
            let offer = (real != Format::AmbiX).then_some(real);
            assert_eq!((notices.better_format, notices.fault), (offer, None), "{seed}");
            for audio in [scene(seed), conversation(seed)] {
                let (steps, notices) = run(&written_as(real, &audio), real);
                let is_trusted = steps.iter().all(|step| !step.latest.is_doubtful);
                assert!(notices == Notices::default() && is_trusted, "{seed}: {real:?}");
            }
        }
    }
}

#[test]
fn fuma_with_no_height_is_offered_and_is_no_fault() {
    for seed in 0..4 {
        let (_, notices) = run(&written_as(Format::FuMa, &with_gain(&conversation(seed), 2, 0.0)), Format::AmbiX);
        assert_eq!((notices.better_format, notices.fault), (Some(Format::FuMa), None), "{seed}");
    }
}

#[test]
fn a_dry_source_in_a_channels_or_a_capsules_null_is_no_fault() {
    for direction in [
        Direction::FRONT,
        Direction::LEFT,
        Direction::UP,
        Direction::from_degrees(-135.0, -35.26),
        Direction::from_degrees(45.0, 35.26),
    ] {
        let (steps, notices) = run(&panned(&voice(0, RATE, 5.0), RATE, |_| direction), Format::AmbiX);
        assert!(
            !notices.is_doubtful && steps.iter().all(|step| !step.latest.is_doubtful),
            "{direction:?}: {notices:?}"
        );
    }
}

#[test]
fn slots_hold_through_a_dropout_and_go_on_after_it() {
    let mut audio = scene(1).repeat(2);
    audio[8 * SECOND..16 * SECOND].iter_mut().for_each(|frame| frame[1] = 0.0);
    let (steps, notices) = run(&audio, Format::AmbiX);
    assert!(
        notices == Notices::default() && steps[1_100..1_600].iter().all(|step| step.controls == steps[1_100].controls)
    );
    assert!(steps[1_900..].iter().all(|step| step.controls[0].unwrap().direction.angle_deg(place(1)) < 6.0));
    let mut capture = Capture::new(RATE, Settings::default()).unwrap();
    capture.push(&audio, &[], |_| {});
    let take = Playback::new(capture.take(&[]));
    let mapping = Default::default();
    let directions = take.controls(&mapping).flat_map(|controls| controls[0]).map(|control| control.direction);
    let worst_deg = directions.map(|direction| direction.angle_deg(place(1))).fold(0.0, f32::max);
    assert!(worst_deg < 6.0, "{worst_deg}°");
}
