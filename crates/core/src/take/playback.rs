//! A take with an index of what sounds when, so that any step can be played at once.

use std::ops::Deref;

use super::{
    Player, Sound, Take, TakeSource,
    evidence::ByStride,
    importance::{Rank, rank},
};
use crate::{
    Direction, Estimate, Placements, Spot,
    control::{Controls, Mapping},
};

/// A lane is more often wanted for a person than for a noise.
const SPEECH_WEIGHT: f32 = 3.0;

#[derive(Debug, Clone, Copy)]
pub(super) struct Entry {
    source: u32,
    sound: u32,
    pub is_background: bool,
    /// The direction at the sound's middle, by which regions take it or leave it whole.
    pub middle: Direction,
}

#[derive(Debug, Default)]
pub struct Playback {
    take: Take,
    /// Each source's rank and usual direction, from the one that matters most.
    pub(super) ranked: Vec<(Rank, Direction)>,
    /// The steps at which a sound starts or ends. Each begins a segment.
    pub(super) changes: Vec<u64>,
    entries: Vec<Entry>,
    /// The entries in each segment, from the sound that stands out most.
    segments: ByStride<u32>,
}

impl Deref for Playback {
    type Target = Take;

    fn deref(&self) -> &Take {
        &self.take
    }
}

impl Playback {
    pub fn new(take: Take) -> Self {
        let weights =
            Vec::from_iter(take.sources.iter().map(|source| Vec::from_iter(source.sounds.iter().map(Sound::weights))));
        let (mut ranked, mut sounds) = (Vec::new(), Vec::new());
        for rank in rank(&take.sources, weights.iter().map(|own| own.iter().copied()), SPEECH_WEIGHT) {
            let (source, mut sum) = (&take.sources[rank.index], glam::Vec3::ZERO);
            for (index, (sound, [weight, amplitudes])) in (0..).zip(source.sounds.iter().zip(&weights[rank.index])) {
                let (steps, strides) = (sound.steps(), sound.moments.len() as f32);
                let middle = source.path.direction_at(steps.start.midpoint(steps.end));
                sum += middle.vector() * *weight;
                // A short sound must be louder to interrupt a long one.
                let standing = amplitudes / strides * strides.sqrt().sqrt();
                sounds.push((
                    standing,
                    steps,
                    Entry { source: rank.index as u32, sound: index, is_background: rank.is_background, middle },
                ));
            }
            ranked.push((rank, Direction::new(sum).unwrap_or(source.path.direction_at(0))));
        }
        sounds.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let mut edges = Vec::from_iter(
            (0u32..).zip(&sounds).flat_map(|(entry, (_, steps, _))| [(steps.start, entry), (steps.end, entry)]),
        );
        edges.sort_unstable();
        let (mut changes, mut segments, mut sounding) = (vec![0], ByStride::default(), Vec::new());
        segments.push([]);
        for at_once in edges.chunk_by(|a, b| a.0 == b.0) {
            for (_, entry) in at_once {
                match sounding.binary_search(entry) {
                    Ok(index) => drop(sounding.remove(index)),
                    Err(index) => sounding.insert(index, *entry),
                }
            }
            changes.push(at_once[0].0);
            segments.push(sounding.iter().copied());
        }
        Self { take, ranked, changes, entries: sounds.into_iter().map(|(_, _, entry)| entry).collect(), segments }
    }

    /// From the one that matters most.
    pub fn by_importance(&self) -> impl Iterator<Item = &TakeSource> {
        self.ranked.iter().map(|(rank, _)| &self.sources[rank.index])
    }

    pub(super) fn segment_at(&self, step: u64) -> usize {
        self.changes.partition_point(|&change| change <= step).saturating_sub(1)
    }

    pub(super) fn entries_in(&self, segment: usize) -> impl Iterator<Item = &Entry> {
        self.segments.at(segment).iter().map(|&entry| &self.entries[entry as usize])
    }

    pub(super) fn source_of(&self, entry: &Entry) -> (&TakeSource, &Sound) {
        let source = &self.sources[entry.source as usize];
        (source, &source.sounds[entry.sound as usize])
    }

    /// The sources that sound at `step`, from the one that stands out most.
    pub fn sounding(&self, step: u64) -> impl Iterator<Item = &TakeSource> + Clone {
        let entries = self.segments.at(self.segment_at(step)).iter();
        entries.map(|&entry| &self.sources[self.entries[entry as usize].source as usize])
    }

    /// One for each step, as an analyser would give them. They have no position.
    pub fn estimates(&self) -> impl Iterator<Item = Estimate> {
        let mut sources = Vec::new();
        (1..=self.steps).map(move |step| {
            sources.clear();
            sources.extend(
                self.entries_in(self.segment_at(step))
                    .map(|entry| self.source_of(entry))
                    .map(|(source, sound)| source.in_sound(sound, step)),
            );
            sources.sort_by(|a, b| b.confidence.total_cmp(&a.confidence).then(a.track.cmp(&b.track)));
            let mut estimate = Estimate::new(step, 0, sources.iter().copied().take(self.max_sources));
            estimate.is_doubtful = self.doubtful.contains(step);
            for (spot, found) in estimate.spots.iter_mut().zip(&self.spots) {
                *spot = Spot {
                    connected: true,
                    placement: found.as_ref().map(|found| found.path.at(step)),
                    level_db: -120.0,
                    ..Spot::default()
                };
                if let Some((found, sound)) =
                    found.as_ref().and_then(|found| Some((found, found.sounds_in(step..step + 1).first()?)))
                {
                    let heard = found.in_sound(sound, step);
                    *spot = Spot { sounding: true, confidence: heard.confidence, level_db: heard.level_db, ..*spot };
                }
            }
            estimate
        })
    }

    /// The slots in each step from 1 on.
    pub fn controls(&self, mapping: &Mapping) -> impl Iterator<Item = Controls> {
        let (mut player, mapping) = (Player::default(), *mapping);
        (1..=self.steps)
            .map(move |step| player.next(self, step, &mapping, (&self.orientation, &Placements::default())).0)
    }
}

impl Take {
    /// Where each spot is.
    pub fn placements(&self, step: u64) -> Placements {
        std::array::from_fn(|spot| Some(self.spots.get(spot)?.as_ref()?.path.at(step)))
    }
}
