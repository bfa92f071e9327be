//! Records a pass against the host's timeline, to save as the files that `ormia locate` writes.

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use anyhow::{Context, Result};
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
        is_saved: bool,
    },
}

/// One estimate, which describes the moment `lead` steps before its own, counted from `timeline_s`.
#[derive(Debug, Clone, Copy)]
pub struct PassStep {
    pub timeline_s: f64,
    pub lead: u64,
    pub estimate: Estimate,
    pub controls: Controls,
    pub scaling: Scaling,
}

struct Pass {
    take: Take,
    rows: Vec<(f64, Source)>,
    from_s: f64,
    is_saved: AtomicBool,
}

#[derive(Default)]
struct Passes {
    under_way: Option<Pass>,
    /// It stays until a new one has something in it.
    finished: Option<Arc<Pass>>,
}

/// The worker writes, and the editor arms and saves.
#[derive(Default)]
pub struct Recorder {
    /// Changed only with `passes` locked. The audio thread reads it.
    is_armed: AtomicBool,
    passes: Mutex<Passes>,
}

impl Recorder {
    pub fn is_armed(&self) -> bool {
        self.is_armed.load(Relaxed)
    }

    pub fn arm(&self) {
        let _passes = lock(&self.passes);
        self.is_armed.store(true, Relaxed);
    }

    pub fn stop(&self) {
        let mut passes = lock(&self.passes);
        self.finish(&mut passes);
        self.is_armed.store(false, Relaxed);
    }

    pub fn state(&self) -> RecorderState {
        let passes = lock(&self.passes);
        match (&passes.under_way, &passes.finished) {
            (Some(pass), _) => RecorderState::Recording { seconds: pass.take.end_s() - pass.from_s },
            _ if self.is_armed() => RecorderState::Armed,
            (_, Some(pass)) => RecorderState::Holding {
                from_s: pass.from_s,
                to_s: pass.take.end_s(),
                is_saved: pass.is_saved.load(Relaxed),
            },
            _ => RecorderState::Empty,
        }
    }

    pub fn push(&self, &PassStep { timeline_s, lead, ref estimate, ref controls, scaling }: &PassStep) {
        let mut passes = lock(&self.passes);
        let Some(step) = estimate.step.checked_sub(lead).filter(|_| self.is_armed()) else { return };
        if step > MAX_STEPS {
            return self.finish(&mut passes);
        }
        let time_s = timeline_s + step as f64 / f64::from(ESTIMATES_PER_SECOND);
        let pass = passes.under_way.get_or_insert_with(|| Pass {
            take: Take::new(timeline_s, scaling, lead == 0),
            rows: Vec::new(),
            from_s: time_s,
            is_saved: false.into(),
        });
        if pass.take.push(step as u32, controls) && step.is_multiple_of(ROW_STEPS) {
            pass.rows.extend(estimate.reported().map(|source| (time_s, source)));
        }
    }

    /// At a stop, a seek or a loop.
    pub fn end_pass(&self) {
        self.finish(&mut lock(&self.passes));
    }

    /// A pass without a source leaves the recorder armed.
    fn finish(&self, passes: &mut Passes) {
        let has_sources = |pass: &Pass| !pass.rows.is_empty() || pass.take.slots().next().is_some();
        if let Some(pass) = passes.under_way.take().filter(has_sources) {
            passes.finished = Some(Arc::new(pass));
            self.is_armed.store(false, Relaxed);
        }
    }

    /// Saves the finished pass in `folder`, under the first of `pass-1`, `pass-2`, … that replaces nothing.
    pub fn save(&self, folder: &Path, kind: FileKind, options: &SaveOptions) -> Result<Vec<PathBuf>> {
        anyhow::ensure!(folder.is_absolute(), "give the folder's full path");
        let pass = lock(&self.passes).finished.clone().context("no pass has been recorded")?;
        std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        let is_free = |path: &PathBuf| match kind {
            FileKind::Rows(_) => !path.exists(),
            FileKind::Automation(kind) => kind.files(path, 0..SLOTS).iter().all(|(file, _)| !file.exists()),
        };
        let path = (1..)
            .map(|number| folder.join(format!("pass-{number}.{}", kind.extension())))
            .find(is_free)
            .context("no free name")?;
        let files = match kind {
            FileKind::Rows(style) => {
                let mut rows = Rows::new(PendingFile::create(&path)?, style, false);
                pass.rows.iter().try_for_each(|(time_s, source)| rows.write(*time_s, *source))?;
                rows.finish()?.commit().map(|()| vec![path])
            }
            FileKind::Automation(kind) => kind.save(&pass.take, &path, options),
        }?;
        pass.is_saved.store(true, Relaxed);
        Ok(files)
    }
}

#[cfg(test)]
mod tests {
    use ormia_core::{Direction, control::Control};

    use super::*;

    #[test]
    fn stopping_while_the_worker_writes_keeps_the_whole_pass_and_starts_no_other() {
        let controls =
            [Some(Control { direction: Direction::LEFT, confidence: 1.0, track: Some(0) }), None, None, None];
        for _ in 0..200 {
            let (recorder, is_over) = (Recorder::default(), AtomicBool::new(false));
            recorder.arm();
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    for step in (1..MAX_STEPS).take_while(|_| !is_over.load(Relaxed)) {
                        let estimate = Estimate::new(step, 0, []);
                        recorder.push(&PassStep {
                            timeline_s: 0.0,
                            lead: 0,
                            estimate,
                            controls,
                            scaling: Scaling::Sparta,
                        });
                    }
                });
                while recorder.state() == RecorderState::Armed {
                    std::thread::yield_now();
                }
                recorder.stop();
                is_over.store(true, Relaxed);
            });
            recorder.end_pass();
            assert!(matches!(recorder.state(), RecorderState::Holding { from_s: 0.01, .. }));
        }
    }
}
