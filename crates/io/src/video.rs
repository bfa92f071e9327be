//! Video frames in and out, through the user's own ffmpeg. Time counts from the first picture.

use std::{
    io::{ErrorKind, Read, Write},
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, Result, ensure};

use crate::{
    PendingFile,
    ffmpeg::{self, Probe, Running},
};

/// Marks a video that Ormia has written.
const COMMENT: &str = "Ormia overlay";
const MAX_FRAME_RATE_HZ: f64 = 240.0;

#[derive(Debug, Clone)]
pub struct Video {
    path: PathBuf,
    stream: usize,
    pub size: [usize; 2],
    /// Frames are repeated or dropped to keep to it.
    pub frame_rate_hz: f64,
    /// By how much the first picture comes after the start of the file.
    delay_s: f64,
}

/// Whether Ormia has written this video.
pub fn is_own_overlay(path: &Path) -> bool {
    Probe::of(path).is_ok_and(|probe| probe.format.tags.comment == COMMENT)
}

impl Video {
    pub fn open(path: &Path) -> Result<Self> {
        ensure!(path.is_file(), "the file is missing");
        let probe = Probe::of(path)?;
        let picture = probe
            .picture()
            .filter(|picture| picture.width > 1 && picture.height > 1)
            .context("the file holds no video")?;
        let ratio = picture
            .avg_frame_rate
            .split_once('/')
            .and_then(|(a, b)| Some(a.parse::<f64>().ok()? / b.parse::<f64>().ok()?));
        let frame_rate_hz =
            ratio.filter(|&rate| rate > 0.0).context("the video has no frame rate")?.min(MAX_FRAME_RATE_HZ);
        let (size, delay_s) = ([picture.width, picture.height], picture.start_s() - probe.format.start_s());
        Ok(Self { path: path.into(), stream: picture.index, size, frame_rate_hz, delay_s })
    }

    /// Its own shape, in even numbers of pixels.
    pub fn size_within(&self, most: usize) -> [usize; 2] {
        let longest = self.size[0].max(self.size[1]);
        self.size.map(|side| (side * longest.min(most) / longest).max(2) & !1)
    }

    /// From the frame with this number on.
    pub fn frames(&self, first: u64, [width, height]: [usize; 2]) -> Result<Frames> {
        // A little early, so that rounding cannot skip the frame.
        let start_s = (self.delay_s + (first as f64 - 0.25) / self.frame_rate_hz).max(0.0);
        let filter = format!("fps={}:start_time=0,scale={width}:{height}:flags=fast_bilinear", self.frame_rate_hz);
        let mut command = ffmpeg::command("ffmpeg");
        // The other cores are for the DAW, or for the encoder.
        let threads = std::thread::available_parallelism().map_or(1, |cores| (cores.get() / 2).max(1)).to_string();
        command.args(["-threads", &threads, "-filter_threads", &threads]);
        ffmpeg::add_input(command.args(["-nostdin", "-ss", &format!("{start_s:.6}")]), &self.path)?;
        command.args([
            "-map",
            &format!("0:{}", self.stream),
            "-vf",
            &filter,
            "-f",
            "rawvideo",
            "-pix_fmt",
            "rgb24",
            "pipe:1",
        ]);
        Ok(Frames { running: Running::start(&mut command)?.give_way(), pixels: vec![0; 3 * width * height] })
    }

    /// An MP4 at this video's rate, with the first channel of its sound.
    pub fn encoder(&self, path: &Path, [width, height]: [usize; 2]) -> Result<Encoder> {
        let (file, mut command) = (PendingFile::create(path)?, ffmpeg::command("ffmpeg"));
        command.args(["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", &format!("{width}x{height}")]);
        command.args([
            "-r",
            &self.frame_rate_hz.to_string(),
            "-i",
            "pipe:0",
            "-itsoffset",
            &format!("{:.6}", -self.delay_s),
        ]);
        ffmpeg::add_input(&mut command, &self.path)?.args(["-map", "0:v", "-map", "1:a:0?", "-af", "pan=mono|c0=c0"]);
        command.args(["-pix_fmt", "yuv420p", "-preset", "veryfast", "-metadata", &format!("comment={COMMENT}")]);
        command.args(["-f", "mp4", "-y"]).arg(ffmpeg::url(file.temporary_path())?).stdin(Stdio::piped());
        Ok(Encoder { running: Running::start(&mut command)?, file })
    }
}

pub struct Frames {
    running: Running,
    pixels: Vec<u8>,
}

impl Frames {
    /// What [`Self::read`] last gave.
    pub fn last(&self) -> &[u8] {
        &self.pixels
    }

    /// Red, green and blue, row by row. `None` at the end.
    pub fn read(&mut self) -> Result<Option<&mut [u8]>> {
        match self.running.child.stdout.as_mut().context("ffmpeg has no output")?.read_exact(&mut self.pixels) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => self.running.finish().map(|_| None),
            outcome => Ok(outcome.map(|()| Some(&mut self.pixels[..]))?),
        }
    }
}

pub struct Encoder {
    running: Running,
    file: PendingFile,
}

impl Encoder {
    /// As [`Frames::read`] gives them.
    pub fn write(&mut self, pixels: &[u8]) -> Result<()> {
        let outcome = self.running.child.stdin.as_mut().context("ffmpeg has no input")?.write_all(pixels);
        outcome.or_else(|error| self.running.finish().and(Err(error.into())))
    }

    pub fn finish(mut self) -> Result<PendingFile> {
        self.running.finish().map(|_| self.file)
    }
}
