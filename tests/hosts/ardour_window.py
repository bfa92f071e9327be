"""The manual's Ardour recipes, step for step, by mouse and keyboard in Ardour 7.3's own window.

It clicks where Debian 12 lays the windows out, so it runs only when it is named. ORMIA_RECORDING may name a real
first-order recording to use in place of the synthetic talker in the OSC recipe.
"""

import os
import shutil
import subprocess
import time

import numpy as np
import soundfile
from desktop import ISOLATED, desktop
from scenes import RATE, angle_deg, bursts, panned, unit, vowel, walk

PORT = "9000"


def start_project(desk, folder):
    """Through the first run's questions to an empty project that knows the plugins."""
    # With a single DSP thread, which it takes on two cores, Ardour 7.3 crashes at the end of any realtime export.
    desk.env["ARDOUR_CONCURRENCY"] = "3"
    # With its SIMD mixer, its export overruns its own buffer now and then, with or without a plugin.
    desk.env["ARDOUR_FPU_FLAGS"] = "0"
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


def import_files(desk, count=2):
    desk.press("ctrl+i")
    dialog = desk.window("Add Existing Media")
    dialog.click(60, 170)
    dialog.click(235, 127)
    desk.press(*["shift+Down"] * (count - 1))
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
    editor.click(864, 64)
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


def export_stems(desk, main, clicks, seconds):
    """Exports the selected strip. `clicks` are made in the dialog first."""
    for place in [(29, 12), (55, 363), (495, 399)]:
        main.click(*place)
    dialog = desk.window("Stem Export")
    for place in [(36, 346), *clicks, (825, 416)]:
        dialog.click(*place)
    desk.window("Support Ardour", 60 + seconds)
    desk.press("Escape")


def directions(desk, track):
    """Of each 100 ms of the track's stem."""
    stem = soundfile.read(desk.home / f"job/export/session_{track}.wav", dtype="float32")[0]
    frames = stem[: len(stem) // 4800 * 4800, :4].reshape(-1, 4800, 4)
    return (frames[:, :, :1] * frames[:, :, [3, 1, 2]]).sum(1)


def widen(main, strip_x):
    """Unticks Strict I/O."""
    main.click(strip_x, 139, button=3)
    main.click(strip_x + 47, 297)


def bypass_panner(main, strip_x):
    main.click(strip_x - 2, 305, button=3)
    main.click(strip_x + 42, 314)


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
        import_files(desk)
        main.click(1288, 73)
        add_plugin(desk, main, 323, "ormia")
        set_up_ormia(desk)
        desk.window("scene: Ormia").close()
        widen(main, 433)
        add_plugin(desk, main, 433, "stereoencoder")
        set_up_encoder(desk)
        bypass_panner(main, 433)
        export_stems(desk, main, [(118, 26), (51, 101)], len(recording) / rate)
    heard = directions(desk, "talker")
    return (np.arange(len(heard)) + 0.5) / 10, heard


def test_each_voice_is_panned_to_its_corrected_seat_in_a_bounce_after_a_reload(tmp_path, bundle):
    # Those who speak longest come first in the lanes. The third is found far from where the user wants it.
    found, wanted, times = [60, -45, 150], [60, -45, 109], np.arange(18 * RATE) / RATE
    turns = [(times % 6 >= start) & (times % 6 < end) for start, end in [(0, 3.2), (2.6, 4.8), (4.4, 5.6)]]
    voices = [vowel(pitch_hz, 18) * turn for pitch_hz, turn in zip([110, 230, 165], turns, strict=True)]
    scene = sum(
        panned(voice, lambda t, seat=seat: unit(seat + 0 * t, 10)) for voice, seat in zip(voices, found, strict=True)
    )
    install(tmp_path, bundle, scene, RATE)
    (tmp_path / "audio/talker.wav").unlink()
    for number, voice in enumerate(voices):
        soundfile.write(tmp_path / f"audio/voice{number}.wav", voice, RATE, "FLOAT")
    with desktop(tmp_path) as desk:
        main = start_project(desk, tmp_path / "audio")
        import_files(desk, 4)
        main.click(1288, 73)
        add_plugin(desk, main, 323, "ormia")
        editor = desk.window("^Ormia$")
        editor.click(45, 502)
        desk.press("space")
        time.sleep(18)
        desk.press("space")
        for lane_y, name in [(500, "Guest"), (530, "Host")]:
            editor.click(80, lane_y)
            editor.click(60, 402)
            desk.enter(name)
        # Its lane, Pin and Map. There 60 points are 41°.
        for place in [(80, 560), (325, 402), (216, 66)]:
            editor.click(*place)
        editor.drag(170, 216, 60, 0)
        desk.window("scene: Ormia").close()
        for number, strip_x in enumerate([433, 543, 653]):
            widen(main, strip_x)
            add_plugin(desk, main, strip_x, "ormia pan")
            desk.window("^Ormia$").click(200, 165 + 30 * number)
            desk.window("Ormia Pan").close()
            bypass_panner(main, strip_x)
        desk.press("ctrl+s")
        desk.wait(lambda: desk.find("^job - Ardour"), "the save")
        desk.press("ctrl+q")
        desk.wait(lambda: not desk.find("Ardour"), "Ardour to quit")
        desk.start(*ISOLATED, "ardour", tmp_path / "job/job.ardour")
        export_stems(desk, desk.window("job - Ardour"), [(185, 26), (27, 111), (27, 131)], 18)
    for number, seat in enumerate(wanted):
        heard = directions(desk, f"voice{number}")
        assert angle_deg(heard[np.linalg.norm(heard, axis=1) > 0.01], unit(seat, 10)).max() < 4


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
        import_files(desk)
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
