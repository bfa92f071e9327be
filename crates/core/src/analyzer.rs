use std::{ops::RangeInclusive, sync::Arc};

use glam::{Quat, Vec3};

use crate::{
    Direction, ESTIMATES_PER_SECOND, Error, Estimate, Frame, Model, Models, Notices, Settings, Source, Spot, SpotFrame,
    doa::{BANDS, FrontEnd, Votes, phase::PhaseEstimator},
    dsp::{
        simd::vectorized,
        stft::{HOPS_PER_STEP, HOPS_PER_STRIDE, Stft},
    },
    input::{FormatConverter, InputCheck, keep_usable},
    spots::SpotFinder,
    track::{Seats, Tracker},
};

pub const SAMPLE_RATES_HZ: RangeInclusive<u32> = 16_000..=192_000;

/// Sound that has passed this power, +40 dBFS, and fallen this far again was a fault upstream. It is forgotten, since
/// everything after it would seem faint for a minute.
const OVERLOAD: (f32, f32) = (1e4, 1e-6);

/// Without height, echoes from above and below pass for direct sound more often. The response is this much steadier.
const FLAT_STEADYING: f32 = 0.4;

/// Turns streaming audio into an [`Estimate`] every 10 ms.
///
/// Its results depend only on the samples and settings, not on how the audio is cut into blocks.
/// It allocates when built and never after.
pub struct Analyzer {
    sample_rate_hz: u32,
    models: Arc<Models>,
    settings: Settings,
    converter: FormatConverter,
    /// The analysis turns with the scene, so it runs in the microphone's coordinates and only its results are turned.
    to_scene: Quat,
    /// Up to one hop of converted audio.
    clean: Vec<Frame>,
    clean_spots: Vec<SpotFrame>,
    stft: Box<Stft<4>>,
    front_end: Box<FrontEnd>,
    tracker: Box<Tracker>,
    /// The tracker's latest sources, before they were seated.
    tracked: Estimate,
    seats: Box<Seats>,
    phase: PhaseEstimator,
    spots: Box<SpotFinder>,
    check: Box<InputCheck>,
    highest_power: f32,
}

pub(crate) struct Internals<'a> {
    pub audio: &'a [Frame],
    pub votes: Option<&'a Votes>,
    pub tracker: &'a Tracker,
    pub tracked: &'a [Source],
    pub spots: &'a SpotFinder,
    pub to_scene: Quat,
}

impl Analyzer {
    pub fn new(sample_rate_hz: u32, settings: Settings) -> Result<Self, Error> {
        Self::with_models(sample_rate_hz, settings, Models::embedded()?)
    }

    /// An analyser with weights from `cargo xtask train`.
    pub fn with_models(sample_rate_hz: u32, settings: Settings, models: Arc<Models>) -> Result<Self, Error> {
        if !SAMPLE_RATES_HZ.contains(&sample_rate_hz) {
            return Err(Error::SampleRate(sample_rate_hz));
        }
        let longest_hop = (sample_rate_hz / ESTIMATES_PER_SECOND) as usize;
        let mut analyzer = Self {
            sample_rate_hz,
            models,
            settings,
            converter: FormatConverter::new(sample_rate_hz, settings.format, settings.capsule_radius_mm),
            to_scene: Quat::IDENTITY,
            clean: vec![Frame::default(); longest_hop],
            clean_spots: vec![SpotFrame::default(); longest_hop],
            stft: Box::new(Stft::new(sample_rate_hz)),
            front_end: Box::default(),
            tracker: Box::default(),
            tracked: Estimate::default(),
            seats: Box::default(),
            phase: PhaseEstimator::new(sample_rate_hz),
            spots: Box::new(SpotFinder::new(sample_rate_hz)),
            check: Box::new(InputCheck::new(settings.format)),
            highest_power: 0.0,
        };
        analyzer.set_settings(settings);
        Ok(analyzer)
    }

    pub fn settings(&self) -> Settings {
        self.settings
    }

    /// Applies from the next sample on.
    pub fn set_settings(&mut self, settings: Settings) {
        let before = std::mem::replace(&mut self.settings, settings);
        if (settings.format, settings.capsule_radius_mm) != (before.format, before.capsule_radius_mm) {
            self.converter = FormatConverter::new(self.sample_rate_hz, settings.format, settings.capsule_radius_mm);
        }
        if settings.format != before.format {
            // What was heard in another format points the wrong way.
            self.tracker.forget();
            self.seats.forget();
            self.spots.reset();
            *self.check = InputCheck::new(self.settings.format);
        }
        if (settings.format, settings.model) != (before.format, before.model) {
            self.phase.reset();
        }
        self.front_end.set_band(settings.low_hz, settings.high_hz);
        self.to_scene = settings.orientation.rotation();
    }

    /// Forgets everything heard. Positions and track numbers start again from 0.
    pub fn reset(&mut self) {
        self.seek();
        *self.seats = Seats::default();
        self.spots.reset();
        *self.check = InputCheck::new(self.settings.format);
    }

    /// The next audio is from another time of the same scene. Positions start again from 0, but a source keeps the
    /// number of its seat, a spot its usual level, and the input its notices.
    pub fn seek(&mut self) {
        self.converter =
            FormatConverter::new(self.sample_rate_hz, self.settings.format, self.settings.capsule_radius_mm);
        self.stft.reset();
        self.front_end.forget();
        (*self.tracker, self.highest_power) = Default::default();
        self.phase.reset();
        self.seats.vacate();
        self.spots.seek();
    }

    /// Analyses `audio`, and hands over each estimate that it completes.
    pub fn push(&mut self, audio: &[Frame], on_estimate: impl FnMut(&Estimate)) {
        self.push_with_spots(audio, &[], on_estimate);
    }

    /// As [`Self::push`], with spot microphones as the channels of `spots`. Where it ends, they are silent.
    pub fn push_with_spots(
        &mut self,
        mut audio: &[Frame],
        mut spots: &[SpotFrame],
        mut on_estimate: impl FnMut(&Estimate),
    ) {
        while !audio.is_empty() {
            let (hop, rest) = audio.split_at(audio.len().min(self.samples_to_next_hop()));
            let (spot_hop, later_spots) = spots.split_at(spots.len().min(hop.len()));
            (audio, spots) = (rest, later_spots);
            let clean = &mut self.clean[..hop.len()];
            vectorized(
                #[inline(always)]
                || self.converter.convert(hop, clean),
            );
            if !spot_hop.is_empty() || self.spots.in_use() {
                let clean_spots = &mut self.clean_spots[..hop.len()];
                clean_spots[spot_hop.len()..].fill(SpotFrame::default());
                keep_usable(spot_hop, clean_spots);
                self.spots.push(clean, clean_spots, self.stft.position());
            }
            if self.settings.model == Model::Phase {
                self.phase.push(clean);
            }
            if self.stft.push(clean) {
                self.end_hop();
                if self.stft.hops().is_multiple_of(HOPS_PER_STEP) {
                    self.vote();
                    on_estimate(&self.estimate());
                }
            }
        }
    }

    /// Pushing no more than this at a time completes at most one estimate.
    pub fn samples_to_next_hop(&self) -> usize {
        self.stft.samples_to_next_hop()
    }

    fn end_hop(&mut self) {
        let (hops, spectra) = (self.stft.hops(), self.stft.transform());
        self.front_end.push(spectra);
        if let Some(spectra) = spectra {
            self.check.add(hops, spectra);
        }
        if self.spots.in_use() && hops.is_multiple_of(HOPS_PER_STRIDE) {
            self.spots.compare(self.settings.response);
        }
    }

    fn vote(&mut self) {
        let power = self.front_end.step(&self.models.full.doa).map_or(0.0, |votes| votes.power.sum());
        self.highest_power = self.highest_power.max(power);
        if self.highest_power > OVERLOAD.0 && power < self.highest_power * OVERLOAD.1 {
            self.highest_power = 0.0;
            self.front_end.forget();
            self.tracker.forget();
        }
    }

    fn estimate(&mut self) -> Estimate {
        let (step, position, to_scene) = (self.stft.hops() / HOPS_PER_STEP, self.stft.position(), self.to_scene);
        let turned = |source: Source| Source {
            direction: source.direction.rotated(to_scene),
            velocity: to_scene * source.velocity,
            ..source
        };
        let (votes, mut settings) = (self.front_end.votes(), self.settings);
        if votes.is_some_and(Votes::lack_height) {
            settings.response += FLAT_STEADYING;
        }
        self.tracked =
            Estimate::new(step, position, self.tracker.step(votes, &self.models.full.track, &settings, to_scene));
        let mut sources = self.seats.step(self.tracked.sources(), self.tracker.total_power(), self.settings.response);
        let mut estimate = match self.settings.model {
            Model::Full => Estimate::new(step, position, sources.map(turned)),
            // The tracker serves as the gate, so both models fall silent together.
            Model::Phase => {
                let source = sources.next().and_then(|tracked| {
                    let (direction, confidence) = self.phase.recent(&self.models.phase, self.settings.response)?;
                    Some(Source { track: 0, direction, confidence, velocity: Vec3::ZERO, ..tracked })
                });
                let source = source.map(turned).filter(|source| !self.settings.excludes(source.direction.vector()));
                Estimate::new(step, position, source)
            }
        };
        let turned = |spot: Spot| Spot { placement: spot.placement.map(|found| found.rotated(to_scene)), ..spot };
        estimate.spots = self.spots.step().map(turned);
        if self.notices().is_doubtful {
            estimate.doubt();
        }
        estimate
    }

    /// The direction in the scene and the weight of each of the latest estimate's votes.
    pub fn votes(&self) -> impl Iterator<Item = (Vec3, f32)> {
        let votes = self.front_end.votes().into_iter();
        votes.flat_map(|votes| {
            (0..BANDS).map(|band| (self.to_scene * votes.direction.get(band), votes.network_weight[band]))
        })
    }

    /// The stages' own results, in the microphone's coordinates, and the first `count` samples of the latest piece.
    pub(crate) fn internals(&self, count: usize) -> Internals<'_> {
        let Self { tracker, spots, to_scene, .. } = self;
        let (audio, votes, tracked) = (&self.clean[..count], self.front_end.votes(), self.tracked.sources());
        Internals { audio, votes, tracker, tracked, spots, to_scene: *to_scene }
    }

    /// What the signal so far says about its format and its microphone.
    pub fn notices(&self) -> Notices {
        self.verdict().unwrap_or_default()
    }

    /// The same, but `None` until enough has been heard.
    pub fn verdict(&self) -> Option<Notices> {
        let is_heeded = !self.settings.trusts_input;
        self.check.notices().map(|notices| Notices { is_doubtful: notices.is_doubtful && is_heeded, ..notices })
    }

    /// The `phase` model's direction and confidence for everything heard so far, if that is the model in use.
    pub fn whole_input_direction(&mut self) -> Option<(Direction, f32)> {
        let whole = (self.settings.model == Model::Phase).then(|| self.phase.whole(&self.models.phase))?;
        whole.map(|(direction, confidence)| (direction.rotated(self.to_scene), confidence))
    }
}
