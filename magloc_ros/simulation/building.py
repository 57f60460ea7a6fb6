"""A floor whose steel bends the Earth's field."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from magloc_ros.samples import Array

SIZE_M = (30.0, 20.0)
CORRIDORS = (  # centre lines, each from one end to the other
    *(((2.0, y), (28.0, y)) for y in (2.0, 10.0, 18.0)),
    *(((x, 2.0), (x, 18.0)) for x in (2.0, 15.0, 28.0)),
)
_EARTH_NORTH_UT, _EARTH_UP_UT = 22.0, -42.0
_ANOMALY_RMS_UT = 8.0
_DIPOLES = 150
_MARGIN_M = 3.0


class Building:
    """The field at hand height. Its x and y are the site's axes, and z is up."""

    def __init__(self, seed: int = 0) -> None:
        rng = np.random.default_rng(seed)
        # Counter-clockwise from the x axis, and off both axes so that a mix-up of frames shows.
        self.north_yaw = float(rng.uniform(1.9, 2.8))
        north = _EARTH_NORTH_UT * np.exp(1j * self.north_yaw)
        self.earth_ut = np.array([north.real, north.imag, _EARTH_UP_UT])

        plan = rng.uniform(-_MARGIN_M, np.add(SIZE_M, _MARGIN_M), (_DIPOLES, 2))
        heights = rng.choice([-1.0, 1.0], _DIPOLES) * rng.uniform(2.2, 3.4, _DIPOLES)
        self._places = np.column_stack([plan, heights])
        self._moments = rng.normal(size=(_DIPOLES, 3))
        anomaly = self._anomaly(rng.uniform(0, SIZE_M, (500, 2)))
        self._moments *= _ANOMALY_RMS_UT / np.sqrt(np.mean(np.sum(anomaly**2, axis=1)))

    def field_ut(self, xy: ArrayLike) -> Array:
        """The field, shaped (..., 3), at positions shaped (..., 2)."""
        points = np.asarray(xy, float)
        field: Array = self.earth_ut + self._anomaly(points.reshape(-1, 2))
        return field.reshape(*points.shape[:-1], 3)

    def _anomaly(self, xy: Array) -> Array:
        """The sum of (3 r (m·r) / |r|² - m) / |r|³ over the dipoles."""
        points = np.vstack([xy.T, np.zeros(len(xy))])
        total = np.zeros_like(points)
        for place, moment in zip(self._places, self._moments, strict=True):
            r = points - place[:, None]
            square = np.einsum("ij,ij->j", r, r)
            total += (r * (3 * (moment @ r) / square) - moment[:, None]) / square**1.5
        return total.T
