//! What was heard in one run, or in several, and the take that it makes.

use super::{
    BLOCK_STEPS, Path, Print, Spans, SpotPlace, Take,
    evidence::{Evidence, Moment, step_of},
    scene,
    spots::{Context, SpotEvidence},
};
use crate::{Settings, dsp::stft::STEPS_PER_STRIDE, estimate::DOUBTFUL_CONFIDENCE};

const BLOCK_STRIDES: usize = (BLOCK_STEPS / STEPS_PER_STRIDE) as usize;

#[derive(Debug, Default)]
pub struct Part {
    pub(super) evidence: Evidence,
    pub(super) spots: Vec<SpotEvidence>,
    pub(super) steps: u64,
    pub(super) covered: Spans,
    pub(super) doubtful: Spans,
    pub(super) fingerprint: Vec<Print>,
}

impl Part {
    /// The whole blocks of each of `parts`, from the block that comes with it. Where two overlap, the later one counts.
    pub fn joined<'a>(parts: impl Iterator<Item = (usize, &'a Self)>) -> Self {
        let mut owners = Vec::new();
        for (first, part) in parts {
            owners.resize(owners.len().max(first + part.blocks()), None);
            (0..part.blocks()).for_each(|block| owners[first + block] = Some((part, block)));
        }
        let mut whole = Self { steps: owners.len() as u64 * BLOCK_STEPS, ..Self::default() };
        let (mut covered, mut doubtful) = (Vec::new(), Vec::new());
        for (block, owner) in owners.into_iter().enumerate() {
            for stride in 0..BLOCK_STRIDES {
                whole.evidence.push_from(owner.map(|(part, own)| (&part.evidence, own * BLOCK_STRIDES + stride)));
            }
            whole
                .fingerprint
                .push(owner.and_then(|(part, own)| part.fingerprint.get(own).copied()).unwrap_or_default());
            let Some((part, own)) = owner else { continue };
            whole.spots.resize_with(whole.spots.len().max(part.spots.len()), Default::default);
            for (spot, heard) in whole.spots.iter_mut().zip(&part.spots) {
                spot.extend(heard, own * BLOCK_STRIDES..(own + 1) * BLOCK_STRIDES, block * BLOCK_STRIDES);
            }
            let steps = block as u64 * BLOCK_STEPS..(block as u64 + 1) * BLOCK_STEPS;
            doubtful.extend(part.doubtful.contains(own as u64 * BLOCK_STEPS).then(|| steps.clone()));
            covered.push(steps);
        }
        Self { covered: Spans::from_iter(covered), doubtful: Spans::from_iter(doubtful), ..whole }
    }

    pub fn blocks(&self) -> usize {
        self.evidence.strides() / BLOCK_STRIDES
    }

    /// Up to the last spot that was connected.
    pub fn spot_count(&self) -> usize {
        self.spots.len()
    }

    /// `settings` are those that it was heard with. The take has a spot for each of `spots`.
    pub fn take(&self, settings: &Settings, spots: &[SpotPlace]) -> Take {
        let (sources, nothing) = (scene::sources(&self.evidence, settings), SpotEvidence::default());
        let evidence = |index: usize| self.spots.get(index).unwrap_or(&nothing);
        let fit = |index: usize, others: &[&Path]| {
            evidence(index).source(index as u32, spots[index], Context { scene: &self.evidence, settings, others })
        };
        let mut found = Vec::from_iter((0..spots.len()).map(|index| fit(index, &[])));
        for index in (0..spots.len()).filter(|&index| evidence(index).is_sparse()) {
            let others = found.iter().flatten().filter(|other| other.number as usize != index);
            found[index] = fit(index, &Vec::from_iter(others.map(|other| &other.path)));
        }
        let mut take = Take {
            steps: self.steps,
            covered: self.covered.clone(),
            doubtful: self.doubtful.clone(),
            sources,
            spots: found,
            max_sources: settings.sources,
            format: settings.format,
            orientation: settings.orientation,
            fingerprint: self.fingerprint[..].into(),
            ..Take::default()
        };
        let followed =
            take.spots.iter_mut().zip(spots).filter(|(_, place)| matches!(place, SpotPlace::Follow | SpotPlace::Fixed));
        for sound in
            take.sources.iter_mut().chain(followed.flat_map(|(spot, _)| spot)).flat_map(|source| &mut source.sounds)
        {
            let doubtful = (sound.first_stride..)
                .zip(&mut sound.moments)
                .filter(|(stride, _)| self.doubtful.contains(step_of(*stride)));
            doubtful.for_each(|(_, moment)| {
                *moment = Moment::new(DOUBTFUL_CONFIDENCE * moment.confidence(), moment.level_db())
            });
        }
        // The last steps may not fill a stride.
        let sounds = take.all_mut().flat_map(|source| source.sounds.last_mut());
        for sound in sounds.filter(|sound| sound.strides().end == self.evidence.strides()) {
            sound.moments.extend(sound.moments.last().copied());
        }
        take
    }
}
