//! Training. It runs the product's own feature and network code forwards, and adds only the gradients.

mod backprop;
mod checkpoint;
pub mod doa_network;
pub mod isolation;
mod optimizer;
pub mod phase;
mod pooling;
mod progress;
mod schedule;
mod through_time;
pub mod track_network;
pub mod voice;
mod votes;

pub struct Plan {
    pub seed: u64,
    /// 1 is the full schedule.
    pub effort: f32,
    /// A folder to resume from and to save to, and a text that tells what is being trained on.
    pub checkpoints: Option<(std::path::PathBuf, String)>,
}

impl Plan {
    /// Once the weights are safe.
    pub fn remove_checkpoints(&self) -> std::io::Result<()> {
        let Some((folder, _)) = self.checkpoints.as_ref().filter(|(folder, _)| folder.is_dir()) else { return Ok(()) };
        let paths = [doa_network::NAME, track_network::NAME, track_network::REFINEMENT_NAME]
            .map(|stage| checkpoint::Checkpoint::path(folder, stage));
        paths.iter().filter(|path| path.exists()).try_for_each(std::fs::remove_file)?;
        // Anything else in it is the user's.
        _ = std::fs::remove_dir(folder);
        Ok(())
    }

    fn scaled(&self, count: usize) -> usize {
        (count as f32 * self.effort).ceil() as usize
    }
}

#[cfg(test)]
mod tests {
    use crate::{
        scene::{Scene, Scenes, rng_for},
        simulate::{RATE_HZ, Simulator, Style, random::Draw},
        sounds::Sounds,
    };

    /// Bursts of noise in a mild room.
    pub fn scene(seed: u64) -> Scene {
        let mut rng = rng_for(seed, 0, 0);
        let bursts = (0..3 * RATE_HZ).map(|n| rng.normal() * (-((n % 6000) as f32) / 1500.0).exp()).collect();
        let sounds = Sounds::new(vec![vec![bursts]], Vec::new());
        Simulator { sounds: &sounds, style: Style::Mild }.draw(&mut rng).unwrap()
    }
}
