"""Logs of the GetSensorData app: a tag, the app's time, the sensor's time and values."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from magloc_ros.recordings.recording import Recording, Waypoints
from magloc_ros.recordings.tagged_log import read_tagged
from magloc_ros.recordings.tidying import are_sound, joined_imu, tidy_samples, tidy_waypoints
from magloc_ros.samples import Array

_WIDTHS = {"ACCE": 5, "GYRO": 5, "MAGN": 5, "POSI": 5}
_SAME_CLOCK_S = 1.0


def is_log(text: str) -> bool:
    return bool(re.search(r"^((ACCE|GYRO|MAGN);|%.*GetSensorData)", text, re.MULTILINE))


def read_log(path: Path) -> Recording:
    name = str(path)
    *sensors, marks = read_tagged(path, ";", 0, _WIDTHS)
    acceleration, rate, mag = _on_app_clock(sensors)
    # A mark that was tapped but never given a position is at latitude and longitude zero.
    t, _, latitude, longitude, floors = marks[marks[:, 2:4].any(axis=1)].T
    waypoints = Waypoints(
        np.column_stack([t, longitude, latitude, np.full(len(t), np.nan)]),
        tuple(f"{floor:g}" for floor in floors),
        geographic=bool(len(t)),
    )
    return Recording(
        name,
        mag=tidy_samples(mag, f"{name}: magnetometer"),
        imu=joined_imu(acceleration, rate, name),
        waypoints=tidy_waypoints(waypoints, name),
    )


def _on_app_clock(sensors: list[Array]) -> list[Array]:
    """Only the sensors' stamps are evenly spaced, and only the app's are shared with the marks.

    The app stamps a sample late by a varying delay, so the least delays give the clocks' offset.
    Sensors that share a clock get the same offset, which keeps them in step.
    """
    timed = (rows[are_sound(rows[:, :1]) & are_sound(rows[:, 1:2])] for rows in sensors)
    offsets = [np.percentile(rows[:, 0] - rows[:, 1], 10) if len(rows) else 0.0 for rows in timed]
    offsets = [offsets[0] if abs(own - offsets[0]) < _SAME_CLOCK_S else own for own in offsets]
    return [
        np.column_stack([rows[:, 1] + offset, rows[:, 2:]])
        for rows, offset in zip(sensors, offsets, strict=True)
    ]
