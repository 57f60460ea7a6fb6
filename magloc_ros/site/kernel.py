"""Covariances of the Gaussian process that models the field."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from magloc_ros.geometry import Points
from magloc_ros.samples import Array
from magloc_ros.site.character import Texture
from magloc_ros.site.readings import Readings

NUDGE = 1e-5

# Covariances at unit sigma: of x with x, x with y, y with y, and of the vertical with itself.
Shape = Sequence[Any]
Sigmas = tuple[float, float]


def field_covariance(a: Points, b: Points, texture: Texture) -> tuple[Array, Array]:
    """Horizontal (all x components, then all y) and vertical, between two sets of points."""
    apart = a[:, None] - b
    fine, broad = _field(apart, texture.fine_m), _field(apart, texture.broad_m)
    return _assembled([(fine, texture.fine_ut), (broad, texture.broad_ut)])


def reading_covariance(readings: Readings, texture: Texture) -> tuple[Array, Array]:
    """The same between readings, with the errors that each pass has of its own."""
    return _assembled(_terms(readings, texture))


def covariance_slopes(readings: Readings, texture: Texture, level: Array, up: Array) -> Array:
    """How the sum of `reading_covariance`, weighted by `level` and `up`, changes with the texture.

    By the logarithm of each term's length and two sigmas in turn, and last by the lever itself.
    """
    n = len(up)
    weights = [level[:n, :n].ravel(), 2 * level[:n, n:].ravel(), level[n:, n:].ravel(), up.ravel()]

    def sums(terms: list[tuple[Shape, Sigmas]]) -> Array:
        table = [
            [
                w @ part.ravel() if np.ndim(part) else 0.0
                for w, part in zip(weights, shape, strict=True)
            ]
            for shape, _ in terms
        ]
        by_sigma = np.add.reduceat(table, [0, 3], axis=1)
        return np.asarray(by_sigma * np.square([sigmas for _, sigmas in terms]))

    here = sums(_terms(readings, texture))
    by_length = (sums(_terms(readings, texture, longer=1 + NUDGE)) - here).sum(axis=1) / NUDGE
    by_lever = (sums(_terms(readings, texture, further=NUDGE)) - here).sum() / NUDGE
    return np.append(
        np.delete(np.c_[by_length, 2 * here].ravel(), -3), by_lever
    )  # noise has no length


def by_axis(values: Array) -> tuple[Array, Array]:
    """Rows of x, y, z in the order of the two covariances."""
    return np.concatenate([values[:, 0], values[:, 1]]), values[:, 2]


def _terms(
    readings: Readings, texture: Texture, longer: float = 1.0, further: float = 0.0
) -> list[tuple[Shape, Sigmas]]:
    at = readings.sensor(texture.lever_m + further)
    apart = at[:, None] - at
    same_walk = readings.walk[:, None] == readings.walk
    walked = abs(readings.walked_m[:, None] - readings.walked_m) / longer
    own = np.exp(-np.minimum(walked / texture.pass_m, 30)) * same_walk
    walked = np.minimum(walked / texture.ripple_m, 30)  # keeps denormal numbers out
    ripple = (
        (1 + walked)
        * np.exp(-walked)
        * same_walk
        * np.outer(readings.change_ut_m, readings.change_ut_m)
    )
    noise = np.eye(len(at))
    return [
        (_field(apart, longer * texture.fine_m), texture.fine_ut),
        (_field(apart, longer * texture.broad_m), texture.broad_ut),
        ((own, 0.0, own, own), texture.pass_ut),
        ((ripple, 0.0, ripple, ripple), texture.ripple),
        ((noise, 0.0, noise, noise), texture.noise_ut),
    ]


def _field(apart: Points, length: float) -> Shape:
    """The field has no curl, so its horizontal part is the gradient of a potential.

    That has the covariance (1 + r²/l²)^-1/2 which sources at one depth give. One pass along a
    corridor then also tells how the field changes across it.
    """
    dx, dy = apart.real / length, apart.imag / length
    xx, yy = dx * dx, dy * dy
    near = 1 / (1 + xx + yy)
    round_ = near * np.sqrt(near)
    vertical = round_ * near
    radial = -3 * vertical
    return round_ + radial * xx, radial * dx * dy, round_ + radial * yy, vertical


def _assembled(terms: list[tuple[Shape, Sigmas]]) -> tuple[Array, Array]:
    xx, xy, yy, vertical = (
        sum(sigmas[part == 3] ** 2 * shape[part] for shape, sigmas in terms) for part in range(4)
    )
    return np.block([[xx, xy], [xy, yy]]), np.asarray(vertical)
