//! Folders, pipes and takes in several files.

use super::{
    wav::{Wav, bext},
    *,
};

#[test]
fn a_folder_stands_for_the_recordings_in_it() {
    let desk = Desk::new();
    ["day/b.WAV", "day/a.TAKE/a.wav", "day/.hidden/c.wav"].iter().for_each(|name| desk.save(name, &talker(0.1)));
    ["day/._b.WAV", "day/notes.txt", "empty/notes.txt"].iter().for_each(|name| desk.write(name, "not audio"));
    let outcome = desk.locate("day");
    let stems = outcome.out.lines().skip(1).map(|line| line.rsplit(['/', '\\']).next().unwrap());
    assert!(outcome.succeeded && stems.eq(["a.wav", "b.WAV"]), "{}", outcome.out);
    desk.locate("empty").assert_refused("holds no audio files");
}

#[cfg(unix)]
#[test]
fn standard_input_and_pipes_are_read_and_leave_no_copy() {
    let (desk, mut streamed) = (Desk::with(&talker(0.3)), Wav::of(&talker(0.3)).bytes());
    [4, 40].into_iter().for_each(|size| streamed[size..size + 4].fill(0xff));
    desk.write("streamed", streamed);
    for script in [
        "ormia locate - < a.wav",
        "cat streamed | ormia locate -",
        "cat a.wav | ormia locate /dev/stdin --lookahead all",
        "mkfifo pipe; cat a.wav > pipe & ormia locate pipe",
    ] {
        let outcome = desk.shell(script);
        outcome.assert_points_at(place(), 0.05);
        assert_eq!((outcome.rows().len(), &*outcome.messages, desk.leftovers()), (3, "", 0), "{script}");
    }
    desk.shell("ormia locate - < /dev/null").assert_refused("-: the file is empty");
}

#[test]
fn files_that_join_are_one_take_and_the_next_take_is_not() {
    let (desk, audio, midnight) = (Desk::new(), talker(0.9), 86_400 * u64::from(RATE));
    let write = |name: &str, part: usize, take: u32, samples: &[f32], channels: u16| {
        let chunks = bext(
            &format!("sTAKE={take}\r\nsTRK1={}", &name[..1]),
            (midnight - 20_000 + 14_400 * part as u64) % midnight,
        );
        desk.write(name, Wav { chunks, ..Wav::new(samples, channels) }.bytes());
    };
    for (part, frames) in audio.chunks(14_400).enumerate() {
        write(&format!("a{part}.wav"), part, 1, frames.as_flattened(), 4);
        for (channel, letter) in "WYZX".chars().enumerate() {
            write(
                &format!("{letter}{part}.wav"),
                part,
                1,
                &Vec::from_iter(frames.iter().map(|frame| frame[channel])),
                1,
            );
        }
    }
    desk.write("whole.wav", Wav::of(&audio).bytes());
    let (whole, joined) = (desk.locate("whole.wav").out, desk.locate("a2.wav a0.wav a1.wav"));
    joined.assert_says("one take");
    assert_eq!(joined.out, whole);
    let monos = (0..3).flat_map(|part| "WYZX".chars().map(move |letter| format!("{letter}{part}.wav")));
    assert_eq!(desk.locate(&Vec::from_iter(monos).join(" ")).out, whole);

    write("a3.wav", 3, 2, audio.as_flattened(), 4);
    assert!(desk.locate("a0.wav a2.wav a3.wav --out apart/").succeeded);
    assert_eq!(fs::read_dir(desk.path("apart")).unwrap().count(), 3);
}
