"""Which of a bag's topics hold a recording."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from rosbags.highlevel import AnyReader
from rosbags.interfaces import Nodetype

from magloc_ros.errors import MaglocError
from magloc_ros.recordings.limits import MAX_MESSAGES

IMU = "sensor_msgs/msg/Imu"
MAG = "sensor_msgs/msg/MagneticField"
ODOM = "nav_msgs/msg/Odometry"
WAYPOINT = "geometry_msgs/msg/PoseStamped"
ESTIMATE = "geometry_msgs/msg/PoseWithCovarianceStamped"
TF = "tf2_msgs/msg/TFMessage"

# The first name of each type is the one written; reading prefers them in this order.
USUAL_TOPICS = {
    IMU: ("/imu/data", "/imu/data_raw"),
    MAG: ("/imu/mag",),
    ODOM: ("/odom",),
    WAYPOINT: ("/magloc/waypoints",),
}
# Where a bag with no waypoints has its truth: AMCL's and slam_toolbox's topics.
USUAL_TRUTH = ("/amcl_pose", "/pose")
# A waypoint's frame_id is one of these, then a slash and the floor if it has one.
METRIC_FRAME, GEOGRAPHIC_FRAME = "map", "wgs84"
# In the bag's custom data: whole seconds that were added to every stamp.
CLOCK_SHIFT_KEY = "magloc_clock_shift_s"

_log = logging.getLogger(__name__)


class Source(NamedTuple):
    topic: str
    fields: tuple[str, ...]  # the way down to the standard message inside a custom one

    def __str__(self) -> str:
        return ".".join([self.topic, *self.fields])

    def is_among(self, names: Collection[str]) -> bool:
        return any(
            name.lstrip("/") in (self.topic.lstrip("/"), str(self).lstrip("/")) for name in names
        )


def find_sources(path: Path, bag: AnyReader, topics: Collection[str]) -> dict[str, Source]:
    """The source of each message type that the bag has. Those named in `topics` win."""
    candidates = {kind: sorted(set(_candidates(bag, kind))) for kind in USUAL_TOPICS}
    every = sorted({source for sources in candidates.values() for source in sources})
    every += [source for source in truth_sources(bag) if source not in every]
    for name in topics:
        if not any(source.is_among([name]) for source in every):
            usable = ", ".join(map(str, every)) or "none"
            raise MaglocError(f"{path}: has no sensor topic {name}; it has {usable}")
    chosen = {
        kind: _choose(path, kind, [s for s in sources if s.is_among(topics)] or sources)
        for kind, sources in candidates.items()
        if sources
    }
    for source in chosen.values():
        if (count := bag.topics[source.topic].msgcount) > MAX_MESSAGES:
            raise MaglocError(
                f"{path}: {source.topic} has {count:,} messages, over the limit of "
                f"{MAX_MESSAGES:,}; split the recording"
            )
    if MAG not in chosen or not chosen.keys() & {IMU, ODOM}:
        lacking = f"{IMU} or {ODOM}" if MAG in chosen else f"{MAG} (magnetometer)"
        held = [topic for topic, info in bag.topics.items() if info.msgcount]
        content = f"its topics are {', '.join(held)}" if held else "it is empty"
        raise MaglocError(f"{path}: has no {lacking} messages; {content}")
    return chosen


def truth_sources(bag: AnyReader) -> list[Source]:
    """Every topic that may say where the device really was."""
    kinds = (WAYPOINT, ESTIMATE, TF)
    held = {c.topic for c in bag.connections if c.msgtype in kinds and c.msgcount}
    return [Source(topic, ()) for topic in sorted(held) if not topic.endswith("tf_static")]


def _candidates(bag: AnyReader, kind: str) -> Iterator[Source]:
    for connection in bag.connections:
        topic = "/" + connection.topic.lstrip("/")
        # Our own steps and heading have the types of odometry and an IMU, but are not sensors.
        wanted = topic.endswith(USUAL_TOPICS[kind]) if kind == WAYPOINT else "/magloc/" not in topic
        if wanted and connection.msgcount:
            for fields in _places(bag, connection.msgtype, kind):
                yield Source(connection.topic, fields)


def _places(bag: AnyReader, message_type: str, kind: str) -> Iterator[tuple[str, ...]]:
    if message_type == kind:
        yield ()
    elif message_type in bag.typestore.fielddefs:
        for name, (node, inner) in bag.typestore.fielddefs[message_type][1]:
            if node == Nodetype.NAME:
                yield from ((name, *rest) for rest in _places(bag, str(inner), kind))


def _choose(path: Path, kind: str, sources: list[Source]) -> Source:
    if len(sources) == 1:
        return sources[0]
    several = f"{path}: has several {kind} topics ({', '.join(map(str, sources))})"
    for usual in USUAL_TOPICS[kind]:
        exact = [source for source in sources if source.is_among([usual])]
        matches = exact or [source for source in sources if source.topic.endswith(usual)]
        if len(matches) == 1:
            _log.warning("%s; reading %s", several, matches[0])
            return matches[0]
        if matches:
            break
    raise MaglocError(f"{several}; choose one with --topic")
