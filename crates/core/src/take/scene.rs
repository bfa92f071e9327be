//! The scene's sources, from the evidence.

use std::{collections::BTreeMap, ops::Range};

use super::{
    Key, Kind, Path, TakeSource,
    activity::Claimant,
    evidence::Evidence,
    linking::{STRAY, link},
    seating::fit_path,
    smoothing::agility,
    tracklets::{self, Tracklet},
};
use crate::{Placement, Settings, track::confidence_needed};

/// In a hall speech sounds less like speech, by these log odds a stride. Anything else that lasts is far lower still.
const REVERBERATION_ODDS: f32 = 0.2;
/// A steady source that is this far under the clearest talker is music, say.
const UNLIKE_SPEECH_ODDS: f32 = 0.35;
/// This many strides say little of that.
const FEW_STRIDES: f32 = 20.0;
/// A source's surest stride must have this many times the odds that the tracker needs.
const REAL_ODDS: f32 = 12.0;
/// With this mean steadiness a source is steady.
const STEADY: f32 = 0.25;

/// A source before its sounds are known.
struct Found {
    /// Its first tracklet.
    id: u32,
    path: Path,
    kind: Kind,
    tracklets: Vec<Range<usize>>,
}

pub fn sources(evidence: &Evidence, settings: &Settings) -> Vec<TakeSource> {
    let tracklets = tracklets::find(evidence, agility(settings));
    let mut groups = BTreeMap::<u32, Vec<&Tracklet>>::new();
    let mut owners = vec![STRAY; evidence.detections.items().len()];
    for (tracklet, id) in tracklets.iter().zip(link(&tracklets)).filter(|(_, id)| *id != STRAY) {
        groups.entry(id).or_default().push(tracklet);
        tracklet.points.iter().for_each(|(detection, _)| owners[*detection as usize] = id);
    }
    let is_rival = |id: u32, detection: usize| ![id, STRAY].contains(&owners[detection]);
    let odds = groups.values().map(|group| speech_odds(group));
    let clearest = odds.map(|(odds, weight)| odds / (weight + FEW_STRIDES)).fold(0.0, f32::max);
    let with_path = |(id, group): (u32, Vec<&Tracklet>)| {
        let anchors = group.iter().flat_map(|own| own.strides().zip(own.points.iter().map(|point| point.1.get())));
        let measure = |stride, direction| evidence.measure(stride, direction, |detection| is_rival(id, detection));
        let points = fit_path(anchors, (evidence.strides(), agility(settings), false), measure);
        let key = |(step, direction)| Key { step, placement: Placement { direction, ..Placement::default() } };
        let tracklets = group.iter().map(|tracklet| tracklet.strides()).collect();
        Some(Found { id, path: Path::through(points.map(key))?, kind: kind(evidence, &group, clearest), tracklets })
    };
    let found = Vec::from_iter(groups.into_iter().filter_map(with_path));
    drop(tracklets);

    let (mut costs, needed) = (vec![f32::MAX; owners.len()], confidence_needed(settings.sensitivity));
    found.iter().for_each(|Found { path, tracklets, .. }| Claimant { evidence, path, tracklets }.bid(&mut costs));
    let with_sounds = |Found { id, path, kind, tracklets }| {
        let claimant = Claimant { evidence, path: &path, tracklets: &tracklets };
        let sounds = claimant.sounds(&costs, needed, |detection| is_rival(id, detection));
        let moments = sounds.iter().flat_map(|sound| &sound.moments);
        let surest = moments.map(|moment| moment.confidence()).fold(0.0, f32::max);
        let is_real = surest / (1.001 - surest) > REAL_ODDS * needed / (1.0 - needed);
        is_real.then_some(TakeSource { number: 0, path, sounds, kind, corrections: Default::default() })
    };
    let mut sources = Vec::from_iter(found.into_iter().filter_map(with_sounds));
    sources.sort_by_key(|source| source.sounds[0].first_stride);
    (0..).zip(&mut sources).for_each(|(number, source)| source.number = number);
    sources
}

/// The log odds of speech, and the strides of clear sound that they come from.
fn speech_odds(group: &[&Tracklet]) -> (f32, f32) {
    group.iter().fold((0.0, 0.0), |sums, own| (sums.0 + own.voice.speech_log_odds(), sums.1 + own.weight))
}

/// Among others in a hall, a talker never falls quiet either, but is no background. `clearest` is the most odds of
/// speech in a stride that any source of this room has.
fn kind(evidence: &Evidence, group: &[&Tracklet], clearest: f32) -> Kind {
    let points = group.iter().flat_map(|tracklet| &tracklet.points);
    let total: f64 =
        points.clone().map(|point| f64::from(evidence.detections.items()[point.0 as usize].steadiness)).sum();
    let is_steady = total / 255.0 > f64::from(STEADY) * points.count() as f64;
    let (odds, weight) = speech_odds(group);
    let is_speech = odds + REVERBERATION_ODDS * (weight - FEW_STRIDES).max(0.0) > 0.0;
    match (is_speech, is_steady) {
        (true, true) if odds / weight < clearest - UNLIKE_SPEECH_ODDS => Kind::Steady,
        (true, _) => Kind::Speech,
        (false, true) => Kind::Steady,
        (false, false) => Kind::Other,
    }
}
