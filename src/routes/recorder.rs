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
    ESTIMATES_PER_SECOND, Estimate,
    control::{Controls, SLOTS, Scaling},
};
use ormia_io::{ControlLog, DEFAULT_ROW_INTERVAL_S, FileKind, PendingFile, Row, RowGrid, Rows, SaveOptions};

use crate::shared::lock;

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

/// One moment, whose step counts from `timeline_s`.
#[derive(Debug, Clone, Copy)]
pub struct PassStep {
    pub timeline_s: f64,
    pub estimate: Estimate,
    pub controls: Controls,
    pub scaling: Scaling,
}

struct Pass {
    log: ControlLog,
    rows: Vec<Row>,
    from_s: f64,
    is_saved: AtomicBool,
}

#[derive(Default)]
struct Passes {
    anticipates: bool,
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

    /// If the pass `anticipates`, each slot moves in the gap before its next source starts.
    pub fn arm(&self, anticipates: bool) {
        let mut passes = lock(&self.passes);
        passes.anticipates = anticipates;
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
            (Some(pass), _) => RecorderState::Recording { seconds: pass.log.end_s() - pass.from_s },
            _ if self.is_armed() => RecorderState::Armed,
            (_, Some(pass)) => RecorderState::Holding {
                from_s: pass.from_s,
                to_s: pass.log.end_s(),
                is_saved: pass.is_saved.load(Relaxed),
            },
            _ => RecorderState::Empty,
        }
    }

    pub fn push(&self, &PassStep { timeline_s, ref estimate, ref controls, scaling }: &PassStep) {
        let mut passes = lock(&self.passes);
        if !self.is_armed() || estimate.step == 0 {
            return;
        }
        if estimate.step > MAX_STEPS {
            return self.finish(&mut passes);
        }
        let anticipates = passes.anticipates;
        let pass = passes.under_way.get_or_insert_with(|| Pass {
            log: ControlLog::new(timeline_s, scaling, anticipates),
            rows: Vec::new(),
            from_s: timeline_s + estimate.time_s(),
            is_saved: false.into(),
        });
        if pass.log.push(estimate.step, controls) {
            pass.rows.extend(RowGrid { start_s: timeline_s, interval_s: DEFAULT_ROW_INTERVAL_S }.rows(estimate));
        }
    }

    /// At a stop, a seek or a loop.
    pub fn end_pass(&self) {
        self.finish(&mut lock(&self.passes));
    }

    /// A pass without a source leaves the recorder armed.
    fn finish(&self, passes: &mut Passes) {
        let has_sources = |pass: &Pass| !pass.rows.is_empty() || pass.log.slots().next().is_some();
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
                pass.rows.iter().try_for_each(|&row| rows.write(row))?;
                rows.finish()?.commit().map(|()| vec![path])
            }
            FileKind::Automation(kind) => {
                kind.write(&pass.log, &path, options).and_then(|(set, names)| set.commit().map(|()| names))
            }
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
        let control = Control { direction: Direction::LEFT, confidence: 1.0, track: Some(0) };
        let controls = std::array::from_fn(|slot| (slot == 0).then_some(control));
        for _ in 0..200 {
            let (recorder, is_over) = (Recorder::default(), AtomicBool::new(false));
            recorder.arm(true);
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    for step in (1..MAX_STEPS).take_while(|_| !is_over.load(Relaxed)) {
                        let estimate = Estimate::new(step, 0, []);
                        recorder.push(&PassStep { timeline_s: 0.0, estimate, controls, scaling: Scaling::Sparta });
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
