//! The embedded `full` model's accuracy in seeded, simulated rooms. The bounds allow 5% more error than it has,
//! and 0.02 less precision.

use ormia_core::{Models, Settings};
use ormia_synth::voice;
use ormia_train::{
    evaluate::Score,
    scene::{Scenes, rng_for},
    simulate::{RATE_HZ, Simulator, Style},
    sounds::Sounds,
};
use rayon::prelude::*;

fn assert_scores(style: Style, scenes: usize, max_error_deg: f32, min_precision: f32) {
    let voices = (0..12).map(|seed| voice(seed, RATE_HZ as u32, 4.0)).collect();
    let (sounds, models) = (Sounds::new(vec![voices], Vec::new()), Models::embedded().unwrap());
    let score = |index| {
        let scene = Simulator { sounds: &sounds, style }.draw(&mut rng_for(41, 0, index)).unwrap();
        Score::of(&scene, &models, Settings::default()).unwrap()
    };
    let score = (0..scenes).into_par_iter().map(score).reduce(Score::default, Score::merged);
    println!("{style:?}\n{score}");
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
