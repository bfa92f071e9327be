//! Whole recordings, through the library.

use ormia_core::{Direction, Output, SPOTS};
use ormia_io::audio::{Input, WavOutput};
use ormia_offline::{Locator, Options, SpotMix, Start};
use ormia_synth::{add, diffuse, panned, voice};

const RATE: u32 = 48_000;

/// Three seconds of a talker on the left, who is heard 10 ms earlier in the first channel of `spots.wav`.
fn recording() -> (tempfile::TempDir, Input) {
    let (folder, sound) = (tempfile::tempdir().unwrap(), voice(0, RATE, 3.0));
    let mut audio = diffuse(0, sound.len(), 0.01);
    add(&mut audio, 480, &panned(&sound, RATE, |_| Direction::LEFT));
    let input = Input::file(&folder.path().join("main.wav"));
    WavOutput::save(input.path(), RATE, &audio).unwrap();
    let spots = Vec::from_iter(sound.iter().map(|&sample| [sample, 0.0, 0.0, 0.0]));
    WavOutput::save(&folder.path().join("spots.wav"), RATE, &spots).unwrap();
    (folder, input)
}

#[test]
fn every_step_comes_once_and_in_order_with_any_lookahead() {
    let (_folder, input) = recording();
    for lookahead_ms in [0, 10, 75, 200] {
        let (options, mut steps) =
            (Options { lookahead_ms, start: Start::Seconds(60.0), ..Options::default() }, Vec::new());
        let locator = Locator::open(&input, &options).unwrap().observed_by(|step| steps.push(step.estimate.step));
        let (rows, report) = locator.rows(0.5).unwrap();
        assert!(steps.into_iter().eq(1..=300) && report.duration_s == 3.0);
        assert_eq!(Vec::from_iter(rows.iter().map(|row| row.time_s)), [60.5, 61.0, 61.5, 62.0, 62.5, 63.0]);
        assert!(rows.iter().all(|row| row.source.direction.angle_deg(Direction::LEFT) < 1.0));
    }
}

#[test]
fn spots_are_reported_and_rendered() {
    let (folder, input) = recording();
    let options = Options { spot_files: vec![folder.path().join("spots.wav")], ..Options::default() };
    let (rows, report) = Locator::open(&input, &options).unwrap().summary().unwrap();
    assert!(rows.len() == 1 && rows[0].source.direction.angle_deg(Direction::LEFT) < 1.0);
    let delays = Vec::from_iter(report.spots().map(|spot| Some(spot.timing?.delay_ms.round())));
    assert_eq!(delays, [Some(10.0), None, None, None]);

    let rendered = Input::file(&folder.path().join("mix.wav"));
    report
        .render(SpotMix { output: Output::SpotsOnly, gains: [1.0; SPOTS], order: None }, rendered.path())
        .unwrap()
        .commit()
        .unwrap();
    let (rows, _) = Locator::open(&rendered, &Options::default()).unwrap().summary().unwrap();
    assert!(rows[0].source.direction.angle_deg(Direction::LEFT) < 1.0);
}
