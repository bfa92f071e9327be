use serde_json::{Value, json};

use super::{support::Host, *};

/// Saved by version 0.1.0, with every setting away from its default. It must load whole for ever.
const RELEASED: &str = include_str!("../fixtures/state-0.1.0.json");
/// The numbers that hosts store with their automation.
const RELEASED_IDS: &str = include_str!("../fixtures/parameter-ids-0.1.0.txt");

/// CLAP state is a length, and then JSON.
fn pack(state: &Value) -> Vec<u8> {
    let text = state.to_string();
    [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat()
}

fn state_of(host: &mut Host) -> Value {
    serde_json::from_slice(&host.save()[8..]).unwrap()
}

#[test]
fn the_released_state_loads_whole() {
    let (released, mut host): (Value, _) = (serde_json::from_str(RELEASED).unwrap(), Host::with(&[]));
    let defaults = state_of(&mut host);
    assert!(host.restore(&pack(&released)));
    let loaded = state_of(&mut host);
    for section in ["params", "fields"] {
        for (id, value) in released[section].as_object().unwrap() {
            assert!(loaded[section][id] == *value && defaults[section][id] != *value, "{id}");
        }
    }
    let params = host.params();
    for line in RELEASED_IDS.lines() {
        assert!(params.iter().any(|(name, id, _)| format!("{id} {name}") == line), "{line}");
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
    let (defaults, whole) = (state_of(&mut host), pack(&serde_json::from_str(RELEASED).unwrap()));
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
