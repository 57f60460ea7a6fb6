"""Which topic carries each kind of sample, as which message, and how reliably."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseWithCovarianceStamped as PoseMessage
from nav_msgs.msg import Odometry as OdometryMessage
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Imu as ImuMessage
from sensor_msgs.msg import MagneticField

from magloc_ros.nodes import messages as m
from magloc_ros.nodes import wire
from magloc_ros.samples import Fix, Heading, Imu, Mag, Odometry, OutsideFix, Pose, Status
from magloc_ros.settings import Settings

# The most that Fast DDS keeps for a topic unless its XML profile says otherwise.
QUEUE_DEPTH = 400


def latched(depth: int = 1) -> QoSProfile:
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def best_effort(depth: int = QUEUE_DEPTH) -> QoSProfile:
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


def with_frames(settings: Settings, node: Node) -> Settings:
    """Frames that are not set take the node's namespace, so that two devices can share /tf."""
    prefix = f"{node.get_namespace().strip('/')}/".lstrip("/")
    return replace(
        settings,
        odom_frame_id=settings.odom_frame_id or f"{prefix}odom",
        base_frame_id=settings.base_frame_id or f"{prefix}base_link",
    )


class Topic(NamedTuple):
    name: str
    message: type
    read: Callable[[Any], Any]
    write: Callable[[Any, Settings], Any]
    sensor: bool = False
    raw: bool = False  # `read` takes the serialized message
    latched: bool = False
    steady: bool = True  # flows even while the device stands still, so silence is a fault

    def advertise(self, node: Node, settings: Settings) -> Callable[[Any], None]:
        qos = latched() if self.latched else QUEUE_DEPTH
        publisher = node.create_publisher(self.message, self.name, qos)
        named = with_frames(settings, node)
        return lambda sample: publisher.publish(self.write(sample, named))

    def subscribe(self, node: Node, settings: Settings, callback: Callable[[Any], None]) -> None:
        """`callback` is given messages, so that it can deal with one that `read` refuses."""
        qos = latched(QUEUE_DEPTH) if self.latched else QUEUE_DEPTH
        if self.sensor and not settings.reliable_sensors:
            qos = best_effort()
        node.create_subscription(self.message, self.name, callback, qos, raw=self.raw)


def topics(wheeled: bool, global_frame: str = "map") -> dict[type, Topic]:
    sensor, event = partial(Topic, sensor=True), partial(Topic, steady=False)
    wheels = sensor("odom", OdometryMessage, m.read_wheels, m.write_wheels)
    steps = event("magloc/step", OdometryMessage, m.read_step, m.write_step)
    read_outside = partial(m.read_outside_fix, frame=global_frame)
    return {
        Imu: sensor("imu/data", ImuMessage, wire.read_imu, m.write_imu, raw=True),
        Mag: sensor("imu/mag", MagneticField, wire.read_mag, m.write_mag, raw=True),
        Odometry: wheels if wheeled else steps,
        OutsideFix: sensor(
            "magloc/outside_fix", PoseMessage, read_outside, m.write_outside_fix, steady=False
        ),
        Heading: Topic("magloc/heading", ImuMessage, m.read_heading, m.write_heading),
        Fix: event("magloc/fix", PoseMessage, m.read_fix, m.write_pose),
        Status: event(
            "magloc/status", DiagnosticArray, m.read_status, m.write_status, latched=True
        ),
        Pose: event("magloc/pose", PoseMessage, m.read_fix, m.write_pose, latched=True),
    }
