//! Each source of a take as a file of its own, with what is left of the scene.

mod live;
mod live_sources;
mod outputs;
mod scene_reader;
mod whole;

use std::path::PathBuf;

use anyhow::{Result, ensure};
pub(crate) use live_sources::LiveSources;
use ormia_core::take::Identity;
use ormia_io::FileSet;

use self::{live::LiveStems, outputs::Outputs, scene_reader::SceneReader, whole::WholeStems};
use crate::WholeTake;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// Each stretch is heard before it is isolated.
    Whole,
    /// As the plugin does it with a take.
    Causal,
    /// As the plugin does it without one. The take must be from [`crate::Locator::live_take`].
    Live,
}

/// What to write. Sources without a file stay in the rest.
#[derive(Debug, Clone)]
pub struct IsolationPlan {
    pub method: Method,
    pub sources: Vec<(Identity, PathBuf)>,
    pub rest: PathBuf,
    /// The sources panned over the rest, at an order from 1 to 7.
    pub scene: Option<(usize, PathBuf)>,
    /// With its title.
    pub adm: Option<(String, PathBuf)>,
}

pub struct Isolation {
    /// They take their names once they are committed.
    pub files: FileSet,
    /// How far the ADM file was lowered so as not to clip.
    pub adm_lowered_db: f32,
}

/// The next samples of the sources that sound in them.
#[derive(Default)]
struct Block {
    length: usize,
    stems: Vec<(Identity, Vec<f32>)>,
}

impl Block {
    /// Zeros, if it is new.
    fn stem(&mut self, source: Identity) -> &mut [f32] {
        let index = self.stems.iter().position(|(own, _)| *own == source).unwrap_or_else(|| {
            self.stems.push((source, vec![0.0; self.length]));
            self.stems.len() - 1
        });
        &mut self.stems[index].1
    }
}

/// The sum of overlapping windows, which is handed on as far as it is complete.
struct Sums {
    unfinished: Block,
    /// The samples that are still to be dropped, since they lie before the recording.
    lead: usize,
}

impl Sums {
    /// Makes room for windows that reach this far.
    fn open(&mut self, length: usize) -> &mut Block {
        self.unfinished.length = length;
        self.unfinished.stems.iter_mut().for_each(|(_, stem)| stem.resize(length, 0.0));
        &mut self.unfinished
    }

    fn take(&mut self, complete: usize) -> Block {
        let (mut stems, lead) = (std::mem::take(&mut self.unfinished.stems), std::mem::take(&mut self.lead));
        for (source, stem) in &mut stems {
            let tail = stem.split_off(complete);
            self.unfinished.stems.extend(tail.iter().any(|&sample| sample != 0.0).then_some((*source, tail)));
            stem.drain(..lead);
        }
        Block { length: complete - lead, stems }
    }
}

impl WholeTake {
    /// `on_progress` is told how many seconds are done.
    pub fn isolate(&self, plan: &IsolationPlan, mut on_progress: impl FnMut(f64)) -> Result<Isolation> {
        ensure!(
            !self.take.is_turning,
            "the microphone's orientation changed during this take, so its paths do not fit the recording"
        );
        let (mut reader, mut outputs) = (SceneReader::first_order(&self.report)?, Outputs::create(self, plan)?);
        let (rate_hz, length) = (reader.header().sample_rate_hz, self.report.frames);
        let mut next: Box<dyn FnMut() -> Result<Block> + '_> = if plan.method == Method::Whole {
            let mut stems = WholeStems::new(self, rate_hz)?;
            Box::new(move || stems.next(&mut reader))
        } else {
            let mut stems = LiveStems::new(self, rate_hz, plan.method)?;
            Box::new(move || stems.next(&mut reader))
        };
        let (mut block, mut done) = (next()?, 0);
        while done < length {
            block.length = block.length.min((length - done) as usize);
            done += block.length as u64;
            // The files are written beside the work on the next block.
            let mut written = Ok(());
            let following = rayon::in_place_scope(|scope| {
                scope.spawn(|_| written = outputs.write(&block));
                if done < length { next() } else { Ok(Block::default()) }
            });
            block = written.and(following)?;
            on_progress(done as f64 / f64::from(rate_hz));
        }
        outputs.finish()
    }
}
