//! What a schedule needs to go on where it was stopped, and to end with the same weights.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Checkpoint {
    /// Whatever decides the course of the run.
    pub run: String,
    pub step: usize,
    pub weights: Vec<f32>,
    pub optimizer: Vec<f32>,
    pub typical_norm: f32,
}

impl Checkpoint {
    pub fn path(folder: &Path, stage: &str) -> PathBuf {
        folder.join(format!("{stage}.json"))
    }

    /// `None` if there is none.
    pub fn load(path: &Path, run: &str) -> Result<Option<Self>> {
        if !path.exists() {
            return Ok(None);
        }
        let read = || anyhow::Ok(serde_json::from_slice::<Self>(&fs::read(path)?)?);
        let checkpoint =
            read().with_context(|| format!("cannot resume from {}; remove it to start afresh", path.display()))?;
        ensure!(
            checkpoint.run == run,
            "{} is from another run ({}); remove it to start afresh",
            path.display(),
            checkpoint.run
        );
        Ok(Some(checkpoint))
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        path.parent().map(fs::create_dir_all).transpose()?;
        let mut file = ormia_io::PendingFile::create(path)?;
        file.write_all(&serde_json::to_vec(self)?)?;
        file.commit()
    }
}
