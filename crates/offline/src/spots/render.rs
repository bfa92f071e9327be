//! Writes the spots panned into the scene, along their paths in the take.

use std::path::Path;

use anyhow::{Result, ensure};
use ormia_core::{Format, MAX_SPOT_DELAY_MS, Output, Panner, PannerSettings, SPOTS, Settings, take::Take};
use ormia_io::{
    PendingFile,
    audio::{Recording, WavOutput},
};

use super::Spots;
use crate::split;

const BLOCK: usize = 512;
/// The panner glides, so it is given each place this many steps early.
const LEAD_STEPS: i64 = 2;

#[derive(Debug, Clone, Copy)]
pub struct SpotMix {
    pub output: Output,
    pub gains: [f32; SPOTS],
    /// From 1 to 7. `None` keeps the recording's channels.
    pub order: Option<usize>,
}

impl SpotMix {
    /// Fails if a recording in `format` cannot be written like this.
    pub fn check(&self, format: Format) -> Result<()> {
        let (order, most) = (self.order.unwrap_or(1), if format == Format::FuMa { 3 } else { 7 });
        ensure!((1..=most).contains(&order), "{} has orders 1 to {most}, and no order {order}", format.name());
        Ok(())
    }
}

/// The recording lies at `start_s` on the take's timeline. A spot that was not found is left out.
pub fn render(
    mut main: Recording,
    spots: &Spots,
    (take, start_s): (&Take, f64),
    (settings, mix): (&Settings, SpotMix),
    path: &Path,
) -> Result<PendingFile> {
    mix.check(settings.format)?;
    let (mut header, width) = (main.header.clone(), main.header.channels);
    header.channels = mix.order.map_or(width, |order| (order + 1).pow(2));
    // Channels after the recording's last whole order are not part of a higher one.
    let kept = if mix.order.is_some() { width.isqrt().pow(2).min(header.channels) } else { width };
    let (rate_hz, channels) = (header.sample_rate_hz, header.channels);
    // Spots are read early and delayed again, so that one that lags the main audio can be aligned too.
    let latency = (MAX_SPOT_DELAY_MS + 5.0) as usize * rate_hz as usize / 1000;
    let mut streams = spots.stream(rate_hz)?;
    let gains =
        std::array::from_fn(|spot| if matches!(take.spots.get(spot), Some(Some(_))) { mix.gains[spot] } else { 0.0 });
    let panning = PannerSettings { output: mix.output, gains, align: [true; SPOTS], latency };
    let (mut file, mut panner) = (WavOutput::create(path, &header)?, Panner::new(rate_hz, channels, settings));
    let (mut bus, mut spot_bus) = (vec![vec![0.0; latency]; channels], vec![Vec::new(); take.spots.len()]);
    let mut pan = |bus: &mut [Vec<f32>], done: usize| -> Result<()> {
        let count = bus[0].len();
        split(streams.read(count)?.as_flattened(), SPOTS, &mut spot_bus);
        let placements =
            take.placements((take.step_at(start_s + done as f64 / f64::from(rate_hz)) + LEAD_STEPS).max(0) as u64);
        let mut channels = Vec::from_iter(bus.iter_mut().map(Vec::as_mut_slice));
        let spots = Vec::from_iter(spot_bus.iter().map(Vec::as_slice));
        panner.process(&mut channels, &spots, 0..count, (settings, &panning), &placements);
        Ok(())
    };
    pan(&mut bus, 0)?;
    let mut done = 0;
    while let Some(samples) = main.read_all_orders()? {
        for block in samples.chunks(width * BLOCK) {
            let (count, (recorded, higher)) = (block.len() / width, bus.split_at_mut(kept));
            split(block, width, recorded);
            for channel in higher {
                channel.clear();
                channel.resize(count, 0.0);
            }
            pan(&mut bus, done)?;
            file.write((0..count).flat_map(|n| bus.iter().map(move |channel| channel[n])))?;
            done += count;
        }
    }
    file.finish()
}
