"""The latest stretch of the track, for RViz."""

from __future__ import annotations

import math
from collections import deque

from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from rclpy.node import Node

from magloc_ros.nodes.geometry import set_planar, to_header
from magloc_ros.samples import Pose, State

SPACING_M = 0.25
MOST_POSES = 1000


class Trail:
    def __init__(self, node: Node, frame: str) -> None:
        self._publisher = node.create_publisher(Path, "magloc/path", 1)
        self._frame = frame
        self._poses: deque[PoseStamped] = deque(maxlen=MOST_POSES)
        self._last: Pose | None = None

    def add(self, pose: Pose) -> None:
        if pose.state is not State.TRACKING:
            self._last = None
            return
        if self._last is None or pose.stamp < self._last.stamp:
            self._poses.clear()  # a line across the gap would show a way that nobody took
        elif math.hypot(pose.x - self._last.x, pose.y - self._last.y) < SPACING_M:
            return
        self._last = pose
        message = PoseStamped(header=to_header(pose.stamp, self._frame))
        set_planar(message.pose, pose.x, pose.y, pose.yaw)
        self._poses.append(message)

    def publish(self) -> None:
        if self._poses and self._publisher.get_subscription_count():
            self._publisher.publish(Path(header=self._poses[-1].header, poses=list(self._poses)))
