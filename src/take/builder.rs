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
            let mut waiting = std::mem::take(&mut *lock(&shared.builder.waiting)).into_iter().peekable();
            while let Some(first) = waiting.next() {
                let (mut parts, analysis) = std::mem::take(&mut *built);
                // After an undo, a move or a load, the earlier parts would bring back what the user has taken away.
                let is_current = shared
                    .params
                    .take
                    .current()
                    .is_some_and(|(version, _)| std::ptr::eq(&*version.edited.analysis, analysis.as_ptr()));
                parts.retain(|part| is_current && part.goes_with(&first));
                parts.push(first);
                while let Some(next) = waiting.next_if(|next| next.goes_with(&parts[0])) {
                    parts.push(next);
                }
                let analysis = build(shared, &parts, progress)?;
                *built = (parts, analysis);
            }
            Ok(None)
        });
    }
}

impl Heard {
    fn goes_with(&self, other: &Self) -> bool {
        let frame = |heard: &Self| (heard.settings.format, (!heard.is_turning).then_some(heard.settings.orientation));
        frame(self) == frame(other)
    }
}

fn build(shared: &Shared, parts: &[Heard], progress: &Progress) -> Result<Weak<Take>> {
    let (start_s, last) = (parts.iter().map(|heard| heard.start_s).fold(f64::MAX, f64::min), &parts[parts.len() - 1]);
    let placed = parts.iter().map(|heard| (((heard.start_s - start_s) / BLOCK_S).round() as usize, &heard.part));
    ensure!(placed.clone().all(|(first, part)| (first + part.blocks()) as u64 <= MAX_STEPS / BLOCK_STEPS), TOO_FAR);
    let whole = Part::joined(placed);
    let take = whole.take(&last.settings, &vec![SpotPlace::Follow; whole.spot_count()]);
    let is_trusted = take.covered.iter().any(|span| take.doubtful.within(span.clone()).next() != Some(span));
    ensure!(is_trusted, "the input looks faulty, or in another format; put that right under Input, and play it again");
    let (take, mut analysis) = (Take { start_s, is_turning: last.is_turning, ..take }, Weak::new());
    shared.params.take.change(|before| {
        progress.check()?;
        let mut version = match before {
            Some(before) => Version { edited: before.edited.spliced(take.clone()).context(TOO_FAR)?, ..before },
            None => Version::first(take.clone().into()),
        };
        version.edited = take_file::rounded(&version.edited)?;
        analysis = Arc::downgrade(&version.edited.analysis);
        Ok(Some(version))
    })?;
    shared.announce_take();
    Ok(analysis)
}
