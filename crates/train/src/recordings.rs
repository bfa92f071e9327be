//! Folders of labelled recordings, as the DCASE localisation tasks lay them out.
//!
//! Each `foa_*/…/NAME.wav` has a `metadata_*/…/NAME.csv`, in one of two forms:
//!
//! - TAU 2019: a header, then one row for each event, with `start_time`, `end_time`, `azi` and `ele`.
//! - Later TAU sets and STARSS: no header, and a row `frame,class,source,azimuth,elevation` for each 100 ms.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};
use glam::Vec3;
use ormia_core::{Direction, Format};
use ormia_io::audio::{Input, WavOutput};
use rand::{RngExt, rngs::SmallRng, seq::IndexedRandom};

use crate::{
    scene::{Event, STEPS_PER_SECOND, Scene, Scenes},
    sounds::files_below,
};

const STEPS_PER_LABEL: usize = STEPS_PER_SECOND / 10;
/// A day: far longer than any labelled recording.
const MAX_SECONDS: f32 = 86_400.0;
/// Training takes excerpts as long as simulated scenes.
const EXCERPT_STEPS: usize = 10 * STEPS_PER_SECOND;

pub struct Recording {
    audio: PathBuf,
    events: Vec<Event>,
}

pub struct Recordings(pub Vec<Recording>);

impl Recordings {
    /// Reads every label file at once, so that a bad one is reported before any work is done.
    pub fn find(folder: &Path) -> Result<Self> {
        let files_in = |prefix: &str, extension: &str| -> Result<Vec<PathBuf>> {
            let is_named = |part: &OsStr| part.to_string_lossy().starts_with(prefix);
            let is_inside = |path: &PathBuf| {
                path.parent()
                    .and_then(|path| path.strip_prefix(folder).ok())
                    .is_some_and(|path| path.iter().any(is_named))
            };
            Ok(files_below(folder, &[extension])?.into_iter().filter(is_inside).collect())
        };
        let mut tables = BTreeMap::new();
        for table in files_in("metadata", "csv")? {
            if let Some(other) = tables.insert(table.file_stem().map(OsStr::to_owned), table.clone()) {
                bail!("{} and {} label recordings of the same name", other.display(), table.display());
            }
        }
        let pair = |audio: PathBuf| {
            let table = tables.get(&audio.file_stem().map(OsStr::to_owned));
            let table = table.with_context(|| format!("{} has no labels in a metadata_* folder", audio.display()))?;
            Ok(Recording { events: read_events(table).with_context(|| table.display().to_string())?, audio })
        };
        let recordings: Vec<_> = files_in("foa", "wav")?.into_iter().map(pair).collect::<Result<_>>()?;
        ensure!(!recordings.is_empty(), "{} has no foa_* folder with WAV files", folder.display());
        Ok(Self(recordings))
    }
}

impl Recording {
    pub fn load(&self) -> Result<Scene> {
        let read = || -> Result<Scene> {
            let mut file = Input::file(&self.audio).open(Some(Format::AmbiX))?;
            let sample_rate_hz = file.header.sample_rate_hz;
            ensure!(
                ormia_core::SAMPLE_RATES_HZ.contains(&sample_rate_hz),
                ormia_core::Error::SampleRate(sample_rate_hz)
            );
            let audio = file.read_to_end()?;
            ensure!(audio.as_flattened().iter().all(|sample| sample.is_finite()), "a sample is not a finite number");
            Ok(Scene { sample_rate_hz, audio, events: self.events.clone() })
        };
        read().with_context(|| self.audio.display().to_string())
    }
}

impl Scenes for Recordings {
    fn draw(&self, rng: &mut SmallRng) -> Result<Scene> {
        let scene = self.0.choose(rng).expect("there is a recording").load()?;
        let first = rng.random_range(0..=scene.steps().saturating_sub(EXCERPT_STEPS));
        let cut = |event: &Event| {
            let (first_step, skipped) =
                (event.first_step.saturating_sub(first), first.saturating_sub(event.first_step));
            let labels: Vec<_> =
                event.labels.iter().skip(skipped).take(EXCERPT_STEPS.saturating_sub(first_step)).copied().collect();
            (!labels.is_empty()).then_some(Event { first_step, labels })
        };
        let (audio, events) =
            (scene.excerpt(first..first + EXCERPT_STEPS).to_vec(), scene.events.iter().filter_map(cut).collect());
        Ok(Scene { audio, events, ..scene })
    }
}

fn read_events(table: &Path) -> Result<Vec<Event>> {
    let mut reader = ReaderBuilder::new().has_headers(false).flexible(true).trim(Trim::All).from_path(table)?;
    let mut rows: Vec<StringRecord> = reader.records().collect::<Result<_, _>>().context("not a UTF-8 CSV file")?;
    rows.retain(|row| row.iter().any(|field| !field.is_empty()));
    let Some(first) = rows.first() else { return Ok(Vec::new()) };
    if first[0].parse::<f32>().is_ok() {
        return read_frames(&rows);
    }
    let column = |name: &str| {
        let found = first.iter().position(|title| title.eq_ignore_ascii_case(name));
        found.with_context(|| {
            format!("the first line is neither comma-separated numbers nor a header with a `{name}` column")
        })
    };
    let [start, end, azimuth, elevation] = [column("start_time")?, column("end_time")?, column("azi")?, column("ele")?];
    let event = |row: &StringRecord| {
        ensure!(
            row.len() == first.len(),
            "line {} has {} fields, and the header has {}",
            line(row),
            row.len(),
            first.len()
        );
        let start_s = number(row, start, 0.0, MAX_SECONDS)?;
        let [first_step, last_step] =
            [start_s, number(row, end, start_s, MAX_SECONDS)?].map(|s| (s * STEPS_PER_SECOND as f32) as usize);
        Ok(Event::sounding(first_step, vec![direction(row, azimuth, elevation)?; (last_step - first_step).max(1)]))
    };
    rows[1..].iter().map(event).collect()
}

/// Each unbroken run of one class and source is an event.
fn read_frames(rows: &[StringRecord]) -> Result<Vec<Event>> {
    let mut labels = BTreeMap::new();
    for row in rows {
        ensure!(
            (5..=6).contains(&row.len()),
            "line {} has {} fields, not frame,class,source,azimuth,elevation",
            line(row),
            row.len()
        );
        let [frame, class, source] =
            [0, 1, 2].map(|column| number(row, column, 0.0, MAX_SECONDS * 10.0).map(|n| n as usize));
        let (class, source, frame) = (class?, source?, frame?);
        // STARSS gives source 0 to every sound that it could not attribute, even two at once.
        let twin = (0..).find(|&twin| !labels.contains_key(&((class, source, twin), frame))).expect("a free number");
        labels.insert(((class, source, twin), frame), direction(row, 3, 4)?);
    }
    let labels: Vec<_> = labels.into_iter().collect();
    let runs = labels.chunk_by(|((a, frame), _), ((b, next), _)| a == b && frame + 1 == *next);
    Ok(runs
        .map(|run| {
            Event::sounding(run[0].0.1 * STEPS_PER_LABEL, run.iter().flat_map(|label| [label.1; STEPS_PER_LABEL]))
        })
        .collect())
}

fn line(row: &StringRecord) -> u64 {
    row.position().map_or(0, csv::Position::line)
}

fn number(row: &StringRecord, column: usize, lowest: f32, highest: f32) -> Result<f32> {
    let value = row[column].parse().ok().filter(|value| (lowest..=highest).contains(value));
    value.with_context(|| format!("line {}: `{}` is not a number from {lowest} to {highest}", line(row), &row[column]))
}

fn direction(row: &StringRecord, azimuth: usize, elevation: usize) -> Result<Vec3> {
    Ok(Direction::from_degrees(number(row, azimuth, -360.0, 360.0)?, number(row, elevation, -90.0, 90.0)?).vector())
}

/// Saves `scene` under `folder`, with labels for each 100 ms, or for each event if not `by_frame`.
pub fn save(scene: &Scene, folder: &Path, name: &str, by_frame: bool) -> Result<()> {
    let [audio, metadata] = ["foa_dev", "metadata_dev"].map(|part| folder.join(part));
    fs::create_dir_all(&audio).and_then(|()| fs::create_dir_all(&metadata))?;

    let create =
        |path: PathBuf| fs::File::create_new(&path).with_context(|| format!("cannot create {}", path.display()));
    // Created first, so that an existing scene is refused before its audio is replaced.
    let mut table = csv::Writer::from_writer(create(metadata.join(format!("{name}.csv")))?);
    WavOutput::save(&audio.join(format!("{name}.wav")), scene.sample_rate_hz, &scene.audio)?;
    let angles = |vector: Vec3| {
        Direction::new(vector)
            .map_or([0.0; 2], |d| [d.azimuth_deg(), d.elevation_deg()].map(|a| (a * 10.0).round() / 10.0))
    };
    if by_frame {
        for frame in 0..scene.steps() / STEPS_PER_LABEL {
            let labels = scene.present((frame + 1) * STEPS_PER_LABEL - 1);
            for (source, label) in labels.filter(|(_, label)| label.presence == crate::scene::Presence::Sounding) {
                table.serialize((frame, 0, source, angles(label.direction)))?;
            }
        }
    } else {
        table.write_record(["sound_event_recording", "start_time", "end_time", "ele", "azi", "dist"])?;
        for (steps, direction) in scene.events.iter().filter_map(Event::extent) {
            let ([azimuth, elevation], seconds) =
                (angles(direction), |step: usize| step.min(scene.steps()) as f32 / STEPS_PER_SECOND as f32);
            table.serialize(("simulated", seconds(steps.start), seconds(steps.end), elevation, azimuth, 1))?;
        }
    }
    Ok(table.flush()?)
}
