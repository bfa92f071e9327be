//! The audio thread. It never allocates, locks, logs or does I/O, and waits only in a render.

mod control_delay;
mod delay_line;
mod isolation;
mod pace;
mod playhead;
mod take_cursor;

use std::sync::{Arc, atomic::Ordering::Relaxed};

use nice_plug::prelude::*;
use ormia_core::{MAX_SPOT_DELAY_MS, Output, Panner, Placements, SPOTS, SpotMode};

pub use self::pace::Announced;
use self::{
    control_delay::ControlDelay,
    isolation::Isolation,
    pace::{Pace, Speed},
    playhead::Playhead,
    take_cursor::TakeCursor,
};
use crate::{
    Ormia,
    adapter::HostBlock,
    analysis::{Config, Feed, Situation},
    params::samples_in,
    routes::{AutomationRoute, CLOCK_STRIDE, MidiRoute},
    shared::Shared,
};

pub struct AudioThread {
    shared: Arc<Shared>,
    sample_rate_hz: u32,
    /// `None` on a track that is too narrow, or at a rate that the analyser does not take.
    feed: Option<Feed>,
    pace: Pace,
    control_delay: ControlDelay,
    playhead: Playhead,
    isolation: Isolation,
    panner: Panner,
    /// The spots' places as they are panned, and as the live analysis has them.
    placements: Placements,
    live_placements: Placements,
    connected_spots: [bool; SPOTS],
    take: Box<TakeCursor>,
    midi: MidiRoute,
    automation: AutomationRoute,
    was_reset: bool,
    was_playing: bool,
}

impl AudioThread {
    /// Runs on the main thread, and allocates all that processing needs.
    pub fn new(
        shared: Arc<Shared>,
        config: &BufferConfig,
        channels: usize,
        call_main_thread: impl Fn() + Send + 'static,
    ) -> Self {
        let (sample_rate_hz, settings) = (config.sample_rate.round() as u32, shared.params.settings());
        shared.sample_rate_hz.store(sample_rate_hz, Relaxed);
        shared.channels.store(channels, Relaxed);
        let start_feed = || Feed::start(&shared, sample_rate_hz, config.max_buffer_size as usize, call_main_thread);
        let placements = shared.params.learnt.placements(&settings.orientation);
        let mut audio = Self {
            feed: if channels >= 4 { start_feed() } else { None },
            sample_rate_hz,
            pace: Pace::default(),
            control_delay: ControlDelay::new(sample_rate_hz),
            playhead: Playhead::default(),
            isolation: Isolation::new(sample_rate_hz, channels),
            panner: Panner::new(sample_rate_hz, channels, &settings),
            placements,
            live_placements: placements,
            connected_spots: [false; SPOTS],
            take: Box::new(TakeCursor::new(shared.params.take.reader(), sample_rate_hz)),
            midi: MidiRoute::default(),
            automation: AutomationRoute::new(shared.clone()),
            was_reset: true,
            was_playing: false,
            shared,
        };
        audio.isolation.set_latency(audio.latency());
        if audio.shared.is_isolating() {
            audio.isolation.mixer = audio.feed.as_mut().and_then(|feed| feed.take_mixer(true));
        }
        audio
    }

    pub fn latency(&self) -> usize {
        self.shared.latency(self.shared.is_isolating())
    }

    /// Long enough for a delayed spot, and for the analyser to hear that the sound has ended.
    pub fn tail(&self) -> usize {
        self.isolation.delay_line.delay() + samples_in(MAX_SPOT_DELAY_MS as u32, self.sample_rate_hz)
    }

    pub fn reset(&mut self) {
        self.isolation.reset();
        self.panner.reset();
        self.was_reset = true;
    }

    pub fn process(&mut self, bus: &mut [&mut [f32]], host: &HostBlock, context: &mut impl ProcessContext<Ormia>) {
        let (samples, params) = (bus.first().map_or(0, |channel| channel.len()), &*self.shared.params);
        let is_isolating = self.shared.is_isolating();
        let latency = self.shared.latency(is_isolating);
        if latency != self.isolation.delay_line.delay() {
            self.isolation.set_latency(latency);
            self.shared.announce_latency(latency, |samples| context.set_latency_samples(samples));
        }
        let Some(feed) = self.feed.as_mut().filter(|_| samples > 0 && !self.shared.is_replica.load(Relaxed)) else {
            return self.isolation.process(bus, 0..samples);
        };
        let (block_s, transport) = (samples as f64 / f64::from(self.sample_rate_hz), context.transport());
        self.shared.tempo_bpm.store(transport.tempo.unwrap_or(120.0) as f32, Relaxed);
        let latency_s = if transport.playing { latency as f64 / f64::from(self.sample_rate_hz) } else { 0.0 };
        // Ardour gives the position of a plugin's output, and other hosts that of its input.
        let lead_s = if self.shared.host_is_ardour.load(Relaxed) { latency_s } else { 0.0 };
        let playhead_s = playhead_s(transport).map(|given_s| given_s + lead_s);
        let position_s = playhead_s.filter(|_| transport.playing);
        let is_playing = position_s.is_some();
        playhead_s.inspect(|&playhead_s| self.shared.playhead_s.store(playhead_s - latency_s, Relaxed));
        self.shared.is_playing.store(is_playing, Relaxed);
        let restarts = self.playhead.jumps(position_s, block_s) | std::mem::take(&mut self.was_reset);
        let starts = restarts && (!self.was_playing || host.announced == Announced::Render);
        if restarts {
            feed.restart();
        }
        if host.announced == Announced::Render && (restarts || !feed.is_capturing()) {
            // A render must not depend on how long a capture takes to become the take.
            params.take.backlog.settle();
        }
        if restarts | (std::mem::replace(&mut self.was_playing, is_playing) != is_playing) {
            self.pace = Pace::default();
        }

        let now_s = self.shared.now_s();
        let timing = self.pace.next(now_s, block_s, host.announced);
        let playback_delay =
            if host.announced == Announced::Render { 0 } else { self.control_delay.next(now_s, samples) };
        let in_real_time = timing.speed == Speed::RealTime;
        let delay = if in_real_time { playback_delay } else { 0 };
        self.shared.is_racing.store(timing.is_racing, Relaxed);
        self.shared.control_delay.store(delay, Relaxed);

        let situation = Situation { is_racing: timing.is_racing, spot_channels: host.spots().len() };
        let config = Config::read(&self.shared, situation);
        let is_new = self.take.begin_block(bus, position_s, (latency, restarts), &config.pipeline);
        let (plays_take, is_captured) =
            (self.take.starts_in_use(), is_new && params.capture.value() && !params.bypass.value());
        self.shared.live.take_is_stale.store(self.take.is_stale(), Relaxed);
        feed.capture(bus, host.spots(), &config, position_s.filter(|_| is_captured), timing.speed == Speed::Rendering);
        feed.set_worker_free(in_real_time);
        let mut live_config = config;
        live_config.is_sent_by_clock &= !plays_take;
        let block_start = feed.write(bus, host.spots(), &live_config, now_s + timing.early_s + control_delay::LEAST_S);
        match timing.speed {
            Speed::RealTime => {}
            Speed::Gaining => drop(feed.try_analyse()),
            Speed::Rendering => feed.analyse(),
        }
        if is_isolating && self.isolation.mixer.is_none() {
            self.isolation.mixer = feed.take_mixer(timing.speed == Speed::Rendering);
        }
        self.isolation.begin_block(&self.shared, &config.pipeline.analysis, (is_isolating, starts));

        self.midi.begin_block(params, restarts);
        self.automation.begin_block(host, restarts, is_playing, !timing.is_racing);
        let mut panning = params.panner(latency);
        panning.output = if self.isolation.replaces_scene() { Output::Thru } else { panning.output };
        let (panner_settings, orientation) =
            ((&config.pipeline.analysis, &panning), &config.pipeline.analysis.orientation);
        if restarts && plays_take {
            self.panner.reset();
        }
        let (mut panned, mut update) = (0, feed.take_update(delay));
        loop {
            let live_at = update.map(|update| (update.position + delay as u64).saturating_sub(block_start) as usize);
            let step = self.take.next_step(samples).filter(|(at, _)| live_at.is_none_or(|live_at| *at <= live_at));
            let until = step.map(|(at, _)| at).or(live_at).unwrap_or(samples);
            let modes = config.pipeline.spots.map(|spot| spot.mode);
            // Manual spots need no analysis, so they do not wait for it.
            let placements = std::array::from_fn(|spot| modes[spot].manual().or(self.placements[spot]));
            self.isolation.process(bus, panned..until);
            self.panner.process(bus, host.spots(), panned..until, panner_settings, &placements);
            panned = until;
            let played = if let Some((_, step)) = step {
                let is_held = |spot: usize| self.connected_spots[spot] || modes[spot] == SpotMode::Freeze;
                let live = std::array::from_fn(|spot| self.live_placements[spot].filter(|_| is_held(spot)));
                let played = self.take.play(step, &config.pipeline, &live);
                let is_due = config.is_sent_by_clock && (step % CLOCK_STRIDE as i64 == 0 || (restarts && until == 0));
                played.filter(|_| is_due).inspect(|(controls, _)| feed.cue(block_start + until as u64, *controls));
                played.inspect(|(controls, _)| {
                    let has_spot = std::array::from_fn(|spot| spot < self.take.spot_count());
                    self.isolation.follow(controls, &has_spot, self.take.guides(step, latency, orientation))
                })
            } else if let Some(live) = update {
                (self.live_placements, self.connected_spots) = (live.placements, live.connected_spots);
                update = feed.take_update(delay);
                (!self.take.is_in_use).then(|| {
                    self.isolation.follow(&live.controls, &live.connected_spots, live.guides.into_iter().flatten());
                    (live.controls, live.placements)
                })
            } else {
                break;
            };
            if let Some((controls, placements)) = played {
                self.placements = placements;
                self.midi.send(&controls, config.pipeline.mapping.scaling, until, context);
                self.automation.send(&controls, config.pipeline.mapping.scaling, until, host);
            }
        }
    }
}

/// `None` if the host gives none, or one that cannot be meant.
pub fn playhead_s(transport: &Transport) -> Option<f64> {
    transport.pos_seconds().filter(|position_s| position_s.abs() < 1e9)
}
