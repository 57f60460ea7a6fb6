"""Subsequence dynamic time warping of a window against the survey's passes."""

from __future__ import annotations

import numpy as np

from magloc_ros.compiled import compiled
from magloc_ros.locators.windows import ALONG, FORWARD, LEFT, TURN, UP
from magloc_ros.samples import Array

LEVEL_SHARE = 0.15  # the weight of the field itself, which an offset moves, against its change
WARP_COST = 0.5  # µT, for a step that is repeated or skipped


def signature(rows: Array) -> Array:
    """For consecutive rows, the field and its change, in terms that no heading alters."""
    level = rows[:, FORWARD] + 1j * rows[:, LEFT]
    field = np.c_[abs(level), rows[:, UP]]
    bend = np.angle(level[1:] * level[:-1].conj() * np.exp(1j * rows[1:, TURN]))
    change = np.c_[np.diff(field, axis=0), bend * abs(level[1:])]
    return np.column_stack([LEVEL_SHARE * field, np.r_[np.zeros((1, 3)), change]])


class Warping:
    def __init__(self, passes: Array) -> None:
        """`passes` holds the signatures of every pass, end to end."""
        self._passes = passes

    def __call__(self, window: Array) -> Array:
        """Minus the cost of the best match that ends at each row of the passes."""
        walked = window[:, ALONG:TURN].any(axis=1)
        return -_costs(signature(window)[walked], self._passes)[None]


@compiled
def _costs(query: Array, passes: Array) -> Array:
    last = np.zeros(len(passes))
    for row in query:
        costs = np.empty_like(last)
        for j in range(len(passes)):
            square = 0.0
            for k in range(len(row)):
                square += (row[k] - passes[j, k]) ** 2
            warped = min(last[j], last[max(j - 2, 0)]) + WARP_COST
            costs[j] = min(last[max(j - 1, 0)], warped) + square**0.5
        last = costs
    return last
