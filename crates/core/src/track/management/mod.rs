//! Track management: which candidates are reported, and under which track numbers.
//!
//! A track is not tied to a candidate. It expects its source somewhere, from how that has been moving, so it can
//! pass to another candidate after a pause, a lag or a crossing.

use glam::Vec3;

use super::{CANDIDATES, PerCandidate};
use crate::{MAX_SOURCES, Settings, dsp::simd::vectorized};

/// A still source stays until its confidence falls to this share of what it takes to appear.
const HOLD_SHARE: f32 = 0.55;
/// That holds through a dip of this many steps too.
const DIP_STEPS: u32 = 80;
/// A faint source that moves is soon elsewhere. At this many radians a step, 40° a second, it is not held at all.
const UNHELD_SPEED: f32 = 0.007;
/// A new candidate takes the number of a source lost within this many steps, and within the cosine of 35°.
const RESUME_STEPS: u32 = 150;
const RESUME_DISTANCE: f32 = 0.82;
/// A source that has been gone for less than this many steps still counts as reported when candidates merge.
const FLICKER_STEPS: u32 = 10;
/// Within the cosine of 40°, a new candidate is a source of its own only if both are this sure.
const SHADOW_DISTANCE: f32 = 0.77;
const SURE: f32 = 0.7;
/// Within the cosine of 22°, two sources disturb each other's motion, so each is expected to carry on as before.
const CROWDED_DISTANCE: f32 = 0.927;
/// Two sources may stay that close for this many steps before they count as one.
const CROSSING_STEPS: u32 = 150;
/// Steps of being reported after which a source is no passing mistake.
const ESTABLISHED_STEPS: u32 = 30;
/// For this many steps, a paused source does not give its place to a newcomer.
const PROTECTED_STEPS: u32 = 500;
/// In radians a step: 170° a second. Anything faster is a correction, not motion.
const FASTEST: f32 = 0.03;

/// A living candidate.
#[derive(Debug, Clone, Copy)]
pub struct Detection {
    pub lane: usize,
    pub direction: Vec3,
    pub confidence: f32,
}

#[derive(Debug, Clone, Copy)]
struct Track {
    number: u32,
    /// Its candidate, while that lives.
    lane: Option<usize>,
    expected: Vec3,
    /// Its mean movement in a step. A candidate's own velocity is no guide in a crossing, and ends with the candidate.
    displacement: Vec3,
    absent_steps: u32,
    reported_steps: u32,
    crowded_steps: u32,
}

#[derive(Default)]
pub struct TrackManager {
    tracks: [Option<Track>; CANDIDATES],
    next_number: u32,
}

impl TrackManager {
    /// Gives the lanes and track numbers to report, the most confident first, and any lane that its track has left.
    pub fn step(
        &mut self,
        detections: &[Option<Detection>; CANDIDATES],
        settings: &Settings,
    ) -> ([Option<(usize, u32)>; MAX_SOURCES], Option<usize>) {
        let mut chosen = vectorized(
            #[inline(always)]
            || self.choose(detections, settings),
        );
        let abandoned = self.hand_over(&mut chosen);
        for track in self.tracks.iter_mut().flatten() {
            let is_chosen = chosen.iter().flatten().any(|detection| Some(detection.lane) == track.lane);
            track.absent_steps = if is_chosen { 0 } else { track.absent_steps.saturating_add(1) };
            track.expected = (track.expected + track.displacement).normalize();
            if !is_chosen {
                // A candidate with nothing to follow may drift to another source, and must not take the number there.
                let is_near = |lane: &usize| {
                    detections[*lane].is_none_or(|own| own.direction.dot(track.expected) > RESUME_DISTANCE)
                };
                track.lane = track.lane.filter(is_near);
                track.displacement =
                    if track.absent_steps < RESUME_STEPS { track.displacement * 0.985 } else { Vec3::ZERO };
            }
        }
        let mut reports = chosen.map(|detection| detection.map(|detection| (detection, self.index_for(&detection))));
        self.swap_crossed(&mut reports);
        let mut report = |(detection, index): (Detection, usize)| {
            let is_near = |other: &Detection| {
                other.lane != detection.lane && other.direction.dot(detection.direction) > CROWDED_DISTANCE
            };
            let track = self.tracks[index].as_mut()?;
            track.follow(&detection, chosen.iter().flatten().any(is_near));
            Some((detection.lane, track.number))
        };
        (reports.map(|entry| entry.and_then(&mut report)), abandoned)
    }

    #[inline(always)]
    fn choose(
        &self,
        detections: &[Option<Detection>; CANDIDATES],
        settings: &Settings,
    ) -> [Option<Detection>; MAX_SOURCES] {
        let needed = confidence_needed(settings.sensitivity);
        let (mut is_present, mut threshold) = ([false; CANDIDATES], PerCandidate::splat(1.0));
        for track in self.tracks.iter().flatten().filter(|track| track.absent_steps <= DIP_STEPS) {
            let Some(lane) = track.lane else { continue };
            // In a crossing the other source takes the votes, which is no sign of an end.
            let speed =
                (track.displacement.length() / UNHELD_SPEED).min(if track.crowded_steps > 0 { 0.4 } else { 1.0 });
            (is_present[lane], threshold[lane]) = (track.absent_steps == 0, HOLD_SHARE + (1.0 - HOLD_SHARE) * speed);
        }
        let confidence = PerCandidate::from_fn(|lane| detections[lane].map_or(0.0, |detection| detection.confidence));
        let mut score = confidence / threshold;
        // A candidate that lags its source, and the one that has found it again, are not two sources.
        for new in detections
            .iter()
            .flatten()
            .filter(|new| !is_present[new.lane] && new.confidence >= needed * threshold[new.lane])
        {
            let is_shadowed =
                |old: &&Detection| is_present[old.lane] && old.direction.dot(new.direction) > SHADOW_DISTANCE;
            for old in
                detections.iter().flatten().filter(is_shadowed).filter(|old| old.confidence.min(new.confidence) < SURE)
            {
                score[if new.confidence > old.confidence { old.lane } else { new.lane }] = 0.0;
            }
        }
        let mut chosen = [None; MAX_SOURCES];
        for place in chosen.iter_mut().take(settings.sources) {
            let best = score.largest();
            let Some(lane) = score.iter().position(|&score| score == best && best >= needed) else { break };
            (*place, score[lane]) = (detections[lane], 0.0);
        }
        let rank = |detection: &Option<Detection>| detection.map_or(0.0, |detection| detection.confidence);
        chosen.sort_unstable_by(|a, b| rank(b).total_cmp(&rank(a)));
        chosen
    }

    /// In a crossing a candidate may stall, and a new one find its source further on. The track then goes to that one,
    /// and the stalled one is returned.
    fn hand_over(&mut self, chosen: &mut [Option<Detection>; MAX_SOURCES]) -> Option<usize> {
        let new = chosen.iter().flatten().copied().find(|new| self.track_of(new.lane).is_none())?;
        for place in chosen {
            let Some(old) = *place else { continue };
            let has_left = |track: &&mut Track| {
                track.lane == Some(old.lane)
                    && (1..CROSSING_STEPS).contains(&track.crowded_steps)
                    && track.expected.dot(new.direction) > track.expected.dot(old.direction)
            };
            if let Some(track) = self.tracks.iter_mut().flatten().find(has_left) {
                (track.lane, *place) = (Some(new.lane), None);
                return Some(old.lane);
            }
        }
        None
    }

    /// The track for a reported candidate: its own, or one lost near it, or a new one.
    fn index_for(&mut self, detection: &Detection) -> usize {
        let fitness = |track: &Option<Track>| {
            let Some(track) = track else { return 0.0 };
            let alignment = track.expected.dot(detection.direction);
            match track.absent_steps {
                _ if track.lane == Some(detection.lane) => 3.0,
                1..RESUME_STEPS if alignment > RESUME_DISTANCE => 1.0 + alignment,
                _ => 0.0,
            }
        };
        let best =
            (0..CANDIDATES).max_by(|&a, &b| fitness(&self.tracks[a]).total_cmp(&fitness(&self.tracks[b]))).unwrap_or(0);
        if let Some(track) = self.tracks[best].filter(|_| fitness(&self.tracks[best]) > 0.0) {
            self.tracks[best] = Some(Track { lane: Some(detection.lane), absent_steps: 0, ..track });
            return best;
        }
        let stalest = (0..CANDIDATES)
            .max_by_key(|&index| self.tracks[index].map_or(u32::MAX, |track| track.absent_steps))
            .unwrap_or(0);
        let (number, lane, expected) = (self.next_number, Some(detection.lane), detection.direction);
        self.tracks[stalest] = Some(Track {
            number,
            lane,
            expected,
            displacement: Vec3::ZERO,
            absent_steps: 0,
            reported_steps: 0,
            crowded_steps: 0,
        });
        self.next_number += 1;
        stalest
    }

    /// Candidates that meet tend to turn back, where their sources pass each other. Their tracks then change places.
    fn swap_crossed(&self, reports: &mut [Option<(Detection, usize)>; MAX_SOURCES]) {
        for (first, second) in (0..MAX_SOURCES).flat_map(|first| (0..first).map(move |second| (first, second))) {
            if let (Some((a, index_a)), Some((b, index_b))) = (reports[first], reports[second])
                && let (Some(track_a), Some(track_b)) = (self.tracks[index_a], self.tracks[index_b])
                && track_a.crowded_steps.min(track_b.crowded_steps) > 0
                && (a.direction - b.direction).dot(track_a.expected - track_b.expected) < -1e-3
            {
                (reports[first], reports[second]) = (Some((a, index_b)), Some((b, index_a)));
            }
        }
    }

    fn track_of(&self, lane: usize) -> Option<&Track> {
        self.tracks.iter().flatten().find(|track| track.lane == Some(lane))
    }

    /// Extra worth for the candidates that were reported lately.
    #[inline(always)]
    pub fn protection(&self) -> PerCandidate {
        let mut protection = PerCandidate::ZERO;
        let protected = self.tracks.iter().flatten().filter(|track| track.absent_steps < PROTECTED_STEPS);
        protected.filter_map(|track| track.lane).for_each(|lane| protection[lane] = 1.0);
        protection
    }

    /// Whether two candidates in one place are sources passing each other.
    pub fn are_crossing(&self, lane: usize, other: usize) -> bool {
        let is_passing = |track: &Track| {
            track.reported_steps >= ESTABLISHED_STEPS && track.absent_steps.max(track.crowded_steps) < CROSSING_STEPS
        };
        [lane, other].into_iter().all(|lane| self.track_of(lane).is_some_and(is_passing))
    }

    /// Merged candidates keep the number that users have seen for longer, unless that one is no longer reported.
    pub fn merge(&mut self, into: usize, from: usize) {
        let both = self.tracks.iter().flatten().filter(|track| [Some(into), Some(from)].contains(&track.lane));
        let kept = both
            .max_by_key(|track| {
                (track.absent_steps < FLICKER_STEPS, track.absent_steps < RESUME_STEPS, track.reported_steps)
            })
            .map(|track| track.number);
        self.remove(into);
        self.remove(from);
        self.tracks
            .iter_mut()
            .flatten()
            .filter(|track| Some(track.number) == kept)
            .for_each(|track| track.lane = Some(into));
    }

    pub fn remove(&mut self, lane: usize) {
        self.tracks.iter_mut().flatten().for_each(|track| track.lane = track.lane.filter(|&own| own != lane));
    }

    pub fn forget(&mut self) {
        self.tracks = Default::default();
    }
}

impl Track {
    fn follow(&mut self, detection: &Detection, is_crowded: bool) {
        let innovation = detection.direction - self.expected;
        if is_crowded && self.crowded_steps < CROSSING_STEPS {
            self.expected += innovation * 0.004;
        } else {
            self.displacement +=
                innovation.clamp_length_max(FASTEST) * if self.reported_steps > 10 { 0.025 } else { 0.0 };
            self.expected = detection.direction;
        }
        self.crowded_steps = if is_crowded { self.crowded_steps.saturating_add(1) } else { 0 };
        (self.lane, self.reported_steps) = (Some(detection.lane), self.reported_steps.saturating_add(1));
    }
}

/// The confidence at which a source appears: about 0.87, 0.33 and 0.04 at the ends and the middle of the setting.
pub fn confidence_needed(sensitivity: f32) -> f32 {
    1.0 / (1.0 + (5.2 * sensitivity - 1.9).exp())
}

#[cfg(test)]
mod tests;
