"""The move between two poses in `odom`."""

from __future__ import annotations

import cmath

from magloc_ros.geometry import wrap
from magloc_ros.samples import Odometry

LONGEST_STEP_M = 1.5
FASTEST = 3.0  # m/s
AT_ORIGIN, WHEEL_LEAP = 0.05, 1.0  # metres and radians together
WHEEL_VARIANCE = 0.02**2  # m² a metre, where the odometry states none
WHEEL_GAP_S, WHEEL_GAP_SHARE = 1.5, 0.05  # the way that was not heard of may have been winding
UNSEEN_SPEED, LONGEST_UNSEEN_S = 0.8, 30.0  # m/s, the sigma an axis of a walker who is not heard


def unseen_variance(duration: float) -> float:
    """m² an axis, after a time in which steps could not be counted."""
    return (UNSEEN_SPEED * min(duration, LONGEST_UNSEEN_S)) ** 2


def began_again(last: Odometry, new: Odometry, wheeled: bool) -> bool:
    """Whether the source has restarted, so that the two poses are in unrelated frames."""
    apart = abs(complex(new.x - last.x, new.y - last.y))
    if apart > LONGEST_STEP_M + FASTEST * abs(new.stamp - last.stamp):
        return True
    # Both kinds begin at the origin, though the first few steps may go unheard.
    from_origin = abs(complex(new.x, new.y))
    if wheeled:
        return from_origin + abs(new.yaw) < AT_ORIGIN and apart + abs(wrap(last.yaw)) > WHEEL_LEAP
    return apart > LONGEST_STEP_M and from_origin < min(apart, 3 * LONGEST_STEP_M)


def move_between(
    last: Odometry | None, new: Odometry, wheeled: bool
) -> tuple[complex, float, float]:
    """The move in the frame of the new pose, and its variance along and across that frame."""
    last = last or (new if wheeled else Odometry(new.stamp, 0.0, 0.0, 0.0))
    move = complex(new.x - last.x, new.y - last.y) * cmath.rect(1.0, -new.yaw)
    elapsed, unseen = new.stamp - last.stamp, 0.0
    if began_again(last, new, wheeled):
        move, unseen = 0j, 0.0 if wheeled else unseen_variance(elapsed)
    elif wheeled and elapsed > WHEEL_GAP_S:
        unseen = (WHEEL_GAP_SHARE * abs(move)) ** 2
    unstated = WHEEL_VARIANCE * abs(move) + 1e-10
    along, across = new.along_variance or unstated, new.across_variance or unstated
    return move, along + unseen, across + unseen
