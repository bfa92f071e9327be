use super::{
    BANDS, Bands, DoaNetwork, Votes,
    cross_spectra::{BAND_CENTRES_HZ, BAND_WIDTHS, CrossSpectra},
    envelopes::Envelopes,
    features::{BandFeatures, FeatureExtractor},
    network::DoaActivations,
    rotation_rate::RotationEstimator,
    votes::band_trust,
    wind::WindDetector,
};
use crate::dsp::{
    simd::{Lanes, vectorized},
    stft::{BIN_HZ, Bins, LEAKAGE},
};

/// Takes each hop's spectra through the features and the network to votes.
pub struct FrontEnd {
    spectra: CrossSpectra,
    envelopes: Envelopes,
    extractor: FeatureExtractor,
    features: BandFeatures,
    activations: DoaActivations,
    wind: WindDetector,
    rotation: RotationEstimator,
    /// 1 for the bands inside the user's range, and 0 outside.
    in_range: Bands,
    votes: Votes,
    is_sounding: bool,
}

impl Default for FrontEnd {
    fn default() -> Self {
        let (spectra, envelopes, extractor, features, activations, wind, rotation, votes, is_sounding) =
            Default::default();
        let in_range = Lanes::splat(1.0);
        Self { spectra, envelopes, extractor, features, activations, wind, rotation, in_range, votes, is_sounding }
    }
}

impl FrontEnd {
    /// Takes the next hop as the first after a silence.
    pub fn forget(&mut self) {
        self.is_sounding = false;
    }

    /// Listens only to the bands that reach into this range.
    pub fn set_band(&mut self, low_hz: f32, high_hz: f32) {
        self.envelopes.set_band(low_hz, high_hz);
        self.in_range = BAND_CENTRES_HZ.zip(BAND_WIDTHS * (BIN_HZ / 2.0), |centre, reach| {
            f32::from(centre + reach >= low_hz && centre - reach <= high_hz)
        });
    }

    /// Takes one hop's AmbiX spectra, which are `None` in silence.
    pub fn push(&mut self, channels: Option<&[Bins; 4]>, network: &DoaNetwork) {
        let Some(channels) = channels else { return self.forget() };
        self.extract_features(channels);
        self.vote(channels, network);
    }

    /// The part of [`Self::push`] that comes before the network.
    pub fn extract_features(&mut self, channels: &[Bins; 4]) {
        if !std::mem::replace(&mut self.is_sounding, true) {
            (self.extractor, self.activations, self.wind, self.rotation) = Default::default();
            self.envelopes.forget();
        }
        vectorized(
            #[inline(always)]
            || {
                self.spectra.measure(channels);
                self.envelopes.measure(channels);
                let leakage = self.spectra.whole.energy.largest() * LEAKAGE;
                // The network looks across bands, so what is out of range must be gone before it looks.
                if self.in_range.sum() < BANDS as f32 {
                    self.spectra.scale(&self.in_range);
                }
                // Leakage would pass for a plane wave. Under this much energy it is noise.
                self.spectra.whole.energy += self.in_range * leakage;
            },
        );
        vectorized(
            #[inline(always)]
            || self.extractor.extract(&self.spectra, &self.envelopes, &mut self.features),
        );
    }

    fn vote(&mut self, channels: &[Bins; 4], network: &DoaNetwork) {
        vectorized(
            #[inline(always)]
            || {
                let Self { features, activations, votes, wind, .. } = self;
                network.run(features, activations);
                wind.measure(&self.spectra);
                votes.direction = activations.mix(features).normalize();
                votes.network_weight = activations.weight() * self.in_range;
                votes.rotation = self.rotation.measure(channels, Lanes::load(&(wind.mask * self.in_range).0));
                votes.intensity_direction = features.intensity_direction;
                votes.power = self.spectra.pressure * BAND_WIDTHS;
                (votes.loudness, votes.prominence) = (features.loudness, features.prominence);
                wind.suppress(votes);
                votes.weight = votes.weight * band_trust();
            },
        );
    }

    /// The latest hop's votes, or `None` if it was silent.
    pub fn votes(&self) -> Option<&Votes> {
        self.is_sounding.then_some(&self.votes)
    }

    /// What led to the latest votes, for training.
    pub fn intermediates(&self) -> (&BandFeatures, &DoaActivations) {
        (&self.features, &self.activations)
    }
}
