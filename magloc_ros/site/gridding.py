"""Solves the Gaussian process tile by tile."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import linalg
from scipy.spatial import KDTree
from tqdm import tqdm

from magloc_ros.errors import MaglocError
from magloc_ros.geometry import Points
from magloc_ros.samples import Array
from magloc_ros.site.field_map import CHANNELS, DIRECTIONS, SURVEYED, TILE, WAYS, FieldMap
from magloc_ros.site.fitting import Fit
from magloc_ros.site.kernel import by_axis, field_covariance, reading_covariance
from magloc_ros.site.readings import Readings

CELLS_PER_SCALE = 7
REACH_SCALES = 1.5  # how far from the survey the map goes, and a tile looks for readings
MOST_READINGS = 350  # a tile
WAY_LANES = 2.0  # how far to each side a pass tells of the way that people go
WAY_SIGMA = 0.14  # rad
WAY_SQUARE, WAY_ANY = 0.5, 0.3  # the odds of crossing it at a right angle; the share of any way
MOST_TILES = 20_000_000  # in the index, empty ones included


def grid(fit: Fit, floors: int, lane_m: float) -> FieldMap:
    readings, texture = fit.readings, fit.texture
    cell = min(texture.fine_m / CELLS_PER_SCALE, lane_m * 0.8)
    side, reach = TILE * cell, REACH_SCALES * texture.fine_m
    at = readings.sensor(texture.lever_m)
    corner = complex(at.real.min(), at.imag.min()) - (reach + 1.01 * side) * (1 + 1j)
    span = np.array([(at - corner).imag.max(), (at - corner).real.max()])
    shape = (floors, *((span + reach) // side + 2).astype(int).tolist())
    if np.prod(shape, dtype=float) > MOST_TILES:
        raise MaglocError(
            f"the waypoints span {span[1]:.0f} x {span[0]:.0f} m, too much for one site: "
            "are they all in metres, on the same axes?"
        )
    index = np.zeros(shape, np.int32)
    shifts = np.linspace(-reach, reach, 2 * int(np.ceil(reach / side)) + 1)
    for shift in np.add.outer(shifts, 1j * shifts).ravel():
        near = (at + shift - corner) / side
        index[readings.floor, near.imag.astype(int), near.real.astype(int)] = 1
    keys = np.argwhere(index)
    index[tuple(keys.T)] = np.arange(1, len(keys) + 1)

    prior = np.square(texture.fine_ut) + np.square(texture.broad_ut)
    tiles = np.empty((len(keys) + 1, TILE + 1, TILE + 1, CHANNELS), np.float32)
    tiles[:] = (*fit.mean_ut, *prior, *np.zeros(CHANNELS - SURVEYED))
    nodes = cell * np.add.outer(1j * np.arange(TILE + 1), np.arange(TILE + 1)).ravel()
    tree = KDTree(np.c_[at.real, at.imag, readings.floor * 10 * side])
    rng = np.random.default_rng(0)
    progress = tqdm(keys, "Mapping", unit="tile", disable=None, leave=False)
    for tile, (floor, row, column) in zip(tiles[1:], progress, strict=True):
        origin = corner + side * complex(column, row)
        middle = origin + side * (0.5 + 0.5j)
        around = (middle.real, middle.imag, floor * 10 * side)
        near = np.array(tree.query_ball_point(around, side / 2 + 1.01 * reach, p=np.inf), int)
        # Where there are too many, the far ones are thinned more than the near ones.
        rank = np.maximum(abs(at[near] - middle), side * 0.6) ** 3 * rng.random(len(near))
        local = readings.take(near[np.argsort(rank)[:MOST_READINGS]])
        local = local._replace(position=local.position - origin)
        values = tile.reshape(len(nodes), -1)
        values[:, :SURVEYED] += _posterior_change(local, nodes, fit)
        distance = abs(nodes[:, None] - (readings.position[near] - origin)) / lane_m
        values[:, SURVEYED] = np.exp(-np.square(distance.min(axis=1)) / 2)
        values[:, WAYS:] = _ways(distance, readings.ahead[near])
    return FieldMap(cell, corner, index, tiles)


def _ways(lanes_apart: Array, ahead: Points) -> Array:
    """Corridors make people go the way that the survey did, or back."""
    turn = np.angle(ahead)[:, None] - np.arange(DIRECTIONS) * (np.pi / DIRECTIONS)
    alike = np.exp((np.cos(2 * turn) - 1) / (2 * WAY_SIGMA) ** 2)
    alike = alike + WAY_SQUARE * np.roll(alike, DIRECTIONS // 2, axis=1)
    near = np.exp(-np.square(lanes_apart / WAY_LANES) / 2)
    odds = (near @ (alike / alike.mean(axis=1, keepdims=True)) + 2) / (
        near.sum(axis=1, keepdims=True) + 2
    )
    return np.asarray(np.log(WAY_ANY + (1 - WAY_ANY) * odds))


def _posterior_change(readings: Readings, nodes: Points, fit: Fit) -> Array:
    """What the readings add to the prior's mean and to its two variances."""
    at: Any = readings.sensor(fit.texture.lever_m).astype(np.complex64)
    means, explained = [], []
    for covariance, cross, values in zip(
        reading_covariance(readings, fit.texture),
        field_covariance(at, nodes.astype(np.complex64), fit.texture),
        by_axis(readings.field_ut - fit.mean_ut),
        strict=True,
    ):
        factor = linalg.cholesky(covariance, lower=True, check_finite=False)
        white = linalg.solve_triangular(factor, values, lower=True, check_finite=False)
        share = linalg.solve_triangular(
            factor.astype(np.float32), cross, lower=True, check_finite=False
        )
        means += list((white @ share).reshape(-1, len(nodes)))
        explained.append(np.square(share).sum(axis=0).reshape(-1, len(nodes)).mean(axis=0))
    return np.column_stack([*means, -explained[0], -explained[1]])
