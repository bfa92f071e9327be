/// Positions may stray by this much without being a seek: hosts round them, and tempo maps and varispeed bend them.
const SLACK_S: f64 = 0.02;

/// Watches the host's transport for jumps.
#[derive(Default)]
pub struct Playhead {
    /// The last block's position and length, if it was playing.
    last: Option<(f64, f64)>,
}

impl Playhead {
    /// Whether playback starts or jumps here. `position_s` is `None` while the transport stands still.
    pub fn jumps(&mut self, position_s: Option<f64>, block_s: f64) -> bool {
        match (std::mem::replace(&mut self.last, position_s.map(|position_s| (position_s, block_s))), position_s) {
            // Some hosts never move the position.
            (Some((last_s, length_s)), Some(now_s)) => {
                now_s != last_s && (now_s - last_s - length_s).abs() > SLACK_S.max(length_s)
            }
            (_, now_s) => now_s.is_some(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn starts_seeks_and_loops_are_jumps_and_nothing_else_is() {
        let mut playhead = Playhead::default();
        let positions = [None, Some(5.0), Some(5.01), Some(5.021), Some(5.021), Some(9.0), Some(2.0), None, Some(2.01)];
        assert_eq!(
            positions.map(|position| playhead.jumps(position, 0.01)),
            [false, true, false, false, false, true, true, false, true]
        );
    }
}
