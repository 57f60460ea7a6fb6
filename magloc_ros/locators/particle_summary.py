"""One pose for a cloud of particles. Compiled, because it is made after every stretch."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from magloc_ros.compiled import compiled, inner
from magloc_ros.samples import Array

ROUNDS = 5  # of Weiszfeld's algorithm


@compiled
def summary(
    position: Any, travel: Array, weight: Array, counted: Array, cell_m: float, near_m: float
) -> tuple[complex, float, Array, float]:
    """The geometric median under the weights `counted`, the yaw there, the covariance about
    both under `weight`, and how much of `counted` is near.
    """
    count, centre, near = len(weight), 0j, 0.0
    pull = np.empty(count)
    for n in range(count):
        pull[n] = counted[n]
    for _ in range(ROUNDS):
        x = y = total = near = 0.0
        for n in range(count):
            x += pull[n] * position[n].real
            y += pull[n] * position[n].imag
            total += pull[n]
        centre = complex(x / total, y / total)
        for n in range(count):
            away = position[n] - centre
            distance = math.sqrt(away.real * away.real + away.imag * away.imag)
            pull[n] = counted[n] / max(distance, cell_m)
            near += counted[n] * (distance < near_m)
    x = y = 0.0
    for n in range(count):
        x, y = x + pull[n] * math.cos(travel[n]), y + pull[n] * math.sin(travel[n])
    yaw = math.atan2(y, x)
    return centre, yaw, _covariance(position, travel, weight, centre, yaw), near


@inner
def _covariance(position: Any, travel: Array, weight: Array, centre: complex, yaw: float) -> Array:
    off, covariance = np.empty((3, len(weight))), np.empty((3, 3))
    for n in range(len(weight)):
        away, turn = position[n] - centre, travel[n] - yaw
        off[0, n], off[1, n] = away.real, away.imag
        off[2, n] = turn - (2 * math.pi) * np.rint(turn / (2 * math.pi))
    for i in range(3):
        for j in range(i + 1):
            total = 0.0
            for n in range(len(weight)):
                total += weight[n] * off[i, n] * off[j, n]
            covariance[i, j] = covariance[j, i] = total
    return covariance
