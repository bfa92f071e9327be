//! Trains the `phase` model on events cut from scenes, as published, and on half-second windows of them.

use anyhow::{Result, ensure};
use glam::Vec3;
use nalgebra::DMatrix;
use ormia_core::{
    doa::phase::{COMPONENTS, Csd, FEATURES, PhaseEstimator, PhaseModel, features},
    dsp::simd::Lanes,
};
use rand::{RngExt, rngs::SmallRng, seq::SliceRandom};
use rayon::prelude::*;

use super::{
    Plan,
    backprop::{Backward, Batch, through_logistic},
    optimizer::{Optimizer, initialize},
    progress::Progress,
};
use crate::scene::{Scene, Scenes, rng_for};

const SCENES: usize = 5000;
const PASSES: usize = 150;
const PCA_EXAMPLES: usize = 50_000;
const RATE: f32 = 0.01;
const WINDOW_STEPS: usize = 50;
const STEP_BATCHES: usize = 16;

type Example = ([f32; FEATURES], Vec3);

/// Draws from each of `supplies` in turn.
pub fn train(supplies: &[&dyn Scenes], plan: &Plan) -> Result<PhaseModel> {
    let progress = Progress::new("phase, listening", plan.scaled(SCENES));
    let cut_one = |index: usize| {
        let mut rng = rng_for(plan.seed, 5, index);
        let scene = supplies[index % supplies.len()].draw(&mut rng)?;
        progress.advance();
        Ok(examples(&scene, &mut rng))
    };
    let mut examples = (0..plan.scaled(SCENES)).into_par_iter().map(cut_one).collect::<Result<Vec<_>>>()?.concat();
    drop(progress);
    ensure!(examples.len() >= 64, "only {} events are long enough to learn from, and 64 are needed", examples.len());

    let (mut model, mut rng) = (fit_reduction(&examples[..examples.len().min(PCA_EXAMPLES)]), rng_for(plan.seed, 6, 0));
    initialize(&mut model.layers, &mut rng);
    examples.shuffle(&mut rng);
    let reduce = |batch: &[Example]| {
        let mut inputs: Vec<Batch> = (0..FEATURES).map(|index| Lanes::from_fn(|lane| batch[lane].0[index])).collect();
        (model.reduce(&mut inputs), [0, 1, 2].map(|axis| Batch::from_fn(|lane| batch[lane].1[axis])))
    };
    let mut batches: Vec<_> = examples.chunks_exact(64).map(reduce).collect();
    let steps = PASSES * batches.len().div_ceil(STEP_BATCHES);
    let (mut optimizer, progress) =
        (Optimizer::new(&model.layers, RATE, steps), Progress::new("phase, learning", steps));
    for _ in 0..PASSES {
        batches.shuffle(&mut rng);
        for step in batches.chunks(STEP_BATCHES) {
            let mut backward = Backward::new(&model.layers, through_logistic);
            for (components, truth) in step {
                let (first, second, xyz) = model.regress(components);
                let miss = [0, 1, 2].map(|axis| xyz[axis] - truth[axis]);
                progress.note_loss(miss.iter().map(|&miss| (miss * miss).sum() / 64.0).sum());
                backward.add([components, &first, &second], &miss);
            }
            optimizer.step(&mut model.layers, &backward.gradient);
            progress.advance();
        }
    }
    Ok(model)
}

fn examples(scene: &Scene, rng: &mut SmallRng) -> Vec<Example> {
    let (mut estimator, mut examples) = (PhaseEstimator::new(scene.sample_rate_hz), Vec::new());
    for event in &scene.events {
        let Some((steps, direction)) = event.extent() else { continue };
        // With two sources the phases cannot say which is meant, and such examples only teach noise.
        if 4 * steps.clone().filter(|&step| scene.present(step).count() > 1).count() > steps.len() {
            continue;
        }
        let start = rng.random_range(steps.start..=steps.end.saturating_sub(WINDOW_STEPS).max(steps.start));
        let window = start..steps.end.min(start + WINDOW_STEPS);
        let in_window = event.labels[window.start.midpoint(window.end) - event.first_step].direction;
        for (steps, direction) in [(steps, direction), (window, in_window)] {
            estimator.reset();
            estimator.push(scene.excerpt(steps));
            let Some(csd) = estimator.welch().whole() else { continue };
            examples.extend((0..8).map(|mirrors| mirrored(&csd, direction, mirrors, rng)));
        }
    }
    examples
}

/// The scene mirrored along the axes in the bits of `mirrors`. A phase's sign is mostly noise, so it is drawn anew.
fn mirrored(csd: &Csd, direction: Vec3, mirrors: usize, rng: &mut SmallRng) -> Example {
    let signs = [1, 2, 4].map(|bit| if mirrors & bit == 0 { 1.0 } else { -1.0 });
    let mut csd = *csd;
    for (pair, sign) in csd.iter_mut().zip(signs) {
        let conjugates = rng.random();
        pair.iter_mut().for_each(|cross| *cross = if conjugates { cross.conj() } else { *cross } * sign);
    }
    (features(&csd), direction * Vec3::from(signs))
}

/// A model with its standardisation and principal components fitted.
fn fit_reduction(examples: &[Example]) -> PhaseModel {
    let mut model = PhaseModel::default();
    let mut data = DMatrix::from_fn(examples.len(), FEATURES, |example, feature| examples[example].0[feature]);
    for (feature, mut column) in data.column_iter_mut().enumerate() {
        (model.mean[feature], model.scale[feature]) = (column.mean(), column.variance().max(1e-8).sqrt().recip());
        column.apply(|value| *value = (*value - model.mean[feature]) * model.scale[feature]);
    }
    let eigen = (data.transpose() * &data / examples.len() as f32).symmetric_eigen();
    let mut order: Vec<usize> = (0..FEATURES).collect();
    order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
    // A phase of π flips sign at random, so the octant lies in the spread of the small components. Each is scaled
    // to unit variance, where the logistic units bend. The first layer could do the same, but would take long to.
    let scaled = |&index: &usize| eigen.eigenvectors.column(index) / eigen.eigenvalues[index].max(1e-6).sqrt();
    model.pca.weights = order[..COMPONENTS].iter().flat_map(|index| scaled(index).as_slice().to_vec()).collect();
    model
}
