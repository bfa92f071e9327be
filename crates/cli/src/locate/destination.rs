//! Works out where each input's result goes, before any is read.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf, is_separator},
};

use anyhow::{Context, Result, bail};
use ormia_core::control::SLOTS;
use ormia_io::{FileKind, RowStyle};

use ormia_io::audio::Input;

pub enum Destination {
    /// Every input's rows in one table: this file, or standard output.
    Table(RowStyle, Option<PathBuf>),
    /// A path for each input.
    Files(FileKind, Vec<PathBuf>),
}

impl Destination {
    pub fn choose(inputs: &[Input], out: Option<&Path>, kind: Option<FileKind>) -> Result<Self> {
        let is_folder = |out: &&Path| out.is_dir() || out.to_string_lossy().ends_with(is_separator);
        let folder = out.filter(is_folder);
        let kind = match (kind, out) {
            (Some(kind), _) => kind,
            (None, Some(file)) if folder.is_none() => FileKind::of(file)?,
            (None, _) => FileKind::Rows(RowStyle::Csv),
        };
        Ok(match (folder, kind) {
            (Some(folder), _) => Self::Files(kind, names_in(folder, inputs, kind)),
            (None, FileKind::Rows(RowStyle::Csv)) if inputs.len() > 1 => {
                Self::Table(RowStyle::Csv, out.map(Path::to_owned))
            }
            (None, _) if inputs.len() > 1 => bail!("several inputs need a folder: --out DIR/ --as FORMAT"),
            (None, FileKind::Rows(style)) if out.is_none() => Self::Table(style, None),
            (None, _) => Self::Files(kind, vec![out.context("automation needs a file: give --out")?.to_owned()]),
        })
    }

    pub fn create_folder(&self) -> Result<()> {
        match self.outputs().first().and_then(|output| output.parent()) {
            Some(folder) => fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display())),
            None => Ok(()),
        }
    }

    pub fn outputs(&self) -> Vec<PathBuf> {
        match self {
            Self::Table(_, path) => path.iter().cloned().collect(),
            Self::Files(FileKind::Rows(_), paths) => paths.clone(),
            Self::Files(FileKind::Automation(kind), paths) => {
                paths.iter().flat_map(|path| kind.files(path, 0..SLOTS)).map(|(file, _)| file).collect()
            }
        }
    }
}

/// Refuses outputs that are inputs, under any name.
pub fn protect<'a>(
    inputs: impl Iterator<Item = &'a PathBuf>,
    mut outputs: impl Iterator<Item = PathBuf>,
) -> Result<()> {
    let inputs: HashSet<_> = inputs.filter_map(|input| input.canonicalize().ok()).collect();
    let clash = outputs.find(|output| output.canonicalize().is_ok_and(|output| inputs.contains(&output)));
    clash.map_or(Ok(()), |output| bail!("{} is an input, and will not be overwritten", output.display()))
}

/// `<stem>.<extension>` for each input. Repeats of a stem are numbered, also where only case tells them apart.
fn names_in(folder: &Path, inputs: &[Input], kind: FileKind) -> Vec<PathBuf> {
    let stems = inputs.iter().map(Input::stem);
    let reserved: HashSet<String> = stems.clone().map(|stem| stem.to_string_lossy().to_lowercase()).collect();
    let mut last_numbers = std::collections::HashMap::new();
    let name = |(input, stem): (&Input, std::ffi::OsString)| {
        let key = stem.to_string_lossy().to_lowercase();
        let number = *last_numbers
            .entry(key.clone())
            .and_modify(|last| {
                *last = (*last + 1..).find(|number| !reserved.contains(&format!("{key}-{number}"))).expect("endless")
            })
            .or_insert(1u32);
        let mut name = stem;
        if number > 1 {
            name.push(format!("-{number}"));
            eprintln!("note: another input has the name of {input}, so its result is named {}", name.display());
        }
        name.push(format!(".{}", kind.extension()));
        folder.join(name)
    };
    inputs.iter().zip(stems).map(name).collect()
}
