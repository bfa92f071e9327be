//! Describes each candidate to the follower, in ways that do not change when the scene is turned or mirrored.

use glam::Vec3;

use super::{
    CANDIDATES, PerCandidate,
    follower::{Brief, FITS},
    memory::{Fit, Memory, STEP_S},
};
use crate::{
    full::{BANDS, FRAMES_PER_STEP, Votes},
    lanes::{Lanes, Vectors},
};

pub const TRAITS: usize = 68;
/// How long each memory lasts.
pub const SPANS_S: [f32; 4] = [0.05, 0.16, 0.5, 2.5];
/// A candidate with no fresh votes for this long is dropped.
const PATIENCE_S: f32 = 10.0;
/// A constant vote for where a candidate already is, which keeps every sum well above the denormals.
const INERTIA: f32 = 1e-6;
/// Votes count for less the further they are from a candidate, so widely scattered ones understate how far off it is.
/// A second set of memories makes up for that, by stretching each offset this much further.
const STRETCH: f32 = 1.8;
/// How much of its spectral profile a candidate keeps in each step.
const PROFILE_KEEP: f32 = 0.99;

/// What arrived during one step.
#[derive(Default)]
pub struct Heard {
    /// For each candidate: its share of each band's vote, the sum of those votes, and the power from its direction.
    shares: [Lanes<BANDS>; CANDIDATES],
    sums: Vectors<CANDIDATES>,
    power: PerCandidate,
    /// The power of wind that seems to come from its direction.
    wind: PerCandidate,
    frames: u32,
    total_weight: f32,
    total_power: f32,
    loudness: Lanes<BANDS>,
    prominence: Lanes<BANDS>,
}

impl Heard {
    #[inline(always)]
    pub fn claim(&mut self, slot: usize, direction: Vec3, share: Lanes<BANDS>, votes: &Votes) {
        self.shares[slot] += share;
        self.sums.set(slot, self.sums.get(slot) + votes.direction.weighted_sum(&share));
        // Fades out by 41°.
        let facing = (votes.bearing.along(direction) * 4.0 - 3.0).max(0.0);
        self.power[slot] += (facing * votes.power * votes.calm).sum() / FRAMES_PER_STEP as f32;
        self.wind[slot] += (facing * votes.power * (1.0 - votes.calm)).sum() / FRAMES_PER_STEP as f32;
    }

    #[inline(always)]
    pub fn add_frame(&mut self, votes: &Votes) {
        self.frames += 1;
        self.total_weight += votes.weight.sum();
        self.total_power += votes.power.sum() / FRAMES_PER_STEP as f32;
        (self.loudness, self.prominence) = (self.loudness.max(votes.loudness + 64.0), votes.prominence);
    }

    pub fn is_silent(&self) -> bool {
        self.frames == 0
    }

    pub fn clear(&mut self) {
        if !self.is_silent() {
            *self = Self::default();
        }
    }

    pub fn remove(&mut self, slot: usize) {
        (self.shares[slot], self.power[slot], self.wind[slot]) = Default::default();
        self.sums.set(slot, Vec3::ZERO);
    }
}

/// What is remembered of each candidate.
#[derive(Default)]
pub struct History {
    memories: [Memory; SPANS_S.len()],
    stretched: [Memory; SPANS_S.len()],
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
    /// The bands that have voted for each candidate, and how loud they were then.
    profiles: [Lanes<BANDS>; CANDIDATES],
    voted_loudness: PerCandidate,
    /// How its bands compare with that, as a peak that falls slowly.
    persistence: PerCandidate,
    /// Its weight times the weight that others had just before: high for a reflection.
    echo: PerCandidate,
    peak_weight: PerCandidate,
    /// The mean lead of a short memory over a longer one.
    drift: Vectors<CANDIDATES>,
    /// Over the last several seconds: the weight of the strongest candidate, and that times how far it drifted,
    /// how far its votes scattered, and how strong its nearest rival was.
    scene: [f32; 4],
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

    pub fn share(&self) -> PerCandidate {
        self.latest_power / self.latest_total_power
    }

    pub fn has_faded(&self, slot: usize, faintest: f32) -> bool {
        self.memories[3].weight[slot] < faintest / 2.0 || self.idle_s[slot] > PATIENCE_S
    }

    /// Takes in one step, and writes the follower's brief.
    #[inline(always)]
    pub fn advance(&mut self, heard: &Heard, directions: &Vectors<CANDIDATES>, brief: &mut Brief) {
        let mut traits = Writer { traits: &mut brief.traits, written: 0 };
        let weight = self.describe_spectra(heard, &mut traits);
        self.describe_power(heard, &mut traits);
        let others_before = self.total_weight[0] - self.memories[0].weight;
        self.echo = self.echo * (1.0 - STEP_S / SPANS_S[3]) + weight * (others_before.max(0.0) + INERTIA);

        let sum = heard.sums + *directions * INERTIA + Vectors::splat(Vec3::splat(1e-12));
        let stretched_sum = sum + (sum - *directions * sum.dot(directions)) * STRETCH;
        let [mut fits, mut stretched] = [[Fit::default(); SPANS_S.len()]; 2];
        for (index, span_s) in SPANS_S.into_iter().enumerate() {
            let (memory, total) = (&mut self.memories[index], &mut self.total_weight[index]);
            memory.advance(span_s, 1.0.into(), weight, &sum);
            *total = *total * (1.0 - STEP_S / span_s) + heard.total_weight + INERTIA;
            fits[index] = memory.fit(span_s);
            self.stretched[index].advance(span_s, 1.0.into(), weight, &stretched_sum);
            stretched[index] = self.stretched[index].fit(span_s);
            traits.distance(&fits[index].still, &stretched[index].still);
            traits.log(memory.weight + 1e-3, 0.25, 0.0);
            traits.log(memory.weight / *total + 1e-3, 0.4, 1.2);
            traits.log(fits[index].scatter.max(0.0) + 1e-5, 0.4, 3.2);
            traits.log(fits[index].steps, 0.6, -0.6 - 0.3 * index as f32);
            traits.plain((fits[index].mean_age_s * span_s.recip()).min(4.0) - 1.0);
            for (set, fit) in [&fits[index], &stretched[index]].into_iter().enumerate() {
                brief.places[set * FITS + 2 * index] = fit.still;
                brief.heights[set * FITS + 2 * index] = fit.centroid.along(brief.up);
                if index + 1 < SPANS_S.len() {
                    brief.places[set * FITS + 2 * index + 1] = fit.moving;
                    brief.heights[set * FITS + 2 * index + 1] = fit.moving.along(brief.up);
                    brief.velocities[set][index] = fit.velocity;
                }
            }
        }
        describe_motion(&stretched, directions, &mut traits);
        let level = 1.0 - directions.along(brief.up) * directions.along(brief.up);
        // Near a pole a height says little, so its pull is limited there.
        brief.lift = Vectors::splat(brief.up) * (1.1 / (level + 0.1));
        traits.log(level + 0.02, 0.7, 1.0);
        self.describe_climb(&stretched, brief.up, &mut traits);
        self.describe_drift(&stretched, &mut traits);
        self.describe_standing(weight, directions, &mut traits);
        self.describe_scene(&fits[2], &mut traits);
        debug_assert_eq!(traits.written, TRAITS);
    }

    /// Whether the bands that voted for a candidate still sound: all that a held note in a hall goes on showing.
    /// Returns each candidate's weight in this step.
    #[inline(always)]
    fn describe_spectra(&mut self, heard: &Heard, traits: &mut Writer) -> PerCandidate {
        let [mut weight, mut profile_weight, mut voted, mut now, mut prominence, mut pitch] = [PerCandidate::ZERO; 6];
        let ramp = Lanes::from_fn(|band| band as f32);
        for (slot, (profile, share)) in self.profiles.iter_mut().zip(&heard.shares).enumerate() {
            let share = *share + INERTIA / BANDS as f32;
            *profile = *profile * PROFILE_KEEP + share;
            (weight[slot], voted[slot]) = (share.sum(), (share * heard.loudness).sum());
            (profile_weight[slot], pitch[slot]) = (profile.sum(), (*profile * ramp).sum());
            (now[slot], prominence[slot]) = ((*profile * heard.loudness).sum(), (*profile * heard.prominence).sum());
        }
        self.voted_loudness = self.voted_loudness * PROFILE_KEEP + voted;
        let per_weight = 1.0 / profile_weight;
        let change = ((now - self.voted_loudness) * per_weight).clamp(-12.0, 6.0);
        self.persistence = (self.persistence - 0.15).max(change);
        traits.plain(change * 0.25 + 0.5);
        traits.plain(self.persistence * 0.3);
        traits.plain((prominence * per_weight).clamp(-4.0, 16.0) * 0.2 - 0.5);
        traits.plain(pitch * per_weight * 0.06 - 1.7);
        weight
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

    /// A moving source keeps its heading for a while, where a scattered one only wavers.
    #[inline(always)]
    fn describe_drift(&mut self, fits: &[Fit; SPANS_S.len()], traits: &mut Writer) {
        let lead = fits[1].still - fits[2].still;
        self.drift = self.drift * 0.985 + lead * 0.015 + Vectors::splat(Vec3::splat(1e-9));
        let length = self.drift.length();
        traits.log(length + 1e-3, 0.7, 4.0);
        traits.plain(self.drift.dot(&lead.normalize()) / length * 1.5);
        traits.plain((fits[0].still - fits[1].still).normalize().dot(&fits[2].velocity.normalize()) * 1.5);
        traits.distance(&fits[1].moving, &fits[2].moving);
    }

    /// The part of the motion that is up or down.
    #[inline(always)]
    fn describe_climb(&self, fits: &[Fit; SPANS_S.len()], up: Vec3, traits: &mut Writer) {
        for pair in fits.windows(2) {
            traits.log((pair[0].centroid - pair[1].centroid).along(up).map(f32::abs) + 3e-3, 0.7, 3.8);
            traits.log(pair[1].velocity.along(up).map(f32::abs) + 0.01, 0.6, 2.4);
        }
        traits.log(self.drift.along(up).map(f32::abs) + 1e-3, 0.7, 4.6);
    }

    /// How a candidate compares with its own best moments, and with its rivals.
    #[inline(always)]
    fn describe_standing(&mut self, weight: PerCandidate, directions: &Vectors<CANDIDATES>, traits: &mut Writer) {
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
        traits.log(weight + 1e-3, 0.25, 1.0);
        traits.log(self.peak_weight + 1e-3, 0.25, 0.0);
        traits.log(self.peak_weight / self.peak_weight.largest() + 1e-3, 0.4, 1.2);
        traits.log(self.memories[1].weight / self.memories[1].weight.largest() + 1e-3, 0.4, 1.2);
        traits.log(self.echo / self.memories[3].weight + 1e-3, 0.3, 0.0);
        traits.log(self.idle_s + 0.05, 0.6, 1.2);
        traits.log(self.age_s, 0.4, 0.4);
        traits.log(1.01 - nearest_stronger, 0.6, 1.0);
    }

    /// What kind of scene this has been: restless or still, reverberant or dry, crowded or not.
    #[inline(always)]
    fn describe_scene(&mut self, fit: &Fit, traits: &mut Writer) {
        let mut weights = self.memories[2].weight;
        let strongest = weights.largest();
        let leader = weights.iter().position(|&weight| weight == strongest).unwrap_or(0);
        weights[leader] = 0.0;
        let count = strongest.min(1.0);
        let seen = [1.0, self.drift.get(leader).length().min(0.3), fit.scatter[leader], weights.largest() / strongest];
        for (mean, seen) in self.scene.iter_mut().zip(seen) {
            *mean += (seen - *mean) * count * 0.002;
        }
        for (index, (usual, scale)) in [(0.04, 1.0), (0.012, 0.7), (0.2, 0.7)].into_iter().enumerate() {
            traits.log(Lanes::splat((self.scene[index + 1] / usual + 0.1) / (self.scene[0] + 0.1) + 0.05), scale, 0.0);
        }

        // A reflection sounds in the same bands as its source, and another source seldom does.
        let (leading, mut likeness, mut norm) = (self.profiles[leader], PerCandidate::ZERO, PerCandidate::ZERO);
        for (slot, profile) in self.profiles.iter().enumerate() {
            (likeness[slot], norm[slot]) = ((*profile * leading).sum(), (*profile * *profile).sum());
        }
        traits.log(1.02 - likeness / (norm.sqrt() * norm[leader].sqrt()), 0.6, 1.2);
    }

    /// Adds the votes of `from` to `into`.
    pub fn absorb(&mut self, into: usize, from: usize) {
        self.profiles[into] += self.profiles[from];
        let sums = self
            .memories
            .iter_mut()
            .chain(&mut self.stretched)
            .flat_map(Memory::sums)
            .chain([&mut self.voted_loudness, &mut self.echo]);
        sums.for_each(|sum| sum[into] += sum[from]);
        self.peaks().for_each(|peak| peak[into] = peak[into].max(peak[from]));
        self.idle_s[into] = self.idle_s[into].min(self.idle_s[from]);
    }

    pub fn remove(&mut self, slot: usize) {
        self.profiles[slot] = Lanes::ZERO;
        self.drift.set(slot, Vec3::ZERO);
        let others = [&mut self.voted_loudness, &mut self.echo, &mut self.idle_s];
        self.memories
            .iter_mut()
            .chain(&mut self.stretched)
            .flat_map(Memory::sums)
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

/// Whether short and long memories agree, and whether a steady motion explains their difference.
#[inline(always)]
fn describe_motion(fits: &[Fit; SPANS_S.len()], directions: &Vectors<CANDIDATES>, traits: &mut Writer) {
    for pair in fits.windows(2) {
        let (shorter, longer) = (&pair[0], &pair[1]);
        traits.distance(&shorter.still, &longer.still);
        traits.distance(&shorter.still, &longer.moving);
        traits.log(longer.velocity.length() + 0.01, 0.6, 1.8);
    }
    for pair in fits[1..].windows(2) {
        traits.plain(pair[0].velocity.normalize().dot(&pair[1].velocity.normalize()) * 1.5);
    }
    traits.distance(&fits[0].still, directions);
}

/// Lists traits, each brought to a range of about ±2.
struct Writer<'a> {
    traits: &'a mut [PerCandidate; TRAITS],
    written: usize,
}

impl Writer<'_> {
    #[inline(always)]
    fn plain(&mut self, value: PerCandidate) {
        self.traits[self.written] = value;
        self.written += 1;
    }

    #[inline(always)]
    fn log(&mut self, value: PerCandidate, scale: f32, offset: f32) {
        self.plain(value.log2() * scale + offset);
    }

    #[inline(always)]
    fn distance(&mut self, a: &Vectors<CANDIDATES>, b: &Vectors<CANDIDATES>) {
        let difference = *a - *b;
        self.log(difference.dot(&difference) + 1e-5, 0.35, 3.2);
    }
}
