//! Every kind of result, with its name and extension.

use std::path::Path;

use anyhow::{Result, bail};

use crate::{Automation, RowStyle, has_extension};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    Rows(RowStyle),
    Automation(Automation),
    Take,
}

impl FileKind {
    /// Each kind by its name on the command line. An extension stands for the first kind that has it.
    pub const NAMED: [(&str, Self); 9] = [
        ("csv", Self::Rows(RowStyle::Csv)),
        ("dcase", Self::Rows(RowStyle::Dcase)),
        ("mid", Self::Automation(Automation::Midi)),
        ("reaper", Self::Automation(Automation::ReaperItem)),
        ("envelope", Self::Automation(Automation::Envelope)),
        ("events", Self::Rows(RowStyle::Events)),
        ("markers", Self::Rows(RowStyle::Markers)),
        ("labels", Self::Rows(RowStyle::Labels)),
        ("take", Self::Take),
    ];

    pub fn extension(self) -> &'static str {
        match self {
            Self::Rows(RowStyle::Labels) => "txt",
            Self::Rows(_) => "csv",
            Self::Take => crate::take_file::EXTENSION,
            Self::Automation(Automation::Midi) => "mid",
            Self::Automation(Automation::ReaperItem) => "ReaperAutoItem",
            Self::Automation(Automation::Envelope) => "txt",
        }
    }

    pub fn of(path: &Path) -> Result<Self> {
        let fits = |kind: &Self| has_extension(path, &[kind.extension()]);
        match Self::NAMED.into_iter().map(|(_, kind)| kind).find(fits) {
            Some(kind) => Ok(kind),
            None => {
                bail!("{} must end in .csv, .mid, .ReaperAutoItem, .txt or .json, or in / for a folder", path.display())
            }
        }
    }
}
