//! The guides that the post-filter is trained with.

use glam::Vec3;
use ormia_core::{
    isolate::{Guide, Guides, Mode, Roster},
    take::Identity,
};
use rand::{RngExt, rngs::SmallRng};

use crate::{
    scene::{Presence, STEPS_PER_SECOND},
    simulate::{RATE_HZ, mixtures::Part, random::Draw},
};

/// What a tracker might say: directions that are off and waver, sounds that it misses, and now and then a ghost.
pub fn guides(rng: &mut SmallRng, parts: &[Part], (frames, hop): (usize, usize), mode: Mode) -> Vec<Guides> {
    let mut reports = vec![Vec::new(); frames];
    for (source, part) in (0..).zip(parts) {
        let (bias, spread) = (rng.direction() * rng.between(0.0, 0.3).powi(2), rng.log_between(0.003, 0.09));
        let period = if mode == Mode::Live { 10.0 } else { 25.0 };
        let [x, y, z, attention] = [(); 4].map(|()| rng.wander(frames, period));
        let is_still = part.labels[0].direction == part.labels[part.labels.len() - 1].direction;
        let spread = spread * if is_still { f32::from(mode == Mode::Live) * 0.5 } else { 1.0 };
        // One that is never found must still be kept out of the others.
        let (least_attention, lead) = (
            if source > 0 && rng.chance(0.08) { 9.0 } else { rng.between(-3.0, -1.0) },
            if mode == Mode::Live { 1 } else { 10 },
        );
        for frame in (0..frames).filter(|&frame| attention[frame] > least_attention) {
            let step = (frame * hop * STEPS_PER_SECOND / RATE_HZ).min(part.labels.len() - 1);
            let near = &part.labels[step.saturating_sub(3)..part.labels.len().min(step + lead)];
            let direction = part.labels[step].direction + bias + Vec3::new(x[frame], y[frame], z[frame]) * spread;
            if near.iter().any(|label| label.presence == Presence::Sounding) {
                reports[frame].push(Guide { source: Identity::Source(source), direction: direction.normalize() });
            }
        }
    }
    let (ghost, first) = (
        Guide { source: Identity::Source(parts.len() as u32), direction: rng.direction() },
        rng.random_range(0..4 * frames),
    );
    reports.iter_mut().skip(first).take(rng.random_range(1..40)).for_each(|reports| reports.push(ghost));
    let mut roster = Roster::default();
    let end_frame = |reports: Vec<Guide>| {
        reports.into_iter().for_each(|guide| roster.report(guide));
        roster.end_frame()
    };
    reports.into_iter().map(end_frame).collect()
}
