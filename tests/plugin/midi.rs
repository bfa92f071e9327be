use ormia_io::audio::{Input, WavOutput};
use ormia_offline::{Locator, Options};

use super::{
    support::{Host, Sent},
    *,
};

/// The samples and directions of the rows for a file of `audio`.
fn rows_of(audio: &[Frame], lookahead_ms: u32) -> Vec<(usize, Direction)> {
    let folder = tempfile::tempdir().unwrap();
    let input = Input::file(&folder.path().join("a.wav"));
    WavOutput::save(input.path(), RATE, audio).unwrap();
    let (rows, _) = Locator::open(&input, &Options { lookahead_ms, ..Options::default() }).unwrap().rows(0.1).unwrap();
    rows.iter().map(|row| ((row.time_s * f64::from(RATE)).round() as usize, row.source.direction)).collect()
}

#[test]
fn controllers_match_the_rows_of_a_file_within_a_tenth_of_a_degree() {
    for (lookahead, latency) in [("0", 0), ("100", 4_800)] {
        let played = Host::offline(&[MIDI, ("Look-ahead", lookahead)]).play(&walk());
        let rows = rows_of(&walk(), lookahead.parse().unwrap());
        assert!(rows.len() >= 34);
        for (sample, direction) in rows.into_iter().filter(|(sample, _)| sample + latency < 4 * SECOND) {
            assert!(played.direction_at(0, sample + latency).unwrap().angle_deg(direction) < 0.1, "at {sample}");
        }
    }
}

#[test]
fn renders_give_identical_events_in_any_blocks() {
    let settings = [MIDI, ("Write Automation", "On")];
    let mut host = Host::offline(&settings);
    let reference = host.play(&walk()).events;
    assert!(reference.len() > 1_000);
    for blocks in [vec![256], vec![1, 0, 64], vec![735, 8_192, 17]] {
        (host.position, host.pacing.blocks) = (Some(0), blocks);
        let events = host.play(&walk()).events;
        assert!(events.iter().filter(|(_, sent)| !matches!(sent, Sent::End(_))).eq(&reference));
    }
}

#[test]
fn nothing_is_sent_by_default_or_in_bypass() {
    assert_eq!(Host::offline(&[]).play(&walk()).events, []);
    assert_eq!(Host::offline(&[MIDI, ("Write Automation", "On"), ("Bypass", "On")]).play(&walk()).events, []);
}

#[test]
fn the_channel_controllers_resolution_and_mapping_can_be_set() {
    let routing = [
        ("Slot 1 MIDI Channel", "10"),
        ("Azimuth CC", "3"),
        ("Elevation CC", "9"),
        ("Confidence CC", "85"),
        ("MIDI 14-bit", "Off"),
    ];
    let mapping = [MIDI, ("Scaling", "IEM"), ("Mirror", "On"), ("Azimuth Offset", "-10")];
    let events = Host::offline(&[&routing[..], &mapping].concat())
        .play(&hiss_from(Direction::from_degrees(80.0, 45.0), SECOND / 2))
        .events;
    assert_eq!(
        events.iter().take(2).map(|event| event.1).collect::<Vec<_>>(),
        [Sent::Midi([0xb9, 3, 32]), Sent::Midi([0xb9, 9, 79])]
    );
    assert!(events[2..].iter().all(|event| matches!(event.1, Sent::Midi([0xb9, 85, _]))));
}

#[test]
fn outputs_hold_in_silence_and_noise_and_after_a_seek_until_a_new_source() {
    let mut host = Host::offline(&[MIDI, ("Smoothing", "500")]);
    let audio = [hiss_from(Direction::LEFT, SECOND), vec![[0.0; 4]; SECOND], diffuse(0, 2 * SECOND, 1.0)].concat();
    let played = host.play(&audio);
    assert!(played.directions(0).iter().all(|(_, direction)| direction.angle_deg(Direction::LEFT) < 0.5));
    assert_eq!(played.events.last().unwrap().1, Sent::Midi([0xb0, 54, 0]));

    host.play(&hiss_from(Direction::LEFT, SECOND));
    host.position = Some(100 * u64::from(RATE));
    let played = host.play(&[vec![[0.0; 4]; SECOND], hiss_from(Direction::UP, SECOND / 2)].concat());
    assert!(
        played
            .directions(0)
            .iter()
            .all(|&(sample, direction)| sample > SECOND && direction.angle_deg(Direction::UP) < 0.5)
    );
    assert!(!played.events.is_empty());
}

#[test]
fn with_lookahead_the_panner_is_in_place_before_the_sound_comes_out() {
    let audio = [vec![[0.0; 4]; SECOND / 2], panned(&voice(0, RATE, 0.5), RATE, |_| Direction::LEFT)].concat();
    let played = Host::offline(&[MIDI, ("Look-ahead", "40")]).play(&audio);
    let onset = played.audio[0].iter().position(|&sample| sample != 0.0).unwrap();
    assert!(played.direction_at(0, onset).unwrap().angle_deg(Direction::LEFT) < 0.5);
}

#[test]
fn each_slot_sends_its_own_source_on_its_own_channel() {
    let places = [0.0, 110.0, -110.0].map(|azimuth| Direction::from_degrees(azimuth, 0.0));
    let mut audio = vec![[0.0; 4]; 3 * SECOND];
    for (index, gain) in [1.0, 0.4, 0.4].into_iter().enumerate() {
        let sound: Vec<f32> = voice(index as u64, RATE, 3.0).iter().map(|sample| sample * gain).collect();
        add(&mut audio, index * SECOND / 2, &panned(&sound, RATE, |_| places[index]));
    }
    let follow =
        [MIDI, ("Slot 2 Follows", "Region"), ("Slot 2 Region Azimuth", "-100"), ("Slot 3 Follows", "Next free")];
    let played = Host::offline(&follow).play(&audio);
    for (channel, place) in [(0, places[0]), (1, places[2]), (2, places[1])] {
        assert!(played.direction_at(channel, 3 * SECOND).unwrap().angle_deg(place) < 4.0, "channel {channel}");
    }
    assert_eq!(played.direction_at(3, 3 * SECOND), None);
}

#[test]
fn a_person_keeps_their_free_slot_after_a_seek() {
    let seats = [30.0, -100.0].map(|azimuth| Direction::from_degrees(azimuth, 0.0));
    let turns = [0, 1].map(|person| in_room(person as u64, &voice(person as u64, RATE, 3.0), RATE, |_| seats[person]));
    let mut host = Host::offline(&[MIDI, ("Slot 1 Follows", "Next free"), ("Slot 2 Follows", "Next free")]);
    host.play(&turns.concat());
    host.position = Some(100 * SECOND as u64);
    let played = host.play(&turns[1]);
    assert!(played.directions(0).iter().all(|(_, direction)| direction.angle_deg(seats[0]) < 5.0));
    assert!(played.direction_at(1, SECOND).unwrap().angle_deg(seats[1]) < 5.0);
}
