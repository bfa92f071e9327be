//! Ogg Vorbis. Symphonia 0.6 stops at 8 channels, so this takes another decoder.
//!
//! That one allocates whatever a header asks for. So it is not given the comments, and its codebooks are measured first.

use std::{fs::File, io::BufReader};

use anyhow::{Context, Result, ensure};
use lewton::{
    audio::{PreviousWindowRight, read_audio_packet_generic},
    header::{IdentHeader, SetupHeader, read_header_ident, read_header_setup},
    samples::InterleavedSamples,
};
use ogg::{OggReadError, PacketReader};

use super::{Block, Decoder, Opened, codebooks};
use crate::audio::Header;

struct Vorbis {
    packets: PacketReader<BufReader<File>>,
    stream: Stream,
}

/// One of the streams that a file chains.
struct Stream {
    serial: u32,
    identity: IdentHeader,
    setup: SetupHeader,
    overlap: PreviousWindowRight,
    frames: u64,
}

impl Stream {
    fn start(first: &ogg::Packet, packets: &mut PacketReader<BufReader<File>>) -> Result<Self> {
        let (serial, identity) = (first.stream_serial(), read_header_ident(&first.data)?);
        let mut next = || loop {
            match packets.read_packet_expected() {
                Ok(packet) if packet.stream_serial() != serial => {}
                outcome => return outcome,
            }
        };
        let (_comments, setup) = (next()?, next()?.data);
        codebooks::check(&setup)?;
        let setup = read_header_setup(&setup, identity.audio_channels, (identity.blocksize_0, identity.blocksize_1))?;
        Ok(Self { serial, identity, setup, overlap: PreviousWindowRight::new(), frames: 0 })
    }

    fn shape(&self) -> (u32, usize) {
        (self.identity.audio_sample_rate, self.identity.audio_channels.into())
    }
}

pub fn open(file: File) -> Result<Opened> {
    let mut packets = PacketReader::new(BufReader::new(file));
    let mut start = || Stream::start(&packets.read_packet_expected()?, &mut packets);
    let stream = start().context("the Ogg Vorbis header is damaged")?;
    let (sample_rate_hz, channels) = stream.shape();
    // Vorbis has speaker orders for these counts, which some encoders apply and others do not.
    ensure!(
        !matches!(channels, 3 | 5..=8),
        "the order of {channels} channels in Ogg Vorbis is ambiguous; save the file as WAV or FLAC"
    );
    Ok((Header { sample_rate_hz, channels, ..Header::default() }, Box::new(Vorbis { packets, stream })))
}

impl Decoder for Vorbis {
    fn decode(&mut self, samples: &mut Vec<f32>) -> Result<Block> {
        let packet = loop {
            match self.packets.read_packet() {
                Ok(Some(packet)) if packet.first_in_stream() => {
                    let before = self.stream.shape();
                    self.stream = Stream::start(&packet, &mut self.packets)?;
                    ensure!(self.stream.shape() == before, "its channel count or sample rate changes");
                }
                Ok(Some(packet)) if packet.stream_serial() != self.stream.serial => {}
                Ok(Some(packet)) => break packet,
                Ok(None) => return Ok(Block::End),
                Err(OggReadError::ReadError(error)) => return Err(error.into()),
                Err(error) => return Err(error.into()),
            }
        };
        let (channels, Stream { identity, setup, overlap, frames, .. }) = (self.stream.shape().1, &mut self.stream);
        *samples =
            read_audio_packet_generic::<InterleavedSamples<f32>>(identity, setup, &packet.data, overlap)?.samples;
        if packet.last_in_stream() {
            samples.truncate((packet.absgp_page().saturating_sub(*frames) as usize).saturating_mul(channels));
        }
        *frames += (samples.len() / channels) as u64;
        Ok(Block::Audio)
    }
}
