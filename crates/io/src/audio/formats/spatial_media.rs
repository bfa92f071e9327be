//! The `SA3D` box of an MP4 or MOV track, from Google's Spatial Audio RFC. ffmpeg does not apply its channel map.

use std::{
    fs::File,
    io::{self, Seek, SeekFrom},
    ops::Range,
};

use super::{big_endian_words, body, next};
use crate::audio::layout::SpatialAudio;

/// No file has more boxes than this before its `moov`, or inside another.
const MAX_BOXES: usize = 10_000;

/// For each track in turn, its box if it has one. Any other kind of file has no tracks.
pub fn tracks(file: &mut File) -> io::Result<Vec<Option<SpatialAudio>>> {
    let whole = 0..file.metadata()?.len();
    let Some(movie) = children(file, whole, b"moov")?.into_iter().next() else { return Ok(Vec::new()) };
    let describe = |mut place: Range<u64>, file: &mut File| {
        for id in [b"mdia", b"minf", b"stbl", b"stsd"] {
            place = children(file, place, id)?.into_iter().next().unwrap_or_default();
        }
        file.seek(SeekFrom::Start(place.start))?;
        Ok(spatial_audio(&body(file, place.end - place.start)?))
    };
    children(file, movie, b"trak")?.into_iter().map(|track| describe(track, file)).collect()
}

/// Where the content of each box named `id` lies.
fn children(file: &mut File, mut rest: Range<u64>, id: &[u8; 4]) -> io::Result<Vec<Range<u64>>> {
    let mut found = Vec::new();
    for _ in 0..MAX_BOXES {
        if rest.end - rest.start < 16 {
            break;
        }
        file.seek(SeekFrom::Start(rest.start))?;
        let (size, name) = (u32::from_be_bytes(next(file)?), next::<4>(file)?);
        let (head, size) = match size {
            0 => (8, rest.end - rest.start),
            1 => (16, u64::from_be_bytes(next(file)?)),
            size => (8, size.into()),
        };
        let end = rest.start.saturating_add(size.max(head)).min(rest.end);
        found.extend((&name == id).then_some(rest.start + head..end));
        rest.start = end;
    }
    Ok(found)
}

/// The fields before it differ with each codec and version of the sample description, so it is found by its name.
fn spatial_audio(descriptions: &[u8]) -> Option<SpatialAudio> {
    let start = descriptions.windows(4).position(|name| name == b"SA3D")? + 4;
    let (&[version, kind, _, _, _, _, ordering, normalization], rest) = descriptions[start..].split_first_chunk()?;
    let mut words = big_endian_words(rest);
    let count = words.next()? as usize;
    Some(SpatialAudio {
        is_ambix: [version, kind & 0x7f, ordering, normalization] == [0; 4],
        has_stereo: kind >> 7 == 1,
        channel_map: words.take(count).map(|index| index as usize).collect(),
    })
}
