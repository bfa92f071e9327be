//! The row over the timeline: capture, history, and the job that is running.

use std::sync::atomic::Ordering::Relaxed;

use egui::{Button, ProgressBar, Role, Ui, WidgetInfo};

use super::{Model, controls::set};
use crate::take::TakeStore;

pub fn show(ui: &mut Ui, Model { shared, setter, .. }: Model) {
    let (capture, store) = (&shared.params.capture, &shared.params.take);
    let response = ui.add(Button::new("Capture").selected(capture.value()));
    response.widget_info(|| WidgetInfo::selected(Role::CheckBox, true, capture.value(), "Capture"));
    if response
        .on_hover_text("While this is on, whatever is played or rendered joins the take. Stop to see it.")
        .clicked()
    {
        set(setter, capture, !capture.value());
    }
    for ((name, action), is_possible) in
        [("Undo", TakeStore::undo as fn(&_)), ("Redo", TakeStore::redo)].into_iter().zip(store.history())
    {
        if ui.add_enabled(is_possible, Button::new(name)).on_hover_text("For every change to the take").clicked() {
            action(store);
            shared.announce_take();
        }
    }
    if let Some(job) = shared.jobs.current() {
        let share = job.share.load(Relaxed);
        let bar = ProgressBar::new(if share.is_nan() { 0.0 } else { share }).animate(share.is_nan());
        ui.add(bar.desired_width(140.0).text(job.title));
        if ui.add_enabled(!job.is_cancelled(), Button::new("Cancel")).clicked() {
            job.cancel();
        }
    }
}
