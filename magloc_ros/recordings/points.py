"""Places named by text, as in Sensor Logger's annotations."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from magloc_ros.errors import MaglocError
from magloc_ros.recordings.files import Source
from magloc_ros.recordings.table import Table

_COLUMNS = ("name", "x", "y")
_NUMBER = r"([-+]?\d{1,9}(?:\.\d*)?|[-+]?\.\d+)"
_COORDINATES = re.compile(rf"\(?{_NUMBER} ?[,; ] ?{_NUMBER}\)?")


class Point(NamedTuple):
    x: float
    y: float
    floor: str = ""


def is_points_table(path: Source) -> bool:
    """Whether it names places, where a table of waypoints would give their times."""
    return "t" not in Table(path, ("t", "x", "y"), ("t", "longitude", "latitude"), _COLUMNS).names


def read_points(path: Source) -> dict[str, Point]:
    table = Table(path, _COLUMNS)
    names, places = table.texts("name"), table.numbers(("x", "y"))
    floors = table.texts("floor") if "floor" in table.names else ("",) * len(names)
    points: dict[str, Point] = {}
    for name, (x, y), floor in zip(names, places.tolist(), floors, strict=True):
        if not (name and np.isfinite([x, y]).all()):
            raise MaglocError(f"{path}: the point {name!r} lacks its name or position")
        if points.setdefault(_key(name), Point(x, y, floor)) != (x, y, floor):
            raise MaglocError(f"{path}: two places are named {name!r}")
    return points


def _key(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def place_of(text: str, points: Mapping[str, Point]) -> Point | None:
    """A name among `points`, or x and y in metres. Other text is only a remark."""
    if (text := _key(text)) in points:
        return points[text]
    match = _COORDINATES.fullmatch(text)
    return Point(float(match[1]), float(match[2])) if match else None
