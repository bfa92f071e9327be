//! A take's results, for the command and the editor alike.

use ormia_core::{
    control::Mapping,
    take::{Event, Playback},
};

use crate::{ControlLog, Row, RowGrid};

/// A row for each sounding source, every `interval_s`.
pub fn rows(take: &Playback, interval_s: f64) -> impl Iterator<Item = Row> {
    let grid = RowGrid { start_s: take.start_s, interval_s };
    take.estimates().flat_map(move |estimate| Vec::from_iter(grid.rows(&estimate)))
}

/// A row for the source that matters most, or for each spot.
pub fn summary(take: &Playback, time_s: f64) -> Vec<Row> {
    take.summary().into_iter().map(|source| Row::at(time_s, source)).collect()
}

/// A row for each sound.
pub fn events(take: &Playback) -> Vec<Row> {
    let row = |Event { start_step, end_step, source }| Row {
        time_s: take.time_s(start_step),
        end_s: take.time_s(end_step),
        source,
        name: take.name(take.reported_identity(source.track)),
    };
    take.events().into_iter().map(row).collect()
}

/// The slots' values, as the plugin plays them.
pub fn controls(take: &Playback, mapping: &Mapping) -> ControlLog {
    let mut log = ControlLog::new(take.start_s, mapping.scaling);
    // Each is in place from the very start.
    (0..)
        .zip(take.controls(mapping).take(1).chain(take.controls(mapping)))
        .for_each(|(step, controls)| log.push(step, &controls));
    log
}
