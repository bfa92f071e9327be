//! `cargo xtask bench` runs these, since they need the editor's insides.

use std::time::Instant;

use ormia_core::{
    Placement,
    take::{Edit, EditedTake, Identity, Key, Kind, Path, Sound, Spans, Take, TakeSource},
};

use super::*;
use crate::take::Version;

struct Timed {
    editor: Editor,
    context: egui::Context,
    size: Vec2,
    times: Vec<Duration>,
}

impl Timed {
    fn new(rig: &Rig, size: Vec2) -> Self {
        let (mut editor, context) = (Editor::new(rig.shared.clone()), egui::Context::default());
        editor.open(&context);
        Self { editor, context, size, times: Vec::new() }
    }

    fn frame(&mut self, rig: &Rig) {
        let input = egui::RawInput {
            screen_rect: Some(egui::Rect::from_min_size(Pos2::ZERO, self.size)),
            ..Default::default()
        };
        let start = Instant::now();
        let mut output = self.context.run_ui(input, |ui| self.editor.show(ui, &ParamSetter::new(&*rig.host)));
        output.textures_delta.clear();
        assert!(!self.context.tessellate(output.shapes, 1.0).is_empty() && !self.editor.has_failed);
        self.times.push(start.elapsed());
    }

    fn report(mut self, what: &str) {
        self.times.sort();
        let [median, slow] = [50, 99].map(|percent| self.times[self.times.len() * percent / 100]);
        println!(
            "Editor frame at {} × {}, {what}: median {median:.2?}, 99th percentile {slow:.2?}",
            self.size.x, self.size.y
        );
    }
}

#[test]
#[ignore = "a benchmark"]
fn live() {
    for size in [SIZES.usual, SIZES.largest] {
        let mut rig = Rig::open(size);
        let (mut timed, mut audio) = (Timed::new(&rig, size), diffuse(0, 20 * RATE as usize, 0.1));
        for seed in 0..4 {
            let path = |time_s| Direction::from_degrees(90.0 * seed as f32 + 20.0 * time_s, 10.0);
            ormia_synth::add(&mut audio, 0, &panned(&voice(seed, RATE, 20.0), RATE, path));
        }
        for block in audio.chunks(960) {
            let mut bus = [0, 1, 2, 3].map(|channel| Vec::from_iter(block.iter().map(|frame| frame[channel])));
            rig.feed().write(&bus.each_mut().map(Vec::as_mut_slice), &[], &Config::default(), 0.0);
            rig.feed().analyse();
            timed.frame(&rig);
        }
        timed.report("four live sources");
    }
}

/// Sixteen people who all walk, with five keys a second, and each speak for two seconds in every eight.
fn long_take() -> EditedTake {
    const STEPS: u64 = 3 * 360_000;
    let source = |number: u32| {
        let direction = |step: u64| {
            Direction::from_degrees(22.0 * number as f32 + 60.0 * (step as f32 / 700.0 + number as f32).sin(), 5.0)
        };
        let keys = (0..STEPS)
            .step_by(20)
            .map(|step| Key { step, placement: Placement { direction: direction(step), ..Default::default() } });
        let sounds = (17 * number as usize..STEPS as usize / 3 - 67)
            .step_by(267)
            .filter_map(|first| Sound::new(first, [(0.9, -30.0); 67]));
        TakeSource {
            number,
            path: Path::new(keys.collect()).unwrap(),
            sounds: sounds.collect(),
            kind: Kind::Speech,
            corrections: Default::default(),
        }
    };
    Take {
        steps: STEPS,
        covered: Spans::of(0..STEPS),
        sources: (0..16).map(source).collect(),
        max_sources: 4,
        ..Take::default()
    }
    .into()
}

#[test]
#[ignore = "a benchmark"]
fn three_hours_of_sixteen_sources() {
    let rig = Rig::new();
    let store = &rig.shared.params.take;
    store.change(|_| Ok(Some(Version::first(long_take())))).unwrap();
    for size in [SIZES.usual, SIZES.largest] {
        let mut timed = Timed::new(&rig, size);
        timed.editor.take.selected.set(Some(Identity::Source(3)));
        for frame in 0..500 {
            rig.shared.playhead_s.store(20.0 * f64::from(frame), Relaxed);
            timed.frame(&rig);
        }
        timed.report("three hours of 16 sources");
    }
    let time = |name: &str, work: &dyn Fn()| {
        let start = Instant::now();
        work();
        println!("{name}: {:.1?}", start.elapsed());
    };
    let key = |number: u64| Edit::place(Identity::Source(number as u32 % 16), Some(5_000 * number), Direction::UP);
    (0..100).for_each(|number| store.edit(|_| key(number)));
    for (name, edit) in [
        ("Name", Edit::Name { of: Identity::Source(0), name: "Host".into() }),
        ("Key point", key(101)),
        ("Pin", Edit::place(Identity::Source(1), None, Direction::UP)),
        ("Merge", Edit::Merge { source: 2, into: 3 }),
        ("Split", Edit::Split { source: 4, step: 500_000, new_source: 16 }),
        ("Delete", Edit::Delete { source: 5 }),
    ] {
        time(name, &|| store.edit(|_| edit.clone()));
    }
    time("Undo, after 106 edits", &|| store.undo());
    time("Saving", &|| drop(rig.shared.params.serialize_fields()));
}
