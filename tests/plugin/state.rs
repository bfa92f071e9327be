use serde_json::{Value, json};

use super::{support::Host, *};

/// A state from each release, with every setting away from its default, and the numbers that hosts store with their
/// automation. They must load whole for ever.
pub const RELEASES: [(&str, &str); 5] = [
    (include_str!("../fixtures/state-0.1.0.json"), include_str!("../fixtures/parameter-ids-0.1.0.txt")),
    (include_str!("../fixtures/state-0.2.0.json"), include_str!("../fixtures/parameter-ids-0.2.0.txt")),
    (include_str!("../fixtures/state-0.3.0.json"), include_str!("../fixtures/parameter-ids-0.3.0.txt")),
    (include_str!("../fixtures/state-0.4.0.json"), include_str!("../fixtures/parameter-ids-0.4.0.txt")),
    (include_str!("../fixtures/state-0.5.0.json"), include_str!("../fixtures/parameter-ids-0.5.0.txt")),
];

/// CLAP state is a length, and then JSON.
pub fn pack(state: &Value) -> Vec<u8> {
    let text = state.to_string();
    [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat()
}

pub fn state_of(host: &mut Host) -> Value {
    serde_json::from_slice(&host.save()[8..]).unwrap()
}

#[test]
fn each_released_state_loads_whole() {
    RELEASES.into_iter().for_each(assert_loads_whole);
}

fn assert_loads_whole((state, ids): (&str, &str)) {
    let (released, mut host): (Value, _) = (serde_json::from_str(state).unwrap(), Host::with(&[]));
    let defaults = state_of(&mut host);
    assert!(host.restore(&pack(&released)));
    let loaded = state_of(&mut host);
    for section in ["params", "fields"] {
        for (id, value) in released[section].as_object().unwrap() {
            assert!(loaded[section][id] == *value && defaults[section][id] != *value, "{id}");
        }
    }
    let params = host.params();
    // Some hosts know a parameter by its place in the list.
    for (line, (name, id, _)) in ids.lines().zip(params) {
        assert_eq!(format!("{id} {name}"), line);
    }
}

#[test]
fn the_reaper_target_that_0_1_0_saved_by_default_counts_as_chosen_only_where_it_was_in_use() {
    for (preset, expected) in [("adm", "Not set"), ("reaper", "2")] {
        let params = json!({
            "osc_preset": {"string": preset}, "reaper_fx": {"i32": 1}, "reaper_azimuth": {"i32": 1}, "reaper_elevation": {"i32": 2},
        });
        let mut host = Host::load();
        assert!(host.restore(&pack(&json!({"version": "0.1.0", "params": params, "fields": {}}))));
        assert_eq!(host.text("REAPER Elevation Parameter"), expected);
    }
}

#[test]
fn every_setting_returns_with_the_project() {
    let (mut first, mut second) = (Host::load(), Host::load());
    first
        .params()
        .into_iter()
        .for_each(|(_, id, highest)| first.set_value(id, if highest == 1.0 { 0.77 } else { (0.6 * highest).round() }));
    assert!(second.restore(&first.save()));
    for (name, ..) in first.params() {
        assert_eq!(first.text(&name), second.text(&name), "{name}");
    }
}

#[test]
fn damaged_state_falls_back_to_defaults() {
    let mut host = Host::offline(&[]);
    let (defaults, whole) = (state_of(&mut host), pack(&serde_json::from_str(RELEASES[0].0).unwrap()));
    for bytes in [&[][..], &whole[..whole.len() / 2], &[0xff; 100], &pack(&json!([1, 2]))] {
        assert!(!host.restore(bytes));
        assert_eq!(state_of(&mut host), defaults);
    }
    assert!(host.restore(&whole));
    let params = json!({
        "format": {"i32": 99}, "model": {"string": "nonsense"}, "lookahead": {"i32": 1_000_000}, "midi_channel_1": {"i32": 0},
        "yaw": {"f32": 1e30}, "osc_send": {"f32": 1.0}, "unknown": {"bool": true}, "midi_send": {"bool": true},
    });
    assert!(host.restore(&pack(&json!({"params": params, "fields": {"osc_host": "{", "learnt_spots": "[7]"}}))));
    let mut expected = defaults;
    expected["params"]["midi_send"] = json!({"bool": true});
    assert_eq!(state_of(&mut host), expected);
    assert!(
        host.play(&hiss_from(Direction::LEFT, SECOND / 4)).direction_at(0, SECOND).unwrap().angle_deg(Direction::LEFT)
            < 0.5
    );
}
