//! A recording and its spots, ready to be read any number of times.

use anyhow::{Result, ensure};
use ormia_core::{
    Estimate, Format, NoticeLog, Settings,
    take::{Capture, SpotPlace, Take},
};
use ormia_io::audio::{Input, Recording};

use crate::{Options, spots::Spots};

pub struct Job {
    input: Input,
    pub format_override: Option<Format>,
    pub spots: Spots,
    /// One for each spot.
    pub places: Vec<SpotPlace>,
}

impl Job {
    pub fn new(input: &Input, options: &Options) -> Result<Self> {
        let (count, mut places) = (Spots::count(&options.spot_files)?, options.spot_places.clone());
        ensure!([0, count].contains(&places.len()), "{} places are given, and there are {count} spots", places.len());
        places.resize(count, SpotPlace::Follow);
        let spots = Spots::align(&options.spot_files, || input.open(options.format))?;
        Ok(Self { input: input.clone(), format_override: options.format, spots, places })
    }

    pub fn open(&self) -> Result<Recording> {
        self.input.open(self.format_override)
    }

    /// `on_estimate` gets the live estimates, and may end the work with an error.
    pub fn capture(
        &self,
        recording: &mut Recording,
        (start_s, settings): (f64, Settings),
        mut on_estimate: impl FnMut(&Estimate) -> Result<()>,
    ) -> Result<(Take, NoticeLog)> {
        let (rate_hz, mut outcome) = (recording.header.sample_rate_hz, Ok(()));
        let (mut capture, mut streams) = (Capture::new(rate_hz, settings)?, self.spots.stream(rate_hz)?);
        while let Some(audio) = recording.read()? {
            capture.push(audio, streams.read(audio.len())?, |estimate| outcome = on_estimate(estimate));
            std::mem::replace(&mut outcome, Ok(()))?;
        }
        Ok((Take { start_s, ..capture.take(&self.places) }, capture.notices().clone()))
    }
}
