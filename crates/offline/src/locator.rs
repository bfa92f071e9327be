//! Takes one recording and its spots through the pipeline.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use ormia_core::{
    Format, Mounting, NoticeLog, Pipeline, PipelineSettings, Placement, Settings, SpotInput, SpotMode, SpotSettings,
    Step,
    control::{Follow, Mapping},
    take::{EditedTake, SpotPlace, Take, Verifier},
};
use ormia_io::{
    ControlLog, Row, RowGrid,
    audio::{Input, Recording},
};

use crate::{
    Report, WholeTake,
    isolate::LiveSources,
    job::Job,
    spots::{DelayLog, timing_of},
};

/// A day.
pub const MAX_START_S: f64 = 86_400.0;

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// `None` takes what the file declares. The format in `analysis` is not used.
    pub format: Option<Format>,
    pub analysis: Settings,
    /// Raw capsules are turned by the position that their file notes, unless this is set or `analysis` has a mounting.
    pub keeps_mounting: bool,
    pub lookahead_ms: u32,
    pub mapping: Mapping,
    pub start: Start,
    /// Each channel of each is a spot.
    pub spot_files: Vec<PathBuf>,
    /// One for each spot, or none for all to be followed.
    pub spot_places: Vec<SpotPlace>,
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
    recording: Recording,
    job: Job,
    settings: PipelineSettings,
    pipeline: Pipeline,
    start_s: f64,
    observer: Observer<'a>,
}

impl<'a> Locator<'a> {
    /// With spots, this reads every file once, to align them.
    pub fn open(input: &Input, options: &Options) -> Result<Self> {
        let recording = input.open(options.format)?;
        let rate_hz = recording.header.sample_rate_hz;
        let mut settings = PipelineSettings {
            analysis: Settings { format: recording.format, ..options.analysis },
            lookahead_ms: options.lookahead_ms,
            mapping: options.mapping,
            spots: Default::default(),
        };
        let orientation = &mut settings.analysis.orientation;
        let is_open =
            recording.format == Format::AFormat && !options.keeps_mounting && orientation.mounting == Mounting::Upright;
        if let Some(position) = recording.position().filter(|_| is_open) {
            (orientation.mounting, orientation.roll_deg) =
                (position.mounting, orientation.roll_deg + position.roll_deg);
        }
        let mut pipeline = Pipeline::new(rate_hz, settings)?;
        let start_s = match (options.start, recording.header.time_reference) {
            (Start::Zero, _) => 0.0,
            (Start::Seconds(seconds), _) => seconds,
            (Start::Broadcast, Some(samples)) => samples as f64 / f64::from(rate_hz),
            (Start::Broadcast, None) => bail!("the file has no Broadcast WAV time; give its start in seconds"),
        };
        ensure!(start_s <= MAX_START_S, "its start time, {start_s:.0} s, is more than a day");
        let job = Job::new(input, options)?;
        for (spot, place) in settings.spots.iter_mut().zip(&job.places) {
            let mode = match *place {
                SpotPlace::Follow | SpotPlace::Fixed => SpotMode::Follow,
                SpotPlace::Aimed(direction) => SpotMode::Manual(Placement { direction, ..Placement::default() }),
                SpotPlace::Manual(placement) => SpotMode::Manual(placement),
            };
            *spot = SpotSettings { input: SpotInput::Present, mode };
        }
        pipeline.set_settings(settings);
        Ok(Self { recording, job, settings, pipeline, start_s, observer: Box::new(|_| {}) })
    }

    pub fn spot_count(&self) -> usize {
        self.job.places.len()
    }

    /// As the recording is read.
    pub fn format(&self) -> Format {
        self.recording.format
    }

    /// As the file states it, if it does.
    pub fn stated_duration_s(&self) -> Option<f64> {
        Some(self.recording.header.frames? as f64 / f64::from(self.recording.header.sample_rate_hz))
    }

    /// Shows each step to `observer` too, as for a plot or for progress.
    pub fn observed_by(self, observer: impl FnMut(&Step) + 'a) -> Self {
        Self { observer: Box::new(observer), ..self }
    }

    /// A row for each sounding source, every `interval_s`, from what has been heard by then.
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

    /// A row for the source that matters most, or for each spot.
    pub fn summary(self) -> Result<(Vec<Row>, Report)> {
        let whole = self.take()?;
        Ok((whole.summary(), whole.report))
    }

    /// Hears the whole recording before it says anything. The look-ahead is not used.
    pub fn take(self) -> Result<WholeTake> {
        self.take_unless(|| false)
    }

    /// The same, but it fails soon after `is_cancelled`.
    pub fn take_unless(self, is_cancelled: impl Fn() -> bool) -> Result<WholeTake> {
        self.capture(is_cancelled, None)
    }

    /// A take whose sources are the live tracks.
    pub fn live_take(self) -> Result<WholeTake> {
        self.capture(|| false, Some(LiveSources::default()))
    }

    fn capture(self, is_cancelled: impl Fn() -> bool, mut live: Option<LiveSources>) -> Result<WholeTake> {
        let Self { mut recording, job, settings, start_s, mut observer, .. } = self;
        let (mut take, notices) = job.capture(&mut recording, (start_s, settings.analysis), |estimate| {
            observer(&Step { latest: *estimate, estimate: *estimate, ..Step::default() });
            ensure!(!is_cancelled(), "it was cancelled");
            live.iter_mut().for_each(|live| live.push(estimate));
            Ok(())
        })?;
        take.sources = live.map_or(take.sources, LiveSources::finish);
        let report = Report::new(
            job,
            &recording,
            (start_s, settings.analysis),
            (notices, !take.sources.is_empty()),
            timings(&take),
        )?;
        Ok(WholeTake::new(take.into(), report))
    }

    /// Uses `stored` in place of an analysis, once the recording has proved to be its own. That is read in its format.
    pub fn with_take(self, stored: EditedTake) -> Result<WholeTake> {
        let Self { mut recording, mut job, settings, start_s, .. } = self;
        let (take, rate_hz) = (&*stored.analysis, recording.header.sample_rate_hz);
        if take.format != recording.format {
            job.format_override = Some(take.format);
            recording = job.open()?;
        }
        let spots = [take.spots.len(), job.places.len()];
        ensure!([0, spots[0]].contains(&spots[1]), "the take has {} spots, and {} are given", spots[0], spots[1]);
        let (mut verifier, mut time_s) = (Verifier::new(rate_hz), start_s);
        while let Some(audio) = recording.read()? {
            verifier.push(take, time_s, audio.iter().copied());
            time_s += audio.len() as f64 / f64::from(rate_hz);
            ensure!(
                !verifier.is_stale(),
                "by {time_s:.0} s this is not the take's audio; if it only lies elsewhere on the timeline, give its --start"
            );
        }
        let (first, last) = (take.step_at(start_s).max(0) as u64, take.step_at(time_s).max(0) as u64);
        ensure!(take.covered.within(first..last).next().is_some(), "the take covers none of this recording");
        let settings = Settings { format: take.format, orientation: take.orientation, ..settings.analysis };
        let report = Report::new(job, &recording, (start_s, settings), (NoticeLog::default(), true), timings(take))?;
        Ok(WholeTake::new(stored, report))
    }

    /// The slots' values, as the plugin would send them live.
    pub fn controls(self) -> Result<(ControlLog, Report)> {
        let mut log = ControlLog::new(self.start_s, self.settings.mapping.scaling);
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

    /// Hands over a step for each 10 ms of the recording, from its first to its last, as the plugin would hear it.
    pub fn run(self, mut on_step: impl FnMut(&Step) -> Result<()>) -> Result<Report> {
        let Self { mut recording, job, settings, mut pipeline, start_s, mut observer } = self;
        ensure!(
            !job.places.contains(&SpotPlace::Fixed),
            "a fixed spot needs the whole recording, so it takes no look-ahead"
        );
        let mut streams = job.spots.stream(recording.header.sample_rate_hz)?;
        let mut hand_over = |step: &Step| {
            if step.estimate.step == 0 {
                return Ok(());
            }
            observer(step);
            on_step(step)
        };
        let (mut steps, mut delays) = (Vec::new(), DelayLog::new(job.places.len()));
        let (mut notices, mut has_source) = (NoticeLog::default(), false);
        while let Some(audio) = recording.read()? {
            pipeline.push(audio, streams.read(audio.len())?, |step| steps.push(*step));
            steps.last().iter().for_each(|step| notices.push(step.latest.step, pipeline.analyzer().verdict()));
            has_source = has_source || steps.iter().any(|step| !step.latest.sources().is_empty());
            steps.iter().for_each(|step| delays.push(&step.latest));
            steps.drain(..).try_for_each(|step| hand_over(&step))?;
        }
        pipeline.tail().try_for_each(|step| hand_over(&step))?;
        Report::new(job, &recording, (start_s, settings.analysis), (notices, has_source), delays.finish())
    }
}

fn timings(take: &Take) -> Vec<Option<(f32, bool)>> {
    take.spots.iter().map(|spot| spot.as_ref().map(timing_of)).collect()
}
