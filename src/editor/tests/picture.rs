//! The still or video behind the Map.

use std::process::Command;

use egui::{ImageData, Shape};

use super::*;

impl Rig {
    /// Each part of the picture on the map: its share of the map's width, and where in the picture it starts.
    fn picture_parts(&self) -> Vec<(f32, f32)> {
        let meshes = self
            .ui
            .output()
            .shapes
            .iter()
            .filter_map(|clipped| if let Shape::Mesh(mesh) = &clipped.shape { Some(mesh) } else { None });
        let pictures = meshes.filter(|mesh| mesh.texture_id != Default::default());
        pictures.map(|mesh| (mesh.calc_bounds().aspect_ratio() / 2.0, mesh.vertices[0].uv.x)).collect()
    }
}

#[test]
fn a_still_lies_behind_the_map_by_its_yaw_and_a_missing_one_is_a_message() {
    let (mut rig, mut reloaded, folder) = (Rig::in_ardour(), Rig::in_ardour(), tempfile::tempdir().unwrap());
    let path = folder.path().join("room.png");
    image::RgbImage::new(64, 32).save(&path).unwrap();
    rig.press("Picture");
    rig.open_file("Open picture…", &path);
    rig.wait_until(|rig| !rig.picture_parts().is_empty());
    rig.type_in(Role::SpinButton, "Picture yaw", "90");
    rig.type_in(Role::SpinButton, "Offset", "-1:02,5");
    let [(width, start), _] = rig.picture_parts()[..] else { panic!("not in two parts") };
    assert!((width - 0.75).abs() < 0.01 && start == 0.25);

    std::fs::remove_file(path).unwrap();
    assert!(reloaded.daw().restore(&rig.daw().save()) && lock(&reloaded.shared.params.picture).offset_s == -62.5);
    reloaded.wait_until(|rig| rig.shows("room.png: the file is missing"));
    rig.press("Remove");
    assert!(rig.picture_parts().is_empty());
}

#[test]
#[ignore = "needs ffmpeg"]
fn video_shows_the_frame_at_the_playhead_after_any_seek_and_in_playback() {
    let (shared, context, folder) = (Arc::<Shared>::default(), egui::Context::default(), tempfile::tempdir().unwrap());
    let (path, mut backdrop) = (folder.path().join("clip.mp4"), Backdrop::default());
    // Each frame's number is its grey, and its sound starts half a second before it.
    let frames = "color=size=64x32:rate=30000/1001:duration=8,format=gbrp,geq=r=N:g=N:b=N";
    let args = [
        "-v",
        "error",
        "-f",
        "lavfi",
        "-i",
        "anullsrc=duration=8",
        "-itsoffset",
        "0.5005",
        "-f",
        "lavfi",
        "-i",
        frames,
    ];
    assert!(
        Command::new("ffmpeg")
            .args(args)
            .args(["-vsync", "passthrough", "-c:v", "libx264rgb", "-crf", "0"])
            .arg(&path)
            .status()
            .unwrap()
            .success()
    );
    *lock(&shared.params.picture) = Picture { file: Some(path.to_str().unwrap().into()), offset_s: 10.0, yaw_deg: 0.0 };
    shared.editor_is_open.store(true, Relaxed);
    let mut shown = None;
    let mut frame_at = |time_s: f64, is_playing: bool| {
        backdrop.update(&context, &shared, Some(10.0 + time_s), is_playing);
        let mut news = context.tex_manager().write().take_delta();
        for (_, deltas) in news.set.iter().filter(|(id, _)| **id != Default::default()) {
            let ImageData::Color(image) = &deltas.last().unwrap().image;
            shown = Some(image.pixels[0].r());
        }
        news.clear();
        std::thread::sleep(Duration::from_millis(10));
        shown.filter(|_| backdrop.is_showing()).map(i64::from)
    };
    let number = |time_s: f64| (time_s * 30_000.0 / 1_001.0) as i64;
    for time_s in [3.0, 3.5, 0.0, 7.2, 7.15, -1.0, 1.0, 9.0, 2.0] {
        let expected = (0.0..8.0).contains(&time_s).then(|| number(time_s));
        assert!((0..1_000).any(|_| frame_at(time_s, false) == expected), "{time_s} s: {:?}", frame_at(time_s, false));
    }
    for time_s in (0..100).map(|tick| 2.0 + 0.03 * f64::from(tick)) {
        assert!(
            (0..1_000).any(|_| frame_at(time_s, true).is_some_and(|shown| (0..=2).contains(&(number(time_s) - shown)))),
            "{time_s} s"
        );
    }
}
