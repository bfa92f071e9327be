//! A coarse trace of the audio that a take was made from, to tell when other audio lies under it.
//!
//! It goes by changes of level and by where the energy flows, so gain, gentle EQ, a codec or another sample rate leave
//! it as it is.

use glam::{Vec3, Vec4};

use super::{BLOCK_STEPS, Take};
use crate::{ESTIMATES_PER_SECOND, Frame};

pub const BLOCK_S: f64 = BLOCK_STEPS as f64 / ESTIMATES_PER_SECOND as f64;
const BAND_HZ: [f32; 2] = [200.0, 3_000.0];
/// Levels count in decibels from this. Below `SILENT` there may be only dither.
const FLOOR_DB: f32 = -140.0;
const SILENT: f32 = 40.0;
const FLOW_UNIT: f32 = 1.0 / 16.0;
/// A block differs if its level changes by this many decibels more or less, or its flow lies this far off.
const DIFFERENT: (f32, f32) = (2.5, 0.2);
/// A block that differs adds 2 to 4 to the doubt, and one that agrees takes 1. The take is stale from the first of these,
/// until no doubt is left.
const DOUBT: (f32, f32) = (7.0, 10.0);
/// Any two pauses agree, so they clear a stale take only this slowly.
const PAUSE_WORTH: f32 = 0.05;

/// The level around one block's start, or 0 if that is not known, and then the flow.
pub type Print = [u8; 4];

#[derive(Debug, Clone, Copy)]
pub(super) struct Trace {
    level: f32,
    flow: Vec3,
}

impl Trace {
    pub fn packed(self) -> Print {
        let [y, z, x] = (self.flow / FLOW_UNIT).round().to_array().map(|part| part as i8 as u8);
        [self.level.round().max(1.0) as u8, y, z, x]
    }

    fn unpacked([level, flow @ ..]: Print) -> Option<Self> {
        (level > 0)
            .then(|| Self { level: level.into(), flow: Vec3::from(flow.map(|part| f32::from(part as i8))) * FLOW_UNIT })
    }
}

/// Windows are triangles of two blocks, so that a shift of a few milliseconds changes little.
#[derive(Debug, Clone)]
pub(super) struct Printer {
    block_samples: f64,
    coefficients: [f32; 2],
    lows: [Vec4; 2],
    /// The next sample, counted from block 0, and the block that it lies in.
    position: i64,
    block: i64,
    /// Of the window that is ending, and of the next.
    sums: [Vec4; 2],
    /// How many of those began before the audio did.
    incomplete: u8,
}

impl Printer {
    pub fn new(sample_rate_hz: u32, position: i64) -> Self {
        let block_samples = BLOCK_S * f64::from(sample_rate_hz);
        let block = ((position as f64 + 0.5) / block_samples).floor() as i64;
        let is_on_edge = (block as f64 * block_samples).round() as i64 == position;
        let coefficients = BAND_HZ.map(|hz| 1.0 - (-std::f32::consts::TAU * hz / sample_rate_hz as f32).exp());
        let (lows, sums) = Default::default();
        Self { block_samples, coefficients, lows, position, block, sums, incomplete: 2 - u8::from(is_on_edge) }
    }

    /// Hands over the trace of each block that ends.
    pub fn push(
        &mut self,
        mut frames: impl ExactSizeIterator<Item = Frame>,
        mut on_block: impl FnMut(i64, Option<Trace>),
    ) {
        while frames.len() > 0 {
            let [start, end] = [0, 1].map(|later| ((self.block + later) as f64 * self.block_samples).round() as i64);
            let (per_sample, [mut low, mut band], mut sums) = (1.0 / (end - start) as f32, self.lows, self.sums);
            let count = frames.len().min((end - self.position) as usize);
            for (n, frame) in ((self.position - start) as i32..).zip(frames.by_ref().take(count)) {
                // The offsets keep the filters out of denormals.
                let frame = Vec4::from(frame) + 1e-12;
                low += (frame - low) * self.coefficients[0];
                band += (frame - low + 1e-12 - band) * self.coefficients[1];
                let products = (band * (2.0 * band.x)).with_x(band.length_squared()) * per_sample;
                let rising = products * (n as f32 * per_sample);
                sums = [sums[0] + products - rising, sums[1] + rising];
            }
            (self.lows, self.sums, self.position) = ([low, band], sums, self.position + count as i64);
            if self.position == end {
                let [power, flow @ ..] = sums[0].to_array();
                let trace = Trace { level: 10.0 * power.log10() - FLOOR_DB, flow: Vec3::from(flow) / power };
                on_block(self.block, (self.incomplete == 0 && sums[0].is_finite()).then_some(trace));
                (self.block, self.sums, self.incomplete) =
                    (self.block + 1, [sums[1], Vec4::ZERO], self.incomplete.saturating_sub(1));
                self.lows = self.lows.map(|state| if state.is_finite() { state } else { Vec4::ZERO });
            }
        }
    }
}

/// Compares audio with a take's fingerprint as it passes. It never allocates.
#[derive(Debug, Clone)]
pub struct Verifier {
    sample_rate_hz: u32,
    printer: Printer,
    /// The last block's level, as heard and as the take has it.
    last: Option<[f32; 2]>,
    doubt: f32,
    is_stale: bool,
}

impl Verifier {
    pub fn new(sample_rate_hz: u32) -> Self {
        Self { sample_rate_hz, printer: Printer::new(sample_rate_hz, 0), last: None, doubt: 0.0, is_stale: false }
    }

    /// Whether the audio that was last heard under the take is not its own.
    pub fn is_stale(&self) -> bool {
        self.is_stale
    }

    /// `frames` are in the take's format, from `time_s` on the timeline.
    pub fn push(&mut self, take: &Take, time_s: f64, frames: impl ExactSizeIterator<Item = Frame>) {
        let position = ((time_s - take.start_s) * f64::from(self.sample_rate_hz)).round() as i64;
        // Hosts round their positions.
        if position.abs_diff(self.printer.position) > u64::from(self.sample_rate_hz / 200) {
            (self.printer, self.last) = (Printer::new(self.sample_rate_hz, position), None);
        }
        let Self { printer, last, doubt, is_stale, .. } = self;
        printer.push(frames, |block, heard| {
            let block = usize::try_from(block).ok().filter(|&block| take.covered.contains(block as u64 * BLOCK_STEPS));
            let own = block.and_then(|block| Trace::unpacked(*take.fingerprint.get(block)?));
            // A muted track is no sign of a change.
            let pair = heard.zip(own).filter(|(heard, _)| heard.level > SILENT);
            let before = std::mem::replace(last, pair.map(|(heard, own)| [heard.level, own.level]));
            let Some((heard, own)) = pair else { return };
            let [change, own_change] =
                before.map_or([0.0; 2], |before| [heard.level - before[0], own.level - before[1]]);
            let off = heard.flow.distance(own.flow) / DIFFERENT.1;
            *doubt += match off > 1.0 || (change - own_change).abs() > DIFFERENT.0 {
                // Quiet sound may have gained a floor of noise.
                true if own.level < SILENT && heard.level < SILENT + 30.0 => 0.0,
                true => off.clamp(2.0, 4.0),
                false if *is_stale && own_change.abs() < DIFFERENT.0 => -PAUSE_WORTH,
                false => -1.0,
            };
            *doubt = doubt.clamp(0.0, DOUBT.1);
            *is_stale = *doubt >= DOUBT.0 || (*is_stale && *doubt > 0.0);
        });
    }
}
