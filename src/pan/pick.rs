//! The source that an Ormia Pan follows, with its own copy of that source's lane.

use std::{
    path::PathBuf,
    sync::{Arc, Mutex, Weak, atomic::Ordering::Relaxed},
};

use anyhow::Result;
use nice_plug::params::persist::PersistentField;
use ormia_core::{
    Direction, Quat,
    take::{Identity, Path, Take},
};
use ormia_io::take_file::{self, StoredPath};
use serde::{Deserialize, Serialize};
use triple_buffer::{Input, Output, triple_buffer};

use crate::{
    directory::LiveSources,
    shared::{Shared, lock},
    take::Lineage,
};

/// A live source becomes the one in a new take that matters most within this many degrees.
const SAME_DEG: f32 = 15.0;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Instance(u64),
    File(PathBuf),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Lane {
    start_s: f64,
    turn: Quat,
    /// Rounded as it is saved, so that a reloaded project renders the same.
    path: Path,
}

impl Lane {
    pub fn direction_at(&self, time_s: f64) -> Direction {
        self.path.direction_after(time_s - self.start_s).rotated(self.turn)
    }
}

#[derive(Clone)]
pub struct Pick {
    pub origin: Origin,
    pub identity: Identity,
    pub name: String,
    /// Where it was when it was picked. Live sources are numbered anew in each project, so they are found by place.
    pub home: Direction,
    /// `None` follows the live analysis.
    pub lane: Option<Lane>,
    /// The path that the lane was copied from.
    copied: Option<Path>,
    /// The Ormia that keeps it up to date, and the lineage of that one's take.
    link: Option<(Weak<Shared>, Option<Lineage>)>,
    pub live: Option<Arc<LiveSources>>,
}

/// This is a released format.
#[derive(Serialize, Deserialize)]
struct StoredPick {
    origin: Origin,
    identity: Identity,
    name: String,
    home_deg: [f32; 2],
    lane: Option<(f64, [f32; 4], StoredPath)>,
}

impl Pick {
    pub fn new(origin: Origin, identity: Identity, home: Direction) -> Self {
        Self { origin, identity, name: identity.name(), home, lane: None, copied: None, link: None, live: None }
    }

    /// From the take that `ormia` has now, or if it has none, from its live analysis.
    pub fn linked_to(mut self, ormia: &Arc<Shared>) -> Self {
        let current = ormia.params.take.current();
        self.link = Some((Arc::downgrade(ormia), current.as_ref().map(|(version, _)| version.lineage.clone())));
        current.inspect(|(_, take)| _ = self.copy_from(take, self.identity, take.turn_to(&ormia.params.orientation())));
        self
    }

    /// `None` if the take has no such source.
    pub fn copy_from(&mut self, take: &Take, identity: Identity, turn: Quat) -> Option<()> {
        let source = take.get(identity)?;
        let path = match self.lane.as_ref().zip(self.copied.as_ref()) {
            Some((lane, copied)) if copied.is_same(&source.path) => lane.path.clone(),
            _ => StoredPath::from(&source.path).path().ok()?,
        };
        (self.lane, self.copied) = (Some(Lane { start_s: take.start_s, turn, path }), Some(source.path.clone()));
        self.name = take.name(identity);
        Some(())
    }

    /// As it is with `ormia`'s take. `None` if that Ormia is not the one that it was picked from, or has lost the source.
    fn updated(&self, ormia: &Arc<Shared>) -> Option<Self> {
        (self.origin == Origin::Instance(ormia.params.instance.load(Relaxed))).then_some(())?;
        let mut new =
            Self { live: Some(ormia.live.clone()), link: Some((Arc::downgrade(ormia), None)), ..self.clone() };
        let Some((version, take)) = ormia.params.take.current() else { return self.lane.is_none().then_some(new) };
        let turn = take.turn_to(&ormia.params.orientation());
        if self.lane.is_none() {
            let is_there = |path: &Path| {
                path.keys().iter().any(|key| key.placement.direction.rotated(turn).angle_deg(self.home) < SAME_DEG)
            };
            let found = match self.identity {
                Identity::Source(_) => take
                    .by_importance()
                    .find(|source| is_there(&source.path))
                    .map(|source| Identity::Source(source.number)),
                spot => take.get(spot).map(|_| spot),
            };
            let Some(identity) = found else { return Some(new) };
            new.identity = identity;
        }
        new.copy_from(&take, version.edited.heir_of(new.identity), turn)?;
        new.link = Some((Arc::downgrade(ormia), Some(version.lineage.clone())));
        // In another take, or in another project's copy of this one, its number may stand for somebody else.
        let is_linked = self.link.as_ref().is_some_and(|(own, lineage)| {
            own.as_ptr() == Arc::as_ptr(ormia) && lineage.as_ref() == Some(&version.lineage)
        });
        let is_alike = || self.lane.as_ref().zip(new.lane.as_ref()).is_none_or(|(own, new)| own.path == new.path);
        (is_linked || is_alike()).then_some(new)
    }

    fn pack(&self) -> String {
        let Self { origin, identity, name, home, lane, .. } = self.clone();
        let lane = lane.map(|lane| (lane.start_s, lane.turn.to_array(), StoredPath::from(&lane.path)));
        let home_deg = [home.azimuth_deg(), home.elevation_deg()];
        take_file::pack_json(&StoredPick { origin, identity, name, home_deg, lane })
    }

    fn unpack(packed: &str) -> Result<Self> {
        let StoredPick { origin, identity, name, home_deg, lane } =
            serde_json::from_str(&take_file::unpack_json(packed)?)?;
        let lane = lane
            .map(|(start_s, turn, path)| path.path().map(|path| Lane { start_s, turn: Quat::from_array(turn), path }))
            .transpose()?;
        Ok(Self { name, lane, ..Self::new(origin, identity, Direction::from_degrees(home_deg[0], home_deg[1])) })
    }
}

#[derive(Default)]
struct State {
    pick: Option<Pick>,
    /// As the project held it, until it changes.
    packed: Option<String>,
    to_audio: Option<Input<Option<Pick>>>,
}

#[derive(Default)]
pub struct PickStore(Mutex<State>);

impl State {
    fn replace(&mut self, pick: Option<Pick>) {
        self.to_audio.iter_mut().for_each(|input| input.write(pick.clone()));
        self.pick = pick;
    }
}

impl PickStore {
    pub fn get(&self) -> Option<Pick> {
        lock(&self.0).pick.clone()
    }

    pub fn is_damaged(&self) -> bool {
        let state = lock(&self.0);
        state.pick.is_none() && state.packed.is_some()
    }

    pub fn choose(&self, pick: Option<Pick>) {
        let mut state = lock(&self.0);
        state.replace(pick);
        state.packed = None;
    }

    /// The audio thread's end of a wait-free channel. It takes the place of any earlier one.
    pub fn reader(&self) -> Output<Option<Pick>> {
        let mut state = lock(&self.0);
        let (input, output) = triple_buffer(&state.pick);
        state.to_audio = Some(input);
        output
    }

    /// Tells whether what the project saves has changed.
    pub fn refresh(&self, ormias: &[Arc<Shared>]) -> bool {
        let mut state = lock(&self.0);
        let Some(pick) = &state.pick else { return false };
        // While the Ormia that it is linked to lives, no copy of that one counts.
        let linked =
            pick.link.as_ref().and_then(|(own, _)| ormias.iter().find(|ormia| Arc::as_ptr(ormia) == own.as_ptr()));
        let candidates = linked.map_or(ormias, std::slice::from_ref);
        let new = candidates
            .iter()
            .find_map(|ormia| pick.updated(ormia))
            .unwrap_or_else(|| Pick { live: None, ..pick.clone() });
        let has_changed = (new.identity, &new.name, &new.lane) != (pick.identity, &pick.name, &pick.lane);
        state.replace(Some(new));
        state.packed.take_if(|_| has_changed);
        has_changed
    }
}

impl PersistentField<'_, Option<String>> for PickStore {
    fn set(&self, packed: Option<String>) {
        let mut state = lock(&self.0);
        state.replace(packed.as_deref().and_then(|packed| Pick::unpack(packed).ok()));
        state.packed = packed;
        drop(state);
        crate::directory::refresh();
    }

    fn map<F: Fn(&Option<String>) -> R, R>(&self, read: F) -> R {
        let State { pick, packed, .. } = &mut *lock(&self.0);
        if packed.is_none() {
            *packed = pick.as_ref().map(Pick::pack);
        }
        read(packed)
    }
}
