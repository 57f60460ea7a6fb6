"""Nodes in processes of their own, with a driver that can misbehave and a listener."""

import subprocess
from contextlib import contextmanager
from importlib.util import find_spec
from uuid import uuid4

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseWithCovarianceStamped
from ros_support import MAGLOC, NODE, listen, wait
from rosgraph_msgs.msg import Clock
from support import errors

from magloc_ros.frames import yaw_of
from magloc_ros.nodes.geometry import seconds, to_time
from magloc_ros.nodes.messages import read_fix, read_status
from magloc_ros.nodes.pacing import Pacer
from magloc_ros.nodes.runtime import running
from magloc_ros.nodes.topics import latched, topics, with_frames
from magloc_ros.samples import Imu, Mag, Odometry, OutsideFix
from magloc_ros.settings import Settings

TICK_S = 0.15
needs_tf = pytest.mark.skipif(not find_spec("tf2_msgs"), reason="needs tf2_msgs: `make install`")


class LivePacer(Pacer):
    """DDS goes on counting a killed node for 20 s."""

    def __init__(self, ros, processes):
        super().__init__(ros)
        self._processes = processes

    def nodes(self):
        for process in self._processes.values():
            assert process.poll() is None, "a node died"
        return len(self._processes)


class Rig:
    def __init__(self, ros, folder, arguments, qos):
        self.ros, self.namespace = ros, ros.node.get_namespace().strip("/")
        self._folder, self._arguments = folder, arguments
        self.processes = {}
        self._topics = {k: topics(wheeled=True)[k] for k in (Imu, Mag, Odometry, OutsideFix)}
        self._settings = with_frames(Settings(), ros.node)
        self._qos, self._publishers = qos, {}
        self._clock = ros.node.create_publisher(Clock, "/clock", 10)
        self._poses = listen(ros, PoseWithCovarianceStamped, "magloc/pose")
        self._statuses = listen(ros, DiagnosticArray, "magloc/status", latched(100))
        self._reports = listen(ros, DiagnosticArray, "/diagnostics")
        self._tf = []
        if find_spec("tf2_msgs"):
            from tf2_msgs.msg import TFMessage

            self._tf = listen(ros, TFMessage, "/tf")
        self._pacer = LivePacer(ros, self.processes)

    def offer(self, *kinds):
        for kind in kinds:
            topic = self._topics[kind]
            self._publishers[kind] = self.ros.node.create_publisher(
                topic.message, topic.name, self._qos
            )

    def start(self, site, *names):
        for name in names:
            command = [*MAGLOC, "run", site] if name == "magloc" else [*NODE, name]
            command += ["--ros-args", "-r", f"__ns:=/{self.namespace}", "-p", f"site:={site}"]
            with (self._folder / f"{self.namespace}_{name}.log").open("w") as log:
                line = [*command, *self._arguments]
                self.processes[name] = subprocess.Popen(line, stdout=log, stderr=log)
        self._pacer.wait_for_nodes(acquainted=True)
        wait(self.ros, lambda: self.ros.node.count_publishers(f"/{self.namespace}/magloc/pose"))
        self.ros.spin(timeout_s=0.5)  # discovery is not quite mutual

    def kill(self, name):
        process = self.processes.pop(name)
        process.kill()
        process.wait()

    def log(self, name="magloc"):
        return (self._folder / f"{self.namespace}_{name}.log").read_text()

    def forget(self):
        for heard in (self._poses, self._statuses, self._tf):
            heard.clear()

    def play(self, samples, edit=lambda sample, message: [message], tick_s=TICK_S):
        """`edit` gives the messages that are sent in the place of each sound one."""
        ticked = -np.inf
        for sample in samples:
            if abs(sample.stamp - ticked) >= tick_s:
                ticked = sample.stamp
                if not tick_s:
                    self._pacer.wait_for_nodes()
                self._clock.publish(Clock(clock=to_time(sample.stamp)))
                self._pacer.wait_for_nodes()
            for message in edit(sample, self._topics[type(sample)].write(sample, self._settings)):
                self._publishers[type(sample)].publish(message)
        for _ in range(4):
            self._pacer.wait_for_nodes()

    def poses(self, since=-np.inf, until=np.inf):
        poses = [pose for pose in map(read_fix, self._poses) if since <= pose.stamp < until]
        assert all(np.isfinite([*pose[:4], *pose.covariance.flat]).all() for pose in poses)
        return poses

    def statuses(self):
        return [read_status(status) for status in self._statuses]

    def transforms(self, parent, child):
        return transforms(self._tf, parent, child)

    def report(self, wanted, name="magloc"):
        """The node's first diagnostic status from now on of which `wanted` holds."""
        self._reports.clear()

        def found():
            heard = (status for report in self._reports for status in report.status)
            return [s for s in heard if s.name == f"{self.namespace}/{name}" and wanted(s)]

        wait(self.ros, found)
        return found()[0]

    def assert_told(self, *causes):
        """Once in the log, and in the diagnostics."""
        self.report(lambda s: all(any(c in pair.key for pair in s.values) for c in causes))
        assert [self.log().count(cause) for cause in causes] == [1] * len(causes)

    def assert_on_track(self, truth, end, slips=0.0):
        """Close just before `end`. `slips` is the share of poses that may be sure and wrong."""
        poses = self.poses()
        assert np.mean(errors(poses, truth) > np.maximum(3.0, 3 * sigmas(poses))) <= slips
        last = self.poses(end - 2, end)
        assert len(last) > 10
        assert errors(last, truth).mean() < 1.0


@contextmanager
def rig_for(folder, *arguments, qos=400):
    with running("driver", ["--ros-args", "-r", f"__ns:=/rig_{uuid4().hex}"]) as ros:
        rig = Rig(ros, folder, arguments, qos)
        try:
            yield rig
        finally:
            for name in list(rig.processes):
                rig.kill(name)
                print(rig.log(name))


def during(recording, since=-np.inf, until=np.inf):
    return [sample for sample in recording.samples() if since <= sample.stamp < until]


def sigmas(poses):
    return np.sqrt([np.trace(pose.covariance[:2, :2]) for pose in poses])


def transforms(messages, parent, child):
    """Rows of t, x, y and yaw."""
    chosen = (t for m in messages for t in m.transforms if t.child_frame_id == child)
    return np.reshape(
        [
            (
                seconds(t.header.stamp),
                (s := t.transform.translation).x,
                s.y,
                yaw_of(t.transform.rotation),
            )
            for t in chosen
            if t.header.frame_id == parent
        ],
        (-1, 4),
    )


def assert_chain_gives_poses(map_from_odom, odom_from_base, poses, ahead_s):
    def at(rows, stamp, within):
        t, x, y, yaw = rows[abs(rows[:, 0] - stamp).argmin()]
        assert abs(t - stamp) < within
        return complex(x, y), yaw

    assert poses
    for pose in poses:
        origin, yaw = at(map_from_odom, pose.stamp + ahead_s, 1e-6)
        place, turned = at(odom_from_base, pose.stamp, 1e-4)
        assert origin + place * np.exp(1j * yaw) == pytest.approx(complex(pose.x, pose.y))
        assert np.cos(yaw + turned - pose.yaw) == pytest.approx(1)


def assert_smooth(odom_from_base):
    """No faster than a run, and with no leap after a silence."""
    elapsed, x, y, yaw = np.diff(odom_from_base, axis=0).T
    assert len(elapsed) > 100
    assert (elapsed > 0).all()
    assert (np.hypot(x, y) <= np.minimum(3.01 * elapsed + 1e-6, 0.5)).all()
    assert (abs(np.angle(np.exp(1j * yaw))) <= np.minimum(6.01 * elapsed + 1e-6, 1.0)).all()
