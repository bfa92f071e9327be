//! The audio thread. In real time it never allocates, locks, logs or does I/O.

mod delay_line;
mod pace;
mod playhead;

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Instant,
};

use nice_plug::prelude::*;
use ormia_core::{MAX_LOOKAHEAD_MS, MAX_SPOT_DELAY_MS, Panner, Placement, SPOTS};

use self::{
    delay_line::DelayLine,
    pace::{Pace, Speed},
    playhead::Playhead,
};
use crate::{
    Ormia,
    adapter::HostBlock,
    analysis::{Config, Feed},
    routes::{AutomationRoute, MidiRoute},
    shared::Shared,
};

pub struct AudioThread {
    shared: Arc<Shared>,
    sample_rate_hz: u32,
    /// `None` on a track that is too narrow, or at a rate that the analyser does not take.
    feed: Option<Feed>,
    pace: Pace,
    playhead: Playhead,
    delay_line: DelayLine,
    panner: Panner,
    placements: [Option<Placement>; SPOTS],
    midi: MidiRoute,
    automation: AutomationRoute,
    was_reset: bool,
}

impl AudioThread {
    /// Runs on the main thread, and allocates all that processing needs.
    pub fn new(
        shared: Arc<Shared>,
        config: &BufferConfig,
        channels: usize,
        call_main_thread: impl Fn() + Send + 'static,
    ) -> Self {
        let sample_rate_hz = config.sample_rate.round() as u32;
        shared.sample_rate_hz.store(sample_rate_hz, Relaxed);
        shared.channels.store(channels, Relaxed);
        let start_feed = || Feed::start(&shared, sample_rate_hz, config.max_buffer_size as usize, call_main_thread);
        let mut audio = Self {
            feed: if channels >= 4 { start_feed() } else { None },
            sample_rate_hz,
            pace: Pace::default(),
            playhead: Playhead::default(),
            delay_line: DelayLine::new(channels, samples_in(MAX_LOOKAHEAD_MS, sample_rate_hz)),
            panner: Panner::new(sample_rate_hz, channels, &shared.params.settings()),
            placements: [None; SPOTS],
            midi: MidiRoute::default(),
            automation: AutomationRoute::new(shared.clone()),
            was_reset: true,
            shared,
        };
        audio.delay_line.set_delay(audio.latency());
        audio
    }

    pub fn latency(&self) -> usize {
        samples_in(self.shared.params.mapping.lookahead_ms.value() as u32, self.sample_rate_hz)
    }

    /// Long enough for a delayed spot, and for the analyser to hear that the sound has ended.
    pub fn tail(&self) -> usize {
        self.delay_line.delay() + samples_in(MAX_SPOT_DELAY_MS as u32, self.sample_rate_hz)
    }

    pub fn reset(&mut self) {
        self.delay_line.set_delay(self.delay_line.delay());
        self.panner.reset();
        (self.pace, self.was_reset) = (Pace::default(), true);
    }

    pub fn process(&mut self, bus: &mut [&mut [f32]], host: &HostBlock, context: &mut impl ProcessContext<Ormia>) {
        let (samples, params) = (bus.first().map_or(0, |channel| channel.len()), &*self.shared.params);
        if self.latency() != self.delay_line.delay() {
            self.delay_line.set_delay(self.latency());
            context.set_latency_samples(self.latency() as u32);
        }
        let Some(feed) = self.feed.as_mut().filter(|_| samples > 0) else {
            return self.delay_line.process(bus, samples);
        };
        let (block_s, transport) = (samples as f64 / f64::from(self.sample_rate_hz), context.transport());
        let speed = if host.is_offline { Speed::Racing } else { self.pace.next(Instant::now(), block_s as f32) };
        self.shared.is_racing.store(speed == Speed::Racing, Relaxed);
        self.shared.tempo_bpm.store(transport.tempo.unwrap_or(120.0) as f32, Relaxed);
        let position_s = transport.pos_seconds().filter(|position| transport.playing && position.is_finite());
        let restarts = self.playhead.jumps(position_s, block_s) | std::mem::take(&mut self.was_reset);
        if restarts {
            feed.restart(position_s);
        }

        let config = Config::read(params, position_s.is_some(), speed > Speed::Early);
        let block_start = feed.write(bus, host.spots(), &config);
        if speed > Speed::Early {
            feed.analyse_now();
        }
        self.delay_line.process(bus, samples);

        self.midi.begin_block(params, restarts);
        self.automation.begin_block(host, restarts, position_s.is_some());
        let panner_settings = (&config.settings, &params.panner(self.delay_line.delay()));
        let mut panned = 0;
        // Until it is clear why blocks come early, results wait, so that a render never depends on the worker's timing.
        while let Some(update) = feed.next_update().filter(|_| speed != Speed::Early) {
            feed.accept_update();
            let offset = update.position.saturating_sub(block_start) as usize;
            self.panner.process(bus, host.spots(), panned..offset, panner_settings, &self.placements);
            (panned, self.placements) = (offset, update.placements);
            self.midi.send(&update.controls, config.mapping.scaling, offset, context);
            self.automation.send(&update.controls, config.mapping.scaling, offset, host);
        }
        self.panner.process(bus, host.spots(), panned..samples, panner_settings, &self.placements);
    }
}

fn samples_in(milliseconds: u32, sample_rate_hz: u32) -> usize {
    ((u64::from(milliseconds) * u64::from(sample_rate_hz) + 500) / 1000) as usize
}
