"""A node's report on /diagnostics (REP-107)."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node

from magloc_ros.nodes.messages import level_of, write_diagnostic
from magloc_ros.nodes.topics import Topic
from magloc_ros.samples import Pose, Status


class Diagnostics:
    def __init__(self, node: Node, inputs: Iterable[Topic]) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._inputs = {node.resolve_topic_name(topic.name): topic for topic in inputs}
        self._since = time.monotonic()
        self._latest: Status | Pose | None = None
        self.arrivals: Counter[str] = Counter()
        self._reported: Counter[str] = Counter()

    def note(self, estimate: Status | Pose) -> None:
        before, self._latest = self._latest, estimate
        if before is None or (before.state, before.floor) != (estimate.state, estimate.floor):
            floor = f" (floor {estimate.floor})" if estimate.floor else ""
            self._node.get_logger().info(f"{estimate.state}{floor}")

    def publish(self) -> None:
        now = time.monotonic()
        recent = self.arrivals - self._reported
        rates = {
            name: recent[topic.name] / (now - self._since) for name, topic in self._inputs.items()
        }
        self._since, self._reported = now, self.arrivals.copy()

        values: dict[str, object] = {f"{name} (Hz)": f"{hz:.1f}" for name, hz in rates.items()}
        findings: list[tuple[bytes, str]] = []
        if latest := self._latest:
            values |= {"state": latest.state, "floor": latest.floor}
            findings.append((level_of(latest.state), latest.state))
        if silent := [name for name, hz in rates.items() if not hz and self._inputs[name].steady]:
            findings.append((DiagnosticStatus.WARN, f"nothing on {', '.join(silent)}"))
        level = max((level for level, _ in findings), default=DiagnosticStatus.OK)
        summary = "; ".join(text for _, text in findings) or "running"

        name = self._node.get_fully_qualified_name().removeprefix("/")
        report = DiagnosticArray(status=[write_diagnostic(name, level, summary, values)])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)
