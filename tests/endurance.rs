//! Long runs that watch the whole process, so they go one at a time: `-- --ignored --test-threads 1`.

mod support;

use ormia_core::Direction;
use ormia_synth::{panned, voice};
use support::{Host, RATE, SECOND, planar, resident_mb};

#[test]
#[ignore = "takes minutes"]
fn twenty_four_hours_show_no_drift_and_no_growth() {
    let mut minute = panned(&voice(0, RATE, 10.0), RATE, |time_s| Direction::from_degrees(30.0 * time_s, 10.0));
    minute.resize(60 * SECOND, [0.0; 4]);
    let (minute, mut host) = (planar(&minute), Host::offline(&[("MIDI Send", "On"), ("Look-ahead", "30")]));
    host.pacing.blocks = vec![4_096, 1_000];
    let mut play = || host.play_ports(minute.clone(), Vec::new());
    let (_, reference) = (play(), play());
    (0..10).for_each(|_| drop(play()));
    let before_mb = resident_mb();
    for count in 12..24 * 60 {
        let played = play();
        assert!(played.audio == reference.audio, "minute {count}");
        assert!(
            played.events.first().map(|event| event.0) == reference.events.first().map(|event| event.0),
            "minute {count}"
        );
        assert!(
            played.direction_at(0, 9 * SECOND).unwrap().angle_deg(reference.direction_at(0, 9 * SECOND).unwrap()) < 0.1,
            "minute {count}"
        );
    }
    assert!(resident_mb() < before_mb + 2.0, "from {before_mb} to {} MB", resident_mb());
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs a display"]
fn two_hundred_rounds_with_the_editor_leak_no_threads_or_memory() {
    let audio = panned(&voice(0, RATE, 0.06), RATE, |_| Direction::LEFT);
    let round = || {
        let mut host = Host::in_real_time(&[]);
        let frame = support::window::Frame::open(&mut host);
        host.play(&audio);
        frame.resize(&mut host, 900, 600);
        host.play(&audio);
        frame.close(&mut host);
    };
    let threads = || {
        // Linux lists a thread for a moment after it has ended.
        std::thread::sleep(std::time::Duration::from_millis(200));
        std::fs::read_dir("/proc/self/task").unwrap().count()
    };
    (0..30).for_each(|_| round());
    let (threads_before, before_mb) = (threads(), resident_mb());
    (0..200).for_each(|_| round());
    println!("memory grew by {:.1} MB", resident_mb() - before_mb);
    assert!(threads() <= threads_before, "from {threads_before} to {} threads", threads());
    // Each opening leaves about 80 kB, nearly all of it the keyboard map that baseview does not free.
    assert!(resident_mb() < before_mb + 18.0, "from {before_mb} to {} MB", resident_mb());
}
