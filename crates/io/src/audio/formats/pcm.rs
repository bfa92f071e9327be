//! Uncompressed, interleaved samples.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
};

use anyhow::{Result, ensure};
use audioadapter_sample::sample::{BytesSample, RawSample};
use ormia_core::dsp::simd::vectorized;

use super::{Block, Decoder, Opened};
use crate::audio::Header;

/// Up to this many zeros after the audio are padding.
const PADDING_BYTES: u64 = 1 << 16;
/// Audio can look like the start of a chunk, but seldom of one as small as this.
const LARGEST_CHUNK: u64 = 1 << 26;
const READ_BYTES: usize = 1 << 16;

pub type Convert = fn(&[u8], &mut Vec<f32>);

pub fn convert<T: BytesSample + RawSample>(bytes: &[u8], samples: &mut Vec<f32>) {
    samples.resize(bytes.len() / T::BYTES_PER_SAMPLE, 0.0);
    vectorized(
        #[inline(always)]
        || {
            for (sample, bytes) in samples.iter_mut().zip(bytes.chunks_exact(T::BYTES_PER_SAMPLE)) {
                *sample = T::from_slice(bytes).to_scaled_float();
            }
        },
    );
}

pub fn convert_signed_bytes(bytes: &[u8], samples: &mut Vec<f32>) {
    samples.clear();
    samples.extend(bytes.iter().map(|&byte| f32::from(byte as i8) / 128.0));
}

pub fn is_chunk_id(id: &[u8]) -> bool {
    id.iter().all(|byte| (b' '..=b'~').contains(byte))
}

/// Where a file's header puts its audio, in bytes.
pub struct Extent {
    pub start: u64,
    /// `None` stands for the rest of the file.
    pub stated: Option<u64>,
    /// Reads the size from the start of one of that file's chunks.
    pub chunk_size: fn(&[u8; 12]) -> u64,
}

impl Extent {
    /// The true length, and whether the header had not caught up with it.
    fn measure(&self, file: &mut File, frame_bytes: u64) -> io::Result<(u64, bool)> {
        let available = file.metadata()?.len().saturating_sub(self.start);
        let stated = self.stated.unwrap_or(available);
        let Some(rest) = available.checked_sub(stated) else { return Ok((stated, false)) };
        // Some programs write on past 4 GiB, and let 32-bit sizes wrap.
        for length in [stated + (rest >> 32 << 32), stated] {
            let (rest, mut tail) = (available - length, Vec::new());
            file.seek(SeekFrom::Start(self.start + length))?;
            file.take(PADDING_BYTES).read_to_end(&mut tail)?;
            let is_chunk = |tail: &[u8]| {
                let head = tail.first_chunk().filter(|head| is_chunk_id(&head[..4]));
                // One that the file cuts short is known by its name.
                head.is_some_and(|head| (self.chunk_size)(head) <= rest.min(LARGEST_CHUNK))
                    || [&b"ID3"[..], b"TAG", b"APET", b"LIST", b"iXML"].iter().any(|name| tail.starts_with(name))
            };
            let is_padding =
                rest < frame_bytes.max(12) || (rest <= PADDING_BYTES && tail.iter().all(|&byte| byte == 0));
            if is_padding || is_chunk(&tail) || is_chunk(&tail[length as usize % 2..]) {
                return Ok((length, false));
            }
        }
        Ok((available, true))
    }
}

pub fn open(
    mut file: File,
    mut header: Header,
    extent: Extent,
    frame_bytes: usize,
    convert: Convert,
) -> Result<Opened> {
    ensure!(frame_bytes > 0, "the file has no channels");
    let (length, is_unfinished) = extent.measure(&mut file, frame_bytes as u64)?;
    (header.frames, header.is_unfinished) = (Some(length / frame_bytes as u64), header.is_unfinished || is_unfinished);
    file.seek(SeekFrom::Start(extent.start))?;
    Ok((header, Box::new(Pcm::new(file.take(length), frame_bytes, convert))))
}

pub struct Pcm<R> {
    data: R,
    frame_bytes: usize,
    convert: Convert,
    bytes: Vec<u8>,
}

impl<R> Pcm<R> {
    pub fn new(data: R, frame_bytes: usize, convert: Convert) -> Self {
        Self { data, frame_bytes, convert, bytes: Vec::new() }
    }
}

impl<R: Read + Send> Decoder for Pcm<R> {
    fn decode(&mut self, samples: &mut Vec<f32>) -> Result<Block> {
        self.bytes.clear();
        let wanted = READ_BYTES.next_multiple_of(self.frame_bytes);
        self.bytes.reserve(wanted);
        let count = self.data.by_ref().take(wanted as u64).read_to_end(&mut self.bytes)?;
        (self.convert)(&self.bytes[..count - count % self.frame_bytes], samples);
        Ok(if samples.is_empty() { Block::End } else { Block::Audio })
    }
}
