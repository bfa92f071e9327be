//! What the editor shows. None of it is computed while the editor is closed.

use ormia_core::{Analyzer, Direction, Estimate, Frame, Notices, SpotFrame, Vec3, control::Controls};

use crate::shared::{Shared, lock};

/// The share of the heat, and of the meters' peaks, that is left after each estimate.
const HEAT_KEEP: f32 = 0.97;
const PEAK_KEEP: f32 = 0.97;

#[derive(Clone, Default)]
pub struct Snapshot {
    /// Counts the snapshots since activation, across seeks.
    pub serial: u64,
    pub estimate: Estimate,
    pub controls: Controls,
    pub notices: Notices,
    pub heat: Heat,
    /// Of the main bus's first order.
    pub peaks: Frame,
    pub spot_peaks: SpotFrame,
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
pub struct SnapshotWriter {
    snapshot: Snapshot,
    channel: triple_buffer::Input<Snapshot>,
}

impl SnapshotWriter {
    pub fn new(shared: &Shared) -> Self {
        let (channel, editor_end) = triple_buffer::triple_buffer(&Snapshot::default());
        *lock(&shared.snapshots) = Some(editor_end);
        Self { snapshot: Snapshot::default(), channel }
    }

    pub fn clear(&mut self) {
        self.snapshot.heat = Heat::default();
    }

    pub fn add_audio(&mut self, audio: &[Frame], spots: &[SpotFrame]) {
        raise_peaks(&mut self.snapshot.peaks, audio);
        raise_peaks(&mut self.snapshot.spot_peaks, spots);
    }

    pub fn publish(&mut self, estimate: &Estimate, controls: &Controls, analyzer: &Analyzer) {
        let snapshot = &mut self.snapshot;
        analyzer
            .votes()
            .filter(|(_, weight)| *weight > 1e-4)
            .for_each(|(vote, weight)| snapshot.heat.add(vote, weight));
        (snapshot.estimate, snapshot.controls) = (*estimate, *controls);
        (snapshot.serial, snapshot.notices) = (snapshot.serial + 1, analyzer.notices());
        self.channel.write(snapshot.clone());
        for (values, keep) in [
            (snapshot.heat.0.as_flattened_mut(), HEAT_KEEP),
            (&mut snapshot.peaks, PEAK_KEEP),
            (&mut snapshot.spot_peaks, PEAK_KEEP),
        ] {
            values.iter_mut().for_each(|value| *value = if *value > 1e-7 { *value * keep } else { 0.0 });
        }
    }
}

fn raise_peaks<const CHANNELS: usize>(peaks: &mut [f32; CHANNELS], audio: &[[f32; CHANNELS]]) {
    for frame in audio {
        *peaks = std::array::from_fn(|channel| peaks[channel].max(frame[channel].abs()).min(10.0));
    }
}
