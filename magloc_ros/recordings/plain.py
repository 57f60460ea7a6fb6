"""The plain recording: a folder of CSV tables."""

from __future__ import annotations

import csv
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from magloc_ros.errors import MaglocError
from magloc_ros.recordings.files import Source
from magloc_ros.recordings.recording import Recording, Waypoints
from magloc_ros.recordings.table import Table
from magloc_ros.recordings.tidying import tidy_samples, tidy_waypoints
from magloc_ros.samples import Array

SENSOR_COLUMNS = {
    "mag": ("t", "mx", "my", "mz"),
    "imu": ("t", "ax", "ay", "az", "gx", "gy", "gz"),
    "odom": ("t", "x", "y", "yaw"),
}
_METRIC, _GEOGRAPHIC = ("t", "x", "y"), ("t", "longitude", "latitude")
FILE_NAMES = frozenset(f"{table}.csv" for table in (*SENSOR_COLUMNS, "waypoints"))


def read_plain(name: str, files: Mapping[str, Source]) -> Recording:
    if "mag.csv" not in files:
        raise MaglocError(f"{name}: has no mag.csv, the magnetometer's table")
    if "imu.csv" not in files and "odom.csv" not in files:
        raise MaglocError(f"{name}: has neither imu.csv nor odom.csv")
    mag, imu, odom = (
        _read_sensor(files.get(f"{sensor}.csv"), columns)
        for sensor, columns in SENSOR_COLUMNS.items()
    )
    return Recording(name, mag, imu, odom)


def read_waypoints(path: Source) -> Waypoints:
    table = Table(path, _METRIC, _GEOGRAPHIC)
    geographic = not set(_METRIC) <= set(table.names)
    places = table.numbers(_GEOGRAPHIC if geographic else _METRIC)
    yaw = table.numbers(["yaw"]) if "yaw" in table.names else np.full(len(places), np.nan)
    floors = table.texts("floor") if "floor" in table.names else ("",) * len(places)
    return tidy_waypoints(Waypoints(np.column_stack([places, yaw]), floors, geographic), str(path))


def write_plain(recording: Recording, folder: Path) -> None:
    """Write every digit, so that reading gives the same numbers. Other files are left alone."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in FILE_NAMES:
        (folder / name).unlink(missing_ok=True)
    for sensor, columns in SENSOR_COLUMNS.items():
        if len(rows := getattr(recording, sensor)):
            _write(folder / f"{sensor}.csv", columns, (row.tolist() for row in rows))
    if recording.waypoints:
        write_waypoints(recording.waypoints, folder / "waypoints.csv")


def write_waypoints(waypoints: Waypoints, path: Path) -> None:
    header = (*(_GEOGRAPHIC if waypoints.geographic else _METRIC), "yaw", "floor")
    marks = (
        (t, x, y, "" if math.isnan(yaw) else yaw, floor)
        for (t, x, y, yaw), floor in zip(waypoints.rows.tolist(), waypoints.floors, strict=True)
    )
    _write(path, header, marks)


def _read_sensor(path: Source | None, columns: Sequence[str]) -> Array:
    if path is None:
        return np.empty((0, len(columns)))
    return tidy_samples(Table(path, columns).numbers(columns), str(path))


def _write(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(rows)
