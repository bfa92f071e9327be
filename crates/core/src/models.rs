use std::sync::{Arc, LazyLock};

use crate::{
    Error, Weights,
    doa::{DoaNetwork, phase::PhaseModel},
    isolate::PostFilter,
    nn::Dense,
    take::voice::VoiceModel,
    track::TrackNetwork,
};

/// The trained weights of every model.
#[derive(Debug, Clone, Default)]
pub struct Models {
    pub full: FullModel,
    pub phase: PhaseModel,
    pub voice: VoiceModel,
    pub isolation: PostFilter,
}

impl Models {
    /// The weights that ship with Ormia, decoded once and shared.
    pub fn embedded() -> Result<Arc<Self>, Error> {
        static EMBEDDED: LazyLock<Result<Arc<Models>, Error>> = LazyLock::new(|| {
            let full = FullModel::from_bytes(ormia_weights::FULL)?;
            let phase = PhaseModel::from_bytes(ormia_weights::PHASE)?;
            let voice = VoiceModel::from_bytes(ormia_weights::VOICE)?;
            let isolation = PostFilter::from_bytes(ormia_weights::ISOLATION)?;
            Ok(Arc::new(Models { full, phase, voice, isolation }))
        });
        EMBEDDED.clone()
    }
}

#[derive(Debug, Clone, PartialEq, Default)]
pub struct FullModel {
    pub doa: DoaNetwork,
    pub track: TrackNetwork,
}

impl Weights for FullModel {
    const NAME: &'static str = "full";
    const FEATURE_VERSION: u32 = 1;

    fn layers(&self) -> impl Iterator<Item = &Dense> {
        self.doa.layers.iter().chain(&self.track.layers)
    }

    fn arrays(&mut self) -> Vec<&mut Vec<f32>> {
        self.doa.layers.iter_mut().chain(&mut self.track.layers).flat_map(Dense::arrays).collect()
    }
}
