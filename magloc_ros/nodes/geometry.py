"""Planar poses in ROS's 3D fields. rclpy sends garbage for a number that is not a `float`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Pose, Quaternion
from std_msgs.msg import Header

from magloc_ros.samples import Array

# For an axis that is not estimated: other filters take zero for certainty.
UNESTIMATED_VARIANCE = 1.0
_PLANAR = [0, 1, 5, 6, 7, 11, 30, 31, 35]  # x, y and yaw, in a row-major 6 x 6


def seconds(time: Time) -> float:
    return float(time.sec + time.nanosec / 1e9)


def to_time(stamp: float) -> Time:
    whole = math.floor(stamp)
    carry, nanosec = divmod(round((stamp - whole) * 1e9), 10**9)
    return Time(sec=whole + carry, nanosec=nanosec)


def to_header(stamp: float, frame: str) -> Header:
    return Header(stamp=to_time(stamp), frame_id=frame)


def set_yaw(q: Quaternion, yaw: float) -> None:
    q.z, q.w = math.sin(yaw / 2), math.cos(yaw / 2)


def set_numbers(vector: Any, x: float, y: float, z: float = 0.0) -> None:
    vector.x, vector.y, vector.z = float(x), float(y), float(z)


def set_planar(pose: Pose, x: float, y: float, yaw: float) -> None:
    set_numbers(pose.position, x, y)
    set_yaw(pose.orientation, yaw)


def planar_covariance(flat: Array) -> Array:
    """The 3 x 3 of x, y and yaw from ROS's 36 numbers."""
    return flat[_PLANAR].reshape(3, 3)


def full_covariance(planar: Array) -> Array:
    full = np.zeros(36)
    full[::7], full[_PLANAR] = UNESTIMATED_VARIANCE, planar.ravel()
    return full


def turn(yaw: float) -> Array:
    """Turns x, y and yaw from a body's axes into those of the frame in which it has this yaw."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, -sin, 0.0], [sin, cos, 0.0], [0.0, 0.0, 1.0]])
