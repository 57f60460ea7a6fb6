"""Faulty input to one `magloc run`, over DDS. Each test plays a lap of the same simulated walk."""

from copy import deepcopy

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2 or the `ros` extra")

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseArray, PoseWithCovarianceStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from rig import assert_chain_gives_poses, assert_smooth, during, needs_tf, rig_for, sigmas
from ros_support import listen, wait
from support import errors, truth_at

from magloc_ros.nodes.geometry import set_numbers, to_time
from magloc_ros.nodes.topics import best_effort, latched
from magloc_ros.samples import Imu, Mag, OutsideFix, State
from magloc_ros.simulation.building import Building
from magloc_ros.simulation.scenario import VISIT_ROUTE, visit
from magloc_ros.simulation.walker import walk

RATES = {"imu_hz": 25, "mag_hz": 10}
END = 38.0


@pytest.fixture(scope="module")
def lap():
    return visit(**RATES)


@pytest.fixture(scope="module")
def running_rig(walker, lap, tmp_path_factory):
    settings = "--params-file", walker.config, "-p", "reliable_sensors:=true"
    with rig_for(tmp_path_factory.mktemp("rig"), *settings, "-p", "use_sim_time:=true") as rig:
        rig.offer(Imu, Mag, OutsideFix)
        rig.start(walker.site, "magloc")
        rig.play(during(lap[0], until=5))
        yield rig


@pytest.fixture
def rig(running_rig):
    running_rig.forget()
    return running_rig


def changing(kind, since, until, change):
    """An edit by which `change` makes new numbers of the field or the acceleration."""

    def edit(sample, message):
        if type(sample) is kind and since <= sample.stamp < until:
            vector = message.magnetic_field if kind is Mag else message.linear_acceleration
            set_numbers(vector, *change(np.array([vector.x, vector.y, vector.z])))
        return [message]

    return edit


def without(kind, since, until):
    return lambda sample, message: (
        [message] * (type(sample) is not kind or not since <= sample.stamp < until)
    )


def test_a_bag_that_loops_starts_at_the_initial_pose_again(rig, lap):
    recording, truth = lap
    rig.play(during(recording, until=8))
    assert rig.poses()[0].stamp < 1
    assert errors(rig.poses(), truth).max() < 1
    rig.assert_told("time went back")


def test_a_clock_that_restarts_elsewhere_is_no_reason_to_be_at_the_initial_pose(rig, lap):
    rig.play(during(lap[0], 20, 24))
    rig.forget()
    rig.play(sample._replace(stamp=sample.stamp - 24) for sample in during(lap[0], 24, 29))
    assert rig.statuses()[0].state is State.SEARCHING
    assert not rig.poses(until=2)


def test_unsound_late_and_repeated_samples_are_dropped(rig, lap):
    def edit(sample, message):
        if not 5 < sample.stamp < 15 or int(sample.stamp * 10) % 5:
            return [message]
        late, stray, nan, zero = (deepcopy(message) for _ in range(4))
        late.header.stamp, stray.header.stamp = to_time(sample.stamp - 0.5), to_time(9e8)
        if type(sample) is Mag:
            nan.magnetic_field.y = np.nan
            set_numbers(zero.magnetic_field, 0, 0, 0)
        else:
            nan.angular_velocity.z = np.inf
            zero.orientation.w, zero.linear_acceleration_covariance[0] = 0.0, -1
        return [nan, zero, stray, message, message, late]

    rig.play(during(lap[0], until=20), edit)
    rig.assert_on_track(lap[1], 20)
    assert [status.state for status in rig.statuses()][-1:] == [State.TRACKING]
    assert np.diff([pose.stamp for pose in rig.poses(1)]).max() < 0.2
    rig.assert_told(
        *(
            f"imu/{name}: dropping samples that {fault}"
            for name in ("data", "mag")
            for fault in ("hold NaN", "are late")
        ),
        "imu/mag: dropping samples that are all zero",
        "stray stamps",
        "a covariance of -1",
    )


def test_microtesla_and_another_clock_are_mended(rig, lap):
    in_microtesla = changing(Mag, 0, END, lambda tesla: tesla * 1e6)

    def edit(sample, message):
        if type(sample) is Mag:
            message.header.stamp = to_time(sample.stamp + 1000)
        return in_microtesla(sample, message)

    rig.play(during(lap[0], until=25), edit)
    rig.assert_on_track(lap[1], 25)
    assert sigmas(rig.poses(23)).mean() < 0.6
    rig.assert_told("in microtesla", "another clock")


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (without(Mag, 8, 18), "imu/mag: a gap"),
        (changing(Mag, 8, 18, lambda tesla: tesla * 1e4), "gauss"),
        (changing(Mag, 12, 18, lambda tesla: tesla + 2e-4), "magnet near"),
        (without(Imu, 14, 17.5), "imu/data: a gap"),
        (changing(Imu, 12, 17, lambda force: force / 9.81), "is in g"),
        (changing(Imu, 12, 17, lambda force: force - (0, 3.82, 9.04)), "has no gravity"),
    ],
    ids=["no field", "gauss", "magnet", "no IMU", "g", "no gravity"],
)
def test_seconds_without_a_sensor_widen_the_covariance(rig, lap, edit, cause):
    fixes = listen(rig.ros, PoseWithCovarianceStamped, "magloc/fix")
    rig.play(during(lap[0], until=END), edit)
    rig.assert_on_track(lap[1], END, slips=0.15)
    spread = np.array(
        [(f.header.stamp.sec, f.pose.covariance[0] + f.pose.covariance[7]) for f in fixes]
    )
    before, after = (spread[(spread[:, 0] >= t) & (spread[:, 0] < t + 3), 1] for t in (9, 17))
    assert after.max() > 1.3 * before.min()
    rig.assert_told(cause)


def test_a_weak_magnet_does_no_lasting_harm(rig, lap):
    rig.play(during(lap[0], until=END), changing(Mag, 10, 15, lambda tesla: tesla + 2e-5))
    rig.assert_on_track(lap[1], END)


@needs_tf
def test_in_another_building_it_is_lost_and_map_to_odom_stays(rig, lap):
    elsewhere, _ = walk(Building(seed=1), VISIT_ROUTE, **RATES)
    rig.play(during(elsewhere, until=END))
    lost = rig.statuses()[-1]
    assert lost.state is State.LOST
    assert not rig.poses(lost.stamp + 0.2)
    held = rig.transforms("map", f"{rig.namespace}/odom")
    held = held[held[:, 0] > lost.stamp + 1.2]
    assert len(held) > 10
    assert not np.ptp(held[:, 1:], axis=0).any()
    assert rig.report(lambda status: "lost" in status.message).level == DiagnosticStatus.ERROR


def test_a_bad_initial_pose_changes_nothing(rig, lap):
    publisher = rig.ros.node.create_publisher(PoseWithCovarianceStamped, "initialpose", 10)
    rig.play(during(lap[0], until=6))
    causes = {
        "frame is 'odom'": ("odom", 15, 10),
        "surveyed ground": ("map", 300, 2),
        "it holds NaN": ("map", np.nan, 2),
    }

    def send():
        for frame, x, y in causes.values():
            message = PoseWithCovarianceStamped()
            message.header.frame_id = frame
            set_numbers(message.pose.pose.position, x, y)
            publisher.publish(message)

    timer = rig.ros.node.create_timer(0.1, send)
    rig.assert_told(*causes)
    timer.cancel()
    rig.play(during(lap[0], 6, 10))
    rig.assert_on_track(lap[1], 10)


def test_outside_fixes_hold_the_pose_when_the_field_is_gone(rig, lap):
    recording, truth = lap
    samples = [s for s in during(recording, until=END) if type(s) is Imu or s.stamp < 4]
    stamps = np.arange(1, END, 0.25)
    places = zip(stamps, truth_at(truth, stamps)[0], strict=True)
    fixes = [OutsideFix(t, p.real, p.imag, np.eye(2) * 0.2**2) for t, p in places]
    unusable = [OutsideFix(t, 0.0, 0.0, np.eye(2) * v) for t, v in ((2.1, 0.0), (3.1, -1.0))]
    rig.play(sorted(samples + fixes + unusable, key=lambda sample: sample.stamp))
    rig.assert_on_track(truth, END)
    assert errors(rig.poses(25), truth).mean() < 0.3
    assert sigmas(rig.poses(25)).mean() < 0.5
    rig.assert_told("covariance is not positive")


def test_people_can_see_the_field_the_particles_and_the_offset(rig, lap):
    fields = listen(rig.ros, OccupancyGrid, "magloc/field", latched())
    clouds = listen(rig.ros, PoseArray, "magloc/particles")
    odometry = listen(rig.ros, Odometry, "magloc/odometry")
    wait(rig.ros, lambda: fields and clouds)
    rig.play(during(lap[0], until=15))
    clouds.clear()
    wait(rig.ros, lambda: len(clouds) > 1)
    pose = rig.poses()[-1]
    particles = [(each.position.x, each.position.y) for each in clouds[-1].poses]
    assert np.median(particles, axis=0) == pytest.approx(pose[1:3], abs=1)
    assert (odometry[-1].header.frame_id, odometry[-1].pose.pose.position.x) == ("map", pose.x)
    assert odometry[-1].child_frame_id == f"{rig.namespace}/base_link"

    info, way = fields[0].info, lap[1][::50, 1:3]
    origin = info.origin.position.x, info.origin.position.y
    column, row = ((way - origin) / info.resolution).astype(int).T
    shown = np.reshape(fields[0].data, (info.height, info.width))
    strength = np.linalg.norm(Building().field_ut(way), axis=1)
    assert np.corrcoef(shown[row, column], strength)[0, 1] > 0.9
    values = {pair.key: pair.value for pair in rig.report(lambda _: True).values}
    assert len(values["offset (uT)"].split(",")) == 3
    assert {"state", "floor", f"/{rig.namespace}/imu/mag (Hz)"} <= values.keys()


@needs_tf
def test_a_second_device_with_best_effort_drivers_shares_only_the_map(rig, lap, walker, tmp_path):
    theirs = walk(Building(), [(5, 2), (2, 2), (2, 18)], seed=5, **RATES)
    with rig_for(
        tmp_path, "--params-file", walker.config, "-p", "initial_pose.yaw:=3.14", qos=best_effort()
    ) as other:
        other.offer(Imu, Mag)
        other.start(walker.site, "magloc")
        for t in range(16):
            rig.play(during(lap[0], t, t + 1))
            other.play(during(theirs[0], t, t + 1))
        for device, (_, truth) in ((rig, lap), (other, theirs)):
            device.assert_on_track(truth, 16)
            odom, base = f"{device.namespace}/odom", f"{device.namespace}/base_link"
            walked = device.transforms(odom, base)
            assert_chain_gives_poses(device.transforms("map", odom), walked, device.poses(), 1.0)
            assert_smooth(walked)
        published = rig.ros.node.get_publisher_names_and_types_by_node(
            "magloc", f"/{rig.namespace}"
        )
        shared = {name for name, _ in published if not name.startswith(f"/{rig.namespace}/")}
        assert shared - {"/rosout", "/parameter_events"} == {"/tf", "/diagnostics"}
