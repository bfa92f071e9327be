//! Records a pass against the host's timeline, to save as the files that `ormia locate` writes.

use std::{
    path::{Path, PathBuf},
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use anyhow::{Context, Result};
use nice_plug::util::permit_alloc;
use ormia_core::{
    ESTIMATES_PER_SECOND, Estimate, Source,
    control::{Controls, SLOTS, Scaling},
};
use ormia_export::{FileKind, PendingFile, Rows, SaveOptions, Take};

use crate::shared::lock;

const ROW_STEPS: u64 = ESTIMATES_PER_SECOND as u64 / 10;
/// A pass ends by itself after twelve hours.
const MAX_STEPS: u64 = 12 * 3600 * ESTIMATES_PER_SECOND as u64;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum RecorderState {
    Empty,
    /// Waiting for playback with a source in it.
    Armed,
    Recording {
        seconds: f64,
    },
    Holding {
        from_s: f64,
        to_s: f64,
    },
}

#[derive(Clone)]
struct Pass {
    take: Take,
    rows: Vec<(f64, Source)>,
    from_s: f64,
}

/// The engine writes, and the editor arms and saves.
#[derive(Default)]
pub struct Recorder {
    is_armed: AtomicBool,
    /// The pass under way, and the last finished one, which stays until a new one has something in it.
    passes: Mutex<(Option<Pass>, Option<Pass>)>,
}

impl Recorder {
    pub fn arm(&self) {
        self.is_armed.store(true, Relaxed);
    }

    pub fn stop(&self) {
        self.end_pass();
        self.is_armed.store(false, Relaxed);
    }

    pub fn state(&self) -> RecorderState {
        match (&*lock(&self.passes), self.is_armed.load(Relaxed)) {
            ((Some(pass), _), true) => RecorderState::Recording { seconds: pass.take.end_s() - pass.from_s },
            (_, true) => RecorderState::Armed,
            ((_, Some(pass)), false) => RecorderState::Holding { from_s: pass.from_s, to_s: pass.take.end_s() },
            _ => RecorderState::Empty,
        }
    }

    /// `estimate` describes the moment `lead` steps before its own, counted from `timeline_s`.
    pub fn push(&self, timeline_s: f64, lead: u64, estimate: &Estimate, controls: &Controls, scaling: Scaling) {
        let Some(step) = estimate.step.checked_sub(lead).filter(|_| self.is_armed.load(Relaxed)) else { return };
        if step > MAX_STEPS {
            return self.end_pass();
        }
        // This runs on the audio thread only in a render.
        permit_alloc(|| {
            let time_s = timeline_s + step as f64 / f64::from(ESTIMATES_PER_SECOND);
            let mut passes = lock(&self.passes);
            let start = || Pass { take: Take::new(timeline_s, scaling, lead == 0), rows: Vec::new(), from_s: time_s };
            let pass = passes.0.get_or_insert_with(start);
            pass.take.push(step as u32, controls);
            if step.is_multiple_of(ROW_STEPS) {
                pass.rows.extend(estimate.reported().map(|source| (time_s, source)));
            }
        });
    }

    /// At a stop, a seek or a loop. A pass without a source leaves the recorder armed.
    pub fn end_pass(&self) {
        if self.is_armed.load(Relaxed) {
            permit_alloc(|| {
                let mut passes = lock(&self.passes);
                if let Some(pass) =
                    passes.0.take().filter(|pass| !pass.rows.is_empty() || pass.take.slots().next().is_some())
                {
                    passes.1 = Some(pass);
                    self.is_armed.store(false, Relaxed);
                }
            });
        }
    }

    /// Saves the finished pass in `folder`, under the first of `pass-1`, `pass-2`, … that replaces nothing.
    pub fn save(&self, folder: &Path, kind: FileKind, options: &SaveOptions) -> Result<Vec<PathBuf>> {
        anyhow::ensure!(folder.is_absolute(), "give the folder's full path");
        let pass = lock(&self.passes).1.clone().context("no pass has been recorded")?;
        std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        let is_free = |path: &PathBuf| match kind {
            FileKind::Rows(_) => !path.exists(),
            FileKind::Automation(kind) => kind.files(path, 0..SLOTS).iter().all(|(file, _)| !file.exists()),
        };
        let path = (1..)
            .map(|number| folder.join(format!("pass-{number}.{}", kind.extension())))
            .find(is_free)
            .context("no free name")?;
        match kind {
            FileKind::Rows(style) => {
                let mut rows = Rows::new(PendingFile::create(&path)?, style, false);
                pass.rows.iter().try_for_each(|(time_s, source)| rows.write(*time_s, *source))?;
                rows.finish()?.commit().map(|()| vec![path])
            }
            FileKind::Automation(kind) => kind.save(&pass.take, &path, options),
        }
    }
}
