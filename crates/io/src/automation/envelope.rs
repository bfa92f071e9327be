//! Automation as straight lines between few points.

use std::io::{self, Write};

use ormia_core::control::Quantity;

use super::ControlLog;

/// A change this large within one step is a jump, such as the one at ±180°, and is never drawn as a ramp.
const JUMP: f32 = 0.04;

/// Two points at one time make a jump.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Point {
    time_s: f64,
    value: f32,
}

/// Swing-door thinning: a line goes on while some slope keeps it within the tolerance of every value that it passes.
struct SwingDoor {
    points: Vec<(u32, f32)>,
    tolerance: f32,
    step: u32,
    slopes: (f32, f32),
}

impl SwingDoor {
    fn line_to(&mut self, step: u32, value: f32) {
        let narrowed = |door: &Self| {
            let &(from_step, from_value) = door.points.last().expect("a line starts with a point");
            let slope_to = |value: f32| (value.clamp(0.0, 1.0) - from_value) / (step - from_step) as f32;
            (door.slopes.0.max(slope_to(value - door.tolerance)), door.slopes.1.min(slope_to(value + door.tolerance)))
        };
        if step > self.step {
            let (lowest, highest) = narrowed(self);
            if lowest > highest {
                self.end_line();
            }
            (self.slopes, self.step) = (narrowed(self), step);
        }
    }

    fn end_line(&mut self) {
        let &(from_step, from_value) = self.points.last().expect("a line starts with a point");
        if self.step > from_step {
            let value = from_value + self.slopes.0.midpoint(self.slopes.1) * (self.step - from_step) as f32;
            self.points.push((self.step, value.clamp(0.0, 1.0)));
        }
        self.slopes = (f32::NEG_INFINITY, f32::INFINITY);
    }
}

pub fn thin(log: &ControlLog, slot: usize, quantity: Quantity) -> impl Iterator<Item = Point> {
    let values = || log.entries(slot).map(|entry| (entry.step, entry.value(quantity)));
    let start = values().next().expect("the slot had a source");
    let mut door =
        SwingDoor { points: vec![start], tolerance: log.tolerance(quantity), step: start.0, slopes: (0.0, 0.0) };
    door.end_line();
    for ((_, held), (step, value)) in values().zip(values().skip(1)) {
        door.line_to(step - 1, held);
        if (value - held).abs() > JUMP {
            door.line_to(step, held);
            door.end_line();
            door.points.push((step, value));
        } else {
            door.line_to(step, value);
        }
    }
    door.end_line();
    door.points.into_iter().map(|(step, value)| Point { time_s: log.time_s(step), value })
}

pub fn write_seconds(mut points: impl Iterator<Item = Point>, out: &mut impl Write) -> io::Result<()> {
    points.try_for_each(|point| writeln!(out, "{:.6}\t{:.6}", point.time_s, point.value))
}

pub fn write_reaper_item(
    points: impl Iterator<Item = Point>,
    end_s: f64,
    tempo_bpm: f64,
    out: &mut impl Write,
) -> io::Result<()> {
    const LINEAR: u8 = 0;
    const SQUARE: u8 = 1;
    let beats = |time_s: f64| time_s * tempo_bpm / 60.0;
    writeln!(out, "SRCLEN {:.6}\nLFO 0 0 0 0 0 0 0", beats(end_s))?;
    let mut points = points.peekable();
    while let Some(point) = points.next() {
        // The point before a jump stands a millisecond early and holds, so that no two points share a time.
        let jumps = points.peek().is_some_and(|next| next.time_s == point.time_s);
        let (time_s, shape) = if jumps { ((point.time_s - 0.001).max(0.0), SQUARE) } else { (point.time_s, LINEAR) };
        writeln!(out, "PPT {:.6} {:.6} {shape}", beats(time_s), point.value)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use ormia_core::Direction;
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;
    use crate::automation::control_log::tests::log_of;

    fn value_at(points: &[Point], time_s: f64) -> f32 {
        let next = points.partition_point(|point| point.time_s <= time_s + 1e-9);
        let (from, to) = (points[next - 1], points.get(next));
        to.map_or(from.value, |to| {
            from.value + (to.value - from.value) * ((time_s - from.time_s) / (to.time_s - from.time_s)) as f32
        })
    }

    #[test]
    fn thinned_paths_stay_within_half_a_degree_and_never_sweep() {
        for seed in 0..20 {
            let mut rng = StdRng::seed_from_u64(seed);
            let (mut angles, mut speeds) = ([170.0f32, 0.0], [0.0; 2]);
            let mut wander = || {
                if rng.random_bool(0.01) {
                    speeds = [rng.random_range(-2.0..2.0), rng.random_range(-0.7..0.7)]
                        .map(|speed| speed * f32::from(rng.random_bool(0.7)));
                }
                angles = [0, 1].map(|axis| angles[axis] + speeds[axis] + rng.random_range(-0.05..0.05));
                Direction::from_degrees(angles[0], angles[1])
            };
            let path: Vec<Direction> = (0..3000).map(|_| wander()).collect();
            let log = log_of(path.iter().copied().map(Some));
            let [azimuths, elevations] =
                [Quantity::Azimuth, Quantity::Elevation].map(|quantity| Vec::from_iter(thin(&log, 0, quantity)));
            assert!(azimuths.len() + elevations.len() < path.len() / 8);
            let at = |time_s| {
                Direction::from_degrees(
                    value_at(&azimuths, time_s) * 360.0 - 180.0,
                    value_at(&elevations, time_s) * 180.0 - 90.0,
                )
            };
            for (step, truth) in (1..).zip(&path) {
                assert!(at(f64::from(step) / 100.0).angle_deg(*truth) < 0.5, "seed {seed}, step {step}");
                assert!(at(f64::from(step) / 100.0 + 0.005).angle_deg(*truth) < 2.0, "seed {seed}, after step {step}");
            }
        }
    }

    #[test]
    fn a_reaper_item_counts_beats_and_jumps_squarely() {
        let [before, after] = [179.0, -179.0].map(|azimuth| Some(Direction::from_degrees(azimuth, 0.0)));
        let log = log_of([vec![before; 99], vec![after; 101]].concat());
        let mut text = Vec::new();
        write_reaper_item(thin(&log, 0, Quantity::Azimuth), log.end_s(), 90.0, &mut text).unwrap();
        let expected = "SRCLEN 3.000000\nLFO 0 0 0 0 0 0 0\nPPT 0.015000 0.997223 0\nPPT 1.498500 0.997223 1\nPPT 1.500000 0.002777 0\n";
        assert_eq!(String::from_utf8(text).unwrap(), expected);
    }
}
