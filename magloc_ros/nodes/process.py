"""What a process settles before it imports ROS."""

from __future__ import annotations

import signal
from importlib.util import find_spec
from types import FrameType

from magloc_ros.errors import MaglocError


def has_ros() -> bool:
    return find_spec("rclpy") is not None


def require_ros() -> None:
    if not has_ros():
        raise MaglocError(
            "rclpy was not found: source ROS 2, or install this package's `ros` extra"
        )


class StopRequest:
    """Turns SIGINT and SIGTERM into a flag, since an exception would cut into rclpy's clean-up."""

    def __init__(self) -> None:
        self.made = False
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._handle)

    def _handle(self, number: int, _: FrameType | None) -> None:
        self.made = True
        # Python drops its handlers as it exits, and a second Ctrl-C would then kill it.
        signal.signal(number, signal.SIG_IGN)
