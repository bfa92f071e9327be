//! Tells a wrong format from a faulty channel or capsule.

use glam::{Mat4, Vec4};

use super::{
    balance::{Balance, Covariance},
    notices::{Fault, Notices, Part},
    suspicion::{SUSPICIONS, Suspicion},
};
use crate::{Format, dsp::stft::Bins};

/// The tiles that a verdict needs: under a second of speech for a dead channel, and a second or two for the rest.
const MIN_TILES: (f32, f32) = (35.0, 80.0);
/// A channel is dead below this share of the mean power, −24 dB. A capsule's filters let more leak in, −15 dB.
const DEAD_SHARE: (f32, f32) = (0.004, 0.03);
/// A dry source may lie in its null, but then the mean square imbalance stays under this.
const EXACT: (f32, f32) = (0.0005, 0.02);
/// Z counts as empty below this share of X and Y's power.
const EMPTY_SHARE: f32 = 1e-4;
/// Real microphones' X, Y and Z lie this far over W, within this standard deviation.
const USUAL_DB: (f32, f32) = (0.4, 0.8);
/// The set format is doubted this far from that, and further by this over the root of the tiles' count.
const DOUBT_DB: (f32, f32) = (1.2, 14.0);
/// Z usually lies this far under the mean of X and Y, with this standard deviation.
const LOW_Z_DB: (f32, f32) = (1.0, 1.6);
/// X seldom lies under Y. This is the standard deviation where it does.
const WEAK_FRONT_DB: f32 = 2.2;
/// A second format is offered if it costs less than this more. Costs are squares of standard deviations.
const RUNNER_UP_COST: f32 = 5.0;
/// A smaller mean square imbalance needs no explaining.
const BALANCED: f32 = 0.02;
/// No sound field has a larger mean square imbalance.
const MAX_MEAN_SQUARE: f32 = 0.17;
/// A fault's correction must make the field this much more even than any format does. It may raise the mean square by
/// `.1`, or where the set format fits, must lower it by that.
const FAULT_GAIN: (f32, f32) = (0.3, 0.012);
/// Each further unit of evenness excuses this much more of it.
const SLACK_PER_GAIN: f32 = 0.06;
/// Capsules correlate at least this well. Omnidirectional ones do as well as `.1`.
const CAPSULE_CORRELATION: (f32, f32) = (0.1, 0.5);
/// A mismatched capsule lies this many decibels from all others in diffuse sound, and further by this over the root of
/// the tiles' count. Hard rooms with a healthy microphone come near that.
const MISMATCH_DB: (f32, f32) = (1.7, 26.0);
/// Mending it may raise the mean square imbalance by this factor, since a room's own is far larger.
const MISMATCH_SLACK: f32 = 1.2;
/// Fewer tiles than this may all hold one source's early reflections.
const MIN_DIFFUSE_TILES: f32 = 200.0;

#[derive(Debug, Clone)]
pub struct InputCheck {
    /// The format that the spectra were converted from.
    set: Format,
    balance: Balance,
    notices: Option<Notices>,
}

fn powers(basis: Mat4, covariance: &Covariance) -> Vec4 {
    let to_parts = basis.inverse();
    (to_parts * covariance.mean * to_parts.transpose()).diagonal().max(Vec4::splat(1e-9))
}

fn db(ratio: f32) -> f32 {
    10.0 * ratio.log10()
}

impl InputCheck {
    pub fn new(set: Format) -> Self {
        Self { set, balance: Balance::new(set), notices: None }
    }

    /// Takes the spectra of each hop that is not silent.
    pub fn add(&mut self, hop: u64, channels: &[Bins; 4]) {
        if !self.balance.add(hop, channels) {
            return;
        }
        self.notices = match self.dead_part() {
            Some(part) => {
                // More sound may yet show an empty X to be FuMa's Z.
                if !self.lacks_x() {
                    self.balance.forget();
                }
                Some(Notices { fault: Some(Fault::Dead(part)), is_doubtful: true, ..Notices::default() })
            }
            None if self.balance.all.tiles >= MIN_TILES.1 => Some(self.verdict()),
            None => self.notices.map(|_| Notices::default()),
        };
    }

    /// `None` until enough has been heard.
    pub fn notices(&self) -> Option<Notices> {
        self.notices
    }

    fn dead_part(&self) -> Option<Part> {
        let Balance { recent, recent_mean_square, .. } = &self.balance;
        let is_dead = |part: &Part| {
            let ((basis, index), is_capsule) = (part.basis(), matches!(part, Part::Capsule(_)));
            let (powers, (share, exact)) =
                (powers(basis, recent), if is_capsule { (DEAD_SHARE.1, EXACT.1) } else { (DEAD_SHARE.0, EXACT.0) });
            let is_exact = |format| format != self.set && self.mean_square(Suspicion::Format(format)) < EXACT.0;
            powers[index] < share * powers.element_sum() / 4.0
                && *recent_mean_square > exact
                && !Format::ALL.into_iter().any(is_exact)
        };
        // FuMa with no height has its fourth channel empty too, but then W is not the stronger.
        let [w, y, z, _] = self.balance.all.mean.diagonal().to_array();
        let is_flat_fuma = self.set == Format::AmbiX && self.lacks_x() && y + z > 1.1 * w;
        let channels = [Part::W, Part::Y].into_iter().chain((!is_flat_fuma).then_some(Part::X));
        let mut parts = channels.filter(|_| self.set != Format::AFormat).chain((0..4).map(Part::Capsule));
        parts.find(is_dead).filter(|_| recent.tiles >= MIN_TILES.0)
    }

    fn lacks_x(&self) -> bool {
        let [_, y, z, x] = self.balance.all.mean.diagonal().to_array();
        x < EMPTY_SHARE * (y + z)
    }

    fn mean_square(&self, suspicion: Suspicion) -> f32 {
        self.balance.mean_square(suspicion)
    }

    fn corrected_powers(&self, suspicion: Suspicion) -> Vec4 {
        let correction = suspicion.correction(self.set);
        (correction * self.balance.all.mean * correction.transpose()).diagonal()
    }

    fn verdict(&self) -> Notices {
        let formats = self.formats();
        let (better_format, other_format) = formats.map_or((None, None), |(best, other)| (Some(best), other));
        let fitting = Suspicion::Format(better_format.unwrap_or(self.set));
        let [_, y, z, x] = self.corrected_powers(fitting).to_array();
        let (best, is_flat) = (self.mean_square(fitting), z < EMPTY_SHARE * (x + y));
        let fault = self.fault(fitting).filter(|_| !is_flat);
        let unfit = (best > MAX_MEAN_SQUARE + 3.0 / self.balance.all.tiles.sqrt() + 0.1 * f32::from(is_flat))
            .then_some(Fault::Unfit);
        if let Some(fault) = fault.or(self.is_omnidirectional().then_some(Fault::Unfit)).or(unfit) {
            return Notices { fault: Some(fault), is_doubtful: true, ..Notices::default() };
        }
        // AmbiX and N3D differ only in gain, which bends no direction.
        let is_acn = |format: Format| matches!(format, Format::AmbiX | Format::N3d);
        let is_doubtful =
            formats.is_some() && ![Some(self.set), better_format, other_format].into_iter().flatten().all(is_acn);
        Notices { better_format, other_format, fault: None, no_height: is_flat && formats.is_none(), is_doubtful }
    }

    /// The least correlation between the channels as they came.
    fn least_correlation(&self) -> f32 {
        let to_raw = self.set.matrix().inverse();
        let raw = to_raw * self.balance.all.mean * to_raw.transpose();
        let correlation = |(a, b): (usize, usize)| raw.col(a)[b] / (raw.col(a)[a] * raw.col(b)[b] + 1e-12).sqrt();
        (0..4).flat_map(|a| (0..a).map(move |b| (a, b))).map(correlation).fold(1.0, f32::min)
    }

    /// An array's raw microphones all hear the same at low frequencies. As N3D, that would be a source on the diagonal.
    fn is_omnidirectional(&self) -> bool {
        let fits = |format| self.mean_square(Suspicion::Format(format)) < MAX_MEAN_SQUARE;
        let powers = powers(self.set.matrix(), &self.balance.all);
        powers.max_element() < 1.15 * powers.min_element()
            && self.least_correlation() > CAPSULE_CORRELATION.1
            && self.mean_square(Suspicion::Format(Format::AFormat)) > 1.4 * MAX_MEAN_SQUARE
            && !fits(self.set)
    }

    /// The format that fits, and perhaps a second, if the set one does not.
    fn formats(&self) -> Option<(Format, Option<Format>)> {
        let off_db = |format| self.balance.excess_db(format) - USUAL_DB.0;
        let cost = |format: Format| {
            let [_, y, z, x] = self.corrected_powers(Suspicion::Format(format)).to_array();
            // FuMa has Z where the others have X. One source's direction can outweigh that, so it counts for little.
            let height = (db(z / (x + y) * 2.0 + 1e-9).clamp(-4.0, 2.0) + LOW_Z_DB.0).max(0.0) / LOW_Z_DB.1;
            // Microphones are pointed at what they record.
            let side = db(y / (x + 1e-9) + 1e-9).clamp(0.0, 4.0) / WEAK_FRONT_DB;
            let is_empty = |power: f32| power < EMPTY_SHARE * (x + y + z);
            (off_db(format) / USUAL_DB.1).powi(2)
                + height * height
                + side * side
                + 20.0 * f32::from((is_empty(x) || is_empty(y)) && !is_empty(z))
        };
        let imbalance = |format| self.mean_square(Suspicion::Format(format));
        // A dry source in B-format has correlated channels too, but then that format fits it far better.
        let least = Format::ALL.into_iter().map(imbalance).fold(f32::MAX, f32::min);
        let is_capsules = self.least_correlation() > CAPSULE_CORRELATION.0
            && imbalance(Format::AFormat) < MAX_MEAN_SQUARE.min(10.0 * least + 1e-3);
        let doubt_db = DOUBT_DB.0 + DOUBT_DB.1 / self.balance.all.tiles.sqrt();
        // A missing Z lowers the balance, by up to this.
        let [_, y, z, x] = self.balance.all.mean.diagonal().to_array();
        let least_db = -doubt_db - if z < EMPTY_SHARE * (x + y) { 3.6 } else { 1.0 };
        let lacks_x = self.lacks_x() && imbalance(self.set) > BALANCED;
        if (least_db..doubt_db).contains(&off_db(self.set)) && !lacks_x {
            return None;
        }
        let mut b_formats = [Format::AmbiX, Format::N3d, Format::FuMa].map(|format| (format, cost(format)));
        b_formats.sort_unstable_by(|a, b| a.1.total_cmp(&b.1));
        let near =
            b_formats.into_iter().filter(|(_, cost)| *cost < b_formats[0].1 + RUNNER_UP_COST).map(|(format, _)| format);
        // Read as B-format, A-format balances like N3D, so only its correlation tells.
        let mut fitting = is_capsules.then_some(Format::AFormat).into_iter().chain(near);
        let best = fitting.next().filter(|&best| best != self.set)?;
        Some((best, fitting.find(|&other| other != self.set)))
    }

    /// How unlike an even, diffuse field the corrected covariance is, as a log likelihood, but for a constant.
    fn unevenness(&self, suspicion: Suspicion) -> f32 {
        let (correction, powers) = (suspicion.correction(self.set), self.corrected_powers(suspicion));
        4.0 * powers.dot(Vec4::new(1.0, 3.0, 3.0, 3.0)).ln() - 2.0 * correction.determinant().abs().ln()
    }

    /// One that explains the signal better than `format` does.
    fn fault(&self, format: Suspicion) -> Option<Fault> {
        let (to_beat, unevenness) = (self.mean_square(format), self.unevenness(format));
        let set_fits = format == Suspicion::Format(self.set);
        let least_slack = if set_fits { -FAULT_GAIN.1 } else { FAULT_GAIN.1 };
        let borne_out = |(suspicion, mean_square): (Suspicion, f32)| {
            let Suspicion::Fault(fault) = suspicion else { return None };
            let gain = unevenness - self.unevenness(suspicion);
            let slack = least_slack + SLACK_PER_GAIN * (gain - 1.0).max(0.0);
            let is_gross =
                to_beat > BALANCED && gain > FAULT_GAIN.0 && mean_square < (to_beat + slack).min(MAX_MEAN_SQUARE);
            let mends = (set_fits && mean_square < MISMATCH_SLACK * to_beat) || is_gross;
            let holds = match fault {
                Fault::Loud(Part::Capsule(capsule)) => mends && self.is_mismatched(capsule.into(), 1.0),
                Fault::Weak(Part::Capsule(capsule)) => mends && self.is_mismatched(capsule.into(), -1.0),
                Fault::Inverted(_) => is_gross,
                _ => is_gross && self.set != Format::AFormat,
            };
            holds.then_some((fault, gain))
        };
        let faults = SUSPICIONS.into_iter().zip(self.balance.mean_squares).filter_map(borne_out);
        faults.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(fault, _)| fault)
    }

    /// Whether diffuse sound is louder in one capsule than in all others, or with a `sign` of −1, quieter.
    fn is_mismatched(&self, capsule: usize, sign: f32) -> bool {
        let (levels_db, tiles) = (self.balance.capsules.mean_db * sign, self.balance.capsules.tiles);
        let others = (0..4).filter(|&other| other != capsule).map(|other| levels_db[other]);
        tiles >= MIN_DIFFUSE_TILES
            && levels_db[capsule] - others.fold(f32::MIN, f32::max) > MISMATCH_DB.0 + MISMATCH_DB.1 / tiles.sqrt()
    }
}
