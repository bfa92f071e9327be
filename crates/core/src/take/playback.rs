//! A take as estimates and control data, step by step.

use super::{Sound, Take, TakeSource};
use crate::{
    Estimate, Placements, Source, Spot,
    control::{Controls, Follow, Mapper, Mapping, SLOTS},
};

/// A lane is more often wanted for a person than for a noise.
const SPEECH_WEIGHT: f32 = 3.0;

/// Walks through the sounds of many sources at once.
struct Sweep<'a> {
    /// The latest start first.
    waiting: Vec<(&'a TakeSource, &'a Sound)>,
    sounding: Vec<(&'a TakeSource, &'a Sound)>,
}

impl<'a> Sweep<'a> {
    fn new(sources: impl Iterator<Item = &'a TakeSource>) -> Self {
        let mut waiting =
            Vec::from_iter(sources.flat_map(|source| source.sounds.iter().map(move |sound| (source, sound))));
        waiting.sort_by_key(|(_, sound)| std::cmp::Reverse(sound.steps().start));
        Self { waiting, sounding: Vec::new() }
    }

    /// Takes each step in turn.
    fn at(&mut self, step: u64) -> impl Iterator<Item = Source> {
        self.sounding.extend(std::iter::from_fn(|| self.waiting.pop_if(|(_, sound)| sound.steps().start <= step)));
        self.sounding.retain(|(_, sound)| step < sound.steps().end);
        self.sounding.iter().map(move |(source, sound)| source.in_sound(sound, step))
    }
}

impl Take {
    /// Where each spot is.
    pub fn placements(&self, step: u64) -> Placements {
        std::array::from_fn(|spot| Some(self.spots.get(spot)?.as_ref()?.path.at(step)))
    }

    /// One for each step, as an analyser would give them. They have no position.
    pub fn estimates(&self) -> impl Iterator<Item = Estimate> {
        let (mut scene, mut spots) = (Sweep::new(self.sources.iter()), Sweep::new(self.spots.iter().flatten()));
        let mut sources = Vec::new();
        (1..=self.steps).map(move |step| {
            sources.clear();
            sources.extend(scene.at(step));
            sources.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
            let mut estimate = Estimate::new(step, 0, sources.iter().copied().take(self.max_sources));
            estimate.is_doubtful = self.is_doubtful(step);
            for (spot, placement) in estimate.spots.iter_mut().zip(self.placements(step)).take(self.spots.len()) {
                *spot = Spot { connected: true, placement, level_db: -120.0, ..Spot::default() };
            }
            for Source { track, confidence, level_db, .. } in spots.at(step) {
                let spot = &mut estimate.spots[track as usize];
                *spot = Spot { sounding: true, confidence, level_db, ..*spot };
            }
            estimate
        })
    }

    /// The source that each slot keeps throughout: its spot's, or for a free slot one of those that matter most.
    /// A slot that goes by loudness leaves them the sources after its own foremost one.
    pub fn slot_sources(&self, follow: &[Follow; SLOTS]) -> [Option<&TakeSource>; SLOTS] {
        let (mut left, mut sources) = (self.ranked(SPEECH_WEIGHT), [None; SLOTS]);
        let unowned = self.spots.len().min(SLOTS)..SLOTS;
        for follow in &follow[unowned.clone()] {
            let is_covered =
                |source: &&TakeSource| source.mean(&source.sounds).is_some_and(|mean| follow.covers(mean.direction));
            if !matches!(follow, Follow::Off | Follow::NextFree)
                && let Some(index) = left.iter().position(is_covered)
            {
                left.remove(index);
            }
        }
        let free = unowned.filter(|&slot| follow[slot] == Follow::NextFree);
        left.truncate(free.clone().count());
        left.sort_by_key(|source| source.number);
        free.zip(left).for_each(|(slot, source)| sources[slot] = Some(source));
        sources.iter_mut().zip(&self.spots).for_each(|(source, spot)| *source = spot.as_ref());
        sources
    }

    /// The slots in each step from 1 on. One that keeps a source is on its path in its pauses too.
    pub fn controls(&self, mapping: &Mapping) -> impl Iterator<Item = Controls> {
        let (kept, mut mapper) = (self.slot_sources(&mapping.follow), Mapper::default());
        let follow = mapping.follow.map(|follow| if follow == Follow::NextFree { Follow::Off } else { follow });
        let (mapping, mut next_sounds) = (Mapping { follow, ..*mapping }, [0; SLOTS]);
        self.estimates().map(move |estimate| {
            let given = std::array::from_fn(|slot| {
                let (source, step, next) = (kept[slot]?, estimate.step, &mut next_sounds[slot]);
                *next += usize::from(source.sounds.get(*next).is_some_and(|sound| sound.steps().end <= step));
                let sound = source.sounds.get(*next).filter(|sound| sound.steps().contains(&step));
                Some(sound.map_or_else(|| source.silent_at(step), |sound| source.in_sound(sound, step)))
            });
            mapper.next_with(&estimate, &mapping, &given)
        })
    }
}
