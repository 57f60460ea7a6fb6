"""What every reader gives."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from magloc_ros.samples import Array, Imu, Mag, Mounts, Odometry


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

    def samples(self) -> Iterator[Imu | Mag | Odometry]:
        """Every sample in stamp order, as it would arrive live."""
        mag = (Mag(t, (x, y, z)) for t, x, y, z in _rows(self.mag))
        imu = (Imu(t, (a, b, c), (p, q, r)) for t, a, b, c, p, q, r in _rows(self.imu))
        odom = (Odometry(*row) for row in _rows(self.odom))
        return heapq.merge(mag, imu, odom, key=itemgetter(0))


def _rows(table: Array, chunk: int = 4096) -> Iterator[list[float]]:
    for begin in range(0, len(table), chunk):
        yield from table[begin : begin + chunk].tolist()
