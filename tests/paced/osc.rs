//! Every message here goes to a receiver that the test has opened on loopback.

use std::{
    net::UdpSocket,
    thread,
    time::{Duration, Instant},
};

use super::{support::Host, *};

pub struct Receiver {
    socket: UdpSocket,
    pub port: String,
}

impl Receiver {
    pub fn open() -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        Self { port: socket.local_addr().unwrap().port().to_string(), socket }
    }

    fn host(&self, settings: &[(&str, &str)]) -> Host {
        Host::in_real_time(&[&[("OSC Port", self.port.as_str()), ("OSC Send", "On")], settings].concat())
    }

    pub fn next(&self, patience: Duration) -> Option<Vec<u8>> {
        let mut bytes = [0; 512];
        self.socket.set_read_timeout(Some(patience)).unwrap();
        self.socket.recv(&mut bytes).ok().map(|length| bytes[..length].to_vec())
    }

    pub fn drain(&self) -> Vec<Vec<u8>> {
        std::iter::from_fn(|| self.next(Duration::from_millis(150))).collect()
    }
}

/// Checks the address and the type tags byte for byte, as OSC 1.0 pads them, and each big-endian argument.
fn assert_message(bytes: &[u8], (address, tags, arguments): &(String, &str, Vec<f32>)) {
    let padded = |text: &str| [text.as_bytes(), &[0; 4][text.len() % 4..]].concat();
    let head = [padded(address), padded(tags)].concat();
    assert_eq!(String::from_utf8_lossy(&bytes[..head.len()]), String::from_utf8_lossy(&head));
    assert_eq!(bytes.len(), head.len() + 4 * arguments.len());
    for ((word, tag), expected) in bytes[head.len()..].as_chunks().0.iter().zip(tags.chars().skip(1)).zip(arguments) {
        let value = if tag == 'i' { i32::from_be_bytes(*word) as f32 } else { f32::from_be_bytes(*word) };
        assert!((value - expected).abs() < 1e-3 * expected.abs().max(1.0), "{address}: {value} against {expected}");
    }
}

#[test]
fn a_take_is_sent_from_the_first_block_of_a_seek_with_no_live_message_among_its_own() {
    let _quiet = support::quiet_machine();
    let (receiver, audio) = (Receiver::open(), support::scenes::interview());
    let mut host = receiver.host(&[("Capture", "On")]);
    host.pacing.speed = None;
    host.announce_render(true);
    host.play(&audio);
    host.save();
    receiver.drain();
    host.announce_render(false);
    (host.position, host.pacing.speed) = (Some(3 * SECOND as u64), Some(1.0));
    host.play(&audio[3 * SECOND..][..256]);
    let first = receiver.drain();
    host.play(&audio[3 * SECOND + 256..][..SECOND / 2]);
    let (later, azimuth) =
        (receiver.drain(), f32::from_be_bytes(first[0][first[0].len() - 12..][..4].try_into().unwrap()));
    assert!(
        (azimuth + 40.0).abs() < 4.0 && later.iter().all(|message| *message == first[0]),
        "{azimuth}°: {first:?} {later:?}"
    );
}

#[test]
fn each_preset_follows_its_convention_for_front_left_and_up() {
    let _quiet = support::quiet_machine();
    let places = [
        (Direction::FRONT, 0.0, 0.0, [0.0, 1.0, 0.0]),
        (Direction::LEFT, 90.0, 0.0, [-1.0, 0.0, 0.0]),
        (Direction::UP, 0.0, 90.0, [0.0, 0.0, 1.0]),
    ];
    for (direction, azimuth, elevation, [right, front, up]) in places {
        let pair = |first: &str, second: &str, values: [f32; 2]| {
            vec![(first.into(), ",f", vec![values[0]]), (second.into(), ",f", vec![values[1]])]
        };
        let presets = [
            ("ADM-OSC", vec![("/adm/obj/3/aed".into(), ",fff", vec![azimuth, elevation, 1.0])]),
            ("IEM StereoEncoder", pair("/StereoEncoder/azimuth", "/StereoEncoder/elevation", [azimuth, elevation])),
            ("IEM MultiEncoder", pair("/MultiEncoder/azimuth2", "/MultiEncoder/elevation2", [azimuth, elevation])),
            ("ICST AmbiEncoder", vec![("/icst/ambi/sourceindex/xyz".into(), ",ifff", vec![3.0, right, front, up])]),
            (
                "REAPER",
                pair(
                    "/track/3/fx/2/fxparam/7/value",
                    "/track/3/fx/2/fxparam/8/value",
                    [0.5 + azimuth / 360.0, 0.5 + elevation / 180.0],
                ),
            ),
        ];
        for (preset, expected) in presets {
            let receiver = Receiver::open();
            let reaper = [("REAPER FX", "2"), ("REAPER Azimuth Parameter", "7"), ("REAPER Elevation Parameter", "8")];
            let mut host = receiver.host(&[&[("OSC Preset", preset), ("Slot 1 OSC Index", "3")], &reaper[..]].concat());
            host.play(&hiss_from(direction, SECOND / 8));
            expected
                .iter()
                .for_each(|message| assert_message(&receiver.next(Duration::from_secs(5)).expect(preset), message));
        }
    }
}

#[test]
fn the_reaper_preset_sends_nothing_until_its_target_is_chosen() {
    let _quiet = support::quiet_machine();
    let receiver = Receiver::open();
    let mut host = receiver.host(&[("OSC Preset", "REAPER")]);
    for name in ["REAPER FX", "REAPER Azimuth Parameter", "REAPER Elevation Parameter"] {
        host.play(&hiss_from(Direction::LEFT, SECOND / 5));
        assert_eq!((host.text(name).as_str(), receiver.drain().len()), ("Not set", 0));
        host.set(name, "1");
    }
    host.play(&hiss_from(Direction::LEFT, SECOND / 5));
    assert!(receiver.next(Duration::from_secs(5)).is_some());
}

#[test]
fn each_slot_can_steer_a_stereo_encoder_on_its_own_port() {
    let _quiet = support::quiet_machine();
    let (first, second) = (Receiver::open(), Receiver::open());
    let regions = [
        ("Slot 1 Follows", "Region"),
        ("Slot 2 Follows", "Region"),
        ("Slot 2 Region Azimuth", "90"),
        ("Slot 3 Follows", "Dominant"),
    ];
    let mut host =
        first.host(&[&regions[..], &[("OSC Preset", "IEM StereoEncoder"), ("Slot 2 OSC Port", &second.port)]].concat());
    host.play(
        &[hiss_from(Direction::FRONT, SECOND / 4), vec![[0.0; 4]; SECOND / 2], hiss_from(Direction::LEFT, SECOND / 4)]
            .concat(),
    );
    for (receiver, azimuth) in [(first, 0.0), (second, 90.0)] {
        let azimuths = Vec::from_iter(receiver.drain().into_iter().step_by(2));
        assert!(!azimuths.is_empty());
        azimuths
            .iter()
            .for_each(|bytes| assert_message(bytes, &("/StereoEncoder/azimuth".into(), ",f", vec![azimuth])));
    }
}

#[test]
fn osc_is_off_by_default_and_aims_at_adm_on_this_computer() {
    let mut host = Host::load();
    assert_eq!(["OSC Send", "OSC Preset", "OSC Port"].map(|name| host.text(name)), ["Off", "ADM-OSC", "4001"]);
    assert!(String::from_utf8_lossy(&host.save()).contains("127.0.0.1"));
}

#[test]
fn osc_is_silent_when_off_in_bypass_and_in_renders() {
    let _quiet = support::quiet_machine();
    let (receiver, audio) = (Receiver::open(), &walk()[SECOND / 2..]);
    for setting in [("OSC Send", "Off"), ("Bypass", "On")] {
        receiver.host(&[setting]).play(&audio[..SECOND / 2]);
    }
    let mut announced = Host::offline(&[("OSC Port", &receiver.port), ("OSC Send", "On")]);
    announced.play(audio);
    assert_eq!(receiver.drain().len(), 0);

    // Even on a busy machine, no more than the start of an unannounced render gets out.
    let mut unannounced = receiver.host(&[]);
    unannounced.pacing.speed = None;
    unannounced.play(&audio.repeat(20));
    assert!(receiver.drain().len() <= 3);
    unannounced.pacing.speed = Some(1.0);
    unannounced.play(&audio[..SECOND]);
    assert!(receiver.drain().len() > 10);
}

#[test]
fn the_delay_holds_messages_back() {
    let _quiet = support::quiet_machine();
    let receiver = Receiver::open();
    let (mut host, start) = (receiver.host(&[("OSC Delay", "400")]), Instant::now());
    host.play(&hiss_from(Direction::LEFT, SECOND / 10));
    assert!(receiver.next(Duration::from_secs(5)).is_some() && start.elapsed() >= Duration::from_millis(400));
}

#[test]
fn an_absent_receiver_disturbs_nothing() {
    let _quiet = support::quiet_machine();
    let mut host = Receiver::open().host(&[MIDI]);
    assert!(
        host.play(&hiss_from(Direction::LEFT, SECOND / 2)).direction_at(0, SECOND).unwrap().angle_deg(Direction::LEFT)
            < 0.5
    );
}

#[test]
fn sixteen_instances_work_at_once_and_two_share_a_target() {
    let _quiet = support::quiet_machine();
    let receiver = Receiver::open();
    thread::scope(|scope| {
        for index in 1..=16 {
            let receiver = &receiver;
            scope.spawn(move || {
                let (truth, number) = (Direction::from_degrees(10.0 * index as f32, 0.0), index.to_string());
                let mut host = receiver.host(&[
                    MIDI,
                    ("Slot 1 OSC Index", &number),
                    ("OSC Send", if index <= 2 { "On" } else { "Off" }),
                ]);
                assert!(host.play(&hiss_from(truth, SECOND)).direction_at(0, SECOND).unwrap().angle_deg(truth) < 0.5);
            });
        }
    });
    let messages = receiver.drain();
    assert!(
        [&b"/adm/obj/1/aed"[..], b"/adm/obj/2/aed"]
            .iter()
            .all(|address| messages.iter().any(|bytes| bytes.starts_with(address)))
    );
}
