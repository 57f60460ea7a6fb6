"""`magloc run` and `magloc play`, seen by an independent subscriber."""

import math
import signal
from dataclasses import fields

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2 or the `ros` extra")

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import Odometry, Path
from rcl_interfaces.srv import DescribeParameters
from rig import assert_chain_gives_poses, assert_smooth, needs_tf, transforms
from ros_support import MAGLOC, assert_same_track, finish, listen, wait
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu
from std_srvs.srv import Empty

from magloc_ros.nodes.geometry import seconds
from magloc_ros.nodes.messages import read_fix, read_status, read_wheels
from magloc_ros.nodes.topics import latched
from magloc_ros.nodes.trail import SPACING_M
from magloc_ros.recordings.plain import write_plain
from magloc_ros.recordings.recording import Recording
from magloc_ros.samples import State
from magloc_ros.settings import Settings
from magloc_ros.settings.definition import parameter_name

RELIABLE = ("-p", "reliable_sensors:=true")


def play(start, recording):
    """The player waits for `magloc run` and for the test's own node."""
    return start([*MAGLOC, "play", recording, "--rate", "1000", "--nodes", "2"])


def run_through(ros, start, device, *ros_args):
    poses = listen(ros, PoseWithCovarianceStamped, "magloc/pose")
    command = [*MAGLOC, "run", device.site, "--config", device.config]
    start(command, *RELIABLE, *ros_args)
    finish(ros, play(start, device.bag))
    return [read_fix(pose) for pose in poses]


def excerpt(device, folder, begin_s, end_s):
    def cut(table):
        since = table[:, 0] - device.recording.mag[0, 0]
        return table[(since >= begin_s) & (since < end_s)]

    write_plain(Recording("part", cut(device.recording.mag), cut(device.recording.imu)), folder)
    return folder


@needs_tf
def test_a_walker_gets_poses_transforms_a_path_and_a_clock(ros, start, walker, namespace):
    from tf2_msgs.msg import TFMessage

    tf, paths = listen(ros, TFMessage, "/tf"), listen(ros, Path, "magloc/path")
    clock, imu = listen(ros, Clock, "/clock"), listen(ros, Imu, "imu/data")
    poses = run_through(ros, start, walker, "-p", "transform_tolerance:=0.5")

    assert_same_track(poses, walker.track)
    assert [seconds(m.header.stamp) for m in imu] == pytest.approx(walker.recording.imu[:, 0])
    assert seconds(clock[-1].clock) == pytest.approx(walker.recording.imu[-1, 0], abs=0.1)
    walked = transforms(tf, f"{namespace}/odom", f"{namespace}/base_link")
    assert_chain_gives_poses(transforms(tf, "map", f"{namespace}/odom"), walked, poses, 0.5)
    assert_smooth(walked)
    assert ros.node.count_subscribers(ros.node.resolve_topic_name("imu/data")) == 2

    paths.clear()
    wait(ros, lambda: paths)
    points = [complex(p.pose.position.x, p.pose.position.y) for p in paths[-1].poses]
    assert np.abs(np.diff(points)).min() >= SPACING_M
    assert abs(points[-1] - complex(poses[-1].x, poses[-1].y)) < SPACING_M
    late = listen(ros, PoseWithCovarianceStamped, "magloc/pose", latched())
    wait(ros, lambda: late)
    assert read_fix(late[0]).stamp == poses[-1].stamp


@needs_tf
def test_a_robot_keeps_its_own_odometry_transform(ros, start, robot, namespace):
    from tf2_msgs.msg import TFMessage

    tf, wheels = listen(ros, TFMessage, "/tf"), listen(ros, Odometry, "odom")
    reports = listen(ros, DiagnosticArray, "/diagnostics")
    poses = run_through(ros, start, robot, "-p", "transform_tolerance:=0.5")

    def own():
        return [s for report in reports for s in report.status if namespace in s.name]

    reports.clear()
    wait(ros, own)
    counts = {pair.key: pair.value for pair in own()[0].values}
    assert int(counts["odom (received)"]) == len(robot.recording.odom)
    assert int(counts["magloc/pose (sent)"]) == len(poses)

    assert_same_track(poses, robot.track)
    assert not len(transforms(tf, f"{namespace}/odom", f"{namespace}/base_link"))
    odometry = np.array([read_wheels(each)[:4] for each in wheels])
    assert_chain_gives_poses(transforms(tf, "map", f"{namespace}/odom"), odometry, poses, 0.5)


def test_poses_flow_without_tf2_msgs(ros, start, walker, tmp_path):
    without = "import sys; sys.modules['tf2_msgs'] = None"
    without += "; import magloc_ros.__main__"
    poses = listen(ros, PoseWithCovarianceStamped, "magloc/pose")
    node = start([MAGLOC[0], "-c", without, "run", walker.site, "--config", walker.config])
    finish(ros, play(start, excerpt(walker, tmp_path / "part", 0, 5)))
    assert len(poses) > 20
    assert node.log().count("tf2_msgs is not installed") == 1


def test_initial_pose_starts_tracking_and_the_service_ends_it(ros, start, walker, tmp_path):
    poses = listen(ros, PoseWithCovarianceStamped, "magloc/pose")
    statuses = listen(ros, DiagnosticArray, "magloc/status", latched(10))
    node = start([*MAGLOC, "run", walker.site], *RELIABLE)
    publisher = ros.node.create_publisher(PoseWithCovarianceStamped, "initialpose", 1)

    def send(frame, reply):
        message = PoseWithCovarianceStamped()
        message.header.frame_id = frame
        message.pose.pose.position.x, message.pose.pose.position.y = walker.start[:2].tolist()
        timer = ros.node.create_timer(0.5, lambda: publisher.publish(message))
        wait(ros, lambda: reply in node.log())
        timer.cancel()

    send("odom", "initialpose: ignoring it: its frame is 'odom'")
    send("map", "starting at")
    finish(ros, play(start, excerpt(walker, tmp_path / "first", 0, 5)))
    before = read_status(statuses[-1])
    assert before.state is State.TRACKING
    assert math.dist(read_fix(poses[0])[1:3], walker.start[:2]) < 0.5

    client = ros.node.create_client(Empty, "reinitialize_global_localization")
    wait(ros, client.service_is_ready)
    wait(ros, client.call_async(Empty.Request()).done)
    finish(ros, play(start, excerpt(walker, tmp_path / "second", 5, 7)))
    after = read_status(statuses[-1])
    assert (after.state, after.epoch > before.epoch) == (State.SEARCHING, True)
    assert read_fix(poses[-1]).stamp < walker.recording.mag[0, 0] + 6


def test_an_idle_node_describes_itself_and_names_what_is_silent(ros, start, walker, namespace):
    reports = listen(ros, DiagnosticArray, "/diagnostics")
    node = start([*MAGLOC, "run", walker.site], "-p", "use_sim_time:=true", "-p", "particle:=5")

    def ours():
        return [s for report in reports for s in report.status if s.name == f"{namespace}/magloc"]

    wait(ros, ours)
    assert ours()[0].level == DiagnosticStatus.WARN
    assert f"nothing on /{namespace}/imu/data, /{namespace}/imu/mag" in ours()[0].message
    assert "ignoring unknown parameters: particle\n" in node.log()

    client = ros.node.create_client(DescribeParameters, "magloc/describe_parameters")
    wait(ros, client.service_is_ready)
    names = [parameter_name(setting) for setting in fields(Settings)]
    answer = client.call_async(DescribeParameters.Request(names=[*names, "site"]))
    wait(ros, answer.done)
    described = {each.name: each for each in answer.result().descriptors}
    assert described.keys() == {*names, "site"}
    assert all(each.description and each.read_only for each in described.values())
    assert described["transform_tolerance"].floating_point_range[0].to_value == 10
    assert described["particles"].integer_range[0].from_value == 100


def test_the_player_waits_for_a_subscriber_and_stops_on_ctrl_c(ros, start, walker):
    player = start([*MAGLOC, "play", walker.bag])
    wait(ros, lambda: "waiting for a subscriber" in player.log())
    assert not ros.spin(lambda: "playing" in player.log(), 2)
    imu = listen(ros, Imu, "imu/data")
    wait(ros, lambda: imu)
    assert seconds(imu[0].header.stamp) == pytest.approx(walker.recording.imu[0, 0], abs=1e-6)
    player.send_signal(signal.SIGINT)
    finish(ros, player)
    assert len(imu) < len(walker.recording.imu)
