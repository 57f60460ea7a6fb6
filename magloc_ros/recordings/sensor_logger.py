"""An export of the Sensor Logger app: a table for each sensor."""

from __future__ import annotations

import logging
import math
import re
from collections.abc import Mapping

import numpy as np

from magloc_ros.errors import MaglocError
from magloc_ros.recordings import sensor_logger_signals as signals
from magloc_ros.recordings.files import Source, opening
from magloc_ros.recordings.points import Point, place_of
from magloc_ros.recordings.recording import Recording, Waypoints
from magloc_ros.recordings.table import Table
from magloc_ros.recordings.tidying import joined_imu, tidy_samples, tidy_waypoints
from magloc_ros.recordings.validation import uprightness
from magloc_ros.samples import Array

_log = logging.getLogger(__name__)
_FIRST_WITH_STANDARDISATION = (1, 29)
_STRAY_S = 60.0


def is_export(files: Mapping[str, Source]) -> bool:
    return any(
        re.search("seconds_elapsed|sampleRateMs", opening(file), re.IGNORECASE)
        for name, file in files.items()
        if name.endswith(".csv") and name[:-4] in (*signals.SENSORS, "metadata")
    )


def read_export(name: str, files: Mapping[str, Source], points: Mapping[str, Point]) -> Recording:
    """Its clock is `seconds_elapsed`, which a spreadsheet does not round as it does `time`."""
    tables: dict[str, Array] = {}

    def has(sensor: str) -> bool:
        if sensor not in tables:
            tables[sensor] = _read_sensor(files.get(f"{sensor}.csv"))
        return len(tables[sensor]) > 1  # a sensor that never started leaves one row of zeros

    if not any(map(has, ("gyroscope", *sorted(signals.SENSORS)))):
        raise MaglocError(f"{name}: is empty: it holds no samples of a motion sensor")
    sources = signals.choose_sources(f"{name}:", has)
    acceleration = sources.acceleration_in(tables)
    sign = _stated_sign(files.get("metadata.csv"))
    if sign is None:
        sign = signals.evident_sign({s: tables[s] for s in (signals.TOTAL, signals.RAW) if has(s)})
    acceleration[:, 1:] *= signals.unit_of(acceleration) * (sign or _held_sign(name, acceleration))
    imu = joined_imu(acceleration, tables[sources.gyroscope], name)
    if sources.magnetometer != "magnetometer":
        _log.warning(
            "%s: has only the uncalibrated magnetometer, whose offset spoils the field; switch on "
            "Magnetometer in Sensor Logger, or calibrate it with `magloc calibrate`",
            name,
        )
    waypoints = _annotated(files.get("annotation.csv"), points, imu[0, 0], imu[-1, 0])
    return Recording(name, tables[sources.magnetometer], imu, waypoints=waypoints)


def _has_text(path: Source) -> bool:
    return bool(opening(path).strip())


def _read_sensor(path: Source | None) -> Array:
    columns = ("seconds_elapsed", "x", "y", "z")
    if path is None or not _has_text(path):
        return np.empty((0, 4))
    rows = Table(path, columns).numbers(columns)
    # iOS may open with a reading that it kept from long before the recording.
    while len(rows) > 1 and rows[0, 0] + _STRAY_S < min(rows[1, 0], 0):
        rows = rows[1:]
    return tidy_samples(rows, str(path))


def _stated_sign(path: Source | None) -> float | None:
    if path is None or "platform" not in opening(path).lower():
        return None
    table = Table(path, ("platform",))
    stated = next(
        table.free_text("device name" if "device name" in table.names else "platform"), {}
    )
    platform, standardised = (
        stated.get(key, "").strip().lower() for key in ("platform", "standardisation")
    )
    if platform == "android" or standardised == "true":
        return 1.0
    version = tuple(map(int, re.findall(r"\d{1,9}", stated.get("appversion", ""))))
    unstandardised = standardised == "false" or (1,) < version < _FIRST_WITH_STANDARDISATION
    return -1.0 if platform == "ios" and unstandardised else None


def _held_sign(name: str, acceleration: Array) -> float:
    upright = not len(acceleration) or uprightness(acceleration[:, 1:]).mean() > 0
    _log.warning(
        "%s: no Metadata.csv says whether acceleration has iOS's sign or Android's; took %s, "
        "which is right if the screen faced up or towards its user",
        name,
        "Android's" if upright else "iOS's",
    )
    return 1.0 if upright else -1.0


def _annotated(
    path: Source | None, points: Mapping[str, Point], begin: float, end: float
) -> Waypoints:
    if path is None or not _has_text(path):
        return Waypoints()
    rows, floors, remarks, untimely = [], [], [], 0
    for row in Table(path, ("seconds_elapsed", "text")).free_text("text"):
        try:
            stamp = float(row["seconds_elapsed"].replace(",", "."))
        except ValueError:
            stamp = math.nan
        if (place := place_of(row["text"], points)) is None:
            remarks.append(row["text"])
        elif begin - _STRAY_S < stamp < end + _STRAY_S:
            rows.append((stamp, place.x, place.y, math.nan))
            floors.append(place.floor)
        else:
            untimely += 1
    if remarks and (rows or points):
        _log.warning(
            "%s: left out %d annotations that name no place, such as %.40r",
            *(path, len(remarks), remarks[0]),
        )
    if untimely:
        _log.warning("%s: left out %d annotations outside the sensors' time", path, untimely)
    return tidy_waypoints(Waypoints(np.reshape(rows, (-1, 4)), tuple(floors)), str(path))
