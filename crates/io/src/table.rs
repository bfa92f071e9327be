//! Sources as a table, with a row for each.

use std::io::Write;

use anyhow::Result;
use ormia_core::{ESTIMATES_PER_SECOND, Estimate, Source};

pub const DEFAULT_ROW_INTERVAL_S: f64 = 0.1;
/// Spreadsheets run a cell that starts with one of these.
const FORMULA_STARTS: [char; 7] = ['=', '+', '-', '@', '\t', '\r', ' '];

#[derive(Debug, Clone, PartialEq)]
pub struct Row {
    pub time_s: f64,
    /// An event lasts until then. For any other row it is `time_s`.
    pub end_s: f64,
    pub source: Source,
    /// Only an event has one.
    pub name: String,
}

impl Row {
    pub fn at(time_s: f64, source: Source) -> Self {
        Self { time_s, end_s: time_s, source, name: String::new() }
    }
}

/// The times that have rows.
#[derive(Debug, Clone, Copy)]
pub struct RowGrid {
    /// Where step 0 lies on the timeline.
    pub start_s: f64,
    /// At least one step.
    pub interval_s: f64,
}

impl RowGrid {
    /// The rows of the time, if there is one, for which `estimate` is the last that has heard nothing later.
    pub fn rows(self, estimate: &Estimate) -> impl Iterator<Item = Row> {
        let (step, steps_per_row) = (estimate.step as f64 - 1e-6, self.interval_s * f64::from(ESTIMATES_PER_SECOND));
        let number = (step / steps_per_row).ceil();
        let is_on_grid = number >= 1.0 && number * steps_per_row < step + 1.0;
        let time_s = self.start_s + number * self.interval_s;
        estimate.reported().filter(move |_| is_on_grid).map(move |source| Row::at(time_s, source))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RowStyle {
    Csv,
    /// DCASE metadata: `frame,class,source,azimuth,elevation` in whole degrees, with no header. The class is always 0.
    Dcase,
    /// As CSV, with a start and an end.
    Events,
    /// Events as regions, for REAPER's Region/Marker Manager.
    Markers,
    /// Events as an Audacity label track.
    Labels,
}

impl RowStyle {
    /// Whether it has a row for each sound, and not for each moment.
    pub fn lists_events(self) -> bool {
        matches!(self, Self::Events | Self::Markers | Self::Labels)
    }

    /// Whether one table can hold several inputs.
    pub fn names_files(self) -> bool {
        matches!(self, Self::Csv | Self::Events)
    }

    fn header(self) -> &'static [&'static str] {
        match self {
            Self::Csv => &["time_s", "track", "azimuth_deg", "elevation_deg", "confidence", "level_db"],
            Self::Events => {
                &["source", "start_s", "end_s", "azimuth_deg", "elevation_deg", "confidence", "level_db", "name"]
            }
            Self::Markers => &["#", "Name", "Start", "End", "Length"],
            Self::Dcase | Self::Labels => &[],
        }
    }
}

/// REAPER takes a time with colons as a clock time, whatever its ruler shows.
fn clock_time(seconds: f64) -> String {
    let ms = (seconds * 1e3).round() as u64;
    format!("{}:{:02}:{:02}.{:03}", ms / 3_600_000, ms / 60_000 % 60, ms / 1_000 % 60, ms % 1_000)
}

pub struct Rows<W: Write> {
    table: csv::Writer<W>,
    style: RowStyle,
    file: Option<String>,
    lacks_header: bool,
    written: u64,
}

impl<W: Write> Rows<W> {
    /// With `name_files`, rows end in the name given to [`Self::begin_file`].
    pub fn new(out: W, style: RowStyle, name_files: bool) -> Self {
        // Audacity takes quotes as they stand.
        let (delimiter, quotes) = if style == RowStyle::Labels {
            (b'\t', csv::QuoteStyle::Never)
        } else {
            (b',', csv::QuoteStyle::Necessary)
        };
        let table = csv::WriterBuilder::new().delimiter(delimiter).quote_style(quotes).from_writer(out);
        Self { table, style, file: name_files.then(String::new), lacks_header: !style.header().is_empty(), written: 0 }
    }

    /// The header waits for the first row, so that a job that fails leaves no table.
    fn write_header(&mut self) -> Result<()> {
        if std::mem::take(&mut self.lacks_header) {
            self.table
                .write_record(self.style.header().iter().copied().chain(self.file.is_some().then_some("file")))?;
        }
        Ok(())
    }

    pub fn begin_file(&mut self, path: &str) {
        // Such a path is relative, so this names the same file.
        let guard = if path.starts_with(FORMULA_STARTS) { "./" } else { "" };
        self.file = self.file.as_ref().map(|_| format!("{guard}{path}"));
    }

    pub fn write(&mut self, Row { time_s, end_s, source, name }: Row) -> Result<()> {
        self.write_header()?;
        let decimals = if self.style.names_files() { 2 } else { 0 };
        // Rounding must not leave the range (−180, 180], or print a negative zero.
        let [azimuth, elevation] = [source.direction.azimuth_deg(), source.direction.elevation_deg()].map(|angle| {
            let scale = 10f32.powi(decimals as i32);
            let rounded = (angle * scale).round() / scale + 0.0;
            format!("{:.decimals$}", if rounded == -180.0 { 180.0 } else { rounded })
        });
        let track = source.track.to_string();
        let (confidence, level) = (format!("{:.3}", source.confidence), format!("{:.1}", source.level_db));
        let guard = if name.starts_with(FORMULA_STARTS) && self.style != RowStyle::Labels { "'" } else { "" };
        let label = || format!("{guard}{name} az {azimuth} el {elevation} {:.0} dB", source.level_db);
        self.written += 1;
        match self.style {
            RowStyle::Events => {
                let row = [track, format!("{time_s:.3}"), format!("{end_s:.3}"), azimuth, elevation, confidence, level];
                self.table.write_record(row.iter().chain([&format!("{guard}{name}")]).chain(&self.file))?;
            }
            RowStyle::Markers => {
                let [start, end, length] = [time_s, end_s, end_s - time_s].map(clock_time);
                self.table.write_record([format!("R{}", self.written), label(), start, end, length])?;
            }
            RowStyle::Labels => self.table.write_record([format!("{time_s:.6}"), format!("{end_s:.6}"), label()])?,
            RowStyle::Csv => {
                let row = [format!("{time_s:.3}"), track, azimuth, elevation, confidence, level];
                self.table.write_record(row.iter().chain(&self.file))?;
            }
            // A frame is numbered by its start, and a row's time is its end.
            RowStyle::Dcase => {
                let frame = ((time_s * 10.0).round() as u64).saturating_sub(1);
                self.table.write_record([&frame.to_string(), "0", &track, &azimuth, &elevation])?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<W> {
        self.write_header()?;
        Ok(self.table.into_inner().map_err(|error| error.into_error())?)
    }
}

#[cfg(test)]
mod tests {
    use ormia_core::Direction;

    use super::*;

    fn text(style: RowStyle, file: Option<&str>) -> String {
        let mut rows = Rows::new(Vec::new(), style, file.is_some());
        rows.begin_file(file.unwrap_or_default());
        let direction = Direction::from_degrees(-179.999, -0.001);
        let source = Source { track: 7, direction, confidence: 0.5, level_db: -20.0, ..Source::default() };
        rows.write(Row { time_s: 0.3, end_s: 3_725.5, source, name: "Source 7".into() }).unwrap();
        String::from_utf8(rows.finish().unwrap()).unwrap()
    }

    #[test]
    fn any_interval_gives_each_time_once_from_the_last_estimate_before_it() {
        for interval_ms in [10, 15, 33, 40, 100, 125, 1_001] {
            let grid = RowGrid { start_s: 5.0, interval_s: interval_ms as f64 / 1e3 };
            let times_at = |step| {
                let rows = Vec::from_iter(grid.rows(&Estimate::new(step, 0, [Source::default()])));
                rows.into_iter().map(move |row| (step, (1e3 * row.time_s).round() as u64))
            };
            let expected = (1..).map(|row| (row * interval_ms / 10, 5_000 + row * interval_ms));
            assert!((0..100_000).flat_map(times_at).eq(expected.take_while(|row| row.0 < 100_000)), "{interval_ms}");
        }
    }

    #[test]
    fn events_take_the_form_that_each_program_imports() {
        let events = "source,start_s,end_s,azimuth_deg,elevation_deg,confidence,level_db,name\n7,0.300,3725.500,180.00,0.00,0.500,-20.0,Source 7\n";
        assert_eq!(text(RowStyle::Events, None), events);
        let markers = "#,Name,Start,End,Length\nR1,Source 7 az 180 el 0 -20 dB,0:00:00.300,1:02:05.500,1:02:05.200\n";
        assert_eq!(text(RowStyle::Markers, None), markers);
        assert_eq!(text(RowStyle::Labels, None), "0.300000\t3725.500000\tSource 7 az 180 el 0 -20 dB\n");
    }

    #[test]
    fn rows_keep_angles_in_range_and_names_as_text() {
        assert_eq!(
            text(RowStyle::Csv, None),
            "time_s,track,azimuth_deg,elevation_deg,confidence,level_db\n0.300,7,180.00,0.00,0.500,-20.0\n"
        );
        assert_eq!(text(RowStyle::Dcase, None), "2,0,7,180,0\n");
        assert!(text(RowStyle::Csv, Some("=1+1,\"a\".wav")).ends_with(",\"./=1+1,\"\"a\"\".wav\"\n"));
    }
}
