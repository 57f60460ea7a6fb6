"""A simulated robot that reverses and turns on the spot, and bags as robots record them."""

from dataclasses import replace

import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.stores import ros2_jazzy as ros
from support import errors, estimates, tracked, truth_at

from magloc_ros.errors import MaglocError
from magloc_ros.frames import rotation_of
from magloc_ros.geometry import wrap
from magloc_ros.localizer import Localizer
from magloc_ros.recordings.bag_writer import write_bag
from magloc_ros.recordings.correction import as_measured, corrected
from magloc_ros.recordings.reader import read_recording
from magloc_ros.recordings.recording import Waypoints
from magloc_ros.samples import Mounts, Pose, Start, State
from magloc_ros.settings import Settings
from magloc_ros.simulation.scenario import survey, visit
from magloc_ros.site.build import build_site

LEVER_M = -0.4 + 0.25j
UPSIDE_DOWN = (np.pi, 0.0, 0.7)


def mount(rpy, lever_m=0j):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:2, 3] = rotation_of(*rpy), (lever_m.real, lever_m.imag)
    return matrix


@pytest.fixture(scope="module")
def drive():
    recording, truth = visit(robot=True, shunting=True, lever_m=LEVER_M)
    return replace(recording, mounts=Mounts(mag=mount(UPSIDE_DOWN, LEVER_M))), truth


@pytest.fixture(scope="module")
def robots_site():
    return build_site(survey(robot=True, shunting=True, lever_m=0.3 - 0.2j))


def header(t, frame):
    return ros.std_msgs__msg__Header(
        ros.builtin_interfaces__msg__Time(int(t), int(t % 1 * 1e9)), frame
    )


def quaternion(yaw):
    return ros.geometry_msgs__msg__Quaternion(0.0, 0.0, np.sin(yaw / 2), np.cos(yaw / 2))


def transform(t, parent, child, place, yaw):
    shift = ros.geometry_msgs__msg__Vector3(place.real, place.imag, 0.0)
    both = ros.geometry_msgs__msg__Transform(shift, quaternion(yaw))
    stamped = ros.geometry_msgs__msg__TransformStamped(header(t, parent), child, both)
    return ros.tf2_msgs__msg__TFMessage([stamped])


def amcl_tf(recording, truth):
    """`map` to `odom` dated a second ahead, and the base hung below a footprint."""
    yield "/tf_static", 0.0, transform(0.0, "footprint", "base_link", 0j, 0.0)
    for t, x, y, yaw in recording.odom.tolist():
        place, true_yaw = truth_at(truth, t)
        origin = place - complex(x, y) * np.exp(1j * (true_yaw - yaw))
        yield "/tf", t - 1e-3, transform(t + 1, "map", "odom", origin, true_yaw - yaw)
        yield "/tf", t, transform(t, "odom", "footprint", complex(x, y), yaw)


def poses_on(topic, truth, shift_m=0.0):
    for t, x, y, yaw in truth[25::25].tolist():
        point = ros.geometry_msgs__msg__Point(x + shift_m, y, 0.0)
        pose = ros.geometry_msgs__msg__Pose(point, quaternion(yaw))
        spread = ros.geometry_msgs__msg__PoseWithCovariance(pose, np.zeros(36))
        yield topic, t, ros.geometry_msgs__msg__PoseWithCovarianceStamped(header(t, "map"), spread)


def robots_bag(folder, recording, extra):
    """The sensors and their mounts, no waypoints, and `extra` rows of topic, time and message."""
    write_bag(replace(recording, waypoints=Waypoints()), folder / "sensors")
    types = get_typestore(Stores.ROS2_JAZZY)
    with AnyReader([folder / "sensors"]) as bag:
        rows = [(ns, c.topic, c.msgtype, raw) for c, ns, raw in bag.messages()]
    for topic, t, message in extra:
        kind = message.__msgtype__
        rows.append((round(t * 1e9), topic, kind, types.serialize_cdr(message, kind)))
    with Writer(folder / "bag", version=8, storage_plugin=StoragePlugin.MCAP) as bag:
        links = {key: bag.add_connection(*key, typestore=types) for key in {r[1:3] for r in rows}}
        for ns, topic, kind, raw in sorted(rows, key=lambda row: row[0]):
            bag.write(links[topic, kind], ns, raw)
    return folder / "bag"


def test_the_lever_arm_is_used_in_the_survey_and_the_visit(robots_site, drive):
    recording, truth = drive
    poses = tracked(robots_site, recording, truth)
    assert errors(poses, truth).mean() < 0.15
    assert np.mean([pose.state is State.TRACKING for pose in poses]) > 0.95
    _, yaw = truth_at(truth, [pose.stamp for pose in poses])
    assert np.median(abs(wrap(np.array([pose.yaw for pose in poses]) - yaw))) < 0.05
    unaware = replace(recording, mounts=Mounts(), lever_m=0j)
    assert errors(tracked(robots_site, unaware, truth), truth).mean() > 0.25


def test_odometry_that_begins_again_at_its_origin_is_no_move(robots_site):
    recording, truth = visit(robot=True)
    before, after = (recording.odom[abs(recording.odom[:, 0] - t) < 40] for t in (-22, 58.5))
    place = (after[:, 1:3] - after[0, 1:3]) @ [1, 1j] * np.exp(-1j * after[0, 3])
    after[:, 1:] = np.column_stack([place.real, place.imag, after[:, 3] - after[0, 3]])
    poses = tracked(robots_site, replace(recording, odom=np.vstack([before, after])), truth)
    assert errors(poses, truth).max() < 1


def test_a_mount_comes_from_the_bag_or_else_from_the_settings(drive, tmp_path):
    recording, _ = drive
    settings = Settings(mag_rpy=UPSIDE_DOWN, mag_xy=(LEVER_M.real, LEVER_M.imag))
    raw = replace(as_measured(recording), mounts=Mounts(), lever_m=0j)
    assert raw.mag[:, 3].mean() == pytest.approx(-recording.mag[:, 3].mean())
    write_bag(recording, tmp_path / "bag")
    read = read_recording(tmp_path / "bag")
    overruled = Settings(mag_rpy=(1.0, 1.0, 1.0), mag_xy=(1.0, 1.0))
    for each in (read, corrected(read, overruled), corrected(corrected(raw, settings), settings)):
        np.testing.assert_allclose(each.mag, recording.mag, atol=1e-6)
        assert each.lever_m == pytest.approx(LEVER_M)


def test_a_walkers_base_frame_points_ahead_though_a_phones_x_does_not():
    recording, _ = visit(pitch=0.0)
    raw = as_measured(replace(recording, mounts=Mounts(np.eye(4), np.eye(4))))
    np.testing.assert_allclose(raw.imu[:, 1], recording.imu[:, 2], atol=1e-9)
    np.testing.assert_allclose(raw.mag[:, 2], -recording.mag[:, 1], atol=1e-9)


@pytest.mark.parametrize("source", ["tf", "amcl_pose", "named", "not our own tf"])
def test_a_survey_takes_its_truth_from_tf_or_a_pose_topic(drive, tmp_path, source):
    recording, truth = drive
    wrong = truth + np.array([0, 5, 0, 0])
    extra = {
        "tf": lambda: [*amcl_tf(recording, truth), *poses_on("/amcl_pose", wrong)],
        "amcl_pose": lambda: [*poses_on("/amcl_pose", truth), *poses_on("/initialpose", wrong)],
        "named": lambda: [*amcl_tf(recording, wrong), *poses_on("/mocap", truth)],
        "not our own tf": lambda: [
            *amcl_tf(recording, wrong),
            *poses_on("/magloc/pose", wrong),
            *poses_on("/pose", truth),
        ],
    }[source]()
    bag = robots_bag(tmp_path, recording, extra)
    t, x, y, yaw = read_recording(bag, topics=["mocap"] * (source == "named")).waypoints.rows.T
    place, true_yaw = truth_at(truth, t)
    assert len(t) > 100
    assert abs(x + 1j * y - place).max() < 0.01
    assert abs(wrap(yaw - true_yaw)).max() < 0.01


def test_tf_that_does_not_reach_the_map_is_refused_by_name(drive, tmp_path):
    recording, truth = drive
    bag = robots_bag(tmp_path, recording, list(amcl_tf(recording, truth))[::2])
    assert not read_recording(bag).waypoints
    with pytest.raises(MaglocError, match="transforms from map to base_link"):
        read_recording(bag, topics=["/tf"])


def test_poses_from_another_time_do_not_spoil_a_recording(drive, tmp_path):
    recording, truth = drive
    stale = poses_on("/amcl_pose", truth + np.array([1000, 0, 0, 0]))
    assert not read_recording(robots_bag(tmp_path, recording, stale)).waypoints


def test_a_walkers_two_sensors_may_sit_differently_and_be_told_of_late(site):
    recording, truth = visit()
    mounts = Mounts(mount(UPSIDE_DOWN), mount((0.3, -1.0, 2.0)))
    samples = list(as_measured(replace(recording, mounts=mounts)).samples())
    localizer = Localizer(site)
    estimates(localizer, [Start(*truth[0, 1:3]), *samples[:100]], Pose)
    localizer.mount(mounts)
    poses = estimates(localizer, samples[100:], Pose)
    assert poses[0].state is State.TRACKING
    assert errors(poses, truth).mean() < 0.5


def test_each_may_use_the_others_site_with_a_warning(site, robots_site, caplog):
    recording, truth = visit(robot=True)
    assert errors(tracked(site, recording, truth, Settings(motion="odometry")), truth).mean() < 0.5
    assert "a walker surveyed the site and a robot is using it" in caplog.text
    recording, truth = visit()
    poses = tracked(robots_site, recording, truth, Settings(motion="steps"))
    assert errors(poses, truth).mean() < 1
    assert "a robot surveyed the site and a walker is using it" in caplog.text
