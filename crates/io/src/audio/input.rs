//! A recording as users have it: one file, or a mono file for each of four channels.

use std::{
    collections::HashMap,
    ffi::OsString,
    fmt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use ormia_core::{Format, Frame};

use super::{AudioFile, Header, track_names};

#[derive(Debug, Clone)]
pub struct Input {
    pub paths: Vec<PathBuf>,
}

/// A mono file's name without its last word, which numbers or names the channel.
fn take_name(path: &Path) -> Option<String> {
    Some(path.file_stem()?.to_string_lossy().rsplit_once(['_', '-', '.', ' '])?.0.into())
}

impl Input {
    pub fn file(path: &Path) -> Self {
        Self { paths: vec![path.to_owned()] }
    }

    /// Four mono files make one input if they are all the files, or if only their last words differ.
    pub fn group(paths: &[PathBuf]) -> Vec<Self> {
        let (mut groups, mut takes) = (Vec::<Self>::new(), HashMap::new());
        for path in paths {
            let is_mono = paths.len() >= 4 && AudioFile::open(path).is_ok_and(|file| file.header.channels == 1);
            let take = (paths.len() > 4).then(|| (path.parent(), take_name(path)));
            let index = if is_mono { *takes.entry(take).or_insert(groups.len()) } else { groups.len() };
            match groups.get_mut(index) {
                Some(group) => group.paths.push(path.clone()),
                None => groups.push(Self::file(path)),
            }
        }
        let split = |group: Self| {
            if group.paths.len() == 4 { vec![group] } else { group.paths.iter().map(|path| Self::file(path)).collect() }
        };
        groups.into_iter().flat_map(split).collect()
    }

    /// What its results are named after.
    pub fn stem(&self) -> OsString {
        let take = take_name(&self.paths[0]).filter(|name| self.paths.len() > 1 && !name.is_empty());
        take.map_or_else(|| self.paths[0].file_stem().unwrap_or_default().into(), OsString::from)
    }

    /// `format` overrides what the files declare.
    pub fn open(&self, format: Option<Format>) -> Result<Recording> {
        let files: Vec<AudioFile> = self.paths.iter().map(|path| AudioFile::open(path)).collect::<Result<_>>()?;
        let mut header = files[0].header.clone();
        let (format, positions) = if let [_] = files[..] {
            let plural = if header.channels == 1 { "" } else { "s" };
            ensure!(
                header.channels >= 4,
                "the file has {} channel{plural}, and ambisonics needs at least 4",
                header.channels
            );
            let names = if header.track_names.len() == header.channels { &header.track_names[..] } else { &[] };
            let named = track_names::format_of(names);
            let used = format.or(named).or(header.format).unwrap_or_default();
            let positions = track_names::positions(names, used).map(|mut positions| {
                // An explicit format says how the channels are ordered, whatever their names.
                if named != Some(used) {
                    positions.sort_unstable();
                }
                positions
            });
            (used, positions)
        } else {
            let shape = |file: &AudioFile| (file.header.sample_rate_hz, file.header.frames);
            if files.iter().any(|file| shape(file) != shape(&files[0])) {
                bail!("these four mono files differ in length or sample rate, so they are not one take");
            }
            header.channels = files.len();
            let inner: Vec<String> = files.iter().map(|file| file.header.track_names.concat()).collect();
            let outer: Vec<String> =
                self.paths.iter().map(|path| path.file_stem().unwrap_or_default().to_string_lossy().into()).collect();
            let names = if track_names::format_of(&inner).is_some() { inner } else { outer };
            // Files named by letter come in any order, so only a recorder's own numbering can tell FuMa from AmbiX.
            let is_numbered = self
                .paths
                .iter()
                .all(|path| path.file_stem().is_some_and(|stem| stem.to_string_lossy().ends_with(char::is_numeric)));
            let named = track_names::format_of(&names).filter(|&named| named == Format::AFormat || is_numbered);
            let used = format.or(named).unwrap_or_default();
            (used, track_names::positions(&names, used))
        };
        let positions = positions.filter(|&positions| positions != [0, 1, 2, 3]);
        header.channels = if positions.is_some() || format == Format::AFormat { 4 } else { header.channels };
        Ok(Recording { header, format, queues: vec![Vec::new(); files.len()], files, positions, frames: Vec::new() })
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.paths[0].display(), if self.paths.len() > 1 { " and 3 more" } else { "" })
    }
}

/// Streams an input's ambisonic channels.
pub struct Recording {
    /// With the number of ambisonic channels.
    pub header: Header,
    pub format: Format,
    files: Vec<AudioFile>,
    /// Where the four channels are, unless they come first and in order.
    positions: Option<[usize; 4]>,
    /// For mono files: what each has decoded beyond the others.
    queues: Vec<Vec<f32>>,
    frames: Vec<Frame>,
}

impl Recording {
    /// The first file.
    pub fn file(&self) -> &AudioFile {
        &self.files[0]
    }

    /// The next block of every ambisonic channel, interleaved, or `None` at the end.
    pub fn read_all_orders(&mut self) -> Result<Option<&[f32]>> {
        if self.header.channels > 4 { self.files[0].read() } else { Ok(self.read()?.map(<[Frame]>::as_flattened)) }
    }

    /// The next block of the first order, or `None` at the end.
    pub fn read(&mut self) -> Result<Option<&[Frame]>> {
        let positions = self.positions.unwrap_or([0, 1, 2, 3]);
        self.frames.clear();
        if self.files.len() == 1 {
            let channels = self.files[0].header.channels;
            let Some(samples) = self.files[0].read()? else { return Ok(None) };
            if channels == 4 && self.positions.is_none() {
                return Ok(Some(samples.as_chunks().0));
            }
            self.frames.extend(samples.chunks_exact(channels).map(|frame| positions.map(|channel| frame[channel])));
        } else {
            for (file, queue) in self.files.iter_mut().zip(&mut self.queues) {
                while queue.is_empty() {
                    let Some(samples) = file.read()? else { return Ok(None) };
                    queue.extend_from_slice(samples);
                }
            }
            let count = self.queues.iter().map(Vec::len).min().context("no files")?;
            self.frames.extend((0..count).map(|n| positions.map(|file| self.queues[file][n])));
            self.queues.iter_mut().for_each(|queue| drop(queue.drain(..count)));
        }
        Ok(Some(&self.frames))
    }

    pub fn read_to_end(&mut self) -> Result<Vec<Frame>> {
        let mut audio = Vec::new();
        while let Some(frames) = self.read()? {
            audio.extend_from_slice(frames);
        }
        Ok(audio)
    }
}
