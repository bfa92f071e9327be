//! Files that appear whole or not at all, alone or as a set.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use crate::temporary::{Temporary, living};

/// Collects its content beside `path`, and takes that name only when it is committed.
pub struct PendingFile {
    path: PathBuf,
    is_stream: bool,
    file: BufWriter<File>,
    temporary: Temporary,
}

/// Whether `path` is a pipe or a device, which is written to and never replaced.
pub fn is_stream(path: &Path) -> bool {
    // Standard output may lead to a plain file.
    let is_descriptor = path == "/dev/stdout" || path == "/dev/stderr" || path.starts_with("/dev/fd");
    is_descriptor || path.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

impl PendingFile {
    /// Fails if `path` could not be written in the end.
    pub fn create(path: &Path) -> Result<Self> {
        let (is_stream, name) = (is_stream(path), path.display());
        ensure!(!path.is_dir(), "cannot write {name}: it is a folder");
        let permissions = path.metadata().ok().filter(|_| !is_stream).map(|metadata| metadata.permissions());
        ensure!(!permissions.as_ref().is_some_and(fs::Permissions::readonly), "cannot write {name}: it is read-only");
        if let Err(error) = path.symlink_metadata() {
            ensure!(error.kind() != io::ErrorKind::InvalidFilename, "cannot write {name}: {error}");
        }
        // A link is written through, not replaced.
        let path = path.canonicalize().ok().filter(|_| !is_stream).map_or_else(|| std::path::absolute(path), Ok)?;
        let folder = if is_stream { &std::env::temp_dir() } else { path.parent().context("the output has no name")? };
        let (temporary, file) =
            Temporary::create_in(folder).with_context(|| format!("cannot write to {}", folder.display()))?;
        // Some file systems have no permissions.
        _ = permissions.map(|permissions| file.set_permissions(permissions));
        Ok(Self { path, is_stream, file: BufWriter::new(file), temporary })
    }

    /// For another program to write to.
    pub(crate) fn temporary_path(&self) -> &Path {
        self.temporary.path()
    }

    pub fn commit(self) -> Result<()> {
        FileSet { files: vec![self], stale: Vec::new() }.commit()
    }

    fn pour(&self) -> io::Result<()> {
        io::copy(&mut File::open(self.temporary.path())?, &mut File::options().append(true).open(&self.path)?).map(drop)
    }
}

/// Results that belong together.
#[derive(Default)]
pub struct FileSet {
    pub files: Vec<PendingFile>,
    /// What an earlier result of the same name had, and this one has not.
    pub stale: Vec<PathBuf>,
}

impl FileSet {
    /// If any file cannot be put in its place, all that were there before are put back.
    pub fn commit(mut self) -> Result<()> {
        let failure = |path: &Path| format!("cannot write {}", path.display());
        for file in &mut self.files {
            file.flush().with_context(|| failure(&file.path))?;
        }
        let (streams, files): (Vec<_>, Vec<_>) = self.files.into_iter().partition(|file| file.is_stream);
        // Windows renames only closed files.
        let files = Vec::from_iter(files.into_iter().map(|file| (file.temporary, file.path)));
        // The last file replaces its old one in one step. The others' are moved aside first.
        let earlier = self.stale.iter().chain(files.iter().rev().skip(1).map(|(_, path)| path));
        let shelter = |path: &PathBuf| {
            Ok((Temporary::create_in(path.parent().unwrap_or(path)).with_context(|| failure(path))?.0, path.clone()))
        };
        let shelters = earlier.filter(|path| path.is_file()).map(shelter).collect::<Result<Vec<_>>>()?;
        let aside = shelters.iter().map(|(shelter, path)| (path.as_path(), shelter.path(), path));
        let moves =
            Vec::from_iter(aside.chain(files.iter().map(|(temporary, path)| (temporary.path(), path.as_path(), path))));
        let uninterrupted = living();
        for (index, (from, to, name)) in moves.iter().enumerate() {
            if let Err(error) = fs::rename(from, to) {
                moves[..index].iter().rev().for_each(|(from, to, _)| _ = fs::rename(to, from));
                drop(uninterrupted);
                return Err(error).with_context(|| failure(name));
            }
        }
        drop(uninterrupted);
        streams.iter().try_for_each(|stream| stream.pour().with_context(|| failure(&stream.path)))
    }
}

impl Write for PendingFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Seek for PendingFile {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file.seek(position)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_that_fails_at_any_file_leaves_the_earlier_set_whole() {
        for failing in 0..4 {
            let folder = tempfile::tempdir().unwrap();
            let paths = ["a", "b", "c", "stale"].map(|name| folder.path().join(name));
            paths.iter().for_each(|path| fs::write(path, "old").unwrap());
            let mut files = Vec::from_iter(paths[..3].iter().map(|path| PendingFile::create(path).unwrap()));
            files.iter_mut().for_each(|file| file.write_all(b"new").unwrap());
            files.get(failing).iter().for_each(|file| fs::remove_file(file.temporary.path()).unwrap());
            let outcome = FileSet { files, stale: paths[3..].into() }.commit();
            let contents =
                fs::read_dir(&folder).unwrap().map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap());
            let expected = if failing < 3 { (false, vec!["old".to_owned(); 4]) } else { (true, vec!["new".into(); 3]) };
            assert_eq!((outcome.is_ok(), Vec::from_iter(contents)), expected);
        }
    }
}
