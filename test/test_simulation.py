import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from magloc_ros.simulation import scenario
from magloc_ros.simulation.building import CORRIDORS, SIZE_M, Building
from magloc_ros.simulation.robot import drive
from magloc_ros.simulation.walker import walk

EAST_THEN_NORTH = [(2, 2), (15, 2), (15, 18)]
PERFECT = {"mag_offset_ut": (0, 0, 0), "gyro_bias": (0, 0, 0)}


def between(rows, begin, end):
    return rows[(rows[:, 0] >= begin) & (rows[:, 0] < end), 1:]


def test_steel_bends_the_field_over_a_few_metres():
    building = Building()
    xy = np.random.default_rng(5).uniform(0, SIZE_M, (2000, 2))

    def likeness(distance):
        here, there = (building.field_ut(xy + np.array([d, 0]))[:, 2] for d in (0, distance))
        return np.corrcoef(here, there)[0, 1]

    anomaly = building.field_ut(xy) - building.earth_ut
    assert 5 < np.sqrt((anomaly**2).sum(axis=1).mean()) < 10
    assert likeness(0.5) > 0.9
    assert likeness(4) < 0.3
    assert min(abs(building.earth_ut[:2])) > 5


def test_the_field_has_no_curl():
    field = Building(3).field_ut([(9.001, 7), (8.999, 7), (9, 7.001), (9, 6.999)])
    assert field[0, 1] - field[1, 1] == pytest.approx(field[2, 0] - field[3, 0], rel=1e-3)


def test_the_seed_decides_everything():
    first, again, other = (scenario.visit(seed)[0] for seed in (1, 1, 2))
    assert np.array_equal(first.imu, again.imu)
    assert np.array_equal(first.mag, again.mag)
    assert not np.array_equal(first.mag, other.mag)


def test_the_gait_bounces_once_a_step():
    recording, truth = walk(Building(), [(2, 2), (28, 2)], pitch=0)
    up = between(recording.imu, 5, 20)[:, 2]
    spectrum = abs(np.fft.rfft(up - up.mean()))
    assert np.fft.rfftfreq(len(up), 0.01)[spectrum.argmax()] == pytest.approx(1.8, abs=0.07)
    assert up.std() * np.sqrt(2) == pytest.approx(2, abs=0.2)
    assert np.ptp(between(truth, 5, 20)[:, 0]) == pytest.approx(15 * 1.8 * 0.7, abs=0.1)
    assert np.ptp(between(truth, 0, 2), axis=0) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("pitch", [0, 0.7, np.pi / 2])
def test_gyro_accelerometer_and_compass_agree_through_a_turn(pitch):
    building = Building()
    recording, _ = walk(building, EAST_THEN_NORTH, pitch=pitch, **PERFECT)
    before = Rotation.from_euler("ZX", [-np.pi / 2, pitch])
    after = before
    for turn in recording.imu[1:, 4:] * np.diff(recording.imu[:, :1], axis=0):
        after = after * Rotation.from_rotvec(turn)
    assert (after * before.inv()).as_rotvec() == pytest.approx([0, 0, np.pi / 2], abs=0.02)
    for attitude, rest, place in ((before, slice(50), (2, 2)), (after, slice(-50, None), (15, 18))):
        gravity = attitude.apply(recording.imu[rest, 1:4].mean(axis=0))
        field = attitude.apply(recording.mag[rest, 1:].mean(axis=0))
        assert gravity == pytest.approx([0, 0, 9.81], abs=0.15)
        assert field == pytest.approx(building.field_ut(place), abs=0.8)


def test_sensor_options_show_in_the_samples():
    options = {"imu_hz": 20, "mag_hz": 5}
    clean, _ = scenario.visit(**options, **PERFECT)
    off, _ = scenario.visit(**options, mag_offset_ut=(9, 0, -4), gyro_bias=(0, 0.03, 0))
    assert np.allclose(off.mag - clean.mag, [0, 9, 0, -4])
    assert np.allclose(off.imu - clean.imu, [0, 0, 0, 0, 0, 0.03, 0])
    assert np.diff(off.imu[:, 0]).mean() == pytest.approx(0.05, rel=0.01)
    assert np.diff(off.mag[:, 0]).mean() == pytest.approx(0.2, rel=0.01)
    assert not set(off.imu[:, 0]) & set(off.mag[:, 0])


def test_waypoints_are_sparse_and_on_the_path():
    recording, truth = scenario.visit()
    t, x, y, _ = recording.waypoints.rows.T
    assert truth[-1, 0] == pytest.approx(40, abs=3)
    assert np.hypot(np.diff(x), np.diff(y)) == pytest.approx(5, abs=1.3)
    assert x == pytest.approx(np.interp(t, truth[:, 0], truth[:, 1]), abs=0.2)
    assert y == pytest.approx(np.interp(t, truth[:, 0], truth[:, 2]), abs=0.2)


def test_the_survey_covers_every_corridor_both_ways():
    marks = [recording.waypoints.rows[:, 1:3] @ [1, 1j] for recording in scenario.survey()]
    middles = np.concatenate([(m[1:] + m[:-1]) / 2 for m in marks])
    legs = np.concatenate([np.diff(m) for m in marks])
    for begin, end in np.array(CORRIDORS) @ [1, 1j]:
        for place in np.linspace(begin, end, 9):
            along = (legs / abs(legs) / (end - begin)).real * abs(end - begin)
            nearby = along[abs(middles - place) < 3.5]
            assert nearby.max() > 0.9
            assert nearby.min() < -0.9


def test_a_robot_reports_drifting_odometry_and_a_level_field():
    building = Building()
    recording, truth = drive(building, [(15, 2), (15, 10), (2, 10)], mag_offset_ut=(0, 0, 0))
    x, y, z = building.field_ut((15, 2))
    assert between(recording.mag, 0, 2).mean(axis=0) == pytest.approx([y, -x, z], abs=0.2)
    assert recording.odom[0, 1:] == pytest.approx([0, 0, 0], abs=1e-9)
    assert 0.1 < np.hypot(*(recording.odom[-1, 1:3] - (8, 13))) < 1.5
    assert recording.odom[-1, 3] == pytest.approx(np.pi / 2, abs=0.12)
    assert recording.waypoints.rows[-1, 1:3] == pytest.approx(truth[-1, 1:3])
    assert len(recording.imu) == 0
