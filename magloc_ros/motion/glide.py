"""A walker's pose in `odom`, which REP-105 wants free of jumps."""

from __future__ import annotations

from magloc_ros.geometry import wrap

TOP_SPEED, TOP_TURN = 3.0, 6.0  # m/s and rad/s
LONGEST_TICK_S = 0.15  # after a silence it catches up bit by bit


class Glide:
    """Follows dead reckoning, which leaps at each step, no faster than a person moves."""

    def __init__(self) -> None:
        self._last: tuple[float, complex, float] | None = None

    def towards(self, stamp: float, position: complex, yaw: float) -> tuple[float, float, float]:
        if self._last:
            then, was_at, had_yaw = self._last
            elapsed = min(stamp - then, LONGEST_TICK_S)
            if (way := abs(position - was_at)) > TOP_SPEED * elapsed:
                position = was_at + (position - was_at) * TOP_SPEED * elapsed / way
            yaw = had_yaw + max(-TOP_TURN * elapsed, min(wrap(yaw - had_yaw), TOP_TURN * elapsed))
        self._last = stamp, position, yaw
        return position.real, position.imag, wrap(yaw)
