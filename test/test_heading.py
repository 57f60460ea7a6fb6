import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from support import truth_at

from magloc_ros.geometry import wrap
from magloc_ros.heading.compass import North
from magloc_ros.heading.lanes import lane_density
from magloc_ros.heading.stage import FASTEST_CORRECTION, Headings
from magloc_ros.motion.attitude import Attitude
from magloc_ros.motion.levelling import LevelField, Levelling
from magloc_ros.pipeline import Pipeline
from magloc_ros.settings import Settings
from magloc_ros.settings.motion import HEADINGS
from magloc_ros.simulation.building import Building
from magloc_ros.simulation.scenario import SURVEY_ROUTES, visit
from magloc_ros.simulation.walker import walk

EAST = Building().north_yaw - math.pi / 2


def levelled(recording):
    pipeline = Pipeline([Levelling(False)], [Attitude, LevelField])
    return [each for sample in recording.samples() for each in pipeline.update(sample)]


@cache
def loop(**options):
    """Once round the building, and so once through every heading."""
    recording, truth = walk(Building(), SURVEY_ROUTES[0], imu_hz=50, mag_hz=25, **options)
    return levelled(recording), truth


def headings(samples, site=None, form="learned", finder=None):
    stage = Headings(site, Settings(heading=form), finder)
    return np.array([each for sample in samples for each in stage.update(sample)])


def misses(rows, truth):
    return abs(wrap(rows[:, 1] + EAST - truth_at(truth, rows[:, 0])[1]))


@pytest.mark.parametrize("form", HEADINGS)
def test_headings_are_right_across_the_wrap_around(form):
    west = np.exp(1j * (EAST + math.pi))
    zigzag = 25 + 10j + np.cumsum([0, *(5 * west * np.exp([0.3j, -0.3j] * 2))])
    recording, truth = walk(Building(), np.c_[zigzag.real, zigzag.imag], imu_hz=50, mag_hz=25)
    rows = headings(levelled(recording), form=form)[10:]
    assert rows[:, 1].min() < -2.9
    assert rows[:, 1].max() > 2.9
    assert misses(rows, truth).max() < 0.5


@pytest.mark.parametrize("form", HEADINGS)
def test_the_variance_covers_the_error(form):
    samples, truth = loop()
    rows = headings(samples, form=form)[10:]
    assert np.mean(misses(rows, truth) < 2.5 * rows[:, 2] ** 0.5) > 0.9
    assert np.median(rows[:, 2]) < 0.35**2


@pytest.mark.parametrize(
    "fault", [{"mag_offset_ut": (11, -9, 12)}, {"gyro_bias": (0.0, 0.02, 0.04)}], ids=str
)
def test_the_default_learns_an_offset_or_a_bias(fault):
    samples, truth = loop(**fault)
    learned, quaternion = (
        misses(headings(samples, form=form), truth)[-250:].mean()
        for form in ("learned", "quaternion")
    )
    assert learned < min(0.2, 0.6 * quaternion)


@pytest.mark.parametrize("pitch", [0.0, 1.5])
def test_the_southern_hemisphere_at_any_pitch(pitch):
    building = Building()
    building.earth_ut = building.earth_ut * (1.3, 1.3, -0.6)
    recording, truth = walk(building, SURVEY_ROUTES[1], imu_hz=50, mag_hz=25, pitch=pitch)
    assert misses(headings(levelled(recording)), truth)[50:].mean() < 0.15


def test_lanes_are_the_corridors_and_lower_the_error(site):
    density, (samples, truth) = lane_density(site), loop()
    peak = np.radians(density.argmax()) + site.yaw_from_heading
    assert abs(wrap(4 * peak)) / 4 < 0.05
    assert misses(headings(samples, site), truth).mean() < misses(headings(samples), truth).mean()


def test_a_walk_across_the_lanes_stays_within_its_variance(site):
    recording, truth = walk(Building(), ((2, 2), (28, 8), (4, 18)), imu_hz=50, mag_hz=25)
    rows = headings(levelled(recording), site)[10:]
    assert np.mean(misses(rows, truth) < 3 * rows[:, 2] ** 0.5) > 0.9


def test_later_samples_change_nothing(site):
    samples, _ = loop()
    early = headings(samples[:1500], site)
    np.testing.assert_array_equal(early, headings(samples, site)[: len(early)])


def test_a_correction_is_spread_out_and_owned_up_to():
    class Jumping:
        def update(self, reading):
            return North(3.0 if reading.stamp < 10 else -2.5, 0.0, 0.01)

    samples, _ = loop()
    raw = {each.stamp: each.yaw + each.yaw_removed for each in samples if type(each) is Attitude}
    stamps, yaws, variances = headings(samples, finder=Jumping())[10:].T
    offsets = yaws - [raw[stamp] for stamp in stamps]
    assert (abs(wrap(np.diff(offsets))) <= 1.001 * FASTEST_CORRECTION * np.diff(stamps)).all()
    assert (wrap(offsets + 2.5) ** 2 < variances)[stamps > 11].all()
    assert wrap(offsets[-1] + 2.5) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("begin_s", [0, 12])
def test_it_gets_over_a_magnet(begin_s):
    recording, truth = visit(imu_hz=50, mag_hz=25)
    mag = recording.mag.copy()
    mag[(mag[:, 0] >= begin_s) & (mag[:, 0] < begin_s + 3), 1:] += (150, -120, 60)
    assert misses(headings(levelled(replace(recording, mag=mag))), truth)[-60:].mean() < 0.2


def test_it_gets_over_a_gap_in_a_turn_and_a_dead_magnetometer():
    recording, truth = visit(imu_hz=50, mag_hz=25)
    gap = replace(recording, imu=recording.imu[abs(recording.imu[:, 0] - 11) > 3])
    assert misses(headings(levelled(gap)), truth)[-60:].mean() < 0.2
    rows = headings(levelled(replace(recording, mag=recording.mag * (1, 0, 0, 0))))
    assert np.isfinite(rows).all()
    assert rows[:, 2].min() > 1
