//! Solo, gains and mutes.

use ormia_synth::add;

use super::*;
use crate::{params::IsolationChoice, support::scenes::interview};

/// Two talkers at once. Gives the mean square of Y, where only the one at the left is, and of X.
fn play(rig: &mut Rig) -> [f32; 2] {
    let mut audio = panned(&voice(0, RATE, 1.5), RATE, |_| Direction::LEFT);
    add(&mut audio, 0, &panned(&voice(3, RATE, 1.5), RATE, |_| Direction::FRONT));
    rig.daw().pacing.speed = Some(1.0);
    let output = rig.daw().play_ports(planar(&audio), Vec::new()).audio;
    rig.ui.run_steps(2);
    [1, 3].map(|channel| {
        output[channel][RATE as usize / 2..].iter().map(|sample| sample * sample).sum::<f32>() / RATE as f32
    })
}

#[test]
fn a_clicked_source_is_heard_alone_and_the_editor_says_so_until_it_closes() {
    let mut rig = Rig::in_ardour();
    let before = play(&mut rig);
    let card = rig
        .labels_of(Role::Button)
        .into_iter()
        .find(|label| label.contains(": 90°") || label.contains(": 89°"))
        .unwrap();
    ["Solo", &card].iter().for_each(|label| rig.press(label));
    let [left, front] = play(&mut rig);
    assert!((left / before[0] - 1.0).abs() < 0.3 && front < 0.01 * before[1], "{left} and {front}, from {before:?}");
    assert!(rig.shows("is soloed") && rig.shared.params.isolation.value() == IsolationChoice::Off);
    rig.shared.editor_is_open.store(false, Relaxed);
    assert!(!rig.shared.is_isolating());
    let context = rig.ui.ctx.clone();
    rig.ui.state_mut().open(&context);
    assert!(play(&mut rig) == before && !rig.shows("is soloed"));
}

#[test]
fn a_mute_turns_isolation_on() {
    let mut rig = Rig::new();
    ["Mix", "Slot 1 Mute"].iter().for_each(|label| rig.press(label));
    assert_eq!(rig.shared.params.isolation.value(), IsolationChoice::Scene);
    rig.choose("Isolation Output", "Off");
    assert!(rig.shows("do nothing while Output is Off"));
}

#[test]
fn the_take_stays_in_use_where_ardour_takes_the_latency_off_its_position() {
    let mut rig = Rig::with_interview();
    rig.shared.host_is_ardour.store(true, Relaxed);
    rig.press("Mix");
    rig.choose("Isolation Output", "Separate Channels");
    rig.play(1.0 - 0.064, &interview()[RATE as usize..], Vec::new());
    assert!(rig.shows("In use: the take") && !rig.shows("has changed"));
}
