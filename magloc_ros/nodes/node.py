"""The one node: it subscribes to what its stages consume and publishes what they produce."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from geometry_msgs.msg import PoseWithCovarianceStamped
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_srvs.srv import Empty

from magloc_ros.errors import MaglocError
from magloc_ros.localizer import Localizer
from magloc_ros.nodes.diagnostics import Diagnostics
from magloc_ros.nodes.messages import read_start
from magloc_ros.nodes.pacing import Echo
from magloc_ros.nodes.parameters import declare_settings, declare_site
from magloc_ros.nodes.topics import Topic, best_effort, topics
from magloc_ros.nodes.trail import Trail
from magloc_ros.samples import Pose, Search, Start, State, Status
from magloc_ros.settings import Settings
from magloc_ros.site.store import load_site


class LocalizerNode:
    def __init__(
        self, node: Node, stages: Collection[str], defaults: Settings, site_path: Path | None
    ) -> None:
        self._node = node
        self._settings = declare_settings(node, defaults)
        site_path = declare_site(node, site_path)
        if site_path is None and {"locator", "fusion"} & set(stages):
            raise MaglocError("the site parameter is missing: add --ros-args -p site:=FOLDER")
        site = load_site(site_path) if site_path else None
        wheeled = site is not None and site.wheeled
        self._localizer = Localizer(site, self._settings, stages)
        # Poses lag a status, so a node with both would seem to waver if it reported both.
        self._reported = Status if Status in self._localizer.produces else Pose
        # Timers on ROS time would stand still while a simulated clock does.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._every_second = partial(node.create_timer, 1.0, clock=steady)
        self._advertise(wheeled)
        self._subscribe(wheeled)
        if Start in self._localizer.consumes:
            self._take_starts()
        Echo(node, self._diagnostics.arrivals.total)

    def _advertise(self, wheeled: bool) -> None:
        self._publishers = {
            kind: topics(wheeled)[kind].advertise(self._node, self._settings)
            for kind in self._localizer.produces
        }
        self._pose_readers: list[Callable[[Pose], None]] = []
        if Pose not in self._publishers:
            return
        trail = Trail(self._node, self._settings.global_frame_id)
        self._pose_readers.append(trail.add)
        self._every_second(trail.publish)
        if self._settings.tf_broadcast and find_spec("tf2_msgs"):
            from magloc_ros.nodes.transforms import Transforms

            self._pose_readers.append(Transforms(self._node, self._settings, wheeled).publish)
        elif self._settings.tf_broadcast:
            self._node.get_logger().warning("tf2_msgs is not installed, so nothing goes to /tf")

    def _subscribe(self, wheeled: bool) -> None:
        consumed = self._localizer.consumes
        inputs = [topic for kind, topic in topics(wheeled).items() if kind in consumed]
        self._diagnostics = Diagnostics(self._node, inputs)
        self._every_second(self._diagnostics.publish)
        for topic in inputs:
            topic.subscribe(self._node, self._settings, partial(self._on_message, topic))

    def _take_starts(self) -> None:
        node, settings = self._node, self._settings
        node.create_subscription(
            PoseWithCovarianceStamped, "initialpose", self._on_initial_pose, best_effort(10)
        )
        node.create_service(Empty, "reinitialize_global_localization", self._on_search)
        if settings.set_initial_pose:
            yaw = settings.initial_yaw if settings.initial_yaw_known else None
            self._update(Start(settings.initial_x, settings.initial_y, yaw))

    def _on_message(self, topic: Topic, message: Any) -> None:
        self._diagnostics.arrivals[topic.name] += 1
        try:
            self._update(topic.read(message))
        except MaglocError as error:
            warning = f"ignoring a message on {topic.name}: {error}"
            self._node.get_logger().warning(warning, throttle_duration_sec=10)

    def _on_initial_pose(self, message: PoseWithCovarianceStamped) -> None:
        try:
            start = read_start(message, self._settings)
            self._update(start)
        except MaglocError as error:
            self._node.get_logger().warning(f"ignoring the initial pose: {error}")
        else:
            self._node.get_logger().info(f"starting at x {start.x:.2f}, y {start.y:.2f}")

    def _on_search(self, _: Empty.Request, response: Empty.Response) -> Empty.Response:
        try:
            self._update(Search())
        except MaglocError as error:
            self._node.get_logger().warning(f"cannot search: {error}")
        return response

    def _update(self, sample: Any) -> None:
        for estimate in self._localizer.update(sample):
            if type(estimate) is self._reported:
                self._diagnostics.note(estimate)
            if isinstance(estimate, Pose):
                for read in self._pose_readers:
                    read(estimate)
                if estimate.state is not State.TRACKING:
                    continue
            self._publishers[type(estimate)](estimate)
