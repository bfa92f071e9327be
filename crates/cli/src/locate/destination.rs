//! Works out where each input's result goes, before any is read.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use ormia_core::control::SLOTS;
use ormia_io::{Automation, FileKind, RowStyle, is_stream};

use crate::names::{Names, is_folder};

pub enum Destination {
    /// Every input's rows in one table: this file, or standard output.
    Table(RowStyle, Option<PathBuf>),
    /// A path for each input.
    Files(FileKind, Vec<PathBuf>),
}

impl Destination {
    pub fn choose(names: &Names, out: Option<&Path>, kind: Option<FileKind>) -> Result<Self> {
        let (folder, is_batch) = (out.filter(|out| is_folder(out)), names.inputs.len() > 1);
        let kind = match (kind, out) {
            (Some(kind), _) => kind,
            (None, Some(file)) if is_stream(file) && file.extension().is_none() => FileKind::Rows(RowStyle::Csv),
            (None, Some(file)) if folder.is_none() => FileKind::of(file)?,
            (None, _) => FileKind::Rows(RowStyle::Csv),
        };
        Ok(match (folder, kind) {
            (Some(folder), _) => Self::Files(kind, names.in_folder(folder, "".as_ref(), kind.extension().as_ref())),
            (None, FileKind::Rows(style)) if is_batch && style.names_files() => {
                Self::Table(style, out.map(Path::to_owned))
            }
            (None, _) if is_batch => bail!("several inputs need a folder: --out DIR/ --as FORMAT"),
            (None, FileKind::Automation(Automation::ReaperItem | Automation::Envelope))
                if out.is_some_and(is_stream) =>
            {
                bail!("this kind of automation is several files, so it cannot go to a pipe or a device")
            }
            (None, FileKind::Rows(style)) if out.is_none() => Self::Table(style, None),
            (None, _) => {
                Self::Files(kind, vec![out.context("this kind of result needs a file: give --out")?.to_owned()])
            }
        })
    }

    pub fn outputs(&self) -> Vec<PathBuf> {
        match self {
            Self::Table(_, path) => path.iter().cloned().collect(),
            Self::Files(FileKind::Rows(_) | FileKind::Take, paths) => paths.clone(),
            Self::Files(FileKind::Automation(kind), paths) => {
                paths.iter().flat_map(|path| kind.files(path, 0..SLOTS)).map(|(file, _)| file).collect()
            }
        }
    }
}
