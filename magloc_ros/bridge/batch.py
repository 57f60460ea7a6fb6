"""What arrives from a phone, and what is made of it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from magloc_ros.recordings.recording import Recording
from magloc_ros.samples import Array, Imu, Mag, Odometry

_STRAY_S = 120.0


class Batch(NamedTuple):
    """Times are seconds on the phone's clock."""

    device: str
    session: str  # one a recording or a connection
    number: int
    tables: Mapping[str, Array]  # t, x, y and z, under Sensor Logger's names
    notes: Sequence[tuple[float, str]] = ()

    @property
    def newest(self) -> float | None:
        return max((float(rows[:, 0].max()) for rows in self.tables.values()), default=None)


def tables_of(readings: Mapping[str, Sequence[Sequence[object]]]) -> dict[str, Array]:
    """Without blank readings, and the old one that iOS may open with."""
    tables = {name: np.array(rows, float).reshape(-1, 4) for name, rows in readings.items()}
    tables = {name: rows[(abs(rows) < 1e11).all(axis=1)] for name, rows in tables.items()}
    stamps = np.concatenate([np.empty(0), *(rows[:, 0] for rows in tables.values())])
    middle = np.sort(stamps)[len(stamps) // 2] if len(stamps) else 0
    tables = {name: rows[abs(rows[:, 0] - middle) < _STRAY_S] for name, rows in tables.items()}
    return {name: rows for name, rows in tables.items() if len(rows)}


class Samples(NamedTuple):
    """Tables as in a recording."""

    imu: Array = np.empty((0, 7))
    mag: Array = np.empty((0, 4))

    @property
    def span(self) -> tuple[float, float] | None:
        tables = [table for table in self if len(table)]
        if not tables:
            return None
        return min(float(t[0, 0]) for t in tables), max(float(t[-1, 0]) for t in tables)

    def followed_by(self, later: Samples) -> Samples:
        return Samples(np.vstack([self.imu, later.imu]), np.vstack([self.mag, later.mag]))

    def between(self, after: float, until: float = np.inf) -> Samples:
        return Samples(*(t[(t[:, 0] > after) & (t[:, 0] <= until)] for t in self))

    def scaled(self, acceleration: float) -> Samples:
        return Samples(self.imu * [1, *[acceleration] * 3, 1, 1, 1], self.mag)

    def in_order(self) -> Iterator[Imu | Mag | Odometry]:
        return Recording("phone", self.mag, self.imu).samples()
