//! The embedded `full` model's accuracy in seeded, simulated rooms. The bounds allow 5% more error than it has,
//! and 0.02 less precision.

use std::sync::Arc;

use ormia_core::{FullModel, Model, Models, Settings, Weights};
use ormia_synth::voice;
use ormia_train::{
    evaluate::Score,
    scene::{Scenes, rng_for},
    simulate::{RATE_HZ, Simulator, Style},
    sounds::Sounds,
};
use rayon::prelude::*;

fn score(style: Style, scenes: usize, models: &Arc<Models>, settings: Settings) -> Score {
    let voices = (0..12).map(|seed| voice(seed, RATE_HZ as u32, 4.0)).collect();
    let sounds = Sounds::new(vec![voices], Vec::new());
    let score = |index| {
        let scene = Simulator { sounds: &sounds, style }.draw(&mut rng_for(41, 0, index)).unwrap();
        Score::of(&scene, models, settings).unwrap()
    };
    let score = (0..scenes).into_par_iter().map(score).reduce(Score::default, Score::merged);
    println!("{style:?}\n{score}");
    score
}

fn assert_scores(style: Style, scenes: usize, max_error_deg: f32, min_precision: f32) {
    let score = score(style, scenes, &Models::embedded().unwrap(), Settings::default());
    assert!(score.frame_error_deg() < max_error_deg && score.precision() > min_precision);
}

#[test]
fn one_still_talker_in_small_rooms() {
    assert_scores(Style::Mild, 12, 3.5, 0.97);
}

#[test]
fn a_walking_talker() {
    assert_scores(Style::Walking, 8, 6.7, 0.92);
}

#[test]
fn up_to_four_sources_in_any_room_and_noise() {
    assert_scores(Style::Varied, 20, 10.6, 0.89);
}

#[test]
fn confident_estimates_are_right_for_walkers_and_under_wind() {
    // Under wind the mistakes gather in one scene of 13, so a few scenes say little.
    for (style, scenes) in [(Style::Walking, 24), (Style::Passing, 24), (Style::Windy, 120)] {
        let (right, count) =
            score(style, scenes, &Models::embedded().unwrap(), Settings::default()).right_when_confident();
        assert!(right >= 0.85 && count >= 20, "{style:?}");
    }
}

#[test]
fn weights_in_a_version_1_file_still_locate() {
    let full = FullModel::from_bytes(include_bytes!("../../core/tests/fixtures/full-v1.ormia")).unwrap();
    let score = score(
        Style::Mild,
        12,
        &Arc::new(Models { full, ..(*Models::embedded().unwrap()).clone() }),
        Settings::default(),
    );
    assert!(score.frame_error_deg() < 4.5 && score.precision() > 0.95);
}

#[test]
fn the_phase_model_sums_up_every_event_however_unsure_it_is() {
    let settings = Settings { model: Model::Phase, ..Settings::default() };
    assert_eq!(score(Style::Mild, 6, &Models::embedded().unwrap(), settings).missed_events(), 0);
}
