"""People mostly walk the way that a site's corridors run, which tells how far a heading is off."""

from __future__ import annotations

import cmath
import math

import numpy as np
from numpy.typing import NDArray

from magloc_ros.heading.compass import North, NorthFinder, Reading
from magloc_ros.samples import Array
from magloc_ros.site.field_map import SURVEYED
from magloc_ros.site.site import Site

BINS = 180  # in half a turn, since a lane is walked both ways
BLUR = 2  # bins
ASTRAY_SHARE = 0.1  # of walking, that follows no lane
ERRORS = 41  # hypotheses, spread over three sigmas each way
STRAIGHT = 0.25  # rad from one reading to the next; a sharper turn follows no lane
LANE_S = 4.0  # of walking, that count as one independent direction
MEMORY_S = 30.0  # for which a heading's error lasts
LEAST_VARIANCE = 0.05**2
WIDEST_VARIANCE = 0.5**2  # beyond this a heading could be on either of two lanes


def lane_density(site: Site) -> Array:
    """How much surveyed ground runs along each heading, as a multiple of the mean."""
    ground = site.field.tiles[..., SURVEYED]
    # Across the diagonals of each cell, which turns the gradient by an eighth.
    slope = ground[:, 1:, 1:] - ground[:, :-1, :-1] + 1j * (ground[:, 1:, :-1] - ground[:, :-1, 1:])
    slope = slope[abs(slope) > 0.02]
    heading = np.angle(slope) + 3 * math.pi / 4 - site.yaw_from_heading
    counts = np.bincount(_bin(heading), abs(slope) ** 2, BINS) + 1e-9
    blur = np.exp(-((np.arange(-4 * BLUR, 4 * BLUR + 1) / BLUR) ** 2) / 2)
    density = np.convolve(np.pad(counts, 4 * BLUR, "wrap"), blur, "valid")
    return np.asarray(ASTRAY_SHARE + (1 - ASTRAY_SHARE) * density / density.mean())


def _bin(heading: Array) -> NDArray[np.intp]:
    return np.rint(heading * (BINS / math.pi)).astype(np.intp) % BINS


class AlongLanes:
    """Keeps the evidence for each error that another finder may have, and takes out their mean."""

    def __init__(self, finder: NorthFinder, density: Array) -> None:
        self._finder, self._log_density = finder, np.log(density)
        self._evidence = np.zeros(BINS)  # by offset, with the drift taken out
        self._last: Reading | None = None
        self._drift = 0.0
        self._sigmas = np.linspace(-3, 3, ERRORS)
        self._angles = np.arange(BINS) * (math.pi / BINS)

    def update(self, reading: Reading) -> North:
        north = self._finder.update(reading)
        last, self._last = self._last or reading, reading
        dt = reading.stamp - last.stamp
        self._drift += north.bias * dt
        self._evidence *= math.exp(-dt / MEMORY_S)
        straight = math.exp(-((abs(reading.facing - last.facing) / STRAIGHT) ** 2))
        heading = self._angles + (cmath.phase(reading.facing) - self._drift)
        share = min(dt, 1.0) * reading.walking * straight / LANE_S
        self._evidence += share * self._log_density[_bin(heading)]
        if north.variance > WIDEST_VARIANCE:
            return north
        errors = self._sigmas * math.sqrt(north.variance)
        evidence = self._evidence[_bin(errors + (north.offset + self._drift))]
        weights = np.exp(evidence - self._sigmas**2 / 2)
        weights /= weights.sum()
        mean = float(weights @ errors)
        # A walker who keeps across the lanes is wrong by the whole correction, so that stays in.
        variance = float(weights @ errors**2) + LEAST_VARIANCE
        return North(north.offset + mean, north.bias, variance)
