//! What the editor shows. None of it is computed while the editor is closed.

use ormia_core::{Analyzer, Direction, Estimate, Frame, Notices, Vec3, control::Controls};

use crate::shared::{Shared, lock};

/// The share of the heat, and of the meters' peaks, that is left after each estimate.
const HEAT_KEEP: f32 = 0.97;
const PEAK_KEEP: f32 = 0.97;

#[derive(Clone, Default)]
pub struct Snapshot {
    /// Counts every estimate since activation, across seeks.
    pub serial: u64,
    pub estimate: Estimate,
    pub controls: Controls,
    pub notices: Notices,
    pub heat: Heat,
    /// The main bus's first four channels, and the spots.
    pub peaks: [Frame; 2],
}

/// The recent votes on an equirectangular grid: columns from behind on the left, rows from straight up.
#[derive(Clone)]
pub struct Heat(pub [[f32; Heat::COLUMNS]; Heat::ROWS]);

impl Heat {
    pub const COLUMNS: usize = 60;
    pub const ROWS: usize = 31;
    const CELL_DEG: f32 = 6.0;

    /// Column `COLUMNS` is column 0 again.
    pub fn angles_deg(row: usize, column: usize) -> (f32, f32) {
        (180.0 - column as f32 * Self::CELL_DEG, 90.0 - row as f32 * Self::CELL_DEG)
    }

    fn add(&mut self, vote: Vec3, weight: f32) {
        let Some(direction) = Direction::new(vote) else { return };
        let [row, column] = [90.0 - direction.elevation_deg(), 180.0 - direction.azimuth_deg()]
            .map(|angle| (angle / Self::CELL_DEG).round() as usize);
        self.0[row.min(Self::ROWS - 1)][column % Self::COLUMNS] += weight;
    }
}

impl Default for Heat {
    fn default() -> Self {
        Self([[0.0; _]; _])
    }
}

/// The engine's end of the channel to the editor.
pub struct Camera {
    snapshot: Snapshot,
    channel: triple_buffer::Input<Snapshot>,
}

impl Camera {
    pub fn new(shared: &Shared) -> Self {
        let (channel, editor_end) = triple_buffer::triple_buffer(&Snapshot::default());
        *lock(&shared.snapshots) = Some(editor_end);
        Self { snapshot: Snapshot::default(), channel }
    }

    pub fn clear(&mut self) {
        self.snapshot.heat = Heat::default();
    }

    /// Takes in some audio, and the votes of the frame that it has ended, if any.
    pub fn expose(&mut self, audio: &[Frame], spots: &[Frame], ended_frame: Option<&Analyzer>) {
        for (peaks, frames) in self.snapshot.peaks.iter_mut().zip([audio, spots]) {
            for frame in frames {
                *peaks = std::array::from_fn(|channel| peaks[channel].max(frame[channel].abs()).min(10.0));
            }
        }
        let votes = ended_frame.into_iter().flat_map(Analyzer::votes);
        votes.filter(|(_, weight)| *weight > 1e-4).for_each(|(vote, weight)| self.snapshot.heat.add(vote, weight));
    }

    pub fn publish(&mut self, estimate: &Estimate, controls: &Controls, analyzer: &Analyzer) {
        let snapshot = &mut self.snapshot;
        (snapshot.estimate, snapshot.controls) = (*estimate, *controls);
        (snapshot.serial, snapshot.notices) = (snapshot.serial + 1, analyzer.notices());
        self.channel.write(snapshot.clone());
        for (values, keep) in
            [(snapshot.heat.0.as_flattened_mut(), HEAT_KEEP), (snapshot.peaks.as_flattened_mut(), PEAK_KEEP)]
        {
            values.iter_mut().for_each(|value| *value = if *value > 1e-7 { *value * keep } else { 0.0 });
        }
    }
}
