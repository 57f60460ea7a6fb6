"""The gyro's bias, from the seconds in which the device is held still."""

from __future__ import annotations

from collections import deque

import numpy as np

from magloc_ros.samples import Array, Vector

WINDOW_S = 1.0
STILL_RATE_SPREAD = 0.15  # rad/s; a hand trembles this much
STILL_ACCELERATION_SPREAD = 0.45  # m/s²; the gentlest walk bounces more
LARGEST_BIAS = 0.2  # rad/s
FEWEST_WINDOWS = 4  # fewer may be one slow turn


class RestBias:
    """A robust mean of the rate over the latest still windows."""

    def __init__(self) -> None:
        self.bias: Array = np.zeros(3)
        self.variance = np.inf  # about the vertical
        self._window: list[tuple[float, ...]] = []
        self._elapsed = 0.0
        self._means: deque[Array] = deque(maxlen=60)

    def update(self, dt: float, acceleration: Vector, rate: Vector, up: Vector) -> bool:
        """Take one sample, and say whether the estimate changed."""
        self._window.append(acceleration + rate)
        self._elapsed += dt
        if self._elapsed < WINDOW_S:
            return False
        window = np.array(self._window)
        self._window, self._elapsed = [], 0.0
        mean = window.mean(axis=0)
        spread = np.square(window - mean).mean(axis=0)
        if (
            spread[:3].sum() > STILL_ACCELERATION_SPREAD**2
            or spread[3:].sum() > STILL_RATE_SPREAD**2
            or mean[3:] @ mean[3:] > LARGEST_BIAS**2
        ):
            return False
        self._means.append(mean[3:])
        if len(self._means) < FEWEST_WINDOWS:
            return False
        means = np.array(self._means)
        turning = means @ up
        off = abs(turning - np.median(turning))
        sigma = 1.48 * float(np.median(off)) + 1e-3
        self.bias = means[off < 3 * sigma].mean(axis=0)
        self.variance = sigma**2 / len(means) + (0.04 / len(means)) ** 2 + 1e-3**2
        return True
