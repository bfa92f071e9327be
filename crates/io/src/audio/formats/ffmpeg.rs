//! Camera and container files, through the user's own ffmpeg.

use std::{
    fs::File,
    path::Path,
    process::{ChildStdout, Command},
};

use anyhow::{Context, Result, ensure};
use audioadapter_sample::sample::F32_LE;

use super::{
    Block, Decoder, Opened,
    pcm::{Pcm, convert},
    spatial_media,
};
use crate::{
    audio::{Header, layout::Declared},
    ffmpeg::{self, Probe, Running, Stream},
};

/// Fills or trims the start to the sample, and later any gap of over 20 ms.
const BY_TIMESTAMPS: &str = "aresample=async=1:min_comp=0.0001:min_hard_comp=0.02";

pub fn open(path: &Path, mut file: File) -> Result<Opened> {
    let (boxes, probe) = (spatial_media::tracks(&mut file)?, Probe::of(path)?);
    let Probe { streams, format } = &probe;
    let describe = |stream: &Stream| Header {
        sample_rate_hz: stream.sample_rate.parse().unwrap_or(0),
        channels: stream.channels,
        is_length_rough: true,
        declared: Declared {
            spatial_audio: boxes.get(stream.index).cloned().flatten(),
            layout_name: stream.channel_layout.clone(),
            ..Declared::default()
        },
        ..Header::default()
    };
    let audio = streams.iter().filter(|stream| stream.codec_type == "audio");
    let mut tracks = Vec::from_iter(audio.map(|stream| (stream, describe(stream))));
    let rank = |header: &Header| header.declared.rank(header.channels);
    tracks.sort_by_key(|(_, header)| std::cmp::Reverse(rank(header)));
    let (track, mut header) = tracks.first().cloned().context("the file holds no audio")?;
    let equals = tracks.iter().filter(|(_, other)| other.channels >= 4 && rank(other) == rank(&header)).count();
    let warnings = (equals > 1).then(|| format!("{equals} of its tracks could be the ambisonic one; read the first"));

    // Time counts from the first picture.
    let [start_s, own_start_s] = [probe.picture().unwrap_or(track), track].map(Stream::start_s);
    ensure!((own_start_s - start_s).abs() < 86_400.0, "the file is damaged: its sound starts days from its picture");
    let rate_hz = f64::from(header.sample_rate_hz);
    let length_s = track.duration.parse::<f64>().ok().map(|length_s| length_s + own_start_s - start_s);
    let is_alone = streams.len() == 1;
    let length_s = length_s.or_else(|| format.duration.parse().ok().filter(|_| is_alone));
    header.frames = length_s.map(|length_s| (length_s * rate_hz) as u64);
    let filter = match probe.picture() {
        Some(_) => format!("{BY_TIMESTAMPS}:first_pts={}", (start_s * rate_hz).round()),
        None => BY_TIMESTAMPS.into(),
    };
    let mut command = ffmpeg::command("ffmpeg");
    ffmpeg::add_input(command.args(["-nostdin", "-copyts", "-guess_layout_max", "0"]), path)?;
    command.args(["-map", &format!("0:{}", track.index), "-af", &filter, "-f", "f32le", "pipe:1"]);
    let frame_bytes = 4 * header.channels;
    Ok((header, Box::new(Ffmpeg { command, frame_bytes, running: None, warnings: Vec::from_iter(warnings) })))
}

struct Ffmpeg {
    command: Command,
    frame_bytes: usize,
    /// It starts with the first block, since many files are opened only for their headers.
    running: Option<(Running, Pcm<ChildStdout>)>,
    warnings: Vec<String>,
}

impl Decoder for Ffmpeg {
    fn decode(&mut self, samples: &mut Vec<f32>) -> Result<Block> {
        let (running, audio) = match &mut self.running {
            Some(running) => running,
            None => {
                let mut running = Running::start(&mut self.command)?;
                let audio = running.child.stdout.take().context("ffmpeg has no output")?;
                self.running.insert((running, Pcm::new(audio, self.frame_bytes, convert::<F32_LE>)))
            }
        };
        let block = audio.decode(samples)?;
        if matches!(block, Block::End) {
            self.warnings.extend(running.finish()?.map(|cause| format!("ffmpeg found damage, and read on ({cause})")));
        }
        Ok(block)
    }

    fn warnings(&self) -> Vec<String> {
        self.warnings.clone()
    }
}
