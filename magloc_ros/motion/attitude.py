"""Tilt and gyro yaw from the accelerometer and the gyro."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from magloc_ros.geometry import wrap
from magloc_ros.motion.rest import RestBias
from magloc_ros.samples import Imu, Vector

TICK_S = 0.015  # faster samples are averaged
CORRECTION_S = 0.25
GAP_S = 0.5  # a longer silence is not integrated over
YAW_WALK = 0.004**2  # rad²/s
YAW_SLIP = 0.012**2  # rad² a radian turned, for the gyro's scale error
GAP_YAW_WALK = 0.5**2  # rad²/s while no samples come

# The error state: tilt about x and y, level velocity, forward speed, gyro bias.
_PRIOR = np.square([0.3, 0.3, 1.0, 1.0, 1.0, 0.012, 0.012, 0.012])
_WALK = np.diag(np.square([0.004, 0.004, 0.1, 0.1, 0.5, 1e-4, 1e-4, 1e-4]))
# Two things are taken as measured: the velocity is straight ahead, and the speed is a walker's.
_SWAY = np.diag(np.square([0.6, 0.6, 0.8]))
_USUAL_SPEED = 0.8
_GRAVITY = 9.81


class Attitude(NamedTuple):
    """The device in a level frame whose yaw is the gyro's alone: smooth, and arbitrary."""

    stamp: float
    rotation: tuple[float, ...]  # level from device, row by row
    acceleration: Vector  # level frame, with gravity
    yaw: float  # of the direction of travel, unwrapped
    yaw_variance: float  # cumulative, without the bias's share
    yaw_removed: float  # the integral of `yaw_bias`; adding it gives the gyro's raw yaw
    yaw_bias: float  # rad/s about the vertical, as measured at rest
    yaw_bias_variance: float  # infinite until the device has been at rest


class AttitudeFilter:
    """Integrates the gyro, and corrects tilt by knowing that a walker's velocity points ahead.

    That holds through starts and turns, where taking acceleration for gravity does not. It says
    nothing of the bias about the vertical, which therefore comes from rest alone.
    """

    def __init__(self) -> None:
        self._stamp = -math.inf
        self._pending: list[Imu] = []
        self._quaternion = (1.0, 0.0, 0.0, 0.0)
        self._rotation = _matrix(self._quaternion)
        self._velocity = 0j
        self._speed = 0.0
        self._tilt_bias = [0.0, 0.0, 0.0]
        self._covariance = np.diag(_PRIOR)
        self._step, self._seen = np.eye(8), np.eye(8)[2:5]  # only a few entries ever change
        self._uncorrected_s = 0.0
        self._rest = RestBias()
        self._rest_bias = [0.0, 0.0, 0.0]
        self._yaw = self._yaw_variance = self._yaw_removed = self._yaw_bias = 0.0

    def update(self, imu: Imu) -> Attitude | None:
        dt = imu.stamp - self._stamp
        if dt < TICK_S:
            self._pending.append(imu)
            return None
        if self._pending:
            imu, self._pending = _mean([*self._pending, imu]), []
        if dt > GAP_S:
            self._level(imu.acceleration)
            self._yaw_variance += GAP_YAW_WALK * dt if self._stamp > -math.inf else 0.0
            dt = 0.0
        self._stamp = imu.stamp
        self._turn(imu.rate, dt)
        r, (ax, ay, az) = self._rotation, imu.acceleration
        level = (
            r[0] * ax + r[1] * ay + r[2] * az,
            r[3] * ax + r[4] * ay + r[5] * az,
            r[6] * ax + r[7] * ay + r[8] * az,
        )
        self._velocity += complex(level[0], level[1]) * dt
        self._uncorrected_s += dt
        if self._uncorrected_s >= CORRECTION_S:
            self._correct()
        if self._rest.update(dt, imu.acceleration, imu.rate, (r[6], r[7], r[8])):
            self._yaw_bias += float((self._rest.bias - self._rest_bias) @ r[6:])
            self._rest_bias = self._tilt_bias = self._rest.bias.tolist()
        return Attitude(
            imu.stamp, r, level, self._yaw, self._yaw_variance,
            self._yaw_removed, self._yaw_bias, self._rest.variance,
        )  # fmt: skip

    def _level(self, acceleration: Vector) -> None:
        """Start from the accelerometer's idea of up, keeping the yaw."""
        ax, ay, az = acceleration
        roll, pitch = math.atan2(ay, az), math.atan2(-ax, math.hypot(ay, az))
        q = _rotated((1.0, 0.0, 0.0, 0.0), roll, 0.0, 0.0)
        q = _rotated(q, 0.0, pitch, 0.0)
        self._quaternion = _rotated(q, 0.0, 0.0, self._yaw - math.pi / 2)
        self._rotation = _matrix(self._quaternion)
        self._velocity, self._speed = 0j, 0.0
        self._covariance = np.diag(_PRIOR)

    def _turn(self, rate: Vector, dt: float) -> None:
        r, (gx, gy, gz) = self._rotation, rate
        (tx, ty, tz), (sx, sy, sz) = self._tilt_bias, self._rest_bias
        x, y, z = gx - tx, gy - ty, gz - tz
        self._quaternion = _rotated(
            self._quaternion,
            (r[0] * x + r[1] * y + r[2] * z) * dt,
            (r[3] * x + r[4] * y + r[5] * z) * dt,
            (r[6] * (gx - sx) + r[7] * (gy - sy) + r[8] * (gz - sz)) * dt,
        )
        self._rotation = r = _matrix(self._quaternion)
        # At any pitch the device's x axis points to the walker's right.
        turn = wrap(math.atan2(r[0], -r[3]) - self._yaw)
        self._yaw += turn
        self._yaw_variance += YAW_WALK * dt + YAW_SLIP * abs(turn)
        self._yaw_removed += self._yaw_bias * dt

    def _correct(self) -> None:
        dt, self._uncorrected_s = self._uncorrected_s, 0.0
        cos, sin = math.cos(self._yaw), math.sin(self._yaw)
        step, seen, r = self._step, self._seen, self._rotation
        for axis in range(3):
            step[0, 5 + axis], step[1, 5 + axis] = -dt * r[axis], -dt * r[3 + axis]
        step[2, 1], step[3, 0] = _GRAVITY * dt, -_GRAVITY * dt
        covariance = step.dot(self._covariance).dot(step.T) + _WALK * dt
        seen[0, 4], seen[1, 4] = -cos, -sin
        miss = self._speed * complex(cos, sin) - self._velocity
        cross = covariance.dot(seen.T)
        gain = cross.dot(np.linalg.inv(seen.dot(cross) + _SWAY))
        covariance -= gain.dot(cross.T)
        self._covariance = (covariance + covariance.T) / 2
        tilt_x, tilt_y, vx, vy, speed, *bias = gain.dot(
            (miss.real, miss.imag, _USUAL_SPEED - self._speed)
        ).tolist()
        self._quaternion = _rotated(self._quaternion, tilt_x, tilt_y, 0.0)
        self._velocity += complex(vx, vy)
        self._speed += speed
        self._tilt_bias = [old + change for old, change in zip(self._tilt_bias, bias, strict=True)]


Quaternion = tuple[float, float, float, float]


def _rotated(q: Quaternion, x: float, y: float, z: float) -> Quaternion:
    """`q` followed by a rotation vector given in the level frame."""
    angle = math.sqrt(x * x + y * y + z * z) + 1e-30
    w, k = math.cos(angle / 2), math.sin(angle / 2) / angle
    x, y, z = x * k, y * k, z * k
    a, b, c, d = q
    return (
        w * a - x * b - y * c - z * d,
        w * b + x * a + y * d - z * c,
        w * c - x * d + y * a + z * b,
        w * d + x * c - y * b + z * a,
    )


def _matrix(q: Quaternion) -> tuple[float, ...]:
    w, x, y, z = q
    return (
        1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y),
        2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x),
        2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y),
    )  # fmt: skip


def _mean(samples: list[Imu]) -> Imu:
    ax = ay = az = gx = gy = gz = 0.0
    for _, (a, b, c), (p, q, r) in samples:
        ax, ay, az, gx, gy, gz = ax + a, ay + b, az + c, gx + p, gy + q, gz + r
    n = len(samples)
    return Imu(samples[-1].stamp, (ax / n, ay / n, az / n), (gx / n, gy / n, gz / n))
