use ormia_io::audio::Input;

use super::{wav::Wav, *};

const SECONDS: f32 = 8.0;

/// Two talkers, who reach the main microphone 20 ms after their spots.
fn desk() -> Desk {
    let mut main = diffuse(0, SECONDS as usize * SECOND, 0.02);
    for (seed, direction) in [(0, place()), (1, Direction::LEFT), (2, Direction::UP)] {
        add(&mut main, 960, &in_room(seed, &voice(seed, RATE, SECONDS), RATE, |_| direction));
    }
    let desk = Desk::with(&main);
    for seed in [0, 1, 9] {
        desk.write(&format!("{seed}.wav"), Wav::new(&voice(seed, RATE, SECONDS), 1).bytes());
    }
    desk
}

fn last_direction(outcome: &Outcome, track: u32) -> Option<Direction> {
    outcome.rows().iter().rfind(|row| row.track == track).map(|row| row.direction)
}

#[test]
fn spots_are_tracks_in_the_order_given_and_a_stranger_gets_no_direction() {
    let desk = desk();
    let both = voice(9, RATE, SECONDS).into_iter().zip(voice(0, RATE, SECONDS)).flat_map(<[f32; 2]>::from);
    desk.write("both.wav", Wav::new(&Vec::from_iter(both), 2).bytes());
    let outcome = desk.locate("a.wav --spot 1.wav --spot both.wav");
    assert!(last_direction(&outcome, 0).unwrap().angle_deg(Direction::LEFT) < 4.0);
    assert!(last_direction(&outcome, 2).unwrap().angle_deg(place()) < 4.0 && last_direction(&outcome, 1).is_none());
    outcome.assert_says("Spot 2 (both.wav) was not found");

    let stranger = desk.locate("a.wav --spot 9.wav --render r.wav");
    stranger.assert_says("no spot belongs");
    assert!(!stranger.succeeded && !desk.path("r.wav").exists());
    desk.locate(&format!("a.wav{} --spot 0.wav", " --spot a.wav".repeat(4))).assert_refused("up to 16 spots");
}

#[test]
fn a_spot_from_another_recorder_is_aligned_and_rendered_onto_its_talker() {
    let (desk, sound) = (desk(), voice(0, RATE, SECONDS));
    let at =
        |place: f64| sound[place as usize] + (sound[place as usize + 1] - sound[place as usize]) * place.fract() as f32;
    let own_clock = (0..7 * 44_100).map(|n| -at(f64::from(n) * (1.0 + 50e-6) * 48.0 / 44.1));
    let samples: Vec<f32> = [0.0].repeat(3 * 44_100).into_iter().chain(own_clock).collect();
    desk.write("other.wav", Wav { rate: 44_100, ..Wav::new(&samples, 1) }.bytes());
    let outcome = desk.locate("a.wav --spot other.wav --render r.wav --spots-only");
    outcome.assert_says("starts at -2.980 s, inverted");
    assert!(last_direction(&outcome, 0).unwrap().angle_deg(place()) < 4.0);

    desk.locate("r.wav --summary").assert_points_at(place(), 3.0);
    let render = Input::file(&desk.path("r.wav")).open(None).unwrap().read_to_end().unwrap();
    assert_eq!(render.len(), SECONDS as usize * SECOND);
    let product =
        |other: &mut dyn Iterator<Item = f32>| other.zip(&sound[..7 * SECOND]).map(|(a, b)| a * b).sum::<f32>();
    let in_step = product(&mut render[960..].iter().map(|frame| frame[0])) / product(&mut sound.iter().copied());
    assert!(in_step > 0.7, "{in_step}");
}
