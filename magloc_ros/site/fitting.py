"""Learns the field's statistics and each walk's own errors from patches of the survey."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, optimize, sparse
from scipy.sparse.linalg import spsolve

from magloc_ros.samples import Array
from magloc_ros.site.character import Texture
from magloc_ros.site.kernel import by_axis, reading_covariance
from magloc_ros.site.readings import Readings

TEXTURE_PATCH, TEXTURE_PATCHES = 90, 20
OFFSET_PATCH = 400
SLIP_SIGMA = 0.08  # rad between where a phone points and where its walker goes


@dataclass(frozen=True)
class Fit:
    texture: Texture
    readings: Readings  # with each walk's offset and slip taken out
    mean_ut: Array
    offsets_ut: Array  # a row a walk, in the device's axes
    offset_sigma_ut: float
    slips: Array


def fit(readings: Readings, walks: int, stride_m: float) -> Fit:
    guess = np.log([4 * stride_m, 4, 4, 4, 4, 4, 4 * stride_m, 1, 1, 0.5, 0.5, 1])
    found, offset_sigma = guess, 5.0
    for last in (False, True):
        _, cleaned, mean, _ = _walk_errors(readings, walks, _texture(found), offset_sigma)
        found = _likeliest_texture(cleaned, mean, found, guess, 25 if last else 10)
        offsets = _walk_errors(readings, walks, _texture(found), offset_sigma)[0]
        offset_sigma = float(np.hypot(np.sqrt(np.mean(offsets**2)), 1.5))
    offsets, cleaned, mean, slips = _walk_errors(readings, walks, _texture(found), offset_sigma)
    return Fit(_texture(found), cleaned, mean, offsets, offset_sigma, slips)


def _texture(logs: Array) -> Texture:
    v = np.exp(logs).tolist()
    fine, broad, own, noise = ((v[i], v[i + 1]) for i in (1, 4, 7, 9))
    return Texture(v[0], fine, v[0] * v[3], broad, v[6], own, noise, 0.25 * float(logs[11]))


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
    readings: Readings, mean_ut: Array, start: Array, guess: Array, iterations: int
) -> Array:
    patches = list(_patches(readings, TEXTURE_PATCH))
    patches = patches[:: -(-len(patches) // TEXTURE_PATCHES)]

    def cost(logs: Array) -> float:
        total, texture = np.square(logs - guess).sum() / 2, _texture(logs)
        for patch in patches:
            values = by_axis(patch.field_ut - mean_ut)
            for covariance, value in zip(reading_covariance(patch, texture), values, strict=True):
                factor = linalg.cholesky(covariance, lower=True, check_finite=False)
                white = linalg.solve_triangular(factor, value, lower=True, check_finite=False)
                total += white @ white / 2 + np.log(factor.diagonal()).sum()
        return float(total / sum(len(patch.walk) for patch in patches))

    bounds = np.c_[guess - 2.5, guess + 2.5]
    bounds[3] = np.log([2.5, 10])
    options = {"maxiter": iterations, "ftol": 2e-4, "eps": 1e-5}
    best = optimize.minimize(cost, start, method="L-BFGS-B", bounds=bounds, options=options)
    return np.asarray(best.x)


def _walk_errors(
    readings: Readings, walks: int, texture: Texture, offset_sigma_ut: float
) -> tuple[Array, Readings, Array, Array]:
    """Generalised least squares for every walk's offset and slip, and for the mean field."""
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
    return errors[:, :3], readings._replace(field_ut=field), solution[-3:], errors[:, 3]


def _effects(readings: Readings) -> Array:
    """How a reading changes with its walk's offset (three columns) and slip (one)."""
    turned = np.cross([0.0, 0.0, 1.0], readings.field_ut)
    return np.dstack([readings.from_device, turned])
