"""Measures `ormia locate --spot` on real speech through measured rooms.

SPEECH is a folder of mono speech, one talker to a file name's first field. ROOMS holds AmbiX impulse responses that
start 2 ms before their direct sound. Each spot hears the other talkers 15 dB down, and leads the main microphone by
5 to 60 ms.
"""

import argparse
import csv
import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray
from scipy import signal
from scipy.spatial.transform import Rotation

Audio = NDArray[np.float64]
RATE = 48_000
SECONDS = 20
TIMES = np.arange(SECONDS * RATE) / RATE
XYZ = [3, 1, 2]
ONSET = RATE // 500


@dataclass
class Talker:
    dry: Audio
    wet: Audio
    path: Callable[[Audio], Audio]
    delay_ms: float


def read(path: Path) -> Audio:
    audio, rate = soundfile.read(path, always_2d=True)
    return np.asarray(soxr.resample(audio, rate, RATE))


def delayed(audio: Audio, samples: int) -> Audio:
    return np.concatenate([np.zeros((samples, *audio.shape[1:])), audio])[: len(audio)]


def rms(audio: Audio) -> float:
    return float(np.sqrt(np.mean(audio**2)))


def angle_deg(a: Audio, b: Audio) -> Audio:
    return np.asarray(np.degrees(np.arccos(np.clip((a * b).sum(-1), -1, 1))))


def intensity_direction(audio: Audio) -> Audio:
    """Where a response's first 4 ms point, from 200 Hz to 4 kHz, with every frequency counting the same."""
    taper = np.minimum(1, np.linspace(8, 0, 2 * ONSET))[:, None]
    spectrum = np.fft.rfft(audio[: 2 * ONSET] * taper, 1024, axis=0)[4:86]
    flow = (spectrum[:, :1].conj() * spectrum[:, XYZ]).real
    mean = (flow / np.linalg.norm(flow, axis=1, keepdims=True)).mean(0)
    return np.asarray(mean / np.linalg.norm(mean))


def talker(rng: np.random.Generator, files: list[Path], room: Audio, azimuth: float, speed: float) -> Talker:
    dry = np.resize(np.concatenate([read(files[i])[:, 0] for i in rng.permutation(len(files))]), len(TIMES))
    dry /= rms(dry)
    aim = Rotation.from_euler("yz", [rng.uniform(-20, 20), azimuth], degrees=True).apply([1, 0, 0])
    pose = Rotation.align_vectors([aim], [intensity_direction(room)])[0]
    lead = int(rng.uniform(0.005, 0.06) * RATE) - ONSET
    wet = delayed(signal.fftconvolve(dry[:, None], room, axes=0)[: len(dry)], lead)

    def turn(times: Audio) -> Rotation:
        return Rotation.from_rotvec(np.outer(np.radians(speed) * times, [0, 0, 1]))

    wet[:, XYZ] = turn(TIMES).apply(pose.apply(wet[:, XYZ])) if speed else pose.apply(wet[:, XYZ])
    direct = np.abs(
        signal.hilbert(signal.sosfiltfilt(signal.butter(4, [200, 4000], "band", fs=RATE, output="sos"), room[:2000, 0]))
    )
    return Talker(
        dry,
        wet / rms(wet[:, 0]),
        lambda times: turn(times).apply(aim),
        (lead + int(direct[: 2 * ONSET].argmax())) / RATE * 1e3,
    )


def spot_of(own: Talker, everyone: list[Talker], rng: np.random.Generator) -> Audio:
    bleed = [delayed(other.dry, int(rng.uniform(0.002, 0.012) * RATE)) for other in everyone if other is not own]
    return np.asarray(own.dry + 10 ** (-15 / 20) * sum(bleed) + 0.003 * rng.standard_normal(len(TIMES)))


def gated(spot: Audio) -> Audio:
    envelope = signal.sosfilt(signal.butter(1, 10, fs=RATE, output="sos"), spot**2)
    return np.asarray(spot * signal.sosfilt(signal.butter(1, 100, fs=RATE, output="sos"), envelope > 0.15))


def equalised(spot: Audio) -> Audio:
    spot = signal.sosfilt(signal.butter(2, 150, "high", fs=RATE, output="sos"), spot)
    return np.asarray(spot + 1.5 * signal.lfilter(*signal.iirpeak(3000, 1, fs=RATE), spot))


def run(ormia: str, main: Audio, spots: list[Audio], spot_rate: int = RATE) -> tuple[dict[int, Audio], str, Audio]:
    """Each spot's rows as time and unit vector, the messages, and the Spots Only render."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{name}.wav" for name in ("main", "spots", "render")]
        soundfile.write(paths[0], 0.02 * main, RATE, "FLOAT")
        soundfile.write(paths[1], 0.05 * np.stack(spots, 1), spot_rate, "FLOAT")
        command = [ormia, "locate", paths[0], "--spot", paths[1], "--render", paths[2], "--spots-only"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        render = soundfile.read(paths[2])[0] if done.returncode == 0 else np.zeros((1, 4))
    rows = defaultdict(list)
    for row in csv.DictReader(done.stdout.splitlines()):
        turn = Rotation.from_euler("yz", [-float(row["elevation_deg"]), float(row["azimuth_deg"])], degrees=True)
        rows[int(row["track"])].append([float(row["time_s"]), *turn.apply([1, 0, 0])])
    return {track: np.array(values) for track, values in rows.items()}, done.stderr, render


def errors(rows: dict[int, Audio], spot: int, truth: Talker) -> Audio:
    return angle_deg(rows[spot][:, 1:], truth.path(rows[spot][:, 0])) if spot in rows else np.array([180.0])


def delay_error(messages: str, spot: int, truth: Talker) -> float:
    found = re.search(rf"Spot {spot + 1} .*: delay (\S+) ms", messages)
    return abs(float(found[1]) - truth.delay_ms) if found else np.inf


def measure(ormia: str, voices: list[list[Path]], room: Audio, rng: np.random.Generator) -> dict[str, list[float]]:
    def cast(places: list[tuple[float, float]]) -> list[Talker]:
        chosen = rng.permutation(len(voices))
        return [talker(rng, voices[n], room, *place) for n, place in zip(chosen, places, strict=False)]

    start = rng.uniform(0, 360)
    *three, stranger = cast([(start + 100 * n + rng.uniform(-25, 25), 0) for n in range(4)])
    spots = [spot_of(one, three, rng) for one in three]
    noise = 0.03 * rng.standard_normal((len(TIMES), 4)) * [1, 0.58, 0.58, 0.58]
    level, quiet = (noise + gain * three[0].wet + three[1].wet + three[2].wet for gain in (1, 10 ** (-10 / 20)))
    results: dict[str, list[float]] = {}

    rows, messages, _ = run(ormia, level, [*spots, stranger.dry])
    results["three talkers, median angle (°)"] = [float(np.median(errors(rows, n, three[n]))) for n in range(3)]
    results["first direction (s)"] = [rows[n][0, 0] if n in rows else np.inf for n in range(3)]
    results["delay error (ms)"] = [delay_error(messages, n, three[n]) for n in range(3)]
    results["rows for an unrelated spot"] = [len(rows.get(3, []))]

    rows, _, render = run(ormia, quiet, spots[:1])
    results["10 dB under two others, median angle (°)"] = [float(np.median(errors(rows, 0, three[0])))]
    _, _, render = run(ormia, level, spots[:1])
    flow = render[:, 0] @ render[:, XYZ]
    results["rendered spot against its talker (°)"] = [
        float(angle_deg(flow / np.linalg.norm(flow), three[0].path(TIMES[:1])[0]))
    ]

    _, messages, _ = run(ormia, level, [-spots[0], gated(spots[1]), equalised(spots[2])])
    results["delay error, inverted, gated, equalised (ms)"] = [delay_error(messages, n, three[n]) for n in range(3)]

    other_clock = [np.asarray(soxr.resample(delayed(spot, 3 * RATE), RATE * (1 + 50e-6), 44_100)) for spot in spots]
    rows, _, _ = run(ormia, level, other_clock, 44_100)
    results["other recorder, median angle (°)"] = [float(np.median(errors(rows, n, three[n]))) for n in range(3)]

    two = cast([(start, 30), (start + 150, -30)])
    rows, _, _ = run(ormia, noise + two[0].wet + two[1].wet, [spot_of(one, two, rng) for one in two])
    own, other = ([errors(rows, n, two[(n + shift) % 2]) for n in range(2)] for shift in range(2))
    results["crossing, median angle (°)"] = [float(np.median(angles)) for angles in own]
    results["crossing, rows on the other talker (%)"] = [
        100 * float(np.mean((a > 40) & (b < 20))) for a, b in zip(own, other, strict=True)
    ]
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("rooms", type=Path)
    parser.add_argument("--ormia", default="ormia")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    voices = defaultdict(list)
    for path in sorted(args.speech.iterdir()):
        voices[path.name.split("-")[0]].append(path)
    totals: dict[str, list[float]] = defaultdict(list)
    for index, path in enumerate(sorted(args.rooms.glob("*.flac"))):
        rng = np.random.default_rng([args.seed, index])
        for name, values in measure(args.ormia, list(voices.values()), read(path), rng).items():
            totals[name] += values
    for name, values in totals.items():
        print(f"{name:48} median {np.median(values):6.2f}  worst {max(values):6.2f}  of {len(values)}")


if __name__ == "__main__":
    main()
