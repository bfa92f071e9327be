//! Paths that are not plain files, and files that must not be taken for results.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use walkdir::{DirEntry, WalkDir};

use super::{AudioFile, formats::Container, wav_output::ORIGINATOR};
use crate::temporary::Temporary;

const EXTENSIONS: [&str; 25] = [
    "wav", "bwf", "rf64", "bw64", "w64", "amb", "ambix", "aif", "aiff", "aifc", "caf", "flac", "ogg", "oga", "opus",
    "wv", "mp4", "m4a", "mov", "360", "mkv", "mka", "webm", "mxf", "avi",
];

/// Whether its extension is one of sound or video.
pub fn has_audio_name(path: &Path) -> bool {
    crate::has_extension(path, &EXTENSIONS)
}

/// Whether this is a file of sound or video, by its content, or else by its name if it may only be damaged.
pub fn is_audio(path: &Path) -> bool {
    path.is_file() && Container::of(path).is_ok_and(|container| container != Container::Unknown || has_audio_name(path))
}

/// Whether Ormia could have written this audio file: it holds 32-bit samples, and names no other maker.
pub fn is_own_render(path: &Path) -> bool {
    let is_float = || {
        Some(
            waveadapter::header::read_wav_header(File::open(path).ok()?).ok()?.sample_format()?
                == waveadapter::SampleFormat::F32,
        )
    };
    is_float() == Some(true)
        && AudioFile::open(path).is_ok_and(|file| file.header.originator.is_none_or(|name| name == ORIGINATOR))
}

/// Whether this audio file names Ormia as its maker.
pub fn is_signed(path: &Path) -> bool {
    AudioFile::open(path).is_ok_and(|file| file.header.originator.is_some_and(|name| name == ORIGINATOR))
}

/// Each folder is replaced by the audio files in it and under it, in the order of their names.
pub fn with_folders_listed(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if path == "-" || !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        // macOS leaves a hidden file of the same extension beside each one on a memory card.
        let is_shown = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
        let before = files.len();
        for entry in WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_shown) {
            files.extend(Some(entry?.into_path()).filter(|file| has_audio_name(file) && file.is_file()));
        }
        ensure!(files.len() > before, "the folder {} holds no audio files", path.display());
    }
    Ok(files)
}

/// A pipe is copied to a file, since headers may lie at the end, and a recording may be read twice.
pub fn copy_of_stream(path: &Path) -> Result<Option<Temporary>> {
    let is_standard_input = path == "-";
    if !is_standard_input && !path.metadata().is_ok_and(|metadata| is_pipe(&metadata)) {
        return Ok(None);
    }
    let copy = || {
        let (copy, mut file) = Temporary::create_in(&std::env::temp_dir())?;
        match is_standard_input {
            true => io::copy(&mut io::stdin().lock(), &mut file)?,
            false => io::copy(&mut File::open(path)?, &mut file)?,
        };
        io::Result::Ok(copy)
    };
    copy().map(Some).with_context(|| format!("cannot copy {} to the temporary folder", path.display()))
}

/// A device is none: it may have no end.
fn is_pipe(metadata: &std::fs::Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::FileTypeExt::is_fifo(&metadata.file_type());
    #[cfg(not(unix))]
    !(metadata.is_file() || metadata.is_dir())
}
