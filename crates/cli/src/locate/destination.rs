//! Works out where each input's result goes, before any is read.

use std::{
    cell::OnceCell,
    collections::{HashMap, HashSet},
    ffi::{OsStr, OsString},
    path::{Path, PathBuf, is_separator},
};

use anyhow::{Context, Result, bail};
use ormia_core::control::SLOTS;
use ormia_io::{Automation, FileKind, RowStyle, audio::Input, is_stream};
use ormia_options::say;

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

fn is_folder(path: &Path) -> bool {
    path.is_dir() || path.to_string_lossy().ends_with(is_separator)
}

/// What each input's results are named after.
pub struct Names<'a> {
    inputs: &'a [Input],
    stems: OnceCell<Vec<OsString>>,
}

impl<'a> Names<'a> {
    pub fn new(inputs: &'a [Input]) -> Self {
        Self { inputs, stems: OnceCell::new() }
    }

    /// A plot for each input: `DIR/<stem>.png` for a folder, and `NAME-<stem>.svg` for `NAME.svg` in a batch.
    pub fn plots(&self, path: &Path) -> Vec<PathBuf> {
        match (path.parent(), path.file_stem(), path.extension()) {
            _ if is_folder(path) => self.in_folder(path, "".as_ref(), "png".as_ref()),
            (Some(folder), Some(name), Some(extension)) if self.inputs.len() > 1 => {
                self.in_folder(folder, &OsString::from_iter([name, "-".as_ref()]), extension)
            }
            _ => vec![path.to_owned(); self.inputs.len()],
        }
    }

    fn in_folder(&self, folder: &Path, prefix: &OsStr, extension: &OsStr) -> Vec<PathBuf> {
        let path = |stem: &OsString| folder.join(OsString::from_iter([prefix, stem, ".".as_ref(), extension]));
        self.stems.get_or_init(|| distinct_stems(self.inputs)).iter().map(path).collect()
    }
}

/// Repeats of a stem are numbered, also where only case tells them apart.
fn distinct_stems(inputs: &[Input]) -> Vec<OsString> {
    let stems = inputs.iter().map(Input::stem);
    let reserved: HashSet<String> = stems.clone().map(|stem| stem.to_string_lossy().to_lowercase()).collect();
    let mut last_numbers = HashMap::new();
    let name = |(input, mut name): (&Input, OsString)| {
        let key = name.to_string_lossy().to_lowercase();
        let number = *last_numbers
            .entry(key.clone())
            .and_modify(|last| {
                *last = (*last + 1..).find(|number| !reserved.contains(&format!("{key}-{number}"))).expect("endless")
            })
            .or_insert(1u32);
        if number > 1 {
            name.push(format!("-{number}"));
            say(format_args!("note: another input has the name of {input}, so its result is named {}", name.display()));
        }
        name
    };
    inputs.iter().zip(stems).map(name).collect()
}
