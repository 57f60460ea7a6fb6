"""Walks in real time: what the nodes cost, how soon a pose is corrected, and for how many."""

from __future__ import annotations

import heapq
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rclpy.serialization import serialize_message

from benchmark.live_rig import MAGLOC, Counts, cpu_s, head, laps, memory_mb, prepare, row, wait
from magloc_ros.fusion import AT_ONCE_S
from magloc_ros.nodes.children import node_commands, quiet_in, started
from magloc_ros.nodes.geometry import seconds
from magloc_ros.nodes.runtime import Runtime, running
from magloc_ros.nodes.topics import best_effort, topics
from magloc_ros.samples import Array, Fix, Imu, Mag, Pose
from magloc_ros.settings import Settings

SETTLING_S = 5.0  # of a walk, left out of the CPU share but not of the delays
LIMIT_MS = 20.0
_TOPICS = topics(wheeled=False)

Commands = dict[str, list[str]]
Feed = list[tuple[float, type, bytes]]


class Device:
    """A driver and a listener in a namespace."""

    def __init__(self, ros: Runtime, namespace: str) -> None:
        self.namespace, self.sent = namespace, {Imu: [], Mag: []}
        self._heard: dict[type, list[tuple[float, float]]] = {Fix: [], Pose: []}
        named = {k: t._replace(name=f"/{namespace}/{t.name}") for k, t in _TOPICS.items()}
        self._publishers = {
            kind: ros.node.create_publisher(named[kind].message, named[kind].name, best_effort())
            for kind in self.sent
        }
        for kind, heard in self._heard.items():
            named[kind].subscribe(ros.node, Settings(), partial(self._hear, heard))

    def is_heard(self) -> bool:
        return all(each.get_subscription_count() for each in self._publishers.values())

    def send(self, stamp: float, kind: type, message: bytes) -> None:
        self.sent[kind].append((stamp, time.monotonic()))
        self._publishers[kind].publish(message)

    def _hear(self, heard: list[tuple[float, float]], message: Any) -> None:
        heard.append((seconds(message.header.stamp), time.monotonic()))

    def delays_ms(self) -> Iterator[float]:
        """For each step, from its last sample to the first pose that holds its fix.

        That pose has the fix's stamp, or comes just after a pose that was already as new.
        """
        imu, poses = np.array(self.sent[Imu]), np.reshape(self._heard[Pose], (-1, 2))
        follows = abs(np.diff(poses[:, 0], prepend=-1) - AT_ONCE_S) < 1e-7
        fixes = [stamp for stamp, _ in self._heard[Fix]]
        for stamp, next_stamp in pairwise(fixes[1:]):  # the first is the start
            since = (poses[:, 0] > stamp - 1e-7) & (poses[:, 0] < next_stamp - 1e-7)
            arrived = [*poses[since & follows, 1], *poses[since, 1], np.inf][0]
            yield 1e3 * (arrived - imu[np.searchsorted(imu[:, 0], stamp - 1e-7), 1])

    def lost(self, counts: Counts) -> int:
        sent = {_TOPICS[kind].name: len(samples) for kind, samples in self.sent.items()}
        return sum(
            sent[topic] - count
            for (node, topic, _), count in counts.items()
            if node.startswith(f"{self.namespace}/") and topic in sent
        )


class Result(NamedTuple):
    cpu: float  # of one core
    peak_mb: float
    delays_ms: Array
    lost: int
    feeder_cpu: float

    def cells(self) -> list[object]:
        delays = self.delays_ms
        quantiles = np.percentile(delays, [50, 99, 100], method="higher") if len(delays) else []
        times = [f"{each:.1f} ms" for each in quantiles] or [""] * 3
        return [f"{self.cpu:.1%}", f"{self.peak_mb:.0f} MB", len(delays), *times, self.lost]


COLUMNS = ("CPU", "Peak memory", "Steps", "p50", "p99", "Worst", "Samples lost")


def measure(commands: Sequence[Commands], duration_s: float) -> Result:
    """Feed a walk to each set of processes, of which the one at `n` is in the namespace `dn`."""
    feed: Feed = [
        (each.stamp, type(each), serialize_message(_TOPICS[type(each)].write(each, Settings())))
        for each in laps(2).samples()
        if each.stamp < duration_s
    ]
    with running("driver") as ros, ExitStack() as stack:
        counts, devices = Counts(ros), [Device(ros, f"d{n}") for n in range(len(commands))]
        children = [c for each in commands for c in stack.enter_context(started(each)).values()]
        wait(ros, lambda: all(device.is_heard() for device in devices))
        while True:  # until all have loaded and found each other
            before = cpu_s(children)
            ros.spin(timeout_s=2)
            if cpu_s(children) - before < 0.02 * len(children):
                break
        # Walkers are not in step with each other.
        lags = np.random.default_rng(0).uniform(0, 1, len(devices))
        began, meter = time.monotonic(), None
        turns = [[(s[0] + lag, n, s) for s in feed] for n, lag in enumerate(lags.tolist())]
        for due, n, sample in heapq.merge(*turns):
            ros.spin(timeout_s=began + due - time.monotonic())
            devices[n].send(*sample)
            if meter is None and due > SETTLING_S:
                meter = np.array([time.monotonic(), cpu_s(children), time.process_time()])
        wall, used, own = [time.monotonic(), cpu_s(children), time.process_time()] - meter
        ros.spin(timeout_s=2.5)  # for the last counts
        return Result(
            used / wall,
            sum(map(memory_mb, children)),
            np.array([delay for device in devices for delay in device.delays_ms()]),
            sum(device.lost(counts) for device in devices),
            own / wall,
        )


def _run(site: Path, config: Path, *options: str, number: int = 0) -> Commands:
    words = ["run", str(site), "--config", str(config), *options, *quiet_in(f"d{number}")]
    return {"run": [*MAGLOC, *words]}


def latency(scratch: Path) -> None:
    site, config = prepare(scratch)
    empty = {"empty": [sys.executable, "-m", "benchmark.live_empty", *quiet_in("d0")]}
    nodes = node_commands(site, [*quiet_in("d0"), "--params-file", str(config)])
    head("Live", *COLUMNS)
    row("An empty subscriber", *measure([empty], 20).cells()[:2], *[""] * 5)
    row("`magloc run`", *measure([_run(site, config)], 118).cells())
    row("The four nodes", *measure([nodes], 118).cells())


def devices(scratch: Path) -> None:
    site, config = prepare(scratch)
    head("Devices", *COLUMNS, "Feeder's CPU")
    for count in (8, 16, 24, 32):
        result = measure([_run(site, config, number=n) for n in range(count)], 20)
        row(count, *result.cells(), f"{result.feeder_cpu:.0%}")
