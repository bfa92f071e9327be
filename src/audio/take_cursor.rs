//! Steps through the take by the host's timeline, and watches that the audio under it is its own.

use std::sync::Arc;

use ormia_core::{
    ESTIMATES_PER_SECOND, Orientation, PipelineSettings, Placements,
    control::Controls,
    isolate::Guide,
    take::{Playback, Player, Verifier},
};

use crate::{analysis::first_order, take::TakeReader};

/// Capture goes on for this many steps into what the take has, so that its last block is whole.
const OVERLAP_STEPS: i64 = 2;
/// Isolation wants to know about the middle of its window.
const HALF_WINDOW_STEPS: i64 = 3;

pub struct TakeCursor {
    reader: TakeReader,
    sample_rate_hz: u32,
    verifier: Verifier,
    /// The fingerprint's address and the start that the verifier has gone by. An edit changes neither.
    verified: (usize, f64),
    player: Player,
    /// The block's first sample on the timeline, while there is a take that can be played.
    position: Option<i64>,
    /// The last step that was played.
    step: Option<i64>,
    /// Whether the take covered it.
    pub is_in_use: bool,
}

impl TakeCursor {
    pub fn new(reader: TakeReader, sample_rate_hz: u32) -> Self {
        let (verifier, player) = (Verifier::new(sample_rate_hz), Player::default());
        Self {
            reader,
            sample_rate_hz,
            verifier,
            verified: (0, 0.0),
            player,
            position: None,
            step: None,
            is_in_use: false,
        }
    }

    fn take(&self) -> Option<&Playback> {
        self.reader.output_buffer().as_deref()
    }

    pub fn is_stale(&self) -> bool {
        self.verifier.is_stale()
    }

    /// `input` lies at `time_s`, which is `None` while the transport stands, and leaves the plugin `latency` samples
    /// later. Tells whether the take lacks any of it.
    pub fn begin_block(
        &mut self,
        input: &[&mut [f32]],
        time_s: Option<f64>,
        (latency, restarts): (usize, bool),
        settings: &PipelineSettings,
    ) -> bool {
        if self.reader.update() | restarts {
            (self.step, self.player) = Default::default();
        }
        let (take, rate_hz) = (self.reader.output_buffer().as_deref(), f64::from(self.sample_rate_hz));
        let mut take = take.filter(|take| !take.covered.is_empty());
        // Capturing would replace such a take, and the user may only be trying a format.
        let is_other_format = take.take_if(|take| take.format != settings.analysis.format).is_some();
        let identity = take.map_or((0, 0.0), |take| (Arc::as_ptr(&take.fingerprint).addr(), take.start_s));
        if std::mem::replace(&mut self.verified, identity) != identity {
            self.verifier = Verifier::new(self.sample_rate_hz);
        }
        let playing = take.zip(time_s);
        playing.inspect(|(take, time_s)| self.verifier.push(take, *time_s, first_order(input)));
        self.position = playing
            .filter(|_| !self.verifier.is_stale())
            .map(|(_, time_s)| (time_s * rate_hz).round() as i64 - latency as i64);
        if self.position.is_none() {
            (self.step, self.is_in_use) = (None, false);
        }
        !is_other_format
            && playing.is_none_or(|(take, time_s)| {
                let [first, last] =
                    [time_s, time_s + input[0].len() as f64 / rate_hz].map(|time_s| take.step_at(time_s));
                let steps = (first - OVERLAP_STEPS).max(0) as u64..(last + 1).max(0) as u64;
                first < 0 || take.covered.within(steps.clone()).next() != Some(steps)
            })
    }

    /// The next step's sample in this block, and that step. After a seek, one comes with the first sample.
    pub fn next_step(&self, samples: usize) -> Option<(usize, i64)> {
        let (take, position, rate_hz) = (self.take()?, self.position?, f64::from(self.sample_rate_hz));
        let Some(step) = self.step.map(|last| last + 1) else {
            return Some((0, take.step_at(position as f64 / rate_hz)));
        };
        let due = ((take.start_s + step as f64 / f64::from(ESTIMATES_PER_SECOND)) * rate_hz).round() as i64;
        (due - position < samples as i64).then(|| ((due - position).max(0) as usize, step))
    }

    /// Whether the take will be played at the start of this block.
    pub fn starts_in_use(&self) -> bool {
        let first = || self.take().zip(self.next_step(1)).is_some_and(|(take, (_, step))| take.covers(step));
        if self.step.is_some() { self.is_in_use } else { first() }
    }

    /// What sounds at the input while `step` leaves the plugin, with its direction for a microphone in `orientation`.
    pub fn guides(&self, step: i64, latency: usize, orientation: &Orientation) -> impl Iterator<Item = Guide> {
        let ahead = (latency * ESTIMATES_PER_SECOND as usize / self.sample_rate_hz as usize) as i64 - HALF_WINDOW_STEPS;
        self.take().into_iter().flat_map(move |take| {
            let turn = take.turn_to(orientation);
            take.guides(step + ahead).map(move |guide| Guide { direction: turn * guide.direction, ..guide })
        })
    }

    pub fn spot_count(&self) -> usize {
        self.take().map_or(0, |take| take.spots.len())
    }

    /// Moves to `step`. `live` has the spots that the live analysis has found. They count where the take has none, and
    /// where the user has frozen one.
    pub fn play(
        &mut self,
        step: i64,
        settings: &PipelineSettings,
        live: &Placements,
    ) -> Option<(Controls, Placements)> {
        let take = self.reader.output_buffer().as_deref().filter(|take| take.covers(step));
        self.step = Some(step);
        if !std::mem::replace(&mut self.is_in_use, take.is_some()) {
            self.player = Player::default();
        }
        let take = take?;
        let placed = std::array::from_fn(|spot| {
            let mode = settings.spots[spot].mode;
            let is_live = mode == ormia_core::SpotMode::Freeze || take.spots.get(spot).is_none_or(Option::is_none);
            mode.manual().or(live[spot].filter(|_| is_live))
        });
        Some(self.player.next(take, step.max(1) as u64, &settings.mapping, (&settings.analysis.orientation, &placed)))
    }
}
