import numpy as np
import pytest
from support import errors, estimates, truth_at

from magloc_ros.ekf import Ekf, step
from magloc_ros.fusion import Fusion
from magloc_ros.localizer import Localizer
from magloc_ros.samples import Fix, Heading, Odometry, Pose, Start, State, Status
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
