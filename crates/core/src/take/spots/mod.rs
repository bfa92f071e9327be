//! A spot's path over the whole take, from its bearings.

mod outliers;
mod records;

use std::ops::Range;

use glam::{Quat, Vec3};

use self::{
    outliers::{at_one_place, is_sparse, leads_on, without_echoes},
    records::{DELAY_NEIGHBOURS, Record, agreement, confidence, median, placed},
};
use super::{
    Kind, Path, Sound, TakeSource, activity,
    evidence::{Evidence, Moment, Packed},
    seating::fit_path,
    smoothing::{Measurement, agility},
};
use crate::{Direction, Placement, Settings, Spot, dsp::steadier::smoothstep, spots::Bearing};

/// Bearings this many strides apart or less are merged.
const MERGED_STRIDES: u32 = 2;
/// Until a spot's own source has sounded, it follows its bleed. That is at least this much quieter.
const BLEED_DB: f32 = 6.0;
/// A level is the source's once it has been reached in this many strides, or in a third of all.
const PROVING_STRIDES: f32 = 30.0;
/// Early bearings are bleed only if all are this far under the later ones.
const UNDER_DB: f32 = 2.0;
/// A pooled bearing counts as this many strides at most.
const MAX_STRIDES: f32 = 5.0;
/// In radians, 10°: a detection further from the spot's path is another source.
const RIVAL_DISTANCE: f32 = 0.18;
/// The scene's votes count this much beside the bearings.
const VOTE_SHARE: f32 = 0.5;

/// How a spot gets its place.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub enum SpotPlace {
    #[default]
    Follow,
    /// Where its source spends most of the take.
    Fixed,
    /// In this direction, with the delay and polarity that are found, if any are.
    Aimed(Direction),
    Manual(Placement),
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub scene: &'a Evidence,
    pub settings: &'a Settings,
    /// The other spots' paths, as far as they are known.
    pub others: &'a [&'a Path],
}

#[derive(Debug, Clone, Default)]
pub struct SpotEvidence {
    /// In order.
    records: Vec<Record>,
    /// For each stride, with a confidence of 1 if the source sounded.
    moments: Vec<Moment>,
    is_placed: bool,
}

impl SpotEvidence {
    /// They have turned out to be another spot's bleed, or chance.
    pub fn forget_bearings(&mut self) {
        self.records.clear();
    }

    /// Adds `strides` of another's, as the strides from `first` on.
    pub fn extend(&mut self, other: &Self, strides: Range<usize>, first: usize) {
        self.moments.resize(first, Moment::default());
        self.moments.extend(other.moments.iter().take(strides.end).skip(strides.start));
        let [from, to] = [strides.start, strides.end]
            .map(|end| other.records.partition_point(|record| (record.stride as usize) < end));
        let moved = |record: &Record| Record { stride: record.stride - strides.start as u32 + first as u32, ..*record };
        self.records.extend(other.records[from..to].iter().filter(|_| other.is_placed).map(moved));
        self.is_placed |= other.is_placed;
    }

    /// `bearing` comes with its phrase's level.
    pub fn push(&mut self, stride: usize, spot: &Spot, bearing: Option<(Bearing, f32)>, to_scene: Quat) {
        self.moments.resize(stride, Moment::default());
        self.moments.push(Moment::new(f32::from(spot.sounding), spot.level_db));
        self.is_placed = spot.placement.is_some();
        let Some((Bearing { placement, variance, age_strides, strides, .. }, phrase_db)) = bearing else { return };
        let (direction, heard) =
            (to_scene * placement.direction.vector(), (stride as f32 + 1.0 - age_strides).max(0.0) as u32);
        let mut record = Record {
            stride: heard.min(stride as u32).max(self.records.last().map_or(0, |last| last.stride + 1)),
            direction: Packed::new(direction),
            precision: 1.0 / variance,
            delay_ms: placement.delay_ms,
            strides: strides as u8,
            phrase: Moment::new(0.0, phrase_db),
            inverted: placement.inverted,
        };
        // Three in a row become one, at the middle one's time.
        if let [.., first, second] = self.records[..]
            && record.stride == first.stride + MERGED_STRIDES
            && first.strides + second.strides.min(9) == 2
            && [first, second].iter().all(|other| other.direction.get().distance(direction) < 0.35)
        {
            let all = [first, second, record];
            let precision = all.iter().map(|record| record.precision).sum();
            let sum: Vec3 = all.iter().map(|record| record.direction.get() * record.precision).sum();
            record = Record {
                direction: Packed::new(sum.normalize()),
                precision,
                strides: record.strides.saturating_add(2),
                ..second
            };
            self.records.truncate(self.records.len() - 2);
        }
        self.records.push(record);
    }

    /// The bearings from its own source's first phrase on, and the level that such a phrase reaches.
    fn own_records(&self) -> (&[Record], f32) {
        let mut levels =
            Vec::from_iter(self.records.iter().map(|record| (record.phrase.level_db(), f32::from(record.strides))));
        levels.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut needed = PROVING_STRIDES.min(levels.iter().map(|(_, strides)| strides).sum::<f32>() / 3.0);
        let proven = levels.iter().find(|(_, strides)| {
            needed -= strides;
            needed <= 0.0
        });
        let least_db = proven.map_or(f32::MIN, |(level_db, _)| level_db - BLEED_DB);
        let Some(loud) = self.records.iter().position(|record| record.phrase.level_db() >= least_db) else {
            return (&[], least_db);
        };
        // Softer sound before it is the source's too, as far back as it leads there with no jump in place or delay.
        let later = (loud + DELAY_NEIGHBOURS).min(self.records.len() - 1);
        let first = self.records[..=later]
            .windows(2)
            .rposition(|pair| !leads_on(&pair[0], &pair[1]))
            .map_or(0, |before| before + 1);
        let (early, late) = self.records.split_at(first);
        let usual_db = median(late.iter().map(|record| record.phrase.level_db()));
        // One loud laugh does not make all that was said before it bleed.
        let is_bleed = early.iter().all(|record| record.phrase.level_db() < usual_db - UNDER_DB);
        (if is_bleed { late } else { &self.records }, least_db)
    }

    pub fn is_sparse(&self) -> bool {
        is_sparse(self.own_records().0)
    }

    pub fn source(&self, number: u32, place: SpotPlace, context: Context) -> Option<TakeSource> {
        let (records, least_db) = self.own_records();
        let path = match place {
            SpotPlace::Manual(placement) => Path::fixed(placement),
            SpotPlace::Aimed(direction) => {
                let found = self.fit(records, true, context).map(|path| path.at(0));
                Path::fixed(Placement { direction, ..found.unwrap_or_default() })
            }
            _ => self.fit(records, place == SpotPlace::Fixed, context)?,
        };
        let sounding = self.moments.iter().enumerate().filter(|(_, moment)| moment.confidence() > 0.0);
        let mut sounds = activity::join(sounding.map(|(stride, moment)| (stride, *moment)), 12);
        let has_bearing = |sound: &Sound| {
            let next = records.partition_point(|record| (record.stride as usize) < sound.first_stride);
            let inside = records[next..]
                .iter()
                .take_while(|record| record.stride as usize <= sound.first_stride + sound.moments.len());
            { inside }.any(|record| agreement(record, path.direction_at(record.step()).vector()) > 0.5)
        };
        // Levels over 100 ms lie a little under a phrase's peak.
        sounds.retain(|sound| has_bearing(sound) || sound.moments.iter().any(|moment| moment.level_db() > least_db));
        if matches!(place, SpotPlace::Follow | SpotPlace::Fixed) {
            for sound in &mut sounds {
                for (stride, moment) in (sound.first_stride..).zip(&mut sound.moments) {
                    *moment = Moment::new(confidence(records, &path, stride), moment.level_db());
                }
            }
        }
        Some(TakeSource { number, path, sounds, kind: Kind::Other, corrections: Default::default() })
    }

    fn fit(&self, records: &[Record], is_fixed: bool, Context { scene, settings, others }: Context) -> Option<Path> {
        let (strides, sparse) = (scene.strides(), at_one_place(records, others));
        let (records, is_fixed) = (sparse.as_deref().unwrap_or(records), is_fixed || sparse.is_some());
        // A bearing that its neighbours contradict was an echo's or a bleed's, and must not start the path.
        let is_anchor = |index: &usize| {
            let (own, around) = (records[*index], &records[index.saturating_sub(4)..records.len().min(index + 5)]);
            let reach = |other: &Record| 0.45 + 0.02 * own.stride.abs_diff(other.stride).min(30) as f32;
            2 * around.iter().filter(|other| other.direction.get().distance(own.direction.get()) < reach(other)).count()
                > around.len()
        };
        let anchors = without_echoes(&Vec::from_iter((0..records.len()).filter(is_anchor).map(|index| records[index])));
        if !self.is_placed || anchors.is_empty() {
            return None;
        }
        let mut by_stride = vec![u32::MAX; strides];
        (0..).zip(records).for_each(|(index, record)| by_stride[record.stride as usize] = index);
        let usual_db = median(anchors.iter().map(|record| record.phrase.level_db()));
        let bearing = |stride: usize, direction: Vec3| {
            records.get(by_stride[stride] as usize).map_or_else(Measurement::default, |record| {
                let agreement = agreement(record, direction);
                // A soft stint somewhere else is likelier to be bleed than a change of seat.
                let loudness =
                    0.1 + 0.9 * smoothstep(record.phrase.level_db() - usual_db, -BLEED_DB - 1.0, -BLEED_DB / 2.0);
                let weight = agreement * loudness * f32::from(record.strides).min(MAX_STRIDES);
                Measurement { direction: record.direction.get(), precision: record.precision * agreement, weight }
            })
        };
        // While the spot sounds, the scene's votes on its path are its source's too.
        let measure = |stride: usize, direction: Vec3| {
            let own = bearing(stride, direction);
            if self.moments.get(stride).is_none_or(|moment| moment.confidence() == 0.0) {
                return own;
            }
            let is_rival =
                |index: usize| scene.detections.items()[index].direction.get().distance(direction) > RIVAL_DISTANCE;
            let votes = scene.measure(stride, direction, is_rival);
            let (voted, precision) = (VOTE_SHARE * votes.precision, own.precision);
            Measurement {
                direction: (own.direction * precision + votes.direction * voted).normalize_or(direction),
                precision: precision + voted,
                ..own
            }
        };
        let rough = anchors.iter().map(|record| (record.stride as usize, record.direction.get()));
        let points = Vec::from_iter(fit_path(rough, (strides, agility(settings), is_fixed), measure));
        placed(&points, anchors, is_fixed)
    }
}
