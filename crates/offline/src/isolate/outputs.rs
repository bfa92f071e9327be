//! Writes the sources, takes them out of the recording along their paths, and pans them back at a higher order.

use anyhow::{Context, Result};
use ormia_core::{Aim, TrackPanner, take::TakeSource};
use ormia_io::{
    FileSet,
    adm::{AdmOutput, BED_CHANNELS, Object},
    audio::WavOutput,
};

use super::{Block, Isolation, IsolationPlan, SceneReader};
use crate::WholeTake;

const PART: usize = 4_096;

pub struct Outputs<'a> {
    whole: &'a WholeTake,
    plan: &'a IsolationPlan,
    reader: SceneReader,
    sources: Vec<(&'a TakeSource, TrackPanner, WavOutput)>,
    rest: WavOutput,
    scene: Option<(Vec<Vec<f32>>, WavOutput)>,
    adm: Option<AdmOutput>,
    panned: Vec<Vec<f32>>,
    position: i64,
}

fn interleaved<'a>(channels: &'a [&[f32]]) -> impl Iterator<Item = f32> + 'a {
    (0..channels[0].len()).flat_map(move |n| channels.iter().map(move |channel| channel[n]))
}

fn slices(bus: &[Vec<f32>]) -> Vec<&[f32]> {
    bus.iter().map(Vec::as_slice).collect()
}

impl<'a> Outputs<'a> {
    pub fn create(whole: &'a WholeTake, plan: &'a IsolationPlan) -> Result<Self> {
        let reader = SceneReader::all_orders(&whole.report)?;
        let mut header = reader.header().clone();
        header.frames = Some(whole.report.frames);
        let create = |path, channels| {
            let mut header = header.clone();
            header.channels = channels;
            WavOutput::create_signed(path, &header)
        };
        let source = |(identity, path): &'a (_, std::path::PathBuf)| {
            let source = whole.take.get(*identity).with_context(|| format!("the take has no {}", identity.name()))?;
            Ok((source, TrackPanner::new(header.sample_rate_hz, 1), create(path, 1)?))
        };
        let scene_channels = plan.scene.as_ref().map_or(0, |(order, _)| (order + 1).pow(2));
        let scene = plan.scene.as_ref().map(|(_, path)| create(path, scene_channels)).transpose()?;
        Ok(Self {
            sources: plan.sources.iter().map(source).collect::<Result<_>>()?,
            rest: create(&plan.rest, reader.channels())?,
            scene: scene.map(|file| (vec![Vec::new(); scene_channels], file)),
            adm: plan.adm.as_ref().map(|(_, path)| AdmOutput::create(path, &header, plan.sources.len())).transpose()?,
            panned: vec![vec![0.0; PART]; scene_channels.max(reader.channels())],
            position: 0,
            whole,
            plan,
            reader,
        })
    }

    pub fn write(&mut self, block: &Block) -> Result<()> {
        for first in (0..block.length).step_by(PART) {
            let part = first..block.length.min(first + PART);
            let stem = |(identity, _): &(_, _)| {
                let stem = block.stems.iter().find(|(own, _)| own == identity);
                stem.map_or(&[0.0; PART][..part.len()], |(_, stem)| &stem[part.clone()])
            };
            self.write_part(&Vec::from_iter(self.plan.sources.iter().map(stem)), part.len())?;
        }
        Ok(())
    }

    fn write_part(&mut self, stems: &[&[f32]], count: usize) -> Result<()> {
        let (start_s, rate_hz) = (self.start_s(), f64::from(self.reader.header().sample_rate_hz));
        let rest = self.reader.read(count)?;
        let scene = self.scene.as_mut().map_or(&mut [][..], |(bus, _)| bus);
        for (index, channel) in scene.iter_mut().enumerate() {
            channel.clear();
            channel.extend(rest.get(index).into_iter().flatten());
            channel.resize(count, 0.0);
        }
        for ((source, panner, file), stem) in self.sources.iter_mut().zip(stems) {
            file.write(stem.iter().copied())?;
            if stem.iter().all(|&sample| sample == 0.0) {
                continue;
            }
            let mut panned = Vec::from_iter(self.panned.iter_mut().map(|channel| &mut channel[..count]));
            panned[0].copy_from_slice(stem);
            let aim = |position: i64| Aim::At(source.path.direction_after(start_s + position as f64 / rate_hz));
            panner.process(&mut panned, self.position, aim);
            // In the recording's own orders the scene stays as it is, since what leaves the rest comes back.
            let higher = scene.iter_mut().skip(rest.len()).map(|channel| (channel, 1.0));
            for ((sum, sign), panned) in rest.iter_mut().map(|channel| (channel, -1.0)).chain(higher).zip(panned) {
                sum.iter_mut().zip(panned).for_each(|(sum, sample)| *sum += sign * *sample);
            }
        }
        let rest = slices(rest);
        self.rest.write(interleaved(&rest))?;
        self.scene.iter_mut().try_for_each(|(bus, file)| file.write(interleaved(&slices(bus))))?;
        let tracks = [&rest[..BED_CHANNELS], stems].concat();
        self.adm.iter_mut().try_for_each(|file| file.write(&Vec::from_iter(interleaved(&tracks))))?;
        self.position += count as i64;
        Ok(())
    }

    /// Of the recording, from the take's start.
    fn start_s(&self) -> f64 {
        self.whole.report.start_s - self.whole.take.start_s
    }

    pub fn finish(self) -> Result<Isolation> {
        let (start_s, take) = (self.start_s(), &self.whole.take);
        let objects = self.sources.iter().zip(&self.plan.sources);
        let objects = Vec::from_iter(objects.map(|((source, ..), (identity, _))| Object {
            name: take.name(*identity),
            path: &source.path,
            start_s,
        }));
        let adm = self.adm.zip(self.plan.adm.as_ref()).map(|(file, (title, _))| file.finish(title, &objects));
        let (adm, lowered_db) = adm.transpose()?.unzip();
        let waves =
            self.sources.into_iter().map(|(.., file)| file).chain([self.rest]).chain(self.scene.map(|(_, file)| file));
        let files = waves.map(WavOutput::finish).chain(adm.map(Ok)).collect::<Result<_>>()?;
        Ok(Isolation { files: FileSet { files, stale: Vec::new() }, adm_lowered_db: lowered_db.unwrap_or(0.0) })
    }
}
