"""A robot with no IMU and an upside-down magnetometer on an arm, over DDS."""

from dataclasses import replace

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2 or the `ros` extra")

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseWithCovarianceStamped, TransformStamped
from rig import assert_chain_gives_poses, during, needs_tf, rig_for, sigmas
from ros_support import wait
from support import errors

from magloc_ros.nodes.geometry import set_numbers, set_yaw
from magloc_ros.nodes.topics import latched
from magloc_ros.samples import Mag, Odometry
from magloc_ros.simulation.scenario import visit

pytestmark = needs_tf
LEVER_M = -0.4 + 0.25j


@pytest.fixture(scope="module")
def lap():
    recording, truth = visit(robot=True, shunting=True, lever_m=LEVER_M, odom_hz=10, mag_hz=10)
    return replace(recording, mag=recording.mag * [1, 1, -1, -1]), truth


@pytest.fixture(scope="module")
def running_rig(robot, lap, tmp_path_factory):
    """It is told of the mount and of the start before any odometry."""
    from tf2_msgs.msg import TFMessage

    settings = "-p", "reliable_sensors:=true", "-p", "use_sim_time:=true"
    with rig_for(tmp_path_factory.mktemp("rig"), *settings) as rig:
        arm, flip = TransformStamped(child_frame_id="arm"), TransformStamped(child_frame_id="mag")
        arm.header.frame_id, flip.header.frame_id = "chassis", "arm"
        set_numbers(arm.transform.translation, LEVER_M.real, LEVER_M.imag)
        flip.transform.rotation.x, flip.transform.rotation.w = 1.0, 0.0
        static = rig.ros.node.create_publisher(TFMessage, "/tf_static", latched())
        static.publish(TFMessage(transforms=[arm, flip]))
        rig.offer(Odometry, Mag)
        starts = rig.ros.node.create_publisher(PoseWithCovarianceStamped, "initialpose", 1)
        rig.start(robot.site, "magloc")
        start = PoseWithCovarianceStamped()
        start.header.frame_id, start.pose.covariance[::7] = "map", 0.01
        set_numbers(start.pose.pose.position, *lap[1][0, 1:3])
        set_yaw(start.pose.pose.orientation, lap[1][0, 3])
        timer = rig.ros.node.create_timer(0.2, lambda: starts.publish(start))
        wait(rig.ros, lambda: "starting at" in rig.log())
        timer.cancel()
        yield rig


@pytest.fixture
def rig(running_rig):
    running_rig.forget()
    return running_rig


def in_own_frames(sample, message):
    message.header.frame_id = "mag" if type(sample) is Mag else "wheels"
    if type(sample) is Odometry:
        message.child_frame_id = "chassis"
        message.pose.covariance[0] = -1
    return [message]


def test_the_mount_and_the_frames_are_the_robots_own(rig, lap):
    recording, truth = lap
    rig.play(during(recording, until=45), in_own_frames)
    assert rig.poses()[0].stamp < 1
    assert len(rig.poses()) > 400
    assert errors(rig.poses(), truth).mean() < 0.2
    assert_chain_gives_poses(rig.transforms("map", "wheels"), recording.odom, rig.poses(), 1.0)
    assert not len(rig.transforms("wheels", "chassis"))
    assert "chassis to mag" in [pair.value for pair in rig.report(lambda _: True).values]


def test_a_zero_quaternion_and_a_gap_in_the_odometry(rig, lap):
    def edit(sample, message):
        if type(sample) is Odometry and 6 < sample.stamp < 11:
            message.pose.pose.orientation.z = message.pose.pose.orientation.w = 0.0
        return in_own_frames(sample, message)

    rig.play(during(lap[0], until=25), edit)
    rig.assert_on_track(lap[1], 25)
    assert sigmas(rig.poses(11)[:1]) > 1.5 * sigmas(rig.poses(until=6)[-1:])
    rig.assert_told("zero quaternion", "odom: a gap")
    assert "imu/mag: a gap" not in rig.log()


def test_zero_stamps_are_taken_from_the_simulated_clock(rig, lap):
    def edit(sample, message):
        if sample.stamp > 3:
            message.header.stamp = Time()
        return in_own_frames(sample, message)

    rig.play(during(lap[0], until=12), edit, tick_s=0)
    rig.assert_on_track(lap[1], 12)
    rig.assert_told("odom: the stamps are zero", "imu/mag: the stamps are zero")


def test_on_a_walkers_site_it_warns_and_names_a_topic_that_never_comes(walker, lap, tmp_path):
    with rig_for(tmp_path, "-p", "motion:=odometry") as rig:
        rig.offer(Odometry)
        rig.start(walker.site, "magloc")
        rig.play(s for s in during(lap[0], until=3) if type(s) is Odometry)
        missing = f"nothing has arrived on /{rig.namespace}/imu/mag"
        wait(rig.ros, lambda: missing in rig.log())
        rig.assert_told("the field differs with height")
        assert f"/{rig.namespace}/imu/mag" in rig.report(lambda _: True).message
        assert rig.log().count("nothing has arrived") == 1
        assert not np.size(rig.poses())
