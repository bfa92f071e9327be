//! What files declare about their channels.

use ormia_core::{Format, Mounting, Orientation};
use ormia_synth::written_as;

use super::{
    wav::{Kind, Wav, bext, chunk},
    *,
};

/// Each of `channels` is one of AmbiX's with a gain, or something else if it is over 3.
fn arranged(channels: &[(usize, f32)]) -> Wav {
    let other = ormia_synth::noise(1, SECOND);
    let frames = talker(0.3).into_iter().zip(other);
    let samples = frames
        .flat_map(|(frame, other)| channels.iter().map(move |&(acn, gain)| gain * frame.get(acn).unwrap_or(&other)));
    Wav::new(&Vec::from_iter(samples), channels.len() as u16)
}

const OTHER: (usize, f32) = (9, 1.0);
const AMBIX: [(usize, f32); 4] = [(0, 1.0), (1, 1.0), (2, 1.0), (3, 1.0)];
const N3D: [(usize, f32); 4] = [(0, 1.0), (1, 1.732), (2, 1.732), (3, 1.732)];
const FUMA: [(usize, f32); 4] = [(0, std::f32::consts::FRAC_1_SQRT_2), (3, 1.0), (1, 1.0), (2, 1.0)];

pub fn caf_chunk(id: &[u8; 4], body: &[u8]) -> Vec<u8> {
    [id, &(body.len() as u64).to_be_bytes()[..], body].concat()
}

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_be_bytes()).collect()
}

/// With `before` and `after` the audio.
pub fn caf(wav: &Wav, before: &[u8], after: &[u8]) -> Vec<u8> {
    let channels = u32::from(wav.channels);
    let description =
        [&f64::from(RATE).to_be_bytes()[..], b"lpcm", &words(&[1, 4 * channels, 1, channels, 32])].concat();
    let data = words(&Vec::from_iter([0].into_iter().chain(wav.samples.iter().map(|sample| sample.to_bits()))));
    [b"caff\0\x01\0\0", &caf_chunk(b"desc", &description)[..], before, &caf_chunk(b"data", &data), after].concat()
}

pub fn adaptor(rows: &[&[f32]]) -> Vec<u8> {
    let size = [rows.len(), rows[0].len()].map(|count| count as u32);
    let gains = Vec::from_iter(rows.concat().iter().map(|gain| gain.to_bits()));
    let id = b"\x1a\xd3\x18\xc3\x00\xe5\x55\x76\xbe\x2d\x0d\xca\x24\x60\xbc\x89";
    caf_chunk(b"uuid", &[&id[..], &words(&size), &words(&gains)].concat())
}

pub fn core_audio(tag: u32, labels: &[u32]) -> Vec<u8> {
    let descriptions = labels.iter().flat_map(|&label| [label, 0, 0, 0, 0]);
    caf_chunk(b"chan", &words(&Vec::from_iter([tag, 0, labels.len() as u32].into_iter().chain(descriptions))))
}

pub fn chna(formats: &[u32]) -> Vec<u8> {
    let entry = |(track, format): (u16, &u32)| {
        [&track.to_le_bytes()[..], format!("ATU_{track:08x}AT_{format:08x}_01AP_00040001\0").as_bytes()].concat()
    };
    let count = (formats.len() as u16).to_le_bytes();
    chunk(b"chna", &[count, count].concat().into_iter().chain((1..).zip(formats).flat_map(entry)).collect::<Vec<u8>>())
}

#[test]
fn an_amb_file_of_any_width_gives_the_azimuth_and_what_height_it_has() {
    let (desk, [w, x, y, z]) = (Desk::new(), FUMA);
    for (count, has_height) in
        [(3, false), (4, true), (5, false), (6, true), (7, false), (8, true), (9, true), (11, true), (16, true)]
    {
        let channels =
            Vec::from_iter([w, x, y].into_iter().chain(has_height.then_some(z)).chain([OTHER; 12]).take(count));
        desk.write("a.amb", arranged(&channels).bytes());
        let truth = if has_height { place() } else { Direction::from_degrees(50.0, 0.0) };
        desk.locate("a.amb").assert_points_at(truth, 0.3);
    }
}

#[test]
fn a_caf_file_is_read_by_its_adaptor_matrix_or_its_layout() {
    let (desk, root) = (Desk::new(), std::f32::consts::SQRT_2);
    let from_fuma = adaptor(&[&[root, 0., 0., 0.], &[0., 0., 1., 0.], &[0., 0., 0., 1.], &[0., 1., 0., 0.]]);
    let with_extras = arranged(&[&FUMA[..], &[OTHER; 2]].concat());
    let labels = [1, 2, 0x2_0003, 0x2_0000, 0x2_0001, 0x2_0002];
    for bytes in [
        caf(&with_extras, &from_fuma, &[]),
        caf(&with_extras, &[], &from_fuma),
        caf(&arranged(&FUMA), &core_audio(107 << 16 | 4, &[]), &[]),
        caf(&arranged(&FUMA), &core_audio(0, &[200, 201, 202, 203]), &[]),
        caf(&arranged(&AMBIX), &core_audio(190 << 16 | 4, &[]), &[]),
        caf(&arranged(&N3D), &core_audio(191 << 16 | 4, &[]), &[]),
        caf(&arranged(&[OTHER, OTHER, (3, 1.0), (0, 1.0), (1, 1.0), (2, 1.0)]), &core_audio(0, &labels), &[]),
    ] {
        desk.write("a.caf", bytes);
        let outcome = desk.locate("a.caf");
        outcome.assert_points_at(place(), 0.1);
        assert_eq!(outcome.messages, "");
    }
    desk.write("a.caf", caf(&arranged(&FUMA), &adaptor(&[&[1.0; 5]; 4].map(|row| &row[..])), &[]));
    desk.locate("a.caf").assert_refused("a channel that it does not have");
}

#[test]
fn an_adm_file_gives_its_ambisonic_tracks_wherever_they_lie() {
    let (desk, bed) = (Desk::new(), [0x1_0001, 0x1_0002]);
    let own = [(1, 0, 0), (2, 1, 1), (3, 1, -1), (4, 1, 0)].map(|(number, order, degree)| {
        let block = format!("<order>{order}</order><degree>{degree}</degree><normalization>FuMa</normalization>");
        format!(r#"<audioChannelFormat audioChannelFormatID="AC_0004100{number}"><audioBlockFormat>{block}</audioBlockFormat></audioChannelFormat>"#)
    });
    let axml =
        chunk(b"axml", format!(r#"<a xmlns="urn:ebu:metadata-schema:ebuCore_2014">{}</a>"#, own.concat()).as_bytes());
    for (channels, formats) in [
        (AMBIX, [0x4_0001, 0x4_0002, 0x4_0003, 0x4_0004]),
        (N3D, [0x4_0101, 0x4_0102, 0x4_0103, 0x4_0104]),
        (FUMA, [0x4_0201, 0x4_0204, 0x4_0202, 0x4_0203]),
        (FUMA, [0x4_1001, 0x4_1002, 0x4_1003, 0x4_1004]),
    ] {
        let chunks = [chna(&[&bed[..], &formats].concat()), axml.clone()].concat();
        desk.write("a.wav", Wav { chunks, ..arranged(&[&[OTHER; 2][..], &channels].concat()) }.bytes());
        desk.locate("a.wav").assert_points_at(place(), 0.1);
    }
    desk.write("a.wav", Wav { chunks: chna(&[0x3_1001; 4]), ..arranged(&AMBIX) }.bytes());
    desk.locate("a.wav").assert_refused("no ambisonic tracks");
}

#[test]
fn surround_is_refused_by_name_and_a_quad_mask_is_not() {
    let desk = Desk::new();
    for (count, mask, is_surround) in [
        (4, 0x33, false),
        (4, 0x107, false),
        (6, 0, false),
        (9, 0x1ff, false),
        (6, 0x3f, true),
        (8, 0x63f, true),
        (16, 0x2_d6ff, true),
    ] {
        let channels = Vec::from_iter(AMBIX.into_iter().chain([OTHER; 12]).take(count));
        desk.write("a.wav", Wav { kind: Kind::Extensible, mask, ..arranged(&channels) }.bytes());
        if is_surround {
            desk.locate("a.wav").assert_refused("surround");
        }
        desk.locate(if is_surround { "a.wav --format ambix" } else { "a.wav" }).assert_points_at(place(), 0.1);
    }
    desk.write("a.caf", caf(&arranged(&[OTHER; 6]), &core_audio(121 << 16 | 6, &[]), &[]));
    desk.locate("a.caf").assert_refused("surround");
}

#[test]
fn track_names_are_read_whatever_pads_them() {
    let tracks = ["L", "R", "W", "X", "Y", "Z"].map(|name| format!("<TRACK><NAME>{name}</NAME></TRACK>")).concat();
    for (start, padding) in [("", 0), ("", 0xff), ("\u{feff}", b' ')] {
        let text = format!("{start}<?xml version=\"1.0\"?>\r\n<BWFXML><TRACK_LIST>{tracks}</TRACK_LIST></BWFXML>");
        let (desk, chunks) = (Desk::new(), chunk(b"iXML", &[text.as_bytes(), &[padding; 301]].concat()));
        desk.write("a.wav", Wav { chunks, ..arranged(&[&[OTHER; 2][..], &FUMA].concat()) }.bytes());
        desk.locate("a.wav").assert_points_at(place(), 0.1);
    }
}

#[test]
fn a_noted_position_turns_raw_capsules_and_is_not_applied_twice_to_b_format() {
    let (desk, turn) =
        (Desk::new(), Orientation { mounting: Mounting::UpsideDown, ..Orientation::default() }.rotation());
    let hanging = panned(&voice(0, RATE, 0.3), RATE, |_| place().rotated(turn.inverse()));
    let notes = |names: [&str; 4]| {
        bext(&(names.map(|name| format!("zTRK={name}\r\n")).concat() + "zMIC_POSITION=Upside Down"), 0)
    };
    let capsules =
        Wav { chunks: notes(["FLU", "FRD", "BLD", "BRU"]), ..Wav::of(&written_as(Format::AFormat, &hanging)) };
    desk.write("a.wav", capsules.bytes());
    desk.locate("a.wav --capsule-radius 0").assert_points_at(place(), 0.1);
    desk.locate("a.wav --capsule-radius 0 --mounting upright").assert_points_at(place().rotated(turn), 0.1);

    desk.write("b.wav", Wav { chunks: notes(["W", "Y", "Z", "X"]), ..Wav::of(&talker(0.3)) }.bytes());
    desk.locate("b.wav").assert_points_at(place(), 0.1);
    desk.locate("b.wav --mounting upside-down").assert_says("already corrected");
}

#[test]
fn a_spot_is_aligned_with_the_channels_that_the_format_option_picks() {
    let (desk, sound) = (Desk::new(), voice(0, RATE, 8.0));
    let capsules = written_as(Format::AFormat, &panned(&sound, RATE, |_| Direction::from_degrees(-135.0, -35.3)));
    let samples = capsules.iter().flat_map(|frame| [[0.0; 4], *frame]).flatten();
    let names = ["W", "Y", "Z", "X", "FLU", "FRD", "BLD", "BRU"].map(|name| format!("zTRK={name}\r\n")).concat();
    desk.write("a.wav", Wav { chunks: bext(&names, 0), ..Wav::new(&Vec::from_iter(samples), 8) }.bytes());
    desk.write("spot.wav", Wav::new(&sound[2 * SECOND..], 1).bytes());
    desk.locate("a.wav --format a-format --capsule-radius 0 --spot spot.wav").assert_says("starts at 2.000 s");
}
