"""Bring tables as they were logged to finite rows with strictly rising stamps."""

from __future__ import annotations

import logging

import numpy as np

from magloc_ros.errors import MaglocError
from magloc_ros.recordings.recording import Waypoints
from magloc_ros.samples import Array

_log = logging.getLogger(__name__)
_CLOCK_JUMP_S = 1.0
_SAME_MOMENT_S = 0.1


def tidy_samples(rows: Array, source: str) -> Array:
    """`source` names the table in messages. Of rows with one stamp, the first is kept."""
    if not np.isfinite(rows).all():
        finite = np.isfinite(rows).all(axis=1)
        if not finite.any():
            raise MaglocError(f"{source}: every sample has a missing or NaN value")
        _log.warning("%s: left out %d samples with missing or NaN values", source, (~finite).sum())
        rows = rows[finite]
    if (np.diff(rows[:, 0]) > 0).all():
        return rows
    _refuse_restarted_clock(rows, source)
    _, first = np.unique(rows[:, 0], return_index=True)
    if repeats := len(rows) - len(first):
        _log.warning("%s: left out %d samples that repeat a stamp", source, repeats)
    return rows[first]


def tidy_waypoints(waypoints: Waypoints, source: str) -> Waypoints:
    rows = waypoints.rows
    if not (finite := np.isfinite(rows[:, :3]).all(axis=1)).all():
        raise MaglocError(f"{source}: waypoint {finite.argmin() + 1} lacks its time or position")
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
    t, gyro_t = acceleration[:, 0], rate[:, 0]
    nearest = np.rint(np.interp(t, gyro_t, np.arange(len(rate)))).astype(int)
    covered = abs(gyro_t[nearest] - t) <= _SAME_MOMENT_S
    if covered.mean() < 0.5:
        raise MaglocError(f"{name}: the gyroscope covers under half of the accelerometer's time")
    rates = [np.interp(t, gyro_t, axis) for axis in rate[:, 1:].T]
    return np.column_stack([acceleration, *rates]).compress(covered, axis=0)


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
