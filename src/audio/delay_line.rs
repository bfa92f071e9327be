use std::ops::Range;

/// A change of the latency is a cross-fade of this long.
pub const FADE_MS: u32 = 10;

/// Delays every channel by the latency, bit for bit.
pub struct DelayLine {
    lines: Vec<Vec<f32>>,
    position: usize,
    /// The samples in the lines. They are not written while there is no delay.
    filled: usize,
    wanted: usize,
    /// The delay that is fading out, and the one in use, with the samples that the fade has left.
    delays: [usize; 2],
    fading: usize,
    fade: usize,
}

impl DelayLine {
    pub fn new(channels: usize, longest: usize, fade: usize) -> Self {
        let lines = vec![vec![0.0; longest + 1]; channels];
        Self { lines, position: 0, filled: 0, wanted: 0, delays: [0; 2], fading: 0, fade }
    }

    pub fn delay(&self) -> usize {
        self.wanted
    }

    /// Empties the line, and takes `delay` at once.
    pub fn reset(&mut self, delay: usize) {
        self.lines.iter_mut().for_each(|line| line[..delay].fill(0.0));
        (self.position, self.filled, self.wanted, self.delays, self.fading) = (delay, delay, delay, [delay; 2], 0);
    }

    /// The old delay goes on until the line holds enough for this one.
    pub fn set_delay(&mut self, delay: usize) {
        self.wanted = delay;
    }

    pub fn process(&mut self, bus: &mut [&mut [f32]], mut part: Range<usize>) {
        while !part.is_empty() {
            if self.fading == 0 && self.wanted != self.delays[1] && self.wanted <= self.filled {
                (self.delays, self.fading) = ([self.delays[1], self.wanted], self.fade);
            }
            let count = match self.fading {
                0 if (self.wanted, self.delays[1]) == (0, 0) => return self.filled = 0,
                0 if self.wanted > self.filled => part.len().min(self.wanted - self.filled),
                0 => part.len(),
                fading => part.len().min(fading),
            };
            self.pass(bus, part.start..part.start + count);
            part.start += count;
        }
    }

    fn pass(&mut self, bus: &mut [&mut [f32]], part: Range<usize>) {
        let Some(length) = self.lines.first().map(Vec::len) else { return };
        let wrap = |place: usize| if place >= length { place - length } else { place };
        for (channel, line) in bus.iter_mut().zip(&mut self.lines) {
            let mut place = self.position;
            for (n, sample) in channel[part.clone()].iter_mut().enumerate() {
                line[place] = *sample;
                *sample = line[wrap(place + length - self.delays[1])];
                if self.fading > 0 {
                    let old = line[wrap(place + length - self.delays[0])];
                    *sample += (old - *sample) * (self.fading - n) as f32 / self.fade as f32;
                }
                place = wrap(place + 1);
            }
        }
        self.position = (self.position + part.len()) % length;
        (self.filled, self.fading) = (length.min(self.filled + part.len()), self.fading.saturating_sub(part.len()));
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn any_change_of_delay_is_smooth_and_ends_exact() {
        let (mut rng, wave) = (StdRng::seed_from_u64(0), |n: usize| (0.01 * n as f32).sin());
        let (mut line, mut audio) = (DelayLine::new(1, 900, 200), Vec::from_iter((0..100_000).map(wave)));
        for first in (0..audio.len()).step_by(2_000) {
            let (hasty, delay) = (rng.random_range(0..=900), rng.random_range(0..=3) * 300);
            for (delay, part) in [(hasty, first..first + 150), (delay, first + 150..first + 2_000)] {
                line.set_delay(delay);
                line.process(&mut [&mut audio], part);
            }
            assert_eq!(audio[first + 1_999], wave(first + 1_999 - delay));
        }
        assert!(audio.windows(2).all(|pair| (pair[1] - pair[0]).abs() < 0.021));
    }
}
