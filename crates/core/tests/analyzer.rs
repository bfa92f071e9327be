//! The analyser from outside, on synthetic scenes.

use std::{collections::HashSet, f32::consts::TAU};

use assert_no_alloc::{AllocDisabler, assert_no_alloc};
use glam::{Vec3, Vec4};
use ormia_core::{
    Analyzer, Direction, Error, Estimate, Format, Frame, Model, Mounting, Notices, Orientation, Settings, take::Capture,
};
use ormia_synth::{add, as_spots, diffuse, in_room, noise, panned, voice, written_as};
use rand::{RngExt, SeedableRng, rngs::StdRng};

#[global_allocator]
static ALLOCATOR: AllocDisabler = AllocDisabler;

const RATE: u32 = 48_000;
const SECOND: usize = RATE as usize;

fn run(audio: &[Frame], rate: u32, settings: Settings) -> (Vec<Estimate>, Notices) {
    let (mut analyzer, mut estimates) = (Analyzer::new(rate, settings).unwrap(), Vec::new());
    analyzer.push(audio, |estimate| estimates.push(*estimate));
    (estimates, analyzer.notices())
}

fn locate(audio: &[Frame]) -> Vec<Estimate> {
    run(audio, RATE, Settings::default()).0
}

/// The angle to the nearest source, or 180° if there is none.
fn error_deg(estimate: &Estimate, truth: Direction) -> f32 {
    estimate.sources().iter().map(|source| source.direction.angle_deg(truth)).fold(180.0, f32::min)
}

fn worst_deg(estimates: &[Estimate], truth: impl Fn(f32) -> Direction) -> f32 {
    estimates.iter().map(|estimate| error_deg(estimate, truth(estimate.time_s() as f32))).fold(0.0, f32::max)
}

fn tone(frequency_hz: f32, rate: u32, seconds: f32) -> Vec<f32> {
    (0..(seconds * rate as f32) as usize)
        .map(|n| (TAU * (f64::from(frequency_hz) * n as f64 / f64::from(rate)).fract() as f32).sin())
        .collect()
}

fn at_peak(sound: &[f32], peak: f32) -> Vec<f32> {
    let gain = peak / sound.iter().fold(0f32, |peak, sample| peak.max(sample.abs()));
    sound.iter().map(|sample| sample * gain).collect()
}

fn random_direction(rng: &mut StdRng) -> Direction {
    Direction::from_degrees(rng.random_range(-180.0..180.0), rng.random_range(-1f32..1.0).asin().to_degrees())
}

fn talker_in_room(seed: u64, direction: Direction) -> Vec<Frame> {
    let mut audio = diffuse(seed, 3 * SECOND, 0.02);
    add(&mut audio, 0, &in_room(seed, &voice(seed, RATE, 3.0), RATE, |_| direction));
    audio
}

#[test]
fn a_dry_source_is_found_within_half_a_degree_from_any_direction_at_any_level() {
    let mut rng = StdRng::seed_from_u64(0);
    let tones = [100.0, 440.0, 1_000.0, 3_333.0, 10_000.0].map(|frequency_hz| tone(frequency_hz, RATE, 3.0));
    for (kind, sound) in [noise(1, 3 * SECOND), voice(1, RATE, 3.0)].into_iter().chain(tones).enumerate() {
        for peak in [0.001, 0.03, 1.0] {
            let poles = [90.0, -90.0].map(|elevation| Direction::from_degrees(0.0, elevation));
            for truth in poles.into_iter().chain([
                Direction::from_degrees(180.0, 0.0),
                random_direction(&mut rng),
                random_direction(&mut rng),
            ]) {
                let estimates = locate(&panned(&at_peak(&sound, peak), RATE, |_| truth));
                assert!(worst_deg(&estimates[5..], |_| truth) < 0.5, "sound {kind} at {peak} from {truth:?}");
                assert!(estimates.iter().all(|estimate| estimate.sources().iter().all(|source| source.track == 0)));
            }
        }
    }
}

#[test]
fn the_level_is_the_sources_rms() {
    let estimates = locate(&panned(&at_peak(&tone(1_000.0, RATE, 1.0), 0.1), RATE, |_| Direction::LEFT));
    assert!((estimates[99].sources()[0].level_db + 23.0).abs() < 0.3);
}

#[test]
fn every_sample_rate_gives_the_same_angles_on_the_same_grid() {
    let truth = Direction::from_degrees(-70.0, 25.0);
    for rate in [16_000, 22_050, 24_000, 32_000, 44_100, 47_952, 48_000, 88_200, 96_000, 176_400, 192_000] {
        let (estimates, _) = run(&panned(&voice(2, rate, 1.0), rate, |_| truth), rate, Settings::default());
        assert_eq!((estimates.len(), estimates[99].position), (100, u64::from(rate)));
        assert!(worst_deg(&estimates[5..], |_| truth) < 0.5, "{rate} Hz");
    }
    assert_eq!(Analyzer::new(8_000, Settings::default()).err(), Some(Error::SampleRate(8_000)));
}

#[test]
fn block_sizes_change_nothing_and_nothing_is_allocated() {
    let (audio, mut rng) = (talker_in_room(3, Direction::LEFT), StdRng::seed_from_u64(0));
    let mut spots = as_spots(&[&voice(3, RATE, 3.0)]);
    spots[..10_000].fill(Default::default());
    for (model, format, rate) in [
        (Model::Full, Format::AmbiX, 48_000),
        (Model::Full, Format::AFormat, 44_100),
        (Model::Phase, Format::AmbiX, 44_100),
    ] {
        let mut analyzer = Analyzer::new(rate, Settings { model, format, ..Settings::default() }).unwrap();
        let mut in_blocks = |size: &mut dyn FnMut() -> usize| {
            let (mut estimates, mut start) = (Vec::with_capacity(400), 0);
            while start < audio.len() {
                let block = start..audio.len().min(start + size());
                start = block.end;
                assert_no_alloc(|| {
                    analyzer.push_with_spots(&audio[block.clone()], &spots[block], |estimate| estimates.push(*estimate))
                });
            }
            assert_no_alloc(|| analyzer.reset());
            estimates
                .iter()
                .map(|estimate| (estimate.position, estimate.sources().to_vec(), estimate.spots[0].placement))
                .collect::<Vec<_>>()
        };
        let whole = in_blocks(&mut || usize::MAX / 2);
        assert!(whole.iter().any(|(_, sources, placement)| !sources.is_empty() && placement.is_some()));
        assert!([1, 64, 735].into_iter().all(|size| in_blocks(&mut || size) == whole));
        assert!(in_blocks(&mut || rng.random_range(0..3_000)) == whole);
    }
}

#[test]
fn turning_the_microphone_changes_nothing_once_that_is_set() {
    let orientation = Orientation { mounting: Mounting::EndFire, yaw_deg: 70.0, pitch_deg: -15.0, roll_deg: 10.0 };
    let (audio, turn) = (talker_in_room(4, Direction::FRONT), orientation.rotation().inverse());
    let turned: Vec<Frame> = audio
        .iter()
        .map(|&[w, y, z, x]| (w, turn * Vec3::new(x, y, z)))
        .map(|(w, Vec3 { x, y, z })| [w, y, z, x])
        .collect();
    for (plain, turned) in
        locate(&audio).iter().zip(run(&turned, RATE, Settings { orientation, ..Settings::default() }).0).skip(10)
    {
        assert!(error_deg(&turned, plain.sources()[0].direction) < 0.3);
    }
}

#[test]
fn silence_diffuse_noise_and_a_signal_in_w_alone_are_no_source() {
    assert!(locate(&vec![[0.0; 4]; SECOND]).iter().all(|estimate| estimate.sources().is_empty()));
    let white = diffuse(5, 60 * SECOND, 1.0);
    let brown = white
        .iter()
        .scan(Vec4::ZERO, |sum, &frame| {
            *sum = *sum * 0.99 + Vec4::from(frame) * 0.1;
            Some(sum.to_array())
        })
        .collect();
    let mono = voice(5, RATE, 5.0).iter().map(|&sample| [sample, 0.0, 0.0, 0.0]).collect();
    for audio in [&white, &brown, &mono] {
        let estimates = locate(audio);
        assert!(estimates.iter().filter(|estimate| !estimate.sources().is_empty()).count() < estimates.len() / 100);
    }
    let (phase, _) = run(&white[..5 * SECOND], RATE, Settings { model: Model::Phase, ..Settings::default() });
    assert!(phase.iter().filter(|estimate| !estimate.sources().is_empty()).count() < 5);
}

#[test]
fn a_source_ends_with_its_sound() {
    let mut audio = panned(&noise(0, SECOND), RATE, |_| Direction::UP);
    audio.resize(3 * SECOND, [0.0; 4]);
    assert!(locate(&audio)[115..].iter().all(|estimate| estimate.sources().is_empty()));
    add(&mut audio, 0, &diffuse(0, 3 * SECOND, 0.03));
    assert!(locate(&audio)[180..].iter().all(|estimate| estimate.sources().is_empty()));
}

#[test]
fn estimates_stay_finite_and_recover_from_broken_samples() {
    let truth = Direction::from_degrees(130.0, -20.0);
    for model in [Model::Full, Model::Phase] {
        let (clean, _) =
            run(&panned(&voice(6, RATE, 2.0), RATE, |_| truth), RATE, Settings { model, ..Settings::default() });
        // The phase model's window is itself half a second long.
        let recovered = if model == Model::Full { 150 } else { 160 };
        for broken in [f32::NAN, f32::INFINITY, f32::MAX, 9e5, 1e-40] {
            let mut audio = panned(&voice(6, RATE, 2.0), RATE, |_| truth);
            audio[SECOND - 2_000..SECOND].iter_mut().enumerate().for_each(|(n, frame)| frame[n % 4] = broken);
            let (estimates, _) = run(&audio, RATE, Settings { model, ..Settings::default() });
            let mut sources = estimates.iter().flat_map(Estimate::sources);
            assert!(sources.all(
                |source| source.direction.vector().is_finite() && (source.confidence + source.level_db).is_finite()
            ));
            let mut pairs = estimates.iter().zip(&clean).skip(recovered);
            assert!(
                pairs.all(|(found, clean)| error_deg(found, clean.sources()[0].direction) < 0.5),
                "{model:?} after {broken}"
            );
        }
    }
}

#[test]
fn each_format_gives_the_same_angles_when_declared_and_is_named_when_not() {
    let audio = talker_in_room(7, Direction::from_degrees(115.0, -15.0));
    let (reference, notices) = run(&audio, RATE, Settings::default());
    assert_eq!(notices, Notices::default());
    for format in [Format::N3d, Format::FuMa, Format::AFormat] {
        let written = written_as(format, &audio);
        let (estimates, notices) =
            run(&written, RATE, Settings { format, capsule_radius_mm: 0.0, ..Settings::default() });
        assert!(estimates.iter().zip(&reference).skip(10).all(|(a, b)| error_deg(a, b.sources()[0].direction) < 0.1));
        assert_eq!(notices, Notices::default());
        assert_eq!(run(&written, RATE, Settings::default()).1.better_format, Some(format));
    }
    assert_eq!(
        run(&audio, RATE, Settings { format: Format::FuMa, ..Settings::default() }).1.better_format,
        Some(Format::AmbiX)
    );
}

#[test]
fn a_turned_microphone_gives_the_right_angles_once_that_is_set() {
    let truth = Direction::from_degrees(35.0, 20.0);
    for mounting in [Mounting::Upright, Mounting::UpsideDown, Mounting::EndFire] {
        let orientation = Orientation { mounting, yaw_deg: 70.0, pitch_deg: -15.0, roll_deg: 10.0 };
        let audio = panned(&voice(8, RATE, 0.5), RATE, |_| truth.rotated(orientation.rotation().inverse()));
        assert!(worst_deg(&run(&audio, RATE, Settings { orientation, ..Settings::default() }).0[5..], |_| truth) < 0.5);
    }
}

#[test]
fn an_empty_z_channel_gives_the_azimuth_and_a_notice() {
    for seed in 0..12 {
        let [truth, flat] = [25.0, 0.0].map(|elevation| Direction::from_degrees(31.0 * seed as f32, elevation));
        let whole = talker_in_room(seed, truth);
        let (estimates, notices) =
            run(&Vec::from_iter(whole.iter().map(|&[w, y, _, x]| [w, y, 0.0, x])), RATE, Settings::default());
        // In some of these rooms an early echo pulls the direction past 4° with the Z channel too.
        let allowed_deg = (1.5 * worst_deg(&locate(&whole)[30..], |_| truth)).max(4.0);
        assert!(worst_deg(&estimates[30..], |_| flat) < allowed_deg, "seed {seed}");
        let mean_deg = |estimates: &[Estimate], truth| {
            estimates[30..].iter().map(|estimate| error_deg(estimate, truth)).sum::<f32>() / 270.0
        };
        assert!(mean_deg(&estimates, flat) < (1.5 * mean_deg(&locate(&whole), truth)).max(2.0), "seed {seed}");
        assert_eq!(notices, Notices { no_height: true, ..Notices::default() });
    }
}

#[test]
fn wind_is_no_source_and_does_not_hide_a_talker() {
    let mut low = [Vec4::ZERO; 2];
    let gusts = noise(10, 24 * SECOND).as_chunks::<4>().0.to_vec().into_iter().enumerate().map(|(n, frame)| {
        low = [low[0].lerp(frame.into(), 0.012), low[1].lerp(low[0], 0.012)];
        let strength = Vec4::new(0.7, 1.1, 1.9, 2.3).map(|rate| 1.2 + (rate * TAU * n as f32 / RATE as f32).sin());
        (Format::AFormat.matrix() * (low[1] * strength * 20.0)).to_array()
    });
    let (mut audio, truth): (Vec<Frame>, _) = (gusts.collect(), Direction::from_degrees(20.0, 5.0));
    add(&mut audio, 3 * SECOND, &talker_in_room(10, truth));
    let (estimates, notices) = run(&audio, RATE, Settings::default());
    assert!(worst_deg(&estimates[330..], |_| truth) < 5.0);
    assert!(estimates[..300].iter().all(|estimate| estimate.sources().is_empty()));
    assert!(estimates[300..].iter().filter(|estimate| estimate.sources().len() > 1).count() < 15);
    assert_eq!(notices, Notices::default());
}

#[test]
fn a_gust_on_one_capsule_is_no_source_and_no_other_format() {
    let mut low = [0.0; 2];
    let mut audio = diffuse(0, 8 * SECOND, 0.02);
    for (n, (frame, sample)) in audio.iter_mut().zip(noise(77, 8 * SECOND)).enumerate() {
        low = [low[0] + (sample - low[0]) * 0.02, low[1] + (low[0] - low[1]) * 0.02];
        let gust = 30.0 * low[1] * (TAU * n as f32 / RATE as f32).sin().powi(2);
        *frame = (Vec4::from(*frame) + Format::AFormat.matrix().col(2 * n / SECOND % 4) * gust).into();
    }
    let found =
        Vec::from_iter(locate(&audio).iter().filter_map(|estimate| estimate.sources().first().map(|_| estimate.step)));
    assert!(found.len() < 8, "{found:?}");
    add(&mut audio, 0, &talker_in_room(10, Direction::LEFT));
    assert_eq!(run(&audio, RATE, Settings::default()).1, Notices::default());
}

#[test]
fn a_source_at_30_degrees_a_second_is_followed_within_50_ms_behind_and_overhead() {
    let paths: [fn(f32) -> Direction; 2] =
        [|t| Direction::from_degrees(120.0 + 30.0 * t, 10.0), |t| Direction::from_degrees(40.0, 30.0 + 30.0 * t)];
    for path in paths {
        let estimates = locate(&panned(&voice(11, RATE, 4.0), RATE, path));
        let mut errors: Vec<f32> =
            estimates[50..].iter().map(|estimate| error_deg(estimate, path(estimate.time_s() as f32))).collect();
        errors.sort_by(f32::total_cmp);
        assert!(errors[errors.len() * 95 / 100] < 1.5, "{errors:?}");
        assert!(estimates.iter().flat_map(Estimate::sources).all(|source| source.track == 0));
    }
}

#[test]
fn four_talkers_are_found_and_keep_their_numbers_and_the_limit_holds() {
    let places =
        [(0.0, 0.0), (100.0, 20.0), (-160.0, -20.0), (-70.0, 40.0)].map(|(az, el)| Direction::from_degrees(az, el));
    let mut audio = diffuse(12, 4 * SECOND, 0.01);
    (20..).zip(places).for_each(|(seed, place)| add(&mut audio, 0, &panned(&voice(seed, RATE, 4.0), RATE, |_| place)));
    let estimates = &locate(&audio)[100..];
    for place in places {
        assert!(
            estimates.iter().filter(|estimate| error_deg(estimate, place) < 3.0).count() > estimates.len() * 9 / 10
        );
        let near =
            estimates.iter().flat_map(Estimate::sources).filter(|source| source.direction.angle_deg(place) < 20.0);
        assert_eq!(near.map(|source| source.track).collect::<HashSet<_>>().len(), 1);
    }
    assert!(
        run(&audio, RATE, Settings { sources: 2, ..Settings::default() })
            .0
            .iter()
            .all(|estimate| estimate.sources().len() <= 2)
    );
}

#[test]
fn a_source_keeps_its_number_through_a_pause_and_a_crossing() {
    let mut audio = diffuse(13, 6 * SECOND, 0.01);
    [0, 4].into_iter().for_each(|start_s| {
        add(&mut audio, start_s * SECOND, &panned(&voice(13, RATE, 1.0), RATE, |_| Direction::LEFT))
    });
    let estimates = locate(&audio);
    assert_eq!(
        [50, 300, 450].map(|step| estimates[step].sources().first().map(|source| source.track)),
        [Some(0), None, Some(0)]
    );

    let paths = [1.0, -1.0].map(|sign| move |t: f32| Direction::from_degrees(sign * (30.0 * t - 75.0), 0.0));
    let mut audio = panned(&voice(14, RATE, 5.0), RATE, paths[0]);
    add(&mut audio, 0, &panned(&voice(15, RATE, 5.0), RATE, paths[1]));
    let estimates = locate(&audio);
    for path in paths {
        let track = |step: usize| {
            estimates[step]
                .sources()
                .iter()
                .find(|source| source.direction.angle_deg(path(step as f32 / 100.0)) < 10.0)
                .unwrap()
                .track
        };
        assert_eq!(track(100), track(450));
    }
}

#[test]
fn the_frequency_range_chooses_the_source() {
    // An abrupt start would click in both ranges.
    let faded = |hz| {
        Vec::from_iter(tone(hz, RATE, 1.0).iter().zip(0..).map(|(x, n)| 0.3 * x * (n as f32 / 2e3).tanh().powi(2)))
    };
    let mut audio = panned(&faded(300.0), RATE, |_| Direction::LEFT);
    add(&mut audio, 0, &panned(&faded(2_500.0), RATE, |_| Direction::UP));
    for (low_hz, high_hz, truth) in [(100.0, 800.0, Direction::LEFT), (2_000.0, 11_000.0, Direction::UP)] {
        let last = run(&audio, RATE, Settings { low_hz, high_hz, ..Settings::default() }).0[99];
        assert!(last.sources().len() == 1 && error_deg(&last, truth) < 0.5, "{:?}", last.sources());
    }
}

#[test]
fn a_steadier_response_jitters_less_and_a_higher_sensitivity_reports_more() {
    let mut audio = talker_in_room(16, Direction::LEFT);
    add(&mut audio, 0, &diffuse(16, 3 * SECOND, 1.5));
    let travel = |response: f32| {
        let (estimates, _) = run(&audio, RATE, Settings { response, ..Settings::default() });
        let directions: Vec<_> =
            estimates.iter().filter_map(|estimate| Some(estimate.sources().first()?.direction)).collect();
        directions.windows(2).map(|pair| pair[0].angle_deg(pair[1])).sum::<f32>()
    };
    assert!(travel(0.0) > 1.5 * travel(0.5) && travel(0.5) > travel(1.0));
    let reports = |sensitivity: f32| {
        run(&audio, RATE, Settings { sensitivity, ..Settings::default() }).0.iter().flat_map(Estimate::sources).count()
    };
    assert!(reports(0.0) <= reports(0.5) && reports(0.5) <= reports(1.0) && reports(0.0) < reports(1.0));
}

#[test]
fn the_summary_is_the_source_that_sounds_longest_and_phase_finds_its_octant() {
    let mut phase_deg = 0.0;
    for octant in 0..8 {
        let truth =
            Direction::new(Vec3::from_array([1, 2, 4].map(|bit| if octant & bit == 0 { 1.0 } else { -1.0 }))).unwrap();
        let (alone, mut interrupted) = (talker_in_room(17, truth), talker_in_room(17, truth));
        add(&mut interrupted, SECOND, &panned(&at_peak(&noise(17, SECOND / 3), 1.0), RATE, |_| Direction::UP));
        // `phase` takes one mean over the whole input, so by design an interferer pulls it: here by up to 68°.
        let [full, phase] = [(Model::Full, interrupted), (Model::Phase, alone)].map(|(model, audio)| {
            let mut capture = Capture::new(RATE, Settings { model, ..Settings::default() }).unwrap();
            capture.push(&audio, &[], |_| {});
            capture.take(&[]).summary()[0].direction
        });
        assert!(full.angle_deg(truth) < 2.0, "octant {octant}: {full:?}");
        // Its features hold only the signs of x, y and z, so those are what each case can be held to.
        assert_eq!(phase.vector().signum(), truth.vector().signum());
        phase_deg += phase.angle_deg(truth) / 8.0;
    }
    assert!(phase_deg < 30.0, "{phase_deg}");
}

#[test]
fn narration_in_w_alone_leaves_a_dry_source_without_a_ghost() {
    for seed in 0..8 {
        let truth = [Direction::FRONT, Direction::LEFT].get(seed as usize).copied();
        let truth = truth.unwrap_or_else(|| random_direction(&mut StdRng::seed_from_u64(seed)));
        let mut audio = panned(&voice(seed, RATE, 4.0), RATE, |_| truth);
        audio.iter_mut().zip(voice(seed + 10, RATE, 4.0)).for_each(|(frame, narration)| frame[0] += narration);
        let estimates = locate(&audio);
        assert!(estimates.iter().all(|estimate| estimate.sources().len() <= 1 && !estimate.is_doubtful), "seed {seed}");
        assert!(worst_deg(&estimates[30..], |_| truth) < 2.0, "seed {seed}");
    }
}

#[test]
fn two_steady_noises_are_two_sources() {
    for (seed, apart_deg) in [(0, 40.0), (2, 50.0), (4, 70.0), (6, 90.0)] {
        let truths = [20.0, 20.0 + apart_deg].map(|azimuth_deg| Direction::from_degrees(azimuth_deg, 0.0));
        let mut audio = panned(&noise(seed, 3 * SECOND), RATE, |_| truths[0]);
        add(&mut audio, 0, &panned(&noise(seed + 1, 3 * SECOND), RATE, |_| truths[1]));
        let estimates = &locate(&audio)[100..];
        assert!(estimates.iter().all(|estimate| estimate.sources().len() == 2), "{apart_deg}° apart");
        assert!(truths.iter().all(|&truth| worst_deg(estimates, |_| truth) < 8.0), "{apart_deg}° apart");
    }
}

#[test]
fn a_hard_floor_is_no_second_source() {
    for (seed, distance_m) in [(0, 1.5f32), (1, 2.0), (2, 3.0), (3, 4.0)] {
        let (sound, path_m) = (voice(seed, RATE, 4.0), distance_m.hypot(3.0));
        let [truth, mirrored] = [0.0, -(3.0 / path_m).asin().to_degrees()].map(|up| Direction::from_degrees(70.0, up));
        let mut audio = diffuse(seed, 4 * SECOND, 0.02);
        add(&mut audio, 0, &in_room(seed, &sound, RATE, |_| truth));
        let reflection = Vec::from_iter(sound.iter().map(|sample| sample * 0.9 * distance_m / path_m));
        add(
            &mut audio,
            ((path_m - distance_m) / 343.0 * RATE as f32) as usize,
            &panned(&reflection, RATE, |_| mirrored),
        );
        let estimates = &locate(&audio)[50..];
        assert!(estimates.iter().all(|estimate| estimate.sources().len() == 1), "at {distance_m} m");
        assert!(worst_deg(estimates, |_| truth) < 8.0, "at {distance_m} m");
    }
}
