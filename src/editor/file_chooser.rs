//! Chooses a file inside the editor's own window. A system dialog would need the host's main thread.

use std::path::{Path, PathBuf};

use egui::{Button, Context, Id, Key, Modal, Role, ScrollArea, TextEdit, WidgetInfo};

pub struct FileChooser {
    title: &'static str,
    is_wanted: fn(&Path) -> bool,
    is_open: bool,
    /// A folder, which is listed, or a file.
    path: String,
    /// Folders first. Each has whether it is one.
    entries: Vec<(bool, PathBuf)>,
    folder: PathBuf,
}

impl FileChooser {
    pub fn new(title: &'static str, is_wanted: fn(&Path) -> bool) -> Self {
        let folder = dirs::home_dir().unwrap_or_default();
        Self { title, is_wanted, is_open: false, path: String::new(), entries: Vec::new(), folder }
    }

    pub fn open(&mut self) {
        self.is_open = true;
        self.list(self.folder.clone());
    }

    fn list(&mut self, folder: PathBuf) {
        let paths = std::fs::read_dir(&folder)
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        let entries = paths.map(|entry| (entry.path().is_dir(), entry.path()));
        self.entries = entries.filter(|(is_folder, path)| *is_folder || (self.is_wanted)(path)).collect();
        self.entries.sort_by_cached_key(|(is_folder, path)| (!is_folder, path.to_string_lossy().to_lowercase()));
        (self.path, self.folder) = (folder.display().to_string(), folder);
    }

    pub fn show(&mut self, context: &Context) -> Option<PathBuf> {
        self.is_open.then_some(())?;
        let (mut chosen, room) = (None, context.content_rect().size());
        let modal = Modal::new(Id::unique(self.title)).show(context, |ui| {
            ui.set_width((room.x - 60.0).min(520.0));
            ui.label(self.title);
            ui.horizontal(|ui| {
                self.is_open = !ui.button("Close").clicked();
                if ui.add_enabled(self.folder.parent().is_some(), Button::new("Up")).clicked() {
                    chosen = self.folder.parent().map(Path::to_owned);
                }
                let field = ui.add(TextEdit::singleline(&mut self.path).desired_width(ui.available_width()));
                field.widget_info(|| WidgetInfo::labeled(Role::TextInput, true, "Path"));
                if field.on_hover_text("Type or paste a folder or a file, and press Enter").lost_focus()
                    && ui.input(|input| input.key_pressed(Key::Enter))
                {
                    // Windows copies a path with quotes.
                    chosen = Some(self.folder.join(self.path.trim().trim_matches('"')));
                }
            });
            let list = ScrollArea::vertical()
                .auto_shrink(false)
                .max_height((room.y - 130.0).min(340.0))
                .min_scrolled_height((room.y - 130.0).min(340.0));
            list.show_rows(ui, 21.0, self.entries.len(), |ui, shown| {
                for (is_folder, path) in &self.entries[shown] {
                    let name = format!(
                        "{}{}",
                        path.file_name().unwrap_or_default().display(),
                        if *is_folder { "/" } else { "" }
                    );
                    if ui.add(Button::selectable(false, name).truncate().min_size(egui::vec2(0.0, 21.0))).clicked() {
                        chosen = Some(path.clone());
                    }
                }
            });
        });
        self.is_open &= !modal.should_close();
        let chosen = chosen?;
        if chosen.is_dir() {
            self.list(chosen);
            return None;
        }
        self.is_open = false;
        Some(chosen)
    }
}
