use std::sync::Mutex;

use indicatif::{ProgressBar, ProgressStyle};

/// A bar on a terminal, and a line for each tenth elsewhere.
pub struct Progress {
    bar: ProgressBar,
    steps: u64,
    /// The sum and the count of losses since the last tenth.
    losses: Mutex<(f32, f32)>,
}

impl Progress {
    pub fn new(stage: &str, steps: usize) -> Self {
        let style = ProgressStyle::with_template("{prefix:26} {bar:30} {percent:>3}% {eta:>4} {msg}")
            .expect("a valid template");
        let bar = ProgressBar::new(steps as u64).with_style(style).with_prefix(stage.to_owned());
        Self { bar, steps: steps as u64, losses: Mutex::default() }
    }

    pub fn resume(&self, step: usize) {
        self.bar.set_position(step as u64);
        self.bar.reset_eta();
    }

    pub fn note_loss(&self, loss: f32) {
        let mut losses = self.losses.lock().expect("no holder panics");
        *losses = (losses.0 + loss, losses.1 + 1.0);
    }

    pub fn advance(&self) {
        let mut losses = self.losses.lock().expect("no holder panics");
        self.bar.inc(1);
        let tenths = |position: u64| position * 10 / self.steps;
        let done = tenths(self.bar.position());
        if done != tenths(self.bar.position() - 1) {
            let (sum, count) = std::mem::take(&mut *losses);
            let loss = if count > 0.0 { format!("loss {:.4}", sum / count) } else { String::new() };
            if self.bar.is_hidden() {
                eprintln!("{:26} {:3}% {:4} s {loss}", self.bar.prefix(), done * 10, self.bar.elapsed().as_secs());
            }
            self.bar.set_message(loss);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish();
    }
}
