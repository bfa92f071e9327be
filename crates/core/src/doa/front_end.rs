use super::{
    BANDS, Bands, DoaNetwork, Votes,
    cross_spectra::{BAND_CENTRES_HZ, BAND_WIDTHS, EMPTY_ENERGY},
    envelopes::{Envelopes, Pulses},
    features::{BandFeatures, FeatureExtractor},
    network::DoaActivations,
    rotation_rate::RotationEstimator,
    selection::HopSelection,
    wind::WindDetector,
};
use crate::dsp::{
    simd::{Lanes, vectorized},
    stft::{BIN_HZ, Bins, LEAKAGE},
};

/// Takes each hop's spectra, and gives each step's votes.
pub struct FrontEnd {
    envelopes: Envelopes,
    pulses: Pulses,
    selection: HopSelection,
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
        let (envelopes, pulses, selection, extractor, features, activations, wind, rotation, votes, is_sounding) =
            Default::default();
        let in_range = Lanes::splat(1.0);
        Self {
            envelopes,
            pulses,
            selection,
            extractor,
            features,
            activations,
            wind,
            rotation,
            in_range,
            votes,
            is_sounding,
        }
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
    pub fn push(&mut self, channels: Option<&[Bins; 4]>) {
        let Some(channels) = channels else { return self.forget() };
        if !std::mem::replace(&mut self.is_sounding, true) {
            (self.selection, self.extractor, self.activations, self.wind, self.rotation) = Default::default();
            self.envelopes.forget();
        }
        vectorized(
            #[inline(always)]
            || {
                let spectra = self.selection.next_spectra();
                spectra.measure(channels);
                self.envelopes.add(channels);
                let leakage = spectra.whole.energy.largest() * LEAKAGE;
                // The network looks across bands, so what is out of range must be gone before it looks.
                if self.in_range.sum() < BANDS as f32 {
                    spectra.scale(&self.in_range);
                }
                // Leakage would pass for a plane wave. Under this much energy it is noise.
                spectra.whole.energy += self.in_range * leakage + EMPTY_ENERGY;
                self.selection.add();
                self.rotation.add(channels);
            },
        );
    }

    /// Ends a step, and gives its votes unless it ended in silence.
    pub fn step(&mut self, network: &DoaNetwork) -> Option<&Votes> {
        if self.is_sounding {
            self.extract_features();
            self.vote(network);
        }
        self.votes()
    }

    /// The part of [`Self::step`] that comes before the network.
    pub fn extract_features(&mut self) {
        vectorized(
            #[inline(always)]
            || {
                self.envelopes.end_step(&mut self.pulses);
                self.extractor.extract(&self.selection, &self.pulses, &mut self.features);
            },
        );
        self.selection.end_step();
    }

    fn vote(&mut self, network: &DoaNetwork) {
        vectorized(
            #[inline(always)]
            || {
                let Self { selection, features, activations, votes, wind, .. } = self;
                network.run(features, activations);
                wind.measure(selection.mean.energy, selection.mean_pressure);
                votes.direction = activations.mix(features).normalize();
                votes.network_weight = activations.weight() * self.in_range;
                votes.rotation = self.rotation.measure(Lanes::load(&(wind.mask * self.in_range).0));
                votes.intensity_direction = features.intensity_direction;
                votes.power = selection.mean_pressure * BAND_WIDTHS;
                (votes.loudness, votes.prominence) = (features.loudness, features.prominence);
                wind.suppress(votes);
            },
        );
    }

    /// The latest step's votes, or `None` since a silence.
    pub fn votes(&self) -> Option<&Votes> {
        self.is_sounding.then_some(&self.votes)
    }

    /// What led to the latest votes, for training.
    pub fn intermediates(&self) -> (&BandFeatures, &DoaActivations) {
        (&self.features, &self.activations)
    }
}
