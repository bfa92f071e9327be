//! The loop that trains the direction network and the track network: a few scenes a step, from a shelf that is slowly restocked.

use anyhow::Result;
use ormia_core::nn::Dense;
use rand::{RngExt, rngs::SmallRng};
use rayon::prelude::*;

use super::{Plan, backprop::Gradient, optimizer::Optimizer, progress::Progress};
use crate::scene::rng_for;

/// Scenes in memory.
const SHELF: usize = 300;
/// The oldest ones make way for new ones this often, in steps.
const RESTOCK_STEPS: usize = 16;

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
            indices.into_par_iter().map(|index| draw(&mut rng_for(plan.seed, self.purpose, index))).collect()
        };
        let mut shelf = draw(0..SHELF.min(steps).max(self.scenes_restocked))?;
        let (mut drawn, mut typical_norm) = (shelf.len(), f32::INFINITY);
        let mut tapes: Vec<Tape> = (0..self.scenes_in_a_step).map(|_| Tape::default()).collect();
        for step in 1..=steps {
            let learn = |(index, tape)| {
                let mut rng = rng_for(plan.seed, self.purpose + 1, step * self.scenes_in_a_step + index);
                learn(tape, layers, &shelf[rng.random_range(0..shelf.len())], &mut rng)
            };
            let results: Vec<_> = tapes.par_iter_mut().enumerate().map(learn).collect();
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
        }
        Ok(())
    }
}
