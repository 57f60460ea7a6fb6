import math

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2 or the `ros` extra")

from geometry_msgs.msg import PoseWithCovarianceStamped
from rclpy.serialization import deserialize_message, serialize_message
from rosbags.typesys import Stores, get_typestore

from magloc_ros.errors import MaglocError
from magloc_ros.nodes.geometry import to_time
from magloc_ros.nodes.messages import read_start, read_status
from magloc_ros.nodes.topics import topics
from magloc_ros.nodes.wire import read_frame, read_imu
from magloc_ros.samples import Fix, Heading, Imu, Mag, Odometry, Start, State, Status
from magloc_ros.settings import Settings

STAMP = 1_700_000_000.125
COVARIANCE = np.array([[0.5, 0.1, 0.02], [0.1, 0.3, -0.01], [0.02, -0.01, 0.04]])


def on_the_wire(sample, wheeled=False):
    topic = topics(wheeled)[type(sample)]
    return deserialize_message(serialize_message(topic.write(sample, Settings())), topic.message)


@pytest.mark.parametrize(
    "sample",
    [
        Imu(STAMP, (np.float32(0.5), 1, 9.8), (0.1, 0.2, -0.3)),
        Mag(STAMP, (20.0, -5.0, -40)),
        Odometry(STAMP, 3, -4.0, 2.5, along_variance=0.01, across_variance=0.002),
        Odometry(STAMP, 3, -4.0, -0.7),
        Heading(STAMP, -3.0, 0.09),
        Fix(STAMP, np.float32(1.5), 2, 1.0, COVARIANCE),
    ],
)
def test_a_sample_survives_the_wire(sample):
    topic, message = topics(wheeled=False)[type(sample)], on_the_wire(sample)
    back = topic.read(serialize_message(message) if topic.raw else message)
    assert type(back) is type(sample)
    for sent, received in zip(sample, back, strict=True):
        np.testing.assert_allclose(received, sent, rtol=0, atol=1e-12)


SENSORS = [Imu(-2.75, (0.5, 1.0, 9.8), (0.1, 0.2, -0.3)), Mag(STAMP, (32.0, -8.0, -64.0))]


@pytest.mark.parametrize("sample", SENSORS)
@pytest.mark.parametrize("frame", [*("x" * length for length in range(9)), "röbot/imu"])
def test_a_sensor_is_read_whatever_its_padding_and_byte_order(sample, frame):
    topic, message = topics(wheeled=False)[type(sample)], on_the_wire(sample)
    message.header.frame_id = frame
    little, name = serialize_message(message), f"sensor_msgs/msg/{topic.message.__name__}"
    store = get_typestore(Stores.ROS2_JAZZY)
    big = bytes(store.serialize_cdr(store.deserialize_cdr(little, name), name, little_endian=False))
    for data in (little, big):
        assert deserialize_message(data, topic.message) == message
        assert (topic.read(data), read_frame(data)) == (sample, frame)


@pytest.mark.parametrize("sample", SENSORS)
def test_a_sensors_broken_bytes_are_refused(sample):
    data = serialize_message(on_the_wire(sample))
    too_long_a_frame = data[:12] + b"\xff" * 4 + data[16:]
    for broken in (b"", data[:10], data[:40], b"\0\7" + data[2:], too_long_a_frame):
        with pytest.raises(MaglocError, match="CDR"):
            topics(wheeled=False)[type(sample)].read(broken)


@pytest.mark.parametrize("part", ["angular_velocity", "linear_acceleration"])
def test_an_imu_that_lacks_a_part_is_refused(part):
    message = on_the_wire(SENSORS[0])
    getattr(message, f"{part}_covariance")[0] = -1.0
    with pytest.raises(MaglocError, match="absent"):
        read_imu(serialize_message(message))


@pytest.mark.parametrize("state", State)
def test_a_status_survives_the_wire(state):
    status = Status(STAMP, state, "B1", 7)
    assert read_status(on_the_wire(status)) == status


def test_a_foreign_status_is_refused():
    message = on_the_wire(Status(STAMP, State.LOST, "", 0))
    message.status = []
    with pytest.raises(MaglocError, match="state"):
        read_status(message)


def test_messages_keep_ros_conventions():
    assert on_the_wire(Mag(STAMP, (50.0, 0.0, 0.0))).magnetic_field.x == 50e-6
    pose = on_the_wire(Fix(STAMP, 1.0, 2.0, math.pi / 2, COVARIANCE))
    assert pose.header.frame_id == "map"
    assert pose.pose.pose.orientation.z == pytest.approx(math.sqrt(0.5))
    assert pose.pose.covariance[[0, 1, 5, 7, 35]].tolist() == [0.5, 0.1, 0.02, 0.3, 0.04]
    assert (pose.pose.covariance[::7] > 0).all()
    northward = on_the_wire(Odometry(STAMP, 0.0, 0.0, math.pi / 2, 0.04, 0.01))
    assert northward.pose.covariance[[0, 7]] == pytest.approx([0.01, 0.04])


def test_a_wheel_drivers_covariance_is_not_taken_for_that_of_one_move():
    message = on_the_wire(Odometry(STAMP, 1.0, 2.0, 0.0), wheeled=True)
    message.pose.covariance[::7] = 25.0
    assert topics(wheeled=True)[Odometry].read(message) == Odometry(STAMP, 1.0, 2.0, 0.0)


def test_rounding_carries_into_the_seconds():
    time = to_time(4.9999999999)
    assert (time.sec, time.nanosec) == (5, 0)


def initial_pose(frame="map", x=1.0, w=1.0, variance=0.0, yaw_variance=0.0):
    message = PoseWithCovarianceStamped()
    message.header.frame_id = frame
    message.pose.pose.position.x, message.pose.pose.orientation.w = x, w
    message.pose.covariance[[0, 7, 35]] = variance, variance, yaw_variance
    return message


@pytest.mark.parametrize(
    ("fields", "start"),
    [
        ({}, Start(1, 0, 0)),
        ({"frame": "/map", "variance": -1, "yaw_variance": -1}, Start(1, 0, 0)),
        ({"variance": 0.25, "yaw_variance": 0.0625}, Start(1, 0, 0, 0.5, 0.25)),
        ({"w": 0.0}, Start(1, 0, None)),
        ({"yaw_variance": 100}, Start(1, 0, None, yaw_sigma=np.pi)),
    ],
)
def test_an_initial_pose_becomes_a_start(fields, start):
    assert read_start(initial_pose(**fields), Settings()) == start


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"frame": "odom"}, "'odom'"), ({"x": math.nan}, "NaN"), ({"variance": math.inf}, "NaN")],
)
def test_a_bad_initial_pose_is_refused(fields, cause):
    with pytest.raises(MaglocError, match=cause):
        read_start(initial_pose(**fields), Settings())
