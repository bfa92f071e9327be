"""Test signals, as samples by channels."""

import numpy as np

RATE = 48_000


def unit(azimuth_deg, elevation_deg):
    azimuth, elevation = np.broadcast_arrays(np.radians(azimuth_deg), np.radians(elevation_deg))
    return np.stack([np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)], -1)


def angle_deg(a, b):
    cosine = (a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)
    return np.degrees(np.arccos(np.clip(cosine, -1, 1)))


def bursts(seed, seconds):
    """Noise that swells about four times a second."""
    times = np.arange(seconds * RATE) / RATE
    swell = 0.2 + np.sin(np.pi * (4 + 0.3 * seed) * times) ** 2
    return 0.05 * swell * np.random.default_rng(seed).standard_normal(len(times))


def vowel(pitch_hz, seconds):
    """A buzz with a wavering pitch, in about four syllables a second."""
    times = np.arange(seconds * RATE) / RATE
    cycles = np.cumsum(pitch_hz * (1 + 0.1 * np.sin(pitch_hz / 20 * times))) / RATE
    return 0.1 * (cycles % 1 - 0.5) * np.sin(np.pi * (3.5 + pitch_hz / 200) * times) ** 2


def panned(sound, path):
    x, y, z = path(np.arange(len(sound)) / RATE).T
    return sound[:, None] * np.stack([np.ones_like(x), y, z, x], 1)


def walk(times):
    """30° a second, through ±180°."""
    return unit(120 + 30 * times, 20 * np.sin(times))
