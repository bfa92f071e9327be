//! Takes one recording and its spots through the pipeline.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use ormia_core::{
    Format, Pipeline, PipelineSettings, Settings, SpotInput, SpotSettings, Step, Summary,
    control::{Follow, Mapping},
};
use ormia_io::{
    ControlLog, Row, RowGrid,
    audio::{Input, Recording},
};

use crate::{
    Report,
    spots::{PlacementLog, Spots},
};

/// A day.
pub const MAX_START_S: f64 = 86_400.0;

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// `None` takes what the file declares. The format in `analysis` is not used.
    pub format: Option<Format>,
    pub analysis: Settings,
    pub lookahead_ms: u32,
    pub mapping: Mapping,
    pub start: Start,
    /// Each channel of each is a spot.
    pub spot_files: Vec<PathBuf>,
}

/// Where the recording starts on the timeline.
#[derive(Debug, Clone, Copy, Default)]
pub enum Start {
    #[default]
    Zero,
    Seconds(f64),
    /// At its Broadcast WAV time.
    Broadcast,
}

type Observer<'a> = Box<dyn FnMut(&Step) + 'a>;

pub struct Locator<'a> {
    input: &'a Input,
    format_override: Option<Format>,
    recording: Recording,
    spots: Spots,
    settings: PipelineSettings,
    pipeline: Pipeline,
    start_s: f64,
    observer: Observer<'a>,
}

impl<'a> Locator<'a> {
    /// With spots, this reads every file once, to align them.
    pub fn open(input: &'a Input, options: &Options) -> Result<Self> {
        let recording = input.open(options.format)?;
        let rate_hz = recording.header.sample_rate_hz;
        let mut settings = PipelineSettings {
            analysis: Settings { format: recording.format, ..options.analysis },
            lookahead_ms: options.lookahead_ms,
            mapping: options.mapping,
            spots: Default::default(),
        };
        let mut pipeline = Pipeline::new(rate_hz, settings)?;
        let start_s = match (options.start, recording.header.time_reference) {
            (Start::Zero, _) => 0.0,
            (Start::Seconds(seconds), _) => seconds,
            (Start::Broadcast, Some(samples)) => samples as f64 / f64::from(rate_hz),
            (Start::Broadcast, None) => bail!("the file has no Broadcast WAV time; give its start in seconds"),
        };
        ensure!(start_s <= MAX_START_S, "its start time, {start_s:.0} s, is more than a day");
        let spots = Spots::align(&options.spot_files, input)?;
        settings.spots[..spots.each().count()].fill(SpotSettings { input: SpotInput::Present, ..Default::default() });
        pipeline.set_settings(settings);
        Ok(Self {
            input,
            format_override: options.format,
            recording,
            spots,
            settings,
            pipeline,
            start_s,
            observer: Box::new(|_| {}),
        })
    }

    pub fn spot_count(&self) -> usize {
        self.spots.each().count()
    }

    /// As the file states it, if it does.
    pub fn stated_duration_s(&self) -> Option<f64> {
        Some(self.recording.header.frames? as f64 / f64::from(self.recording.header.sample_rate_hz))
    }

    /// Shows each step to `observer` too, as for a plot or for progress.
    pub fn observed_by(self, observer: impl FnMut(&Step) + 'a) -> Self {
        Self { observer: Box::new(observer), ..self }
    }

    /// A row for each sounding source, every `interval_s`.
    pub fn rows(self, interval_s: f64) -> Result<(Vec<Row>, Report)> {
        let mut rows = Vec::new();
        let report = self.stream_rows(interval_s, |row| {
            rows.push(row);
            Ok(())
        })?;
        Ok((rows, report))
    }

    /// As [`Self::rows`], without keeping them.
    pub fn stream_rows(self, interval_s: f64, mut on_row: impl FnMut(Row) -> Result<()>) -> Result<Report> {
        let grid = RowGrid { start_s: self.start_s, interval_s };
        self.without_slots().run(|step| grid.rows(&step.estimate).try_for_each(&mut on_row))
    }

    /// A row for the source that sounds longest, or for each spot.
    pub fn summary(self) -> Result<(Vec<Row>, Report)> {
        let mut summary = Summary::default();
        let report = self.without_slots().run(|step| {
            summary.add(&step.estimate);
            Ok(())
        })?;
        let row = |source| Row { time_s: report.start_s + report.duration_s, source };
        Ok((summary.finish(report.whole_input).into_iter().map(row).collect(), report))
    }

    /// The slots' values. If it `anticipates`, each moves in the gap before its next source starts.
    pub fn controls(self, anticipates: bool) -> Result<(ControlLog, Report)> {
        let mut log = ControlLog::new(self.start_s, self.settings.mapping.scaling, anticipates);
        let report = self.run(|step| {
            log.push(step.estimate.step, &step.controls);
            Ok(())
        })?;
        Ok((log, report))
    }

    /// Rows need none, and they cost time.
    fn without_slots(mut self) -> Self {
        self.settings.mapping.follow.fill(Follow::Off);
        self.pipeline.set_settings(self.settings);
        self
    }

    /// Hands over a step for each 10 ms of the recording, from its first to its last.
    pub fn run(self, mut on_step: impl FnMut(&Step) -> Result<()>) -> Result<Report> {
        let Self { input, format_override, mut recording, spots, settings, mut pipeline, start_s, mut observer } = self;
        let (mut streams, mut placements) = (spots.stream(recording.header.sample_rate_hz)?, PlacementLog::default());
        let mut hand_over = |step: &Step| {
            if step.estimate.step == 0 {
                return Ok(());
            }
            observer(step);
            on_step(step)
        };
        let (mut steps, has_spots) = (Vec::new(), spots.each().next().is_some());
        while let Some(audio) = recording.read()? {
            pipeline.push(audio, streams.read(audio.len())?, |step| steps.push(*step));
            steps.iter().filter(|_| has_spots).for_each(|step| placements.push(step));
            steps.drain(..).try_for_each(|step| hand_over(&step))?;
        }
        pipeline.tail().try_for_each(|step| hand_over(&step))?;
        ensure!(recording.file().frames_read > 0, "the file holds no audio");
        Ok(Report {
            start_s,
            duration_s: recording.file().seconds_read(),
            length_warning: recording.file().length_warning(),
            settings: settings.analysis,
            notices: pipeline.analyzer().notices(),
            whole_input: pipeline.whole_input_direction(),
            input: input.clone(),
            format_override,
            spots,
            placements,
        })
    }
}
