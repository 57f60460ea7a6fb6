"""Drivers that publish a walk in real time, and listeners that time the poses."""

from __future__ import annotations

import gc
import heapq
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from rclpy.serialization import serialize_message

from benchmark.live_rig import TOPICS, Counts, cpu_s, laps, memory_mb, wait
from magloc_ros.fusion import AT_ONCE_S
from magloc_ros.nodes.children import started
from magloc_ros.nodes.geometry import seconds
from magloc_ros.nodes.pacing import Ticks
from magloc_ros.nodes.runtime import Runtime, running
from magloc_ros.nodes.topics import best_effort
from magloc_ros.samples import Fix, Imu, Mag, Pose
from magloc_ros.settings import Settings

_SETTLING_S = 5.0  # of a walk, left out of the CPU share but not of the delays
_SAME_S = 1e-7


class Result(NamedTuple):
    cpu: float  # a device's share of one core
    peak_mb: float  # a device's
    delays_ms: list[float]
    lost: int
    driver_cpu: float


class Device:
    def __init__(self, ros: Runtime, namespace: str, children: list[Any]) -> None:
        self.children, self._prefix = children, f"{namespace}/"
        self._ticks, self._totals = Ticks(ros.node, self._prefix), {Imu: 0, Mag: 0}
        # Stamps, each with the time at which it was sent or heard.
        self.times: dict[type, list[tuple[float, float]]] = {Imu: [], Mag: [], Fix: [], Pose: []}
        named = {k: topic._replace(name=self._prefix + topic.name) for k, topic in TOPICS.items()}
        self._publishers = {
            kind: ros.node.create_publisher(named[kind].message, named[kind].name, best_effort())
            for kind in self._totals
        }
        for kind in (Fix, Pose):
            named[kind].subscribe(ros.node, Settings(), partial(self._hear, kind))

    def is_ready(self) -> bool:
        return self._ticks.nodes() == len(self.children)

    def send(self, stamp: float, kind: type, message: bytes) -> None:
        self._totals[kind] += 1
        self.times[kind].append((stamp, time.monotonic()))
        self._publishers[kind].publish(message)

    def _hear(self, kind: type, message: Any) -> None:
        self.times[kind].append((seconds(message.header.stamp), time.monotonic()))

    def delays_ms(self) -> Iterator[float]:
        """For each step, from its last sample to the first pose that holds its fix.

        That pose has the fix's stamp, or comes just after a pose that was already as new.
        """
        imu, fixes, poses = (np.reshape(self.times[kind], (-1, 2)) for kind in (Imu, Fix, Pose))
        follows = abs(np.diff(poses[:, 0], prepend=-1) - AT_ONCE_S) < _SAME_S
        for stamp, next_stamp in pairwise(fixes[1:, 0] - _SAME_S):  # the first fix is the start
            since = (poses[:, 0] > stamp) & (poses[:, 0] < next_stamp)
            arrived = [*poses[since & follows, 1], *poses[since, 1], np.inf][0]
            yield 1e3 * (arrived - imu[np.searchsorted(imu[:, 0], stamp), 1])

    def lost(self, counts: Counts) -> int:
        """By the node that missed most."""
        own = [
            (topic, n) for (node, topic, _), n in counts.items() if node.startswith(self._prefix)
        ]
        return sum(
            total - min((n for topic, n in own if topic == TOPICS[kind].name), default=0)
            for kind, total in self._totals.items()
        )


class Driver:
    def __init__(self, ros: Runtime, stack: ExitStack) -> None:
        self._ros, self._stack, self._counts = ros, stack, Counts(ros)
        self.devices: list[Device] = []

    def add(self, namespace: str, commands: dict[str, list[str]]) -> None:
        children = self._stack.enter_context(started(commands))
        self.devices.append(Device(self._ros, namespace, [*children.values()]))

    def walk(self, duration_s: float, count: int | None = None) -> Result:
        """Feed the first `count` devices. To them a second walk is a bag that loops."""
        ros, devices = self._ros, self.devices[:count]
        children = [child for device in devices for child in device.children]
        feed = [
            (s.stamp, type(s), serialize_message(TOPICS[type(s)].write(s, Settings())))
            for s in laps(2).samples()
            if s.stamp < duration_s
        ]
        # Walkers are not in step with each other.
        lags = np.random.default_rng(0).uniform(0, 1, len(devices)).tolist()
        turns = [*heapq.merge(*([(s[0] + lag, n, s) for s in feed] for n, lag in enumerate(lags)))]
        wait(ros, lambda: all(device.is_ready() for device in devices))
        ros.spin(timeout_s=2)  # for the nodes to find each other
        for times in (times for device in devices for times in device.times.values()):
            times.clear()

        def meters() -> Any:
            return np.array([time.monotonic(), cpu_s(children), time.process_time()])

        began, settled = time.monotonic(), None
        for due, number, sample in turns:
            ros.spin(timeout_s=began + due - time.monotonic())
            devices[number].send(*sample)
            if settled is None and due > _SETTLING_S:
                settled = meters()
        wall, used, own = meters() - settled
        ros.spin(timeout_s=2.5)  # for the last counts
        return Result(
            used / wall / len(devices),
            sum(map(memory_mb, children)) / len(devices),
            [delay for device in devices for delay in device.delays_ms()],
            sum(device.lost(self._counts) for device in devices),
            own / wall,
        )


@contextmanager
def driving() -> Iterator[Driver]:
    with running("driver") as ros, ExitStack() as stack:
        gc.disable()  # a pause of the listener's would be charged to the nodes
        stack.callback(gc.enable)
        yield Driver(ros, stack)
