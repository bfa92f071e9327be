//! WAV in all its kinds: plain, extensible, Broadcast, RF64 and `.amb`.

use std::{
    fs::File,
    io::{Read, Seek, SeekFrom},
};

use anyhow::{Context, Result, anyhow};
use audioadapter_sample::sample::{F32_LE, F64_LE, I16_LE, I24_LE, I32_LE, U8};
use ormia_core::Format;
use waveadapter::{Bext, header::read_wav_header};

use super::{
    Decoder, Header,
    pcm::{self, convert},
    track_names,
};

pub const MARKERS: [&[u8; 4]; 3] = [b"RIFF", b"RF64", b"BW64"];
/// The ambisonic B-format sub-format GUIDs, after the word that tells PCM from float.
const B_FORMAT_GUID: [u8; 12] = [0x21, 0x07, 0xd3, 0x11, 0x86, 0x44, 0xc8, 0xc1, 0xca, 0x00, 0x00, 0x00];

/// More bytes than this after the stated audio, in no chunk, are audio that the header has not caught up with.
const STRAY_BYTES: u64 = 1 << 20;

pub fn open(mut file: File) -> Result<(Header, Box<dyn Decoder>)> {
    let wav = read_wav_header(&mut file).map_err(|error| anyhow!("the WAV header is damaged ({error})"))?;
    let (guid, frame_bytes) = (wav.fmt.sub_format(), wav.frame_bytes());
    let code = guid.map_or(wav.fmt.format_code, |guid| u16::from_le_bytes([guid[0], guid[1]]));
    // Samples that do not fill their container sit at its top, so its size is all that matters.
    let convert = match (code, frame_bytes.is_multiple_of(wav.channels()).then(|| frame_bytes / wav.channels())) {
        (1, Some(1)) => convert::<U8>,
        (1, Some(2)) => convert::<I16_LE>,
        (1, Some(3)) => convert::<I24_LE>,
        (1, Some(4)) => convert::<I32_LE>,
        (3, Some(4)) => convert::<F32_LE>,
        (3, Some(8)) => convert::<F64_LE>,
        _ => return Err(anyhow!("the WAV file is damaged, or compressed (format {code}); save it as PCM or float")),
    };
    let available = file.metadata()?.len().saturating_sub(wav.data_offset);
    let is_unfinished = wav.chunks_after.is_empty()
        && (wav.data_length == 0 || available > wav.data_length.saturating_add(STRAY_BYTES));
    let length = if is_unfinished || wav.length_is_unknown() { available } else { wav.data_length };
    let bext = wav.chunks().find_map(Bext::from_chunk);
    let ixml = wav.chunks().find(|chunk| &chunk.id == b"iXML").and_then(|chunk| track_names::from_ixml(&chunk.data));
    let header = Header {
        sample_rate_hz: wav.fmt.sample_rate,
        channels: wav.channels(),
        frames: Some(length / frame_bytes as u64),
        format: guid.filter(|guid| guid[4..] == B_FORMAT_GUID).map(|_| Format::FuMa),
        track_names: ixml.or_else(|| Some(track_names::from_bext(&bext.as_ref()?.description))).unwrap_or_default(),
        time_reference: bext.map(|bext| bext.time_reference),
        is_unfinished,
    };
    file.seek(SeekFrom::Start(wav.data_offset)).context("the WAV header is damaged")?;
    Ok((header, pcm::decoder(file.take(length), frame_bytes, convert)))
}
