//! Takes as files, and drawn on their video.

use ormia_io::video::Video;

use super::{cameras::ffmpeg, *};

/// As the editor of 0.4.0 wrote it, with an edit of each kind. It must be read whole for ever.
const RELEASED: &str = include_str!("../../../../tests/fixtures/take-1.json");

fn duet() -> Vec<Frame> {
    [
        talker(2.0),
        vec![[0.0; 4]; SECOND],
        panned(&ormia_synth::noise(1, SECOND), RATE, |_| Direction::from_degrees(-150.0, 0.0)),
    ]
    .concat()
}

fn corrected(desk: &Desk, edits: &str) {
    assert!(desk.locate("a.wav --out plain.json").succeeded);
    desk.write("take.json", desk.text("plain.json").replace("\"edits\":[]", &format!("\"edits\":[{edits}]")));
}

#[test]
fn a_take_file_gives_what_its_recording_does() {
    let desk = Desk::with(&duet());
    assert!(desk.locate("a.wav --start 1:00 --out take.json").succeeded);
    let direct = desk.locate("a.wav --start 1:00 --lookahead all").rows();
    for stored in [desk.locate("take.json").rows(), desk.locate("a.wav --take take.json").rows()] {
        let is_same = |(a, b): (&Row, &Row)| {
            (a.time_s, a.track) == (b.time_s, b.track) && a.direction.angle_deg(b.direction) < 0.1
        };
        assert!(stored.len() == direct.len() && stored.iter().zip(&direct).all(is_same));
    }
    assert!(desk.locate("take.json --out copy.json").succeeded && desk.text("copy.json") == desk.text("take.json"));
}

#[test]
fn the_released_format_is_read_whole() {
    let desk = Desk::new();
    desk.write("take.json", RELEASED);
    assert!(desk.locate("take.json --out copy.json").succeeded && desk.text("copy.json") == RELEASED);
    assert!(desk.locate("take.json --as events").out.contains(",Host\n"));
}

#[test]
fn corrections_reach_every_export_and_names_stay_text() {
    let desk = Desk::with(&duet());
    let edits = r#"{"edit":"name","of":{"source":0},"name":"=A1, <b>\"é\"\t"},{"edit":"assign","slot":1,"source":1},
        {"edit":"pin","of":{"source":1},"azimuth_deg":-90,"elevation_deg":0}"#;
    corrected(&desk, edits);
    let events = desk.locate("take.json --as events --plot plot.svg").out;
    assert!(
        events.contains(",\"'=A1, <b>\"\"é\"\"\"\n")
            && events.contains(",-90.00,0.00,")
            && events.ends_with(",Source 1\n"),
        "{events}"
    );
    let plot = desk.text("plot.svg");
    assert!(
        roxmltree::Document::parse(&plot)
            .unwrap()
            .descendants()
            .any(|node| node.text().is_some_and(|text| text.contains("<b>\"é\"")))
    );
    assert!(desk.locate("take.json --as labels").out.contains("\t=A1, <b>\"é\" az 50"));
    assert!(desk.locate("take.json --out e.txt").succeeded && desk.text("e-slot2-azimuth.txt").contains("\t0.25"));
    desk.locate("a.wav --out take.json").assert_refused("corrections");
}

#[test]
fn a_take_is_refused_for_other_audio_and_with_options_that_it_would_ignore() {
    let desk = Desk::with(&duet());
    corrected(&desk, "");
    desk.save("late.wav", &duet()[SECOND..]);
    desk.locate("late.wav --take take.json").assert_refused("not the take's audio");
    assert!(desk.locate("late.wav --take take.json --start 1").succeeded);
    desk.locate("a.wav --take take.json --start 100").assert_refused("covers none");
    desk.locate("take.json --yaw 10").assert_refused("not analysed again");
    desk.locate("take.json --lookahead 0").assert_refused("--lookahead");
    desk.locate("take.json --overlay o.mp4").assert_refused("with --take");
}

#[test]
fn a_take_is_read_as_any_editor_saves_it_and_no_damage_stops_a_batch() {
    let desk = Desk::new();
    desk.write("take.json", RELEASED);
    let clean = desk.locate("take.json --as events").out;
    let wide = Vec::from_iter("\u{feff}".encode_utf16().chain(RELEASED.encode_utf16()).flat_map(u16::to_le_bytes));
    for bytes in [format!("\u{feff}{}", RELEASED.replace(",\"", ",\r\n\t\"")).into_bytes(), wide] {
        desk.write("take.json", bytes);
        assert_eq!(desk.locate("take.json --as events").out, clean);
    }
    desk.write("take.json", RELEASED.replace("\"ormia_take\":1", "\"ormia_take\":2"));
    desk.locate("take.json").assert_refused("a later Ormia");

    let mut rng = fastrand::Rng::with_seed(0);
    let digits = Vec::from_iter(
        RELEASED[..RELEASED.find("fingerprint").unwrap()].match_indices(char::is_numeric).map(|(index, _)| index),
    );
    let names = Vec::from_iter((0..300).map(|number| {
        // Most go to the head, where the edits are.
        let at = digits[rng.usize(..if number % 3 == 0 { digits.len() } else { 80 })];
        let junk = ["", "-1", "0", "9999", "4294967295", "1844674407370955161", "1e38"][rng.usize(..7)];
        desk.write(&format!("{number}.json"), [&RELEASED[..at], junk, &RELEASED[at + 1..]].concat());
        format!("{number}.json")
    }));
    let outcome = desk.locate(&format!("{} --as events --out found/", names.join(" ")));
    let written = fs::read_dir(desk.path("found")).unwrap().count();
    assert!(written > 30 && written + outcome.messages.lines().count() == 300, "{}", outcome.messages);
}

/// The middle of the pixels that `is_wanted` takes, as a direction.
fn centre(pixels: &[u8], [width, height]: [usize; 2], is_wanted: fn([u8; 3]) -> bool) -> Option<Direction> {
    let found = pixels.as_chunks().0.iter().enumerate().filter(|(_, pixel)| is_wanted(**pixel));
    let angles = found.map(|(index, _)| {
        [(index % width, width, 360.0), (index / width, height, 180.0)]
            .map(|(at, size, span)| span * (0.5 - (at as f32 + 0.5) / size as f32))
    });
    Direction::new(angles.map(|[azimuth, elevation]| Direction::from_degrees(azimuth, elevation).vector()).sum())
}

#[test]
#[ignore = "needs ffmpeg"]
fn the_overlay_marks_a_visible_source_within_3_degrees_and_one_frame() {
    // A frame's worth of this motion is 2.4°.
    let (path, size) = (|time_s: f32| Direction::from_degrees(60.0 * time_s - 120.0, 20.0), [1_440, 720]);
    let desk = Desk::with(&panned(&ormia_synth::noise(0, 4 * SECOND), RATE, path));
    let scene = "color=black:size=1440x720:rate=25:duration=4[a];color=0x0000ff:size=8x8:rate=25:duration=4[b];[a][b]overlay=x=1196-240*t:y=276";
    ffmpeg(&desk, &format!("-i a.wav -f lavfi -i {scene} -c:a pcm_s24le -pix_fmt yuv420p clip.mov"));
    for _ in 0..2 {
        desk.locate("clip.mov --overlay check.mp4 --summary").rows();
    }
    let (mut frames, mut lags) = (Video::open(&desk.path("check.mp4")).unwrap().frames(0, size).unwrap(), Vec::new());
    while let Some(pixels) = frames.read().unwrap() {
        let source = centre(pixels, size, |[red, _, blue]| blue > 150 && red < 80).unwrap();
        let marker = centre(pixels, size, |[red, _, blue]| red > 150 && blue < 80);
        lags.push(marker.map(|marker| marker.angle_deg(source)));
    }
    println!("{lags:.1?}");
    assert!(lags.len() == 100 && lags[3..].iter().all(|lag_deg| lag_deg.is_some_and(|lag_deg| lag_deg < 2.4)));
    desk.write("other.mp4", fs::read(desk.path("clip.mov")).unwrap());
    desk.locate("clip.mov --overlay other.mp4").assert_refused("will not be overwritten");
    desk.locate("a.wav --overlay check.mp4").assert_refused("video");
}
