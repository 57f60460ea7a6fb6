"""The device's frames: their names, and how /tf_static joins the sensors to the base."""

from __future__ import annotations

from collections.abc import Callable
from importlib.util import find_spec

from nav_msgs.msg import Odometry
from rclpy.node import Node

from magloc_ros.frames import FrameTree, frame_name
from magloc_ros.nodes.topics import latched, with_frames
from magloc_ros.samples import Imu, Mag, Mounts
from magloc_ros.settings import Settings


class Mounting:
    def __init__(self, node: Node, settings: Settings, mount: Callable[[Mounts], None]) -> None:
        self._node, self._settings, self._mount = node, settings, mount
        named = with_frames(settings, node)
        self.odom, self.base = named.odom_frame_id, named.base_frame_id
        self._sensors: dict[type, str] = {}
        self._tree = FrameTree()
        self._mounts = Mounts()

    def listen(self, fault: Callable[[str, str], None]) -> None:
        if not find_spec("tf2_msgs"):
            return
        from tf2_msgs.msg import TFMessage

        def on_static(message: TFMessage) -> None:
            for each in message.transforms:
                if not self._tree.add(each):
                    fault("/tf_static", f"ignoring {each.child_frame_id}: NaN or a zero quaternion")
            self._look_up()

        self._node.create_subscription(TFMessage, "/tf_static", on_static, latched(100))

    def note_wheels(self, message: Odometry) -> None:
        self.odom = self._settings.odom_frame_id or frame_name(message.header.frame_id) or self.odom
        if (base := frame_name(message.child_frame_id)) not in ("", self.base):
            self.base = base
            self._look_up()

    def note_sensor(self, kind: type, frame_id: str) -> None:
        if self._sensors.get(kind) != (frame := frame_name(frame_id)):
            self._sensors[kind] = frame
            self._look_up()

    def details(self) -> dict[str, object]:
        return {
            f"{name} mount": "settings"
            if mount is None
            else f"{self.base} to {self._sensors[kind]}"
            for name, kind, mount in zip(
                ("IMU", "magnetometer"), (Imu, Mag), self._mounts, strict=True
            )
            if kind in self._sensors
        }

    def _look_up(self) -> None:
        self._mounts = self._tree.mounts(self.base, self._sensors.get(Imu), self._sensors.get(Mag))
        self._mount(self._mounts)
