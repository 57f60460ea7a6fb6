"""The direction of travel, from the gyro and the compass."""

from __future__ import annotations

import cmath
import math
from collections import deque

from magloc_ros.geometry import wrap
from magloc_ros.motion.attitude import Attitude
from magloc_ros.motion.levelling import FIELD_WAIT_S, LevelField
from magloc_ros.samples import Heading
from magloc_ros.settings import Settings
from magloc_ros.site.site import Site

BEAT_S = 0.1
COMPASS_S = 0.5
# Steel bends the compass by about 0.25 rad for several seconds, so one reading is worth less.
COMPASS_VARIANCE = 0.6**2
RESIDUAL_VARIANCE = 0.12**2  # what no averaging removes: the offset, and how the phone is held
BIAS_PRIOR = 0.01**2
BIAS_WALK = 2e-4**2


class CompassFilter:
    """A Kalman filter on the angle from the gyro's raw yaw to magnetic east, and on its drift."""

    def __init__(self) -> None:
        self._last: Attitude | None = None
        self._offset = self._bias = 0.0
        self._p_offset, self._p_cross, self._p_bias = 100.0, 0.0, BIAS_PRIOR

    def update(self, horizontal_ut: complex, attitude: Attitude) -> None:
        last, self._last = self._last or attitude, attitude
        dt = attitude.stamp - last.stamp
        self._offset -= self._bias * dt
        self._p_offset += dt * (dt * self._p_bias - 2 * self._p_cross)
        self._p_offset += attitude.yaw_variance - last.yaw_variance
        self._p_cross -= dt * self._p_bias
        self._p_bias += BIAS_WALK * dt
        if attitude.yaw_bias_variance < self._p_bias:
            noise = 1 / (1 / attitude.yaw_bias_variance - 1 / self._p_bias + 1e-9)
            self._observe(attitude.yaw_bias - self._bias, self._p_cross, self._p_bias, noise, False)
        seen = math.pi / 2 - cmath.phase(horizontal_ut) - attitude.yaw_removed
        miss = wrap(seen - self._offset)
        self._observe(miss, self._p_offset, self._p_cross, COMPASS_VARIANCE, True)

    def _observe(self, miss: float, a: float, b: float, noise: float, of_offset: bool) -> None:
        """`a` and `b` are the covariances of the offset and the bias with what was observed."""
        total = (a if of_offset else b) + noise
        self._offset += a / total * miss
        self._bias += b / total * miss
        self._p_offset -= a * a / total
        self._p_cross -= a * b / total
        self._p_bias -= b * b / total

    def heading(self, attitude: Attitude) -> Heading:
        last = self._last or attitude
        drift = self._bias * (attitude.stamp - last.stamp)
        yaw = attitude.yaw + attitude.yaw_removed + self._offset - drift
        variance = self._p_offset + abs(attitude.yaw_variance - last.yaw_variance)
        return Heading(attitude.stamp, wrap(yaw), min(variance + RESIDUAL_VARIANCE, math.pi**2))


class Headings:
    """Reads the compass twice a second, and lets the gyro carry the heading at 10 Hz."""

    consumes = (Attitude, LevelField)
    produces = (Heading,)

    def __init__(self, site: Site | None, settings: Settings) -> None:
        self._compass = CompassFilter()
        self._readings: deque[tuple[complex, Attitude]] = deque(maxlen=16)
        self._sum_ut = 0j
        self._compass_due = self._beat = -math.inf

    def update(self, sample: Attitude | LevelField) -> list[Heading]:
        if isinstance(sample, LevelField):
            self._sum_ut += sample.horizontal_ut
            if sample.stamp >= self._compass_due:
                self._readings.append((self._sum_ut, sample.attitude))
                self._sum_ut, self._compass_due = 0j, sample.stamp + COMPASS_S
            return []
        beat = (sample.stamp + 1e-4) // BEAT_S
        if beat <= self._beat:
            return []
        self._beat = beat
        # A reading waits its turn, so the result is the same whichever sensor arrives first.
        while self._readings and self._readings[0][1].stamp < sample.stamp - FIELD_WAIT_S:
            self._compass.update(*self._readings.popleft())
        return [self._compass.heading(sample)]
