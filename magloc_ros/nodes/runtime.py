"""The life of one rclpy node: start, spin, and stop."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import Executor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

from magloc_ros.errors import MaglocError
from magloc_ros.nodes.process import StopRequest

try:
    # Under half the default executor's cost for a message. Early Jazzy releases lack it.
    from rclpy.experimental.events_executor import EventsExecutor as BestExecutor
except ImportError:
    from rclpy.executors import SingleThreadedExecutor as BestExecutor

_POLL_S = 0.1


def steady_clock() -> Clock:
    """For timers, which on ROS time would stand still while a simulated clock does."""
    return Clock(clock_type=ClockType.STEADY_TIME)


class _Stopped(Exception):
    pass


@dataclass(frozen=True)
class Runtime:
    node: Node
    executor: Executor
    stop: StopRequest | None

    def spin(
        self, until: Callable[[], object] = lambda: False, timeout_s: float = math.inf
    ) -> bool:
        """Run callbacks. False on a time-out; a stop request leaves the `running` block."""
        deadline = time.monotonic() + timeout_s
        while not (self.stop and self.stop.made):
            if until():
                return True
            if (left_s := deadline - time.monotonic()) <= 0:
                return False
            # An executor that waits with no time-out never lets Python handle a signal.
            self.executor.spin_once(timeout_sec=min(left_s, _POLL_S))
        raise _Stopped

    def serve(self) -> None:
        """Run callbacks until a stop request, without `spin`'s cost for each."""
        stopped = Future()

        def look() -> None:
            if self.stop and self.stop.made:
                stopped.set_result(None)

        self.node.create_timer(2 * _POLL_S, look, clock=steady_clock())
        # The events executor leaks at each of these calls, and with no time-out it never sleeps.
        while not stopped.done():
            self.executor.spin_until_future_complete(stopped, timeout_sec=3600)


@contextmanager
def running(
    name: str, arguments: Sequence[str] = (), stop: StopRequest | None = None
) -> Iterator[Runtime]:
    """A node in a context of its own. `arguments` is a command line with `--ros-args`."""
    context = rclpy.Context()
    try:
        rclpy.init(
            args=[name, *arguments], context=context, signal_handler_options=SignalHandlerOptions.NO
        )
    except rclpy_implementation.UnknownROSArgsError as error:
        raise MaglocError(f"unknown ROS arguments: {error}") from error
    except rclpy_implementation.RCLError as error:
        raise MaglocError(str(error).partition(", at /")[0]) from error  # less rcl's source lines
    node = Node(name, context=context, automatically_declare_parameters_from_overrides=True)
    executor = BestExecutor(context=context)
    executor.add_node(node)
    try:
        yield Runtime(node, executor, stop)
    except _Stopped:
        pass
    finally:
        executor.shutdown()
        node.destroy_node()
        context.shutdown()
