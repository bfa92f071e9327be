//! The loop that trains the direction network and the track network: a few scenes a step, from a shelf that is slowly restocked.

use std::sync::Mutex;

use anyhow::{Result, ensure};
use ormia_core::nn::Dense;
use rand::{RngExt, rngs::SmallRng};
use rayon::prelude::*;

use super::{Plan, backprop::Gradient, checkpoint::Checkpoint, optimizer::Optimizer, progress::Progress};
use crate::scene::rng_for;

/// Scenes in memory.
const SHELF: usize = 400;
/// The oldest ones make way for new ones this often, in steps.
const RESTOCK_STEPS: usize = 64;
const CHECKPOINT_STEPS: usize = 200;

pub struct Schedule {
    pub name: &'static str,
    /// Tells its random numbers from those of other schedules.
    pub purpose: u64,
    pub steps: usize,
    pub rate: f32,
    pub scenes_in_a_step: usize,
    pub scenes_restocked: usize,
}

impl Schedule {
    /// `learn` gives one scene's loss and gradient, and has a `Tape` to reuse.
    pub fn run<Scene: Send + Sync, Tape: Default + Send>(
        &self,
        layers: &mut [Dense; 3],
        plan: &Plan,
        draw: impl Fn(&mut SmallRng) -> Result<Scene> + Sync,
        learn: impl Fn(&mut Tape, &[Dense; 3], &Scene, &mut SmallRng) -> (f32, Gradient) + Sync,
    ) -> Result<()> {
        let steps = plan.scaled(self.steps);
        let (progress, mut optimizer) = (Progress::new(self.name, steps), Optimizer::new(layers, self.rate, steps));
        let draw = |indices: std::ops::Range<usize>| -> Result<Vec<Scene>> {
            indices
                .into_par_iter()
                .with_max_len(1)
                .map(|index| draw(&mut rng_for(plan.seed, self.purpose, index)))
                .collect()
        };
        let store = plan.checkpoints.as_ref().map(|(folder, data)| {
            (Checkpoint::path(folder, self.name), format!("{data}, seed {}, {steps} steps at {}", plan.seed, self.rate))
        });
        let (mut done, mut typical_norm) = (0, f32::INFINITY);
        if let Some(saved) = store.as_ref().map(|(path, run)| Checkpoint::load(path, run)).transpose()?.flatten() {
            let mut weights = Gradient(layers.clone());
            ensure!(
                weights.values().count() == saved.weights.len(),
                "the checkpoint of the {} is of another size",
                self.name
            );
            weights.values_mut().zip(saved.weights).for_each(|(own, saved)| *own = saved);
            (*layers, done, typical_norm) = (weights.0, saved.step, saved.typical_norm);
            optimizer.resume(done, &saved.optimizer);
            progress.resume(done);
        }
        let first = done / RESTOCK_STEPS * self.scenes_restocked;
        let mut drawn = first + if done < steps { SHELF.min(steps).max(self.scenes_restocked) } else { 0 };
        let mut shelf = draw(first..drawn)?;
        // One for each thread, so that they stay in its cache.
        let tapes = Vec::from_iter((0..rayon::current_num_threads()).map(|_| Mutex::new(Tape::default())));
        for step in done + 1..=steps {
            let learn = |index| {
                let mut rng = rng_for(plan.seed, self.purpose + 1, step * self.scenes_in_a_step + index);
                let mut tape = tapes[rayon::current_thread_index().unwrap_or(0)].lock().expect("no holder panics");
                learn(&mut tape, layers, &shelf[rng.random_range(0..shelf.len())], &mut rng)
            };
            let results: Vec<_> = (0..self.scenes_in_a_step).into_par_iter().with_max_len(1).map(learn).collect();
            let mut sum = Gradient::zeros(layers);
            for (loss, gradient) in &results {
                // One odd scene must not steer a whole step.
                let norm = gradient.norm();
                sum.add_scaled(gradient, (2.0 * typical_norm / norm).min(1.0));
                typical_norm = if typical_norm.is_finite() {
                    0.99 * typical_norm + 0.01 * norm.min(2.0 * typical_norm + 1e-3)
                } else {
                    norm + 1e-3
                };
                progress.note_loss(*loss);
            }
            optimizer.step(layers, &sum);
            progress.advance();
            if step % RESTOCK_STEPS == 0 {
                shelf.extend(draw(drawn..drawn + self.scenes_restocked)?);
                shelf.drain(..self.scenes_restocked);
                drawn += self.scenes_restocked;
            }
            if let Some((path, run)) = store.as_ref().filter(|_| step % CHECKPOINT_STEPS == 0 || step == steps) {
                let (weights, optimizer) = (
                    Gradient(layers.clone()).values().copied().collect(),
                    optimizer.state().map(|value| *value).collect(),
                );
                Checkpoint { run: run.clone(), step, weights, optimizer, typical_norm }.save(path)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;

    /// It fails at the first scene after `most_scenes`. Gives the weights, and the scenes that were learnt from.
    fn train(plan: &Plan, most_scenes: usize) -> (Result<[Dense; 3]>, usize) {
        let schedule =
            Schedule { name: "test", purpose: 0, steps: 500, rate: 0.01, scenes_in_a_step: 2, scenes_restocked: 10 };
        let (mut layers, drawn, learnt) =
            ([(); 3].map(|()| Dense::zeros(2, 2)), AtomicUsize::new(0), AtomicUsize::new(0));
        let draw = |rng: &mut SmallRng| {
            ensure!(drawn.fetch_add(1, Relaxed) < most_scenes, "interrupted");
            Ok(rng.random::<f32>())
        };
        let learn = |(): &mut (), layers: &[Dense; 3], target: &f32, rng: &mut SmallRng| {
            let mut gradient = Gradient(layers.clone());
            gradient.values_mut().for_each(|value| *value -= target * rng.random::<f32>());
            learnt.fetch_add(1, Relaxed);
            (0.0, gradient)
        };
        (schedule.run(&mut layers, plan, draw, learn).map(|()| layers), learnt.into_inner())
    }

    #[test]
    fn an_interrupted_run_resumes_to_the_same_weights_and_another_run_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let plan = Plan { seed: 1, effort: 1.0, checkpoints: Some((folder.path().into(), "data".into())) };
        assert!(train(&plan, SHELF + 35).0.is_err());
        let (resumed, learnt) = train(&plan, usize::MAX);
        let whole = train(&Plan { seed: 1, effort: 1.0, checkpoints: None }, usize::MAX).0;
        assert_eq!((resumed.unwrap(), learnt), (whole.unwrap(), 2 * 300));
        assert!(train(&Plan { seed: 2, ..plan }, usize::MAX).0.unwrap_err().to_string().contains("another run"));
    }
}
