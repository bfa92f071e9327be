//! Files that must not outlast the program.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

/// It is held while names change, so that an interruption finds a set of results whole.
static LIVING: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

pub fn living() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    LIVING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes every unfinished file, and ends the program. It is for a signal's handler.
pub fn exit_without_leftovers(status: i32) -> ! {
    let living = living();
    living.iter().for_each(|path| _ = fs::remove_file(path));
    std::process::exit(status)
}

/// A hidden name. Whatever has it when this is dropped is removed.
#[derive(Debug)]
pub struct Temporary(PathBuf);

impl Temporary {
    pub fn create_in(folder: &Path) -> io::Result<(Self, File)> {
        let mut living = living();
        // Unlike the library's own files, it gets the user's usual permissions.
        let made = tempfile::Builder::new().prefix(".ormia-").make_in(folder, |path| File::create_new(path))?;
        let (file, path) = made.keep()?;
        living.insert(path.clone());
        Ok((Self(path), file))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let mut living = living();
        _ = fs::remove_file(&self.0);
        living.remove(&self.0);
    }
}
