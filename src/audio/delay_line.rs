/// Delays every channel by the look-ahead, bit for bit.
pub struct DelayLine {
    lines: Vec<Vec<f32>>,
    delay: usize,
    position: usize,
}

impl DelayLine {
    pub fn new(channels: usize, longest: usize) -> Self {
        Self { lines: (0..channels).map(|_| vec![0.0; longest]).collect(), delay: 0, position: 0 }
    }

    pub fn delay(&self) -> usize {
        self.delay
    }

    /// Also empties the line.
    pub fn set_delay(&mut self, delay: usize) {
        self.lines.iter_mut().for_each(|line| line[..delay].fill(0.0));
        (self.delay, self.position) = (delay, 0);
    }

    pub fn process(&mut self, bus: &mut [&mut [f32]], samples: usize) {
        let mut done = 0;
        while self.delay > 0 && done < samples {
            let count = (samples - done).min(self.delay - self.position);
            for (channel, line) in bus.iter_mut().zip(&mut self.lines) {
                channel[done..][..count].swap_with_slice(&mut line[self.position..][..count]);
            }
            (done, self.position) = (done + count, (self.position + count) % self.delay);
        }
    }
}
