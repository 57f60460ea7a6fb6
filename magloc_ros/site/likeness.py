"""Learns from the survey how much a likeness between two pieces of trail says of their place."""

from __future__ import annotations

import numpy as np
from scipy import optimize
from scipy.spatial import KDTree
from scipy.special import expit

from magloc_ros.samples import Array
from magloc_ros.site.readings import Readings
from magloc_ros.site.trails import FLOOR, SPACING_M, WALK, survey_pieces

SAME_PLACE_M, OTHER_PLACE_M = 2.0, 6.0
EXAMPLES, FEWEST_EXAMPLES, STRANGERS = 1500, 100, 400
BREAK_M = 3.0  # readings further apart than this are not one trail


def trails_of(readings: Readings) -> Array:
    """The readings at an even spacing along each walk."""
    position, field = readings.position, readings.field_ut
    table = np.column_stack([readings.walk, readings.floor, position.real, position.imag, field])
    breaks = np.diff(table[:, :2], axis=0).any(axis=1) | (abs(np.diff(position)) > BREAK_M)
    trails = []
    for number, part in enumerate(np.split(np.arange(len(table)), np.flatnonzero(breaks) + 1)):
        walked = np.cumsum(abs(np.diff(position[part], prepend=position[part[0]])))
        at = np.arange(0, walked[-1], SPACING_M)
        trails.append(np.column_stack([np.interp(at, walked, column) for column in table[part].T]))
        trails[-1][:, WALK] = number
    return np.concatenate(trails)


def fit_likeness(trails: Array) -> Array:
    """Weights that turn `Pieces.compare` into the log odds of one place against another.

    A logistic regression on pairs from different walks. Empty if walks seldom meet.
    """
    pieces, rows = survey_pieces(trails)
    if not len(rows):
        return np.empty(0)
    places = np.c_[pieces.middle.real, pieces.middle.imag, rows[:, FLOOR] * 10 * OTHER_PLACE_M]
    tree, rng = KDTree(places), np.random.default_rng(0)
    tables, weights, examples = [], [], 0
    for one in rng.permutation(len(rows) // 2)[:EXAMPLES]:
        others = np.r_[
            tree.query_ball_point(places[one], SAME_PLACE_M),
            rng.integers(len(rows), size=STRANGERS),
        ]
        others = others[rows[others, WALK] != rows[one, WALK]]
        index, turn, features = pieces.take(others).compare(pieces.take([one]))
        apart, parallel = (
            np.linalg.norm(places[others[index]] - places[one], axis=1),
            turn.real > 0.9,
        )
        same, other = (
            features[parallel & (apart < SAME_PLACE_M)],
            features[parallel & (apart > OTHER_PLACE_M)],
        )
        if len(same) and len(other):
            tables += [same, -other]
            weights += [np.full(len(each), 1 / len(each)) for each in (same, other)]
            examples += 1
    if examples < FEWEST_EXAMPLES:
        return np.empty(0)
    signed, weight = np.concatenate(tables).astype(float), np.concatenate(weights)

    def cost(w: Array) -> tuple[float, Array]:
        margin = signed @ w
        return float(weight @ np.logaddexp(0, -margin) + w @ w / 2), w - (
            weight * expit(-margin)
        ) @ signed

    return np.asarray(optimize.minimize(cost, np.zeros(signed.shape[1]), jac=True).x)
