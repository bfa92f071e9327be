//! Isolates a recording stretch by stretch. The models hear each one first, and remember those before it.

use std::{ops::Range, sync::Arc};

use anyhow::Result;
use ormia_core::{
    Frame, Models,
    isolate::{Field, Guides, Mode, Real, Roster, Run, Separator, TILE, TileModel, Transform, Workspace},
};
use rayon::prelude::*;

use super::{Block, SceneReader, Sums};
use crate::WholeTake;

/// A stretch has at most this many frames, 20 s, and this many samples, which bounds the memory at high rates.
const STRETCH: (usize, usize) = (640, 1_200_000);
/// Pieces of this many frames are filtered side by side, each after a few frames of the one before.
const PIECE: usize = 128;
const WARM_UP: usize = 8;
/// The frames before a stretch that its first piece needs.
const PAST: usize = WARM_UP + Mode::MOST_TAPS;
/// Two sets of frames lie half a hop apart. The mean of their results has less noise than either.
const GRIDS: usize = 2;
/// The second has only this many tiles, up to 5 kHz, and fades out over this many bins.
const DOUBLED: (usize, f32) = (20, 24.0);

pub struct WholeStems<'a> {
    whole: &'a WholeTake,
    sample_rate_hz: u32,
    weights: Arc<Models>,
    transform: Transform,
    models: Vec<TileModel>,
    /// In each stretch.
    frames: usize,
    frames_done: usize,
    /// These start [`PAST`] frames before the stretch.
    audio: Vec<Frame>,
    guides: Vec<Guides>,
    /// By tile, grid and frame.
    spectra: Vec<Vec<Vec<Field>>>,
    roster: Roster,
    sums: Sums,
}

impl<'a> WholeStems<'a> {
    pub fn new(whole: &'a WholeTake, sample_rate_hz: u32) -> Result<Self> {
        let transform = Transform::new(sample_rate_hz);
        let (hop, lead) = (transform.hop(), transform.hop() * 3 / 2);
        let all_frames = (whole.report.frames as usize + lead).div_ceil(hop);
        let frames = all_frames.div_ceil(all_frames.div_ceil(STRETCH.0.min(STRETCH.1 / hop)));
        Ok(Self {
            whole,
            sample_rate_hz,
            weights: Models::embedded()?,
            models: Mode::Whole.models(&transform),
            frames,
            frames_done: 0,
            audio: vec![Frame::default(); PAST * hop + lead],
            guides: vec![Guides::default(); PAST],
            spectra: (0..transform.tiles())
                .map(|tile| vec![vec![Field::default(); PAST + frames]; if tile < DOUBLED.0 { GRIDS } else { 1 }])
                .collect(),
            roster: Roster::default(),
            sums: Sums { unfinished: Block::default(), lead },
            transform,
        })
    }

    pub fn next(&mut self, reader: &mut SceneReader) -> Result<Block> {
        let (hop, frames) = (self.transform.hop(), self.frames);
        for first in (0..frames).step_by(WARM_UP) {
            reader.read_frames(WARM_UP.min(frames - first) * hop, &mut self.audio)?;
        }
        self.plan();
        self.analyse();
        self.adapt();
        self.sums.open(frames * hop + hop * 3 / 2);
        let pieces = (0..frames).step_by(PIECE).map(|first| first..frames.min(first + PIECE));
        let jobs = Vec::from_iter(pieces.flat_map(|piece| (0..GRIDS).map(move |grid| (grid, piece.clone()))));
        let blocks = Vec::from_par_iter(
            jobs.par_iter().with_max_len(1).map(|(grid, piece)| self.separate(*grid, piece.clone())),
        );
        for ((grid, piece), block) in jobs.into_iter().zip(blocks) {
            for (source, stem) in block.stems {
                let sum = &mut self.sums.unfinished.stem(source)[piece.start * hop + grid * hop / GRIDS..];
                sum.iter_mut().zip(stem).for_each(|(sum, sample)| *sum += sample);
            }
        }
        self.audio.drain(..frames * hop);
        self.guides.drain(..frames);
        self.frames_done += frames;
        Ok(self.sums.take(frames * hop))
    }

    fn tiles(&self, grid: usize) -> usize {
        if grid == 0 { self.spectra.len() } else { DOUBLED.0 }
    }

    fn plan(&mut self) {
        let WholeTake { take, report, .. } = self.whole;
        let hop_s = self.transform.hop() as f64 / f64::from(self.sample_rate_hz);
        for frame in self.frames_done..self.frames_done + self.frames {
            // Between the middles of the two grids' windows.
            let step = take.step_at(report.start_s + (frame as f64 - 0.25) * hop_s);
            take.guides(step).for_each(|guide| self.roster.report(guide));
            self.guides.push(self.roster.end_frame());
        }
    }

    fn analyse(&mut self) {
        let (hop, count) = (self.transform.hop(), PAST + self.frames);
        for (grid, first) in (0..GRIDS).flat_map(|grid| (0..count).step_by(PIECE).map(move |first| (grid, first))) {
            let analyse = |transform: &mut Transform, frame: usize| {
                let mut fields = vec![Field::default(); self.tiles(grid)];
                transform.analyse_field(&self.audio[frame * hop + grid * hop / GRIDS..][..2 * hop], &mut fields);
                fields
            };
            let frames = (first..count.min(first + PIECE)).into_par_iter().with_min_len(8);
            let frames = Vec::from_par_iter(frames.map_init(|| self.transform.clone(), analyse));
            self.spectra.par_iter_mut().enumerate().filter(|(_, grids)| grid < grids.len()).for_each(
                |(tile, grids)| {
                    grids[grid][first..].iter_mut().zip(&frames).for_each(|(field, frame)| *field = frame[tile]);
                },
            );
        }
    }

    fn adapt(&mut self) {
        let (guides, tiles) = (&self.guides[PAST..], self.models.iter_mut().zip(&self.spectra));
        // In order, since the lowest tiles take longest.
        tiles.par_bridge().for_each_init(
            || Workspace::new(Mode::Whole, guides.len()),
            |workspace, (model, grids)| {
                model.adapt(&Vec::from_iter(grids.iter().map(|frames| Run { frames, guides })), workspace)
            },
        );
    }

    fn separate(&self, grid: usize, piece: Range<usize>) -> Block {
        let (mut transform, hop) = (self.transform.clone(), self.transform.hop());
        let models = &self.models[..self.models.len().min(self.tiles(grid))];
        let (mut separator, mut weighted) = (Separator::new(self.tiles(grid), models), Vec::new());
        let second = |bin: usize| ((DOUBLED.0 * TILE).saturating_sub(bin) as f32 / DOUBLED.1).min(1.0) / 2.0;
        let weight = |bin: usize| if grid == 0 { 1.0 - second(bin) } else { second(bin) };
        let weights = Vec::from_iter((0..self.tiles(grid)).map(|tile| Real::from_fn(|bin| weight(tile * TILE + bin))));
        let mut block = Block { length: (piece.len() + 1) * hop, stems: Vec::new() };
        for frame in PAST + piece.start - WARM_UP..PAST + piece.end {
            let frames = |tile: usize| &self.spectra[tile][grid][..=frame];
            separator.separate((models, &self.weights.isolation), (&frames, &self.guides[frame]), &mut |_, _, _, _| {});
            let Some(index) = frame.checked_sub(PAST + piece.start) else { continue };
            for (guide, isolated) in separator.sources() {
                weighted.clear();
                weighted.extend(isolated.sound.iter().zip(&weights).map(|(tile, weight)| *tile * *weight));
                transform.synthesise(&weighted, &mut block.stem(guide.source)[index * hop..]);
            }
        }
        block
    }
}
