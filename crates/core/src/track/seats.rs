//! Remembers where sources have been. One that sounds from a known seat gets that seat's number, and is held there.
//! A walker keeps its number through a pause, if it could have got to where it sounds again.

use glam::Vec3;

use super::{
    network::calibrated,
    steadiness::{SceneFloor, Steadiness},
};
use crate::{Direction, MAX_SOURCES, STEP_S, Source, dsp::steadier::Steadier};

const SEATS: usize = 32;
/// A seat is established once its source has been still for this many steps.
const ESTABLISHED_STEPS: f32 = 100.0;
/// Distances in radians. A source's first directions are rough, so a new track tries any seat within 24°.
const TRIAL_DISTANCE: f32 = 0.42;
/// Within 8° a source is at a seat, and beyond 13° away from it.
const AT_DISTANCE: f32 = 0.14;
const AWAY_DISTANCE: f32 = 0.23;
/// Nobody gets from one to the other in fewer steps than this.
const JUMP_STEPS: u32 = 20;
/// Such a jump is somebody else, unless between these steps after it the source goes this many radians further.
const LANDING_STEPS: (u32, u32) = (10, 30);
const ONWARDS: f32 = 0.05;
/// Up to this far from its seat a source only wobbles: in a dry room, and at most.
const WOBBLE: (f32, f32) = (0.015, 0.16);
/// A seat whose source has been gone for this many steps is vacant.
const VACANT_STEPS: u32 = 150;
/// A source that has lately gone this many radians is a walker.
const WALKED: f32 = 0.3;
/// That distance is forgotten over this time,
const WALK_SPAN_S: f32 = 10.0;
/// and grows above this many radians a second.
const WALK_SPEED: f32 = 0.1;
/// At this speed a source is held half as firmly.
const RELEASE_SPEED: f32 = 0.14;
/// The log odds at which a silent walker gets a new track, takes a young one from its seat, and outranks a known seat.
const WALKER_ODDS: [f32; 3] = [0.0, 1.0, 2.0];
/// In a pause a walker's speed carries on for about this long, and it strays from that at this many radians a second.
const CARRY_S: f32 = 1.5;
const STRAY_SPEED: f32 = 0.3;
/// In radians squared, around and upwards: the error of where it was lost and found. The share of all straying is upwards.
const RETURN_VARIANCES: (f32, f32) = (0.03, 0.015);
const HEIGHT_SHARE: f32 = 0.03;
/// A stay of this many steps is as likely a seat as a walker's stop.
const STOP_STEPS: f32 = 400.0;
/// A source that was heard for fewer steps than this seldom comes back, and any other less so over this time.
const HABIT_STEPS: f32 = 150.0;
const ABSENCE_S: f32 = 5.0;

#[derive(Debug, Clone, Copy)]
struct Seat {
    number: u32,
    /// The tracker's number for the source in it.
    track: Option<u32>,
    place: Steadier,
    latest: Vec3,
    /// The mean square of the direction's quick changes, which shows how hard the room is.
    jitter: f32,
    /// The mean of its velocity over half a second, and how far that has carried it lately.
    velocity: Vec3,
    walked: f32,
    steadiness: Steadiness,
    heard_steps: u32,
    absent_steps: u32,
    /// The steps since its source was at it, and of those the last ones, in which it has been away.
    leaving_steps: u32,
    away_steps: u32,
    /// How far from it a jump has landed.
    landing: f32,
}

#[derive(Default)]
pub struct Seats {
    seats: [Option<Seat>; SEATS],
    next_number: u32,
    floor: SceneFloor,
}

impl Seats {
    /// Drops every seat. Numbers go on counting.
    pub fn forget(&mut self) {
        self.seats = Default::default();
    }

    /// The tracker starts again.
    pub fn vacate(&mut self) {
        self.seats.iter_mut().flatten().for_each(|seat| (seat.track, seat.absent_steps) = (None, VACANT_STEPS));
        self.floor = SceneFloor::default();
    }

    /// Takes the tracker's sources in each step, and the power from all directions.
    pub fn step(&mut self, sources: &[Source], power: f32, response: f32) -> impl Iterator<Item = Source> + use<> {
        let (quiet_db, mut seated) = (self.floor.quiet_db(power), [None; MAX_SOURCES]);
        for seat in self.seats.iter_mut().flatten() {
            let own = sources.iter().find(|source| Some(source.track) == seat.track);
            seat.absent_steps = if own.is_some() { 0 } else { seat.absent_steps.saturating_add(1) };
            seat.steadiness.add(own.map(|source| source.level_db), quiet_db);
        }
        let unrest = self.unrest();
        for (source, seated) in sources.iter().zip(&mut seated) {
            *seated = Some(self.seat_for(source, unrest).follow(source, response, unrest));
        }
        seated.into_iter().flatten()
    }

    fn seat_for(&mut self, source: &Source, unrest: f32) -> &mut Seat {
        let direction = source.direction.vector();
        let own = self.seats.iter().position(|seat| seat.is_some_and(|seat| seat.track == Some(source.track)));
        let nearest = |within: f32, is_wanted: &dyn Fn(&Seat) -> bool| {
            let free = self.seats.iter().enumerate().filter_map(|(index, seat)| Some((index, seat.as_ref()?)));
            let distances = free.filter(|(_, seat)| seat.absent_steps > 0 && is_wanted(seat));
            let distances = distances.map(|(index, seat)| (index, seat.distance(direction)));
            distances.filter(|(_, distance)| *distance < within).min_by(|a, b| a.1.total_cmp(&b.1)).map(|best| best.0)
        };
        let known = |within: f32| nearest(within, &Seat::is_established);
        let any = || nearest(AWAY_DISTANCE, &|_| true);
        let walker = |least_odds: f32| self.walker_for(direction, unrest, least_odds);
        let chosen = match own.and_then(|index| self.seats[index]) {
            None => (walker(WALKER_ODDS[2]).or_else(|| known(AWAY_DISTANCE)))
                .or_else(|| walker(WALKER_ODDS[0]))
                .or_else(any)
                .or_else(|| known(TRIAL_DISTANCE)),
            Some(seat) if !seat.is_established() => {
                let is_young = (seat.heard_steps as f32) < 2.0 * ESTABLISHED_STEPS;
                let is_older =
                    |&index: &usize| self.seats[index].is_some_and(|other| other.heard_steps > 2 * seat.heard_steps);
                is_young
                    .then(|| known(AT_DISTANCE).or_else(|| walker(WALKER_ODDS[1]).filter(is_older)))
                    .flatten()
                    .or(own)
            }
            Some(seat) if seat.has_jumped() && seat.away_steps >= LANDING_STEPS.1 => known(AWAY_DISTANCE).or_else(any),
            Some(seat) if seat.has_jumped() => known(AT_DISTANCE).or(own),
            // Two seats can arise from one person's first, rough directions. The better known one takes over.
            Some(seat) => {
                let is_same = |other: &Seat| {
                    other.place.weight > seat.place.weight && other.place.mean.distance(seat.place.mean) < AT_DISTANCE
                };
                nearest(AWAY_DISTANCE, &is_same).or(own)
            }
        };
        let index = chosen.unwrap_or_else(|| self.add(direction));
        if own != Some(index) {
            if let Some(left) = own.and_then(|own| self.seats[own].as_mut()) {
                (left.track, left.absent_steps) = (None, 1);
            }
            self.seats[index].iter_mut().for_each(|seat| seat.enter(source.track));
        }
        self.seats[index].as_mut().expect("it was found or added")
    }

    /// The furthest that any source has lately gone.
    fn unrest(&self) -> f32 {
        self.seats.iter().flatten().map(|seat| seat.walked).fold(0.0, f32::max)
    }

    /// The silent source that is likeliest to have walked to `direction`, if that has more than these log odds.
    fn walker_for(&self, direction: Vec3, unrest: f32, least_odds: f32) -> Option<usize> {
        let seats = self.seats.iter().enumerate().filter_map(|(index, seat)| Some((index, seat.as_ref()?)));
        let silent = seats.filter(|(_, seat)| seat.absent_steps > 0 && unrest > WALKED / 30.0);
        let odds = silent.map(|(index, seat)| (index, seat.walking_odds(direction, unrest)));
        odds.filter(|(_, odds)| *odds > least_odds).max_by(|a, b| a.1.total_cmp(&b.1)).map(|best| best.0)
    }

    /// Takes an empty place, or else that of the seat that has been of least use.
    fn add(&mut self, direction: Vec3) -> usize {
        let worth = |seat: &Option<Seat>| {
            seat.map_or(0.0, |seat| match seat.absent_steps {
                0 => f32::INFINITY,
                absent_steps => (1.0 + seat.heard_steps as f32).powi(2) / absent_steps as f32,
            })
        };
        let index = (0..SEATS).min_by(|&a, &b| worth(&self.seats[a]).total_cmp(&worth(&self.seats[b]))).unwrap_or(0);
        self.seats[index] = Some(Seat {
            number: self.next_number,
            track: None,
            place: Steadier::new(direction),
            latest: direction,
            jitter: 0.0,
            velocity: Vec3::ZERO,
            walked: 0.0,
            steadiness: Steadiness::default(),
            heard_steps: 0,
            absent_steps: 0,
            leaving_steps: 0,
            away_steps: 0,
            landing: 0.0,
        });
        self.next_number += 1;
        index
    }
}

impl Seat {
    fn is_established(&self) -> bool {
        self.place.weight > ESTABLISHED_STEPS && self.walked < WALKED
    }

    fn distance(&self, direction: Vec3) -> f32 {
        direction.distance(if self.is_established() { self.place.mean } else { self.latest })
    }

    /// The log odds that its source has walked to `direction` in silence, against a new one starting there. Where
    /// anybody has walked as far as `unrest`, a short stay may be only a stop.
    fn walking_odds(&self, direction: Vec3, unrest: f32) -> f32 {
        let gap_s = self.absent_steps as f32 * STEP_S;
        let expected = (self.latest + self.velocity * gap_s / (1.0 + gap_s / CARRY_S)).normalize();
        let around = RETURN_VARIANCES.0 + (STRAY_SPEED * gap_s).powi(2);
        let (upwards, rise) = (RETURN_VARIANCES.1 + HEIGHT_SHARE * around, (direction.z - self.latest.z).powi(2));
        let squared = (expected.distance_squared(direction) - rise).max(0.0) / around + rise / upwards;
        // Student's distribution, over the even one.
        let density = 2.0 / (around * upwards).sqrt() * (1.0 + squared / 8.0).powi(-5);
        let walks = (self.walked.max(unrest / (1.0 + self.place.weight / STOP_STEPS)) / WALKED).min(1.0);
        let habit = 1.0 / (1.0 + (HABIT_STEPS / self.heard_steps as f32).powi(2));
        (walks * walks * habit * density).ln() - gap_s / ABSENCE_S
    }

    fn has_jumped(&self) -> bool {
        self.away_steps > 0 && self.leaving_steps - self.away_steps < JUMP_STEPS
    }

    fn enter(&mut self, track: u32) {
        (self.track, self.absent_steps, self.leaving_steps, self.away_steps) = (Some(track), 0, 0, 0);
        self.place.rest();
    }

    fn follow(&mut self, source: &Source, response: f32, unrest: f32) -> Source {
        let direction = source.direction.vector();
        let distance = direction.distance(self.place.mean);
        self.leaving_steps = if distance < AT_DISTANCE { 0 } else { self.leaving_steps.saturating_add(1) };
        self.away_steps = if distance < AWAY_DISTANCE { 0 } else { self.away_steps.saturating_add(1) };
        if self.away_steps == LANDING_STEPS.0 {
            self.landing = distance;
        } else if self.away_steps == LANDING_STEPS.1 && distance > self.landing + ONWARDS {
            self.leaving_steps += JUMP_STEPS;
        }
        (self.latest, self.heard_steps) = (direction, self.heard_steps.saturating_add(1));

        let change = (direction - self.place.mean - self.place.offset()).length_squared().min(0.01);
        self.jitter += (change + 1e-9 - self.jitter) / (self.heard_steps as f32).min(300.0);
        let radius = (WOBBLE.0 + 5.0 * self.jitter.sqrt()).min(WOBBLE.1);
        self.velocity += (source.velocity + 1e-9 - self.velocity) * 0.02;
        let speed = self.velocity.length();
        self.walked = (self.walked * (1.0 - STEP_S / WALK_SPAN_S) + (speed - WALK_SPEED).max(1e-6) * STEP_S).min(1.0);
        // A walker's stop is short, so it is not worth a lag. Where others walk, any short stay may be such a stop.
        let others = (3.0 * unrest / WALKED).powi(2) / (1.0 + self.place.weight / STOP_STEPS);
        let radius = radius / (1.0 + (self.walked / WALKED).powi(2) + others + (speed / RELEASE_SPEED).powi(2));
        let is_kept = self.is_established() && (self.has_jumped() || (1..JUMP_STEPS).contains(&self.leaving_steps));
        self.place.add(direction, source.confidence.max(0.1), radius * (0.1 + 1.8 * response), is_kept);
        Source {
            track: self.number,
            confidence: calibrated(source.confidence),
            direction: Direction::new(self.place.steadied(direction)).unwrap_or(source.direction),
            velocity: source.velocity * (1.0 - self.place.hold),
            steadiness: self.steadiness.value,
            ..*source
        }
    }
}
