from dataclasses import replace

import numpy as np
import pytest

from magloc_ros.geometry import wrap
from magloc_ros.heading.networks import WINDOWS
from magloc_ros.heading.stage import finder_for
from magloc_ros.network import Network, shipped
from magloc_ros.settings import Settings
from magloc_ros.simulation.building import Building
from magloc_ros.simulation.scenario import SURVEY_ROUTES
from magloc_ros.simulation.walker import walk
from magloc_ros.site.build import register

torch = pytest.importorskip("torch")
from magloc_ros.training import heading, heading_data  # noqa: E402
from magloc_ros.training.heading_models import Published  # noqa: E402


@pytest.fixture(scope="module")
def registration():
    """One route four times, so that its anomalies can be learned."""
    route = SURVEY_ROUTES[2][:4]
    return register([walk(Building(), route, seed, imu_hz=50, mag_hz=25)[0] for seed in range(4)])


@pytest.fixture(scope="module")
def walks(registration):
    return heading_data.labelled(registration)


@pytest.mark.parametrize("form", WINDOWS)
def test_onnx_agrees_with_torch(walks, form):
    windows = torch.from_numpy(heading_data.examples(walks[:1], form)[0])
    if form == "learned":
        module, network = heading.general(), shipped("heading_learned")
    else:
        module = Published(windows, form == "bilstm")
        network = Network(heading.exported(module, form))
    np.testing.assert_allclose(network(windows), module(windows).detach(), atol=1e-5)


def test_published_features_hold_the_field_in_the_devices_axes(registration, walks):
    maker, mag = WINDOWS["bilstm"](), registration.survey.recordings[0].mag
    for reading in list(heading_data.readings_of(walks[0]))[:12]:
        maker.update(reading)
    raw = mag[(mag[:, 0] > reading.stamp - 0.5) & (mag[:, 0] <= reading.stamp), 1:].mean(axis=0)
    assert maker.window()[-1, :4] == pytest.approx([*raw, np.linalg.norm(raw)], abs=1.5)


@pytest.mark.parametrize("seed", range(4))
def test_variations_keep_the_labels_true(walks, seed):
    rng = np.random.default_rng(seed)
    for each in walks[0], heading_data.simulated(walks, rng):
        varied = heading_data.turned(heading_data.elsewhere(each, rng), rng)
        field = varied.readings.horizontal_ut * np.exp(1j * varied.offset)
        assert np.angle(np.nanmean(field)) == pytest.approx(np.pi / 2, abs=0.4)
        assert np.median(abs(wrap(np.angle(varied.readings.facing) - varied.readings.yaw))) < 0.1


def test_adapted_weights_are_kept_and_used_only_when_better(registration, walks, site, monkeypatch):
    monkeypatch.setitem(heading.SCHEDULES, "learned", (120, 1e-2))
    monkeypatch.setitem(heading.SCHEDULES, "bilstm", (3, 1e-2))
    files = heading.adapt(registration, Settings())
    assert list(files) == ["learned.onnx"]
    assert heading.adapt(registration, Settings(heading="bilstm")) == {}
    assert heading.adapt(registration, Settings(heading="quaternion")) == {}

    def offsets(trained):
        finder = finder_for(replace(site, trained=trained), Settings())
        return [finder.update(each).offset for each in heading_data.readings_of(walks[3])]

    assert offsets({"heading": files}) != offsets({})


def test_too_small_a_survey_is_not_adapted(registration):
    assert heading.adapt(register(registration.survey.recordings[:2]), Settings()) == {}
