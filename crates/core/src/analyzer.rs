use std::{
    ops::RangeInclusive,
    sync::{Arc, LazyLock},
};

use glam::{Quat, Vec3};

use crate::{
    ESTIMATES_PER_SECOND, Error, Estimate, Frame, Model, Notices, Placement, Settings, Source, Spot, Weights,
    full::{BANDS, FRAMES_PER_STEP, FullModel, Listener, Tracker},
    input::{Converter, FormatCheck, keep_usable},
    lanes::vectorized,
    phase::{PhaseEstimator, PhaseModel},
    spot::SpotFinder,
};

pub const SAMPLE_RATES_HZ: RangeInclusive<u32> = 16_000..=192_000;

/// Sound that has passed this power, +40 dBFS, and fallen this far again was a fault upstream. It is forgotten, since
/// everything after it would seem faint for a minute.
const BLOW_UP: (f32, f32) = (1e4, 1e-6);

/// The trained weights of both models.
#[derive(Debug, Clone, Default)]
pub struct Models {
    pub full: FullModel,
    pub phase: PhaseModel,
}

impl Models {
    /// The weights that ship with Ormia, decoded once and shared.
    pub fn embedded() -> Result<Arc<Self>, Error> {
        static EMBEDDED: LazyLock<Result<Arc<Models>, Error>> = LazyLock::new(|| {
            let full = FullModel::from_bytes(ormia_weights::FULL)?;
            let phase = PhaseModel::from_bytes(ormia_weights::PHASE)?;
            Ok(Arc::new(Models { full, phase }))
        });
        EMBEDDED.clone()
    }
}

/// Turns streaming audio into an [`Estimate`] every 10 ms.
///
/// Its results depend only on the samples and settings, not on how the audio is cut into blocks.
/// It allocates when built and never after.
pub struct Analyzer {
    sample_rate_hz: u32,
    models: Arc<Models>,
    settings: Settings,
    converter: Converter,
    /// The analysis turns with the scene, so it runs in the microphone's frame and only its results are turned.
    rotation: Quat,
    /// Up to one hop of converted audio.
    clean: Vec<Frame>,
    listener: Box<Listener>,
    tracker: Box<Tracker>,
    phase: PhaseEstimator,
    spots: Box<SpotFinder>,
    check: Box<FormatCheck>,
    highest_power: f32,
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
        let mut analyzer = Self {
            sample_rate_hz,
            models,
            settings,
            converter: Converter::new(sample_rate_hz, settings.format, settings.capsule_radius_mm),
            rotation: Quat::IDENTITY,
            clean: vec![Frame::default(); (sample_rate_hz / ESTIMATES_PER_SECOND) as usize],
            listener: Box::new(Listener::new(sample_rate_hz)),
            tracker: Box::default(),
            phase: PhaseEstimator::new(sample_rate_hz),
            spots: Box::new(SpotFinder::new(sample_rate_hz)),
            check: Box::new(FormatCheck::new(settings.format)),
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
            self.converter = Converter::new(self.sample_rate_hz, settings.format, settings.capsule_radius_mm);
        }
        if settings.format != before.format {
            // What was heard in another format points the wrong way.
            self.tracker.forget();
            self.spots.reset();
            *self.check = FormatCheck::new(self.settings.format);
        }
        if (settings.format, settings.model) != (before.format, before.model) {
            self.phase.reset();
        }
        self.listener.set_band(settings.low_hz, settings.high_hz);
        self.rotation = settings.orientation.rotation();
    }

    /// Forgets everything heard, as after a seek. Positions and track numbers start again from 0.
    pub fn reset(&mut self) {
        self.converter = Converter::new(self.sample_rate_hz, self.settings.format, self.settings.capsule_radius_mm);
        self.listener.reset();
        (*self.tracker, self.highest_power) = Default::default();
        self.phase.reset();
        self.spots.reset();
        *self.check = FormatCheck::new(self.settings.format);
    }

    /// Analyses `audio`, and hands over each estimate that it completes.
    pub fn push(&mut self, audio: &[Frame], on_estimate: impl FnMut(&Estimate)) {
        self.push_with_spots(audio, &[], on_estimate);
    }

    /// As [`Self::push`], with up to four spot microphones as the channels of `spots`. Where it ends, they are silent.
    pub fn push_with_spots(
        &mut self,
        mut audio: &[Frame],
        mut spots: &[Frame],
        mut on_estimate: impl FnMut(&Estimate),
    ) {
        while !audio.is_empty() {
            let (hop, rest) = audio.split_at(audio.len().min(self.samples_to_next_frame()));
            let (spot_hop, later_spots) = spots.split_at(spots.len().min(hop.len()));
            (audio, spots) = (rest, later_spots);
            let clean = &mut self.clean[..hop.len()];
            if !spot_hop.is_empty() || self.spots.in_use() {
                clean[spot_hop.len()..].fill(Frame::default());
                keep_usable(spot_hop, clean);
                self.spots.push(clean, self.listener.transform());
            }
            vectorized(
                #[inline(always)]
                || self.converter.convert(hop, clean),
            );
            if self.settings.model == Model::Phase {
                self.phase.push(clean);
            }
            if self.listener.push(clean, &self.models.full.judge) {
                self.end_frame();
                if self.listener.transform().frames().is_multiple_of(FRAMES_PER_STEP) {
                    on_estimate(&self.estimate());
                }
            }
        }
    }

    /// Pushing no more than this at a time lets a caller see every frame's [`Self::votes`].
    pub fn samples_to_next_frame(&self) -> usize {
        self.listener.transform().samples_to_next_frame()
    }

    fn end_frame(&mut self) {
        let transform = self.listener.transform();
        if let Some(votes) = self.listener.votes() {
            self.tracker.gather(votes);
            self.check.add(transform.frames(), &transform.channels);
        }
        if self.spots.in_use() {
            self.spots.compare(self.listener.votes().map(|_| &transform.channels));
        }
        let power = self.listener.votes().map_or(0.0, |votes| votes.power.sum());
        self.highest_power = self.highest_power.max(power);
        if self.highest_power > BLOW_UP.0 && power < self.highest_power * BLOW_UP.1 {
            self.highest_power = 0.0;
            self.listener.forget();
            self.tracker.forget();
        }
    }

    fn estimate(&mut self) -> Estimate {
        let transform = self.listener.transform();
        let (step, position, rotation) = (transform.frames() / FRAMES_PER_STEP, transform.position(), self.rotation);
        let turned = |source: Source| Source {
            direction: source.direction.rotated(rotation),
            velocity: rotation * source.velocity,
            ..source
        };
        let mut sources = self.tracker.step(&self.models.full.follower, &self.settings, rotation.inverse() * Vec3::Z);
        let mut estimate = match self.settings.model {
            Model::Full => Estimate::new(step, position, sources.map(turned)),
            // The tracker serves as the gate, so both models fall silent together.
            Model::Phase => {
                let source = sources.next().and_then(|tracked| {
                    let (direction, confidence) = self.phase.recent(&self.models.phase, self.settings.response)?;
                    Some(Source { track: 0, direction, confidence, velocity: Vec3::ZERO, ..tracked })
                });
                Estimate::new(step, position, source.map(turned))
            }
        };
        let turned = |placement: Placement| Placement { direction: placement.direction.rotated(rotation), ..placement };
        estimate.spots =
            self.spots.step(self.settings.response).map(|spot| Spot { placement: spot.placement.map(turned), ..spot });
        estimate
    }

    /// The direction in the scene and the weight of each of the latest frame's votes.
    pub fn votes(&self) -> impl Iterator<Item = (Vec3, f32)> {
        let votes = self.listener.votes().into_iter();
        votes.flat_map(|votes| (0..BANDS).map(|band| (self.rotation * votes.direction.get(band), votes.weight[band])))
    }

    /// What the signal so far says about its format.
    pub fn notices(&self) -> Notices {
        self.check.notices()
    }

    /// With the `phase` model, `source` moved to the direction of everything heard so far.
    pub(crate) fn over_whole_input(&mut self, source: Source) -> Source {
        let whole = (self.settings.model == Model::Phase).then(|| self.phase.whole(&self.models.phase)).flatten();
        whole.map_or(source, |(direction, confidence)| Source {
            direction: direction.rotated(self.rotation),
            confidence,
            ..source
        })
    }
}
