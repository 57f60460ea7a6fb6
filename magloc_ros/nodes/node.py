"""The one node: it subscribes to what its stages consume and publishes what they produce."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from nav_msgs.msg import Odometry as OdometryMessage
from rclpy.node import Node

from magloc_ros.errors import MaglocError
from magloc_ros.localizer import Localizer
from magloc_ros.nodes.diagnostics import Diagnostics
from magloc_ros.nodes.geometry import seconds
from magloc_ros.nodes.handover import Handover
from magloc_ros.nodes.messages import write_map_odometry
from magloc_ros.nodes.mounting import Mounting
from magloc_ros.nodes.pacing import Echo
from magloc_ros.nodes.parameters import declare_settings, declare_site
from magloc_ros.nodes.rehearsal import rehearse
from magloc_ros.nodes.runtime import steady_clock
from magloc_ros.nodes.starts import Starts
from magloc_ros.nodes.topics import Topic, topics
from magloc_ros.nodes.trail import Trail
from magloc_ros.nodes.views import Views
from magloc_ros.nodes.wire import read_frame
from magloc_ros.samples import Imu, Mag, Odometry, OutsideFix, Pose, Start, State, Status
from magloc_ros.settings import Settings
from magloc_ros.site.site import Site
from magloc_ros.site.store import load_site
from magloc_ros.site.transfer import WALKERS_SITE, mismatch


class LocalizerNode:
    def __init__(
        self, node: Node, stages: Collection[str], defaults: Settings, site_path: Path | None
    ) -> None:
        self._node = node
        self._settings = settings = declare_settings(node, defaults)
        site_path = declare_site(node, site_path)
        if site_path is None and {"locator", "fusion"} & set(stages):
            raise MaglocError("the site parameter is missing: add --ros-args -p site:=FOLDER")
        site = load_site(site_path) if site_path else None
        if site and "locator" in stages:
            rehearse(site, settings)
        self._localizer = localizer = Localizer(site, settings, stages, self._on_fault)
        self._topics = topics(localizer.wheeled, settings.global_frame_id)
        self._mounting = Mounting(node, settings, localizer.mount)
        self._unstamped: set[type] = set()
        self._handover: Handover | None = None
        # Poses lag a status, so a node with both would seem to waver if it reported both.
        self._reported = Status if Status in localizer.produces else Pose
        self._every_second = partial(node.create_timer, 1.0, clock=steady_clock())
        self._publishers = {
            kind: self._topics[kind].advertise(node, settings) for kind in localizer.produces
        }
        self._pose_readers: list[Callable[[Pose], None]] = []
        self._subscribe()
        if Pose in localizer.produces:
            self._serve_poses()
        if site and Start in localizer.consumes:
            self._serve_locator(site)
        Echo(node, self._diagnostics.arrivals.total)

    def _subscribe(self) -> None:
        node, settings, consumed = self._node, self._settings, self._localizer.consumes
        inputs = {kind: topic for kind, topic in self._topics.items() if kind in consumed}
        self._diagnostics = Diagnostics(node, inputs.values(), patient=settings.reliable_sensors)
        self._every_second(self._diagnostics.publish)
        if consumed & {Imu, Mag}:
            self._mounting.listen(self._diagnostics.fault)
            self._diagnostics.details.append(self._mounting.details)
        for kind, topic in inputs.items():
            topic.subscribe(node, settings, partial(self._on_message, kind, topic))

    def _serve_poses(self) -> None:
        node, settings = self._node, self._settings
        trail = Trail(node, settings.global_frame_id)
        self._every_second(trail.publish)
        self._odometry = node.create_publisher(OdometryMessage, "magloc/odometry", 10)
        self._pose_readers += [trail.add, self._publish_odometry]
        if Start not in self._localizer.consumes:
            self._handover = Handover(node, settings)
            self._pose_readers.append(self._handover.add)
        if settings.tf_broadcast and find_spec("tf2_msgs"):
            from magloc_ros.nodes.transforms import Transforms

            transforms = Transforms(node, settings, self._mounting, self._localizer.wheeled)
            self._pose_readers.append(transforms.publish)
        elif settings.tf_broadcast:
            node.get_logger().warning("tf2_msgs is not installed, so nothing goes to /tf")

    def _serve_locator(self, site: Site) -> None:
        node, settings, diagnostics = self._node, self._settings, self._diagnostics
        views = Views(node, site, settings.global_frame_id, self._localizer.insight)
        self._every_second(lambda: views.publish(diagnostics.latest, settings.floor))
        diagnostics.details.append(views.details)
        starts = Starts(node, site, settings, self._update, diagnostics.fault)
        if Pose in self._localizer.produces:
            starts.begin()
        else:
            starts.begin_after_handover()
        if self._localizer.wheeled != site.wheeled:
            self._every_second(partial(diagnostics.fault, "site", mismatch(site)))
        elif not site.wheeled and settings.motion == "site":
            self._every_second(self._look_for_wheels)

    def _look_for_wheels(self) -> None:
        if self._node.count_publishers(self._node.resolve_topic_name("odom")):
            self._diagnostics.fault("odom", WALKERS_SITE)

    def _publish_odometry(self, pose: Pose) -> None:
        if pose.state is State.TRACKING and self._odometry.get_subscription_count():
            self._odometry.publish(write_map_odometry(pose, self._settings, self._mounting.base))

    def _on_fault(self, kind: type, cause: str) -> None:
        topic = self._topics.get(kind)
        self._diagnostics.fault(topic.name if topic else "initialpose", cause)

    def _on_message(self, kind: type, topic: Topic, message: Any) -> None:
        self._diagnostics.arrivals[topic.name] += 1
        try:
            sample = topic.read(message)
        except MaglocError as error:
            return self._on_fault(kind, f"dropping messages: {error}")
        if topic.sensor:
            sample = self._stamped(sample)
            if topic.raw:
                self._mounting.note_sensor(kind, read_frame(message))
            elif kind is Odometry:
                self._mounting.note_wheels(message)
        elif self._handover and kind is Status:
            self._handover.vouched = sample.state is State.TRACKING
        self._update(sample)

    def _stamped(self, sample: Imu | Mag | Odometry | OutsideFix) -> Any:
        """One stamp of zero may be the beginning of a recording; two are a driver's omission."""
        kind = type(sample)
        if sample.stamp:
            self._unstamped.discard(kind)
        elif kind in self._unstamped:
            self._on_fault(kind, "the stamps are zero, so using the time of arrival")
            return sample._replace(stamp=seconds(self._node.get_clock().now().to_msg()))
        else:
            self._unstamped.add(kind)
        return sample

    def _update(self, sample: Any) -> None:
        try:
            estimates = self._localizer.update(sample)
        except MaglocError as error:
            return self._on_fault(type(sample), str(error))
        for estimate in estimates:
            kind = type(estimate)
            if kind is not Pose or estimate.state is State.TRACKING:
                self._publishers[kind](estimate)
                self._diagnostics.sent[self._topics[kind].name] += 1
            if kind is self._reported:
                self._diagnostics.note(estimate)
            if kind is Pose:
                for read in self._pose_readers:
                    read(estimate)
