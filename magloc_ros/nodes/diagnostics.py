"""A node's report on /diagnostics (REP-107), and its log of what is wrong."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterable

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node

from magloc_ros.nodes.messages import level_of, write_diagnostic
from magloc_ros.nodes.topics import Topic
from magloc_ros.samples import Pose, Status

RECENT_S = 10.0  # a fault is a warning for this long, and then only a count
DISCOVERY_S = 5.0  # before a topic that has never come is logged
MOST_CAUSES = 50


class Diagnostics:
    def __init__(self, node: Node, inputs: Iterable[Topic], patient: bool) -> None:
        """A `patient` node, as in a replay, logs no missing topic until another has come."""
        self._node, self._patient = node, patient
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._inputs = {node.resolve_topic_name(topic.name): topic for topic in inputs}
        self._began = self._since = time.monotonic()
        self.latest: Status | Pose | None = None
        self.arrivals: Counter[str] = Counter()
        self.sent: Counter[str] = Counter()
        self.details: list[Callable[[], dict[str, object]]] = []
        self._reported: Counter[str] = Counter()
        self._faults: dict[tuple[str, str], tuple[int, float]] = {}  # how often, and when last
        self._missed: set[str] = set()

    def note(self, estimate: Status | Pose) -> None:
        before, self.latest = self.latest, estimate
        if before is None or (before.state, before.floor) != (estimate.state, estimate.floor):
            floor = f" (floor {estimate.floor})" if estimate.floor else ""
            self._node.get_logger().info(f"{estimate.state}{floor}")

    def fault(self, source: str, cause: str) -> None:
        """Each cause is logged once, and counted from then on."""
        count, _ = self._faults.get((source, cause), (0, 0.0))
        if not count:
            if len(self._faults) >= MOST_CAUSES:
                return
            self._node.get_logger().warning(f"{source}: {cause}")
        self._faults[source, cause] = count + 1, time.monotonic()

    def publish(self) -> None:
        now = time.monotonic()
        recent = self.arrivals - self._reported
        rates = {
            name: recent[topic.name] / (now - self._since) for name, topic in self._inputs.items()
        }
        self._since, self._reported = now, self.arrivals.copy()

        values: dict[str, object] = {f"{name} (Hz)": f"{hz:.1f}" for name, hz in rates.items()}
        for verb, counts in (("received", self.arrivals), ("sent", self.sent)):
            values |= {f"{name} ({verb})": count for name, count in counts.items()}
        findings: list[tuple[bytes, str]] = []
        if latest := self.latest:
            values |= {"state": latest.state, "floor": latest.floor}
            findings.append((level_of(latest.state), latest.state))
        for detail in self.details:
            values |= detail()
        if silent := [name for name, hz in rates.items() if not hz and self._inputs[name].steady]:
            findings.append((DiagnosticStatus.WARN, f"nothing on {', '.join(silent)}"))
            self._log_missing(silent, now)
        for (source, cause), (count, when) in self._faults.items():
            values[f"{source}: {cause}"] = count
            if now - when < RECENT_S:
                findings.append((DiagnosticStatus.WARN, f"{source}: {cause}"))
        level = max((level for level, _ in findings), default=DiagnosticStatus.OK)
        summary = "; ".join(text for _, text in findings) or "running"

        name = self._node.get_fully_qualified_name().removeprefix("/")
        report = DiagnosticArray(status=[write_diagnostic(name, level, summary, values)])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)

    def _log_missing(self, silent: list[str], now: float) -> None:
        if self._patient and not self.arrivals.total():
            self._began = now
        for name in silent if now - self._began > DISCOVERY_S else ():
            if not self.arrivals[self._inputs[name].name] and name not in self._missed:
                self._missed.add(name)
                self._node.get_logger().warning(f"nothing has arrived on {name}")
