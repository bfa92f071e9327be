//! The files that Ormia writes, for the command line and the editor alike.

mod entries;
mod envelope;
mod midi_file;
mod pending_file;
mod rows;
mod take;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use ormia_core::control::{MidiLayout, Quantity};
pub use pending_file::PendingFile;
pub use rows::{RowStyle, Rows};
pub use take::Take;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    Rows(RowStyle),
    Automation(Automation),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Automation {
    Midi,
    ReaperItem,
    Envelope,
}

impl FileKind {
    /// Each kind by its name on the command line.
    pub const NAMED: [(&str, Self); 5] = [
        ("csv", Self::Rows(RowStyle::Csv)),
        ("dcase", Self::Rows(RowStyle::Dcase)),
        ("mid", Self::Automation(Automation::Midi)),
        ("reaper", Self::Automation(Automation::ReaperItem)),
        ("envelope", Self::Automation(Automation::Envelope)),
    ];

    pub fn extension(self) -> &'static str {
        match self {
            Self::Rows(_) => "csv",
            Self::Automation(Automation::Midi) => "mid",
            Self::Automation(Automation::ReaperItem) => "ReaperAutoItem",
            Self::Automation(Automation::Envelope) => "txt",
        }
    }

    pub fn of(path: &Path) -> Result<Self> {
        let fits = |kind: &Self| path.extension().is_some_and(|found| found.eq_ignore_ascii_case(kind.extension()));
        match Self::NAMED.into_iter().map(|(_, kind)| kind).find(fits) {
            Some(kind) => Ok(kind),
            None => bail!("{} must end in .csv, .mid, .ReaperAutoItem or .txt, or in / for a folder", path.display()),
        }
    }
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
        if self == Self::Midi {
            return vec![(path.to_owned(), None)];
        }
        let file = |slot: usize, quantity: Quantity| {
            let mut name = path.file_stem().unwrap_or_default().to_owned();
            name.push(format!("-slot{}-{}.{}", slot + 1, quantity.name(), FileKind::Automation(self).extension()));
            (path.with_file_name(name), Some((slot, quantity)))
        };
        slots.flat_map(|slot| Quantity::ALL.map(|quantity| file(slot, quantity))).collect()
    }

    /// Writes every file before it replaces any, and returns their paths.
    pub fn save(self, take: &Take, path: &Path, options: &SaveOptions) -> Result<Vec<PathBuf>> {
        let files = self.files(path, take.slots());
        let write = |(path, content): &(PathBuf, Option<(usize, Quantity)>)| -> Result<PendingFile> {
            let mut file = PendingFile::create(path)?;
            match *content {
                None => midi_file::write(take, options, &mut file)?,
                Some((slot, quantity)) => {
                    let points = envelope::thin(take, slot, quantity);
                    match self {
                        Self::ReaperItem => {
                            envelope::write_reaper_item(points, take.end_s(), options.tempo_bpm, &mut file)?
                        }
                        _ => envelope::write_seconds(points, &mut file)?,
                    }
                }
            }
            std::io::Write::flush(&mut file)?;
            Ok(file)
        };
        files.iter().map(write).collect::<Result<Vec<_>>>()?.into_iter().try_for_each(PendingFile::commit)?;
        Ok(files.into_iter().map(|(path, _)| path).collect())
    }
}
