//! Files that were never closed, or have been damaged since.

use std::io::{Seek, SeekFrom, Write};

use ormia_io::audio::AudioFile;

use super::{
    files::fixture,
    layouts::{adaptor, caf, chna, core_audio},
    wav::{Kind, Wav, bext, chunk},
    *,
};

fn place_of(bytes: &[u8], name: &[u8]) -> usize {
    bytes.windows(name.len()).position(|window| window == name).unwrap()
}

fn decoded(desk: &Desk, bytes: &[u8]) -> (Vec<f32>, Vec<String>) {
    desk.write("a", bytes);
    let mut file = AudioFile::open(&desk.path("a")).unwrap();
    (file.read_to_end().unwrap(), file.warnings().collect())
}

#[test]
fn a_file_that_was_never_closed_or_whose_header_is_stale_gives_all_that_is_there() {
    let (desk, wav) = (Desk::new(), Wav::of(&talker(0.5)).bytes());
    let [aiff, caf] = ["4-channels.aiff", "4-channels.caf"].map(fixture);
    let [stale, later] = [40_000u32, 40_036].map(u32::to_le_bytes);
    for (whole, changes) in [
        (
            &aiff,
            vec![(4, &[0; 4][..]), (place_of(&aiff, b"COMM") + 10, &[0; 4]), (place_of(&aiff, b"SSND") + 4, &[0; 4])],
        ),
        (&aiff, vec![(place_of(&aiff, b"SSND") + 4, &[0, 0, 0, 8][..])]),
        (&caf, vec![(place_of(&caf, b"data") + 4, &[0; 8][..])]),
        (&caf, vec![(place_of(&caf, b"data") + 4, &[0, 0, 0, 0, 0, 0, 0, 4][..])]),
        (&wav, vec![(4, &later[..]), (40, &stale)]),
    ] {
        let mut unclosed = whole.clone();
        changes.iter().for_each(|(at, bytes)| unclosed[*at..][..bytes.len()].copy_from_slice(bytes));
        let (samples, warnings) = decoded(&desk, &unclosed);
        assert!(samples == decoded(&desk, whole).0 && warnings[0].contains("cut short"), "{changes:?}");
    }
    for tail in
        [&[0; 4_000][..], &chunk(b"LIST", &[7; 99]), &[&b"TAG"[..], &[b'x'; 125]].concat(), b"ID3\x03\0\0\0\0\0\x02xx"]
    {
        assert_eq!(decoded(&desk, &[&wav, tail].concat()), decoded(&desk, &wav));
    }
}

/// The file is sparse.
#[cfg(unix)]
#[test]
fn a_whole_wav_whose_sizes_have_wrapped_has_its_length_and_no_warning() {
    let (desk, mut bytes) = (Desk::new(), Wav { bits: 16, ..Wav::of(&talker(0.1)) }.bytes());
    let (frames, length) = ((1 << 29) + 4_800, (1 << 32) + bytes.len() as u64);
    bytes.extend([1; 64]);
    desk.write("a.wav", bytes);
    let mut file = fs::File::options().write(true).open(desk.path("a.wav")).unwrap();
    for tail in [Vec::new(), chunk(b"LIST", &[0; 40])] {
        file.set_len(length).and_then(|()| file.seek(SeekFrom::End(0))).and_then(|_| file.write_all(&tail)).unwrap();
        let mut opened = AudioFile::open(&desk.path("a.wav")).unwrap();
        assert_eq!(opened.header.frames, Some(frames));
        opened.frames_read = frames;
        assert_eq!(opened.warnings().next(), None);
    }
}

#[test]
fn a_flac_file_keeps_its_times_through_damage_and_needs_no_least_block_size() {
    let (desk, whole) = (Desk::new(), fixture("two-seconds.flac"));
    let (samples, mut changed) = (decoded(&desk, &whole).0, whole.clone());
    changed[8..10].fill(0);
    let tagged = [&b"ID3\x03\0\0\0\0\0\x02xx"[..], &changed].concat();
    [&changed, &tagged].into_iter().for_each(|bytes| assert_eq!(decoded(&desk, bytes), (samples.clone(), Vec::new())));

    let (mut zeroed, lost) = (whole.clone(), whole.len() * 4 / 10..whole.len() / 2);
    zeroed[lost.clone()].fill(0);
    for bytes in [zeroed, [&whole[..lost.start], &whole[lost.end..]].concat()] {
        let (found, warnings) = decoded(&desk, &bytes);
        assert!(
            found.len() == samples.len()
                && found.iter().zip(&samples).all(|(found, own)| found == own || *found == 0.0)
        );
        assert!(
            found.ends_with(&samples[samples.len() * 7 / 10..]) && warnings[0].contains("damaged from 0."),
            "{warnings:?}"
        );
    }
}

/// With each page's checksum made right, so that the change reaches the decoder.
fn with_checksums(mut ogg: Vec<u8>) -> Vec<u8> {
    let mut start = 0;
    while let Some(&segments) = ogg.get(start + 26) {
        let body: usize = ogg[start + 27..].iter().take(segments.into()).map(|&size| usize::from(size)).sum();
        let end = ogg.len().min(start + 27 + usize::from(segments) + body);
        ogg[start + 22..start + 26].fill(0);
        let shifted = |sum: u32, _| sum << 1 ^ if sum >> 31 == 1 { 0x04c1_1db7 } else { 0 };
        let sum = ogg[start..end].iter().fold(0, |sum, &byte| (0..8).fold(sum ^ u32::from(byte) << 24, shifted));
        ogg[start + 22..start + 26].copy_from_slice(&sum.to_le_bytes());
        start = end;
    }
    ogg
}

#[test]
fn an_ogg_header_that_asks_for_terabytes_gets_one_line_and_the_batch_goes_on() {
    let (desk, whole) = (Desk::with(&talker(0.1)), fixture("4-channels.ogg"));
    let (mut books, mut comments) = (whole.clone(), whole.clone());
    books[place_of(&whole, b"\x05vorbis") + 11..][..5].fill(0xff);
    comments[place_of(&whole, b"\x03vorbis") + 7..][..4].fill(0xff);
    desk.write("books.ogg", with_checksums(books));
    desk.write("comments.ogg", with_checksums(comments));
    desk.locate("books.ogg comments.ogg a.wav --out out/").assert_refused("codebooks");
    assert_eq!(fs::read_dir(desk.path("out")).unwrap().count(), 2);
}

pub fn mutated(whole: &[u8], reach: usize, rng: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = whole.to_vec();
    for _ in 0..rng.usize(1..4) {
        let start = rng.usize(..reach.min(bytes.len()));
        let span = start..bytes.len().min(start + [1, 1, 2, 4, 8][rng.usize(..5)]);
        match rng.u8(..8) {
            0 => bytes.truncate(start + 1),
            1 | 2 => bytes[span].fill(0),
            3 | 4 => bytes[span].fill(0xff),
            _ => rng.fill(&mut bytes[span]),
        }
    }
    bytes
}

/// Runs the folder `cases` in 2 GB and a minute of CPU time, with a good file last. Each file must get a result or one line.
#[cfg(target_os = "linux")]
pub fn assert_survives_its_cases(desk: &Desk) {
    desk.save("cases/z.wav", &talker(0.1));
    let outcome = desk.shell("ulimit -v 2000000; ulimit -t 60; RAYON_NUM_THREADS=2 ormia locate cases --out out/");
    let errors = outcome.messages.lines().filter(|line| line.starts_with("error: cases/")).count();
    assert!(outcome.messages.lines().all(|line| line.contains(": cases/")), "{}", outcome.messages);
    let [cases, results] = ["cases", "out"].map(|folder| fs::read_dir(desk.path(folder)).unwrap().count());
    assert!(errors > 0 && results > 1 && errors + results == cases, "{errors} + {results} of {cases}");
    assert_eq!(parse(&desk.text("out/z.csv")).len(), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn no_damage_to_any_header_panics_aborts_hangs_or_stops_a_batch() {
    let (desk, short) = (Desk::new(), Wav { kind: Kind::Extensible, ..Wav::of(&talker(0.02)) });
    let ixml = b"<BWFXML><TAKE>1</TAKE><TRACK><INTERLEAVE_INDEX>1</INTERLEAVE_INDEX><NAME>W</NAME></TRACK></BWFXML>";
    let axml = br#"<audioChannelFormat audioChannelFormatID="AC_00040002"><audioBlockFormat><order>1</order><degree>-1</degree></audioBlockFormat></audioChannelFormat>"#;
    let adm = [chna(&[0x4_0001, 0x4_0002, 0x4_0003, 0x4_0004]), chunk(b"axml", axml)].concat();
    let identity = adaptor(&[&[1., 0., 0., 0.], &[0., 1., 0., 0.], &[0., 0., 1., 0.], &[0., 0., 0., 1.]]);
    let seeds = [
        (
            Wav { chunks: [chunk(b"iXML", ixml), bext("zTRK1=W\r\nzMICPOS=Endfire", 5)].concat(), ..short.clone() }
                .bytes(),
            550,
        ),
        (Wav { chunks: adm, ..short.clone() }.bytes(), 420),
        (Wav { kind: Kind::BFormat, ..short.clone() }.bytes(), 70),
        (caf(&short, &identity, &[]), 170),
        (caf(&short, &core_audio(0, &[200, 201, 202, 203]), &[]), 170),
        (fixture("4-channels.rf64"), 120),
        (fixture("4-channels.aiff"), 70),
        (fixture("4-channels.flac"), 150),
        (fixture("4-channels.ogg"), 600),
    ];
    let mut rng = fastrand::Rng::with_seed(0);
    for (number, (whole, reach)) in seeds.iter().cycle().take(150 * seeds.len()).enumerate() {
        // The first bytes would only make it another kind of file.
        let bytes = [&whole[..4], &mutated(&whole[4..], *reach, &mut rng)].concat();
        desk.write(
            &format!("cases/{number}.wav"),
            if whole.starts_with(b"OggS") { with_checksums(bytes) } else { bytes },
        );
    }
    assert_survives_its_cases(&desk);
}
