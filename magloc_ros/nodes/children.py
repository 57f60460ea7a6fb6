"""Nodes as child processes, kept to this computer."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from magloc_ros.errors import MaglocError
from magloc_ros.localizer import STAGES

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


def quiet_in(namespace: str) -> list[str]:
    return ["--ros-args", "-r", f"__ns:=/{namespace}", "--log-level", "warn"]


def node_commands(site: Path, options: Sequence[str]) -> dict[str, list[str]]:
    """`options` begin with `--ros-args`."""
    quoted = "site:='{}'".format(str(site).replace("'", "''"))
    node = [sys.executable, "-m", "magloc_ros.nodes"]
    return {stage: [*node, stage, *options, "-p", quoted] for stage in STAGES}


def replay_commands(
    site: Path, recording: Path, config: Path, rate: float, common: Sequence[str]
) -> dict[str, list[str]]:
    """The nodes, and a player that waits for them and for one listener."""
    options = [*common, "--params-file", str(config), "-p", "reliable_sensors:=true"]
    pace = ["--rate", str(rate), "--nodes", str(len(STAGES) + 1)]
    play = [sys.executable, "-m", "magloc_ros", "play", str(recording), *pace, *common]
    return {**node_commands(site, options), "play": play}


@contextmanager
def started(commands: Mapping[str, Sequence[str]]) -> Iterator[dict[str, subprocess.Popen[bytes]]]:
    """Processes that end with the block. It is an error if one has failed."""
    with ExitStack() as stack:
        children = {name: stack.enter_context(_child(each)) for name, each in commands.items()}
        yield children
        # One that has ended by itself is the cause; the others are stopped from here.
        first_ended = sorted(children, key=lambda name: children[name].poll() is None)
    for name in first_ended:
        if status := children[name].returncode:
            raise MaglocError(f"the {name} process ended with status {status}")


@contextmanager
def _child(command: Sequence[str]) -> Iterator[subprocess.Popen[bytes]]:
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    try:
        yield child
    finally:
        child.terminate()
        try:
            child.wait(_EXIT_S)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
