//! The equirectangular still or video behind the Map.

mod decoder;

use std::{
    cell::Cell,
    path::{Path, PathBuf},
    sync::Arc,
};

use egui::{Color32, Context, Painter, Rect, TextureHandle, TextureOptions, pos2};
use serde::{Deserialize, Serialize};

use self::decoder::Decoder;
use crate::shared::{Shared, lock};

/// What the project saves.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Picture {
    pub file: Option<String>,
    /// Where the first picture lies on the timeline.
    pub offset_s: f64,
    /// The azimuth of its middle.
    pub yaw_deg: f32,
}

pub fn is_still(path: &Path) -> bool {
    ormia_io::has_extension(path, &["png", "jpg", "jpeg"])
}

#[derive(Default)]
pub struct Backdrop {
    decoder: Option<(String, Decoder)>,
    /// Those that have been stopped, and may still be waiting for ffmpeg.
    stopped: Vec<Decoder>,
    texture: Option<TextureHandle>,
    yaw_deg: f32,
    wants_reload: Cell<bool>,
}

impl Backdrop {
    /// `time_s` is `None` while the Map is not shown, and nothing is decoded then.
    pub fn update(&mut self, context: &Context, shared: &Arc<Shared>, time_s: Option<f64>, is_playing: bool) {
        let Picture { file, offset_s, yaw_deg } = lock(&shared.params.picture).clone();
        if self.wants_reload.take() || file.as_ref() != self.decoder.as_ref().map(|(file, _)| file) {
            self.stopped.extend(self.decoder.take().map(|(_, decoder)| decoder).inspect(Decoder::stop));
            self.texture = None;
            self.decoder =
                file.map(|file| (file.clone(), Decoder::start(PathBuf::from(file), shared.clone(), context.clone())));
        }
        self.stopped.retain(Decoder::is_running);
        let Some((_, decoder)) = &self.decoder else { return };
        self.yaw_deg = yaw_deg;
        match (decoder.exchange(time_s.map(|time_s| time_s - offset_s), is_playing), &mut self.texture) {
            (Some(Some(image)), Some(texture)) => texture.set(image, TextureOptions::LINEAR),
            (Some(image), texture) => {
                *texture = image.map(|image| context.load_texture("picture", image, TextureOptions::LINEAR))
            }
            (None, _) => {}
        }
    }

    /// As when the same file is chosen again.
    pub fn reload(&self) {
        self.wants_reload.set(true);
    }

    pub fn problem(&self) -> Option<String> {
        self.decoder.as_ref()?.1.problem()
    }

    pub fn is_showing(&self) -> bool {
        self.texture.is_some()
    }

    pub fn paint(&self, painter: &Painter, map: Rect) {
        let Some(texture) = &self.texture else { return };
        // The part of the picture that the map's left edge shows.
        let edge = (self.yaw_deg / 360.0).rem_euclid(1.0);
        let (left, right) = map.split_left_right_at_fraction(1.0 - edge);
        for (rect, from, to) in [(left, edge, 1.0), (right, 0.0, edge)] {
            painter.image(
                texture.id(),
                rect,
                Rect::from_min_max(pos2(from, 0.0), pos2(to, 1.0)),
                Color32::from_gray(215),
            );
        }
    }
}
