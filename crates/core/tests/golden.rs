//! Pins the results of the `full` model and of spots, so that no edit changes them unnoticed.
//!
//! A network's weights fit only the features that it was trained on. If a feature's meaning has changed, raise its model's
//! feature version and train again, and keep released model files loading. When a result is meant to change, run this
//! with `ORMIA_UPDATE_GOLDEN=1`, and commit the fixtures.

use std::{collections::BTreeMap, env, f32::consts::TAU, fmt::Write, fs, path::Path};

use glam::Vec4;
use ormia_core::{Analyzer, Direction, Estimate, Format, Frame, SPOTS, Settings, SpotFrame};
use ormia_synth::{add, diffuse, in_room, noise, panned, voice};

const RATE: u32 = 48_000;
const SECOND: usize = RATE as usize;

/// The largest and the median difference allowed in a line, in degrees, decibels, milliseconds and percent.
///
/// The fixtures come from Linux with AVX2, which AVX-512 matches. NEON, SSE and other systems' maths libraries round
/// otherwise, and the tracker's feedback makes that a median of 0.1 and at worst 5.
fn tolerances() -> (f32, f32) {
    #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
    if is_x86_feature_detected!("avx2") {
        return (0.02, 0.02);
    }
    (8.0, 0.2)
}

/// Compares the lines that `describe` writes for every tenth estimate with a fixture.
fn assert_golden(name: &str, main: &[Frame], spots: &[SpotFrame], describe: impl Fn(&Estimate, &mut String)) {
    let mut found = String::new();
    Analyzer::new(RATE, Settings::default()).unwrap().push_with_spots(main, spots, |estimate| {
        if estimate.step.is_multiple_of(10) {
            describe(estimate, &mut found);
        }
    });
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name);
    if env::var_os("ORMIA_UPDATE_GOLDEN").is_some() {
        fs::write(&path, &found).unwrap();
    }
    // By step and number, since sources of nearly equal confidence may come in either order.
    let [found, expected] = [found, fs::read_to_string(path).unwrap()].map(|text| {
        let numbers = |line: &str| Vec::from_iter(line.split(' ').map(|word| word.parse::<f32>().unwrap()));
        BTreeMap::from_iter(text.lines().map(numbers).map(|line| ([line[0] as u32, line[1] as u32], line)))
    });
    assert!(found.keys().eq(expected.keys()), "other sources were found: {:?}", found.keys());
    let ((largest, median), mut differences) = (tolerances(), Vec::new());
    for (found, expected) in found.values().zip(expected.values()) {
        let difference = found.iter().zip(expected).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap();
        assert!(difference <= largest, "found {found:?}, expected {expected:?}");
        differences.push(difference);
    }
    differences.sort_by(f32::total_cmp);
    assert!(differences[differences.len() / 2] <= median, "{differences:?}");
}

fn angles(direction: Direction) -> String {
    format!("{:.3} {:.3}", direction.azimuth_deg(), direction.elevation_deg())
}

fn wind(samples: usize) -> Vec<Frame> {
    let mut low = [Vec4::ZERO; 2];
    let gust = |(n, &frame): (usize, &Frame)| {
        low = [low[0].lerp(frame.into(), 0.012), low[1].lerp(low[0], 0.012)];
        let strength = Vec4::new(0.7, 1.1, 1.9, 2.3).map(|rate| 1.2 + (rate * TAU * n as f32 / RATE as f32).sin());
        (Format::AFormat.matrix() * (low[1] * strength * 8.0)).to_array()
    };
    noise(9, 4 * samples).as_chunks().0.iter().enumerate().map(gust).collect()
}

#[test]
fn the_full_model_follows_a_crossing_a_pause_and_wind_as_it_did() {
    let mut main = diffuse(0, 10 * SECOND, 0.03);
    for (seed, sign) in [(1, 1.0), (2, -1.0)] {
        let path = |time_s: f32| Direction::from_degrees(20.0 + sign * (30.0 * time_s - 70.0), 10.0);
        add(&mut main, 0, &in_room(seed, &voice(seed, RATE, 5.0), RATE, path));
    }
    for (seed, start_s) in [(3, 3), (4, 7)] {
        let seat = |_| Direction::from_degrees(-140.0, 35.0);
        add(&mut main, start_s * SECOND, &in_room(3, &voice(seed, RATE, 2.5), RATE, seat));
    }
    add(&mut main, 6 * SECOND, &wind(4 * SECOND));
    assert_golden("golden-full.txt", &main, &[], |estimate, lines| {
        for source in estimate.sources() {
            let (step, track, angles) = (estimate.step, source.track, angles(source.direction));
            let [confidence, share] = [source.confidence, source.share].map(|part| 100.0 * part);
            let (level, speed) = (source.level_db, source.velocity.length());
            writeln!(lines, "{step} {track} {angles} {confidence:.3} {level:.3} {share:.3} {speed:.3}").unwrap();
        }
    });
}

#[test]
fn seated_circling_and_walking_spots_are_placed_as_they_were() {
    let (mut main, mut spots) = (diffuse(0, 8 * SECOND, 0.02), vec![[0.0; SPOTS]; 8 * SECOND]);
    let sounds = [5, 6, 7].map(|seed| voice(seed, RATE, 8.0));
    // The third walks away at a metre a second.
    let receding = |n: usize| {
        let place = (n as f64 - 480.0 - 0.0029 * n.saturating_sub(3 * SECOND) as f64).max(0.0);
        let [before, after] = [0, 1].map(|next| sounds[2][place as usize + next]);
        before + (after - before) * place.fract() as f32
    };
    add(&mut main, 600, &in_room(5, &sounds[0], RATE, |_| Direction::from_degrees(30.0, 10.0)));
    add(&mut main, 2_500, &panned(&sounds[1], RATE, |time_s| Direction::from_degrees(-60.0 - 12.0 * time_s, 0.0)));
    add(&mut main, 0, &in_room(7, &Vec::from_iter((0..8 * SECOND).map(receding)), RATE, |_| Direction::LEFT));
    for (n, frame) in spots.iter_mut().enumerate() {
        let bleed = 0.15 * sounds.iter().map(|sound| sound[n]).sum::<f32>();
        frame[..3].copy_from_slice(&[sounds[0][n] + bleed, -sounds[1][n] - bleed, sounds[2][n] + bleed]);
    }
    assert_golden("golden-spots.txt", &main, &spots, |estimate, lines| {
        for (index, spot) in estimate.spots.iter().enumerate() {
            let Some(found) = spot.placement else { continue };
            let (step, angles, delay) = (estimate.step, angles(found.direction), found.delay_ms);
            let [inverted, sounding] = [found.inverted, spot.sounding].map(u8::from);
            let (confidence, level) = (100.0 * spot.confidence, spot.level_db);
            writeln!(lines, "{step} {index} {angles} {delay:.3} {inverted} {sounding} {confidence:.3} {level:.3}")
                .unwrap();
        }
    });
}
