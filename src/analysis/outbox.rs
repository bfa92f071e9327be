//! Sends each step on: to the audio thread, and through the worker to the clock's routes and the recorder.

use ormia_core::{ESTIMATES_PER_SECOND, MAX_LOOKAHEAD_MS, Step, control::Scaling};
use ringbuf::{HeapProd, traits::*};

use super::{Segment, Task, Update};
use crate::routes::{CLOCK_STRIDE, PassStep};

/// The most that one step leaves to the worker: a message, itself, and the tail and the end of a pass.
const TASKS_PER_STEP: usize = 3 + (MAX_LOOKAHEAD_MS * ESTIMATES_PER_SECOND / 1000) as usize;

pub struct Outbox {
    updates: HeapProd<Update>,
    tasks: HeapProd<Task>,
    /// While a pass is recorded: where it began on the timeline, and its scaling.
    pass: Option<(f64, Scaling)>,
}

impl Outbox {
    pub(super) fn new(updates: HeapProd<Update>, tasks: HeapProd<Task>) -> Self {
        Self { updates, tasks, pass: None }
    }

    pub fn has_room(&self) -> bool {
        self.tasks.vacant_len() >= TASKS_PER_STEP
    }

    #[cfg(test)]
    pub fn has_left_tasks(&self) -> bool {
        !self.tasks.is_empty()
    }

    /// `position` is the first sample that `step` has not heard.
    pub(super) fn send(&mut self, step: &Step, position: u64, segment: &Segment) {
        let (Step { controls, held_spots: placements, .. }, config) = (*step, &segment.config);
        // The ring holds more updates than the audio ring can cause.
        let _ = self.updates.try_push(Update { epoch: segment.epoch, position, controls, placements });
        let is_due = step.latest.step.is_multiple_of(CLOCK_STRIDE);
        if config.is_sent_by_clock && is_due && controls.iter().any(Option::is_some) {
            self.leave(Task::Send { position, controls });
        }
        if let Some(timeline_s) = segment.timeline_s.filter(|_| config.is_playing && config.is_recorded) {
            self.pass = Some((timeline_s, config.pipeline.mapping.scaling));
            self.record(step);
        }
    }

    /// Ends the pass, if there is one, with the steps of `tail`.
    pub fn end_pass(&mut self, tail: impl Iterator<Item = Step>) {
        if self.pass.is_some() {
            tail.for_each(|step| self.record(&step));
            self.pass = None;
            self.leave(Task::EndPass);
        }
    }

    fn record(&mut self, &Step { estimate, controls, .. }: &Step) {
        if let Some((timeline_s, scaling)) = self.pass {
            self.leave(Task::Record(PassStep { timeline_s, scaling, estimate, controls }));
        }
    }

    fn leave(&mut self, task: Task) {
        // The engine has made sure of the room.
        let _ = self.tasks.try_push(task);
    }
}
