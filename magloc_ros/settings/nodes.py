"""Settings of the nodes alone. Where AMCL has the same setting, this is its name."""

from __future__ import annotations

from dataclasses import dataclass

from magloc_ros.settings.definition import setting


@dataclass(frozen=True)
class NodeSettings:
    global_frame_id: str = setting("map", "The frame of the site.")
    odom_frame_id: str = setting(
        "", "Empty means that of a robot's odometry, or NAMESPACE/odom for a walker."
    )
    base_frame_id: str = setting(
        "", "Empty means NAMESPACE/base_link. A robot's odometry names its own."
    )
    tf_broadcast: bool = setting(True, "Whether to publish on /tf.")
    transform_tolerance: float = setting(
        1.0, "Seconds by which the transform from map to odom is dated ahead.", range=(0.0, 10.0)
    )
    set_initial_pose: bool = setting(False, "Start at initial_pose instead of searching the site.")
    initial_x: float = setting(0.0, "The start's x in metres.", name="initial_pose.x")
    initial_y: float = setting(0.0, "The start's y in metres.", name="initial_pose.y")
    initial_yaw: float = setting(
        0.0,
        "The start's direction of travel, in radians counter-clockwise from the site's x axis.",
        name="initial_pose.yaw",
        range=(-6.3, 6.3),
    )
    initial_yaw_known: bool = setting(
        True, "False starts from x and y alone.", name="initial_pose.yaw_known"
    )
    reliable_sensors: bool = setting(
        False, "Subscribe to sensors reliably, for a replay. Best-effort drivers then go unheard."
    )
