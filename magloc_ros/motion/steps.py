"""Step events, as a cumulative pose in `odom`."""

from __future__ import annotations

import cmath
import math
from collections import deque

from magloc_ros.geometry import wrap
from magloc_ros.motion.attitude import Attitude
from magloc_ros.samples import Odometry

SMOOTHING_S = 0.05  # twice over: passes a gait's 2 Hz and stops the heel's strike
GRAVITY_S = 1.5
LEAST_BOUNCE = 0.35  # m/s², after smoothing
SHORTEST_STEP_S = 0.3
LONGEST_STEP_S = 1.0


class StepDetector:
    """A step ends where the smoothed vertical acceleration falls through zero after a peak."""

    def __init__(self) -> None:
        self._recent: deque[Attitude] = deque(maxlen=256)
        self._gravity = 9.81
        self._once = self._twice = self._peak = self._trough = 0.0
        self._last_step = -math.inf

    def update(self, attitude: Attitude) -> tuple[list[Attitude], float] | None:
        """The samples of the step that this one completes, and its bounce in m/s²."""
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
        return [sample for sample in self._recent if sample.stamp >= since], span


class Steps:
    consumes = (Attitude,)
    produces = (Odometry,)

    def __init__(self) -> None:
        self._detector = StepDetector()
        self._position = 0j

    def update(self, attitude: Attitude) -> list[Odometry]:
        if not (step := self._detector.update(attitude)):
            return []
        samples, bounce = step
        ahead = sum(cmath.rect(1.0, sample.yaw) for sample in samples) / len(samples)
        turn = abs(samples[-1].yaw - samples[0].yaw)
        self._position += 0.45 * bounce**0.25 * min(1, bounce / 1.5) * ahead / (1 + turn**2)
        variance = 0.07**2 + (0.2 * min(turn, 1)) ** 2
        x, y = self._position.real, self._position.imag
        return [Odometry(attitude.stamp, x, y, wrap(attitude.yaw), variance, variance)]
