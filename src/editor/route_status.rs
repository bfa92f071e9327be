//! The bottom bar: what each control route is doing.

use std::{net::SocketAddr, sync::atomic::Ordering::Relaxed};

use egui::{Label, RichText, Sense, Stroke, Ui, vec2};

use super::{
    Model,
    take_view::Usage,
    theme::{ACCENT, DIM, TEXT, WARNING},
    timeline::clock,
};
use crate::{
    params::OscPreset,
    routes::OscTarget,
    shared::{Shared, lock},
};

enum State {
    Off,
    Waiting(&'static str),
    Active(String),
    Trouble(&'static str),
}

/// Why OSC cannot be sent, if it cannot.
pub fn osc_problem(shared: &Shared) -> Option<String> {
    OscTarget::read(&shared.params)
        .err()
        .or_else(|| lock(&shared.osc_failure).clone().filter(|_| shared.params.osc.send.value()))
}

pub fn show(ui: &mut Ui, Model { shared, history, take, .. }: Model) {
    let params = &shared.params;
    let flow = |is_on: bool, exception: Option<State>, activity: String| match exception {
        _ if !is_on => State::Off,
        _ if params.bypass.value() => State::Waiting("bypassed"),
        Some(state) => state,
        None if !history.is_live || take.controls.iter().all(Option::is_none) => State::Waiting("waiting"),
        None => State::Active(activity),
    };
    let is_unchosen = params.osc.preset.value() == OscPreset::Reaper && params.osc.reaper_target().is_none();
    let osc_exception =
        osc_problem(shared).map(|_| State::Trouble(if is_unchosen { "no target" } else { "bad address" }));
    let osc_exception = osc_exception
        .or((history.is_live && shared.is_racing.load(Relaxed)).then_some(State::Waiting("silent in a render")));
    let osc_target = OscTarget::read(params)
        .map(|target| SocketAddr::new(target.ip, target.ports[0]).to_string())
        .unwrap_or_default();
    let playback = (shared.host_driven_slots.load(Relaxed) != 0).then_some(State::Waiting("host is playing it back"));
    let source = match (take.usage, lock(&shared.builder.hearing_s).clone()) {
        (_, Some(heard)) => State::Active(format!("live, capturing {}", clock(heard.end - heard.start, 0))),
        (Usage::Take, _) => State::Active("the take".into()),
        (Usage::Live, _) if params.capture.value() => State::Waiting("live, ready to capture"),
        (Usage::Live, _) => State::Waiting("live"),
        (Usage::Stale | Usage::OtherFormat, _) => State::Trouble("live"),
    };
    let routes = [
        ("In use", source),
        ("MIDI", flow(params.midi.send.value(), None, "sending".into())),
        ("OSC", flow(params.osc.send.value(), osc_exception, osc_target)),
        ("Automation", flow(params.write_automation.value(), playback, "writing".into())),
    ];
    ui.horizontal_centered(|ui| {
        for (name, state) in routes {
            // The lamp's shape and the words say the same as its colour.
            let (colour, is_lit, words) = match state {
                State::Off => (DIM, false, "off".into()),
                State::Waiting(words) => (ACCENT, false, words.into()),
                State::Active(words) => (ACCENT, true, words),
                State::Trouble(words) => (WARNING, true, words.into()),
            };
            let (lamp, _) = ui.allocate_exact_size(vec2(10.0, 10.0), Sense::hover());
            ui.painter().circle(
                lamp.center(),
                4.0,
                if is_lit { colour } else { egui::Color32::TRANSPARENT },
                Stroke::new(1.5, colour),
            );
            ui.add(
                Label::new(RichText::new(format!("{name}: {words}")).color(if colour == ACCENT {
                    TEXT
                } else {
                    colour
                }))
                .truncate(),
            );
            ui.add_space(16.0);
        }
        if history.is_live && take.usage != Usage::Take {
            let delay_ms = 1e3 * shared.control_delay.load(Relaxed) as f32 / shared.sample_rate_hz.load(Relaxed) as f32;
            ui.weak(format!("Delay {delay_ms:.0} ms")).on_hover_text(
                "How long after its audio a direction reaches MIDI, parameters and the built-in panner. \
                 It follows the host's buffer and bursts.",
            );
        }
        if params.mapping.lookahead_ms.value() > 0 {
            ui.weak(format!("Latency {}", params.mapping.lookahead_ms));
        }
    });
}
