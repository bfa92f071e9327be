use std::path::Path;

use ormia_core::Format;
use ormia_synth::written_as;

use super::{
    wav::{Kind, Wav, bext, chunk},
    *,
};

pub fn fixture(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)).expect(name)
}

fn fixtures() -> impl Iterator<Item = PathBuf> {
    let folder = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")).unwrap();
    folder.map(|entry| entry.unwrap().path()).filter(|path| path.to_string_lossy().contains("-channels."))
}

#[test]
fn every_kind_of_wav_and_any_name_gives_the_same_angles() {
    let (desk, plain) = (Desk::new(), Wav::of(&talker(0.5)));
    for (bits, is_float) in [(16, false), (24, false), (32, false), (32, true), (64, true)] {
        for (kind, name) in [(Kind::Plain, "Prise n° 1 é.WAV"), (Kind::Extensible, "no extension")] {
            let chunks = [chunk(b"JUNK", &[0; 27]), bext("", 0)].concat();
            desk.write(name, Wav { bits, is_float, kind, chunks, ..plain.clone() }.bytes());
            let outcome = desk.run(&["locate", name]);
            outcome.assert_points_at(place(), 0.05);
            assert_eq!((outcome.rows().len(), &*outcome.messages), (5, ""));
        }
    }
}

#[test]
fn every_container_gives_the_same_angles() {
    assert_eq!(fixtures().count(), 11);
    for path in fixtures() {
        println!("{}", path.display());
        let outcome = Desk::new().run(&["locate", path.to_str().unwrap()]);
        if path.ends_with("6-channels.ogg") {
            outcome.assert_refused("ambiguous");
        } else {
            outcome.assert_points_at(place(), 0.5);
        }
    }
}

#[test]
fn higher_orders_up_to_64_channels_are_read_by_their_first_four() {
    let desk = Desk::new();
    for channels in [9, 36, 64, 65] {
        let samples = talker(0.2).into_iter().flat_map(|frame| frame.into_iter().chain([0.3; 61]).take(channels));
        desk.write(
            "a.wav",
            Wav { kind: Kind::Extensible, ..Wav::new(&Vec::from_iter(samples), channels as u16) }.bytes(),
        );
        match channels {
            65 => desk.locate("a.wav").assert_refused("65 channels"),
            _ => desk.locate("a.wav").assert_points_at(place(), 0.05),
        }
    }
}

#[test]
fn the_format_comes_from_the_option_or_else_from_the_file() {
    let desk = Desk::new();
    let [ambix, n3d, fuma, a_format] = Format::ALL.map(|format| Wav::of(&written_as(format, &talker(0.3))));
    let track =
        |(index, name)| format!("<TRACK><INTERLEAVE_INDEX>{index}</INTERLEAVE_INDEX><NAME>{name}</NAME></TRACK>");
    let tracks = [(3, "Y"), (1, "W"), (2, "X"), (4, "Z")].map(track).concat();
    let ixml = chunk(b"iXML", format!("<BWFXML><TRACK_LIST>{tracks}</TRACK_LIST></BWFXML>\0").as_bytes());
    let capsules = bext("zTRK1=FLU\r\nzTRK2=FRD\r\nzTRK3=BLD\r\nzTRK4=BRU\r\n", 0);
    for (wav, args) in [
        (n3d, "a.wav --format n3d"),
        (fuma.clone(), "a.wav --format FuMa"),
        (fuma.clone(), "a.AMB"),
        (ambix, "a.amb --format ambix"),
        (Wav { kind: Kind::BFormat, ..fuma.clone() }, "a.wav"),
        (Wav { chunks: ixml, ..fuma }, "a.wav"),
        (Wav { chunks: capsules, ..a_format }, "a.wav --capsule-radius 0"),
    ] {
        desk.write(args.split(' ').next().unwrap(), wav.bytes());
        desk.locate(args).assert_points_at(place(), 0.05);
    }
}

#[test]
fn a_wrong_format_and_a_missing_height_are_named() {
    // Near the first capsule's axis, A-format can balance as AmbiX does.
    let audio = in_room(0, &voice(0, RATE, 4.0), RATE, |_| Direction::from_degrees(-30.0, 10.0));
    for (format, advice) in [(Format::FuMa, "fuma"), (Format::N3d, "n3d"), (Format::AFormat, "a-format")] {
        Desk::with(&written_as(format, &audio)).locate("a.wav").assert_says(&format!("--format {advice}"));
    }
    assert_eq!(Desk::with(&audio).locate("a.wav").messages, "");
    let flat = Desk::with(&Vec::from_iter(talker(4.0).iter().map(|&[w, y, _, x]| [w, y, 0.0, x]))).locate("a.wav");
    flat.assert_says("no height");
    flat.assert_points_at(Direction::from_degrees(50.0, 0.0), 0.5);
}

#[test]
fn four_mono_files_are_one_take() {
    let (desk, audio) = (Desk::new(), talker(0.3));
    for (channel, names) in [["W", "1"], ["Y", "2"], ["Z", "3"], ["X", "4"]].into_iter().enumerate() {
        let mono = Wav::new(&Vec::from_iter(audio.iter().map(|frame| frame[channel])), 1);
        names.iter().zip(["a", "b"]).for_each(|(name, take)| desk.write(&format!("{take}_{name}.wav"), mono.bytes()));
    }
    let [lettered, numbered] = ["a_W.wav a_X.wav a_Y.wav a_Z.wav", "b_1.wav b_2.wav b_3.wav b_4.wav"];
    desk.locate(lettered).assert_points_at(place(), 0.05);
    desk.locate(numbered).assert_points_at(place(), 0.05);
    assert!(desk.locate(&format!("{lettered} {numbered} --out both/")).succeeded);
    assert_eq!(desk.text("both/a.csv"), desk.text("both/b.csv"));
    desk.write("b_4.wav", Wav::new(&[0.0; 100], 1).bytes());
    desk.locate(numbered).assert_refused("differ in length");
}

#[test]
fn a_recording_cut_short_gives_what_is_there_with_a_warning() {
    let (desk, whole) = (Desk::new(), Wav::of(&talker(1.0)).bytes());
    let cut = whole[..whole.len() * 55 / 100].to_vec();
    let mut never_finished = cut.clone();
    [4, 40].into_iter().for_each(|size| never_finished[size..size + 4].fill(0));
    for bytes in [cut, never_finished] {
        desk.write("a.wav", bytes);
        let outcome = desk.locate("a.wav");
        outcome.assert_says("cut short");
        outcome.assert_points_at(place(), 0.05);
        assert_eq!(outcome.rows().len(), 5);
    }
    let [aiff, caf, rf64] = ["aiff", "caf", "rf64"].map(|kind| fixture(&format!("4-channels.{kind}")));
    let (mut open_ended, size) = (caf.clone(), caf.windows(4).position(|id| id == b"data").unwrap() + 4);
    open_ended[size..size + 8].fill(0xff);
    for (name, whole) in [("a.aiff", aiff), ("a.caf", caf), ("open-ended.caf", open_ended), ("a.rf64", rf64)] {
        desk.write(name, &whole[..whole.len() * 95 / 100]);
        let outcome = desk.locate(&format!("{name} --interval 0.02"));
        outcome.assert_says("cut short");
        outcome.assert_points_at(place(), 0.5);
    }
}

#[test]
fn bad_files_get_one_line_that_names_the_cause() {
    let desk = Desk::new();
    for (bytes, cause) in [
        (Vec::new(), "empty"),
        (b"time_s,track\n".repeat(100), "not WAV"),
        (Wav::of(&talker(0.1)).bytes()[..30].to_vec(), "damaged"),
        (Wav::new(&[0.0; 100], 1).bytes(), "1 channel, and ambisonics needs at least 4"),
        (Wav::new(&[0.0; 100], 2).bytes(), "2 channels, and ambisonics needs at least 4"),
        (Wav { rate: 8_000, ..Wav::of(&talker(0.1)) }.bytes(), "8000 Hz"),
        (Wav::of(&[]).bytes(), "no audio"),
    ] {
        desk.write("a.wav", bytes);
        desk.locate("a.wav").assert_refused(cause);
    }
    desk.locate("absent.wav").assert_refused("absent.wav: cannot open");
}
