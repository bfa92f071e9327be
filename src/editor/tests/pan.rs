//! Ormia Pan beside an Ormia, each in its own editor.

use ::vst3::{ComWrapper, Steinberg::Vst::SpeakerArr::kStereo};

use super::{take::seat, *};
use crate::{pan::Pan, support::scenes::interview};

struct PanRig {
    daw: vst3::Host,
    ui: Harness<'static, PanEditor>,
}

impl PanRig {
    fn new() -> Self {
        let component = ComWrapper::new(Component::<Pan>::new([kStereo, AMBISONICS[0]], None));
        let (shared, daw) =
            (component.shared.clone(), vst3::Host::around(vst3::Kind::Ardour, component.to_com_ptr().unwrap()));
        daw.activate();
        let host = Host::default();
        let show = move |ui: &mut Ui, editor: &mut PanEditor| editor.show(ui, &ParamSetter::new(&host));
        // Other tests' Ormias are listed too.
        let mut rig = Self {
            daw,
            ui: Harness::builder().with_size(vec2(400.0, 3_000.0)).build_ui_state(show, PanEditor::new(shared)),
        };
        rig.settle();
        rig
    }

    fn settle(&mut self) {
        self.ui.run_steps(3);
        assert!(!self.ui.state().has_failed);
    }

    /// Through the accessibility tree, since rows move as other tests' Ormias come and go.
    fn press(&mut self, label: &str) {
        self.settle();
        let is_it = |node: &egui_kittest::Node| {
            node.accesskit_node().label().is_some_and(|own| own == label || own.starts_with(&format!("{label}, at")))
        };
        self.ui.get_all_by_role(Role::Button).find(is_it).expect(label).click_accesskit();
        self.settle();
    }

    fn type_in(&mut self, role: Role, label: &str, text: &str) {
        type_in(&mut self.ui, role, label, text);
        self.settle();
    }

    fn shows(&mut self, words: &str) -> bool {
        self.settle();
        self.ui.query_all_by_label_contains(words).next().is_some()
    }

    fn wait_for(&mut self, words: &str) {
        assert!((0..5_000).any(|_| self.shows(words)), "{words}");
    }

    /// Where a short render from `time_s` ends up.
    fn direction(&mut self, time_s: usize) -> Option<Direction> {
        self.daw.position = Some((time_s * RATE as usize) as u64);
        let audio =
            self.daw.play_ports([vec![vec![0.5; 4_800]; 2], vec![vec![0.0; 4_800]; 2]].concat(), Vec::new()).audio;
        assert_eq!(audio[0][4_799], 0.5);
        Direction::new(glam::Vec3::from([3, 1, 2].map(|channel| audio[channel][4_799])))
    }

    #[track_caller]
    fn assert_at(&mut self, truth: Direction) {
        let found = self.direction(1).unwrap();
        assert!(found.angle_deg(truth) < 4.0, "{found:?}");
    }
}

#[test]
fn a_picked_source_follows_corrections_and_turns_and_outlasts_its_ormia() {
    let (mut rig, mut pan) = (Rig::with_interview(), PanRig::new());
    assert!(pan.shows("Pick the source") && pan.shows("To AmbiX, order 1") && pan.direction(0).is_none());
    rig.rename("Source 1", "Lead");
    pan.press("Lead");
    pan.assert_at(seat(1));
    ["Pin", "Map"].iter().for_each(|label| rig.press(label));
    rig.drag(seat(1), Direction::from_degrees(-90.0, 0.0));
    rig.type_in(Role::SpinButton, "Yaw", "90");
    pan.assert_at(Direction::FRONT);
    rig.rename("Source 0", "Second");
    rig.click_lane("Lead", 0.5);
    rig.press("Merge");
    rig.ui.get_by_label_contains("Into Second").click();
    rig.settle();
    assert!(pan.shows("Panning to Second"));
    rig.press("Undo");
    assert!(pan.shows("Panning to Lead"));

    let (saved, saved_pan) = (rig.daw().save(), pan.daw.save());
    drop((rig, pan));
    let mut pan = PanRig::new();
    assert!(pan.daw.restore(&saved_pan) && pan.shows("From its own copy"));
    pan.assert_at(Direction::FRONT);
    let mut rig = Rig::in_ardour();
    assert!(rig.daw().restore(&saved) && pan.shows("From the take"));
    rig.settle();
    rig.rename("Lead", "Soloist");
    assert!(pan.shows("Panning to Soloist"));

    // In another take, its number is somebody else's.
    ["Take", "Clear", "Capture"].iter().for_each(|label| rig.press(label));
    rig.play(0.0, &interview(), Vec::new());
    assert!(pan.shows("From its own copy"));
    pan.press("None");
    assert!(pan.direction(0).is_none());
}

#[test]
fn with_no_take_it_follows_the_live_source_and_then_that_source_in_the_take() {
    let (mut rig, mut pan) = (Rig::in_ardour(), PanRig::new());
    let walk = |time_s: f32| Direction::from_degrees(-171.0 + 20.0 * (time_s - 2.0).max(0.0), -33.0);
    let audio = panned(&ormia_synth::noise(0, 5 * RATE as usize), RATE, walk);
    rig.daw().position = Some(0);
    for (second, piece) in audio.chunks(RATE as usize).enumerate() {
        rig.daw().play_ports(planar(piece), Vec::new());
        if second == 1 {
            pan.press("Source 0, at -171°  -33°");
        }
        if second >= 1 {
            pan.assert_at(walk(second as f32 + 1.0));
        }
    }
    assert!(pan.shows("Live. Capture a take"));
    rig.press("Capture");
    rig.play(0.0, &audio, Vec::new());
    assert!(pan.shows("From the take") && pan.direction(3).unwrap().angle_deg(walk(3.1)) < 2.0);
}

#[test]
fn it_loads_a_take_file_and_takes_its_lane_anew_on_reload() {
    let (mut rig, mut pan, folder) = (Rig::with_interview(), PanRig::new(), tempfile::tempdir().unwrap());
    rig.rename("Source 2", "Caller");
    rig.export(folder.path(), &["Take file"]);
    ["Pin", "Map"].iter().for_each(|label| rig.press(label));
    rig.drag(seat(2), Direction::LEFT);
    rig.export(folder.path(), &["Take file"]);
    drop(rig);
    let path = folder.path().join("take-1.json");
    pan.press("Open take file…");
    pan.type_in(Role::TextInput, "Path", path.to_str().unwrap());
    pan.wait_for("Caller");
    pan.press("Caller");
    pan.assert_at(seat(2));
    std::fs::rename(folder.path().join("take-2.json"), &path).unwrap();
    pan.press("Reload");
    assert!(
        (0..5_000).any(|_| pan.shows("From a take file") && pan.direction(1).unwrap().angle_deg(Direction::LEFT) < 1.0)
    );
    std::fs::remove_file(path).unwrap();
    pan.press("Reload");
    pan.wait_for("cannot open the take");
    pan.assert_at(Direction::LEFT);
    pan.type_in(Role::SpinButton, "Azimuth Offset", "-90");
    pan.assert_at(Direction::FRONT);
}
