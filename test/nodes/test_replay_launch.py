"""replay.launch.xml under the real launch system."""

import os
import tempfile
import unittest
from pathlib import Path

import pytest

pytest.importorskip("launch_ros", reason="needs launch_ros, from a full ROS 2")

from geometry_msgs.msg import PoseWithCovarianceStamped
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import AnyLaunchDescriptionSource
from launch_testing import post_shutdown_test
from launch_testing.actions import ReadyToTest
from launch_testing.asserts import assertExitCodes
from ros_support import assert_same_track, install, keep_ros_private, listen, simulate, wait

from launch import LaunchDescription
from magloc_ros.nodes.messages import read_fix
from magloc_ros.nodes.pacing import Echo
from magloc_ros.nodes.runtime import running


@pytest.mark.launch_test
def generate_test_description():
    scratch = tempfile.TemporaryDirectory()
    folder = Path(scratch.name)
    keep_ros_private(folder / "log")
    prefix, walker = install(folder), simulate(folder, robot=False)
    os.environ["AMENT_PREFIX_PATH"] = f"{prefix}{os.pathsep}{os.environ['AMENT_PREFIX_PATH']}"
    given = {"site": walker.site, "recording": walker.bag, "config": walker.config}
    given |= {"namespace": "phone", "method": "field", "rate": 20, "nodes": 5}
    replay = IncludeLaunchDescription(
        AnyLaunchDescriptionSource(str(prefix / "share/magloc_ros/launch/replay.launch.xml")),
        launch_arguments=[(name, str(value)) for name, value in given.items()],
    )
    return LaunchDescription([replay, ReadyToTest()]), {"walker": walker, "scratch": scratch}


class TestReplay(unittest.TestCase):
    def test_poses_follow_the_track(self, walker):
        with running("listener", ["--ros-args", "-r", "__ns:=/phone"]) as ros:
            poses = listen(ros, PoseWithCovarianceStamped, "magloc/pose")
            Echo(ros.node)
            wait(ros, lambda: poses and read_fix(poses[-1]).stamp > walker.track[-1, 0] - 1)
        assert_same_track([read_fix(pose) for pose in poses], walker.track)


@post_shutdown_test()
class TestShutdown(unittest.TestCase):
    def test_every_process_exits_cleanly(self, proc_info):
        assertExitCodes(proc_info)
