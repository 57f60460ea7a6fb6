"""Finds steps, and describes each for the network that measures it."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable
from itertools import islice
from operator import attrgetter

import numpy as np

from magloc_ros.motion.attitude import Attitude
from magloc_ros.samples import Array

SMOOTHING_S = 0.05  # twice over: passes a gait's 2 Hz and stops the heel's strike
GRAVITY_S = 1.5
LEAST_BOUNCE = 0.35  # m/s², after smoothing
SHORTEST_STEP_S = 0.3
LONGEST_STEP_S = 1.0
MOST_TILT = 0.2  # rad, rms, within a step; more is waving
WAVING_S = 1.2  # waving goes on for this long after it last showed

# A description holds the mean of each channel over each eighth of the step, then two numbers.
BINS = 8
FORWARD, LEFT, UP, YAW = (slice(i * BINS, (i + 1) * BINS) for i in range(4))
DURATION, BOUNCE, WIDTH = range(4 * BINS, 4 * BINS + 3)


class StepDetector:
    """A step ends where the smoothed vertical acceleration falls through zero after a peak."""

    def __init__(self) -> None:
        self._recent: deque[Attitude] = deque(maxlen=128)
        self._gravity = 9.81
        self._once = self._twice = self._peak = self._trough = 0.0
        self._last_step = self._last_wave = -math.inf

    def update(self, attitude: Attitude) -> Array | None:
        """The description of the step that this sample completes."""
        dt = min(attitude.stamp - self._recent[-1].stamp, 0.1) if self._recent else 0.0
        self._recent.append(attitude)
        bounce = attitude.acceleration[2] - self._gravity
        self._gravity += bounce * dt / GRAVITY_S
        share = 1 - math.exp(-dt / SMOOTHING_S)
        self._once += (bounce - self._once) * share
        self._twice += (self._once - self._twice) * share
        self._peak, self._trough = max(self._peak, self._twice), min(self._trough, self._twice)
        if self._twice > 0 or self._peak < LEAST_BOUNCE:
            return None
        if attitude.stamp - self._last_step < SHORTEST_STEP_S:
            self._peak = 0.0
            return None
        since = max(self._last_step, attitude.stamp - LONGEST_STEP_S)
        span, self._peak, self._trough = self._peak - self._trough, 0.0, 0.0
        self._last_step = attitude.stamp
        first = bisect_left(self._recent, since, key=attrgetter("stamp"))
        return self._describe(islice(self._recent, first, None), span)

    def _describe(self, samples: Iterable[Attitude], bounce: float) -> Array | None:
        table = np.array([(s.stamp, s.yaw, *s.acceleration, *s.rotation[6:]) for s in samples])
        if table[:, 5:].var(axis=0).sum() > MOST_TILT**2:
            self._last_wave = self._last_step
        if len(table) < 3 or self._last_step - self._last_wave < WAVING_S:
            return None
        time, yaw = table[:, 0] - table[0, 0], table[:, 1]
        level = (table[:, 2] + 1j * table[:, 3]) * np.exp(-1j * yaw)
        channels = np.array([level.real, level.imag, table[:, 4] - self._gravity, yaw - yaw[-1]])
        areas = np.zeros_like(channels)
        areas[:, 1:] = ((channels[:, 1:] + channels[:, :-1]) / 2 * np.diff(time)).cumsum(axis=1)
        edges = np.arange(BINS + 1) * (time[-1] / BINS)
        means = np.diff([np.interp(edges, time, area) for area in areas]) / edges[1]
        return np.append(means, (time[-1], bounce))
