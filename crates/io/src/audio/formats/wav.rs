//! WAV in all its kinds: plain, extensible, Broadcast, RF64, BW64 and `.amb`.

use std::fs::File;

use anyhow::{Result, anyhow};
use audioadapter_sample::sample::{F32_LE, F64_LE, I16_LE, I24_LE, I32_LE, U8};
use waveadapter::{Bext, header::read_wav_header};

use super::{
    Opened,
    pcm::{self, Extent, convert},
};
use crate::audio::{Header, layout::Declared, metadata};

/// The ambisonic B-format sub-format GUIDs, after the word that tells PCM from float.
const B_FORMAT_GUID: [u8; 12] = [0x21, 0x07, 0xd3, 0x11, 0x86, 0x44, 0xc8, 0xc1, 0xca, 0x00, 0x00, 0x00];
/// What SoX gives as the size of a stream.
const STREAMED_SIZES: std::ops::Range<u64> = 0x7fff_e000..0x8000_0000;

pub fn open(mut file: File) -> Result<Opened> {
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
    let chunk = |id: &[u8; 4]| wav.chunks().find(|chunk| &chunk.id == id).map(|chunk| &chunk.data[..]);
    let bext = wav.chunks().find_map(Bext::from_chunk);
    let notes = metadata::recorder_notes(chunk(b"iXML"), bext.as_ref().map_or("", |bext| &bext.description));
    let header = Header {
        sample_rate_hz: wav.fmt.sample_rate,
        channels: wav.channels(),
        time_reference: bext.as_ref().map(|bext| bext.time_reference),
        originator: bext.map(|bext| bext.originator),
        slate: notes.slate,
        declared: Declared {
            is_b_format: guid.is_some_and(|guid| guid[4..] == B_FORMAT_GUID),
            speaker_mask: wav.channel_mask().unwrap_or(0),
            track_names: notes.track_names,
            position: notes.position,
            adm_tracks: chunk(b"chna").map(|chna| metadata::adm_tracks(chna, chunk(b"axml"))),
            ..Declared::default()
        },
        ..Header::default()
    };
    let available = file.metadata()?.len().saturating_sub(wav.data_offset);
    let is_streamed =
        wav.length_is_unknown() || (STREAMED_SIZES.contains(&wav.data_length) && available < wav.data_length);
    let chunk_size = |head: &[u8; 12]| u32::from_le_bytes(head.as_chunks().0[1]).into();
    let extent = Extent { start: wav.data_offset, stated: (!is_streamed).then_some(wav.data_length), chunk_size };
    pcm::open(file, header, extent, frame_bytes, convert)
}
