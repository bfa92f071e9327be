//! What the user should know about the input.

use std::ops::Range;

use glam::Mat4;

use crate::{ESTIMATES_PER_SECOND, Format};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Notices {
    /// The format that the signal fits, where it clearly does not fit the one that is set.
    pub better_format: Option<Format>,
    /// A less likely format that the signal fits too.
    pub other_format: Option<Format>,
    /// Only where no format would explain the signal.
    pub fault: Option<Fault>,
    /// The Z channel is empty, so every elevation reads 0°.
    pub no_height: bool,
    /// Whether any of that makes the directions wrong.
    pub is_doubtful: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    Dead(Part),
    Inverted(Part),
    Loud(Part),
    Weak(Part),
    SwappedWithW(Part),
    /// Sound is heard, but nothing that Ormia knows would make it a sound field.
    Unfit,
}

/// From 0: W, Y, Z and X, or the capsules in A-format's order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Channel(u8),
    Capsule(u8),
}

impl Part {
    pub const W: Self = Self::Channel(0);
    pub const Y: Self = Self::Channel(1);
    pub const Z: Self = Self::Channel(2);
    pub const X: Self = Self::Channel(3);

    /// The matrix that takes it and its three fellows to AmbiX, and its place among them.
    pub(super) fn basis(self) -> (Mat4, usize) {
        match self {
            Self::Channel(index) => (Mat4::IDENTITY, index.into()),
            Self::Capsule(index) => (Format::AFormat.matrix(), index.into()),
        }
    }

    /// Among the channels of `format`, from 0.
    pub(super) fn place(self, format: Format) -> usize {
        match self {
            Self::Channel(index) if format == Format::FuMa => [0, 2, 3, 1][usize::from(index)],
            _ => self.basis().1,
        }
    }

    fn name(self, format: Format) -> String {
        let (index, number) = (self.basis().1, self.place(format) + 1);
        let capsule = ["front-left-up", "front-right-down", "back-left-down", "back-right-up"][index];
        match self {
            Self::Channel(_) => format!("channel {number} ({})", ["W", "Y", "Z", "X"][index]),
            Self::Capsule(_) if format == Format::AFormat => format!("channel {number} (the {capsule} capsule)"),
            Self::Capsule(_) => format!("the microphone's {capsule} capsule"),
        }
    }
}

impl Fault {
    /// For an input that is read as `format`.
    pub fn describe(self, format: Format) -> String {
        match self {
            Self::Dead(part) => format!("{} is dead", part.name(format)),
            Self::Inverted(part) => format!("{} is inverted", part.name(format)),
            Self::Loud(part) => format!("{} is too loud for the others", part.name(format)),
            Self::Weak(part) => format!("{} is too quiet for the others", part.name(format)),
            Self::SwappedWithW(part) => {
                format!("the channels are out of order: W seems to be on channel {}", part.place(format) + 1)
            }
            Self::Unfit => format!("sound was heard, but it does not fit {}, or any other format", format.name()),
        }
    }
}

/// A dead channel is noticed within this many steps of sound.
const NOTICING_STEPS: u64 = 3 * ESTIMATES_PER_SECOND as u64;

/// What was tracked meanwhile lingers for this long after it is back.
const RECOVERY_STEPS: u64 = 60;

/// The notices over a whole recording.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct NoticeLog {
    /// The steps in which a channel or capsule was dead.
    dropouts: Vec<(Fault, Range<u64>)>,
    /// The last notices that had heard a whole microphone. They hold for all of the recording.
    pub whole: Notices,
    /// The step at which the input was last known to be alive, and the latest.
    alive_step: u64,
    step: u64,
}

impl NoticeLog {
    /// Takes each step's notices, or `None` until there is enough sound for any.
    pub fn push(&mut self, step: u64, notices: Option<Notices>) {
        let before = std::mem::replace(&mut self.step, step);
        match (notices, self.dropouts.last_mut()) {
            (Some(Notices { fault: Some(fault @ Fault::Dead(_)), .. }), last) => match last {
                Some((same, steps)) if *same == fault && steps.end > before => steps.end = step + 1,
                _ => self.dropouts.push((fault, self.alive_step.saturating_sub(NOTICING_STEPS)..step + 1)),
            },
            (Some(notices), _) => (self.whole, self.alive_step) = (notices, step),
            (None, _) => {}
        }
    }

    pub fn dropouts(&self) -> &[(Fault, Range<u64>)] {
        &self.dropouts
    }

    /// Those in which directions cannot be trusted.
    pub(crate) fn doubtful_steps(&self) -> impl Iterator<Item = Range<u64>> {
        let dropouts = self.dropouts.iter().map(|(_, steps)| steps.start..steps.end + RECOVERY_STEPS);
        dropouts.chain(self.whole.is_doubtful.then_some(0..self.step + 1))
    }

    /// Whether they cannot be at any time.
    pub fn is_all_doubtful(&self) -> bool {
        self.whole.is_doubtful || self.dropouts.first().is_some_and(|(_, steps)| *steps == (0..self.step + 1))
    }
}
