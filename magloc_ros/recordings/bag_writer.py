"""A recording as a rosbag2 in MCAP, written without ROS."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator
from itertools import repeat
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import (
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.stores import ros2_jazzy as ros

from magloc_ros.errors import MaglocError
from magloc_ros.frames import MOUNTED_FRAMES, fill_transform
from magloc_ros.output import replacing_folder
from magloc_ros.recordings.bag_topics import (
    CLOCK_SHIFT_KEY,
    GEOGRAPHIC_FRAME,
    IMU,
    MAG,
    METRIC_FRAME,
    ODOM,
    TF,
    USUAL_TOPICS,
    WAYPOINT,
)
from magloc_ros.recordings.correction import as_measured
from magloc_ros.recordings.recording import Recording
from magloc_ros.samples import Array

_Vector3 = ros.geometry_msgs__msg__Vector3
_Quaternion = ros.geometry_msgs__msg__Quaternion
_Header = ros.std_msgs__msg__Header
_LAST_ROS_SECOND = 2**31 - 1
_BAG_SUFFIXES = (".mcap", ".db3", ".zstd", ".db3-shm", ".db3-wal")


def write_bag(recording: Recording, path: Path) -> None:
    """`path` is a folder. An earlier bag there is replaced; anything else is refused."""
    recording = as_measured(recording)
    tables = {
        MAG: recording.mag,
        IMU: recording.imu,
        ODOM: recording.odom,
        WAYPOINT: recording.waypoints.rows,
    }
    stamps = {kind: table[:, 0] for kind, table in tables.items() if len(table)}
    # ROS time cannot be negative.
    shift_s = max(0, -math.floor(min(t[0] for t in stamps.values())))
    if max(t[-1] for t in stamps.values()) + shift_s >= _LAST_ROS_SECOND:
        raise MaglocError(f"{recording.name}: its stamps pass {_LAST_ROS_SECOND} s, a bag's limit")

    typestore = get_typestore(Stores.ROS2_JAZZY)
    with replacing_folder(path) as draft:
        _refuse_other_content(path)
        draft.rmdir()  # the writer insists on making the folder itself
        with Writer(draft, version=8, storage_plugin=StoragePlugin.MCAP) as bag:
            bag.set_custom_data(CLOCK_SHIFT_KEY, str(shift_s))
            connections = {
                kind: bag.add_connection(USUAL_TOPICS[kind][0], kind, typestore=typestore)
                for kind in stamps
            }
            if (static := _static(recording)).transforms:
                link = bag.add_connection(
                    "/tf_static", TF, typestore=typestore, offered_qos_profiles=[_latched()]
                )
                first_ns = math.floor(min(t[0] for t in stamps.values()) + shift_s) * 10**9
                bag.write(link, first_ns, typestore.serialize_cdr(static, TF))
            streams = [_messages(recording, kind, tables[kind], shift_s) for kind in stamps]
            for stamp_ns, kind, message in heapq.merge(*streams, key=itemgetter(0)):
                bag.write(connections[kind], stamp_ns, typestore.serialize_cdr(message, kind))


def _refuse_other_content(folder: Path) -> None:
    files = list(folder.iterdir()) if folder.exists() else []
    metadata = folder / "metadata.yaml"
    is_bag = metadata.is_file() and b"rosbag2_bagfile_information" in metadata.read_bytes()
    for file in files:
        if not (is_bag and file.is_file() and (file == metadata or file.suffix in _BAG_SUFFIXES)):
            raise MaglocError(
                f"{folder}: holds {file.name}, which is not part of a bag; name another folder"
            )


def _messages(
    recording: Recording, kind: str, table: Array, shift_s: int
) -> Iterator[tuple[int, str, Any]]:
    build = {MAG: _mag, IMU: _imu, ODOM: _odometry, WAYPOINT: _waypoint}[kind]
    for row, frame in zip(table, _frames(recording, kind), strict=False):
        t, *values = row.tolist()
        # Whole seconds go apart, since a float of nanoseconds since 1970 would lose digits.
        stamp_ns = (math.floor(t) + shift_s) * 10**9 + round(t % 1 * 1e9)
        header = _Header(ros.builtin_interfaces__msg__Time(*divmod(stamp_ns, 10**9)), frame)
        yield stamp_ns, kind, build(header, values)


def _frames(recording: Recording, kind: str) -> Iterator[str]:
    if kind == WAYPOINT:
        frame = GEOGRAPHIC_FRAME if recording.waypoints.geographic else METRIC_FRAME
        return (f"{frame}/{floor}" if floor else frame for floor in recording.waypoints.floors)
    for sensor, mount, frame in zip((IMU, MAG), recording.mounts, MOUNTED_FRAMES, strict=True):
        if kind == sensor and mount is not None:
            return repeat(frame)
    return repeat("odom" if kind == ODOM else "imu_link")


def _static(recording: Recording) -> ros.tf2_msgs__msg__TFMessage:
    header, transforms = _Header(ros.builtin_interfaces__msg__Time(0, 0), "base_link"), []
    for mount, frame in zip(recording.mounts, MOUNTED_FRAMES, strict=True):
        if mount is not None:
            transform = ros.geometry_msgs__msg__Transform(
                _Vector3(0, 0, 0), _Quaternion(0, 0, 0, 1)
            )
            fill_transform(transform, mount)
            transforms.append(ros.geometry_msgs__msg__TransformStamped(header, frame, transform))
    return ros.tf2_msgs__msg__TFMessage(transforms)


def _latched() -> Qos:
    unset = QosTime(0, 0)
    return Qos(
        QosHistory.KEEP_LAST, 1, QosReliability.RELIABLE, QosDurability.TRANSIENT_LOCAL,
        unset, unset, QosLiveliness.AUTOMATIC, unset, False,
    )  # fmt: skip


def _mag(header: _Header, field_ut: list[float]) -> object:
    tesla = _Vector3(*(axis / 1e6 for axis in field_ut))
    return ros.sensor_msgs__msg__MagneticField(header, tesla, np.zeros(9))


def _imu(header: _Header, values: list[float]) -> object:
    unknown, absent = np.zeros(9), np.zeros(9)
    absent[0] = -1
    return ros.sensor_msgs__msg__Imu(
        header=header,
        orientation=_Quaternion(0.0, 0.0, 0.0, 1.0),
        orientation_covariance=absent,
        angular_velocity=_Vector3(*values[3:]),
        angular_velocity_covariance=unknown,
        linear_acceleration=_Vector3(*values[:3]),
        linear_acceleration_covariance=unknown,
    )


def _odometry(header: _Header, values: list[float]) -> object:
    zero, unknown = _Vector3(0.0, 0.0, 0.0), np.zeros(36)
    twist = ros.geometry_msgs__msg__Twist(zero, zero)
    return ros.nav_msgs__msg__Odometry(
        header=header,
        child_frame_id="base_link",
        pose=ros.geometry_msgs__msg__PoseWithCovariance(_pose(*values), unknown),
        twist=ros.geometry_msgs__msg__TwistWithCovariance(twist, unknown),
    )


def _waypoint(header: _Header, values: list[float]) -> object:
    return ros.geometry_msgs__msg__PoseStamped(header, _pose(*values))


def _pose(x: float, y: float, yaw: float) -> ros.geometry_msgs__msg__Pose:
    z, w = (0.0, 0.0) if math.isnan(yaw) else (math.sin(yaw / 2), math.cos(yaw / 2))
    position = ros.geometry_msgs__msg__Point(x, y, 0.0)
    return ros.geometry_msgs__msg__Pose(position, _Quaternion(0.0, 0.0, z, w))
