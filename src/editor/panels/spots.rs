use ormia_core::{Placement, SPOTS, take::Identity};

use crate::{
    editor::{
        Model,
        controls::{Form, set},
    },
    params::{OutputChoice, SpotModeChoice},
};

/// From the take where that is shown and followed, and otherwise from the live analysis.
pub fn placement_of(Model { shared, history, take: view, .. }: Model, spot: usize) -> Option<Placement> {
    let is_followed = shared.params.spots[spot].mode.value() == SpotModeChoice::Follow;
    let source = view.shown().filter(|_| is_followed).and_then(|take| take.get(Identity::Spot(spot)));
    let found = source
        .map(|source| Placement { direction: view.direction(source, view.step()), ..source.path.at(view.step()) });
    shared.params.spots[spot].manual().or(found).or(history.latest.estimate.spots[spot].placement)
}

pub fn set_manual(Model { shared, setter, .. }: Model, spot: usize, placement: Placement) {
    let spot = &shared.params.spots[spot];
    set(setter, &spot.azimuth_deg, placement.direction.azimuth_deg());
    set(setter, &spot.elevation_deg, placement.direction.elevation_deg());
    set(setter, &spot.delay_ms, placement.delay_ms);
    set(setter, &spot.invert, placement.inverted);
}

pub fn show(form: &mut Form, model @ Model { shared, history, .. }: Model, chosen: &mut usize) {
    let params = &shared.params;
    form.heading("Panner");
    form.menu(
        "Output",
        &params.output,
        "Thru passes the input bit for bit. Mix adds the spots to it, as corrected B-format. Spots Only leaves it out.",
    );
    form.heading("Spot microphones");
    form.picker("Spot", SPOTS, chosen);
    let (spot, heard) = (&params.spots[*chosen], history.latest.estimate.spots[*chosen]);
    let placement = placement_of(model, *chosen);
    let was_manual = spot.mode.value() == SpotModeChoice::Manual;
    let mode = form.menu(
        "Mode",
        &spot.mode,
        "Follow finds and follows the source. Freeze keeps what Follow learnt. Manual takes the values below.",
    );
    // Manual starts from where the spot is, so that the switch is not heard.
    if let Some(placement) = placement.filter(|_| mode == Some(SpotModeChoice::Manual) && !was_manual) {
        set_manual(model, *chosen, placement);
    }
    form.slider("Gain", &spot.gain_db, "The spot's level in Mix and Spots Only");
    form.switch("Align", &spot.align, "Gives the spot the delay and polarity that its source has in the main audio");
    match (spot.mode.value(), placement) {
        (SpotModeChoice::Manual, _) => {
            form.slider("Azimuth", &spot.azimuth_deg, "Positive is left");
            form.slider("Elevation", &spot.elevation_deg, "Positive is up");
            form.slider("Delay", &spot.delay_ms, "How much later the main microphone hears the source");
            form.switch("Invert", &spot.invert, "Flip the spot's polarity");
        }
        (_, Some(found)) => {
            let (azimuth, elevation) = (found.direction.azimuth_deg(), found.direction.elevation_deg());
            let polarity = if found.inverted { ", inverted" } else { "" };
            form.note(format!(
                "Azimuth {azimuth:.1}°, elevation {elevation:.1}°, delay {:.2} ms{polarity}.",
                found.delay_ms
            ));
        }
        (SpotModeChoice::Freeze, None) => {
            form.warning("Nothing has been learnt. Play some of this spot in Follow first.")
        }
        _ if heard.connected => {
            form.warning("This spot has not been found in the main audio. It must be within 150 ms of it.")
        }
        _ => form.note(format!("Send a mono spot to channel {} of the side chain.", *chosen + 1)),
    }
    let lookahead_ms = params.mapping.lookahead_ms.value() as f32;
    if let Some(late) = placement.filter(|found| {
        spot.align.value() && found.delay_ms + lookahead_ms < -0.5 && params.output.value() != OutputChoice::Thru
    }) {
        form.warning(format!(
            "This spot comes after the main audio. To align it, set Look-ahead to {:.0} ms or more.",
            (-late.delay_ms).ceil()
        ));
    }
}
