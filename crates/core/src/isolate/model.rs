//! What one tile has learnt of the room and of the sources. Tiles learn apart from each other.

use super::{
    Field, Guides, TINY, Transform,
    dereverberation::{Covariance, Dereverberator},
    mixture::{Mixture, Tallies},
    power,
};
use crate::dsp::simd::vectorized;

/// The tiles up to 16 kHz have a model. Those above it follow the last of them.
const MODELLED_TILES: usize = 64;
/// What was heard fades over half a minute of sound.
const MEMORY_FRAMES: f32 = 1_000.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// The models learn from frames that have been isolated already.
    Live,
    /// They hear many seconds before any of it is isolated.
    Whole,
}

impl Mode {
    pub const MOST_TAPS: usize = 18;

    /// The past frames that predict the room's sound. That dies sooner at high frequencies, and more taps take longer
    /// to learn.
    pub fn taps(self, tile: usize) -> usize {
        match (self, tile) {
            (Self::Live, 0..16) => 9,
            (Self::Live, 16..32) => 6,
            (Self::Live, _) => 2,
            (Self::Whole, 0..16) => Self::MOST_TAPS,
            (Self::Whole, 16..32) => 9,
            (Self::Whole, _) => 3,
        }
    }

    pub fn models(self, transform: &Transform) -> Vec<TileModel> {
        let model = |tile| TileModel {
            mode: self,
            dereverberator: Dereverberator::new(self.taps(tile)),
            mixture: Box::default(),
        };
        (0..transform.tiles().min(MODELLED_TILES)).map(model).collect()
    }
}

/// Frames of one tile that follow each other.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    /// Those that have guides, after at least as many as the tile has taps.
    pub frames: &'a [Field],
    pub guides: &'a [Guides],
}

impl Run<'_> {
    fn past(&self) -> usize {
        self.frames.len() - self.guides.len()
    }
}

/// The memory that learning needs. Any number of tiles can share it, one after another.
pub struct Workspace {
    covariances: [Covariance; 2],
    tallies: Box<Tallies>,
    early: Vec<Field>,
}

impl Workspace {
    /// It allocates again only for batches of more than `frames`.
    pub fn new(mode: Mode, frames: usize) -> Self {
        let covariances = [(); 2].map(|()| Covariance::new(mode.taps(0)));
        Self { covariances, tallies: Box::default(), early: Vec::with_capacity(frames) }
    }
}

#[derive(Clone)]
pub struct TileModel {
    pub(super) mode: Mode,
    pub(super) dereverberator: Dereverberator,
    pub(super) mixture: Box<Mixture>,
}

impl TileModel {
    pub fn forget(&mut self) {
        self.dereverberator.forget();
        self.mixture.forget();
    }

    /// Each of `runs` is of the same stretch of time.
    pub fn adapt(&mut self, runs: &[Run], Workspace { covariances, tallies, early }: &mut Workspace) {
        let is_silent = |run: &Run| run.frames[run.past()..].iter().all(|frame| power(frame).largest() < 2.0 * TINY);
        if runs.iter().all(is_silent) {
            return;
        }
        let rounds = if self.mode == Mode::Live { [1, 1] } else { [3, 2] };
        let kept = (-(runs[0].guides.len() as f32) / MEMORY_FRAMES).exp();
        self.dereverberator.adapt(runs.iter().map(|run| (run.frames, run.past())), (kept, rounds[0]), covariances);
        early.clear();
        vectorized(
            #[inline(always)]
            || {
                for frame in runs[0].past()..runs[0].frames.len() {
                    early.push(self.dereverberator.apply(&runs[0].frames[..=frame]));
                }
            },
        );
        self.mixture.adapt(early.iter().zip(runs[0].guides), (MEMORY_FRAMES, rounds[1]), tallies);
    }
}
