//! Files that appear whole or not at all.

use std::{
    io::{self, BufWriter, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

/// Collects its content beside `path`, and takes that name only on [`Self::commit`].
pub struct PendingFile {
    path: PathBuf,
    file: BufWriter<NamedTempFile>,
}

impl PendingFile {
    pub fn create(path: &Path) -> Result<Self> {
        // A link is written through, not replaced.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().context("the output has no name")?;
        let open = |temporary: &Path| std::fs::File::create_new(temporary);
        let file = tempfile::Builder::new().prefix(".ormia-").make_in(folder, open);
        Ok(Self { file: BufWriter::new(file.with_context(|| format!("cannot write to {}", folder.display()))?), path })
    }

    pub fn commit(self) -> Result<()> {
        let persist = || -> io::Result<()> {
            self.file.into_inner()?.persist(&self.path)?;
            Ok(())
        };
        persist().with_context(|| format!("cannot write {}", self.path.display()))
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
