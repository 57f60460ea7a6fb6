"""Traces of the Indoor Location Competition 2.0: milliseconds, a tag and values, split by tabs."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from magloc_ros.recordings.files import opening
from magloc_ros.recordings.recording import Recording, Waypoints
from magloc_ros.recordings.tagged_log import read_tagged
from magloc_ros.recordings.tidying import joined_imu, tidy_samples, tidy_waypoints

_WIDTHS = {
    "TYPE_ACCELEROMETER": 4,
    "TYPE_GYROSCOPE": 4,
    "TYPE_MAGNETIC_FIELD": 4,
    "TYPE_WAYPOINT": 3,
}


def is_trace(text: str) -> bool:
    return bool(re.search(r"^(\d+\tTYPE_|#\tstartTime:)", text, re.MULTILINE))


def read_trace(path: Path) -> Recording:
    name, tables = str(path), read_tagged(path, "\t", 1, _WIDTHS)
    for table in tables:
        table[:, 0] /= 1000
    acceleration, rate, mag, marks = tables
    floor = re.search(r"\tFloorName:([^\t\n]*)", opening(path))
    waypoints = Waypoints(
        np.column_stack([marks, np.full(len(marks), np.nan)]),
        (floor[1].strip() if floor else "",) * len(marks),
    )
    return Recording(
        name,
        mag=tidy_samples(mag, f"{name}: magnetometer"),
        imu=joined_imu(acceleration, rate, name),
        waypoints=tidy_waypoints(waypoints, name),
    )
