//! Trains the follower. The product's tracker runs on a scene's votes, and its candidates are scored against the truth.

use anyhow::Result;
use glam::Vec3;
use ormia_core::{
    Settings,
    full::{
        FRAMES_PER_STEP, Follower, Judge, Listener, Tracker, Votes,
        tracker::{
            Candidate,
            course::{CARRY, DRAG, GAINS, PULL, PUSH, STRETCH},
            follower::{CONFIDENCE, STATE},
        },
    },
};
use rand::rngs::SmallRng;

use super::{
    Plan,
    backprop::Gradient,
    optimizer::initialize,
    schedule::Schedule,
    through_time::{self, Moment},
};
use crate::{
    evaluate::HIT_DEG,
    scene::{Label, Presence, Scene, Scenes, rng_for},
    simulate::random::Draw,
};

const SCHEDULE: Schedule =
    Schedule { name: "follower", purpose: 7, steps: 12_000, rate: 0.0016, scenes_in_a_step: 4, scenes_restocked: 14 };
/// An error of this many radians (7°) costs 1. The cost flattens out below `FINE_ERROR` (0.2°).
const UNIT_ERROR: f32 = 0.12;
const FINE_ERROR: f32 = 0.0035;
/// The cost of a confidence, for each neper of its log loss.
const DOUBT_COST: f32 = 1.5;
/// A candidate this far from a source is still taught to move towards it.
const TAUGHT_DEG: f32 = 35.0;

/// A scene as the judge heard it: each frame's votes, unless it was silent.
struct Hearing {
    frames: Vec<Option<Votes>>,
    /// Without its audio.
    scene: Scene,
}

/// A `trained` follower is refined, more gently.
pub fn train(scenes: &dyn Scenes, judge: &Judge, trained: Option<Follower>, plan: &Plan) -> Result<Follower> {
    let rate = SCHEDULE.rate * if trained.is_some() { 0.4 } else { 1.0 };
    let mut follower = trained.unwrap_or_else(|| untrained(&mut rng_for(plan.seed, 3, 0)));
    Schedule { rate, ..SCHEDULE }.run(
        &mut follower.layers,
        plan,
        |rng| Ok(hear(scenes.draw(rng)?, judge)),
        |tape, layers, hearing, rng| learn(tape, &Follower { layers: layers.clone() }, hearing, rng),
    )?;
    Ok(follower)
}

/// It starts as a fair filter, with a state that spans many time scales.
pub(super) fn untrained(rng: &mut SmallRng) -> Follower {
    let mut follower = Follower::default();
    initialize(&mut follower.layers, rng);
    let [_, gates, outputs] = &mut follower.layers;
    gates.biases.iter_mut().take(STATE).zip(0..).for_each(|(bias, unit)| *bias = -5.0 * unit as f32 / STATE as f32);
    for gains in outputs.biases.chunks_exact_mut(GAINS) {
        for (gain, logit) in [
            (STRETCH, -1.0),
            (PULL, -2.0),
            (PULL + 1, -4.0),
            (PUSH, -1.5),
            (PUSH + 1, -5.0),
            (DRAG, -4.0),
            (CARRY, -2.0),
            (CARRY + 1, -2.0),
        ] {
            gains[gain] = logit;
        }
    }
    outputs.biases[CONFIDENCE] = -3.0;
    follower
}

fn hear(mut scene: Scene, judge: &Judge) -> Hearing {
    let (audio, mut listener) = (std::mem::take(&mut scene.audio), Box::new(Listener::new(scene.sample_rate_hz)));
    let (mut audio, mut frames) = (&audio[..], Vec::new());
    while let Some((hop, rest)) = audio.split_at_checked(listener.transform().samples_to_next_frame()) {
        audio = rest;
        listener.push(hop, judge);
        frames.push(listener.votes().cloned());
    }
    Hearing { frames, scene }
}

/// The mean loss over a scene, and its gradient.
fn learn(tape: &mut Vec<Moment>, follower: &Follower, hearing: &Hearing, rng: &mut SmallRng) -> (f32, Gradient) {
    let (mut tracker, mut loss) = (Box::<Tracker>::default(), 0.0);
    let steps = hearing.frames.chunks_exact(FRAMES_PER_STEP as usize).enumerate();
    // Some runs start in the middle of a sound, as after a seek.
    let first_step = if rng.chance(0.2) { rng.between(0.0, steps.len() as f32 / 2.0) as usize } else { 0 };
    let length = steps.len();
    tape.clear();
    for (step, frames) in steps.skip(first_step) {
        frames.iter().flatten().for_each(|votes| tracker.gather(votes));
        drop(tracker.step(follower, &Settings::default(), Vec3::Z));
        let (course, thought) = tracker.workings();
        let mut moment = Moment { thought: thought.clone(), axes: course.axes, ..Moment::default() };
        let mut candidates: Vec<Candidate> = tracker.candidates().collect();
        candidates.sort_by(|a, b| b.strength.total_cmp(&a.strength));
        let mut unclaimed: Vec<Label> = hearing.scene.present(step).map(|(_, label)| label).collect();
        for candidate in candidates {
            let (lesson, slot) = (Lesson::of(&candidate, &mut unclaimed), candidate.slot);
            let (miss, confidence) = (candidate.direction - lesson.truth, thought.outputs[CONFIDENCE][slot]);
            let error = miss.length().hypot(FINE_ERROR);
            let likelihood = if lesson.is_source { confidence } else { 1.0 - confidence };
            loss += lesson.place_weight * error / UNIT_ERROR - lesson.confidence_weight * likelihood.max(1e-7).ln();
            for (slope, along) in moment.at_place.iter_mut().zip(&course.frame) {
                slope[slot] = lesson.place_weight * miss.dot(along.get(slot)) / (error * UNIT_ERROR);
            }
            moment.at_confidence[slot] = lesson.confidence_weight * (confidence - f32::from(lesson.is_source));
            moment.continues[slot] = f32::from(!candidate.is_newborn);
        }
        tape.push(moment);
    }
    (loss / length.max(1) as f32, through_time::gradient(follower, tape))
}

/// What one candidate should have said.
struct Lesson {
    truth: Vec3,
    place_weight: f32,
    is_source: bool,
    confidence_weight: f32,
}

impl Lesson {
    /// Each source goes to the first candidate near it. Any other is a duplicate.
    fn of(candidate: &Candidate, unclaimed: &mut Vec<Label>) -> Self {
        let nothing =
            Self { truth: candidate.direction, place_weight: 0.0, is_source: false, confidence_weight: DOUBT_COST };
        let alignments = unclaimed.iter().map(|label| label.direction.dot(candidate.direction));
        let Some((index, alignment)) = alignments.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)) else {
            return nothing;
        };
        let Label { direction: truth, presence } = unclaimed[index];
        let (place_weight, confidence_weight) =
            if presence == Presence::Sounding { (1.0, DOUBT_COST) } else { (0.2, 0.05 * DOUBT_COST) };
        if alignment > HIT_DEG.to_radians().cos() {
            unclaimed.swap_remove(index);
            Self { truth, place_weight, is_source: true, confidence_weight }
        } else if alignment > TAUGHT_DEG.to_radians().cos() {
            Self { truth, place_weight: place_weight * candidate.confidence, ..nothing }
        } else {
            nothing
        }
    }
}
