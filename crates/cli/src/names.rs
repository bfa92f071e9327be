//! What each input's results are named after.

use std::{
    cell::OnceCell,
    collections::{HashMap, HashSet},
    ffi::{OsStr, OsString},
    path::{Path, PathBuf, is_separator},
};

use ormia_io::audio::Input;
use ormia_options::say;

pub fn is_folder(path: &Path) -> bool {
    path.is_dir() || path.to_string_lossy().ends_with(is_separator)
}

pub struct Names<'a> {
    pub inputs: &'a [Input],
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

    /// `DIR/<stem>` for each input.
    pub fn folders(&self, folder: &Path) -> Vec<PathBuf> {
        self.stems().iter().map(|stem| folder.join(stem)).collect()
    }

    pub fn in_folder(&self, folder: &Path, prefix: &OsStr, extension: &OsStr) -> Vec<PathBuf> {
        let path = |stem: &OsString| folder.join(OsString::from_iter([prefix, stem, ".".as_ref(), extension]));
        self.stems().iter().map(path).collect()
    }

    fn stems(&self) -> &[OsString] {
        self.stems.get_or_init(|| distinct_stems(self.inputs))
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
