"""The whole chain, on simulated walks."""

from dataclasses import replace

import numpy as np
import pytest
from support import errors, estimates, tracked

from magloc_ros.errors import MaglocError
from magloc_ros.localizer import Localizer
from magloc_ros.samples import Imu, Mag, Pose, Start, State
from magloc_ros.settings import Settings
from magloc_ros.simulation.building import Building
from magloc_ros.simulation.scenario import SURVEY_ROUTES, VISIT_ROUTE, survey, visit
from magloc_ros.simulation.walker import walk
from magloc_ros.site.build import build_site
from magloc_ros.smoothing import smoothed


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"imu_hz": 20, "mag_hz": 200},
        {"imu_hz": 500, "mag_hz": 5},
        {"pitch": 1.5},
        {"mag_offset_ut": (14, -11, 18)},
        {"gyro_bias": (0.05, -0.03, 0.05)},
        {"step_m": 0.62},
    ],
    ids=str,
)
def test_a_known_start_is_tracked(site, options):
    recording, truth = visit(**options)
    poses = tracked(site, recording, truth)
    assert errors(poses, truth).mean() < 0.6
    assert np.mean([pose.state is State.TRACKING for pose in poses]) > 0.9
    assert poses[0].state is State.TRACKING


def test_the_field_beats_dead_reckoning(site):
    recording, truth = visit(step_m=0.62)
    field, pdr = (
        errors(tracked(site, recording, truth, Settings(method=method)), truth).mean()
        for method in ("field", "pdr")
    )
    assert 2 * field < pdr < 6


@pytest.mark.parametrize("start", [None, Start(26.0, 18.0)], ids=["none", "wrong"])
def test_the_walker_is_found(site, start):
    recording, truth = visit()
    poses = list(Localizer(site).track(recording, start))
    late = poses[-len(poses) // 3 :]
    assert all(pose.state is State.TRACKING for pose in late)
    assert errors(late, truth).mean() < 0.5
    if start is None:
        assert poses[0].state is State.SEARCHING
        assert errors([p for p in poses if p.state is State.TRACKING], truth).max() < 2


def test_later_samples_change_no_earlier_pose(site):
    recording, truth = visit()
    cut = recording.imu[2017, 0]
    early = replace(
        recording, imu=recording.imu[:2018], mag=recording.mag[recording.mag[:, 0] <= cut]
    )
    part, whole = tracked(site, early, truth), tracked(site, recording, truth)
    assert [pose[:4] for pose in part] == [pose[:4] for pose in whole[: len(part)]]
    assert cut - part[-1].stamp < 0.12


def test_unsound_and_repeated_samples_are_dropped(site):
    recording, truth = visit()
    samples = [Start(*truth[0, 1:3])]
    for sample in recording.samples():
        t = sample.stamp
        samples += [
            sample,
            sample,
            Mag(t, (np.nan, 0, 0)),
            Mag(t, (0, 0, 0)),
            Imu(np.inf, (0, 0, 9), (0, 0, 0)),
        ]
    assert (
        estimates(Localizer(site), samples, Pose)[-1][:4] == tracked(site, recording, truth)[-1][:4]
    )


def test_a_recording_that_loops_is_found_again(site):
    recording, truth = visit()
    localizer = Localizer(site)
    for _ in range(2):
        poses = estimates(localizer, recording.samples(), Pose)
        assert (poses[0].state, poses[-1].state) == (State.SEARCHING, State.TRACKING)
        assert errors(poses[-50:], truth).max() < 1


def test_a_robot_is_tracked_on_a_robots_site():
    site = build_site(survey(robot=True)[:3])
    recording, truth = visit(robot=True)
    assert errors(tracked(site, recording, truth), truth).mean() < 0.25
    with pytest.raises(MaglocError, match="has no odometry"):
        tracked(site, *visit())


def test_hindsight_fills_in_the_search(site):
    recording, truth = visit()
    cold = list(Localizer(site).track(recording))
    assert errors(smoothed(cold, site.gait, False), truth).max() < 2 < errors(cold, truth).max()


def test_hindsight_does_not_cross_a_change_of_floor(site):
    poses = tracked(site, *visit())
    poses[200:] = [pose._replace(floor="upper", x=pose.x + 9) for pose in poses[200:]]
    assert [pose.floor for pose in smoothed(poses, site.gait, False)] == [p.floor for p in poses]


def test_a_recalibration_in_mid_walk_is_followed(site):
    recording, truth = visit()
    mag = recording.mag.copy()
    mag[len(mag) // 3 :, 1:] += (12, -9, 8)
    localizer = Localizer(site)
    poses = list(localizer.track(replace(recording, mag=mag), Start(*truth[0, 1:3])))
    assert errors(poses, truth).mean() < 0.6
    assert localizer.insight().offset_ut == pytest.approx((13.5, -10, 10), abs=2.5)


def test_other_buildings_are_not_claimed(site):
    recordings = [walk(Building(seed), VISIT_ROUTE, seed)[0] for seed in range(1, 21)]
    states = [pose.state for each in recordings for pose in Localizer(site).track(each)]
    assert states.count(State.TRACKING) < 0.02 * len(states)
    started = list(Localizer(site).track(recordings[4], Start(*VISIT_ROUTE[0])))
    assert started[-1].state is State.LOST


def test_the_search_picks_the_floor():
    def on(floor, recording):
        marks = replace(recording.waypoints, floors=(floor,) * len(recording.waypoints))
        return replace(recording, waypoints=marks)

    buildings = {"ground": Building(seed=0), "first": Building(seed=1)}
    site = build_site([
        on(floor, walk(building, route, seed)[0])
        for floor, building in buildings.items()
        for seed, route in enumerate(SURVEY_ROUTES[:3])
    ])  # fmt: skip
    for floor, building in buildings.items():
        recording, truth = walk(building, VISIT_ROUTE, seed=9)
        found = [p for p in Localizer(site).track(recording) if p.state is State.TRACKING]
        assert {pose.floor for pose in found} == {floor}
        assert errors(found, truth).mean() < 0.6


def test_a_stuck_magnetometer_is_not_believed(site):
    recording, truth = visit()
    mag, causes = recording.mag.copy(), set()
    mag[500:, 1:] = mag[500, 1:]
    localizer = Localizer(site, report=lambda kind, cause: causes.add(cause))
    poses = list(localizer.track(replace(recording, mag=mag), Start(*truth[0, 1:3])))
    sigmas = np.sqrt([np.trace(pose.covariance[:2, :2]) for pose in poses])
    assert (errors(poses, truth) < 3 * sigmas).all()
    assert sigmas[-1] > 1.5 * sigmas[100]
    assert any("stuck" in cause for cause in causes)
