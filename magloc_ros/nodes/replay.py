"""A recording through the four nodes, each in a process of its own."""

from __future__ import annotations

import os
from pathlib import Path

from magloc_ros.nodes.children import quiet_in, replay_commands, started
from magloc_ros.nodes.pacing import Echo
from magloc_ros.nodes.runtime import running
from magloc_ros.nodes.topics import topics
from magloc_ros.samples import Fix, Pose
from magloc_ros.settings import Settings


def replay(site: Path, recording: Path, config: Path, rate: float) -> list[Fix]:
    """Everything that arrives on `magloc/pose`. `config` is a ROS parameter file."""
    poses: list[Fix] = []
    common, topic = quiet_in(f"replay_{os.getpid()}"), topics(wheeled=False)[Pose]
    with running("listener", common) as ros:
        topic.subscribe(ros.node, Settings(), lambda message: poses.append(topic.read(message)))
        Echo(ros.node)
        with started(replay_commands(site, recording, config, rate, common)) as children:
            ros.spin(lambda: any(child.poll() is not None for child in children.values()))
    return poses
