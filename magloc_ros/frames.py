"""Rigid transforms as 4 x 4 matrices, and the tree that TF messages make of them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from magloc_ros.samples import Array, Mounts

# Where a recording's mounts are written. A sensor with none stays in `imu_link`, REP-145's default.
MOUNTED_FRAMES = ("imu_mount", "mag_mount")


def rotation_about(axis: int, angles: Any) -> Array:
    """A 3 x 3 matrix for each angle."""
    i, j = (axis + 1) % 3, (axis + 2) % 3
    matrices = np.tile(np.eye(3), (*np.shape(angles), 1, 1))
    matrices[..., i, i] = matrices[..., j, j] = np.cos(angles)
    matrices[..., j, i] = np.sin(angles)
    matrices[..., i, j] = -np.sin(angles)
    return matrices


def rotation_of(roll: float, pitch: float, yaw: float) -> Array:
    """About fixed axes, as in URDF."""
    return rotation_about(2, yaw) @ rotation_about(1, pitch) @ rotation_about(0, roll)


def yaw_of(q: Any) -> float:
    """The direction of the x axis, for a quaternion of any length. NaN for one of all zeros."""
    if not (q.x or q.y or q.z or q.w):
        return math.nan
    return math.atan2(2 * (q.w * q.z + q.x * q.y), q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z)


def frame_name(frame_id: str) -> str:
    """ROS 1 allowed a leading slash."""
    return frame_id.removeprefix("/")


class FrameTree:
    """The latest transform of each frame from its parent."""

    def __init__(self) -> None:
        self._edges: dict[str, tuple[str, Any]] = {}

    def add(self, stamped: Any) -> bool:
        """Take a geometry_msgs/TransformStamped, unless its numbers are NaN or absurd."""
        t, q = stamped.transform.translation, stamped.transform.rotation
        sound = math.hypot(t.x, t.y, t.z) < 1e9 and 1e-9 < math.hypot(q.x, q.y, q.z, q.w) < 1e9
        if sound:
            parent = frame_name(stamped.header.frame_id)
            self._edges[frame_name(stamped.child_frame_id)] = parent, stamped.transform
        return sound

    def lineage(self, frame: str) -> Iterator[str]:
        """The frame, its parent, and so on."""
        seen = set()
        while frame not in seen:
            seen.add(frame)
            yield frame
            frame = self._edges.get(frame, (frame,))[0]

    def lookup(self, target: str, source: str) -> Array | None:
        """Target from source, if the two are joined."""
        above = set(self.lineage(target))
        common = next((frame for frame in self.lineage(source) if frame in above), None)
        if common is None:
            return None
        return np.linalg.inv(self._up_to(common, target)) @ self._up_to(common, source)

    def mounts(self, base: str, imu: str | None, mag: str | None) -> Mounts:
        """Drivers with no mount to tell of often name the base, so that counts as none."""
        return Mounts(*(self.lookup(base, f) if f and f != base else None for f in (imu, mag)))

    def _up_to(self, ancestor: str, frame: str) -> Array:
        matrix = np.eye(4)
        while frame != ancestor:
            frame, transform = self._edges[frame]
            matrix = _matrix(transform) @ matrix
        return matrix


def _matrix(transform: Any) -> Array:
    from scipy.spatial.transform import Rotation

    t, q, matrix = transform.translation, transform.rotation, np.eye(4)
    matrix[:3, :3] = Rotation.from_quat([q.x, q.y, q.z, q.w]).as_matrix()
    matrix[:3, 3] = t.x, t.y, t.z
    return matrix


def fill_transform(transform: Any, matrix: Array) -> None:
    """Set a geometry_msgs/Transform."""
    from scipy.spatial.transform import Rotation

    t, q = transform.translation, transform.rotation
    t.x, t.y, t.z = matrix[:3, 3].tolist()
    q.x, q.y, q.z, q.w = Rotation.from_matrix(matrix[:3, :3]).as_quat().tolist()
