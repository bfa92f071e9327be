//! Makes a take of the parts that have been captured, and splices it into the project's.

use std::{
    ops::Range,
    sync::{Arc, Mutex, Weak, atomic::Ordering::SeqCst},
};

use anyhow::{Context, Result, ensure};
use ormia_core::{
    Settings,
    take::{BLOCK_S, BLOCK_STEPS, MAX_STEPS, Part, SpotPlace, Take},
};
use ormia_io::take_file;

use super::{Jobs, Version, jobs::Progress};
use crate::shared::{Shared, lock};

const TOO_FAR: &str = "the take was moved meanwhile, or would span more than a day";

pub struct Heard {
    pub start_s: f64,
    pub part: Part,
    pub settings: Settings,
    pub is_turning: bool,
}

#[derive(Default)]
pub struct Builder {
    waiting: Mutex<Vec<Heard>>,
    /// The parts that are analysed again with each new one, since voices tell more than places, and the analysis that
    /// they went into. Its lock makes builds take turns.
    built: Mutex<(Vec<Heard>, Weak<Take>)>,
    /// The stretch of the timeline that is being captured.
    pub hearing_s: Mutex<Option<Range<f64>>>,
}

/// Counts a build for as long as it lives, however that ends.
struct Pending(Arc<Shared>);

impl Drop for Pending {
    fn drop(&mut self) {
        self.0.params.take.backlog.builds.fetch_sub(1, SeqCst);
    }
}

impl Builder {
    pub(super) fn add(shared: &Arc<Shared>, heard: Heard) {
        lock(&shared.builder.waiting).push(heard);
        shared.params.take.backlog.builds.fetch_add(1, SeqCst);
        let pending = Pending(shared.clone());
        Jobs::start(shared, "Building the take", move |shared, progress| {
            let _pending = pending;
            let mut built = lock(&shared.builder.built);
            let (mut waiting, mut outcome) =
                (std::mem::take(&mut *lock(&shared.builder.waiting)).into_iter().peekable(), Ok(None));
            while let Some(first) = waiting.next() {
                let mut fresh = vec![first];
                while let Some(next) = waiting.next_if(|next| next.goes_with(&fresh[0])) {
                    fresh.push(next);
                }
                outcome = build(shared, &mut built, fresh, progress).and(outcome);
            }
            outcome
        });
    }
}

impl Heard {
    fn goes_with(&self, other: &Self) -> bool {
        let frame = |heard: &Self| (heard.settings.format, (!heard.is_turning).then_some(heard.settings.orientation));
        frame(self) == frame(other)
    }
}

fn analysis_of(version: &Option<Version>) -> Weak<Take> {
    version.as_ref().map(|version| Arc::downgrade(&version.edited.analysis)).unwrap_or_default()
}

fn build(
    shared: &Shared,
    (earlier, analysis): &mut (Vec<Heard>, Weak<Take>),
    mut fresh: Vec<Heard>,
    progress: &Progress,
) -> Result<()> {
    let (mut take, mut built) = (None, Weak::new());
    shared.params.take.change(|before| {
        // After an undo, a move or a load, the earlier parts would bring back what the user has taken away.
        let count = earlier.len();
        earlier.retain(|part| analysis_of(&before).ptr_eq(analysis) && part.goes_with(&fresh[0]));
        let kept = take.take().filter(|_| earlier.len() == count);
        let new = take.insert(kept.map_or_else(|| take_of(&Vec::from_iter(earlier.iter().chain(&fresh))), Ok)?).clone();
        progress.check()?;
        let version = match before {
            Some(before) => {
                Version { edited: before.edited.spliced(new, before.next_number()).context(TOO_FAR)?, ..before }
            }
            None => Version::first(new.into()),
        };
        let version = Some(Version { edited: take_file::rounded(&version.edited)?, ..version });
        built = analysis_of(&version);
        Ok(version)
    })?;
    earlier.append(&mut fresh);
    *analysis = built;
    shared.announce_take();
    Ok(())
}

fn take_of(parts: &[&Heard]) -> Result<Take> {
    let (start_s, last) = (parts.iter().map(|heard| heard.start_s).fold(f64::MAX, f64::min), parts[parts.len() - 1]);
    let placed = parts.iter().map(|heard| (((heard.start_s - start_s) / BLOCK_S).round() as usize, &heard.part));
    ensure!(placed.clone().all(|(first, part)| (first + part.blocks()) as u64 <= MAX_STEPS / BLOCK_STEPS), TOO_FAR);
    let whole = Part::joined(placed);
    let take = whole.take(&last.settings, &vec![SpotPlace::Follow; whole.spot_count()]);
    let is_trusted = take.covered.iter().any(|span| take.doubtful.within(span.clone()).next() != Some(span));
    ensure!(is_trusted, "the input looks faulty, or in another format; put that right under Input, and play it again");
    Ok(Take { start_s, is_turning: last.is_turning, ..take })
}
