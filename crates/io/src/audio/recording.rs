//! Streams an input's ambisonic channels.

use anyhow::Result;
use ormia_core::{Format, Frame};

use super::{AudioFile, Header, Position, layout::Layout};

pub struct Recording {
    /// With the number of ambisonic channels.
    pub header: Header,
    pub format: Format,
    /// One, or four mono files.
    files: Vec<AudioFile>,
    layout: Layout,
    is_plain: bool,
    has_sound: bool,
    /// For mono files: what each has decoded beyond the others, and the latest block of all.
    queues: Vec<Vec<f32>>,
    interleaved: Vec<f32>,
    samples: Vec<f32>,
}

impl Recording {
    pub(super) fn new(files: Vec<AudioFile>, layout: Layout) -> Self {
        Self {
            header: Header { channels: layout.channels.len(), ..files[0].header.clone() },
            format: layout.format,
            is_plain: layout.is_plain(files.len() * files[0].header.channels),
            queues: vec![Vec::new(); files.len()],
            files,
            has_sound: false,
            layout,
            interleaved: Vec::new(),
            samples: Vec::new(),
        }
    }

    /// The first file.
    pub fn file(&self) -> &AudioFile {
        &self.files[0]
    }

    /// As its recorder noted it.
    pub fn position(&self) -> Option<Position> {
        self.header.declared.position
    }

    /// Whether anything read so far was over −80 dBFS.
    pub fn has_sound(&self) -> bool {
        self.has_sound
    }

    /// The next block of every ambisonic channel, interleaved, or `None` at the end.
    pub fn read_all_orders(&mut self) -> Result<Option<&[f32]>> {
        self.read_first(self.header.channels)
    }

    /// The next block of the first order, or `None` at the end.
    pub fn read(&mut self) -> Result<Option<&[Frame]>> {
        Ok(self.read_first(4)?.map(|samples| samples.as_chunks().0))
    }

    fn read_first(&mut self, count: usize) -> Result<Option<&[f32]>> {
        let width = self.files.len() * self.files[0].header.channels;
        let block = match &mut self.files[..] {
            [file] => file.read()?,
            files => interleave(files, &mut self.queues, &mut self.interleaved)?,
        };
        self.has_sound = self.has_sound || block.is_some_and(|block| block.iter().any(|sample| sample.abs() > 1e-4));
        let Some(block) = block.filter(|_| !self.is_plain || width != count) else { return Ok(block) };
        self.samples.clear();
        self.samples.resize(block.len() / width * count, 0.0);
        for (place, terms) in self.layout.channels[..count].iter().enumerate() {
            for &(channel, gain) in terms {
                let frames = self.samples.chunks_exact_mut(count).zip(block.chunks_exact(width));
                frames.for_each(|(made, frame)| made[place] += gain * frame[channel]);
            }
        }
        Ok(Some(&self.samples))
    }

    pub fn read_to_end(&mut self) -> Result<Vec<Frame>> {
        let mut audio = Vec::new();
        while let Some(frames) = self.read()? {
            audio.extend_from_slice(frames);
        }
        Ok(audio)
    }
}

fn interleave<'a>(
    files: &mut [AudioFile],
    queues: &mut [Vec<f32>],
    block: &'a mut Vec<f32>,
) -> Result<Option<&'a [f32]>> {
    for (file, queue) in files.iter_mut().zip(&mut *queues) {
        while queue.is_empty() {
            let Some(samples) = file.read()? else { return Ok(None) };
            queue.extend_from_slice(samples);
        }
    }
    let count = queues.iter().map(Vec::len).min().unwrap_or(0);
    block.clear();
    block.extend((0..count).flat_map(|n| [0, 1, 2, 3].map(|file| queues[file][n])));
    queues.iter_mut().for_each(|queue| drop(queue.drain(..count)));
    Ok(Some(block))
}
