//! Regions and manual spots point at things in the room, so they turn with the scene when the user corrects the
//! microphone's orientation. Automation does not move them: it stands for a microphone that really turns.

use std::sync::atomic::Ordering::Relaxed;

use nice_plug::prelude::*;
use ormia_core::{Direction, Orientation};

use super::controls::set;
use crate::{
    directory,
    params::{FollowChoice, SpotModeChoice},
    shared::Shared,
};

/// Takes along what was placed while the orientation was `before`.
pub fn follow_orientation(shared: &Shared, setter: &ParamSetter, before: Orientation) {
    let (params, now) = (&shared.params, shared.params.orientation());
    if now == before {
        return;
    }
    shared.reorientations.fetch_add(1, Relaxed);
    directory::refresh();
    let regions = params.slots.iter().filter(|slot| slot.follow.value() == FollowChoice::Region);
    let spots = params.spots.iter().filter(|spot| spot.mode.value() == SpotModeChoice::Manual);
    let regions = regions.map(|slot| (&slot.region_azimuth_deg, &slot.region_elevation_deg));
    let excluded = params.excluded.iter().filter(|region| region.is_on.value());
    let regions = regions.chain(excluded.map(|region| (&region.azimuth_deg, &region.elevation_deg)));
    for (azimuth, elevation) in regions.chain(spots.map(|spot| (&spot.azimuth_deg, &spot.elevation_deg))) {
        let turned = Direction::from_degrees(azimuth.value(), elevation.value())
            .rotated(now.rotation() * before.rotation().inverse());
        set(setter, azimuth, turned.azimuth_deg());
        set(setter, elevation, turned.elevation_deg());
    }
}
