from dataclasses import replace

import numpy as np
import pytest

from magloc_ros.errors import MaglocError
from magloc_ros.recordings.recording import Recording
from magloc_ros.recordings.tidying import joined_imu, tidy_samples
from magloc_ros.recordings.validation import rate_hz, validated
from magloc_ros.simulation import scenario


@pytest.fixture(scope="module")
def walk():
    return scenario.visit()[0]


@pytest.fixture(scope="module")
def drive():
    return scenario.visit(robot=True)[0]


def without_gravity(imu):
    return imu - np.r_[0, imu[:, 1:4].mean(axis=0), 0, 0, 0]


@pytest.mark.parametrize(
    ("table", "spoil", "cause"),
    [
        ("mag", lambda rows: rows[:0], "no magnetometer samples"),
        ("imu", lambda rows: rows[:0], "neither IMU nor odometry"),
        ("imu", lambda rows: rows[:1], "IMU has samples at only one time"),
        ("imu", without_gravity, "has no gravity"),
        ("imu", lambda rows: rows / [1, 9.81, 9.81, 9.81, 1, 1, 1], "seems to be in g"),
        ("imu", lambda rows: rows * [1, 100, 100, 100, 1, 1, 1], "must be in m/s²"),
        ("imu", lambda rows: rows * [1, 1, 1, 1, 57.3, 57.3, 57.3], "degrees a second"),
        ("imu", lambda rows: rows * [1e3, 1, 1, 1, 1, 1, 1], "convert it to seconds"),
        ("imu", lambda rows: rows / [60, 1, 1, 1, 1, 1, 1], "time must be in seconds"),
        ("imu", lambda rows: rows[::20], "IMU rate is 5 Hz"),
        ("imu", lambda rows: np.r_[rows, [[1e5, *rows[-1, 1:]]]], "limit of 24 hours"),
        ("mag", lambda rows: rows[::25], "magnetometer rate is 2 Hz"),
        ("mag", lambda rows: rows * [1, 1e-6, 1e-6, 1e-6], "check its unit"),
        ("mag", lambda rows: rows * [1, 0.01, 0.01, 0.01], "check its unit"),
        ("mag", lambda rows: rows * [1, 1e3, 1e3, 1e3], "check its unit"),
        ("mag", lambda rows: np.add(rows, [100, 0, 0, 0]), "must overlap"),
    ],
)
def test_an_unusable_walk_is_refused_with_its_cause(walk, table, spoil, cause):
    with pytest.raises(MaglocError, match=f"^{walk.name}: .*{cause}"):
        validated(replace(walk, **{table: spoil(getattr(walk, table))}))


def test_an_empty_recording_is_refused():
    with pytest.raises(MaglocError, match="nothing: is empty"):
        validated(Recording("nothing", np.empty((0, 4))))


@pytest.mark.parametrize(("imu_hz", "mag_hz"), [(20, 5), (500, 200)])
def test_one_second_at_the_limits_of_rate_passes_quietly(caplog, imu_hz, mag_hz):
    full = scenario.visit(imu_hz=imu_hz, mag_hz=mag_hz)[0]
    short = validated(Recording("short", full.mag[:mag_hz], full.imu[:imu_hz]))
    assert rate_hz(short.imu) == pytest.approx(imu_hz, rel=0.02)
    assert not caplog.text


def test_a_slow_imu_and_a_large_offset_are_warned_of(walk, caplog):
    validated(replace(walk, imu=walk.imu[::10], mag=np.add(walk.mag, [0, 600, 0, 0])))
    assert "IMU rate is 10 Hz" in caplog.text
    assert "calibrate the magnetometer" in caplog.text


def test_the_rate_sees_through_bursts_and_pauses():
    bursts = (np.arange(100)[:, None] * 0.1 + np.arange(5) * 1e-5).ravel()
    assert rate_hz(np.r_[bursts, bursts + 600][:, None]) == pytest.approx(50, rel=0.02)


def test_a_robot_may_have_a_faulty_imu_and_unwrapped_yaw_but_not_degrees(walk, drive):
    unwrapped = np.add(drive.odom, [0, 0, 0, 40])
    assert len(validated(replace(drive, odom=unwrapped, imu=without_gravity(walk.imu))).imu) == 0
    with pytest.raises(MaglocError, match="odometry's yaw seems to be in degrees"):
        validated(replace(drive, odom=drive.odom * [1, 1, 1, 57.3]))


def test_waypoints_must_be_on_the_sensors_clock_and_in_radians(drive, caplog):
    def marked(rows):
        return validated(replace(drive, waypoints=replace(drive.waypoints, rows=rows))).waypoints

    rows = drive.waypoints.rows
    assert len(marked(rows - [0.5, 0, 0, 0])) == len(rows)
    assert len(marked(rows - [3.9, 0, 0, 0])) == len(rows) - 10
    assert "left out 10 waypoints" in caplog.text
    with pytest.raises(MaglocError, match=r"waypoints run from 1000\.0 .* must overlap"):
        marked(np.add(rows, [1000 - rows[0, 0], 0, 0, 0]))
    with pytest.raises(MaglocError, match="waypoints' yaw seems to be in degrees"):
        marked(rows * [1, 1, 1, 57.3])


@pytest.mark.parametrize(
    "disorder",
    [
        lambda rows: rows[::-1],
        lambda rows: np.random.default_rng(0).permutation(rows),
        lambda rows: np.r_[rows[900:], rows[:900]],
        lambda rows: np.r_[rows, rows],
        lambda rows: np.repeat(rows, 2, axis=0),
        lambda rows: np.insert(rows, 5, [0.1, np.nan, 1, 1], axis=0),
    ],
)
def test_disorder_is_sorted_out(walk, disorder):
    np.testing.assert_array_equal(tidy_samples(disorder(walk.mag), "mag"), walk.mag)


@pytest.mark.parametrize("phase", [0, 0.007])
def test_two_runs_over_the_same_time_are_not_woven_together(walk, phase):
    with pytest.raises(MaglocError, match="mag: time goes back"):
        tidy_samples(np.r_[walk.mag, np.add(walk.mag, [phase, 5, 5, 5])], "mag")


def test_the_gyro_is_interpolated_but_never_made_up():
    t = np.arange(100) / 50
    gyro_t = t[:75] + 0.005
    imu = joined_imu(np.c_[t, t, t, t], np.c_[gyro_t, gyro_t, 2 * gyro_t, -gyro_t], "log")
    assert imu[10] == pytest.approx([0.2, 0.2, 0.2, 0.2, 0.2, 0.4, -0.2])
    assert imu[-1, 0] == pytest.approx(1.58)
