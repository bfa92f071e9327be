//! CAF. Symphonia 0.6 cannot open one that was cut short or left open-ended.

use std::{
    fs::File,
    io::{Seek, SeekFrom},
};

use anyhow::{Context, Result, bail, ensure};
use audioadapter_sample::sample::*;

use super::{
    Opened, big_endian_words, body, next,
    pcm::{self, Extent, convert},
};
use crate::audio::{
    Header,
    layout::{Adaptor, CoreAudioLayout},
};

/// The IDs under which libambix stores its adaptor matrix: the present one, and that of its first releases.
const ADAPTOR_IDS: [&[u8; 16]; 2] =
    [b"\x1a\xd3\x18\xc3\x00\xe5\x55\x76\xbe\x2d\x0d\xca\x24\x60\xbc\x89", b"IEM.AT/AMBIX/XML"];

pub fn open(mut file: File) -> Result<Opened> {
    let (mut header, [codec, flags, frame_bytes, _, channels, _], extent) =
        read_chunks(&mut file).context("the CAF header is damaged")?;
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
    header.channels = channels as usize;
    pcm::open(file, header, extent, frame_bytes as usize, convert)
}

/// With the audio description, after its sample rate.
fn read_chunks(file: &mut File) -> Result<(Header, [u32; 6], Extent)> {
    // The description is always the first chunk.
    file.seek_relative(20)?;
    let (rate_hz, words) = (f64::from_be_bytes(next(file)?), next::<24>(file)?);
    let description = std::array::from_fn(|index| u32::from_be_bytes(words.as_chunks().0[index]));
    let (mut header, mut extent) = (Header { sample_rate_hz: rate_hz.round() as u32, ..Header::default() }, None);
    let chunk_size = |head: &[u8; 12]| head.last_chunk().copied().map_or(0, u64::from_be_bytes);
    while let Ok(head) = next::<12>(file) {
        let (id, size, start) = (&head[..4], chunk_size(&head), file.stream_position()?);
        match id {
            // It begins with an edit count. A size of −1 stands for the rest of the file.
            b"data" if extent.is_none() => {
                let stated = (size != u64::MAX).then(|| size.saturating_sub(4));
                (header.is_unfinished, extent) =
                    (stated.is_none(), Some(Extent { start: start + 4, stated, chunk_size }));
            }
            b"chan" => header.declared.core_audio = channel_layout(&body(file, size)?),
            b"uuid" => {
                let bytes = body(file, size)?;
                if let Some(matrix) = ADAPTOR_IDS.iter().find_map(|id| bytes.strip_prefix(*id)) {
                    header.declared.adaptor = Some(adaptor(matrix)?);
                }
            }
            _ if pcm::is_chunk_id(id) => {}
            _ => break,
        }
        file.seek(SeekFrom::Start(start.saturating_add(size).min(file.metadata()?.len())))?;
    }
    Ok((header, description, extent.context("it leads to no audio")?))
}

/// A tag, a bitmap and a count, then five words for each channel, of which the first is its label.
pub fn channel_layout(bytes: &[u8]) -> Option<CoreAudioLayout> {
    let mut words = big_endian_words(bytes);
    let (tag, bitmap, count) = (words.next()?, words.next()?, words.next()?);
    Some(CoreAudioLayout { tag, bitmap, labels: words.step_by(5).take(count as usize).collect() })
}

/// Its numbers of rows and columns, then its rows. It has the byte order of the audio, which need not be the header's.
fn adaptor(bytes: &[u8]) -> Result<Adaptor> {
    let is_swapped = big_endian_words(bytes).next().is_some_and(|rows| rows > 0xffff);
    let mut words = big_endian_words(bytes).map(|word| if is_swapped { word.swap_bytes() } else { word });
    let [rows, columns] = [(); 2].map(|()| words.next().unwrap_or(0) as usize);
    let gains = Vec::from_iter(words.map(f32::from_bits).take(rows.saturating_mul(columns)));
    ensure!(
        !gains.is_empty()
            && Some(gains.len()) == rows.checked_mul(columns)
            && gains.iter().all(|gain| gain.is_finite()),
        "its adaptor matrix is not whole"
    );
    Ok(Adaptor { columns, gains })
}
