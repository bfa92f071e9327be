//! Ogg Vorbis. Symphonia 0.6 stops at 8 channels, so this takes another decoder.

use std::{fs::File, io::BufReader};

use anyhow::{Context, Result, ensure};
use lewton::{OggReadError, VorbisError, inside_ogg::OggStreamReader, samples::InterleavedSamples};

use super::{Decoder, Header};

pub const MARKER: &[u8; 4] = b"OggS";

struct Vorbis {
    reader: OggStreamReader<BufReader<File>>,
    channels: usize,
}

pub fn open(file: File) -> Result<(Header, Box<dyn Decoder>)> {
    let reader = OggStreamReader::new(BufReader::new(file)).context("the Ogg file is damaged, or not Vorbis")?;
    let (sample_rate_hz, channels) = (reader.ident_hdr.audio_sample_rate, reader.ident_hdr.audio_channels.into());
    // Vorbis has speaker orders for these counts, which some encoders apply and others do not.
    ensure!(
        !matches!(channels, 3 | 5..=8),
        "the order of {channels} channels in Ogg Vorbis is ambiguous; save the file as WAV or FLAC"
    );
    Ok((Header { sample_rate_hz, channels, ..Header::default() }, Box::new(Vorbis { reader, channels })))
}

impl Decoder for Vorbis {
    fn decode(&mut self, samples: &mut Vec<f32>) -> Result<bool> {
        let packet = match self.reader.read_dec_packet_generic::<InterleavedSamples<f32>>() {
            Err(VorbisError::OggError(OggReadError::ReadError(error))) => return Err(error.into()),
            packet => packet?,
        };
        let Some(packet) = packet else { return Ok(false) };
        ensure!(packet.channel_count == self.channels, "its channel count changes");
        *samples = packet.samples;
        Ok(true)
    }
}
