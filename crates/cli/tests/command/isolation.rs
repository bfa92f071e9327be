//! `ormia isolate`.

use ormia_core::{
    Format,
    take::{Edit, Identity, Playback},
};
use ormia_io::{audio::AudioFile, take_file};
use ormia_synth::{noise, written_as};

use super::*;

const METHODS: [&str; 2] = ["", " --live"];

impl Desk {
    fn isolate(&self, args: &str) -> Outcome {
        let outcome = self.run(&["isolate"].into_iter().chain(args.split(' ')).collect::<Vec<_>>());
        assert_eq!(outcome.succeeded, !outcome.messages.contains("error"), "{}", outcome.messages);
        outcome
    }

    fn samples(&self, name: &str) -> Vec<f32> {
        AudioFile::open(&self.path(name)).expect(name).read_to_end().unwrap()
    }

    fn names_in(&self, folder: &str) -> Vec<String> {
        let names =
            fs::read_dir(self.path(folder)).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names = Vec::from_iter(names);
        names.sort();
        names
    }

    /// The rest with each source that has a file panned along its path, in `channels`.
    fn reassembled(&self, folder: &str, channels: usize) -> Vec<f32> {
        let take = Playback::new(take_file::read(&self.path(&format!("{folder}/take.json"))).unwrap().result());
        let rest = self.samples(&format!("{folder}/rest.wav"));
        let mut sum =
            Vec::from_iter(rest.chunks(4).flat_map(|frame| frame.iter().copied().chain([0.0; 64]).take(channels)));
        for source in &take.sources {
            let (name, mut gains) = (format!("{folder}/source{}.wav", source.number), vec![0.0; channels]);
            let stem = if self.path(&name).exists() { self.samples(&name) } else { continue };
            assert_eq!(stem.len() * channels, sum.len());
            for (n, (frame, sample)) in sum.chunks_mut(channels).zip(stem).enumerate() {
                ormia_core::encode_plane_wave(
                    source.path.direction_after(n as f64 / f64::from(RATE)).vector(),
                    &mut gains,
                );
                frame.iter_mut().zip(&gains).for_each(|(sum, gain)| *sum += gain * sample);
            }
        }
        sum
    }
}

fn energy(samples: &[f32]) -> f64 {
    samples.iter().map(|&sample| f64::from(sample).powi(2)).sum()
}

fn error_db(found: &[f32], truth: &[f32]) -> f64 {
    assert_eq!(found.len(), truth.len());
    10.0 * (energy(&Vec::from_iter(found.iter().zip(truth).map(|(a, b)| a - b))) / energy(truth)).log10()
}

fn pressure(audio: &[Frame]) -> Vec<f32> {
    audio.iter().map(|frame| frame[0]).collect()
}

/// One talks for 3 s and leaves the last 2 s to the other, who starts after 1 s and walks at `speed_deg_s`.
fn pair(speed_deg_s: f32) -> (Vec<Frame>, [Vec<f32>; 2]) {
    let voices =
        [[voice(0, RATE, 3.0), vec![0.0; 2 * SECOND]].concat(), [vec![0.0; SECOND], voice(3, RATE, 4.0)].concat()];
    let mut audio = diffuse(0, 5 * SECOND, 0.01);
    add(&mut audio, 0, &in_room(1, &voices[0], RATE, |_| place()));
    add(
        &mut audio,
        0,
        &in_room(2, &voices[1], RATE, |time_s| Direction::from_degrees(-60.0 - speed_deg_s * time_s, 0.0)),
    );
    (audio, voices)
}

#[test]
fn each_talker_comes_out_aligned_and_much_cleaner_and_is_quiet_while_silent() {
    let (audio, voices) = pair(0.0);
    let desk = Desk::with(&audio);
    for method in METHODS {
        assert!(desk.isolate(&format!("a.wav --out o{method}")).succeeded);
        for (number, voice) in voices.iter().enumerate() {
            let gain_db =
                error_db(&pressure(&audio), voice) - error_db(&desk.samples(&format!("o/source{number}.wav")), voice);
            assert!(gain_db > 9.0, "source {number}{method}: {gain_db} dB");
        }
        let first = desk.samples("o/source0.wav");
        let (release, silence) = first[31 * SECOND / 10..].split_at(7 * SECOND / 10);
        assert!(energy(release) < 0.02 * energy(&first[..release.len()]) && energy(silence) == 0.0, "{method}");
    }
}

#[test]
fn the_sources_along_their_paths_and_the_rest_are_the_recording_and_at_a_higher_order_the_scene() {
    let audio = pair(25.0).0;
    let desk = Desk::with(&audio);
    for options in ["", " --live", " --only 1"] {
        assert!(desk.isolate(&format!("a.wav --out o --order 3{options}")).succeeded);
        assert!(error_db(&desk.reassembled("o", 4), audio.as_flattened()) < -90.0, "{options}");
        assert!(error_db(&desk.samples("o/scene.wav"), &desk.reassembled("o", 16)) < -80.0, "{options}");
    }
    assert_eq!(desk.names_in("o"), ["rest.wav", "scene.wav", "source1.wav", "take.json"]);
}

#[test]
fn another_format_and_a_turned_microphone_give_the_scene_in_ambix_also_through_their_take() {
    let (audio, desk) = (talker(1.0), Desk::new());
    desk.save("a.wav", &written_as(Format::FuMa, &audio));
    let turned = panned(&pressure(&audio), RATE, |_| Direction::from_degrees(80.0, 25.0));
    for options in ["--format fuma --yaw 30", "--take o/take.json"] {
        assert!(desk.isolate(&format!("a.wav --out o {options}")).succeeded);
        assert!(error_db(&desk.reassembled("o", 4), turned.as_flattened()) < -90.0);
        assert!(energy(&desk.samples("o/rest.wav")) < 1e-3 * energy(audio.as_flattened()));
    }
}

#[test]
fn a_lone_dry_source_comes_out_unchanged_at_any_rate_and_over_the_whole_band() {
    let desk = Desk::new();
    for rate in [16_000, 44_100, 96_000] {
        let note = Vec::from_iter((0..2 * rate).map(|n| 0.3 * (n as f32 * 2_000.0 / rate as f32).sin()));
        for (kind, sound) in [voice(0, rate, 2.0), noise(0, 2 * rate as usize), note].into_iter().enumerate() {
            WavOutput::save(&desk.path("a.wav"), rate, &panned(&sound, rate, |_| place())).unwrap();
            for method in METHODS {
                assert!(desk.isolate(&format!("a.wav --out o{method}")).succeeded);
                let error_db = error_db(&desk.samples("o/source0.wav"), &sound);
                assert!(error_db < -30.0, "sound {kind} at {rate} Hz{method}: {error_db} dB");
            }
        }
    }
}

#[test]
fn live_results_owe_nothing_to_audio_more_than_64_ms_later() {
    let (audio, desk) = (pair(25.0).0, Desk::new());
    let [whole, cut] = [audio.len(), 2 * SECOND].map(|length| {
        desk.save("a.wav", &audio[..length]);
        assert!(desk.isolate("a.wav --out o --live").succeeded);
        desk.samples("o/source1.wav")[..2 * SECOND - 64 * SECOND / 1000].to_vec()
    });
    assert!(whole == cut && energy(&cut) > 1.0);
}

#[test]
fn awkward_audio_gives_finite_parts_that_are_no_louder_than_it() {
    let (mut broken, mut flat, mut together) = (pair(0.0).0, pair(0.0).0, talker(2.0));
    broken[SECOND..2 * SECOND]
        .iter_mut()
        .step_by(5_000)
        .for_each(|frame| *frame = [f32::NAN, f32::INFINITY, 1e-41, 0.0]);
    flat.iter_mut().for_each(|frame| frame[2] = 0.0);
    add(&mut together, 0, &in_room(1, &voice(4, RATE, 2.0), RATE, |_| place()));
    for (case, audio) in [vec![[0.0; 4]; SECOND], broken, flat, together, talker(0.01)].into_iter().enumerate() {
        let (desk, clean) = (
            Desk::with(&audio),
            Vec::from_iter(audio.iter().map(|frame| frame.map(|x| if x.is_finite() { x } else { 0.0 }))),
        );
        for method in METHODS {
            assert!(desk.isolate(&format!("a.wav --out o{method}")).succeeded, "case {case}");
            let sources = desk.names_in("o").into_iter().filter(|name| name.starts_with("source"));
            let total: f64 = sources.map(|name| energy(&desk.samples(&format!("o/{name}")))).sum();
            assert!(total <= 1.001 * energy(&pressure(&clean)), "case {case}{method}");
            assert!(energy(&desk.samples("o/rest.wav")) <= energy(clean.as_flattened()), "case {case}{method}");
        }
    }
}

#[test]
fn a_corrected_take_gives_its_numbers_and_two_of_its_sources_in_one_place_share_the_sound() {
    let (audio, desk) = (pair(0.0).0, Desk::new());
    desk.save("a.wav", &audio);
    assert!(desk.isolate("a.wav --out o").succeeded);
    let mut take = take_file::read(&desk.path("o/take.json")).unwrap();
    take.edits
        .extend([Edit::Split { source: 0, step: 150, new_source: 7 }, Edit::place(Identity::Source(1), None, place())]);
    take_file::write(&take, &desk.path("o/take.json")).unwrap().commit().unwrap();
    let corrected = desk.text("o/take.json");
    desk.isolate("a.wav --out o").assert_refused("a take with corrections");
    for method in METHODS {
        assert!(desk.isolate(&format!("a.wav --out o --take o/take.json{method}")).succeeded);
        let [first, other, second] = [0, 1, 7].map(|number| desk.samples(&format!("o/source{number}.wav")));
        assert!(energy(&first[2 * SECOND..]) == 0.0 && energy(&second[..SECOND]) == 0.0 && energy(&second) > 1.0);
        let all = Vec::from_iter((0..audio.len()).map(|n| first[n] + other[n] + second[n]));
        assert!(
            energy(&all) < energy(&pressure(&audio))
                && error_db(&desk.reassembled("o", 4), audio.as_flattened()) < -90.0
        );
    }
    assert_eq!(desk.text("o/take.json"), corrected);
}

#[test]
fn the_adm_file_has_the_parts_without_clipping_and_keeps_names_as_text() {
    let desk = Desk::with(&Vec::from_iter(talker(1.0).iter().map(|frame| frame.map(|sample| 4.0 * sample))));
    assert!(desk.locate("a.wav --out t.json").succeeded);
    let (mut take, name) = (take_file::read(&desk.path("t.json")).unwrap(), "<Anna & \"Bo\">");
    take.edits.push(Edit::Name { of: Identity::Source(0), name: name.into() });
    take_file::write(&take, &desk.path("t.json")).unwrap().commit().unwrap();
    desk.isolate("a.wav --take t.json --out o --adm m.wav").assert_says("6.02 dB lower");
    let object = Vec::from_iter(desk.samples("m.wav").chunks(5).map(|frame| 2.0 * frame[4]));
    assert!(error_db(&object, &desk.samples("o/source0.wav")) < -60.0);
    let bytes = fs::read(desk.path("m.wav")).unwrap();
    let text =
        String::from_utf8_lossy(&bytes[bytes.windows(5).rposition(|start| start == b"<?xml").unwrap()..]).into_owned();
    let document = roxmltree::Document::parse(text.trim_end_matches('\0')).unwrap();
    assert!(document.descendants().any(|node| node.attribute("audioObjectName") == Some(name)));
}

#[test]
fn a_batch_gets_a_folder_each_and_no_recording_is_replaced_or_removed() {
    let desk = Desk::with(&talker(0.5));
    desk.write("bad.wav", "RIFF");
    assert!(!desk.isolate("bad.wav a.wav --out o").succeeded);
    assert_eq!((desk.names_in("o/a").len(), desk.names_in("o/bad").len()), (3, 0));
    for own in ["p/source0.wav", "q/rest.wav", "r/source9.wav"] {
        desk.save(own, &talker(0.1));
        let outcome = desk.isolate(&format!("a.wav --out {}", &own[..1]));
        assert_eq!((outcome.succeeded, desk.samples(own).len()), (own.starts_with('r'), 4 * SECOND / 10));
    }
    desk.isolate("a.wav --out o --adm a.wav").assert_refused("is an input");
    desk.isolate("a.wav --out o --adm o/source0.wav").assert_refused("both be written");
    desk.isolate("a.wav --out o --only 4").assert_refused("no source 4");
    desk.isolate("o/a/take.json --out o").assert_refused("holds no audio");
}
