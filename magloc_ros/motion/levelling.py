"""The front end that the stages share: the device's attitude, and the field with tilt removed."""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

from magloc_ros.geometry import wrap
from magloc_ros.motion.attitude import TICK_S, Attitude, AttitudeFilter
from magloc_ros.motion.odometry import began_again
from magloc_ros.samples import Imu, Mag, Odometry

MAX_WAIT_S = 2.0  # how far one topic may lag another before its samples are given up
FIELD_WAIT_S = 0.3  # how long a result is held back for a late magnetometer
PAIRING_S = 0.25  # a field sample further than this from any attitude is of no use
WHEEL_YAW_WALK = 0.008**2  # rad²/s
WHEEL_YAW_SLIP = 0.02**2  # rad² a radian turned


class LevelField(NamedTuple):
    """A magnetometer sample in the level frame of `attitude`."""

    stamp: float
    horizontal_ut: complex
    vertical_ut: float
    attitude: Attitude


class WheelAttitude:
    """A robot is level, and its odometry gives its yaw."""

    def __init__(self) -> None:
        self._last: Attitude | None = None
        self._odometry: Odometry | None = None

    def update(self, odometry: Odometry) -> Attitude:
        yaw, variance = odometry.yaw, 0.0
        last, before, self._odometry = self._last, self._odometry, odometry
        if last and before:
            turn = 0.0 if began_again(before, odometry, wheeled=True) else wrap(yaw - before.yaw)
            yaw = last.yaw + turn
            variance = last.yaw_variance + WHEEL_YAW_SLIP * abs(turn)
            variance += WHEEL_YAW_WALK * min(odometry.stamp - last.stamp, 1.0)
        cos, sin = math.cos(yaw), math.sin(yaw)
        rotation = (cos, -sin, 0.0, sin, cos, 0.0, 0.0, 0.0, 1.0)
        self._last = Attitude(
            odometry.stamp, rotation, (0.0, 0.0, 0.0), yaw, variance, 0.0, 0.0, math.inf
        )
        return self._last


class Levelling:
    """Pairs each field sample with the attitude nearest in time, whichever arrives first."""

    produces = (Attitude, LevelField)

    def __init__(self, wheeled: bool, with_field: bool = True) -> None:
        self.consumes = (Odometry if wheeled else Imu, *[Mag] * with_field)
        self._imu, self._wheels = AttitudeFilter(), WheelAttitude()
        self._attitudes: deque[Attitude] = deque()
        self._fields: deque[Mag] = deque(maxlen=8192)
        self._nearest_s = 0.0 if wheeled else TICK_S / 2  # no later attitude can be nearer

    def update(self, sample: Imu | Mag | Odometry) -> list[Attitude | LevelField]:
        attitudes, fields = self._attitudes, self._fields
        done: list[Attitude | LevelField] = []
        if isinstance(sample, Mag):
            fields.append(sample)
            if sample.stamp - fields[0].stamp > MAX_WAIT_S:
                fields.popleft()
        else:
            new = (
                self._imu.update(sample) if isinstance(sample, Imu) else self._wheels.update(sample)
            )
            if new is None:
                return done
            attitudes.append(new)
            done.append(new)
            if new.stamp - attitudes[0].stamp > MAX_WAIT_S:
                attitudes.popleft()
            while fields and fields[0].stamp > new.stamp + 2 * MAX_WAIT_S:
                fields.popleft()  # on another clock, and in the way of those behind it
        while fields and attitudes and fields[0].stamp <= attitudes[-1].stamp + self._nearest_s:
            stamp, (x, y, z) = fields.popleft()
            while len(attitudes) > 1 and attitudes[0].stamp + attitudes[1].stamp < 2 * stamp:
                attitudes.popleft()
            if abs(attitudes[0].stamp - stamp) <= PAIRING_S:
                r = attitudes[0].rotation
                level = complex(r[0] * x + r[1] * y + r[2] * z, r[3] * x + r[4] * y + r[5] * z)
                done.append(LevelField(stamp, level, r[6] * x + r[7] * y + r[8] * z, attitudes[0]))
        return done
