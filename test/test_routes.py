"""Random routes, and the interpolation that they are walked through."""

import numpy as np
import pytest

from magloc_ros.site.field_map import CHANNELS, SURVEYED, TILE, FieldMap
from magloc_ros.site.readings import Readings
from magloc_ros.training import routes
from magloc_ros.training.interpolation import Interpolation

CELL_M, STRIDE_M = 0.4, 0.7


@pytest.fixture(scope="module")
def hall():
    """A hall of 20 x 14 m with a wall that reaches into it, and a corridor that leaves it."""
    index = np.zeros((1, 6, 8), np.int32)
    index[0, 1:5, 1:7] = np.arange(1, 25).reshape(4, 6)
    tiles = np.zeros((25, TILE + 1, TILE + 1, CHANNELS), np.float32)
    for _, row, column in np.argwhere(index):
        y, x = CELL_M * (np.indices(tiles.shape[1:3]) + TILE * np.array([[[row]], [[column]]]))
        room = (abs(x - 20) < 10) & (abs(y - 17) < 7) & ~((abs(x - 20) < 0.5) & (y < 19))
        tiles[index[0, row, column], ..., SURVEYED] = room | ((abs(x - 35) < 7) & (abs(y - 17) < 1))
    return FieldMap(CELL_M, 0j, index, tiles)


@pytest.fixture(scope="module")
def walked(hall):
    return routes.random_routes(hall, STRIDE_M, np.random.default_rng(0))


def unevenness(hall, position):
    """The visits to each square of 2 m, against its share of the ground."""
    edges = np.arange(0.2, 50, 2)
    nodes, _ = hall.surveyed()
    ground, visits = (np.histogram2d(p.real, p.imag, edges)[0] for p in (nodes, position))
    return (visits / visits.sum())[ground > 8] / (ground / ground.sum())[ground > 8]


def test_routes_stay_on_surveyed_ground_and_cross_no_wall(hall, walked):
    position = walked.position.reshape(routes.WALKERS, -1)
    for points in (position, (position[:, 1:] + position[:, :-1]) / 2):
        assert hall.at(points, 0)[..., SURVEYED].all()
    steps = abs(np.diff(position))
    assert 0.005 < np.mean(steps == 0) < 0.1  # pauses
    np.testing.assert_allclose(steps[steps > 0], STRIDE_M, rtol=0.11)


def test_the_weighting_evens_out_the_cover(hall, walked, monkeypatch):
    weighted = unevenness(hall, walked.position)
    monkeypatch.setattr(routes, "ROUNDS", 1)
    plain = routes.random_routes(hall, STRIDE_M, np.random.default_rng(0))
    assert weighted.std() < min(0.25, 0.7 * unevenness(hall, plain.position).std())
    assert weighted.min() > 0.4


def readings(position, field_ut):
    blank = Readings._make(np.zeros(len(position), int) for _ in Readings._fields)
    return blank._replace(position=position, field_ut=field_ut)


def plane(at):
    return np.stack([at.real, 2 * at.imag, 40 - at.real], axis=-1)


def test_interpolation_follows_a_field_through_near_twins_that_disagree():
    at = np.add.outer(np.arange(9), 1j * np.arange(9)).ravel()
    twins = readings(np.r_[at, at + 1e-4], np.r_[plane(at) + 1, plane(at) - 1])
    asked = np.random.default_rng(0).uniform(0, 8, (50, 2)) @ [1, 1j]
    np.testing.assert_allclose(Interpolation(twins, 0.7).at(asked, 0), plane(asked), atol=0.01)


def test_one_straight_pass_is_interpolated_too():
    at = np.arange(9) + 0j
    found = Interpolation(readings(at, plane(at)), 0.7).at(np.array([3.1 + 0.5j]), 0)
    np.testing.assert_allclose(found, plane(at[3:4]))
