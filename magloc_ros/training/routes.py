"""Ways through a site, a row a step: the survey's own, and random ones on surveyed ground."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from magloc_ros.geometry import Points, wrap
from magloc_ros.samples import Array
from magloc_ros.site.field_map import SURVEYED, FieldMap
from magloc_ros.site.readings import Readings

ON_GROUND = 0.3  # of the map's `SURVEYED` channel
WALKERS, STEPS = 500, 200  # the paper's 100,000 points
CANDIDATES, LONGEST_LEG = 24, 16  # waypoints to choose among, and steps to the furthest
PAUSE_SHARE, LONGEST_PAUSE = 0.1, 3  # of waypoints, and steps
PERSISTENCE = 2.5  # how much people prefer walking on to turning back
ROUNDS = 3  # of walking, each weighted by where the ones before went


class Routes(NamedTuple):
    """Routes laid end to end."""

    position: Points
    yaw: Array  # unwrapped along a route
    floor: NDArray[np.intp]
    route: NDArray[np.intp]  # rising


def survey_routes(readings: Readings, stride_m: float) -> Routes:
    """A new route begins wherever a walk's readings have a gap."""
    gap = abs(np.diff(readings.position)) > 3 * stride_m
    route = np.r_[
        0, np.cumsum(gap | (np.diff(readings.walk) != 0) | (np.diff(readings.floor) != 0))
    ]
    return Routes(readings.position, np.unwrap(np.angle(readings.ahead)), readings.floor, route)


def random_routes(field: FieldMap, stride_m: float, rng: np.random.Generator) -> Routes:
    """The random waypoint model, with straight legs that never leave surveyed ground.

    Left alone, such walks gather in the middle of open ground. As in the second paper, waypoints
    at the boundary get more weight; here the weight comes from how seldom a place was passed.
    """
    nodes, floors = field.surveyed(ON_GROUND)
    ground = _Ground(field, nodes, floors)
    for _ in range(ROUNDS):
        begin = rng.choice(len(nodes), WALKERS, p=ground.weight / ground.weight.sum())
        position, yaw = _wander(ground, nodes[begin], floors[begin], stride_m, rng)
        floor = floors[begin].repeat(STEPS)
        ground.passed(position.ravel(), floor)
    yaw = gaussian_filter1d(yaw, 0.8, mode="nearest")  # a turn takes a few steps
    return Routes(position.ravel(), yaw.ravel(), floor, np.arange(WALKERS).repeat(STEPS))


class _Ground:
    def __init__(self, field: FieldMap, nodes: Points, floors: NDArray[np.intp]) -> None:
        self.field = field
        self._keys, self._patch = np.unique(self._key(nodes, floors), return_inverse=True)
        self._weights = np.ones(len(self._keys))

    @property
    def weight(self) -> Array:
        return self._weights[self._patch]

    def weight_at(self, points: Points, floor: NDArray[np.intp]) -> Array:
        return self._weights[self._patch_at(points, floor)]

    def passed(self, points: Points, floor: NDArray[np.intp]) -> None:
        visits = np.bincount(self._patch_at(points, floor), minlength=len(self._keys))
        density = (visits + 1) / np.bincount(self._patch)
        self._weights *= (np.median(density) / density).clip(1 / 3, 3)

    def _patch_at(self, points: Points, floor: NDArray[np.intp]) -> NDArray[np.intp]:
        return np.searchsorted(self._keys, self._key(points, floor)).clip(0, len(self._keys) - 1)

    def _key(self, points: Points, floor: NDArray[np.intp]) -> NDArray[np.int64]:
        """Patches are two nodes a side."""
        at = (points - self.field.corner) / self.field.cell_m
        column, row = (np.rint(axis).astype(np.int64) // 2 for axis in (at.real, at.imag))
        return np.asarray((floor << 42) + (row << 21) + column)


def _wander(
    ground: _Ground, at: Points, floor: NDArray[np.intp], stride_m: float, rng: np.random.Generator
) -> tuple[Points, Array]:
    positions, yaws = np.empty((WALKERS, STEPS), complex), np.empty((WALKERS, STEPS))
    yaw, pace = rng.uniform(-np.pi, np.pi, WALKERS), np.zeros(WALKERS, complex)
    left, pause = np.zeros(WALKERS, int), np.zeros(WALKERS, int)
    for step in range(STEPS):
        if len(new := np.flatnonzero(left == 0)):
            pace[new], left[new] = _legs(ground, at[new], floor[new], yaw[new], stride_m, rng)
            yaw[new] += wrap(np.angle(pace[new]) - yaw[new]) * (pace[new] != 0)
            pausing = rng.random(len(new)) < PAUSE_SHARE
            pause[new] = pausing * rng.integers(1, LONGEST_PAUSE + 1, len(new))
        walking = pause == 0
        at, left, pause = at + pace * walking, left - walking, pause - ~walking
        positions[:, step], yaws[:, step] = at, yaw
    return positions, yaws


def _legs(
    ground: _Ground,
    at: Points,
    floor: NDArray[np.intp],
    yaw: Array,
    stride_m: float,
    rng: np.random.Generator,
) -> tuple[Points, NDArray[np.intp]]:
    """For each walker, one step of the way to its next waypoint, and how many it takes."""
    turn = np.pi * rng.uniform(-1, 1, (len(at), CANDIDATES))
    pace = stride_m * rng.uniform(0.9, 1.1, (len(at), 1)) * np.exp(1j * (yaw[:, None] + turn))
    halves = at[:, None, None] + pace[..., None] * np.arange(1, 2 * LONGEST_LEG + 1) / 2
    clear = ground.field.at(halves, floor[:, None, None])[..., SURVEYED] > ON_GROUND
    reach = np.minimum.accumulate(clear, axis=-1).sum(axis=-1) // 2
    steps = np.ceil(reach * np.sqrt(rng.random(reach.shape))).astype(int)  # even by area
    weight = reach**2 * np.exp(PERSISTENCE * np.cos(turn))
    weight *= ground.weight_at(at[:, None] + pace * steps, floor[:, None])
    chosen = np.arange(len(at)), (weight / rng.exponential(size=weight.shape)).argmax(axis=1)
    return pace[chosen] * (steps[chosen] > 0), steps[chosen].clip(1)
