//! The audio thread. It never allocates, locks, logs or does I/O, and waits only in a render.

mod control_delay;
mod delay_line;
mod pace;
mod playhead;

use std::sync::{Arc, atomic::Ordering::Relaxed};

use nice_plug::prelude::*;
use ormia_core::{MAX_LOOKAHEAD_MS, MAX_SPOT_DELAY_MS, Panner, Placements};

pub use self::pace::Announced;
use self::{
    control_delay::ControlDelay,
    delay_line::DelayLine,
    pace::{Pace, Speed},
    playhead::Playhead,
};
use crate::{
    Ormia,
    adapter::HostBlock,
    analysis::{Config, Feed, Situation},
    params::samples_in,
    routes::{AutomationRoute, MidiRoute},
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
    delay_line: DelayLine,
    panner: Panner,
    placements: Placements,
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
        let mut audio = Self {
            feed: if channels >= 4 { start_feed() } else { None },
            sample_rate_hz,
            pace: Pace::default(),
            control_delay: ControlDelay::new(sample_rate_hz),
            playhead: Playhead::default(),
            delay_line: DelayLine::new(channels, samples_in(MAX_LOOKAHEAD_MS, sample_rate_hz)),
            panner: Panner::new(sample_rate_hz, channels, &settings),
            placements: shared.params.learnt.placements(&settings.orientation),
            midi: MidiRoute::default(),
            automation: AutomationRoute::new(shared.clone()),
            was_reset: true,
            was_playing: false,
            shared,
        };
        audio.delay_line.set_delay(audio.latency());
        audio
    }

    pub fn latency(&self) -> usize {
        self.shared.params.latency(self.sample_rate_hz)
    }

    /// Long enough for a delayed spot, and for the analyser to hear that the sound has ended.
    pub fn tail(&self) -> usize {
        self.delay_line.delay() + samples_in(MAX_SPOT_DELAY_MS as u32, self.sample_rate_hz)
    }

    pub fn reset(&mut self) {
        self.delay_line.set_delay(self.delay_line.delay());
        self.panner.reset();
        self.was_reset = true;
    }

    pub fn process(&mut self, bus: &mut [&mut [f32]], host: &HostBlock, context: &mut impl ProcessContext<Ormia>) {
        let (samples, params, latency) =
            (bus.first().map_or(0, |channel| channel.len()), &*self.shared.params, self.latency());
        if latency != self.delay_line.delay() {
            self.delay_line.set_delay(latency);
            self.shared.announce_latency(latency, |samples| context.set_latency_samples(samples));
        }
        let Some(feed) = self.feed.as_mut().filter(|_| samples > 0 && !self.shared.is_replica.load(Relaxed)) else {
            return self.delay_line.process(bus, samples);
        };
        let (block_s, transport) = (samples as f64 / f64::from(self.sample_rate_hz), context.transport());
        self.shared.tempo_bpm.store(transport.tempo.unwrap_or(120.0) as f32, Relaxed);
        let position_s = transport.pos_seconds().filter(|position| transport.playing && position.is_finite());
        let is_playing = position_s.is_some();
        let restarts = self.playhead.jumps(position_s, block_s) | std::mem::take(&mut self.was_reset);
        if restarts {
            feed.restart(position_s);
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

        let situation = Situation { is_playing, is_racing: timing.is_racing, spot_channels: host.spots().len() };
        let config = Config::read(&self.shared, situation);
        feed.set_worker_free(in_real_time);
        let block_start = feed.write(bus, host.spots(), &config, now_s + timing.early_s + control_delay::LEAST_S);
        match timing.speed {
            Speed::RealTime => {}
            Speed::Gaining => drop(feed.try_analyse()),
            Speed::Rendering => feed.analyse(),
        }
        self.delay_line.process(bus, samples);

        self.midi.begin_block(params, restarts);
        self.automation.begin_block(host, restarts, is_playing, !timing.is_racing);
        let panner_settings = (&config.pipeline.analysis, &params.panner(self.delay_line.delay()));
        let mut panned = 0;
        loop {
            let update = feed.take_update(delay);
            let until =
                update.map_or(samples, |update| (update.position + delay as u64).saturating_sub(block_start) as usize);
            // Manual spots need no analysis, so they do not wait for it.
            let placements =
                std::array::from_fn(|spot| config.pipeline.spots[spot].mode.manual().or(self.placements[spot]));
            self.panner.process(bus, host.spots(), panned..until, panner_settings, &placements);
            let Some(update) = update else { break };
            (panned, self.placements) = (until, update.placements);
            self.midi.send(&update.controls, config.pipeline.mapping.scaling, until, context);
            self.automation.send(&update.controls, config.pipeline.mapping.scaling, until, host);
        }
    }
}
