//! AIFF, CAF, FLAC and Ogg Vorbis.

use std::{fs::File, io::ErrorKind};

use anyhow::{Context, Result, anyhow, ensure};
use symphonia::core::{
    codecs::audio::{AudioDecoder, AudioDecoderOptions},
    errors::Error,
    formats::{FormatOptions, FormatReader, TrackType, probe::Hint},
    io::{MediaSourceStream, MediaSourceStreamOptions},
    meta::MetadataOptions,
};

use super::{Decoder, Header};

struct Packets {
    reader: Box<dyn FormatReader>,
    decoder: Box<dyn AudioDecoder>,
    track: u32,
    channels: usize,
}

pub fn open(file: File) -> Result<(Header, Box<dyn Decoder>)> {
    let stream = MediaSourceStream::new(Box::new(file), MediaSourceStreamOptions::default());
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
                Err(Error::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => return Ok(false),
                Err(error) => return Err(error.into()),
            }
        };
        let audio = self.decoder.decode(&packet)?;
        ensure!(audio.num_planes() == self.channels, "its channel count changes");
        audio.copy_to_vec_interleaved(samples);
        Ok(true)
    }
}
