//! Files that go through ffmpeg. `.ci/run` runs those tests that need it.

use ormia_io::audio::Input;

use super::{wav::Wav, *};

const PICTURE: &str = "-f lavfi -i color=size=64x32:rate=25:duration=2";

pub fn ffmpeg(desk: &Desk, args: &str) {
    let done = Command::new("ffmpeg").args(["-v", "error", "-y"]).args(args.split(' ')).current_dir(&desk.0).output();
    let done = done.expect("ffmpeg is installed");
    assert!(done.status.success(), "{args}: {}", String::from_utf8_lossy(&done.stderr));
}

/// Adds the box to the last track, which must be the last thing but for tags.
fn with_spatial_audio(mut mp4: Vec<u8>, kind: u8, map: &[u32]) -> Vec<u8> {
    let last = |bytes: &[u8], name: &[u8]| bytes.windows(4).rposition(|window| window == name).unwrap() - 4;
    let size = |bytes: &[u8], start: usize| u32::from_be_bytes(bytes[start..start + 4].try_into().unwrap());
    let numbers = Vec::from_iter([map.len() as u32].iter().chain(map).flat_map(|number| number.to_be_bytes()));
    let length = 16 + numbers.len() as u32;
    let added = [&length.to_be_bytes()[..], b"SA3D", &[0, kind, 0, 0, 0, 1, 0, 0], &numbers].concat();
    let descriptions = last(&mp4, b"stsd");
    let end = descriptions + size(&mp4, descriptions) as usize;
    let parents = [b"moov", b"trak", b"mdia", b"minf", b"stbl"].map(|name| last(&mp4, name));
    for start in parents.into_iter().chain([descriptions, descriptions + 16]) {
        let grown = size(&mp4, start) + length;
        mp4[start..start + 4].copy_from_slice(&grown.to_be_bytes());
    }
    mp4.splice(end..end, added);
    mp4
}

/// By how many milliseconds the file's W comes after `sound`.
fn lag_ms(desk: &Desk, name: &str, sound: &[Frame]) -> f32 {
    let read = Input::file(&desk.path(name)).open(None).unwrap().read_to_end().unwrap();
    let part = &sound[SECOND..SECOND + 6_000];
    let fit = |start: &usize| (read[*start..].iter().zip(part).map(|(a, b)| a[0] * b[0]).sum::<f32>() * 1e6) as i64;
    ((SECOND / 2..3 * SECOND / 2).step_by(2).max_by_key(fit).unwrap() as f32 - SECOND as f32) / 48.0
}

/// Before version 6, ffmpeg writes WebM's picture later than its sound, by Opus's delay.
fn picture_delay_ms(desk: &Desk, name: &str) -> f32 {
    let args = ["-select_streams", "v", "-show_entries", "stream=start_time", "-of", "csv=p=0"];
    let start_s = Command::new("ffprobe").args(args).arg(desk.path(name)).output().unwrap().stdout;
    1e3 * String::from_utf8(start_s).unwrap().trim().parse().unwrap_or(0.0)
}

#[test]
#[ignore = "needs ffmpeg"]
fn every_form_gives_the_same_angles_at_the_same_times() {
    let (audio, stereo) = (talker(2.0), "-f lavfi -i anoisesrc=duration=2 -map 1 -map 2 -map 0 -ac:a:0 2");
    let desk = Desk::with(&audio);
    for (args, name, most_deg) in [
        (format!("{PICTURE} -c:a aac -b:a 512k"), "a.mp4", 3.0),
        (format!("{PICTURE} {stereo} -c:a aac -b:a 512k"), "behind.mp4", 3.0),
        (format!("{PICTURE} {stereo} -c:a:1 pcm_s32le -f mov"), "a.360", 1.0),
        (format!("{PICTURE} -c:a pcm_s24le"), "a.mov", 1.0),
        (format!("{PICTURE} -c:v libvpx -c:a libopus -mapping_family 255 -b:a 512k"), "a.webm", 3.0),
        (format!("{PICTURE} -c:a flac"), "a.mkv", 1.0),
        (format!("{PICTURE} -c:a pcm_s16le"), "a.avi", 1.0),
        ("-c:a aac -b:a 512k".into(), "a.m4a", 3.0),
        ("-c:a libopus -mapping_family 255 -b:a 512k".into(), "a.opus", 3.0),
        ("-c:a libopus -mapping_family 2 -b:a 512k".into(), "ambisonic.opus", 3.0),
        ("-c:a wavpack".into(), "a.wv", 1.0),
        ("-c:a pcm_s24le".into(), "a.w64", 1.0),
    ] {
        ffmpeg(&desk, &format!("-i a.wav {args} {name}"));
        let (outcome, delay_ms) = (desk.locate(name), picture_delay_ms(&desk, name));
        let (lag_ms, rows) = (lag_ms(&desk, name, &audio) + delay_ms, (2_000 - delay_ms as usize) / 100);
        println!("{name}: {lag_ms} ms");
        outcome.assert_points_at(place(), most_deg);
        assert!(
            outcome.rows().len() == rows && outcome.messages.is_empty() && lag_ms.abs() <= 1.0,
            "{}",
            outcome.messages
        );
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn time_counts_from_the_first_picture_through_edit_lists() {
    let audio = talker(2.0);
    let desk = Desk::with(&audio);
    for (name, codec) in [("a.mp4", "aac"), ("a.mov", "pcm_s24le"), ("a.mkv", "flac")] {
        for (args, expected_ms) in [
            (format!("-itsoffset 0.25 -i a.wav {PICTURE}"), 250.0),
            (format!("-i a.wav -itsoffset 0.2 {PICTURE} -fps_mode passthrough"), -200.0),
        ] {
            ffmpeg(&desk, &format!("{args} -c:a {codec} {name}"));
            let lag_ms = lag_ms(&desk, name, &audio);
            assert!((lag_ms - expected_ms).abs() <= 1.0, "{name}: {lag_ms} ms for {expected_ms}");
        }
    }
    // Cut without encoding, it keeps sound and pictures from before its start.
    ffmpeg(&desk, &format!("-i a.wav {PICTURE} -c:a aac whole.mp4"));
    ffmpeg(&desk, "-ss 0.4 -i whole.mp4 -c copy cut.mp4");
    assert!((lag_ms(&desk, "cut.mp4", &audio) + 400.0).abs() <= 1.0);
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_spatial_audio_box_picks_the_track_and_orders_its_channels() {
    let (desk, audio) = (Desk::with(&panned(&voice(1, RATE, 0.5), RATE, |_| Direction::UP)), talker(0.5));
    for (order, kind, map) in
        [(&[0, 3, 1, 2][..], 0, &[0, 2, 3, 1][..]), (&[1, 1, 0, 1, 2, 3], 0x80, &[4, 5, 0, 1, 2, 3])]
    {
        let samples = Vec::from_iter(audio.iter().flat_map(|frame| order.iter().map(|&channel| frame[channel])));
        desk.write("b.wav", Wav::new(&samples, order.len() as u16).bytes());
        ffmpeg(&desk, "-i a.wav -i b.wav -map 0 -map 1 -c:a pcm_s24le plain.mov");
        desk.write("a.mov", with_spatial_audio(fs::read(desk.path("plain.mov")).unwrap(), kind, map));
        desk.locate("a.mov").assert_points_at(place(), 0.1);
    }
    ffmpeg(&desk, "-i a.wav -i a.wav -map 0 -map 1 two.mp4");
    desk.locate("two.mp4").assert_says("2 of its tracks");
    for (args, cause) in [("-i b.wav", "surround"), ("-i a.wav -ac 2", "2 channels"), (PICTURE, "no audio")] {
        ffmpeg(&desk, &format!("{args} other.mp4"));
        desk.locate("other.mp4").assert_refused(cause);
    }
}

#[cfg(unix)]
#[test]
#[ignore = "needs ffmpeg"]
fn no_name_is_an_option_or_a_protocol_and_no_playlist_is_followed() {
    let desk = Desk::with(&talker(0.3));
    ffmpeg(&desk, "-i a.wav a.wv");
    for name in ["-version", "concat:x|y", "pipe:0", "a b%d é.wv"] {
        fs::copy(desk.path("a.wv"), desk.path(name)).unwrap();
        desk.run(&["locate", "--", name]).assert_points_at(place(), 0.1);
    }
    desk.write("list.mp4", "ffconcat version 1.0\nfile a.wav\n");
    desk.locate("list.mp4").assert_refused("this is not WAV");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs ffmpeg"]
fn no_damage_to_a_movies_boxes_stops_a_batch() {
    let (desk, mut rng) = (Desk::with(&talker(0.05)), fastrand::Rng::with_seed(0));
    ffmpeg(&desk, "-i a.wav -c:a pcm_s16le a.mov");
    let whole = with_spatial_audio(fs::read(desk.path("a.mov")).unwrap(), 0, &[0, 1, 2, 3]);
    let (audio, boxes) = whole.split_at(whole.windows(4).rposition(|name| name == b"moov").unwrap() - 4);
    for number in 0..100 {
        desk.write(&format!("cases/{number}.mov"), [audio, &damage::mutated(boxes, usize::MAX, &mut rng)].concat());
    }
    damage::assert_survives_its_cases(&desk);
}

#[cfg(unix)]
#[test]
fn without_ffmpeg_one_line_says_what_to_install_and_the_rest_need_nothing() {
    let desk = Desk::with(&talker(0.1));
    desk.write("b.mp4", b"\0\0\0\x10ftypisom\0\0\0\0");
    desk.shell("PATH=/nowhere; ormia locate b.mp4 a.wav --out out/").assert_refused("install ffmpeg");
    assert_eq!(parse(&desk.text("out/a.csv")).len(), 1);
}
