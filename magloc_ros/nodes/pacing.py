"""Keeps a replay from outrunning the nodes.

DDS reliability says that a message has reached a queue, not that a node has dealt with it, and a
stage waits only briefly for a late input. So the player sends ticks among the samples, and goes on
when every node has echoed the last one. A tick holds a random number, and how many nodes its
receiver must know of before it answers.
"""

from __future__ import annotations

from collections.abc import Callable
from secrets import randbits

from rclpy.node import Node
from std_msgs.msg import UInt32MultiArray

from magloc_ros.nodes.runtime import Runtime
from magloc_ros.nodes.topics import QUEUE_DEPTH

# A leading underscore hides a topic from `ros2 topic list` and `ros2 bag record --all`.
TICK = "magloc/_tick"
ECHO = "magloc/_echo"
_REPEAT_S = 1.0  # a node that is still being discovered misses a tick


class Echo:
    """Make this last: whoever has discovered its topics is taken to know the node's others.

    `handled` counts the node's messages. The default executor takes one from each topic in turn,
    so a tick overtakes a queue of samples, and its answer must wait until that count rests.
    """

    def __init__(self, node: Node, handled: Callable[[], int] = lambda: 0) -> None:
        self._node, self._handled, self._seen = node, handled, 0
        self._tick = UInt32MultiArray()
        self._echoes = node.create_publisher(UInt32MultiArray, ECHO, QUEUE_DEPTH)
        self._ticks = node.create_subscription(UInt32MultiArray, TICK, self._on_tick, QUEUE_DEPTH)

    def _on_tick(self, tick: UInt32MultiArray) -> None:
        peers = tick.data[1] if len(tick.data) > 1 else 0
        if not peers or peers <= self._known_peers():
            self._tick = tick
            self._node.executor.create_task(self._answer_at_rest)

    def _known_peers(self) -> int:
        publishers = self._node.count_publishers(self._echoes.topic_name)
        return int(min(publishers, self._node.count_subscribers(self._ticks.topic_name)))

    def _answer_at_rest(self) -> None:
        before, self._seen = self._seen, self._handled()
        if self._seen != before:
            self._node.executor.create_task(self._answer_at_rest)
        elif self._tick.data:
            self._echoes.publish(self._tick)
            self._tick = UInt32MultiArray()


class Ticks:
    """The sender's side. `prefix` is a namespace below the node's, with its slash."""

    def __init__(self, node: Node, prefix: str = "") -> None:
        self._tick, self._echoes = UInt32MultiArray(), 0
        self._publisher = node.create_publisher(UInt32MultiArray, prefix + TICK, QUEUE_DEPTH)
        node.create_subscription(UInt32MultiArray, prefix + ECHO, self._count, QUEUE_DEPTH)

    def nodes(self) -> int:
        return int(self._publisher.get_subscription_count())

    def send(self, peers: int = 0) -> None:
        self._tick, self._echoes = UInt32MultiArray(data=[randbits(32), peers]), 0
        self._publisher.publish(self._tick)

    def answered(self) -> bool:
        return not self._tick.data or self._echoes >= self.nodes()

    def _count(self, echo: UInt32MultiArray) -> None:
        self._echoes += echo.data == self._tick.data


class Pacer(Ticks):
    def __init__(self, ros: Runtime) -> None:
        super().__init__(ros.node)
        self._ros = ros

    def wait_for_nodes(self, *, acquainted: bool = False) -> None:
        """Return when every node has dealt with what was published before.

        With `acquainted`, each must also have discovered the others, which can take seconds.
        """
        while True:
            self.send(self.nodes() if acquainted else 0)
            if self._ros.spin(self.answered, _REPEAT_S):
                return
