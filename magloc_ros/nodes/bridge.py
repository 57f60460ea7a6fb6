"""The bridge's phones on the topics."""

from __future__ import annotations

import asyncio
import math
from functools import partial

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PointStamped, PoseWithCovarianceStamped
from rclpy.node import Node
from std_srvs.srv import Empty

from magloc_ros.bridge.batch import Samples
from magloc_ros.bridge.bridge import Bridge
from magloc_ros.bridge.inputs import number
from magloc_ros.errors import MaglocError
from magloc_ros.nodes.bridge_feed import Feed
from magloc_ros.nodes.geometry import seconds
from magloc_ros.nodes.messages import require_frame, write_diagnostic, write_start
from magloc_ros.nodes.runtime import Runtime
from magloc_ros.recordings.points import Point
from magloc_ros.samples import Start
from magloc_ros.settings import Settings

_BUSY_S, _IDLE_S = 0.002, 0.02
_CLOCK_STEP_S = 0.5
_EVENTS_AT_ONCE = 8


class _Channel:
    """One phone's topics."""

    def __init__(self, node: Node, namespace: str, settings: Settings) -> None:
        self.prefix = f"{namespace}/" * bool(namespace)
        self.feed = Feed(node, self.prefix, settings)
        self.start = node.create_publisher(
            PoseWithCovarianceStamped, f"{self.prefix}initialpose", 1
        )
        self.search = node.create_client(Empty, f"{self.prefix}reinitialize_global_localization")


class BridgeNode:
    def __init__(self, ros: Runtime, bridge: Bridge) -> None:
        self._ros, self._node, self._bridge = ros, ros.node, bridge
        self._channels: dict[str, _Channel] = {}
        self._diagnostics = ros.node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._ros_ahead_s = math.inf
        self._channel("")  # so that nodes have found the first phone's topics before it comes
        bridge.outlet = self

    def publish(self, namespace: str, samples: Samples) -> None:
        ahead_s = self._ros_now() - self._bridge.now()
        if abs(ahead_s - self._ros_ahead_s) > _CLOCK_STEP_S:
            self._ros_ahead_s = ahead_s
        feed, shift = self._channel(namespace).feed, self._ros_ahead_s
        feed.add(sample._replace(stamp=sample.stamp + shift) for sample in samples.in_order())
        feed.send_some()

    def restart(self, namespace: str, start: Start | None) -> None:
        channel = self._channel(namespace)
        if start:
            frame = self._bridge.settings.global_frame_id
            channel.start.publish(write_start(start, self._ros_now(), frame))
        elif channel.search.service_is_ready():
            channel.search.call_async(Empty.Request())

    async def run(self) -> None:
        reported = self._bridge.now()
        while True:
            for _ in range(_EVENTS_AT_ONCE):
                self._ros.executor.spin_once(timeout_sec=0)
            if (now := self._bridge.now()) > reported + 1:
                self._report(reported := now)
            busy = [channel.feed.send_some() for channel in self._channels.values()]
            await asyncio.sleep(_BUSY_S if any(busy) else _IDLE_S)

    def _ros_now(self) -> float:
        return seconds(self._node.get_clock().now().to_msg())

    def _channel(self, namespace: str) -> _Channel:
        if namespace not in self._channels:
            channel = _Channel(self._node, namespace, self._bridge.settings)
            on_click = partial(self._on_click, namespace)
            self._node.create_subscription(
                PointStamped, f"{channel.prefix}clicked_point", on_click, 10
            )
            self._channels[namespace] = channel
        return self._channels[namespace]

    def _on_click(self, namespace: str, click: PointStamped) -> None:
        """Timed as it arrives, since RViz may run on a computer with another clock."""
        bridge = self._bridge
        try:
            require_frame(click.header, bridge.settings.global_frame_id)
            place = Point(number(click.point.x, "x"), number(click.point.y, "y"))
            now = bridge.now()
            bridge.phone_named(namespace or "phone").mark(place, now, now)
        except MaglocError as error:
            self._node.get_logger().warning(f"ignoring a clicked point: {error}")
        else:
            self._node.get_logger().info(f"marked x {place.x:.2f}, y {place.y:.2f}")

    def _report(self, now: float) -> None:
        name = self._node.get_fully_qualified_name().removeprefix("/")
        findings = {
            f"{name}: {phone.name}": (phone.problems(now), phone.stream.rates_hz())
            for phone in self._bridge.phones.values()
        } or {name: (["No phone is connected.", *filter(None, self._bridge.faults.values())], {})}
        report = DiagnosticArray()
        report.header.stamp = self._node.get_clock().now().to_msg()
        for title, (problems, rates) in findings.items():
            level = DiagnosticStatus.WARN if problems else DiagnosticStatus.OK
            values: dict[str, object] = {f"{key} (Hz)": f"{hz:.1f}" for key, hz in rates.items()}
            summary = " ".join(problems) or "receiving"
            report.status.append(write_diagnostic(title, level, summary, values))
        self._diagnostics.publish(report)
