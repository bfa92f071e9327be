//! A take as JSON holds it. This is a released format, which `docs/takes.md` describes.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use ormia_core::{
    Direction, Format, MAX_SOURCES, MAX_SPOT_DELAY_MS, Orientation, Placement, SPOTS,
    take::{Edit, EditedTake, Key, Kind, MAX_STEPS, Path, Sound, Spans, Take, TakeSource},
};
use serde::{Deserialize, Serialize};

pub const VERSION: u32 = 1;
/// Confidence and level are stored once for this many strides.
const THINNING: usize = 3;
/// A week.
const MAX_START_S: f64 = 604_800.0;

#[derive(Serialize, Deserialize)]
pub struct StoredTake {
    ormia_take: u32,
    start_s: f64,
    format: Format,
    orientation: Orientation,
    is_turning: bool,
    max_sources: usize,
    covered: Vec<[u64; 2]>,
    doubtful: Vec<[u64; 2]>,
    edits: Vec<Edit>,
    sources: Vec<StoredSource>,
    spots: Vec<Option<StoredSource>>,
    fingerprint: String,
}

#[derive(Serialize, Deserialize)]
struct StoredSource {
    number: u32,
    kind: Kind,
    path: StoredPath,
    sounds: Vec<StoredSound>,
}

/// In columns, which pack far smaller than rows.
#[derive(Serialize, Deserialize)]
pub struct StoredPath {
    steps_since_last: Vec<u64>,
    azimuth_deg: Vec<f32>,
    elevation_deg: Vec<f32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    delay_ms: Vec<f32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    inverted: Vec<bool>,
}

#[derive(Serialize, Deserialize)]
struct StoredSound {
    strides: [usize; 2],
    confidence_percent: Vec<u8>,
    level_db: Vec<i16>,
}

impl From<&Path> for StoredPath {
    fn from(path: &Path) -> Self {
        let (keys, mut last) = (path.keys(), 0);
        let column = |scale: f32, value: fn(&Placement) -> f32| {
            Vec::from_iter(keys.iter().map(|key| (value(&key.placement) * scale).round() / scale + 0.0))
        };
        let is_timed = keys.iter().any(|key| key.placement.delay_ms != 0.0 || key.placement.inverted);
        Self {
            steps_since_last: keys.iter().map(|key| key.step - std::mem::replace(&mut last, key.step)).collect(),
            azimuth_deg: column(10.0, |placement| placement.direction.azimuth_deg()),
            elevation_deg: column(10.0, |placement| placement.direction.elevation_deg()),
            delay_ms: if is_timed { column(200.0, |placement| placement.delay_ms) } else { Vec::new() },
            inverted: keys.iter().filter(|_| is_timed).map(|key| key.placement.inverted).collect(),
        }
    }
}

impl StoredPath {
    pub fn path(&self) -> Result<Path> {
        let (count, mut step) = (self.steps_since_last.len(), 0u64);
        let is_even = [self.azimuth_deg.len(), self.elevation_deg.len()] == [count; 2]
            && [0, count].contains(&self.delay_ms.len());
        ensure!(is_even, "a path's lists differ in length");
        let key = |index: usize| {
            step = step.saturating_add(self.steps_since_last[index]);
            let direction = Direction::from_degrees(self.azimuth_deg[index], self.elevation_deg[index]);
            let delay_ms = self.delay_ms.get(index).copied().unwrap_or(0.0);
            let is_sound =
                step <= 2 * MAX_STEPS && direction.vector().is_finite() && delay_ms.abs() <= 2.0 * MAX_SPOT_DELAY_MS;
            is_sound.then(|| Key {
                step,
                placement: Placement { direction, delay_ms, inverted: self.inverted.get(index) == Some(&true) },
            })
        };
        (0..count)
            .map(key)
            .collect::<Option<_>>()
            .and_then(Path::new)
            .context("a path is empty, out of order or out of range")
    }
}

impl From<&Sound> for StoredSound {
    fn from(sound: &Sound) -> Self {
        let (Range { start, end }, values) = (sound.strides(), Vec::from_iter(sound.values()));
        let means = values.chunks(THINNING).map(|chunk| {
            let [confidence, level_db] = chunk
                .iter()
                .fold([0.0; 2], |sums, value| [sums[0] + value.0, sums[1] + value.1])
                .map(|sum| sum / chunk.len() as f32);
            (5 * (20.0 * confidence).round() as u8, level_db.round() as i16)
        });
        let (confidence_percent, level_db) = means.unzip();
        Self { strides: [start, end], confidence_percent, level_db }
    }
}

impl StoredSound {
    fn sound(&self) -> Option<Sound> {
        let ([start, end], values) = (self.strides, self.confidence_percent.iter().zip(&self.level_db));
        let count = end
            .checked_sub(start)
            .filter(|count| end as u64 <= MAX_STEPS && count.div_ceil(THINNING) == values.len())?;
        Sound::new(
            start,
            values
                .flat_map(|(&percent, &level_db)| [(f32::from(percent) / 100.0, level_db.into()); THINNING])
                .take(count),
        )
    }
}

impl From<&TakeSource> for StoredSource {
    fn from(TakeSource { number, path, sounds, kind, .. }: &TakeSource) -> Self {
        Self { number: *number, kind: *kind, path: path.into(), sounds: sounds.iter().map(Into::into).collect() }
    }
}

impl StoredSource {
    fn source(&self) -> Result<TakeSource> {
        let sounds = self.sounds.iter().map(StoredSound::sound).collect::<Option<Vec<_>>>();
        let sounds = sounds.filter(|sounds| sounds.is_sorted_by(|a, b| a.strides().end <= b.strides().start));
        let sounds = sounds.context("a source's sounds are out of order, or their lists have the wrong length")?;
        Ok(TakeSource {
            number: self.number,
            kind: self.kind,
            path: self.path.path()?,
            sounds,
            corrections: Default::default(),
        })
    }
}

impl From<&EditedTake> for StoredTake {
    fn from(EditedTake { analysis: take, edits }: &EditedTake) -> Self {
        let pairs = |spans: &Spans| spans.iter().map(|span| [span.start, span.end]).collect();
        Self {
            ormia_take: VERSION,
            start_s: take.start_s,
            format: take.format,
            orientation: take.orientation,
            is_turning: take.is_turning,
            max_sources: take.max_sources,
            covered: pairs(&take.covered),
            doubtful: pairs(&take.doubtful),
            edits: edits.clone(),
            sources: take.sources.iter().map(Into::into).collect(),
            spots: take.spots.iter().map(|spot| spot.as_ref().map(Into::into)).collect(),
            fingerprint: BASE64_STANDARD.encode(take.fingerprint.as_flattened()),
        }
    }
}

impl StoredTake {
    pub fn take(self) -> Result<EditedTake> {
        let [covered, doubtful] = [&self.covered, &self.doubtful]
            .map(|pairs| Spans::from_iter(pairs.iter().map(|&[start, end]| start..end.min(2 * MAX_STEPS))));
        let steps = covered.iter().next_back().map_or(0, |span| span.end);
        ensure!(steps <= MAX_STEPS, "it is longer than a day");
        ensure!(
            self.start_s.abs() <= MAX_START_S && self.orientation.rotation().is_finite(),
            "its start or its orientation is out of range"
        );
        let is_in_place =
            (0..).zip(&self.spots).all(|(index, spot)| spot.as_ref().is_none_or(|spot| spot.number == index));
        ensure!(
            self.sources.is_sorted_by(|a, b| a.number < b.number) && is_in_place && self.spots.len() <= SPOTS,
            "its sources' numbers are out of order"
        );
        let analysis = Take {
            start_s: self.start_s,
            steps,
            covered,
            doubtful,
            sources: self.sources.iter().map(StoredSource::source).collect::<Result<_>>()?,
            spots: self
                .spots
                .iter()
                .map(|spot| spot.as_ref().map(StoredSource::source).transpose())
                .collect::<Result<_>>()?,
            max_sources: self.max_sources.clamp(1, MAX_SOURCES),
            format: self.format,
            orientation: self.orientation,
            is_turning: self.is_turning,
            fingerprint: BASE64_STANDARD
                .decode(&self.fingerprint)
                .context("its fingerprint cannot be read")?
                .as_chunks()
                .0
                .into(),
            ..Take::default()
        };
        Ok(EditedTake { analysis: analysis.into(), edits: self.edits })
    }
}
