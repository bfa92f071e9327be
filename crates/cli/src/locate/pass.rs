//! One pass of the analyser over one input, with the plot and the render that go with it.

use anyhow::{Result, bail, ensure};
use indicatif::ProgressBar;
use ormia_core::{Analyzer, Estimate, Format, Lookahead, SPOTS, Settings};

use super::{DAY_S, Locate, Start};
use crate::{
    audio::{Input, Recording},
    plot::Plot,
    spots::{PlacementLog, Spots, render},
};

/// What each input adds to the progress bar.
pub const PROGRESS_UNITS: u64 = 1000;

pub struct Pass<'a> {
    options: &'a Locate,
    input: &'a Input,
    recording: Recording,
    pub analyzer: Analyzer,
    /// The time of the first sample.
    pub start_s: f64,
    progress: &'a ProgressBar,
}

impl<'a> Pass<'a> {
    pub fn open(options: &'a Locate, input: &'a Input, progress: &'a ProgressBar) -> Result<Self> {
        let recording = input.open(options.analysis.format)?;
        let rate_hz = recording.header.sample_rate_hz;
        let analyzer = Analyzer::new(rate_hz, Settings { format: recording.format, ..options.analysis.settings()? })?;
        let start_s = match (options.start, recording.header.time_reference) {
            (None, _) => 0.0,
            (Some(Start::Seconds(seconds)), _) => seconds,
            (Some(Start::Broadcast), Some(samples)) => samples as f64 / f64::from(rate_hz),
            (Some(Start::Broadcast), None) => bail!("the file has no Broadcast WAV time; give --start in seconds"),
        };
        ensure!(start_s <= DAY_S, "its Broadcast WAV time, {start_s:.0} s, is more than a day");
        Ok(Self { options, input, recording, analyzer, start_s, progress })
    }

    pub fn duration_s(&self) -> f64 {
        self.recording.file().seconds_read()
    }

    /// Hands over an estimate for each step of the input, which has heard the look-ahead beyond it.
    pub fn run(&mut self, mut on_estimate: impl FnMut(&Estimate) -> Result<()>) -> Result<()> {
        let options = self.options;
        let mut plot = options.plot.as_deref().map(Plot::create).transpose()?;
        let spots = Spots::align(&options.spots.spots, self.input)?;
        let (spot_count, mut log) = (spots.each().count(), PlacementLog::default());
        let gains = options.spots.gains(spot_count)?;
        let (mut lookahead, lead) = (Lookahead::default(), Lookahead::steps(options.lookahead.unwrap_or(0)));
        let mut look_back = |lookahead: &Lookahead, steps: u64| {
            let mut estimate = lookahead.look_back(steps);
            let Some(step) = estimate.step.checked_sub(steps).filter(|&step| step > 0) else { return Ok(()) };
            estimate.step = step;
            // A spot that was given counts from the start, also while it is silent.
            estimate.spots[..spot_count].iter_mut().for_each(|spot| spot.connected = true);
            plot.iter_mut().for_each(|plot| plot.push(step, estimate.reported()));
            on_estimate(&estimate)
        };
        self.analyse(&spots, |estimate| {
            if spot_count > 0 {
                log.push(estimate);
            }
            lookahead.push(estimate);
            look_back(&lookahead, lead)
        })?;
        (0..lead).rev().try_for_each(|steps| look_back(&lookahead, steps))?;

        ensure!(self.recording.file().frames_read > 0, "the file holds no audio");
        self.report_on_input();
        self.report_on_spots(&spots, &log)?;
        if let Some(path) = &options.spots.render {
            let panning = (&self.analyzer.settings(), options.spots.output(), gains);
            render(self.input.open(options.analysis.format)?, &spots, log, panning, path)?;
        }
        plot.map_or(Ok(()), |plot| plot.finish(&self.input.stem().to_string_lossy(), self.start_s))
    }

    fn analyse(&mut self, spots: &Spots, mut on_estimate: impl FnMut(&Estimate) -> Result<()>) -> Result<()> {
        let mut streams = spots.stream(self.recording.header.sample_rate_hz)?;
        let (mut estimates, mut shown) = (Vec::new(), 0);
        while let Some(audio) = self.recording.read()? {
            self.analyzer.push_with_spots(audio, streams.read(audio.len())?, |estimate| estimates.push(*estimate));
            estimates.drain(..).try_for_each(|estimate| on_estimate(&estimate))?;
            let done = self
                .recording
                .header
                .frames
                .map_or(0, |total| self.recording.file().frames_read * PROGRESS_UNITS / total.max(1));
            if done > shown {
                self.progress.inc(done - std::mem::replace(&mut shown, done));
            }
        }
        Ok(())
    }

    fn report_on_input(&self) {
        self.recording.file().length_warning().inspect(|warning| self.say("warning", warning));
        let notices = self.analyzer.notices();
        if let Some(better) = notices.better_format {
            let option = |format: Format| format!("--format {}", format.name().to_lowercase());
            let (used, name, option, other) =
                (self.recording.format.name(), better.name(), option(better), notices.other_format.map(option));
            let other = other.map(|other| format!(", or else {other}")).unwrap_or_default();
            self.say("warning", &format!("read as {used}, but the signal fits {name}; try {option}{other}"));
        }
        if notices.no_height {
            self.say(
                "warning",
                "the Z channel is empty, so there is no height: every source lies on the microphone's horizon",
            );
        }
    }

    fn report_on_spots(&self, spots: &Spots, log: &PlacementLog) -> Result<()> {
        for (spot, (path, moved_s)) in spots.each().enumerate() {
            let name = format!("spot {spot} ({})", path.display());
            match log.typical(spot) {
                Some((delay_ms, inverted)) => {
                    let timing = if moved_s == 0.0 {
                        format!("delay {delay_ms:.2} ms")
                    } else {
                        format!("starts at {:.3} s", moved_s + f64::from(delay_ms) / 1e3)
                    };
                    self.say("note", &format!("{name}: {timing}{}", if inverted { ", inverted" } else { "" }));
                }
                None => self.say("warning", &format!("{name} was not found in this recording, so it has no direction")),
            }
        }
        ensure!(
            spots.each().next().is_none() || (0..SPOTS).any(|spot| log.typical(spot).is_some()),
            "no spot belongs to this recording"
        );
        Ok(())
    }

    fn say(&self, kind: &str, message: &str) {
        self.progress.suspend(|| eprintln!("{kind}: {}: {message}", self.input));
    }
}
