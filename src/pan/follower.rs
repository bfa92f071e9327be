//! Ormia Pan's audio thread. It never allocates, locks or waits.

use std::sync::atomic::Ordering::Relaxed;

use nice_plug::prelude::Transport;
use ormia_core::{Aim, Direction, Quat, TrackPanner, take::Identity};
use triple_buffer::Output;

use super::{PanShared, pick::Pick};
use crate::{audio::playhead_s, directory::LiveSources};

/// A live source with another number is the same one if it sounds within this many degrees.
const NEAR_DEG: f32 = 20.0;

pub struct Follower {
    picks: Output<Option<Pick>>,
    panner: TrackPanner,
    sample_rate_hz: f64,
    /// The next sample, which goes on counting while the transport stands.
    position: i64,
    /// The live source that was last followed, if one has been, and where.
    live: Option<(Option<Identity>, Direction)>,
}

impl Follower {
    pub fn new(shared: &PanShared, sample_rate_hz: u32, inputs: usize) -> Self {
        let panner = TrackPanner::new(sample_rate_hz, inputs);
        Self {
            picks: shared.params.pick.reader(),
            panner,
            sample_rate_hz: sample_rate_hz.into(),
            position: 0,
            live: None,
        }
    }

    pub fn reset(&mut self) {
        self.panner.reset();
    }

    pub fn process(&mut self, shared: &PanShared, bus: &mut [&mut [f32]], transport: &Transport) {
        let followed = |pick: &Option<Pick>| pick.as_ref().map(|pick| (pick.identity, pick.home));
        let before = followed(self.picks.output_buffer());
        self.live.take_if(|_| self.picks.update() && followed(self.picks.output_buffer()) != before);
        let (pick, playhead_s) = (self.picks.read().as_ref(), playhead_s(transport).unwrap_or(0.0));
        if transport.playing {
            self.position = (playhead_s * self.sample_rate_hz).round() as i64;
        }
        let is_stale = pick.and_then(|pick| pick.live.as_ref()).is_some_and(|live| live.take_is_stale.load(Relaxed));
        let lane = pick.and_then(|pick| pick.lane.as_ref());
        self.live = pick.filter(|_| is_stale || lane.is_none()).map(|pick| {
            let last =
                self.live.unwrap_or_else(|| (None, lane.map_or(pick.home, |lane| lane.direction_at(playhead_s))));
            pick.live.as_ref().and_then(|live| follow(live, pick, last)).unwrap_or(last)
        });
        let offset = Quat::from_rotation_z(shared.params.offset_deg.value().to_radians());
        let direction = |position: i64| {
            let time_s = if transport.playing { position as f64 / self.sample_rate_hz } else { playhead_s };
            self.live
                .map(|(_, direction)| direction)
                .or_else(|| Some(lane?.direction_at(time_s)))
                .map(|direction| direction.rotated(offset))
        };
        let is_bypassed = shared.params.bypass.value();
        self.panner.process(bus, self.position, |position| match direction(position) {
            _ if is_bypassed => Aim::Bypassed,
            direction => direction.map_or(Aim::Nowhere, Aim::At),
        });
        if let Some(direction) = shared.editor_is_open.load(Relaxed).then(|| direction(self.position)).flatten() {
            shared
                .direction
                .iter()
                .zip(direction.vector().to_array())
                .for_each(|(part, value)| part.store(value, Relaxed));
        }
        self.position += bus.first().map_or(0, |channel| channel.len()) as i64;
    }
}

/// The picked spot, or the source that was last followed, or else the nearest to where that was. `None` if none sounds.
fn follow(
    live: &LiveSources,
    pick: &Pick,
    (last, place): (Option<Identity>, Direction),
) -> Option<(Option<Identity>, Direction)> {
    let distance_deg = |identity: Identity, direction: Direction| match (pick.identity, identity) {
        (Identity::Spot(_), _) | (_, Identity::Spot(_)) => (identity == pick.identity).then_some(0.0),
        _ if Some(identity) == last => Some(0.0),
        _ => Some(direction.angle_deg(place)).filter(|&angle| angle < NEAR_DEG),
    };
    let near = live
        .iter()
        .filter(|source| source.is_sounding)
        .filter_map(|source| Some((distance_deg(source.identity, source.direction)?, source)));
    near.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, source)| (Some(source.identity), source.direction))
}
