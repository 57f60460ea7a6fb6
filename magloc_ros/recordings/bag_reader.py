"""ROS 1 bags and rosbag2 in sqlite3 or MCAP, read without ROS."""

from __future__ import annotations

import math
from array import array
from collections.abc import Collection, Iterator
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_typestore

from magloc_ros.errors import MaglocError
from magloc_ros.frames import yaw_of
from magloc_ros.recordings.bag_frames import Device, stamp_ns
from magloc_ros.recordings.bag_topics import (
    CLOCK_SHIFT_KEY,
    GEOGRAPHIC_FRAME,
    IMU,
    MAG,
    ODOM,
    WAYPOINT,
    Source,
    find_sources,
)
from magloc_ros.recordings.correction import mounted
from magloc_ros.recordings.recording import Recording, Waypoints
from magloc_ros.recordings.tidying import tidy_samples, tidy_waypoints
from magloc_ros.recordings.validation import FIELD_RANGE_UT, median_magnitude
from magloc_ros.samples import Array, Vector

_WIDTHS = {MAG: 4, IMU: 7, ODOM: 4, WAYPOINT: 4}


def read_bag(path: Path, topics: Collection[str] = ()) -> Recording:
    try:
        # Older sqlite3 bags carry no type definitions.
        with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_JAZZY)) as bag:
            return _read(path, bag, topics)
    except MaglocError:
        raise
    except Exception as error:
        # Damage surfaces from SQLite, three decompressors and the parsers, with no common base.
        raise MaglocError(f"{path}: is not a readable bag: {error}") from error


def _read(path: Path, bag: AnyReader, topics: Collection[str]) -> Recording:
    sources, shift_s = find_sources(path, bag, topics), _clock_shift_s(bag)
    values = {kind: array("d") for kind in _WIDTHS}
    frames: list[str] = []
    last: dict[str, Any] = {}
    for kind, at_ns, message in _messages(bag, sources):
        values[kind].extend(((at_ns - shift_s * 10**9) / 10**9, *_numbers(kind, message)))
        last[kind] = message
        if kind == WAYPOINT:
            frames.append(message.header.frame_id)
    mag, imu, odom, marks = (np.reshape(values[k], (-1, width)) for k, width in _WIDTHS.items())
    device = Device(bag, last)
    waypoints = Waypoints(
        marks,
        floors=tuple(frame.partition("/")[2] for frame in frames),
        geographic=any(frame.partition("/")[0] == GEOGRAPHIC_FRAME for frame in frames),
    )
    if (rows := device.truth(path, topics, sources.get(WAYPOINT), mag[:, 0])) is not None:
        waypoints = Waypoints(rows, ("",) * len(rows))
    recording = Recording(
        str(path),
        mag=_in_microtesla(tidy_samples(mag, f"{path}: magnetometer")),
        imu=tidy_samples(imu, f"{path}: IMU"),
        odom=tidy_samples(odom, f"{path}: odometry"),
        waypoints=tidy_waypoints(waypoints, str(path)),
    )
    return mounted(recording, device.mounts)


def _messages(bag: AnyReader, sources: dict[str, Source]) -> Iterator[tuple[str, int, Any]]:
    """The type, stamp and content of each standard message that is part of the recording."""
    wanted = {source.topic for source in sources.values()}
    for connection, received_ns, raw in bag.messages(
        [c for c in bag.connections if c.topic in wanted]
    ):
        outer = bag.deserialize(raw, connection.msgtype)
        for kind, source in sources.items():
            if source.topic == connection.topic:
                message = reduce(getattr, source.fields, outer)
                yield kind, stamp_ns(message) or stamp_ns(outer) or received_ns, message


def _clock_shift_s(bag: AnyReader) -> int:
    reader = bag.readers[0]
    custom = reader.storage.metadata.custom if isinstance(reader, Reader) else None
    return int((custom or {}).get(CLOCK_SHIFT_KEY, 0))


def _numbers(kind: str, message: Any) -> tuple[float, ...]:
    if kind == MAG:
        return _xyz(message.magnetic_field)
    if kind == IMU:
        return (
            *_if_present(message.linear_acceleration, message.linear_acceleration_covariance),
            *_if_present(message.angular_velocity, message.angular_velocity_covariance),
        )
    pose = message.pose.pose if kind == ODOM else message.pose
    return pose.position.x, pose.position.y, yaw_of(pose.orientation)


def _xyz(vector: Any) -> Vector:
    return vector.x, vector.y, vector.z


def _if_present(vector: Any, covariance: Array) -> Vector:
    return (math.nan, math.nan, math.nan) if covariance[0] == -1 else _xyz(vector)


def _in_microtesla(mag: Array) -> Array:
    """Some drivers put microtesla in the tesla field; no place on Earth has several tesla."""
    if len(mag) and median_magnitude(mag[:, 1:]) >= FIELD_RANGE_UT[0]:
        return mag
    return np.column_stack([mag[:, 0], mag[:, 1:] * 1e6])
