//! Makes sure, before any analysis, that every result can be written and that none would destroy a recording.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use ormia_io::{PendingFile, audio::is_audio, is_stream, take_file};

/// Creates their folders. Audio may be replaced only where it `is_own`.
pub fn prepare<'a>(
    inputs: impl Iterator<Item = &'a PathBuf>,
    results: &[PathBuf],
    is_own: impl Fn(&Path) -> bool,
) -> Result<()> {
    let inputs: HashSet<_> = inputs.filter_map(|input| input.canonicalize().ok()).collect();
    let (mut tried_folders, mut taken) = (HashSet::new(), HashSet::new());
    for output in results {
        let (name, folder) = (output.display(), output.parent().unwrap_or(Path::new("")));
        // First, since a path through a folder that does not exist yet can lead back to an input.
        let is_untried = tried_folders.insert(folder);
        if is_untried {
            fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        }
        let existing = output.canonicalize().ok();
        ensure!(
            !existing.as_ref().is_some_and(|path| inputs.contains(path)),
            "{name} is an input, and will not be overwritten"
        );
        let is_kept = is_audio(output) && !is_own(output);
        ensure!(!is_kept, "{name} is a recording, and will not be overwritten");
        let is_corrected = take_file::is_take(output)
            && output.is_file()
            && take_file::read(output).is_ok_and(|take| !take.edits.is_empty());
        ensure!(!is_corrected, "{name} is a take with corrections, and will not be overwritten");
        if is_untried || existing.is_some() {
            PendingFile::create(output)?;
        }
        let is_new = taken.insert(existing.map_or_else(|| std::path::absolute(output), Ok)?);
        ensure!(is_new || is_stream(output), "two results would both be written to {name}");
    }
    Ok(())
}
