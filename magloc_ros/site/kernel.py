"""Covariances of the Gaussian process that models the field."""

from __future__ import annotations

from typing import Any

import numpy as np

from magloc_ros.geometry import Points
from magloc_ros.samples import Array
from magloc_ros.site.character import Texture
from magloc_ros.site.readings import Readings


def field_covariance(a: Points, b: Points, texture: Texture) -> tuple[Array, Array]:
    """Horizontal (all x components, then all y) and vertical covariance between two sets of points.

    The field has no curl, so its horizontal part is the gradient of a potential, here with the
    covariance (1 + r²/l²)^-1/2 that sources at one depth give. One pass along a corridor then
    also tells how the field changes across it.
    """
    dx, dy = a.real[:, None] - b.real, a.imag[:, None] - b.imag
    xx, yy = dx * dx, dy * dy
    round_: Any = 0.0
    radial: Any = 0.0
    vertical: Any = 0.0
    for length, (level, up) in (
        (texture.fine_m, texture.fine_ut),
        (texture.broad_m, texture.broad_ut),
    ):
        near = length**2 / (length**2 + xx + yy)
        fall = near * np.sqrt(near)
        round_ = round_ + level**2 * fall
        fall *= near
        radial = radial + 3 * (level / length) ** 2 * fall
        vertical = vertical + up**2 * fall
    n, m = dx.shape
    horizontal = np.empty((2 * n, 2 * m), dx.dtype)
    horizontal[:n, :m], horizontal[n:, m:] = round_ - radial * xx, round_ - radial * yy
    horizontal[:n, m:] = horizontal[n:, :m] = -radial * dx * dy
    return horizontal, vertical


def reading_covariance(readings: Readings, texture: Texture) -> tuple[Array, Array]:
    """The same between readings, with the error that each pass has of its own."""
    at = readings.sensor(texture.lever_m)
    horizontal, vertical = field_covariance(at, at, texture)
    apart = abs(readings.walked_m[:, None] - readings.walked_m)
    shared = np.exp(-apart / texture.pass_m) * (readings.walk[:, None] == readings.walk)
    n = len(at)
    for block, axis in (horizontal[:n, :n], 0), (horizontal[n:, n:], 0), (vertical, 1):
        block += texture.pass_ut[axis] ** 2 * shared
        block[np.diag_indices(n)] += texture.noise_ut[axis] ** 2
    return horizontal, vertical


def by_axis(values: Array) -> tuple[Array, Array]:
    """Rows of x, y, z in the order of the two covariances."""
    return np.concatenate([values[:, 0], values[:, 1]]), values[:, 2]
