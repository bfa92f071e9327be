use super::{
    BANDS, Judge, Votes,
    features::{Evidence, Past},
    judge::Activity,
    pulses::Pulses,
    spectrum::{BAND_CENTRES_HZ, BAND_WIDTHS, Spectrum},
    transform::{BIN_HZ, LEAKAGE, Transform},
    turning::Turning,
    wind::Wind,
};
use crate::{
    Frame,
    lanes::{Lanes, vectorized},
};

/// Takes AmbiX through the transform, the features and the judge to a frame of votes.
pub struct Listener {
    transform: Transform,
    spectrum: Spectrum,
    pulses: Pulses,
    past: Past,
    evidence: Evidence,
    activity: Activity,
    wind: Wind,
    turning: Turning,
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
            pulses: Pulses::default(),
            past: Past::default(),
            evidence: Evidence::default(),
            activity: Activity::default(),
            wind: Wind::default(),
            turning: Turning::default(),
            in_range: Lanes::splat(1.0),
            votes: Votes::default(),
            sounding: false,
        }
    }

    pub fn reset(&mut self) {
        self.transform.reset();
        self.forget();
    }

    /// Takes the next frame as the first after a silence.
    pub fn forget(&mut self) {
        self.sounding = false;
    }

    /// Listens only to the bands that reach into this range.
    pub fn set_band(&mut self, low_hz: f32, high_hz: f32) {
        self.pulses.set_band(low_hz, high_hz);
        self.in_range = BAND_CENTRES_HZ.zip(BAND_WIDTHS * (BIN_HZ / 2.0), |centre, reach| {
            f32::from(centre + reach >= low_hz && centre - reach <= high_hz)
        });
    }

    pub fn transform(&self) -> &Transform {
        &self.transform
    }

    /// Takes up to [`Transform::samples_to_next_frame`] samples, and tells whether they end a frame.
    pub fn push(&mut self, ambix: &[Frame], judge: &Judge) -> bool {
        let ends_frame = self.describe(ambix);
        if ends_frame && self.sounding {
            self.vote(judge);
        }
        ends_frame
    }

    /// The part of [`Self::push`] that comes before the judge.
    pub fn describe(&mut self, ambix: &[Frame]) -> bool {
        if !self.transform.push(ambix) {
            return false;
        }
        let was_sounding = std::mem::replace(&mut self.sounding, !self.transform.is_silent());
        if self.sounding {
            if !was_sounding {
                (self.past, self.activity, self.wind, self.turning) = Default::default();
                self.pulses.forget();
            }
            self.transform.run();
            self.measure();
        }
        true
    }

    fn measure(&mut self) {
        vectorized(
            #[inline(always)]
            || {
                self.spectrum.measure(&self.transform.channels);
                self.pulses.measure(&self.transform.channels);
                let leakage = self.spectrum.flow.energy.largest() * LEAKAGE;
                // The judge looks across bands, so what is out of range must be gone before it looks.
                if self.in_range.sum() < BANDS as f32 {
                    self.spectrum.scale(&self.in_range);
                }
                // Leakage would pass for a plane wave. Under this much energy it is noise.
                self.spectrum.flow.energy += self.in_range * leakage;
            },
        );
        vectorized(
            #[inline(always)]
            || self.past.describe(&self.spectrum, &self.pulses, &mut self.evidence),
        );
    }

    fn vote(&mut self, judge: &Judge) {
        vectorized(
            #[inline(always)]
            || {
                judge.run(&self.evidence, &mut self.activity);
                self.votes.direction = self.activity.mix(&self.evidence).normalize();
                self.votes.weight = self.activity.weight() * self.in_range;
                self.votes.calm = self.wind.calm(&self.spectrum);
                let in_use = Lanes::load(&(self.votes.calm * self.in_range).0);
                self.votes.turn = self.turning.measure(&self.transform.channels, in_use);
                self.votes.bearing = self.evidence.bearing;
                self.votes.power = self.spectrum.pressure * BAND_WIDTHS;
                // Gusts change the field as turning would, also in bands that they do not fill.
                self.votes.turn.turn = self.votes.turn.turn * self.wind.stillness();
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
