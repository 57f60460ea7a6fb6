import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from magloc_ros.errors import MaglocError
from magloc_ros.recordings import bag_topics
from magloc_ros.recordings.bag_topics import IMU, MAG, ODOM
from magloc_ros.recordings.bag_writer import write_bag
from magloc_ros.recordings.reader import read_recording
from magloc_ros.recordings.recording import Recording, Waypoints
from magloc_ros.simulation import scenario

PACK = "acme/msg/Pack"


def short(*, robot=False, begin=100.0):
    """Two seconds, the first sample of the field at `begin`, with two waypoints."""
    full = scenario.visit(robot=robot)[0]
    tables = [t[(t[:, 0] > 9) & (t[:, 0] < 11)] for t in (full.mag, full.imu, full.odom)]
    first = tables[0][0, 0]
    for table in tables:
        table[:, 0] = table[:, 0] - first + begin
    marks = np.array([[begin, 11.1, 49.4, np.nan], [begin + 1.5, 11.2, 49.5, -2.5]])
    return Recording("short", *tables, Waypoints(marks, ("wing/B1", ""), geographic=not robot))


def foreign_bag(path, topics, *, field=(5e-6, 2e-5, -4e-5), stamped=True):
    """A second at 50 Hz, received 7 s late. The x acceleration is the topic's place in `topics`."""
    ros1 = path.suffix == ".bag"
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    store.register(get_types_from_msg("sensor_msgs/Imu imu\nsensor_msgs/MagneticField mag", PACK))
    types = {name.rpartition("/")[2]: kind for name, kind in store.types.items()}
    vector, unknown = types["Vector3"], np.zeros(9)

    def message(kind, ns, place):
        stamp = store.types["builtin_interfaces/msg/Time"](*divmod(ns * stamped, 10**9))
        header = types["Header"](*[0] * ros1, stamp, "device")
        still, level = vector(0, 0, 0), types["Quaternion"](0, 0, 0, 1)
        imu = types["Imu"](header, level, unknown, still, unknown, vector(place, 0, 9), unknown)
        mag = types["MagneticField"](header, vector(*field), unknown)
        pose = types["Pose"](types["Point"](place, 2, 0), types["Quaternion"](0, 0, 0.6, 0.8))
        odom = types["Odometry"](
            header,
            "base_link",
            types["PoseWithCovariance"](pose, np.zeros(36)),
            types["TwistWithCovariance"](types["Twist"](still, still), np.zeros(36)),
        )
        return {IMU: imu, MAG: mag, ODOM: odom, PACK: types["Pack"](imu, mag)}[kind]

    serialize = store.serialize_ros1 if ros1 else store.serialize_cdr
    with rosbag1.Writer(path) if ros1 else rosbag2.Writer(path, version=9) as bag:
        connections = [bag.add_connection(*item, typestore=store) for item in topics.items()]
        for ns in range(10**10, 11 * 10**9, 2 * 10**7):
            for place, connection in enumerate(connections):
                raw = serialize(message(connection.msgtype, ns, place), connection.msgtype)
                bag.write(connection, ns + 7 * 10**9, raw)
    return path


@pytest.mark.parametrize("robot", [False, True])
@pytest.mark.parametrize("begin", [-3.25, 0, 1.7e9])
def test_a_written_bag_reads_back_the_same(tmp_path, robot, begin):
    written = short(robot=robot, begin=begin)
    write_bag(written, tmp_path / "bag")
    read = read_recording(tmp_path / "bag")
    for table in ("mag", "imu", "odom"):
        np.testing.assert_allclose(getattr(read, table), getattr(written, table), 0, 1e-9)
    np.testing.assert_allclose(read.waypoints.rows, written.waypoints.rows, 0, 1e-9)
    assert read.waypoints.floors == ("wing/B1", "")
    assert read.waypoints.geographic == (not robot)


def test_a_written_bag_follows_ros_conventions(tmp_path):
    written = short(begin=-3.25)
    write_bag(written, tmp_path / "bag")
    with AnyReader([tmp_path / "bag" / "bag.mcap"]) as bag:
        log = [(c.topic, ns, bag.deserialize(raw, c.msgtype)) for c, ns, raw in bag.messages()]
    last = {topic: message for topic, _, message in log}
    assert set(last) == {"/imu/data", "/imu/mag", "/magloc/waypoints"}
    assert last["/imu/data"].orientation_covariance[0] == -1
    assert last["/imu/mag"].magnetic_field.z == pytest.approx(written.mag[-1, 3] * 1e-6)
    assert all(0 <= ns == m.header.stamp.sec * 10**9 + m.header.stamp.nanosec for _, ns, m in log)


def test_only_a_bag_is_replaced(tmp_path):
    bag = tmp_path / "bag"
    write_bag(short(), bag)
    write_bag(short(begin=5), bag)
    (bag / "notes.txt").write_text("mine")
    for target in (bag, bag / "notes.txt", tmp_path):
        with pytest.raises(MaglocError, match=r"not part of a bag|is a file"):
            write_bag(short(), target)
    assert (bag / "notes.txt").read_text() == "mine"
    assert read_recording(bag).mag[0, 0] == 5


def test_stamps_past_ros_time_are_refused(tmp_path):
    with pytest.raises(MaglocError, match="a bag's limit"):
        write_bag(replace(short(), waypoints=short(begin=3e9).waypoints), tmp_path / "bag")


@pytest.mark.parametrize(("made", "opened"), [("a.bag", "a.bag"), ("a", "a"), ("a", "a/a.db3")])
@pytest.mark.parametrize("topics", [{"/x": IMU, "/y": MAG}, {"/both": PACK}])
def test_topics_are_found_by_type_and_read_by_header_stamp(tmp_path, made, opened, topics):
    foreign_bag(tmp_path / made, topics)
    recording = read_recording(tmp_path / opened)
    assert recording.mag[1] == pytest.approx([10.02, 5, 20, -40])
    assert recording.imu[-1] == pytest.approx([10.98, 0, 0, 9, 0, 0, 0])


def test_a_folder_that_lost_its_metadata_is_read(tmp_path):
    write_bag(short(), tmp_path / "bag")
    (tmp_path / "bag" / "metadata.yaml").unlink()
    assert read_recording(tmp_path / "bag").mag[0, 0] == 100


def test_unset_stamps_and_microtesla_are_understood(tmp_path):
    bag = foreign_bag(tmp_path / "a", {"/x": IMU, "/y": MAG}, field=(5, 20, -40), stamped=False)
    assert read_recording(bag).mag[0].tolist() == [17, 5, 20, -40]


def test_our_own_output_is_never_taken_for_a_sensor(tmp_path):
    topics = {"/magloc/heading": IMU, "/x": IMU, "/y": MAG, "/phone/magloc/step": ODOM}
    recording = read_recording(foreign_bag(tmp_path / "a", topics))
    assert recording.imu[0, 1] == 1
    assert len(recording.odom) == 0


def test_usual_names_win_among_several_topics(tmp_path):
    topics = {"/imu/data_raw": IMU, "/imu/data": IMU, "/vio/odom": ODOM, "/odom": ODOM, "/m": MAG}
    recording = read_recording(foreign_bag(tmp_path / "a", topics))
    assert recording.imu[0, 1] == 1
    assert recording.odom[0] == pytest.approx([10, 3, 2, 2 * np.arcsin(0.6)])


def test_equal_candidates_must_be_chosen_between(tmp_path):
    bag = foreign_bag(tmp_path / "a", {"/a/imu/data": IMU, "/b/imu/data": IMU, "/m": MAG})
    with pytest.raises(MaglocError, match=r"\(/a/imu/data, /b/imu/data\); choose one"):
        read_recording(bag)
    with pytest.raises(MaglocError, match="has no sensor topic /c; it has /a/imu/data"):
        read_recording(bag, topics=["/c"])
    assert read_recording(bag, topics=["b/imu/data"]).imu[0, 1] == 1


@pytest.mark.parametrize(
    ("topics", "field", "cause"),
    [
        ({}, 0, "it is empty"),
        ({"/x": IMU}, 0, "no sensor_msgs/msg/MagneticField .* its topics are /x"),
        ({"/y": MAG}, 2e-5, "no sensor_msgs/msg/Imu or nav_msgs/msg/Odometry"),
        ({"/x": IMU, "/y": MAG}, np.nan, "every sample has a missing, NaN or absurd value"),
        ({"/x": IMU, "/y": MAG}, 0.3, "check its unit"),
    ],
)
def test_an_unusable_bag_is_refused_with_its_cause(tmp_path, topics, field, cause):
    with pytest.raises(MaglocError, match=cause):
        read_recording(foreign_bag(tmp_path / "a", topics, field=[field] * 3))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("one.bag", "an unfinished bag: .* killed.*`rosbag reindex"),
        ("two/two.db3", "not a readable bag"),
        ("three/three.mcap", "an unfinished bag: .* killed.*`mcap recover"),
    ],
)
def test_a_truncated_bag_is_refused(tmp_path, name, cause):
    foreign_bag(tmp_path / "one.bag", {"/both": PACK})
    foreign_bag(tmp_path / "two", {"/both": PACK})
    write_bag(short(), tmp_path / "three")
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) // 2])
    with pytest.raises(MaglocError, match=f"{name}: is {cause}"):
        read_recording(tmp_path / name)


def test_a_ros_1_bag_that_was_never_closed_is_named(tmp_path):
    foreign_bag(tmp_path / "a.bag", {"/both": PACK}).rename(tmp_path / "a.bag.active")
    with pytest.raises(MaglocError, match=r"unfinished bag: .*`rosbag reindex"):
        read_recording(tmp_path)


def test_messages_that_are_still_in_sqlites_log_are_not_passed_over(tmp_path):
    bag = foreign_bag(tmp_path / "a", {"/both": PACK})
    with closing(sqlite3.connect(bag / "a.db3")) as recorder:
        recorder.executescript(
            "pragma journal_mode = wal; insert into messages (topic_id, timestamp, data) "
            "select topic_id, timestamp, data from messages"
        )
        killed = shutil.copytree(bag, tmp_path / "killed")
    for path in (killed, killed / "a.db3"):
        with pytest.raises(MaglocError, match=r"unfinished bag: .*pragma wal_checkpoint"):
            read_recording(path)
    with closing(sqlite3.connect(killed / "a.db3")) as remedy:
        remedy.execute("pragma wal_checkpoint")
    assert len(read_recording(killed).mag) == 50


@pytest.mark.parametrize(("little_endian", "padding"), [(True, 0), (True, 2), (False, 0)])
def test_each_form_of_cdr_gives_the_same_samples(tmp_path, little_endian, padding):
    written = short()
    write_bag(written, tmp_path / "ours")
    with AnyReader([tmp_path / "ours"]) as ours, rosbag2.Writer(tmp_path / "b", version=9) as bag:
        store = ours.typestore
        links = {
            c.id: bag.add_connection(c.topic, c.msgtype, typestore=store) for c in ours.connections
        }
        for link, ns, raw in ours.messages():
            message = ours.deserialize(raw, link.msgtype)
            if link.msgtype == IMU and ns > 101e9:
                message.angular_velocity_covariance = np.full(9, -1.0)  # "absent"
            again = store.serialize_cdr(message, link.msgtype, little_endian=little_endian)
            bag.write(links[link.id], ns, bytes(again) + bytes(padding))
    read = read_recording(tmp_path / "b")
    np.testing.assert_allclose(read.mag, written.mag, 0, 1e-9)
    np.testing.assert_allclose(read.imu, written.imu[written.imu[:, 0] < 101], 0, 1e-9)


def test_too_many_messages_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(bag_topics, "MAX_MESSAGES", 49)
    with pytest.raises(MaglocError, match="/both has 50 messages, over the limit"):
        read_recording(foreign_bag(tmp_path / "a", {"/both": PACK}))
