"""What every reader gives."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from magloc_ros.samples import Array, Imu, Mag, Mounts, Odometry

_KINDS = (Mag, Imu, Odometry)  # their order among samples with one stamp


@dataclass(frozen=True)
class Waypoints:
    """Known positions along a recording, in time order."""

    rows: Array = field(default_factory=lambda: np.empty((0, 4)))  # t, x, y, yaw (NaN: not given)
    floors: tuple[str, ...] = ()  # one a row; "" where none is named
    geographic: bool = False  # x and y are longitude and latitude in degrees

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, indices: NDArray[np.intp]) -> Waypoints:
        floors = tuple(self.floors[i] for i in indices)
        return Waypoints(self.rows[indices], floors, self.geographic)


@dataclass(frozen=True)
class Recording:
    """Sensor tables on one clock: finite, and with strictly rising stamps in the first column."""

    name: str
    mag: Array  # t, mx, my, mz in µT
    imu: Array = field(default_factory=lambda: np.empty((0, 7)))  # t, ax, ay, az, gx, gy, gz
    odom: Array = field(default_factory=lambda: np.empty((0, 4)))  # t, x, y, yaw
    waypoints: Waypoints = field(default_factory=Waypoints)
    lever_m: complex = 0j  # the magnetometer's place in the base frame: forward + 1j * left
    mounts: Mounts = field(default_factory=Mounts)  # by which the reader has turned the samples
    corrected: bool = False  # whether the settings' mounts and calibration are applied too

    def samples(self, kinds: Collection[type] = _KINDS) -> Iterator[Imu | Mag | Odometry]:
        """Every sample of those kinds in stamp order, as it would arrive live."""
        tables = [
            table if kind in kinds else table[:0]
            for kind, table in zip(_KINDS, (self.mag, self.imu, self.odom), strict=True)
        ]
        order = np.argsort(np.concatenate([table[:, 0] for table in tables]), kind="stable")
        turns = np.arange(len(tables), dtype=np.uint8).repeat(list(map(len, tables)))[order]
        streams = list(map(_stream, _KINDS, tables))
        return map(next, map(streams.__getitem__, turns.tobytes()))


def _stream(kind: type, table: Array, chunk: int = 1024) -> Iterator[Any]:
    """Built a column at a time, which keeps Python's loop out of it."""
    for begin in range(0, len(table), chunk):
        stamps, *values = table[begin : begin + chunk].T.tolist()
        if kind is Odometry:
            yield from map(Odometry, stamps, *values)
        else:
            vectors = [zip(*values[at : at + 3], strict=True) for at in range(0, len(values), 3)]
            yield from map(partial(tuple.__new__, kind), zip(stamps, *vectors, strict=True))
