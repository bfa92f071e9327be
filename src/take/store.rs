//! Holds the take with its history, saves it with the project, and hands it to the audio thread.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use nice_plug::params::persist::PersistentField;
use ormia_core::take::{Edit, EditedTake, Playback, Take};
use ormia_io::take_file;
use triple_buffer::{Input, Output, triple_buffer};

use crate::shared::lock;

const UNDO_LEVELS: usize = 200;
/// Audio that has not come for this long is no longer playing.
const QUIET: Duration = Duration::from_millis(60);
/// A worker that is stuck in a call to the host must not hang it.
const LONGEST_FLUSH: Duration = Duration::from_secs(10);

/// The audio thread's end of a wait-free channel. A take that it has left is dropped by the writer.
pub type TakeReader = Output<Option<Arc<Playback>>>;

#[derive(Clone)]
pub struct Version {
    pub edited: EditedTake,
    pub lineage: Lineage,
}

/// Versions of a take in which a number always stands for the same source. It counts the numbers that have been used, so
/// that none is given twice, also after an undo.
#[derive(Clone, Default)]
pub struct Lineage(Arc<AtomicU32>);

impl PartialEq for Lineage {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Version {
    pub fn first(edited: EditedTake) -> Self {
        Self { edited, lineage: Lineage::default() }
    }

    pub fn next_number(&self) -> u32 {
        let own = self.edited.next_number();
        self.lineage.0.fetch_max(own, SeqCst).max(own)
    }
}

#[derive(Default)]
struct State {
    version: Option<Version>,
    playback: Option<Arc<Playback>>,
    undone: Vec<Option<Version>>,
    earlier: Vec<Option<Version>>,
    /// Counts the changes.
    revision: u64,
    /// As the project holds it, once that is known. A damaged one stays until it is replaced, so saving loses nothing.
    packed: Option<String>,
    damage: Option<String>,
    to_audio: Option<Input<Option<Arc<Playback>>>>,
}

impl State {
    /// Gives the version that it replaces.
    fn replace(&mut self, version: Option<Version>, playback: Option<Arc<Playback>>) -> Option<Version> {
        version.as_ref().map(Version::next_number);
        self.to_audio.iter_mut().for_each(|input| input.write(playback.clone()));
        (self.playback, self.revision, self.packed, self.damage) = (playback, self.revision + 1, None, None);
        std::mem::replace(&mut self.version, version)
    }

    fn advance(&mut self, version: Option<Version>, playback: Option<Arc<Playback>>) {
        let before = self.replace(version, playback);
        self.earlier.push(before);
        self.earlier.drain(..self.earlier.len().saturating_sub(UNDO_LEVELS));
        self.undone.clear();
    }
}

fn playback_of(version: &Option<Version>) -> Option<Arc<Playback>> {
    version.as_ref().map(|version| Arc::new(Playback::new(version.edited.result())))
}

/// Captured audio that is not in the take yet.
#[derive(Default)]
pub struct Backlog {
    /// The samples that the audio thread has written, and those that the capturer is done with.
    pub written: AtomicU64,
    pub handed_on: AtomicU64,
    /// Asks the capturer to end its part.
    pub wants_flush: AtomicBool,
    pub builds: AtomicUsize,
}

impl Backlog {
    /// Waits until all that has been captured is in the take. It takes no lock.
    pub fn settle(&self) {
        let (written, start) = (self.written.load(SeqCst), Instant::now());
        while self.handed_on.load(SeqCst) < written && start.elapsed() < LONGEST_FLUSH {
            self.wants_flush.store(true, SeqCst);
            thread::sleep(Duration::from_millis(1));
        }
        while self.builds.load(SeqCst) > 0 {
            thread::sleep(Duration::from_millis(1));
        }
    }

    /// The same, unless the capture is still going on, as during an automatic backup.
    fn settle_if_over(&self) {
        let written = self.written.load(SeqCst);
        if self.handed_on.load(SeqCst) < written {
            thread::sleep(QUIET);
        }
        if self.written.load(SeqCst) == written {
            self.settle();
        }
    }
}

#[derive(Default)]
pub struct TakeStore {
    state: Mutex<State>,
    pub backlog: Backlog,
}

impl TakeStore {
    /// With its edits applied.
    pub fn playback(&self) -> Option<Arc<Playback>> {
        lock(&self.state).playback.clone()
    }

    pub fn current(&self) -> Option<(Version, Arc<Playback>)> {
        let state = lock(&self.state);
        state.version.clone().zip(state.playback.clone())
    }

    /// Why the project's take could not be loaded.
    pub fn damage(&self) -> Option<String> {
        lock(&self.state).damage.clone()
    }

    /// Takes the place of any earlier reader.
    pub fn reader(&self) -> TakeReader {
        let mut state = lock(&self.state);
        let (input, output) = triple_buffer(&state.playback);
        state.to_audio = Some(input);
        output
    }

    /// `make` is given a number for a new source. An edit that does nothing is not kept.
    pub fn edit(&self, make: impl FnOnce(u32) -> Edit) {
        let mut state = lock(&self.state);
        let Some((mut version, playback)) = state.version.clone().zip(state.playback.as_ref()) else { return };
        let (edit, mut take) = (make(version.next_number()), Take::clone(playback));
        if take.apply(&edit).is_some() {
            version.edited.edits.push(edit);
            state.advance(Some(version), Some(Arc::new(Playback::new(take))));
        }
    }

    /// Any other change. It may take long, so it runs unlocked, and again if an edit has come between.
    pub fn change(&self, mut change: impl FnMut(Option<Version>) -> Result<Option<Version>>) -> Result<()> {
        loop {
            let (before, revision) = {
                let state = lock(&self.state);
                (state.version.clone(), state.revision)
            };
            let version = change(before)?;
            let (playback, mut state) = (playback_of(&version), lock(&self.state));
            if state.revision == revision {
                state.advance(version, playback);
                return Ok(());
            }
        }
    }

    /// Whether there is anything to undo, and to redo.
    pub fn history(&self) -> [bool; 2] {
        let state = lock(&self.state);
        [&state.earlier, &state.undone].map(|versions| !versions.is_empty())
    }

    pub fn undo(&self) {
        self.step(|state| [&mut state.earlier, &mut state.undone]);
    }

    pub fn redo(&self) {
        self.step(|state| [&mut state.undone, &mut state.earlier]);
    }

    /// Moves to the last of the first list, and adds the version that it leaves to the second.
    fn step(&self, lists: fn(&mut State) -> [&mut Vec<Option<Version>>; 2]) {
        let mut state = lock(&self.state);
        if let Some(version) = lists(&mut state)[0].pop() {
            let playback = playback_of(&version);
            let left = state.replace(version, playback);
            lists(&mut state)[1].push(left);
        }
    }
}

impl PersistentField<'_, Option<String>> for TakeStore {
    fn set(&self, packed: Option<String>) {
        let (edited, damage) = match packed.as_deref().map(take_file::unpack).transpose() {
            Ok(edited) => (edited, None),
            Err(error) => (None, Some(error.to_string())),
        };
        // A host's own undo loads an earlier state of the same take.
        let is_same = |before: &Version| {
            edited.as_ref().is_some_and(|edited| edited.analysis.fingerprint == before.edited.analysis.fingerprint)
        };
        let lineage =
            self.current().map(|(before, _)| before).filter(is_same).map(|before| before.lineage).unwrap_or_default();
        let version = edited.map(|edited| Version { edited, lineage });
        let (playback, mut state) = (playback_of(&version), lock(&self.state));
        // A preset that takes away the take can be undone.
        match &state.version {
            Some(_) => state.advance(version, playback),
            None => drop(state.replace(version, playback)),
        }
        (state.packed, state.damage) = (packed, damage);
    }

    fn map<F: Fn(&Option<String>) -> R, R>(&self, read: F) -> R {
        self.backlog.settle_if_over();
        let State { packed, version, .. } = &mut *lock(&self.state);
        if packed.is_none() {
            *packed = version.as_ref().map(|version| take_file::pack(&version.edited));
        }
        read(packed)
    }
}
