//! The user's corrections, and the slots that play them.

use ormia_core::take::{Edit, EditedTake, Identity, Player, Take};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::*;

pub const SEATS: [f32; 3] = [-60.0, 20.0, 120.0];

pub fn interview() -> Scene {
    let mut scene = Scene::new(23);
    scene.take_turns(3, 0.2..22.8, |person, _| at(SEATS[person]));
    scene
}

fn edited(take: &Take, edits: &[Edit]) -> Playback {
    Playback::new(EditedTake { analysis: take.clone().into(), edits: edits.into() }.result())
}

fn strides(take: &Take) -> usize {
    take.sources.iter().flat_map(|source| &source.sounds).map(|sound| sound.strides().len()).sum()
}

#[test]
fn merging_and_splitting_keep_every_sound_where_it_was() {
    let take = interview().take();
    let merged = edited(
        &take,
        &[Edit::Merge { source: 1, into: 0 }, Edit::Split { source: 0, step: step(11.0), new_source: 7 }],
    );
    assert_eq!(Vec::from_iter(merged.sources.iter().map(|source| source.number)), [0, 2, 7]);
    assert_eq!(strides(&merged), strides(&take));
    for (time_s, number, person) in [(1.0, 0, 0), (3.5, 0, 1), (8.5, 0, 0), (11.5, 7, 1), (16.0, 7, 0), (21.0, 2, 2)] {
        let now = merged.get(Identity::Source(number)).unwrap().at(step(time_s));
        assert!(now.confidence > 0.5 && now.direction.angle_deg(at(SEATS[person])) < 4.0, "{time_s} s");
    }
}

#[test]
fn a_path_passes_through_its_key_points_and_is_untouched_far_from_them() {
    let (take, first) = (interview().take(), Identity::Source(0));
    let keys =
        [(10.0, -20.0), (5.0, -40.0)].map(|(time_s, azimuth)| Edit::place(first, Some(step(time_s)), at(azimuth)));
    let path = edited(&take, &keys).sources[0].path.clone();
    for (time_s, azimuth) in [(5.0, -40.0), (7.5, -30.0), (10.0, -20.0)] {
        assert!(
            path.direction_at(step(time_s)).angle_deg(at(azimuth)) < if time_s == 7.5 { 1.0 } else { 0.01 },
            "{time_s} s"
        );
    }
    assert!([2.9, 12.1].iter().all(|&time_s| path.at(step(time_s)) == take.sources[0].path.at(step(time_s))));
    let pinned = edited(&take, &[keys[0].clone(), Edit::place(first, None, at(90.0))]);
    assert!(pinned.sources[0].path.still().unwrap().direction.angle_deg(at(90.0)) < 0.01);
}

#[test]
fn after_a_split_each_side_is_reset_alone_and_a_pin_stays_with_the_earlier() {
    let (take, [first, later]) = (interview().take(), [0, 3].map(Identity::Source));
    let split = Edit::Split { source: 0, step: step(5.0), new_source: 3 };
    let places = |edits: &[Edit]| {
        let take = edited(&take, edits);
        [(first, 100), (later, 900)]
            .map(|(of, step)| take.get(of).unwrap().path.direction_at(step).angle_deg(Direction::UP) < 1.0)
    };
    let [early_key, late_key, pin] = [Some(100), Some(900), None].map(|step| Edit::place(first, step, Direction::UP));
    assert_eq!(places(&[early_key.clone(), late_key.clone(), split.clone(), Edit::Reset { of: later }]), [true, false]);
    assert_eq!(places(&[early_key, late_key, split.clone(), Edit::Reset { of: first }]), [false, true]);
    assert_eq!(places(&[pin, split]), [true, false]);
}

#[test]
fn a_given_slot_keeps_its_source_and_free_slots_take_the_others() {
    let take = edited(
        &interview().take(),
        &[Edit::Assign { slot: 0, source: Some(2) }, Edit::Assign { slot: 5, source: Some(0) }],
    );
    for (slot, person) in [(0, 2), (1, 1), (5, 0)] {
        assert!(
            lane(&take, &free(2), slot).iter().all(|direction| direction.angle_deg(at(SEATS[person])) < 4.0),
            "{slot}"
        );
    }
}

#[test]
fn the_dominant_slot_is_in_place_before_each_sound_and_not_before_the_last_has_ended() {
    let take = interview().take();
    let lane = lane(&take, &Mapping::default(), 0);
    for turn in 0..9 {
        let during = &lane[step(2.5 * turn as f32 + 0.2) as usize..step(2.5 * turn as f32 + 2.1) as usize];
        assert!(during.iter().all(|direction| direction.angle_deg(at(SEATS[turn % 3])) < 4.0), "turn {turn}");
    }
}

#[test]
fn after_any_edits_the_take_is_in_order_and_a_seek_gives_what_playing_up_to_it_does() {
    let original = interview().take();
    let mut mapping = free(3);
    (mapping.follow[0], mapping.follow[3]) = (Follow::Dominant, Follow::Region { centre: at(100.0), radius_deg: 90.0 });
    for seed in 0..30 {
        let mut rng = StdRng::seed_from_u64(seed);
        let edits = [(); 12].map(|()| {
            let ([source, other], step) = ([(); 2].map(|()| rng.random_range(0..6)), rng.random_range(0..2_500));
            let direction = Direction::from_degrees(rng.random_range(-180.0..180.0), rng.random_range(-90.0..90.0));
            match rng.random_range(0..12) {
                0 => Edit::Delete { source },
                1 | 2 => Edit::Merge { source, into: other },
                3..7 => Edit::Split { source, step, new_source: other },
                7 => Edit::Assign { slot: other as usize, source: Some(source) },
                kind => Edit::place(Identity::Source(source), (kind > 8).then_some(step), direction),
            }
        });
        let take = edited(&original, &edits);
        assert!(take.sources.is_sorted_by(|a, b| a.number < b.number));
        for source in &take.sources {
            assert!(
                source.path.keys().is_sorted_by(|a, b| a.step < b.step)
                    && source.sounds.is_sorted_by(|a, b| a.steps().end <= b.steps().start)
            );
        }
        for (step, played) in (1..).zip(take.controls(&mapping)).step_by(7) {
            let (sought, _) = Player::default().next(&take, step, &mapping, (&take.orientation, &Default::default()));
            let values = |controls: ormia_core::control::Controls| {
                controls.map(|slot| slot.map(|slot| (slot.direction, slot.confidence)))
            };
            assert_eq!(values(sought), values(played), "seed {seed}, step {step}");
        }
    }
}
