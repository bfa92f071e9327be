//! Scenes shaped like jobs, heard live and as whole takes.

mod backgrounds;
mod edits;
mod live;
mod parts;
mod spots;
mod takes;

use std::ops::Range;

use ormia_core::{
    Direction, Frame, Pipeline, PipelineSettings, Settings, SpotFrame, SpotInput, Step,
    control::{Follow, Mapping},
    take::{Capture, Playback, SpotPlace},
};
use ormia_synth::{add, diffuse, in_room, noise, voice};

const RATE: u32 = 16_000;
const SECOND: usize = RATE as usize;

/// A deep voice, a high one and one between. Playing a voice at another speed moves its resonances too.
fn speech(person: usize, seconds: f32) -> Vec<f32> {
    let (seed, speed) = [(2, 0.8), (0, 1.35), (12, 1.05)][person];
    let mut speech = voice(seed, (RATE as f32 / speed) as u32, seconds * speed + 0.01);
    speech.truncate(samples(seconds));
    speech
}

fn at(azimuth_deg: f32) -> Direction {
    Direction::from_degrees(azimuth_deg, 5.0)
}

fn samples(seconds: f32) -> usize {
    (seconds * RATE as f32) as usize
}

fn step(seconds: f32) -> u64 {
    (seconds * 100.0) as u64
}

struct Scene {
    audio: Vec<Frame>,
    spots: Vec<SpotFrame>,
    spot_count: usize,
}

impl Scene {
    fn new(seconds: usize) -> Self {
        Self { audio: diffuse(0, seconds * SECOND, 0.02), spots: Vec::new(), spot_count: 0 }
    }

    fn with_spots(seconds: usize, spot_count: usize) -> Self {
        Self { spots: vec![SpotFrame::default(); seconds * SECOND], spot_count, ..Self::new(seconds) }
    }

    /// `path` takes the scene's time.
    fn play(&mut self, sound: &[f32], start_s: f32, path: impl Fn(f32) -> Direction) {
        let padded = [sound, &[0.0; SECOND / 4]].concat();
        add(&mut self.audio, samples(start_s), &in_room(7, &padded, RATE, |time_s| path(start_s + time_s)));
    }

    /// The person's spot hears them 10 ms before the main microphone, and every other one 12 dB down, through the room.
    fn say(&mut self, person: usize, time_s: Range<f32>, path: impl Fn(f32) -> Direction) {
        let words = speech(person, time_s.end).split_off(samples(time_s.start));
        self.play(&words, time_s.start + 0.01, path);
        let bleed = in_room(person as u64, &words, RATE, |_| Direction::FRONT);
        for spot in 0..self.spot_count {
            let (delay, gain) = if spot == person { (0, 1.0) } else { (60 + 20 * spot, 0.25) };
            for (n, frame) in self.spots[samples(time_s.start) + delay..].iter_mut().take(words.len()).enumerate() {
                frame[spot] += gain * if spot == person { words[n] } else { bleed[n][0] };
            }
        }
    }

    /// People take turns of two seconds, from where `seat` puts each at that time.
    fn take_turns(&mut self, people: usize, time_s: Range<f32>, seat: impl Fn(usize, f32) -> Direction) {
        for turn in 0..((time_s.end - time_s.start) / 2.5) as usize {
            let start_s = time_s.start + 2.5 * turn as f32;
            self.say(turn % people, start_s..start_s + 2.0, |time_s| seat(turn % people, time_s));
        }
    }

    fn take_with(&self, settings: Settings, place: SpotPlace) -> Playback {
        let mut capture = Capture::new(RATE, settings).unwrap();
        capture.push(&self.audio, &self.spots, |_| {});
        Playback::new(capture.take(&vec![place; self.spot_count]))
    }

    fn take(&self) -> Playback {
        self.take_with(Settings::default(), SpotPlace::Follow)
    }

    fn pipeline(&self, mapping: Mapping) -> Pipeline {
        let mut settings = PipelineSettings { mapping, ..PipelineSettings::default() };
        settings.spots[..self.spot_count].iter_mut().for_each(|spot| spot.input = SpotInput::Present);
        Pipeline::new(RATE, settings).unwrap()
    }

    fn steps_of(&self, pipeline: &mut Pipeline) -> Vec<Step> {
        let mut steps = Vec::new();
        pipeline.push(&self.audio, &self.spots, |step| steps.push(*step));
        steps
    }

    fn live(&self, mapping: Mapping) -> Vec<Step> {
        self.steps_of(&mut self.pipeline(mapping))
    }
}

fn free(slots: usize) -> Mapping {
    let follow = std::array::from_fn(|slot| if slot < slots { Follow::NextFree } else { Follow::Off });
    Mapping { follow, ..Mapping::default() }
}

/// Where a slot points in each step.
fn lane(take: &Playback, mapping: &Mapping, slot: usize) -> Vec<Direction> {
    take.controls(mapping).map(|controls| controls[slot].unwrap().direction).collect()
}

fn travel_deg(lane: &[Direction]) -> f32 {
    lane.windows(2).map(|pair| pair[0].angle_deg(pair[1])).sum()
}

fn scaled(sound: &[f32], gain: f32) -> Vec<f32> {
    sound.iter().map(|sample| sample * gain).collect()
}

/// A burst that dies away, like a door.
fn knock(seed: u64, gain: f32) -> Vec<f32> {
    noise(seed, SECOND / 2).iter().zip(0..).map(|(sample, n)| gain * sample * (-(n as f32) / 1_500.0).exp()).collect()
}
