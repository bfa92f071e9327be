//! The live tracks as a take's sources, so that they can be stored and panned along.

use std::collections::BTreeMap;

use ormia_core::{
    Estimate, Placement,
    dsp::stft::STEPS_PER_STRIDE,
    take::{Key, Kind, Path, Sound, TakeSource},
};

/// After a pause, a path moves to its next sound in this many steps.
const LEAD_STEPS: u64 = 6;

#[derive(Default)]
pub struct LiveSources(BTreeMap<u32, Track>);

#[derive(Default)]
struct Track {
    keys: Vec<Key>,
    /// Each one's first stride, and the confidence and the level of each of its strides.
    sounds: Vec<(usize, Vec<(f32, f32)>)>,
}

impl LiveSources {
    pub fn push(&mut self, estimate: &Estimate) {
        let (step, stride) = (estimate.step, ((estimate.step - 1) / STEPS_PER_STRIDE) as usize);
        for source in estimate.sources() {
            let (Track { keys, sounds }, moment) =
                (self.0.entry(source.track).or_default(), (source.confidence, source.level_db));
            match sounds.last_mut() {
                Some((first, moments)) if *first + moments.len() > stride => continue,
                Some((first, moments)) if *first + moments.len() == stride => moments.push(moment),
                _ => sounds.push((stride, vec![moment])),
            }
            let last = keys.last().filter(|last| last.step + LEAD_STEPS < step);
            keys.extend(last.map(|&last| Key { step: step - LEAD_STEPS, ..last }));
            keys.push(Key { step, placement: Placement { direction: source.direction, ..Placement::default() } });
        }
    }

    pub fn finish(self) -> Vec<TakeSource> {
        let source = |(number, Track { keys, sounds })| {
            let sounds = sounds.into_iter().filter_map(|(first, moments)| Sound::new(first, moments)).collect();
            Some(TakeSource {
                number,
                path: Path::through(keys)?,
                sounds,
                kind: Kind::Other,
                corrections: Default::default(),
            })
        };
        self.0.into_iter().filter_map(source).collect()
    }
}
