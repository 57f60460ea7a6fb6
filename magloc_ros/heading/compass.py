"""The levelled field, averaged into two readings a second, and what is made of them."""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple, Protocol

from magloc_ros.motion.levelling import LevelField

COMPASS_S = 0.5
STANDING_BOUNCE, WALKING_BOUNCE = 0.25, 0.75  # m/s²


class Reading(NamedTuple):
    """Training stacks these into a Reading of columns."""

    stamp: float
    horizontal_ut: complex  # in the level frame of `yaw`
    vertical_ut: float
    facing: complex  # the mean direction of travel in that frame, while the field was averaged
    pitch: float
    roll: float
    yaw: float  # the gyro's, with its bias left in
    yaw_variance: float
    yaw_bias: float
    yaw_bias_variance: float
    walking: float  # from 0 when standing to 1


class North(NamedTuple):
    """What turns the gyro's raw yaw into a heading, as of one reading."""

    offset: float
    bias: float  # rad/s, by which the offset falls
    variance: float


class NorthFinder(Protocol):
    def update(self, reading: Reading) -> North: ...


def offset_of(horizontal_ut: complex) -> float:
    """The offset if this field points north. Headings count from east."""
    return math.pi / 2 - cmath.phase(horizontal_ut)


class Compass:
    consumes = (LevelField,)
    produces = (Reading,)

    def __init__(self) -> None:
        self._fields: list[LevelField] = []
        self._due = -math.inf

    def update(self, field: LevelField) -> list[Reading]:
        if field.stamp > self._due + COMPASS_S:
            self._fields.clear()  # from before a gap
        self._fields.append(field)
        if field.stamp < self._due:
            return []
        _, horizontal, vertical, attitudes = zip(*self._fields, strict=True)
        self._fields, self._due = [], field.stamp + COMPASS_S
        now, count = field.attitude, len(attitudes)
        share = cmath.rect(1 / count, now.yaw_removed)
        facing = sum([cmath.rect(1.0, each.yaw) for each in attitudes])
        lifts = [each.acceleration[2] for each in attitudes]
        bounce = math.dist(lifts, [sum(lifts) / count] * count) / math.sqrt(count)
        walking = (bounce - STANDING_BOUNCE) / (WALKING_BOUNCE - STANDING_BOUNCE)
        right, top, screen = now.rotation[6:]
        return [
            Reading(
                now.stamp, sum(horizontal) * share, sum(vertical) / count, facing * share,
                math.atan2(top, screen), math.atan2(-right, math.hypot(top, screen)),
                now.yaw + now.yaw_removed, now.yaw_variance, now.yaw_bias, now.yaw_bias_variance,
                min(max(walking, 0.0), 1.0) if count > 1 else 1.0,
            )
        ]  # fmt: skip
