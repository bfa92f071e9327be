use ormia_core::Region;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::*;

/// Each of `people` has a source, whose lane is at their seat from before each of their turns to its end.
#[track_caller]
fn assert_lanes(take: &Playback, people: usize, turns_s: &[Range<f32>], seat: impl Fn(usize, f32) -> Direction) {
    assert_eq!(take.sources.len(), people, "{:?}", take.events());
    let lanes = Vec::from_iter((0..people).map(|slot| lane(take, &free(people), slot)));
    for part_s in turns_s {
        for turn in 0..((part_s.end - part_s.start) / 2.5) as usize {
            let (person, start_s) = (turn % people, part_s.start + 2.5 * turn as f32);
            for time_s in [start_s - 0.1, start_s + 1.0, start_s + 2.0] {
                let error_deg = lanes[person][step(time_s) as usize].angle_deg(seat(person, start_s));
                assert!(error_deg < 3.0, "person {person} is {error_deg}° off at {time_s} s");
            }
        }
    }
}

#[test]
fn seated_people_keep_flat_lanes_through_a_long_pause_and_doors_are_sources_of_their_own() {
    let (mut scene, seats) = (Scene::new(100), [20.0, 110.0, -100.0].map(at));
    scene.play(&knock(0, 3.0), 0.2, |_| at(-160.0));
    scene.take_turns(3, 1.0..16.0, |person, _| seats[person]);
    scene.play(&knock(1, 3.0), 40.0, |_| at(60.0));
    scene.take_turns(3, 84.0..99.0, |person, _| seats[person]);
    let take = scene.take();
    assert_eq!(Vec::from_iter(take.sources.iter().map(|source| source.sounds.len())), [1, 4, 4, 4, 1]);
    for (slot, seat) in seats.into_iter().enumerate() {
        let lane = lane(&take, &free(3), slot);
        assert!(lane[0].angle_deg(seat) < 2.0 && travel_deg(&lane) == 0.0, "slot {slot}");
    }
    let turn = take.events()[2];
    assert!(turn.start_step.abs_diff(step(3.5)) < 10 && turn.end_step.abs_diff(step(5.5)) < 20, "{turn:?}");
}

#[test]
fn people_20_degrees_apart_are_two() {
    let (mut scene, seat) = (Scene::new(21), |person, _| at(40.0 + 20.0 * person as f32));
    scene.take_turns(2, 1.0..21.0, seat);
    assert_lanes(&scene.take(), 2, &[1.0..21.0], seat);
    assert_eq!(Vec::from_iter(scene.take().events().iter().map(|event| event.source.track)), [0, 1].repeat(4));
}

/// Three people talk, and after a pause talk on from the seats `later`.
#[track_caller]
fn assert_followed_to(later: [f32; 3]) {
    let seat = |person: usize, time_s: f32| at(if time_s < 18.0 { [0.0, 100.0, -120.0] } else { later }[person]);
    let (mut scene, parts_s) = (Scene::new(36), [1.0..16.0, 20.0..35.0]);
    parts_s.iter().for_each(|part_s| scene.take_turns(3, part_s.clone(), seat));
    assert_lanes(&scene.take(), 3, &parts_s, seat);
}

#[test]
fn a_person_who_changes_seat_keeps_the_lane() {
    assert_followed_to([170.0, 100.0, -120.0]);
}

#[test]
fn two_who_swap_seats_keep_their_lanes() {
    assert_followed_to([100.0, 0.0, -120.0]);
}

#[test]
fn everybody_keeps_their_lane_when_the_microphone_is_turned() {
    assert_followed_to([70.0, 170.0, -50.0]);
}

#[test]
fn walkers_keep_smooth_lanes_without_lag_through_a_crossing_and_a_silent_walk() {
    let paths = [1.0, -1.0].map(|sign| move |time_s: f32| at(180.0 + sign * (20.0 * time_s - 70.0)));
    let (mut scene, phrases_s) = (Scene::new(12), [0.3..6.0, 8.5..11.5]);
    for phrase_s in &phrases_s {
        (0..2).for_each(|person| scene.say(person, phrase_s.start + 0.2 * person as f32..phrase_s.end, paths[person]));
    }
    let take = scene.take();
    assert_eq!(take.sources.len(), 2);
    for (slot, path) in paths.into_iter().enumerate() {
        let lane = lane(&take, &free(2), slot);
        let steps = phrases_s.iter().flat_map(|phrase_s| step(phrase_s.start + 0.2)..step(phrase_s.end));
        let errors = Vec::from_iter(steps.map(|step| lane[step as usize].angle_deg(path(step as f32 / 100.0))));
        let (mean, worst) =
            (errors.iter().sum::<f32>() / errors.len() as f32, errors.iter().copied().fold(0.0, f32::max));
        assert!(mean < 3.0 && worst < 10.0 && travel_deg(&lane) < 240.0, "{mean}, {worst}, {}", travel_deg(&lane));
    }
}

#[test]
fn an_excluded_region_has_no_source_live_or_in_the_take() {
    let (mut scene, mut settings) = (Scene::new(6), PipelineSettings::default());
    scene.take_turns(2, 0.5..5.5, |person, _| at(90.0 * person as f32));
    settings.analysis.orientation.yaw_deg = 30.0;
    settings.analysis.excluded[2] = Some(Region { centre: at(30.0), radius_deg: 25.0 });
    let take = scene.take_with(settings.analysis, SpotPlace::Follow);
    assert!(take.sources.len() == 1 && take.summary()[0].direction.angle_deg(at(120.0)) < 2.0);
    let steps = scene.steps_of(&mut Pipeline::new(RATE, settings).unwrap());
    let mut sources = steps.iter().flat_map(|step| step.latest.sources()).peekable();
    assert!(sources.peek().is_some() && sources.all(|source| source.direction.angle_deg(at(120.0)) < 20.0));
}

#[test]
fn any_scene_in_any_blocks_gives_one_orderly_take() {
    for seed in 0..12 {
        let (mut rng, mut scene) = (StdRng::seed_from_u64(seed), Scene::with_spots(6, seed as usize % 3));
        for person in (0..seed as usize % 5).map(|sound| sound % 3) {
            let (start_s, from_deg, speed) =
                (rng.random_range(0.0..4.0), rng.random_range(0.0..360.0), rng.random_range(-40.0..40.0));
            scene.say(person, start_s..start_s + rng.random_range(0.02..1.9), |time_s| at(from_deg + speed * time_s));
        }
        scene.audio.truncate(if seed == 0 { 0 } else { rng.random_range(1..6 * SECOND) });
        let (take, mut capture, mut start) = (scene.take(), Capture::new(RATE, Settings::default()).unwrap(), 0);
        while start < scene.audio.len() {
            let block = start..scene.audio.len().min(start + rng.random_range(0..2_000));
            start = block.end;
            capture.push(&scene.audio[block.clone()], scene.spots.get(block).unwrap_or_default(), |_| {});
        }
        assert!(capture.take(&vec![SpotPlace::Follow; scene.spot_count]) == *take, "seed {seed}");
        assert!(take.estimates().map(|estimate| estimate.step).eq(1..=scene.audio.len() as u64 / 160));
        for source in take.sources.iter().chain(take.spots.iter().flatten()) {
            assert!(source.path.keys().is_sorted_by(|a, b| a.step < b.step), "seed {seed}");
            assert!(source.sounds.is_sorted_by(|a, b| a.steps().end <= b.steps().start), "seed {seed}");
        }
        assert!(take.events().iter().all(|event| event.start_step < event.end_step && event.end_step <= take.steps));
    }
}
