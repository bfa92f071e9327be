//! FLAC.

use std::{
    fs::File,
    io::{self, Cursor, Read, Seek, SeekFrom},
};

use anyhow::{Context, Result, anyhow, ensure};
use symphonia::{
    core::{
        codecs::audio::{AudioDecoder, AudioDecoderOptions},
        errors::Error,
        formats::{FormatOptions, FormatReader, TrackType},
        io::{MediaSourceStream, MediaSourceStreamOptions, ReadOnlySource},
        packet::Packet,
    },
    default::formats::FlacReader,
};

use super::{Block, Decoder, Opened, next};
use crate::audio::Header;

/// No FLAC holds more frames of sound than this in a byte, so a longer gap is no damage but a false frame number.
const FRAMES_IN_A_BYTE: u64 = 64;

struct Flac {
    reader: FlacReader<'static>,
    decoder: Box<dyn AudioDecoder>,
    channels: usize,
    /// The frames handed over so far, and the packet that follows a gap.
    position: u64,
    waiting: Option<Packet>,
    /// How many more frames can be lost.
    losable: u64,
}

/// Passes an ID3 tag at the start, if there is one.
pub fn skip_tag(file: &mut File) -> io::Result<u64> {
    file.seek(SeekFrom::Start(match next::<10>(&mut &*file) {
        Ok([b'I', b'D', b'3', _, _, _, size @ ..]) => {
            10 + size.iter().fold(0, |size, &byte| size << 7 | u64::from(byte))
        }
        _ => 0,
    }))
}

/// The file's start, up to its block sizes. Some recorders give the least as 0, which Symphonia refuses. It takes equal
/// sizes to mean that blocks are numbered and not timed.
fn mended_start(file: &mut File) -> io::Result<[u8; 12]> {
    let (first, mut start) = (skip_tag(file)?, next::<12>(file)?);
    if u16::from_be_bytes([start[8], start[9]]) < 16 {
        let mut is_last = file.seek(SeekFrom::Start(first + 4)).map(|_| false)?;
        while !is_last {
            let head = u32::from_be_bytes(next(file)?);
            is_last = head >> 31 == 1;
            file.seek_relative((head & 0xff_ffff).into())?;
        }
        let is_timed = next::<2>(file)?[1] & 1 == 1;
        [start[8], start[9]] = if is_timed { [0, 16] } else { [start[10], start[11]] };
        file.seek(SeekFrom::Start(first + 12))?;
    }
    Ok(start)
}

pub fn open(mut file: File) -> Result<Opened> {
    let (start, bytes) = (mended_start(&mut file).context("the FLAC header is damaged")?, file.metadata()?.len());
    let source = Box::new(ReadOnlySource::new(Cursor::new(start).chain(file)));
    let stream = MediaSourceStream::new(source, MediaSourceStreamOptions::default());
    let reader = FlacReader::try_new(stream, FormatOptions::default())
        .map_err(|error| anyhow!("the FLAC header is damaged ({error})"))?;
    let track = reader.default_track(TrackType::Audio).context("the file holds no audio")?;
    let parameters = track.codec_params.as_ref().and_then(|codec| codec.audio()).context("the file holds no audio")?;
    let decoder = symphonia::default::get_codecs().make_audio_decoder(parameters, &AudioDecoderOptions::default())?;
    let header = Header {
        sample_rate_hz: parameters.sample_rate.context("the file states no sample rate")?,
        channels: parameters.channels.as_ref().context("the file states no channel count")?.count(),
        frames: track.num_frames,
        ..Header::default()
    };
    let losable = header.frames.unwrap_or(u64::MAX).min(FRAMES_IN_A_BYTE * bytes);
    let flac = Flac { channels: header.channels, decoder, reader, position: 0, waiting: None, losable };
    Ok((header, Box::new(flac)))
}

impl Decoder for Flac {
    fn decode(&mut self, samples: &mut Vec<f32>) -> Result<Block> {
        loop {
            // The reader passes over frames whose checksum is wrong.
            let packet = match self.waiting.take().map_or_else(|| self.reader.next_packet(), |packet| Ok(Some(packet)))
            {
                Ok(Some(packet)) => packet,
                Ok(None) => return Ok(Block::End),
                Err(Error::IoError(error)) => return Err(error.into()),
                Err(error) => return Err(error.into()),
            };
            let frames = u64::try_from(packet.pts.get()).unwrap_or(0).saturating_sub(self.position);
            if (1..=self.losable).contains(&frames) {
                (self.position, self.losable, self.waiting) =
                    (self.position + frames, self.losable - frames, Some(packet));
                return Ok(Block::Lost { frames });
            }
            let Ok(audio) = self.decoder.decode(&packet) else { continue };
            ensure!(audio.num_planes() == self.channels, "its channel count changes");
            audio.copy_to_vec_interleaved(samples);
            self.position += audio.frames() as u64;
            return Ok(Block::Audio);
        }
    }
}
