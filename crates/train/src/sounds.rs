//! The dry sounds that the simulator plays.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use ormia_io::audio::AudioFile;
use rand::{rngs::SmallRng, seq::IndexedRandom};
use rayon::prelude::*;
use rubato::{Fft, FixedSync, Resampler, audioadapter_buffers::direct::InterleavedSlice};
use walkdir::WalkDir;

use crate::simulate::RATE_HZ;

const EXTENSIONS: [&str; 6] = ["wav", "flac", "ogg", "aif", "aiff", "caf"];

pub struct Sounds {
    /// One list for each folder, so that a large folder does not crowd out a small one.
    foreground: Vec<Vec<Vec<f32>>>,
    /// For each of those, whether its folder is named `speech`.
    is_speech: Vec<bool>,
    /// From folders named `beds`.
    beds: Vec<Vec<f32>>,
}

/// Every file below `folder` with one of `extensions`, in a fixed order. Hidden files are left out.
pub fn files_below(folder: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name() {
        let path = entry.with_context(|| format!("cannot read {}", folder.display()))?.into_path();
        let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        if !is_hidden && ormia_io::has_extension(&path, extensions) {
            files.push(path);
        }
    }
    Ok(files)
}

impl Sounds {
    pub fn load(folder: &Path) -> Result<Self> {
        let files = files_below(folder, &EXTENSIONS)?;
        let load = |path: &PathBuf| read_mono(path).with_context(|| path.display().to_string());
        let sounds: Vec<_> = files.par_iter().map(load).collect::<Result<_>>()?;
        let (mut folders, mut beds) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (path, sound) in files.iter().zip(sounds).filter(|(_, sound)| !sound.is_empty()) {
            match path.parent() {
                Some(parent) if parent.ends_with("beds") => beds.push(sound),
                parent => folders.entry(parent).or_default().push(sound),
            }
        }
        ensure!(!folders.is_empty(), "{} holds no sounds ({})", folder.display(), EXTENSIONS.join(", "));
        let is_speech = folders.keys().map(|folder| folder.is_some_and(|folder| folder.ends_with("speech"))).collect();
        Ok(Self { is_speech, ..Self::new(folders.into_values().collect(), beds) })
    }

    /// Sounds are mono at [`RATE_HZ`]. `beds` may be empty.
    pub fn new(foreground: Vec<Vec<Vec<f32>>>, beds: Vec<Vec<f32>>) -> Self {
        Self { is_speech: vec![false; foreground.len()], foreground, beds }
    }

    pub fn foreground(&self, rng: &mut SmallRng) -> &[f32] {
        self.foreground.choose(rng).and_then(|folder| folder.choose(rng)).expect("no list is empty")
    }

    /// `None` without a folder named `speech`.
    pub fn talker(&self, rng: &mut SmallRng) -> Option<&[f32]> {
        self.by_kind().0.choose(rng).copied()
    }

    /// The speech, and all other sounds.
    pub fn by_kind(&self) -> (Vec<&[f32]>, Vec<&[f32]>) {
        let of_kind = |kind: bool| {
            let folders = self.foreground.iter().zip(&self.is_speech).filter(move |(_, is_speech)| **is_speech == kind);
            folders.flat_map(|(sounds, _)| sounds)
        };
        (of_kind(true).map(Vec::as_slice).collect(), of_kind(false).chain(&self.beds).map(Vec::as_slice).collect())
    }

    pub fn bed(&self, rng: &mut SmallRng) -> &[f32] {
        self.beds.choose(rng).map_or_else(|| self.foreground(rng), Vec::as_slice)
    }
}

/// The first channel at the simulator's rate, without silence at either end.
fn read_mono(path: &Path) -> Result<Vec<f32>> {
    let mut file = AudioFile::open(path)?;
    let sound: Vec<f32> = file.read_to_end()?.into_iter().step_by(file.header.channels).collect();
    ensure!(sound.iter().all(|sample| sample.is_finite()), "a sample is not a finite number");
    let floor = 1e-3 * sound.iter().fold(0f32, |peak, sample| peak.max(sample.abs()));
    let is_audible = |sample: &f32| sample.abs() > floor;
    let (Some(first), Some(last)) = (sound.iter().position(is_audible), sound.iter().rposition(is_audible)) else {
        return Ok(Vec::new());
    };
    let sound = &sound[first..=last];
    let mut resampler = Fft::<f32>::new(file.header.sample_rate_hz as usize, RATE_HZ, 1024, 1, FixedSync::Input)?;
    Ok(resampler.process_all(&InterleavedSlice::new(sound, 1, sound.len())?, sound.len(), None)?.take_data())
}
