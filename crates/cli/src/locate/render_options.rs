use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use ormia_core::Output;
use ormia_offline::SpotMix;
use ormia_options::number_in;

#[derive(Args, Debug)]
#[command(next_help_heading = "Spot microphones")]
pub struct RenderOptions {
    /// Write the recording with its spots aligned and panned into it, as a float WAV file
    #[arg(long, value_name = "FILE", requires = "spots")]
    pub render: Option<PathBuf>,
    /// The render's ambisonic order, at which the spots are panned [default: the recording's]
    #[arg(long, value_name = "N", requires = "render", value_parser = number_in(1usize, 7))]
    order: Option<usize>,
    /// Leave the recording itself out of the render
    #[arg(long, requires = "render")]
    spots_only: bool,
    /// Each spot's gain in the render [default: 0]
    #[arg(long, value_name = "DB,...", value_delimiter = ',', allow_hyphen_values = true, requires = "render", value_parser = number_in(-60f32, 12.0))]
    spot_gain: Vec<f32>,
}

impl RenderOptions {
    pub fn mix(&self, spots: usize) -> Result<SpotMix> {
        ensure!([0, spots].contains(&self.spot_gain.len()), "--spot-gain needs a number for each of the {spots} spots");
        let gain = |spot| self.spot_gain.get(spot).map_or(1.0, |gain_db| 10f32.powf(gain_db / 20.0));
        let output = if self.spots_only { Output::SpotsOnly } else { Output::Mix };
        Ok(SpotMix { output, gains: std::array::from_fn(gain), order: self.order })
    }
}
