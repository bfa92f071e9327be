//! The user's corrections. They are kept apart from the analysis, so that analysing again does not lose them.

use std::{ops::Range, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{Corrections, Identity, MAX_STEPS, Path, Sound, Spans, Take, TakeSource};
use crate::{Direction, Orientation, Placement};

pub const MAX_NAME_CHARS: usize = 60;
/// A key point's correction reaches to the next key point if that is within the first of these steps, and otherwise
/// fades out over the second.
const REACH_STEPS: (u64, u64) = (1_000, 200);

/// One that names a source that is not there does nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "edit", rename_all = "snake_case")]
pub enum Edit {
    /// An empty name takes the name away.
    Name {
        of: Identity,
        name: String,
    },
    Merge {
        source: u32,
        into: u32,
    },
    /// What it sounds from `step` on goes to a new source.
    Split {
        source: u32,
        step: u64,
        new_source: u32,
    },
    Delete {
        source: u32,
    },
    /// `slot` counts from 0.
    Assign {
        slot: usize,
        source: Option<u32>,
    },
    /// It stays there throughout.
    Pin {
        of: Identity,
        azimuth_deg: f32,
        elevation_deg: f32,
    },
    Key {
        of: Identity,
        step: u64,
        azimuth_deg: f32,
        elevation_deg: f32,
    },
    /// Takes back its pin and its key points.
    Reset {
        of: Identity,
    },
}

impl Edit {
    /// A key point at `step`, or a pin if there is no step.
    pub fn place(of: Identity, step: Option<u64>, direction: Direction) -> Self {
        let (azimuth_deg, elevation_deg) = (direction.azimuth_deg(), direction.elevation_deg());
        step.map_or(Self::Pin { of, azimuth_deg, elevation_deg }, |step| Self::Key {
            of,
            step,
            azimuth_deg,
            elevation_deg,
        })
    }

    /// What [`Self::place`] was given.
    pub fn placed(&self) -> Option<(Identity, Option<u64>, Direction)> {
        let (of, step, azimuth_deg, elevation_deg) = match *self {
            Self::Pin { of, azimuth_deg, elevation_deg } => (of, None, azimuth_deg, elevation_deg),
            Self::Key { of, step, azimuth_deg, elevation_deg } => (of, Some(step), azimuth_deg, elevation_deg),
            _ => return None,
        };
        let direction = Direction::from_degrees(azimuth_deg, elevation_deg);
        direction.vector().is_finite().then_some((of, step, direction))
    }

    pub(super) fn numbers(&self) -> impl Iterator<Item = u32> {
        let numbers = match *self {
            Self::Merge { source, into: other } | Self::Split { source, new_source: other, .. } => {
                [Some(source), Some(other)]
            }
            Self::Delete { source } => [Some(source), None],
            Self::Assign { source, .. } => [source, None],
            Self::Name { of, .. } | Self::Reset { of } | Self::Pin { of, .. } | Self::Key { of, .. } => match of {
                Identity::Source(number) => [Some(number), None],
                Identity::Spot(_) => [None; 2],
            },
        };
        numbers.into_iter().flatten()
    }
}

/// What a project or a file stores.
#[derive(Debug, Clone, PartialEq)]
pub struct EditedTake {
    pub analysis: Arc<Take>,
    /// In the order that they were made.
    pub edits: Vec<Edit>,
}

impl From<Take> for EditedTake {
    fn from(analysis: Take) -> Self {
        Self { analysis: analysis.into(), edits: Vec::new() }
    }
}

impl EditedTake {
    pub fn result(&self) -> Take {
        let mut take = Take::clone(&self.analysis);
        self.edits.iter().for_each(|edit| _ = take.apply(edit));
        take
    }

    /// A number that no source has or had.
    pub fn next_number(&self) -> u32 {
        let used =
            self.edits.iter().flat_map(Edit::numbers).chain(self.analysis.sources.last().map(|source| source.number));
        used.max().map_or(0, |last| last.saturating_add(1))
    }

    /// What `identity` has been merged into, or else itself.
    pub fn heir_of(&self, identity: Identity) -> Identity {
        self.edits.iter().fold(identity, |heir, edit| match *edit {
            Edit::Merge { source, into } if heir == Identity::Source(source) => Identity::Source(into),
            _ => heir,
        })
    }

    /// The same scene from a microphone that stands in `orientation`.
    pub fn turn_to(&mut self, orientation: &Orientation) {
        if self.analysis.is_turning || self.analysis.orientation == *orientation {
            return;
        }
        let (turn, analysis) = (self.analysis.turn_to(orientation), Arc::make_mut(&mut self.analysis));
        analysis.all_mut().for_each(|source| source.path.change(|key| key.placement = key.placement.rotated(turn)));
        (analysis.orientation, analysis.whole_input) = (*orientation, None);
        for edit in &mut self.edits {
            if let Some((of, step, direction)) = edit.placed() {
                *edit = Edit::place(of, step, direction.rotated(turn));
            }
        }
    }
}

impl Take {
    /// `None` if it does nothing.
    pub fn apply(&mut self, edit: &Edit) -> Option<()> {
        match *edit {
            Edit::Name { of, ref name } => {
                let name: String = name.trim().chars().filter(|c| !c.is_control()).take(MAX_NAME_CHARS).collect();
                self.get_mut(of)?.corrections.name = (!name.is_empty()).then(|| name.into());
            }
            Edit::Merge { source, into } => {
                self.index_of(into).filter(|_| into != source)?;
                let merged = self.remove(source, Some(into))?;
                self.get_mut(Identity::Source(into))?.absorb(merged);
            }
            Edit::Split { source, step, new_source } => {
                let place = self.sources.binary_search_by_key(&new_source, |other| other.number).err()?;
                let later = self.get_mut(Identity::Source(source))?.split_off(step, new_source)?;
                self.sources.insert(place, later);
            }
            Edit::Delete { source } => drop(self.remove(source, None)?),
            Edit::Assign { slot, source } => *self.slots.get_mut(slot)? = source,
            Edit::Reset { of } => {
                let TakeSource { path, corrections, .. } = self.get_mut(of)?;
                *path = corrections.analysed_path.take()?;
                *corrections = Corrections { name: corrections.name.take(), ..Corrections::default() };
            }
            Edit::Pin { .. } | Edit::Key { .. } => {
                let (of, step, direction) = edit.placed()?;
                self.get_mut(of)?.place(step, direction);
            }
        }
        Some(())
    }

    fn get_mut(&mut self, identity: Identity) -> Option<&mut TakeSource> {
        match identity {
            Identity::Source(number) => self.index_of(number).map(|index| &mut self.sources[index]),
            Identity::Spot(index) => self.spots.get_mut(index)?.as_mut(),
        }
    }

    /// Its slots go to `heir`.
    fn remove(&mut self, number: u32, heir: Option<u32>) -> Option<TakeSource> {
        let index = self.index_of(number)?;
        self.slots.iter_mut().filter(|slot| **slot == Some(number)).for_each(|slot| *slot = heir);
        Some(self.sources.remove(index))
    }
}

impl TakeSource {
    fn place(&mut self, step: Option<u64>, direction: Direction) {
        let Corrections { is_pinned, key_steps, plain_path, analysed_path, .. } = &mut self.corrections;
        analysed_path.get_or_insert_with(|| self.path.clone());
        let Some(step) = step.map(|step| step.min(MAX_STEPS)) else {
            // A spot keeps its delays.
            let moved = self
                .path
                .keys()
                .iter()
                .map(|key| super::Key { placement: Placement { direction, ..key.placement }, ..*key });
            self.path = Path::through(moved).expect("a path has a key");
            (*is_pinned, *key_steps, *plain_path) = (true, Vec::new(), None);
            return;
        };
        key_steps.retain(|&other| other != step);
        let index = key_steps.partition_point(|&other| other < step);
        let near =
            |index: Option<usize>| key_steps.get(index?).copied().filter(|other| other.abs_diff(step) <= REACH_STEPS.0);
        let from = near(index.checked_sub(1)).unwrap_or(step.saturating_sub(REACH_STEPS.1));
        let plain = plain_path.get_or_insert_with(|| self.path.clone());
        self.path.bend(plain, [from, step, near(Some(index)).unwrap_or(step + REACH_STEPS.1)], direction);
        key_steps.insert(index, step);
        *is_pinned = false;
    }

    fn analysed_path(&self) -> &Path {
        self.corrections.analysed_path.as_ref().unwrap_or(&self.path)
    }

    /// It goes along the other's path while only that one sounds, unless it is pinned.
    fn absorb(&mut self, other: Self) {
        let silent = Spans::from_iter(self.sounds.iter().map(Sound::steps)).complement();
        let lent = other.sounds.iter().flat_map(|sound| silent.within(sound.steps())).map(|steps| (steps, 1));
        let mut turns = Vec::from_iter(self.sounds.iter().map(|sound| (sound.steps(), 0)).chain(lent));
        turns.sort_by_key(|(steps, _)| steps.start);
        // A path goes on through the pauses between its own sounds.
        turns.dedup_by(|next, last| {
            last.0.end = if next.1 == last.1 { next.0.end } else { last.0.end };
            next.1 == last.1
        });
        let joined = |paths: [&Path; 2]| {
            Path::joined(turns.iter().map(|(steps, whose)| (steps.clone(), paths[*whose])))
                .unwrap_or_else(|| paths[0].clone())
        };
        let is_corrected = self.corrections.has_changed_path() || other.corrections.has_changed_path();
        self.corrections.analysed_path = is_corrected.then(|| joined([self.analysed_path(), other.analysed_path()]));
        if !self.corrections.is_pinned {
            (self.path, self.corrections.plain_path) = (joined([&self.path, &other.path]), None);
        }
        self.sounds = Sound::united(std::mem::take(&mut self.sounds).into_iter().chain(other.sounds));
        self.corrections.name = self.corrections.name.take().or(other.corrections.name);
    }

    /// `None` unless it sounds on both sides of `step`. A pin stays with the earlier side.
    fn split_off(&mut self, step: u64, number: u32) -> Option<Self> {
        let side = |steps: Range<u64>, is_corrected: bool| {
            let sounds = Vec::from_iter(self.sounds.iter().filter_map(|sound| sound.part(steps.clone())));
            let heard = sounds.first()?.steps().start..sounds.last()?.steps().end;
            let cut = |path: &Path| Path::joined([(heard.clone(), path)].into_iter());
            let corrections = Corrections {
                key_steps: self.corrections.key_steps.iter().copied().filter(|key| heard.contains(key)).collect(),
                is_pinned: self.corrections.is_pinned && is_corrected,
                analysed_path: self.corrections.analysed_path.as_ref().filter(|_| is_corrected).and_then(cut),
                ..Corrections::default()
            };
            Some(Self {
                path: cut(if is_corrected { &self.path } else { self.analysed_path() })?,
                sounds,
                corrections,
                ..*self
            })
        };
        let (mut earlier, later) = side(0..step, true).zip(side(step..u64::MAX, !self.corrections.is_pinned))?;
        earlier.corrections.name = self.corrections.name.take();
        *self = earlier;
        Some(Self { number, ..later })
    }
}
