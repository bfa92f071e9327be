//! The take as the editor shows it: at the cursor, which follows the host's playhead or the user's click.

use std::{
    cell::Cell,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use ormia_core::{
    Direction, Quat, SPOTS,
    control::{Controls, SLOTS},
    take::{Edit, Identity, Kind, Playback, Player, TakeSource},
};

use super::history::{History, Mark};
use crate::shared::Shared;

/// This many of the people who matter most stay in the scene while they are silent.
const LASTING: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub enum Usage {
    #[default]
    Live,
    Take,
    /// Other audio than its own lies under the take.
    Stale,
    OtherFormat,
}

#[derive(Default)]
pub struct TakeView {
    pub playback: Option<Arc<Playback>>,
    /// From the take's directions to the scene's.
    pub turn: Quat,
    pub is_playing: bool,
    pub playhead_s: f64,
    pub cursor_s: Cell<f64>,
    /// What the routes play, or would at the playhead.
    pub usage: Usage,
    /// Whether the scene shows the take, and not the live analysis.
    pub is_shown: bool,
    pub selected: Cell<Option<Identity>>,
    /// Where something is being dragged to. The edit is made when it is let go.
    pub dragged: Cell<Option<(Identity, Direction)>>,
    /// Of the take or of the live analysis, whichever is shown.
    pub controls: Controls,
    pub followed: [Option<Identity>; SLOTS],
}

impl TakeView {
    pub fn update(&mut self, shared: &Shared, history: &History) {
        let (params, playhead_s) = (&shared.params, shared.playhead_s.load(Relaxed));
        self.is_playing = shared.is_playing.load(Relaxed) && history.is_live;
        if std::mem::replace(&mut self.playhead_s, playhead_s) != playhead_s {
            self.cursor_s.set(playhead_s);
        }
        self.playback = params.take.playback();
        let live = &history.latest;
        self.controls = live.controls;
        self.followed = std::array::from_fn(|slot| match live.estimate.owner_of(slot) {
            Some(_) => Some(Identity::Spot(slot)),
            None => live.controls[slot]?.track.map(Identity::Source),
        });
        let Some(take) = &self.playback else {
            (self.usage, self.is_shown) = (Usage::Live, false);
            return;
        };
        let covers = |time_s: f64| take.covers(take.step_at(time_s));
        self.usage = match () {
            _ if take.format != params.format.value().into() && !take.covered.is_empty() => Usage::OtherFormat,
            _ if shared.live.take_is_stale.load(Relaxed) => Usage::Stale,
            _ if covers(playhead_s) => Usage::Take,
            _ => Usage::Live,
        };
        let is_idle = !history.is_live || live.estimate.sources().is_empty();
        self.is_shown =
            if self.is_playing { self.usage == Usage::Take } else { covers(self.cursor_s.get()) || is_idle };
        self.turn = take.turn_to(&params.orientation());
        self.selected.set(self.selected.get().filter(|&selected| take.get(selected).is_some()));
        if self.is_shown {
            let (mapping, manual) =
                (params.mapping(), std::array::from_fn::<_, SPOTS, _>(|spot| params.spots[spot].manual()));
            self.controls = Player::default().next(take, self.step(), &mapping, (&params.orientation(), &manual)).0;
            let kept = take.kept(&mapping.follow, self.turn);
            let is_scene = |slot: usize| manual.get(slot).is_none_or(Option::is_none);
            self.followed = std::array::from_fn(|slot| match is_scene(slot) {
                true => kept[slot].or(self.controls[slot].and_then(|control| control.track).map(Identity::Source)),
                false => Some(Identity::Spot(slot)),
            });
        }
    }

    /// At the cursor.
    pub fn step(&self) -> u64 {
        self.playback.as_ref().map_or(1, |take| take.step_at(self.cursor_s.get()).max(1) as u64)
    }

    /// While the scene shows the take.
    pub fn shown(&self) -> Option<&Playback> {
        self.playback.as_deref().filter(|_| self.is_shown)
    }

    pub fn selected_source(&self) -> Option<(Identity, &TakeSource)> {
        let identity = self.selected.get()?;
        Some((identity, self.shown()?.get(identity)?))
    }

    /// In the scene.
    pub fn direction(&self, source: &TakeSource, step: u64) -> Direction {
        source.path.direction_at(step).rotated(self.turn)
    }

    pub fn name(&self, identity: Identity) -> String {
        self.shown().map_or_else(|| identity.name(), |take| take.name(identity))
    }

    /// Such as "Slot 1, 3". It is empty if none follows it.
    pub fn slots_of(&self, identity: Identity) -> String {
        let numbers = (1..).zip(self.followed).filter(|(_, followed)| *followed == Some(identity));
        let list = Vec::from_iter(numbers.map(|(number, _): (usize, _)| number.to_string())).join(", ");
        if list.is_empty() { list } else { format!("Slot {list}") }
    }

    /// What the scene shows.
    pub fn marks(&self, shared: &Shared, history: &History) -> Vec<Mark> {
        let mut marks = match self.shown() {
            None => Vec::from_iter(history.current()),
            Some(take) => {
                let people = Vec::from_iter(
                    take.by_importance()
                        .take(LASTING)
                        .filter(|source| source.kind == Kind::Speech)
                        .map(|source| source.number),
                );
                let (step, selected) = (self.step(), self.selected.get());
                let mark = |(identity, source): (Identity, &TakeSource)| {
                    let is_lasting = match identity {
                        Identity::Source(number) => {
                            people.contains(&number) || source.corrections.name.is_some() || selected == Some(identity)
                        }
                        Identity::Spot(_) => true,
                    };
                    let now = (is_lasting || !source.sounds_in(step..step + 1).is_empty()).then(|| source.at(step))?;
                    let manual =
                        if let Identity::Spot(spot) = identity { shared.params.spots[spot].manual() } else { None };
                    let direction = manual.map_or(now.direction.rotated(self.turn), |manual| manual.direction);
                    Some(Mark { identity, direction, confidence: now.confidence, level_db: now.level_db })
                };
                take.all().filter_map(mark).collect()
            }
        };
        if let Some((identity, direction)) = self.dragged.get() {
            marks.iter_mut().filter(|mark| mark.identity == identity).for_each(|mark| mark.direction = direction);
        }
        marks
    }

    /// Adds a key point at the cursor, or if it `pins` or is pinned, puts it there throughout.
    pub fn place(&self, shared: &Shared, identity: Identity, direction: Direction, pins: bool) {
        let is_pinned =
            self.shown().and_then(|take| take.get(identity)).is_some_and(|source| source.corrections.is_pinned);
        edit(shared, |_| {
            Edit::place(identity, (!pins && !is_pinned).then(|| self.step()), direction.rotated(self.turn.inverse()))
        });
    }
}

/// `make` is given a number for a new source.
pub fn edit(shared: &Shared, make: impl FnOnce(u32) -> Edit) {
    shared.params.take.edit(make);
    shared.announce_take();
}

/// Any other change to the take that there is.
pub fn change(shared: &Shared, change: impl Fn(ormia_core::take::EditedTake) -> Option<ormia_core::take::EditedTake>) {
    let changed =
        |before: crate::take::Version| Some(crate::take::Version { edited: change(before.edited)?, ..before });
    // Nothing here can fail.
    let _ = shared.params.take.change(|before| Ok(before.and_then(changed)));
    shared.announce_take();
}
