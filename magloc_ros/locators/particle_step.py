"""One stretch of the field filter, for every particle. Compiled, because it is the hot loop.

A particle samples only its position. Given its path, everything else is close to linear, so each
carries a small Kalman filter instead, and slow unknowns keep their spread through resampling.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from magloc_ros.compiled import compiled, inlined
from magloc_ros.samples import Array
from magloc_ros.site.field_map import (
    BX,
    DIRECTIONS,
    LEVEL_VARIANCE,
    SURVEYED,
    TILE,
    UP_VARIANCE,
    WAYS,
)

# A particle's Kalman state. OFFSET is the magnetometer's, in the device's axes; ERROR is the
# map's, in the site's axes and in units of the map's own sigma. Both have three components.
YAW, BIAS, SCALE, SLIP, OFFSET, ERROR, STATES = 0, 1, 2, 3, 4, 7, 10


class Model(NamedTuple):
    """What one stretch does to every particle alike."""

    move: complex
    along_variance: float
    across_variance: float
    turn: float
    duration: float
    rest_bias: float
    rest_bias_variance: float
    decay: Array  # of each state, and the variance that it gains
    gain: Array
    lever: complex  # from the end of the move to where the field was measured
    field_ut: Array
    from_device: Array
    # These are by axis: horizontal, vertical.
    pass_variance: Array
    noise_variance: Array
    fine_variance: Array
    fresh: Array  # the share of pass, fine and broad error that is new in this stretch
    tails: float
    temper: float
    off_survey_odds: float
    way_power: float


@inlined
def _project(covariance: Array, slope: Array, cross: Array) -> float:
    """Fill `cross` with P h, and return h' P h."""
    total = 0.0
    for i in range(STATES):
        value = 0.0
        for j in range(STATES):
            value += covariance[i, j] * slope[j]
        cross[i] = value
        total += value * slope[i]
    return total


@inlined
def _condition(change: Array, covariance: Array, cross: Array, miss: float, spread: float) -> None:
    for i in range(STATES):
        gain = cross[i] / spread
        change[i] += gain * miss
        for j in range(STATES):
            covariance[i, j] -= gain * cross[j]


@inlined
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(STATES):
        total += a[i] * b[i]
    return total


@inlined
def _look_up(index: Any, tiles: Any, floor: int, cells: complex, way: float, out: Array) -> None:
    """The channels before WAYS, and then the one for the direction `way`."""
    x = min(max(cells.real, 0.0), index.shape[2] * TILE - 1.0)
    y = min(max(cells.imag, 0.0), index.shape[1] * TILE - 1.0)
    i, j = int(x), int(y)
    tile, u, v = index[floor, j // TILE, i // TILE], x - i, y - j
    i, j = i % TILE, j % TILE
    for c in range(WAYS):
        below = tiles[tile, j, i, c] * (1 - u) + tiles[tile, j, i + 1, c] * u
        above = tiles[tile, j + 1, i, c] * (1 - u) + tiles[tile, j + 1, i + 1, c] * u
        out[c] = below * (1 - v) + above * v
    turns = way / math.pi
    channel = (turns - math.floor(turns)) * DIRECTIONS
    c, share, node = int(channel), channel % 1, tiles[tile, j + (v > 0.5), i + (u > 0.5)]
    out[WAYS] = (
        node[WAYS + c % DIRECTIONS] * (1 - share) + node[WAYS + (c + 1) % DIRECTIONS] * share
    )


@compiled
def advance(
    position: Any, floor: Any, means: Array, covariances: Array, noise: Array, model: Model,
    measured: bool, index: Any, tiles: Any, corner: complex, cell_m: float,
) -> tuple[Array, Array]:  # fmt: skip
    """Move and update each particle in place. Gives its place's prior and its log likelihood."""
    prior, likelihood = np.ones(len(position)), np.zeros(len(position))
    slope, cross, change = np.zeros(STATES), np.zeros(STATES), np.zeros(STATES)
    decay, gain = model.decay.copy(), model.gain.copy()
    here, sigma = np.zeros(WAYS + 1), np.zeros(2)
    course = math.atan2(model.move.imag, model.move.real)
    for n in range(len(position)):
        mean, covariance = means[n], covariances[n]

        mean[YAW] += model.turn - mean[BIAS] * model.duration
        for i in range(STATES):
            covariance[YAW, i] -= model.duration * covariance[BIAS, i]
        for i in range(STATES):
            covariance[i, YAW] -= model.duration * covariance[i, BIAS]
        covariance[YAW, YAW] += model.gain[YAW]
        gain[YAW] = 0.0
        known = covariance[BIAS, BIAS]
        if model.rest_bias_variance < known:
            # The rest estimate includes what it said before, so only its news is counted.
            cross[:] = covariance[BIAS]
            spread = known * known / (known - model.rest_bias_variance)
            _condition(mean, covariance, cross, model.rest_bias - mean[BIAS], spread)

        # The move is drawn from its prediction, and then taken as a measurement of the state.
        change[:] = 0.0
        slope[:] = 0.0
        move = mean[SCALE] * model.move
        sideways, drawn = 1j * move, move
        for axis in range(2):
            slope[SCALE] = model.move.imag if axis else model.move.real
            slope[YAW] = slope[SLIP] = sideways.imag if axis else sideways.real
            variance = model.across_variance if axis else model.along_variance
            spread = _project(covariance, slope, cross) + variance * noise[n, 2]
            miss = math.sqrt(spread) * noise[n, axis]
            drawn += (miss + _dot(slope, change)) * (1j if axis else 1.0 + 0j)
            _condition(change, covariance, cross, miss, spread)
        travel = mean[YAW] + mean[SLIP]
        position[n] += drawn * complex(math.cos(travel), math.sin(travel))
        for i in range(STATES):
            mean[i] += change[i]

        cos, sin = math.cos(mean[YAW]), math.sin(mean[YAW])
        sensor = position[n] + model.lever * complex(cos, sin)
        _look_up(
            index,
            tiles,
            floor[n],
            (sensor - corner) / cell_m,
            mean[YAW] + mean[SLIP] + course,
            here,
        )
        for axis in range(2):
            unknown = max(here[UP_VARIANCE if axis else LEVEL_VARIANCE], 0.0)
            fine, own = min(unknown, model.fine_variance[axis]), model.pass_variance[axis]
            fresh = own * model.fresh[0] + fine * model.fresh[1] + (unknown - fine) * model.fresh[2]
            sigma[axis] = math.sqrt(unknown + own)
            for i in range(ERROR + 2 * axis, ERROR + 2 + axis):
                gain[i] = fresh / (unknown + own)
                decay[i] = math.sqrt(1 - gain[i])
        for i in range(STATES):
            mean[i] *= decay[i]
            for j in range(STATES):
                covariance[i, j] *= decay[i] * decay[j]
            covariance[i, i] += gain[i]
        prior[n] = model.off_survey_odds + (1 - model.off_survey_odds) * here[SURVEYED]
        prior[n] *= math.exp(model.way_power * here[WAYS])
        if not measured:
            continue

        bx, by = here[BX] + sigma[0] * mean[ERROR], here[BX + 1] + sigma[0] * mean[ERROR + 1]
        ahead, left = cos * bx + sin * by, cos * by - sin * bx
        change[:] = 0.0
        spreads = surprises = 1.0
        for axis in range(3):
            slope[:] = 0.0
            if axis == 0:
                expected, slope[YAW] = ahead, left
                slope[ERROR], slope[ERROR + 1] = cos * sigma[0], sin * sigma[0]
            elif axis == 1:
                expected, slope[YAW] = left, -ahead
                slope[ERROR], slope[ERROR + 1] = -sin * sigma[0], cos * sigma[0]
            else:
                expected, slope[ERROR + 2] = here[BX + 2] + sigma[1] * mean[ERROR + 2], sigma[1]
            for i in range(3):
                slope[OFFSET + i] = model.from_device[axis, i]
                expected += model.from_device[axis, i] * mean[OFFSET + i]
            miss = model.field_ut[axis] - expected - _dot(slope, change)
            spread = _project(covariance, slope, cross) + model.noise_variance[axis // 2]
            surprise = 1 + miss * miss / spread / model.tails
            spreads, surprises = spreads * spread, surprises * surprise
            doubt = max(1.0, surprise / 3)  # an outlier moves the state less
            _condition(change, covariance, cross, miss, spread * doubt)
        for i in range(STATES):
            mean[i] += change[i]
        student = -(math.log(spreads) + (model.tails + 1) * math.log(surprises)) / 2
        likelihood[n] = model.temper * student
    return prior, likelihood
