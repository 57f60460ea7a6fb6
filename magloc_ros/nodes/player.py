"""A recording onto the sensor topics, with /clock."""

from __future__ import annotations

import math
import time
from functools import partial
from importlib.util import find_spec
from typing import Any

from geometry_msgs.msg import TransformStamped
from rosgraph_msgs.msg import Clock
from tqdm import tqdm

from magloc_ros.errors import MaglocError
from magloc_ros.frames import MOUNTED_FRAMES, fill_transform
from magloc_ros.nodes.geometry import to_header, to_time
from magloc_ros.nodes.messages import sensor_frame
from magloc_ros.nodes.pacing import Pacer
from magloc_ros.nodes.runtime import Runtime
from magloc_ros.nodes.topics import Topic, latched, topics, with_frames
from magloc_ros.recordings.correction import as_measured
from magloc_ros.recordings.recording import Recording
from magloc_ros.samples import Imu, Mag, Mounts, Odometry
from magloc_ros.settings import Settings

_CLOCK_PERIOD_S = 0.025  # on the recording's clock, as is the next
_TICK_PERIOD_S = 0.1
_SETTLE_S = 1.0
_LONGEST_CHAIN = 3  # steps or heading, locator, fusion


class Player:
    def __init__(self, ros: Runtime, recording: Recording, settings: Settings) -> None:
        tables = {Imu: recording.imu, Mag: recording.mag, Odometry: recording.odom}
        tables = {kind: table for kind, table in tables.items() if len(table)}
        if any(abs(table[:, 0]).max() >= 2**31 for table in tables.values()):
            raise MaglocError(f"{recording.name}: its stamps do not fit ROS's 32-bit seconds")
        self._ros = ros
        self._recording = as_measured(recording)
        self._total = sum(map(len, tables.values()))
        self._topics = {kind: topics(wheeled=True)[kind] for kind in tables}
        if any(mount is not None for mount in recording.mounts):
            self._topics |= _mounted(ros, self._topics, recording.mounts, settings)
        self._publish = {
            kind: topic.advertise(ros.node, settings) for kind, topic in self._topics.items()
        }
        self._clock = ros.node.create_publisher(Clock, "/clock", 10)
        self._pacer = Pacer(ros)

    def wait_for_subscribers(self, nodes: int) -> None:
        """Wait for any subscriber to a sensor, and for this many of our own nodes."""
        node = self._ros.node
        names = [node.resolve_topic_name(topic.name) for topic in self._topics.values()]
        also = f", and for {nodes} magloc nodes" if nodes else ""
        node.get_logger().info(f"waiting for a subscriber to {' or '.join(names)}{also}")
        self._ros.spin(
            lambda: any(map(node.count_subscribers, names)) and self._pacer.nodes() >= nodes
        )
        self._ros.spin(timeout_s=_SETTLE_S)  # for subscribers that nobody counted
        self._pacer.wait_for_nodes(acquainted=True)

    def play(self, rate: float) -> None:
        """Publish every sample, at `rate` times real time or as fast as the nodes keep up."""
        self._ros.node.get_logger().info(f"playing {self._recording.name}")
        due, previous = time.monotonic(), None
        clocked = ticked = -math.inf
        samples = self._recording.samples()
        for sample in tqdm(samples, total=self._total, unit=" samples", disable=None, leave=False):
            stamp = sample.stamp
            if stamp >= ticked + _TICK_PERIOD_S:
                self._pacer.wait_for_nodes()
                ticked = stamp
                # Time spent waiting for a node is not made up in a rush.
                due = max(due, time.monotonic() - _TICK_PERIOD_S)
            due += 0.0 if previous is None else (stamp - previous) / rate
            previous = stamp
            self._ros.spin(timeout_s=due - time.monotonic())
            # ROS time cannot be negative, though a stamp can.
            if stamp >= max(clocked + _CLOCK_PERIOD_S, 0):
                self._clock.publish(Clock(clock=to_time(stamp)))
                clocked = stamp
            self._publish[type(sample)](sample)
        for _ in range(_LONGEST_CHAIN):
            self._pacer.wait_for_nodes()
        self._ros.spin(timeout_s=_SETTLE_S)  # for subscribers that do not echo


def _mounted(
    ros: Runtime, played: dict[type, Topic], mounts: Mounts, settings: Settings
) -> dict[type, Topic]:
    """Put the mounts on /tf_static, and give topics whose messages name those frames."""
    if not find_spec("tf2_msgs"):
        raise MaglocError("the recording has sensor mounts, and tf2_msgs is not installed")
    from tf2_msgs.msg import TFMessage

    named, static, changed = with_frames(settings, ros.node), TFMessage(), {}
    for kind, mount, name in zip((Imu, Mag), mounts, MOUNTED_FRAMES, strict=True):
        if mount is not None and kind in played:
            frame = sensor_frame(named, name)
            header = to_header(0.0, named.base_frame_id)
            static.transforms.append(TransformStamped(header=header, child_frame_id=frame))
            fill_transform(static.transforms[-1].transform, mount)
            changed[kind] = played[kind]._replace(write=partial(_in_frame, played[kind], frame))
    ros.node.create_publisher(TFMessage, "/tf_static", latched()).publish(static)
    return changed


def _in_frame(topic: Topic, frame: str, sample: Any, settings: Settings) -> Any:
    message = topic.write(sample, settings)
    message.header.frame_id = frame
    return message
