"""Each of the four nodes is killed in mid-walk, and started again."""

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2 or the `ros` extra")

import numpy as np
from rig import assert_smooth, during, needs_tf, rig_for, sigmas
from support import errors

from magloc_ros.localizer import STAGES
from magloc_ros.samples import Imu, Mag, State
from magloc_ros.simulation.scenario import visit

KILLED, BACK, END = 12.0, 14.0, 38.0
# The others still count the killed node, so their echo does not show that they know the new one.
# Fast DDS repeats a missed announcement after 3 s, and the rest of the walk plays in less.
DISCOVERY_S = 3.5


@pytest.fixture(scope="module")
def rig(walker, tmp_path_factory):
    settings = "--params-file", walker.config, "-p", "reliable_sensors:=true"
    with rig_for(tmp_path_factory.mktemp("rig"), *settings) as rig:
        rig.offer(Imu, Mag)
        rig.start(walker.site, *STAGES)
        yield rig


@needs_tf
@pytest.mark.parametrize("stage", ["fusion", "heading", "steps", "locator"])
def test_the_pose_comes_back(rig, walker, stage):
    recording, truth = visit(imu_hz=25, mag_hz=10)
    rig.forget()
    rig.play(during(recording, until=KILLED))
    rig.assert_on_track(truth, KILLED)
    rig.kill(stage)
    rig.play(during(recording, KILLED, BACK))
    rig.start(walker.site, stage)
    rig.ros.spin(timeout_s=DISCOVERY_S)
    rig.play(during(recording, BACK, END))
    back = rig.poses(BACK + 3)
    assert np.mean(errors(back, truth) > np.maximum(3, 3 * sigmas(back))) < 0.2
    assert len(rig.poses(END - 5)) > 40
    assert errors(rig.poses(END - 5), truth).mean() < 1
    walked = rig.transforms(f"{rig.namespace}/odom", f"{rig.namespace}/base_link")
    assert_smooth(walked[walked[:, 0] > (BACK if stage == "fusion" else 0)])
    if stage == "locator":
        assert len(rig.poses(BACK, BACK + 2)) > 10  # with no search, and not at the initial pose


def test_a_walker_whose_steps_go_unheard_is_lost(rig):
    recording, _ = visit(imu_hz=25, mag_hz=10)
    rig.play(during(recording, until=KILLED))
    rig.forget()
    rig.kill("steps")
    rig.play(during(recording, KILLED, END))
    assert rig.statuses()[-1].state is State.LOST
    assert not rig.poses(KILLED + 4)
