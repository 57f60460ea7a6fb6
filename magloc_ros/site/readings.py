"""The survey's field, a row a stretch, in the site's frame."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from magloc_ros.geometry import Points
from magloc_ros.samples import Array
from magloc_ros.site.placement import Placement, Walk

OUTLIER_SIGMAS = 12.0  # a field this far from typical is a magnet, not the building
MARK_MARGIN_S = 0.7  # outside the waypoints a walk's place is a guess


class Readings(NamedTuple):
    position: Points
    ahead: Points  # the unit vector of travel
    field_ut: Array
    from_device: Array  # how the walk's magnetometer offset shows in `field_ut`
    walk: NDArray[np.intp]
    walked_m: Array
    floor: NDArray[np.intp]
    change_ut_m: Array  # how fast the field changes along the walk here

    def take(self, index: Any) -> Readings:
        return Readings._make(column[index] for column in self)

    def sensor(self, lever_m: float) -> Points:
        return self.position + lever_m * self.ahead


def gather(walks: Sequence[Walk], placement: Placement) -> Readings:
    placed = enumerate(zip(walks, placement.position, placement.yaw, strict=True))
    parts = [_of_walk(number, *each) for number, each in placed]
    readings = Readings._make(map(np.concatenate, zip(*parts, strict=True)))
    if not len(readings.walk):
        return readings
    off = np.linalg.norm(readings.field_ut - np.median(readings.field_ut, axis=0), axis=1)
    return readings.take(off <= OUTLIER_SIGMAS * np.median(off))


def _of_walk(number: int, walk: Walk, position: Points, yaw: Array) -> Readings:
    s, marks = walk.stretches, walk.marks[:, 0]
    turn = np.zeros((len(yaw), 3, 3))
    turn[:, 0, 0] = turn[:, 1, 1] = np.cos(yaw)
    turn[:, 1, 0], turn[:, 0, 1], turn[:, 2, 2] = np.sin(yaw), -np.sin(yaw), 1.0
    after = np.searchsorted(marks, s.stamp)
    floor, next_floor = walk.floors[(after - 1).clip(0)], walk.floors[after.clip(0, len(marks) - 1)]
    ahead = np.exp(1j * (yaw - s.turn.clip(-1, 1) / 2))
    readings = Readings(
        position - np.diff(position, prepend=position[0]) / 2 + s.lever * ahead,
        ahead,
        np.einsum("nij,nj->ni", turn, s.field_ut),
        turn @ s.from_device,
        np.full(len(yaw), number),
        np.cumsum(s.swept_m),
        floor,
        np.zeros(len(yaw)),
    )
    inside = (s.stamp > marks[0] - MARK_MARGIN_S) & (s.stamp < marks[-1] + MARK_MARGIN_S)
    used = inside & (floor == next_floor) & (s.move != 0) & np.isfinite(s.field_ut[:, 0])
    readings = readings.take(used)
    if used.sum() < 2:
        return readings.take([])
    change = np.linalg.norm(np.diff(readings.field_ut, axis=0), axis=1) / np.maximum(
        np.diff(readings.walked_m), 0.6 * np.median(s.swept_m[used])
    )
    change = (np.r_[change[0], change] + np.r_[change, change[-1]]) / 2
    return readings._replace(change_ut_m=gaussian_filter1d(change, 2.0))
