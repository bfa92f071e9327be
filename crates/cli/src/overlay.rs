//! Draws a take's sources on its equirectangular video.

use std::path::Path;

use anyhow::Result;
use ormia_core::take::Take;
use ormia_io::{PendingFile, video::Video};
use plotters::prelude::*;

use crate::plot::{COLOURS, FONT, load_font};

const MAX_WIDTH: usize = 1920;

/// The first picture lies at `start_s` on the take's timeline. A source with no name shows only while it sounds.
pub fn write(video: &Video, take: &Take, start_s: f64, path: &Path) -> Result<PendingFile> {
    load_font()?;
    let size @ [width, height] = video.size_within(MAX_WIDTH);
    let (mut frames, mut encoder) = (video.frames(0, size)?, video.encoder(path, size)?);
    let radius = (width as i32 / 90).max(6);
    for frame in 0.. {
        let Some(pixels) = frames.read()? else { break };
        let step = take.step_at(start_s + f64::from(frame) / video.frame_rate_hz);
        let page = BitMapBackend::with_buffer(pixels, (width as u32, height as u32)).into_drawing_area();
        for (identity, source) in take.all().filter(|_| take.covers(step)) {
            let step = step.max(1) as u64;
            let is_sounding = !source.sounds_in(step..step + 1).is_empty();
            if !is_sounding && source.corrections.name.is_none() {
                continue;
            }
            let (direction, colour) = (source.path.direction_at(step), COLOURS[source.number as usize % COLOURS.len()]);
            let x = ((0.5 - direction.azimuth_deg() / 360.0) * width as f32) as i32;
            let y = ((0.5 - direction.elevation_deg() / 180.0) * height as f32) as i32;
            let thickness = if is_sounding { radius as u32 / 3 } else { 1 };
            page.draw(&Circle::new((x, y), radius, BLACK.stroke_width(thickness + 2)))?;
            page.draw(&Circle::new((x, y), radius, colour.stroke_width(thickness)))?;
            let (name, font) = (take.name(identity), (FONT, (3 * radius / 2).max(14)).into_font());
            let (text_width, text_height) =
                page.estimate_text_size(&name, &font.color(&WHITE)).map(|(w, h)| (w as i32, h as i32))?;
            let left = (x - text_width / 2).min(width as i32 - text_width).max(0);
            let top = if y > height as i32 / 2 { y - 2 * radius - text_height } else { y + 2 * radius };
            page.draw(&Rectangle::new(
                [(left - 3, top - 2), (left + text_width + 3, top + text_height + 2)],
                BLACK.mix(0.6).filled(),
            ))?;
            page.draw_text(&name, &font.color(&WHITE), (left, top))?;
        }
        drop(page);
        encoder.write(pixels)?;
    }
    encoder.finish()
}
