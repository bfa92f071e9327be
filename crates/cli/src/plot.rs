//! Draws tracks against time, as PNG or SVG.

use std::{collections::BTreeMap, io::Write, path::Path};

use anyhow::{Result, anyhow, bail};
use ormia_core::{Direction, Source};
use ormia_io::PendingFile;
use plotters::{coord::Shift, prelude::*, style::register_font};

const SIZE: (u32, u32) = (1200, 720);
/// Past this many points, neighbours in time are thinned, so that a long recording gives a small file.
const MAX_POINTS: usize = 16_000;
const MAX_LABELS: usize = 60;
pub const FONT: &str = "sans-serif";
/// Okabe and Ito's palette, which stays distinct with colour blindness.
pub const COLOURS: [RGBColor; 6] = [
    RGBColor(230, 159, 0),
    RGBColor(0, 114, 178),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(213, 94, 0),
    RGBColor(86, 180, 233),
];

pub fn load_font() -> Result<()> {
    register_font(FONT, FontStyle::Normal, epaint_default_fonts::UBUNTU_LIGHT)
        .map_err(|_| anyhow!("the font is damaged"))
}

pub struct Plot {
    is_svg: bool,
    file: PendingFile,
    /// By step.
    points: Vec<(u64, Source)>,
    stride: u64,
    steps: u64,
    /// By track. Without one, a track is labelled with its number.
    pub names: BTreeMap<u32, String>,
}

impl Plot {
    /// Fails unless it is that or PNG.
    pub fn is_svg(path: &Path) -> Result<bool> {
        match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "svg" || extension == "png" => Ok(extension == "svg"),
            _ => bail!("{} must end in .png or .svg", path.display()),
        }
    }

    pub fn create(path: &Path) -> Result<Self> {
        Ok(Self {
            is_svg: Self::is_svg(path)?,
            file: PendingFile::create(path)?,
            points: Vec::new(),
            stride: 2,
            steps: 0,
            names: BTreeMap::new(),
        })
    }

    pub fn of_take(path: &Path, take: &ormia_core::take::Playback, title: &str) -> Result<PendingFile> {
        let mut plot = Self::create(path)?;
        take.estimates().for_each(|estimate| plot.push(estimate.step, estimate.reported()));
        let names =
            take.reported().filter_map(|source| Some((source.number, source.corrections.name.as_deref()?.into())));
        plot.names.extend(names);
        plot.finish(title, take.start_s)
    }

    pub fn push(&mut self, step: u64, sources: impl Iterator<Item = Source>) {
        self.steps = step;
        self.points.extend(sources.filter(|_| step.is_multiple_of(self.stride)).map(|source| (step, source)));
        if self.points.len() > MAX_POINTS {
            self.stride *= 2;
            self.points.retain(|(step, _)| step.is_multiple_of(self.stride));
        }
    }

    pub fn finish(mut self, title: &str, start_s: f64) -> Result<PendingFile> {
        load_font()?;
        let title = printable(title);
        if self.is_svg {
            let mut svg = String::new();
            self.draw(SVGBackend::with_string(&mut svg, SIZE).into_drawing_area(), &title, start_s)?;
            self.file.write_all(svg.as_bytes())?;
        } else {
            let mut pixels = vec![0; (3 * SIZE.0 * SIZE.1) as usize];
            self.draw(BitMapBackend::with_buffer(&mut pixels, SIZE).into_drawing_area(), &title, start_s)?;
            let mut encoder = png::Encoder::new(&mut self.file, SIZE.0, SIZE.1);
            encoder.set_color(png::ColorType::Rgb);
            encoder.write_header()?.write_image_data(&pixels)?;
        }
        Ok(self.file)
    }

    fn draw<B: DrawingBackend<ErrorType: 'static>>(
        &self,
        page: DrawingArea<B, Shift>,
        title: &str,
        start_s: f64,
    ) -> Result<()> {
        page.fill(&WHITE)?;
        let time_s = |step: u64| start_s + step as f64 / f64::from(ormia_core::ESTIMATES_PER_SECOND);
        let (upper, lower) = page.titled(title, (FONT, 24))?.split_vertically(SIZE.1 * 55 / 100);
        let azimuth: fn(Direction) -> f32 = Direction::azimuth_deg;
        for (area, name, limit, angle_of) in [
            (upper, "Azimuth (°, left is up)", 18_000i32, azimuth),
            (lower, "Elevation (°)", 9_000, Direction::elevation_deg),
        ] {
            // In hundredths of a degree, since only an axis of whole numbers takes chosen ticks.
            let angles = (-limit..limit).with_key_points((-limit..=limit).step_by(4500).collect());
            let mut chart = ChartBuilder::on(&area)
                .margin(12)
                .margin_right(30)
                .x_label_area_size(44)
                .y_label_area_size(64)
                .build_cartesian_2d(start_s..time_s(self.steps.max(1)), angles)?;
            chart
                .configure_mesh()
                .max_light_lines(0)
                .bold_line_style(BLACK.mix(0.1))
                .label_style((FONT, 16))
                .y_label_formatter(&|angle: &i32| (angle / 100).to_string())
                .x_desc(if limit == 9_000 { "Time (s)" } else { "" })
                .y_desc(name)
                .draw()?;
            let place = |(step, source): &(u64, Source)| (time_s(*step), (100.0 * angle_of(source.direction)) as i32);
            let colour = |source: &Source| COLOURS[source.track as usize % COLOURS.len()];
            let area = chart.plotting_area();
            for point in &self.points {
                area.draw(&Circle::new(
                    place(point),
                    2,
                    colour(&point.1).mix(0.15 + 0.85 * f64::from(point.1.confidence)).filled(),
                ))?;
            }
            let starts: BTreeMap<u32, _> = self.points.iter().rev().map(|point| (point.1.track, point)).collect();
            for (track, point) in starts.iter().filter(|_| starts.len() <= MAX_LABELS) {
                let label = self.names.get(track).map_or_else(|| track.to_string(), |name| printable(name));
                area.draw(&(EmptyElement::at(place(point)) + Text::new(label, (0, -19), (FONT, 16))))?;
            }
        }
        Ok(page.present()?)
    }
}

/// XML has no way to hold control characters.
fn printable(text: &str) -> String {
    text.chars().filter(|c| !c.is_control() && !['\u{fffe}', '\u{ffff}'].contains(c)).take(100).collect()
}
