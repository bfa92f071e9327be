import numpy as np
import pytest
from ardour_project import Project
from scenes import RATE, angle_deg, bursts, panned, unit, walk

SECONDS = 4


def decoded(controllers):
    return unit(360 * controllers[:, 0] - 180, 180 * controllers[:, 1] - 90)


@pytest.mark.parametrize("width", [4, 16])
def test_controllers_are_right_in_playback_and_in_an_export(tmp_path, bundle, width):
    audio = np.pad(panned(bursts(0, SECONDS), walk), [(0, 0), (0, width - 4)])
    project = Project(tmp_path, bundle, audio, "MIDI Send=1")
    times, controllers = project.play()
    assert np.percentile(angle_deg(decoded(controllers), walk(times))[times > 0.5], 90) < 3
    times, controllers = project.export()
    assert angle_deg(decoded(controllers), walk(times))[times > 0.5].max() < 1.5


def test_a_quiet_talker_is_followed_through_the_side_chain(tmp_path, bundle):
    spot = bursts(1, SECONDS)
    talker = panned(0.3 * np.roll(spot, RATE // 50), lambda times: unit(-70, 30 + 0 * times))
    project = Project(
        tmp_path, bundle, panned(bursts(0, SECONDS), walk) + talker, "MIDI Send=1", "spot", spot=spot[:, None]
    )
    for times, controllers in (project.play(), project.export()):
        assert np.median(angle_deg(decoded(controllers), unit(-70, 30))[times > 2]) < 4


def test_osc_steers_iem_stereo_encoder(tmp_path, bundle):
    steady = np.full((SECONDS * RATE, 2), 0.1)
    options = ["OSC Send=1", "encoder"]
    times, heard = Project(tmp_path, bundle, panned(bursts(0, SECONDS), walk), *options, spot=steady).play()
    assert np.percentile(angle_deg(heard[times > 0.5], walk(times[times > 0.5])), 90) < 3
