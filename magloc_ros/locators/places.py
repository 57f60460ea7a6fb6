"""A matcher's answer, which may say that several places look alike, and the fix drawn from it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from magloc_ros.geometry import Points
from magloc_ros.locators.sampling import bell
from magloc_ros.locators.voting import vote
from magloc_ros.samples import Array, Fix

WILD = 0.05  # the share of answers that say nothing about where the device is
FOCUS = 4.0  # a fix is drawn from within this many times the prior's covariance
SHARPEST = 0.9  # an answer that is flat within the focus gives a fix this much of it over the rest
VOTE_CELLS = 2.5


class Places(NamedTuple):
    """A mixture of round Gaussians."""

    position: Points
    floor: NDArray[np.intp]
    weight: Array  # a row a voter, each summing to one
    variance: float  # m² an axis
    area_m2: float  # of the ground that the answer is about

    def odds(self, at: complex, covariance: Array, floors: int) -> Array:
        """For each floor, how much likelier the answer makes a Gaussian than chance does."""
        both = covariance + self.variance * np.eye(2)
        density = bell(self.position - at, both) / (math.tau * math.sqrt(np.linalg.det(both)))
        mass = np.bincount(self.floor, self.weight.mean(axis=0) * density, floors)
        return np.asarray(mass * self.area_m2)

    def near(self, prior: Fix, floor: int, cell_m: float) -> tuple[complex, Array]:
        """The mode that a prior supports, and its covariance, with the prior divided out again."""
        centre = complex(prior.x, prior.y)
        focus = FOCUS * (prior.covariance[:2, :2] + max(self.variance, cell_m**2) * np.eye(2))
        apart = self.position - centre
        weight = (self.weight + 1e-30) * (bell(apart, focus) * (self.floor == floor) + 1e-200)
        away = np.array([apart.real, apart.imag])
        pooled = weight.sum(axis=0) / weight.sum()
        mean = away @ pooled
        off = away - mean[:, None]
        # In axes where the focus is round and the mode upright, the division is by numbers.
        root = np.linalg.cholesky(focus)
        white = np.linalg.solve(root, off)
        shares, axes = np.linalg.eigh(white * pooled @ white.T)
        shares, axes = shares.clip(0, SHARPEST), root @ axes
        if len(weight) > 1:
            chosen = vote(self.position, weight / weight.sum(axis=1, keepdims=True), cell_m)
            # The vote names a cell, and the cells around it say where between them.
            around = pooled * (abs(self.position - chosen) < VOTE_CELLS * cell_m)
            mean = away @ around / around.sum() if around.any() else mean
        x, y = axes @ (np.linalg.solve(axes, mean) / (1 - shares))
        covariance = axes * (shares / (1 - shares)) @ axes.T + self.variance * np.eye(2)
        return centre + complex(x, y), covariance

    def best(self) -> tuple[complex, int]:
        """The likeliest place, with no prior."""
        index = self.weight.mean(axis=0).argmax()
        return complex(self.position[index]), int(self.floor[index])
