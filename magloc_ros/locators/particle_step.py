"""One stretch of the field filter, for every particle. Compiled, because it is the hot loop.

A particle samples only its position. Given its path, everything else is close to linear, so each
carries a small Kalman filter instead, and slow unknowns keep their spread through resampling.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from magloc_ros.compiled import compiled, inner
from magloc_ros.locators import kalman_bank as bank
from magloc_ros.locators.kalman_bank import BIAS, ERROR, OFFSET, PAIR, SCALE, SLIP, STATES, YAW
from magloc_ros.samples import Array
from magloc_ros.site.field_map import (
    BX,
    BY,
    BZ,
    DIRECTIONS,
    LEVEL_VARIANCE,
    SURVEYED,
    TILE,
    WAYS,
)

_MOVE_STATES = (YAW, SCALE, SLIP)
_LEVEL_STATES = (YAW, OFFSET, OFFSET + 1, OFFSET + 2, ERROR, ERROR + 1)
_UP_STATES = (OFFSET, OFFSET + 1, OFFSET + 2, ERROR + 2)


class Model(NamedTuple):
    """What one stretch does to every particle alike."""

    move: complex
    along_variance: float
    across_variance: float
    turn: float
    turn_variance: float
    duration: float
    rest_bias: float
    rest_bias_variance: float
    decay: Array  # of each state before ERROR, and the variance that it gains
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


@inner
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
    position: Any, floor: Any, mean: Array, covariance: Array, noise: Array, model: Model,
    measured: bool, index: Any, tiles: Any, corner: complex, cell_m: float,
) -> tuple[Array, Array]:  # fmt: skip
    """Move and update each particle in place. Gives its place's prior and its log likelihood."""
    count = len(position)
    _turn(mean, covariance, model)
    _move(position, mean, covariance, noise, model)
    prior, here = np.empty(count), np.empty(WAYS + 1)
    facing, mapped = np.empty((2, count)), np.empty((SURVEYED, count))
    course = math.atan2(model.move.imag, model.move.real)
    for n in range(count):
        facing[0, n], facing[1, n] = math.cos(mean[YAW, n]), math.sin(mean[YAW, n])
        sensor = position[n] + model.lever * complex(facing[0, n], facing[1, n])
        way = mean[YAW, n] + mean[SLIP, n] + course
        _look_up(index, tiles, floor[n], (sensor - corner) / cell_m, way, here)
        for channel in range(SURVEYED):
            mapped[channel, n] = here[channel]
        prior[n] = model.off_survey_odds + (1 - model.off_survey_odds) * here[SURVEYED]
        prior[n] *= math.exp(model.way_power * here[WAYS])
    sigma = _age(mean, covariance, mapped, model)
    if not measured:
        return prior, np.zeros(count)
    return prior, _measure(mean, covariance, mapped, sigma, facing, model)


@inner
def _turn(mean: Array, covariance: Array, model: Model) -> None:
    """By the gyro, less its bias, of which the latest rest may have told something."""
    count, dt = mean.shape[1], model.duration
    own, shared, of_bias = PAIR[YAW, YAW], PAIR[YAW, BIAS], PAIR[BIAS, BIAS]
    miss, precision, rested = np.empty(count), np.empty(count), False
    for n in range(count):
        known = covariance[of_bias, n]
        mean[YAW, n] += model.turn - mean[BIAS, n] * dt
        covariance[own, n] += model.turn_variance + dt * (dt * known - 2 * covariance[shared, n])
        # The rest estimate includes what it said before, so only its news is counted.
        precision[n] = max(known - model.rest_bias_variance, 0.0) / (known * known)
        miss[n] = model.rest_bias - mean[BIAS, n]
        rested |= precision[n] > 0
    for i in range(STATES):
        if i != YAW:
            with_yaw, with_bias = PAIR[YAW, i], PAIR[BIAS, i]
            for n in range(count):
                covariance[with_yaw, n] -= dt * covariance[with_bias, n]
    if rested:
        cross = np.empty((STATES, count))
        for i in range(STATES):
            for n in range(count):
                cross[i, n] = covariance[PAIR[BIAS, i], n]
        bank.condition(mean, covariance, cross, miss, precision)


@inner
def _move(position: Any, mean: Array, covariance: Array, noise: Array, model: Model) -> None:
    """The move is drawn from its prediction, and then taken as a measurement of the state."""
    count = len(position)
    slope, cross = np.empty((STATES, count)), np.empty((STATES, count))
    change, drawn = np.zeros((STATES, count)), np.empty((2, count))
    spread, miss, precision = np.empty(count), np.empty(count), np.empty(count)
    for axis in range(2):
        move = model.move * (-1j if axis else 1 + 0j)  # its real part is along the axis
        variance = model.across_variance if axis else model.along_variance
        for n in range(count):
            slope[SCALE, n] = move.real
            slope[YAW, n] = slope[SLIP, n] = -mean[SCALE, n] * move.imag
        bank.project(covariance, _MOVE_STATES, slope, cross, spread)
        bank.dot(_MOVE_STATES, slope, change, drawn[axis])
        for n in range(count):
            total = spread[n] + variance * noise[n, 2]
            miss[n], precision[n] = math.sqrt(total) * noise[n, axis], 1 / total
            drawn[axis, n] += mean[SCALE, n] * move.real + miss[n]
        bank.condition(change, covariance, cross, miss, precision)
    for n in range(count):
        travel = mean[YAW, n] + mean[SLIP, n]
        heading = complex(math.cos(travel), math.sin(travel))
        position[n] += complex(drawn[0, n], drawn[1, n]) * heading
    bank.add(mean, change)


@inner
def _age(mean: Array, covariance: Array, mapped: Array, model: Model) -> Array:
    """The map's error fades along the way. Gives its horizontal and vertical sigma here."""
    count = mean.shape[1]
    decay, gain, sigma = np.empty((STATES, count)), np.empty((STATES, count)), np.empty((2, count))
    for i in range(ERROR):
        kept, gained = model.decay[i], model.gain[i]
        for n in range(count):
            decay[i, n], gain[i, n] = kept, gained
    of_pass, of_fine, of_broad = model.fresh[0], model.fresh[1], model.fresh[2]
    for i in range(ERROR, STATES):
        axis = (i - ERROR) // 2
        most_fine, own = model.fine_variance[axis], model.pass_variance[axis]
        for n in range(count):
            unknown = max(mapped[LEVEL_VARIANCE + axis, n], 0.0)
            fine = min(unknown, most_fine)
            fresh = (own * of_pass + fine * of_fine + (unknown - fine) * of_broad) / (unknown + own)
            gain[i, n], decay[i, n] = fresh, math.sqrt(1 - fresh)
            sigma[axis, n] = math.sqrt(unknown + own)
    bank.age(mean, covariance, decay, gain)
    return sigma


@inner
def _measure(
    mean: Array, covariance: Array, mapped: Array, sigma: Array, facing: Array, model: Model
) -> Array:
    """Take the field, an axis at a time, and give its log likelihood under a Student-t."""
    count = mean.shape[1]
    slope, cross = np.empty((STATES, count)), np.empty((STATES, count))
    change, spreads, surprises = np.zeros((STATES, count)), np.ones(count), np.ones(count)
    spread, miss, precision = np.empty(count), np.empty(count), np.empty(count)
    expected = np.empty(count)
    for axis in range(3):
        if axis < 2:
            for n in range(count):
                cos, sin, level = facing[0, n], facing[1, n], sigma[0, n]
                x, y = (-sin, cos) if axis else (cos, sin)  # the axis, in the site's frame
                bx = mapped[BX, n] + level * mean[ERROR, n]
                by = mapped[BY, n] + level * mean[ERROR + 1, n]
                expected[n], slope[YAW, n] = x * bx + y * by, x * by - y * bx
                slope[ERROR, n], slope[ERROR + 1, n] = x * level, y * level
        else:
            for n in range(count):
                expected[n] = mapped[BZ, n] + sigma[1, n] * mean[ERROR + 2, n]
                slope[ERROR + 2, n] = sigma[1, n]
        for i in range(3):
            shows = model.from_device[axis, i]
            for n in range(count):
                slope[OFFSET + i, n] = shows
                expected[n] += shows * mean[OFFSET + i, n]
        if axis < 2:
            bank.project(covariance, _LEVEL_STATES, slope, cross, spread)
            bank.dot(_LEVEL_STATES, slope, change, miss)
        else:
            bank.project(covariance, _UP_STATES, slope, cross, spread)
            bank.dot(_UP_STATES, slope, change, miss)
        seen, noise = model.field_ut[axis], model.noise_variance[axis // 2]
        for n in range(count):
            miss[n], total = seen - expected[n] - miss[n], spread[n] + noise
            surprise = 1 + miss[n] * miss[n] / total / model.tails
            spreads[n] *= total
            surprises[n] *= surprise
            precision[n] = 1 / (total * max(1.0, surprise / 3))  # an outlier moves the state less
        bank.condition(change, covariance, cross, miss, precision)
    bank.add(mean, change)
    for n in range(count):
        student = math.log(spreads[n]) + (model.tails + 1) * math.log(surprises[n])
        spreads[n] = -model.temper * student / 2
    return spreads
