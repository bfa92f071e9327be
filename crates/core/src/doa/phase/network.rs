use glam::Vec3;

use super::Csd;
use crate::{Direction, Weights, dsp::simd::Lanes, nn::Dense};

const POINTS: usize = 256;
pub const FEATURES: usize = 3 * POINTS;
pub const COMPONENTS: usize = 40;
pub const HIDDEN: [usize; 2] = [50, 25];

/// Each pair's phase, interpolated to 256 points and divided by its largest magnitude.
pub fn features(csd: &Csd) -> [f32; FEATURES] {
    let mut features = [0.0; FEATURES];
    for (points, pair) in features.chunks_exact_mut(POINTS).zip(csd) {
        let phases = pair.map(|cross| cross.arg());
        let last = phases.len() - 1;
        for (index, point) in points.iter_mut().enumerate() {
            let place = (index * last) as f32 / (POINTS - 1) as f32;
            let below = (place as usize).min(last - 1);
            *point = phases[below] + (phases[below + 1] - phases[below]) * (place - below as f32);
        }
        let peak = points.iter().fold(f32::MIN_POSITIVE, |peak, point| peak.max(point.abs()));
        points.iter_mut().for_each(|point| *point /= peak);
    }
    features
}

/// Standardisation, PCA and a logistic MLP from [`features`] to x, y and z.
#[derive(Debug, Clone, PartialEq)]
pub struct PhaseModel {
    pub mean: Vec<f32>,
    /// One over each feature's standard deviation.
    pub scale: Vec<f32>,
    pub pca: Dense,
    pub layers: [Dense; 3],
}

impl PhaseModel {
    /// Standardises `features` in place, and takes their principal components.
    pub fn reduce<const N: usize>(&self, features: &mut [Lanes<N>]) -> [Lanes<N>; COMPONENTS] {
        for ((feature, &mean), &scale) in features.iter_mut().zip(&self.mean).zip(&self.scale) {
            *feature = (*feature - mean) * scale;
        }
        let mut components = [Lanes::ZERO; COMPONENTS];
        self.pca.linear(features, &mut components);
        components
    }

    /// Both hidden layers' outputs, then x, y and z.
    pub fn regress<const N: usize>(
        &self,
        components: &[Lanes<N>],
    ) -> ([Lanes<N>; HIDDEN[0]], [Lanes<N>; HIDDEN[1]], [Lanes<N>; 3]) {
        let (mut first, mut second, mut xyz) = ([Lanes::ZERO; HIDDEN[0]], [Lanes::ZERO; HIDDEN[1]], [Lanes::ZERO; 3]);
        self.layers[0].logistic(components, &mut first);
        self.layers[1].logistic(&first, &mut second);
        self.layers[2].linear(&second, &mut xyz);
        (first, second, xyz)
    }

    /// A regression shrinks towards zero when in doubt, so its length serves as the confidence.
    pub(super) fn locate(&self, csd: &Csd, inputs: &mut [Lanes<16>]) -> Option<(Direction, f32)> {
        inputs.iter_mut().zip(features(csd)).for_each(|(input, feature)| *input = feature.into());
        let (_, _, xyz) = self.regress(&self.reduce(inputs));
        let vector = Vec3::from_array(xyz.map(|axis| axis[0]));
        Some((Direction::new(vector)?, vector.length().min(1.0)))
    }
}

impl Default for PhaseModel {
    fn default() -> Self {
        Self {
            mean: vec![0.0; FEATURES],
            scale: vec![1.0; FEATURES],
            pca: Dense::zeros(FEATURES, COMPONENTS),
            layers: [
                Dense::zeros(COMPONENTS, HIDDEN[0]),
                Dense::zeros(HIDDEN[0], HIDDEN[1]),
                Dense::zeros(HIDDEN[1], 3),
            ],
        }
    }
}

impl Weights for PhaseModel {
    const NAME: &'static str = "phase";
    const FEATURE_VERSION: u32 = 1;

    fn layers(&self) -> impl Iterator<Item = &Dense> {
        [&self.pca].into_iter().chain(&self.layers)
    }

    fn arrays(&mut self) -> Vec<&mut Vec<f32>> {
        let layers = [&mut self.pca].into_iter().chain(&mut self.layers).flat_map(Dense::arrays);
        [&mut self.mean, &mut self.scale].into_iter().chain(layers).collect()
    }
}
