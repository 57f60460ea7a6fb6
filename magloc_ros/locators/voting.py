"""The ensemble paper's vote among the best cells of its networks."""

from __future__ import annotations

import numpy as np

from magloc_ros.geometry import Points
from magloc_ros.samples import Array

BEST = 5


def vote(cells: Points, probability: Array, same_m: float = 1.0) -> complex:
    """`probability` has a row a network. Cells within `same_m` count as one."""
    best = np.argsort(-probability, axis=1, kind="stable")[:, :BEST]
    named, odds = cells[best], np.take_along_axis(probability, best, axis=1)
    # Candidate, network, rank: whether that prediction is the same place as the candidate.
    same = abs(named.reshape(-1, 1, 1) - named) <= same_m * (1 + 1e-6)
    votes = same.any(axis=2).sum(axis=1)
    candidates = named.ravel()
    if (votes == len(probability)).any():
        mean_odds = (same * odds).sum(axis=(1, 2)) / same.sum(axis=(1, 2))
        return complex(candidates[np.where(votes == len(probability), mean_odds, -1).argmax()])
    if (votes >= 2).any():
        return complex(np.unique(candidates[votes >= 2]).mean())
    return complex(candidates[np.argsort(-odds.ravel(), kind="stable")[:BEST]].mean())
