"""The move between two poses in `odom`."""

from __future__ import annotations

import cmath

from magloc_ros.samples import Odometry

FIRST_STEP_M = 1.5  # steps begin at the origin of `odom`
FASTEST = 3.0  # m/s
WHEEL_VARIANCE = 0.02**2  # m² a metre, where the odometry states none


def move_between(
    last: Odometry | None, new: Odometry, wheeled: bool
) -> tuple[complex, float, float]:
    """The move in the frame of the new pose, and its variance along and across that frame."""
    last = last or (new if wheeled else Odometry(new.stamp, 0.0, 0.0, 0.0))
    move = complex(new.x - last.x, new.y - last.y) * cmath.rect(1.0, -new.yaw)
    if abs(move) > FIRST_STEP_M + FASTEST * abs(new.stamp - last.stamp):
        move = 0j  # the odometry began again
    unstated = WHEEL_VARIANCE * abs(move) + 1e-10
    return move, new.along_variance or unstated, new.across_variance or unstated
