//! Trains the track network. The product's tracker runs on a scene's votes, and its candidates are scored against the truth.

use anyhow::Result;
use glam::{Quat, Vec3};
use ormia_core::{
    FullModel, Settings,
    doa::{DoaNetwork, Votes},
    track::{
        Candidate, TrackNetwork, Tracker,
        filters::{ALPHA, BETA, DAMPING, GAINS, MEASUREMENT_GAIN, ROTATION_GAIN},
        network::{CONFIDENCE, STATE},
    },
};
use rand::rngs::SmallRng;

use super::{
    Plan,
    backprop::Gradient,
    optimizer::initialize,
    schedule::Schedule,
    through_time::{self, TapeEntry},
    votes::each_step,
};
use crate::{
    evaluate::HIT_DEG,
    scene::{Label, Presence, Scene, Scenes, rng_for},
    simulate::random::Draw,
};

pub(super) const NAME: &str = "track network";
const SCHEDULE: Schedule =
    Schedule { name: NAME, purpose: 7, steps: 15_000, rate: 0.0016, scenes_in_a_step: 4, scenes_restocked: 24 };
pub(super) const REFINEMENT_NAME: &str = "refinement";
const REFINEMENT: Schedule =
    Schedule { name: REFINEMENT_NAME, purpose: 21, steps: 4_000, rate: 0.0007, scenes_restocked: 16, ..SCHEDULE };
/// An error of this many radians (7°) costs 1. The cost flattens out below `FINE_ERROR` (0.2°).
const UNIT_ERROR: f32 = 0.12;
const FINE_ERROR: f32 = 0.0035;
/// The cost of a confidence, for each neper of its log loss.
const CONFIDENCE_COST: f32 = 1.5;
/// A candidate this far from a source is still trained to move towards it.
const GUIDED_DEG: f32 = 35.0;

/// A scene as the direction network heard it: each step's votes, unless it was silent.
struct VotedScene {
    steps: Vec<Option<Votes>>,
    /// Without its audio.
    scene: Scene,
}

pub fn train(scenes: &dyn Scenes, doa: &DoaNetwork, plan: &Plan) -> Result<TrackNetwork> {
    follow(&SCHEDULE, scenes, &FullModel { doa: doa.clone(), track: untrained(&mut rng_for(plan.seed, 3, 0)) }, plan)
}

/// Trains the model's track network further, more gently.
pub fn refine(scenes: &dyn Scenes, model: &FullModel, plan: &Plan) -> Result<TrackNetwork> {
    follow(&REFINEMENT, scenes, model, plan)
}

fn follow(schedule: &Schedule, scenes: &dyn Scenes, model: &FullModel, plan: &Plan) -> Result<TrackNetwork> {
    let mut network = model.track.clone();
    schedule.run(
        &mut network.layers,
        plan,
        |rng| Ok(vote_on(scenes.draw(rng)?, &model.doa)),
        |tape, layers, voted, rng| learn(tape, &TrackNetwork { layers: layers.clone() }, voted, rng),
    )?;
    Ok(network)
}

/// It starts as a fair filter, with a state that spans many time scales.
pub(super) fn untrained(rng: &mut SmallRng) -> TrackNetwork {
    let mut network = TrackNetwork::default();
    initialize(&mut network.layers, rng);
    let [_, gates, outputs] = &mut network.layers;
    gates.biases.iter_mut().take(STATE).zip(0..).for_each(|(bias, unit)| *bias = -5.0 * unit as f32 / STATE as f32);
    for gains in outputs.biases.chunks_exact_mut(GAINS) {
        for (gain, logit) in [
            (MEASUREMENT_GAIN, -1.0),
            (ALPHA, -2.0),
            (ALPHA + 1, -4.0),
            (BETA, -1.5),
            (BETA + 1, -5.0),
            (DAMPING, -4.0),
            (ROTATION_GAIN, -2.0),
            (ROTATION_GAIN + 1, -2.0),
        ] {
            gains[gain] = logit;
        }
    }
    outputs.biases[CONFIDENCE] = -3.0;
    network
}

fn vote_on(mut scene: Scene, doa: &DoaNetwork) -> VotedScene {
    let (audio, mut steps) = (std::mem::take(&mut scene.audio), Vec::new());
    each_step(&audio, scene.sample_rate_hz, doa, |front_end| steps.push(front_end.votes().cloned()));
    VotedScene { steps, scene }
}

/// The mean loss over a scene, and its gradient.
fn learn(tape: &mut Vec<TapeEntry>, network: &TrackNetwork, voted: &VotedScene, rng: &mut SmallRng) -> (f32, Gradient) {
    let (mut tracker, mut loss) = (Box::<Tracker>::default(), 0.0);
    let steps = voted.steps.iter().enumerate();
    // Some runs start in the middle of a sound, as after a seek.
    let first_step = if rng.chance(0.2) { rng.between(0.0, steps.len() as f32 / 2.0) as usize } else { 0 };
    let length = steps.len();
    tape.clear();
    for (step, votes) in steps.skip(first_step) {
        drop(tracker.step(votes.as_ref(), network, &Settings::default(), Quat::IDENTITY));
        let (filters, activations) = tracker.intermediates();
        let mut entry = TapeEntry { activations: activations.clone(), axes: filters.axes, ..TapeEntry::default() };
        let mut candidates: Vec<Candidate> = tracker.candidates().collect();
        candidates.sort_by(|a, b| b.strength.total_cmp(&a.strength));
        let mut unclaimed: Vec<Label> = voted.scene.present(step).map(|(_, label)| label).collect();
        for candidate in candidates {
            let (target, lane) = (Target::of(&candidate, &mut unclaimed), candidate.lane);
            let (miss, confidence) = (candidate.direction - target.truth, activations.outputs[CONFIDENCE][lane]);
            let error = miss.length().hypot(FINE_ERROR);
            let likelihood = if target.is_source { confidence } else { 1.0 - confidence };
            loss += target.place_weight * error / UNIT_ERROR - target.confidence_weight * likelihood.max(1e-7).ln();
            for (grad, along) in entry.place_grad.iter_mut().zip(&filters.basis) {
                grad[lane] = target.place_weight * miss.dot(along.get(lane)) / (error * UNIT_ERROR);
            }
            entry.confidence_grad[lane] = target.confidence_weight * (confidence - f32::from(target.is_source));
            entry.continues[lane] = f32::from(!candidate.is_newborn);
        }
        tape.push(entry);
    }
    (loss / length.max(1) as f32, through_time::gradient(network, tape))
}

/// What one candidate should have said.
struct Target {
    truth: Vec3,
    place_weight: f32,
    is_source: bool,
    confidence_weight: f32,
}

impl Target {
    /// Each source goes to the first candidate near it. Any other is a duplicate.
    fn of(candidate: &Candidate, unclaimed: &mut Vec<Label>) -> Self {
        let nothing = Self {
            truth: candidate.direction,
            place_weight: 0.0,
            is_source: false,
            confidence_weight: CONFIDENCE_COST,
        };
        let alignments = unclaimed.iter().map(|label| label.direction.dot(candidate.direction));
        let Some((index, alignment)) = alignments.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)) else {
            return nothing;
        };
        let Label { direction: truth, presence } = unclaimed[index];
        let (place_weight, confidence_weight) =
            if presence == Presence::Sounding { (1.0, CONFIDENCE_COST) } else { (0.2, 0.05 * CONFIDENCE_COST) };
        if alignment > HIT_DEG.to_radians().cos() {
            unclaimed.swap_remove(index);
            Self { truth, place_weight, is_source: true, confidence_weight }
        } else if alignment > GUIDED_DEG.to_radians().cos() {
            Self { truth, place_weight: place_weight * candidate.confidence, ..nothing }
        } else {
            nothing
        }
    }
}
