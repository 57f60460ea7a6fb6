"""The second paper's map: Clough-Tocher interpolation of the survey."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.interpolate import CloughTocher2DInterpolator, NearestNDInterpolator
from scipy.spatial import QhullError

from magloc_ros.geometry import Points
from magloc_ros.samples import Array
from magloc_ros.site.readings import Readings


class Interpolation:
    def __init__(self, readings: Readings, merge_m: float) -> None:
        """Readings within a square of `merge_m` are merged, as near twins make wild slopes."""
        self._origin, self._floors = readings.position.mean(), {}
        for floor in np.unique(readings.floor):
            here = readings.take(readings.floor == floor)
            at = here.position - self._origin
            _, square = np.unique(np.round(at / merge_m), return_inverse=True)
            columns = (at.real, at.imag, *here.field_ut.T)
            merged = np.array([np.bincount(square, c) / np.bincount(square) for c in columns]).T
            points, values = merged[:, :2], merged[:, 2:]
            smooth = nearest = NearestNDInterpolator(points, values)
            try:
                smooth = CloughTocher2DInterpolator(points, values)
            except QhullError:  # one straight pass has no triangles
                smooth = nearest
            self._floors[floor] = smooth, nearest, values.min(axis=0), values.max(axis=0)

    def at(self, points: Points, floor: Any) -> Array:
        """Outside the triangles, the nearest reading."""
        field, floors = np.zeros((*points.shape, 3)), np.broadcast_to(floor, points.shape)
        for number, (smooth, nearest, low, high) in self._floors.items():
            at = points[floors == number] - self._origin
            values = smooth(at.real, at.imag)
            outside = np.isnan(values[:, 0])
            values[outside] = nearest(at.real[outside], at.imag[outside])
            field[floors == number] = values.clip(low, high)  # thin triangles overshoot
        return field
