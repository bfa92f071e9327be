//! Isolation as the audio streams in.

use std::sync::Arc;

use super::{Field, Guide, Guides, Isolated, Mode, Roster, Run, Separator, TileModel, Transform, Workspace};
use crate::{Error, Frame, Models};

/// Each tile learns once in this many frames.
pub const BATCH: usize = 8;

/// Gives each source's spectrum once in a hop. Its results do not depend on how the audio is cut into blocks, and it
/// allocates when built and never after.
pub struct Isolator {
    weights: Arc<Models>,
    transform: Transform,
    /// The window that is being filled.
    audio: Vec<Frame>,
    filled: usize,
    frames: usize,
    present: Vec<Field>,
    /// For each modelled tile, its taps' frames and then those that it has yet to learn from.
    histories: Vec<Vec<Field>>,
    roster: Roster,
    /// The latest last.
    guides: [Guides; BATCH],
    models: Vec<TileModel>,
    workspace: Workspace,
    /// The next tile to learn in this hop. They take turns through it, so that no block has much to do.
    learner: usize,
    separator: Separator,
}

impl Isolator {
    pub fn new(sample_rate_hz: u32) -> Result<Self, Error> {
        let transform = Transform::new(sample_rate_hz);
        let models = Mode::Live.models(&transform);
        let mut isolator = Self {
            weights: Models::embedded()?,
            audio: vec![Frame::default(); 2 * transform.hop()],
            filled: 0,
            frames: 0,
            present: vec![Field::default(); transform.tiles()],
            histories: (0..models.len()).map(|tile| vec![Field::default(); Mode::Live.taps(tile) + BATCH]).collect(),
            roster: Roster::default(),
            guides: Default::default(),
            workspace: Workspace::new(Mode::Live, BATCH),
            learner: 0,
            separator: Separator::new(transform.tiles(), &models),
            models,
            transform,
        };
        isolator.reset();
        Ok(isolator)
    }

    /// Forgets everything heard.
    pub fn reset(&mut self) {
        self.audio.fill(Frame::default());
        (self.filled, self.frames, self.learner) = (self.hop(), 0, self.models.len());
        for (tile, (history, model)) in self.histories.iter_mut().zip(&mut self.models).enumerate() {
            history.clear();
            history.resize(Mode::Live.taps(tile), Field::default());
            model.forget();
        }
        (self.roster, self.guides) = Default::default();
        self.separator.forget();
    }

    pub fn hop(&self) -> usize {
        self.transform.hop()
    }

    pub fn samples_to_next_frame(&self) -> usize {
        self.audio.len() - self.filled
    }

    /// Says that a source sounds now. It counts for the frame that is being filled.
    pub fn report(&mut self, guide: Guide) {
        self.roster.report(guide);
    }

    /// Takes up to [`Self::samples_to_next_frame`] samples of clean AmbiX, and tells whether they end a frame.
    pub fn push(&mut self, audio: &[Frame]) -> bool {
        let hop = self.hop();
        self.audio[self.filled..][..audio.len()].copy_from_slice(audio);
        self.filled += audio.len();
        while self.learner * hop < self.models.len() * (self.filled - hop) {
            self.learn(self.learner);
            self.learner += BATCH;
        }
        if self.filled < 2 * hop {
            return false;
        }
        self.transform.analyse_field(&self.audio, &mut self.present);
        self.audio.copy_within(hop.., 0);
        self.histories.iter_mut().zip(&self.present).for_each(|(history, field)| history.push(*field));
        self.guides.rotate_left(1);
        self.guides[BATCH - 1] = self.roster.end_frame();
        let frames = |tile: usize| self.histories.get(tile).map_or(&self.present[tile..=tile], Vec::as_slice);
        self.separator.separate(
            (&self.models, &self.weights.isolation),
            (&frames, &self.guides[BATCH - 1]),
            &mut |_, _, _, _| {},
        );
        (self.filled, self.learner, self.frames) = (hop, self.frames % BATCH, self.frames + 1);
        true
    }

    fn learn(&mut self, tile: usize) {
        let frames = &mut self.histories[tile];
        let count = frames.len() - Mode::Live.taps(tile);
        self.models[tile].adapt(&[Run { frames, guides: &self.guides[BATCH - count..] }], &mut self.workspace);
        frames.drain(..count);
    }

    /// The latest frame, by tile.
    pub fn field(&self) -> &[Field] {
        &self.present
    }

    /// The sources in it.
    pub fn sources(&self) -> impl Iterator<Item = (Guide, &Isolated)> + Clone {
        self.separator.sources()
    }
}
