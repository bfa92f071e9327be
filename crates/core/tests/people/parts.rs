//! Takes that are heard in parts, heard again, or laid over other audio.

use ormia_core::take::{BLOCK_S, Edit, EditedTake, Identity, Part, Take, Verifier};

use super::{
    edits::{SEATS, interview},
    *,
};

const BLOCK: usize = 9 * SECOND / 100;

fn part(capture: &mut Capture, scene: &Scene, blocks: Range<usize>) -> (usize, Part) {
    let samples = blocks.start * BLOCK..blocks.end * BLOCK;
    capture.push(&scene.audio[samples.clone()], scene.spots.get(samples).unwrap_or_default(), |_| {});
    (blocks.start, capture.cut())
}

fn alone(scene: &Scene, blocks: Range<usize>) -> Take {
    let (first, part) = part(&mut Capture::new(RATE, Settings::default()).unwrap(), scene, blocks);
    Take { start_s: first as f64 * BLOCK_S, ..part.take(&Settings::default(), &[]) }
}

#[test]
fn parts_in_any_order_give_each_person_and_each_spot_one_flat_lane() {
    let mut scene = Scene::with_spots(23, 3);
    scene.take_turns(3, 0.2..22.8, |person, _| at(SEATS[person]));
    let mut capture = Capture::new(RATE, Settings::default()).unwrap();
    let parts = [170..255, 0..95, 70..150].map(|blocks| part(&mut capture, &scene, blocks));
    let take = Part::joined(parts.iter().map(|(first, part)| (*first, part)))
        .take(&Settings::default(), &[SpotPlace::Follow; 3]);
    assert_eq!((Vec::from_iter(take.covered.iter()), take.sources.len()), (vec![0..1_350, 1_530..2_295], 3));
    for (person, (source, spot)) in take.sources.iter().zip(&take.spots).enumerate() {
        let seats = [source, spot.as_ref().unwrap()].map(|own| own.path.still().unwrap().direction);
        assert!(seats.iter().all(|seat| seat.angle_deg(at(SEATS[person])) < 4.0), "{person}");
        assert!(source.at(step(16.5 + 2.5 * person as f32)).confidence > 0.5 || person == 0);
    }
}

#[test]
fn a_later_capture_of_an_earlier_part_keeps_numbers_edits_and_flat_lanes() {
    let scene = interview();
    let mut first = EditedTake::from(alone(&scene, 110..255));
    // The second person is heard first there.
    let second = Identity::Source(0);
    first.edits = vec![Edit::Name { of: second, name: "Second".into() }, Edit::place(second, Some(100), at(40.0))];
    let whole = first.spliced(alone(&scene, 0..110), 0).unwrap();
    let take = whole.result();
    assert_eq!((take.start_s, take.sources.len(), take.name(second)), (0.0, 3, "Second".into()));
    assert!(whole.analysis.sources.iter().all(|source| source.path.still().is_some()));
    let [early, keyed] = [step(3.5), 1_090].map(|step| take.sources[0].at(step));
    assert!(
        early.confidence > 0.5
            && early.direction.angle_deg(at(SEATS[1])) < 4.0
            && keyed.direction.angle_deg(at(40.0)) < 0.01
    );

    let again = whole.spliced(alone(&scene, 0..255), 0).unwrap().result();
    assert!(again.sources.len() == 3 && again.sources[0].path.direction_at(0).angle_deg(at(SEATS[1])) < 4.0);
    assert!(whole.spliced(Take { start_s: 0.04, ..alone(&scene, 0..30) }, 0).is_none());
}

#[test]
fn a_person_who_is_missing_from_the_first_new_part_keeps_their_number_for_a_later_one() {
    let scene = interview();
    let uncovered = Take { covered: Default::default(), ..alone(&scene, 0..255) };
    let begun = EditedTake::from(uncovered).spliced(alone(&scene, 0..26), 0).unwrap();
    let take = begun.spliced(alone(&scene, 55..80), 0).unwrap().result();
    assert_eq!(
        Vec::from_iter(take.sources.iter().map(|source| (source.number, source.sounds.len()))),
        [(0, 1), (1, 0), (2, 1)]
    );
}

#[test]
fn a_part_in_which_the_microphone_turns_leaves_the_earlier_ones_where_they_are() {
    let scene = interview();
    let mut turning = Take { is_turning: true, ..alone(&scene, 110..255) };
    turning.orientation.yaw_deg = 90.0;
    let take = EditedTake::from(alone(&scene, 0..110)).spliced(turning, 0).unwrap().result();
    assert!(take.is_turning && take.sources[0].path.direction_at(100).angle_deg(at(SEATS[0])) < 4.0);
}

#[test]
fn a_walker_goes_on_from_one_capture_into_the_next() {
    let (mut scene, path) = (Scene::new(10), |time_s: f32| at(15.0 * time_s));
    scene.say(0, 0.0..9.5, path);
    let take = EditedTake::from(alone(&scene, 0..50)).spliced(alone(&scene, 50..105), 0).unwrap().result();
    assert_eq!(take.sources.len(), 1);
    assert!((1..9).all(|second| take.sources[0].path.direction_at(100 * second).angle_deg(path(second as f32)) < 8.0));
}

/// Whether the take counts as stale after each 10 ms.
fn verdicts(verifier: &mut Verifier, take: &Take, audio: &[Frame], rate: usize) -> Vec<bool> {
    let verdict = |(block, frames): (usize, &[Frame])| {
        verifier.push(take, block as f64 / 100.0, frames.iter().copied());
        verifier.is_stale()
    };
    audio.chunks(rate / 100).enumerate().map(verdict).collect()
}

#[test]
fn audio_that_was_moved_replaced_or_turned_is_noticed_at_once_and_so_is_its_return() {
    let scene = interview();
    let (take, mut other) = (scene.take(), Scene::new(23));
    other.take_turns(3, 0.2..22.8, |person, _| at(SEATS[(person + 1) % 3]));
    let mut changes = vec![other.audio, scene.audio.iter().map(|&[w, y, z, x]| [w, x, z, -y]).collect()];
    changes.extend([0.15, 1.0, 7.5].map(|seconds| scene.audio[samples(seconds)..].to_vec()));
    for (index, changed) in changes.iter().enumerate() {
        let mut verifier = Verifier::new(RATE);
        let stale = verdicts(&mut verifier, &take, changed, SECOND);
        assert!(
            stale[150..].iter().all(|&is_stale| is_stale),
            "{index}: from {:?}",
            stale.iter().rposition(|is_stale| !is_stale)
        );
        assert!(!verdicts(&mut verifier, &take, &scene.audio, SECOND)[400..].contains(&true), "{index}");
    }
}

#[test]
fn a_fade_a_filter_a_nudge_a_mute_or_another_rate_is_the_same_audio() {
    let (scene, mut low) = (interview(), [0.0; 4]);
    let faded = (0..)
        .zip(&scene.audio)
        .map(|(n, frame)| frame.map(|sample| sample * (0.55 + 0.45 * (n as f32 / 2e4).sin())))
        .collect();
    let without_bass = |frame: &Frame| {
        low = std::array::from_fn(|channel| low[channel] + 0.03 * (frame[channel] - low[channel]));
        std::array::from_fn(|channel| frame[channel] - low[channel])
    };
    let (filtered, mut muted) = (scene.audio.iter().map(without_bass).collect(), scene.audio.clone());
    muted[samples(3.3)..samples(9.0)].fill([0.0; 4]);
    let between = |pair: &[Frame]| {
        [0.0, 1.0 / 3.0, 2.0 / 3.0]
            .map(|part| std::array::from_fn(|channel| pair[0][channel] * (1.0 - part) + pair[1][channel] * part))
    };
    let (nudged, faster) = (scene.audio[samples(0.01)..].to_vec(), scene.audio.windows(2).flat_map(between).collect());
    let take = scene.take();
    for (index, (audio, rate)) in
        [(faded, RATE), (filtered, RATE), (nudged, RATE), (muted, RATE), (faster, 3 * RATE)].iter().enumerate()
    {
        let audio: &Vec<Frame> = audio;
        assert!(!verdicts(&mut Verifier::new(*rate), &take, audio, *rate as usize).contains(&true), "{index}");
    }
}
