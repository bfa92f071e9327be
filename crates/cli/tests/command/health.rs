//! What the command says of a faulty microphone.

use super::*;

fn scene() -> Vec<Frame> {
    in_room(0, &voice(0, RATE, 6.0), RATE, |_| place())
}

#[test]
fn a_dead_channel_is_named_by_tables_and_exports_alike_unless_the_user_overrules_it() {
    let desk = Desk::with(&Vec::from_iter(scene().iter().map(|&[w, _, z, x]| [w, 0.0, z, x])));
    for args in ["", " --lookahead all", " --summary"] {
        let outcome = desk.locate(&format!("a.wav{args}"));
        outcome.assert_says("channel 2 (Y) is dead\n");
        let confidence: f32 = outcome.out.lines().last().unwrap().split(',').nth(4).unwrap().parse().unwrap();
        assert!(confidence <= 0.1 && !outcome.messages.contains("--format"), "{args}");
    }
    for args in ["--out e.mid", "--out e.txt --lookahead 0", "--as labels"] {
        desk.locate(&format!("a.wav {args}")).assert_refused("channel 2 (Y) is dead");
    }
    let overruled = desk.locate("a.wav --out e.mid --trust-input");
    assert!(overruled.succeeded && overruled.messages.contains("is dead") && desk.path("e.mid").exists());
}

#[test]
fn a_dropout_is_given_with_its_times() {
    let mut audio = scene().repeat(4);
    audio[10 * SECOND..18 * SECOND].iter_mut().for_each(|frame| frame[3] = 0.0);
    let outcome = Desk::with(&audio).locate("a.wav --out e.mid");
    assert!(outcome.succeeded);
    outcome.assert_says("channel 4 (X) is dead from about ");
    outcome.assert_says(" s to 18 s");
}

#[test]
fn it_says_when_sound_was_heard_and_nothing_located() {
    Desk::with(&diffuse(0, 2 * SECOND, 1.0)).locate("a.wav").assert_says("sound was heard, but no source");
    Desk::with(&[[0.0; 4]; 4_800]).locate("a.wav").assert_says("silent");
}
