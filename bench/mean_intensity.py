"""A peer for `cargo xtask bench --peer`: prints the CPU seconds per second of mean intensity on a WAV file.

It uses spherical-array-processing's own transform at its defaults, and leaves out reading the file.
"""

import sys
import time

import numpy as np
import soundfile
from spherical_array_processing.ambi import intensity_vector
from spherical_array_processing.stft import stft

FRAMES_IN_A_MEAN = 9


def main() -> None:
    audio, rate = soundfile.read(sys.argv[1], dtype="float32")
    costs = []
    for _ in range(3):
        start = time.process_time()
        frequencies, _, spectra = stft(audio.T, rate)
        intensity = intensity_vector(spectra[(frequencies >= 200) & (frequencies <= 4000)], normalization="sn3d")
        by_frame = np.sum(intensity, axis=0)
        np.add.reduceat(by_frame, np.arange(0, by_frame.shape[1], FRAMES_IN_A_MEAN), axis=1)
        costs.append((time.process_time() - start) * rate / len(audio))
    print(min(costs))


if __name__ == "__main__":
    main()
