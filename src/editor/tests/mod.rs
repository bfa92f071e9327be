//! The editor, driven as a user would, on a running analysis.

mod frame_time;
mod mix;
mod pan;
mod picture;
mod take;

use std::{collections::HashSet, sync::Mutex};

use egui::{Event, Key, Modifiers, PointerButton, Pos2, Role, Vec2, vec2};
use egui_kittest::{
    Harness,
    kittest::{NodeT, Queryable},
};
use nice_plug::{
    context::gui::{GuiContext, GuiContextInner},
    prelude::*,
};
use ormia_core::{Direction, Format, control::Follow};
use ormia_synth::{diffuse, panned, voice};

use super::{Editor, edits::Edits, *};
use crate::{
    Ormia,
    adapter::vst3::{AMBISONICS, Component},
    analysis::{Config, Feed, Situation},
    params::{FollowChoice, FormatChoice},
    support::{Sent, planar, vst3},
};

const RATE: u32 = 48_000;
/// Tall enough that no control has to be scrolled to.
const TALL: Vec2 = vec2(1080.0, 1200.0);
const TABS: [&str; 7] = ["Input", "Slots", "Send", "Take", "Mix", "Spots", "Picture"];

/// Applies edits at once, and insists on whole gestures.
#[derive(Default)]
struct Host {
    held: Mutex<HashSet<String>>,
    edited: Mutex<HashSet<String>>,
}

// The editor only passes pointers to its own, living parameters.
#[allow(clippy::undocumented_unsafe_blocks)]
impl GuiContextInner for Host {
    fn plugin_api(&self) -> PluginApi {
        PluginApi::Clap
    }

    unsafe fn raw_begin_set_parameter(&self, param: ParamPtr) {
        assert!(lock(&self.held).insert(unsafe { param.name() }.into()));
    }

    unsafe fn raw_set_parameter_normalized(&self, param: ParamPtr, normalized: f32) {
        assert!(lock(&self.held).contains(unsafe { param.name() }));
        if unsafe { param._internal_set_normalized_value(normalized) } {
            lock(&self.edited).insert(unsafe { param.name() }.into());
        }
    }

    unsafe fn raw_end_set_parameter(&self, param: ParamPtr) {
        assert!(lock(&self.held).remove(unsafe { param.name() }));
    }

    fn get_state(&self) -> PluginState {
        unreachable!("the editor edits parameters only")
    }

    fn set_state(&self, _: PluginState) {}

    fn request_restart(&self) {}
}

fn type_in<T>(ui: &mut Harness<T>, role: Role, label: &str, text: &str) {
    ui.get_by_role_and_label(role, label).focus();
    ui.run_steps(3);
    ui.key_press_modifiers(Modifiers::COMMAND, Key::A);
    ui.event(Event::Text(text.into()));
    ui.key_press(Key::Enter);
}

/// What gives the plugin its audio.
enum Source {
    Feed(Box<Feed>),
    Daw(vst3::Host),
}

struct Rig {
    shared: Arc<Shared>,
    host: Arc<Host>,
    source: Source,
    ui: Harness<'static, Editor>,
}

impl Rig {
    fn open(size: Vec2) -> Self {
        let (shared, host) = (Arc::<Shared>::default(), Arc::<Host>::default());
        shared.channels.store(4, Relaxed);
        shared.sample_rate_hz.store(RATE, Relaxed);
        let feed = Box::new(Feed::start(&shared, RATE, 8 * RATE as usize, || {}).unwrap());
        Self::assemble(shared, host.clone(), GuiContext::new(host), Source::Feed(feed), size)
    }

    /// The whole VST3 plugin, in a host that behaves as Ardour does and processes all the time.
    fn in_ardour() -> Self {
        let (component, host) =
            (::vst3::ComWrapper::new(Component::<Ormia>::new([AMBISONICS[0]; 2], None)), Arc::<Host>::default());
        let (shared, mut daw) =
            (component.shared.clone(), vst3::Host::around(vst3::Kind::Ardour, component.to_com_ptr().unwrap()));
        daw.position = None;
        daw.activate();
        daw.ask_for_editor();
        let edits = Arc::new(Edits::new(shared.clone(), GuiContext::new(host.clone())));
        Self::assemble(shared, host, GuiContext::new(edits), Source::Daw(daw), TALL)
    }

    fn assemble(shared: Arc<Shared>, host: Arc<Host>, context: GuiContext, source: Source, size: Vec2) -> Self {
        let show = move |ui: &mut Ui, editor: &mut Editor| editor.show(ui, &context.param_setter());
        let builder = Harness::builder().with_size(size).with_step_dt(0.01);
        let mut ui = builder.build_ui_state(show, Editor::new(shared.clone()));
        let context = ui.ctx.clone();
        ui.state_mut().open(&context);
        ui.run_steps(2);
        Self { shared, host, source, ui }
    }

    fn feed(&mut self) -> &mut Feed {
        let Source::Feed(feed) = &mut self.source else { panic!("this rig has a host") };
        feed
    }

    fn daw(&mut self) -> &mut vst3::Host {
        let Source::Daw(daw) = &mut self.source else { panic!("this rig has no host") };
        daw
    }

    fn new() -> Self {
        Self::open(TALL)
    }

    fn settle(&mut self) {
        self.ui.run_steps(3);
        assert!(!self.ui.state().has_failed);
        if let Source::Daw(daw) = &mut self.source {
            daw.serve_main_thread();
            daw.play_ports(vec![vec![0.0; 64]; 4], Vec::new());
            self.ui.step();
        }
    }

    fn hear(&mut self, audio: &[ormia_core::Frame], spot: &[f32]) {
        let mut bus = [0, 1, 2, 3].map(|channel| Vec::from_iter(audio.iter().map(|frame| frame[channel])));
        let spot_channels = usize::from(!spot.is_empty());
        let config = Config::read(&self.shared, Situation { is_racing: true, spot_channels });
        self.feed().write(&bus.each_mut().map(Vec::as_mut_slice), &[spot][..spot_channels], &config, 0.0);
        self.feed().analyse();
        self.settle();
    }

    fn hear_talker(&mut self) {
        self.hear(&panned(&voice(0, RATE, 0.5), RATE, |_| Direction::from_degrees(60.0, 10.0)), &[]);
    }

    fn press(&mut self, label: &str) {
        self.ui.get_all_by_label(label).find(|node| node.accesskit_node().role() != Role::Label).expect(label).click();
        self.settle();
    }

    fn choose(&mut self, menu: &str, choice: &str) {
        self.press(menu);
        self.ui.get_all_by_label(choice).next_back().unwrap().click();
        self.settle();
    }

    fn type_in(&mut self, role: Role, label: &str, text: &str) {
        type_in(&mut self.ui, role, label, text);
        self.settle();
    }

    /// Presses at the first place, and lets go at the last.
    fn stroke(&mut self, places: &[Pos2]) {
        let button = |pos, pressed| Event::PointerButton {
            pos,
            button: PointerButton::Primary,
            pressed,
            modifiers: Modifiers::NONE,
        };
        self.ui.hover_at(places[0]);
        self.ui.event(button(places[0], true));
        places[1..].iter().for_each(|&place| self.ui.hover_at(place));
        self.ui.event(button(places[places.len() - 1], false));
        self.settle();
    }

    fn shows(&self, words: &str) -> bool {
        self.ui.query_all_by_label_contains(words).next().is_some()
    }

    fn labels_of(&self, role: Role) -> Vec<String> {
        self.ui.query_all_by_role(role).filter_map(|node| node.accesskit_node().label()).collect()
    }

    /// Tries every choice of every menu on show, with the controls that each brings up.
    fn work_every_control(&mut self, seen: &mut HashSet<String>) {
        for name in self.labels_of(Role::CheckBox).into_iter().filter(|name| seen.insert(name.clone())) {
            self.press(&name);
        }
        for name in self.labels_of(Role::SpinButton).into_iter().filter(|name| seen.insert(name.clone())) {
            ["3", "300"].iter().for_each(|text| self.type_in(Role::SpinButton, &name, text));
        }
        for name in self.labels_of(Role::ComboBox) {
            if !seen.insert(name.clone()) {
                continue;
            }
            let (_, param, _) = self.params().find(|(_, _, own)| *own == name).unwrap();
            // SAFETY: the parameter lives in `shared`.
            let choices: Vec<String> = unsafe {
                let steps = param.step_count().unwrap();
                (0..=steps).map(|step| param.normalized_value_to_string(step as f32 / steps as f32, false)).collect()
            };
            for choice in choices {
                self.choose(&name, &choice);
                self.work_every_control(seen);
            }
        }
    }

    fn work_every_tab(&mut self) {
        let mut seen = HashSet::new();
        for tab in TABS {
            self.press(tab);
            let picker = [("Input", ("Region", 4)), ("Slots", ("Slot", 16)), ("Spots", ("Spot", 16))];
            let picker = picker.into_iter().find(|(own, _)| *own == tab).map(|(_, picker)| picker);
            for number in 1..=picker.map_or(1, |(_, count)| count) {
                picker.iter().for_each(|(noun, _)| self.press(&format!("{noun} {number}")));
                // A switch can bring up more controls.
                (0..2).for_each(|_| self.work_every_control(&mut seen));
            }
        }
    }

    /// The ID, pointer and name of each.
    fn params(&self) -> impl Iterator<Item = (String, ParamPtr, String)> + use<> {
        // SAFETY: the parameters live in `shared`.
        self.shared.params.param_map().into_iter().map(|(id, param, _)| (id, param, unsafe { param.name() }.into()))
    }
}

#[test]
fn every_parameter_but_the_outputs_can_be_edited() {
    let mut rig = Rig::new();
    rig.work_every_tab();
    let inputs = rig.params().filter(|(id, ..)| !id.starts_with("azimuth_") && !id.starts_with("elevation_"));
    let missed: Vec<_> =
        inputs.map(|(_, _, name)| name).filter(|name| !lock(&rig.host.edited).contains(name)).collect();
    assert_eq!((missed, lock(&rig.host.held).len()), (Vec::new(), 0));
}

#[test]
fn every_control_works_and_is_saved_in_a_host_that_lists_only_what_it_can_automate() {
    let (mut hosted, mut direct, mut reloaded) = (Rig::in_ardour(), Rig::new(), Rig::in_ardour());
    [&mut hosted, &mut direct].into_iter().for_each(Rig::work_every_tab);
    assert!(reloaded.daw().restore(&hosted.daw().save()));
    for ((id, own, name), (_, other, _)) in reloaded.params().zip(direct.params()) {
        // SAFETY: the parameters live in their rigs.
        assert_eq!(unsafe { own.unmodulated_plain_value() }, unsafe { other.unmodulated_plain_value() }, "{id}");
        let id = hosted.daw().id(&name);
        let edits = Vec::from_iter(
            hosted.daw().heard().edits.iter().map(|edit| edit.1).filter(|edit| edit.param() == Some(id)),
        );
        let is_whole = |gesture: &[Sent]| matches!(gesture, [Sent::Begin(_), Sent::Value(..), Sent::End(_)]);
        assert!(
            edits.chunks(3).all(is_whole) && edits.is_empty() != lock(&direct.host.edited).contains(&name),
            "{name}"
        );
    }
    let heard = hosted.daw().heard();
    assert!(heard.is_dirty && heard.latency_notices == 2);
}

#[test]
fn a_window_that_closes_during_a_drag_ends_its_gesture() {
    let (shared, host) = (Arc::<Shared>::default(), Arc::<Host>::default());
    let edits = Edits::new(shared.clone(), GuiContext::new(host.clone()));
    ParamSetter::new(&edits).begin_set_parameter(&shared.params.response);
    assert_eq!(lock(&host.held).len(), 1);
    edits.release_all();
    assert_eq!(lock(&host.held).len(), 0);
}

#[test]
fn a_slider_can_be_dragged_typed_in_and_reset_and_has_a_tooltip() {
    let mut rig = Rig::new();
    let (params, bar) = (rig.shared.params.clone(), rig.ui.get_by_role_and_label(Role::Slider, "Yaw").rect());
    rig.stroke(&[bar.center(), bar.center() + vec2(20.0, 0.0), bar.right_center()]);
    assert_eq!(params.microphone.yaw_deg.value(), 180.0);
    rig.type_in(Role::SpinButton, "Yaw", "−12,5 degrees");
    assert!((params.microphone.yaw_deg.value() + 12.5).abs() < 1e-3);
    rig.ui.run_steps(100);
    (0..2).for_each(|_| rig.stroke(&[bar.left_center() + vec2(9.0, 0.0)]));
    assert_eq!(params.microphone.yaw_deg.value(), 0.0);
    rig.ui.hover_at(bar.center());
    rig.ui.run_steps(100);
    assert!(rig.shows("turned to the left"));
}

#[test]
fn it_says_why_nothing_shows() {
    let mut rig = Rig::new();
    assert!(rig.shows("No audio is arriving"));
    rig.hear(&[[0.0; 4]; 4_800], &[]);
    assert!(rig.shows("The input is silent"));
    rig.hear(&diffuse(0, 48_000, 1.0), &[]);
    assert!(rig.shows("No directional sound"));
    rig.shared.channels.store(2, Relaxed);
    rig.settle();
    assert!(rig.shows("This track has 2 channels. Ormia needs 4"));
}

#[test]
fn a_source_is_listed_in_every_view_at_every_size() {
    for size in [SIZES.smallest, SIZES.largest] {
        let mut rig = Rig::open(size);
        for (view, tab) in ["Top", "Front", "Side", "Map", "3D"].into_iter().zip(TABS) {
            rig.hear_talker();
            [view, tab].iter().for_each(|label| rig.press(label));
            assert!(rig.shows("Source 0: 60°  10°") && rig.shows("AmbiX · Upright"), "{view}");
        }
    }
}

#[test]
fn a_clicked_source_can_be_bound_to_a_slot_or_made_the_front() {
    let mut rig = Rig::new();
    let (params, view) = (rig.shared.params.clone(), rig.ui.get_by_label("Scene").rect());
    rig.stroke(&[view.center(), view.center() + vec2(20.0, 0.0), view.center() + vec2(100.0, 0.0)]);
    rig.hear_talker();
    let turned = projection::Camera { azimuth_deg: 160.0, ..projection::Camera::SHOULDER };
    rig.stroke(&[projection::Projection::fit(Some(turned), view).place_angles(60.0, 10.0).0]);
    rig.press("Slot 3");
    assert!(params.slots[2].follow.value() == FollowChoice::Region);
    assert!((params.slots[2].region_azimuth_deg.value() - 60.0).abs() < 0.5);

    rig.hear_talker();
    ["Source 0: 60°  10°", "Make it the front"].iter().for_each(|label| rig.press(label));
    rig.hear_talker();
    assert!(rig.shows("Source 0: 0°  10°") && rig.shows("Turned"));
}

#[test]
fn a_clicked_source_can_be_given_a_later_slot_or_be_excluded() {
    let mut rig = Rig::new();
    rig.hear_talker();
    ["Source 0: 60°  10°", "More", "Slot 16"].iter().for_each(|label| rig.press(label));
    rig.hear_talker();
    assert!(rig.ui.state().history.latest.controls[15].unwrap().track == Some(0));
    ["Source 0: 60°  10°", "More", "Exclude it"].iter().for_each(|label| rig.press(label));
    rig.hear_talker();
    assert!(rig.ui.state().history.latest.estimate.sources().is_empty());
    rig.press("Exclude 1");
    rig.hear_talker();
    assert!(rig.shows("Source 0: 60°  10°"));
}

#[test]
fn regions_and_manual_spots_turn_with_the_microphone_but_not_with_its_automation() {
    let mut rig = Rig::new();
    let params = rig.shared.params.clone();
    let places = || {
        let Follow::Region { centre, .. } = params.slots[1].follow() else { panic!("not a region") };
        [centre, params.spots[0].manual().unwrap().direction]
    };
    let are_at = |truths: [(f32, f32); 2]| {
        places().iter().zip(truths).all(|(place, (az, el))| place.angle_deg(Direction::from_degrees(az, el)) < 0.5)
    };
    rig.hear_talker();
    ["Source 0: 60°  10°", "Slot 2", "Spots"].iter().for_each(|label| rig.press(label));
    rig.choose("Spot 1 Mode", "Manual");
    rig.press("Input");
    rig.type_in(Role::SpinButton, "Yaw", "90");
    assert!(are_at([(150.0, 10.0), (90.0, 0.0)]), "{:?}", places());
    rig.choose("Mounting", "Upside down");
    rig.hear_talker();
    assert!(are_at([(30.0, -10.0), (90.0, 0.0)]) && rig.ui.state().history.latest.controls[1].unwrap().track.is_some());
    ["Source 0: 30°  -10°", "Make it the front"].iter().for_each(|label| rig.press(label));
    assert!(are_at([(0.0, -10.0), (60.0, 0.0)]), "{:?}", places());

    // SAFETY: the parameter lives in `params`.
    unsafe { params.microphone.yaw_deg.as_ptr()._internal_set_normalized_value(0.0) };
    rig.settle();
    assert!(are_at([(0.0, -10.0), (60.0, 0.0)]));
}

#[test]
fn the_view_returns_with_the_project_unless_it_is_damaged() {
    let (mut first, mut second) = (Rig::in_ardour(), Rig::in_ardour());
    ["Map", "Spots", "Spot 3"].iter().for_each(|label| first.press(label));
    assert!(second.daw().restore(&first.daw().save()));
    second.settle();
    assert!(second.shows("Spot 3 Mode") && lock(&second.shared.params.editor_view).camera.is_none());
    lock(&second.shared.params.editor_view).spot = 99;
    second.settle();
    assert!(second.shows("Mounting"));
}

#[test]
fn choosing_stereo_encoder_gives_each_slot_a_port_and_leaving_it_takes_them_back() {
    let mut rig = Rig::new();
    let params = rig.shared.params.clone();
    rig.press("Send");
    for (preset, ports) in [("IEM StereoEncoder", [4_001, 4_002, 4_003, 4_004]), ("ADM-OSC", [4_001; 4])] {
        rig.choose("OSC Preset", preset);
        assert_eq!(crate::routes::OscTarget::read(&params).unwrap().ports[..4], ports);
    }
}

#[test]
fn a_wrong_format_is_put_right_in_one_click() {
    let mut rig = Rig::new();
    let ambix = panned(&voice(0, RATE, 3.0), RATE, |_| Direction::from_degrees(60.0, 10.0));
    let fuma =
        Vec::from_iter(ambix.iter().map(|&frame| (Format::FuMa.matrix().inverse() * glam::Vec4::from(frame)).into()));
    rig.hear(&fuma, &[]);
    rig.press("Use FuMa");
    rig.hear(&fuma, &[]);
    assert!(
        rig.shared.params.format.value() == FormatChoice::FuMa && rig.shows("60°  10°") && !rig.shows("looks like")
    );
}

#[test]
fn a_dead_channel_is_named_and_the_slots_hold_until_the_input_is_trusted() {
    let (mut rig, talker) = (Rig::new(), panned(&voice(0, RATE, 3.0), RATE, |_| Direction::from_degrees(60.0, 10.0)));
    let faulty = Vec::from_iter(talker.iter().map(|&[w, y, z, _]| [w, y, z, 0.0]));
    let is_following = |rig: &Rig| rig.ui.state().history.latest.controls[0].is_some_and(|slot| slot.track.is_some());
    rig.hear(&faulty, &[]);
    assert!(rig.shows("Channel 4 (X) is dead. The routes hold.") && !is_following(&rig));
    rig.press("Trust Input");
    rig.hear(&faulty, &[]);
    assert!(rig.shows("Channel 4 (X) is dead.") && !rig.shows("hold.") && is_following(&rig));
}

#[test]
fn routes_show_their_state_and_a_bad_address() {
    let mut rig = Rig::new();
    assert!(rig.shows("MIDI: off") && rig.shows("OSC: off"));
    ["Send", "MIDI Send"].iter().for_each(|label| rig.press(label));
    rig.type_in(Role::TextInput, "IP address", "studio");
    rig.press("OSC Send");
    rig.hear_talker();
    assert!(
        rig.shows("MIDI: sending") && rig.shows("OSC: bad address") && rig.shows("\"studio\" is not an IP address")
    );
}

#[test]
fn a_spot_is_labelled_and_manual_starts_from_where_it_is() {
    let (mut rig, sound) = (Rig::new(), voice(0, RATE, 3.0));
    rig.hear(&[vec![[0.0; 4]; 480], panned(&sound[..sound.len() - 480], RATE, |_| Direction::LEFT)].concat(), &sound);
    assert!(rig.shows("Spot 1: 90°  0°"));
    rig.press("Spots");
    rig.choose("Spot 1 Mode", "Manual");
    let manual = rig.shared.params.spots[0].manual().unwrap();
    assert!(manual.direction.angle_deg(Direction::LEFT) < 0.5 && (manual.delay_ms - 10.0).abs() < 0.1);
}

#[test]
fn a_panic_in_the_editor_is_contained_and_the_analysis_carries_on() {
    let mut rig = Rig::new();
    // The host now panics at the start of the gesture.
    lock(&rig.host.held).insert("Bypass".into());
    rig.ui.get_by_role_and_label(Role::CheckBox, "Bypass").click();
    rig.ui.run_steps(3);
    assert!(rig.shows("The editor has hit a fault"));
    let context = rig.ui.ctx.clone();
    rig.ui.state_mut().open(&context);
    rig.hear_talker();
    assert!(rig.shows("Source 0: 60°  10°"));
}
