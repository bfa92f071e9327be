//! The plugin's causal isolation, with its latency taken out.

use anyhow::Result;
use ormia_core::{
    Analyzer, Frame,
    isolate::{Isolator, Transform},
};

use super::{Block, Method, SceneReader, Sums};
use crate::{WholeTake, spots::SpotStreams};

const BLOCK_FRAMES: usize = 32;

pub struct LiveStems<'a> {
    whole: &'a WholeTake,
    /// Unless the take says where the sources are.
    analysis: Option<(Analyzer, SpotStreams)>,
    isolator: Isolator,
    transform: Transform,
    audio: Vec<Frame>,
    position: usize,
    sums: Sums,
}

impl<'a> LiveStems<'a> {
    pub fn new(whole: &'a WholeTake, rate_hz: u32, method: Method) -> Result<Self> {
        let report = &whole.report;
        let analysis = || anyhow::Ok((Analyzer::new(rate_hz, report.settings)?, report.job.spots.stream(rate_hz)?));
        let (isolator, transform) = (Isolator::new(rate_hz)?, Transform::new(rate_hz));
        let sums = Sums { unfinished: Block::default(), lead: isolator.hop() };
        let analysis = (method == Method::Live).then(analysis).transpose()?;
        Ok(Self { whole, analysis, isolator, transform, audio: Vec::new(), position: 0, sums })
    }

    pub fn next(&mut self, reader: &mut SceneReader) -> Result<Block> {
        let Self { whole, analysis, isolator, transform, audio, position, sums } = self;
        let (hop, rate_hz) = (isolator.hop(), f64::from(reader.header().sample_rate_hz));
        let block = sums.open((BLOCK_FRAMES + 1) * hop);
        for frame in 0..BLOCK_FRAMES {
            audio.clear();
            reader.read_frames(hop, audio)?;
            if let Some((analyzer, spots)) = analysis {
                let report =
                    |estimate: &_| ormia_core::Estimate::guides(estimate).for_each(|guide| isolator.report(guide));
                analyzer.push_with_spots(reader.as_recorded(), spots.read(hop)?, report);
            } else {
                let step = whole.take.step_at(whole.report.start_s + *position as f64 / rate_hz);
                whole.take.guides(step).for_each(|guide| isolator.report(guide));
            }
            isolator.push(audio);
            *position += hop;
            for (guide, isolated) in isolator.sources() {
                transform.synthesise(&isolated.sound, &mut block.stem(guide.source)[frame * hop..]);
            }
        }
        Ok(sums.take(BLOCK_FRAMES * hop))
    }
}
