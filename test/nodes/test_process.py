"""How the executables stop."""

import os
import signal
import time

import pytest
from ros_support import MAGLOC, NODE, PATIENCE_S, needs_ros, wait

from magloc_ros.localizer import STAGES

pytestmark = needs_ros


@pytest.mark.parametrize("impatient", [False, True])
def test_ctrl_c_stops_every_node_cleanly(ros, start, walker, impatient):
    nodes = [start([*NODE, stage], "-p", f"site:={walker.site}") for stage in STAGES]
    nodes.append(start([*MAGLOC, "run", walker.site]))
    ready = ros.node.resolve_topic_name("magloc/_tick")
    wait(ros, lambda: ros.node.count_subscribers(ready) > len(nodes))  # the test's node is one
    for node in nodes:
        node.send_signal(signal.SIGINT)
    deadline = time.monotonic() + PATIENCE_S
    while impatient and any(node.poll() is None for node in nodes) and time.monotonic() < deadline:
        time.sleep(0.02)
        for node in nodes:
            node.send_signal(signal.SIGINT)
    assert [node.wait(PATIENCE_S) for node in nodes] == [0] * len(nodes)
    assert all("[INFO]" in line for node in nodes for line in node.log().splitlines())


def test_the_locator_has_its_compiled_code_before_any_sample(ros, start, walker):
    telling = os.environ | {"NUMBA_DEBUG_CACHE": "1", "PYTHONUNBUFFERED": "1"}
    node = start([*NODE, "locator"], "-p", f"site:={walker.site}", env=telling)
    wait(ros, lambda: ros.node.count_subscribers(ros.node.resolve_topic_name("imu/mag")))
    assert "[cache] data" in node.log()


@pytest.mark.parametrize(
    ("stage", "ros_args", "cause"),
    [
        ("locator", [], "the site parameter is missing"),
        ("fusion", ["-p", "site:=/no/such/site"], "/no/such/site"),
        ("steps", ["-p", "particles:=5"], "particles must be from 100"),
        ("heading", ["-p", "tf_broadcast:=maybe"], "tf_broadcast must be of type bool"),
        ("steps", ["--params-file", "/no/such.yaml"], "/no/such.yaml"),
        ("steps", ["--frobnicate"], "--frobnicate"),
        ("walker", [], "usage"),
    ],
)
def test_a_bad_start_gives_one_clear_line(start, stage, ros_args, cause):
    node = start([*NODE, stage], *ros_args)
    assert node.wait(PATIENCE_S) == 2
    (line,) = (line for line in node.log().splitlines() if "[rcl]" not in line)
    assert cause in line


def test_an_initial_pose_off_the_map_stops_the_locator(start, walker):
    far = "-p", "set_initial_pose:=true", "-p", "initial_pose.x:=500.0"
    node = start([*NODE, "locator"], "-p", f"site:={walker.site}", *far)
    assert node.wait(PATIENCE_S) == 2
    assert node.log() == "magloc-node: initial_pose is over 5 m from any surveyed ground\n"
