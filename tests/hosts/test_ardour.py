import numpy as np
import pytest
from ardour_project import Project
from scenes import RATE, angle_deg, bursts, panned, unit, walk

SECONDS = 4


def decoded(controllers):
    return unit(360 * controllers[:, 0] - 180, 180 * controllers[:, 1] - 90)


def walker(order, seconds=SECONDS):
    """Each channel above the first order has a sound of its own."""
    higher = [0.2 * bursts(channel, seconds) for channel in range(4, (order + 1) ** 2)]
    return np.column_stack([panned(bursts(0, seconds), walk), *higher])


@pytest.mark.parametrize("order", range(1, 8))
def test_every_channel_of_each_order_passes_with_no_pin_routing(tmp_path, bundle, order):
    audio = walker(order, 1)
    _, heard = Project(tmp_path, bundle, audio, "sum").export()
    assert np.abs(heard - np.stack([audio.sum(1), audio[:, -1]], 1))[RATE // 10 : -RATE // 10].max() < 1e-5


def test_a_spot_is_panned_at_the_third_order(tmp_path, bundle):
    spot = bursts(1, SECONDS)
    audio = np.pad(panned(spot, lambda times: unit(50, 0 * times)), [(0, 0), (0, 12)]) + 0.1 * walker(3)
    _, heard = Project(tmp_path, bundle, audio, "Output=2", "spot", "sum", spot=spot[:, None]).export()
    late = slice(3 * RATE, -RATE // 10)
    assert heard[late, 1] @ spot[late] / (spot[late] @ spot[late]) == pytest.approx(
        0.625**0.5 * np.cos(np.radians(150)), abs=0.05
    )


@pytest.mark.parametrize(("order", "options"), [(1, []), (3, []), (7, []), (3, ["replicate"])])
def test_controllers_are_right_in_playback_and_in_an_export(tmp_path, bundle, order, options):
    project = Project(tmp_path, bundle, walker(order), "MIDI Send=1", *options)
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
