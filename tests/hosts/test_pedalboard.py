import numpy as np
import pedalboard
from scenes import RATE, angle_deg, bursts, panned, unit, walk


def load(bundle, settings=None):
    return pedalboard.load_plugin(str(bundle), settings or {}, plugin_name="Ormia")


def test_audio_passes_bit_for_bit(bundle):
    audio = panned(bursts(0, 2), walk).T.astype(np.float32)
    assert np.array_equal(load(bundle)(audio, RATE), audio)


def test_settings_are_saved_with_no_block_after_them_and_the_direction_reaches_the_parameters(bundle):
    plugin = load(bundle, {"format": "FuMa", "write_automation": True})
    restored = load(bundle)
    restored.raw_state = plugin.raw_state
    fuma = panned(bursts(0, 2), walk)[:, [0, 3, 1, 2]] * [0.5**0.5, 1, 1, 1]
    restored(fuma.T.astype(np.float32), RATE, buffer_size=512, reset=False)
    # pedalboard reads a plugin's parameters only when it loads a state.
    plugin.raw_state = restored.raw_state
    azimuth, elevation = (plugin.parameters[f"slot_1_{name}"].raw_value - 0.5 for name in ("azimuth", "elevation"))
    assert angle_deg(unit(360 * azimuth, 180 * elevation), walk(2.0)) < 1
