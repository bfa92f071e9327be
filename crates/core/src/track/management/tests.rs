use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::*;
use crate::Direction;

/// A lane, an azimuth and a confidence.
type Seen = (usize, f32, f32);

fn step(tracks: &mut TrackManager, seen: &[Seen], settings: &Settings) -> (Vec<(usize, u32)>, Option<usize>) {
    let mut detections = [None; CANDIDATES];
    for &(lane, azimuth_deg, confidence) in seen {
        let direction = Direction::from_degrees(azimuth_deg, 0.0).vector();
        detections[lane] = Some(Detection { lane, direction, confidence });
    }
    let (reports, abandoned) = tracks.step(&detections, settings);
    (reports.into_iter().flatten().collect(), abandoned)
}

/// The last reports, after the same detections for this many steps.
fn hold(tracks: &mut TrackManager, steps: u32, seen: &[Seen]) -> Vec<(usize, u32)> {
    (0..steps).fold(Vec::new(), |_, _| step(tracks, seen, &Settings::default()).0)
}

#[test]
fn a_source_needs_more_confidence_to_appear_than_to_stay() {
    let mut tracks = TrackManager::default();
    assert_eq!(hold(&mut tracks, 20, &[(3, 0.0, 0.2)]), []);
    assert_eq!(hold(&mut tracks, 20, &[(3, 0.0, 0.5)]), [(3, 0)]);
    assert_eq!(hold(&mut tracks, 20, &[(3, 0.0, 0.2)]), [(3, 0)]);
    assert_eq!(hold(&mut tracks, 1, &[(3, 0.0, 0.05)]), []);
}

#[test]
fn a_number_returns_nearby_after_a_short_pause() {
    for (pause, azimuth_deg, number) in [(100, 30.0, 0), (100, 40.0, 1), (500, 30.0, 1)] {
        let mut tracks = TrackManager::default();
        hold(&mut tracks, 50, &[(0, 0.0, 0.9)]);
        tracks.remove(0);
        hold(&mut tracks, pause, &[]);
        assert_eq!(hold(&mut tracks, 1, &[(5, azimuth_deg, 0.9)]), [(5, number)], "{pause} steps, {azimuth_deg}°");
    }
}

#[test]
fn a_doubtful_neighbour_is_not_a_second_source_but_a_sure_or_distant_one_is() {
    for (azimuth_deg, confidence, count) in [(30.0, 0.6, 1), (30.0, 0.85, 2), (60.0, 0.6, 2)] {
        let mut tracks = TrackManager::default();
        hold(&mut tracks, 50, &[(0, 0.0, 0.9)]);
        assert_eq!(hold(&mut tracks, 5, &[(0, 0.0, 0.9), (1, azimuth_deg, confidence)]).len(), count);
    }
}

#[test]
fn numbers_carry_on_through_a_crossing_in_which_the_candidates_turn_back() {
    let (mut tracks, mut reports) = (TrackManager::default(), Vec::new());
    for index in 0..300 {
        let apart = (45.0 - 0.3 * index as f32).abs();
        reports = hold(&mut tracks, 1, &[(0, apart, 0.95), (1, -apart, 0.9)]);
        assert!(index != 150 || tracks.are_crossing(0, 1));
    }
    assert_eq!(reports, [(0, 1), (1, 0)]);
}

#[test]
fn a_track_leaves_a_candidate_that_stalls_in_a_crossing() {
    let mut tracks = TrackManager::default();
    for index in 0..200 {
        hold(&mut tracks, 1, &[(0, (0.5 * index as f32 - 70.0).min(0.0), 0.95), (1, 0.0, 0.9)]);
    }
    let (reports, abandoned) =
        step(&mut tracks, &[(0, 0.0, 0.95), (1, 0.0, 0.9), (2, 15.0, 0.85)], &Settings::default());
    assert_eq!((reports, abandoned), (vec![(1, 1), (2, 0)], Some(0)));
}

#[test]
fn merged_candidates_keep_the_older_number() {
    let mut tracks = TrackManager::default();
    hold(&mut tracks, 100, &[(0, 0.0, 0.9)]);
    hold(&mut tracks, 5, &[(0, 0.0, 0.9), (1, 10.0, 0.9)]);
    assert!(!tracks.are_crossing(0, 1));
    tracks.merge(1, 0);
    assert_eq!(hold(&mut tracks, 1, &[(1, 10.0, 0.9)]), [(1, 0)]);
}

#[test]
fn reports_are_distinct_ordered_and_within_the_limit_whatever_is_detected() {
    for seed in 0..20 {
        let (mut rng, mut tracks) = (StdRng::seed_from_u64(seed), TrackManager::default());
        let settings = Settings { sources: rng.random_range(1..=MAX_SOURCES), ..Settings::default() };
        let mut seen: Vec<Seen> = (0..CANDIDATES).map(|lane| (lane, rng.random_range(-180.0..180.0), 0.0)).collect();
        for _ in 0..500 {
            for (lane, azimuth_deg, confidence) in &mut seen {
                *azimuth_deg += rng.random_range(-3.0..3.0);
                if rng.random_bool(0.03) {
                    *confidence = rng.random();
                } else if rng.random_bool(0.003) {
                    tracks.remove(*lane);
                }
            }
            let (reports, _) = step(&mut tracks, &seen, &settings);
            assert!(reports.len() <= settings.sources && reports.is_sorted_by(|a, b| seen[a.0].2 >= seen[b.0].2));
            for (index, (lane, number)) in reports.iter().enumerate() {
                assert!(reports[..index].iter().all(|other| other.0 != *lane && other.1 != *number), "seed {seed}");
            }
        }
    }
}
