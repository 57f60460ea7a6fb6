"""What the locators' weighted sets of places have in common."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from magloc_ros.samples import Array

SHOWN = 500  # hypotheses, for people to look at
WILD_FIX = 1e-4  # the likelihood of an outside fix far from a hypothesis, against one on it


def drawn(weight: Array, count: int, phase: float = 0.5) -> NDArray[np.intp]:
    """Systematic sampling of weights that sum to one. `phase` is from 0 to 1."""
    return np.searchsorted(weight.cumsum()[:-1], (np.arange(count) + phase) / count)


def bell(away: Any, covariance: Array) -> Array:
    """A Gaussian of height one, at offsets from its middle that are complex numbers."""
    (xx, xy), (_, yy) = np.linalg.inv(covariance).tolist()
    x, y = away.real, away.imag
    return np.asarray(np.exp(-(xx * x * x + 2 * xy * x * y + yy * y * y) / 2))


def slot_of(x: Any, y: Any, layer: Any, slots: int) -> Any:
    """A hash of whole cells, so that a table of them does not grow with a site's empty ground."""
    return (x * 7919 + y + layer * 104_729) % slots
