//! Runs the analyser over a recording, and keeps what the take is made from.

use std::sync::Arc;

use glam::{Quat, Vec3};

use super::{
    Part, Spans, SpotPlace, Take,
    evidence::{Cluster, Detection, Evidence, Moment, Packed},
    fingerprint::{Printer, Trace},
    speaker::VoiceFrame,
    voice::{FEATURES, VoiceFeatures},
};
use crate::{
    Analyzer, Error, Estimate, Frame, MAX_SOURCES, Model, Models, NoticeLog, Settings, Source, SpotFrame,
    doa::{BANDS, Bands},
    dsp::{
        simd::{Lanes, Vectors, vectorized},
        stft::{LongStft, STEPS_PER_STRIDE},
    },
};

const STEPS: usize = STEPS_PER_STRIDE as usize;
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
    votes: Box<[(Vectors<BANDS>, Bands); STEPS]>,
    stft: LongStft<4>,
    voices: VoiceFeatures,
    sample_rate_hz: u32,
    printer: Printer,
    part: Part,
    notices: NoticeLog,
}

impl Capture {
    pub fn new(sample_rate_hz: u32, settings: Settings) -> Result<Self, Error> {
        Self::with_models(sample_rate_hz, settings, Models::embedded()?)
    }

    pub fn with_models(sample_rate_hz: u32, settings: Settings, models: Arc<Models>) -> Result<Self, Error> {
        let analyzer = Analyzer::with_models(sample_rate_hz, settings, models.clone())?;
        let (votes, voices, part, notices) = Default::default();
        Ok(Self {
            analyzer,
            models,
            votes,
            stft: LongStft::long(sample_rate_hz),
            voices,
            sample_rate_hz,
            printer: Printer::new(sample_rate_hz, 0),
            part,
            notices,
        })
    }

    pub fn analyzer(&self) -> &Analyzer {
        &self.analyzer
    }

    /// Applies from the next sample on.
    pub fn set_settings(&mut self, settings: Settings) {
        self.analyzer.set_settings(settings);
    }

    /// As [`Analyzer::push_with_spots`]. The estimates are the live ones.
    pub fn push(&mut self, mut audio: &[Frame], mut spots: &[SpotFrame], mut on_estimate: impl FnMut(&Estimate)) {
        let prints = &mut self.part.fingerprint;
        self.printer.push(audio.iter().copied(), |_, trace| prints.push(trace.map(Trace::packed).unwrap_or_default()));
        while !audio.is_empty() {
            let (piece, rest) = audio.split_at(audio.len().min(self.analyzer.samples_to_next_hop()));
            let (spot_piece, later_spots) = spots.split_at(spots.len().min(piece.len()));
            (audio, spots) = (rest, later_spots);
            let mut latest = None;
            self.analyzer.push_with_spots(piece, spot_piece, |estimate| latest = Some(*estimate));
            let internals = self.analyzer.internals(piece.len());
            self.stft.push(internals.audio);
            if let Some(estimate) = &latest {
                self.votes[estimate.step as usize % STEPS] =
                    internals.votes.map_or_else(Default::default, |votes| (votes.direction, votes.weight));
                self.part.steps = estimate.step;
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
        let (stride, to_scene) = (self.part.evidence.strides(), internals.to_scene);
        let detection = |direction: Vec3, source: &Source| Detection {
            direction: Packed::new(direction),
            moment: Moment::new(source.confidence, source.level_db),
            track: Some(source.track as u8),
            steadiness: (255.0 * source.steadiness) as u8,
        };
        let mut directions = [Vec3::ZERO; MAX_SOURCES];
        let Evidence { clusters, detections, voices } = &mut self.part.evidence;
        if settings.model == Model::Phase {
            // The votes are the other model's.
            let sources = estimate.sources().iter();
            clusters.push(sources.clone().map(|source| Cluster::new(source.direction.vector(), 10.0)));
            // Whether there is a source is the tracker's to say, since this model is never sure of a direction.
            let gated =
                sources.zip(internals.tracked).map(|(source, gate)| Source { confidence: gate.confidence, ..*source });
            detections.push(gated.map(|source| detection(source.direction.vector(), &source)));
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
            let spots = &mut self.part.spots;
            spots.resize_with(spots.len().max(index + 1), Default::default);
            if !internals.spots.is_followed(index) {
                spots[index].forget_bearings();
            }
            spots[index].push(stride, spot, internals.spots.bearing(index), to_scene);
        }
    }

    /// About all that has been pushed since the last cut.
    pub fn notices(&self) -> &NoticeLog {
        &self.notices
    }

    /// The take of the same, with a spot for each of `spots`.
    pub fn take(&mut self, spots: &[SpotPlace]) -> Take {
        self.close_part();
        let take = self.part.take(&self.analyzer.settings(), spots);
        Take { whole_input: self.analyzer.whole_input_direction(), ..take }
    }

    /// Gives all that has been pushed since the last cut. The next audio may be from any other time of the scene.
    pub fn cut(&mut self) -> Part {
        self.close_part();
        self.analyzer.seek();
        self.stft.reset();
        (self.printer, self.notices) = (Printer::new(self.sample_rate_hz, 0), NoticeLog::default());
        std::mem::take(&mut self.part)
    }

    fn close_part(&mut self) {
        let is_heeded = !self.analyzer.settings().trusts_input;
        self.part.covered = Spans::of(0..self.part.steps);
        self.part.doubtful = self.notices.doubtful_steps().filter(|_| is_heeded).collect();
    }
}

/// Gathers the votes around the heaviest one that is left, again and again, and uses them up.
#[inline(always)]
fn cluster(votes: &mut [(Vectors<BANDS>, Bands); STEPS], to_scene: Quat) -> [Option<Cluster>; CLUSTERS] {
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
