//! Hears the audio that is being captured, on the worker, and cuts it into parts at each stop or seek.

use std::sync::{
    Arc,
    atomic::Ordering::{Relaxed, SeqCst},
};

use ormia_core::{
    Settings,
    take::{BLOCK_S, Capture},
};

use super::builder::{Builder, Heard};
use crate::{
    analysis::{Inbox, Segment},
    shared::{Shared, lock},
};

/// A render may end without a word from the host, so a part ends once no audio has come for this long.
const IDLE_S: f64 = 0.5;
/// A shorter part is only the ragged end of what the take already has.
const LEAST_BLOCKS: usize = 3;

pub struct Capturer {
    shared: Arc<Shared>,
    inbox: Inbox,
    sample_rate_hz: u32,
    /// Only while Capture is on.
    capture: Option<Box<Capture>>,
    segment: Segment,
    /// The ring's sample at the segment's `timeline_s`.
    epoch_start: u64,
    run: Option<Run>,
    heard_at_s: f64,
}

/// The part that is being heard.
struct Run {
    start_s: f64,
    /// The ring's sample there.
    first: u64,
    settings: Settings,
    is_turning: bool,
}

impl Capturer {
    pub fn new(shared: Arc<Shared>, inbox: Inbox, sample_rate_hz: u32) -> Self {
        let backlog = &shared.params.take.backlog;
        [&backlog.written, &backlog.handed_on].iter().for_each(|count| count.store(0, SeqCst));
        Self {
            shared,
            inbox,
            sample_rate_hz,
            capture: None,
            segment: Segment::default(),
            epoch_start: 0,
            run: None,
            heard_at_s: 0.0,
        }
    }

    /// Takes what is in the ring, and tells whether there was any.
    pub fn run(&mut self) -> bool {
        let shared = self.shared.clone();
        let (backlog, start) = (&shared.params.take.backlog, self.inbox.position());
        let (wants_flush, written) = (backlog.wants_flush.swap(false, SeqCst), backlog.written.load(SeqCst));
        while self.inbox.position() < written && self.advance() {}
        if self.inbox.position() > start {
            self.heard_at_s = shared.now_s();
        }
        let is_over = !shared.is_playing.load(Relaxed) && self.inbox.is_empty();
        if wants_flush || is_over || shared.now_s() - self.heard_at_s > IDLE_S {
            self.end_part();
            self.capture.take_if(|_| !shared.params.capture.value());
        }
        if let Some(run) = self.run.as_ref().filter(|_| self.inbox.position() > start) {
            *lock(&shared.builder.hearing_s) = Some(run.start_s..self.time_s());
        }
        self.inbox.position() > start
    }

    fn time_s(&self) -> f64 {
        self.segment.timeline_s.unwrap_or(0.0)
            + (self.inbox.position() - self.epoch_start) as f64 / f64::from(self.sample_rate_hz)
    }

    /// Takes one segment or one piece of audio, and tells whether there was any.
    fn advance(&mut self) -> bool {
        if let Some(next) = self.inbox.take_segment() {
            let key = |segment: &Segment| {
                (segment.epoch, segment.config.reorientations, segment.config.pipeline.analysis.format)
            };
            if key(&next) != key(&self.segment) {
                self.end_part();
            }
            if next.epoch != self.segment.epoch {
                self.epoch_start = self.inbox.position();
            }
            let settings = next.config.pipeline.analysis;
            self.run.iter_mut().for_each(|run| run.is_turning |= run.settings.orientation != settings.orientation);
            self.capture.iter_mut().for_each(|capture| capture.set_settings(settings));
            self.segment = next;
            return true;
        }
        let (settings, position) = (self.segment.config.pipeline.analysis, self.inbox.position());
        if self.run.is_none() {
            // Parts start with one of the take's blocks.
            let (origin_s, now_s) =
                (self.shared.params.take.playback().map_or(0.0, |take| take.start_s), self.time_s());
            let start_s = origin_s + ((now_s - origin_s) / BLOCK_S - 1e-4).ceil() * BLOCK_S;
            let first = position + ((start_s - now_s) * f64::from(self.sample_rate_hz)).round() as u64;
            self.run = Some(Run { start_s, first, settings, is_turning: false });
            self.capture =
                self.capture.take().or_else(|| Capture::new(self.sample_rate_hz, settings).ok().map(Box::new));
        }
        let early = self.run.as_ref().map_or(0, |run| run.first.saturating_sub(position)) as usize;
        let (audio, spots) = self.inbox.take_piece(if early > 0 { early } else { usize::MAX }, self.segment.has_spots);
        self.capture.iter_mut().filter(|_| early == 0).for_each(|capture| capture.push(audio, spots, |_| {}));
        !audio.is_empty()
    }

    pub fn end_part(&mut self) {
        if let Some((Run { start_s, settings, is_turning, .. }, capture)) = self.run.take().zip(self.capture.as_mut()) {
            let part = capture.cut();
            if part.blocks() >= LEAST_BLOCKS {
                Builder::add(&self.shared, Heard { start_s, part, settings, is_turning });
            }
            *lock(&self.shared.builder.hearing_s) = None;
        }
        self.shared.params.take.backlog.handed_on.store(self.inbox.position(), SeqCst);
    }
}
