//! AIFF and FLAC.

use std::{
    fs::File,
    io::{Read, Seek},
};

use anyhow::{Context, Result, anyhow, ensure};
use symphonia::core::{
    codecs::audio::{AudioDecoder, AudioDecoderOptions},
    errors::Error,
    formats::{FormatOptions, FormatReader, TrackType, probe::Hint},
    io::{MediaSource, MediaSourceStream, MediaSourceStreamOptions, ReadOnlySource},
    meta::MetadataOptions,
};

use super::{Decoder, Header};

struct Packets {
    reader: Box<dyn FormatReader>,
    decoder: Box<dyn AudioDecoder>,
    track: u32,
    channels: usize,
}

/// Whether this is an AIFF file that is shorter than it says.
fn is_cut_aiff(mut file: &File) -> Result<bool> {
    let mut start = [[0; 4]; 2];
    let is_aiff = file.read_exact(start.as_flattened_mut()).is_ok() && &start[0] == b"FORM";
    file.rewind()?;
    Ok(is_aiff && u64::from(u32::from_be_bytes(start[1])) + 8 > file.metadata()?.len())
}

pub fn open(file: File) -> Result<(Header, Box<dyn Decoder>)> {
    // Where it can seek, the reader looks for chunks after the audio, and gives up if the file ends first.
    let source: Box<dyn MediaSource> =
        if is_cut_aiff(&file)? { Box::new(ReadOnlySource::new(file)) } else { Box::new(file) };
    let stream = MediaSourceStream::new(source, MediaSourceStreamOptions::default());
    let reader = symphonia::default::get_probe()
        .probe(&Hint::new(), stream, FormatOptions::default(), MetadataOptions::default())
        .map_err(|error| anyhow!("damaged, or not WAV, AIFF, CAF, FLAC or Ogg Vorbis audio ({error})"))?;
    let track = reader.default_track(TrackType::Audio).context("the file holds no audio")?;
    let parameters = track.codec_params.as_ref().and_then(|codec| codec.audio()).context("the file holds no audio")?;
    let decoder = symphonia::default::get_codecs()
        .make_audio_decoder(parameters, &AudioDecoderOptions::default())
        .context("cannot decode this kind of audio")?;
    let header = Header {
        sample_rate_hz: parameters.sample_rate.context("the file states no sample rate")?,
        channels: parameters.channels.as_ref().context("the file states no channel count")?.count(),
        frames: track.num_frames,
        ..Header::default()
    };
    let packets = Packets { track: track.id, channels: header.channels, decoder, reader };
    Ok((header, Box::new(packets)))
}

impl Decoder for Packets {
    fn decode(&mut self, samples: &mut Vec<f32>) -> Result<bool> {
        let packet = loop {
            match self.reader.next_packet() {
                Ok(Some(packet)) if packet.track_id == self.track => break packet,
                Ok(Some(_)) => {}
                Ok(None) => return Ok(false),
                Err(Error::IoError(error)) => return Err(error.into()),
                Err(error) => return Err(error.into()),
            }
        };
        let audio = self.decoder.decode(&packet)?;
        ensure!(audio.num_planes() == self.channels, "its channel count changes");
        audio.copy_to_vec_interleaved(samples);
        Ok(true)
    }
}
