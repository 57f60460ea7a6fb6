"""Three ways to find north without a network."""

from __future__ import annotations

import math
from itertools import product

import numpy as np

from magloc_ros.geometry import wrap
from magloc_ros.heading.compass import North, Reading, offset_of

QUATERNION_S = 15.0  # the time constant of the pull towards the compass
QUATERNION_VARIANCE = 0.22**2

# Steel bends the compass by about 0.25 rad for several seconds, so one reading is worth less.
COMPASS_VARIANCE = 0.6**2
RESIDUAL_VARIANCE = 0.12**2  # what no averaging removes: the offset, and how the phone is held
BIAS_PRIOR = 0.01**2
BIAS_WALK = 2e-4**2

# Each is a sigma and its prior weight. Most gyros are calibrated, and some are far off.
GYROS = ((0.002, 0.85), (0.03, 0.15))  # rad/s
BUILDINGS = ((3.5, 0.5), (7.0, 0.5))  # µT an axis, of the anomaly
MAGNETOMETERS = ((2.5, 0.9), (10.0, 0.1))  # µT an axis, of the offset
ANOMALY_S = 7.0  # of walking, for which an anomaly lasts
STANDING_SHARE = 0.003  # of a walk's change in the anomaly, made by a hand at rest
TURN_S = 0.3  # of walking that a radian turned on the spot is worth
NOISE_UT = 0.4
DRIFT_SHARE = 0.03  # of a gyro's or a magnetometer's sigma, by which it wanders in a second
SURPRISE = 100.0  # a squared Mahalanobis distance beyond which the anomaly has jumped
FORGETTING = 0.995  # a reading, so that no hypothesis is ruled out for good
ASTRAY_UT, ASTRAY_S = 25.0, 6.0  # an anomaly this large for so long a walk is the filter's fault
EARTH, OFFSET, ANOMALY, BIAS = slice(0, 2), slice(2, 4), slice(4, 6), 6


class QuaternionFilter:
    """The paper's baseline: the attitude filter's quaternion, turned slowly towards the compass.

    It starts as a running mean, and uses the gyro's bias as measured at rest.
    """

    def __init__(self) -> None:
        self._last: Reading | None = None
        self._offset, self._count = 0.0, 0

    def update(self, reading: Reading) -> North:
        dt = reading.stamp - (self._last or reading).stamp
        self._last, self._count = reading, self._count + 1
        self._offset -= reading.yaw_bias * dt
        gain = max(1 / self._count, 1 - math.exp(-dt / QUATERNION_S))
        self._offset += gain * wrap(offset_of(reading.horizontal_ut) - self._offset)
        return North(self._offset, reading.yaw_bias, QUATERNION_VARIANCE)


class CompassFilter:
    """A Kalman filter on the offset and its drift. It assumes no gait, so it also suits a robot."""

    def __init__(self) -> None:
        self._last: Reading | None = None
        self._offset = self._bias = 0.0
        self._p_offset, self._p_cross, self._p_bias = 100.0, 0.0, BIAS_PRIOR

    def update(self, reading: Reading) -> North:
        last, self._last = self._last or reading, reading
        dt = reading.stamp - last.stamp
        self._offset -= self._bias * dt
        self._p_offset += dt * (dt * self._p_bias - 2 * self._p_cross)
        self._p_offset += reading.yaw_variance - last.yaw_variance
        self._p_cross -= dt * self._p_bias
        self._p_bias += BIAS_WALK * dt
        if reading.yaw_bias_variance < self._p_bias:
            noise = 1 / (1 / reading.yaw_bias_variance - 1 / self._p_bias + 1e-9)
            self._observe(reading.yaw_bias - self._bias, self._p_cross, self._p_bias, noise, False)
        miss = wrap(offset_of(reading.horizontal_ut) - self._offset)
        self._observe(miss, self._p_offset, self._p_cross, COMPASS_VARIANCE, True)
        return North(self._offset, self._bias, self._p_offset + RESIDUAL_VARIANCE)

    def _observe(self, miss: float, a: float, b: float, noise: float, of_offset: bool) -> None:
        """`a` and `b` are the covariances of the offset and the bias with what was observed."""
        total = (a if of_offset else b) + noise
        self._offset += a / total * miss
        self._bias += b / total * miss
        self._p_offset -= a * a / total
        self._p_cross -= a * b / total
        self._p_bias -= b * b / total


class FieldSplitter:
    """Splits the horizontal field in three, by how each part changes.

    The Earth's part turns only with the gyro's bias. The magnetometer's offset turns with the
    device. The building's anomaly changes with the distance walked, so standing adds no certainty.
    One extended Kalman filter runs for each kind of gyro, building and magnetometer, and they are
    mixed by how well they predict.
    """

    def __init__(self) -> None:
        kinds = np.array(list(product(GYROS, BUILDINGS, MAGNETOMETERS)))
        gyro, anomaly, offset = kinds[:, :, 0].T ** 2
        earth = np.full_like(gyro, 100.0**2)
        self._prior = np.column_stack([earth, earth, offset, offset, anomaly, anomaly, gyro])
        self._log_prior = np.log(kinds[:, :, 1]).sum(axis=1)
        self._step = np.tile(np.eye(7), (len(kinds), 1, 1))
        self._seen = np.array([[1.0, 0, 0, 0, 1, 0, 0], [0, 1, 0, 0, 0, 1, 0]])
        self._restart()
        self.earth_ut = self.offset_ut = 0j  # in the gyro's frame; ahead and to the left

    def _restart(self) -> None:
        self._last: Reading | None = None
        self._state = np.zeros_like(self._prior)
        self._covariance = self._prior[:, :, None] * np.eye(7)
        self._evidence = np.zeros_like(self._log_prior)
        self._astray_s = 0.0

    def update(self, reading: Reading) -> North:
        if self._astray_s > ASTRAY_S:
            self._restart()
        last, self._last = self._last or reading, reading
        walked_s = (reading.stamp - last.stamp) * max(reading.walking, STANDING_SHARE)
        self._predict(last, reading, walked_s + TURN_S * abs(reading.facing - last.facing))
        self._observe(reading)

        weights = np.exp(self._evidence + self._log_prior)
        weights /= weights.sum()
        mean = weights @ self._state
        x, y, ahead, left, anomaly_x, anomaly_y, bias = mean.tolist()
        self.earth_ut, self.offset_ut = complex(x, y), complex(ahead, left)
        astray = math.hypot(anomaly_x, anomaly_y) > ASTRAY_UT
        self._astray_s = self._astray_s + walked_s if astray else 0.0
        offset = offset_of(self.earth_ut)
        across = np.array([math.cos(offset), -math.sin(offset)]) / (abs(self.earth_ut) + 1e-3)
        spread = self._covariance[:, EARTH, EARTH] @ across @ across
        variance = weights @ (spread + (self._state[:, EARTH] @ across) ** 2)
        return North(offset, bias, min(float(variance), math.pi**2))

    def _predict(self, last: Reading, reading: Reading, walked_s: float) -> None:
        state, step = self._state, self._step
        dt, kept = reading.stamp - last.stamp, math.exp(-walked_s / ANOMALY_S)
        cos, sin = np.cos(state[:, BIAS] * dt), np.sin(state[:, BIAS] * dt)
        step[:, 0, 0], step[:, 0, 1], step[:, 1, 0], step[:, 1, 1] = cos, -sin, sin, cos
        step[:, ANOMALY, ANOMALY] = kept * step[:, EARTH, EARTH]
        step[:, :BIAS, BIAS] = 0.0
        self._state = state = (step @ state[:, :, None])[:, :, 0]
        turning = state[:, [1, 0, 3, 2, 5, 4, 6]] * (-1, 1, 0, 0, -1, 1, 0)
        step[:, :, BIAS] += dt * turning
        slip, drift = reading.yaw_variance - last.yaw_variance, DRIFT_SHARE**2 * dt
        # A slip too large to be linear, as after a gap, also blurs the Earth's part all round.
        shares = [min(slip**2 / 20, 1.0)] * 2 + [drift / 10] * 2 + [1 - kept**2] * 2 + [drift]
        self._covariance = step @ self._covariance @ step.transpose(0, 2, 1)
        self._covariance += slip * turning[:, :, None] * turning[:, None]
        self._covariance.reshape(-1, 49)[:, ::8] += self._prior * shares

    def _observe(self, reading: Reading) -> None:
        seen, field, facing = self._seen, reading.horizontal_ut, reading.facing
        seen[:, OFFSET] = (facing.real, -facing.imag), (facing.imag, facing.real)
        misfit, size = 0.0, 1.0
        for axis, value in enumerate((field.real, field.imag)):
            cross = self._covariance @ seen[axis]
            miss, total = value - self._state @ seen[axis], cross @ seen[axis] + NOISE_UT**2
            misfit, size = misfit + miss * miss / total, size * total
            jump = np.maximum(miss * miss - SURPRISE * total, 0.0)
            at = ANOMALY.start + axis
            self._covariance[:, at, at] += jump
            cross[:, at] += jump
            scaled = cross / np.sqrt(total + jump)[:, None]
            self._state += cross * (miss / (total + jump))[:, None]
            self._covariance -= scaled[:, :, None] * scaled[:, None]
        # Student-t with four degrees of freedom.
        evidence = FORGETTING * self._evidence - 3 * np.log1p(misfit / 4) - np.log(size) / 2
        self._evidence = evidence - evidence.max()
