"""A recording through the four nodes, each in a process of its own, kept to this computer."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from magloc_ros.errors import MaglocError
from magloc_ros.localizer import STAGES
from magloc_ros.nodes.pacing import Echo
from magloc_ros.nodes.runtime import running
from magloc_ros.nodes.topics import topics
from magloc_ros.samples import Fix, Pose
from magloc_ros.settings import Settings

# The upper band of domains whose ports miss Linux's ephemeral range. Few robots use it.
_DOMAINS = range(215, 232)
_EXIT_S = 20.0


def isolate() -> None:
    """Put this process and its children on loopback, in a domain other than the user's."""
    others = [str(domain) for domain in _DOMAINS if str(domain) != os.environ.get("ROS_DOMAIN_ID")]
    os.environ["ROS_DOMAIN_ID"] = others[os.getpid() % len(others)]
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    for way_out in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(way_out, None)


def replay(site: Path, recording: Path, config: Path, rate: float) -> list[Fix]:
    """Everything that arrives on `magloc/pose`. `config` is a ROS parameter file."""
    common = ["--ros-args", "-r", f"__ns:=/replay_{os.getpid()}", "--log-level", "warn"]
    options = [*common, "--params-file", str(config), "-p", "reliable_sensors:=true"]
    options += ["-p", "site:='{}'".format(str(site).replace("'", "''"))]
    commands = {stage: ["magloc_ros.nodes", stage, *options] for stage in STAGES}
    pace = ["--rate", str(rate), "--nodes", str(len(STAGES) + 1)]  # and the listener
    commands["play"] = ["magloc_ros", "play", str(recording), *pace, *common]

    poses: list[Fix] = []
    topic = topics(wheeled=False)[Pose]
    with running("listener", common) as ros, ExitStack() as stack:
        topic.subscribe(ros.node, Settings(), lambda message: poses.append(topic.read(message)))
        Echo(ros.node)
        children = {name: stack.enter_context(_child(each)) for name, each in commands.items()}
        ros.spin(lambda: any(child.poll() is not None for child in children.values()))
        # The one that ended first is the cause; the others are stopped from here.
        first_ended = sorted(children, key=lambda name: children[name].returncode is None)
    for name in first_ended:
        if status := children[name].returncode:
            raise MaglocError(f"the {name} process ended with status {status}")
    return poses


@contextmanager
def _child(module_and_arguments: Sequence[str]) -> Iterator[subprocess.Popen[bytes]]:
    child = subprocess.Popen([sys.executable, "-m", *module_and_arguments])
    try:
        yield child
    finally:
        child.terminate()
        try:
            child.wait(_EXIT_S)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
