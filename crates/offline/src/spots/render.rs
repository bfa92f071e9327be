//! Writes the spots panned into the scene. It follows the analysis, so each spot is in place from its first sound.

use std::path::Path;

use anyhow::Result;
use ormia_core::{
    ESTIMATES_PER_SECOND, MAX_SPOT_DELAY_MS, Output, Panner, PannerSettings, Placements, SPOTS, Settings, Step,
};

use super::Spots;
use ormia_io::audio::{Recording, WavOutput};

/// A placement is kept every this many steps, and applies as many before it was known.
const STRIDE: u64 = 5;
/// A spot's first placement is rough, so the time before takes the one from this many entries later.
const SETTLING: usize = 20;

const BLOCK: usize = 512;

#[derive(Debug, Clone, Copy)]
pub struct SpotMix {
    pub output: Output,
    pub gains: [f32; SPOTS],
}

/// Where each spot was, through the recording.
#[derive(Default)]
pub struct PlacementLog(Vec<Placements>);

impl PlacementLog {
    pub fn push(&mut self, step: &Step) {
        if step.latest.step.is_multiple_of(STRIDE) {
            self.0.push(step.found_spots);
        }
    }

    /// Its median delay and its last polarity, or `None` if it was never found.
    pub fn typical(&self, spot: usize) -> Option<(f32, bool)> {
        let found = self.0.iter().filter_map(|placements| placements[spot]);
        let mut delays: Vec<f32> = found.clone().map(|placement| placement.delay_ms).collect();
        delays.sort_by(f32::total_cmp);
        Some((*delays.get(delays.len() / 2)?, { found }.next_back()?.inverted))
    }

    /// Gives each spot that was ever found a placement at every time.
    fn fill_gaps(&mut self) {
        for spot in 0..SPOTS {
            let Some(first) = self.0.iter().position(|placements| placements[spot].is_some()) else { continue };
            let settled = (first + SETTLING).min(self.0.len() - 1);
            let mut held = self.0[first..=settled].iter().rev().find_map(|placements| placements[spot]);
            for (index, placements) in self.0.iter_mut().enumerate() {
                held = placements[spot].filter(|_| index > settled).or(held);
                placements[spot] = held;
            }
        }
    }
}

/// A spot that was never found is left out.
pub fn render(
    mut main: Recording,
    spots: &Spots,
    mut log: PlacementLog,
    (settings, SpotMix { output, gains }): (&Settings, SpotMix),
    path: &Path,
) -> Result<()> {
    let (rate_hz, channels) = (main.header.sample_rate_hz, main.header.channels);
    // Spots are read early and delayed again, so that one that lags the main audio can be aligned too.
    let latency = (MAX_SPOT_DELAY_MS + 5.0) as usize * rate_hz as usize / 1000;
    let mut streams = spots.stream(rate_hz)?;
    let gains = std::array::from_fn(|spot| if log.typical(spot).is_some() { gains[spot] } else { 0.0 });
    let panning = PannerSettings { output, gains, align: [true; SPOTS], latency };
    log.fill_gaps();
    let (mut file, mut panner) = (WavOutput::create(path, &main.header)?, Panner::new(rate_hz, channels, settings));
    let (mut bus, mut spot_bus) = (vec![Vec::new(); channels], [const { Vec::new() }; SPOTS]);
    split(streams.read(latency)?.as_flattened(), &mut spot_bus);
    bus.fill(vec![0.0; latency]);
    let mut pan = |bus: &mut [Vec<f32>], spot_bus: &[Vec<f32>; SPOTS], done: usize| {
        let entry = (done as u64 * u64::from(ESTIMATES_PER_SECOND) / (STRIDE * u64::from(rate_hz))) as usize;
        let placements = log.0.get(entry).or(log.0.last()).copied().unwrap_or_default();
        let mut channels: Vec<&mut [f32]> = bus.iter_mut().map(Vec::as_mut_slice).collect();
        panner.process(
            &mut channels,
            &spot_bus.each_ref().map(Vec::as_slice),
            0..spot_bus[0].len(),
            (settings, &panning),
            &placements,
        );
    };
    pan(&mut bus, &spot_bus, 0);
    let mut done = 0;
    while let Some(samples) = main.read_all_orders()? {
        for block in samples.chunks(channels * BLOCK) {
            let count = block.len() / channels;
            split(block, &mut bus);
            split(streams.read(count)?.as_flattened(), &mut spot_bus);
            pan(&mut bus, &spot_bus, done);
            file.write((0..count).flat_map(|n| bus.iter().map(move |channel| channel[n])))?;
            done += count;
        }
    }
    file.finish()
}

fn split(interleaved: &[f32], channels: &mut [Vec<f32>]) {
    let width = channels.len();
    for (index, channel) in channels.iter_mut().enumerate() {
        channel.clear();
        channel.extend(interleaved.iter().skip(index).step_by(width));
    }
}
