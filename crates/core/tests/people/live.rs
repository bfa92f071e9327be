use super::*;

/// The number of the source at `seat`, and its slot, at the end of each turn there.
fn numbers(steps: &[Step], ends_s: impl Iterator<Item = f32>, seat: Direction) -> Vec<(u32, Option<usize>)> {
    let number = |end_s: f32| {
        let Step { latest, controls, .. } = &steps[step(end_s - 0.2) as usize];
        let track = latest.sources().iter().find(|source| source.direction.angle_deg(seat) < 8.0).unwrap().track;
        (track, controls.iter().position(|control| control.is_some_and(|control| control.track == Some(track))))
    };
    ends_s.map(number).collect()
}

#[test]
fn a_person_who_speaks_again_gets_the_same_number_and_slot_also_after_a_seek() {
    let (mut scene, seats) = (Scene::new(60), [20.0, 40.0, -100.0].map(at));
    scene.take_turns(3, 1.0..16.0, |person, _| seats[person]);
    scene.play(&knock(1, 3.0), 30.0, |_| at(160.0));
    scene.take_turns(3, 50.0..57.5, |person, _| seats[person]);
    let (mut pipeline, mut later) = (scene.pipeline(free(3)), Scene::new(3));
    let steps = scene.steps_of(&mut pipeline);
    later.say(2, 0.5..2.5, |_| seats[2]);
    for (person, seat) in seats.into_iter().enumerate() {
        let ends_s = [3.0, 10.5, 52.0].into_iter().map(|end_s| end_s + 2.5 * person as f32);
        assert_eq!(numbers(&steps, ends_s, seat), [(person as u32, Some(person)); 3]);
    }
    pipeline.reset();
    assert_eq!(numbers(&later.steps_of(&mut pipeline), [2.5].into_iter(), seats[2]), [(2, Some(2))]);
}

#[test]
fn a_still_sources_panner_stays_still_and_follows_when_it_sets_off() {
    let (mut scene, path) = (Scene::new(16), |time_s: f32| at(30.0 + 25.0 * (time_s - 12.0).max(0.0)));
    add(&mut scene.audio, 0, &diffuse(1, 16 * SECOND, 0.4));
    scene.say(0, 0.0..16.0, path);
    let steps = scene.live(Mapping::default());
    let lane = Vec::from_iter(steps[400..].iter().map(|step| step.controls[0].unwrap().direction));
    assert!(travel_deg(&lane[..800]) < 3.0, "{}", travel_deg(&lane[..800]));
    for (step, direction) in (400..).zip(lane) {
        // In this much noise it takes half a second to tell a walk from a wobble.
        let most_deg = if (1_200..1_300).contains(&step) { 13.0 } else { 7.0 };
        assert!(
            direction.angle_deg(path(step as f32 / 100.0)) < most_deg,
            "step {step}: {}",
            direction.angle_deg(path(step as f32 / 100.0))
        );
    }
    assert_eq!(steps.iter().position(|step| step.controls[0].is_some_and(|control| control.track > Some(0))), None);
}

#[test]
fn a_walker_keeps_its_number_through_a_pause_and_a_door_behind_it_gets_another() {
    let (mut scene, path) = (Scene::new(11), |time_s: f32| at(20.0 * time_s));
    scene.say(0, 0.0..4.0, path);
    scene.play(&knock(1, 3.0), 5.0, |_| at(-90.0));
    scene.say(0, 6.5..10.0, path);
    let steps = scene.live(Mapping::default());
    let number = |time_s: f32| steps[step(time_s) as usize].latest.sources()[0].track;
    assert_eq!([3.5, 5.1, 7.5, 9.5].map(number), [0, 1, 0, 0]);
}
