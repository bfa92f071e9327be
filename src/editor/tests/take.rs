//! Capturing, correcting and exporting a take.

use std::{path::Path, time::Instant};

use ormia_core::{
    Frame,
    take::{Identity, Playback},
};
use ormia_io::{
    Automation, SaveOptions,
    audio::{Input, WavOutput},
};
use ormia_offline::{Locator, Options};

use super::*;
use crate::support::scenes::{SEATS_DEG, interview};

const SECOND: usize = RATE as usize;

pub fn seat(person: usize) -> Direction {
    Direction::from_degrees(SEATS_DEG[person], 10.0)
}

impl Rig {
    /// Plays from `start_s`, stops, and waits for the take.
    pub(super) fn play(&mut self, start_s: f64, audio: &[Frame], spots: Vec<Vec<f32>>) {
        self.daw().position = Some((start_s * f64::from(RATE)) as u64);
        self.daw().play_ports(planar(audio), spots);
        self.daw().position = None;
        self.settle();
        self.shared.params.take.backlog.settle();
        self.finish_jobs();
    }

    pub(super) fn with_interview() -> Self {
        let mut rig = Self::in_ardour();
        rig.press("Capture");
        rig.play(0.0, &interview(), Vec::new());
        rig.press("Capture");
        rig
    }

    pub(super) fn wait_until(&mut self, is_done: impl Fn(&Self) -> bool) {
        let start = Instant::now();
        while !is_done(self) {
            assert!(start.elapsed().as_secs() < 60, "timed out");
            std::thread::sleep(Duration::from_millis(5));
            self.settle();
        }
        self.settle();
    }

    fn finish_jobs(&mut self) {
        self.wait_until(|rig| rig.shared.jobs.current().is_none());
    }

    pub(super) fn take(&self) -> Arc<Playback> {
        self.shared.params.take.playback().unwrap()
    }

    fn lane(&self, name: &str) -> egui::Rect {
        self.ui.get_by_label_contains(&format!("Lane of {name}")).rect()
    }

    /// Puts the cursor at this share of what the timeline shows, in the lane of `name`.
    pub(super) fn click_lane(&mut self, name: &str, share: f32) {
        let ruler = self.ui.get_by_label_contains("Ruler from").rect();
        self.stroke(&[egui::pos2(ruler.lerp_inside(vec2(share, 0.0)).x, self.lane(name).center().y)]);
    }

    pub(super) fn rename(&mut self, name: &str, new: &str) {
        self.click_lane(name, 0.5);
        self.type_in(Role::TextInput, "Name", new);
    }

    /// In the view that is shown.
    pub(super) fn drag(&mut self, from: Direction, to: Direction) {
        let camera = lock(&self.shared.params.editor_view).camera;
        let projection = projection::Projection::fit(camera, self.ui.get_by_label("Scene").rect());
        let [from, to] = [from, to].map(|direction| projection.place(direction.vector()).0);
        self.stroke(&[from, from.lerp(to, 0.5), to]);
    }

    pub(super) fn open_file(&mut self, button: &str, path: &Path) {
        self.press(button);
        self.type_in(Role::TextInput, "Path", path.to_str().unwrap());
        self.finish_jobs();
    }

    pub(super) fn export(&mut self, folder: &Path, kinds: &[&str]) {
        self.press("Take");
        self.type_in(Role::TextInput, "Folder", folder.to_str().unwrap());
        for kind in kinds {
            self.press(kind);
            self.finish_jobs();
        }
    }

    fn assert_three_seats(&self) {
        let take = self.take();
        let is_taken = |person| {
            take.sources.iter().any(|source| source.path.still().unwrap().direction.angle_deg(seat(person)) < 4.0)
        };
        assert!(take.sources.len() == 3 && (0..3).all(is_taken));
    }
}

#[test]
fn parts_in_any_order_make_one_take_that_stays_and_returns_with_the_project() {
    let (mut rig, mut reloaded, audio) = (Rig::in_ardour(), Rig::in_ardour(), interview());
    rig.press("Capture");
    assert!(rig.shows("In use: live, ready to capture"));
    for seconds in [8..12, 3..6] {
        rig.play(seconds.start as f64 + 90.0, &audio[seconds.start * SECOND..seconds.end * SECOND], Vec::new());
    }
    rig.press("Take");
    assert!(rig.shows("from 1:33 to 1:42, with gaps"));
    assert!(reloaded.daw().restore(&rig.daw().save()) && **reloaded.take() == **rig.take());
    reloaded.play(90.0, &audio, Vec::new());
    reloaded.assert_three_seats();
    assert!(reloaded.shows("3 sources from 1:30 to 1:42. ") && reloaded.shows("Lane of Source 2"));
    let before = reloaded.take();
    reloaded.play(90.0, &audio, Vec::new());
    assert!(Arc::ptr_eq(&before, &reloaded.take()) && rig.daw().heard().is_dirty);
}

#[test]
fn every_correction_is_made_by_mouse_and_can_be_undone_and_redone() {
    let mut rig = Rig::with_interview();
    assert!(rig.shows("In use: the take") && rig.shows("Lane of Source 0 Slot 1"));
    let (mut versions, first) = (vec![rig.take()], Identity::Source(0));
    let mut check = |rig: &Rig, is_right: &dyn Fn(&Playback) -> bool| {
        assert!(is_right(&rig.take()), "edit {}", versions.len());
        versions.push(rig.take());
    };
    rig.rename("Source 0", "Host");
    check(&rig, &|take| take.name(first) == "Host");
    rig.press("Slot");
    rig.press("Slot 3");
    check(&rig, &|take| take.slots[2] == Some(0));
    assert!(rig.shows("Lane of Host Slot 1, 3") || rig.shows("Lane of Host Slot 3"));
    rig.drag(seat(0), Direction::from_degrees(90.0, 20.0));
    check(&rig, &|take| {
        let path = &take.sources[0].path;
        path.direction_at(600).angle_deg(Direction::from_degrees(90.0, 20.0)) < 2.0
            && path.direction_at(100).angle_deg(seat(0)) < 4.0
    });
    rig.press("Reset");
    check(&rig, &|take| take.sources[0].path.still().is_some());
    rig.press("Pin");
    check(&rig, &|take| take.sources[0].corrections.is_pinned);
    rig.press("Map");
    rig.drag(seat(0), Direction::UP.towards(Direction::FRONT, 0.5));
    check(&rig, &|take| {
        take.sources[0].path.still().unwrap().direction.angle_deg(Direction::from_degrees(0.0, 45.0)) < 0.5
    });
    rig.press("Take");
    rig.type_in(Role::SpinButton, "Azimuth", "62");
    check(&rig, &|take| (take.sources[0].path.still().unwrap().direction.azimuth_deg() - 62.0).abs() < 0.01);
    rig.type_in(Role::SpinButton, "Elevation", "8");
    check(&rig, &|take| (take.sources[0].path.still().unwrap().direction.elevation_deg() - 8.0).abs() < 0.01);
    rig.click_lane("Source 1", 0.5);
    rig.press("Split");
    check(&rig, &|take| take.sources.len() == 4 && take.sources[3].sounds[0].steps().start > 600);
    rig.click_lane("Source 3", 0.7);
    rig.press("Merge");
    rig.press("Into Source 1, 0° away");
    check(&rig, &|take| take.sources.len() == 3 && take.sources[1].sounds.len() == 2);
    rig.click_lane("Source 2", 0.4);
    rig.press("Delete");
    check(&rig, &|take| take.sources.len() == 2);
    rig.click_lane("Source 1", 0.25);
    rig.drag(seat(1), Direction::from_degrees(-50.0, 10.0));
    check(&rig, &|take| take.sources[1].corrections.key_steps.len() == 1);

    rig.press("Clear");
    assert!(rig.shared.params.take.playback().is_none());
    for (button, expected) in
        versions.iter().rev().map(|take| ("Undo", take)).chain(versions[1..].iter().map(|take| ("Redo", take)))
    {
        rig.press(button);
        assert!(**rig.take() == ***expected, "{button}");
    }
}

#[test]
fn the_timeline_zooms_scrolls_and_scrubs_and_the_scene_turns_with_the_microphone() {
    let mut rig = Rig::with_interview();
    let ruler = rig.ui.get_by_label("Ruler from 0:00.0 to 0:12.0").rect();
    rig.stroke(&[ruler.left_center() + vec2(5.0, 0.0), ruler.center(), ruler.lerp_inside(vec2(0.25, 0.5))]);
    assert!(rig.shows("Lane of Source 1 Slot 1"));
    rig.press("Zoom in");
    assert!(rig.shows("Ruler from 0:01.5 to 0:07.5"));
    let lane = rig.lane("Source 0").center();
    rig.stroke(&[lane, lane - vec2(20.0, 0.0), lane - vec2(5_000.0, 0.0)]);
    assert!(rig.shows("Ruler from 0:06.0 to 0:12.0"));
    for button in ["Zoom out", "Show all"] {
        rig.press(button);
        assert!(rig.shows("Ruler from 0:00.0 to 0:12.0"));
        rig.press("Zoom in");
    }
    rig.click_lane("Source 1", 0.5);
    rig.press("To front");
    assert!(rig.shows("Source 1: 0°") && rig.shows("Turned"));
    rig.press("Pin");
    assert!(rig.shows("Source 1: 0°") && rig.take().sources[1].path.direction_at(0).angle_deg(seat(1)) < 4.0);
}

#[test]
fn moved_audio_is_noticed_and_the_take_can_be_moved_or_captured_again_with_its_names() {
    let (mut rig, audio) = (Rig::with_interview(), interview());
    rig.rename("Source 1", "Guest");
    rig.play(1.0, &audio[..4 * SECOND], Vec::new());
    assert!(rig.shows("The audio under the take has changed") && rig.shows("In use: live"));
    rig.press("Take");
    rig.type_in(Role::SpinButton, "Starts at", "0:01");
    rig.play(1.0, &audio[..4 * SECOND], Vec::new());
    assert!(!rig.shows("has changed") && rig.take().start_s == 1.0);
    rig.press("Start at the playhead");
    assert_eq!(rig.take().start_s, 0.0);

    rig.play(0.0, &audio[3 * SECOND..6 * SECOND], Vec::new());
    rig.press("Capture again");
    rig.play(0.0, &audio[3 * SECOND..], Vec::new());
    rig.assert_three_seats();
    assert!(!rig.shows("has changed") && rig.shows("Guest: -40°"));
    rig.press("Input");
    rig.choose("Format", "FuMa");
    let before = rig.take();
    rig.play(20.0, &audio[..SECOND / 2], Vec::new());
    assert!(rig.shows("The take was made in another format") && Arc::ptr_eq(&before, &rig.take()));
}

#[test]
fn a_recording_opens_as_the_command_hears_it_and_exports_replace_no_file() {
    let (mut rig, folder) = (Rig::in_ardour(), tempfile::tempdir().unwrap());
    let (input, out) = (Input::file(&folder.path().join("talk.wav")), folder.path().join("out"));
    WavOutput::save(input.path(), RATE, &interview()).unwrap();
    std::fs::create_dir(&out).unwrap();
    rig.press("Take");
    rig.open_file("Open…", &folder.path().join("missing.wav"));
    assert!(rig.shows("missing.wav: the file is missing"));
    rig.open_file("Open…", &out);
    ["Up", "out/", "Up", "talk.wav"].iter().for_each(|label| rig.press(label));
    rig.finish_jobs();
    rig.assert_three_seats();
    rig.rename("Source 0", "Host");
    ["Open…", "Close", "Open…", "talk.wav"].iter().for_each(|label| rig.press(label));
    rig.finish_jobs();
    rig.play(0.0, &interview(), Vec::new());
    assert!(rig.shows("Lane of Host") && !rig.shows("has changed"));

    rig.export(&out, &["CSV", "CSV", "MIDI", "REAPER", "Envelope", "Events", "Markers", "Labels", "Take file"]);
    let text = |name: &str| std::fs::read_to_string(out.join(name)).unwrap();
    assert!(
        text("take-1.csv") == text("take-2.csv")
            && text("take-3.csv").contains(",Host\n")
            && text("take-1.txt").contains("\tHost az")
    );
    assert_eq!(std::fs::read_dir(&out).unwrap().count(), 13);
    let stored = ormia_io::take_file::read(&out.join("take-1.json")).unwrap();
    let log =
        Locator::open(&input, &Options::default()).unwrap().with_take(stored).unwrap().controls(&Default::default());
    Automation::Midi
        .write(&log, &out.join("command.mid"), &SaveOptions { tempo_bpm: 120.0, midi: Default::default() })
        .unwrap()
        .0
        .commit()
        .unwrap();
    assert_eq!(std::fs::read(out.join("command.mid")).unwrap(), std::fs::read(out.join("take-1.mid")).unwrap());

    let exported = rig.take();
    rig.press("Clear");
    rig.open_file("Open…", &out.join("take-1.json"));
    assert!(**rig.take() == **exported);
}

#[test]
fn a_capture_in_the_wrong_format_makes_no_take() {
    let mut rig = Rig::in_ardour();
    ["Capture", "Take"].iter().for_each(|label| rig.press(label));
    rig.play(0.0, &ormia_synth::written_as(Format::FuMa, &interview()), Vec::new());
    assert!(rig.shared.params.take.playback().is_none() && rig.shows("in another format; put that right"));
    rig.press("Use FuMa");
    rig.play(0.0, &ormia_synth::written_as(Format::FuMa, &interview()), Vec::new());
    rig.assert_three_seats();
}

#[test]
fn a_preset_that_takes_the_take_away_can_be_undone() {
    let (mut rig, preset) = (Rig::with_interview(), Rig::in_ardour().daw().save());
    assert!(rig.daw().restore(&preset) && rig.shared.params.take.playback().is_none());
    rig.settle();
    rig.press("Undo");
    rig.assert_three_seats();
}

#[test]
fn a_split_after_an_undone_one_gives_another_number() {
    let mut rig = Rig::with_interview();
    for (name, last) in [("Source 0", "Undo"), ("Source 1", "Pin")] {
        rig.click_lane(name, 0.45);
        ["Split", last].iter().for_each(|label| rig.press(label));
    }
    assert!(rig.shows("Lane of Source 4") && !rig.shows("Lane of Source 3"));
}

#[test]
fn audio_at_another_speed_of_play_is_not_captured() {
    let mut rig = Rig::in_ardour();
    rig.press("Capture");
    for (index, block) in (0..).zip(interview()[..3 * SECOND].chunks(256)) {
        rig.daw().position = Some(384 * index);
        rig.daw().play_ports(planar(block), Vec::new());
    }
    rig.shared.params.take.backlog.settle();
    assert!(rig.shared.params.take.playback().is_none());
}

#[test]
fn a_job_shows_its_progress_and_can_be_cancelled() {
    let (mut rig, folder) = (Rig::new(), tempfile::tempdir().unwrap());
    let path = folder.path().join("long.wav");
    WavOutput::save(&path, 16_000, &interview().repeat(20)).unwrap();
    ["Take", "Open…"].iter().for_each(|label| rig.press(label));
    rig.type_in(Role::TextInput, "Path", path.to_str().unwrap());
    assert!(rig.shows("Opening"));
    rig.press("Cancel");
    rig.finish_jobs();
    assert!(rig.shared.params.take.playback().is_none() && !rig.shows("failed"));
}

#[test]
fn a_spot_is_dragged_to_a_manual_place_live_and_to_a_key_point_in_a_take() {
    let (mut rig, sound) = (Rig::in_ardour(), voice(0, RATE, 4.0));
    let (audio, up) = (panned(&sound, RATE, |_| Direction::LEFT), Direction::from_degrees(60.0, 40.0));
    ["Map", "Capture"].iter().for_each(|label| rig.press(label));
    rig.play(0.0, &audio, vec![sound.clone()]);
    rig.click_lane("Spot 1", 0.5);
    rig.drag(Direction::LEFT, up);
    assert!(
        rig.take().placements(200)[0].unwrap().direction.angle_deg(up) < 1.0
            && rig.shared.params.spots[0].manual().is_none()
    );

    let mut rig = Rig::new();
    rig.press("Map");
    rig.hear(&audio, &sound);
    rig.drag(Direction::LEFT, up);
    assert!(rig.shared.params.spots[0].manual().unwrap().direction.angle_deg(up) < 1.0);
}

#[test]
fn a_damaged_take_is_reported_and_kept_and_the_settings_still_load() {
    let (mut rig, mut reloaded) = (Rig::with_interview(), Rig::in_ardour());
    rig.type_in(Role::SpinButton, "Yaw", "30");
    let mut state = rig.daw().save();
    let damaged = state.windows(7).position(|window| window == b"\"take\":").unwrap() + 300;
    state[damaged..damaged + 4].copy_from_slice(b"Oops");
    assert!(reloaded.daw().restore(&state));
    reloaded.press("Take");
    assert!(reloaded.shows("take was not loaded: the take is damaged") && reloaded.shows("Turned"));
    assert!(reloaded.daw().save().windows(4).any(|window| window == b"Oops"));
}
