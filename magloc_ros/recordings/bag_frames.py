"""What a bag's TF and pose topics say: how the sensors sit, and where the device really was."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.highlevel import AnyReader

from magloc_ros.errors import MaglocError
from magloc_ros.frames import FrameTree, frame_name, yaw_of
from magloc_ros.recordings.bag_topics import (
    IMU,
    MAG,
    METRIC_FRAME,
    ODOM,
    TF,
    USUAL_TRUTH,
    Source,
    truth_sources,
)
from magloc_ros.recordings.limits import MAX_MESSAGES
from magloc_ros.samples import Array

TRUTH_PERIOD_S = 0.1
Row = tuple[float, float, float, float]


def stamp_ns(message: Any) -> int:
    """Zero where the driver left the header unset, or there is none."""
    stamp = getattr(getattr(message, "header", None), "stamp", None)
    return int(stamp.sec * 10**9 + stamp.nanosec) if stamp else 0


class Device:
    """`examples` holds a message of each type that the recording has."""

    def __init__(self, bag: AnyReader, examples: dict[str, Any]) -> None:
        self._bag, self._tree = bag, FrameTree()
        for topic, info in bag.topics.items():
            if topic.endswith("tf_static") and info.msgtype == TF:
                for _, message in self._messages(topic):
                    for each in message.transforms:
                        self._tree.add(each)
        self._frames = {kind: frame_name(m.header.frame_id) for kind, m in examples.items()}
        above = self._tree.lineage(self._frames[MAG])
        usual = next((f for f in above if f.rpartition("/")[2] == "base_link"), "base_link")
        self._base = (
            frame_name(examples[ODOM].child_frame_id) if ODOM in examples else ""
        ) or usual
        self.mounts = self._tree.mounts(self._base, self._frames.get(IMU), self._frames[MAG])

    def truth(
        self, path: Path, topics: Collection[str], waypoints: Source | None, stamps: Array
    ) -> Array | None:
        """Rows of t, x, y and yaw from the topic that is named, or else from a usual one.

        None where the bag's own waypoints serve. `stamps` are a sensor's; a latched pose from
        before them is no part of the recording.
        """
        sources = [source for source in truth_sources(self._bag) if source != waypoints]
        named = [source.topic for source in sources if source.is_among(topics)]
        if len(named) > 1:
            raise MaglocError(f"{path}: {' and '.join(named)} both give poses; name only one")
        if waypoints and not named:
            return None
        for topic in named or self._usual([source.topic for source in sources]):
            from_tf = self._bag.topics[topic].msgtype == TF
            found = self._from_tf(topic) if from_tf else self._from_poses(topic, bool(named))
            first, last = stamps.min(), stamps.max()
            rows = [row for row in found if first <= row[0] <= last]
            if len(rows) > 1:
                return np.array(rows)
            if named:
                what = f"transforms from {METRIC_FRAME} to {self._base}" if from_tf else "poses"
                raise MaglocError(f"{path}: {topic} holds under two {what} in the sensors' time")
        return None

    def _usual(self, topics: list[str]) -> list[str]:
        """Never our own estimate, which is on TF too, and never one of two robots' at a guess."""
        ours = any("/magloc/" in f"/{topic}" for topic in self._bag.topics)
        others = [topic for topic in topics if "/magloc/" not in f"/{topic}"]
        endings = [*["/tf"] * (not ours), *USUAL_TRUTH]
        found = ([topic for topic in others if f"/{topic}".endswith(end)] for end in endings)
        usual = [matches[0] for matches in found if len(matches) == 1]
        return [topic for topic in usual if self._bag.topics[topic].msgcount <= MAX_MESSAGES]

    def _from_poses(self, topic: str, any_frame: bool) -> Iterator[Row]:
        for received_ns, message in self._messages(topic):
            pose = getattr(message.pose, "pose", message.pose)
            x, y, yaw = pose.position.x, pose.position.y, yaw_of(pose.orientation)
            in_map = any_frame or message.header.frame_id.rpartition("/")[2] == METRIC_FRAME
            if in_map and math.isfinite(x + y):
                yield (stamp_ns(message) or received_ns) / 1e9, x, y, yaw

    def _from_tf(self, topic: str) -> Iterator[Row]:
        """At the stamps of the lowest moving link, since a localizer dates its own ahead."""
        moving: set[str] = set()
        due = -math.inf
        for received_ns, message in self._messages(topic):
            added = {
                frame_name(t.child_frame_id): t for t in message.transforms if self._tree.add(t)
            }
            moving |= added.keys()
            lowest = next((f for f in self._tree.lineage(self._base) if f in moving), "")
            if lowest not in added or (t := (stamp_ns(added[lowest]) or received_ns) / 1e9) < due:
                continue
            if (pose := self._tree.lookup(METRIC_FRAME, self._base)) is not None:
                due = t + TRUTH_PERIOD_S
                yield t, pose[0, 3], pose[1, 3], math.atan2(pose[1, 0], pose[0, 0])

    def _messages(self, topic: str) -> Iterator[tuple[int, Any]]:
        for connection, received_ns, raw in self._bag.messages(self._bag.topics[topic].connections):
            yield received_ns, self._bag.deserialize(raw, connection.msgtype)
