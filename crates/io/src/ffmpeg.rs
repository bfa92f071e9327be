//! Runs the user's own ffmpeg and ffprobe.

use std::{
    ffi::OsString,
    io::{self, BufRead, BufReader},
    path::Path,
    process::{Child, Command, Stdio},
    thread::{self, JoinHandle},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;

/// No playlist is among these, so a file cannot make ffmpeg open another, or the network.
const INPUT_OPTIONS: [&str; 4] =
    ["-protocol_whitelist", "file", "-format_whitelist", "mov,matroska,ogg,wv,w64,mxf,avi,wav,aiff,caf,flac"];
const ENTRIES: &str = "stream=index,codec_type,sample_rate,channels,channel_layout,start_time,duration,width,height,\
                       avg_frame_rate:stream_disposition=attached_pic:format=start_time,duration:format_tags=comment";

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Probe {
    pub streams: Vec<Stream>,
    pub format: Stream,
}

/// ffprobe gives most numbers as text.
#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Stream {
    pub index: usize,
    pub codec_type: String,
    pub sample_rate: String,
    pub channels: usize,
    pub channel_layout: String,
    start_time: String,
    pub duration: String,
    pub width: usize,
    pub height: usize,
    pub avg_frame_rate: String,
    disposition: Disposition,
    pub tags: Tags,
}

#[derive(Deserialize, Default)]
struct Disposition {
    attached_pic: u8,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Tags {
    pub comment: String,
}

impl Stream {
    pub fn start_s(&self) -> f64 {
        self.start_time.parse().unwrap_or(0.0)
    }
}

impl Probe {
    pub fn of(path: &Path) -> Result<Self> {
        let mut command = command("ffprobe");
        add_input(command.args(["-of", "json", "-show_entries", ENTRIES]), path)?;
        let output = command.output().map_err(|error| missing("ffprobe", error))?;
        let messages = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success(),
            "the file is damaged ({})",
            cause(messages.lines().next().unwrap_or("ffprobe failed"))
        );
        serde_json::from_slice(&output.stdout).context("cannot read ffprobe's answer")
    }

    /// Cover art is none.
    pub fn picture(&self) -> Option<&Stream> {
        self.streams.iter().find(|stream| stream.codec_type == "video" && stream.disposition.attached_pic == 0)
    }
}

pub fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    command.args(["-v", "error"]).stdin(Stdio::null());
    // A DAW that was started from the Dock has only the system's folders.
    if cfg!(target_os = "macos") {
        let mut folders = std::env::var_os("PATH").unwrap_or_default();
        folders.push(":/opt/homebrew/bin:/usr/local/bin");
        command.env("PATH", folders);
    }
    // No console, which a DAW would open for it, and a low priority.
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(&mut command, 0x0800_4000);
    command
}

/// So that no name is read as an option or a protocol.
pub fn url(path: &Path) -> Result<OsString> {
    Ok(OsString::from_iter(["file:".as_ref(), std::path::absolute(path)?.as_os_str()]))
}

pub fn add_input<'a>(command: &'a mut Command, path: &Path) -> Result<&'a mut Command> {
    Ok(command.args(INPUT_OPTIONS).arg("-i").arg(url(path)?))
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

/// Dropping it ends the process.
pub struct Running {
    pub child: Child,
    first_message: Option<JoinHandle<Option<String>>>,
}

impl Running {
    pub fn start(command: &mut Command) -> Result<Self> {
        let piped = command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().map_err(|error| missing("ffmpeg", error))?;
        // All are read, so that it never waits to write one.
        let lines =
            BufReader::new(child.stderr.take().context("ffmpeg has no output")?).split(b'\n').map_while(Result::ok);
        let first_message = thread::spawn(|| Some(String::from_utf8_lossy(&lines.reduce(|first, _| first)?).into()));
        Ok(Self { child, first_message: Some(first_message) })
    }

    /// So that a DAW's audio and windows come first.
    pub fn give_way(self) -> Self {
        #[cfg(unix)]
        let _ = rustix::process::setpriority_process(Some(rustix::process::Pid::from_child(&self.child)), 15);
        self
    }

    /// Waits for its end. The first time, it gives the first thing that ffmpeg complained of and got past.
    pub fn finish(&mut self) -> Result<Option<String>> {
        let status = self.child.wait()?;
        let message = self.first_message.take().and_then(|thread| thread.join().ok()?);
        match message.as_deref().map(cause) {
            cause if !status.success() => bail!("ffmpeg failed ({})", cause.unwrap_or("it gave no reason")),
            cause => Ok(cause.map(Into::into)),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        // A plugin's threads must end before it is unloaded.
        _ = self.finish();
    }
}
