use ormia_io::audio::has_audio_name;

use super::take::seconds;
use crate::{
    editor::{Model, View, controls::Form, file_chooser::FileChooser, picture::is_still},
    shared::lock,
};

pub struct PicturePanel(FileChooser);

impl Default for PicturePanel {
    fn default() -> Self {
        Self(FileChooser::new("Open an equirectangular picture or video", |path| {
            is_still(path) || has_audio_name(path)
        }))
    }
}

impl PicturePanel {
    pub fn show(&mut self, form: &mut Form, Model { shared, backdrop, .. }: Model, view: &mut View) {
        let before = lock(&shared.params.picture).clone();
        let mut picture = before.clone();
        form.heading("Picture");
        form.note(
            picture
                .file
                .as_ref()
                .map_or("Put a 360° still or video behind the Map. Video needs ffmpeg.".into(), Clone::clone),
        );
        form.ui.horizontal(|ui| {
            if ui.button("Open picture…").on_hover_text("An equirectangular PNG, JPEG or video").clicked() {
                self.0.open();
            }
            if ui.add_enabled(picture.file.is_some(), egui::Button::new("Remove")).clicked() {
                picture.file = None;
            }
        });
        if let Some(path) = self.0.show(form.ui.ctx()) {
            (picture.file, view.camera) = (Some(path.to_string_lossy().into()), None);
            backdrop.reload();
        }
        if let Some(problem) = backdrop.problem() {
            form.warning(problem);
        }
        let offset = form.value("Offset", "Where the first picture lies on the timeline", picture.offset_s, seconds);
        let hint = "The azimuth of the picture's middle: how far the camera was turned to the left";
        let yaw = form.value("Picture yaw", hint, picture.yaw_deg.into(), |field| {
            field.speed(0.2).range(-180.0..=180.0).fixed_decimals(1).suffix("°")
        });
        picture.offset_s = offset.map_or(picture.offset_s, |(offset_s, _)| offset_s);
        picture.yaw_deg = yaw.map_or(picture.yaw_deg, |(yaw_deg, _)| yaw_deg as f32);
        if picture != before {
            *lock(&shared.params.picture) = picture;
            shared.mark_changed();
        }
    }
}
