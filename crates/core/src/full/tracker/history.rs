//! What is remembered of each candidate, and the traits that come of it.

use glam::Vec3;

use super::{
    CANDIDATES, PerCandidate, Places,
    course::Course,
    heard::{Heard, View},
    memory::{Fit, Memory, STEP_S},
    traits::{TRAITS, Writer, describe_rivals, describe_votes, soft_sign},
};
use crate::{
    full::BANDS,
    lanes::{Lanes, Vectors, in_turn},
};

/// How long each memory lasts.
pub const SPANS_S: [f32; 4] = [0.05, 0.16, 0.5, 2.5];
/// A candidate with no fresh votes for this long is dropped.
const PATIENCE_S: f32 = 10.0;
/// A constant vote for where a candidate already is, which keeps every sum well above the denormals.
const INERTIA: f32 = 1e-6;
/// How much of its spectral profile a candidate keeps in each step.
const PROFILE_KEEP: f32 = 0.99;

#[derive(Default)]
pub struct History {
    memories: [Memory; SPANS_S.len()],
    /// The weight of all votes, claimed or not, over each span.
    total_weight: [f32; SPANS_S.len()],
    /// Power from each candidate's direction, and from everywhere, over 80 ms and 500 ms.
    power: [PerCandidate; 2],
    total_power: [f32; 2],
    /// The same over 15 ms.
    latest_power: PerCandidate,
    latest_total_power: f32,
    /// As a peak that falls slowly.
    wind: PerCandidate,
    peak_power: PerCandidate,
    peak_total_power: f32,
    pub profiles: Profiles,
    /// How loud those bands were when they voted.
    voted_loudness: PerCandidate,
    /// How its bands compare with that, as a peak that falls slowly.
    persistence: PerCandidate,
    /// Its weight times the weight that others had just before: high for a reflection.
    echo: PerCandidate,
    peak_weight: PerCandidate,
    /// How far the votes have been from each candidate, over a few strong steps and over many.
    leads: [Places; 2],
    /// The velocity of the field in its bands, over 0.4 s.
    field: Places,
    /// Over the last several seconds: the weight of the strongest candidate, and that times how far it travelled,
    /// how far its votes scattered, how strong its nearest rival was, and how fast its field turned.
    scene: [f32; 5],
    idle_s: PerCandidate,
    age_s: PerCandidate,
}

impl History {
    /// Decides who wins contested votes, and who gives way to a newcomer.
    #[inline(always)]
    pub fn strength(&self) -> PerCandidate {
        self.memories[1].weight + self.memories[3].weight * 0.05
    }

    pub fn power(&self) -> PerCandidate {
        self.power[0]
    }

    /// Falls from 1 where a candidate's sound is so far under the wind from its direction that it is that wind's edge.
    #[inline(always)]
    pub fn shelter(&self) -> PerCandidate {
        (self.power[0] / (self.wind * 0.03)).min(1.0)
    }

    pub fn is_newborn(&self, slot: usize) -> bool {
        self.age_s[slot] <= STEP_S
    }

    pub fn share(&self) -> PerCandidate {
        self.latest_power / self.latest_total_power
    }

    pub fn has_faded(&self, slot: usize, faintest: f32) -> bool {
        self.memories[3].weight[slot] < faintest / 2.0 || self.idle_s[slot] > PATIENCE_S
    }

    /// Takes in one step, and writes the follower's traits.
    #[inline(always)]
    pub fn advance(
        &mut self,
        (heard, turns): (&Heard, &[View; 2]),
        course: &Course,
        confidence: &PerCandidate,
        up: Vec3,
        traits: &mut [PerCandidate],
    ) {
        let mut traits = Writer { traits, written: 0 };
        let (weight, directions) = (heard.views[0].weight + INERTIA, &course.directions);
        let others_before = self.total_weight[0] - self.memories[0].weight;
        self.echo = self.echo * (1.0 - STEP_S / SPANS_S[3]) + weight * (others_before.max(0.0) + INERTIA);
        let sum = heard.views[0].sum + *directions * INERTIA + Vectors::splat(Vec3::splat(1e-12));
        let mut fits = [Fit::default(); SPANS_S.len()];
        for (index, span_s) in SPANS_S.into_iter().enumerate() {
            let (memory, total) = (&mut self.memories[index], &mut self.total_weight[index]);
            memory.advance(span_s, 1.0.into(), weight, &sum);
            *total = *total * (1.0 - STEP_S / span_s) + heard.total_weight + INERTIA;
            let fit = memory.fit();
            traits.log(memory.weight + 1e-3, 0.25, 0.0);
            traits.log(memory.weight / *total + 1e-3, 0.4, 1.2);
            traits.log(fit.scatter.max(0.0) + 1e-5, 0.4, 3.2);
            traits.log(fit.steps, 0.6, -0.6 - 0.3 * index as f32);
            fits[index] = fit;
        }
        let height = directions.along(up);
        traits.log(1.02 - height * height, 0.7, 1.0);
        describe_votes(heard, &mut traits);
        self.describe_motion(heard, course, &mut traits);
        self.describe_field(turns, course, &mut traits);
        describe_rivals(course, confidence, &mut traits);
        self.describe_power(heard, &mut traits);
        self.describe_standing(weight, directions, &mut traits);
        let leader = self.describe_scene(course, &fits, &mut traits);
        self.describe_spectra(heard, leader, &mut traits);
        debug_assert_eq!(traits.written, TRAITS);
    }

    /// Whether the bands that voted for a candidate still sound: all that a held note in a hall goes on showing.
    #[inline(always)]
    fn describe_spectra(&mut self, heard: &Heard, leader: usize, traits: &mut Writer) {
        let [mut weight, mut now, mut prominence, mut likeness, mut norm] = [PerCandidate::ZERO; 5];
        for (band, kept) in self.profiles.0.iter_mut().enumerate() {
            let profile = *kept + INERTIA / BANDS as f32;
            weight += profile;
            now += profile * heard.loudness[band];
            prominence += profile * heard.prominence[band];
            likeness += profile * (kept[leader] + INERTIA / BANDS as f32);
            norm += profile * profile;
            *kept = profile * PROFILE_KEEP;
        }
        self.voted_loudness = self.voted_loudness * PROFILE_KEEP + heard.voted_loudness;
        let per_weight = 1.0 / weight;
        let change = ((now - self.voted_loudness) * per_weight).clamp(-12.0, 6.0);
        self.persistence = (self.persistence - 0.15).max(change);
        traits.plain(change * 0.25 + 0.5);
        traits.plain(self.persistence * 0.3);
        traits.plain((prominence * per_weight).clamp(-4.0, 16.0) * 0.2 - 0.5);
        // A reflection sounds in the same bands as its source, and another source seldom does.
        traits.log(1.02 - likeness / (norm.sqrt() * norm[leader].sqrt()), 0.6, 1.2);
    }

    #[inline(always)]
    fn describe_power(&mut self, heard: &Heard, traits: &mut Writer) {
        for (index, rate) in [0.12, 0.02].into_iter().enumerate() {
            self.power[index] += (heard.power + 1e-16 - self.power[index]) * rate;
            self.total_power[index] += (heard.total_power + 1e-14 - self.total_power[index]) * rate;
            traits.log(self.power[index] / self.total_power[index] + 4e-3, 0.6, 2.0);
        }
        self.wind = (self.wind * 0.98).max(heard.wind + 1e-18);
        self.latest_power = (self.latest_power + heard.power + 1e-16) * 0.5;
        self.latest_total_power = (self.latest_total_power + heard.total_power + 1e-14) * 0.5;
        self.peak_power = (self.peak_power * 0.997).max(self.power[0]);
        self.peak_total_power = (self.peak_total_power * 0.997).max(self.total_power[0]);
        traits.log(self.power[0] / self.peak_power + 1e-4, 0.3, 1.0);
        traits.log(Lanes::splat(self.total_power[0] / self.peak_total_power + 1e-4), 0.3, 1.0);
    }

    /// The votes for a moving source keep to one side of a candidate that lags, where scattered ones only waver.
    #[inline(always)]
    fn describe_motion(&mut self, heard: &Heard, course: &Course, traits: &mut Writer) {
        let (wide, seen) = (&heard.views[1], heard.views[1].mean() - course.directions);
        for (axis, along) in course.axes.iter().zip(&course.frame) {
            let (now, lately, for_long) = (axis.seen[1], self.leads[0].dot(along), self.leads[1].dot(along));
            let (now, lately, for_long) =
                (traits.size(now, 0.1), traits.size(lately, 0.05), traits.size(for_long, 0.03));
            let (speed, gap) = (traits.size(axis.speeds[0], 0.2), traits.size(axis.offsets[0] - axis.offsets[1], 0.03));
            for &agreement in
                &[now * lately, now * speed, now * gap, lately * speed, for_long * speed, lately * gap, speed * gap]
            {
                traits.plain(agreement * 2.0);
            }
        }
        for (lead, (enough, rate)) in self.leads.iter_mut().zip([(1.0, 0.6), (6.0, 0.3)]) {
            let rate = wide.weight / (wide.weight + enough) * rate;
            *lead = *lead * (0.99 - rate) + seen * rate + Vectors::splat(Vec3::splat(1e-9));
        }
    }

    /// A field that really turns keeps on turning, and the way that the votes lead.
    #[inline(always)]
    fn describe_field(&mut self, turns: &[View; 2], course: &Course, traits: &mut Writer) {
        self.field = self.field * 0.975 + Vectors::splat(Vec3::splat(1e-9));
        for turn in turns {
            traits.log(turn.weight + 0.1, 0.6, -1.0);
        }
        for (axis, along) in in_turn(&course.axes).zip(&course.frame) {
            let (all, own, lately) = (
                traits.size(axis.field[0], 0.15),
                traits.size(axis.field[1], 0.2),
                traits.size(self.field.dot(along), 0.15),
            );
            let (speed, lead) = (soft_sign(axis.speeds[0], 0.2), soft_sign(self.leads[0].dot(along), 0.05));
            for &agreement in &[own * all, own * lately, own * speed, own * lead, lately * speed] {
                traits.plain(agreement * 2.0);
            }
            self.field = self.field + *along * (axis.field[1] * 0.025);
        }
    }

    /// How a candidate compares with its own best moments, and with its rivals.
    #[inline(always)]
    fn describe_standing(&mut self, weight: PerCandidate, directions: &Places, traits: &mut Writer) {
        self.peak_weight = (self.peak_weight * 0.995).max(self.memories[0].weight);
        let is_stale = weight.zip(self.peak_weight * 0.04 + 1e-3, |now, bar| f32::from(now < bar));
        self.idle_s = (self.idle_s + STEP_S) * is_stale;
        self.age_s = (self.age_s + STEP_S).min(4.0);
        let strength = self.strength();
        let mut nearest_stronger = PerCandidate::splat(0.0);
        for slot in 0..CANDIDATES {
            let is_weaker = strength.zip(strength[slot], |own, other| f32::from(own < other));
            nearest_stronger = nearest_stronger.max(directions.along(directions.get(slot)) * is_weaker);
        }
        traits.log(weight + 1e-4, 0.25, 1.0);
        traits.log(self.peak_weight + 1e-3, 0.25, 0.0);
        traits.log(self.peak_weight / self.peak_weight.largest() + 1e-3, 0.4, 1.2);
        traits.log(self.memories[1].weight / self.memories[1].weight.largest() + 1e-3, 0.4, 1.2);
        traits.log(self.echo / self.memories[3].weight + 1e-3, 0.3, 0.0);
        traits.log(self.idle_s + 0.05, 0.6, 1.2);
        traits.log(self.age_s, 0.4, 0.4);
        traits.log(1.01 - nearest_stronger, 0.6, 1.0);
    }

    /// What kind of scene this has been: restless or still, reverberant or dry, crowded or not.
    /// Returns the strongest candidate.
    #[inline(always)]
    fn describe_scene(&mut self, course: &Course, fits: &[Fit], traits: &mut Writer) -> usize {
        let mut weights = self.memories[2].weight;
        let strongest = weights.largest();
        let leader = weights.iter().position(|&weight| weight == strongest).unwrap_or(0);
        weights[leader] = 0.0;
        let travel = fits[2].direction.get(leader).distance(course.directions.get(leader));
        let seen = [
            1.0,
            travel.min(0.3),
            fits[1].scatter[leader].max(0.0),
            weights.largest() / strongest,
            self.field.get(leader).length(),
        ];
        for (mean, seen) in self.scene.iter_mut().zip(seen) {
            *mean += (seen - *mean) * strongest.min(1.0) * 0.002;
        }
        for (index, (usual, scale)) in [(0.04, 1.0), (0.012, 0.7), (0.2, 0.7), (0.15, 1.5)].into_iter().enumerate() {
            traits.log(Lanes::splat((self.scene[index + 1] / usual + 0.1) / (self.scene[0] + 0.1) + 0.05), scale, 0.0);
        }
        leader
    }

    /// Adds the votes of `from` to `into`.
    pub fn absorb(&mut self, into: usize, from: usize) {
        let sums = self
            .memories
            .iter_mut()
            .flat_map(Memory::sums)
            .chain(&mut self.profiles.0)
            .chain([&mut self.voted_loudness, &mut self.echo]);
        sums.for_each(|sum| sum[into] += sum[from]);
        self.peaks().for_each(|peak| peak[into] = peak[into].max(peak[from]));
        self.idle_s[into] = self.idle_s[into].min(self.idle_s[from]);
    }

    pub fn remove(&mut self, slot: usize) {
        self.leads.iter_mut().chain([&mut self.field]).for_each(|mean| mean.set(slot, Vec3::ZERO));
        let others = [&mut self.voted_loudness, &mut self.echo, &mut self.idle_s];
        self.memories
            .iter_mut()
            .flat_map(Memory::sums)
            .chain(&mut self.profiles.0)
            .chain(others)
            .for_each(|sum| sum[slot] = 0.0);
        self.peaks().for_each(|peak| peak[slot] = 0.0);
    }

    /// The values of which merged candidates keep the larger.
    fn peaks(&mut self) -> impl Iterator<Item = &mut PerCandidate> {
        self.power.iter_mut().chain([
            &mut self.wind,
            &mut self.latest_power,
            &mut self.peak_power,
            &mut self.peak_weight,
            &mut self.persistence,
            &mut self.age_s,
        ])
    }
}

/// Each band's weight in the votes for each candidate.
pub struct Profiles(pub [PerCandidate; BANDS]);

impl Default for Profiles {
    fn default() -> Self {
        Self([Lanes::ZERO; _])
    }
}
