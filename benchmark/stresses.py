"""Ways to make a walk harder, as real devices and users do."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from benchmark.suites import between
from magloc_ros.recordings.recording import Recording


def hard_iron(walk: Recording) -> Recording:
    return replace(walk, mag=walk.mag + np.array([0, 14, -11, 18]))


def recalibration(walk: Recording) -> Recording:
    after = walk.mag[:, :1] > walk.waypoints.rows[0, 0] + 15
    return replace(walk, mag=walk.mag + after * np.array([0, 12, -9, 8]))


def gyro_bias(walk: Recording) -> Recording:
    """With no standing still first, which would give the bias away."""
    biased = replace(walk, imu=walk.imu + np.array([0, 0, 0, 0, 0.03, -0.02, 0.025]))
    return between(biased, walk.waypoints.rows[0, 0] - 0.5)


def mag_dropout(walk: Recording) -> Recording:
    since = walk.mag[:, 0] - walk.waypoints.rows[0, 0]
    return replace(walk, mag=walk.mag[(since < 10) | (since > 20)])


def stuck_mag(walk: Recording) -> Recording:
    mag, first = walk.mag.copy(), np.searchsorted(walk.mag[:, 0], walk.waypoints.rows[0, 0] + 15)
    mag[first:, 1:] = mag[first, 1:]
    return replace(walk, mag=mag)


def slow_mag(walk: Recording) -> Recording:
    return replace(walk, mag=walk.mag[::5])


STRESSES: dict[str, Callable[[Recording], Recording]] = {
    "27 µT offset": hard_iron,
    "17 µT jump in mid-walk": recalibration,
    "gyro bias": gyro_bias,
    "no field for 10 s": mag_dropout,
    "stuck magnetometer": stuck_mag,
    "field at 10 Hz": slow_mag,
}
