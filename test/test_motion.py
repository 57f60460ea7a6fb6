from dataclasses import replace

import numpy as np
import pytest
from support import estimates, truth_at

from magloc_ros.geometry import wrap
from magloc_ros.localizer import Localizer
from magloc_ros.motion.attitude import AttitudeFilter
from magloc_ros.motion.levelling import Levelling
from magloc_ros.motion.steps import Steps
from magloc_ros.motion.stretches import Stretch, Stretches
from magloc_ros.pipeline import Pipeline
from magloc_ros.samples import Heading, Imu, Mag, Odometry
from magloc_ros.simulation.building import Building
from magloc_ros.simulation.scenario import visit


def steps_of(samples):
    return estimates(Localizer(None, stages=["steps"]), samples, Odometry)


def distance(steps):
    return abs(np.diff([complex(step.x, step.y) for step in steps])).sum()


@pytest.mark.parametrize(("imu_hz", "pitch"), [(20, 0.4), (50, 0.0), (100, 1.5), (500, 0.8)])
def test_steps_do_not_depend_on_rate_or_pitch(imu_hz, pitch):
    recording, truth = visit(imu_hz=imu_hz, pitch=pitch)
    steps, usual = steps_of(recording.samples()), steps_of(visit()[0].samples())
    walked = np.hypot(*np.diff(truth[:, 1:3].T)).sum()
    assert len(steps) == pytest.approx(walked / 0.7, abs=4)
    assert distance(steps) == pytest.approx(distance(usual), rel=0.06)
    assert distance(steps) == pytest.approx(walked, rel=0.3)


def test_standing_makes_no_steps_and_shows_the_gyro_bias():
    rng, attitude = np.random.default_rng(0), AttitudeFilter()
    samples = [
        Imu(t, tuple(rng.normal((0, 0, 9.8), 0.1)), tuple(rng.normal((0.05, -0.04, 0.08), 0.01)))
        for t in np.arange(0, 20, 0.02)
    ]
    states = [attitude.update(sample) for sample in samples]
    assert not steps_of(samples)
    assert states[-1].yaw_bias == pytest.approx(0.08, abs=0.003)
    assert abs(states[-1].yaw - states[500].yaw) < 0.02
    assert states[-1].rotation[8] > np.cos(0.02)


def test_tilt_holds_with_a_gyro_bias_and_no_rest():
    recording, _ = visit(pitch=0.0, gyro_bias=(0.07, -0.06, 0.0))
    attitude = AttitudeFilter()
    moving = replace(recording, imu=recording.imu[300:-300])
    states = [attitude.update(each) for each in moving.samples() if type(each) is Imu]
    up = np.mean([state.rotation[6:] for state in states[1000:] if state], axis=0)
    assert np.hypot(*up[:2]) < 0.02


@pytest.mark.parametrize(("imu_hz", "mag_hz"), [(20, 200), (100, 50), (500, 5)])
def test_heading_follows_the_walk(imu_hz, mag_hz):
    recording, truth = visit(imu_hz=imu_hz, mag_hz=mag_hz)
    headings = estimates(Localizer(None, stages=["heading"]), recording.samples(), Heading)
    stamps, yaws, variances = np.array(headings[50:]).T
    miss = wrap(yaws + Building().north_yaw - np.pi / 2 - truth_at(truth, stamps)[1])
    assert np.diff(stamps).mean() == pytest.approx(0.1, abs=0.002)
    assert abs(miss).mean() < 0.2
    assert np.mean(miss**2 < 6 * variances) > 0.9


@pytest.mark.parametrize("lag", [-0.15, 0.15])
def test_arrival_order_changes_nothing(lag):
    samples = list(visit()[0].samples())[:3000]
    skewed = sorted(samples, key=lambda sample: sample.stamp + lag * (type(sample) is Mag))

    def stretches(order):
        pipeline = Pipeline([Levelling(False), Steps(), Stretches(False)], [Stretch])
        return np.array(
            [[*s[:2], s.turn, *s.field_ut] for s in estimates(pipeline, order, Stretch)]
        )

    def headings(order):
        return estimates(Localizer(None, stages=["heading"]), order, Heading)

    assert headings(skewed) == headings(samples)
    np.testing.assert_array_equal(stretches(skewed)[:25], stretches(samples)[:25])


def test_waving_makes_no_steps():
    t = np.arange(0, 10, 0.01)
    angle, rate = 0.9 * np.sin(9 * t), 8.1 * np.cos(9 * t)
    lift = 9.8 + 3 * np.sin(11 * t)
    acceleration = np.c_[0 * t, lift * np.sin(angle), lift * np.cos(angle)]
    assert not steps_of(map(Imu, t, map(tuple, acceleration), [(w, 0.0, 0.0) for w in rate]))


@pytest.mark.parametrize("mag_hz", [10, 50, 51, 200])
def test_a_step_does_not_wait_for_the_next_field_sample(mag_hz):
    pipeline = Pipeline([Levelling(False), Steps(), Stretches(False)], [Stretch])
    waits = [
        sample.stamp - stretch.stamp
        for sample in visit(mag_hz=mag_hz)[0].samples()
        for stretch in pipeline.update(sample)
        if stretch.move
    ]
    assert len(waits) > 50
    assert max(waits) < max(0.25 / mag_hz, 0.005)
