//! Which sources matter most: the long, the sure and the loud, and backgrounds last.

use super::{Kind, Sound, Take, TakeSource};
use crate::dsp::stft::STRIDE_S;

/// A steady source is a background if it lasts this long, or if anybody speaks for `.1` seconds.
const BACKGROUND_S: (f32, f32) = (8.0, 1.0);
/// A background counts as this many seconds, however long it is. So a drone still ranks over a click.
const BACKGROUND_WORTH_S: f32 = 0.5;
/// A source with this share of the loudest one's amplitude counts half.
const KNEE: f32 = 0.2;

#[derive(Debug, Clone, Copy)]
pub(super) struct Rank {
    /// Among the take's sources.
    pub index: usize,
    pub is_background: bool,
    pub importance: f32,
}

impl Take {
    /// The source that matters most comes first. A second of speech counts `speech_weight` times.
    pub(super) fn ranked(&self, speech_weight: f32) -> Vec<Rank> {
        let weights = self.sources.iter().map(|source| source.sounds.iter().map(Sound::weights));
        rank(&self.sources, weights, speech_weight)
    }
}

/// `weights` has those of each source's sounds.
pub(super) fn rank(
    sources: &[TakeSource],
    weights: impl Iterator<Item = impl Iterator<Item = [f32; 2]>>,
    speech_weight: f32,
) -> Vec<Rank> {
    let sums = weights.map(|sounds| sounds.fold([0.0; 2], |sums, own| [sums[0] + own[0], sums[1] + own[1]]));
    let measures =
        Vec::from_iter(sums.map(|[strides, amplitudes]| (strides * STRIDE_S, (amplitudes / strides).max(1e-9))));
    let loudest = measures.iter().map(|(_, amplitude)| *amplitude).fold(0.0, f32::max);
    let has_speech = sources
        .iter()
        .zip(&measures)
        .any(|(source, (seconds, _))| source.kind == Kind::Speech && *seconds > BACKGROUND_S.1);
    let rank = |(index, (seconds, amplitude)): (usize, (f32, f32))| {
        let is_background = sources[index].kind == Kind::Steady && (has_speech || seconds > BACKGROUND_S.0);
        let seconds = match sources[index].kind {
            _ if is_background => seconds.min(BACKGROUND_WORTH_S),
            Kind::Speech => seconds * speech_weight,
            _ => seconds,
        };
        // Among sources of about one level, time decides.
        Rank { index, is_background, importance: seconds / (1.0 + (KNEE * loudest / amplitude).powi(2)) }
    };
    let mut ranked = Vec::from_iter(measures.into_iter().enumerate().map(rank));
    ranked.sort_by(|a, b| b.importance.total_cmp(&a.importance));
    ranked
}
