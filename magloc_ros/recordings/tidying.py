"""Bring tables as they were logged to finite rows with strictly rising stamps."""

from __future__ import annotations

import logging

import numpy as np
from numpy.typing import NDArray

from magloc_ros.errors import MaglocError
from magloc_ros.recordings.recording import Waypoints
from magloc_ros.recordings.validation import check_stamps
from magloc_ros.samples import Array

_log = logging.getLogger(__name__)
_CLOCK_JUMP_S = 1.0
_SAME_MOMENT_S = 0.1
# No reading or position is near these. Stamps in nanoseconds pass, to get a message of their own.
_LARGEST_STAMP, _LARGEST_VALUE = 1e20, 1e9


def are_sound(rows: Array) -> NDArray[np.bool_]:
    """Which rows of a stamp and values can be computed with."""
    sound = abs(rows[:, 0]) < _LARGEST_STAMP
    for column in rows.T[1:]:
        sound &= abs(column) < _LARGEST_VALUE
    return sound


def tidy_samples(rows: Array, source: str) -> Array:
    """`source` names the table in messages. Of rows with one stamp, the first is kept."""
    if not (sound := are_sound(rows)).all():
        if not sound.any():
            raise MaglocError(f"{source}: every sample has a missing, NaN or absurd value")
        _log.warning(
            "%s: left out %d samples with missing, NaN or absurd values", source, (~sound).sum()
        )
        rows = rows[sound]
    if (np.diff(rows[:, 0]) > 0).all():
        return rows
    _refuse_restarted_clock(rows, source)
    _, first = np.unique(rows[:, 0], return_index=True)
    if repeats := len(rows) - len(first):
        _log.warning("%s: left out %d samples that repeat a stamp", source, repeats)
    return rows[first]


def tidy_waypoints(waypoints: Waypoints, source: str) -> Waypoints:
    rows = waypoints.rows
    if not (sound := are_sound(rows[:, :3])).all():
        raise MaglocError(f"{source}: waypoint {sound.argmin() + 1} lacks its time or position")
    if (absurd := abs(rows[:, 3]) >= _LARGEST_VALUE).any():
        raise MaglocError(f"{source}: waypoint {absurd.argmax() + 1} has an absurd yaw")
    _, first, group = np.unique(rows[:, 0], return_index=True, return_inverse=True)
    if (differs := (rows[:, 1:3] != rows[first[group], 1:3]).any(axis=1)).any():
        _log.warning(
            "%s: left out %d waypoints that repeat a stamp with another position",
            source,
            differs.sum(),
        )
    return waypoints.take(first)


def joined_imu(acceleration: Array, rate: Array, name: str) -> Array:
    """One table on the accelerometer's stamps, for loggers that report the two sensors apart."""
    acceleration = tidy_samples(acceleration, f"{name}: accelerometer")
    rate = tidy_samples(rate, f"{name}: gyroscope")
    for sensor, rows in (("accelerometer", acceleration), ("gyroscope", rate)):
        if not len(rows):
            raise MaglocError(f"{name}: has no {sensor} samples; switch that sensor on")
        check_stamps(name, "IMU", rows)
    imu = beside(acceleration, rate)
    if len(imu) < len(acceleration) / 2:
        raise MaglocError(f"{name}: the gyroscope covers under half of the accelerometer's time")
    return imu


def beside(rows: Array, other: Array) -> Array:
    """`rows`, with the columns of `other` interpolated, where `other` has a sample nearby."""
    if not len(other):
        return np.empty((0, rows.shape[1] + other.shape[1] - 1))
    t, other_t = rows[:, 0], other[:, 0]
    nearest = np.rint(np.interp(t, other_t, np.arange(len(other)))).astype(int)
    columns = [np.interp(t, other_t, axis) for axis in other[:, 1:].T]
    covered = abs(other_t[nearest] - t) <= _SAME_MOMENT_S
    return np.column_stack([rows, *columns]).compress(covered, axis=0)


def with_gravity(linear: Array, gravity: Array) -> Array:
    """The whole acceleration, for loggers that report its two parts apart."""
    both = beside(linear, gravity)
    return np.column_stack([both[:, 0], both[:, 1:4] + both[:, 4:]])


def _refuse_restarted_clock(rows: Array, source: str) -> None:
    """Sorting mends stray rows, but would weave two long runs over the same time into nonsense."""
    jumps = np.flatnonzero(np.diff(rows[:, 0]) < -_CLOCK_JUMP_S)
    if not 0 < len(jumps) < len(rows) / 50:
        return
    _, order = np.unique(rows, axis=0, return_index=True)
    crossings = np.count_nonzero(np.diff(np.searchsorted(jumps, order)))
    if crossings > 20 * len(jumps):
        before, after = rows[jumps[0] : jumps[0] + 2, 0]
        raise MaglocError(
            f"{source}: time goes back from {before:.3f} to {after:.3f} s and runs again; "
            "split the recording there"
        )
