"""`magloc calibrate` on simulated sensors, and what its file does for the other commands."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import errors, tracked

from magloc_ros.calibration import calibrate
from magloc_ros.config import load_settings
from magloc_ros.errors import MaglocError
from magloc_ros.recordings.correction import corrected
from magloc_ros.recordings.plain import write_plain
from magloc_ros.recordings.recording import Recording
from magloc_ros.simulation.scenario import survey, visit
from magloc_ros.site.store import load_survey

HARD = np.array([120.0, -75.0, 40.0])
SOFT = np.array([[1.15, 0.08, -0.05], [0.08, 0.9, 0.04], [-0.05, 0.04, 1.0]])
SOFT /= np.cbrt(np.linalg.det(SOFT))
T = np.arange(0, 30, 0.02)


def distorted(recording):
    mag = recording.mag
    return replace(recording, mag=np.column_stack([mag[:, 0], mag[:, 1:] @ SOFT + HARD]))


def turned(yaw, pitch=0 * T, roll=0 * T):
    device = Rotation.from_euler("ZYX", np.column_stack([yaw, pitch, roll])).inv()
    field = device.apply([22.0, 0, -42]) + np.random.default_rng(0).normal(0, 0.4, (len(T), 3))
    imu = np.column_stack([T, device.apply([0, 0, 9.81]), np.zeros((len(T), 3))])
    return distorted(Recording("turned", np.column_stack([T, field]), imu))


def spun(yaw):
    return replace(turned(yaw), odom=np.column_stack([T, 0 * T, 0 * T, 1.02 * yaw]))


@pytest.fixture
def config(magloc, tmp_path):
    write_plain(turned(1.3 * T, 0.5 * T, 0.9 * T), tmp_path / "tumble")
    (tmp_path / "mine.yaml").write_text("/**: {ros__parameters: {particles: 900}}")
    words = tmp_path / "tumble", "-o", tmp_path / "iron.yaml", "--config", tmp_path / "mine.yaml"
    assert magloc("calibrate", *words)[0] == 0
    return tmp_path / "iron.yaml"


def test_the_file_holds_the_iron_and_the_other_settings(config):
    settings = load_settings(config)
    np.testing.assert_allclose(settings.hard_iron_ut, HARD, atol=0.2)
    np.testing.assert_allclose(np.reshape(settings.soft_iron, (3, 3)) @ SOFT, np.eye(3), atol=0.01)
    assert settings.particles == 900


def test_it_mends_tracking_and_the_survey(config, site, magloc, tmp_path):
    recording, truth = visit()
    settings, bad = load_settings(config), distorted(recording)
    mended, sound = tracked(site, bad, truth, settings), tracked(site, recording, truth)
    assert errors(mended, truth).mean() == pytest.approx(errors(sound, truth).mean(), abs=0.05)
    assert errors(mended, truth).mean() < errors(tracked(site, bad, truth), truth).mean()

    walk = survey()[1]
    write_plain(distorted(walk), tmp_path / "walk")
    assert magloc("map", tmp_path / "walk", "-o", tmp_path / "site", "--config", config)[0] == 0
    (stored,) = load_survey(tmp_path / "site")
    np.testing.assert_allclose(corrected(stored, settings).mag, walk.mag, atol=0.5)


def test_a_robot_is_calibrated_in_its_plane():
    recording = spun(0.45 * T)
    found = calibrate(recording)
    field = (recording.mag[:, 1:] - found.hard_iron_ut) @ found.soft_iron
    assert (
        np.linalg.norm(field, axis=1).std()
        < 0.5
        < 10
        < np.linalg.norm(recording.mag[:, 1:], axis=1).std()
    )
    assert found.strength_ut == pytest.approx(22, abs=1)


@pytest.mark.parametrize(
    ("recording", "cause"),
    [
        (lambda: turned(0 * T), "does not turn enough"),
        (lambda: turned(T), "does not turn enough"),
        (lambda: turned(T, 0.3 * np.sin(2.3 * T), 0.3 * np.sin(3.1 * T)), "does not turn enough"),
        (lambda: visit()[0], "turn every side"),
        (lambda: spun(0.1 * T), "does not turn enough"),
        (lambda: visit(robot=True, shunting=True)[0], "on the spot"),
    ],
    ids=["still", "flat", "wobbling", "walking", "half a turn", "driving"],
)
def test_too_little_turning_is_refused(recording, cause):
    with pytest.raises(MaglocError, match=cause):
        calibrate(recording())


def test_only_an_earlier_calibration_is_replaced(config, magloc, tmp_path):
    assert magloc("calibrate", tmp_path / "tumble", "-o", config)[0] == 0
    status, _, error = magloc("calibrate", tmp_path / "tumble", "-o", tmp_path / "mine.yaml")
    assert (status, "is not a calibration" in error) == (2, True)
    assert load_settings(tmp_path / "mine.yaml").particles == 900
