//! Runs the analyser over a recording, and keeps what the take is made from.

use std::sync::Arc;

use glam::{Quat, Vec3};

use super::{
    Path, SpotPlace, Take,
    evidence::{Cluster, Detection, Evidence, Moment, Packed, step_of},
    scene,
    speaker::VoiceFrame,
    spots::{Context, SpotEvidence},
    voice::{FEATURES, VoiceFeatures},
};
use crate::{
    Analyzer, Error, Estimate, Frame, MAX_SOURCES, Model, Models, NoticeLog, Settings, Source, SpotFrame,
    doa::{BANDS, Bands},
    dsp::{
        simd::{Lanes, Vectors, vectorized},
        stft::{HOPS_PER_STRIDE, LongStft, STEPS_PER_STRIDE},
    },
    estimate::DOUBTFUL_CONFIDENCE,
};

const HOPS: usize = HOPS_PER_STRIDE as usize;
/// The most clusters in a stride, and the cosine of their radius, 15°.
const CLUSTERS: usize = 6;
const CLUSTER_RADIUS: f32 = 0.966;
/// Up to this many candidates that were not reported are kept too, if they have this confidence.
const DOUBTFUL: (usize, f32) = (2, 0.03);

/// Its memory grows by about 12 MB for an hour of talk, and by 1.5 MB for each spot.
pub struct Capture {
    analyzer: Analyzer,
    models: Arc<Models>,
    /// The votes of the stride so far.
    votes: Box<[(Vectors<BANDS>, Bands); HOPS]>,
    stft: LongStft<4>,
    voices: VoiceFeatures,
    evidence: Evidence,
    spots: Vec<SpotEvidence>,
    steps: u64,
    notices: NoticeLog,
}

impl Capture {
    pub fn new(sample_rate_hz: u32, settings: Settings) -> Result<Self, Error> {
        Self::with_models(sample_rate_hz, settings, Models::embedded()?)
    }

    pub fn with_models(sample_rate_hz: u32, settings: Settings, models: Arc<Models>) -> Result<Self, Error> {
        let analyzer = Analyzer::with_models(sample_rate_hz, settings, models.clone())?;
        let (votes, voices, evidence, spots, steps, notices) = Default::default();
        Ok(Self {
            analyzer,
            models,
            votes,
            stft: LongStft::long(sample_rate_hz),
            voices,
            evidence,
            spots,
            steps,
            notices,
        })
    }

    pub fn analyzer(&self) -> &Analyzer {
        &self.analyzer
    }

    /// As [`Analyzer::push_with_spots`]. The estimates are the live ones.
    pub fn push(&mut self, mut audio: &[Frame], mut spots: &[SpotFrame], mut on_estimate: impl FnMut(&Estimate)) {
        while !audio.is_empty() {
            let (piece, rest) = audio.split_at(audio.len().min(self.analyzer.samples_to_next_hop()));
            let (spot_piece, later_spots) = spots.split_at(spots.len().min(piece.len()));
            (audio, spots) = (rest, later_spots);
            let mut latest = None;
            self.analyzer.push_with_spots(piece, spot_piece, |estimate| latest = Some(*estimate));
            let internals = self.analyzer.internals(piece.len());
            if self.stft.push(internals.audio) {
                self.votes[self.stft.hops() as usize % HOPS] =
                    internals.votes.map_or_else(Default::default, |votes| (votes.direction, votes.weight));
            }
            if let Some(estimate) = &latest {
                self.steps = estimate.step;
                self.notices.push(estimate.step, self.analyzer.verdict());
                if estimate.step.is_multiple_of(STEPS_PER_STRIDE) {
                    self.end_stride(estimate);
                }
                on_estimate(estimate);
            }
        }
    }

    fn end_stride(&mut self, estimate: &Estimate) {
        let (settings, internals) = (self.analyzer.settings(), self.analyzer.internals(0));
        let (stride, to_scene) = (self.evidence.strides(), internals.to_scene);
        let detection = |direction: Vec3, source: &Source| Detection {
            direction: Packed::new(direction),
            moment: Moment::new(source.confidence, source.level_db),
            track: Some(source.track as u8),
            steadiness: (255.0 * source.steadiness) as u8,
        };
        let mut directions = [Vec3::ZERO; MAX_SOURCES];
        let Evidence { clusters, detections, voices } = &mut self.evidence;
        if settings.model == Model::Phase {
            // The votes are the other model's.
            let sources = estimate.sources().iter();
            clusters.push(sources.clone().map(|source| Cluster::new(source.direction.vector(), 10.0)));
            detections.push(sources.map(|source| detection(source.direction.vector(), source)));
            voices.push([]);
        } else {
            let found = vectorized(
                #[inline(always)]
                || cluster(&mut self.votes, to_scene),
            );
            clusters.push(found.into_iter().flatten().filter(|cluster| !settings.excludes(cluster.direction.get())));
            let reported = internals.tracked.iter().zip(estimate.sources()).map(|(tracked, seated)| {
                detection(to_scene * tracked.direction.vector(), &Source { steadiness: seated.steadiness, ..*tracked })
            });
            directions.iter_mut().zip(internals.tracked).for_each(|(place, source)| *place = source.direction.vector());
            let doubtful = internals.tracker.candidates().filter(|candidate| {
                candidate.confidence > DOUBTFUL.1
                    && internals.tracker.total_power() > 0.0
                    && directions.iter().all(|direction| direction.dot(candidate.direction) < CLUSTER_RADIUS)
                    && !settings.excludes(to_scene * candidate.direction)
            });
            let mut doubtful = Vec::from_iter(doubtful);
            doubtful.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
            detections.push(reported.chain(doubtful.iter().take(DOUBTFUL.0).map(|candidate| Detection {
                direction: Packed::new(to_scene * candidate.direction),
                moment: Moment::new(candidate.confidence, 10.0 * candidate.power.max(1e-12).log10()),
                track: None,
                steadiness: 0,
            })));
            let directions = &directions[..internals.tracked.len()];
            let spectra = (stride.is_multiple_of(2) && !directions.is_empty()).then(|| self.stft.transform()).flatten();
            let outputs = spectra.map(|spectra| {
                let mut inputs = [Lanes::<16>::ZERO; FEATURES];
                for (lane, features) in self.voices.measure(spectra, directions).iter().enumerate() {
                    inputs.iter_mut().zip(features).for_each(|(input, feature)| input[lane] = *feature);
                }
                self.models.voice.run(&inputs).1
            });
            voices.push(
                outputs.iter().flat_map(|outputs| (0..directions.len()).map(|lane| VoiceFrame::new(outputs, lane))),
            );
        }
        for (index, spot) in estimate.spots.iter().enumerate().filter(|(_, spot)| spot.connected) {
            self.spots.resize_with(self.spots.len().max(index + 1), Default::default);
            if !internals.spots.is_followed(index) {
                self.spots[index].forget_bearings();
            }
            self.spots[index].push(stride, spot, internals.spots.bearing(index), to_scene);
        }
    }

    /// The take of all that has been pushed, with a spot for each of `spots`.
    pub fn take(&mut self, spots: &[SpotPlace]) -> Take {
        let (settings, nothing) = (self.analyzer.settings(), SpotEvidence::default());
        let sources = scene::sources(&self.evidence, &settings);
        let evidence = |index: usize| self.spots.get(index).unwrap_or(&nothing);
        let fit = |index: usize, others: &[&Path]| {
            evidence(index).source(
                index as u32,
                spots[index],
                Context { scene: &self.evidence, settings: &settings, others },
            )
        };
        let mut found = Vec::from_iter((0..spots.len()).map(|index| fit(index, &[])));
        for index in (0..spots.len()).filter(|&index| evidence(index).is_sparse()) {
            let others = found.iter().flatten().filter(|other| other.number as usize != index);
            found[index] = fit(index, &Vec::from_iter(others.map(|other| &other.path)));
        }
        let mut take = Take {
            steps: self.steps,
            sources,
            spots: found,
            max_sources: settings.sources,
            whole_input: self.analyzer.whole_input_direction(),
            notices: self.notices.clone(),
            trusts_input: settings.trusts_input,
        };
        let followed =
            take.spots.iter_mut().zip(spots).filter(|(_, place)| matches!(place, SpotPlace::Follow | SpotPlace::Fixed));
        for sound in
            take.sources.iter_mut().chain(followed.flat_map(|(spot, _)| spot)).flat_map(|source| &mut source.sounds)
        {
            let doubtful = (sound.first_stride..)
                .zip(&mut sound.moments)
                .filter(|(stride, _)| !settings.trusts_input && self.notices.is_doubtful(step_of(*stride)));
            doubtful.for_each(|(_, moment)| {
                *moment = Moment::new(DOUBTFUL_CONFIDENCE * moment.confidence(), moment.level_db())
            });
        }
        // The last steps may not fill a stride.
        let sounds =
            take.sources.iter_mut().chain(take.spots.iter_mut().flatten()).flat_map(|source| source.sounds.last_mut());
        for sound in sounds.filter(|sound| sound.first_stride + sound.moments.len() == self.evidence.strides()) {
            sound.moments.extend(sound.moments.last().copied());
        }
        take
    }
}

/// Gathers the votes around the heaviest one that is left, again and again, and uses them up.
#[inline(always)]
fn cluster(votes: &mut [(Vectors<BANDS>, Bands); HOPS], to_scene: Quat) -> [Option<Cluster>; CLUSTERS] {
    let mut clusters = [None; CLUSTERS];
    for cluster in &mut clusters {
        let (mut heaviest, mut centre) = (0.0, Vec3::ZERO);
        for (directions, weights) in votes.iter() {
            let largest = weights.largest();
            if largest > heaviest {
                let band = weights.iter().position(|&weight| weight == largest).unwrap_or(0);
                (heaviest, centre) = (largest, directions.get(band));
            }
        }
        let (mut sum, mut total, radius) = (Vectors::default(), Lanes::ZERO, CLUSTER_RADIUS);
        for (directions, weights) in votes.iter_mut() {
            let inside =
                weights.zip(directions.along(centre), |weight, along| if along > radius { weight } else { 0.0 });
            (sum, total, *weights) = (sum + *directions * inside, total + inside, *weights - inside);
        }
        let Some(mean) = sum.weighted_sum(&Lanes::splat(1.0)).try_normalize() else { break };
        *cluster = (total.sum() >= Cluster::LIGHTEST).then(|| Cluster::new(to_scene * mean, total.sum()));
    }
    clusters
}
