//! A decoder for each kind of file. Each notes what the file declares, and leaves the meaning of that to `layout`.

mod aiff;
mod caf;
mod codebooks;
mod ffmpeg;
mod flac;
mod pcm;
mod spatial_media;
mod vorbis;
mod wav;

use std::{
    fs::File,
    io::{self, Read, Seek},
    path::Path,
};

use anyhow::{Context, Result, ensure};

use super::Header;

pub enum Block {
    Audio,
    /// These frames are missing before the next block.
    Lost {
        frames: u64,
    },
    End,
}

pub trait Decoder: Send {
    /// For [`Block::Audio`], replaces `samples` with that block, interleaved.
    fn decode(&mut self, samples: &mut Vec<f32>) -> Result<Block>;

    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }
}

pub type Opened = (Header, Box<dyn Decoder>);

#[derive(Clone, Copy, PartialEq)]
pub enum Container {
    Wav,
    Aiff,
    Caf,
    Flac,
    Vorbis,
    /// One of those that ffmpeg reads.
    Media,
    Unknown,
}

impl Container {
    pub fn of(path: &Path) -> Result<Self> {
        ensure!(!path.is_dir(), "this is a folder, not an audio file");
        let (mut file, mut start) = (File::open(path).context("cannot open the file")?, Vec::new());
        flac::skip_tag(&mut file)?;
        file.take(300).read_to_end(&mut start)?;
        ensure!(start.len() >= 8, "the file is empty");
        let is_vorbis = || start.windows(7).any(|bytes| bytes == b"\x01vorbis");
        Ok(match (&start[..4], &start[4..8]) {
            (b"RIFF", _) if start.get(8..12) == Some(b"AVI ") => Self::Media,
            (b"RIFF" | b"RF64" | b"BW64", _) => Self::Wav,
            (b"FORM", _) => Self::Aiff,
            (b"caff", _) => Self::Caf,
            (b"fLaC", _) => Self::Flac,
            (b"OggS", _) if is_vorbis() => Self::Vorbis,
            (b"OggS" | b"wvpk" | b"riff" | b"\x1a\x45\xdf\xa3" | b"\x06\x0e\x2b\x34", _) => Self::Media,
            (_, b"ftyp" | b"moov" | b"mdat" | b"wide" | b"free") => Self::Media,
            _ => Self::Unknown,
        })
    }
}

pub fn open(path: &Path) -> Result<Opened> {
    let (container, file) = (Container::of(path)?, File::open(path)?);
    match container {
        Container::Wav => wav::open(file),
        Container::Aiff => aiff::open(file),
        Container::Caf => caf::open(file),
        Container::Flac => flac::open(file),
        Container::Vorbis => vorbis::open(file),
        Container::Media => ffmpeg::open(path, file),
        Container::Unknown => anyhow::bail!(
            "this is not WAV, AIFF, CAF, FLAC, Ogg, MP4, MOV, Matroska, WebM, MXF, AVI, WavPack or Wave64, or it is damaged"
        ),
    }
}

fn next<const N: usize>(reader: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    reader.read_exact(&mut bytes).map(|()| bytes)
}

/// The next `size` bytes. No metadata that Ormia needs is larger than 4 MB, so the rest is passed over.
fn body(file: &mut File, size: u64) -> io::Result<Vec<u8>> {
    let (mut bytes, end) = (Vec::new(), file.stream_position()?.saturating_add(size));
    file.take(size.min(1 << 22)).read_to_end(&mut bytes)?;
    file.seek(io::SeekFrom::Start(end.min(file.metadata()?.len()))).map(|_| bytes)
}

fn big_endian_words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_be_bytes)
}
