"""Learns the field's statistics and each walk's own errors from patches of the survey."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, optimize, sparse
from scipy.sparse.linalg import spsolve

from magloc_ros.samples import Array
from magloc_ros.site.character import Texture
from magloc_ros.site.kernel import by_axis, covariance_slopes, reading_covariance
from magloc_ros.site.readings import Readings

# Each parameter's first guess, least and most. Lengths are in strides.
_PARAMETERS = [
    (4, 1.5, 30), (3, 0.3, 60), (3, 0.3, 60),  # fine: its length, and its two sigmas
    (4, 2.5, 10), (3, 0.3, 60), (3, 0.3, 60),  # broad, with its length in fine lengths
    (20, 6, 100), (1, 0.1, 10), (1, 0.1, 10),  # a pass's own
    (1, 0.3, 5), (0.4, 0.005, 5), (0.4, 0.005, 5),  # ripples
    (0.4, 0.15, 5), (0.3, 0.15, 5),  # noise
    (1, 0.2, 5),  # the lever, whose logarithm counts in LEVER_SIGMA_M
]  # fmt: skip
_GUESS, _BOUNDS = [row[0] for row in _PARAMETERS], [row[1:] for row in _PARAMETERS]
_IN_STRIDES = [number in (0, 6, 9) for number in range(len(_PARAMETERS))]
LEVER_SIGMA_M = 0.25
LEAST_OFFSET_UT = 1.2
TEXTURE_PATCH, TEXTURE_PATCHES = 130, 24
OFFSET_PATCH = 400
SLIP_SIGMA = 0.08  # rad between where a phone points and where its walker goes


@dataclass(frozen=True)
class Fit:
    texture: Texture
    readings: Readings  # with each walk's offset and slip taken out
    mean_ut: Array
    offset_sigma_ut: float


def fit(readings: Readings, walks: int, stride_m: float) -> Fit:
    usual = float(np.median(readings.change_ut_m))

    def texture(logs: Array) -> Texture:
        v = (np.exp(logs) * np.where(_IN_STRIDES, stride_m, 1.0)).tolist()
        fine, broad, own, ripple, noise = ((v[i], v[i + 1]) for i in (1, 4, 7, 10, 12))
        return Texture(
            v[0],
            fine,
            v[0] * v[3],
            broad,
            v[6],
            own,
            v[9],
            ripple,
            usual,
            noise,
            LEVER_SIGMA_M * float(logs[14]),
        )

    found, offset_sigma = np.log(_GUESS), 5.0
    for iterations in (8, 20):
        _, cleaned, mean = _walk_errors(readings, walks, texture(found), offset_sigma)
        found = _likeliest_texture(
            cleaned._replace(field_ut=cleaned.field_ut - mean), texture, found, iterations
        )
        offsets = _walk_errors(readings, walks, texture(found), offset_sigma)[0]
        offset_sigma = float(np.hypot(np.sqrt(np.mean(offsets**2)), LEAST_OFFSET_UT))
    offsets, cleaned, mean = _walk_errors(readings, walks, texture(found), offset_sigma)
    usual_offset = float(np.hypot(1.48 * np.median(abs(offsets)), LEAST_OFFSET_UT))
    return Fit(texture(found), cleaned, mean, usual_offset)


def _patches(readings: Readings, largest: int) -> Iterator[Readings]:
    """Halve each floor across its longer side until the parts are small enough."""
    pending = [np.flatnonzero(readings.floor == floor) for floor in np.unique(readings.floor)]
    while pending:
        index = pending.pop()
        if len(index) <= largest:
            yield readings.take(index)
            continue
        at = readings.position[index]
        order = np.argsort(at.real if np.ptp(at.real) > np.ptp(at.imag) else at.imag)
        parts = -(-len(index) // largest)
        pending += np.split(index[order], [len(index) * (parts // 2) // parts])


def _likeliest_texture(
    readings: Readings, texture: Callable[[Array], Texture], start: Array, iterations: int
) -> Array:
    patches = list(_patches(readings, TEXTURE_PATCH))
    patches = patches[:: -(-len(patches) // TEXTURE_PATCHES)]
    count, guess = sum(len(patch.walk) for patch in patches), np.log(_GUESS)

    def cost(logs: Array) -> tuple[float, Array]:
        total, slope = np.square(logs - guess).sum() / 2, logs - guess
        here = texture(logs)
        for patch in patches:
            pulls = []
            for covariance, value in zip(
                reading_covariance(patch, here), by_axis(patch.field_ut), strict=True
            ):
                factor = linalg.cho_factor(covariance, check_finite=False)
                inverse = linalg.cho_solve(factor, np.eye(len(value)), check_finite=False)
                weights = inverse @ value
                total += weights @ value / 2 + np.log(factor[0].diagonal()).sum()
                pulls.append((inverse - np.outer(weights, weights)) / 2)
            change = covariance_slopes(patch, here, *pulls)
            change[0] += change[3]  # the broad length is a multiple of the fine one
            change[-1] *= LEVER_SIGMA_M
            slope += change
        return float(total / count), slope / count

    options = {"maxiter": iterations, "ftol": 2e-4}
    best = optimize.minimize(
        cost, start, jac=True, method="L-BFGS-B", bounds=np.log(_BOUNDS), options=options
    )
    return np.asarray(best.x)


def _walk_errors(
    readings: Readings, walks: int, texture: Texture, offset_sigma_ut: float
) -> tuple[Array, Readings, Array]:
    """Generalised least squares for every walk's offset and slip, and for the mean field.

    Gives the offsets in the device's axes, the readings without those errors, and the mean.
    """
    size = 4 * walks + 3
    prior = np.r_[np.tile([offset_sigma_ut] * 3 + [SLIP_SIGMA], walks), [1e3] * 3] ** -2
    entries, gradient = [(prior, np.arange(size), np.arange(size))], np.zeros(size)
    for patch in _patches(readings, OFFSET_PATCH):
        present, local = np.unique(patch.walk, return_inverse=True)
        own = np.zeros((len(local), 3, len(present), 4))
        own[np.arange(len(local)), :, local] = _effects(patch)
        everywhere = np.broadcast_to(np.eye(3), (len(local), 3, 3))
        table = np.dstack([own.reshape(len(local), 3, -1), everywhere, patch.field_ut])
        products: Any = sum(
            part.T @ linalg.cho_solve(linalg.cho_factor(covariance), part)
            for covariance, part in zip(
                reading_covariance(patch, texture), by_axis(table), strict=True
            )
        )
        unknowns = np.r_[(4 * present[:, None] + np.arange(4)).ravel(), size - 3 : size]
        count = len(unknowns)
        entries.append(
            (products[:-1, :-1].ravel(), unknowns.repeat(count), np.tile(unknowns, count))
        )
        gradient[unknowns] += products[:-1, -1]
    values, rows, columns = map(np.concatenate, zip(*entries, strict=True))
    solution = spsolve(sparse.csc_matrix((values, (rows, columns))), gradient)
    errors = solution[:-3].reshape(walks, 4)
    field = readings.field_ut - np.einsum("nij,nj->ni", _effects(readings), errors[readings.walk])
    return errors[:, :3], readings._replace(field_ut=field), solution[-3:]


def _effects(readings: Readings) -> Array:
    """How a reading changes with its walk's offset (three columns) and slip (one)."""
    turned = np.cross([0.0, 0.0, 1.0], readings.field_ut)
    return np.dstack([readings.from_device, turned])
