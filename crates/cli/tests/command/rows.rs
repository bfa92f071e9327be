use super::{wav::Wav, *};

fn two_talkers() -> Vec<Frame> {
    let mut audio = diffuse(0, 4 * SECOND, 0.02);
    add(&mut audio, SECOND / 2, &in_room(0, &voice(0, RATE, 3.0), RATE, |_| place()));
    add(&mut audio, 2 * SECOND, &in_room(1, &voice(1, RATE, 1.0), RATE, |_| Direction::from_degrees(-100.0, 0.0)));
    audio
}

#[test]
fn there_is_a_row_for_each_sounding_source_and_a_truncated_file_gives_the_same_leading_rows() {
    let whole = Desk::with(&two_talkers()).locate("a.wav");
    assert!(whole.out.starts_with("time_s,track,azimuth_deg,elevation_deg,confidence,level_db\n0.600,0,"));
    assert_eq!(whole.rows().iter().filter(|row| row.time_s == 2.5).count(), 2);
    let truncated = Desk::with(&two_talkers()[..25 * SECOND / 10 + 77]).locate("a.wav");
    assert!(whole.out.starts_with(&truncated.out) && truncated.rows().last().unwrap().time_s == 2.5);
    assert_eq!(Desk::with(&vec![[0.0; 4]; SECOND]).locate("a.wav").rows(), []);
}

#[test]
fn options_shape_the_rows() {
    let desk = Desk::with(&two_talkers());
    let times = |args| Vec::from_iter(desk.locate(args).rows().iter().map(|row| row.time_s));
    assert_eq!(times("a.wav --interval 0.75 --sources 1")[..4], [0.75, 1.5, 2.25, 3.0]);
    assert_eq!(times("a.wav --start 1:00:00")[0], 3_600.6);
    assert!(times("a.wav --lookahead 100")[0] <= 0.5);
    assert_eq!(times("a.wav --summary"), [4.0]);
    desk.locate("a.wav --summary").assert_points_at(place(), 2.0);
    desk.locate("a.wav --summary --model phase").assert_points_at(place(), 35.0);
    desk.locate("a.wav --summary --mounting upside-down --yaw 10")
        .assert_points_at(Direction::from_degrees(-40.0, -25.0), 2.0);
    assert!(Desk::with(&talker(0.2)).locate("a.wav --as dcase").out == "0,0,0,50,25\n1,0,0,50,25\n");
}

#[test]
fn samples_that_are_not_numbers_do_no_lasting_harm() {
    let (desk, mut wav) = (Desk::new(), Wav { bits: 32, is_float: true, ..Wav::of(&talker(1.0)) });
    wav.samples[1_000..1_003].copy_from_slice(&[f32::NAN, f32::INFINITY, 1e-42]);
    desk.write("a.wav", wav.bytes());
    desk.locate("a.wav").assert_points_at(place(), 0.5);
}

#[test]
fn options_that_would_be_ignored_are_refused() {
    let desk = Desk::with(&talker(0.2));
    for (args, cause) in [
        ("--mirror", "apply to automation files"),
        ("--out a.mid --summary", "apply to CSV"),
        ("--out a.xml", "must end in"),
        ("--plot a.jpg", "must end in .png or .svg"),
        ("--low 500 --high 400", "above --high"),
        ("--start bwf", "no Broadcast WAV time"),
    ] {
        desk.locate(&format!("a.wav {args}")).assert_refused(cause);
    }
}

#[test]
fn plots_are_png_or_svg_and_a_name_stays_text() {
    let desk = Desk::new();
    desk.save("a&amp;'b].wav", &talker(0.5));
    assert!(["p.svg", "p.PNG"].iter().all(|plot| desk.locate(&format!("a&amp;'b].wav --plot {plot}")).succeeded));
    assert!(fs::read(desk.path("p.PNG")).unwrap().starts_with(b"\x89PNG"));
    let svg = desk.text("p.svg");
    let document = roxmltree::Document::parse(&svg).unwrap();
    assert!(document.descendants().any(|node| node.text().is_some_and(|text| text.trim() == "a&amp;'b]")));
    assert!(document.descendants().filter(|node| node.has_tag_name("circle")).count() > 40);
}

#[test]
fn the_demo_finds_its_talkers_and_can_save_its_scene() {
    let desk = Desk::new();
    let table = desk.run(&["demo", "--out", "demo.wav"]).out;
    let mean_deg: f32 = table.split("Mean error: ").nth(1).unwrap().trim_end_matches(['°', '\n']).parse().unwrap();
    assert!(mean_deg < 3.0 && !table.contains("not found"), "{table}");
    assert!(desk.locate("demo.wav").rows().len() > 80);
    desk.run(&["demo", "--out", "demo.wav"]).assert_refused("will not be overwritten");
}

#[test]
fn sound_above_the_band_is_said_to_be_out_of_reach() {
    let chirps = (0..SECOND).map(|n| 0.1 * (1.96 * n as f32).sin() * (0.001 * n as f32).sin().powi(2));
    let desk = Desk::with(&panned(&Vec::from_iter(chirps), RATE, |_| place()));
    desk.locate("a.wav --high 20000").assert_says("sound above 11 kHz is not located");
    assert!(!desk.locate("a.wav --high 11000").messages.contains("--high"));
}
