"""Lets a phone's batch out a little at a time.

Sent at once, a second of samples would overflow queues, and one node would run ahead of another,
so that poses went out before their steps. The ticks of `pacing` say when the nodes have caught up.
"""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Iterable
from typing import Any

from rclpy.node import Node

from magloc_ros.nodes.pacing import Ticks
from magloc_ros.nodes.topics import topics
from magloc_ros.samples import Imu, Mag
from magloc_ros.settings import Settings

_BURST_S = 0.2  # of samples
_MOST_DELAY_S = 2.0  # a node that is stuck must not hold up the other subscribers for longer
_MOST_QUEUED = 100_000


class Feed:
    def __init__(self, node: Node, prefix: str, settings: Settings) -> None:
        sensors = {kind: topics(wheeled=False)[kind] for kind in (Imu, Mag)}
        self._publishers = {
            kind: topic._replace(name=prefix + topic.name).advertise(node, settings)
            for kind, topic in sensors.items()
        }
        self._queue: deque[tuple[float, Any]] = deque(maxlen=_MOST_QUEUED)
        self._ticks = Ticks(node, prefix)

    def add(self, samples: Iterable[Any]) -> None:
        due = time.monotonic() + _MOST_DELAY_S
        self._queue.extend((due, sample) for sample in samples)

    def send_some(self) -> bool:
        """Whether there were samples to send, now or soon."""
        queue = self._queue
        if not queue:
            return False
        due, first = queue[0]
        if not self._ticks.answered() and time.monotonic() < due:
            return True
        while queue and queue[0][1].stamp < first.stamp + _BURST_S:
            _, sample = queue.popleft()
            self._publishers[type(sample)](sample)
        self._ticks.send()
        return True
