"""An export of the phyphox app. Names vary by platform and experiment, so units tell the sensor."""

from __future__ import annotations

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from magloc_ros.errors import MaglocError
from magloc_ros.recordings.files import Source, files_in, opening
from magloc_ros.recordings.recording import Recording
from magloc_ros.recordings.table import Table
from magloc_ros.recordings.tidying import are_sound, joined_imu, tidy_samples, with_gravity
from magloc_ros.recordings.validation import GRAVITY_RANGE, median_magnitude
from magloc_ros.samples import Array

_log = logging.getLogger(__name__)
_UNITS = r"(?P<acceleration>m/s\^?[2²])|(?P<gyroscope>rad/s)|(?P<magnetometer>\W?[µμu\ufffd]t)"
_AXIS = re.compile(rf"(?<![a-z])(?P<axis>[xyz]) ?\((?:{_UNITS})\)", re.IGNORECASE)
_TIME = re.compile(r"[^()]*\(s\)")
_APPS_OWN = re.compile(r"(accelerometer|gyroscope|magnetometer)\.csv", re.IGNORECASE)
_SWITCHES = {
    "acceleration": ("acceleration with gravity", 'Accelerometer ("Acceleration with g")'),
    "gyroscope": ("gyroscope", "Gyroscope"),
    "magnetometer": ("magnetometer", "Magnetic Field"),
}


def sensor_files(files: Mapping[str, Source]) -> list[Source]:
    tables = (file for name, file in files.items() if name.endswith(".csv") and file.is_file())
    # A spectrum has the same units, and no time.
    return [f for f in tables if _AXIS.search(text := opening(f).lower()) and "(s)" in text]


def read_export(name: str, files: Mapping[str, Source]) -> Recording:
    found: dict[str, dict[str, Array]] = defaultdict(dict)
    for file in sensor_files(files):
        for quantity, label, rows in _vectors(file):
            found[quantity][label] = rows
    if not found:
        raise MaglocError(f"{name}: is empty: it holds no sensor samples")
    found["acceleration"] = _with_gravity(found["acceleration"])
    if lacking := [texts for quantity, texts in _SWITCHES.items() if not found[quantity]]:
        quantities, switches = zip(*lacking, strict=True)
        raise MaglocError(
            f"{name}: has no {' and no '.join(quantities)}; "
            f"switch on {' and '.join(switches)} in one phyphox experiment, and record again"
        )
    acceleration, rate, mag = (_only(name, quantity, found[quantity]) for quantity in _SWITCHES)
    if "meta" in files and files["meta"].is_dir():
        _restore_pauses(name, files_in(files["meta"]).get("time.csv"), [acceleration, rate, mag])
    return Recording(name, mag, joined_imu(acceleration, rate, name))


def _vectors(file: Source) -> Iterator[tuple[str, str, Array]]:
    """The quantity, the label and the rows of each three columns that make a vector."""
    table = Table(file, ("time (s)",), rename=lambda n: "time (s)" if _TIME.fullmatch(n) else n)
    groups: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for column in table.names:
        if match := _AXIS.search(column):
            groups[str(match.lastgroup), column[: match.start()]][match["axis"]] = column
    for (quantity, prefix), axes in groups.items():
        if len(axes) == 2:
            raise MaglocError(f"{file}: has {' and '.join(axes.values())}, but no third axis")
        if len(axes) == 3 and len(
            rows := table.numbers(["time (s)", *map(axes.__getitem__, "xyz")])
        ):
            yield quantity, f"{file.name} {prefix}".strip(), tidy_samples(rows, str(file))


def _with_gravity(tables: Mapping[str, Array]) -> dict[str, Array]:
    gravity = [rows for label, rows in tables.items() if re.match("(?i)gravity", label)]
    moving = {label: rows for label, rows in tables.items() if not re.match("(?i)gravity", label)}
    whole = {
        label: rows
        for label, rows in moving.items()
        if not re.search("(?i)linear|without", label)
        and median_magnitude(rows[:, 1:]) > GRAVITY_RANGE[0]
    }
    if whole or not gravity:
        return whole
    return {label: with_gravity(rows, gravity[0]) for label, rows in moving.items()}


def _only(name: str, quantity: str, tables: Mapping[str, Array]) -> Array:
    labels = [label for label in tables if not re.search(r"(?i)\braw\b|uncal", label)] or [*tables]
    labels = [label for label in labels if _APPS_OWN.match(label)] or labels
    if len(labels) > 1:
        raise MaglocError(
            f"{name}: has more than one {quantity} ({', '.join(labels)}); keep one of them"
        )
    return tables[labels[0]]


def _restore_pauses(name: str, events: Source | None, tables: list[Array]) -> None:
    """The time column stands still during a pause, which would join two moments far apart."""
    if events is None:
        return
    clocks = ("experiment time", "system time")
    table = Table(events, ("event", *clocks))
    starts = table.numbers(clocks)[[event.upper() == "START" for event in table.texts("event")]]
    starts = starts[are_sound(starts[:, ::-1]) & (starts[:, 0] < tables[0][-1, 0])]
    pauses = np.diff(starts[:, 1] - starts[:, 0]).clip(min=0)
    if not len(pauses):
        return
    for rows in tables:
        rows[:, 0] += np.r_[0, pauses.cumsum()][np.searchsorted(starts[1:, 0], rows[:, 0], "right")]
    _log.warning(
        "%s: was paused for %.1f s in all, first at %.1f s; the time column hides that, "
        "so later stamps were moved by the pauses",
        *(name, pauses.sum(), starts[1, 0]),
    )
