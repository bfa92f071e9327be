//! A take that is captured, saved and played by a host.

use super::{
    state::{pack, state_of},
    support::{Host, Pacing, Played, planar},
    *,
};

const SETTINGS: [(&str, &str); 5] = [
    MIDI,
    ("Output", "Spots Only"),
    ("Slot 2 Follows", "Dominant"),
    ("Slot 3 Follows", "Next free"),
    ("Write Automation", "On"),
];

fn seat(person: usize) -> Direction {
    Direction::from_degrees(SEATS_DEG[person], 10.0)
}

/// The first person's.
fn spot() -> Vec<f32> {
    let mut spot = vec![0.0; 12 * SECOND];
    for start in [SECOND / 5, 6 * SECOND + SECOND / 5] {
        spot[start - 240..][..3 * SECOND / 2].copy_from_slice(&voice(0, RATE, 1.5));
    }
    spot
}

fn play(host: &mut Host, samples: std::ops::Range<usize>) -> Played {
    host.position = Some(samples.start as u64);
    host.play_ports(planar(&interview()[samples.clone()]), vec![spot()[samples].into()])
}

/// A render, and at once the project's state.
fn captured() -> serde_json::Value {
    let mut host = Host::offline(&SETTINGS);
    host.set("Capture", "On");
    play(&mut host, 0..12 * SECOND);
    state_of(&mut host)
}

fn loaded(state: &serde_json::Value, is_render: bool, pacing: Pacing) -> Host {
    let mut host = Host::with(&[]);
    assert!(host.restore(&pack(state)));
    host.announce_render(is_render);
    host.pacing = pacing;
    host
}

#[test]
fn two_renders_and_a_playback_are_identical_at_any_block_size() {
    let (state, part) = (captured(), 7 * SECOND + 123..12 * SECOND);
    let first = play(&mut loaded(&state, true, Pacing::default()), part.clone());
    assert!(first.events.len() > 50 && first.audio[1].iter().any(|&sample| sample != 0.0), "{}", first.events.len());
    for (is_render, blocks, speed) in
        [(true, vec![8_192], None), (true, vec![1, 735, 64], None), (false, vec![480], Some(1.0))]
    {
        let again = play(
            &mut loaded(&state, is_render, Pacing { blocks: blocks.clone(), speed, ..Pacing::default() }),
            part.clone(),
        );
        assert!(again.events == first.events && again.audio == first.audio, "{blocks:?}");
    }
}

#[test]
fn a_render_right_after_the_capture_plays_the_take_from_the_first_sample_of_any_seek() {
    let mut host = Host::offline(&SETTINGS);
    host.set("Capture", "On");
    play(&mut host, 0..12 * SECOND);
    for (start, person) in [(3 * SECOND, 1), (SECOND, 0), (11 * SECOND + 7, 2), (7 * SECOND, 0)] {
        let played = play(&mut host, start..start + SECOND / 2);
        let [spot, dominant] = [0, 1].map(|channel| played.direction_at(channel, 0).unwrap());
        assert!(spot.angle_deg(seat(0)) < 4.0 && dominant.angle_deg(seat(person)) < 4.0, "{start}");
        let first = played.audio[0].iter().position(|sample| sample.abs() > 1e-3).filter(|_| person == 0);
        let panned = first.map(|n| {
            Direction::new([3, 1, 2].map(|channel| played.audio[channel][n] / played.audio[0][n]).into()).unwrap()
        });
        assert!(panned.is_some_and(|panned| panned.angle_deg(seat(0)) < 4.0) == (person == 0) && host.latency() == 0);
    }
}

#[test]
fn past_the_take_and_over_other_audio_the_routes_are_live() {
    let mut host = loaded(&captured(), true, Pacing::default());
    host.set("Capture", "Off");
    for start in [20 * SECOND, 2 * SECOND] {
        host.position = Some(start as u64);
        let played = host.play(&hiss_from(Direction::UP, 2 * SECOND));
        assert!(played.direction_at(1, 6 * SECOND / 10).unwrap().angle_deg(Direction::UP) < 1.0, "{start}");
        assert!(
            played
                .directions(1)
                .iter()
                .all(|(sample, found)| *sample < 6 * SECOND / 10 || found.angle_deg(Direction::UP) < 1.0)
        );
    }
    let played = play(&mut host, 0..6 * SECOND);
    assert!(played.direction_at(1, 4 * SECOND + SECOND / 5).unwrap().angle_deg(seat(2)) < 4.0);
}

#[test]
fn with_look_ahead_the_take_stays_in_step_with_the_delayed_audio() {
    let state = captured();
    let (mut plain, mut delayed) = (loaded(&state, true, Pacing::default()), loaded(&state, true, Pacing::default()));
    delayed.deactivate();
    delayed.set("Look-ahead", "200");
    delayed.activate(RATE);
    let [plain, delayed] = [&mut plain, &mut delayed].map(|host| play(host, 0..6 * SECOND).directions(1));
    let arrival = |directions: &[(usize, Direction)]| {
        directions.iter().find(|(_, found)| found.angle_deg(seat(2)) < 4.0).unwrap().0
    };
    assert_eq!(arrival(&delayed) - arrival(&plain), SECOND / 5);
}
