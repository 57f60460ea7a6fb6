"""Fusion's word to a locator that starts later.

It has no frame if nothing was ever tracked, and is vague if the last locator was unsure.
"""

from __future__ import annotations

import math

from geometry_msgs.msg import PoseWithCovarianceStamped as PoseMessage
from rclpy.node import Node

from magloc_ros.nodes.messages import read_start, write_pose
from magloc_ros.nodes.topics import latched
from magloc_ros.samples import Pose, Start, State
from magloc_ros.settings import Settings

HANDOVER = "magloc/_handover"
PERIOD_S = 0.15
VAGUEST_M = 3.0


class Handover:
    def __init__(self, node: Node, settings: Settings) -> None:
        self._settings, self._stamp = settings, math.nan
        self._publisher = node.create_publisher(PoseMessage, HANDOVER, latched())
        self._publisher.publish(PoseMessage())
        self.vouched = False  # by the last status; a pose is also lost if the locator is silent

    def add(self, pose: Pose) -> None:
        if pose.state is not State.TRACKING and math.isnan(self._stamp):
            return
        if not 0 <= pose.stamp - self._stamp < PERIOD_S:
            self._stamp = pose.stamp
            message = write_pose(pose, self._settings)
            message.pose.covariance[0] += 0.0 if self.vouched else VAGUEST_M**2
            self._publisher.publish(message)


def read_handover(message: PoseMessage, settings: Settings) -> Start | None:
    """None if it is vague. The sigmas are widened, since the device has moved on a little."""
    x, y, yaw, sigma_m, yaw_sigma = read_start(message, settings)
    sigma_m = sigma_m or 0.0
    wider = math.hypot(sigma_m, 0.3), math.hypot(yaw_sigma, 0.2)
    return Start(x, y, yaw, *wider) if sigma_m < VAGUEST_M else None
