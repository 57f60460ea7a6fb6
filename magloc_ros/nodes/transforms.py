"""The poses on /tf, as REP-105 lays the frames out."""

from __future__ import annotations

import math

from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from tf2_msgs.msg import TFMessage

from magloc_ros.nodes.geometry import set_numbers, set_yaw, to_header, turn
from magloc_ros.nodes.mounting import Mounting
from magloc_ros.samples import Pose, State
from magloc_ros.settings import Settings

Planar = tuple[float, float, float]


class Transforms:
    def __init__(self, node: Node, settings: Settings, frames: Mounting, wheeled: bool) -> None:
        self._publisher = node.create_publisher(TFMessage, "/tf", 100)
        self._settings = settings
        self._frames, self._wheeled = frames, wheeled
        self._stamp = -math.inf
        self._map_from_odom: Planar | None = None

    def publish(self, pose: Pose) -> None:
        settings, transforms = self._settings, []
        if pose.stamp < self._stamp:
            self._map_from_odom = None  # time began again, and so did `odom`
        self._stamp = pose.stamp
        if pose.state is State.TRACKING:
            self._map_from_odom = _map_from_odom(pose)
        if self._map_from_odom is not None:
            ahead = pose.stamp + settings.transform_tolerance
            frames = settings.global_frame_id, self._frames.odom
            transforms.append(_transform(ahead, *frames, self._map_from_odom))
        if not self._wheeled:
            frames = self._frames.odom, self._frames.base
            transforms.append(_transform(pose.stamp, *frames, pose.odom))
        if transforms:
            self._publisher.publish(TFMessage(transforms=transforms))


def _map_from_odom(pose: Pose) -> Planar:
    x, y, yaw = (pose.x, pose.y, pose.yaw) - turn(pose.yaw - pose.odom[2]) @ pose.odom
    return x, y, yaw


def _transform(stamp: float, parent: str, child: str, pose: Planar) -> TransformStamped:
    message = TransformStamped(header=to_header(stamp, parent), child_frame_id=child)
    set_numbers(message.transform.translation, pose[0], pose[1])
    set_yaw(message.transform.rotation, pose[2])
    return message
