//! CAF's header. Symphonia 0.6 cannot open a CAF file that was cut short or left open-ended.

use std::{
    fs::File,
    io::{self, Read, Seek},
};

use anyhow::{Context, Result, bail};
use audioadapter_sample::sample::*;

use super::{
    Decoder, Header,
    pcm::{self, convert},
};

pub const MARKER: &[u8; 4] = b"caff";
/// The size of an audio chunk that runs to the end of the file.
const OPEN_ENDED: i64 = -1;

pub fn open(mut file: File) -> Result<(Header, Box<dyn Decoder>)> {
    let (rate_hz, [codec, flags, frame_bytes, _, channels, _], stated) =
        read_header(&mut file).context("the CAF header is damaged")?;
    let sample_bytes = frame_bytes.checked_div(channels).filter(|_| frame_bytes.is_multiple_of(channels));
    // The flags' two bits stand for float and little-endian.
    let convert = match (&codec.to_be_bytes(), flags & 3, sample_bytes) {
        (b"lpcm", 0, Some(2)) => convert::<I16_BE>,
        (b"lpcm", 0, Some(3)) => convert::<I24_BE>,
        (b"lpcm", 0, Some(4)) => convert::<I32_BE>,
        (b"lpcm", 1, Some(4)) => convert::<F32_BE>,
        (b"lpcm", 1, Some(8)) => convert::<F64_BE>,
        (b"lpcm", 2, Some(2)) => convert::<I16_LE>,
        (b"lpcm", 2, Some(3)) => convert::<I24_LE>,
        (b"lpcm", 2, Some(4)) => convert::<I32_LE>,
        (b"lpcm", 3, Some(4)) => convert::<F32_LE>,
        (b"lpcm", 3, Some(8)) => convert::<F64_LE>,
        _ => bail!("the CAF file is damaged or compressed; save it as PCM of 16 bits or more"),
    };
    let length = stated.unwrap_or(file.metadata()?.len() - file.stream_position()?);
    let header = Header {
        sample_rate_hz: rate_hz.round() as u32,
        channels: channels as usize,
        frames: Some(length / u64::from(frame_bytes)),
        is_unfinished: stated.is_none(),
        ..Header::default()
    };
    Ok((header, pcm::decoder(file.take(length), frame_bytes as usize, convert)))
}

/// The sample rate, the rest of the audio description, and the length of the audio, at whose start `file` is left.
fn read_header(file: &mut File) -> Result<(f64, [u32; 6], Option<u64>)> {
    // The description is always the first chunk.
    file.seek_relative(20)?;
    let (rate_hz, words) = (f64::from_be_bytes(next(file)?), next::<24>(file)?);
    let description = std::array::from_fn(|index| u32::from_be_bytes(words.as_chunks().0[index]));
    loop {
        match (&next(file)?, i64::from_be_bytes(next(file)?)) {
            (b"data", size @ (OPEN_ENDED | 4..)) => {
                let _edit_count = next::<4>(file)?;
                return Ok((rate_hz, description, u64::try_from(size - 4).ok()));
            }
            (id, size @ 0..) if id.iter().all(u8::is_ascii) && id[0] != 0 => file.seek_relative(size)?,
            _ => bail!("it leads to no audio"),
        }
    }
}

fn next<const N: usize>(file: &mut File) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    file.read_exact(&mut bytes).map(|()| bytes)
}
