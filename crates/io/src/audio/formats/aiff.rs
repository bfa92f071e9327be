//! AIFF and AIFF-C. Symphonia 0.6 cannot open one that was cut short or never closed.

use std::{fs::File, io::Seek};

use anyhow::{Context, Result, bail, ensure};
use audioadapter_sample::sample::*;

use super::{
    Opened, body, caf, next,
    pcm::{self, Extent, convert},
};
use crate::audio::Header;

pub fn open(mut file: File) -> Result<Opened> {
    let (mut header, common, extent) = read_chunks(&mut file).context("the AIFF header is damaged")?;
    let Some((&[c0, c1, _, _, _, _, b0, b1, e0, e1, ref mantissa @ ..], codec)) = common.split_first_chunk::<18>()
    else {
        bail!("the AIFF header is damaged");
    };
    let sample_bytes = usize::from(u16::from_be_bytes([b0, b1]).div_ceil(8));
    let (convert, sample_bytes): (pcm::Convert, _) = match (codec.get(..4).unwrap_or(b"NONE"), sample_bytes) {
        (b"NONE" | b"twos", 1) => (pcm::convert_signed_bytes, 1),
        (b"NONE" | b"twos", 2) => (convert::<I16_BE>, 2),
        (b"NONE" | b"twos", 3) | (b"in24", _) => (convert::<I24_BE>, 3),
        (b"NONE" | b"twos", 4) | (b"in32", _) => (convert::<I32_BE>, 4),
        (b"sowt", 2) => (convert::<I16_LE>, 2),
        (b"sowt", 3) | (b"42ni", _) => (convert::<I24_LE>, 3),
        (b"sowt", 4) | (b"23ni", _) => (convert::<I32_LE>, 4),
        (b"fl32" | b"FL32", _) => (convert::<F32_BE>, 4),
        (b"fl64" | b"FL64", _) => (convert::<F64_BE>, 8),
        _ => bail!("the AIFF file is damaged or compressed; save it as PCM or float"),
    };
    // The rate is an 80-bit float.
    let exponent = i32::from(u16::from_be_bytes([e0, e1])) - 16_383 - 63;
    header.sample_rate_hz = (u64::from_be_bytes(*mantissa) as f64 * 2f64.powi(exponent)).round() as u32;
    header.channels = u16::from_be_bytes([c0, c1]).into();
    let frame_bytes = sample_bytes * header.channels;
    pcm::open(file, header, extent, frame_bytes, convert)
}

/// With the body of the common chunk.
fn read_chunks(file: &mut File) -> Result<(Header, Vec<u8>, Extent)> {
    ensure!(next::<12>(file)?[8..].starts_with(b"AIF"), "it is another kind of file");
    let (mut header, mut common, mut extent) = (Header::default(), None, None);
    while common.is_none() || extent.is_none() {
        let (id, size) = (next::<4>(file)?, u64::from(u32::from_be_bytes(next(file)?)));
        let end = file.stream_position()? + size.next_multiple_of(2);
        match &id {
            b"COMM" => common = Some(body(file, size)?),
            b"CHAN" => header.declared.core_audio = caf::channel_layout(&body(file, size)?),
            b"SSND" => {
                let skipped = 8 + u64::from(u32::from_be_bytes(next(file)?));
                let start = file.stream_position()? - 4 + skipped;
                let chunk_size = |head: &[u8; 12]| u32::from_be_bytes(head.as_chunks().0[1]).into();
                extent = Some(Extent { start, stated: Some(size.saturating_sub(skipped)), chunk_size });
            }
            _ => ensure!(pcm::is_chunk_id(&id), "it leads to no audio"),
        }
        file.seek(std::io::SeekFrom::Start(end))?;
    }
    common.zip(extent).map(|(common, extent)| (header, common, extent)).context("it leads to no audio")
}
