import subprocess

import dawdreamer
import numpy as np
import soundfile
from scenes import RATE, angle_deg, bursts, panned, walk

ENCODER = "/usr/lib/vst/iem.at/libStereoEncoder.so"


def test_an_exported_envelope_steers_iem_stereo_encoder_in_a_bounce(ormia, tmp_path):
    seconds = 4
    soundfile.write(tmp_path / "scene.wav", panned(bursts(0, seconds), walk), RATE, "FLOAT")
    subprocess.run([ormia, "locate", "scene.wav", "--out", "pan.txt", "--scaling", "iem"], cwd=tmp_path, check=True)

    times, engine = np.arange(seconds * RATE) / RATE, dawdreamer.RenderEngine(RATE, 128)
    encoder = engine.make_plugin_processor("encoder", ENCODER)
    indices = {parameter["name"]: parameter["index"] for parameter in encoder.get_parameters_description()}
    for name in ("azimuth", "elevation"):
        envelope = np.interp(times, *np.loadtxt(tmp_path / f"pan-slot1-{name}.txt").T)
        encoder.set_automation(indices[f"{name.title()} Angle"], envelope.astype(np.float32))
    spot = engine.make_playback_processor("spot", np.full((encoder.get_num_input_channels(), len(times)), 0.1))
    engine.load_graph([(spot, []), (encoder, ["spot"])])
    engine.render(seconds)

    heard = engine.get_audio()[[3, 1, 2]].T
    assert angle_deg(heard, walk(times))[RATE // 10 :].max() < 3
