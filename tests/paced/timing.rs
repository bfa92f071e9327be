//! Every route steps by the audio's position, however the host cuts and times its blocks.

use std::{
    thread,
    time::{Duration, Instant},
};

use super::{
    osc::Receiver,
    support::{Host, Pacing, Played, RATE, Sent, planar, vst3},
    *,
};

type Settings<'a> = &'a [(&'a str, &'a str)];
type Ports = (Vec<Vec<f32>>, Vec<Vec<f32>>);

const LENGTH: usize = 3 * SECOND;
/// By then a host that works ahead has been measured.
const SETTLED: usize = SECOND + SECOND / 4;
/// A busy machine may hold up the worker or the host now and then.
const ON_TIME: f64 = 0.9;

#[derive(Debug, Clone, Copy)]
enum Format {
    Clap,
    Vst3(i32),
}

const FORMATS: [Format; 2] = [Format::Clap, Format::Vst3(vst3::REAL_TIME)];

/// Each way of playing, with the delays in samples that the manual allows it.
fn playbacks() -> [(Pacing, std::ops::RangeInclusive<usize>); 4] {
    let live = |block| Pacing { blocks: vec![block], speed: Some(1.0), ..Pacing::default() };
    [
        (live(64), 240..=480),
        (live(256), 256..=256),
        (live(8_192), 8_192..=8_192),
        (Pacing { ahead_s: Some((0.2, 0.1)), ..live(256) }, 4_800..=5_600),
    ]
}

fn play(format: Format, pacing: &Pacing, settings: Settings, (main, spots): Ports) -> Played {
    match format {
        Format::Clap => {
            let mut host = Host::with(settings);
            host.pacing = pacing.clone();
            host.play_ports(main, spots)
        }
        Format::Vst3(mode) => {
            let mut host = vst3::Host::with(settings);
            (host.pacing, host.mode) = (pacing.clone(), mode);
            host.play_ports(main, spots)
        }
    }
}

fn render(settings: Settings, (main, spots): Ports) -> Played {
    Host::offline(settings).play_ports(main, spots)
}

fn circle() -> Ports {
    (planar(&circling(LENGTH)), Vec::new())
}

fn at_once<T: Send>(cases: impl IntoIterator<Item = T>, test: impl Fn(T) + Sync) {
    thread::scope(|scope| cases.into_iter().for_each(|case| drop(scope.spawn(|| test(case)))));
}

/// Checks that `played` sends what `rendered` does, and returns the one delay that nearly all of it has.
fn steady_delay(played: &Played, rendered: &Played) -> usize {
    let pairs = || played.events.iter().zip(&rendered.events);
    assert!(pairs().all(|(own, other)| own.1 == other.1));
    let mut delays = Vec::from_iter(pairs().filter(|(own, _)| own.0 > SETTLED).map(|(own, other)| own.0 - other.0));
    delays.sort();
    let delay = delays[delays.len() / 2];
    let on_time = delays.iter().filter(|&&other| other == delay).count();
    assert!(delays.len() > 300 && on_time as f64 >= ON_TIME * delays.len() as f64, "{on_time} of {}", delays.len());
    delay
}

/// Checks for 40 steps a second or more, nearly all of them 20 ms apart.
fn assert_even(times: &[Instant], case: &dyn std::fmt::Debug) {
    let settled = &times[times.partition_point(|time| *time < times[0] + Duration::from_secs(1))..];
    let gaps_ms = Vec::from_iter(settled.windows(2).map(|pair| 1e3 * (pair[1] - pair[0]).as_secs_f64()));
    let even = gaps_ms.iter().filter(|gap_ms| (9.0..32.0).contains(*gap_ms)).count();
    assert!(
        gaps_ms.len() >= 60 && gaps_ms.iter().sum::<f64>() < 25.0 * gaps_ms.len() as f64,
        "{case:?}: {gaps_ms:.0?}"
    );
    assert!(even as f64 >= ON_TIME * gaps_ms.len() as f64, "{case:?}: {gaps_ms:.0?}");
}

#[test]
fn midi_is_a_render_at_a_steady_delay() {
    let _quiet = support::quiet_machine();
    let rendered = render(&[MIDI], circle());
    for format in [Format::Clap, Format::Vst3(vst3::REAL_TIME), Format::Vst3(vst3::PREFETCH)] {
        at_once(playbacks(), |(pacing, allowed)| {
            let delay = steady_delay(&play(format, &pacing, &[MIDI], circle()), &rendered);
            assert!(allowed.contains(&delay), "{format:?} {pacing:?}: {delay}");
        });
    }
}

#[test]
fn clap_parameters_are_a_render_at_a_steady_delay() {
    let (_quiet, settings) = (support::quiet_machine(), [MIDI, ("Write Automation", "On")]);
    let rendered = render(&settings, circle());
    at_once(playbacks(), |(pacing, allowed)| {
        assert!(allowed.contains(&steady_delay(&play(Format::Clap, &pacing, &settings, circle()), &rendered)));
    });
}

#[test]
fn osc_steps_evenly() {
    let _quiet = support::quiet_machine();
    for format in FORMATS {
        at_once(playbacks(), |(pacing, _)| {
            let receiver = Receiver::open();
            let times = thread::scope(|scope| {
                scope.spawn(|| play(format, &pacing, &[("OSC Port", &receiver.port), ("OSC Send", "On")], circle()));
                let mut patience =
                    [Duration::from_secs(5)].into_iter().chain(std::iter::repeat(Duration::from_millis(500)));
                Vec::from_iter(std::iter::from_fn(|| receiver.next(patience.next()?).map(|_| Instant::now())))
            });
            assert_even(&times, &(format, pacing));
        });
    }
}

#[test]
fn vst3_edits_step_evenly() {
    let _quiet = support::quiet_machine();
    at_once(playbacks(), |(pacing, _)| {
        let mut host = vst3::Host::with(&[("Write Automation", "On")]);
        host.pacing = pacing.clone();
        host.beside_main_thread(|host| host.play_ports(circle().0, Vec::new()));
        let id = host.id("Slot 1 Azimuth");
        let is_move = |edit: &&(Instant, Sent)| matches!(edit.1, Sent::Value(of, _) if of == id);
        let times = Vec::from_iter(host.heard().edits.iter().filter(is_move).map(|edit| edit.0));
        assert_even(&times, &pacing);
    });
}

#[test]
fn the_panner_follows_a_moving_spot_at_the_same_delay() {
    let (_quiet, settings) = (support::quiet_machine(), [("Output", "Spots Only"), ("Spot 1 Align", "Off")]);
    let ports = || (circle().0, vec![circle().0.swap_remove(0)]);
    let azimuths = |played: &Played| {
        let dot = |channel: usize, at: usize| {
            (at..at + 240).map(|n| played.audio[0][n] * played.audio[channel][n]).sum::<f32>()
        };
        Vec::from_iter((0..LENGTH).step_by(240).map(|at| dot(1, at).atan2(dot(3, at)).to_degrees()))
    };
    let rendered = azimuths(&render(&settings, ports()));
    assert!(rendered[599] - rendered[400] > 25.0, "the spot is not followed");
    for format in FORMATS {
        at_once(playbacks(), |(pacing, allowed)| {
            let (played, steps) =
                (azimuths(&play(format, &pacing, &settings, ports())), allowed.start().midpoint(*allowed.end()) / 240);
            let near = (400..600).filter(|&step| (played[step] - rendered[step - steps]).abs() < 0.5).count();
            assert!(near as f64 >= ON_TIME * 200.0, "{format:?} {pacing:?}: {near}");
        });
    }
}

#[test]
fn a_direction_leaves_about_21_ms_after_an_onset_in_small_blocks() {
    let _quiet = support::quiet_machine();
    let onsets =
        Vec::from_iter((0..9).map(|index| {
            (SECOND / 2 * index + 12_000 + 97 * index, Direction::from_degrees(137.5 * index as f32, 20.0))
        }));
    let mut audio = vec![[0.0; 4]; 5 * SECOND];
    for (seed, &(onset, truth)) in (0..).zip(&onsets) {
        let sound = ormia_synth::voice(seed, RATE, 0.2);
        let peak = sound.iter().fold(0f32, |peak, sample| peak.max(sample.abs()));
        let sound = &sound[sound.iter().position(|sample| sample.abs() >= 0.1 * peak).unwrap()..];
        ormia_synth::add(&mut audio, onset, &ormia_synth::panned(sound, RATE, |_| truth));
    }
    let ports = || (planar(&audio), Vec::new());
    let rendered = render(&[MIDI], ports());
    let directions = rendered.directions(0);
    let mut delays = Vec::from_iter(onsets.iter().map(|&(onset, truth)| {
        let arrival = directions.iter().find(|(sample, found)| *sample >= onset && found.angle_deg(truth) < 10.0);
        arrival.unwrap().0 - onset
    }));
    delays.sort();
    at_once(FORMATS, |format| {
        let added = steady_delay(&play(format, &playbacks()[1].0, &[MIDI], ports()), &rendered);
        assert!(delays[4] + added < 22 * SECOND / 1_000, "{format:?}: {delays:?} and {added}");
    });
}

#[test]
fn a_host_that_fills_200_ms_ahead_gets_every_estimate_on_its_sample() {
    let (_quiet, ports) = (support::quiet_machine(), || (planar(&circling(SECOND / 5)), Vec::new()));
    let rendered = render(&[MIDI], ports());
    for format in [Format::Clap, Format::Vst3(vst3::PREFETCH)] {
        let played = play(format, &playbacks()[3].0, &[MIDI], ports());
        assert!(played.events.len() > 30 && played.events == rendered.events, "{format:?}");
    }
}

#[test]
fn an_unannounced_render_at_any_speed_is_like_an_announced_one() {
    let (_quiet, ports) = (support::quiet_machine(), || (planar(&walk()), Vec::new()));
    let rendered = render(&[MIDI], ports());
    for format in FORMATS {
        at_once([1.2, 2.0, 3.0, 100.0], |speed| {
            let (receiver, pacing) = (Receiver::open(), Pacing { speed: Some(speed), ..Pacing::default() });
            let played = play(format, &pacing, &[MIDI, ("OSC Port", &receiver.port), ("OSC Send", "On")], ports());
            assert!(played.events == rendered.events, "{format:?} at {speed}");
            assert!(receiver.drain().len() <= 3, "{format:?} at {speed}");
        });
    }
}

#[test]
fn an_unannounced_render_at_full_speed_writes_the_same_parameters() {
    let (_quiet, settings) = (support::quiet_machine(), [MIDI, ("Write Automation", "On")]);
    let [unannounced, announced] =
        [Host::with(&settings), Host::offline(&settings)].map(|mut host| host.play(&walk()).events);
    assert!(announced.len() > 1_000 && unannounced == announced);
}

#[test]
fn playback_sends_what_a_render_sends() {
    let _quiet = support::quiet_machine();
    let audio = [&walk()[..2 * SECOND], &vec![[0.0; 4]; SECOND]].concat();
    let [played, rendered] =
        [Host::in_real_time(&[MIDI]), Host::offline(&[MIDI])].map(|mut host| host.play(&audio).events);
    assert!(played.len() > 500 && played.iter().map(|event| event.1).eq(rendered.iter().map(|event| event.1)));
}
