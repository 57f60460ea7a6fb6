"""What the particle filter, the EKF and the fusion keep true, whatever they are given."""

import cmath
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from properties import angles, assert_symmetric_and_positive, between, decades, seeded, seeds

from magloc_ros.ekf import Ekf
from magloc_ros.frames import rotation_of
from magloc_ros.fusion import Fusion
from magloc_ros.locators.field import FieldLocator
from magloc_ros.locators.kalman_bank import PAIR
from magloc_ros.locators.particles import IN_PLACE, Particles
from magloc_ros.motion.stretches import Stretch
from magloc_ros.samples import Fix, Heading, Odometry, OutsideFix, Start, State, Status
from magloc_ros.settings import Settings

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def covariance_of(sigmas, turn):
    axes = rotation_of(0, 0, turn)
    return axes * np.square(sigmas) @ axes.T


places = between(0, 20) | between(-500, 500)  # in the building, or far outside it
moves = st.just(0j) | st.builds(cmath.rect, between(0, 1.5) | between(0, 90), angles)
variances = decades(-8, 2.8)
covariances = st.builds(
    covariance_of, st.tuples(decades(-2, 1.5), decades(-2, 1.5), decades(-2, 0.5)), angles
)
fixes = st.builds(Fix, st.just(0.0), places, places, angles, covariances)
headings = st.builds(Heading, st.just(0.0), angles, decades(-5, 0.5))
starts = st.builds(
    Start, places, places, st.none() | angles, st.none() | decades(-2, 2), decades(-2, 0.5)
)
fields = st.one_of(
    st.tuples(between(-30, 30), between(-30, 30), between(-55, -30)),
    st.tuples(*[between(-2000, 2000)] * 3),  # beside a magnet
    st.just([np.nan] * 3),
)
stretches = st.builds(
    Stretch,
    stamp=st.just(0.0),
    duration=between(0, 1.5) | between(0, 600),
    move=moves,
    along_variance=variances,
    across_variance=variances,
    turn=between(-7, 7),
    turn_variance=st.just(0.0) | decades(-8, 1),
    yaw_bias=between(-0.05, 0.05),
    yaw_bias_variance=decades(-9, -2) | st.just(np.inf),
    field_ut=fields.map(np.array),
    from_device=st.builds(rotation_of, angles, angles, angles),
    lever=st.builds(cmath.rect, between(0, 1), angles),
)


@seeded(60)
@given(starts, st.lists(stretches | fixes, min_size=3, max_size=15), seeds, st.booleans())
def test_a_cloud_stays_a_distribution(site, start, inputs, seed, wheeled):
    site = replace(site, wheeled=wheeled)
    cloud = Particles.around(site, start, [0], 40, np.random.default_rng(seed))
    for each in inputs:
        assert np.isfinite(cloud.weigh(each) if type(each) is Fix else cloud.update(each))
        assert cloud.weight.sum() == pytest.approx(1)
        assert cloud.weight.min() >= 0
        assert np.isfinite(cloud.position).all() and np.isfinite(cloud.mean).all()
        assert_symmetric_and_positive(cloud.covariance[PAIR].T)
        fix = cloud.estimate(0.0).fix
        assert np.isfinite(fix[:4]).all()
        assert_symmetric_and_positive(fix.covariance)
        cloud.resample_if_depleted()


@seeded(10)
@given(st.lists(st.sampled_from([0.1, 1.2, 2, 2.5, 3]), min_size=3, max_size=6), seeds)
def test_resampling_keeps_each_particle_whole_at_any_size(site, sizes, seed):
    rng, names = np.random.default_rng(seed), np.arange(1.5 * IN_PLACE)
    cloud = Particles(site, names + 0j, 0 * names.astype(int), rng, room=int(2.5 * IN_PLACE))
    rows = np.arange(len(cloud.covariance))[:, None] / 100
    cloud.mean[:], cloud.covariance[:] = names - rows[: len(cloud.mean)], names + rows
    for size in sizes:
        cloud.scale_weights(rng.random(len(cloud.weight)) ** 8)
        cloud.resample_if_depleted(int(size * IN_PLACE))
        assert len(cloud.position) == size * IN_PLACE
        assert np.array_equal(cloud.mean, cloud.position.real - rows[: len(cloud.mean)])
        assert np.array_equal(cloud.covariance, cloud.position.real + rows)


@seeded(15)
@given(st.none() | starts, st.lists(stretches, min_size=4, max_size=10), seeds)
def test_the_same_seed_gives_the_same_beliefs(site, start, walk, seed):
    def beliefs():
        locator = FieldLocator(site, Settings(particles=100, search_particles=1000, seed=seed))
        return [locator.begin(0.0, start), *(locator.update(each, None) for each in walk)]

    first = beliefs()
    np.testing.assert_equal(first, beliefs())
    assert_symmetric_and_positive(np.array([belief.fix.covariance for belief in first]))


operations = st.one_of(
    st.tuples(st.just(Ekf.turned), angles, st.just(0.0) | decades(-8, 0)),
    st.tuples(st.just(Ekf.moved), moves, variances, variances),
    st.tuples(st.just(Ekf.heeding), headings, angles),
    st.tuples(st.sampled_from([Ekf.measured, Ekf.matched]), covariances, decades(-1, 1), angles),
)


@seeded(80)
@given(starts, st.lists(operations, min_size=8, max_size=30))
def test_the_ekfs_covariance_stays_symmetric_and_positive(site, start, steps):
    ekf = Ekf.starting(start, site.gait)
    for operation, *values in steps:
        if operation in (Ekf.measured, Ekf.matched):  # near enough that most pass the gate
            covariance, sigmas, bearing = values
            miss = np.linalg.cholesky(covariance)[:2, :2] @ [np.cos(bearing), np.sin(bearing)]
            fix = Fix(0.0, *ekf.state[:2] + sigmas * miss, bearing, covariance)
            values = [fix, site.texture] if operation is Ekf.matched else [fix]
        ekf = operation(ekf, *values)
        assert np.isfinite(ekf.state).all()
        assert_symmetric_and_positive(np.array(ekf.covariance))


nearby = between(-2, 2)
events = st.one_of(
    headings,
    st.builds(Odometry, st.just(0.0), nearby, nearby, angles, variances, variances),
    st.builds(Fix, st.just(0.0), nearby, nearby, angles, covariances),
    st.builds(OutsideFix, st.just(0.0), nearby, nearby, covariances.map(lambda c: c[:2, :2])),
    st.builds(Status, st.just(0.0), st.sampled_from(State), st.sampled_from("AB"), st.just(1)),
)
# Stamps are coarse, so that events of different kinds often share one.
timelines = st.lists(
    st.builds(lambda event, tick: event._replace(stamp=tick / 5), events, st.integers(1, 30)),
    min_size=6,
    max_size=25,
    unique_by=lambda event: (type(event), event.stamp),
)


@seeded(60)
@given(timelines, st.randoms(use_true_random=True), st.booleans(), st.booleans())
def test_the_order_of_arrival_does_not_change_the_pose(site, timeline, random, anchored, wheeled):
    opening = [Status(0.0, State.TRACKING, "A", 1), Fix(0.0, 0.0, 0.0, 0.0, np.eye(3))]
    beat = Odometry(6.1, 0.0, 1.0, 0.5) if wheeled else Heading(6.1, 0.5, 0.1)

    def last_pose(arrivals):
        fusion = Fusion(replace(site, wheeled=wheeled), anchored)
        taken = (event for event in [*arrivals, beat] if type(event) in fusion.consumes)
        poses = [pose for event in taken for pose in fusion.update(event)]
        assert_symmetric_and_positive(np.array([pose.covariance for pose in poses]))
        assert poses[-1].stamp == beat.stamp
        return poses[-1]._replace(odom=None)  # that glides on from the poses already sent

    in_order = sorted([*opening, *timeline], key=lambda event: event.stamp)
    np.testing.assert_equal(last_pose(random.sample(in_order, len(in_order))), last_pose(in_order))
