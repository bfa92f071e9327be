//! The one path from audio to control data, for the plugin and for files alike.

use crate::{
    Analyzer, Direction, Error, Estimate, Frame, Placements, SPOTS, Settings, SpotFrame, SpotSettings,
    control::{Controls, Lookahead, Mapper, Mapping},
    spots::SpotHold,
};

#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct PipelineSettings {
    pub analysis: Settings,
    pub spots: [SpotSettings; SPOTS],
    /// How far past each moment to listen before describing it.
    pub lookahead_ms: u32,
    pub mapping: Mapping,
}

/// What the pipeline gives every 10 ms.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Step {
    /// What sounds at the end of the audio so far.
    pub latest: Estimate,
    /// What sounded one look-ahead earlier. Its `step` is that moment's, or 0 if that was before the start.
    /// Its spots are those of `latest`.
    pub estimate: Estimate,
    /// The slots at that moment.
    pub controls: Controls,
    /// The spots that are followed and have just been found.
    pub found_spots: Placements,
    /// Where each spot was last found.
    pub held_spots: Placements,
}

/// Analyser, spot holding, look-ahead and slots, in that order. It allocates when built and never after.
pub struct Pipeline {
    settings: PipelineSettings,
    analyzer: Analyzer,
    hold: SpotHold,
    lookahead: Lookahead,
    mapper: Mapper,
    last: Step,
}

impl Pipeline {
    pub fn new(sample_rate_hz: u32, settings: PipelineSettings) -> Result<Self, Error> {
        let (hold, lookahead, mapper, last) = Default::default();
        Ok(Self {
            settings,
            analyzer: Analyzer::new(sample_rate_hz, settings.analysis)?,
            hold,
            lookahead,
            mapper,
            last,
        })
    }

    pub fn analyzer(&self) -> &Analyzer {
        &self.analyzer
    }

    /// As [`Analyzer::whole_input_direction`].
    pub fn whole_input_direction(&mut self) -> Option<(Direction, f32)> {
        self.analyzer.whole_input_direction()
    }

    /// Applies from the next sample on.
    pub fn set_settings(&mut self, settings: PipelineSettings) {
        self.settings = settings;
        self.analyzer.set_settings(settings.analysis);
    }

    /// Replaces the places where the spots were last found. They are in the microphone's coordinates.
    pub fn set_held_spots(&mut self, placements: Placements) {
        self.hold = SpotHold(placements);
    }

    /// Starts again as after a seek. Seats keep their numbers and their slots, and spots their places.
    pub fn reset(&mut self) {
        self.analyzer.seek();
        self.mapper.seek();
        (self.lookahead, self.last) = Default::default();
    }

    /// Hands over each step that `audio` completes. Where `spots` ends, they are silent.
    pub fn push(&mut self, audio: &[Frame], spots: &[SpotFrame], mut on_step: impl FnMut(&Step)) {
        let Self { settings, analyzer, hold, lookahead, mapper, last: step } = self;
        let rotation = settings.analysis.orientation.rotation();
        analyzer.push_with_spots(audio, spots, |latest| {
            step.latest = *latest;
            step.latest.spots.iter_mut().filter(|_| latest.is_doubtful).for_each(|spot| spot.placement = None);
            (step.found_spots, step.held_spots) = hold.apply(&mut step.latest.spots, &settings.spots, rotation);
            lookahead.push(&step.latest);
            step.estimate = lookahead.look_back(Lookahead::steps(settings.lookahead_ms), settings.analysis.sources);
            step.controls = mapper.next(&step.estimate, &settings.mapping);
            on_step(step);
        });
    }

    /// The steps that the look-ahead still holds back, for the end of a recording. More audio may be pushed after it.
    pub fn tail(&self) -> impl Iterator<Item = Step> {
        let mut mapper = self.mapper.clone();
        (0..self.last.latest.step - self.last.estimate.step).rev().map(move |age| {
            let estimate = self.lookahead.look_back(age, self.settings.analysis.sources);
            let controls = mapper.next(&estimate, &self.settings.mapping);
            Step { estimate, controls, found_spots: Placements::default(), ..self.last }
        })
    }
}
