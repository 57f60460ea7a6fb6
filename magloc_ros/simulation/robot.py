"""A wheeled robot with a level magnetometer."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from magloc_ros.recordings.recording import Recording
from magloc_ros.samples import Array, Vector
from magloc_ros.simulation.building import Building
from magloc_ros.simulation.course import Course, waypoints

_YAW_WALK = 0.003  # rad/√s
_FIELD_NOISE_UT = 0.3
_WAYPOINT_PERIOD_S = 0.2


def drive(
    building: Building,
    route: ArrayLike,
    seed: int = 0,
    *,
    odom_hz: float = 20,
    mag_hz: float = 50,
    speed_mps: float = 0.8,
    mag_offset_ut: Vector = (1.5, -1.0, 2.0),
    wheel_scale: float = 1.02,
    yaw_drift: float = 0.002,
    lever_m: complex = 0j,
    shunting: bool = False,
) -> tuple[Recording, Array]:
    """Drive through the rows (x, y) of `route`; also gives the true t, x, y and yaw.

    The odometry starts at zero, and its yaw gains `yaw_drift` radians a second. `lever_m` is
    where the magnetometer sits. A `shunting` robot turns on the spot, and reverses.
    """
    rng = np.random.default_rng(seed)
    course = (Course.shunting if shunting else Course.along)(route, speed_mps)

    t, x, y, yaw = course.poses(course.stamps(odom_hz, rng)).T
    slips = rng.normal(yaw_drift / odom_hz, _YAW_WALK / np.sqrt(odom_hz), len(t) - 1)
    odom_from_site = np.exp(1j * (np.r_[0, np.cumsum(slips)] - yaw[0]))
    path = np.r_[0, np.cumsum(wheel_scale * np.diff(x + 1j * y) * odom_from_site[1:])]
    odom = np.column_stack([t, path.real, path.imag, np.angle(np.exp(1j * yaw) * odom_from_site)])

    poses = course.poses(course.stamps(mag_hz, rng))
    arm = lever_m * np.exp(1j * poses[:, 3])
    field = building.field_ut(poses[:, 1:3] + np.column_stack([arm.real, arm.imag]))
    level = (field[:, 0] + 1j * field[:, 1]) * np.exp(-1j * poses[:, 3])
    mag = np.column_stack([level.real, level.imag, field[:, 2]]) + mag_offset_ut
    mag += rng.normal(0, _FIELD_NOISE_UT, mag.shape)

    recording = Recording(
        name=f"simulated drive {seed}",
        mag=np.column_stack([poses[:, 0], mag]),
        odom=odom,
        lever_m=lever_m,
        waypoints=waypoints(course.poses(np.arange(t[0], t[-1], _WAYPOINT_PERIOD_S))),
    )
    return recording, course.truth()
