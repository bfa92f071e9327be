//! Scores a model on labelled scenes: event by event, and frame by frame.

use std::{collections::HashMap, fmt, sync::Arc};

use anyhow::Result;
use glam::Vec3;
use ormia_core::{Analyzer, Models, Settings, Source, take::Capture};

use crate::scene::{Label, Presence, STEPS_PER_SECOND, Scene};

/// An estimate this close to a source has found it.
pub const HIT_DEG: f32 = 20.0;
/// A frame's error is capped here, and a miss counts as much.
const CAP_DEG: f32 = 30.0;
const STEPS_PER_FRAME: usize = STEPS_PER_SECOND / 10;

#[derive(Debug, Default)]
pub struct Score {
    /// Each event's true direction, and the summary of its audio if that found a source.
    events: Vec<(Vec3, Option<Vec3>)>,
    /// The error for each sounding source in each frame.
    errors_deg: Vec<f32>,
    /// The confidence of each estimate that counts, and whether it was right.
    claims: Vec<(f32, bool)>,
    switches: usize,
    sources_found: usize,
}

impl Score {
    pub fn of(scene: &Scene, models: &Arc<Models>, settings: Settings) -> Result<Self> {
        let mut analyzer = Analyzer::with_models(scene.sample_rate_hz, settings, models.clone())?;
        let (mut score, mut tracks) = (Self::default(), HashMap::new());
        analyzer.push(&scene.audio, |estimate| {
            let step = estimate.step as usize;
            if step.is_multiple_of(STEPS_PER_FRAME) {
                score.add_frame(scene.present(step - 1).collect(), estimate.sources(), &mut tracks);
            }
        });
        score.sources_found = tracks.len();
        for (steps, truth) in scene.events.iter().filter_map(|event| event.extent()) {
            let mut capture = Capture::with_models(scene.sample_rate_hz, settings, models.clone())?;
            capture.push(scene.excerpt(steps), &[], |_| {});
            score.events.push((truth, capture.take(&[]).summary().pop().map(|source| source.direction.vector())));
        }
        Ok(score)
    }

    fn add_frame(&mut self, mut labels: Vec<(usize, Label)>, found: &[Source], tracks: &mut HashMap<usize, u32>) {
        let is_sounding = |label: &(usize, Label)| label.1.presence == Presence::Sounding;
        let pairs = pair_up(&labels, found);
        let is_excused = |index: usize| {
            pairs.iter().any(|pair| pair.1 == index && pair.2 < HIT_DEG && !is_sounding(&labels[pair.0]))
        };
        let found: Vec<Source> =
            (0..found.len()).filter(|&index| !is_excused(index)).map(|index| found[index]).collect();
        labels.retain(is_sounding);

        // Only as many estimates as there are sources may lower the error.
        let counted = pair_up(&labels, &found[..found.len().min(labels.len())]);
        self.errors_deg.extend(counted.iter().map(|pair| pair.2).chain([CAP_DEG].repeat(labels.len() - counted.len())));
        let pairs = pair_up(&labels, &found);
        for (index, source) in found.iter().enumerate() {
            let hit = pairs.iter().find(|pair| pair.1 == index && pair.2 < HIT_DEG);
            self.claims.push((source.confidence, hit.is_some()));
            let before = hit.and_then(|pair| tracks.insert(labels[pair.0].0, source.track));
            self.switches += usize::from(before.is_some_and(|track| track != source.track));
        }
    }

    pub fn merged(mut self, other: Self) -> Self {
        self.events.extend(other.events);
        self.errors_deg.extend(other.errors_deg);
        self.claims.extend(other.claims);
        self.switches += other.switches;
        self.sources_found += other.sources_found;
        self
    }

    pub fn frame_error_deg(&self) -> f32 {
        mean(self.errors_deg.iter().copied())
    }

    pub fn precision(&self) -> f32 {
        mean(self.claims.iter().map(|claim| f32::from(claim.1)))
    }

    /// The share of the estimates with a confidence of 0.85 to 0.95 that are right, and their number.
    pub fn right_when_confident(&self) -> (f32, usize) {
        let confident = self.claims.iter().filter(|claim| (0.85..=0.95).contains(&claim.0));
        (mean(confident.clone().map(|claim| f32::from(claim.1))), confident.count())
    }

    pub fn missed_events(&self) -> usize {
        self.events.iter().filter(|event| event.1.is_none()).count()
    }

    /// Sorted. A miss counts as 90°, which is what a guess would score.
    pub fn event_errors_deg(&self) -> Vec<f32> {
        let error = |&(truth, found): &(Vec3, Option<Vec3>)| {
            found.map_or(90.0, |found| truth.angle_between(found).to_degrees())
        };
        let mut errors: Vec<f32> = self.events.iter().map(error).collect();
        errors.sort_by(f32::total_cmp);
        errors
    }

    /// The share of the variance in x, y and z that the estimates explain.
    fn r_squared(&self) -> Vec3 {
        let centre = self.events.iter().map(|event| event.0).sum::<Vec3>() / self.events.len() as f32;
        let squares = |guess: &dyn Fn(Option<Vec3>) -> Vec3| -> Vec3 {
            self.events.iter().map(|&(truth, found)| (truth - guess(found)).powf(2.0)).sum()
        };
        1.0 - squares(&Option::unwrap_or_default) / squares(&|_| centre)
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let errors = self.event_errors_deg();
        if let (Some(best), Some(worst)) = (errors.first(), errors.last()) {
            let missed = self.missed_events();
            let median = errors[errors.len() / 2].midpoint(errors[(errors.len() - 1) / 2]);
            writeln!(f, "events: {} ({missed} missed)", errors.len())?;
            writeln!(
                f,
                "  angle: mean {:.2}°, median {median:.2}°, best {best:.2}°, worst {worst:.2}°",
                mean(errors.iter().copied())
            )?;
            let Vec3 { x, y, z } = self.r_squared();
            writeln!(f, "  R²: x {x:.3}, y {y:.3}, z {z:.3}")?;
        }
        let recall = mean(self.errors_deg.iter().map(|&error| f32::from(error < HIT_DEG)));
        let switches = self.switches as f32 / self.sources_found.max(1) as f32;
        writeln!(f, "frames: {}", self.errors_deg.len())?;
        writeln!(
            f,
            "  error {:.2}°, recall {recall:.3}, precision {:.3}, switches {switches:.2}",
            self.frame_error_deg(),
            self.precision()
        )?;
        let (right, count) = self.right_when_confident();
        write!(f, "  right at a confidence of 0.85 to 0.95: {right:.3} of {count}")
    }
}

fn mean(values: impl Iterator<Item = f32>) -> f32 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + f64::from(value), count + 1.0));
    (sum / f64::max(count, 1.0)) as f32
}

/// The one-to-one pairing with the least capped error, as indices into `labels` and `found`, and the angle.
fn pair_up(labels: &[(usize, Label)], found: &[Source]) -> Vec<(usize, usize, f32)> {
    let Some((last, others)) = found.split_last() else { return Vec::new() };
    let saving = |pairs: &Vec<(usize, usize, f32)>| pairs.iter().map(|pair| CAP_DEG - pair.2).sum::<f32>();
    let with_label = |index: usize| {
        let angle = labels[index].1.direction.angle_between(last.direction.vector()).to_degrees();
        (angle < CAP_DEG).then(|| {
            let rest = [&labels[..index], &labels[index + 1..]].concat();
            let renumbered = pair_up(&rest, others)
                .into_iter()
                .map(|(label, source, angle)| (label + usize::from(label >= index), source, angle));
            renumbered.chain([(index, others.len(), angle)]).collect()
        })
    };
    let options = (0..labels.len()).filter_map(with_label).chain([pair_up(labels, others)]);
    options.max_by(|a, b| saving(a).total_cmp(&saving(b))).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use ormia_core::Direction;

    use super::*;

    fn label(azimuth_deg: f32, presence: Presence) -> (usize, Label) {
        (azimuth_deg as usize, Label { direction: Direction::from_degrees(azimuth_deg, 0.0).vector(), presence })
    }

    fn source(track: u32, azimuth_deg: f32) -> Source {
        Source { track, direction: Direction::from_degrees(azimuth_deg, 0.0), confidence: 0.9, ..Source::default() }
    }

    #[test]
    fn frames_count_misses_extras_pauses_and_switches() {
        let (mut score, mut tracks) = (Score::default(), HashMap::new());
        let labels =
            vec![label(0.0, Presence::Sounding), label(12.0, Presence::Sounding), label(90.0, Presence::Pausing)];
        score.add_frame(labels.clone(), &[source(0, 7.0), source(1, 18.0), source(2, 91.0)], &mut tracks);
        score.add_frame(labels, &[source(5, 1.0), source(6, 180.0)], &mut tracks);
        assert!((score.frame_error_deg() - (7.0 + 6.0 + 1.0 + 30.0) / 4.0).abs() < 0.05);
        assert_eq!(score.claims.iter().map(|claim| claim.1).collect::<Vec<_>>(), [true, true, true, false]);
        assert_eq!(score.switches, 1);
    }

    #[test]
    fn r_squared_is_one_for_exact_axes_and_falls_with_error() {
        let truths = [Vec3::X, Vec3::NEG_X, Vec3::Y, Vec3::NEG_Y, Vec3::Z, Vec3::NEG_Z];
        let events = truths.map(|truth| (truth, (truth != Vec3::Z).then_some(truth))).to_vec();
        assert_eq!(Score { events, ..Score::default() }.r_squared(), Vec3::new(1.0, 1.0, 0.5));
    }
}
