"""The manual's Ardour recipe, step for step, by mouse and keyboard in Ardour 7.3's own window.

It clicks where Debian 12 lays the windows out, so it runs only when it is named. ORMIA_RECORDING may name a real
first-order recording to use in place of the synthetic talker.
"""

import os
import shutil
import subprocess

import numpy as np
import soundfile
from desktop import ISOLATED, desktop
from scenes import RATE, angle_deg, bursts, panned, unit, walk

PORT = "9000"


def start_project(desk, folder):
    """Through the first run's questions to an empty project that knows the plugins."""
    # With a single DSP thread, which it takes on two cores, Ardour 7.3 crashes at the end of any realtime export.
    desk.env["ARDOUR_CONCURRENCY"] = "3"
    desk.start(*ISOLATED, "ardour", cwd=folder)
    desk.window("^Ardour$")
    desk.press("alt+f", "alt+f", "alt+f", "alt+a")
    desk.window("Session Setup")
    desk.enter("job")
    audio = desk.window("Audio/MIDI Setup")
    audio.click(284, 50)
    audio.click(274, 72)
    audio.click(564, 351)
    main = desk.window("job - Ardour")
    main.click(299, 12)
    main.click(335, 379)
    manager = desk.window("Plugin Manager")
    manager.click(109, 350)
    desk.wait(lambda: not desk.find("Scanning for plugins"), "the scan")
    manager.close()
    return main


def import_both_files(desk):
    desk.press("ctrl+i")
    dialog = desk.window("Add Existing Media")
    dialog.click(60, 170)
    dialog.click(235, 127)
    desk.press("shift+Down")
    dialog.click(927, 526)
    desk.wait(lambda: not desk.find("^Import$"), "the import")
    dialog.close()


def add_plugin(desk, main, strip_x, name):
    main.click(strip_x, 255, times=2)
    selector = desk.window("Plugin Selector")
    desk.press("ctrl+a")
    desk.type(name)
    selector.click(145, 55, times=2)
    selector.click(778, 629)


def set_up_ormia(desk):
    editor = desk.window("^Ormia$")
    editor.click(889, 64)
    editor.click(970, 158)
    editor.click(940, 212)
    editor.click(907, 211)
    desk.enter(PORT)
    editor.click(887, 130)
    return editor


def set_up_encoder(desk):
    encoder = desk.window("StereoEncoder")
    encoder.click(87, 350)
    encoder.click(77, 150)
    desk.enter(PORT)
    encoder.click(145, 150)
    encoder.click(362, 350)
    encoder.close()


def export_stem(desk, main, seconds):
    for place in [(29, 12), (55, 363), (495, 399)]:
        main.click(*place)
    dialog = desk.window("Stem Export")
    dialog.click(36, 346)
    dialog.click(118, 26)
    dialog.click(51, 101)
    dialog.click(825, 416)
    desk.window("Support Ardour", 60 + seconds)
    desk.press("Escape")
    return soundfile.read(desk.home / "job/export/session_talker.wav", dtype="float32")[0]


def install(home, bundle, recording, rate):
    shutil.copytree(bundle, home / ".vst3/Ormia.vst3")
    (home / "audio").mkdir()
    soundfile.write(home / "audio/scene.wav", recording, rate, "FLOAT")
    soundfile.write(home / "audio/talker.wav", 0.5 * recording[:, 0], rate, "FLOAT")


def bounce(home, bundle, recording, rate):
    """The middle of each 100 ms of the bounce, and the direction that the encoder gave it."""
    install(home, bundle, recording, rate)
    with desktop(home) as desk:
        main = start_project(desk, home / "audio")
        import_both_files(desk)
        main.click(1288, 73)
        add_plugin(desk, main, 323, "ormia")
        set_up_ormia(desk)
        desk.window("scene: Ormia").close()
        main.click(433, 139, button=3)
        main.click(480, 297)
        add_plugin(desk, main, 433, "stereoencoder")
        set_up_encoder(desk)
        main.click(431, 305, button=3)
        main.click(475, 314)
        stem = export_stem(desk, main, len(recording) / rate)
    frames = stem[: len(stem) // 4800 * 4800, :4].reshape(-1, 4800, 4)
    return (np.arange(len(frames)) + 0.5) / 10, (frames[:, :, :1] * frames[:, :, [3, 1, 2]]).sum(1)


def test_the_encoder_follows_a_moving_talker_in_a_bounce(tmp_path, bundle, ormia):
    path = os.environ.get("ORMIA_RECORDING")
    times, heard = bounce(tmp_path, bundle, *(soundfile.read(path) if path else (panned(bursts(0, 20), walk), RATE)))
    if path:
        # With no labels, the reference is the nearest source that the command finds. Which of two equal talkers is
        # dominant depends on where the hops fall, so the command's own slot is no reference.
        subprocess.run([ormia, "locate", path, "--out", tmp_path / "rows.csv", "--interval", "0.05"], check=True)
        rows = np.loadtxt(tmp_path / "rows.csv", delimiter=",", skiprows=1)
        sounding = (rows[np.abs(rows[:, 0] - time) < 0.01] for time in times)
        errors = [
            angle_deg(own, unit(*found[:, 2:4].T)).min()
            for own, found in zip(heard, sounding, strict=True)
            if len(found)
        ]
    else:
        errors = angle_deg(heard, walk(times))
    print(f"median {np.median(errors):.1f}°, 95th percentile {np.percentile(errors, 95):.1f}°, of {len(errors)} frames")
    assert np.percentile(errors, 50 if path else 95) < 3


def test_the_editor_resizes_over_its_range_leaves_keys_to_ardour_and_reopens_as_it_was(tmp_path, bundle):
    install(tmp_path, bundle, panned(bursts(0, 20), walk), RATE)
    with desktop(tmp_path) as desk:
        main = start_project(desk, tmp_path / "audio")
        import_both_files(desk)
        main.click(1288, 73)
        add_plugin(desk, main, 323, "ormia")
        editor = set_up_ormia(desk)
        assert editor.size() == (1080, 720)
        desk.window("scene: Ormia").drag(300, -12, -220, -100)
        editor.drag(1074, 714, -400, -300)
        assert editor.size() == (860, 580)
        editor.drag(854, 574, 340, 200)
        assert editor.size() == (1200, 780)

        # Both keys reach Ardour from over the editor: one plays, and one saves.
        editor.click(85, 66)
        desk.press("space")
        desk.run("jack_rec", "-f", tmp_path / "heard.wav", "-d", 2, "ardour:Master/audio_out 1")
        assert np.abs(soundfile.read(tmp_path / "heard.wav")[0]).max() > 0.01
        desk.press("space", "ctrl+s")
        desk.wait(lambda: desk.find("^job - Ardour"), "the save")
        desk.window("scene: Ormia").close()
        main.click(323, 238, times=2)
        assert desk.window("^Ormia$").size() == (1200, 780)
