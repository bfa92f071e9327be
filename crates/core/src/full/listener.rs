use super::{
    BANDS, Judge, Votes,
    features::{Evidence, Past},
    judge::Activity,
    spectrum::{BAND_CENTRES_HZ, BAND_WIDTHS, Spectrum},
    transform::{BIN_HZ, Transform},
};
use crate::{
    Frame,
    lanes::{Lanes, vectorized},
};

/// Takes AmbiX through the transform, the features and the judge to a frame of votes.
pub struct Listener {
    transform: Transform,
    spectrum: Spectrum,
    past: Past,
    evidence: Evidence,
    activity: Activity,
    /// 1 for the bands inside the user's range, and 0 outside.
    in_range: Lanes<BANDS>,
    votes: Votes,
    sounding: bool,
}

impl Listener {
    pub fn new(sample_rate_hz: u32) -> Self {
        Self {
            transform: Transform::new(sample_rate_hz),
            spectrum: Spectrum::default(),
            past: Past::default(),
            evidence: Evidence::default(),
            activity: Activity::default(),
            in_range: Lanes::splat(1.0),
            votes: Votes::default(),
            sounding: false,
        }
    }

    pub fn reset(&mut self) {
        self.transform.reset();
        self.sounding = false;
    }

    /// Listens only to the bands that reach into this range.
    pub fn set_band(&mut self, low_hz: f32, high_hz: f32) {
        self.in_range = BAND_CENTRES_HZ.zip(BAND_WIDTHS * (BIN_HZ / 2.0), |centre, reach| {
            f32::from(centre + reach >= low_hz && centre - reach <= high_hz)
        });
    }

    pub fn samples_to_next_frame(&self) -> usize {
        self.transform.samples_to_next_frame()
    }

    pub fn position(&self) -> u64 {
        self.transform.position()
    }

    pub fn frames(&self) -> u64 {
        self.transform.frames()
    }

    /// Takes up to [`Self::samples_to_next_frame`] samples, and tells whether they end a frame.
    pub fn push(&mut self, ambix: &[Frame], judge: &Judge) -> bool {
        if !self.transform.push(ambix) {
            return false;
        }
        let was_sounding = std::mem::replace(&mut self.sounding, !self.transform.is_silent());
        if self.sounding {
            if !was_sounding {
                (self.past, self.activity) = Default::default();
            }
            self.transform.run();
            self.describe();
            self.vote(judge);
        }
        true
    }

    fn describe(&mut self) {
        vectorized(
            #[inline(always)]
            || self.spectrum.measure(&self.transform.channels),
        );
        vectorized(
            #[inline(always)]
            || self.past.describe(&self.spectrum, &mut self.evidence),
        );
    }

    fn vote(&mut self, judge: &Judge) {
        vectorized(
            #[inline(always)]
            || {
                judge.run(&self.evidence, &mut self.activity);
                self.votes.direction = self.activity.mix(&self.evidence).normalize();
                self.votes.weight = self.activity.weight() * self.in_range;
                self.votes.bearing = self.evidence.bearing;
                self.votes.power = self.spectrum.pressure * BAND_WIDTHS * self.in_range;
                self.votes.loudness = self.evidence.loudness;
                self.votes.prominence = self.evidence.prominence;
            },
        );
    }

    /// The latest frame's votes, or `None` if it was silent.
    pub fn votes(&self) -> Option<&Votes> {
        self.sounding.then_some(&self.votes)
    }

    /// What led to the latest votes.
    pub fn workings(&self) -> (&Evidence, &Activity) {
        (&self.evidence, &self.activity)
    }
}
