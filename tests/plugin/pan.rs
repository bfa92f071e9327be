//! Ormia Pan, with the source that the released fixture has picked: the second person, with a key point at 3 s.

use ormia_core::encode_plane_wave;
use serde_json::{Value, json};

use super::{
    state::{RELEASES, pack, state_of},
    support::{Host, Pacing, planar},
    *,
};

const THIRD_ORDER: &str = "Mono to order 3 ambisonics";

fn render(pan: &mut Host, start: usize, inputs: usize) -> Vec<Vec<f32>> {
    pan.position = Some(start as u64);
    pan.play_ports(vec![noise(0, 6 * SECOND)[start..].into(); inputs], Vec::new()).audio
}

#[test]
fn it_pans_to_each_order_and_to_stereo_from_mono_stereo_and_wide_tracks() {
    let (sound, keyed) = (noise(0, 6 * SECOND), Direction::from_degrees(-50.0, 10.0));
    let mut expected = [0.0; 64];
    encode_plane_wave(keyed.vector(), &mut expected);
    for (ports, inputs, outputs) in [
        ("Stereo to order 1 ambisonics", 2, 4),
        (THIRD_ORDER, 1, 16),
        ("Order 7 ambisonics", 64, 64),
        ("Mono to stereo", 1, 2),
        ("Stereo", 2, 2),
    ] {
        let audio = render(&mut Host::pan(ports, outputs), 3 * SECOND, inputs);
        let gains = Vec::from_iter(audio.iter().map(|channel| channel[0] / sound[3 * SECOND]));
        let is_right = match gains[..] {
            [left, right] => (left * left + right * right - 1.0).abs() < 1e-4 && right > 4.0 * left,
            _ => gains.iter().zip(expected).all(|(gain, expected)| (gain - expected).abs() < 0.03),
        };
        assert!(is_right, "{ports}: {gains:?}");
    }
}

#[test]
fn its_output_is_the_same_at_any_block_size_from_any_start_and_in_any_order_of_instances() {
    let first = render(&mut Host::pan(THIRD_ORDER, 16), 0, 1);
    let released: Value = serde_json::from_str(RELEASES[3].0).unwrap();
    let ormia = || {
        let mut ormia = Host::offline(&[]);
        assert!(ormia.restore(&pack(&json!({"params": {}, "fields": released["fields"]}))));
        ormia
    };
    for (blocks, speed, is_ormia_first) in
        [(vec![8_192], None, true), (vec![1, 735, 64], None, false), (vec![480], Some(1.0), true)]
    {
        let earlier = is_ormia_first.then(ormia);
        let mut pan = Host::pan(THIRD_ORDER, 16);
        let (mut ormia, start) = (earlier.unwrap_or_else(ormia), 2 * SECOND + 77);
        ormia.play_ports(planar(&interview()[..SECOND]), Vec::new());
        pan.pacing = Pacing { blocks, speed, ..Pacing::default() };
        assert!(render(&mut pan, start, 1).iter().zip(&first).all(|(again, first)| again[..] == first[start..]));
    }
}

#[test]
fn bypass_passes_the_track_and_a_damaged_pick_is_kept_and_pans_nowhere() {
    let (mut pan, sound) = (Host::pan("Stereo to order 1 ambisonics", 4), noise(0, 6 * SECOND));
    pan.set("Bypass", "On");
    assert!(render(&mut pan, 0, 2) == [sound.clone(), sound.clone(), vec![0.0; 6 * SECOND], vec![0.0; 6 * SECOND]]);
    assert!(pan.restore(&pack(&json!({"params": {}, "fields": {"pick": "\"eJz\""}}))));
    let audio = render(&mut pan, SECOND, 2);
    assert!(
        audio[0][SECOND..] == sound[2 * SECOND..]
            && audio[1..].iter().all(|channel| channel[SECOND..].iter().all(|&sample| sample == 0.0))
    );
    assert_eq!(state_of(&mut pan)["fields"]["pick"], "\"eJz\"");
}
