//! Camera and container files, through the user's own ffmpeg.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, BufRead, BufReader},
    path::Path,
    process::{Child, ChildStdout, Command, Stdio},
    thread::{self, JoinHandle},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use audioadapter_sample::sample::F32_LE;
use serde::Deserialize;

use super::{
    Block, Decoder, Opened,
    pcm::{Pcm, convert},
    spatial_media,
};
use crate::audio::{Header, layout::Declared};

/// No playlist is among these, so a file cannot make ffmpeg open another, or the network.
const INPUT_OPTIONS: [&str; 6] =
    ["-v", "error", "-protocol_whitelist", "file", "-format_whitelist", "mov,matroska,ogg,wv,w64,mxf,avi"];
const ENTRIES: &str = "stream=index,codec_type,sample_rate,channels,channel_layout,start_time,duration\
                       :stream_disposition=attached_pic:format=duration";
/// Fills or trims the start to the sample, and later any gap of over 20 ms.
const BY_TIMESTAMPS: &str = "aresample=async=1:min_comp=0.0001:min_hard_comp=0.02";

#[derive(Deserialize)]
struct Probe {
    #[serde(default)]
    streams: Vec<Stream>,
    format: Option<Stream>,
}

/// ffprobe gives most numbers as text.
#[derive(Deserialize, Default)]
#[serde(default)]
struct Stream {
    index: usize,
    codec_type: String,
    sample_rate: String,
    channels: usize,
    channel_layout: String,
    start_time: String,
    duration: String,
    disposition: Disposition,
}

#[derive(Deserialize, Default)]
struct Disposition {
    attached_pic: u8,
}

fn missing(program: &str, error: io::Error) -> anyhow::Error {
    let remedy = match std::env::consts::OS {
        "windows" => "winget install ffmpeg",
        "macos" => "brew install ffmpeg",
        _ => "sudo apt install ffmpeg",
    };
    match error.kind() {
        io::ErrorKind::NotFound => {
            anyhow!("this kind of file needs ffmpeg, and {program} is not on the PATH: try `{remedy}`")
        }
        _ => anyhow!("cannot run {program} ({error})"),
    }
}

/// Without the name of the part of ffmpeg that speaks, or the file's.
fn cause(message: &str) -> &str {
    message.rsplit_once("] ").or_else(|| message.rsplit_once(": ")).map_or(message, |(_, cause)| cause).trim()
}

fn probe(url: &OsString) -> Result<Probe> {
    let mut command = Command::new("ffprobe");
    command.args(INPUT_OPTIONS).args(["-of", "json", "-show_entries", ENTRIES, "-i"]).arg(url).stdin(Stdio::null());
    let output = command.output().map_err(|error| missing("ffprobe", error))?;
    let messages = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "the file is damaged ({})",
        cause(messages.lines().next().unwrap_or("ffprobe failed"))
    );
    serde_json::from_slice(&output.stdout).context("cannot read ffprobe's answer")
}

pub fn open(path: &Path, mut file: File) -> Result<Opened> {
    let url = OsString::from_iter(["file:".as_ref(), std::path::absolute(path)?.as_os_str()]);
    let (boxes, Probe { streams, format }) = (spatial_media::tracks(&mut file)?, probe(&url)?);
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
    let is_picture = |stream: &&Stream| stream.codec_type == "video" && stream.disposition.attached_pic == 0;
    let [start_s, own_start_s] = [streams.iter().find(is_picture).unwrap_or(track), track]
        .map(|stream| stream.start_time.parse::<f64>().unwrap_or(0.0));
    ensure!((own_start_s - start_s).abs() < 86_400.0, "the file is damaged: its sound starts days from its picture");
    let rate_hz = f64::from(header.sample_rate_hz);
    let length_s = track.duration.parse::<f64>().ok().map(|length_s| length_s + own_start_s - start_s);
    let is_alone = streams.len() == 1;
    let length_s = length_s.or_else(|| format.filter(|_| is_alone)?.duration.parse().ok());
    header.frames = length_s.map(|length_s| (length_s * rate_hz) as u64);
    let filter = match streams.iter().find(is_picture) {
        Some(_) => format!("{BY_TIMESTAMPS}:first_pts={}", (start_s * rate_hz).round()),
        None => BY_TIMESTAMPS.into(),
    };
    let mut command = Command::new("ffmpeg");
    command.args(INPUT_OPTIONS).args(["-nostdin", "-copyts", "-guess_layout_max", "0", "-i"]).arg(url);
    command.args(["-map", &format!("0:{}", track.index), "-af", &filter, "-f", "f32le", "pipe:1"]);
    let frame_bytes = 4 * header.channels;
    Ok((header, Box::new(Ffmpeg { command, frame_bytes, running: None, warnings: Vec::from_iter(warnings) })))
}

struct Ffmpeg {
    command: Command,
    frame_bytes: usize,
    /// It starts with the first block, since many files are opened only for their headers.
    running: Option<Running>,
    warnings: Vec<String>,
}

struct Running {
    child: Child,
    audio: Pcm<ChildStdout>,
    first_message: Option<JoinHandle<Option<String>>>,
}

impl Running {
    fn start(command: &mut Command, frame_bytes: usize) -> Result<Self> {
        let piped = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().map_err(|error| missing("ffmpeg", error))?;
        let (audio, messages) = child.stdout.take().zip(child.stderr.take()).context("ffmpeg has no output")?;
        // All are read, so that it never waits to write one.
        let lines = BufReader::new(messages).split(b'\n').map_while(Result::ok);
        let first_message = thread::spawn(|| Some(String::from_utf8_lossy(&lines.reduce(|first, _| first)?).into()));
        Ok(Self { child, audio: Pcm::new(audio, frame_bytes, convert::<F32_LE>), first_message: Some(first_message) })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

impl Decoder for Ffmpeg {
    fn decode(&mut self, samples: &mut Vec<f32>) -> Result<Block> {
        let running = match &mut self.running {
            Some(running) => running,
            None => self.running.insert(Running::start(&mut self.command, self.frame_bytes)?),
        };
        let block = running.audio.decode(samples)?;
        if let Some(first_message) = running.first_message.take_if(|_| matches!(block, Block::End)) {
            let (status, message) = (running.child.wait()?, first_message.join().unwrap_or_default());
            match message.as_deref().map(cause) {
                cause if !status.success() => {
                    bail!("ffmpeg could not read it ({})", cause.unwrap_or("it gave no reason"))
                }
                Some(cause) => self.warnings.push(format!("ffmpeg found damage, and read on ({cause})")),
                None => {}
            }
        }
        Ok(block)
    }

    fn warnings(&self) -> Vec<String> {
        self.warnings.clone()
    }
}
