"""A bag's sensor messages and waypoints, as rows of numbers."""

from __future__ import annotations

import math
from array import array
from functools import reduce
from struct import Struct
from typing import Any, NamedTuple

import numpy as np
from rosbags.highlevel import AnyReader

from magloc_ros.frames import yaw_of
from magloc_ros.recordings.bag_frames import stamp_ns
from magloc_ros.recordings.bag_topics import IMU, MAG, ODOM, WAYPOINT, Source
from magloc_ros.samples import Array

_WIDTHS = {MAG: 4, IMU: 7, ODOM: 4, WAYPOINT: 4}
# Decoding all of a message takes most of the time. In ROS 1 and in little-endian CDR alike, the
# stamp is at byte 4, and these two types end with vectors that are each followed by a covariance.
_STAMP = Struct("<4xiI")
_ENDS = {MAG: Struct("<3d72x"), IMU: Struct("<4d64x4d64x")}


class Tables(NamedTuple):
    rows: list[Array]  # of the magnetometer, the IMU, the odometry and the waypoints
    examples: dict[str, Any]  # a message of each type that there is
    waypoint_frames: list[str]


def read_tables(bag: AnyReader, sources: dict[str, Source], shift_s: int) -> Tables:
    values = {kind: array("d") for kind in _WIDTHS}
    examples: dict[str, Any] = {}
    frames = []
    alike: dict[int, int] = {}  # by connection, the size of a message that `_ENDS` fits
    wanted = {source.topic for source in sources.values()}

    def add(kind: str, at_ns: int, numbers: tuple[float, ...]) -> None:
        if kind == IMU:  # a covariance that begins with -1 marks a vector as absent
            p, q, r, rate_mark, x, y, z, mark = numbers
            numbers = (math.nan if -1 in (rate_mark, mark) else x), y, z, p, q, r
        values[kind].extend(((at_ns - shift_s * 10**9) / 10**9, *numbers))

    for link, received_ns, raw in bag.messages([c for c in bag.connections if c.topic in wanted]):
        if alike.get(link.id) == len(raw):
            (seconds, ns), end = _STAMP.unpack_from(raw), _ENDS[link.msgtype]
            add(link.msgtype, seconds * 10**9 + ns or received_ns, end.unpack_from(raw, -end.size))
            continue
        outer: Any = bag.deserialize(raw, link.msgtype)
        for kind, source in sources.items():
            if source.topic == link.topic:
                message = examples[kind] = reduce(getattr, source.fields, outer)
                add(kind, stamp_ns(message) or stamp_ns(outer) or received_ns, _read(kind, message))
                if kind == WAYPOINT:
                    frames.append(message.header.frame_id)
        # CDR says its byte order at byte 1, and may be padded at its end.
        if link.msgtype in _ENDS and (not bag.is2 or (raw[1] == 1 and len(raw) % 8 == 4)):
            alike[link.id] = len(raw)
    return Tables([np.reshape(values[k], (-1, n)) for k, n in _WIDTHS.items()], examples, frames)


def _read(kind: str, message: Any) -> tuple[float, ...]:
    if kind == MAG:
        return _xyz(message.magnetic_field)
    if kind == IMU:
        return (
            *_xyz(message.angular_velocity), message.angular_velocity_covariance[0],
            *_xyz(message.linear_acceleration), message.linear_acceleration_covariance[0],
        )  # fmt: skip
    pose = message.pose.pose if kind == ODOM else message.pose
    return pose.position.x, pose.position.y, yaw_of(pose.orientation)


def _xyz(vector: Any) -> tuple[float, ...]:
    return vector.x, vector.y, vector.z
