"""The EBU's renderer on what `ormia isolate --adm` writes."""

import subprocess

import numpy as np
import soundfile
from scenes import RATE, angle_deg, bursts, panned, unit, vowel

# 0+7+0 in the renderer's order. The fourth is for low frequencies.
SPEAKERS = unit(np.array([30, -30, 0, 0, 90, -90, 135, -135]), 0)


def test_ear_renders_each_object_in_its_place(ormia, ear, tmp_path):
    def walk(times):
        return unit(-20 - 30 * times, 0)

    audio = np.zeros((6 * RATE, 4))
    audio[: 2 * RATE] = panned(vowel(120, 2), lambda times: unit(90 + 0 * times, 0))
    audio[3 * RATE :] = panned(bursts(0, 3), walk)
    soundfile.write(tmp_path / "a.wav", audio, RATE, "FLOAT")
    subprocess.run([ormia, "isolate", "a.wav", "--out", "parts", "--adm", "adm.wav"], cwd=tmp_path, check=True)
    subprocess.run([ear, "--strict", "--system", "0+7+0", "adm.wav", "out.wav"], cwd=tmp_path, check=True)
    rendered, _ = soundfile.read(tmp_path / "out.wav")
    for time_s, truth in [(1, unit(90, 0)), (3.5, walk(0.5)), (4.5, walk(1.5)), (5.7, walk(2.7))]:
        part = slice(int((time_s - 0.05) * RATE), int((time_s + 0.05) * RATE))
        levels = rendered[part].std(0)
        assert angle_deg(levels @ SPEAKERS, truth) < 2
        assert abs(np.linalg.norm(levels) / audio[part, 0].std() - 1) < 0.05
