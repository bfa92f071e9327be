//! Finds a spot file's place on the main recording's timeline, well enough for the analyser to find the rest.
//!
//! Stretches of the spot are correlated with the main recording, and a line is fitted to the offsets.

use anyhow::Result;
use realfft::{RealFftPlanner, num_complex::Complex32};

use super::{
    excerpts::{self, EXCERPT_S, Excerpt},
    stream::Clock,
    whitened::{MAIN_KNEE, RATE_HZ, SPOT_KNEE, WhitenedSignal},
};
use ormia_io::audio::{AudioFile, Recording};

/// How far apart two recorders may have been started.
const MAX_OFFSET: usize = 240 * RATE_HZ;
/// A peak's strength is its power over the mean around it. Unrelated sound gives about this much.
const CHANCE: f32 = 22.0;
/// Offsets that agree are believed if their strengths together exceed chance by this much.
const SIGNIFICANT: f32 = 16.0;
/// Offsets agree within a performer's movements and the room's reflections, plus the most that clocks drift.
const AGREEMENT_S: f64 = 0.06;
const MAX_DRIFT: f64 = 200e-6;
/// Over less than this, the analyser follows drift by itself, and movement would be taken for it.
const DRIFT_SPAN_S: f64 = 300.0;
/// A spot this near is left where it is, so that its delay stays the true one. Others are moved to lead by `LEAD_S`.
const IN_SYNC_S: f64 = 0.12;
const LEAD_S: f64 = 0.03;

pub fn whiten_main(mut main: Recording) -> Result<Vec<i8>> {
    let mut signal = WhitenedSignal::new(main.header.sample_rate_hz, MAIN_KNEE)?;
    let to_w = main.format.matrix().row(0);
    while let Some(frames) = main.read()? {
        signal.push(frames.iter().map(|&frame| to_w.dot(frame.into())))?;
    }
    Ok(signal.finish())
}

/// A file that cannot be placed stays where it is. The analyser then says whether it belongs.
pub fn find_clock(mut file: AudioFile, main: &[i8]) -> Result<Clock> {
    let mut excerpts = excerpts::read(&mut file, (main.len() + MAX_OFFSET).div_ceil(RATE_HZ))?;
    excerpts.sort_by(|a, b| b.power.total_cmp(&a.power));
    let (mut planner, mut whitened, mut near) = (RealFftPlanner::new(), Vec::new(), Vec::new());
    // Most files are in step, which is far quicker to confirm than to find.
    let needed = if file.seconds_read() > DRIFT_SPAN_S { excerpts.len() * 3 / 4 } else { excerpts.len().min(2) };
    for Excerpt { number, samples, .. } in excerpts {
        let mut signal = WhitenedSignal::new(file.header.sample_rate_hz, SPOT_KNEE)?;
        signal.push(samples.into_iter())?;
        let (start, excerpt) = whitened.push_mut((number * EXCERPT_S * RATE_HZ, signal.finish()));
        let offset = offset_of((*start, excerpt), (main, RATE_HZ), &mut planner);
        near.extend(
            offset.filter(|offset| offset.offset_s.abs() < IN_SYNC_S && offset.strength > CHANCE + SIGNIFICANT),
        );
        if near.len() == needed {
            return Ok(fit(&near));
        }
    }
    let far = |(start, excerpt): &(usize, Vec<i8>)| offset_of((*start, excerpt), (main, MAX_OFFSET), &mut planner);
    Ok(fit(&Vec::from_iter(whitened.iter().filter_map(far))))
}

/// At the spot's time `time_s`, the main recording's time is later by `offset_s`.
#[derive(Clone, Copy)]
struct Offset {
    time_s: f64,
    offset_s: f64,
    strength: f32,
}

/// Searches `most` samples either way.
fn offset_of(
    (start, excerpt): (usize, &[i8]),
    (main, most): (&[i8], usize),
    planner: &mut RealFftPlanner<f32>,
) -> Option<Offset> {
    let first = start.saturating_sub(most);
    let window = main.get(first..main.len().min(start + excerpt.len() + most))?;
    let size = (window.len() + excerpt.len()).next_power_of_two().max(2);
    let mut spectrum = |signal: &[i8]| {
        let (fft, mut padded) = (planner.plan_fft_forward(size), Vec::from_iter(signal.iter().copied().map(f32::from)));
        let mut bins = fft.make_output_vec();
        padded.resize(size, 0.0);
        fft.process(&mut padded, &mut bins).ok().map(|()| bins)
    };
    let mut cross: Vec<Complex32> =
        spectrum(excerpt)?.iter().zip(spectrum(window)?).map(|(spot, main)| spot.conj() * main).collect();
    let mut correlation = vec![0.0; size];
    planner.plan_fft_inverse(size).process(&mut cross, &mut correlation).ok()?;
    correlation.rotate_right(excerpt.len());
    // Repeated material matches at other offsets too, so files that are already in step get the benefit of the doubt.
    let (in_step, reach) = (start + excerpt.len() - first, (IN_SYNC_S * RATE_HZ as f64) as usize);
    correlation.iter_mut().take(in_step + reach).skip(in_step.saturating_sub(reach)).for_each(|value| *value *= 1.4);
    let peak = (0..size).max_by(|&a, &b| correlation[a].abs().total_cmp(&correlation[b].abs()))?;
    let around = &correlation[peak.saturating_sub(RATE_HZ)..size.min(peak + RATE_HZ)];
    let strength =
        correlation[peak].powi(2) / (around.iter().map(|value| value * value).sum::<f32>() / around.len() as f32);
    let seconds = |samples: usize| samples as f64 / RATE_HZ as f64;
    let offset_s = seconds(first + peak) - seconds(start + excerpt.len());
    (strength > CHANCE).then_some(Offset { time_s: seconds(start + excerpt.len() / 2), offset_s, strength })
}

/// The line through the best-supported group of offsets that agree.
fn fit(offsets: &[Offset]) -> Clock {
    let agreeing = |with: &Offset| -> Vec<Offset> {
        offsets
            .iter()
            .filter(|other| {
                (other.offset_s - with.offset_s).abs() < AGREEMENT_S + MAX_DRIFT * (other.time_s - with.time_s).abs()
            })
            .copied()
            .collect()
    };
    let support = |group: &Vec<Offset>| group.iter().map(|offset| offset.strength - CHANCE).sum::<f32>();
    let best = offsets.iter().map(agreeing).max_by(|a, b| support(a).total_cmp(&support(b)));
    let Some(group) = best.filter(|group| support(group) > SIGNIFICANT) else {
        return Clock::default();
    };
    let mean = |value: &dyn Fn(&Offset) -> f64| group.iter().map(value).sum::<f64>() / group.len() as f64;
    let (time_s, offset_s) = (mean(&|offset| offset.time_s), mean(&|offset| offset.offset_s));
    let variance = mean(&|offset| (offset.time_s - time_s).powi(2));
    let is_long = (12.0 * variance).sqrt() > DRIFT_SPAN_S;
    if group.iter().all(|offset| offset.offset_s.abs() < IN_SYNC_S)
        && (!is_long || group.iter().all(|offset| (offset.offset_s - offset_s).abs() < AGREEMENT_S / 2.0))
    {
        return Clock::default();
    }
    let drift =
        if is_long { mean(&|offset| (offset.time_s - time_s) * (offset.offset_s - offset_s)) / variance } else { 0.0 };
    Clock { start_s: offset_s - drift * time_s - LEAD_S, drift }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_hour_of_drift_is_fitted_and_a_false_peak_is_ignored() {
        let offset = |time_s: f64, offset_s| Offset { time_s, offset_s, strength: 50.0 };
        let mut offsets: Vec<_> =
            (0..16).map(|n| f64::from(n) * 225.0).map(|time_s| offset(time_s, -7.0 + 50e-6 * time_s)).collect();
        offsets.push(offset(500.0, 31.0));
        let clock = fit(&offsets);
        assert!((clock.start_s + 7.0 + LEAD_S).abs() < 1e-6 && (clock.drift - 50e-6).abs() < 1e-9);
        assert_eq!(fit(&[offset(5.0, 0.04), offset(15.0, 0.041)]), Clock::default());
    }
}
