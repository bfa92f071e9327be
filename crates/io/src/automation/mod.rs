//! The slots' values over time, as files that a DAW imports.

mod control_log;
mod entries;
mod envelope;
mod midi_file;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
pub use control_log::ControlLog;
use ormia_core::control::{MidiLayout, Quantity, SLOTS};

use crate::{FileKind, FileSet, PendingFile};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Automation {
    Midi,
    ReaperItem,
    Envelope,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SaveOptions {
    /// The project's tempo, for the formats that count in beats.
    pub tempo_bpm: f64,
    pub midi: MidiLayout,
}

impl Automation {
    /// The files that saving to `path` writes, each with its slot and quantity if it holds only one.
    pub fn files(self, path: &Path, slots: impl Iterator<Item = usize>) -> Vec<(PathBuf, Option<(usize, Quantity)>)> {
        let file = |slot: usize, quantity: Quantity| {
            let mut name = path.file_stem().unwrap_or_default().to_owned();
            name.push(format!("-slot{}-{}.{}", slot + 1, quantity.name(), FileKind::Automation(self).extension()));
            (path.with_file_name(name), Some((slot, quantity)))
        };
        match self {
            Self::Midi => vec![(path.to_owned(), None)],
            Self::ReaperItem | Self::Envelope => {
                slots.flat_map(|slot| Quantity::ALL.map(|quantity| file(slot, quantity))).collect()
            }
        }
    }

    /// The files for `path`, and their names. Once committed, they leave none of an earlier export's other slots.
    pub fn write(self, log: &ControlLog, path: &Path, options: &SaveOptions) -> Result<(FileSet, Vec<PathBuf>)> {
        ensure!(log.slots().next().is_some(), "no slot has a source, so there is no automation to write");
        let files = self.files(path, log.slots());
        let write = |(path, content): &(PathBuf, Option<(usize, Quantity)>)| -> Result<PendingFile> {
            let mut file = PendingFile::create(path)?;
            let points = || content.iter().flat_map(|&(slot, quantity)| envelope::thin(log, slot, quantity));
            match self {
                Self::Midi => midi_file::write(log, options, &mut file)?,
                Self::ReaperItem => envelope::write_reaper_item(points(), log.end_s(), options.tempo_bpm, &mut file)?,
                Self::Envelope => envelope::write_seconds(points(), &mut file)?,
            }
            Ok(file)
        };
        let names = Vec::from_iter(files.iter().map(|(path, _)| path.clone()));
        let stale = self.files(path, 0..SLOTS).into_iter().map(|(path, _)| path).filter(|path| !names.contains(path));
        Ok((FileSet { stale: stale.collect(), files: files.iter().map(write).collect::<Result<_>>()? }, names))
    }
}
