//! A recording as users have it: one file, or a mono file for each of four channels, and perhaps split into parts.

use std::{
    collections::HashMap,
    ffi::OsString,
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Result, ensure};
use ormia_core::Format;

use super::{AudioFile, Header, Recording, formats::Container, layout::Layout, sources, track_names};
use crate::temporary::Temporary;

#[derive(Debug, Clone)]
pub struct Input {
    /// One file or four side by side, each as its parts in turn.
    files: Vec<Vec<PathBuf>>,
    /// What came through a pipe.
    copy: Option<Arc<Temporary>>,
}

/// A mono file's name without its last word, which numbers or names the channel.
fn take_name(path: &Path) -> Option<String> {
    Some(path.file_stem()?.to_string_lossy().rsplit_once(['_', '-', '.', ' '])?.0.into())
}

/// What two parts of one take share, and the sample of the day at which one starts or ends.
fn joint(header: &Header, frames: u64) -> Option<(String, u64)> {
    let Header { sample_rate_hz, channels, originator, slate, declared, .. } = header;
    let time = header.time_reference?.checked_add(frames)? % (86_400 * u64::from(*sample_rate_hz));
    Some((format!("{:?}", (sample_rate_hz, channels, originator, slate, &declared.track_names)), time))
}

/// Chains the files whose Broadcast WAV times meet to the sample. Each chain has the place of its first part.
fn chains(files: Vec<(Input, Option<Header>)>) -> Vec<(Input, Option<Header>)> {
    let mut starts = HashMap::<_, Vec<usize>>::new();
    for (index, (_, header)) in files.iter().enumerate().rev() {
        let start = header.as_ref().and_then(|header| joint(header, 0));
        start.into_iter().for_each(|start| starts.entry(start).or_default().push(index));
    }
    let follower = |(_, header): &(Input, Option<Header>)| {
        let header = header.as_ref()?;
        starts.get_mut(&joint(header, header.frames.filter(|&frames| frames > 0)?)?)?.pop()
    };
    let followers = Vec::from_iter(files.iter().map(follower));
    let mut firsts = Vec::from_iter(0..files.len());
    followers.iter().flatten().for_each(|&later| firsts[later] = usize::MAX);
    let chain = |first: usize| {
        let parts = std::iter::successors(Some(first), |&part| followers[part]);
        let parts = parts.map(|part| files[part].0.path().to_owned()).collect();
        (Input { files: vec![parts], ..files[first].0.clone() }, files[first].1.clone())
    };
    firsts.into_iter().filter(|&first| first != usize::MAX).map(chain).collect()
}

impl Input {
    pub fn file(path: &Path) -> Self {
        Self { files: vec![vec![path.to_owned()]], copy: None }
    }

    /// The recordings among `paths`, which may name folders, pipes, and `-` for standard input.
    ///
    /// Files whose headers say that they join are one. So are four mono files, if they are all the files or if only their
    /// last words differ.
    pub fn find(paths: &[PathBuf]) -> Result<Vec<Self>> {
        let paths = sources::with_folders_listed(paths)?;
        let described = |path: &PathBuf| {
            let input = Self { copy: sources::copy_of_stream(path)?.map(Arc::new), ..Self::file(path) };
            // Opening the others would run a program for each.
            let is_quick = || input.copy.is_none() && Container::of(path).is_ok_and(|kind| kind != Container::Media);
            let header =
                (paths.len() > 1 && is_quick()).then(|| AudioFile::open(path).ok()).flatten().map(|file| file.header);
            Ok((input, header))
        };
        let chains = chains(paths.iter().map(described).collect::<Result<_>>()?);
        let (count, mut groups, mut takes) = (chains.len(), Vec::<Vec<Self>>::new(), HashMap::new());
        for (input, header) in chains {
            let take = (count > 4).then(|| (input.path().parent().map(Path::to_owned), take_name(input.path())));
            let is_mono = header.is_some_and(|header| header.channels == 1);
            let index = if is_mono { *takes.entry(take).or_insert(groups.len()) } else { groups.len() };
            match groups.get_mut(index) {
                Some(group) => group.push(input),
                None => groups.push(vec![input]),
            }
        }
        let merged = |group: Vec<Self>| match group.len() {
            4 => vec![Self { files: group.into_iter().flat_map(|input| input.files).collect(), copy: None }],
            _ => group,
        };
        Ok(groups.into_iter().flat_map(merged).collect())
    }

    /// Of its first file.
    pub fn path(&self) -> &Path {
        &self.files[0][0]
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().flatten()
    }

    /// How many files follow each other in it.
    pub fn parts(&self) -> usize {
        self.files[0].len()
    }

    /// What its results are named after.
    pub fn stem(&self) -> OsString {
        match take_name(self.path()).filter(|name| self.files.len() > 1 && !name.is_empty()) {
            Some(take) => take.into(),
            None if self.path() == "-" => "stdin".into(),
            None => self.path().file_stem().unwrap_or_default().into(),
        }
    }

    /// `format` overrides what the files declare.
    pub fn open(&self, format: Option<Format>) -> Result<Recording> {
        let files: Vec<AudioFile> = match &self.copy {
            Some(copy) => vec![AudioFile::open(copy.path())?],
            None => self.files.iter().map(|parts| AudioFile::open_parts(parts)).collect::<Result<_>>()?,
        };
        let layout = match &files[..] {
            [AudioFile { header, .. }] => header.declared.layout(header.channels, format)?,
            _ => self.layout_of_mono_files(&files, format)?,
        };
        Ok(Recording::new(files, layout))
    }

    fn layout_of_mono_files(&self, files: &[AudioFile], format: Option<Format>) -> Result<Layout> {
        let shape = |file: &AudioFile| (file.header.sample_rate_hz, file.header.frames);
        ensure!(
            files.iter().all(|file| shape(file) == shape(&files[0])),
            "these four mono files differ in length or sample rate, so they are not one take"
        );
        let inner = Vec::from_iter(files.iter().map(|file| file.header.declared.track_names.concat()));
        let stem = |parts: &Vec<PathBuf>| parts[0].file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let outer = Vec::from_iter(self.files.iter().map(stem));
        // Files named by letter come in any order, so only a recorder's own numbering can tell FuMa from AmbiX.
        let is_numbered = outer.iter().all(|stem| stem.ends_with(char::is_numeric));
        let names = if track_names::format_of(&inner).is_some() { inner } else { outer };
        let named = track_names::format_of(&names).filter(|&named| named == Format::AFormat || is_numbered);
        let used = format.or(named).unwrap_or_default();
        Ok(Layout::picking(used, track_names::positions(&names, used).unwrap_or([0, 1, 2, 3]).map(Some)))
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.paths().count() - 1 {
            0 => write!(f, "{}", self.path().display()),
            more => write!(f, "{} and {more} more", self.path().display()),
        }
    }
}
