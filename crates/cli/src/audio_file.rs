//! Streams the first four channels of an audio file.

use std::{fs::File, io::ErrorKind, path::Path};

use anyhow::{Context, Result, anyhow, bail, ensure};
use ormia_core::{Format, Frame};
use symphonia::core::{
    audio::{ChannelLabel, Channels},
    codecs::audio::{AudioDecoder, AudioDecoderOptions},
    errors::Error,
    formats::{FormatOptions, FormatReader, TrackType, probe::Hint},
    io::{MediaSourceStream, MediaSourceStreamOptions},
    meta::MetadataOptions,
};

pub struct AudioFile {
    pub sample_rate_hz: u32,
    pub channels: usize,
    /// The length that the header states, if it states one.
    pub stated_frames: Option<u64>,
    pub frames_read: u64,
    /// The format that the file declares, if it declares one.
    pub format: Option<Format>,
    reader: Box<dyn FormatReader>,
    decoder: Box<dyn AudioDecoder>,
    track: u32,
    interleaved: Vec<f32>,
    frames: Vec<Frame>,
}

impl AudioFile {
    pub fn open(path: &Path) -> Result<Self> {
        ensure!(!path.is_dir(), "this is a folder, not an audio file");
        let file = File::open(path).context("cannot open the file")?;
        let stream = MediaSourceStream::new(Box::new(file), MediaSourceStreamOptions::default());
        let reader = symphonia::default::get_probe()
            .probe(&Hint::new(), stream, FormatOptions::default(), MetadataOptions::default())
            .map_err(|error| anyhow!("damaged, or not WAV, AIFF, CAF, FLAC or Ogg Vorbis audio ({error})"))?;
        let track = reader.default_track(TrackType::Audio).context("the file holds no audio")?;
        let parameters =
            track.codec_params.as_ref().and_then(|codec| codec.audio()).context("the file holds no audio")?;
        let decoder = symphonia::default::get_codecs()
            .make_audio_decoder(parameters, &AudioDecoderOptions::default())
            .context("cannot decode this kind of audio")?;
        let channels = parameters.channels.as_ref().context("the file states no channel count")?;
        let has_b_format_guid = matches!(channels, Channels::Custom(labels) if matches!(labels.first(), Some(ChannelLabel::AmbisonicBFormat(_))));
        let is_amb = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("amb"));
        Ok(Self {
            format: (is_amb || has_b_format_guid).then_some(Format::FuMa),
            sample_rate_hz: parameters.sample_rate.context("the file states no sample rate")?,
            channels: channels.count(),
            stated_frames: track.num_frames,
            frames_read: 0,
            track: track.id,
            decoder,
            reader,
            interleaved: Vec::new(),
            frames: Vec::new(),
        })
    }

    /// As [`Self::open`], for a file that must hold first-order ambisonics or more.
    pub fn open_ambisonic(path: &Path) -> Result<Self> {
        let file = Self::open(path)?;
        let plural = if file.channels == 1 { "" } else { "s" };
        ensure!(file.channels >= 4, "the file has {} channel{plural}, and ambisonics needs at least 4", file.channels);
        Ok(file)
    }

    /// The next stretch of audio, or `None` at the end. Channels that the file lacks are silent.
    pub fn read(&mut self) -> Result<Option<&[Frame]>> {
        let seconds = self.frames_read as f64 / f64::from(self.sample_rate_hz);
        let packet = loop {
            match self.reader.next_packet() {
                Ok(Some(packet)) if packet.track_id == self.track => break packet,
                Ok(Some(_)) => {}
                Ok(None) => return Ok(None),
                Err(Error::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => return Ok(None),
                Err(error) => bail!("the file is damaged at {seconds:.1} s ({error})"),
            }
        };
        let audio =
            self.decoder.decode(&packet).map_err(|error| anyhow!("the file is damaged at {seconds:.1} s ({error})"))?;
        audio.copy_to_vec_interleaved(&mut self.interleaved);
        self.frames_read += audio.frames() as u64;
        if self.channels == 4 {
            return Ok(Some(self.interleaved.as_chunks().0));
        }
        let first_four = |frame: &[f32]| std::array::from_fn(|channel| frame.get(channel).copied().unwrap_or(0.0));
        self.frames.clear();
        self.frames.extend(self.interleaved.chunks_exact(self.channels).map(first_four));
        Ok(Some(&self.frames))
    }

    pub fn read_to_end(&mut self) -> Result<Vec<Frame>> {
        let mut audio = Vec::new();
        while let Some(frames) = self.read()? {
            audio.extend_from_slice(frames);
        }
        Ok(audio)
    }
}

/// Where a Broadcast WAV file says that it starts, in seconds after midnight.
pub fn broadcast_time_s(path: &Path) -> Result<f64> {
    let read = || -> Result<_, bwavfile::Error> {
        let mut reader = bwavfile::WaveReader::open(path)?;
        Ok((reader.broadcast_extension()?, reader.format()?.sample_rate))
    };
    match read() {
        Ok((Some(extension), sample_rate_hz)) => Ok(extension.time_reference as f64 / f64::from(sample_rate_hz)),
        _ => bail!("the file has no Broadcast WAV time; give --start in seconds"),
    }
}
