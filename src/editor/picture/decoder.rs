//! Keeps the picture for the wanted time ready, on a thread of its own. It drops frames rather than fall behind.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, atomic::Ordering::Relaxed},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use anyhow::{Context as _, Result, ensure};
use egui::{ColorImage, Context};
use ormia_io::video::{Frames, Video};

use super::is_still;
use crate::shared::{Shared, lock};

/// In pixels. Any graphics driver takes a still of this size.
const STILL_WIDTH: u32 = 2_048;
const VIDEO_WIDTH: usize = 1_280;
/// A frame further ahead than this is sought. Any nearer one is read up to.
const REACH_S: f64 = 1.0;
/// In playback, a frame that is later than this is not shown.
const LATEST_S: f64 = 0.1;
const NAP: Duration = Duration::from_millis(4);

#[derive(Default)]
struct Mailbox {
    /// In the video's own time.
    wanted_s: Option<f64>,
    is_playing: bool,
    /// What the editor has not taken yet: a picture, or that there is none at this time.
    news: Option<Option<ColorImage>>,
    problem: Option<String>,
    is_stopped: bool,
}

/// Its thread ends when it is stopped or dropped, or when the editor closes.
pub struct Decoder {
    mailbox: Arc<Mutex<Mailbox>>,
    thread: Option<JoinHandle<()>>,
}

impl Decoder {
    pub fn start(path: PathBuf, shared: Arc<Shared>, context: Context) -> Self {
        let mailbox = Arc::<Mutex<Mailbox>>::default();
        let work = Work { mailbox: mailbox.clone(), shared, context };
        let run = move || {
            let outcome = if is_still(&path) { work.still(&path) } else { work.video(&path) };
            let name = path.file_name().unwrap_or_default().display();
            lock(&work.mailbox).problem = outcome.err().map(|error| format!("{name}: {error:#}."));
        };
        Self { mailbox, thread: thread::Builder::new().name("ormia-picture".into()).spawn(run).ok() }
    }

    /// Gives what has changed since the last time.
    pub fn exchange(&self, wanted_s: Option<f64>, is_playing: bool) -> Option<Option<ColorImage>> {
        let mut mailbox = lock(&self.mailbox);
        (mailbox.wanted_s, mailbox.is_playing) = (wanted_s, is_playing);
        mailbox.news.take()
    }

    pub fn stop(&self) {
        lock(&self.mailbox).is_stopped = true;
    }

    pub fn is_running(&self) -> bool {
        self.thread.as_ref().is_some_and(|thread| !thread.is_finished())
    }

    pub fn problem(&self) -> Option<String> {
        lock(&self.mailbox).problem.clone()
    }
}

impl Drop for Decoder {
    fn drop(&mut self) {
        self.stop();
        // A decoder's panic has cost only the picture.
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

struct Work {
    mailbox: Arc<Mutex<Mailbox>>,
    shared: Arc<Shared>,
    context: Context,
}

impl Work {
    fn publish(&self, image: Option<ColorImage>) {
        lock(&self.mailbox).news = Some(image);
        self.context.request_repaint();
    }

    fn still(&self, path: &Path) -> Result<()> {
        ensure!(path.is_file(), "the file is missing");
        let image = image::ImageReader::open(path)?.with_guessed_format()?.decode().context("it cannot be read")?;
        let image =
            image.thumbnail_exact(image.width().min(STILL_WIDTH), image.height().min(STILL_WIDTH / 2)).into_rgb8();
        self.publish(Some(ColorImage::from_rgb([image.width() as usize, image.height() as usize], &image)));
        Ok(())
    }

    fn video(&self, path: &Path) -> Result<()> {
        let video = Video::open(path)?;
        let (size, frames_in) =
            (video.size_within(VIDEO_WIDTH), |seconds: f64| (seconds * video.frame_rate_hz + 1e-3).floor() as i64);
        // The frames, with the number of the one that was last read.
        let mut stream: Option<(Frames, i64)> = None;
        // How far playback gets during a seek, and the first frame that is known not to exist.
        let (mut lead, mut end, mut shown) = (0, i64::MAX, None);
        loop {
            let (wanted, is_playing) = match &*lock(&self.mailbox) {
                mailbox if mailbox.is_stopped || !self.shared.editor_is_open.load(Relaxed) => return Ok(()),
                mailbox => (mailbox.wanted_s.map(frames_in), mailbox.is_playing),
            };
            let (ahead, late) = if is_playing { (lead, frames_in(LATEST_S)) } else { (0, 0) };
            let Some(wanted) = wanted.filter(|&wanted| Some(wanted) != shown) else {
                thread::sleep(NAP);
                continue;
            };
            match &mut stream {
                _ if !(0..end).contains(&wanted) => {
                    shown.take().inspect(|_| self.publish(None));
                    thread::sleep(NAP);
                }
                Some((frames, held))
                    if (wanted - late..=wanted).contains(held)
                        && shown != Some(*held)
                        && (*held == wanted || shown.is_none_or(|shown| shown + late < *held)) =>
                {
                    self.publish(Some(ColorImage::from_rgb(size, frames.last())));
                    shown = Some(*held);
                }
                Some((_, held)) if is_playing && (wanted + 1..=wanted + ahead + frames_in(REACH_S)).contains(held) => {
                    thread::sleep(NAP)
                }
                Some((frames, held)) if (wanted - frames_in(REACH_S).max(1)..wanted).contains(held) => {
                    match frames.read()? {
                        Some(_) => *held += 1,
                        None => (end, stream) = (*held + 1, None),
                    }
                }
                _ => {
                    drop(stream.take());
                    let (first, start) = ((wanted + ahead).min(end - 1), Instant::now());
                    let mut frames = video.frames(first as u64, size)?;
                    match frames.read()? {
                        Some(_) => stream = Some((frames, first)),
                        None => end = first,
                    }
                    lead = frames_in(1.25 * start.elapsed().as_secs_f64()) + 1;
                }
            }
        }
    }
}
