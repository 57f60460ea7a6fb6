import math

import numpy as np
import pytest
from support import errors, estimates, truth_at

from magloc_ros.ekf import Ekf, step
from magloc_ros.fusion import Fusion
from magloc_ros.localizer import Localizer
from magloc_ros.samples import Fix, Heading, Odometry, OutsideFix, Pose, Start, State, Status
from magloc_ros.simulation.scenario import visit


@pytest.fixture(scope="module")
def walk(site):
    recording, truth = visit()
    localizer = Localizer(site)
    samples = [Start(*truth[0, 1:3]), *recording.samples()]
    return [each for sample in samples for each in localizer.update(sample)], truth


def of_kind(events, *kinds):
    return [event for event in events if type(event) in kinds]


def noisy_fixes(truth, sigma):
    stamps = np.arange(truth[0, 0] + 0.5, truth[-1, 0], 0.5)
    position, _ = truth_at(truth, stamps)
    position += np.random.default_rng(0).normal(0, sigma, (len(stamps), 2)) @ [1, 1j]
    covariance = np.diag([sigma**2, sigma**2, 3.0])
    return [Fix(t, p.real, p.imag, 0.0, covariance) for t, p in zip(stamps, position, strict=True)]


def fused(site, motion, fixes, delay=0.0):
    events = [Status(fixes[0].stamp, State.TRACKING, "", 1), *fixes, *motion]
    events.sort(key=lambda event: event.stamp + delay * (type(event) is Fix))
    return estimates(Fusion(site, anchored=False), events, Pose)


@pytest.mark.parametrize("yaw", [0.3, -2.0, np.pi])
def test_the_jacobian_agrees_with_finite_differences(yaw):
    state, move = np.array([1.0, -2.0, yaw, 0.65]), 0.6 + 0.1j
    numeric = [
        (step(state + h, move)[0] - step(state - h, move)[0]) / 2e-6 for h in np.eye(4) * 1e-6
    ]
    np.testing.assert_allclose(step(state, move)[1], np.transpose(numeric), atol=1e-8)


def test_a_filters_fix_is_not_made_surer_or_worse(walk):
    events, truth = walk
    fixes, poses = of_kind(events, Fix), of_kind(events, Pose)
    held = [
        fixes[i]
        for i in np.searchsorted([f.stamp for f in fixes], [p.stamp for p in poses], "right") - 1
    ]
    size = np.array(
        [
            [np.trace(each.covariance[:2, :2]) for each in both]
            for both in zip(poses, held, strict=True)
        ]
    )
    assert np.median(size[:, 0] / size[:, 1]) >= 1
    assert errors(poses, truth).mean() < errors(fixes, truth).mean() + 0.03
    stale = [fix._replace(stamp=pose.stamp) for fix, pose in zip(held, poses, strict=True)]
    assert errors(poses, truth).mean() < errors(stale, truth).mean()


def test_measurements_are_averaged_and_wild_ones_gated(site, walk):
    events, truth = walk
    motion, fixes = of_kind(events, Odometry, Heading), noisy_fixes(truth, 1.0)
    assert errors(fused(site, motion, fixes), truth).mean() < 0.6 * errors(fixes, truth).mean()
    wild = [fix._replace(x=fix.x + 25 * (i % 7 == 6)) for i, fix in enumerate(fixes)]
    assert errors(fused(site, motion, wild), truth).mean() < 0.7 * errors(fixes, truth).mean()


def test_a_late_fix_counts_at_its_own_stamp(site, walk):
    events, truth = walk
    motion, fixes = of_kind(events, Odometry, Heading), noisy_fixes(truth, 1.0)[:-10]
    prompt, late = (fused(site, motion, fixes, delay)[-1] for delay in (0.0, 2.0))
    assert late[:4] == prompt[:4]
    np.testing.assert_array_equal(late.covariance, prompt.covariance)


def test_a_silent_locator_ends_tracking(site, walk):
    events, truth = walk
    poses = fused(site, of_kind(events, Odometry, Heading), noisy_fixes(truth, 1.0)[:10])
    assert (poses[0].state, poses[-1].state) == (State.TRACKING, State.LOST)


def test_the_covariance_stays_symmetric_and_positive(site):
    rng, ekf = np.random.default_rng(1), Ekf.starting(Start(0.0, 0.0), site.gait)
    for _ in range(2000):
        ekf = ekf.turned(rng.normal(), 1e-4).moved(complex(*rng.normal(size=2)), 1e-3, 1e-5)
        ekf = ekf.heeding(Heading(0.0, rng.uniform(-3, 3), rng.uniform(0.01, 3)), 1.0)
        x, y = ekf.state[:2] + rng.normal(size=2)
        ekf = ekf.measured(Fix(0.0, x, y, 0.0, np.eye(3) * 10 ** rng.uniform(-4, 2)))
        np.testing.assert_allclose(ekf.covariance, ekf.covariance.T, atol=1e-9)
        assert np.linalg.eigvalsh(ekf.covariance).min() > 0


def test_a_steps_fix_gives_a_pose_at_once_and_stamps_keep_rising(walk):
    events, _ = walk
    stamps = {step.stamp for step in of_kind(events, Odometry)}
    answered = [
        (fix, next(each for each in events[i:] if type(each) in (Pose, Heading)))
        for i, fix in enumerate(events)
        if type(fix) is Fix and fix.stamp in stamps
    ]
    assert len(answered) > 50
    at_once = [type(pose) is Pose and pose.stamp - fix.stamp < 0.05 for fix, pose in answered]
    assert np.mean(at_once) > 0.7  # the rest came with a beat
    assert max(math.dist(f[1:3], p[1:3]) for f, p in answered if type(p) is Pose) < 0.1
    assert (np.diff([pose.stamp for pose in of_kind(events, Pose)]) > 0).all()


def test_a_fix_that_overtakes_its_step_waits_for_it(site):
    fusion, covariance = Fusion(site, anchored=True, prompt=True), np.eye(3) * 0.01
    for event in (Status(0.0, State.TRACKING, "", 1), Odometry(0.5, 0.7, 0.0, 0.0)):
        fusion.update(event)
    assert not fusion.update(Fix(1.0, 5.0, 6.0, 0.0, covariance))
    (pose,) = fusion.update(Odometry(1.0, 1.4, 0.0, 0.0))
    assert pose[:3] == (1.0, 5.0, 6.0)


@pytest.mark.parametrize("restart_at", [3, 30])
def test_odom_goes_on_smoothly_when_the_steps_begin_again(site, walk, restart_at):
    events, truth = walk
    steps = of_kind(events, Odometry)
    origin = complex(*steps[restart_at][1:3])
    for i, old in list(enumerate(steps))[restart_at + 1 :]:
        place = (complex(old.x, old.y) - origin) * np.exp(2j)
        steps[i] = old._replace(x=place.real, y=place.imag, yaw=old.yaw + 2)
    fixes = noisy_fixes(truth, 1.0)
    sound = fused(site, of_kind(events, Odometry, Heading), fixes)
    broken = fused(site, steps + of_kind(events, Heading), fixes)
    odom = np.array([[pose.odom for pose in poses] for poses in (sound, broken)])
    assert np.linalg.norm(np.diff(odom[..., :2], axis=1), axis=2).max() < 0.35
    if restart_at == 30:  # near the origin, a restart looks like any step
        assert np.linalg.norm(odom[0, -1, :2] - odom[1, -1, :2]) < 2


def test_with_a_matcher_the_ekf_takes_outside_fixes(site, walk):
    events, truth = walk
    motion, fixes = of_kind(events, Odometry, Heading), noisy_fixes(truth, 1.5)
    uwb = [OutsideFix(*fix[:3], fix.covariance[:2, :2]) for fix in noisy_fixes(truth, 0.1)]
    alone, helped = (errors(fused(site, motion + more, fixes), truth).mean() for more in ([], uwb))
    assert helped < 0.6 * alone
    assert OutsideFix not in Fusion(site, anchored=True).consumes
