//! No result is lost, and none destroys anything.

use super::{
    wav::{Wav, bext},
    *,
};

fn with_spot(seconds: f32) -> Desk {
    let desk = Desk::with(&talker(seconds));
    desk.write("spot.wav", Wav::new(&voice(0, RATE, seconds), 1).bytes());
    desk
}

#[cfg(unix)]
#[test]
fn files_are_written_though_nobody_reads_the_table_or_the_messages() {
    let desk = with_spot(10.0);
    // `true` has gone before the first row.
    desk.shell("(sleep 0.2; ormia locate a.wav --spot spot.wav --interval 0.01 --plot p.png --render r.wav 2>&1; echo $? > status) | true");
    assert!(desk.text("status") == "0\n" && desk.path("p.png").exists() && desk.path("r.wav").exists());
    desk.shell("(sleep 0.2; ormia locate absent.wav 2>&1; echo $? > status) | true");
    assert_eq!(desk.text("status"), "1\n");
}

#[test]
fn a_recording_is_never_taken_for_a_result() {
    let desk = with_spot(2.0);
    desk.save("b.wav", &talker(0.1));
    desk.write("field.wav", Wav { chunks: bext("", 0), bits: 32, is_float: true, ..Wav::of(&talker(0.1)) }.bytes());
    desk.write("plain.wav", Wav::of(&talker(0.1)).bytes());
    fs::copy(desk.path("b.wav"), desk.path("b.csv")).unwrap();
    for args in [
        "--as csv --out b.wav",
        "--out b.csv",
        "--spot spot.wav --render field.wav",
        "--spot spot.wav --render plain.wav",
    ] {
        desk.locate(&format!("a.wav {args}")).assert_refused("is a recording, and will not be overwritten");
    }
    (0..2).for_each(|_| assert!(desk.locate("a.wav --spot spot.wav --render r.wav").succeeded));
}

#[cfg(unix)]
#[test]
fn a_pipe_or_a_device_is_written_to_and_stays() {
    let desk = Desk::with(&talker(0.3));
    for script in [
        "mkfifo pipe; ormia locate a.wav --out pipe & cat pipe; test -p pipe",
        "ormia locate a.wav --out /dev/stdout | cat",
    ] {
        assert_eq!(desk.shell(script).rows().len(), 3, "{script}");
    }
    let midi = desk.shell("mkfifo p.mid; ormia locate a.wav --out p.mid & head -c 4 p.mid; wait; test -p p.mid");
    assert!(midi.succeeded && midi.out == "MThd" && desk.leftovers() == 0);
    desk.locate("a.wav --out pipe --as envelope").assert_refused("several files");
}

#[test]
fn a_new_export_leaves_no_file_of_an_earlier_one_and_a_failed_one_changes_none() {
    let desk = Desk::with(&talker(0.5));
    let slots = || [1, 2].map(|slot| desk.path(&format!("e-slot{slot}-azimuth.txt")).exists());
    assert!(desk.locate("a.wav --out e.txt --slots dominant,dominant").succeeded);
    desk.save("silence.wav", &[[0.0; 4]; 4_800]);
    assert!(!desk.locate("silence.wav --out e.txt --plot p.png").succeeded);
    assert!(slots() == [true; 2] && !desk.path("p.png").exists());
    assert!(desk.locate("a.wav --out e.txt").succeeded);
    assert_eq!((slots(), fs::read_dir(desk.path("")).unwrap().count()), ([true, false], 5));
}

#[cfg(unix)]
#[test]
fn an_interruption_leaves_nothing_behind() {
    let desk = with_spot(40.0);
    for (launcher, signal) in [("env", "INT"), ("env", "TERM"), ("nohup", "TERM")] {
        let mut command = desk.here(std::process::Command::new(launcher));
        command.arg(desk.command().get_program()).stdout(std::process::Stdio::null());
        let mut child =
            command.args("locate a.wav --spot spot.wav --render r.wav --out r.csv".split(' ')).spawn().unwrap();
        while desk.leftovers() < 2 {
            assert!(child.try_wait().unwrap().is_none(), "the render was never seen");
            std::thread::yield_now();
        }
        assert!(desk.shell(&format!("kill -{signal} {}", child.id())).succeeded);
        child.wait().unwrap();
        assert!(desk.leftovers() == 0 && desk.path("r.wav").exists() == desk.path("r.csv").exists());
    }
}

#[test]
fn every_destination_is_made_or_refused_before_any_input_is_read() {
    let desk = with_spot(2.0);
    assert!(!desk.locate("a.wav --spot spot.wav --render new/r.wav --plot newer/p.svg").rows().is_empty());
    desk.write("bad.wav", "not audio");
    fs::create_dir(desk.path("taken.wav")).unwrap();
    for (args, cause) in [
        ("--spot spot.wav --render a.wav/r.wav", "cannot create a.wav"),
        ("--spot spot.wav --render taken.wav", "it is a folder"),
        ("--plot p.jpg", "must end in"),
        ("--out p.svg --as csv --plot p.svg", "both be written"),
    ] {
        desk.locate(&format!("bad.wav {args}")).assert_refused(cause);
    }
}
