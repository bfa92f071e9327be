use std::{
    ops::RangeInclusive,
    sync::{Arc, LazyLock},
};

use crate::{
    ESTIMATES_PER_SECOND, Error, Estimate, Frame, Model, Settings, Source, Weights,
    full::{FRAMES_PER_STEP, FullModel, Listener, Tracker, Votes},
    lanes::vectorized,
    phase::{PhaseEstimator, PhaseModel},
};

pub const SAMPLE_RATES_HZ: RangeInclusive<u32> = 16_000..=192_000;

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
            let full = FullModel::from_bytes(include_bytes!("../../../assets/full.ormia"))?;
            let phase = PhaseModel::from_bytes(include_bytes!("../../../assets/phase.ormia"))?;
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
    models: Arc<Models>,
    settings: Settings,
    ambix: Vec<Frame>,
    listener: Box<Listener>,
    tracker: Box<Tracker>,
    phase: PhaseEstimator,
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
        let mut listener = Box::new(Listener::new(sample_rate_hz));
        listener.set_band(settings.low_hz, settings.high_hz);
        Ok(Self {
            models,
            settings,
            ambix: vec![Frame::default(); (sample_rate_hz / ESTIMATES_PER_SECOND) as usize],
            listener,
            tracker: Box::default(),
            phase: PhaseEstimator::new(sample_rate_hz),
        })
    }

    pub fn settings(&self) -> Settings {
        self.settings
    }

    /// Applies from the next sample on.
    pub fn set_settings(&mut self, settings: Settings) {
        if settings.format != self.settings.format {
            // What was heard in another format points the wrong way.
            self.tracker.forget();
        }
        if (settings.format, settings.model) != (self.settings.format, self.settings.model) {
            self.phase.reset();
        }
        self.listener.set_band(settings.low_hz, settings.high_hz);
        self.settings = settings;
    }

    /// Forgets everything heard, as after a seek. Positions and track numbers start again from 0.
    pub fn reset(&mut self) {
        self.listener.reset();
        *self.tracker = Tracker::default();
        self.phase.reset();
    }

    /// Analyses `audio`, and hands over each estimate that it completes.
    pub fn push(&mut self, mut audio: &[Frame], mut on_estimate: impl FnMut(&Estimate)) {
        while !audio.is_empty() {
            let (hop, rest) = audio.split_at(audio.len().min(self.listener.samples_to_next_frame()));
            audio = rest;
            let (format, ambix) = (self.settings.format, &mut self.ambix[..hop.len()]);
            vectorized(
                #[inline(always)]
                || format.convert(hop, ambix),
            );
            if self.settings.model == Model::Phase {
                self.phase.push(ambix);
            }
            if self.listener.push(ambix, &self.models.full.judge) {
                if let Some(votes) = self.listener.votes() {
                    self.tracker.gather(votes);
                }
                if self.listener.frames().is_multiple_of(FRAMES_PER_STEP) {
                    on_estimate(&self.estimate());
                }
            }
        }
    }

    fn estimate(&mut self) -> Estimate {
        let (step, position) = (self.listener.frames() / FRAMES_PER_STEP, self.listener.position());
        let sources = self.tracker.step(&self.models.full.follower, &self.settings);
        match self.settings.model {
            Model::Full => Estimate::new(step, position, sources),
            // The tracker serves as the gate, so both models fall silent together.
            Model::Phase => {
                let source = { sources }.next().and_then(|tracked| {
                    let (direction, confidence) = self.phase.recent(&self.models.phase, self.settings.response)?;
                    Some(Source { track: 0, direction, confidence, velocity: glam::Vec3::ZERO, ..tracked })
                });
                Estimate::new(step, position, source)
            }
        }
    }

    /// The latest frame's votes, or `None` in silence.
    pub fn votes(&self) -> Option<&Votes> {
        self.listener.votes()
    }

    /// For the trainer.
    pub fn tracker(&self) -> &Tracker {
        &self.tracker
    }

    /// With the `phase` model, `source` moved to the direction of everything heard so far.
    pub(crate) fn over_whole_input(&mut self, source: Source) -> Source {
        let whole = (self.settings.model == Model::Phase).then(|| self.phase.whole(&self.models.phase)).flatten();
        whole.map_or(source, |(direction, confidence)| Source { direction, confidence, ..source })
    }
}
