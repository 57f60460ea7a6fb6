"""Many small Kalman filters at once, a column each, so that every inner loop runs on SIMD."""

from __future__ import annotations

from typing import Any

import numpy as np

from magloc_ros.compiled import inner
from magloc_ros.samples import Array

# A particle's Kalman state. OFFSET is the magnetometer's, in the device's axes; ERROR is the
# map's, in the site's axes and in units of the map's own sigma. Both have three components.
YAW, BIAS, SCALE, SLIP, OFFSET, ERROR, STATES = 0, 1, 2, 3, 4, 7, 10

# Covariances are symmetric, so each is stored once: that of states i and j in row PAIR[i, j].
PAIR = np.fromfunction(
    lambda i, j: np.maximum(i, j) * (np.maximum(i, j) + 1) // 2 + np.minimum(i, j),
    (STATES, STATES),
    dtype=int,
)
PAIRS = STATES * (STATES + 1) // 2


@inner
def project(covariance: Array, states: Any, slope: Array, cross: Array, spread: Array) -> None:
    """Fill `cross` with P h and `spread` with h' P h. h is `slope` at `states`, and else zero."""
    for i in range(STATES):
        for n in range(len(spread)):
            total = 0.0
            for k in range(len(states)):  # of a tuple, so the compiler unrolls it
                total += covariance[PAIR[i, states[k]], n] * slope[states[k], n]
            cross[i, n] = total
    dot(states, slope, cross, spread)


@inner
def dot(states: Any, a: Array, b: Array, out: Array) -> None:
    for n in range(len(out)):
        out[n] = 0.0
    for i in states:
        for n in range(len(out)):
            out[n] += a[i, n] * b[i, n]


@inner
def condition(mean: Array, covariance: Array, cross: Array, miss: Array, precision: Array) -> None:
    """Take a measurement whose innovation is `miss`, with the inverse of its variance."""
    for i in range(STATES):
        for n in range(len(miss)):
            mean[i, n] += cross[i, n] * precision[n] * miss[n]
        for j in range(i + 1):
            pair = PAIR[i, j]
            for n in range(len(miss)):
                covariance[pair, n] -= cross[i, n] * precision[n] * cross[j, n]


@inner
def age(mean: Array, covariance: Array, decay: Array, gain: Array) -> None:
    """Let each state decay by a factor, and gain a variance."""
    count = mean.shape[1]
    for i in range(STATES):
        for j in range(i + 1):
            pair = PAIR[i, j]
            for n in range(count):
                covariance[pair, n] *= decay[i, n] * decay[j, n]
        pair = PAIR[i, i]
        for n in range(count):
            mean[i, n] *= decay[i, n]
            covariance[pair, n] += gain[i, n]


@inner
def add(total: Array, change: Array) -> None:
    for i in range(STATES):
        for n in range(total.shape[1]):
            total[i, n] += change[i, n]
