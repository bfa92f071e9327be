use midly::{MidiMessage, Smf, TrackEventKind};

use super::{
    wav::{Wav, bext},
    *,
};

/// A talker on the left, a second of silence, then one who circles through ±180°.
fn scene() -> Vec<Frame> {
    let circling = panned(&voice(1, RATE, 2.0), RATE, |time_s| Direction::from_degrees(150.0 + 30.0 * time_s, 0.0));
    [talker(1.0), vec![[0.0; 4]; SECOND], circling].concat()
}

fn points(text: &str) -> Vec<[f32; 2]> {
    let numbers = |line: &str| Vec::from_iter(line.split_whitespace().filter_map(|word| word.parse().ok()));
    text.lines().filter(|line| !line.starts_with(['S', 'L'])).map(|line| [0, 1].map(|at| numbers(line)[at])).collect()
}

fn value_at(points: &[[f32; 2]], time: f32) -> f32 {
    let next = points.partition_point(|point| point[0] <= time);
    let ([from_time, from], to) = (points[next.max(1) - 1], points.get(next).filter(|_| next > 0));
    to.map_or(from, |[to_time, to]| from + (to - from) * (time - from_time) / (to_time - from_time))
}

#[test]
fn an_envelope_moves_in_the_gap_and_jumps_at_the_back() {
    let desk = Desk::with(&scene());
    for (args, in_the_gap_deg) in [("", 150.0), (" --lookahead 0", 50.0), (" --smoothing 30", 150.0)] {
        assert!(desk.locate(&format!("a.wav --out e.txt{args}")).succeeded);
        let azimuths = points(&desk.text("e-slot1-azimuth.txt"));
        let azimuth_deg = |time_s| 360.0 * value_at(&azimuths, time_s) - 180.0;
        assert!((azimuth_deg(0.9) - 50.0).abs() < 0.5 && (azimuth_deg(1.995) - in_the_gap_deg).abs() < 3.0, "{args}");
        assert!((2_200..4_000).all(|ms| azimuth_deg(ms as f32 / 1e3).abs() > 145.0) && azimuths.len() < 40, "{args}");
    }
}

#[test]
fn files_are_placed_by_the_start_and_count_beats_by_the_tempo() {
    let desk = Desk::new();
    desk.write("a.wav", Wav { chunks: bext("", 100 * u64::from(RATE)), ..Wav::of(&scene()) }.bytes());
    for start in ["bwf", "1:40"] {
        assert!(
            desk.locate(&format!("a.wav --out r.ReaperAutoItem --tempo 90 --scaling iem --start {start}")).succeeded
        );
        let item = desk.text("r-slot1-elevation.ReaperAutoItem");
        assert!(item.starts_with("SRCLEN 156.000000\nLFO 0 0 0 0 0 0 0\nPPT 150."), "{item}");
        assert!((value_at(&points(&item), 151.0) - (25.0 + 180.0) / 360.0).abs() < 1e-3);
    }
}

#[test]
fn a_midi_file_has_14_bit_controllers_with_azimuth_on_the_lowest() {
    let desk = Desk::with(&talker(0.5));
    assert!(desk.locate("a.wav --out a.mid --channel 3 --mirror").succeeded);
    let (bytes, mut values) = (fs::read(desk.path("a.mid")).unwrap(), [0.0f32; 128]);
    for event in Smf::parse(&bytes).unwrap().tracks.concat() {
        if let TrackEventKind::Midi { channel, message: MidiMessage::Controller { controller, value } } = event.kind {
            assert!(channel == 2 && controller >= 20);
            values[usize::from(controller.as_int())] = value.as_int().into();
        }
    }
    let [azimuth, elevation] = [20, 21].map(|coarse| (128.0 * values[coarse] + values[coarse + 32]) / 16_383.0 - 0.5);
    assert!((360.0 * azimuth + 50.0).abs() < 0.1 && (180.0 * elevation - 25.0).abs() < 0.1);
}

#[test]
fn each_slot_gets_its_own_files_and_silence_replaces_none() {
    let desk = Desk::with(&scene());
    assert!(desk.locate("a.wav --out e.txt --slots off,region:180:0:45,region:50:25:10").succeeded);
    let first_azimuth_deg = |slot: u32| 360.0 * points(&desk.text(&format!("e-slot{slot}-azimuth.txt")))[0][1] - 180.0;
    assert!((first_azimuth_deg(2) - 150.0).abs() < 3.0 && (first_azimuth_deg(3) - 50.0).abs() < 0.5);
    assert!(!desk.path("e-slot1-azimuth.txt").exists());

    desk.save("silent.wav", &[[0.0; 4]; 9_000]);
    desk.write("a.mid", "earlier");
    desk.locate("silent.wav --out a.mid").assert_refused("no source was found");
    assert_eq!(desk.text("a.mid"), "earlier");
}
