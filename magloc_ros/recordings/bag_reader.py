"""ROS 1 bags and rosbag2 in sqlite3 or MCAP, read without ROS."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_typestore

from magloc_ros.errors import MaglocError
from magloc_ros.recordings.bag_frames import Device
from magloc_ros.recordings.bag_tables import read_tables
from magloc_ros.recordings.bag_topics import (
    CLOCK_SHIFT_KEY,
    GEOGRAPHIC_FRAME,
    WAYPOINT,
    find_sources,
)
from magloc_ros.recordings.correction import mounted
from magloc_ros.recordings.recording import Recording, Waypoints
from magloc_ros.recordings.tidying import tidy_samples, tidy_waypoints
from magloc_ros.recordings.validation import FIELD_RANGE_UT, median_magnitude
from magloc_ros.samples import Array

# What rosbags says of a file that lacks its index, and the command that mends it.
_UNFINISHED = {
    "File end magic is invalid": "mcap recover FILE.mcap -o NEW.mcap",
    "Bag is not indexed": "rosbag reindex FILE",
    "Bag index looks damaged": "rosbag reindex FILE",
}


def read_bag(path: Path, topics: Collection[str] = ()) -> Recording:
    if path.suffix == ".active":
        raise _unfinished(path, "`rosbag reindex FILE` and then `rosbag fix FILE NEW.bag`")
    # rosbags would pass over the messages that are still in SQLite's log.
    logs = path.glob("*.db3-wal") if path.is_dir() else [Path(f"{path}-wal")]
    if any(log.exists() and log.stat().st_size for log in logs):
        raise _unfinished(path, "`sqlite3 FILE.db3 'pragma wal_checkpoint'`")
    try:
        # Older sqlite3 bags carry no type definitions.
        with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_JAZZY)) as bag:
            return _read(path, bag, topics)
    except MaglocError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())
        for sign, command in _UNFINISHED.items():
            if sign in cause:
                raise _unfinished(path, f"`{command}`") from error
        # Damage surfaces from SQLite, three decompressors and the parsers, with no common base.
        raise MaglocError(f"{path}: is not a readable bag: {cause}") from error


def _unfinished(path: Path, remedy: str) -> MaglocError:
    return MaglocError(
        f"{path}: is an unfinished bag: its recorder is still running or was killed, or the copy "
        f"is cut short; save what it holds with {remedy}"
    )


def _read(path: Path, bag: AnyReader, topics: Collection[str]) -> Recording:
    sources = find_sources(path, bag, topics)
    tables = read_tables(bag, sources, _clock_shift_s(bag))
    (mag, imu, odom, marks), frames = tables.rows, tables.waypoint_frames
    device = Device(bag, tables.examples)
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


def _clock_shift_s(bag: AnyReader) -> int:
    reader = bag.readers[0]
    custom = reader.storage.metadata.custom if isinstance(reader, Reader) else None
    return int((custom or {}).get(CLOCK_SHIFT_KEY, 0))


def _in_microtesla(mag: Array) -> Array:
    """Some drivers put microtesla in the tesla field; no place on Earth has several tesla."""
    if len(mag) and median_magnitude(mag[:, 1:]) >= FIELD_RANGE_UT[0]:
        return mag
    return np.column_stack([mag[:, 0], mag[:, 1:] * 1e6])
